//! The words that are not names, by dialect. Type names are with the built-ins.

use bitflags::bitflags;

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

macro_rules! qualifier_words {
    ($($flag:ident $text:literal $gate:expr;)*) => {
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
                    $($text => Some((Words::$flag, const { $gate })),)*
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
    CENTROID "centroid" since(120, 300);
    SAMPLE "sample" since(400, 320).or(&[ARB_gpu_shader5, OES_shader_multisample_interpolation]);
    PATCH "patch" since(400, 320).or(&[ARB_tessellation_shader, EXT_tessellation_shader]);
    FLAT "flat" since(130, 300);
    SMOOTH "smooth" since(130, 300);
    NOPERSPECTIVE "noperspective" since(130, NEVER);
    PER_VERTEX "pervertexEXT" with(&[EXT_fragment_shader_barycentric]);
    INVARIANT "invariant" since(120, 100);
    PRECISE "precise" since(400, 320).or(&[ARB_gpu_shader5, EXT_gpu_shader5, EXT_tessellation_shader]);
    NON_UNIFORM "nonuniformEXT" with(&[EXT_nonuniform_qualifier]);
    COHERENT "coherent" MEMORY;
    VOLATILE "volatile" MEMORY;
    RESTRICT "restrict" MEMORY;
    READONLY "readonly" MEMORY;
    WRITEONLY "writeonly" MEMORY;
    HIGHP "highp" PRECISION;
    MEDIUMP "mediump" PRECISION;
    LOWP "lowp" PRECISION;
}

impl Words {
    pub(crate) const DIRECTION: Words = Words::IN.union(Words::OUT).union(Words::INOUT);
    pub(crate) const STORAGE: Words = Words::DIRECTION
        .union(Words::CONST.union(Words::ATTRIBUTE).union(Words::VARYING))
        .union(Words::UNIFORM.union(Words::BUFFER).union(Words::SHARED));
    pub(crate) const AUXILIARY: Words = Words::CENTROID.union(Words::SAMPLE).union(Words::PATCH);
    pub(crate) const INTERPOLATION: Words =
        Words::FLAT.union(Words::SMOOTH).union(Words::NOPERSPECTIVE).union(Words::PER_VERTEX);
    pub(crate) const MEMORY: Words = Words::COHERENT
        .union(Words::VOLATILE)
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
        "layout" => dialect.version >= 140 || dialect.has(ARB_explicit_attrib_location),
        "demote" => dialect.has(EXT_demote_to_helper_invocation),
        "terminateInvocation" => dialect.has(EXT_terminate_invocation),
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
