//! Sees through the instructions that only move parts of composites about, for folding.
//!
//! Each rule leaves at most one instruction for the one that it was given.

use lanescope_ir::{
    Builder, Constant, Function, Imm, Indices, Inst, InstData, Op, Rewrite, Type, Value, Values,
};
use smallvec::SmallVec;

use crate::analysis::place::index_within;
use crate::edit::is_undefined;

/// How many instructions a part is followed back through.
const MAX_STEPS: usize = 64;
/// Insertions become a `construct` only in an aggregate with no more parts than this.
const MAX_PARTS: u32 = 16;

pub(super) fn simplify(builder: &mut Builder<'_>, inst: Inst) -> Rewrite {
    let func = &mut *builder.func;
    let data = &func[inst];
    let is_vector = matches!(func.ty(data.result()), Type::Vector(..));
    let outcome = match data.op {
        Op::Extract => extract(func, inst),
        Op::Construct | Op::Swizzle if is_vector => vector(func, inst),
        Op::Insert if is_vector => vector(func, inst).or_else(|| insert(func, inst)),
        Op::Insert => insert(func, inst).or_else(|| inserts_as_construct(func, inst)),
        Op::Construct => reassembled(func, data).map(Rewrite::Replace),
        Op::ExtractDynamic => known_index(func, inst, Op::Extract),
        Op::InsertDynamic => known_index(func, inst, Op::Insert),
        Op::Bcsel => select(func, data).map(Rewrite::Replace),
        Op::DerefCast => undone(func, data, Op::AddressOf).map(Rewrite::Replace),
        Op::AddressOf => undone(func, data, Op::DerefCast).map(Rewrite::Replace),
        _ => None,
    };
    outcome.unwrap_or(Rewrite::Keep)
}

/// Changes an instruction in place, unless it is that already.
fn set(func: &mut Function, inst: Inst, op: Op, imm: Imm, args: Values) -> Option<Rewrite> {
    let data = &mut func[inst];
    if (data.op, &data.imm, &data.args) == (op, &imm, &args) {
        return None;
    }
    (data.op, data.imm, data.args) = (op, imm, args);
    Some(Rewrite::Changed)
}

fn select(func: &Function, inst: &InstData) -> Option<Value> {
    let &[condition, yes, no] = &inst.args[..] else { return None };
    match func.as_constant(condition).and_then(Constant::as_splat) {
        Some(0) => Some(no),
        Some(_) => Some(yes),
        None if is_undefined(func, yes) => Some(no),
        None => (yes == no || is_undefined(func, no)).then_some(yes),
    }
}

/// What the `inverse` that made the operand started from, if that has the result's type.
fn undone(func: &Function, inst: &InstData, inverse: Op) -> Option<Value> {
    let source = func.producer(inst.args[0]).filter(|it| it.op == inverse)?.args[0];
    (func.ty(source) == func.ty(inst.result())).then_some(source)
}

fn known_index(func: &mut Function, inst: Inst, op: Op) -> Option<Rewrite> {
    let (&index, args) = func[inst].args.split_last()?;
    let (index, args) = (index_within(func, index, func.ty(args[0]))?, args.into());
    set(func, inst, op, Imm::index(index), args)
}

/// Which of several vectors, or scalars, has the component with this number, and where.
fn locate(func: &Function, parts: &[Value], mut index: u32) -> Option<(Value, Indices)> {
    for &part in parts {
        match func.ty(part).components() as u32 {
            1 if index == 0 => return Some((part, Indices::new())),
            count if index < count => return Some((part, Indices::from_slice(&[index]))),
            count => index -= count,
        }
    }
    None
}

/// The same part, one instruction further back.
fn step_back(func: &Function, whole: Value, path: &[u32]) -> Option<(Value, Indices)> {
    let (inst, (&first, rest)) = (func.producer(whole)?, path.split_first()?);
    let indices = inst.imm.indices();
    match inst.op {
        Op::Construct if matches!(func.ty(whole), Type::Vector(..)) => locate(func, &inst.args, first),
        Op::Construct => Some((*inst.args.get(first as usize)?, rest.into())),
        Op::Swizzle => locate(func, &inst.args, indices[first as usize]),
        Op::Insert if path.starts_with(indices) => Some((inst.args[1], path[indices.len()..].into())),
        Op::Insert if !indices.starts_with(path) => Some((inst.args[0], path.into())),
        _ => None,
    }
}

/// The earliest value that a part can be taken from, and the path to it there.
fn trace(func: &Function, mut whole: Value, path: &[u32]) -> (Value, Indices) {
    let mut path = Indices::from_slice(path);
    for _ in 0..MAX_STEPS {
        let Some(earlier) = step_back(func, whole, &path) else { break };
        (whole, path) = earlier;
    }
    (whole, path)
}

fn constant_part(func: &Function, whole: Value, path: &[u32]) -> Option<Constant> {
    path.iter().try_fold(func.as_constant(whole)?.clone(), |whole, &index| whole.part(index))
}

fn extract(func: &mut Function, inst: Inst) -> Option<Rewrite> {
    let (mut whole, mut path) = trace(func, func[inst].args[0], func[inst].imm.indices());
    if let Some(outer) = func.producer(whole).filter(|outer| outer.op == Op::Extract && !path.is_empty()) {
        (whole, path) = trace(func, outer.args[0], &[outer.imm.indices(), &path].concat());
    }
    if path.is_empty() {
        return Some(Rewrite::Replace(whole));
    }
    match constant_part(func, whole, &path) {
        Some(part) => Some(Rewrite::Replace(func.constant(part))),
        None => set(func, inst, Op::Extract, Imm::Indices(path), Values::from_slice(&[whole])),
    }
}

