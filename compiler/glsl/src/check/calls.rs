//! Calls: finding what is called, choosing an overload, and checking each argument against it.

use std::sync::Arc;

use lanescope_ir::{Name, Space, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::access::{
    check_readable, check_writable, length_expression, memory_words, wide_length_expression,
};
use super::built_in_calls::{
    built_in_call, call_with_functions, non_uniform_call, passed_variable, printf_call,
};
use super::constructors::check_constructor;
use super::context::Context;
use super::expectations::{expectation_call, expectation_named};
use super::expressions::{check_expression, coerce};
use super::fold::integer_value;
use super::functions::same_types;
use super::generics::{create_tensor, generic_type};
use super::heaps::is_in_heap;
use super::index::Meaning;
use super::legacy::fixed_transform;
use super::names::{Wanted, undeclared};
use super::references::check_reference_argument;
use super::subroutines::subroutine_call;
use super::symbols::{Symbol, shadowed_built_ins};
use super::type_specs::{array_of, named_type};
use crate::builtins;
use crate::builtins::overload::{self, Overload, Param, Passing};
use crate::emit::builtins::Lowering;
use crate::extension::Extension::*;
use crate::gate::{Gate, NEVER, since};
use crate::hir::{Binding, Call, Callee, Expr, ExprKind, Signature, Storage};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle};

/// A failed call lists at most this many candidates.
const MAX_LISTED: usize = 8;

const RANKED_CONVERSIONS: Gate =
    since(400, 310).or(&[ARB_gpu_shader5, ARB_gpu_shader_fp64, ARB_gpu_shader_int64]);

/// What a name in call position stands for.
enum Target {
    Type(Type),
    Functions(Vec<Arc<Signature>>, Option<builtins::Function>),
    /// A subroutine uniform, or an array of them.
    Selector,
}

pub(super) fn call_expression(
    cx: &mut Context<'_>,
    callee: &ast::Expr,
    args: &[ast::Expr],
    span: Span,
) -> Option<Expr> {
    let target = match &callee.kind {
        Syntax::Field(base, name) if name.text == "length" && args.is_empty() => {
            return length_expression(cx, base, span);
        }
        Syntax::Field(base, name) if name.text == "length64" && args.is_empty() => {
            return wide_length_expression(cx, base, span);
        }
        Syntax::Name(name) if name == "nonuniformEXT" => return non_uniform_call(cx, args, span),
        Syntax::Name(name) if name == "debugPrintfEXT" => return printf_call(cx, args, span),
        Syntax::Name(name) if let Some(expectation) = expectation_named(cx, name) => {
            return expectation_call(cx, expectation, args, span);
        }
        Syntax::Name(name) if name == "ftransform" && args.is_empty() && cx.scopes.lookup(name).is_none() => {
            return fixed_transform(cx, span);
        }
        Syntax::Name(name) if matches!(&**name, "createTensorLayoutNV" | "createTensorViewNV") => {
            return create_tensor(cx, name, args, span);
        }
        Syntax::Name(name)
            if matches!(&**name, "coopMatLoadTensorNV" | "coopMatReduceNV" | "coopMatPerElementNV") =>
        {
            return call_with_functions(cx, callee, name, args, span);
        }
        Syntax::Name(name) => call_target(cx, name, callee.span),
        Syntax::Generic(name, arguments) => generic_type(cx, name, arguments).map(Target::Type),
        Syntax::Index(..) => indexed_target(cx, callee, Vec::new()),
        Syntax::Error => cx.report.fail_quietly(),
        _ => cx.report.fail(Code::InvalidCall, callee.span, "only a function or a type can be called"),
    };
    let args: Vec<_> = args.iter().map(|arg| check_expression(cx, arg)).collect();
    let args = args.into_iter().collect::<Option<Vec<_>>>()?;
    match (target?, &callee.kind) {
        (Target::Type(ty), _) => check_constructor(cx, ty, args, span),
        (Target::Functions(declared, built_in), Syntax::Name(name)) => {
            function_call(cx, name, &declared, built_in, args, span)
        }
        (Target::Selector, _) => {
            let selector = check_expression(cx, callee)?;
            subroutine_call(cx, selector, args, span)
        }
        _ => None,
    }
}

pub(super) fn call_by_name(
    cx: &mut Context<'_>,
    name: &Name,
    at: Span,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    match call_target(cx, name, at)? {
        Target::Type(ty) => check_constructor(cx, ty, args, span),
        Target::Functions(declared, built_in) => function_call(cx, name, &declared, built_in, args, span),
        Target::Selector => cx.report.fail(Code::InvalidCall, at, format!("`{name}` is not a function here")),
    }
}

