//! The words that are not names, by dialect. Type names are with the built-ins.

use bitflags::bitflags;

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

macro_rules! qualifier_words {
    ($($flag:ident $text:literal $gate:expr $(, $other:literal $other_gate:expr)*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($flag,)* }

        bitflags! {
            /// A set of qualifier keywords.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub(crate) struct Words: u64 { $(const $flag = 1 << Bit::$flag as u32;)* }
        }

        impl Words {
            /// The qualifier that this text is in some dialect, and those in which it is.
            pub(crate) fn parse(text: &str) -> Option<(Words, Gate)> {
                match text {
                    $(
                        $text => Some((Words::$flag, const { $gate })),
                        $($other => Some((Words::$flag, const { $other_gate })),)*
                    )*
                    _ => None,
                }
            }

            /// How the first of them is written.
            pub(crate) fn text(self) -> &'static str {
                [$($text,)*].get(self.bits().trailing_zeros() as usize).unwrap_or(&"")
            }
        }
    };
}

const MEMORY: Gate =
    since(420, 310).or(&[ARB_shader_image_load_store, ARB_shader_storage_buffer_object, ARB_compute_shader]);
const PRECISION: Gate = since(130, 100);
const SCOPES: Gate = with(&[KHR_memory_scope_semantics]);
const MESH: Gate = with(&[EXT_mesh_shader]);
const MESH_NV: Gate = with(&[NV_mesh_shader]);
const RAYS: Gate = with(&[EXT_ray_tracing]);
const RAYS_NV: Gate = with(&[NV_ray_tracing]);
const INTRINSICS: Gate = with(&[EXT_spirv_intrinsics]);

qualifier_words! {
    CONST "const" ALWAYS;
    IN "in" ALWAYS;
    OUT "out" ALWAYS;
    INOUT "inout" ALWAYS;
    ATTRIBUTE "attribute" ALWAYS.until(420, 300).only(Stages::VERTEX);
    VARYING "varying" ALWAYS.until(420, 300);
    UNIFORM "uniform" ALWAYS;
    BUFFER "buffer" since(430, 310).or(&[ARB_shader_storage_buffer_object]);
    SHARED "shared" since(430, 310).or(&[ARB_compute_shader]);
    SUBROUTINE "subroutine" since(400, NEVER).or(&[ARB_shader_subroutine]).opengl();
    CENTROID "centroid" since(120, 300);
    SAMPLE "sample" since(400, 320).or(&[ARB_gpu_shader5, OES_shader_multisample_interpolation]);
    PATCH "patch" since(400, 320).or(&[ARB_tessellation_shader, EXT_tessellation_shader]);
    FLAT "flat" since(130, 300);
    SMOOTH "smooth" since(130, 300);
    NOPERSPECTIVE "noperspective" since(130, NEVER).or(&[NV_shader_noperspective_interpolation]);
    PER_VERTEX "pervertexEXT" with(&[EXT_fragment_shader_barycentric]), "pervertexNV" with(&[NV_fragment_shader_barycentric]);
    EXPLICIT "__explicitInterpAMD" with(&[AMD_shader_explicit_vertex_parameter]);
    PER_PRIMITIVE "perprimitiveEXT" MESH, "perprimitiveNV" MESH_NV;
    PER_VIEW "perviewNV" MESH_NV;
    PER_TASK "taskNV" MESH_NV;
    TASK_PAYLOAD "taskPayloadSharedEXT" MESH;
    RAY_PAYLOAD "rayPayloadEXT" RAYS, "rayPayloadNV" RAYS_NV;
    RAY_PAYLOAD_IN "rayPayloadInEXT" RAYS, "rayPayloadInNV" RAYS_NV;
    HIT_ATTRIBUTE "hitAttributeEXT" RAYS, "hitAttributeNV" RAYS_NV;
    CALLABLE_DATA "callableDataEXT" RAYS, "callableDataNV" RAYS_NV;
    CALLABLE_DATA_IN "callableDataInEXT" RAYS, "callableDataInNV" RAYS_NV;
    HIT_OBJECT_ATTRIBUTE "hitObjectAttributeEXT" with(&[EXT_shader_invocation_reorder]), "hitObjectAttributeNV" with(&[NV_shader_invocation_reorder]);
    TILE_IMAGE "tileImageEXT" with(&[EXT_shader_tile_image]).only(Stages::FRAGMENT);
    RESOURCE_HEAP "resourceheap" with(&[EXT_structured_descriptor_heap]);
    SAMPLER_HEAP "samplerheap" with(&[EXT_structured_descriptor_heap]);
    BY_REFERENCE "spirv_by_reference" INTRINSICS;
    LITERAL "spirv_literal" INTRINSICS;
    INVARIANT "invariant" since(120, 100);
    PRECISE "precise" since(400, 320).or(&[ARB_gpu_shader5, EXT_gpu_shader5, EXT_tessellation_shader]);
    NON_UNIFORM "nonuniformEXT" with(&[EXT_nonuniform_qualifier]);
    COHERENT "coherent" MEMORY;
    DEVICE_COHERENT "devicecoherent" SCOPES;
    QUEUE_COHERENT "queuefamilycoherent" SCOPES;
    WORKGROUP_COHERENT "workgroupcoherent" SCOPES;
    SUBGROUP_COHERENT "subgroupcoherent" SCOPES;
    CALL_COHERENT "shadercallcoherent" RAYS;
    NON_PRIVATE "nonprivate" SCOPES;
    NON_TEMPORAL "nontemporal" with(&[EXT_nontemporal_keyword]);
    VOLATILE "volatile" MEMORY;
    RESTRICT "restrict" MEMORY;
    READONLY "readonly" MEMORY;
    WRITEONLY "writeonly" MEMORY;
    HIGHP "highp" PRECISION;
    MEDIUMP "mediump" PRECISION;
    LOWP "lowp" PRECISION;
}

