//! The rules for a stage's inputs and outputs, in blocks and out of them.

use lanescope_ir::{Decoration, Decorations, Length, Scalar, Space, Stage, Type};
use lanescope_source::{Code, Span};

use super::context::Checker;
use super::layout::{Layout, Meaning, Place};
use super::packing::Packing;
use super::variables::Shared;
use crate::builtins::constants::{self, MAX_PATCH_VERTICES};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, Stages, since};
use crate::hir::Storage;
use crate::special;
use crate::syntax::ast::Ident;
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, with_length};

const XFB_BUFFER: Meaning = Meaning::Decorate(Decoration::XfbBuffer);
const STREAM: Meaning = Meaning::Decorate(Decoration::Stream);

fn has_scalar(ty: &Type, test: impl Fn(Scalar) -> bool) -> bool {
    ty.contains(&|part| part.scalar().is_some_and(&test))
}

impl Checker<'_> {
    /// The keywords and the layout place of an input or output, and how to call it.
    pub(super) fn interface_qualifiers(
        &mut self,
        storage: Storage,
        word: Words,
        span: Span,
    ) -> Option<(Words, Place, &'static str)> {
        let is_for_tasks = self.dialect.has(NV_mesh_shader) && Stages::MESH_PIPELINE.has(self.dialect.stage);
        let is_mesh_output = (self.dialect.stage, storage) == (Stage::Mesh, Storage::Out);
        let may_be_built_in = self.dialect.has(EXT_spirv_intrinsics);
        if !(Stages::GRAPHICS.has(self.dialect.stage) || is_mesh_output || is_for_tasks || may_be_built_in) {
            return self.fail(
                Code::InvalidDeclaration,
                span,
                format!("a {} shader has no `{}` variables", self.dialect.stage.describe(), word.text()),
            );
        }
        if Words::DIRECTION.contains(word) {
            self.require(since(130, 300), span, format_args!("`{}` on a global", word.text()));
        }
        let interpolation = (Words::INTERPOLATION | Words::AUXILIARY) - Words::PATCH - Words::PER_VERTEX;
        // Inputs could be invariant until only outputs decided the matter.
        let invariant = if storage == Storage::Out || !since(420, 300).is_open(self.dialect) {
            Words::INVARIANT
        } else {
            Words::empty()
        };
        let (allowed, what) = match (self.dialect.stage, storage) {
            (Stage::Vertex, Storage::In) => (Words::empty(), "a vertex shader's input"),
            (Stage::Fragment, Storage::Out) => (invariant, "a fragment shader's output"),
            (Stage::Fragment, _) => {
                (interpolation | invariant | Words::PER_VERTEX | Words::PER_PRIMITIVE, "an input")
            }
            (Stage::Mesh, Storage::Out) => {
                (interpolation | invariant | Words::PER_PRIMITIVE | Words::PER_VIEW, "an output")
            }
            (Stage::Mesh, Storage::In) | (Stage::Task, Storage::Out) => (Words::PER_TASK, "a task's data"),
            (Stage::TessControl, Storage::Out) => (interpolation | invariant | Words::PATCH, "an output"),
            (Stage::TessEvaluation, Storage::In) => (interpolation | invariant | Words::PATCH, "an input"),
            (_, Storage::In) => (interpolation | invariant, "an input of this stage"),
            _ => (interpolation | invariant, "an output of this stage"),
        };
        Some((word | allowed, if storage == Storage::In { Place::IN } else { Place::OUT }, what))
    }

    /// The layout place of a variable or a block that is passed between stages, and how to call it.
    pub(super) fn passed_qualifiers(
        &mut self,
        space: Space,
        word: Words,
        span: Span,
    ) -> (Place, &'static str) {
        let (stages, place) = match space {
            Space::TaskPayload => (Stages::MESH_PIPELINE, Place::empty()),
            Space::HitAttribute => (Stages::PRIMITIVE, Place::empty()),
            Space::RayPayload => (Stages::TRACING | Stages::ANY_HIT, Place::PASSED),
            Space::IncomingRayPayload => (Stages::HIT | Stages::MISS, Place::PASSED),
            Space::CallableData => (Stages::CALLING, Place::PASSED),
            Space::IncomingCallableData => (Stages::CALLABLE, Place::PASSED),
            _ => (Stages::TRACING, Place::PASSED),
        };
        self.require(ALWAYS.only(stages), span, format_args!("`{}`", word.text()));
        (place, "data that is passed between stages")
    }

    /// Whether such a variable is an array with an element for each vertex.
    pub(super) fn is_per_vertex(&self, storage: Storage, words: Words) -> bool {
        let stages = match storage {
            Storage::In => Stages::PER_VERTEX_IN,
            Storage::Out => Stages::CONTROL | Stages::MESH,
            _ => Stages::empty(),
        };
        words.contains(Words::PER_VERTEX) || (stages.has(self.dialect.stage) && !words.contains(Words::PATCH))
    }

    /// The size of the per-vertex arrays that no layout has a say in.
    pub(super) fn fixed_vertex_count(&self, storage: Storage) -> Option<u32> {
        match (self.dialect.stage, storage) {
            (Stage::TessControl | Stage::TessEvaluation, Storage::In) => Some(MAX_PATCH_VERTICES),
            (Stage::Fragment, _) => Some(3),
            _ => None,
        }
    }

    /// The type of an input or output with any fixed size filled in, and the type for one vertex.
    pub(super) fn per_vertex_array(
        &mut self,
        storage: Storage,
        words: Words,
        ty: Type,
        name: &Ident,
    ) -> Option<(Type, Type)> {
        if !self.is_per_vertex(storage, words) {
            return Some((ty.clone(), ty));
        }
        let Some(element) = ty.as_array().map(|array| array.element.clone()) else {
            return self.fail(
                Code::InvalidDeclaration,
                name.span,
                format!("`{0}` has a value for each vertex, so it must be an array: `{0}[]`", name.text),
            );
        };
        let Some(count) = self.fixed_vertex_count(storage) else { return Some((ty, element)) };
        let fits = |length| length == count || (self.dialect.stage == Stage::Fragment && length < count);
        if ty.part_count().is_some_and(|length| !fits(length)) {
            self.error(
                Code::InvalidDeclaration,
                name.span,
                format!("`{}` must have {count} elements, or no size", name.text),
            );
        }
        Some((if is_unsized_array(&ty) { with_length(&ty, Length::Fixed(count)) } else { ty }, element))
    }

    pub(super) fn interface_variable(
        &mut self,
        shared: &Shared,
        ty: Type,
        name: &Ident,
        decorations: &mut Decorations,
    ) -> Option<Type> {
        let (ty, element) = self.per_vertex_array(shared.storage, shared.words, ty, name)?;
        self.check_interface_type(shared.storage, shared.words, &element, name.span);
        self.check_component(&shared.layout, &element, decorations.has(Decoration::Location));
        if decorations.has(Decoration::BuiltIn) {
            return Some(ty);
        }
        if !Stages::GRAPHICS.has(self.dialect.stage) && !self.is_per_vertex(shared.storage, shared.words) {
            let word = (shared.words & Words::DIRECTION).text();
            return self.fail(
                Code::InvalidDeclaration,
                name.span,
                format!(
                    "a {} shader has no `{word}` variables outside blocks",
                    self.dialect.stage.describe()
                ),
            );
        }
        if self.is_vulkan() && !decorations.has(Decoration::Location) {
            self.error(
                Code::MissingLayout,
                name.span,
                format!("`{}` needs `layout(location = ...)`", name.text),
            );
        }
        if let Some(index) = shared
            .layout
            .get(Meaning::Decorate(Decoration::Index))
            .filter(|_| !decorations.has(Decoration::Location))
        {
            self.error(Code::InvalidLayout, index.span, "`index` needs a `location` beside it");
        }
        if shared.storage == Storage::Out {
            self.check_feedback_offset(&shared.layout, &element);
            self.inherit_output_defaults(decorations, decorations.has(Decoration::Offset));
        }
        Some(ty)
    }

    /// Gives an output the current stream and, if it takes part in transform feedback, the current buffer.
    pub(super) fn inherit_output_defaults(&mut self, decorations: &mut Decorations, is_captured: bool) {
        let defaults = Layout::default().over(self.defaults(Storage::Out));
        if let Some(stream) = decorations.get(Decoration::Stream).or(defaults.value(STREAM)) {
            decorations.insert(Decoration::Stream, Some(stream));
        }
        if is_captured || decorations.has(Decoration::XfbStride) {
            let buffer = decorations.get(Decoration::XfbBuffer).or(defaults.value(XFB_BUFFER));
            decorations.insert(Decoration::XfbBuffer, buffer.or(Some(0)));
        }
    }

    pub(super) fn check_feedback_offset(&mut self, layout: &Layout, ty: &Type) {
        let Some(offset) = layout.get(Meaning::Decorate(Decoration::Offset)) else { return };
        let align = Packing::Scalar.pack(ty, false).align;
        if ty.contains(&is_unsized_array) {
            self.error(Code::InvalidLayout, offset.span, "an array needs a size to be captured");
        } else if u64::from(offset.value.unwrap_or(0)) % align != 0 {
            self.error(
                Code::InvalidLayout,
                offset.span,
                format!("`xfb_offset` must be a multiple of {align} for `{}`", Spelled(ty)),
            );
        }
    }

    pub(super) fn check_interface_type(&mut self, storage: Storage, words: Words, ty: &Type, span: Span) {
        let stage = self.dialect.stage;
        let (element, is_array) = (ty.without_arrays(), ty.as_array().is_some());
        let is_wide = has_scalar(ty, |scalar| scalar.bits == 64);
        let forbidden = match (stage, storage) {
            _ if words.contains(Words::PER_TASK) => None,
            _ if ty.contains(&special::is_reference) => {
                Some("an input or output cannot hold a reference: pass its address as a `uvec2`")
            }
            _ if has_scalar(ty, Scalar::is_bool) => Some("an input or output cannot hold a `bool`"),
            _ if has_scalar(ty, |scalar| scalar.as_minifloat().is_some()) => {
                Some("an input or output cannot hold `bfloat16_t`, or a float of 8 bits or fewer")
            }
            (Stage::Vertex, Storage::In) if element.as_struct().is_some() => {
                Some("a vertex shader's input cannot be a structure")
            }
            (Stage::Fragment, Storage::Out) if element.as_vector().is_none() || is_wide => Some(
                "a fragment shader's output must be a scalar or a vector of 32 bits or fewer, or an array of them",
            ),
            (Stage::Fragment, Storage::In)
                if (is_wide || has_scalar(ty, Scalar::is_int))
                    && !words.intersects(Words::FLAT | Words::PER_VERTEX | Words::PER_PRIMITIVE) =>
            {
                Some("a fragment shader's input that holds integers or doubles must be `flat`")
            }
            (Stage::Vertex, Storage::Out)
                if self.dialect.is_es()
                    && self.dialect.version == 300
                    && has_scalar(ty, Scalar::is_int)
                    && !words.contains(Words::FLAT) =>
            {
                Some("in GLSL ES 3.00, a vertex shader's output that holds integers must be `flat`")
            }
            _ => None,
        };
        if let Some(message) = forbidden {
            return self.error(Code::InvalidDeclaration, span, message);
        }
        if has_scalar(ty, Scalar::is_int) {
            self.require(since(130, 300), span, "an integer input or output");
        }
        if (stage, storage) == (Stage::Vertex, Storage::In) {
            if is_array {
                self.require(since(150, NEVER), span, "an array as a vertex shader's input");
            }
            if has_scalar(ty, |scalar| scalar == Scalar::F64) {
                let gate = since(410, NEVER)
                    .or(&[ARB_vertex_attrib_64bit, EXT_shader_explicit_arithmetic_types_float64]);
                self.require(gate, span, "a double as a vertex shader's input");
            }
        } else if let Some(structure) = element.as_struct() {
            self.require(since(150, 300), span, "a structure as an input or output");
            let is_nested = is_array || structure.members.iter().any(|member| member.ty.scalar().is_none());
            if is_nested && matches!(stage, Stage::Vertex | Stage::Fragment) {
                self.require(since(150, NEVER), span, "an input or output that nests structures and arrays");
            }
        } else if ty.element().is_some_and(|inner| inner.as_array().is_some())
            && matches!(stage, Stage::Vertex | Stage::Fragment)
        {
            self.require(since(110, NEVER), span, "an array of arrays as an input or output");
        }
    }

    pub(super) fn check_component(&mut self, layout: &Layout, ty: &Type, has_location: bool) {
        let Some(setting) = layout.get(Meaning::Decorate(Decoration::Component)) else { return };
        let first = setting.value.unwrap_or(0);
        let message = match ty.without_arrays().as_vector() {
            _ if !has_location => "`component` needs a `location` beside it".into(),
            None => format!("`component` is for scalars and vectors, and not for `{}`", Spelled(ty)),
            Some((scalar, _)) if scalar.bits == 64 && first % 2 == 1 => {
                "a 64-bit value must start at component 0 or 2".into()
            }
            Some((scalar, count)) if first + u32::from(count) * u32::from(scalar.bits.div_ceil(32)) > 4 => {
                format!("`{}` does not fit in a location from component {first}", Spelled(ty))
            }
            Some(_) => return,
        };
        self.error(Code::InvalidLayout, setting.span, message);
    }
}

/// A `perviewNV` array that has no size in the dimension `depth` in has one element for each view.
pub(super) fn with_views(ty: &Type, depth: usize) -> Type {
    match ty.as_array() {
        Some(array) if depth > 0 => Type::array(with_views(&array.element, depth - 1), array.length.clone()),
        _ if is_unsized_array(ty) => {
            with_length(ty, Length::Fixed(constants::limit("gl_MaxMeshViewCountNV", 0)))
        }
        _ => ty.clone(),
    }
}
