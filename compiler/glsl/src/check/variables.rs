//! Declarations, and among them variables outside blocks.

use std::sync::Arc;

use lanescope_ir::{Constant, Decoration, Dim, Global, ImageType, Length, Space, Type};
use lanescope_source::{Code, Span};
use rspirv::spirv::Op as Spv;

use super::Extent;
use super::access::note_extent;
use super::blocks::{interface_block, is_below_a_byte};
use super::constructors::check_initializer;
use super::context::Context;
use super::fold::depends_only_on_constants;
use super::functions::declare_function;
use super::heaps::heap_block;
use super::interface::{
    interface_qualifiers, interface_variable, is_per_vertex, passed_qualifiers, with_views,
};
use super::layout::{Layout, Meaning, Place, check_layout};
use super::operators::check_computable;
use super::precisions::{precision_statement, with_precision};
use super::qualifiers::{allow_words, decorations, keywords_of, storage_of};
use super::redeclare::{redeclare_built_in, redefine_built_in_constant, requalify, specialize_built_ins};
use super::references::forward_declaration;
use super::subroutines::subroutine_uniforms;
use super::symbols::{Key, Symbol};
use super::type_specs::{ARRAY_VALUES, PACK_420, type_spec, with_dimensions};
use super::uniforms::{check_uniform, place_counter};
use crate::builtins;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, Stages, since};
use crate::hir::{Binding, Expr, ExprKind, Local, Statement, StatementKind, Storage, Variable};
use crate::special;
use crate::syntax::ast::{self, Declaration, DeclarationKind, Declarator, Ident, Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_specialized_array, is_unsized_array};

/// What the variables of one declaration share.
pub(super) struct Shared {
    pub words: Words,
    pub storage: Storage,
    pub layout: Layout,
}

/// The keywords that any variable may have.
const COMMON: Words = Words::PRECISION.union(Words::PRECISE);

/// Adds to `out` what the declaration does at run time.
pub(super) fn check_declaration(cx: &mut Context<'_>, declaration: &Declaration, out: &mut Vec<Statement>) {
    let Declaration { qualifiers, kind, span } = declaration;
    match kind {
        DeclarationKind::Variables(ty, declarators) => {
            declare_variables(cx, qualifiers, ty, declarators, out)
        }
        DeclarationKind::Function(prototype) => declare_function(cx, qualifiers, prototype),
        DeclarationKind::Precision(ty) => precision_statement(cx, qualifiers, ty),
        DeclarationKind::Requalify(names) if declaration.is_forward() && cx.scopes.is_global_scope() => {
            forward_declaration(cx, qualifiers, names)
        }
        DeclarationKind::Requalify(names)
            if declaration.has_only_layout()
                && cx.scopes.is_global_scope()
                && names.iter().all(|name| name.text.starts_with("gl_")) =>
        {
            specialize_built_ins(cx, qualifiers, names)
        }
        DeclarationKind::Requalify(names) => requalify(cx, qualifiers, names),
        _ if !cx.scopes.is_global_scope() => {
            cx.report.error(Code::InvalidDeclaration, *span, "this declaration belongs outside any function")
        }
        DeclarationKind::Block(block) if qualifiers.iter().any(|it| it.is_among(Words::HEAP)) => {
            heap_block(cx, qualifiers, block, out)
        }
        DeclarationKind::Block(block) => interface_block(cx, qualifiers, block),
        DeclarationKind::Defaults => default_layout(cx, qualifiers, *span),
    }
}

fn default_layout(cx: &mut Context<'_>, qualifiers: &[Qualifier], span: Span) {
    let words = keywords_of(cx, qualifiers);
    let (storage, word) = storage_of(cx.dialect, words);
    let place = match storage {
        Storage::In => Place::IN_DEFAULT,
        Storage::Out => Place::OUT_DEFAULT,
        Storage::Uniform | Storage::Buffer | Storage::Shared => Place::PACKED_DEFAULT,
        Storage::Plain if words.is_empty() => Place::NOTHING,
        _ => {
            return cx.report.error(
                Code::InvalidDeclaration,
                span,
                "this declares nothing: a default layout needs `in`, `out`, `uniform` or `buffer`",
            );
        }
    };
    let what = format!("`layout(...) {};`", word.text());
    allow_words(&mut cx.report, qualifiers, word, &what);
    let layout = check_layout(cx, qualifiers, place, &what);
    cx.scopes
        .insert(Key::Defaults, layout.map_or(Symbol::Invalid, |layout| Symbol::Defaults(storage, layout)));
}

