//! Declarations, and among them variables outside blocks.

use std::sync::Arc;

use lanescope_ir::{Constant, Dim, Global, ImageType, Length, Space, Type};
use lanescope_source::{Code, Span};

use super::Extent;
use super::context::Checker;
use super::interface::with_views;
use super::layout::{Layout, Meaning, Place};
use super::qualifiers::decorations;
use super::symbols::{DEFAULTS, PASSED, Symbol};
use super::type_specs::{ARRAY_VALUES, PACK_420};
use crate::builtins;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, Stages, since};
use crate::hir::{Binding, Expr, ExprKind, Local, Statement, StatementKind, Storage, Variable};
use crate::special;
use crate::syntax::ast::{self, Declaration, DeclarationKind, Declarator, Ident, Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_specialized_array, is_unsized_array, with_element};

/// What the variables of one declaration share.
pub(super) struct Shared {
    pub words: Words,
    pub storage: Storage,
    pub layout: Layout,
}

/// The keywords that any variable may have.
const COMMON: Words = Words::PRECISION.union(Words::PRECISE);

impl Checker<'_> {
    /// Adds to `out` what the declaration does at run time.
    pub(super) fn declaration(&mut self, declaration: &Declaration, out: &mut Vec<Statement>) {
        let Declaration { qualifiers, kind, span } = declaration;
        match kind {
            DeclarationKind::Variables(ty, declarators) => self.variables(qualifiers, ty, declarators, out),
            DeclarationKind::Function(prototype) => self.prototype(qualifiers, prototype),
            DeclarationKind::Precision(ty) => self.precision_statement(qualifiers, ty),
            DeclarationKind::Requalify(names) if declaration.is_forward() && self.is_global_scope() => {
                self.forward_declaration(qualifiers, names)
            }
            DeclarationKind::Requalify(names)
                if declaration.has_only_layout()
                    && self.is_global_scope()
                    && names.iter().all(|name| name.text.starts_with("gl_")) =>
            {
                self.specialize_built_ins(qualifiers, names)
            }
            DeclarationKind::Requalify(names) => self.requalify(qualifiers, names),
            _ if !self.is_global_scope() => {
                self.error(Code::InvalidDeclaration, *span, "this declaration belongs outside any function")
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
            Storage::Uniform | Storage::Buffer | Storage::Shared => Place::PACKED_DEFAULT,
            Storage::Plain if words.is_empty() => Place::NOTHING,
            _ => {
                return self.error(
                    Code::InvalidDeclaration,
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
        if words.contains(Words::SUBROUTINE) {
            return self.subroutine_uniforms(qualifiers, words, spec, declarators);
        }
        let base = self.type_spec(spec);
        if let [first, ..] = declarators
            && self.is_global_scope()
            && first.name.text.starts_with("gl_")
            && (!self.dialect.has(EXT_spirv_intrinsics)
                || builtins::describe_variable(&first.name.text, self.dialect).is_some())
            && !qualifiers.iter().any(|qualifier| matches!(qualifier, Qualifier::Intrinsic(_)))
        {
            return declarators
                .iter()
                .for_each(|declarator| self.redeclare_built_in(qualifiers, words, base.clone(), declarator));
        }
        if declarators.is_empty() && qualifiers.is_empty() {
            return;
        }
        let shared =
            base.as_ref().and_then(|base| self.shared_qualifiers(qualifiers, words, base, spec.span));
        if let Some(shared) = shared
            .as_ref()
            .filter(|_| declarators.is_empty() && base.as_ref().is_some_and(special::is_counter))
        {
            self.place_counter(&shared.layout, 0, spec.span);
        }
        for declarator in declarators {
            let mut ty = self.with_dimensions(base.clone(), &declarator.dimensions);
            if words.contains(Words::PER_VIEW) {
                ty = ty.map(|ty| with_views(&ty, 1));
            }
            let symbol = match (&shared, ty) {
                (_, Some(Type::Void)) => {
                    self.fail(Code::InvalidDeclaration, declarator.name.span, "a variable cannot be `void`")
                }
                (Some(_), Some(ty)) if self.resize_array(&declarator.name, &ty) => continue,
                (Some(shared), Some(ty)) => self.variable_declaration(shared, ty, declarator, out),
                _ => self.fail_quietly(),
            };
            self.define_variable(&declarator.name, symbol.map_or(Symbol::Invalid, Symbol::Variable));
        }
    }

    pub(super) fn define_variable(&mut self, name: &Ident, symbol: Symbol) {
        if symbol.as_variable().is_some_and(|variable| matches!(variable.storage, Storage::Passed(_))) {
            self.insert(&PASSED.into(), symbol.clone());
        }
        self.define(name, symbol);
    }

    fn shared_qualifiers(
        &mut self,
        qualifiers: &[Qualifier],
        words: Words,
        ty: &Type,
        span: Span,
    ) -> Option<Shared> {
        let words = self.with_precision(words, ty, span);
        let (mut storage, word) = self.storage(words);
        let of_reference =
            if special::is_reference(ty.without_arrays()) { Words::MEMORY } else { Words::empty() };
        let (allowed, place, what) = match (storage, ty.without_arrays()) {
            _ if !self.is_global_scope() => {
                storage = if storage == Storage::Const { storage } else { Storage::Plain };
                (Words::CONST | of_reference, Place::empty(), "a local variable")
            }
            (Storage::Plain, _) => (word | of_reference, Place::empty(), "a global variable"),
            (Storage::Const, _) => (word, Place::CONST, "a constant"),
            (Storage::In | Storage::Out, _) => self.interface_qualifiers(storage, word, span)?,
            (Storage::Uniform, Type::Image(ImageType { dim: Dim::Subpass, .. })) => {
                (word, Place::SUBPASS, "a subpass input")
            }
            (Storage::Uniform, Type::Image(ImageType { storage: true, .. })) => {
                (word | Words::MEMORY, Place::IMAGE, "an image")
            }
            (Storage::Uniform, element) if special::is_counter(element) => {
                (word, Place::COUNTER, "an atomic counter")
            }
            (Storage::Passed(space), _) => {
                let (place, what) = self.passed_qualifiers(space, word, span);
                (word, place, what)
            }
            (Storage::Uniform, element) if contains_handle(element) => {
                (word | Words::NON_PRIVATE | Words::NON_TEMPORAL, Place::SAMPLER, "a sampler or a texture")
            }
            (Storage::Uniform, _) => (word, Place::UNIFORM, "a uniform outside a block"),
            (Storage::Buffer, _) => {
                return self.fail(Code::InvalidDeclaration, span, "a `buffer` variable must be in a block");
            }
            (Storage::Shared, _) => {
                self.require(ALWAYS.only(Stages::WORKGROUP), span, "`shared`");
                (
                    word | Words::COHERENCE | Words::NON_PRIVATE | Words::VOLATILE,
                    Place::empty(),
                    "a shared variable",
                )
            }
        };
        let is_bindless = storage != Storage::Uniform
            && contains_handle(ty)
            && !ty.contains(&special::is_counter)
            && self.allows_bindless(span);
        let (allowed, place) =
            if is_bindless { (allowed | Words::MEMORY, place | Place::IMAGE) } else { (allowed, place) };
        let may_vary = matches!(storage, Storage::Plain | Storage::In);
        self.allow_words(
            qualifiers,
            allowed | COMMON | if may_vary { Words::NON_UNIFORM } else { Words::empty() },
            what,
        );
        if matches!(storage, Storage::Plain | Storage::Const | Storage::Shared) {
            self.check_computable(ty, span);
        }
        if storage != Storage::Plain
            && ty.contains(&special::is_invocation_only)
            && (storage != Storage::Const || ty.contains(&special::is_stateful))
        {
            return self.fail(
                Code::InvalidDeclaration,
                span,
                format!("a `{}` cannot be `{}`", Spelled(ty), word.text()),
            );
        }
        if storage != Storage::Uniform && contains_handle(ty) && !is_bindless {
            return self.fail(
                Code::InvalidDeclaration,
                span,
                format!("a `{}` can only be a `uniform` or a parameter", Spelled(ty)),
            );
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
            let (Type::Scalar(scalar), Some(default)) =
                (&ty, constant.map(|given| given.default_value().clone()))
            else {
                return self.fail(
                    Code::InvalidDeclaration,
                    id.span,
                    "a specialization constant must be a scalar with a constant as its default",
                );
            };
            let constant = Constant::spec_input(name.text.clone(), id.value?, scalar.is_signed(), default);
            return Some(variable(ty, Binding::Constant(constant)));
        }
        match (shared.storage, constant) {
            (Storage::Const, Some(constant)) => Some(variable(ty, Binding::Constant(constant))),
            // SPIR-V passes such an object to a function only if it is a global. GLSL has no recursion to mind that.
            _ if !self.is_global_scope() && special::is_stateful(&ty) => {
                let function = self.function.as_ref().map_or("", |function| &function.symbol);
                let unique = format!("{}.{function}.{}", name.text, name.span.start).into();
                let global = Global { name: unique, ..self.global(shared, ty.clone(), name)? };
                Some(variable(ty, Binding::Global(global.into())))
            }
            _ if !self.is_global_scope() => {
                let id =
                    self.body.locals.push(Local::new(name.text.clone(), ty.clone(), name.span, shared.words));
                let span = value.as_ref().map_or(name.span, |value| name.span.to(value.span));
                out.push(Statement { kind: StatementKind::Declare(id, value), span });
                Some(variable(ty, Binding::Local(id)))
            }
            (_, initializer) => {
                let is_late = initializer.is_none();
                let mut global = Global { initializer, ..self.global(shared, ty, name)? };
                let ty = global.ty.clone();
                if global.space == Space::Counter {
                    global.ty = with_element(&ty, Type::I32);
                }
                let variable = variable(ty, Binding::Global(global.into()));
                if let Some(value) = value.filter(|_| is_late) {
                    let (span, ty) = (name.span.to(value.span), value.ty.clone());
                    let target = Expr::new(ty.clone(), ExprKind::Variable(variable.clone()), name.span);
                    let assignment = Expr::new(ty, ExprKind::Assign(target.into(), value.into()), span);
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
                return self.fail(
                    Code::InvalidDeclaration,
                    span,
                    format!("the constant `{}` needs a value", declarator.name.text),
                );
            }
            if ty.as_array().is_some_and(|array| array.element.contains(&is_unsized_array)) {
                return self.fail(
                    Code::InvalidDeclaration,
                    span,
                    "only the first dimension of an array can be left without a size",
                );
            }
            let is_sized_elsewhere = self.is_per_vertex(shared.storage, shared.words)
                || contains_handle(&ty)
                    && (self.dialect.has(EXT_nonuniform_qualifier) || self.dialect.has(EXT_descriptor_heap));
            if is_unsized_array(&ty) && !is_sized_elsewhere {
                self.require(since(110, NEVER), span, "an array with neither a size nor an initialiser");
            }
            return Some((ty, None));
        };
        let span = initializer.span;
        match shared.storage {
            Storage::Plain | Storage::Const => {}
            Storage::Shared if matches!(&initializer.kind, ast::ExprKind::List(items) if items.is_empty()) => {
            }
            Storage::Uniform if !self.is_vulkan() => {
                self.require(since(120, NEVER), span, "an initialiser on a uniform")
            }
            _ => {
                return self.fail(
                    Code::InvalidDeclaration,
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
        let is_zeroed = matches!(&initializer.kind, ast::ExprKind::List(items) if items.is_empty());
        if !is_zeroed && ty.contains(&is_specialized_array) {
            self.error(
                Code::InvalidDeclaration,
                span,
                "an array whose size is a specialization constant cannot have an initialiser",
            );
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
                        Code::NotConstant,
                        span,
                        format!("the value of `{}` must be a constant expression", declarator.name.text),
                    );
                }
            }
        }
        Some((value.ty.clone(), Some(value)))
    }

    fn global(&mut self, shared: &Shared, mut ty: Type, name: &Ident) -> Option<Global> {
        // Those of a reference are about what it refers to.
        let is_reference = special::is_reference(ty.without_arrays());
        let mut decorations =
            decorations(if is_reference { shared.words - Words::MEMORY } else { shared.words });
        decorations.merge(&shared.layout.decorations());
        let space = match shared.storage {
            Storage::In | Storage::Out => {
                ty = self.interface_variable(shared, ty, name, &mut decorations)?;
                if shared.storage == Storage::In { Space::Input } else { Space::Output }
            }
            Storage::Uniform => {
                ty = self.uniform(shared, ty, name, &mut decorations)?;
                if special::is_counter(ty.without_arrays()) { Space::Counter } else { Space::Handle }
            }
            Storage::Passed(space) => space,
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
                &Expr::new(ty.clone(), ExprKind::Variable(earlier.clone()), name.span),
                Extent::Exactly(length),
                name.span,
            );
        }
        self.insert(&name.text, Symbol::Variable(Variable { ty: ty.clone(), ..(*earlier).clone() }.into()));
        true
    }
}