fn call_target(cx: &mut Context<'_>, name: &Name, span: Span) -> Option<Target> {
    let ty = builtins::types::find(name);
    if let Some((ty, _)) = ty.as_ref().filter(|(_, gate)| gate.is_open(cx.dialect)) {
        return Some(Target::Type(ty.clone()));
    }
    let built_in = builtins::function(name);
    let may_be_declared = built_in.is_none()
        || cx.scopes.own(&name.into()).next().is_some()
        || shadowed_built_ins(cx.db, cx.item.unit(cx.db)).contains(name);
    match may_be_declared.then(|| cx.scopes.lookup(name)).flatten() {
        Some(Symbol::Struct(ty, _)) => Some(Target::Type(ty)),
        Some(Symbol::Reference(..)) => named_type(cx, name, span).map(Target::Type),
        Some(Symbol::Invalid) => cx.report.fail_quietly(),
        Some(Symbol::Variable(variable)) if variable.words.contains(Words::SUBROUTINE) => {
            Some(Target::Selector)
        }
        Some(Symbol::SubroutineType(_)) => cx.report.fail(
            Code::InvalidCall,
            span,
            format!("`{name}` is a subroutine type: call a `subroutine uniform` of it"),
        ),
        Some(Symbol::Function(_)) => {
            let mut declared: Vec<_> = cx.scopes.all(name).filter_map(Symbol::as_function).cloned().collect();
            declared.sort_by(|one, other| one.symbol.cmp(&other.symbol));
            declared.dedup_by(|later, first| {
                let is_same = later.symbol == first.symbol;
                if is_same && later.words != first.words {
                    Arc::make_mut(first).words |= later.words & Words::NON_UNIFORM;
                }
                is_same
            });
            if declared.iter().any(|signature| signature.is_broken) {
                return cx.report.fail_quietly();
            }
            Some(Target::Functions(
                declared,
                built_in.filter(|function| function.availability(cx.dialect).is_ok()),
            ))
        }
        Some(other) => {
            cx.report.add(
                Diagnostic::error(Code::InvalidCall, span, format!("`{name}` is not a function here"))
                    .with_label(other.span(), "this hides it or takes its name"),
            );
            None
        }
        None => match (built_in.map(|function| function.availability(cx.dialect)), ty) {
            (Some(Ok(())), _) => Some(Target::Functions(Vec::new(), built_in)),
            (Some(Err(reason)), _) => cx.report.fail(Code::InvalidCall, span, format!("`{name}` {reason}")),
            (None, Some((_, gate))) => {
                cx.report.fail(Code::Unavailable, span, format!("`{name}` {}", gate.explain(cx.dialect)))
            }
            (None, None) => undeclared(cx, name, span, Wanted::Function),
        },
    }
}

/// What `float[2][3]` or `shade[i]` is in call position. `inner` holds the dimensions to its right.
fn indexed_target<'a>(
    cx: &mut Context<'_>,
    expr: &'a ast::Expr,
    mut inner: Vec<(Option<&'a ast::Expr>, Span)>,
) -> Option<Target> {
    let element = match &expr.kind {
        Syntax::Index(base, size) => {
            inner.push((size.as_deref(), expr.span));
            return indexed_target(cx, base, inner);
        }
        Syntax::Name(name) => match call_target(cx, name, expr.span)? {
            Target::Type(element) => element,
            Target::Functions(..) => {
                return cx.report.fail(Code::Undeclared, expr.span, format!("`{name}` is not a type"));
            }
            Target::Selector => return Some(Target::Selector),
        },
        Syntax::Generic(name, arguments) => generic_type(cx, name, arguments)?,
        _ => return cx.report.fail(Code::InvalidCall, expr.span, "only a function or a type can be called"),
    };
    let array_of = |element, (size, span)| array_of(cx, Some(element), size, span);
    inner.into_iter().try_fold(element, array_of).map(Target::Type)
}

