//! The `OpGroup*` instructions for a whole workgroup, from subgroup operations and one shared variable.

use std::sync::Arc;

use lanescope_ir::{
    BuiltIn, Decorations, Global, Imm, MemoryOrder, MemorySemantics, Op, Scalar, Scope, Space, Type,
};

use crate::read::emit::Emitter;
use crate::read::term::Term;

/// Waits, and orders local and global memory.
pub(super) fn barrier(e: &Emitter, scope: Scope) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::WORKGROUP_MEMORY
        | MemorySemantics::CROSS_WORKGROUP_MEMORY;
    e.effect(
        Op::Barrier,
        Imm::Barrier { execution: Some(scope), memory: MemoryOrder { scope, semantics } },
        &[],
    );
}

fn size(e: &Emitter) -> Term<'_> {
    e.system_value(BuiltIn::WorkgroupSize, &Type::Vector(Scalar::I32, 3))
}

pub(super) fn invocations(e: &Emitter) -> Term<'_> {
    let size = size(e);
    size.part(0) * size.part(1) * size.part(2)
}

/// The index of an id of one to three dimensions, in a grid of that size.
pub(super) fn linear<'e>(id: Term<'e>, size: Term<'e>) -> Term<'e> {
    let axes = (0..id.count()).rev().map(|axis| (axis, id.part(axis)));
    axes.reduce(|(_, outer), (axis, own)| (axis, outer * size.part(axis) + own))
        .map_or_else(|| id.e.misfit(), |(_, index)| index)
}

/// A shared variable that holds `value` of the invocation with that index, once a barrier has passed.
fn shared_from<'e>(value: Term<'e>, index: Term<'e>) -> Term<'e> {
    let (e, ty, decorations) = (value.e, value.ty(), Decorations::default());
    let name = format!("opencl.shared_{ty}").into();
    let variable = e.global(&Arc::new(Global {
        name,
        is_anonymous: false,
        space: Space::Shared,
        ty,
        decorations,
        initializer: None,
    }));
    e.when(e.system_value(BuiltIn::LocalInvocationIndex, &Type::I32).eq(index), || variable.store(value));
    barrier(e, Scope::Workgroup);
    variable
}

/// Loads a shared variable, and waits until all have, so that it can be written again.
fn read_together(variable: Term<'_>) -> Term<'_> {
    let value = variable.load();
    barrier(variable.e, Scope::Workgroup);
    value
}

pub(crate) fn broadcast<'e>(value: Term<'e>, id: Term<'e>) -> Term<'e> {
    if value.ty().as_vector().is_none() {
        return value.e.misfit();
    }
    read_together(shared_from(value, linear(id.convert(Op::U2U, Scalar::I32), size(value.e))))
}

pub(crate) fn vote(op: Op, condition: Term<'_>) -> Term<'_> {
    combine(Op::Reduce, if op == Op::VoteAll { Op::IAnd } else { Op::IOr }, condition.to_integer(Scalar::I32))
        .ne(0)
}

/// A reduction or a scan. The subgroups add their totals in turn, so floats combine in a fixed order.
pub(crate) fn combine(op: Op, operator: Op, value: Term<'_>) -> Term<'_> {
    let e = value.e;
    let in_subgroup = |op| e.op_with(op, Imm::Reduction(operator), &[value], None);
    let total = in_subgroup(Op::Reduce);
    let Some(identity) = operator.reduction_identity(value.scalar()).filter(|_| !e.has_misfit()) else {
        return e.misfit();
    };
    let identity = e.bits(&value.ty(), identity);
    let running = shared_from(identity, e.i32(0));
    let [own, count] =
        [BuiltIn::SubgroupId, BuiltIn::NumSubgroups].map(|built_in| e.system_value(built_in, &Type::I32));
    let [_, before] = e.repeat_while(
        [e.i32(0), identity],
        |[turn, _]| turn.below(count),
        |[turn, before]| {
            let so_far = read_together(running);
            e.when(turn.eq(own) & e.op(Op::Elect, &[]), || running.store(so_far.with(operator, total)));
            barrier(e, Scope::Workgroup);
            [turn + 1, before.unless(turn.eq(own), so_far)]
        },
    );
    if op == Op::Reduce { read_together(running) } else { before.with(operator, in_subgroup(op)) }
}
