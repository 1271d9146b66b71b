//! The state of a sampler, and the two words that code reads it from.
//!
//! `sampler_filter` and `sampler_wrap` give the words, which are also those of a C header's `lanescope_sampler`.
//! A word that holds only a [`Filter`] or a [`Wrap`] applies it everywhere, so each other field is stored as its
//! difference from that default.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    /// An image of integers is never filtered.
    #[default]
    Linear,
}

/// What lies beyond an image along one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    /// To the edge.
    Clamp,
    Border,
    /// Mirrored about zero, and then clamped to the edge.
    MirrorOnce,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Border {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// Numbered as in Vulkan, where the three bits say whether less, equal and greater pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compare {
    Never,
    Less,
    Equal,
    #[default]
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl Compare {
    #[inline]
    pub fn holds<T: PartialOrd>(self, new: T, old: T) -> bool {
        let order = u8::from(new < old) | u8::from(new == old) << 1 | u8::from(new > old) << 2;
        self as u8 & order != 0 || (order == 0 && matches!(self, Compare::NotEqual | Compare::Always))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub magnify: Filter,
    pub minify: Filter,
    /// Between levels.
    pub mipmap: Filter,
    pub wrap: [Wrap; 3],
    pub border: Border,
    /// Of a sample's reference with a texel.
    pub compare: Compare,
    /// The reference is first clamped to 0 to 1, as it is for a normalised format.
    pub clamps_reference: bool,
    /// Coordinates count texels.
    pub is_unnormalised: bool,
    /// The least and the greatest level of detail, in [`Sampler::LOD_STEPS`].
    pub lod_range: [u16; 2],
}

impl Default for Sampler {
    fn default() -> Sampler {
        Sampler::new(Filter::default(), Wrap::default())
    }
}

/// The first bit and the width of a field of a word.
#[derive(Clone, Copy)]
pub(crate) struct Field(pub i64, pub i64);

impl Field {
    // Of the filter word.
    pub(crate) const MAGNIFY: Field = Field(0, 1);
    pub(crate) const MINIFY_DIFFERS: Field = Field(1, 1);
    pub(crate) const MIPMAP_DIFFERS: Field = Field(2, 1);
    pub(crate) const UNNORMALISED: Field = Field(3, 1);
    pub(crate) const COMPARE_DIFFERENCE: Field = Field(4, 3);
    pub(crate) const CLAMPS_REFERENCE: Field = Field(7, 1);
    pub(crate) const MIN_LOD: Field = Field(16, 13);
    // Of the wrap word. The second and the third axis are differences from the first.
    pub(crate) const WRAPS: [Field; 3] = [Field(0, 3), Field(4, 3), Field(8, 3)];
    pub(crate) const BORDER: Field = Field(12, 2);
    pub(crate) const MAX_LOD_DIFFERENCE: Field = Field(16, 13);

    fn holding(self, value: u32) -> u32 {
        value << self.0
    }
}

impl Sampler {
    /// In one level.
    pub const LOD_STEPS: f32 = 256.0;
    /// Beyond the last level of any image.
    pub const MAX_LOD: u16 = (1 << Field::MIN_LOD.1) - 1;

    pub fn new(filter: Filter, wrap: Wrap) -> Sampler {
        Sampler {
            magnify: filter,
            minify: filter,
            mipmap: filter,
            wrap: [wrap; 3],
            border: Border::default(),
            compare: Compare::default(),
            clamps_reference: false,
            is_unnormalised: false,
            lod_range: [0, Sampler::MAX_LOD],
        }
    }

    /// The filter word and the wrap word.
    pub fn words(self) -> [u32; 2] {
        let [least, greatest] = self.lod_range.map(|lod| u32::from(lod.min(Sampler::MAX_LOD)));
        let filter = Field::MAGNIFY.holding(self.magnify as u32)
            | Field::MINIFY_DIFFERS.holding((self.minify != self.magnify).into())
            | Field::MIPMAP_DIFFERS.holding((self.mipmap != self.magnify).into())
            | Field::UNNORMALISED.holding(self.is_unnormalised.into())
            | Field::COMPARE_DIFFERENCE.holding(self.compare as u32 ^ Compare::default() as u32)
            | Field::CLAMPS_REFERENCE.holding(self.clamps_reference.into())
            | Field::MIN_LOD.holding(least);
        let [u, v, w] = self.wrap.map(|wrap| wrap as u32);
        let wrap = Field::WRAPS[0].holding(u)
            | Field::WRAPS[1].holding(v ^ u)
            | Field::WRAPS[2].holding(w ^ u)
            | Field::BORDER.holding(self.border as u32)
            | Field::MAX_LOD_DIFFERENCE.holding(greatest ^ u32::from(Sampler::MAX_LOD));
        [filter, wrap]
    }
}
