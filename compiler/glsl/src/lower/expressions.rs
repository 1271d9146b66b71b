//! Expressions become values, with operands evaluated left to right.

use cranelift_entity::EntityRef;
use lanescope_ir::{Imm, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Lowerer;
use crate::emit::{Operand, emit, vendor};
use crate::hir::{Binding, Expr, ExprKind};
use crate::precision::Precision;
use crate::syntax::keywords::Words;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        self.evaluate(expr).expect("the checker lets no void expression be an operand")
    }

    /// An expression whose value goes unused.
    pub(super) fn effects(&mut self, expr: &Expr) {
        // A bare name may stand for something that has no value as a whole, such as a block.
        if super::heaps::is_container(expr) {
            return expr.path().for_each(|step| {
                if let ExprKind::Index(_, index) = &step.kind {
                    self.effects(index);
                }
            });
        }
        if expr.storage().is_some() { _ = self.access(expr) } else { _ = self.evaluate(expr) }
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Constant(constant) => Some(self.b.constant(constant.clone())),
            ExprKind::Variable(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Swizzle(..)
            | ExprKind::Deref(..)
            | ExprKind::NonUniform(_) => {
                let access = self.access(expr);
                Some(self.read(&access, expr))
            }
            ExprKind::Apply(operation, operands) => {
                let operands: SmallVec<[_; 4]> = operands
                    .iter()
                    .map(|operand| Operand { value: self.value(operand), ty: &operand.ty })
                    .collect();
                self.b.loc.span = expr.span;
                let result = self.with_precision(expr.precision, &expr.ty, |this| {
                    emit(&mut this.b, operation, &operands, &expr.ty)
                })?;
                // A combined sampler is as non-uniform as its parts.
                if expr.ty.is_handle()
                    && operands.iter().any(|operand| self.is_marked_non_uniform(operand.value))
                {
                    self.mark_non_uniform(result);
                }
                Some(result)
            }
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::Conditional(operands) => self.conditional(operands, expr),
            ExprKind::Comma(first, second) => {
                self.effects(first);
                self.evaluate(second)
            }
            ExprKind::Assign(target, value) => {
                let (access, value) = (self.access(target), self.value(value));
                self.b.loc.span = expr.span;
                self.write(&access, target, value);
                Some(value)
            }
            ExprKind::Update { target, operation, operand, gives_old_value } => {
                let (access, value) = (self.access(target), self.value(operand));
                let old = self.read(&access, target);
                self.b.loc.span = expr.span;
                let operands = [Operand { value: old, ty: &target.ty }, Operand { value, ty: &operand.ty }];
                let precision = Precision::highest([&**target, operand]);
                let new = self.with_precision(precision, &expr.ty, |this| {
                    emit(&mut this.b, operation, &operands, &expr.ty)
                })?;
                self.write(&access, target, new);
                Some(if *gives_old_value { old } else { new })
            }
            ExprKind::Length(array) => {
                let member = self.pointer_to(array);
                let block = self.b.func.producer(member)?.args[0];
                self.b.loc.span = expr.span;
                if expr.ty == Type::S32 {
                    return Some(self.b.op(Op::ArrayLength, &[block]));
                }
                vendor::wide_array_length(&mut self.b, block)
            }
        }
    }

    /// Relaxes the steps of one operation that compute the kind of number that it gives, if its precision
    /// allows that. The writer tells the precision of what only moves values.
    pub(super) fn with_precision<T>(
        &mut self,
        precision: Precision,
        ty: &Type,
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (earlier, flags) = (self.b.func.insts.len(), precision.flags(ty));
        let built = build(self);
        let (func, scalar) = (&mut *self.b.func, ty.signless().scalar());
        for inst in (earlier..func.insts.len()).take_while(|_| !flags.is_empty()).map(Inst::new) {
            let computes =
                |&result: &Value| func.ty(result).scalar() == scalar && !func[inst].op.only_moves();
            if func[inst].results.first().is_some_and(computes) {
                func[inst].flags |= flags;
            }
        }
        built
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3], whole: &Expr) -> Option<Value> {
        let condition = self.value(condition);
        self.b.loc.span = whole.span;
        let branch = self.b.inst(Op::If, Imm::None, &[condition]);
        for arm in [then, otherwise] {
            self.b.enter(branch, &[]);
            let value = self.evaluate(arm);
            self.b.loc.span = arm.span;
            self.b.jump(Op::Break, branch, value.as_slice());
            self.b.leave();
        }
        (whole.ty != Type::Void).then(|| self.b.func.add_result(branch, whole.ty.signless()))
    }

    /// Whether what is assigned to `target` must be computed exactly as written.
    pub(super) fn is_precise(&self, target: &Expr) -> bool {
        let Some(root) = target
            .root()
            .filter(|_| target.ty.contains(&|part| part.scalar().is_some_and(|scalar| scalar.is_float())))
        else {
            return false;
        };
        let is_declared_so = match root.binding {
            Binding::Local(id) => self.body.locals[id].words.contains(Words::PRECISE),
            _ => {
                root.words.contains(Words::PRECISE)
                    || root.part().is_some_and(|part| self.adjustments().has(&part, Words::PRECISE))
            }
        };
        is_declared_so
            || (root.ty.without_arrays().as_struct().is_some() && self.adjustments().has_precise_members)
    }
}