impl Words {
    /// No keyword: the precision, given or by default, is `lowp` or `mediump` and has a meaning.
    pub(crate) const RELAXED: Words = Words::from_bits_retain(1 << 63);
    /// No keywords: the attributes of a function.
    pub(crate) const INLINE: Words = Words::from_bits_retain(1 << 62);
    pub(crate) const NO_INLINE: Words = Words::from_bits_retain(1 << 61);
    pub(crate) const DIRECTION: Words = Words::IN.union(Words::OUT).union(Words::INOUT);
    pub(crate) const STORAGE: Words = Words::DIRECTION
        .union(Words::CONST.union(Words::ATTRIBUTE).union(Words::VARYING))
        .union(Words::UNIFORM.union(Words::BUFFER).union(Words::SHARED))
        .union(Words::PASSED.union(Words::HEAP).union(Words::TILE_IMAGE));
    pub(crate) const HEAP: Words = Words::RESOURCE_HEAP.union(Words::SAMPLER_HEAP);
    /// The storage that one stage of a mesh or ray tracing pipeline hands to another.
    pub(crate) const PASSED: Words = Words::TASK_PAYLOAD
        .union(Words::RAY_PAYLOAD.union(Words::RAY_PAYLOAD_IN))
        .union(Words::HIT_ATTRIBUTE.union(Words::HIT_OBJECT_ATTRIBUTE))
        .union(Words::CALLABLE_DATA.union(Words::CALLABLE_DATA_IN));
    pub(crate) const COHERENCE: Words = Words::COHERENT
        .union(Words::DEVICE_COHERENT.union(Words::QUEUE_COHERENT).union(Words::WORKGROUP_COHERENT))
        .union(Words::SUBGROUP_COHERENT.union(Words::CALL_COHERENT));
    pub(crate) const AUXILIARY: Words = Words::CENTROID.union(Words::SAMPLE).union(Words::PATCH);
    pub(crate) const INTERPOLATION: Words = Words::FLAT
        .union(Words::SMOOTH)
        .union(Words::NOPERSPECTIVE)
        .union(Words::PER_VERTEX)
        .union(Words::EXPLICIT);
    pub(crate) const MEMORY: Words = Words::COHERENCE
        .union(Words::VOLATILE.union(Words::NON_PRIVATE).union(Words::NON_TEMPORAL))
        .union(Words::RESTRICT)
        .union(Words::READONLY)
        .union(Words::WRITEONLY);
    pub(crate) const PRECISION: Words = Words::HIGHP.union(Words::MEDIUMP).union(Words::LOWP);
}

