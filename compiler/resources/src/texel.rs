//! How an image's texels and a vertex's attributes are packed into bytes.

use lanescope_ir::layout::little_endian;
use lanescope_ir::{ImageFormat, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unorm,
    Snorm,
    /// As `Unorm`, with sRGB's transfer function on all but alpha.
    Srgb,
    /// With 10 or 11 bits, a half without its sign and its lowest bits.
    Float,
    /// Three significands, and then the exponent that they share.
    SharedExponent,
    Uint,
    Sint,
    /// Integers that a shader sees as floats.
    Uscaled,
    Sscaled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub encoding: Encoding,
    /// The width of each field, from the lowest bits. Those after the last are 0.
    widths: [u8; 4],
    /// The channel that each field holds, from 0 for red.
    order: [u8; 4],
}

/// The channels of a texel as a shader sees them: the bits of `f64`s, or integers extended to 64 bits.
pub type Texel = [u64; 4];

/// In a format's order, a field that holds no channel.
const UNUSED: u8 = 4;
/// From a shared exponent to that of a significand's lowest bit.
const SHARED_BIAS: i32 = 24;

impl TexelFormat {
    pub const RGBA8: TexelFormat = TexelFormat::plain(Encoding::Unorm, 8, 4);
    pub const BGRA8: TexelFormat = TexelFormat { order: [2, 1, 0, 3], ..TexelFormat::RGBA8 };
    pub const RGBA32F: TexelFormat = TexelFormat::plain(Encoding::Float, 32, 4);

