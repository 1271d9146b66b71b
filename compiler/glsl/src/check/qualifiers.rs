//! Qualifier keywords: which go together, and which a declaration may have.

use lanescope_ir::{Decoration, Decorations, Scope, Space, Stage};
use lanescope_source::Code;

use super::context::Context;
use super::intrinsics::declared_storage;
use super::reporter::Reporter;
use crate::dialect::Dialect;
use crate::extension::Extension::{ARB_gpu_shader5, ARB_shading_language_420pack};
use crate::gate::{Gate, since};
use crate::hir::Storage;
use crate::syntax::ast::Qualifier;
use crate::syntax::keywords::Words;

/// Before this, qualifiers have a fixed order and there is one `layout` at most.
const ANY_ORDER: Gate = since(420, 310).or(&[ARB_shading_language_420pack]);

/// How far the writes to coherent memory are seen, under Vulkan's memory model. The literal of
/// `Coherent` holds it.
const COHERENCE: [(Words, Scope); 6] = [
    (Words::NON_PRIVATE, Scope::Invocation),
    (Words::SUBGROUP_COHERENT, Scope::Subgroup),
    (Words::CALL_COHERENT, Scope::ShaderCallKHR),
    (Words::WORKGROUP_COHERENT, Scope::Workgroup),
    (Words::QUEUE_COHERENT, Scope::QueueFamily),
    (Words::DEVICE_COHERENT, Scope::Device),
];

const DECORATIONS: [(Words, Decoration); 17] = [
    (Words::RELAXED, Decoration::RelaxedPrecision),
    (Words::PER_PRIMITIVE, Decoration::PerPrimitiveEXT),
    (Words::PER_VIEW, Decoration::PerViewNV),
    (Words::PER_TASK, Decoration::PerTaskNV),
    (Words::FLAT, Decoration::Flat),
    (Words::NOPERSPECTIVE, Decoration::NoPerspective),
    (Words::PER_VERTEX, Decoration::PerVertexKHR),
    (Words::EXPLICIT, Decoration::ExplicitInterpAMD),
    (Words::CENTROID, Decoration::Centroid),
    (Words::SAMPLE, Decoration::Sample),
    (Words::PATCH, Decoration::Patch),
    (Words::INVARIANT, Decoration::Invariant),
    (Words::COHERENT.union(Words::VOLATILE), Decoration::Coherent),
    (Words::VOLATILE, Decoration::Volatile),
    (Words::RESTRICT, Decoration::Restrict),
    (Words::READONLY, Decoration::NonWritable),
    (Words::WRITEONLY, Decoration::NonReadable),
];

pub(crate) fn decorations(words: Words) -> Decorations {
    let plain = DECORATIONS.into_iter().filter(move |(word, _)| words.intersects(*word));
    let scope = COHERENCE
        .into_iter()
        .rfind(|(word, _)| words.contains(*word))
        .filter(|_| !words.contains(Words::COHERENT));
    let mut decorations: Decorations = plain.map(|(_, decoration)| (decoration, None)).collect();
    // What is volatile is coherent, whether or not it is also said to be `nonprivate`.
    let scope = scope.filter(|&(word, _)| word != Words::NON_PRIVATE || !words.contains(Words::VOLATILE));
    decorations.extend(scope.map(|(_, scope)| (Decoration::Coherent, Some(scope as u32))));
    decorations.is_non_temporal = words.contains(Words::NON_TEMPORAL);
    decorations
}

/// Where a qualifier stands when the order is fixed.
fn rank(word: Words) -> usize {
    let order = [
        Words::PRECISE,
        Words::INVARIANT,
        Words::INTERPOLATION,
        Words::AUXILIARY,
        Words::CONST,
        Words::STORAGE,
        Words::PRECISION,
    ];
    order.iter().position(|group| group.contains(word)).unwrap_or(usize::MAX)
}

