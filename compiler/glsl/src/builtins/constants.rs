//! The built-in constants. A device's limits are unknown at compile time, so these are the values
//! that the reference compiler assumes, and a shader means the same under both.

use lanescope_ir::{Constant, Scalar, Type};

use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, since, with};

pub(crate) const MAX_PATCH_VERTICES: u32 = 32;

const DESKTOP: Gate = since(110, NEVER);
const LEGACY: Gate = DESKTOP.opengl();
const CULL: Gate = since(450, NEVER).or(&[ARB_cull_distance, EXT_clip_cull_distance]);
const GEOMETRY: Gate = since(150, 310);
const TESSELLATION: Gate = since(150, 310);
const IMAGES: Gate = since(130, 310);
const COUNTERS: Gate = since(420, 310);
const COMPUTE: Gate = since(420, 310).or(&[ARB_compute_shader]);
const SHADING_RATE: Gate = with(&[EXT_fragment_shading_rate]);

pub(crate) static ALL: &[(&str, &[i32], Gate)] = &[
    ("gl_MaxVertexAttribs", &[64], ALWAYS),
    ("gl_MaxVertexTextureImageUnits", &[32], ALWAYS),
    ("gl_MaxCombinedTextureImageUnits", &[80], ALWAYS),
    ("gl_MaxTextureImageUnits", &[32], ALWAYS),
    ("gl_MaxDrawBuffers", &[32], ALWAYS),
    ("gl_MaxVertexUniformVectors", &[128], since(410, 100)),
    ("gl_MaxFragmentUniformVectors", &[16], since(410, 100)),
    ("gl_MaxVaryingVectors", &[8], since(410, 100).until(NEVER, 300)),
    ("gl_MaxVertexUniformComponents", &[4096], DESKTOP),
    ("gl_MaxFragmentUniformComponents", &[4096], DESKTOP),
    ("gl_MaxVaryingFloats", &[64], DESKTOP),
    ("gl_MaxLights", &[32], LEGACY),
    ("gl_MaxClipPlanes", &[6], LEGACY),
    ("gl_MaxTextureUnits", &[32], LEGACY),
    ("gl_MaxTextureCoords", &[32], LEGACY),
    ("gl_MaxVaryingComponents", &[60], since(130, NEVER)),
    ("gl_MaxVertexOutputVectors", &[16], since(NEVER, 300)),
    ("gl_MaxFragmentInputVectors", &[15], since(NEVER, 300)),
    ("gl_MinProgramTexelOffset", &[-8], since(130, 300)),
    ("gl_MaxProgramTexelOffset", &[7], since(130, 300)),
    ("gl_MaxClipDistances", &[8], since(130, NEVER).or(&[EXT_clip_cull_distance])),
    ("gl_MaxCullDistances", &[8], CULL),
    ("gl_MaxCombinedClipAndCullDistances", &[8], CULL),
    ("gl_MaxVertexOutputComponents", &[64], since(150, NEVER)),
    ("gl_MaxFragmentInputComponents", &[128], since(150, NEVER)),
    ("gl_MaxGeometryVaryingComponents", &[64], since(150, NEVER)),
    ("gl_MaxGeometryInputComponents", &[64], GEOMETRY),
    ("gl_MaxGeometryOutputComponents", &[128], GEOMETRY),
    ("gl_MaxGeometryTextureImageUnits", &[16], GEOMETRY),
    ("gl_MaxGeometryOutputVertices", &[256], GEOMETRY),
    ("gl_MaxGeometryTotalOutputComponents", &[1024], GEOMETRY),
    ("gl_MaxGeometryUniformComponents", &[1024], GEOMETRY),
    ("gl_MaxTessControlInputComponents", &[128], TESSELLATION),
    ("gl_MaxTessControlOutputComponents", &[128], TESSELLATION),
    ("gl_MaxTessControlTextureImageUnits", &[16], TESSELLATION),
    ("gl_MaxTessControlUniformComponents", &[1024], TESSELLATION),
    ("gl_MaxTessControlTotalOutputComponents", &[4096], TESSELLATION),
    ("gl_MaxTessEvaluationInputComponents", &[128], TESSELLATION),
    ("gl_MaxTessEvaluationOutputComponents", &[128], TESSELLATION),
    ("gl_MaxTessEvaluationTextureImageUnits", &[16], TESSELLATION),
    ("gl_MaxTessEvaluationUniformComponents", &[1024], TESSELLATION),
    ("gl_MaxTessPatchComponents", &[120], TESSELLATION),
    ("gl_MaxTessGenLevel", &[64], TESSELLATION),
    ("gl_MaxPatchVertices", &[MAX_PATCH_VERTICES as i32], TESSELLATION),
    ("gl_MaxViewports", &[16], since(410, NEVER).or(&[ARB_viewport_array])),
    ("gl_MaxImageUnits", &[8], IMAGES),
    ("gl_MaxCombinedShaderOutputResources", &[8], IMAGES),
    ("gl_MaxCombinedImageUnitsAndFragmentOutputs", &[8], IMAGES),
    ("gl_MaxImageSamples", &[0], IMAGES),
    ("gl_MaxVertexImageUniforms", &[0], IMAGES),
    ("gl_MaxTessControlImageUniforms", &[0], IMAGES),
    ("gl_MaxTessEvaluationImageUniforms", &[0], IMAGES),
    ("gl_MaxGeometryImageUniforms", &[0], IMAGES),
    ("gl_MaxFragmentImageUniforms", &[8], IMAGES),
    ("gl_MaxCombinedImageUniforms", &[8], IMAGES),
    ("gl_MaxVertexAtomicCounters", &[0], COUNTERS),
    ("gl_MaxTessControlAtomicCounters", &[0], COUNTERS),
    ("gl_MaxTessEvaluationAtomicCounters", &[0], COUNTERS),
    ("gl_MaxGeometryAtomicCounters", &[0], COUNTERS),
    ("gl_MaxFragmentAtomicCounters", &[8], COUNTERS),
    ("gl_MaxCombinedAtomicCounters", &[8], COUNTERS),
    ("gl_MaxAtomicCounterBindings", &[1], COUNTERS),
    ("gl_MaxVertexAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxTessControlAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxTessEvaluationAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxGeometryAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxFragmentAtomicCounterBuffers", &[1], COUNTERS),
    ("gl_MaxCombinedAtomicCounterBuffers", &[1], COUNTERS),
    ("gl_MaxAtomicCounterBufferSize", &[16384], COUNTERS),
    ("gl_MaxComputeWorkGroupCount", &[65535, 65535, 65535], COMPUTE),
    ("gl_MaxComputeWorkGroupSize", &[1024, 1024, 64], COMPUTE),
    ("gl_MaxComputeUniformComponents", &[1024], COMPUTE),
    ("gl_MaxComputeTextureImageUnits", &[16], COMPUTE),
    ("gl_MaxComputeImageUniforms", &[8], COMPUTE),
    ("gl_MaxComputeAtomicCounters", &[8], COMPUTE),
    ("gl_MaxComputeAtomicCounterBuffers", &[1], COMPUTE),
    ("gl_MaxTransformFeedbackBuffers", &[4], since(430, NEVER).or(&[ARB_enhanced_layouts])),
    ("gl_MaxTransformFeedbackInterleavedComponents", &[64], since(430, NEVER).or(&[ARB_enhanced_layouts])),
    ("gl_MaxSamples", &[4], since(450, 320).or(&[OES_sample_variables])),
    ("gl_ShadingRateFlag2VerticalPixelsEXT", &[1], SHADING_RATE),
    ("gl_ShadingRateFlag4VerticalPixelsEXT", &[2], SHADING_RATE),
    ("gl_ShadingRateFlag2HorizontalPixelsEXT", &[4], SHADING_RATE),
    ("gl_ShadingRateFlag4HorizontalPixelsEXT", &[8], SHADING_RATE),
];

/// A constant's type and value, and the dialects that have it.
pub(crate) fn find(name: &str) -> Option<(Type, Constant, Gate)> {
    let (_, components, gate) = ALL.iter().find(|row| row.0 == name)?;
    let ty = Type::vector(Scalar::S32, components.len() as u8);
    let value = Constant::from_components(&ty, components.iter().map(|&component| component as u64));
    Some((ty, value, *gate))
}

/// One component of a constant that is known to exist.
pub(crate) fn limit(name: &str, component: usize) -> u32 {
    ALL.iter().find(|row| row.0 == name).map(|row| row.1[component] as u32).expect("the table has this limit")
}