    /// One to four channels of one width, from red on.
    pub const fn plain(encoding: Encoding, bits: u8, count: usize) -> TexelFormat {
        let (mut widths, mut field) = ([0; 4], 0);
        while field < count {
            widths[field] = bits;
            field += 1;
        }
        TexelFormat { encoding, widths, order: [0, 1, 2, 3] }
    }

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
        let widths = match format {
            F::Rgba32f | F::Rgba32i | F::Rgba32ui => [32; 4],
            F::Rgba16f | F::Rgba16 | F::Rgba16Snorm | F::Rgba16i | F::Rgba16ui => [16; 4],
            F::Rgba8 | F::Rgba8Snorm | F::Rgba8i | F::Rgba8ui => [8; 4],
            F::Rg32f | F::Rg32i | F::Rg32ui => [32, 32, 0, 0],
            F::Rg16f | F::Rg16 | F::Rg16Snorm | F::Rg16i | F::Rg16ui => [16, 16, 0, 0],
            F::Rg8 | F::Rg8Snorm | F::Rg8i | F::Rg8ui => [8, 8, 0, 0],
            F::R64i | F::R64ui => [64, 0, 0, 0],
            F::R32f | F::R32i | F::R32ui => [32, 0, 0, 0],
            F::R16f | F::R16 | F::R16Snorm | F::R16i | F::R16ui => [16, 0, 0, 0],
            F::R8 | F::R8Snorm | F::R8i | F::R8ui | F::Unknown => [8, 0, 0, 0],
            F::R11fG11fB10f => [11, 11, 10, 0],
            F::Rgb10A2 | F::Rgb10a2ui => [10, 10, 10, 2],
        };
        Some(TexelFormat { encoding, widths, order: [0, 1, 2, 3] })
    }

    /// By Vulkan's name, such as `B8G8R8A8_SRGB` or `A2R10G10B10_SNORM_PACK32`. A depth is red, and a stencil
    /// beside it is passed over.
    pub fn of_vulkan(name: &str) -> Option<TexelFormat> {
        let name = match name {
            "D16_UNORM_S8_UINT" => "R16X8_UNORM",
            "D24_UNORM_S8_UINT" | "X8_D24_UNORM_PACK32" => "R24X8_UNORM",
            "D32_SFLOAT_S8_UINT" => "R32X8_SFLOAT",
            _ => name,
        };
        let (fields, rest) = name.split_once('_')?;
        let (encoding, packing) = rest.split_once('_').map_or((rest, None), |(own, rest)| (own, Some(rest)));
        let encoding = match encoding {
            "UNORM" => Encoding::Unorm,
            "SNORM" => Encoding::Snorm,
            "SRGB" => Encoding::Srgb,
            "UFLOAT" if fields == "E5B9G9R9" => Encoding::SharedExponent,
            "UFLOAT" if fields == "B10G11R11" => Encoding::Float,
            "SFLOAT" => Encoding::Float,
            "UINT" => Encoding::Uint,
            "SINT" => Encoding::Sint,
            "USCALED" => Encoding::Uscaled,
            "SSCALED" => Encoding::Sscaled,
            _ => return None,
        };
        let channels = fields.matches(char::is_alphabetic).map(|letter| match letter {
            "D" | "S" => Some(0),
            "X" | "E" => Some(UNUSED),
            _ => "RGBA".find(letter).map(|channel| channel as u8),
        });
        let widths = fields.split(char::is_alphabetic).skip(1).map(|digits| digits.parse::<u8>().ok());
        let mut fields = channels.zip(widths).map(|(a, b)| a.zip(b)).collect::<Option<Vec<_>>>()?;
        let bits: usize = fields.iter().map(|&(_, width)| usize::from(width)).sum();
        let fits = |&(channel, width): &(u8, u8)| match encoding {
            _ if channel == UNUSED => (1..=64).contains(&width),
            Encoding::Float => [10, 11, 16, 32, 64].contains(&width),
            _ => (1..=32).contains(&width) || width == 64,
        };
        let is_whole = packing.map_or(fields.iter().all(|field| field.1 % 8 == 0), |packing| {
            packing == format!("PACK{bits}") && [8, 16, 32].contains(&bits)
        });
        if !(1..=4).contains(&fields.len()) || !fields.iter().all(fits) || !is_whole {
            return None;
        }
        // The name of a packed format starts with the highest bits.
        if packing.is_some() {
            fields.reverse();
        }
        let mut format = TexelFormat::plain(encoding, 0, 0);
        for (field, (channel, width)) in fields.into_iter().enumerate() {
            (format.order[field], format.widths[field]) = (channel, width);
        }
        Some(format)
    }

    /// The width of each field, from the lowest bits.
    pub fn widths(&self) -> &[u8] {
        &self.widths[..self.widths.iter().take_while(|&&width| width > 0).count()]
    }

    /// The width of one channel, which is 0 if the format lacks it.
    pub fn bits_of(self, channel: usize) -> u8 {
        self.fields().find(|field| field.0 == channel).map_or(0, |field| field.2.bits)
    }

    /// The byte that a channel starts in.
    pub(crate) fn byte_of(self, channel: usize) -> usize {
        self.fields().find(|field| field.0 == channel).map_or(0, |field| field.1 / 8)
    }

    /// The bytes of one texel.
    #[inline]
    pub fn size(self) -> usize {
        self.widths.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint)
    }

    /// The least and the greatest value of a normalised format.
    pub fn range(self) -> Option<[f32; 2]> {
        match self.encoding {
            Encoding::Unorm | Encoding::Srgb => Some([0.0, 1.0]),
            Encoding::Snorm => Some([-1.0, 1.0]),
            _ => None,
        }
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

    /// The channel, the first bit and the width of each field that holds one.
    fn fields(self) -> impl Iterator<Item = (usize, usize, Scalar)> {
        let starts = (0..4).map(move |field| self.widths[..field].iter().map(|&it| usize::from(it)).sum());
        let all = self.order.into_iter().zip(starts).zip(self.widths);
        all.filter(|&((channel, _), width)| channel != UNUSED && width > 0)
            .map(|((channel, start), width)| (channel.into(), start, Scalar::int(width)))
    }

    pub fn decode(self, bytes: &[u8]) -> Texel {
        let mut texel = [0, 0, 0, if self.is_integer() { 1 } else { 1f64.to_bits() }];
        for (channel, start, field) in self.fields() {
            let own = &bytes[start / 8..(start + usize::from(field.bits)).div_ceil(8)];
            let (bits, width) = (little_endian(own) >> (start % 8) & field.mask(), field.bits);
            let (signed, fraction) = (field.sign_extend(bits), bits as f64 / field.mask() as f64);
            let value = match self.encoding {
                Encoding::Uint => f64::from_bits(bits),
                Encoding::Sint => f64::from_bits(signed as u64),
                Encoding::Uscaled => bits as f64,
                Encoding::Sscaled => signed as f64,
                Encoding::Srgb if channel < 3 => from_srgb(fraction),
                Encoding::Unorm | Encoding::Srgb => fraction,
                Encoding::Snorm => (signed as f64 / (field.mask() >> 1) as f64).max(-1.0),
                Encoding::Float if width < 16 => Scalar::F16.decode_float(bits << (15 - width)),
                Encoding::Float => Scalar::float(width).decode_float(bits),
                Encoding::SharedExponent => bits as f64 * 2f64.powi(i32::from(bytes[3] >> 3) - SHARED_BIAS),
            };
            texel[channel] = value.to_bits();
        }
        texel
    }

    /// Bits that hold no channel stay as they are.
    pub fn encode(self, texel: Texel, bytes: &mut [u8]) {
        let mut step = 1.0;
        if self.encoding == Encoding::SharedExponent {
            let greatest = texel[..3].iter().fold(0.0, |greatest, &bits| f64::from_bits(bits).max(greatest));
            let step_of = |exponent: u8| 2f64.powi(i32::from(exponent) - SHARED_BIAS);
            let exponent = (0..31).find(|&exponent| greatest / step_of(exponent) < 511.5).unwrap_or(31);
            (bytes[3], step) = (exponent << 3, step_of(exponent));
        }
        for (channel, start, field) in self.fields() {
            let (largest, value, width) = (field.mask(), f64::from_bits(texel[channel]), field.bits);
            let signed_largest = (largest >> 1) as i64;
            let unorm = |value: f64| (value.clamp(0.0, 1.0) * largest as f64).round_ties_even() as u64;
            let signed = |value: i64| value.clamp(-signed_largest - 1, signed_largest) as u64;
            let bits = match self.encoding {
                Encoding::Uint => texel[channel].min(largest),
                Encoding::Sint => signed(texel[channel] as i64),
                Encoding::Uscaled | Encoding::SharedExponent => ((value / step).round() as u64).min(largest),
                Encoding::Sscaled => signed(value.round() as i64),
                Encoding::Srgb if channel < 3 => unorm(to_srgb(value)),
                Encoding::Unorm | Encoding::Srgb => unorm(value),
                Encoding::Snorm => {
                    (value.clamp(-1.0, 1.0) * signed_largest as f64).round_ties_even() as i64 as u64
                }
                Encoding::Float if width < 16 && value < 0.0 => 0,
                Encoding::Float if width < 16 => Scalar::F16.encode_float(value) >> (15 - width),
                Encoding::Float => Scalar::float(width).encode_float(value),
            };
            let own = &mut bytes[start / 8..(start + usize::from(width)).div_ceil(8)];
            let merged = little_endian(own) & !(largest << (start % 8)) | (bits & largest) << (start % 8);
            own.copy_from_slice(&merged.to_le_bytes()[..own.len()]);
        }
    }
}

