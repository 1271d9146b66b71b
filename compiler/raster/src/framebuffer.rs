//! What a pipeline draws into. A pixel's samples lie together, and rows run the way that window y does.

use lanescope_resources::{Image, TexelFormat};

use crate::record::Slot;

#[derive(Clone, Debug, Default)]
pub struct Framebuffer {
    pub size: [u32; 2],
    /// 1, 2, 4, 8 or 16.
    pub samples: u32,
    /// Each with the location of the output that it takes. They have the framebuffer's size and samples.
    pub colours: Vec<(u32, Image)>,
    pub depth: Option<DepthBuffer>,
    pub stencil: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct DepthBuffer {
    /// Of a normalised format. With none, it holds floats.
    pub bits: Option<u8>,
    /// Each is one that the format can hold.
    pub values: Vec<f32>,
}

/// The nearest depth that a format of that many bits holds.
#[inline]
pub(crate) fn quantised(depth: f32, bits: Option<u8>) -> f32 {
    let Some(bits) = bits else { return depth };
    let largest = f64::from(u32::MAX >> (32 - bits));
    (f64::from((f64::from(depth.clamp(0.0, 1.0)) * largest + 0.5) as u32) / largest) as f32
}

impl Framebuffer {
    /// Along each side.
    pub const MAX_SIZE: u32 = 1 << 14;

    /// Says why no framebuffer can be like this.
    pub fn check(size: [u32; 2], samples: u32) -> Result<(), String> {
        if size.iter().any(|side| !(1..=Framebuffer::MAX_SIZE).contains(side)) {
            return Err(format!("a framebuffer has 1 to {} pixels along each side", Framebuffer::MAX_SIZE));
        }
        if sample_positions(samples).is_empty() {
            return Err("a framebuffer has 1, 2, 4, 8 or 16 samples for each pixel".into());
        }
        match u64::from(size[0] * size[1]) * u64::from(samples) * 4 > Image::MAX_BYTES {
            true => Err(format!("a framebuffer's depths take at most {} GiB", Image::MAX_BYTES >> 30)),
            false => Ok(()),
        }
    }

    /// With one colour attachment of zeros, and if asked for a buffer of float depths at 1.
    pub fn new(
        size: [u32; 2],
        samples: u32,
        colour: (u32, TexelFormat),
        has_depth: bool,
    ) -> Result<Self, String> {
        Framebuffer::check(size, samples)?;
        let image = Image::zeros(colour.1, [size[0], size[1], 1], samples)
            .map_err(|fault| format!("there is no room for the picture: {fault}"))?;
        let depth = || DepthBuffer { bits: None, values: vec![1.0; (size[0] * size[1] * samples) as usize] };
        Ok(Framebuffer {
            size,
            samples,
            colours: vec![(colour.0, image)],
            depth: has_depth.then(depth),
            stencil: None,
        })
    }
}

/// Vulkan's standard sample locations, in sixteenths of a pixel. Empty for a count that has none.
fn sample_positions(samples: u32) -> &'static [[u8; 2]] {
    #[rustfmt::skip]
    let positions: &[_] = match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        16 => &[
            [9, 9], [7, 5], [5, 10], [12, 7], [3, 6], [10, 13], [13, 11], [11, 3],
            [6, 14], [8, 1], [4, 2], [2, 12], [0, 8], [15, 4], [14, 15], [1, 0],
        ],
        _ => &[],
    };
    positions
}

/// Some whole rows of a framebuffer, which one thread has to itself.
pub(crate) struct Band<'a> {
    pub first_row: u32,
    pub colours: Vec<&'a mut [u8]>,
    /// Empty where the framebuffer has none.
    pub depths: &'a mut [f32],
    pub stencils: &'a mut [u8],
}

impl Band<'_> {
    /// An even number, so that no quad is split.
    pub(crate) const ROWS: u32 = 16;
}

impl Framebuffer {
    /// For each sample, its offset from the pixel's corner.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = [f32; 2]> + use<> {
        sample_positions(self.samples).iter().map(|at| at.map(|sixteenths| f32::from(sixteenths) / 16.0))
    }

    /// What a fragment shader is told: those offsets, each with the height.
    pub(crate) fn constants(&self) -> Vec<Slot> {
        self.offsets().map(|[x, y]| [x, y, self.size[1] as f32, 0.0].map(f32::to_bits)).collect()
    }

    pub(crate) fn bands(&mut self) -> Vec<Band<'_>> {
        let samples = (self.size[0] * Band::ROWS * self.samples) as usize;
        let colours =
            self.colours.iter_mut().map(|(_, image)| image.bytes.chunks_mut(samples * image.format.size()));
        let mut colours: Vec<_> = colours.collect();
        let mut depths = self.depth.iter_mut().flat_map(|depth| depth.values.chunks_mut(samples));
        let mut stencils = self.stencil.iter_mut().flat_map(|stencil| stencil.chunks_mut(samples));
        let band = |first_row| Band {
            first_row,
            colours: colours.iter_mut().map(|rows| rows.next().unwrap_or_default()).collect(),
            depths: depths.next().unwrap_or_default(),
            stencils: stencils.next().unwrap_or_default(),
        };
        (0..self.size[1]).step_by(Band::ROWS as usize).map(band).collect()
    }
}