/// Drops an insertion of what is there already, or one that this one overwrites.
fn insert(func: &mut Function, inst: Inst) -> Option<Rewrite> {
    let InstData { args, imm, .. } = &func[inst];
    let (whole, part) = (args[0], args[1]);
    if func
        .producer(part)
        .is_some_and(|from| (from.op, &from.imm) == (Op::Extract, imm) && from.args[0] == whole)
    {
        return Some(Rewrite::Replace(whole));
    }
    let earlier = func
        .producer(whole)
        .filter(|at| at.op == Op::Insert && at.imm.indices().starts_with(imm.indices()))?;
    func[inst].args[0] = earlier.args[0];
    Some(Rewrite::Changed)
}

fn inserts_as_construct(func: &mut Function, inst: Inst) -> Option<Rewrite> {
    let result = func[inst].result();
    let count = func.ty(result).part_count().filter(|&count| count <= MAX_PARTS)?;
    let part = |index| {
        let (whole, path) = trace(func, result, &[index]);
        let is_filled = |part: &Constant| !part.is_undefined();
        if path.is_empty() {
            Some(whole)
        } else {
            constant_part(func, whole, &path).filter(is_filled).map(|part| func.constant(part))
        }
    };
    let parts = (0..count).map(part).collect::<Option<_>>()?;
    set(func, inst, Op::Construct, Imm::None, parts)
}

/// The aggregate whose parts a `construct` puts back together.
fn reassembled(func: &Function, construct: &InstData) -> Option<Value> {
    let whole = *func.producer(*construct.args.first()?)?.args.first()?;
    let is_part = |(index, &part): (u32, &Value)| {
        func.producer(part).is_some_and(|from| {
            from.op == Op::Extract && from.args[0] == whole && from.imm.indices() == [index]
        })
    };
    (func.ty(whole) == func.ty(construct.result()) && (0..).zip(&construct.args).all(is_part))
        .then_some(whole)
}

/// The ways to get one component of a vector.
#[derive(Clone, Copy, Default)]
struct Lane {
    scalar: Option<Value>,
    of_vector: Option<(Value, u32)>,
    is_undefined: bool,
}

fn lane(func: &mut Function, vector: Value, index: u32) -> Lane {
    let (whole, path) = trace(func, vector, &[index]);
    if is_undefined(func, whole) {
        return Lane { is_undefined: true, ..Lane::default() };
    }
    if let [index] = path[..] {
        let scalar = constant_part(func, whole, &path).map(|part| func.constant(part));
        return Lane { scalar, of_vector: Some((whole, index)), is_undefined: false };
    }
    let from = func
        .producer(whole)
        .filter(|from| from.op == Op::Extract && matches!(func.ty(from.args[0]), Type::Vector(..)));
    Lane {
        scalar: Some(whole),
        of_vector: from.map(|from| (from.args[0], from.imm.indices()[0])),
        is_undefined: false,
    }
}

/// Makes a vector in one step from where its components first came from.
fn vector(func: &mut Function, inst: Inst) -> Option<Rewrite> {
    let result = func[inst].result();
    let ty = func.ty(result).clone();
    let lanes: SmallVec<[_; 4]> =
        (0..ty.components() as u32).map(|index| lane(func, result, index)).collect();
    let known = |lane: &Lane| func.as_constant(lane.scalar?).filter(|part| part.is_known()).cloned();
    if let Some(parts) = lanes.iter().map(known).collect::<Option<SmallVec<[_; 4]>>>() {
        return Some(Rewrite::Replace(func.constant(Constant::from_parts(&ty, parts))));
    }
    let swizzle = as_swizzle(func, &lanes);
    if let Some((sources, picks)) = &swizzle
        && let [only] = sources[..]
        && *func.ty(only) == ty
        && (0..).zip(picks).all(|(index, &pick)| pick == index)
    {
        return Some(Rewrite::Replace(only));
    }
    let needs_extractions = |parts: &Values| {
        parts.iter().any(|&part| func.ty(part).components() == 1 && func.producer(part).is_some())
    };
    match (as_construct(func, &lanes), swizzle) {
        (Some(parts), swizzle) if swizzle.is_none() || !needs_extractions(&parts) => {
            set(func, inst, Op::Construct, Imm::None, parts)
        }
        (_, swizzle) => {
            swizzle.and_then(|(sources, picks)| set(func, inst, Op::Swizzle, Imm::Indices(picks), sources))
        }
    }
}

fn as_swizzle(func: &Function, lanes: &[Lane]) -> Option<(Values, Indices)> {
    let (mut sources, mut picks) = (Values::new(), Indices::new());
    for lane in lanes.iter().filter(|lane| !lane.is_undefined) {
        let (source, _) = lane.of_vector?;
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    let first_count = func.ty(*sources.first()?).components() as u32;
    for (position, lane) in (0..).zip(lanes) {
        picks.push(match lane.of_vector {
            Some((source, index)) if source == sources[0] => index,
            Some((_, index)) => first_count + index,
            None => u32::min(position, first_count - 1),
        });
    }
    (sources.len() <= 2).then_some((sources, picks))
}

fn as_construct(func: &Function, mut lanes: &[Lane]) -> Option<Values> {
    let mut parts = Values::new();
    while let Some(first) = lanes.first() {
        let is_whole = |&vector: &Value| {
            let run = lanes.get(..func.ty(vector).components());
            run.is_some_and(|run| (0..).zip(run).all(|(index, lane)| lane.of_vector == Some((vector, index))))
        };
        let part = first.of_vector.map(|(vector, _)| vector).filter(is_whole).or(first.scalar)?;
        lanes = &lanes[func.ty(part).components()..];
        parts.push(part);
    }
    (parts.len() > 1).then_some(parts)
}
