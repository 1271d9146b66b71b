//! The built-in type names. They are spelled from parts, so they are read by parts.

use lanescope_ir::{
    Decorations, Dim, ImageFormat, ImageType, Length, Member, Minifloat, Scalar, StructType, Type,
};
use rspirv::spirv::Op as Spv;

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};
use crate::special;
use crate::types::DIM_NAMES;

pub(super) const COUNTERS: Gate = since(420, 310).or(&[ARB_shader_atomic_counters]).opengl();
const UNSIGNED: Gate = since(130, 300);
const DOUBLE: Gate = since(400, NEVER).or(&[
    ARB_gpu_shader_fp64,
    ARB_vertex_attrib_64bit,
    EXT_shader_explicit_arithmetic_types_float64,
]);
const FLOAT_16: Gate = with(&[
    EXT_shader_explicit_arithmetic_types_float16,
    EXT_shader_16bit_storage,
    AMD_gpu_shader_half_float,
]);
const INT_8: Gate = with(&[EXT_shader_explicit_arithmetic_types_int8, EXT_shader_8bit_storage]);
const INT_16: Gate =
    with(&[EXT_shader_explicit_arithmetic_types_int16, EXT_shader_16bit_storage, AMD_gpu_shader_int16]);
const INT_64: Gate = with(&[EXT_shader_explicit_arithmetic_types_int64, ARB_gpu_shader_int64]);

/// The dialects that have a scalar type under its usual name.
pub(crate) fn scalar_gate(scalar: Scalar) -> Gate {
    if let Some(format) = scalar.as_minifloat() {
        return super::minifloats::gate(format);
    }
    match (scalar.is_float(), scalar.bits) {
        (true, 16) => FLOAT_16,
        (true, 64) => DOUBLE,
        (false, 8) => INT_8,
        (false, 16) => INT_16,
        (false, 64) => INT_64,
        _ if scalar == Scalar::I32 => UNSIGNED,
        _ => ALWAYS,
    }
}

/// The dialects that can compute with a scalar type, if some can only store it.
pub(crate) fn arithmetic_gate(scalar: Scalar) -> Option<Gate> {
    Some(match (scalar.is_float(), scalar.bits) {
        _ if scalar.as_minifloat().is_some() => return None,
        (true, 16) => with(&[EXT_shader_explicit_arithmetic_types_float16, AMD_gpu_shader_half_float]),
        (false, 16) => with(&[EXT_shader_explicit_arithmetic_types_int16, AMD_gpu_shader_int16]),
        (false, 8) => with(&[EXT_shader_explicit_arithmetic_types_int8]),
        _ => return None,
    })
}

/// The type that a word names in some dialect, and those in which it does.
pub(crate) fn find(name: &str) -> Option<(Type, Gate)> {
    let plain = |scalar| Some((Type::Scalar(scalar), scalar_gate(scalar)));
    let opaque = |opcode: Spv, gate| Some((special::opaque(opcode as u32, Vec::new()), gate));
    match name {
        "void" => Some((Type::Void, ALWAYS)),
        "bool" => plain(Scalar::BOOL),
        "int" => plain(Scalar::S32),
        "uint" => plain(Scalar::I32),
        "float" => plain(Scalar::F32),
        "double" => plain(Scalar::F64),
        "sampler" | "samplerShadow" => Some((Type::Sampler { compare: name != "sampler" }, ALWAYS.vulkan())),
        // Its picture comes from outside the API, which changes nothing in a shader.
        "samplerExternalOES" => Some((image("sampler2D")?.0, with(&[OES_EGL_image_external]))),
        "atomic_uint" => Some((special::counter(), COUNTERS)),
        "accelerationStructureEXT" => {
            opaque(Spv::TypeAccelerationStructureKHR, with(&[EXT_ray_tracing, EXT_ray_query]))
        }
        "accelerationStructureNV" => opaque(Spv::TypeAccelerationStructureKHR, with(&[NV_ray_tracing])),
        "rayQueryEXT" => opaque(Spv::TypeRayQueryKHR, with(&[EXT_ray_query])),
        "hitObjectEXT" => opaque(Spv::TypeHitObjectEXT, with(&[EXT_shader_invocation_reorder])),
        "hitObjectNV" => opaque(Spv::TypeHitObjectNV, with(&[NV_shader_invocation_reorder])),
        "attachmentEXT" | "iattachmentEXT" | "uattachmentEXT" => {
            let (texel, _) = prefix(name.strip_suffix("attachmentEXT")?)?;
            Some((special::attachment(texel), with(&[EXT_shader_tile_image]).only(Stages::FRAGMENT)))
        }
        "gl_TextureFootprint2DNV" => Some((footprint(name, 2), with(&[NV_shader_texture_footprint]))),
        "gl_TextureFootprint3DNV" => Some((footprint(name, 3), with(&[NV_shader_texture_footprint]))),
        _ if name.starts_with("gl_") => super::legacy::structure(name),
        _ => vector_or_matrix(name).or_else(|| sized_scalar(name)).or_else(|| image(name)),
    }
}

