//! Function prototypes, and the start and end of a body.

use std::sync::Arc;

use lanescope_ir::{Name, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Context;
use super::index::Meaning;
use super::intrinsics::declared_instruction;
use super::layout::{Place, check_layout};
use super::operators::check_computable;
use super::precisions::with_precision;
use super::qualifiers::{allow_words, keywords_of};
use super::reporter::Reporter;
use super::scopes::Scopes;
use super::statements::check_statements;
use super::subroutines::{declare_subroutine, define_subroutine_type, listed_types};
use super::symbols::{Symbol, declared_anywhere};
use super::type_specs::{ARRAY_VALUES, type_spec, with_dimensions};
use crate::builtins;
use crate::builtins::overload::{Param, Passing};
use crate::extension::Extension::ARB_bindless_texture;
use crate::gate::{NEVER, since};
use crate::hir::{Binding, Local, Signature, Statement, Storage, Variable};
use crate::item::ItemKind;
use crate::limits::MAX_PARAMETERS;
use crate::special;
use crate::syntax::ast::{self, BaseType, Parameter, Prototype, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_unsized_array};

pub(super) fn same_types(left: &[Param], right: &[Param]) -> bool {
    left.iter().map(|param| &param.ty).eq(right.iter().map(|param| &param.ty))
}

pub(super) fn declare_function(cx: &mut Context<'_>, qualifiers: &[Qualifier], prototype: &Prototype) {
    let name = &prototype.name;
    let mut words = keywords_of(cx, qualifiers);
    let result = result_type(cx, prototype, &mut words);
    let subroutine = if cx.scopes.is_global_scope() { Words::SUBROUTINE } else { Words::empty() };
    let is_reference = result.as_ref().is_none_or(|ty| special::is_reference(ty.without_arrays()));
    let memory = if is_reference { Words::MEMORY } else { Words::empty() };
    allow_words(
        &mut cx.report,
        qualifiers,
        Words::PRECISION
            | Words::PRECISE
            | Words::NON_UNIFORM
            | Words::CONST
            | Words::INLINE
            | Words::NO_INLINE
            | subroutine
            | memory,
        "a function's result",
    );
    let listed = listed_types(qualifiers);
    let place = if listed.is_some() { Place::FUNCTION | Place::SUBROUTINE } else { Place::FUNCTION };
    let layout = check_layout(cx, qualifiers, place, "a function");
    let params: Vec<_> = prototype.params.iter().map(|param| check_parameter(cx, param)).collect();
    for (name, param) in
        prototype.params.iter().zip(&params).filter_map(|(it, param)| Some((it.name.as_ref()?, param)))
    {
        cx.recorder
            .note_declaration(name.span, || param.clone().map_or(Meaning::Unknown, Meaning::Parameter));
    }
    if params.len() > MAX_PARAMETERS {
        cx.report.error(
            Code::Limit,
            name.span,
            format!("`{}` has more than the limit of {MAX_PARAMETERS} parameters", name.text),
        );
    }
    let mut signature = Signature {
        name: name.text.clone(),
        symbol: name.text.clone(),
        span: name.span,
        is_broken: result.is_none() || params.contains(&None),
        params: params
            .into_iter()
            .map(|param| param.unwrap_or(Param::new(Type::Void, Passing::In)))
            .collect(),
        result: result.unwrap_or(Type::Void),
        words,
        has_body: cx.scopes.is_global_scope() && cx.item.kind(cx.db) == ItemKind::Function,
        instruction: None,
    };
    if words.contains(Words::SUBROUTINE) && listed.is_none() {
        return define_subroutine_type(cx, name, signature);
    }
    signature.instruction = declared_instruction(cx, qualifiers, &signature.params);
    if signature.instruction.is_some() && signature.has_body {
        cx.report.error(Code::InvalidDeclaration, name.span, "a `spirv_instruction` has no body");
    }
    cx.report.check_new_name(name);
    if name.text == "main"
        && !signature.is_broken
        && (signature.result != Type::Void || !signature.params.is_empty())
    {
        cx.report.error(Code::InvalidDeclaration, name.span, "`main` must be `void main()`");
    }
    if !cx.scopes.is_global_scope() {
        cx.report.require(since(110, NEVER), name.span, "a prototype inside a function");
    }
    check_against_built_ins(&mut cx.report, &signature);
    signature.symbol = overload_symbol(cx, &signature, name);
    inherit_from_prototypes(&mut cx.scopes, &mut signature);
    let signature = Arc::new(signature);
    if let Some(listed) = listed {
        declare_subroutine(cx, &signature, listed, layout);
    }
    cx.insert(&name.text, Symbol::Function(signature));
}

/// These need saying in only one of a function's declarations.
fn inherit_from_prototypes(scopes: &mut Scopes<'_>, signature: &mut Signature) {
    let lasting = Words::PRECISE | Words::NON_UNIFORM | Words::INLINE | Words::NO_INLINE | Words::MEMORY;
    for earlier in scopes.earlier(&signature.name).iter().filter_map(Symbol::as_function) {
        if earlier.symbol == signature.symbol {
            signature.words |= earlier.words & lasting;
        }
    }
}

fn result_type(cx: &mut Context<'_>, prototype: &Prototype, words: &mut Words) -> Option<Type> {
    let (ty, span) = (type_spec(cx, &prototype.result)?, prototype.result.span);
    *words = with_precision(cx, *words, &ty, span);
    if ty.contains(&|part| part.as_array().is_some()) {
        cx.report.require(ARRAY_VALUES, span, "an array as a function's result");
    }
    if (contains_handle(&ty) && !cx.allows_bindless(span))
        || special::is_stateful(&ty)
        || ty.contains(&is_unsized_array)
    {
        return cx.report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a function cannot return a `{}`", Spelled(&ty)),
        );
    }
    Some(ty)
}

