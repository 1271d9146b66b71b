//! Builds a function from operands that nobody has checked yet.
//!
//! An operation that its operands do not fit is noted and gives an undefined value, so that an
//! expansion reads as a formula and is asked once, at its end, whether all went well.

use std::cell::{Cell, RefCell};

use lanescope_ir::{
    BuiltIn, Constant, Function, Global, Imm, Inst, InstData, InstFlags, Loc, Name, Op, Region, Space, Type,
    Value, ValueDef, Values,
};
use lanescope_source::Span;
use smallvec::SmallVec;

use super::term::{Operand, Term, Terms};

pub(super) struct Emitter {
    pub func: RefCell<Function>,
    /// Given to each new instruction.
    pub span: Cell<Span>,
    pub flags: Cell<InstFlags>,
    /// The instructions so far of the innermost open region.
    current: RefCell<Vec<Inst>>,
    has_misfit: Cell<bool>,
}

impl Emitter {
    pub(super) fn new(name: Name, result: Type, span: Span) -> Emitter {
        let mut func = Function::new(name, result);
        func.span = span;
        let (flags, current, has_misfit) = Default::default();
        Emitter { func: func.into(), span: span.into(), flags, current, has_misfit }
    }

    pub(super) fn finish(self) -> Function {
        let mut func = self.func.into_inner();
        func.body.insts = self.current.into_inner();
        func
    }

    /// How many instructions there are so far.
    pub(super) fn count(&self) -> usize {
        self.func.borrow().insts.len()
    }

    pub(super) fn has_misfit(&self) -> bool {
        self.has_misfit.get()
    }

