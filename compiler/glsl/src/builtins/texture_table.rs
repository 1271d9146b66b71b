//! The texture and image functions, each with its form. `textures.rs` turns a form into overloads.

use lanescope_ir::{Dim, Op};

use super::memory::{
    ATOMIC_ADD, ATOMIC_AND, ATOMIC_COMPARE, ATOMIC_EXCHANGE, ATOMIC_LOAD, ATOMIC_MAX, ATOMIC_MIN, ATOMIC_OR,
    ATOMIC_STORE, ATOMIC_XOR, SCOPED,
};
use super::textures::{Extras, Form, GATHER_LOD, Kind, SHADER_5};
use super::{Function, Overloads};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

macro_rules! image_functions {
    ($($name:literal $description:literal $kind:expr, [$($extra:ident)*], $gate:expr;)*) => {
        pub(super) const NAMES: &[&str] = &[$($name,)*];

        pub(super) fn find(name: &str) -> Option<Function> {
            use Kind::*;
            match name {
                $($name => {
                    static FORM: Form = Form { kind: $kind, extras: Extras::empty()$(.union(Extras::$extra))*, gate: $gate };
                    Some(Function { description: $description, overloads: Overloads::OfImage(&FORM) })
                })*
                _ => None,
            }
        }
    };
}

const V130: Gate = since(130, 300);
const GATHER: Gate = since(400, 310).or(&[ARB_texture_gather, ARB_gpu_shader5]);
const SAMPLES: Gate = since(450, NEVER).or(&[ARB_shader_texture_image_samples]);
const IMAGES: Gate = since(420, 310).or(&[ARB_shader_image_load_store]);
const IMAGE_ATOMICS: Gate = since(420, 320).or(&[ARB_shader_image_load_store, OES_shader_image_atomic]);
const FLOAT_ADD: Gate = with(&[EXT_shader_atomic_float]);
const FLOAT_EXTREMES: Gate = with(&[EXT_shader_atomic_float2]);
const NO_FLOATS: Gate = with(&[]);
const SPARSE: Gate = with(&[ARB_sparse_texture2]);
const CLAMP: Gate = with(&[ARB_sparse_texture_clamp]);
const LEVELS: Gate = with(&[AMD_shader_image_load_store_lod]);
const OLD: Gate = ALWAYS.until(420, 300).opengl();
const OLD_DESKTOP: Gate = since(110, NEVER).until(420, 0).opengl();
const OLD_ARRAYS: Gate = with(&[EXT_texture_array]);
const ARB_LOD: Gate = with(&[ARB_shader_texture_lod]);
const EXT_LOD: Gate = with(&[EXT_shader_texture_lod]);

