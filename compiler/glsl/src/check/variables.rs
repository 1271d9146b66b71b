//! Declarations, and among them variables outside blocks.

use std::sync::Arc;

use lanescope_ir::{
    Constant, Decoration, Decorations, Dim, Global, ImageFormat, ImageType, Length, Space, Type,
};
use lanescope_source::{Diagnostic, Span};

use super::Extent;
use super::context::Checker;
use super::layout::{Layout, Meaning, Place};
use super::qualifiers::decorations;
use super::symbols::{DEFAULTS, Symbol};
use super::type_specs::{ARRAY_VALUES, PACK_420};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, Stages, since};
use crate::hir::{Binding, Expr, ExprKind, Local, Statement, StatementKind, Storage, Variable};
use crate::syntax::ast::{Declaration, DeclarationKind, Declarator, Ident, Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_unsized_array};

/// What the variables of one declaration share.
pub(super) struct Shared {
    pub words: Words,
    pub storage: Storage,
    pub layout: Layout,
}

/// The keywords that any variable may have.
const COMMON: Words = Words::PRECISION.union(Words::PRECISE).union(Words::NON_UNIFORM);

impl Checker<'_> {
    /// Adds to `out` what the declaration does at run time.
    pub(super) fn declaration(&mut self, declaration: &Declaration, out: &mut Vec<Statement>) {
        let Declaration { qualifiers, kind, span } = declaration;
        match kind {
            DeclarationKind::Variables(ty, declarators) => self.variables(qualifiers, ty, declarators, out),
            DeclarationKind::Function(prototype) => self.prototype(qualifiers, prototype),
            DeclarationKind::Precision(ty) => self.precision_statement(qualifiers, ty),
            DeclarationKind::Requalify(names) => self.requalify(qualifiers, names),
            _ if !self.is_global_scope() => {
                self.error(*span, "this declaration belongs outside any function")
            }
            DeclarationKind::Block(block) => self.interface_block(qualifiers, block),
            DeclarationKind::Defaults => self.default_layout(qualifiers, *span),
        }
    }

    fn default_layout(&mut self, qualifiers: &[Qualifier], span: Span) {
        let words = self.words(qualifiers);
        let (storage, word) = self.storage(words);
        let place = match storage {
            Storage::In => Place::IN_DEFAULT,
            Storage::Out => Place::OUT_DEFAULT,
            Storage::Uniform | Storage::Buffer => Place::PACKED_DEFAULT,
            _ => {
                return self.error(
                    span,
                    "this declares nothing: a default layout needs `in`, `out`, `uniform` or `buffer`",
                );
            }
        };
        let what = format!("`layout(...) {};`", word.text());
        self.allow_words(qualifiers, word, &what);
        let layout = self.layout(qualifiers, place, &what);
        self.insert(
            &DEFAULTS.into(),
            layout.map_or(Symbol::Invalid, |layout| Symbol::Defaults(storage, layout)),
        );
    }

    fn variables(
        &mut self,
        qualifiers: &[Qualifier],
        spec: &TypeSpec,
        declarators: &[Declarator],
        out: &mut Vec<Statement>,
    ) {
        let words = self.words(qualifiers);
        let base = self.type_spec(spec);
        if let [first, ..] = declarators
            && self.is_global_scope()
            && first.name.text.starts_with("gl_")
        {
            return declarators
                .iter()
                .for_each(|declarator| self.redeclare_built_in(qualifiers, words, base.clone(), declarator));
        }
        let shared =
            base.as_ref().and_then(|base| self.shared_qualifiers(qualifiers, words, base, spec.span));
        for declarator in declarators {
            let ty = self.with_dimensions(base.clone(), &declarator.dimensions);
            let symbol = match (&shared, ty) {
                (_, Some(Type::Void)) => self.fail(declarator.name.span, "a variable cannot be `void`"),
                (Some(_), Some(ty)) if self.resize_array(&declarator.name, &ty) => continue,
                (Some(shared), Some(ty)) => self.variable_declaration(shared, ty, declarator, out),
                _ => self.fail_quietly(),
            };
            self.define(&declarator.name, symbol.map_or(Symbol::Invalid, Symbol::Variable));
        }
    }

    fn shared_qualifiers(
        &mut self,
        qualifiers: &[Qualifier],
        words: Words,
        ty: &Type,
        span: Span,
    ) -> Option<Shared> {
        self.check_precision(words, ty, span);
        let (mut storage, word) = self.storage(words);
        let (allowed, place, what) = match (storage, ty.without_arrays()) {
            _ if !self.is_global_scope() => {
                storage = if storage == Storage::Const { storage } else { Storage::Plain };
                (Words::CONST, Place::empty(), "a local variable")
            }
            (Storage::Plain, _) => (word, Place::empty(), "a global variable"),
            (Storage::Const, _) => (word, Place::CONST, "a constant"),
            (Storage::In | Storage::Out, _) => self.interface_qualifiers(storage, word, span)?,
            (Storage::Uniform, Type::Image(ImageType { dim: Dim::Subpass, .. })) => {
                (word, Place::SUBPASS, "a subpass input")
            }
            (Storage::Uniform, Type::Image(ImageType { storage: true, .. })) => {
                (word | Words::MEMORY, Place::IMAGE, "an image")
            }
            (Storage::Uniform, element) if contains_handle(element) => {
                (word, Place::SAMPLER, "a sampler or a texture")
            }
            (Storage::Uniform, _) => (word, Place::UNIFORM, "a uniform outside a block"),
            (Storage::Buffer, _) => return self.fail(span, "a `buffer` variable must be in a block"),
            (Storage::Shared, _) => {
                self.require(ALWAYS.only(Stages::WORKGROUP), span, "`shared`");
                (word | Words::COHERENT | Words::VOLATILE, Place::empty(), "a shared variable")
            }
        };
        self.allow_words(qualifiers, allowed | COMMON, what);
        if storage != Storage::Uniform && contains_handle(ty) {
            return self.fail(span, format!("a `{}` can only be a `uniform` or a parameter", Spelled(ty)));
        }
        Some(Shared { words, storage, layout: self.layout(qualifiers, place, what)? })
    }

    fn variable_declaration(
        &mut self,
        shared: &Shared,
        ty: Type,
        declarator: &Declarator,
        out: &mut Vec<Statement>,
    ) -> Option<Arc<Variable>> {
        let name = &declarator.name;
        let (ty, value) = self.initial_value(shared, ty, declarator)?;
        let constant = value.as_ref().and_then(Expr::as_constant).cloned();
        let variable = |ty: Type, binding| {
            Arc::new(Variable {
                name: name.text.clone(),
                ty,
                span: name.span,
                storage: shared.storage,
                words: shared.words,
                binding,
            })
        };
        if let Some(id) = shared.layout.get(Meaning::ConstantId) {
            let (Type::Scalar(scalar), Some(default)) = (&ty, constant.filter(Constant::is_known)) else {
                return self.fail(
                    id.span,
                    "a specialization constant must be a scalar with a plain constant as its default",
                );
            };
            let constant = Constant::spec_input(name.text.clone(), id.value?, scalar.is_signed(), default);
            return Some(variable(ty, Binding::Constant(constant)));
        }
        match (shared.storage, constant) {
            (Storage::Const, Some(constant)) => Some(variable(ty, Binding::Constant(constant))),
            _ if !self.is_global_scope() => {
                let is_precise = shared.words.contains(Words::PRECISE);
                let id = self.body.locals.push(Local {
                    name: name.text.clone(),
                    ty: ty.clone(),
                    is_written: false,
                    is_precise,
                });
                let span = value.as_ref().map_or(name.span, |value| name.span.to(value.span));
                out.push(Statement { kind: StatementKind::Declare(id, value), span });
                Some(variable(ty, Binding::Local(id)))
            }
            (_, initializer) => {
                let is_late = initializer.is_none();
                let global = Global { initializer, ..self.global(shared, ty, name)? };
                let variable = variable(global.ty.clone(), Binding::Global(global.into()));
                if let Some(value) = value.filter(|_| is_late) {
                    let (span, ty) = (name.span.to(value.span), value.ty.clone());
                    let target =
                        Expr { kind: ExprKind::Variable(variable.clone()), ty: ty.clone(), span: name.span };
                    let assignment = Expr { kind: ExprKind::Assign(target.into(), value.into()), ty, span };
                    out.push(Statement { kind: StatementKind::Expr(assignment), span });
                }
                Some(variable)
            }
        }
    }

    /// The variable's type, with the sizes that its initialiser gives it, and that initialiser if it is sound.
    fn initial_value(
        &mut self,
        shared: &Shared,
        ty: Type,
        declarator: &Declarator,
    ) -> Option<(Type, Option<Expr>)> {
        let Some(initializer) = &declarator.initializer else {
            let span = declarator.name.span;
            if shared.storage == Storage::Const {
                return self.fail(span, format!("the constant `{}` needs a value", declarator.name.text));
            }
            if ty.as_array().is_some_and(|array| array.element.contains(&is_unsized_array)) {
                return self.fail(span, "only the first dimension of an array can be left without a size");
            }
            let is_sized_elsewhere = self.is_per_vertex(shared.storage, shared.words)
                || contains_handle(&ty) && self.dialect.has(EXT_nonuniform_qualifier);
            if is_unsized_array(&ty) && !is_sized_elsewhere {
                self.require(since(110, NEVER), span, "an array with neither a size nor an initialiser");
            }
            return Some((ty, None));
        };
        let span = initializer.span;
        match shared.storage {
            Storage::Plain | Storage::Const => {}
            Storage::Uniform if !self.is_vulkan() => {
                self.require(since(120, NEVER), span, "an initialiser on a uniform")
            }
            _ => {
                return self.fail(
                    span,
                    format!(
                        "`{}` variables cannot have an initialiser",
                        (shared.words & Words::STORAGE).text()
                    ),
                );
            }
        }
        if ty.contains(&|part| part.as_array().is_some()) {
            self.require(ARRAY_VALUES, span, "initialising an array");
        }
        let Some(value) = self.initializer(initializer, &ty) else {
            // The variable is still of use, unless its size or its value was to come from here.
            return (shared.storage != Storage::Const && !ty.contains(&is_unsized_array))
                .then_some((ty, None));
        };
        if value.as_constant().is_none() {
            match (shared.storage, self.is_global_scope()) {
                // Arithmetic that SPIR-V cannot do on specialization constants is done on entry.
                (Storage::Const, _) if self.depends_only_on_constants(&value) => {}
                (Storage::Const, false) => {
                    self.require(PACK_420, span, "a `const` whose value is not a constant expression")
                }
                (Storage::Plain, false) => {}
                (Storage::Plain, true) => {
                    let gate = since(110, NEVER).or(&[EXT_shader_non_constant_global_initializers]);
                    self.require(gate, span, "a global whose initialiser is not a constant expression");
                }
                _ => {
                    return self.fail(
                        span,
                        format!("the value of `{}` must be a constant expression", declarator.name.text),
                    );
                }
            }
        }
        Some((value.ty.clone(), Some(value)))
    }

    fn global(&mut self, shared: &Shared, mut ty: Type, name: &Ident) -> Option<Global> {
        let mut decorations: Decorations =
            shared.layout.decorations().iter().chain(decorations(shared.words)).collect();
        let space = match shared.storage {
            Storage::In | Storage::Out => {
                ty = self.interface_variable(shared, ty, name, &mut decorations)?;
                if shared.storage == Storage::In { Space::Input } else { Space::Output }
            }
            Storage::Uniform => {
                ty = self.uniform(shared, ty, name, &mut decorations)?;
                Space::Handle
            }
            Storage::Shared => Space::Shared,
            _ => Space::Private,
        };
        Some(Global {
            name: name.text.clone(),
            is_anonymous: false,
            space,
            ty,
            decorations,
            initializer: None,
        })
    }

    /// Checks a uniform outside a block, and gives its type with any image format.
    fn uniform(
        &mut self,
        shared: &Shared,
        ty: Type,
        name: &Ident,
        decorations: &mut Decorations,
    ) -> Option<Type> {
        let element = ty.without_arrays();
        if self.is_vulkan() && !element.is_handle() {
            let advice = if contains_handle(element) {
                "declare each sampler by itself"
            } else {
                "put it in a `uniform` block"
            };
            return self
                .fail(name.span, format!("Vulkan has no plain uniform such as `{}`: {advice}", name.text));
        }
        self.check_binding(name, decorations);
        let Type::Image(image @ ImageType { storage: true, .. }) = *element else { return Some(ty) };
        if image.dim == Dim::Subpass {
            if !decorations.has(Decoration::InputAttachmentIndex) {
                self.error(
                    name.span,
                    format!("`{}` needs `layout(input_attachment_index = ...)`", name.text),
                );
            }
            return Some(ty);
        }
        let format = self.image_format(shared, image, name);
        Some(with_element(&ty, Type::Image(ImageType { format, ..image })))
    }

    /// Vulkan needs a binding for each resource. Its set is 0 unless given.
    pub(super) fn check_binding(&mut self, name: &Ident, decorations: &mut Decorations) {
        if !self.is_vulkan() {
            return;
        }
        if !decorations.has(Decoration::Binding) {
            self.error(name.span, format!("`{}` needs `layout(binding = ...)`", name.text));
        }
        decorations.insert(Decoration::DescriptorSet, decorations.get(Decoration::DescriptorSet).or(Some(0)));
    }

    fn image_format(&mut self, shared: &Shared, image: ImageType, name: &Ident) -> ImageFormat {
        let given = shared.layout.find(|meaning| {
            if let Meaning::Format(format, kind) = meaning { Some((format, kind)) } else { None }
        });
        let Some((format, kind)) = given else {
            if self.dialect.is_es()
                || !(shared.words.contains(Words::WRITEONLY)
                    || self.dialect.has(EXT_shader_image_load_formatted))
            {
                let message = format!("the image `{}` needs a format, such as `layout(rgba8)`", name.text);
                let note = "a `writeonly` image needs none, and nor does any under `GL_EXT_shader_image_load_formatted`";
                self.report(Diagnostic::error(name.span, message).with_note(note));
            }
            return ImageFormat::Unknown;
        };
        if kind != image.scalar.kind {
            let span =
                shared.layout.get(Meaning::Format(format, kind)).map_or(name.span, |setting| setting.span);
            self.error(
                span,
                format!(
                    "this format does not hold the kind of number that `{}` does",
                    Spelled(&Type::Image(image))
                ),
            );
        }
        let is_one_word = matches!(format, ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui);
        if self.dialect.is_es()
            && !is_one_word
            && !shared.words.intersects(Words::READONLY | Words::WRITEONLY)
        {
            self.error(name.span, "in GLSL ES, an image must be `readonly` or `writeonly` unless its format is `r32f`, `r32i` or `r32ui`");
        }
        format
    }

    /// Handles `float a[4];` after `float a[];`. Returns whether this is such a declaration.
    fn resize_array(&mut self, name: &Ident, ty: &Type) -> bool {
        let Some((array, Symbol::Variable(earlier))) =
            ty.as_array().and_then(|array| Some((array, self.in_this_scope(&name.text)?)))
        else {
            return false;
        };
        if self.dialect.is_es()
            || !is_unsized_array(&earlier.ty)
            || earlier.ty.element().as_ref() != Some(&array.element)
        {
            return false;
        }
        if let Length::Fixed(length) = array.length {
            self.note_extent(
                &Expr { kind: ExprKind::Variable(earlier.clone()), ty: ty.clone(), span: name.span },
                Extent::Exactly(length),
                name.span,
            );
        }
        self.insert(&name.text, Symbol::Variable(Variable { ty: ty.clone(), ..(*earlier).clone() }.into()));
        true
    }
}

/// An array with another innermost element, or that element if `ty` is no array.
pub(super) fn with_element(ty: &Type, element: Type) -> Type {
    match ty.as_array() {
        Some(array) => Type::array(with_element(&array.element, element), array.length.clone()),
        None => element,
    }
}