fn footprint(name: &str, axes: u8) -> Type {
    let member = |(name, count): (&str, u8)| Member {
        name: name.into(),
        ty: Type::vector(Scalar::I32, count),
        decorations: Decorations::default(),
    };
    let members =
        [("anchor", axes), ("offset", axes), ("mask", 2), ("lod", 1), ("granularity", 1)].map(member);
    Type::Struct(StructType { name: name.into(), members: members.into(), is_block: false }.into())
}

/// A type in a table: a long vector, or a built-in name that may have dimensions.
pub(super) fn parse(text: &str) -> Type {
    if let Some((scalar, count)) =
        text.strip_prefix("vector<").and_then(|it| it.strip_suffix('>')?.split_once(", "))
    {
        let vector = parse(scalar).scalar().zip(count.parse().ok()).expect("the tables spell vectors well");
        return Type::Vector(vector.0, vector.1);
    }
    let (element, dimensions) = text.split_once('[').unwrap_or((text, ""));
    let (element, _) = find(element).expect("the tables name built-in types");
    let length = |size: &str| size.trim_start_matches('[').parse().map_or(Length::Runtime, Length::Fixed);
    dimensions.rsplit_terminator(']').fold(element, |element, size| Type::array(element, length(size)))
}

/// Whether a dialect that lacks a type keeps its name for the future.
pub(crate) fn is_reserved(name: &str, dialect: &Dialect) -> bool {
    let gate = match find(name) {
        Some((Type::Image(image), _))
            if image.storage && image.scalar.bits == 32 && image.dim != Dim::Subpass =>
        {
            since(130, 300)
        }
        Some((Type::SampledImage(image), _)) if image.dim == Dim::Rect && image.scalar.is_float() => ALWAYS,
        Some((Type::SampledImage(image), _)) if image.dim != Dim::Cube => since(NEVER, 300),
        _ => return false,
    };
    gate.is_open(dialect)
}

/// A scalar by its kind's letter and its width, as in `u16`.
fn sized(letter: u8, width: &str) -> Option<(Scalar, Gate)> {
    let bits = ["8", "16", "32", "64"].iter().position(|known| *known == width).map(|n| 8 << n)?;
    let scalar = match letter {
        b'i' => Scalar::signed(bits),
        b'u' => Scalar::int(bits),
        b'f' if bits > 8 => Scalar::float(bits),
        _ => return None,
    };
    let gate = match scalar {
        Scalar::F32 => with(&[EXT_shader_explicit_arithmetic_types_float32]),
        Scalar::F64 => with(&[EXT_shader_explicit_arithmetic_types_float64]),
        Scalar::S32 | Scalar::I32 => with(&[EXT_shader_explicit_arithmetic_types_int32]),
        _ => scalar_gate(scalar),
    };
    Some((scalar, gate))
}

/// The minifloat that is spelled as `bfloat`, or as `start` and its own name.
fn minifloat(text: &str, bfloat: &str, start: &str) -> Option<Scalar> {
    let is_it = |format: &Minifloat| {
        if *format == Minifloat::Bf16 {
            text == bfloat
        } else {
            text.strip_prefix(start) == Some(format.name())
        }
    };
    Minifloat::ALL.into_iter().find(is_it).map(Scalar::minifloat)
}

fn sized_scalar(name: &str) -> Option<(Type, Gate)> {
    let stem = name.strip_suffix("_t")?;
    if let Some(scalar) = minifloat(stem, "bfloat16", "float") {
        return Some((Type::Scalar(scalar), scalar_gate(scalar)));
    }
    let width = ["int", "uint", "float"].iter().find_map(|kind| stem.strip_prefix(kind))?;
    sized(stem.as_bytes()[0], width).map(|(scalar, gate)| (Type::Scalar(scalar), gate))
}

/// What goes before `vec`, `mat` or `sampler`.
fn prefix(text: &str) -> Option<(Scalar, Gate)> {
    let scalar = match text.as_bytes() {
        [] => Scalar::F32,
        b"b" => Scalar::BOOL,
        b"i" => Scalar::S32,
        b"u" => Scalar::I32,
        b"d" => Scalar::F64,
        [b'b', ..] | [b'f', b'e' | b'u' | b'm', ..] => minifloat(text, "bf16", "f")?,
        [letter, ..] => return sized(*letter, text.get(1..)?),
    };
    Some((scalar, scalar_gate(scalar)))
}