/// Whether a word has a part in statements or declarations that is neither a type nor a qualifier.
pub(crate) fn is_keyword(text: &str, dialect: &Dialect) -> bool {
    match text {
        "if" | "else" | "for" | "while" | "do" | "break" | "continue" | "return" | "discard" | "switch"
        | "default" | "struct" | "true" | "false" => true,
        "case" | "precision" => dialect.version >= 130 || dialect.is_es(),
        "layout" => {
            let early = [
                ARB_explicit_attrib_location,
                ARB_uniform_buffer_object,
                ARB_fragment_coord_conventions,
                ARB_conservative_depth,
                ARB_shading_language_420pack,
                ARB_separate_shader_objects,
                ARB_shader_image_load_store,
            ];
            dialect.version >= 140 || early.into_iter().any(|extension| dialect.has(extension))
        }
        "demote" => dialect.has(EXT_demote_to_helper_invocation),
        "ignoreIntersectionEXT" | "terminateRayEXT" => dialect.has(EXT_ray_tracing),
        "spirv_instruction"
        | "spirv_execution_mode"
        | "spirv_execution_mode_id"
        | "spirv_decorate"
        | "spirv_decorate_id"
        | "spirv_decorate_string"
        | "spirv_storage_class"
        | "spirv_type" => dialect.has(EXT_spirv_intrinsics),
        "terminateInvocation" => dialect.has(EXT_terminate_invocation),
        _ => false,
    }
}

/// Whether a word is a type that takes arguments in angle brackets.
pub(crate) fn is_generic_type(text: &str, dialect: &Dialect) -> bool {
    match text {
        "coopmat" => dialect.has(KHR_cooperative_matrix),
        "vector" => dialect.has(EXT_long_vector),
        "coopvecNV" => dialect.has(NV_cooperative_vector),
        "tensorARM" => dialect.has(ARM_tensors),
        "fcoopmatNV" => dialect.has(NV_cooperative_matrix),
        "icoopmatNV" | "ucoopmatNV" => dialect.has(NV_integer_cooperative_matrix),
        "tensorLayoutNV" | "tensorViewNV" => dialect.has(NV_cooperative_matrix2),
        _ => false,
    }
}

/// Whether the language keeps a word for future use.
pub(crate) fn is_reserved(text: &str, dialect: &Dialect) -> bool {
    let gate = match text {
        "asm" | "class" | "union" | "enum" | "typedef" | "template" | "this" | "goto" | "inline"
        | "noinline" | "volatile" | "public" | "static" | "extern" | "external" | "interface" | "long"
        | "short" | "half" | "fixed" | "unsigned" | "input" | "output" | "hvec2" | "hvec3" | "hvec4"
        | "fvec2" | "fvec3" | "fvec4" | "sampler3DRect" | "sizeof" | "cast" | "namespace" | "using"
        | "double" | "dvec2" | "dvec3" | "dvec4" | "attribute" | "varying" => ALWAYS,
        "common" | "partition" | "active" | "filter" => since(130, 300),
        "superp" => since(130, 100),
        "packed" => ALWAYS.until(140, 300),
        "resource" => since(420, 300),
        "subroutine" => since(400, 300),
        "flat"
        | "sampler1D"
        | "sampler1DShadow"
        | "sampler2DShadow"
        | "sampler3D"
        | "sampler2DRect"
        | "sampler2DRectShadow" => since(NEVER, 100),
        "noperspective" | "patch" | "sample" | "coherent" | "restrict" | "readonly" | "writeonly"
        | "atomic_uint" => since(NEVER, 300),
        _ => return false,
    };
    gate.is_open(dialect)
}
