//! Images from files, and back to them.
//!
//! A PNG's channels are taken as they are stored, with no colour conversion. Layers and faces are
//! stacked from top to bottom.

use std::io::Cursor;

use lanescope_ir::{Dim, ImageFormat, ImageType, ScalarKind};
use lanescope_resources::{Image, TexelFormat};
use png::{BitDepth, ColorType, Transformations};

const MAX_BYTES: usize = 2 << 30;

#[derive(Clone, Copy)]
pub enum ImageSource<'a> {
    Png(&'a [u8]),
    /// An extent, and the texels in the declared format. With none, they are zero.
    Raw([u32; 3], Option<&'a [u8]>),
}

pub(super) fn make(source: ImageSource<'_>, declared: Option<ImageType>) -> Result<Image, String> {
    match source {
        ImageSource::Png(file) => decode_png(file, declared),
        ImageSource::Raw(extent, texels) => {
            let mut image = blank(format_for(declared, 32), extent)?;
            match texels {
                Some(texels) if texels.len() != image.bytes.len() => {
                    return Err(format!(
                        "its texels take {} bytes, and the file has {}",
                        image.bytes.len(),
                        texels.len()
                    ));
                }
                Some(texels) => image.bytes.copy_from_slice(texels),
                None => {}
            }
            Ok(image)
        }
    }
}

/// The declared format, or else four channels of that many bits.
fn format_for(declared: Option<ImageType>, bits: u8) -> TexelFormat {
    use ImageFormat::*;
    let by_width = match declared.map(|image| image.scalar.kind) {
        Some(ScalarKind::Int) => [Rgba8ui, Rgba16ui, Rgba32ui],
        Some(ScalarKind::SignedInt) => [Rgba32i; 3],
        _ => [Rgba8, Rgba16, Rgba32f],
    };
    let format = declared.map(|image| image.format).filter(|&format| format != Unknown);
    TexelFormat::new(format.unwrap_or(by_width[usize::from(bits / 16)])).expect("the format is known")
}

fn blank(format: TexelFormat, extent: [u32; 3]) -> Result<Image, String> {
    let size = extent.iter().try_fold(format.size(), |size, &extent| size.checked_mul(extent as usize));
    let size = size
        .filter(|&size| size <= MAX_BYTES)
        .ok_or(format!("it takes more than {} GiB", MAX_BYTES >> 30))?;
    Ok(Image { format, extent, bytes: vec![0; size] })
}

fn decode_png(file: &[u8], declared: Option<ImageType>) -> Result<Image, String> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::ALPHA | Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(|error| error.to_string())?;
    let ((width, height), (colours, depth)) = (reader.info().size(), reader.output_color_type());
    let is_cube = declared.is_some_and(|image| image.dim == Dim::Cube) && height.is_multiple_of(width);
    let extent = if is_cube { [width, width, height / width] } else { [width, height, 1] };
    let mut image = blank(format_for(declared, depth as u8), extent)?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
    reader.next_frame(&mut pixels).map_err(|error| error.to_string())?;

    let (format, sample_size) = (image.format, depth as usize / 8);
    let largest = if format.is_integer() { 1.0 } else { f64::from((1u32 << depth as u8) - 1) };
    let samples = if colours == ColorType::GrayscaleAlpha { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
    for (pixel, texel) in
        pixels.chunks(colours.samples() * sample_size).zip(image.bytes.chunks_mut(format.size()))
    {
        let sample = |n: usize| {
            pixel[n * sample_size..][..sample_size]
                .iter()
                .fold(0.0, |high, &low| high * 256.0 + f64::from(low))
        };
        format.pack(samples.map(|n| sample(n) / largest), texel);
    }
    Ok(image)
}

/// With 8 bits for each of four channels. Floats are clamped to 0 to 1, and integers to 0 to 255.
pub fn encode_png(image: &Image) -> Result<Vec<u8>, String> {
    let (format, [width, height, layers]) = (image.format, image.extent);
    let scale = if format.is_integer() { 1.0 } else { 255.0 };
    let pixel = |texel| format.unpack(texel).map(|channel| (channel * scale).round() as u8);
    let pixels: Vec<_> = image.bytes.chunks(format.size()).flat_map(pixel).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height.saturating_mul(layers));
    encoder.set_color(ColorType::Rgba);
    encoder.set_depth(BitDepth::Eight);
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels).and_then(|()| writer.finish()));
    written.map(|()| file).map_err(|error| error.to_string())
}

/// With the rows of each layer in the opposite order.
pub(super) fn upside_down(image: &Image) -> Image {
    let row = (image.extent[0] as usize * image.format.size()).max(1);
    let layers = image.bytes.chunks(row * image.extent[1].max(1) as usize);
    let rows: Vec<_> = layers.flat_map(|layer| layer.rchunks(row)).collect();
    Image { bytes: rows.concat(), ..*image }
}

/// The coordinate of the first texel that differs, and its channels in each.
pub(super) fn first_difference(images: [&Image; 2]) -> Option<([usize; 3], [String; 2])> {
    let (format, [width, height, _]) = (images[0].format, images[0].extent.map(|extent| extent as usize));
    let [one, other] = images.map(|image| image.bytes.chunks(format.size()));
    let (index, texels) = one.zip(other).enumerate().find(|(_, (a, b))| a != b)?;
    let show = |texel| format!("{:?}", format.unpack(texel).map(|channel| channel as f32));
    Some(([index % width, index / width % height, index / width / height], [texels.0, texels.1].map(show)))
}
