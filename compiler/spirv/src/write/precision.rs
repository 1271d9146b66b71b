//! Finds the values that get `RelaxedPrecision`.
//!
//! The IR says it of computations, and of what is declared. A load has the precision of its place. What
//! only moves values, as a phi or a composite does, is relaxed if all that it moves is, since the
//! passes make such instructions freely. If only some of that is, it is still relaxed where all its users are.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanescope_ir::{
    Constant, Decoration, Decorations, Function, InstData, InstFlags, Op, OpClass, Scalar, Type, Value,
};
use smallvec::SmallVec;

use super::joins::Joins;
use super::signs::{Signs, is_integer};

fn can_relax(ty: &Type) -> bool {
    !InstFlags::relaxing(ty).is_empty()
}

/// The decorations of a parameter or a result. An integer is passed as an unsigned one, and to relax that
/// would lose its sign.
pub(super) fn passed(ty: &Type, decorations: &Decorations) -> Decorations {
    decorations.filtered(|kind| kind != Decoration::RelaxedPrecision || !is_integer(ty))
}

/// Whether an instruction's result is relaxed by what the IR says of it.
fn is_said(func: &Function, inst: &InstData, signs: &mut Signs) -> bool {
    let Some(&result) = inst.results.first() else { return false };
    let ty = func.ty(result);
    match inst.op {
        Op::LoadDeref => {
            (can_relax(ty.without_arrays()) || ty.is_handle())
                && func.decorations_along(inst.args[0]).any(|all| all.has(Decoration::RelaxedPrecision))
        }
        _ if !inst.flags.intersects(InstFlags::ANY_RELAXED) || !can_relax(ty) => false,
        // The type's sign decides how the 16 bits of an integer are extended.
        _ => {
            ty.scalar() == Some(Scalar::F32)
                || signs.is_signed(result) == inst.flags.contains(InstFlags::RELAXED_SIGNED)
        }
    }
}

/// Whether 16 bits hold a constant exactly.
fn fits(constant: &Constant, signed: bool) -> bool {
    let component_fits = |&bits: &u64| match constant.ty().scalar() {
        Some(Scalar::F32) => {
            let value = Scalar::F32.decode_float(bits);
            Scalar::F16.decode_float(Scalar::F16.encode_float(value)) == value
        }
        _ if signed => i16::try_from(Scalar::I32.sign_extend(bits)).is_ok(),
        _ => u16::try_from(bits).is_ok(),
    };
    constant.is_undefined() || constant.components().is_some_and(|all| all.iter().all(component_fits))
}

/// The operands that an instruction moves into its result, without its indices and conditions.
fn moved(inst: &InstData) -> &[Value] {
    match inst.op {
        Op::Bcsel => &inst.args[1..],
        Op::ExtractDynamic | Op::InsertDynamic => &inst.args[..inst.args.len() - 1],
        op if op.only_moves() => &inst.args,
        _ => &[],
    }
}

pub(super) fn relaxed_values(func: &Function, joins: &Joins, signs: &mut Signs) -> EntitySet<Value> {
    let is_declared =
        |param: &Value| passed(func.ty(*param), func.decorations(*param)).has(Decoration::RelaxedPrecision);
    let mut said: Vec<_> = func.body.params.iter().copied().filter(is_declared).collect();
    said.extend(
        func.walk().map(|inst| &func[inst]).filter(|inst| is_said(func, inst, signs)).map(InstData::result),
    );
    let mut relaxed = EntitySet::new();
    relaxed.extend(said.iter().copied());
    if said.is_empty() {
        return relaxed;
    }
    let moves = func.walk().map(|inst| &func[inst]);
    let moves = moves.flat_map(|inst| moved(inst).iter().map(|&arg| (inst.result(), joins.resolve(arg))));
    let edges: Vec<_> = moves
        .chain(joins.edges())
        .filter(|&(to, _)| can_relax(func.ty(to)) && !relaxed.contains(to))
        .collect();
    let mut receivers = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    edges.iter().for_each(|&(to, from)| receivers[from].push(to));
    let spread = |mut pending: Vec<Value>, visit: &mut dyn FnMut(Value) -> bool| {
        while let Some(value) = pending.pop() {
            pending.extend(receivers[value].iter().filter(|&&to| visit(to)));
        }
    };
    // All that a relaxed value reaches, less all that any other one does.
    spread(said, &mut |value| relaxed.insert(value));
    let needs_every_bit = |&&(to, from): &&(Value, Value)| match func.as_constant(from) {
        Some(constant) => !fits(constant, signs.is_signed(to)),
        None => {
            !relaxed.contains(from)
                || !can_relax(func.ty(from))
                || signs.is_signed(from) != signs.is_signed(to)
        }
    };
    let full: Vec<_> = edges.iter().filter(needs_every_bit).map(|&(to, _)| to).collect();
    let before = relaxed.clone();
    full.iter().for_each(|&value| _ = relaxed.remove(value));
    spread(full, &mut |value| relaxed.remove(value));
    let needed = needed_in_full(func, joins, &edges);
    let is_float = |value: &Value| func.ty(*value).scalar() == Some(Scalar::F32);
    relaxed.extend(before.iter().filter(is_float).filter(|&value| !needed.contains(value)));
    relaxed
}

/// The values that reach anything but relaxed arithmetic or a relaxed place. `edges` are the moves that may be
/// relaxed, each to a value and from one.
fn needed_in_full(func: &Function, joins: &Joins, edges: &[(Value, Value)]) -> EntitySet<Value> {
    use OpClass::*;
    let mut sources = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    edges.iter().for_each(|&(to, from)| sources[to].push(from));
    let rounds_its_operands = |inst: &InstData| match inst.op {
        Op::StoreDeref => {
            func.decorations_along(inst.args[0]).any(|all| all.has(Decoration::RelaxedPrecision))
        }
        op => {
            matches!(op.class(), FloatArithmetic | Elementary | Geometry)
                && inst.flags.contains(InstFlags::RELAXED)
        }
    };
    let only_passes_on = |inst: &InstData| {
        let is_jump = inst.imm.target().is_some() || inst.op == Op::Loop;
        is_jump || !moved(inst).is_empty() && !sources[inst.result()].is_empty()
    };
    let users = func
        .walk()
        .map(|inst| &func[inst])
        .filter(|inst| !rounds_its_operands(inst) && !only_passes_on(inst));
    let mut pending: Vec<_> = users.flat_map(|inst| &inst.args).map(|&arg| joins.resolve(arg)).collect();
    // A phi of a structure has no edges here, and keeps every bit of what it is given.
    pending.extend(joins.edges().filter(|&(to, _)| sources[to].is_empty()).map(|(_, from)| from));
    let mut needed = EntitySet::new();
    while let Some(value) = pending.pop() {
        if needed.insert(value) {
            pending.extend(&sources[value]);
        }
    }
    needed
}