image_functions! {
    "texture" "Samples a texture." Sample, [], V130;
    "textureOffset" "Samples, shifted by whole texels." Sample, [OFFSET], V130;
    "textureLod" "Samples at a given level of detail." Sample, [LOD], V130;
    "textureLodOffset" "Samples at a given level, shifted by whole texels." Sample, [LOD OFFSET], V130;
    "textureGrad" "Samples with given derivatives." Sample, [GRAD], V130;
    "textureGradOffset" "Samples with given derivatives, shifted by whole texels." Sample, [GRAD OFFSET], V130;
    "textureProj" "Samples, after dividing the coordinate by its last component." Sample, [PROJ], V130;
    "textureProjOffset" "`textureProj`, shifted by whole texels." Sample, [PROJ OFFSET], V130;
    "textureProjLod" "`textureProj` at a given level of detail." Sample, [PROJ LOD], V130;
    "textureProjLodOffset" "`textureProjLod`, shifted by whole texels." Sample, [PROJ LOD OFFSET], V130;
    "textureProjGrad" "`textureProj` with given derivatives." Sample, [PROJ GRAD], V130;
    "textureProjGradOffset" "`textureProjGrad`, shifted by whole texels." Sample, [PROJ GRAD OFFSET], V130;
    "texelFetch" "Reads one texel, unfiltered, at whole coordinates." Fetch, [], V130;
    "texelFetchOffset" "`texelFetch`, shifted by whole texels." Fetch, [OFFSET], V130;
    "textureGather" "One component of each of the four texels that filtering would read." Gather, [], GATHER;
    "textureGatherOffset" "`textureGather`, shifted by whole texels." Gather, [OFFSET], GATHER;
    "textureGatherOffsets" "`textureGather`, with an offset for each texel." Gather, [OFFSETS], SHADER_5;
    "textureSize" "The size of one level, in texels, and the number of layers." Query(Op::ImageSize), [], V130;
    "textureSamples" "The samples in each texel." Query(Op::ImageSamples), [], SAMPLES;
    "textureQueryLevels" "The number of mip levels." Query(Op::ImageLevels), [], since(430, NEVER).or(&[ARB_texture_query_levels]);
    "textureQueryLod" "The level that sampling would read, and the one that it computes."
        Query(Op::TexQueryLod), [], since(400, NEVER).or(&[ARB_texture_query_lod]).where_derivatives_are();
    "textureQueryLOD" "The older spelling of `textureQueryLod`."
        Query(Op::TexQueryLod), [], with(&[ARB_texture_query_lod]).only(Stages::FRAGMENT);

    "imageLoad" "Reads one texel of a storage image." Storage(Op::ImageLoad), [], IMAGES;
    "imageStore" "Writes one texel of a storage image." Storage(Op::ImageStore), [], IMAGES;
    "imageSize" "The size in texels, and the number of layers." Storage(Op::ImageSize), [], since(420, 310).or(&[ARB_shader_image_size]);
    "imageSamples" "The samples in each texel." Storage(Op::ImageSamples), [], SAMPLES;
    "imageAtomicAdd" "`atomicAdd` on a texel." Atomic(ATOMIC_ADD, FLOAT_ADD), [], IMAGE_ATOMICS;
    "imageAtomicMin" "`atomicMin` on a texel." Atomic(ATOMIC_MIN, FLOAT_EXTREMES), [], IMAGE_ATOMICS;
    "imageAtomicMax" "`atomicMax` on a texel." Atomic(ATOMIC_MAX, FLOAT_EXTREMES), [], IMAGE_ATOMICS;
    "imageAtomicAnd" "`atomicAnd` on a texel." Atomic(ATOMIC_AND, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicOr" "`atomicOr` on a texel." Atomic(ATOMIC_OR, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicXor" "`atomicXor` on a texel." Atomic(ATOMIC_XOR, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicExchange" "`atomicExchange` on a texel." Atomic(ATOMIC_EXCHANGE, IMAGE_ATOMICS), [], IMAGE_ATOMICS;
    "imageAtomicCompSwap" "`atomicCompSwap` on a texel." Atomic(ATOMIC_COMPARE, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicLoad" "`atomicLoad` of a texel." Atomic(ATOMIC_LOAD, FLOAT_ADD), [], SCOPED;
    "imageAtomicStore" "`atomicStore` to a texel." Atomic(ATOMIC_STORE, FLOAT_ADD), [], SCOPED;
    "imageLoadLodAMD" "`imageLoad` from one level." Storage(Op::ImageLoad), [LOD], LEVELS;
    "imageStoreLodAMD" "`imageStore` to one level." Storage(Op::ImageStore), [LOD], LEVELS;
    "sparseImageLoadLodAMD" "`imageLoadLodAMD`, giving a residency code." Storage(Op::ImageLoad), [SPARSE LOD], LEVELS;
    "textureGatherLodAMD" "`textureGather` at a given level of detail." Gather, [LOD], GATHER_LOD;
    "textureGatherLodOffsetAMD" "`textureGatherOffset` at a given level of detail." Gather, [LOD OFFSET], GATHER_LOD;
    "textureGatherLodOffsetsAMD" "`textureGatherOffsets` at a given level of detail." Gather, [LOD OFFSETS], GATHER_LOD;
    "sparseTextureGatherLodAMD" "`sparseTextureGatherARB` at a given level of detail." Gather, [SPARSE LOD], GATHER_LOD;
    "sparseTextureGatherLodOffsetAMD" "`sparseTextureGatherOffsetARB` at a given level of detail." Gather, [SPARSE LOD OFFSET], GATHER_LOD;
    "sparseTextureGatherLodOffsetsAMD" "`sparseTextureGatherOffsetsARB` at a given level of detail." Gather, [SPARSE LOD OFFSETS], GATHER_LOD;
    "subpassLoad" "Reads an input attachment at this fragment." Subpass, [], ALWAYS.vulkan().only(Stages::FRAGMENT);

    "sparseTextureARB" "`texture`, giving a residency code." Sample, [SPARSE], SPARSE;
    "sparseTextureOffsetARB" "`textureOffset`, giving a residency code." Sample, [SPARSE OFFSET], SPARSE;
    "sparseTextureLodARB" "`textureLod`, giving a residency code." Sample, [SPARSE LOD], SPARSE;
    "sparseTextureLodOffsetARB" "`textureLodOffset`, giving a residency code." Sample, [SPARSE LOD OFFSET], SPARSE;
    "sparseTextureGradARB" "`textureGrad`, giving a residency code." Sample, [SPARSE GRAD], SPARSE;
    "sparseTextureGradOffsetARB" "`textureGradOffset`, giving a residency code." Sample, [SPARSE GRAD OFFSET], SPARSE;
    "sparseTexelFetchARB" "`texelFetch`, giving a residency code." Fetch, [SPARSE], SPARSE;
    "sparseTexelFetchOffsetARB" "`texelFetchOffset`, giving a residency code." Fetch, [SPARSE OFFSET], SPARSE;
    "sparseTextureGatherARB" "`textureGather`, giving a residency code." Gather, [SPARSE], SPARSE;
    "sparseTextureGatherOffsetARB" "`textureGatherOffset`, giving a residency code." Gather, [SPARSE OFFSET], SPARSE;
    "sparseTextureGatherOffsetsARB" "`textureGatherOffsets`, giving a residency code." Gather, [SPARSE OFFSETS], SPARSE;
    "sparseImageLoadARB" "`imageLoad`, giving a residency code." Storage(Op::ImageLoad), [SPARSE], SPARSE;
    "textureClampARB" "`texture`, with a least level of detail." Sample, [CLAMP], CLAMP;
    "textureOffsetClampARB" "`textureOffset`, with a least level of detail." Sample, [OFFSET CLAMP], CLAMP;
    "textureGradClampARB" "`textureGrad`, with a least level of detail." Sample, [GRAD CLAMP], CLAMP;
    "textureGradOffsetClampARB" "`textureGradOffset`, with a least level of detail." Sample, [GRAD OFFSET CLAMP], CLAMP;
    "sparseTextureClampARB" "`textureClampARB`, giving a residency code." Sample, [SPARSE CLAMP], CLAMP;
    "sparseTextureOffsetClampARB" "`textureOffsetClampARB`, giving a residency code." Sample, [SPARSE OFFSET CLAMP], CLAMP;
    "sparseTextureGradClampARB" "`textureGradClampARB`, giving a residency code." Sample, [SPARSE GRAD CLAMP], CLAMP;
    "sparseTextureGradOffsetClampARB" "`textureGradOffsetClampARB`, giving a residency code." Sample, [SPARSE GRAD OFFSET CLAMP], CLAMP;

    "texture1D" "The old name of `texture`." Old(Dim::D1), [], OLD_DESKTOP;
    "texture1DLod" "The old name of `textureLod`." Old(Dim::D1), [LOD], OLD_DESKTOP;
    "texture1DGradARB" "The old name of `textureGrad`." Old(Dim::D1), [GRAD], ARB_LOD;
    "texture1DProj" "The old name of `textureProj`." Old(Dim::D1), [PROJ], OLD_DESKTOP;
    "texture1DProjLod" "The old name of `textureProjLod`." Old(Dim::D1), [PROJ LOD], OLD_DESKTOP;
    "texture1DProjGradARB" "The old name of `textureProjGrad`." Old(Dim::D1), [PROJ GRAD], ARB_LOD;
    "texture2D" "The old name of `texture`." Old(Dim::D2), [], OLD;
    "texture2DLod" "The old name of `textureLod`." Old(Dim::D2), [LOD], OLD;
    "texture2DGradARB" "The old name of `textureGrad`." Old(Dim::D2), [GRAD], ARB_LOD;
    "texture2DLodEXT" "The old name of `textureLod`." Old(Dim::D2), [LOD], EXT_LOD;
    "texture2DGradEXT" "The old name of `textureGrad`." Old(Dim::D2), [GRAD], EXT_LOD;
    "texture2DProj" "The old name of `textureProj`." Old(Dim::D2), [PROJ], OLD;
    "texture2DProjLod" "The old name of `textureProjLod`." Old(Dim::D2), [PROJ LOD], OLD;
    "texture2DProjGradARB" "The old name of `textureProjGrad`." Old(Dim::D2), [PROJ GRAD], ARB_LOD;
    "texture2DProjLodEXT" "The old name of `textureProjLod`." Old(Dim::D2), [PROJ LOD], EXT_LOD;
    "texture2DProjGradEXT" "The old name of `textureProjGrad`." Old(Dim::D2), [PROJ GRAD], EXT_LOD;
    "texture3D" "The old name of `texture`." Old(Dim::D3), [], OLD;
    "texture3DLod" "The old name of `textureLod`." Old(Dim::D3), [LOD], OLD;
    "texture3DGradARB" "The old name of `textureGrad`." Old(Dim::D3), [GRAD], ARB_LOD;
    "texture3DProj" "The old name of `textureProj`." Old(Dim::D3), [PROJ], OLD;
    "texture3DProjLod" "The old name of `textureProjLod`." Old(Dim::D3), [PROJ LOD], OLD;
    "texture3DProjGradARB" "The old name of `textureProjGrad`." Old(Dim::D3), [PROJ GRAD], ARB_LOD;
    "textureCube" "The old name of `texture`." Old(Dim::Cube), [], OLD;
    "textureCubeLod" "The old name of `textureLod`." Old(Dim::Cube), [LOD], OLD;
    "textureCubeGradARB" "The old name of `textureGrad`." Old(Dim::Cube), [GRAD], ARB_LOD;
    "textureCubeLodEXT" "The old name of `textureLod`." Old(Dim::Cube), [LOD], EXT_LOD;
    "textureCubeGradEXT" "The old name of `textureGrad`." Old(Dim::Cube), [GRAD], EXT_LOD;
    "shadow1D" "The old name of `texture`." Old(Dim::D1), [SHADOW], OLD_DESKTOP;
    "shadow1DLod" "The old name of `textureLod`." Old(Dim::D1), [SHADOW LOD], OLD_DESKTOP;
    "shadow1DGradARB" "The old name of `textureGrad`." Old(Dim::D1), [SHADOW GRAD], ARB_LOD;
    "shadow1DProj" "The old name of `textureProj`." Old(Dim::D1), [SHADOW PROJ], OLD_DESKTOP;
    "shadow1DProjLod" "The old name of `textureProjLod`." Old(Dim::D1), [SHADOW PROJ LOD], OLD_DESKTOP;
    "shadow1DProjGradARB" "The old name of `textureProjGrad`." Old(Dim::D1), [SHADOW PROJ GRAD], ARB_LOD;
    "shadow2D" "The old name of `texture`." Old(Dim::D2), [SHADOW], OLD_DESKTOP;
    "shadow2DLod" "The old name of `textureLod`." Old(Dim::D2), [SHADOW LOD], OLD_DESKTOP;
    "shadow2DGradARB" "The old name of `textureGrad`." Old(Dim::D2), [SHADOW GRAD], ARB_LOD;
    "shadow2DEXT" "The old name of `texture`." Sample, [], with(&[EXT_shadow_samplers]);
    "shadow2DProj" "The old name of `textureProj`." Old(Dim::D2), [SHADOW PROJ], OLD_DESKTOP;
    "shadow2DProjLod" "The old name of `textureProjLod`." Old(Dim::D2), [SHADOW PROJ LOD], OLD_DESKTOP;
    "shadow2DProjGradARB" "The old name of `textureProjGrad`." Old(Dim::D2), [SHADOW PROJ GRAD], ARB_LOD;
    "shadow2DProjEXT" "The old name of `textureProj`." Sample, [PROJ], with(&[EXT_shadow_samplers]);
    "texture2DRect" "The old name of `texture`." Old(Dim::Rect), [], OLD_DESKTOP;
    "texture2DRectGradARB" "The old name of `textureGrad`." Old(Dim::Rect), [GRAD], ARB_LOD;
    "texture2DRectProj" "The old name of `textureProj`." Old(Dim::Rect), [PROJ], OLD_DESKTOP;
    "texture2DRectProjGradARB" "The old name of `textureProjGrad`." Old(Dim::Rect), [PROJ GRAD], ARB_LOD;
    "shadow2DRect" "The old name of `texture`." Old(Dim::Rect), [SHADOW], OLD_DESKTOP;
    "shadow2DRectGradARB" "The old name of `textureGrad`." Old(Dim::Rect), [SHADOW GRAD], ARB_LOD;
    "shadow2DRectProj" "The old name of `textureProj`." Old(Dim::Rect), [SHADOW PROJ], OLD_DESKTOP;
    "shadow2DRectProjGradARB" "The old name of `textureProjGrad`." Old(Dim::Rect), [SHADOW PROJ GRAD], ARB_LOD;
    "texture1DArray" "The old name of `texture`." Old(Dim::D1), [ARRAY], OLD_ARRAYS;
    "texture1DArrayLod" "The old name of `textureLod`." Old(Dim::D1), [ARRAY LOD], OLD_ARRAYS;
    "texture2DArray" "The old name of `texture`." Old(Dim::D2), [ARRAY], OLD_ARRAYS;
    "texture2DArrayLod" "The old name of `textureLod`." Old(Dim::D2), [ARRAY LOD], OLD_ARRAYS;
    "shadow1DArray" "The old name of `texture`." Old(Dim::D1), [ARRAY SHADOW], OLD_ARRAYS;
    "shadow1DArrayLod" "The old name of `textureLod`." Old(Dim::D1), [ARRAY SHADOW LOD], OLD_ARRAYS;
    "shadow2DArray" "The old name of `texture`." Old(Dim::D2), [ARRAY SHADOW], OLD_ARRAYS;
}