    pub(super) fn misfit(&self) -> Term<'_> {
        self.has_misfit.set(true);
        self.undefined(&Type::I32)
    }

    pub(super) fn term(&self, value: Value) -> Term<'_> {
        Term { e: self, value }
    }

    pub(super) fn param(&self, ty: Type) -> Term<'_> {
        self.term(self.func.borrow_mut().add_param(ty))
    }

    pub(super) fn constant(&self, constant: Constant) -> Term<'_> {
        self.term(self.func.borrow_mut().constant(constant))
    }

    pub(super) fn global(&self, global: &std::sync::Arc<Global>) -> Term<'_> {
        self.term(self.func.borrow_mut().global(global))
    }

    pub(super) fn undefined(&self, ty: &Type) -> Term<'_> {
        self.constant(Constant::undefined(ty))
    }

    pub(super) fn i32(&self, value: u32) -> Term<'_> {
        self.constant(Constant::i32(value))
    }

    /// A scalar or a vector with these bits in each component.
    pub(super) fn bits(&self, ty: &Type, bits: u64) -> Term<'_> {
        if ty.as_vector().is_some() { self.constant(Constant::splat(ty, bits)) } else { self.misfit() }
    }

    /// An instruction with no result so far, and with no check.
    pub(super) fn inst(&self, op: Op, imm: Imm, args: &[Term<'_>]) -> Inst {
        let (args, loc) =
            (args.iter().map(|arg| arg.value).collect(), Loc { span: self.span.get(), inlined_at: None });
        // The flag says nothing of what holds no floats.
        let computes = op.is_evaluable() || matches!(imm, Imm::Reduction(_));
        let flags = if computes { self.flags.get() } else { InstFlags::empty() };
        let (results, regions) = Default::default();
        let inst =
            self.func.borrow_mut().insts.push(InstData { op, imm, args, results, regions, flags, loc });
        self.current.borrow_mut().push(inst);
        inst
    }

    pub(super) fn add_result(&self, inst: Inst, ty: &Type) -> Term<'_> {
        let mut func = self.func.borrow_mut();
        let has_floats = |ty: &Type| ty.scalar().is_some_and(|scalar| scalar.is_float());
        if !has_floats(ty) && !func[inst].args.iter().any(|&arg| has_floats(func.ty(arg))) {
            func[inst].flags.remove(InstFlags::PRECISE);
        }
        self.term(func.add_result(inst, ty.signless()))
    }

    /// An instruction whose operands decide its type.
    pub(super) fn op(&self, op: Op, args: &[Term<'_>]) -> Term<'_> {
        self.op_with(op, Imm::None, args, None)
    }

    /// As [`Self::op`], with the type to give where the operands leave that open.
    pub(super) fn op_with(&self, op: Op, imm: Imm, args: &[Term<'_>], declared: Option<&Type>) -> Term<'_> {
        let Some(ty) = self.result_type(op, &imm, args, declared).filter(|ty| *ty != Type::Void) else {
            return self.misfit();
        };
        // Rebuilding an aggregate for each insertion would take time that grows with its size.
        let values: Values = args.iter().map(|arg| arg.value).collect();
        let known =
            ty.scalar().and_then(|_| self.func.borrow().fold(self.flags.get(), op, &imm, &values, &ty));
        known.map_or_else(|| self.add_result(self.inst(op, imm, args), &ty), |known| self.constant(known))
    }

    /// An instruction with no result.
    pub(super) fn effect(&self, op: Op, imm: Imm, args: &[Term<'_>]) {
        match self.result_type(op, &imm, args, None) {
            Some(Type::Void) => _ = self.inst(op, imm, args),
            _ => _ = self.misfit(),
        }
    }

    fn result_type(&self, op: Op, imm: &Imm, args: &[Term<'_>], declared: Option<&Type>) -> Option<Type> {
        let func = self.func.borrow();
        let types: SmallVec<[_; 4]> = args.iter().map(|arg| func.ty(arg.value)).collect();
        op.result_type(imm, &types, declared.map(Type::signless).as_ref()).filter(|_| !self.has_misfit())
    }

    /// What `build` makes keeps every bit of its result.
    pub(super) fn precisely<T>(&self, build: impl FnOnce() -> T) -> T {
        let outer = self.flags.replace(self.flags.get() | InstFlags::PRECISE);
        let built = build();
        self.flags.set(outer);
        built
    }

    pub(super) fn variable(&self, ty: &Type) -> Term<'_> {
        self.op_with(Op::Variable, Imm::None, &[], Some(&Type::pointer(Space::Function, ty.clone())))
    }

    pub(super) fn system_value(&self, built_in: BuiltIn, ty: &Type) -> Term<'_> {
        self.op_with(Op::LoadSystemValue, Imm::SystemValue(built_in), &[], Some(ty))
    }

    /// A scalar or vector may be its own only part.
    pub(super) fn construct<'e>(&'e self, ty: &Type, parts: &[Term<'e>]) -> Term<'e> {
        match parts {
            [only] if ty.as_vector().is_some() => *only,
            _ => self.op_with(Op::Construct, Imm::None, parts, Some(ty)),
        }
    }

    /// A vector of these scalars, or the only one.
    pub(super) fn vector<'e>(&'e self, components: impl IntoIterator<Item = Term<'e>>) -> Term<'e> {
        let components: Terms<'e> = components.into_iter().collect();
        match components.first() {
            Some(first) if components.len() <= 16 => {
                self.construct(&Type::vector(first.scalar(), components.len() as u8), &components)
            }
            _ => self.misfit(),
        }
    }

    pub(super) fn call(&self, callee: Name, args: &[Term<'_>], result: &Type) -> Option<Term<'_>> {
        let call = self.inst(Op::Call, Imm::Callee(callee), args);
        (*result != Type::Void).then(|| self.add_result(call, result))
    }

    /// Gives a construct its next region, which `build` fills and terminates.
    pub(super) fn region<'e, T>(
        &'e self,
        construct: Inst,
        params: &[Type],
        build: impl FnOnce(&[Term<'e>]) -> T,
    ) -> T {
        let new = |ty: &Type| {
            self.term(self.func.borrow_mut().new_value(ty.signless(), ValueDef::Param(Some(construct))))
        };
        let (params, outer): (Terms<'e>, _) = (params.iter().map(new).collect(), self.current.take());
        let built = build(&params);
        let region = Region {
            params: params.iter().map(|param| param.value).collect(),
            insts: self.current.replace(outer),
        };
        self.func.borrow_mut()[construct].regions.push(region);
        built
    }

    pub(super) fn jump(&self, op: Op, target: Inst, args: &[Term<'_>]) {
        self.inst(op, Imm::Target(target), args);
    }

    /// An `if` whose arms give the same kinds of values.
    pub(super) fn branch<'e, const N: usize>(
        &'e self,
        condition: Term<'e>,
        then: impl FnOnce() -> [Term<'e>; N],
        otherwise: impl FnOnce() -> [Term<'e>; N],
    ) -> [Term<'e>; N] {
        let branch = self.inst(Op::If, Imm::None, &[condition]);
        let arm = |values: [Term<'e>; N]| {
            self.jump(Op::Break, branch, &values);
            values
        };
        self.region(branch, &[], |_| arm(then()));
        self.region(branch, &[], |_| arm(otherwise())).map(|value| self.add_result(branch, &value.ty()))
    }

    pub(super) fn when<'e>(&'e self, condition: Term<'e>, then: impl FnOnce()) {
        let then = || {
            then();
            []
        };
        self.branch(condition, then, || []);
    }

    /// Takes values through `turn` for as long as they pass `test`.
    pub(super) fn repeat_while<'e, const N: usize>(
        &'e self,
        first: [Term<'e>; N],
        test: impl FnOnce([Term<'e>; N]) -> Term<'e>,
        turn: impl FnOnce([Term<'e>; N]) -> [Term<'e>; N],
    ) -> [Term<'e>; N] {
        let (looping, types) = (self.inst(Op::Loop, Imm::None, &first), first.map(Term::ty));
        self.region(looping, &types, |params| {
            let values = std::array::from_fn(|n| params[n]);
            let exit = self.inst(Op::If, Imm::None, &[test(values)]);
            self.region(exit, &[], |_| self.jump(Op::Break, exit, &[]));
            self.region(exit, &[], |_| self.jump(Op::Break, looping, &values));
            self.jump(Op::Continue, looping, &turn(values));
        });
        self.region(looping, &types, |params| self.jump(Op::Repeat, looping, params));
        types.map(|ty| self.add_result(looping, &ty))
    }

    /// Runs `turn` for each unsigned index from `first`, in steps, that is below `end`.
    pub(super) fn for_each<'e>(
        &'e self,
        first: Term<'e>,
        end: Term<'e>,
        step: impl Operand<'e>,
        turn: impl FnOnce(Term<'e>),
    ) {
        let turn = |[index]: [Term<'e>; 1]| {
            turn(index);
            [index + step]
        };
        self.repeat_while([first], |[index]| index.below(end), turn);
    }
}
