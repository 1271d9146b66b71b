//! Images from files, and back to them.
//!
//! A file's channels are taken as they are stored, with no colour conversion. In all but KTX2, layers and faces are
//! stacked from top to bottom.

mod ktx;

use std::f64::consts::PI;
use std::io::Cursor;
use std::path::Path;

use image::{ColorType, DynamicImage, ImageBuffer, ImageFormat as FileFormat, ImageReader};
use lanescope_ir::{Dim, ImageFormat, ImageType, ScalarKind};
use lanescope_resources::{Encoding, Image, TexelFormat, are_near, filtered_axes};
use lanescope_source::has_suffix;

#[derive(Clone, Copy)]
pub enum ImageSource<'a> {
    /// PNG, JPEG, Radiance HDR, OpenEXR or KTX2, and whether its colours are to be read as sRGB.
    File(&'a [u8], bool),
    /// An extent, and the texels in the declared format. With none, they are zero.
    Raw([u32; 3], Option<&'a [u8]>),
}

pub(crate) fn make(source: ImageSource<'_>, declared: Option<ImageType>) -> Result<Image, String> {
    let (extent, texels) = match source {
        ImageSource::File(file, is_srgb) => {
            let mut image = decode(file)?;
            if is_srgb && image.format.encoding == Encoding::Unorm {
                image.format.encoding = Encoding::Srgb;
            }
            return Ok(declared.into_iter().fold(image, fitted));
        }
        ImageSource::Raw(extent, texels) => (extent, texels),
    };
    let mut image = Image::zeros(declared_format(declared).unwrap_or(plain_format(declared, 32)), extent, 1)?;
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

fn declared_format(declared: Option<ImageType>) -> Option<TexelFormat> {
    TexelFormat::new(declared.map_or(ImageFormat::Unknown, |image| image.format))
}

/// Four channels of that many bits.
fn plain_format(declared: Option<ImageType>, bits: u8) -> TexelFormat {
    match declared.map(|image| image.scalar.kind) {
        Some(ScalarKind::Int) => TexelFormat::plain(Encoding::Uint, bits, 4),
        Some(ScalarKind::SignedInt) => TexelFormat::plain(Encoding::Sint, 32, 4),
        _ => TexelFormat::plain(if bits == 32 { Encoding::Float } else { Encoding::Unorm }, bits, 4),
    }
}

/// With four channels as wide as the file's, unless it is KTX2.
pub fn decode(file: &[u8]) -> Result<Image, String> {
    if file.starts_with(ktx::MAGIC) {
        return ktx::decode(file);
    }
    let reader =
        ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(|error| error.to_string())?;
    if !reader.format().is_some_and(|format| format.reading_enabled()) {
        return Err("it is none of PNG, JPEG, HDR, EXR and KTX2".into());
    }
    let decoded = reader.decode().map_err(|error| error.to_string())?;
    let extent = [decoded.width(), decoded.height(), 1];
    let (bits, bytes) = match decoded.color() {
        ColorType::Rgb32F | ColorType::Rgba32F => {
            (32, DynamicImage::from(decoded.into_rgba32f()).into_bytes())
        }
        colour if colour.bytes_per_pixel() > colour.channel_count() => {
            (16, DynamicImage::from(decoded.into_rgba16()).into_bytes())
        }
        _ => (8, decoded.into_rgba8().into_raw()),
    };
    Ok(Image::new(plain_format(None, bits), extent, bytes))
}

/// In the shape and the format that a shader declares.
fn fitted(mut image: Image, declared: ImageType) -> Image {
    let [width, height, depth] = image.extent;
    let has_slices =
        matches!(declared.dim, Dim::Cube | Dim::D3) || (declared.dim == Dim::D2 && declared.arrayed);
    if declared.dim == Dim::Cube && depth == 1 && width == 2 * height {
        image = cube_from_panorama(&image);
    } else if has_slices && depth == 1 && image.levels == 1 && height.is_multiple_of(width.max(1)) {
        image.extent = [width, width, height / width.max(1)];
    }
    // An image of integers takes the stored numbers.
    if declared.scalar.is_int() && image.format.encoding == Encoding::Unorm {
        image.format.encoding = Encoding::Uint;
    }
    let usual = if declared.scalar.is_signed() { plain_format(Some(declared), 32) } else { image.format };
    image.converted(declared_format(Some(declared)).unwrap_or(usual))
}

/// From longitude across and latitude down, with +y at the top and -z in the middle.
fn cube_from_panorama(panorama: &Image) -> Image {
    let ([width, height, _], size) = (panorama.extent, panorama.format.size());
    let side = (height / 2).max(1);
    let mut bytes = Vec::new();
    for (face, row, column) in (0..6 * side * side).map(|n| (n / side / side, n / side % side, n % side)) {
        let [s, t] = [column, row].map(|texel| (f64::from(texel) + 0.5) / f64::from(side) * 2.0 - 1.0);
        let faces = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
        let [x, y, z] = faces[face as usize];
        let texel = |share: f64, count: u32| ((share * f64::from(count)) as u32).min(count - 1) as usize;
        let at = texel(x.hypot(z).atan2(y) / PI, height) * width as usize
            + texel(x.atan2(-z) / PI / 2.0 + 0.5, width);
        bytes.extend_from_slice(&panorama.bytes[at * size..][..size]);
    }
    Image::new(panorama.format, [side, side, 6], bytes)
}

/// With every level down to one texel, if it is a texture of floats that has only one. Each texel is the mean of
/// those above it.
pub(crate) fn with_levels(mut image: Image, declared: ImageType) -> Image {
    let has_levels =
        !declared.storage && !declared.multisampled && !matches!(declared.dim, Dim::Rect | Dim::Buffer);
    if !has_levels || image.levels > 1 || image.format.is_integer() || image.check(declared).is_err() {
        return image;
    }
    let floats = image.converted(TexelFormat::RGBA32F).bytes;
    let mut above: Vec<[f32; 4]> =
        floats.as_chunks::<16>().0.iter().map(|&texel| bytemuck::cast(texel)).collect();
    let mut smaller: Vec<[f32; 4]> = Vec::new();
    image.levels =
        image.extent[..filtered_axes(declared.dim)].iter().fold(1, |most, side| most.max(side.ilog2() + 1));
    for level in 1..image.levels {
        let [from, to] =
            [level - 1, level].map(|level| image.level_extent(level, declared.dim).map(|it| it as usize));
        let mean = |at: [usize; 3]| {
            let [xs, ys, zs] = [0, 1, 2]
                .map(|axis| at[axis] * from[axis] / to[axis]..(at[axis] + 1) * from[axis] / to[axis]);
            let (mut sum, count) = ([0.0; 4], (xs.len() * ys.len() * zs.len()) as f32);
            for row in zs.flat_map(|z| ys.clone().map(move |y| (z * from[1] + y) * from[0])) {
                for texel in &above[row + xs.start..row + xs.end] {
                    sum = std::array::from_fn(|channel| sum[channel] + texel[channel]);
                }
            }
            sum.map(|sum| sum / count)
        };
        above = (0..to[0] * to[1] * to[2])
            .map(|n| mean([n % to[0], n / to[0] % to[1], n / to[0] / to[1]]))
            .collect();
        smaller.extend(&above);
    }
    let smaller = Image::new(
        TexelFormat::RGBA32F,
        [smaller.len() as u32, 1, 1],
        bytemuck::cast_slice(&smaller).to_vec(),
    );
    image.bytes.extend(smaller.converted(image.format).bytes);
    image
}

/// The suffixes of the files that [`encode`] writes.
pub const PICTURE_SUFFIXES: [&str; 2] = ["png", "exr"];

/// Its first level, as EXR with 32-bit floats if the name says so, and otherwise as PNG with 8 bits for each channel.
/// That clamps floats to 0 to 1, and integers to 0 to 255.
pub fn encode(image: &Image, name: &Path) -> Result<Vec<u8>, String> {
    let ([width, height, layers], first) = (image.extent, first_level(image));
    let (rows, mut file) = (height.saturating_mul(layers), Cursor::new(Vec::new()));
    let written = if has_suffix(name, &["exr"]) {
        let floats: Vec<f32> =
            bytemuck::allocation::pod_collect_to_vec(&first.converted(TexelFormat::RGBA32F).bytes);
        ImageBuffer::<image::Rgba<f32>, _>::from_raw(width, rows, floats)
            .map(|it| it.write_to(&mut file, FileFormat::OpenExr))
    } else {
        let format = match image.format.encoding {
            Encoding::Uint | Encoding::Sint => TexelFormat::plain(Encoding::Uscaled, 8, 4),
            Encoding::Srgb => TexelFormat::plain(Encoding::Srgb, 8, 4),
            _ => TexelFormat::RGBA8,
        };
        let bytes = first.converted(format).bytes;
        ImageBuffer::<image::Rgba<u8>, _>::from_raw(width, rows, bytes)
            .map(|it| it.write_to(&mut file, FileFormat::Png))
    };
    written
        .ok_or("the image has too few texels")?
        .map(|()| file.into_inner())
        .map_err(|error| error.to_string())
}

pub fn first_level(image: &Image) -> Image {
    Image { levels: 1, bytes: image.bytes[image.level_bytes(0, Dim::D2)].to_vec(), ..*image }
}

/// With the rows of each layer of each level in the opposite order.
pub(crate) fn upside_down(image: &Image, dim: Dim) -> Image {
    let mut bytes = Vec::with_capacity(image.bytes.len());
    for level in 0..image.levels {
        let [width, height, _] = image.level_extent(level, dim).map(|along| along.max(1) as usize);
        let (row, own) = (width * image.format.size(), image.bytes.get(image.level_bytes(level, dim)));
        let layers = own.unwrap_or_default().chunks(row * height);
        layers.flat_map(|layer| layer.rchunks(row)).for_each(|row| bytes.extend_from_slice(row));
    }
    Image { bytes, ..*image }
}

/// The coordinate of the first texel that differs, and its channels in each.
pub(crate) fn first_difference(images: [&Image; 2], tolerance: f64) -> Option<([usize; 3], [String; 2])> {
    let (format, [width, height, _]) = (images[0].format, images[0].extent.map(|extent| extent as usize));
    let [one, other] = images.map(|image| image.bytes.chunks(format.size()));
    let agree = |a, b| {
        // Floats that are that near may still be rounded to two neighbours in the format.
        let step = |channel| {
            format.range().map_or(0.0, |[low, high]| {
                f64::from(high - low) / (2f64.powi(format.bits_of(channel).into()) - 2.0).max(1.0)
            })
        };
        let (a, b) = (format.unpack(a), format.unpack(b));
        tolerance > 0.0
            && !format.is_integer()
            && (0..4).all(|it| are_near([a[it], b[it]], tolerance + step(it)))
    };
    let (index, texels) = one.zip(other).enumerate().find(|&(_, (a, b))| a != b && !agree(a, b))?;
    let show = |texel| format!("{:?}", format.unpack(texel).map(|channel| channel as f32));
    Some(([index % width, index / width % height, index / width / height], [texels.0, texels.1].map(show)))
}
