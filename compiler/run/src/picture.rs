//! Drawing a fragment shader over a rectangle, with stand-ins for what is not given.

use lanescope_ir::layout::{Layouts, MatrixLayout, little_endian};
use lanescope_ir::{Decoration, Dim, Global, ImageFormat, ImageType, Module, Space, Type};
use lanescope_resources::{Binding, Image, Resources, Streams, TexelFormat, stream_name, streamed_globals};

use super::images::{self, ImageSource};
use super::inputs::{Place, each_scalar, mentions, put};

/// For one input, output or stand-in.
const MAX_BYTES: u64 = 1 << 30;
const CHECKERBOARD: u32 = 256;
const SQUARE: u32 = 32;

pub(super) fn zeros(bytes: u64, name: &str) -> Result<Vec<u8>, String> {
    match bytes {
        ..=MAX_BYTES => Ok(vec![0; bytes as usize]),
        _ => Err(format!("`{name}` would take more than {} GiB", MAX_BYTES >> 30)),
    }
}

pub(super) fn uniform(name: &str, ty: &Type, [width, height]: [u32; 2]) -> Result<Vec<u8>, String> {
    let (mut layouts, plain) = (Layouts::default(), MatrixLayout::default());
    let mut bytes = zeros(layouts.of(ty).extent(plain), name)?;
    each_scalar(&mut layouts, Place::whole(name, ty), 0, &mut |Place { name, ty, .. }, n, at| {
        let Some(scalar) = ty.scalar() else { return };
        let value = match *ty {
            Type::Matrix { rows, .. } => u32::from(n % usize::from(rows) == n / usize::from(rows)),
            Type::Vector(..) if mentions(name, &["resolution", "viewport", "screensize"]) => {
                [width, height, 1][n.min(2)]
            }
            _ => u32::from(scalar.is_float() && !mentions(name, &["time", "mouse", "offset", "bias"])),
        };
        put(
            &mut bytes,
            at,
            scalar,
            if scalar.is_float() { scalar.encode_float(value.into()) } else { value.into() },
        );
    });
    Ok(bytes)
}

fn input(name: &str, ty: &Type, [width, height]: [u32; 2], is_y_reversed: bool) -> Result<Vec<u8>, String> {
    let mut layouts = Layouts::default();
    let stride = layouts.of(ty).size;
    let mut bytes = zeros(stride.saturating_mul(u64::from(width) * u64::from(height)), name)?;
    each_scalar(&mut layouts, Place::whole(name, ty), 0, &mut |Place { name, ty, .. }, n, at| {
        let Some(scalar) = ty.scalar().filter(|scalar| scalar.is_float()) else { return };
        let fixed = match *ty {
            Type::Matrix { rows, .. } => Some(n % usize::from(rows) == n / usize::from(rows)),
            _ if mentions(name, &["normal"]) => Some(n == 2),
            _ if n == 2 && mentions(name, &["pos"]) => Some(false),
            _ if mentions(name, &["tangent"]) => Some(n == 0 || n == 3),
            _ => (n > 1 || mentions(name, &["color", "colour"])).then_some(true),
        };
        let extent = if n == 0 { width } else { height };
        let value = |along| fixed.map_or((f64::from(along) + 0.5) / f64::from(extent), f64::from);
        let mut ramp: Vec<_> = (0..extent).map(|along| scalar.encode_float(value(along))).collect();
        if n == 1 && is_y_reversed {
            ramp.reverse();
        }
        for (pixel, (y, x)) in (0..).zip((0..height).flat_map(|y| (0..width).map(move |x| (y, x)))) {
            put(&mut bytes, pixel * stride + at, scalar, ramp[if n == 0 { x } else { y } as usize]);
        }
    });
    Ok(bytes)
}

pub(super) fn checkerboard(declared: ImageType) -> Result<Image, String> {
    let rows = if matches!(declared.dim, Dim::D1 | Dim::Buffer) { 1 } else { CHECKERBOARD };
    let extent = [CHECKERBOARD, rows, if declared.dim == Dim::Cube { 6 } else { 1 }];
    let mut image = images::make(ImageSource::Raw(extent, None), Some(declared))?;
    for (n, texel) in (0u32..).zip(image.bytes.chunks_mut(image.format.size())) {
        let grey = if (n / SQUARE + n / CHECKERBOARD / SQUARE).is_multiple_of(2) { 1.0 } else { 0.5 };
        image.format.pack([grey, grey, grey, 1.0], texel);
    }
    Ok(image)
}

