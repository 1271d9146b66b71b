//! Rewrites the operations that WGSL lacks, and those that naga would translate wrongly.

use std::sync::LazyLock;

use lanescope_ir::{
    Builder, Constant, Function, Hardware, Imm, Inst, InstData, InstFlags, MemorySemantics, Op, Rewrite,
    Scalar, Scope, Traits, Type, Value,
};

/// naga takes the remainder of integers through floats, and WGSL has neither of the others.
static KEPT: LazyLock<Vec<Op>> = LazyLock::new(|| {
    Op::ALL.iter().copied().filter(|op| !matches!(op, Op::IMod | Op::OuterProduct | Op::Inverse)).collect()
});

const EXPONENT_BITS: u64 = 0x7f80_0000;

pub(super) fn rewrite(func: &mut Function) -> Result<(), String> {
    let is_on_a_component = |inst: &InstData| {
        let whole = func.producer(inst.args[0]).and_then(|step| func.ty(*step.args.first()?).as_pointer());
        whole.is_some_and(|to| matches!(to.pointee, Type::Vector(..)))
    };
    if func.walk().map(|inst| &func[inst]).any(|inst| inst.op == Op::Atomic && is_on_a_component(inst)) {
        return Err("it has no atomics on a vector's components".into());
    }
    join_fences(func)?;
    let replace = |b: &mut Builder<'_>, inst: Inst| {
        let data = b.func[inst].clone();
        // WGSL has these only for vectors, and a precise one is always expanded.
        if matches!(data.op, Op::FNormalize | Op::FFaceForward | Op::FReflect | Op::FRefract)
            && b.ty(data.args[0]).components() == 1
        {
            b.func[inst].flags |= InstFlags::PRECISE;
        }
        replacement(b, &data).map_or(Rewrite::Keep, Rewrite::Replace)
    };
    func.rewrite(replace);
    func.expand(Hardware {
        has_vectors: true,
        has_fma: false,
        has_halves: true,
        has_samplers: true,
        instructions: &KEPT,
    });
    func.rewrite(replace);
    Ok(())
}

fn with(b: &mut Builder<'_>, op: Op, value: Value, bits: u64) -> Value {
    let constant = b.constant(Constant::splat(b.ty(value), bits));
    b.op(op, &[value, constant])
}

/// The bits of a float, once that has 32.
fn bits_of(b: &mut Builder<'_>, value: Value) -> Value {
    let ty = b.ty(value).clone();
    let single = b.convert(Op::F2F, value, &ty.with_scalar(Scalar::F32));
    b.convert(Op::Bitcast, single, &ty.with_scalar(Scalar::I32))
}

fn replacement(b: &mut Builder<'_>, inst: &InstData) -> Option<Value> {
    let (&first, result) = (inst.args.first()?, b.ty(*inst.results.first()?).clone());
    let scalar = b.ty(first).scalar()?;
    Some(match inst.op {
        // WGSL may assume that no comparison meets a NaN.
        Op::FIsNan | Op::FIsInf if scalar.bits <= 32 => {
            let bits = bits_of(b, first);
            let magnitude = with(b, Op::IAnd, bits, 0x7fff_ffff);
            if inst.op == Op::FIsInf {
                with(b, Op::IEq, magnitude, EXPONENT_BITS)
            } else {
                with(b, Op::UGe, magnitude, EXPONENT_BITS + 1)
            }
        }
        Op::FrexpSig | Op::FrexpExp if scalar == Scalar::F32 => {
            let bits = bits_of(b, first);
            let biased = with(b, Op::IAnd, bits, EXPONENT_BITS);
            let is_zero = with(b, Op::IEq, biased, 0);
            let (if_zero, otherwise) = if inst.op == Op::FrexpExp {
                let lowered = with(b, Op::UShr, biased, 23);
                (biased, with(b, Op::ISub, lowered, 126))
            } else {
                let rest = b.op(Op::IXor, &[bits, biased]);
                (bits, with(b, Op::IOr, rest, 0.5_f32.to_bits().into()))
            };
            let chosen = b.op(Op::Bcsel, &[is_zero, if_zero, otherwise]);
            b.convert(Op::Bitcast, chosen, &result)
        }
        Op::UMulHigh | Op::IMulHigh if scalar.bits == 32 => {
            multiply_high(b, [first, inst.args[1]], inst.op == Op::IMulHigh)
        }
        // naga writes `&&` and `||`, which take no vectors.
        Op::IAnd | Op::IOr if matches!(result, Type::Vector(Scalar::BOOL, _)) => {
            let arms = if inst.op == Op::IAnd { [inst.args[1], first] } else { [first, inst.args[1]] };
            b.op(Op::Bcsel, &[first, arms[0], arms[1]])
        }
        _ => return None,
    })
}