pub(super) fn function_call(
    cx: &mut Context<'_>,
    name: &Name,
    declared: &[Arc<Signature>],
    built_in: Option<builtins::Function>,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let types: Vec<_> = args.iter().map(|arg| &arg.ty).collect();
    let dialect = cx.dialect;
    let users: Vec<_> =
        declared.iter().filter(|signature| overload::accepts(&signature.params, &types, dialect)).collect();
    let mut overloads = built_in.map(|function| function.overloads(&types, dialect)).unwrap_or_default();
    overloads.retain(|overload| {
        overload::accepts(&overload.params, &types, dialect)
            && !users.iter().any(|user| same_types(&user.params, &overload.params))
    });
    let closed =
        overloads.iter().find(|overload| !overload.gate.is_open(dialect)).map(|overload| overload.gate);
    // An operation across lanes does not fall back on a wider type.
    let is_exact =
        |overload: &Overload| overload.params.iter().map(|param| &param.ty).eq(types.iter().copied());
    let is_barred = name.starts_with("subgroup")
        && overloads.iter().any(|one| is_exact(one) && !one.gate.is_open(dialect));
    overloads.retain(|overload| overload.gate.is_open(dialect) && !is_barred);
    let candidates: Vec<&[Param]> = users
        .iter()
        .map(|user| &user.params[..])
        .chain(overloads.iter().map(|overload| &overload.params[..]))
        .collect();
    // Before GLSL 4.00, nothing ranks one conversion above another.
    let is_converted =
        |user: &&Arc<Signature>| user.params.iter().map(|param| &param.ty).ne(types.iter().copied());
    let is_undecided =
        users.len() > 1 && users.iter().all(is_converted) && !RANKED_CONVERSIONS.is_open(dialect);
    if let Some(chosen) = overload::best(&candidates, &types).filter(|_| !is_undecided) {
        cx.recorder.note_use(span, || match users.get(chosen) {
            Some(&user) => Meaning::Symbol(Symbol::Function(user.clone())),
            None => Meaning::BuiltInFunction(
                built_in.map(|function| function.describe(name, &overloads[chosen - users.len()])),
            ),
        });
        return match users.get(chosen) {
            Some(user) => user_call(cx, user, args, span),
            None => built_in_call(cx, name, overloads.swap_remove(chosen - users.len()), args, span),
        };
    }
    let call = format!(
        "`{name}({})`",
        types.iter().map(|ty| Spelled(ty).to_string()).collect::<Vec<_>>().join(", ")
    );
    let mut listed: Vec<_> = declared
        .iter()
        .map(|signature| overload::describe(name, &signature.params, &signature.result))
        .collect();
    listed
        .extend(built_in.into_iter().flat_map(|function| function.describe_overloads(name, &types, dialect)));
    let message = match closed {
        _ if !candidates.is_empty() => format!("{call} fits several overloads equally well"),
        Some(gate) => {
            return cx.report.fail(Code::Unavailable, span, format!("{call} {}", gate.explain(dialect)));
        }
        None if listed.len() == 1 => format!("{call} does not fit the function's parameters"),
        None => format!("no overload fits {call}"),
    };
    let mut error = Diagnostic::error(Code::InvalidCall, span, message);
    error.notes.extend(
        listed
            .iter()
            .take(MAX_LISTED)
            .map(|signature| format!("there is `{}", signature.replacen(')', ")`", 1))),
    );
    error
        .notes
        .extend((listed.len() > MAX_LISTED).then(|| format!("and {} more", listed.len() - MAX_LISTED)));
    cx.report.add(error);
    None
}

fn user_call(cx: &mut Context<'_>, signature: &Signature, args: Vec<Expr>, span: Span) -> Option<Expr> {
    if let Some(instruction) = &signature.instruction {
        let call = Call {
            callee: Callee::Builtin(Lowering::Declared(instruction.clone())),
            args: check_arguments(cx, &signature.params, args)?,
        };
        return Some(Expr::new(signature.result.clone(), ExprKind::Call(call.into()), span));
    }
    if let Some(arg) = args.iter().find(|arg| contains_handle(&arg.ty) && arg.root().is_none())
        && !cx.allows_bindless(span)
    {
        return cx.report.fail(Code::InvalidCall, arg.span, "a constructed sampler can only go to a built-in function: pass the texture and the sampler apart");
    }
    if let Some(arg) =
        args.iter().find(|arg| is_in_heap(arg) && contains_handle(&arg.ty) && !arg.ty.is_handle())
    {
        let message = "lanescope can pass a function the descriptors of a heap only one by one";
        return cx.report.fail(Code::Unsupported, arg.span, message);
    }
    let args = check_arguments(cx, &signature.params, args)?;
    note_call(cx, signature, span);
    let call = Call { callee: Callee::User(signature.symbol.clone(), signature.words), args };
    let call = Expr::new(signature.result.clone(), ExprKind::Call(call.into()), span);
    if !signature.words.contains(Words::NON_UNIFORM) || call.ty == Type::Void {
        return Some(call);
    }
    cx.function.body.has_non_uniform = true;
    Some(Expr::new(call.ty.clone(), ExprKind::NonUniform(call.into()), span))
}

