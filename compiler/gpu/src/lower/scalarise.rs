//! Builds a function anew, with a value for each scalar of each of the old one's.

use std::iter::repeat_n;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use lanescope_ir::{
    Builder, Constant, Function, ImageOperands, Imm, Inst, InstData, Op, Region, Scalar, Traits, Type, Value,
    Values,
};
use lanescope_source::Diagnostic;

use super::arithmetic::Emitter;
use crate::{Gpu, Outcome, unsupported};

/// For one value.
const MAX_SCALARS: usize = 1 << 14;
/// For the whole function.
const MAX_INSTRUCTIONS: usize = 1 << 21;

struct Scalariser<'a> {
    old: &'a Function,
    e: Emitter<'a>,
    /// A pointer or a handle is its own only part.
    parts: SecondaryMap<Value, Values>,
    constructs: SecondaryMap<Inst, PackedOption<Inst>>,
    /// The parts of all values so far.
    total: usize,
}

pub(super) fn scalarise(old: &Function, gpu: Gpu, lanes: u32) -> Result<Function, Diagnostic> {
    let mut func = Function::new(old.name.clone(), Type::Void);
    (func.span, func.call_sites) = (old.span, old.call_sites.clone());
    let e = Emitter { b: Builder::new(&mut func), gpu, lanes };
    let mut this =
        Scalariser { old, e, parts: SecondaryMap::new(), constructs: SecondaryMap::new(), total: 0 };
    for &param in &old.body.params {
        let new = this.e.b.func.add_param(old.ty(param).clone());
        this.parts[param] = this.take_apart(new);
    }
    this.region(&old.body)?;
    this.e.b.finish();
    Ok(func)
}

/// Stops counting once it is past the limit.
fn count_scalars(ty: &Type) -> usize {
    match ty {
        Type::Array(array) => {
            count_scalars(&array.element).max(1).saturating_mul(ty.part_count().unwrap_or(u32::MAX) as usize)
        }
        Type::Struct(structure) => structure.members.iter().fold(0, |sum: usize, member| {
            if sum > MAX_SCALARS { sum } else { sum.saturating_add(count_scalars(&member.ty)) }
        }),
        _ => ty.components().max(1),
    }
}

fn parts_of(ty: &Type) -> impl Iterator<Item = (u32, Type)> {
    (0..ty.part_count().unwrap_or(0)).filter_map(|index| Some((index, ty.part(index)?)))
}

fn scalar_types(ty: &Type, out: &mut Vec<Type>) {
    match ty.scalar() {
        Some(scalar) => out.extend(repeat_n(Type::Scalar(scalar.signless()), ty.components())),
        None => parts_of(ty).for_each(|(_, part)| scalar_types(&part, out)),
    }
}

/// Which of a value's scalars a path leads to.
fn range_at(ty: &Type, path: &[u32]) -> std::ops::Range<usize> {
    let (mut ty, mut start) = (ty.clone(), 0);
    for &index in path {
        let part = ty.part(index).expect("the function is valid");
        start += match ty.as_struct() {
            Some(structure) => structure.members[..index as usize].iter().map(|m| count_scalars(&m.ty)).sum(),
            None => count_scalars(&part) * index as usize,
        };
        ty = part;
    }
    start..start + count_scalars(&ty)
}

