//! Appends instructions to a function, inferring their types and folding what is constant.
//!
//! Operands that do not fit an opcode are a bug in the caller, and panic.

use smallvec::SmallVec;

use crate::Name;
use crate::constant::Constant;
use crate::function::{Function, InstData, InstFlags, Loc, Region, Value, ValueDef, Values};
use crate::immediate::{Imm, Inst};
use crate::op::Op;
use crate::types::{Space, Type};

pub struct Builder<'f> {
    pub func: &'f mut Function,
    /// Given to each new instruction.
    pub loc: Loc,
    pub flags: InstFlags,
    /// The instructions so far of the innermost open region.
    pub(crate) current: Vec<Inst>,
    /// For each region entered: its construct, its parameters, and the region around it.
    open: Vec<(Inst, Vec<Value>, Vec<Inst>)>,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function) -> Self {
        Builder {
            func,
            loc: Loc::default(),
            flags: InstFlags::empty(),
            current: Vec::new(),
            open: Vec::new(),
        }
    }

    /// Makes what was built the function's body.
    pub fn finish(self) {
        self.func.body.insts = self.current;
    }

    /// What was built, for the caller to place.
    pub fn into_insts(self) -> Vec<Inst> {
        self.current
    }

    pub fn ty(&self, value: Value) -> &Type {
        self.func.ty(value)
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.func.constant(constant)
    }

    pub fn i32(&mut self, value: u32) -> Value {
        self.constant(Constant::i32(value))
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Constant::bool(value))
    }

    /// An instruction with no immediate, whose operands decide its type.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.op_with(op, Imm::None, args)
    }

    pub fn op_with(&mut self, op: Op, imm: Imm, args: &[Value]) -> Value {
        let types: SmallVec<[_; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        let ty = op.result_type(&imm, &types, None).unwrap_or_else(|| panic!("`{}` of {types:?}", op.name()));
        drop(types);
        self.typed(op, imm, args, &ty)
    }

    /// An instruction that gives the signless form of `ty`.
    pub fn typed(&mut self, op: Op, imm: Imm, args: &[Value], ty: &Type) -> Value {
        let ty = ty.signless();
        if let Some(constant) = self.func.fold(self.flags, op, &imm, args, &ty) {
            return self.constant(constant);
        }
        let inst = self.inst(op, imm, args);
        self.func.add_result(inst, ty)
    }

    /// An instruction with no result so far.
    pub fn inst(&mut self, op: Op, imm: Imm, args: &[Value]) -> Inst {
        let (flags, loc) = (self.flags, self.loc);
        let data = InstData {
            op,
            imm,
            args: Values::from_slice(args),
            results: Values::new(),
            regions: Vec::new(),
            flags,
            loc,
        };
        let inst = self.func.insts.push(data);
        self.current.push(inst);
        inst
    }

    /// Places an instruction that the function already has.
    pub fn push(&mut self, inst: Inst) {
        self.current.push(inst);
    }

    /// Whether the open region has its terminator.
    pub fn is_terminated(&self) -> bool {
        self.current.last().is_some_and(|&last| self.func[last].op.is_terminator())
    }

    /// Opens the next region of a construct and gives its parameters.
    pub fn enter(&mut self, construct: Inst, params: &[Type]) -> Values {
        let params: Values = params
            .iter()
            .map(|ty| self.func.new_value(ty.clone(), ValueDef::Param(Some(construct))))
            .collect();
        self.open.push((construct, params.to_vec(), std::mem::take(&mut self.current)));
        params
    }

    /// Closes the region that [`Builder::enter`] opened last.
    pub fn leave(&mut self) {
        let (construct, params, outer) = self.open.pop().expect("a region is open");
        let insts = std::mem::replace(&mut self.current, outer);
        self.func[construct].regions.push(Region { params, insts });
    }

    pub fn jump(&mut self, op: Op, target: Inst, args: &[Value]) {
        self.inst(op, Imm::Target(target), args);
    }

    /// An `if` whose arms each give one value.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let branch = self.inst(Op::If, Imm::None, &[condition]);
        let value = self.arm(branch, then);
        self.arm(branch, otherwise);
        self.func.add_result(branch, self.ty(value).clone())
    }

    fn arm(&mut self, branch: Inst, build: impl FnOnce(&mut Self) -> Value) -> Value {
        self.enter(branch, &[]);
        let value = build(self);
        self.jump(Op::Break, branch, &[value]);
        self.leave();
        value
    }

    /// Takes a jump out of the open region if `condition` equals `when`, and goes on otherwise.
    pub fn jump_if(&mut self, condition: Value, when: bool, op: Op, target: Inst, args: &[Value]) {
        let branch = self.inst(Op::If, Imm::None, &[condition]);
        for arm in [true, false] {
            self.enter(branch, &[]);
            if arm == when {
                self.jump(op, target, args)
            } else {
                self.jump(Op::Break, branch, &[])
            }
            self.leave();
        }
    }

    /// Gives the result, unless its type is void.
    pub fn call(&mut self, callee: &Name, args: &[Value], result: &Type) -> Option<Value> {
        let call = self.inst(Op::Call, Imm::Callee(callee.clone()), args);
        (*result != Type::Void).then(|| self.func.add_result(call, result.signless()))
    }

    /// A pointer to a new local variable.
    pub fn variable(&mut self, ty: &Type) -> Value {
        self.typed(Op::Variable, Imm::None, &[], &Type::pointer(Space::Function, ty.clone()))
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        self.op(Op::LoadDeref, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.inst(Op::StoreDeref, Imm::None, &[pointer, value]);
    }

    /// A pointer to one component, column, element or member.
    pub fn deref_part(&mut self, pointer: Value, index: u32) -> Value {
        if self.ty(pointer).as_pointer().is_some_and(|to| to.pointee.as_struct().is_some()) {
            return self.op_with(Op::DerefMember, Imm::index(index), &[pointer]);
        }
        let index = self.i32(index);
        self.op(Op::DerefIndex, &[pointer, index])
    }

    /// One part of a composite. A scalar is its own only part.
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        match self.ty(whole) {
            Type::Scalar(_) => whole,
            _ => self.op_with(Op::Extract, Imm::index(index), &[whole]),
        }
    }

    /// A composite from its parts. A scalar or vector may be its own only part.
    pub fn construct(&mut self, ty: &Type, parts: &[Value]) -> Value {
        match parts {
            [only] if ty.as_vector().is_some() => *only,
            _ => self.typed(Op::Construct, Imm::None, parts, ty),
        }
    }

    /// A vector of `count` copies of a scalar. A vector stays as it is.
    pub fn splat(&mut self, value: Value, count: usize) -> Value {
        let &Type::Scalar(scalar) = self.ty(value) else { return value };
        self.construct(&Type::vector(scalar, count as u8), &Values::from_elem(value, count))
    }

    /// One or more components of a scalar or a vector.
    pub fn swizzle(&mut self, value: Value, components: &[u32]) -> Value {
        match (self.ty(value), components) {
            (Type::Scalar(_), _) => self.splat(value, components.len()),
            (_, &[only]) => self.extract(value, only),
            (ty, _) if components.iter().copied().eq(0..ty.components() as u32) => value,
            _ => self.op_with(Op::Swizzle, Imm::Indices(components.into()), &[value]),
        }
    }

    /// A conversion or a bit cast, unless the value has that type already.
    pub fn convert(&mut self, op: Op, value: Value, ty: &Type) -> Value {
        if *self.ty(value) == ty.signless() { value } else { self.typed(op, Imm::None, &[value], ty) }
    }
}
