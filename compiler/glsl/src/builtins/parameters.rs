//! The names of the built-in functions' parameters, for people.

use lanescope_ir::ImageOperands;

use super::overload::Overload;
use crate::emit::builtins::Lowering;
use crate::emit::textures::Role;

/// Functions, and the names of their parameters. A `*` in a function's name stands for anything. A name that
/// starts with `$` stands for a run of names in [`RUNS`]. An overload takes the first row of its length.
const ROWS: &[(&str, &str)] = &[
    ("radians", "degrees"),
    ("degrees", "radians"),
    ("sin cos tan", "angle"),
    ("atan", "yOverX"),
    ("atan", "y x"),
    ("pow mod min max dot cross equal notEqual lessThan* greaterThan* matrixCompMult", "x y"),
    ("modf", "x whole"),
    ("clamp", "x minVal maxVal"),
    ("mix", "x y a"),
    ("step", "edge x"),
    ("smoothstep", "edge0 edge1 x"),
    ("fma min3 mid3 max3", "a b c"),
    ("frexp ldexp", "x exponent"),
    ("pack* normalize", "v"),
    ("unpack*", "packed"),
    ("distance", "p0 p1"),
    ("faceforward", "normal incident reference"),
    ("reflect", "incident normal"),
    ("refract", "incident normal eta"),
    ("outerProduct", "column row"),
    ("transpose determinant inverse", "m"),
    ("uaddCarry", "x y carry"),
    ("usubBorrow", "x y borrow"),
    ("*mulExtended", "x y msb lsb"),
    ("bitfieldExtract", "value offset bits"),
    ("bitfieldInsert", "base insert offset bits"),
    ("bitcastExtract*", "value offset"),
    ("interpolateAtCentroid", "interpolant"),
    ("interpolateAtSample", "interpolant sample"),
    ("interpolateAtOffset", "interpolant offset"),
    ("interpolateAtVertexAMD", "interpolant vertex"),
    ("sparseTexelsResidentARB", "code"),
    ("EmitStreamVertex EndStreamPrimitive", "stream"),
    ("cubeFace*", "direction"),
    ("assumeEXT", "condition"),
    ("expectEXT", "value expected"),
    ("absoluteDifference addSaturate subtractSaturate average* multiply32x16", "x y"),
    // Tiles, image processing and footprints.
    ("colorAttachmentReadEXT", "attachment"),
    ("colorAttachmentReadEXT", "attachment sample"),
    ("*AttachmentReadEXT", "sample"),
    ("textureWeightedQCOM", "sampler coord weights"),
    ("textureBoxFilterQCOM", "sampler coord boxSize"),
    ("textureBlockMatch*", "target targetCoord reference referenceCoord blockSize"),
    ("textureFootprintNV", "sampler coord $footprint"),
    ("textureFootprintNV", "sampler coord $footprint bias"),
    ("textureFootprintClampNV", "sampler coord lodClamp $footprint"),
    ("textureFootprintClampNV", "sampler coord lodClamp $footprint bias"),
    ("textureFootprintLodNV", "sampler coord lod $footprint"),
    ("textureFootprintGradNV", "sampler coord dPdx dPdy $footprint"),
    ("textureFootprintGradClampNV", "sampler coord dPdx dPdy lodClamp $footprint"),
    // Subgroups.
    ("subgroupAll subgroupAny subgroupBallot subgroupQuadAll subgroupQuadAny ballotARB", "condition"),
    ("subgroupInverseBallot subgroupBallot* mbcntAMD", "ballot"),
    ("subgroupBallotBitExtract", "ballot index"),
    ("subgroupBroadcast subgroupShuffle subgroupQuadBroadcast readInvocationARB", "value id"),
    ("subgroupShuffleXor swizzleInvocationsMaskedAMD", "value mask"),
    ("subgroupShuffleUp subgroupShuffleDown subgroupRotate", "value delta"),
    ("subgroupClusteredRotate", "value delta clusterSize"),
    ("subgroupClustered*", "value clusterSize"),
    ("subgroupPartitioned*", "value ballot"),
    ("swizzleInvocationsAMD", "value offset"),
    ("writeInvocationAMD", "inputValue writeValue id"),
    ("subgroup*", "value"),
    // Memory.
    ("atomicCounter*", "counter"),
    ("atomicCounter*", "counter data"),
    ("atomicCounterCompSwap*", "counter compare data"),
    ("atomicCompSwap", "memory compare data"),
    ("atomicCompSwap", "memory compare data $exchange"),
    ("atomicLoad", "memory $scoped"),
    ("atomic*", "memory data"),
    ("atomic*", "memory data $scoped"),
    ("memoryBarrier", "$scoped"),
    ("controlBarrier*", "executionScope $scoped"),
    // Rays and meshes.
    ("traceRayEXT traceNV", "$trace payload"),
    ("traceRayMotionNV", "$trace time payload"),
    ("executeCallable*", "sbtRecordIndex callable"),
    ("reportIntersection*", "hitT hitKind"),
    ("rayQueryInitializeEXT", "query scene rayFlags cullMask $ray"),
    ("rayQueryGenerateIntersectionEXT", "query hitT"),
    ("rayQuery*", "query"),
    ("rayQuery*", "query committed"),
    ("rayQuery*RadiiNV", "query committed radii"),
    ("rayQuery*", "query committed positions"),
    ("fetchMicroTriangle*", "scene instanceId geometryIndex primitiveIndex barycentrics"),
    ("EmitMeshTasksEXT", "groupCountX groupCountY groupCountZ"),
    ("SetMeshOutputsEXT", "vertexCount primitiveCount"),
    ("writePackedPrimitiveIndices4x8NV", "indexOffset packedIndices"),
    ("hitObject* reorderThread*", "hit"),
    ("reorderThread*", "hint bits"),
    ("reorderThread*", "hit hint bits"),
    ("hitObjectTraceRay* hitObjectTraceReorderExecuteEXT", "hit $trace payload"),
    ("hitObjectTrace*", "hit $trace time payload"),
    ("hitObjectTraceReorderExecuteEXT", "hit $trace hint bits payload"),
    ("hitObjectTraceMotionReorderExecuteEXT", "hit $trace time hint bits payload"),
    ("hitObjectExecuteShader* hitObjectReorderExecuteEXT", "hit payload"),
    ("hitObjectReorderExecuteEXT", "hit hint bits payload"),
    ("hitObjectGetAttributes*", "hit attributes"),
    ("hitObjectSetShaderBindingTableRecordIndexEXT", "hit sbtRecordIndex"),
    ("hitObjectGetLSSRadiiNV", "hit radii"),
    ("hitObjectGet*", "hit positions"),
    ("hitObjectRecordMissEXT", "hit rayFlags missIndex $ray"),
    ("hitObjectRecordMissMotionEXT", "hit rayFlags missIndex $ray time"),
    ("hitObjectRecordMissNV", "hit missIndex $ray"),
    ("hitObjectRecordMissMotionNV", "hit missIndex $ray time"),
    ("hitObjectRecordFromQueryEXT", "hit query sbtRecordIndex attributes"),
    ("hitObjectRecordFromQueryEXT", "hit query sbtRecordIndex attributes hitKind"),
    ("hitObjectRecordHitNV", "$hit sbtRecordOffset sbtRecordStride $ray attributes"),
    ("hitObjectRecordHitMotionNV", "$hit sbtRecordOffset sbtRecordStride $ray time attributes"),
    ("hitObjectRecordHitWithIndexNV", "$hit sbtRecordIndex $ray attributes"),
    ("hitObjectRecordHitWithIndexMotionNV", "$hit sbtRecordIndex $ray time attributes"),
    ("*", "x"),
];

