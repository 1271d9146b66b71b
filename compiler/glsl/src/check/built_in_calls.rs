//! The rules of particular built-in functions that their parameters' types do not express.

use lanescope_ir::{
    AtomicOp, Decoration, ImageFormat, ImageOperands, MemorySemantics, Name, Op, Scope, Space, Stage,
    TargetEnv, Traits, Type,
};
use lanescope_source::{Code, Diagnostic, Span};

use super::calls::{call_by_name, check_arguments, note_call};
use super::context::Context;
use super::expressions::{check_expression, check_value};
use super::fold::{fold_operation, integer_value};
use super::layout::{Group, Meaning};
use super::memory_order::{check_barrier, check_failed_comparison, check_half_barrier, check_memory_order};
use super::names::default_settings;
use super::operators::check_computable;
use super::reporter::Reporter;
use super::symbols::{Key, Symbol, declared_anywhere};
use super::vectors::check_vector_arguments;
use crate::builtins::constants;
use crate::builtins::overload::{Overload, Param, Passing};
use crate::emit::builtins::{Lowering, Update};
use crate::emit::matrices::Callback;
use crate::emit::textures::Role;
use crate::emit::{ByKind, Operation};
use crate::extension::Extension::*;
use crate::gate::with;
use crate::hir::{Binding, Call, Callee, Expr, ExprKind, Storage, Variable};
use crate::special;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::keywords::Words;
use crate::syntax::literal;
use crate::types::{Spelled, holds_minifloats};

/// What follows the symbol of a decoding function in that of the one that SPIR-V calls in its place.
pub(crate) const DECODER: &str = ".decoder";

pub(super) fn built_in_call(
    cx: &mut Context<'_>,
    name: &str,
    overload: Overload,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let Overload { mut params, result: ty, mut lowering, .. } = overload;
    if let Lowering::Atomic(Update::Other(AtomicOp::Load), _) = lowering {
        params[0].words |= Words::READONLY;
    }
    if !name.contains("pack")
        && !name.starts_with("coop")
        && !name.starts_with("tensor")
        && !params.iter().map(|param| &param.ty).chain([&ty]).any(holds_minifloats)
    {
        params.iter().all(|param| check_computable(&mut cx.report, &param.ty, span));
    }
    let mut args = check_arguments(cx, &params, args)?;
    let values: Vec<_> = args.iter().map(|(_, arg)| arg).collect();
    check_vector_arguments(&mut cx.report, name, &values)?;
    check_built_in(cx, name, &lowering, &values, span)?;
    adapt_overload(cx, &mut lowering);
    cx.facts.needs_helpers |= lowering.crosses_lanes();
    let is_foldable = values.first().is_some_and(|first| first.as_constant().is_some())
        && !matches!(
            lowering,
            Lowering::Spirv(_) | Lowering::Typed(_) | Lowering::Calling(..) | Lowering::Zero
        );
    let folded = is_foldable
        .then(|| fold_operation(&Operation::Builtin(lowering.clone().into()), &values, &ty))
        .flatten();
    if name == "EmitMeshTasksEXT" {
        args.extend(
            passed_variable(cx, &[Space::TaskPayload], None, span)
                .map(|payload| (Param::new(payload.ty.clone(), Passing::Reference), payload)),
        );
    }
    let kind = ExprKind::Call(Call { callee: Callee::Builtin(lowering), args }.into());
    Some(Expr::new(ty, kind, span).folded_to(folded))
}

fn has_derivative_groups(cx: &mut Context<'_>) -> bool {
    let is_grouped = |meaning| matches!(meaning, Meaning::Mode(_, Group::Derivatives));
    default_settings(&mut cx.scopes, Storage::In).iter().any(|setting| is_grouped(setting.meaning))
}

