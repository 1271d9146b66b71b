//! OpenGL's subroutines: their types, the functions of each type, and the uniforms that choose one.
//!
//! SPIR-V has none. So such a uniform is a plain `uint` in the IR, and a call through it is a switch
//! over the functions' indices, which only the [survey](crate::survey) knows.

use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Name, Space, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::calls::function_call;
use super::context::Context;
use super::layout::{Layout, Meaning, Place, check_layout};
use super::names::{Wanted, undeclared};
use super::qualifiers::allow_words;
use super::symbols::Symbol;
use super::type_specs::with_dimensions;
use crate::builtins::overload::{self, Param, Passing};
use crate::hir::{Binding, Callee, Expr, ExprKind, Signature, Storage, Variable};
use crate::special;
use crate::syntax::ast::{BaseType, Declarator, Ident, Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::is_unsized_array;

/// A function that is declared with `subroutine(...)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Subroutine {
    pub function: Arc<Signature>,
    pub types: Vec<Name>,
    pub index: Option<u32>,
}

/// The names in `subroutine(...)`.
pub(super) fn listed_types(qualifiers: &[Qualifier]) -> Option<&[Ident]> {
    qualifiers.iter().find_map(|qualifier| match qualifier {
        Qualifier::Subroutine(types, _) => Some(&types[..]),
        _ => None,
    })
}

/// `subroutine vec4 Shade(vec3 normal);`
pub(super) fn define_subroutine_type(cx: &mut Context<'_>, name: &Ident, signature: Signature) {
    if signature.has_body {
        cx.report.error(
            Code::InvalidDeclaration,
            name.span,
            "a subroutine type has no body, and a subroutine names its type, as in `subroutine(Type)`",
        );
    }
    let is_sound = !signature.has_body && !signature.is_broken;
    cx.define(name, if is_sound { Symbol::SubroutineType(signature.into()) } else { Symbol::Invalid });
}

fn subroutine_type(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Arc<Signature>> {
    match cx.scopes.lookup(name) {
        Some(Symbol::SubroutineType(signature)) => Some(signature),
        Some(Symbol::Invalid) => cx.report.fail_quietly(),
        None if crate::builtins::types::find(name).is_none() => {
            undeclared(cx, name, span, Wanted::SubroutineType)
        }
        _ => cx.report.fail(Code::InvalidDeclaration, span, format!("`{name}` is not a subroutine type")),
    }
}

/// `subroutine(Shade) vec4 matte(vec3 normal) { ... }`
pub(super) fn declare_subroutine(
    cx: &mut Context<'_>,
    function: &Arc<Signature>,
    listed: &[Ident],
    layout: Option<Layout>,
) {
    if !function.has_body {
        return cx.report.error(
            Code::InvalidDeclaration,
            function.span,
            "`subroutine(...)` goes on a function's body, not its prototype",
        );
    }
    let shape = |param: &Param| (param.ty.clone(), param.passing);
    for name in listed {
        let Some(wanted) = subroutine_type(cx, &name.text, name.span) else { continue };
        let fits = wanted.result == function.result
            && wanted.params.iter().map(shape).eq(function.params.iter().map(shape));
        if !fits && !function.is_broken {
            let described = overload::describe(&wanted.name, &wanted.params, &wanted.result);
            let message = format!("`{}` must have the result and parameters of `{described}`", function.name);
            cx.report.add(
                Diagnostic::error(Code::InvalidDeclaration, name.span, message)
                    .with_label(wanted.span, "declared here"),
            );
        }
    }
    cx.facts.subroutine = Some(Subroutine {
        function: function.clone(),
        types: listed.iter().map(|name| name.text.clone()).collect(),
        index: layout.and_then(|layout| layout.value(Meaning::Decorate(Decoration::Index))),
    });
}

/// `subroutine uniform Shade shade;`
pub(super) fn subroutine_uniforms(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    spec: &TypeSpec,
    declarators: &[Declarator],
) {
    const WHAT: &str = "a subroutine uniform";
    let is_uniform = words.contains(Words::UNIFORM) && cx.scopes.is_global_scope();
    let base = match &spec.base {
        BaseType::Named(name) if is_uniform && listed_types(qualifiers).is_none() => {
            allow_words(&mut cx.report, qualifiers, Words::SUBROUTINE | Words::UNIFORM, WHAT);
            // Its `location` counts among subroutine uniforms only, so the IR cannot keep it.
            check_layout(cx, qualifiers, Place::UNIFORM, WHAT);
            subroutine_type(cx, &name.text, name.span).map(|_| special::subroutine(name.text.clone()))
        }
        _ => cx.report.fail(
            Code::InvalidDeclaration,
            spec.span,
            "a subroutine variable is a global, as in `subroutine uniform Type name;`",
        ),
    };
    let base = with_dimensions(cx, base, &spec.dimensions);
    for Declarator { name, dimensions, initializer } in declarators {
        let symbol = match (with_dimensions(cx, base.clone(), dimensions), initializer) {
            (_, Some(value)) => cx.report.fail(
                Code::InvalidDeclaration,
                value.span,
                format!("{WHAT} cannot have an initialiser"),
            ),
            (Some(ty), _) if ty.contains(&is_unsized_array) => cx.report.fail(
                Code::InvalidDeclaration,
                name.span,
                "an array of subroutine uniforms needs a size",
            ),
            (ty, _) => ty.map(|ty| Symbol::Variable(selector(name, ty, words).into())),
        };
        cx.define(name, symbol.unwrap_or(Symbol::Invalid));
    }
}

/// A call through a subroutine uniform, or through an element of an array of them.
pub(super) fn subroutine_call(
    cx: &mut Context<'_>,
    selector: Expr,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let Some(name) = special::as_subroutine(&selector.ty) else {
        return cx.report.fail(
            Code::InvalidCall,
            selector.span,
            "an array of subroutine uniforms is called by an element",
        );
    };
    // A local may hide the type's name.
    let declared = cx.scopes.earlier(name).iter().find_map(Symbol::as_subroutine_type);
    let signature = declared.or_else(|| cx.report.fail_quietly())?;
    let mut call = function_call(cx, name, std::slice::from_ref(signature), None, args, span)?;
    if let ExprKind::Call(call) = &mut call.kind {
        call.callee = Callee::Subroutine(name.clone());
        call.args.insert(0, (Param::new(Type::I32, Passing::In), Expr { ty: Type::I32, ..selector }));
    }
    Some(call)
}

fn selector(name: &Ident, ty: Type, words: Words) -> Variable {
    let global = Global {
        name: name.text.clone(),
        is_anonymous: false,
        space: Space::Handle,
        ty: ty.with_element(Type::I32),
        decorations: Decorations::default(),
        initializer: None,
    };
    let binding = Binding::Global(global.into());
    Variable { name: name.text.clone(), ty, span: name.span, storage: Storage::Uniform, words, binding }
}
