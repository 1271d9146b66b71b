//! Variables and their parts: finding them once, then reading or writing them.

use lanescope_ir::{
    Constant, Decoration, Global, Imm, Indices, InstFlags, Op, Scalar, Space, Type, Value, ValueDef,
};

use super::{Lowerer, Slot};
use crate::emit::{aggregates, builtins};
use crate::hir::{Binding, Expr, ExprKind, Variable};
use crate::syntax::keywords::Words;

/// What an expression reaches, with its indices evaluated.
pub(super) enum Access {
    Value(Value),
    Pointer(Value),
    /// Some components of the scalar or vector pointed to, which has this GLSL type.
    Components(Value, Indices, Type),
}

impl Lowerer<'_> {
    pub(super) fn access(&mut self, expr: &Expr) -> Access {
        match &expr.kind {
            _ if super::heaps::is_entry(expr) => Access::Pointer(self.heap_entry(expr, None)),
            ExprKind::Deref(descriptor, referent) if referent.space != Space::Physical => {
                Access::Pointer(self.heap_entry(descriptor, Some(referent)))
            }
            ExprKind::Variable(variable) => {
                self.b.loc.span = expr.span;
                self.variable(variable)
            }
            ExprKind::Field(base, index) => {
                let base = self.access(base);
                self.b.loc.span = expr.span;
                match base {
                    Access::Pointer(pointer) => {
                        Access::Pointer(self.derive(pointer, Op::DerefMember, Imm::index(*index), &[pointer]))
                    }
                    Access::Value(whole) | Access::Components(whole, ..) => {
                        Access::Value(self.b.extract(whole, *index))
                    }
                }
            }
            ExprKind::Swizzle(base, picks) => {
                let access = self.access(base);
                self.b.loc.span = expr.span;
                self.pick(access, picks, &base.ty)
            }
            ExprKind::Index(base, index) => self.index(base, index, expr),
            ExprKind::Deref(reference, referent) => {
                let reference = self.value(reference);
                self.b.loc.span = expr.span;
                let address = self.b.extract(reference, 0);
                let block = self.b.typed(
                    Op::DerefCast,
                    Imm::None,
                    &[address],
                    &Type::pointer(Space::Physical, referent.stored.clone()),
                );
                self.alignments.insert(block, referent.align);
                Access::Pointer(block)
            }
            ExprKind::NonUniform(inner) => {
                let access = self.access(inner);
                if let Access::Value(value) | Access::Pointer(value) = access
                    && is_descriptor(&inner.ty)
                {
                    self.mark_non_uniform(value);
                }
                access
            }
            _ => Access::Value(self.value(expr)),
        }
    }

    pub(super) fn variable(&mut self, variable: &Variable) -> Access {
        match &variable.binding {
            Binding::Constant(constant) => Access::Value(self.b.constant(constant.clone())),
            Binding::Local(id) => match self.locals[*id] {
                Some(Slot::Value(value)) => Access::Value(value),
                _ => Access::Pointer(self.declare(*id)),
            },
            Binding::Global(global) => Access::Pointer(self.global(global)),
            Binding::Member(block, index) => {
                let block = self.global(block);
                Access::Pointer(self.b.deref_part(block, *index))
            }
            // Only its entries have values, and naming the whole does nothing.
            Binding::Heap(..) => Access::Value(self.b.i32(0)),
            Binding::SystemValue(built_in) => {
                Access::Value(builtins::system_value(&mut self.b, *built_in, &variable.ty))
            }
        }
    }

    fn pick(&mut self, base: Access, picks: &[u32], ty: &Type) -> Access {
        match base {
            Access::Value(value) => Access::Value(self.b.swizzle(value, picks)),
            Access::Pointer(pointer) => Access::Components(pointer, picks.into(), ty.clone()),
            Access::Components(pointer, earlier, ty) => {
                Access::Components(pointer, picks.iter().map(|&pick| earlier[pick as usize]).collect(), ty)
            }
        }
    }

    fn index(&mut self, base: &Expr, index: &Expr, whole: &Expr) -> Access {
        let (access, mut position) = (self.access(base), self.value(index));
        self.b.loc.span = whole.span;
        // SPIR-V reads every index as signed.
        if index.ty.scalar().is_some_and(|scalar| !scalar.is_signed() && scalar.bits < 32) {
            position = self.b.convert(Op::U2U, position, &Type::I32);
        }
        let known = self
            .b
            .func
            .as_uint(position)
            .map(|position| position as u32)
            .filter(|&position| Some(position) < base.ty.part_count());
        let is_vector = base.ty.as_vector().is_some();
        let pointer = match (access, known) {
            (access, Some(known)) if is_vector => return self.pick(access, &[known], &base.ty),
            (Access::Value(value), Some(known)) => return Access::Value(self.b.extract(value, known)),
            (Access::Value(vector), None) if is_vector => {
                return Access::Value(self.b.op(Op::ExtractDynamic, &[vector, position]));
            }
            (Access::Value(value), None) => self.in_memory(value, &base.ty),
            (Access::Pointer(pointer), _) => pointer,
            (Access::Components(pointer, _, Type::Scalar(_)), _) => return Access::Pointer(pointer),
            (Access::Components(pointer, picks, _), _) => {
                let picks = Constant::from_components(
                    &Type::Vector(Scalar::I32, picks.len() as u8),
                    picks.iter().copied().map(u64::from),
                );
                let picks = self.b.constant(picks);
                position = self.b.op(Op::ExtractDynamic, &[picks, position]);
                pointer
            }
        };
        let element = self.derive(pointer, Op::DerefIndex, Imm::None, &[pointer, position]);
        if self.body.has_non_uniform
            && is_descriptor(&base.ty)
            && self.space_of(pointer) != Space::Input
            && is_non_uniform(index)
        {
            self.mark_non_uniform(element);
        }
        Access::Pointer(element)
    }

    /// A pointer to a value that is indexed at run time. A constant becomes a table that all functions share.
    fn in_memory(&mut self, value: Value, ty: &Type) -> Value {
        let Some(constant) = self.b.func.as_constant(value).cloned() else {
            return aggregates::spill(&mut self.b, value);
        };
        let table = Global {
            name: format!("table.{:016x}", constant.digest()).into(),
            is_anonymous: false,
            space: Space::Private,
            ty: ty.clone(),
            decorations: [(Decoration::NonWritable, None)].into_iter().collect(),
            initializer: Some(constant),
        };
        self.b.func.global(&table.into())
    }

    fn space_of(&self, pointer: Value) -> Space {
        self.b.ty(pointer).as_pointer().map_or(Space::Function, |to| to.space)
    }

    /// A pointer to what an expression names, which the checker found to be a scalar or an array in memory.
    pub(super) fn pointer_to(&mut self, expr: &Expr) -> Value {
        match self.access(expr) {
            Access::Components(pointer, picks, Type::Vector(..)) => self.component(pointer, picks[0]),
            Access::Value(pointer) | Access::Pointer(pointer) | Access::Components(pointer, ..) => pointer,
        }
    }

    fn component(&mut self, vector: Value, index: u32) -> Value {
        let index = self.b.i32(index);
        self.derive(vector, Op::DerefIndex, Imm::None, &[vector, index])
    }

    pub(super) fn read(&mut self, access: &Access, expr: &Expr) -> Value {
        self.b.loc.span = expr.span;
        match access {
            Access::Value(value) => *value,
            Access::Pointer(pointer) => self.load(*pointer, &expr.ty),
            // Another invocation may be writing the other components.
            Access::Components(pointer, picks, Type::Vector(..))
                if picks.len() == 1
                    && matches!(
                        self.space_of(*pointer),
                        Space::Storage | Space::Physical | Space::Shared | Space::TaskPayload
                    ) =>
            {
                let component = self.component(*pointer, picks[0]);
                self.load(component, &expr.ty)
            }
            Access::Components(pointer, picks, ty) => {
                let whole = self.load(*pointer, ty);
                self.b.swizzle(whole, picks)
            }
        }
    }

    fn load(&mut self, pointer: Value, ty: &Type) -> Value {
        let pointer = self.aligned(pointer);
        self.as_uniform_as(pointer, |lowerer| aggregates::load(&mut lowerer.b, pointer, ty))
    }

    fn store(&mut self, pointer: Value, value: Value) {
        let pointer = self.aligned(pointer);
        self.as_uniform_as(pointer, |lowerer| aggregates::store(&mut lowerer.b, pointer, value));
    }

    pub(super) fn write(&mut self, access: &Access, target: &Expr, value: Value) {
        if self.is_precise(target) {
            self.precise.push(value);
        }
        match access {
            Access::Value(_) => unreachable!("the checker lets only variables be written"),
            Access::Pointer(pointer) | Access::Components(pointer, _, Type::Scalar(_)) => {
                self.store(*pointer, value)
            }
            Access::Components(pointer, picks, ty) if picks.len() == ty.components() => {
                let in_order: Indices = (0..picks.len() as u32)
                    .filter_map(|slot| picks.iter().position(|&pick| pick == slot))
                    .map(|n| n as u32)
                    .collect();
                let whole = self.b.swizzle(value, &in_order);
                self.store(*pointer, whole);
            }
            // Nobody else sees these, so the components that stay may be written again.
            Access::Components(pointer, picks, ty)
                if picks.len() > 1 && matches!(self.space_of(*pointer), Space::Function | Space::Private) =>
            {
                let count = ty.components() as u32;
                let source =
                    |slot| picks.iter().position(|&pick| pick == slot).map_or(slot, |n| count + n as u32);
                let old = self.b.load(*pointer);
                let new = self.b.op_with(
                    Op::Swizzle,
                    Imm::Indices((0..count).map(source).collect()),
                    &[old, value],
                );
                self.b.store(*pointer, new);
            }
            Access::Components(pointer, picks, _) => {
                for (n, &pick) in (0..).zip(picks) {
                    let (component, part) = (self.component(*pointer, pick), self.b.extract(value, n));
                    self.store(component, part);
                }
            }
        }
    }

    /// Says how a place behind a reference is aligned, which lets a device move it and its neighbours in one piece.
    fn aligned(&mut self, pointer: Value) -> Value {
        let Some(&block) = self.alignments.get(&self.b.func.root_pointer(pointer)) else { return pointer };
        let (mut multiples, mut place) = (block, pointer);
        while let Some(step) = self.b.func.producer(place).filter(|step| step.op.is_deref()) {
            place = step.args[0];
            let offset = match self.b.ty(place).as_pointer().map(|to| &to.pointee) {
                Some(Type::Struct(outer)) => {
                    outer.members[step.imm.indices()[0] as usize].decorations.get(Decoration::Offset)
                }
                Some(Type::Array(array)) => array.stride,
                _ => None,
            };
            multiples |= offset.unwrap_or(1);
        }
        let access =
            lanescope_ir::Access { alignment: Some(1 << multiples.trailing_zeros()), ..Default::default() };
        self.b.op_with(Op::DerefAccess, Imm::Access(access), &[pointer])
    }

    fn derive(&mut self, pointer: Value, op: Op, imm: Imm, args: &[Value]) -> Value {
        self.as_uniform_as(pointer, |lowerer| lowerer.b.op_with(op, imm, args))
    }

    /// What `build` makes is non-uniform if the descriptor behind `pointer` is.
    fn as_uniform_as<T>(&mut self, pointer: Value, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.b.flags;
        self.b.flags.set(InstFlags::NON_UNIFORM, self.is_marked_non_uniform(pointer));
        let built = build(self);
        self.b.flags = outer;
        built
    }

    pub(super) fn is_marked_non_uniform(&self, value: Value) -> bool {
        self.body.has_non_uniform
            && self.b.func.producer(value).is_some_and(|inst| inst.flags.contains(InstFlags::NON_UNIFORM))
    }

    pub(super) fn mark_non_uniform(&mut self, value: Value) {
        if let ValueDef::Result(inst) = self.b.func[value].def {
            self.b.func[inst].flags |= InstFlags::NON_UNIFORM;
        }
    }
}

fn is_descriptor(ty: &Type) -> bool {
    let element = ty.without_arrays();
    element.is_handle() || element.as_struct().is_some_and(|structure| structure.is_block)
}

fn is_non_uniform(index: &Expr) -> bool {
    index.contains(&|part| match &part.kind {
        ExprKind::Variable(variable) => variable.words.contains(Words::NON_UNIFORM),
        other => matches!(other, ExprKind::NonUniform(_)),
    })
}