/// Applies what the shader's memory model and derivative groups change about a built-in.
fn adapt_overload(cx: &mut Context<'_>, lowering: &mut Lowering) {
    match lowering {
        Lowering::Image(access) if access.reads_base_level && cx.dialect.has_derivatives() => {
            access.reads_base_level = !has_derivative_groups(cx);
        }
        _ if !cx.dialect.has_memory_model() => {}
        Lowering::Atomic(_, scope @ Scope::Device) | Lowering::Barrier(_, scope @ Scope::Device, _) => {
            *scope = Scope::QueueFamily
        }
        Lowering::Barrier(Some(_), scope @ Scope::Invocation, memory) => {
            (*scope, *memory) = (Scope::Workgroup, MemorySemantics::OUTPUT_MEMORY)
        }
        _ => {}
    }
}

/// The variable in one of these spaces that has a location, or that is the only one there.
pub(super) fn passed_variable(
    cx: &mut Context<'_>,
    spaces: &[Space],
    location: Option<i64>,
    span: Span,
) -> Option<Expr> {
    let all = if cx.scopes.is_global_scope() {
        cx.scopes.earlier(Key::Passed)
    } else {
        declared_anywhere(cx.db, cx.item.unit(cx.db), Key::Passed)
    };
    let variable = all.iter().filter_map(Symbol::as_variable).find(|variable| {
        let global = variable.global().filter(|global| spaces.contains(&global.space));
        global.is_some_and(|global| {
            location.is_none() || global.decorations.get(Decoration::Location).map(i64::from) == location
        })
    })?;
    let global = variable.global()?.clone();
    let whole = Variable { ty: global.ty.clone(), binding: Binding::Global(global), ..(**variable).clone() };
    Some(Expr::new(whole.ty.clone(), ExprKind::Variable(whole.into()), span))
}

/// Takes the names of functions from among the arguments of a built-in that calls them.
pub(super) fn call_with_functions(
    cx: &mut Context<'_>,
    callee: &ast::Expr,
    name: &Name,
    args: &[ast::Expr],
    span: Span,
) -> Option<Expr> {
    let (mut functions, mut values) = (Vec::new(), Vec::new());
    for arg in args {
        match if let Syntax::Name(name) = &arg.kind { cx.scopes.lookup(name) } else { None } {
            Some(Symbol::Function(signature)) => functions.push((signature, arg.span)),
            _ => values.push(check_expression(cx, arg)),
        }
    }
    let mut call = call_by_name(cx, name, callee.span, values.into_iter().collect::<Option<_>>()?, span)?;
    let ExprKind::Call(inner) = &mut call.kind else { return Some(call) };
    let Callee::Builtin(Lowering::Calling(callback, symbols)) = &mut inner.callee else {
        return Some(call);
    };
    let decodes = *callback == Callback::LoadTensor;
    if let [_, (_, span)] = functions[..]
        && decodes
    {
        cx.report.require(
            with(&[NV_cooperative_matrix_decode_vector]),
            span,
            "a function that decodes a vector",
        );
    } else if functions.len() > 1 || (functions.is_empty() && !decodes) {
        return cx.report.fail(Code::InvalidCall, span, format!("`{name}` takes the name of one function"));
    }
    for (signature, span) in functions {
        let takes_block = signature.params.len() == 3 && special::is_reference(&signature.params[0].ty);
        if decodes && !takes_block {
            return cx.report.fail(
                Code::InvalidCall,
                span,
                "a decoding function takes a buffer reference, and two arrays of coordinates",
            );
        }
        if signature.params.iter().any(|param| param.passing != Passing::In) {
            return cx.report.fail(
                Code::InvalidCall,
                span,
                format!("`{}` cannot have `out` parameters here", signature.name),
            );
        }
        note_call(cx, &signature, span);
        symbols.push(if decodes {
            format!("{}{DECODER}", signature.symbol).into()
        } else {
            signature.symbol.clone()
        });
    }
    Some(call)
}