fn check_parameter(cx: &mut Context<'_>, param: &Parameter) -> Option<Param> {
    let (words, span) =
        (keywords_of(cx, &param.qualifiers), param.name.as_ref().map_or(param.ty.span, |name| name.span));
    let place = if cx.dialect.has(ARB_bindless_texture) { Place::IMAGE } else { Place::empty() };
    check_layout(cx, &param.qualifiers, place, "a parameter");
    if matches!(param.ty.base, BaseType::Struct(..)) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            param.ty.span,
            "a structure cannot be defined in a parameter list",
        );
    }
    let base = type_spec(cx, &param.ty);
    let ty = with_dimensions(cx, base, &param.dimensions)?;
    let words = with_precision(cx, words, &ty, param.ty.span);
    check_computable(&mut cx.report, &ty, param.ty.span);
    let allowed = Words::DIRECTION
        | Words::CONST
        | Words::PRECISION
        | Words::PRECISE
        | Words::NON_UNIFORM
        | Words::MEMORY
        | Words::BY_REFERENCE
        | Words::LITERAL;
    allow_words(&mut cx.report, &param.qualifiers, allowed, "a parameter");
    let passing = match words & Words::DIRECTION {
        _ if special::is_stateful(&ty) || words.contains(Words::BY_REFERENCE) => Passing::Reference,
        _ if words.contains(Words::LITERAL) => Passing::Constant,
        Words::OUT => Passing::Out,
        direction if direction.intersects(Words::INOUT | Words::OUT) => Passing::InOut,
        _ => Passing::In,
    };
    if ty == Type::Void {
        cx.report.fail(Code::InvalidDeclaration, span, "a parameter cannot be `void`")
    } else if ty.contains(&|part| special::buffer_space(part).is_some()) {
        cx.report.fail(Code::InvalidDeclaration, span, "a `buffer_type` can only be in a `resourceheap`")
    } else if ty.contains(&is_unsized_array) {
        cx.report.fail(Code::InvalidDeclaration, span, "an array parameter needs a size")
    } else if contains_handle(&ty)
        && matches!(passing, Passing::Out | Passing::InOut)
        && !cx.allows_bindless(span)
    {
        cx.report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a `{}` cannot be an `out` parameter", Spelled(&ty)),
        )
    } else {
        Some(Param { ty, passing, words: words - Words::DIRECTION })
    }
}

/// GLSL ES keeps the built-in functions for itself: from 3.00 by name, and before by signature.
fn check_against_built_ins(report: &mut Reporter<'_>, signature: &Signature) {
    let function = builtins::function(&signature.name)
        .filter(|function| report.dialect.is_es() && function.availability(report.dialect).is_ok());
    let Some(function) = function else { return };
    let types: Vec<_> = signature.params.iter().map(|param| &param.ty).collect();
    let overloads = function.overloads(&types, report.dialect);
    if report.dialect.version >= 300
        || overloads.iter().any(|overload| {
            overload.gate.is_open(report.dialect) && same_types(&overload.params, &signature.params)
        })
    {
        report.error(
            Code::Redeclared,
            signature.span,
            format!("GLSL ES does not let the built-in function `{}` be declared again", signature.name),
        );
    }
}