/// The keywords among some qualifiers, with conflicts reported.
pub(super) fn keywords_of(cx: &mut Context<'_>, qualifiers: &[Qualifier]) -> Words {
    let (mut words, mut last_rank, mut layouts) = (Words::empty(), 0, 0);
    for qualifier in qualifiers {
        if let Qualifier::Intrinsic(intrinsic) = qualifier {
            words |= declared_storage(cx, intrinsic).unwrap_or_default();
            continue;
        }
        if let Qualifier::Layout(_, span) = qualifier {
            layouts += 1;
            if layouts == 2 {
                cx.report.require(ANY_ORDER, *span, "a second `layout`");
            }
        }
        let &Qualifier::Word(word, span) = qualifier else { continue };
        let groups = [
            Words::STORAGE,
            Words::AUXILIARY,
            Words::INTERPOLATION,
            Words::PRECISION,
            Words::COHERENCE,
            word,
        ];
        let rival = groups
            .into_iter()
            .find(|group| group.contains(word))
            .map_or(Words::empty(), |group| group & words);
        let is_parameter_pair = [Words::CONST | Words::IN, Words::IN | Words::OUT].contains(&(rival | word));
        if rival == word {
            cx.report.error(Code::InvalidQualifier, span, format!("`{}` is given twice", word.text()));
        } else if !rival.is_empty() && !is_parameter_pair {
            cx.report.error(
                Code::InvalidQualifier,
                span,
                format!("`{}` cannot go with `{}`", word.text(), rival.text()),
            );
            continue;
        } else if rank(word) < last_rank && !(word == Words::PRECISE && cx.dialect.has(ARB_gpu_shader5)) {
            cx.report.require(ANY_ORDER, span, format_args!("`{}` after the other qualifiers", word.text()));
        }
        if rank(word) != usize::MAX {
            last_rank = rank(word);
        }
        words |= word;
    }
    words
}

/// Reports each keyword that is not among those allowed on `what`.
pub(super) fn allow_words(report: &mut Reporter<'_>, qualifiers: &[Qualifier], allowed: Words, what: &str) {
    for qualifier in qualifiers {
        if let &Qualifier::Word(word, span) = qualifier
            && !allowed.contains(word)
        {
            report.error(
                Code::InvalidQualifier,
                span,
                format!("`{}` cannot be given to {what}", word.text()),
            );
        }
    }
}

/// The storage of a global with these qualifiers, and the one word that says so.
pub(super) fn storage_of(dialect: &Dialect, words: Words) -> (Storage, Words) {
    let varying = if dialect.stage == Stage::Vertex { Storage::Out } else { Storage::In };
    let table = [
        (Words::CONST, Storage::Const),
        (Words::IN, Storage::In),
        (Words::ATTRIBUTE, Storage::In),
        (Words::OUT, Storage::Out),
        (Words::VARYING, varying),
        (Words::UNIFORM, Storage::Uniform),
        (Words::TILE_IMAGE, Storage::Uniform),
        (Words::BUFFER, Storage::Buffer),
        (Words::SHARED, Storage::Shared),
        (Words::TASK_PAYLOAD, Storage::Passed(Space::TaskPayload)),
        (Words::RAY_PAYLOAD, Storage::Passed(Space::RayPayload)),
        (Words::RAY_PAYLOAD_IN, Storage::Passed(Space::IncomingRayPayload)),
        (Words::HIT_ATTRIBUTE, Storage::Passed(Space::HitAttribute)),
        (Words::HIT_OBJECT_ATTRIBUTE, Storage::Passed(Space::HitObjectAttribute)),
        (Words::CALLABLE_DATA, Storage::Passed(Space::CallableData)),
        (Words::CALLABLE_DATA_IN, Storage::Passed(Space::IncomingCallableData)),
    ];
    table
        .into_iter()
        .find(|(word, _)| words.contains(*word))
        .map_or((Storage::Plain, Words::empty()), |(word, storage)| (storage, word))
}