/// Whether this is in `main`, and every invocation comes here once.
fn is_unconditional(cx: &Context<'_>) -> bool {
    let flow = cx.function.flow;
    cx.function.signature.as_ref().is_some_and(|function| function.name == "main")
        && !(flow.in_branch || flow.in_loop || flow.in_switch || flow.after_return)
}

fn check_interlock(cx: &mut Context<'_>, name: &str, span: Span) -> Option<()> {
    if !is_unconditional(cx) {
        return cx.report.fail(
            Code::InvalidCall,
            span,
            format!("`{name}()` must be in `main`, under no condition and after no `return`"),
        );
    }
    if cx.function.interlock_calls != usize::from(name.starts_with("end")) {
        return cx.report.fail(
            Code::InvalidCall,
            span,
            "a shader begins its interlocked code once, and then ends it once",
        );
    }
    cx.function.interlock_calls += 1;
    Some(())
}

fn check_built_in(
    cx: &mut Context<'_>,
    name: &str,
    lowering: &Lowering,
    args: &[&Expr],
    span: Span,
) -> Option<()> {
    match lowering {
        Lowering::Direct(ByKind(op, ..)) | Lowering::Combine(op, _)
            if op.traits().contains(Traits::SUBGROUP) =>
        {
            check_subgroup_call(&mut cx.report, name, *op, args, span)
        }
        Lowering::Barrier(Some(_), ..) if cx.dialect.stage == Stage::TessControl && name == "barrier" => {
            if !is_unconditional(cx) {
                return cx.report.fail(Code::InvalidCall, span, "in a tessellation control shader, `barrier()` must be in `main`, under no condition and after no `return`");
            }
            Some(())
        }
        Lowering::Direct(ByKind(op, ..))
            if op.traits().contains(Traits::DERIVATIVE)
                && cx.dialect.stage != Stage::Fragment
                && cx.dialect.has(KHR_compute_shader_derivatives)
                && !has_derivative_groups(cx) =>
        {
            let message =
                format!("`{name}` needs a layout such as `layout(derivative_group_quadsKHR) in;` before it");
            cx.report.fail(Code::MissingLayout, span, message)
        }
        _ if name.starts_with("noise") => {
            cx.report.warn(Code::Deprecated, span, format!("`{name}` is deprecated, and always gives zero"));
            Some(())
        }
        _ if name.ends_with("InterlockARB") => check_interlock(cx, name, span),
        _ if matches!(name, "controlBarrier" | "memoryBarrier") && !args.is_empty() => {
            check_memory_order(&mut cx.report, None, &args[args.len() - 3..])?;
            check_barrier(&mut cx.report, args)
        }
        _ if matches!(name, "controlBarrierArrive" | "controlBarrierWait") && !args.is_empty() => {
            check_memory_order(&mut cx.report, None, &args[1..])?;
            check_half_barrier(&mut cx.report, name, args[2], args[3])
        }
        _ if name.starts_with("coop") => check_cooperative_memory(&mut cx.report, name, args),
        _ if name.starts_with("tensor") && name.ends_with("ARM") => {
            check_tensor_call(&mut cx.report, name, args)
        }
        _ if name.starts_with("textureGather") && name.ends_with("QCOM") => {
            let mut components = args.iter().filter(|arg| arg.ty == Type::S32);
            components.try_for_each(|arg| {
                check_image_operand(
                    &mut cx.report,
                    Op::TexGather,
                    Role::Optional(ImageOperands::COMPONENT),
                    arg,
                )
            })
        }
        Lowering::Atomic(..)
            if let Some((image, 2..)) =
                args[0].ty.as_image().zip(args.last().map(|it| it.ty.components())) =>
        {
            let count = args[args.len() - 1].ty.components();
            let (format, word) =
                if count == 2 { (ImageFormat::Rg16f, "rg16f") } else { (ImageFormat::Rgba16f, "rgba16f") };
            if image.format != format {
                let message =
                    format!("an atomic operation on {count} halves needs an image whose format is `{word}`");
                return cx.report.fail(Code::InvalidCall, args[0].span, message);
            }
            Some(())
        }
        Lowering::Atomic(update, _) if args.len() > 3 + update.value_count() => {
            let ordering = args.len() - if update.value_count() == 2 { 5 } else { 3 };
            check_memory_order(&mut cx.report, Some(*update), &args[ordering..])?;
            check_failed_comparison(&mut cx.report, &args[ordering..])?;
            check_atomic_format(cx, args[0])
        }
        Lowering::Atomic(..) => check_atomic_format(cx, args[0]),
        Lowering::Image(access) => access
            .roles
            .iter()
            .zip(&args[1..])
            .try_for_each(|(role, arg)| check_image_operand(&mut cx.report, access.op, *role, arg)),
        _ => Some(()),
    }
}

