//! KTX2 files, with their own levels, layers and faces.

use std::io::Read;

use ktx2::{Reader, SupercompressionScheme};
use lanescope_ir::Dim;
use lanescope_resources::{Encoding, Image, TexelFormat};

pub(super) const MAGIC: &[u8] = b"\xabKTX 20\xbb";

/// Expands a block of 4x4 texels into rows that lie that many bytes apart.
type Expand = fn(&[u8], &mut [u8], usize);

/// For a format such as `BC7_SRGB_BLOCK`: the bytes of a block, what it expands to, and how.
fn compression(name: &str) -> Option<(usize, TexelFormat, Expand)> {
    let colours =
        TexelFormat::plain(if name.contains("SRGB") { Encoding::Srgb } else { Encoding::Unorm }, 8, 4);
    let plain = |count| {
        TexelFormat::plain(if name.contains("SNORM") { Encoding::Snorm } else { Encoding::Unorm }, 8, count)
    };
    Some(match (name.split('_').next()?, name.contains("SNORM")) {
        ("BC1", _) => (8, colours, bcdec_rs::bc1),
        ("BC2", _) => (16, colours, bcdec_rs::bc2),
        ("BC3", _) => (16, colours, bcdec_rs::bc3),
        ("BC4", false) => (8, plain(1), |block, rows, pitch| bcdec_rs::bc4(block, rows, pitch, false)),
        ("BC4", true) => (8, plain(1), |block, rows, pitch| bcdec_rs::bc4(block, rows, pitch, true)),
        ("BC5", false) => (16, plain(2), |block, rows, pitch| bcdec_rs::bc5(block, rows, pitch, false)),
        ("BC5", true) => (16, plain(2), |block, rows, pitch| bcdec_rs::bc5(block, rows, pitch, true)),
        ("BC7", _) => (16, colours, bcdec_rs::bc7),
        _ => return None,
    })
}

pub(super) fn decode(file: &[u8]) -> Result<Image, String> {
    let reader = Reader::new(file).map_err(|error| error.to_string())?;
    let header = reader.header();
    let name = header.format.map_or("Basis Universal".into(), |format| format!("{format:?}"));
    let blocks = compression(&name);
    let format = blocks.map(|blocks| blocks.1).or(TexelFormat::of_vulkan(&name));
    let format = format.ok_or_else(|| format!("lanescope does not support the format {name}"))?;
    let layers = header.layer_count.max(1).saturating_mul(header.face_count);
    let (dim, extent) = match (header.pixel_height, header.pixel_depth) {
        (0, _) => (Dim::D1, [header.pixel_width, layers, 1]),
        (height, 0) => (Dim::D2, [header.pixel_width, height, layers]),
        (height, depth) => (Dim::D3, [header.pixel_width, height, depth]),
    };
    let mut image = Image { bytes: Vec::new(), levels: 0, ..Image::zeros(format, extent, 1)? };
    for (number, level) in (0..32).zip(reader.levels()) {
        let [width, height, depth] = image.level_extent(number, dim).map(|along| along as usize);
        let [columns, rows] = [width, height].map(|texels| texels.div_ceil(4));
        let size =
            blocks.map_or(width * height * format.size(), |(bytes, ..)| columns * rows * bytes) * depth;
        let mut data = Vec::new();
        let read = match header.supercompression_scheme {
            None => level.data.take(size as u64).read_to_end(&mut data),
            Some(SupercompressionScheme::Zstandard) => ruzstd::decoding::StreamingDecoder::new(level.data)
                .map_err(std::io::Error::other)
                .and_then(|decoder| decoder.take(size as u64).read_to_end(&mut data)),
            Some(other) => return Err(format!("lanescope does not support the supercompression {other:?}")),
        };
        if read.map_err(|error| error.to_string())? != size || size == 0 {
            return Err(format!("level {number} is too short"));
        }
        match blocks {
            None => image.bytes.append(&mut data),
            Some((bytes, _, expand)) => {
                let (block_row, pitch) = (4 * format.size(), 4 * format.size() * columns);
                let mut strip = vec![0; 4 * pitch];
                for (row, blocks) in data.chunks(columns * bytes).enumerate() {
                    (0..)
                        .zip(blocks.chunks(bytes))
                        .for_each(|(n, block)| expand(block, &mut strip[n * block_row..], pitch));
                    let lines = strip.chunks(pitch).take(height - row % rows * 4);
                    image.bytes.extend(lines.flat_map(|line| &line[..width * format.size()]));
                }
            }
        }
        image.levels += 1;
    }
    Ok(image)
}