/// From the products of the halves.
fn multiply_high(b: &mut Builder<'_>, factors: [Value; 2], is_signed: bool) -> Value {
    let split = |b: &mut Builder<'_>, value| [with(b, Op::IAnd, value, 0xffff), with(b, Op::UShr, value, 16)];
    let multiply_add = |b: &mut Builder<'_>, x, y, addend| {
        let product = b.op(Op::IMul, &[x, y]);
        b.op(Op::IAdd, &[product, addend])
    };
    let [[x_low, x_high], [y_low, y_high]] = factors.map(|factor| split(b, factor));
    let lowest = b.op(Op::IMul, &[x_low, y_low]);
    let [_, carry] = split(b, lowest);
    let middle = multiply_add(b, x_high, y_low, carry);
    let [middle_low, middle_high] = split(b, middle);
    let other = multiply_add(b, x_low, y_high, middle_low);
    let [_, carry] = split(b, other);
    let high = multiply_add(b, x_high, y_high, middle_high);
    let mut high = b.op(Op::IAdd, &[high, carry]);
    for (factor, other) in
        [(factors[0], factors[1]), (factors[1], factors[0])].into_iter().filter(|_| is_signed)
    {
        let signs = with(b, Op::IShr, factor, 31);
        let excess = b.op(Op::IAnd, &[signs, other]);
        high = b.op(Op::ISub, &[high, excess]);
    }
    high
}

/// WGSL orders memory only where a workgroup waits, and naga would make it wait at each fence. So a fence joins the
/// barrier beside it.
fn join_fences(func: &mut Function) -> Result<(), String> {
    let acts = |inst: &InstData| {
        inst.op.is_construct()
            || inst.op.is_terminator()
            || inst.op == Op::Barrier
            || inst.traits().intersects(Traits::READS | Traits::WRITES)
    };
    let in_order = Vec::from_iter(func.walk().filter(|&inst| acts(&func[inst])));
    let runs =
        Vec::from_iter(in_order.split(|&inst| func[inst].op != Op::Barrier).filter(|run| !run.is_empty()));
    for run in runs {
        let (mut all, mut waits) = (MemorySemantics::empty(), None);
        for &inst in run {
            let Imm::Barrier { execution, memory } = func[inst].imm else { continue };
            all |= memory.semantics;
            waits = [waits, execution].into_iter().flatten().min_by_key(|&scope| scope as u32);
        }
        let semantics =
            match waits.ok_or("it has no memory barrier but one at which the whole workgroup waits")? {
                Scope::Subgroup => MemorySemantics::SUBGROUP_MEMORY,
                _ => {
                    all & (MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY)
                        | MemorySemantics::WORKGROUP_MEMORY
                }
            };
        for (index, &inst) in run.iter().enumerate() {
            if let Imm::Barrier { execution, memory } = &mut func[inst].imm {
                (*execution, memory.semantics) =
                    (waits.filter(|_| index == 0), semantics | MemorySemantics::ACQUIRE_RELEASE);
            }
        }
    }
    func.rewrite(|b, inst| {
        if matches!(b.func[inst].imm, Imm::Barrier { execution: None, .. }) {
            Rewrite::Remove
        } else {
            Rewrite::Keep
        }
    });
    Ok(())
}