/// The function's name in the IR, which it shares with its other declarations.
fn overload_symbol(cx: &mut Context<'_>, signature: &Signature, name: &ast::Ident) -> Name {
    match cx.scopes.in_this_scope(&name.text) {
        Some(Symbol::Function(_) | Symbol::Invalid) | None => {}
        Some(other) => cx.report.already_declared(name, other.span()),
    }
    // A prototype in a body stands for a function that may be defined anywhere.
    let others = if cx.scopes.is_global_scope() {
        cx.scopes.earlier(&name.text)
    } else {
        declared_anywhere(cx.db, cx.item.unit(cx.db), (&name.text).into())
    };
    let others = || others.iter().filter_map(Symbol::as_function);
    let mut twins = others().filter(|other| {
        !other.is_broken && !signature.is_broken && same_types(&other.params, &signature.params)
    });
    let Some(first) = twins.next() else {
        let mut symbols: Vec<_> = others().map(|other| &other.symbol).collect();
        symbols.sort_unstable();
        symbols.dedup();
        return if symbols.is_empty() {
            name.text.clone()
        } else {
            format!("{}.{}", name.text, symbols.len()).into()
        };
    };
    let manner = |param: &Param| (param.passing, param.words & Words::CONST);
    let conflict = if let Some(defined) =
        std::iter::once(first).chain(twins).find(|twin| twin.has_body && signature.has_body)
    {
        Some((defined, "already has a body"))
    } else if cx.dialect.version == 100 && !first.has_body && !signature.has_body {
        Some((first, "already has a prototype, and GLSL ES 1.00 allows only one"))
    } else if first.result != signature.result {
        Some((first, "was declared with these parameters and another result"))
    } else {
        let agrees = first.params.iter().map(manner).eq(signature.params.iter().map(manner));
        (!agrees).then_some((first, "was declared with other qualifiers on its parameters"))
    };
    if let Some((other, problem)) = conflict {
        cx.report.add(
            Diagnostic::error(Code::Redeclared, name.span, format!("`{}` {problem}", name.text))
                .with_label(other.span, "the earlier declaration"),
        );
    }
    first.symbol.clone()
}

/// `is_whole` says that the parser understood every statement.
pub(super) fn function_body(
    cx: &mut Context<'_>,
    prototype: &Prototype,
    signature: &Arc<Signature>,
    body: &[ast::Statement],
    is_whole: bool,
) -> Vec<Statement> {
    cx.function.signature = Some(signature.clone());
    if signature.is_broken {
        cx.report.fail_quietly::<()>();
    }
    // The function can name itself and a structure that its header defines.
    for (name, symbol) in super::check_header(cx.db, cx.item).named() {
        cx.insert(name, symbol.clone());
    }
    let statements = cx.scoped(|cx| {
        for (declared, param) in prototype.params.iter().zip(&signature.params) {
            define_parameter(cx, declared.name.as_ref(), param);
        }
        let mut statements = Vec::new();
        // Only in GLSL ES 1.00 does the body have a scope apart from the parameters'.
        if cx.dialect.version == 100 {
            cx.scoped(|cx| check_statements(cx, body, &mut statements));
        } else {
            check_statements(cx, body, &mut statements);
        }
        statements
    });
    if signature.result != Type::Void && !cx.function.flow.after_return && is_whole {
        cx.report.error(
            Code::MissingReturn,
            signature.span,
            format!(
                "`{}` must return a `{}`, but has no `return`",
                signature.name,
                Spelled(&signature.result)
            ),
        );
    }
    statements
}

fn define_parameter(cx: &mut Context<'_>, name: Option<&ast::Ident>, param: &Param) {
    let text = name.map(|name| name.text.clone()).unwrap_or_default();
    let span = name.map_or(Span::NONE, |name| name.span);
    let id = cx.function.body.locals.push(Local::new(text.clone(), param.ty.clone(), span, param.words));
    let Some(name) = name else { return };
    let storage = if param.words.contains(Words::CONST) { Storage::Const } else { Storage::Plain };
    let variable = Variable {
        name: text,
        ty: param.ty.clone(),
        span: name.span,
        storage,
        words: param.words,
        binding: Binding::Local(id),
    };
    cx.define(name, if param.ty == Type::Void { Symbol::Invalid } else { Symbol::Variable(variable.into()) });
}