fn check_atomic_format(cx: &mut Context<'_>, place: &Expr) -> Option<()> {
    match place.ty.as_image().map(|image| image.format) {
        None
        | Some(
            ImageFormat::R32i
            | ImageFormat::R32ui
            | ImageFormat::R32f
            | ImageFormat::R64i
            | ImageFormat::R64ui,
        ) => Some(()),
        Some(ImageFormat::Unknown) if cx.dialect.has(ARB_bindless_texture) => Some(()),
        // A parameter has the format of whatever it is given.
        Some(ImageFormat::Unknown) if matches!(place.root()?.binding, Binding::Local(_)) => Some(()),
        Some(_) => cx.report.fail(
            Code::InvalidCall,
            place.span,
            "an atomic operation needs an image whose format is `r32i`, `r32ui` or `r32f`",
        ),
    }
}

/// The arrays that cooperative matrices and vectors are kept in, each of which has an offset after it.
fn check_cooperative_memory(report: &mut Reporter<'_>, name: &str, args: &[&Expr]) -> Option<()> {
    let has_memory = ["coopVec", "coopMatLoad", "coopMatStore"].iter().any(|start| name.starts_with(start));
    for pair in args.windows(2).filter(|pair| has_memory && pair[0].ty.as_array().is_some()) {
        if !matches!(pair[0].storage(), Some(Storage::Buffer | Storage::Shared)) {
            return report.fail(
                Code::InvalidCall,
                pair[0].span,
                format!("`{name}` needs an array in a buffer, or a shared one"),
            );
        }
        if pair[1].ty == Type::I64 {
            report.require(with(&[EXT_shader_64bit_indexing]), pair[1].span, "an offset of 64 bits");
        }
    }
    Some(())
}

fn check_tensor_call(report: &mut Reporter<'_>, name: &str, args: &[&Expr]) -> Option<()> {
    const OUTSIDE_VALUE: i64 = 2;
    let rank = special::constants(&args[0].ty).first()?.as_int();
    let asks_for_value =
        args.get(3).and_then(|mask| integer_value(mask)).is_some_and(|mask| mask & OUTSIDE_VALUE != 0);
    let last = args[args.len() - 1];
    if name == "tensorSizeARM" && rank.is_some() && integer_value(last) >= rank {
        report.fail(
            Code::InvalidCall,
            last.span,
            "a tensor's dimensions count from 0, and end before its rank",
        )
    } else if asks_for_value != (args.len() == 5) {
        let message = "`gl_TensorOperandsOutOfBoundsValueARM` is for a read, and goes with that value as a last argument";
        report.fail(Code::InvalidCall, last.span, message)
    } else {
        Some(())
    }
}