fn declare_variables(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    spec: &TypeSpec,
    declarators: &[Declarator],
    out: &mut Vec<Statement>,
) {
    let words = keywords_of(cx, qualifiers);
    if words.contains(Words::SUBROUTINE) {
        return subroutine_uniforms(cx, qualifiers, words, spec, declarators);
    }
    let base = type_spec(cx, spec);
    if let [only] = declarators
        && only.name.text == builtins::constants::ENABLE_MICROMAPS
    {
        return redefine_built_in_constant(cx, qualifiers, base, only);
    }
    if let [first, ..] = declarators
        && cx.scopes.is_global_scope()
        && first.name.text.starts_with("gl_")
        && (!cx.dialect.has(EXT_spirv_intrinsics)
            || builtins::describe_variable(&first.name.text, cx.dialect).is_some())
        && !qualifiers.iter().any(|qualifier| matches!(qualifier, Qualifier::Intrinsic(_)))
    {
        return declarators
            .iter()
            .for_each(|declarator| redeclare_built_in(cx, qualifiers, words, base.clone(), declarator));
    }
    if declarators.is_empty() && qualifiers.is_empty() {
        return;
    }
    let shared = base.as_ref().and_then(|base| shared_qualifiers(cx, qualifiers, words, base, spec.span));
    if let Some(shared) =
        shared.as_ref().filter(|_| declarators.is_empty() && base.as_ref().is_some_and(special::is_counter))
    {
        place_counter(cx, &shared.layout, 0, spec.span);
    }
    for declarator in declarators {
        let mut ty = with_dimensions(cx, base.clone(), &declarator.dimensions);
        if words.contains(Words::PER_VIEW) {
            ty = ty.map(|ty| with_views(&ty, 1));
        }
        let symbol = match (&shared, ty) {
            (_, Some(Type::Void)) => {
                cx.report.fail(Code::InvalidDeclaration, declarator.name.span, "a variable cannot be `void`")
            }
            (Some(_), Some(ty)) if resize_array(cx, &declarator.name, &ty) => continue,
            (Some(shared), Some(ty)) => variable_declaration(cx, shared, ty, declarator, out),
            _ => cx.report.fail_quietly(),
        };
        define_variable(cx, &declarator.name, symbol.map_or(Symbol::Invalid, Symbol::Variable));
    }
}

pub(super) fn define_variable(cx: &mut Context<'_>, name: &Ident, symbol: Symbol) {
    if symbol.as_variable().is_some_and(|variable| matches!(variable.storage, Storage::Passed(_))) {
        cx.scopes.insert(Key::Passed, symbol.clone());
    }
    cx.define(name, symbol);
}

fn shared_qualifiers(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    ty: &Type,
    span: Span,
) -> Option<Shared> {
    let words = with_precision(cx, words, ty, span);
    let (mut storage, word) = storage_of(cx.dialect, words);
    let of_reference =
        if special::is_reference(ty.without_arrays()) { Words::MEMORY } else { Words::empty() };
    let (allowed, place, what) = match (storage, ty.without_arrays()) {
        _ if !cx.scopes.is_global_scope() => {
            storage = if storage == Storage::Const { storage } else { Storage::Plain };
            (Words::CONST | of_reference, Place::empty(), "a local variable")
        }
        (Storage::Plain, _) => (word | of_reference, Place::empty(), "a global variable"),
        (Storage::Const, _) => (word, Place::CONST, "a constant"),
        (Storage::In | Storage::Out, _) => interface_qualifiers(&mut cx.report, storage, word, span)?,
        (_, element)
            if (word == Words::TILE_IMAGE) != special::held_scalar(element, Spv::TypeImage).is_some() =>
        {
            return cx.report.fail(
                Code::InvalidDeclaration,
                span,
                "`tileImageEXT` and an attachment's type go together",
            );
        }
        _ if word == Words::TILE_IMAGE => (word, Place::PASSED, "a tile image"),
        (Storage::Uniform, element) if special::is(element, Spv::TypeTensorARM) => {
            (word | Words::MEMORY, Place::SAMPLER, "a tensor")
        }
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
            let (place, what) = passed_qualifiers(&mut cx.report, space, word, span);
            (word, place, what)
        }
        (Storage::Uniform, element) if contains_handle(element) => {
            (word | Words::NON_PRIVATE | Words::NON_TEMPORAL, Place::SAMPLER, "a sampler or a texture")
        }
        (Storage::Uniform, _) => (word, Place::UNIFORM, "a uniform outside a block"),
        (Storage::Buffer, _) => {
            return cx.report.fail(Code::InvalidDeclaration, span, "a `buffer` variable must be in a block");
        }
        (Storage::Shared, _) => {
            cx.report.require(ALWAYS.only(Stages::WORKGROUP), span, "`shared`");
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
        && cx.allows_bindless(span);
    let (allowed, place) =
        if is_bindless { (allowed | Words::MEMORY, place | Place::IMAGE) } else { (allowed, place) };
    let may_vary = matches!(storage, Storage::Plain | Storage::In);
    allow_words(
        &mut cx.report,
        qualifiers,
        allowed | COMMON | if may_vary { Words::NON_UNIFORM } else { Words::empty() },
        what,
    );
    if matches!(storage, Storage::Plain | Storage::Const | Storage::Shared) {
        check_computable(&mut cx.report, ty, span);
    }
    if storage != Storage::Plain
        && ty.contains(&special::is_invocation_only)
        && (storage != Storage::Const || ty.contains(&special::is_stateful))
    {
        return cx.report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a `{}` cannot be `{}`", Spelled(ty), word.text()),
        );
    }
    if storage == Storage::Shared && ty.contains(&is_below_a_byte) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a `{}` cannot be `shared`", Spelled(ty)),
        );
    }
    if storage != Storage::Uniform && contains_handle(ty) && !is_bindless {
        return cx.report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a `{}` can only be a `uniform` or a parameter", Spelled(ty)),
        );
    }
    Some(Shared { words, storage, layout: check_layout(cx, qualifiers, place, what)? })
}