/// Adds what the shader uses and the application does not give.
pub(super) fn add_stand_ins(
    module: &Module,
    size: [u32; 2],
    resources: &mut Resources,
) -> Result<(), String> {
    for global in module.globals_of(&module.entry_points[0]) {
        let element = global.ty.without_arrays();
        if global.space == Space::PushConstant && resources.push_constants.is_none() {
            resources.push_constants = Some(uniform(&global.name, element, size)?);
        }
        let Some(first) = Binding::among_resources(global) else { continue };
        let binding = Binding {
            element: if global.ty.as_array().is_some() { Binding::ANY_ELEMENT } else { 0 },
            ..first
        };
        match element.as_image() {
            Some(image) if !resources.images.contains_key(&binding) => {
                resources.images.insert(binding, checkerboard(image)?);
            }
            None if global.space != Space::Handle && !resources.buffers.contains_key(&binding) => {
                resources.buffers.insert(binding, uniform(&global.name, element, size)?);
            }
            _ => {}
        }
    }
    Ok(())
}

/// An output that holds the picture's channels from `first` on.
pub(super) struct Colour<'a> {
    output: &'a Global,
    first: usize,
}

/// The outputs at the lowest location, apart from a second source for blending.
pub(super) fn colours(module: &Module) -> Vec<Colour<'_>> {
    let number = |output: &Global, kind| output.decorations.get(kind);
    let is_colour = |output: &&Global| {
        output.space == Space::Output
            && output.decorations.has(Decoration::Location)
            && output.ty.without_arrays().as_vector().is_some()
            && number(output, Decoration::Index).unwrap_or(0) == 0
    };
    let outputs: Vec<_> = streamed_globals(module, &module.entry_points[0]).filter(is_colour).collect();
    let lowest = outputs.iter().filter_map(|output| number(output, Decoration::Location)).min();
    let shown = outputs.into_iter().filter(|output| number(output, Decoration::Location) == lowest);
    shown
        .map(|output| Colour { first: number(output, Decoration::Component).unwrap_or(0) as usize, output })
        .collect()
}

/// With `is_y_reversed`, the inputs fall from the first row to the last.
pub(super) fn streams(
    module: &Module,
    colours: &[Colour<'_>],
    size: [u32; 2],
    is_y_reversed: bool,
) -> Result<Streams, String> {
    let mut streams = Streams::new();
    for global in streamed_globals(module, &module.entry_points[0]) {
        let (name, ty) = (stream_name(global), &global.ty);
        let bytes = match global.space {
            Space::Input => input(name, ty, size, is_y_reversed)?,
            Space::Handle => uniform(name, ty, size)?,
            _ if colours.iter().any(|colour| colour.output.name == global.name) => zeros(
                Layouts::default().of(ty).size.saturating_mul(u64::from(size[0]) * u64::from(size[1])),
                name,
            )?,
            _ => continue,
        };
        streams.insert(name.clone(), bytes);
    }
    Ok(streams)
}

/// A discarded pixel has zeros. Channels that the outputs lack are 0, and 1 for alpha.
pub(super) fn picture(colours: &[Colour<'_>], streams: &Streams, [width, height]: [u32; 2]) -> Option<Image> {
    colours.first()?;
    let mut pixels = vec![[0, 0, 0, u8::MAX]; width as usize * height as usize];
    for &Colour { output: Global { name, ty, .. }, first } in colours {
        let ((scalar, count), stride) = (ty.without_arrays().as_vector()?, Layouts::default().of(ty).size);
        let to_byte = |component: &[u8]| {
            let bits = little_endian(component);
            match scalar.is_float() {
                true => (scalar.decode_float(bits) * 255.0).round() as u8,
                false if scalar.is_signed() => scalar.sign_extend(bits).clamp(0, 255) as u8,
                false => bits.min(255) as u8,
            }
        };
        for (pixel, element) in pixels.iter_mut().zip(streams[name].chunks(stride as usize)) {
            let components = element.chunks(usize::from(scalar.bits / 8)).take(count.into());
            pixel.iter_mut().skip(first).zip(components).for_each(|(channel, own)| *channel = to_byte(own));
        }
    }
    Some(Image {
        format: TexelFormat::new(ImageFormat::Rgba8)?,
        extent: [width, height, 1],
        bytes: pixels.into_flattened(),
    })
}
