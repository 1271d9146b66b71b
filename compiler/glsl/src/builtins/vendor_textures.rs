//! The functions that read tiles and footprints, and Qualcomm's image processing. `signature.rs` explains the
//! notation.

use rspirv::spirv::Op as Spv;

use super::signature::function_table;
use crate::emit::builtins::Lowering::{self, Spirv, Typed};
use crate::emit::builtins::TypedExpansion;
use crate::emit::spirv::{PURE, READS, instruction};
use crate::emit::vendor;
use crate::extension::Extension::*;
use crate::gate::{Gate, Stages, with};

const TILES: Gate = with(&[EXT_shader_tile_image]).only(Stages::FRAGMENT);
const PROCESSING: Gate = with(&[QCOM_image_processing]);
const SEARCHING: Gate = with(&[QCOM_image_processing2]);
const FOOTPRINTS: Gate = with(&[NV_shader_texture_footprint]);

/// `MASK` has SPIR-V's bits for the optional operands.
const fn footprint<const MASK: u32>() -> Lowering {
    Typed(TypedExpansion(|b, args, _| vendor::footprint(b, MASK, args)))
}

function_table! {
    "colorAttachmentReadEXT" "What a colour attachment holds at this fragment, or at one of its samples." {
        "vec4"("attachmentEXT") if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
        "vec4"("attachmentEXT", INT) if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
        "ivec4"("iattachmentEXT") if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
        "ivec4"("iattachmentEXT", INT) if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
        "uvec4"("uattachmentEXT") if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
        "uvec4"("uattachmentEXT", INT) if TILES => Spirv(instruction(Spv::ColorAttachmentReadEXT, READS));
    }
    "depthAttachmentReadEXT" "The depth that is stored at this fragment, or at one of its samples." {
        FLOAT() if TILES => Spirv(instruction(Spv::DepthAttachmentReadEXT, READS));
        FLOAT(INT) if TILES => Spirv(instruction(Spv::DepthAttachmentReadEXT, READS));
    }
    "stencilAttachmentReadEXT" "The stencil value that is stored at this fragment, or at one of its samples." {
        UINT() if TILES => Spirv(instruction(Spv::StencilAttachmentReadEXT, READS));
        UINT(INT) if TILES => Spirv(instruction(Spv::StencilAttachmentReadEXT, READS));
    }

    "textureWeightedQCOM" "Filters a texture with the weights in another." {
        VEC4("sampler2D", VEC2, "sampler2DArray") if PROCESSING => Spirv(instruction(Spv::ImageSampleWeightedQCOM, PURE));
        VEC4("sampler2D", VEC2, "sampler1DArray") if PROCESSING => Spirv(instruction(Spv::ImageSampleWeightedQCOM, PURE));
    }
    "textureBoxFilterQCOM" "The average of the texels in a box." {
        VEC4("sampler2D", VEC2, VEC2) if PROCESSING => Spirv(instruction(Spv::ImageBoxFilterQCOM, PURE));
    }
    "textureBlockMatchSADQCOM" "The sum of the absolute differences between two blocks of texels." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if PROCESSING => Spirv(instruction(Spv::ImageBlockMatchSADQCOM, PURE));
    }
    "textureBlockMatchSSDQCOM" "The sum of the squared differences between two blocks of texels." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if PROCESSING => Spirv(instruction(Spv::ImageBlockMatchSSDQCOM, PURE));
    }
    "textureBlockMatchWindowSADQCOM" "The best match of a block within a window, by absolute differences." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if SEARCHING => Spirv(instruction(Spv::ImageBlockMatchWindowSADQCOM, PURE));
    }
    "textureBlockMatchWindowSSDQCOM" "The best match of a block within a window, by squared differences." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if SEARCHING => Spirv(instruction(Spv::ImageBlockMatchWindowSSDQCOM, PURE));
    }
    "textureBlockMatchGatherSADQCOM" "The sums of absolute differences at four places in a row." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if SEARCHING => Spirv(instruction(Spv::ImageBlockMatchGatherSADQCOM, PURE));
    }
    "textureBlockMatchGatherSSDQCOM" "The sums of squared differences at four places in a row." {
        VEC4("sampler2D", UVEC2, "sampler2D", UVEC2, UVEC2) if SEARCHING => Spirv(instruction(Spv::ImageBlockMatchGatherSSDQCOM, PURE));
    }

    "textureFootprintNV" "Which texels a lookup would read. It gives whether they are of one level." {
        BOOL("sampler2D", VEC2, INT, BOOL, [Out "gl_TextureFootprint2DNV"]) if FOOTPRINTS => footprint::<0>();
        BOOL("sampler2D", VEC2, INT, BOOL, [Out "gl_TextureFootprint2DNV"], FLOAT) if FOOTPRINTS.where_derivatives_are() => footprint::<0x1>();
        BOOL("sampler3D", VEC3, INT, BOOL, [Out "gl_TextureFootprint3DNV"]) if FOOTPRINTS => footprint::<0>();
        BOOL("sampler3D", VEC3, INT, BOOL, [Out "gl_TextureFootprint3DNV"], FLOAT) if FOOTPRINTS.where_derivatives_are() => footprint::<0x1>();
    }
    "textureFootprintClampNV" "`textureFootprintNV`, with a least level of detail." {
        BOOL("sampler2D", VEC2, FLOAT, INT, BOOL, [Out "gl_TextureFootprint2DNV"]) if FOOTPRINTS => footprint::<0x80>();
        BOOL("sampler2D", VEC2, FLOAT, INT, BOOL, [Out "gl_TextureFootprint2DNV"], FLOAT) if FOOTPRINTS.where_derivatives_are() => footprint::<0x81>();
        BOOL("sampler3D", VEC3, FLOAT, INT, BOOL, [Out "gl_TextureFootprint3DNV"]) if FOOTPRINTS => footprint::<0x80>();
        BOOL("sampler3D", VEC3, FLOAT, INT, BOOL, [Out "gl_TextureFootprint3DNV"], FLOAT) if FOOTPRINTS.where_derivatives_are() => footprint::<0x81>();
    }
    "textureFootprintLodNV" "`textureFootprintNV` at a given level of detail." {
        BOOL("sampler2D", VEC2, FLOAT, INT, BOOL, [Out "gl_TextureFootprint2DNV"]) if FOOTPRINTS => footprint::<2>();
        BOOL("sampler3D", VEC3, FLOAT, INT, BOOL, [Out "gl_TextureFootprint3DNV"]) if FOOTPRINTS => footprint::<2>();
    }
    "textureFootprintGradNV" "`textureFootprintNV` with given derivatives." {
        BOOL("sampler2D", VEC2, VEC2, VEC2, INT, BOOL, [Out "gl_TextureFootprint2DNV"]) if FOOTPRINTS => footprint::<4>();
    }
    "textureFootprintGradClampNV" "`textureFootprintGradNV`, with a least level of detail." {
        BOOL("sampler2D", VEC2, VEC2, VEC2, FLOAT, INT, BOOL, [Out "gl_TextureFootprint2DNV"]) if FOOTPRINTS => footprint::<0x84>();
    }
}
