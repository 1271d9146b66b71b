//! Computes integers and booleans as floats, for machines with no integer arithmetic.
//!
//! An integer becomes a 32-bit float, which is exact from -2^24 to 2^24, and nothing wraps around. A
//! boolean becomes 0.0 or 1.0. Memory, indices, images, calls and conditions keep their types, with
//! a conversion beside them.

use lanescope_ir::{
    Builder, Constant, Function, Inst, InstData, Op, OpClass, Scalar, Type, Value, ValueData, Values,
};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::FxHashMap;

use crate::edit::{emit, map_regions};

/// It is an error if the function has an operation on the bits of an integer.
pub fn integers_to_floats(func: &mut Function) -> Result<bool, Diagnostic> {
    if let Some(inst) = func.walk().map(|inst| &func[inst]).find(|inst| works_on_bits(func, inst)) {
        let message =
            format!("`{}` works on the bits of an integer, and this target has no integers", inst.op.name());
        return Err(Diagnostic::error(Code::Unsupported, inst.loc.span, message));
    }
    let mut lowering = Lowering::default();
    let body = std::mem::take(&mut func.body.insts);
    func.body.insts = lowering.insts(func, body);
    Ok(!lowering.floats.is_empty())
}

fn works_on_bits(func: &Function, inst: &InstData) -> bool {
    match inst.op {
        Op::INot | Op::IAnd | Op::IOr | Op::IXor => func.ty(inst.result()).scalar() != Some(Scalar::BOOL),
        Op::IMulHigh | Op::UMulHigh => true,
        op => {
            matches!(op.class(), OpClass::BitField | OpClass::Encoding)
        }
    }
}

/// The type that stands for an integer or boolean scalar or vector.
fn float_type(ty: &Type) -> Option<Type> {
    ty.as_vector().filter(|(scalar, _)| !scalar.is_float()).map(|_| ty.with_scalar(Scalar::F32))
}

#[derive(Default)]
struct Lowering {
    /// For each integer or boolean that is no longer computed, the float that is.
    floats: FxHashMap<Value, Value>,
}

impl Lowering {
    fn insts(&mut self, func: &mut Function, insts: Vec<Inst>) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            emit(func, inst, &mut out, |builder| self.inst(builder, inst));
            map_regions(func, inst, |func, insts| self.insts(func, insts));
        }
        out
    }

    fn inst(&mut self, builder: &mut Builder<'_>, inst: Inst) {
        let data = &builder.func[inst];
        let (op, args) = (data.op, data.args.clone());
        builder.flags = data.flags.for_expansion();
        if let Some(value) = self.compute(builder, inst) {
            let result = builder.func[inst].result();
            if builder.func.producer(value).is_some() && builder.func[value].name.is_none() {
                builder.func[value].name = builder.func[result].name.clone();
            }
            self.floats.insert(result, value);
            return;
        }
        let native_operands = match op {
            Op::If | Op::Switch => 1,
            Op::Loop | Op::Break | Op::Continue | Op::Repeat | Op::Fallthrough => 0,
            _ => args.len(),
        };
        for (position, arg) in args.into_iter().enumerate() {
            let arg =
                if position < native_operands { self.native(builder, arg) } else { self.float(builder, arg) };
            builder.func[inst].args[position] = arg;
        }
        if op.is_construct() {
            self.retype_slots(builder.func, inst);
        }
        builder.push(inst);
    }

    fn retype_slots(&mut self, func: &mut Function, construct: Inst) {
        let mut retype = |func: &mut Function, slot: Value| {
            let Some(ty) = float_type(func.ty(slot)) else { return slot };
            *self.floats.entry(slot).or_insert(func.values.push(ValueData { ty, ..func[slot].clone() }))
        };
        func[construct].results =
            func[construct].results.clone().into_iter().map(|slot| retype(func, slot)).collect();
        for index in 0..func[construct].regions.len() {
            let params = std::mem::take(&mut func[construct].regions[index].params);
            func[construct].regions[index].params =
                params.into_iter().map(|slot| retype(func, slot)).collect();
        }
    }

    fn float(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        match (self.floats.get(&value), float_type(builder.ty(value))) {
            (Some(&float), _) => float,
            (None, Some(ty)) if builder.ty(value).scalar() == Some(Scalar::BOOL) => {
                set_if(builder, value, &ty)
            }
            (None, Some(ty)) => builder.convert(Op::I2F, value, &ty),
            (None, None) => value,
        }
    }

    fn native(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        let (Some(&float), ty) = (self.floats.get(&value), builder.ty(value).clone()) else { return value };
        match ty.scalar() {
            Some(Scalar::BOOL) => is_set(builder, float),
            Some(scalar) if scalar.is_int() => builder.convert(Op::F2I, float, &ty),
            _ => float,
        }
    }

    /// The float form of an instruction's result, if the instruction has one.
    fn compute(&self, builder: &mut Builder<'_>, inst: Inst) -> Option<Value> {
        let data = &builder.func[inst];
        let (op, imm, args) = (data.op, data.imm.clone(), data.args.clone());
        let result = builder.ty(*data.results.first()?);
        let is_arithmetic = match op.class() {
            OpClass::IntegerArithmetic
            | OpClass::IntegerRange
            | OpClass::IntegerComparison
            | OpClass::Logic => true,
            OpClass::Conversion => op != Op::F2F,
            OpClass::FloatComparison => !matches!(op, Op::FIsNan | Op::FIsInf),
            _ => false,
        };
        let is_move = matches!(op, Op::Construct | Op::Extract | Op::Insert | Op::Swizzle | Op::Bcsel)
            && float_type(result).is_some()
            && builder.ty(args[0]).as_vector().is_some();
        let ty = float_type(result).unwrap_or_else(|| result.clone());
        let args: Values =
            (is_arithmetic || is_move).then(|| args.iter().map(|&arg| self.float(builder, arg)).collect())?;
        Some(match op {
            Op::Bcsel => {
                let condition = is_set(builder, args[0]);
                builder.op(op, &[condition, args[1], args[2]])
            }
            _ if is_move => builder.typed(op, imm, &args, &ty),
            _ => arithmetic(builder, op, &args, &ty),
        })
    }
}