const RUNS: &[(&str, &str)] = &[
    ("$scoped", "scope storageSemantics semantics"),
    ("$exchange", "scope storageIfEqual semanticsIfEqual storageIfUnequal semanticsIfUnequal"),
    ("$footprint", "granularity coarse footprint"),
    ("$ray", "origin tMin direction tMax"),
    ("$trace", "scene rayFlags cullMask sbtRecordOffset sbtRecordStride missIndex $ray"),
    ("$hit", "hit scene instanceId primitiveId geometryIndex hitKind"),
];

fn spelled_out(names: &'static str) -> Vec<&'static str> {
    let run =
        |name| RUNS.iter().find(|run| run.0 == name).map_or_else(|| vec![name], |run| spelled_out(run.1));
    names.split(' ').flat_map(run).collect()
}

/// The names for a function's overload that has this many parameters, or none if they have no names.
pub(super) fn of_function(function: &str, count: usize) -> Vec<&'static str> {
    let fits = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => function.starts_with(start) && function.ends_with(end),
        None => pattern == function,
    };
    let rows = ROWS.iter().filter(|(functions, _)| functions.split(' ').any(fits));
    rows.map(|(_, names)| spelled_out(names)).find(|names| names.len() == count).unwrap_or_default()
}

/// Those of a texture or image function follow from what each parameter is for.
pub(super) fn of_image_overload(function: &str, overload: &Overload) -> Vec<&'static str> {
    let image = overload.params[0].ty.as_image();
    let mut names = vec![if image.is_some_and(|image| image.storage) { "image" } else { "sampler" }];
    if let Lowering::Image(access) = &overload.lowering {
        for role in &access.roles {
            names.push(match *role {
                Role::Coordinate => "coord",
                Role::Texel | Role::SparseTexel => "texel",
                Role::Optional(ImageOperands::GRADIENTS) if names.contains(&"dPdx") => "dPdy",
                Role::Optional(operand) => of_operand(operand),
            });
        }
        return names;
    }
    // The rest are those of the same atomic operation on memory.
    names.push("coord");
    names.extend(image.filter(|image| image.multisampled).map(|_| "sample"));
    let on_memory = function.replace("imageAtomic", "atomic");
    names.extend(of_function(&on_memory, overload.params.len() + 1 - names.len()).into_iter().skip(1));
    names
}

fn of_operand(operand: ImageOperands) -> &'static str {
    match operand {
        ImageOperands::BIAS => "bias",
        ImageOperands::LOD => "lod",
        ImageOperands::GRADIENTS => "dPdx",
        ImageOperands::OFFSET => "offset",
        ImageOperands::OFFSETS => "offsets",
        ImageOperands::SAMPLE => "sample",
        ImageOperands::MIN_LOD => "lodClamp",
        ImageOperands::COMPARE => "compare",
        ImageOperands::COMPONENT => "component",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::of_function;
    use crate::builtins::{Overloads, function, function_names};

    #[test]
    fn every_listed_parameter_has_a_name() {
        for name in function_names() {
            let Overloads::Listed(signatures) = function(name).unwrap().overloads else { continue };
            for count in signatures.iter().map(|signature| signature.params.len()) {
                assert_eq!(of_function(name, count).len(), count, "`{name}` needs a row in parameters.rs");
            }
        }
    }
}
