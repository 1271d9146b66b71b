//! How an image's texels are packed into bytes.

use lanescope_ir::layout::little_endian;
use lanescope_ir::{ImageFormat, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unorm,
    Snorm,
    /// With 10 or 11 bits, a half without its sign and its lowest bits.
    Float,
    Uint,
    Sint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub encoding: Encoding,
    /// The width of each channel, from red in the lowest bits.
    pub channels: &'static [u8],
}

/// The channels of a texel as a shader sees them: the bits of `f64`s, or integers extended to 64 bits.
pub type Texel = [u64; 4];

impl TexelFormat {
    /// `None` for the unknown format.
    pub fn new(format: ImageFormat) -> Option<TexelFormat> {
        use {Encoding::*, ImageFormat as F};
        let encoding = match format {
            F::Unknown => return None,
            F::Rgba32f | F::Rgba16f | F::Rg32f | F::Rg16f | F::R32f | F::R16f | F::R11fG11fB10f => Float,
            F::Rgba16 | F::Rgba8 | F::Rg16 | F::Rg8 | F::R16 | F::R8 | F::Rgb10A2 => Unorm,
            F::Rgba16Snorm | F::Rgba8Snorm | F::Rg16Snorm | F::Rg8Snorm | F::R16Snorm | F::R8Snorm => Snorm,
            F::Rgba32i | F::Rgba16i | F::Rgba8i | F::Rg32i | F::Rg16i | F::Rg8i => Sint,
            F::R64i | F::R32i | F::R16i | F::R8i => Sint,
            F::Rgba32ui | F::Rgba16ui | F::Rgba8ui | F::Rg32ui | F::Rg16ui | F::Rg8ui => Uint,
            F::R64ui | F::R32ui | F::R16ui | F::R8ui | F::Rgb10a2ui => Uint,
        };
        let channels: &[u8] = match format {
            F::Rgba32f | F::Rgba32i | F::Rgba32ui => &[32; 4],
            F::Rgba16f | F::Rgba16 | F::Rgba16Snorm | F::Rgba16i | F::Rgba16ui => &[16; 4],
            F::Rgba8 | F::Rgba8Snorm | F::Rgba8i | F::Rgba8ui => &[8; 4],
            F::Rg32f | F::Rg32i | F::Rg32ui => &[32; 2],
            F::Rg16f | F::Rg16 | F::Rg16Snorm | F::Rg16i | F::Rg16ui => &[16; 2],
            F::Rg8 | F::Rg8Snorm | F::Rg8i | F::Rg8ui => &[8; 2],
            F::R64i | F::R64ui => &[64],
            F::R32f | F::R32i | F::R32ui => &[32],
            F::R16f | F::R16 | F::R16Snorm | F::R16i | F::R16ui => &[16],
            F::R8 | F::R8Snorm | F::R8i | F::R8ui | F::Unknown => &[8],
            F::R11fG11fB10f => &[11, 11, 10],
            F::Rgb10A2 | F::Rgb10a2ui => &[10, 10, 10, 2],
        };
        Some(TexelFormat { encoding, channels })
    }

    /// The bytes of one texel.
    pub fn size(self) -> usize {
        self.channels.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint)
    }

    /// The channels as numbers. Those that the format lacks are 0, and 1 for alpha.
    pub fn unpack(self, bytes: &[u8]) -> [f64; 4] {
        self.decode(bytes)
            .map(|bits| if self.is_integer() { bits as i64 as f64 } else { f64::from_bits(bits) })
    }

    /// Rounds each channel to the nearest that the format has.
    pub fn pack(self, channels: [f64; 4], bytes: &mut [u8]) {
        self.encode(
            channels.map(|value| if self.is_integer() { value as i64 as u64 } else { value.to_bits() }),
            bytes,
        );
    }

    pub fn decode(self, bytes: &[u8]) -> Texel {
        let (low, high) = bytes.split_at(bytes.len().min(8));
        let mut packed = u128::from(little_endian(high)) << 64 | u128::from(little_endian(low));
        let mut texel = [0, 0, 0, if self.is_integer() { 1 } else { 1f64.to_bits() }];
        for (channel, &width) in texel.iter_mut().zip(self.channels) {
            let field = Scalar::int(width);
            let bits = packed as u64 & field.mask();
            *channel = match self.encoding {
                Encoding::Uint => bits,
                Encoding::Sint => field.sign_extend(bits) as u64,
                Encoding::Unorm => (bits as f64 / field.mask() as f64).to_bits(),
                Encoding::Snorm => {
                    (field.sign_extend(bits) as f64 / (field.mask() >> 1) as f64).max(-1.0).to_bits()
                }
                Encoding::Float if width < 16 => Scalar::F16.decode_float(bits << (15 - width)).to_bits(),
                Encoding::Float => Scalar::float(width).decode_float(bits).to_bits(),
            };
            packed >>= width;
        }
        texel
    }

    pub fn encode(self, texel: Texel, bytes: &mut [u8]) {
        let field = |(channel, &width): (u64, &u8)| {
            let (largest, value) = (Scalar::int(width).mask(), f64::from_bits(channel));
            let signed_largest = (largest >> 1) as i64;
            let bits = match self.encoding {
                Encoding::Uint => channel.min(largest),
                Encoding::Sint => (channel as i64).clamp(-signed_largest - 1, signed_largest) as u64,
                Encoding::Unorm => (value.clamp(0.0, 1.0) * largest as f64).round_ties_even() as u64,
                Encoding::Snorm => {
                    (value.clamp(-1.0, 1.0) * signed_largest as f64).round_ties_even() as i64 as u64
                }
                Encoding::Float if width < 16 && value < 0.0 => 0,
                Encoding::Float if width < 16 => Scalar::F16.encode_float(value) >> (15 - width),
                Encoding::Float => Scalar::float(width).encode_float(value),
            };
            (u128::from(bits & largest), width)
        };
        let packed = texel
            .into_iter()
            .zip(self.channels)
            .map(field)
            .rfold(0, |packed, (bits, width)| packed << width | bits);
        bytes.copy_from_slice(&packed.to_le_bytes()[..self.size()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texels_pack_as_vulkan_formats_do() {
        let packed = |format, channels| {
            let format = TexelFormat::new(format).unwrap();
            let mut bytes = vec![0; format.size()];
            format.pack(channels, &mut bytes);
            (bytes.clone(), format.unpack(&bytes))
        };
        assert_eq!(
            packed(ImageFormat::Rg8Snorm, [-2.0, 1.0, 5.0, 5.0]),
            (vec![0x81, 0x7f], [-1.0, 1.0, 0.0, 1.0])
        );
        assert_eq!(
            packed(ImageFormat::Rgb10A2, [1.0, 0.0, 0.0, 1.0]),
            (vec![0xff, 3, 0, 0xc0], [1.0, 0.0, 0.0, 1.0])
        );
        assert_eq!(
            packed(ImageFormat::R11fG11fB10f, [1.0, -1.0, 2.0, 0.0]),
            (vec![0xc0, 3, 0, 0x80], [1.0, 0.0, 2.0, 1.0])
        );
        assert_eq!(packed(ImageFormat::R16i, [-2.0; 4]), (vec![0xfe, 0xff], [-2.0, 0.0, 0.0, 1.0]));
    }
}