pub(super) fn note_call(cx: &mut Context<'_>, signature: &Signature, span: Span) {
    if cx.function.called.insert(signature.symbol.clone()) {
        cx.facts.calls.push((signature.symbol.clone(), span));
    }
}

pub(super) fn check_arguments(
    cx: &mut Context<'_>,
    params: &[Param],
    args: Vec<Expr>,
) -> Option<Vec<(Param, Expr)>> {
    let checked: Vec<_> = params
        .iter()
        .zip(args)
        .map(|(param, arg)| Some((param.clone(), check_argument(cx, param, arg)?)))
        .collect();
    checked.into_iter().collect()
}

fn check_argument(cx: &mut Context<'_>, param: &Param, arg: Expr) -> Option<Expr> {
    let storage = arg.storage();
    if contains_handle(&arg.ty) && !matches!(param.passing, Passing::Out | Passing::InOut) {
        let lost =
            memory_words(&arg) - param.words - Words::RESTRICT - Words::NON_TEMPORAL - Words::NON_PRIVATE;
        cx.function.body.has_non_uniform |= param.words.contains(Words::NON_UNIFORM);
        if !lost.is_empty() {
            return cx.report.fail(
                Code::InvalidCall,
                arg.span,
                format!("this is `{}`, and the function does not take it as such", lost.text()),
            );
        }
        return Some(arg);
    }
    check_reference_argument(&mut cx.report, param, &arg)?;
    match param.passing {
        Passing::In => check_readable(&mut cx.report, arg)
            .and_then(|arg| coerce(&mut cx.report, arg, &param.ty, "this argument")),
        Passing::Constant if arg.as_constant().is_none() => {
            cx.report.fail(Code::NotConstant, arg.span, "this argument must be a constant expression")
        }
        Passing::Constant => coerce(&mut cx.report, arg, &param.ty, "this argument"),
        Passing::Out => check_writable(cx, arg),
        Passing::Reference if storage.is_none() => {
            cx.report.fail(Code::InvalidCall, arg.span, "this argument must be a variable")
        }
        Passing::Reference => {
            if let Some(&Binding::Local(id)) = arg.root().map(|root| &root.binding) {
                cx.function.body.locals[id].is_written = true;
            }
            Some(arg)
        }
        Passing::Payload | Passing::CallableData | Passing::HitObjectAttributes => {
            let (word, spaces): (_, &[Space]) = match param.passing {
                Passing::Payload => (Words::RAY_PAYLOAD, &[Space::RayPayload, Space::IncomingRayPayload]),
                Passing::CallableData => {
                    (Words::CALLABLE_DATA, &[Space::CallableData, Space::IncomingCallableData])
                }
                _ => (Words::HIT_OBJECT_ATTRIBUTE, &[Space::HitObjectAttribute]),
            };
            let Some(location) = integer_value(&arg) else {
                return cx.report.fail(
                    Code::NotConstant,
                    arg.span,
                    "this argument is a location, and must be a constant expression",
                );
            };
            let found = passed_variable(cx, spaces, Some(location), arg.span);
            found.or_else(|| {
                cx.report.fail(
                    Code::InvalidCall,
                    arg.span,
                    format!("no `{}` has the location {location}", word.text()),
                )
            })
        }
        Passing::Atomic
            if !matches!(
                storage,
                Some(Storage::Buffer | Storage::Shared | Storage::Passed(Space::TaskPayload))
            ) =>
        {
            cx.report.fail(
                Code::InvalidCall,
                arg.span,
                "an atomic operation needs a variable in a buffer, or a shared one",
            )
        }
        Passing::Atomic if param.words.contains(Words::READONLY) => check_readable(&mut cx.report, arg),
        Passing::InOut | Passing::Atomic => {
            check_writable(cx, arg).and_then(|arg| check_readable(&mut cx.report, arg))
        }
        Passing::Interpolant
            if storage == Some(Storage::In) && !matches!(arg.root()?.binding, Binding::SystemValue(_)) =>
        {
            if arg.path().any(|step| matches!(step.kind, ExprKind::Swizzle(..))) {
                cx.report.require(since(440, NEVER), arg.span, "interpolating a swizzle");
            }
            let is_of_structure = |step: &Expr| matches!(&step.kind, ExprKind::Field(base, _) if base.ty.as_struct().is_some_and(|found| !found.is_block));
            if arg.path().any(is_of_structure) {
                cx.report.require(since(110, NEVER), arg.span, "interpolating a structure's member");
            }
            Some(arg)
        }
        Passing::Interpolant => {
            cx.report.fail(Code::InvalidCall, arg.span, "only an input variable can be interpolated")
        }
    }
}
