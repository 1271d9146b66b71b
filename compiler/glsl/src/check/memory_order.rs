//! The scopes and orderings that atomic operations and barriers take, held to what Vulkan allows.

use lanescope_ir::{AtomicOp, Constant, MemorySemantics, Scope};
use lanescope_source::Code;

use super::fold::integer_value;
use super::reporter::Reporter;
use crate::emit::builtins::Update;
use crate::gate::Stages;
use crate::hir::Expr;

/// The value of an argument that gives a scope or some semantics.
fn known_word(report: &mut Reporter<'_>, arg: &Expr) -> Option<u32> {
    let word = arg.as_constant().and_then(Constant::as_uint).map(|word| word as u32);
    word.or_else(|| {
        report.fail(
            Code::Unsupported,
            arg.span,
            "lanescope does not support a scope or an ordering that is specialized",
        )
    })
}

fn check_scope(report: &mut Reporter<'_>, arg: &Expr) -> Option<()> {
    let (stages, name) = match Scope::from_u32(integer_value(arg)? as u32) {
        None | Some(Scope::CrossDevice) => {
            return report.fail(Code::InvalidCall, arg.span, "this is not one of the `gl_Scope` constants");
        }
        Some(Scope::Workgroup) => (Stages::WORKGROUP | Stages::CONTROL, "gl_ScopeWorkgroup"),
        Some(Scope::ShaderCallKHR) => (Stages::RAY_PIPELINE, "gl_ScopeShaderCallEXT"),
        Some(_) => return Some(()),
    };
    if stages.has(report.dialect.stage) {
        return Some(());
    }
    report.fail(
        Code::InvalidCall,
        arg.span,
        format!("a {} shader has no `{name}`", report.dialect.stage.describe()),
    )
}

/// The scope, and then each pair of storage semantics and ordering, that end some arguments.
pub(super) fn check_memory_order(
    report: &mut Reporter<'_>,
    update: Option<Update>,
    args: &[&Expr],
) -> Option<()> {
    use MemorySemantics as S;
    let words = args.iter().map(|arg| known_word(report, arg)).collect::<Option<Vec<_>>>()?;
    check_scope(report, args[0])?;
    let orderings = S::ACQUIRE | S::RELEASE | S::ACQUIRE_RELEASE;
    for (pair, spans) in words[1..].chunks(2).zip(args[1..].chunks(2)) {
        let [storage, order] = [pair[0], pair[1]].map(S::from_bits_retain);
        let (acquires, releases) =
            (order.intersects(orderings - S::RELEASE), order.intersects(orderings - S::ACQUIRE));
        let fault = match update {
            _ if !(S::UNIFORM_MEMORY | S::WORKGROUP_MEMORY | S::IMAGE_MEMORY | S::OUTPUT_MEMORY)
                .contains(storage) =>
            {
                "these are not `gl_StorageSemantics` flags"
            }
            _ if !(orderings | S::MAKE_AVAILABLE | S::MAKE_VISIBLE | S::VOLATILE).contains(order) => {
                "these are not `gl_Semantics` flags"
            }
            _ if (order & orderings).bits().count_ones() > 1 => {
                "an ordering is only one of acquire, release and acquire-release"
            }
            _ if order.intersects(orderings) && storage.is_empty() => {
                "an ordering needs some storage semantics"
            }
            _ if order.intersects(orderings) && words[0] == Scope::Invocation as u32 => {
                "there is nothing to order within `gl_ScopeInvocation`"
            }
            _ if order.contains(S::MAKE_AVAILABLE) && !releases => "only a release can make writes available",
            _ if order.contains(S::MAKE_VISIBLE) && !acquires => "only an acquire can make writes visible",
            Some(Update::Other(AtomicOp::Load)) if releases => "a load cannot release",
            Some(Update::Other(AtomicOp::Store)) if acquires => "a store cannot acquire",
            None if order.contains(S::VOLATILE) => "a barrier cannot be volatile",
            _ => continue,
        };
        return report.fail(Code::InvalidCall, spans[0].span.to(spans[1].span), fault);
    }
    Some(())
}

pub(super) fn check_barrier(report: &mut Reporter<'_>, args: &[&Expr]) -> Option<()> {
    match args {
        [execution, _, _, _] => match Scope::from_u32(known_word(report, execution)?) {
            Some(Scope::Workgroup | Scope::Subgroup) => check_scope(report, execution),
            _ => report.fail(
                Code::InvalidCall,
                execution.span,
                "invocations can wait only for `gl_ScopeWorkgroup` or `gl_ScopeSubgroup`",
            ),
        },
        [_, storage, order] if integer_value(order)? == 0 => report.fail(
            Code::InvalidCall,
            storage.span.to(order.span),
            "a memory barrier must acquire, release or do both",
        ),
        _ => Some(()),
    }
}

/// The last pair of `atomicCompSwap` is for a comparison that fails, which is a load.
pub(super) fn check_failed_comparison(report: &mut Reporter<'_>, args: &[&Expr]) -> Option<()> {
    use MemorySemantics as S;
    let [_, _, equal, _, unequal] = args else { return Some(()) };
    let [success, failure] =
        [integer_value(equal)?, integer_value(unequal)?].map(|bits| S::from_bits_retain(bits as u32));
    let fault = if failure.intersects(S::RELEASE | S::ACQUIRE_RELEASE) {
        "a comparison that fails stores nothing, so it cannot release"
    } else if failure.contains(S::ACQUIRE) && !success.intersects(S::ACQUIRE | S::ACQUIRE_RELEASE) {
        "a comparison that fails cannot acquire unless one that succeeds does"
    } else if (success ^ failure).contains(S::VOLATILE) {
        "both outcomes of a comparison are volatile, or neither is"
    } else {
        return Some(());
    };
    report.fail(Code::InvalidCall, unequal.span, fault)
}

/// Arriving can only release memory, and waiting only acquire it.
pub(super) fn check_half_barrier(
    report: &mut Reporter<'_>,
    name: &str,
    storage: &Expr,
    order: &Expr,
) -> Option<()> {
    use MemorySemantics as S;
    let (own, word) =
        if name.ends_with("Arrive") { (S::RELEASE, "Release") } else { (S::ACQUIRE, "Acquire") };
    let given =
        S::from_bits_retain(integer_value(order)? as u32) & (S::ACQUIRE | S::RELEASE | S::ACQUIRE_RELEASE);
    if given != own && integer_value(storage)? != 0 {
        return report.fail(
            Code::InvalidCall,
            order.span,
            format!("with storage semantics, `{name}` takes `gl_Semantics{word}`"),
        );
    }
    Some(())
}