fn number(builder: &mut Builder<'_>, ty: &Type, value: f64) -> Value {
    builder.constant(Constant::float(ty, value))
}

fn set_if(builder: &mut Builder<'_>, condition: Value, ty: &Type) -> Value {
    let [one, zero] = [1.0, 0.0].map(|value| number(builder, ty, value));
    builder.op(Op::Bcsel, &[condition, one, zero])
}

fn is_set(builder: &mut Builder<'_>, value: Value) -> Value {
    let zero = number(builder, &builder.ty(value).clone(), 0.0);
    builder.op(Op::FNeu, &[value, zero])
}

fn arithmetic(builder: &mut Builder<'_>, op: Op, args: &[Value], ty: &Type) -> Value {
    let mut compare = |test| {
        let holds = builder.op(test, args);
        set_if(builder, holds, ty)
    };
    match op {
        Op::IEq | Op::FEq => compare(Op::FEq),
        Op::INe | Op::FNeu | Op::IXor => compare(Op::FNeu),
        Op::ILt | Op::ULt | Op::FLt => compare(Op::FLt),
        Op::IGe | Op::UGe | Op::FGe => compare(Op::FGe),
        Op::IAdd => builder.op(Op::FAdd, args),
        Op::ISub => builder.op(Op::FSub, args),
        Op::IMul | Op::IAnd => builder.op(Op::FMul, args),
        Op::IMod | Op::UMod => builder.op(Op::FMod, args),
        Op::INeg => builder.op(Op::FNeg, args),
        Op::IAbs => builder.op(Op::FAbs, args),
        Op::ISign => builder.op(Op::FSign, args),
        Op::IMin | Op::UMin => builder.op(Op::FMin, args),
        Op::IMax | Op::UMax | Op::IOr => builder.op(Op::FMax, args),
        Op::IClamp | Op::UClamp => builder.op(Op::FClamp, args),
        Op::IDiv | Op::UDiv => {
            let quotient = builder.op(Op::FDiv, args);
            builder.op(Op::FTrunc, &[quotient])
        }
        Op::IRem => {
            let quotient = arithmetic(builder, Op::IDiv, args, ty);
            let multiple = builder.op(Op::FMul, &[quotient, args[1]]);
            builder.op(Op::FSub, &[args[0], multiple])
        }
        Op::INot => {
            let one = number(builder, ty, 1.0);
            builder.op(Op::FSub, &[one, args[0]])
        }
        Op::Any | Op::All => {
            let needed = if op == Op::Any { 1 } else { builder.ty(args[0]).components() };
            let args = [number(builder, ty, needed as f64), builder.op(Op::FDot, &[args[0], args[0]])];
            builder.op(Op::FStep, &args)
        }
        Op::F2I | Op::F2U => {
            let whole = builder.op(Op::FTrunc, args);
            builder.convert(Op::F2F, whole, ty)
        }
        // The conversions from integers.
        _ => builder.convert(Op::F2F, args[0], ty),
    }
}