/// One channel of [`TexelFormat::RGBA8`], quickly.
#[inline]
pub fn to_unorm8(value: f32) -> u8 {
    let above_zero = if value > 0.0 { value } else { 0.0 };
    // Adding 2^23 rounds to the nearest even integer, which is left in the lowest bits.
    (if above_zero < 1.0 { above_zero } else { 1.0 } * 255.0 + 8388608.0).to_bits() as u8
}

fn from_srgb(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(value: f64) -> f64 {
    if value <= 0.0031308 { value * 12.92 } else { 1.055 * value.powf(2.4f64.recip()) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(format: Option<TexelFormat>, channels: [f64; 4]) -> (Vec<u8>, [f64; 4]) {
        let format = format.unwrap();
        let mut bytes = vec![0; format.size()];
        format.pack(channels, &mut bytes);
        (bytes.clone(), format.unpack(&bytes))
    }

    #[test]
    fn texels_pack_as_vulkan_formats_do() {
        let packed = |format, channels| packed(TexelFormat::new(format), channels);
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

    #[test]
    fn a_name_gives_the_order_and_the_encoding() {
        let packed = |name, channels| packed(TexelFormat::of_vulkan(name), channels);
        let red = [1.0, 0.0, 0.0, 1.0];
        assert_eq!(packed("B8G8R8A8_UNORM", red), (vec![0, 0, 255, 255], red));
        assert_eq!(packed("R5G6B5_UNORM_PACK16", red), (vec![0, 0xf8], red));
        assert_eq!(packed("E5B9G9R9_UFLOAT_PACK32", red), (vec![0, 1, 0, 0x80], red));
        assert_eq!(packed("D24_UNORM_S8_UINT", red), (vec![255, 255, 255, 0], red));
        assert_eq!(packed("R8G8B8A8_SRGB", [0.5; 4]).0, [188, 188, 188, 128]);
        assert_eq!(
            TexelFormat::of_vulkan("B10G11R11_UFLOAT_PACK32"),
            TexelFormat::new(ImageFormat::R11fG11fB10f)
        );
        for name in ["R7_UNORM", "R8_SFLOAT", "R8G8B8A8R8_UINT", "_UINT", "R0_UINT", "BC1_RGB_UNORM_BLOCK"] {
            assert_eq!(TexelFormat::of_vulkan(name), None, "{name}");
        }
    }
}