fn vector_or_matrix(name: &str) -> Option<(Type, Gate)> {
    let (head, columns, rows) = match name.as_bytes() {
        [head @ .., b'v', b'e', b'c', count @ b'2'..=b'4'] => {
            return prefix(&name[..head.len()])
                .map(|(scalar, gate)| (Type::Vector(scalar, count - b'0'), gate));
        }
        [head @ .., b'm', b'a', b't', size @ b'2'..=b'4'] => (head, size, size),
        [head @ .., b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => {
            (head, columns, rows)
        }
        _ => return None,
    };
    let (scalar, gate) = prefix(&name[..head.len()]).filter(|(scalar, _)| scalar.is_float())?;
    let gate = if gate == ALWAYS && name.contains('x') { since(120, 300) } else { gate };
    Some((Type::Matrix { scalar, columns: columns - b'0', rows: rows - b'0' }, gate))
}

fn image(name: &str) -> Option<(Type, Gate)> {
    let (scalar, kind, rest) = [
        (Scalar::F32, ""),
        (Scalar::S32, "i"),
        (Scalar::I32, "u"),
        (Scalar::signed(64), "i64"),
        (Scalar::I64, "u64"),
    ]
    .into_iter()
    .find_map(|(scalar, prefix)| {
        let name = name.strip_prefix(prefix)?;
        ["sampler", "image", "texture", "subpassInput"]
            .into_iter()
            .find_map(|kind| Some((scalar, kind, name.strip_prefix(kind)?)))
    })?;
    let (dim, mut rest) = DIM_NAMES.iter().find_map(|(dim, text)| Some((*dim, rest.strip_prefix(text)?)))?;
    let [multisampled, arrayed, depth] =
        ["MS", "Array", "Shadow"].map(|part| rest.strip_prefix(part).map(|after| rest = after).is_some());
    let exists = rest.is_empty()
        && (scalar.bits == 32 || kind == "image")
        && (dim == Dim::Subpass) == (kind == "subpassInput")
        && (!multisampled || matches!(dim, Dim::D2 | Dim::Subpass))
        && (!arrayed || matches!(dim, Dim::D1 | Dim::D2 | Dim::Cube))
        && (!depth
            || (kind == "sampler"
                && scalar.is_float()
                && !multisampled
                && !matches!(dim, Dim::D3 | Dim::Buffer)));
    let storage = matches!(kind, "image" | "subpassInput");
    let image =
        ImageType { scalar, dim, arrayed, multisampled, depth, storage, format: ImageFormat::Unknown };
    exists.then(|| match kind {
        "sampler" => (Type::SampledImage(image), sampler_gate(image)),
        "texture" => (Type::Image(image), sampler_gate(image).vulkan()),
        "image" => (Type::Image(image), storage_gate(image)),
        _ => (Type::Image(image), ALWAYS.vulkan().only(Stages::FRAGMENT)),
    })
}

fn sampler_gate(image: ImageType) -> Gate {
    let is_old = image.scalar.is_float() && !image.arrayed;
    match image.dim {
        Dim::D2 if image.multisampled && image.arrayed => {
            since(150, 320).or(&[ARB_texture_multisample, OES_texture_storage_multisample_2d_array])
        }
        Dim::D2 if image.multisampled => since(150, 310).or(&[ARB_texture_multisample]),
        Dim::Cube if image.arrayed => {
            since(400, 320).or(&[ARB_texture_cube_map_array, EXT_texture_cube_map_array])
        }
        Dim::Buffer => since(140, 320).or(&[EXT_texture_buffer]),
        Dim::Rect => since(140, NEVER).or(&[ARB_texture_rectangle]),
        Dim::D1 | Dim::D2 if image.arrayed && image.scalar.is_float() => {
            since(130, if image.dim == Dim::D2 { 300 } else { NEVER }).or(&[EXT_texture_array])
        }
        Dim::D1 => since(if is_old { 110 } else { 130 }, NEVER),
        Dim::D3 if is_old => since(110, 300).or(&[OES_texture_3D]),
        Dim::D2 if is_old && image.depth => since(110, 300).or(&[EXT_shadow_samplers]),
        _ if is_old && !image.depth => ALWAYS,
        _ => since(130, 300),
    }
}

fn storage_gate(image: ImageType) -> Gate {
    match image.dim {
        _ if image.scalar.bits == 64 => with(&[EXT_shader_image_int64]),
        Dim::Buffer => since(420, 320).or(&[ARB_shader_image_load_store, EXT_texture_buffer]),
        Dim::Cube if image.arrayed => {
            since(420, 320).or(&[ARB_shader_image_load_store, EXT_texture_cube_map_array])
        }
        Dim::D2 | Dim::D3 | Dim::Cube if !image.multisampled => {
            since(420, 310).or(&[ARB_shader_image_load_store])
        }
        _ => since(420, NEVER).or(&[ARB_shader_image_load_store]),
    }
}
