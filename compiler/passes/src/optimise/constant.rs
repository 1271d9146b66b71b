//! The instructions whose result is a constant, for folding.

use lanescope_ir::{Constant, Function, Inst, InstData, Op, SpecKind, Type};
use smallvec::SmallVec;

use crate::analysis::place::Place;

/// An expression over specialization constants grows no further than this many operands.
const MAX_SPEC_OPERANDS: usize = 32;

pub(super) fn value_of(func: &Function, inst: Inst) -> Option<Constant> {
    let data = &func[inst];
    if data.op == Op::LoadDeref {
        return table_entry(func, data);
    }
    func.as_constant(*data.args.first()?)?;
    let args: SmallVec<[_; 4]> = data.args.iter().map(|&arg| func.as_constant(arg)).collect::<Option<_>>()?;
    let ty = func.ty(data.result());
    let is_composite = matches!(data.op, Op::Construct | Op::Extract | Op::Insert | Op::Swizzle);
    if is_composite && args.iter().all(|arg| arg.is_undefined()) {
        return Some(Constant::undefined(ty));
    }
    if args.iter().all(|arg| arg.is_known()) {
        return func.fold(data.flags, data.op, &data.imm, &data.args, ty);
    }
    let mut budget = MAX_SPEC_OPERANDS;
    let can_apply = may_specialize(data.op, ty) && args.iter().all(|arg| fits(arg, &mut budget));
    (can_apply && func.is_predictable(data.op, &data.args, ty))
        .then(|| Constant::apply(data.op, &data.imm, &args, ty))?
}

/// Leaves out what not every version of SPIR-V allows in a constant, and the divisions, which a
/// branch may be guarding.
fn may_specialize(op: Op, ty: &Type) -> bool {
    match op {
        Op::IDiv | Op::UDiv | Op::IMod | Op::IRem | Op::UMod | Op::U2U | Op::I2I | Op::F2F => false,
        Op::Bcsel => matches!(ty, Type::Scalar(_)),
        Op::Insert | Op::Swizzle => false,
        _ => ty.as_vector().is_some_and(|(scalar, _)| scalar.is_bool() || scalar.bits == 32),
    }
}

fn fits(constant: &Constant, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    match constant.as_spec().map(|spec| &spec.kind) {
        Some(SpecKind::Derived { args, .. }) => args.iter().all(|arg| fits(arg, budget)),
        _ => true,
    }
}

fn table_entry(func: &Function, load: &InstData) -> Option<Constant> {
    let table = func.as_global(func.root_pointer(load.args[0]))?.initializer.clone()?;
    let place = Some(Place::of(func, load.args[0])).filter(|place| place.is_constant_table(func))?;
    place.fixed_path(func, 0)?.iter().try_fold(table, |whole, &index| whole.part(index))
}