fn variable_declaration(
    cx: &mut Context<'_>,
    shared: &Shared,
    ty: Type,
    declarator: &Declarator,
    out: &mut Vec<Statement>,
) -> Option<Arc<Variable>> {
    let name = &declarator.name;
    let (ty, value) = initial_value(cx, shared, ty, declarator)?;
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
            return cx.report.fail(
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
        _ if !cx.scopes.is_global_scope() && special::is_stateful(&ty) => {
            let function = cx.function.signature.as_ref().map_or("", |function| &function.symbol);
            let unique = format!("{}.{function}.{}", name.text, name.span.start).into();
            let global = Global { name: unique, ..make_global(cx, shared, ty.clone(), name)? };
            Some(variable(ty, Binding::Global(global.into())))
        }
        _ if !cx.scopes.is_global_scope() => {
            let id = cx.function.body.locals.push(Local::new(
                name.text.clone(),
                ty.clone(),
                name.span,
                shared.words,
            ));
            let span = value.as_ref().map_or(name.span, |value| name.span.to(value.span));
            out.push(Statement { kind: StatementKind::Declare(id, value), span });
            Some(variable(ty, Binding::Local(id)))
        }
        (_, initializer) => {
            let is_late = initializer.is_none();
            let mut global = Global { initializer, ..make_global(cx, shared, ty, name)? };
            let ty = global.ty.clone();
            if global.space == Space::Counter {
                global.ty = ty.with_element(Type::I32);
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
    cx: &mut Context<'_>,
    shared: &Shared,
    ty: Type,
    declarator: &Declarator,
) -> Option<(Type, Option<Expr>)> {
    let Some(initializer) = &declarator.initializer else {
        let span = declarator.name.span;
        if shared.storage == Storage::Const {
            return cx.report.fail(
                Code::InvalidDeclaration,
                span,
                format!("the constant `{}` needs a value", declarator.name.text),
            );
        }
        if ty.as_array().is_some_and(|array| array.element.contains(&is_unsized_array)) {
            return cx.report.fail(
                Code::InvalidDeclaration,
                span,
                "only the first dimension of an array can be left without a size",
            );
        }
        let is_sized_elsewhere = is_per_vertex(cx.dialect, shared.storage, shared.words)
            || contains_handle(&ty)
                && (cx.dialect.has(EXT_nonuniform_qualifier) || cx.dialect.has(EXT_descriptor_heap));
        if is_unsized_array(&ty) && !is_sized_elsewhere {
            cx.report.require(since(110, NEVER), span, "an array with neither a size nor an initialiser");
        }
        return Some((ty, None));
    };
    let span = initializer.span;
    match shared.storage {
        Storage::Plain | Storage::Const => {}
        Storage::Shared if matches!(&initializer.kind, ast::ExprKind::List(items) if items.is_empty()) => {}
        Storage::Uniform if !cx.dialect.is_vulkan() => {
            cx.report.require(since(120, NEVER), span, "an initialiser on a uniform")
        }
        _ => {
            return cx.report.fail(
                Code::InvalidDeclaration,
                span,
                format!("`{}` variables cannot have an initialiser", (shared.words & Words::STORAGE).text()),
            );
        }
    }
    if ty.contains(&|part| part.as_array().is_some()) {
        cx.report.require(ARRAY_VALUES, span, "initialising an array");
    }
    let is_zeroed = matches!(&initializer.kind, ast::ExprKind::List(items) if items.is_empty());
    if !is_zeroed && ty.contains(&is_specialized_array) {
        cx.report.error(
            Code::InvalidDeclaration,
            span,
            "an array whose size is a specialization constant cannot have an initialiser",
        );
    }
    let Some(value) = check_initializer(cx, initializer, &ty) else {
        // The variable is still of use, unless its size or its value was to come from here.
        return (shared.storage != Storage::Const && !ty.contains(&is_unsized_array)).then_some((ty, None));
    };
    if value.as_constant().is_none() {
        match (shared.storage, cx.scopes.is_global_scope()) {
            // Arithmetic that SPIR-V cannot do on specialization constants is done on entry.
            (Storage::Const, _) if depends_only_on_constants(&value) => {}
            (Storage::Const, false) => {
                cx.report.require(PACK_420, span, "a `const` whose value is not a constant expression")
            }
            (Storage::Plain, false) => {}
            (Storage::Plain, true) => {
                let gate = since(110, NEVER).or(&[EXT_shader_non_constant_global_initializers]);
                cx.report.require(gate, span, "a global whose initialiser is not a constant expression");
            }
            _ => {
                return cx.report.fail(
                    Code::NotConstant,
                    span,
                    format!("the value of `{}` must be a constant expression", declarator.name.text),
                );
            }
        }
    }
    Some((value.ty.clone(), Some(value)))
}

fn make_global(cx: &mut Context<'_>, shared: &Shared, mut ty: Type, name: &Ident) -> Option<Global> {
    // Those of a reference are about what it refers to.
    let is_reference = special::is_reference(ty.without_arrays());
    let mut decorations = decorations(if is_reference { shared.words - Words::MEMORY } else { shared.words });
    decorations.merge(&shared.layout.decorations());
    let space = match shared.storage {
        Storage::In | Storage::Out => {
            ty = interface_variable(cx, shared, ty, name, &mut decorations)?;
            if shared.storage == Storage::In { Space::Input } else { Space::Output }
        }
        Storage::Uniform if shared.words.contains(Words::TILE_IMAGE) => {
            if !decorations.has(Decoration::Location) {
                cx.report.error(
                    Code::MissingLayout,
                    name.span,
                    format!("`{}` needs `layout(location = ...)`", name.text),
                );
            }
            Space::TileImage
        }
        Storage::Uniform => {
            ty = check_uniform(cx, shared, ty, name, &mut decorations)?;
            match shared.layout.get(Meaning::TileAttachment) {
                _ if special::is_counter(ty.without_arrays()) => Space::Counter,
                Some(_) => Space::TileAttachment,
                None => Space::Handle,
            }
        }
        Storage::Passed(space) => space,
        Storage::Shared => Space::Shared,
        _ => Space::Private,
    };
    Some(Global { name: name.text.clone(), is_anonymous: false, space, ty, decorations, initializer: None })
}

/// Handles `float a[4];` after `float a[];`. Returns whether this is such a declaration.
fn resize_array(cx: &mut Context<'_>, name: &Ident, ty: &Type) -> bool {
    let Some((array, Symbol::Variable(earlier))) =
        ty.as_array().and_then(|array| Some((array, cx.scopes.in_this_scope(&name.text)?)))
    else {
        return false;
    };
    if cx.dialect.is_es()
        || !is_unsized_array(&earlier.ty)
        || earlier.ty.element().as_ref() != Some(&array.element)
    {
        return false;
    }
    if let Length::Fixed(length) = array.length {
        note_extent(
            cx,
            &Expr::new(ty.clone(), ExprKind::Variable(earlier.clone()), name.span),
            Extent::Exactly(length),
            name.span,
        );
    }
    cx.insert(&name.text, Symbol::Variable(Variable { ty: ty.clone(), ..(*earlier).clone() }.into()));
    true
}
