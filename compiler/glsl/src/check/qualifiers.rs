//! Qualifier keywords: which go together, and which a declaration may have.

use lanescope_ir::{Decoration, Dim, Scalar, Scope, Space, Stage, Type};
use lanescope_source::Span;

use super::context::Checker;
use super::symbols::{PRECISION, Symbol};
use crate::extension::Extension::{ARB_gpu_shader5, ARB_shading_language_420pack};
use crate::gate::{Gate, since};
use crate::hir::Storage;
use crate::special;
use crate::syntax::ast::{Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::Spelled;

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

const DECORATIONS: [(Words, Decoration); 16] = [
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

pub(super) fn decorations(words: Words) -> impl Iterator<Item = (Decoration, Option<u32>)> {
    let plain = DECORATIONS.into_iter().filter(move |(word, _)| words.intersects(*word));
    let scope = COHERENCE
        .into_iter()
        .rfind(|(word, _)| words.contains(*word))
        .filter(|_| !words.contains(Words::COHERENT));
    plain
        .map(|(_, decoration)| (decoration, None))
        .chain(scope.map(|(_, scope)| (Decoration::Coherent, Some(scope as u32))))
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

/// The type whose default precision applies to a value of this one.
fn precision_class(ty: &Type) -> Option<Type> {
    match ty.without_arrays() {
        &Type::Image(image) if !image.storage => Some(Type::SampledImage(image)),
        handle if handle.is_handle() || special::is_counter(handle) => Some(handle.clone()),
        other => other
            .scalar()
            .filter(|scalar| !scalar.is_bool())
            .map(|scalar| Type::Scalar(if scalar.is_int() { Scalar::S32 } else { scalar })),
    }
}

impl Checker<'_> {
    /// The keywords among some qualifiers, with conflicts reported.
    pub(super) fn words(&mut self, qualifiers: &[Qualifier]) -> Words {
        let (mut words, mut last_rank, mut layouts) = (Words::empty(), 0, 0);
        for qualifier in qualifiers {
            if let Qualifier::Intrinsic(intrinsic) = qualifier {
                words |= self.declared_storage(intrinsic).unwrap_or_default();
                continue;
            }
            if let Qualifier::Layout(_, span) = qualifier {
                layouts += 1;
                if layouts == 2 {
                    self.require(ANY_ORDER, *span, "a second `layout`");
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
            let is_parameter_pair =
                [Words::CONST | Words::IN, Words::IN | Words::OUT].contains(&(rival | word));
            if rival == word {
                self.error(span, format!("`{}` is given twice", word.text()));
            } else if !rival.is_empty() && !is_parameter_pair {
                self.error(span, format!("`{}` cannot go with `{}`", word.text(), rival.text()));
                continue;
            } else if rank(word) < last_rank && !(word == Words::PRECISE && self.dialect.has(ARB_gpu_shader5))
            {
                self.require(ANY_ORDER, span, format_args!("`{}` after the other qualifiers", word.text()));
            }
            if rank(word) != usize::MAX {
                last_rank = rank(word);
            }
            words |= word;
        }
        words
    }

    /// Reports each keyword that is not among those allowed on `what`.
    pub(super) fn allow_words(&mut self, qualifiers: &[Qualifier], allowed: Words, what: &str) {
        for qualifier in qualifiers {
            if let &Qualifier::Word(word, span) = qualifier
                && !allowed.contains(word)
            {
                self.error(span, format!("`{}` cannot be given to {what}", word.text()));
            }
        }
    }

    /// The storage of a global with these qualifiers, and the one word that says so.
    pub(super) fn storage(&self, words: Words) -> (Storage, Words) {
        let varying = if self.dialect.stage == Stage::Vertex { Storage::Out } else { Storage::In };
        let table = [
            (Words::CONST, Storage::Const),
            (Words::IN, Storage::In),
            (Words::ATTRIBUTE, Storage::In),
            (Words::OUT, Storage::Out),
            (Words::VARYING, varying),
            (Words::UNIFORM, Storage::Uniform),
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

    /// Checks that a type can have a precision if it is given one, and has one if GLSL ES needs it.
    pub(super) fn check_precision(&mut self, words: Words, ty: &Type, span: Span) {
        let given = words & Words::PRECISION;
        if given.is_empty() && !self.dialect.is_es() {
            return;
        }
        let Some(class) = precision_class(ty) else {
            if !given.is_empty() {
                self.error(
                    span,
                    format!("`{}` has no precision, so it cannot be `{}`", Spelled(ty), given.text()),
                );
            }
            return;
        };
        let has_built_in_default = match (&class, class.as_image()) {
            (Type::SampledImage(_), Some(image)) => {
                matches!(image.dim, Dim::D2 | Dim::Cube)
                    && image.scalar.is_float()
                    && !(image.arrayed || image.depth || image.multisampled)
            }
            (_, Some(_)) => false,
            _ => class != Type::F32 || self.dialect.stage != Stage::Fragment,
        };
        let is_default = |symbol: &Symbol| {
            matches!(symbol, Symbol::Invalid) || matches!(symbol, Symbol::Precision(of) if *of == class)
        };
        if given.is_empty() && !has_built_in_default && !self.all(&PRECISION.into()).any(is_default) {
            let class_name = Spelled(&class);
            self.error(
                span,
                format!(
                    "`{}` needs a precision here: add `precision mediump {class_name};` above it",
                    Spelled(ty)
                ),
            );
            self.insert(&PRECISION.into(), Symbol::Precision(class));
        }
    }

    pub(super) fn precision_statement(&mut self, qualifiers: &[Qualifier], spec: &TypeSpec) {
        if !matches!(qualifiers, [Qualifier::Word(word, _)] if Words::PRECISION.contains(*word)) {
            self.error(spec.span, "`precision` is followed by `lowp`, `mediump` or `highp`, and then a type");
        }
        let Some(ty) = self.type_spec(spec) else { return self.insert(&PRECISION.into(), Symbol::Invalid) };
        let class = precision_class(&ty);
        if class.as_ref() != Some(&ty) && !ty.is_handle() {
            self.error(
                spec.span,
                format!(
                    "a default precision is for `float`, `int` or a sampler, and not for `{}`",
                    Spelled(&ty)
                ),
            );
        }
        self.insert(&PRECISION.into(), Symbol::Precision(class.unwrap_or(ty)));
    }
}