impl Scalariser<'_> {
    fn region(&mut self, region: &Region) -> Result<(), Diagnostic> {
        let (old, gpu) = (self.old, self.e.gpu);
        for &inst in &region.insts {
            let data = &old[inst];
            (self.e.b.loc, self.e.b.flags) = (data.loc, data.flags);
            self.check_size(data).map_err(|refusal| refusal.at(data.loc.span, gpu))?;
            if data.op.is_construct() {
                self.construct(inst)?;
                continue;
            }
            let parts = self.instruction(data).map_err(|refusal| refusal.at(data.loc.span, gpu))?;
            if let Some(&result) = data.results.first() {
                self.parts[result] = parts;
            }
        }
        Ok(())
    }

    fn check_size(&mut self, data: &InstData) -> Outcome {
        let params = data.regions.iter().flat_map(|region| &region.params);
        for &value in data.args.iter().chain(&data.results).chain(params) {
            match count_scalars(self.old.ty(value)) {
                count @ ..=MAX_SCALARS => self.total += count / 16,
                _ => return unsupported(format!("copying more than {MAX_SCALARS} scalars at once")),
            }
        }
        match self.e.b.func.insts.len() + self.total {
            ..=MAX_INSTRUCTIONS => Ok(()),
            _ => unsupported(format!("entry points of more than {MAX_INSTRUCTIONS} instructions")),
        }
    }

    fn get(&mut self, value: Value) -> Values {
        if self.parts[value].is_empty() {
            let mut parts = Values::new();
            match (self.old.as_constant(value), self.old.as_global(value)) {
                (Some(constant), _) => self.constant(constant.default_value(), &mut parts),
                (_, Some(global)) => parts.push(self.e.b.func.global(global)),
                _ => {}
            }
            self.parts[value] = parts;
        }
        self.parts[value].clone()
    }

    fn get_all(&mut self, values: &[Value]) -> Values {
        values.iter().flat_map(|&value| self.get(value)).collect()
    }

    fn constant(&mut self, constant: &Constant, out: &mut Values) {
        match constant.ty().part_count() {
            Some(count) => {
                (0..count).filter_map(|n| constant.part(n)).for_each(|part| self.constant(&part, out))
            }
            None => out.push(self.e.b.constant(constant.clone())),
        }
    }

    fn take_apart(&mut self, value: Value) -> Values {
        match self.e.b.ty(value).part_count() {
            Some(count) => (0..count)
                .flat_map(|index| {
                    let part = self.e.b.extract(value, index);
                    self.take_apart(part)
                })
                .collect(),
            None => [value].into_iter().collect(),
        }
    }

    fn vector(&mut self, parts: &[Value]) -> Value {
        match self.e.b.ty(parts[0]).scalar() {
            Some(scalar) => self.e.b.construct(&Type::vector(scalar, parts.len() as u8), parts),
            None => parts[0],
        }
    }

    fn construct(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (old, data) = (self.old, &self.old[inst]);
        let types = |values: &[Value]| {
            let mut types = Vec::new();
            values.iter().for_each(|&value| scalar_types(old.ty(value), &mut types));
            types
        };
        let args = self.get_all(&data.args);
        let new = self.e.b.inst(data.op, data.imm.clone(), &args);
        self.constructs[inst] = new.into();
        for region in &data.regions {
            let params = self.e.b.enter(new, &types(&region.params));
            self.share_out(&region.params, &params);
            self.region(region)?;
            self.e.b.leave();
        }
        let results: Values =
            types(&data.results).into_iter().map(|ty| self.e.b.func.add_result(new, ty)).collect();
        self.share_out(&data.results, &results);
        Ok(())
    }

    fn share_out(&mut self, values: &[Value], mut parts: &[Value]) {
        for &value in values {
            self.parts[value] =
                parts.split_off(..count_scalars(self.old.ty(value))).unwrap_or_default().into();
        }
    }

    fn instruction(&mut self, data: &InstData) -> Outcome<Values> {
        let old = self.old;
        let ty = data.results.first().map_or(&Type::Void, |&result| old.ty(result));
        let args: Vec<Values> = data.args.iter().map(|&arg| self.get(arg)).collect();
        let all = || args.iter().flatten().copied();
        let scalar = ty.scalar().unwrap_or(Scalar::I32);
        Ok(match (data.op, &data.imm) {
            (op, imm) if op.is_terminator() => {
                let target = imm.target().and_then(|target| self.constructs[target].expand());
                self.e.b.inst(op, target.map_or(Imm::None, Imm::Target), &all().collect::<Values>());
                Values::new()
            }
            (Op::Construct, _) => all().collect(),
            (Op::Extract, imm) => args[0][range_at(old.ty(data.args[0]), imm.indices())].into(),
            (Op::Insert, imm) => {
                let mut parts = args[0].clone();
                parts[range_at(ty, imm.indices())].copy_from_slice(&args[1]);
                parts
            }
            (Op::Swizzle, imm) => imm.indices().iter().filter_map(|&n| all().nth(n as usize)).collect(),
            (Op::Bcsel, _) => (args[0].iter().cycle().zip(&args[1]).zip(&args[2]))
                .map(|((&condition, &yes), &no)| self.e.select(condition, yes, no))
                .collect(),
            (Op::LoadDeref, _) => self.load(args[0][0]),
            (Op::StoreDeref, _) => {
                self.store(args[0][0], &mut &args[1][..]);
                Values::new()
            }
            (_, &Imm::Image(optional)) => self.image(data, optional, args, ty)?,
            (op, imm) if op.traits().contains(Traits::SUBGROUP) => self.e.across_lanes(op, imm, &args, ty),
            (op, _) if op.traits().contains(Traits::DERIVATIVE) => {
                all().map(|value| self.e.derivative(op, value)).collect()
            }
            (Op::Bitcast, _) => self.e.reinterpret(&args[0], scalar),
            (op, _) if op.works_by_component() => {
                let component = |n: usize| {
                    let operands: Values = args.iter().map(|arg| arg[n]).collect();
                    self.e.typed(op, &operands, scalar)
                };
                (0..ty.components()).map(component).collect()
            }
            (op, imm) => self.keep(op, imm.clone(), &args, ty),
        })
    }

    /// An instruction that takes and gives vectors as they are.
    fn keep(&mut self, op: Op, imm: Imm, args: &[Values], ty: &Type) -> Values {
        let args: Values = args.iter().map(|parts| self.vector(parts)).collect();
        let inst = self.e.b.inst(op, imm, &args);
        if *ty == Type::Void {
            return Values::new();
        }
        let result = self.e.b.func.add_result(inst, ty.clone());
        self.take_apart(result)
    }

    /// How many parts have to be reached one by one, if what is pointed to is more than a vector.
    fn parts_behind(&self, pointer: Value) -> Option<u32> {
        let pointee = &self.e.b.ty(pointer).as_pointer()?.pointee;
        pointee.part_count().filter(|_| pointee.as_vector().is_none())
    }

    fn load(&mut self, pointer: Value) -> Values {
        let Some(count) = self.parts_behind(pointer) else {
            let value = self.e.b.load(pointer);
            return self.take_apart(value);
        };
        let part = |index| {
            let part = self.e.b.deref_part(pointer, index);
            self.load(part)
        };
        (0..count).flat_map(part).collect()
    }

    fn store(&mut self, pointer: Value, rest: &mut &[Value]) {
        if let Some(count) = self.parts_behind(pointer) {
            return (0..count).for_each(|index| {
                let part = self.e.b.deref_part(pointer, index);
                self.store(part, rest);
            });
        }
        let count = crate::place::pointee(self.e.b.func, pointer).components().max(1);
        let parts = rest.split_off(..count).expect("the value has the type pointed to");
        if !parts.iter().all(|&part| self.e.b.func.as_constant(part).is_some_and(Constant::is_undefined)) {
            let value = self.vector(parts);
            self.e.b.store(pointer, value);
        }
    }

    /// Leaves no projection, and no gather with four offsets.
    fn image(
        &mut self,
        data: &InstData,
        mut optional: ImageOperands,
        mut args: Vec<Values>,
        ty: &Type,
    ) -> Outcome<Values> {
        let operands = args.iter().skip(1).flatten().map(|&part| self.e.b.ty(part));
        if operands.chain([ty]).any(|ty| ty.scalar().is_some_and(|scalar| scalar.bits != 32)) {
            return unsupported("image operands that are not of 32 bits");
        }
        if optional.contains(ImageOperands::PROJECTIVE) {
            optional.remove(ImageOperands::PROJECTIVE);
            let image = self.old.ty(data.args[0]).as_image().expect("the function is valid");
            let axes = usize::from(image.dim.coordinates());
            let divisor = args[1][axes];
            args[1].truncate(axes);
            let divided = 1..2 + usize::from(optional.contains(ImageOperands::COMPARE));
            args[divided]
                .iter_mut()
                .flatten()
                .for_each(|part| *part = self.e.op(Op::FDiv, &[*part, divisor]));
        }
        let Some(position) = optional.position(ImageOperands::OFFSETS) else {
            return Ok(self.keep(data.op, Imm::Image(optional), &args, ty));
        };
        let imm = Imm::Image((optional - ImageOperands::OFFSETS) | ImageOperands::OFFSET);
        let offsets = args[2 + position].clone();
        let corner = |offset: &[Value]| {
            args[2 + position] = offset.into();
            self.keep(data.op, imm.clone(), &args, ty)[3]
        };
        Ok(offsets.chunks(2).map(corner).collect())
    }
}
