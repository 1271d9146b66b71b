//! Images and samplers, as an application gives them, and where a sample falls among the texels.

use lanescope_ir::{Dim, ImageType};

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    /// An image of integers is never filtered.
    #[default]
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    /// To the edge.
    Clamp,
    /// To a border of zeros.
    Border,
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

impl Wrap {
    /// On the border, the result is still out of range.
    pub fn apply(self, at: i64, extent: u32) -> i64 {
        let extent = i64::from(extent);
        match self {
            Wrap::Repeat => at.rem_euclid(extent),
            Wrap::Mirror => at.rem_euclid(2 * extent).min(2 * extent - 1 - at.rem_euclid(2 * extent)),
            Wrap::Clamp => at.clamp(0, extent - 1),
            Wrap::Border => at,
        }
    }
}

/// The face that a direction points at, in the order +x, -x, +y, -y, +z, -z, and the place on it.
pub fn cube_face([x, y, z]: [f64; 3]) -> (i64, [f64; 2]) {
    let (face, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4, z, x * z.signum(), -y)
    } else if y.abs() >= x.abs() {
        (2, y, x, z * y.signum())
    } else {
        (0, x, -z * x.signum(), -y)
    };
    (face + i64::from(major < 0.0), [s, t].map(|along| 0.5 * along / major.abs() + 0.5))
}