fn check_subgroup_call(
    report: &mut Reporter<'_>,
    name: &str,
    op: Op,
    args: &[&Expr],
    span: Span,
) -> Option<()> {
    match (op, args, report.dialect.env) {
        (_, _, Some(TargetEnv::Vulkan(0))) if name.starts_with("subgroup") => report.fail(
            Code::Unavailable,
            span,
            format!("`{name}` needs the target environment `vulkan1.1` or later"),
        ),
        (Op::Broadcast | Op::QuadBroadcast, [_, lane], Some(TargetEnv::Vulkan(1)))
            if lane.as_constant().is_none() =>
        {
            let error = Diagnostic::error(
                Code::NotConstant,
                lane.span,
                format!("before Vulkan 1.2, the lane of `{name}` must be a constant expression"),
            );
            report.add(error.with_note("`subgroupShuffle` takes any lane"));
            None
        }
        (Op::Reduce, [_, size], _) | (Op::Rotate, [_, _, size], _)
            if integer_value(size).is_some_and(|size| size.count_ones() != 1) =>
        {
            report.fail(Code::InvalidCall, size.span, "a cluster's size must be a power of two")
        }
        _ => Some(()),
    }
}

fn check_image_operand(report: &mut Reporter<'_>, op: Op, role: Role, arg: &Expr) -> Option<()> {
    let (least, most, what) = match role {
        Role::Optional(ImageOperands::COMPONENT) => (0, 3, "a component"),
        Role::Optional(ImageOperands::OFFSET) if op != Op::TexGather => (
            constants::limit("gl_MinProgramTexelOffset", 0) as i32,
            constants::limit("gl_MaxProgramTexelOffset", 0) as i32,
            "a texel offset",
        ),
        _ => return Some(()),
    };
    let components = arg.as_constant().and_then(|constant| constant.components()).unwrap_or_default();
    if components.iter().any(|&bits| !(least..=most).contains(&(bits as i32))) {
        return report.fail(Code::InvalidCall, arg.span, format!("{what} must be from {least} to {most}"));
    }
    Some(())
}

pub(super) fn non_uniform_call(cx: &mut Context<'_>, args: &[ast::Expr], span: Span) -> Option<Expr> {
    cx.report.require(with(&[EXT_nonuniform_qualifier]), span, "`nonuniformEXT`");
    let [arg] = args else {
        return cx.report.fail(Code::InvalidCall, span, "`nonuniformEXT` takes one argument");
    };
    let value = check_expression(cx, arg)?;
    cx.function.body.has_non_uniform = true;
    Some(if value.as_constant().is_some() {
        value
    } else {
        Expr::new(value.ty.clone(), ExprKind::NonUniform(value.into()), span)
    })
}

pub(super) fn printf_call(cx: &mut Context<'_>, args: &[ast::Expr], span: Span) -> Option<Expr> {
    cx.report.require(with(&[EXT_debug_printf]), span, "`debugPrintfEXT`");
    if !matches!(args, [ast::Expr { kind: Syntax::String(_), .. }, ..]) {
        return cx.report.fail(
            Code::InvalidCall,
            span,
            "the first argument of `debugPrintfEXT` must be a string",
        );
    }
    let (mut strings, mut values) = (Vec::new(), Vec::new());
    for arg in args {
        if let Syntax::String(text) = &arg.kind {
            strings.push(Some(string_literal(&mut cx.report, text, arg.span)?));
            continue;
        }
        strings.push(None);
        values.push(check_value(cx, arg).and_then(|value| match value.ty.as_vector() {
            Some(_) => Some(value),
            None => cx.report.fail(
                Code::InvalidCall,
                value.span,
                format!(
                    "only strings, scalars and vectors can be printed, and this is `{}`",
                    Spelled(&value.ty)
                ),
            ),
        }));
    }
    let operation = Operation::Builtin(Lowering::Printf(strings.into()).into());
    Some(Expr::new(Type::Void, ExprKind::Apply(operation, values.into_iter().collect::<Option<_>>()?), span))
}

pub(super) fn string_literal(report: &mut Reporter<'_>, text: &str, span: Span) -> Option<Name> {
    literal::string(text)
        .map_or_else(|message| report.fail(Code::Syntax, span, message), |text| Some(text.into()))
}
