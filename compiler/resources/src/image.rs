//! Images and samplers, as an application gives them.

use lanescope_ir::{Dim, Filter, ImageType, Wrap};

use crate::texel::TexelFormat;

/// It has one level, and one sample for each texel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub format: TexelFormat,
    /// A texel's integer coordinate counts these: an array's layers follow its other dimensions, and
    /// a cube is six layers.
    pub extent: [u32; 3],
    /// The texels, with no padding, x fastest.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub filter: Filter,
    pub wrap: Wrap,
}

impl Image {
    /// Says what keeps it from serving as a `declared`, to follow its name in a message.
    pub fn check(&self, declared: ImageType) -> Result<(), String> {
        let used = if declared.dim == Dim::Cube { 3 } else { declared.size_components().into() };
        let [width, height, depth] = self.extent;
        if self.extent.contains(&0) || self.extent.iter().skip(used).any(|&extent| extent != 1) {
            return Err(format!("cannot be {width}x{height}x{depth} texels"));
        }
        if declared.dim == Dim::Cube && (width != height || depth % 6 != 0) {
            return Err("needs six square faces for each cube".into());
        }
        if self.format.is_integer() != declared.scalar.is_int() {
            return Err(format!(
                "needs a format of {}",
                if declared.scalar.is_int() { "integers" } else { "floats" }
            ));
        }
        Ok(())
    }

    /// Where a texel is among the bytes, if the image has it.
    pub fn offset(&self, at: [i64; 3]) -> Option<u64> {
        let index = at.into_iter().zip(self.extent).try_rfold(0u64, |index, (at, extent)| {
            let at = u64::try_from(at).ok().filter(|&at| at < extent.into())?;
            index.checked_mul(extent.into())?.checked_add(at)
        });
        index?.checked_mul(self.format.size() as u64)
    }
}
