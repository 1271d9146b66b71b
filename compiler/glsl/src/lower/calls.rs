//! Calls. An `out` or `inout` argument goes through a temporary, which is copied back afterwards.

use lanescope_ir::{Case, Imm, Name, Op, Type, Value, Values};
use smallvec::SmallVec;

use super::Lowerer;
use super::places::Access;
use crate::builtins::overload::Passing;
use crate::check::decorations;
use crate::emit::builtins::Lowering;
use crate::emit::{Operand, aggregates, builtins, convert};
use crate::hir::{Call, Callee, Expr, Storage};
use crate::syntax::keywords::Words;
use crate::types::contains_handle;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, call: &Call, whole: &Expr) -> Option<Value> {
        if let (Callee::Builtin(lowering), Some(Passing::Interpolant)) =
            (&call.callee, call.args.first().map(|(param, _)| param.passing))
        {
            return self.interpolate(lowering, call, whole);
        }
        let mut operands = SmallVec::<[Operand<'_>; 4]>::new();
        let mut results = Vec::new();
        for (param, arg) in &call.args {
            let value = match param.passing {
                Passing::In if contains_handle(&arg.ty) && !matches!(call.callee, Callee::Builtin(_)) => {
                    let pointer = self.pointer_to(arg);
                    if param.words.contains(Words::NON_UNIFORM) {
                        self.mark_non_uniform(pointer);
                    }
                    pointer
                }
                Passing::In | Passing::Constant => self.value(arg),
                Passing::Reference if arg.root().is_some_and(|root| root.storage == Storage::Const) => {
                    let value = self.value(arg);
                    aggregates::spill(&mut self.b, value)
                }
                Passing::Atomic | Passing::Interpolant | Passing::Reference => self.pointer_to(arg),
                Passing::Payload | Passing::CallableData | Passing::HitObjectAttributes => {
                    self.pointer_to(arg)
                }
                Passing::Out | Passing::InOut => {
                    let access = self.access(arg);
                    let temporary = self.b.variable(&param.ty);
                    self.b.func[temporary].name = arg.root().map(|root| root.name.clone());
                    self.b.func.decorate(temporary, decorations(param.words & Words::RELAXED));
                    if param.passing == Passing::InOut {
                        let value = self.read(&access, arg);
                        self.b.store(temporary, value);
                    }
                    results.push((access, temporary, param, arg));
                    temporary
                }
            };
            operands.push(Operand { value, ty: if arg.ty.is_handle() { &arg.ty } else { &param.ty } });
        }
        self.b.loc.span = whole.span;
        let values = || operands.iter().map(|operand| operand.value).collect::<Values>();
        let result = self.with_precision(whole.precision, &whole.ty, |this| match &call.callee {
            Callee::Builtin(lowering) => builtins::call(&mut this.b, lowering, &operands, &whole.ty),
            Callee::User(symbol, _) => this.b.call(symbol, &values(), &whole.ty),
            Callee::Subroutine(ty) => this.call_subroutine(ty, operands[0].value, &values()[1..], &whole.ty),
        });
        for (access, temporary, param, arg) in results {
            self.b.loc.span = arg.span;
            let value = self.b.load(temporary);
            let value = arg
                .ty
                .scalar()
                .map_or(value, |scalar| convert(&mut self.b, Operand { value, ty: &param.ty }, scalar));
            self.write(&access, arg, value);
        }
        result
    }

    /// OpenGL refuses an index of the wrong type, so the last function takes every other index too.
    fn call_subroutine(&mut self, ty: &Name, index: Value, args: &[Value], result: &Type) -> Option<Value> {
        let Some(choices) = self.adjustments().subroutines.get(ty) else {
            // Linking reports this, as another file of the program may have the functions.
            return self.b.call(ty, args, result);
        };
        let case = |(position, (index, _)): (usize, &(u32, Name))| Case {
            values: vec![(*index).into()],
            is_default: position + 1 == choices.len(),
        };
        let switch = self.b.inst(
            Op::Switch,
            Imm::Cases(choices.iter().enumerate().map(case).collect(), None),
            &[index],
        );
        for (_, symbol) in choices {
            self.b.enter(switch, &[]);
            let value = self.b.call(symbol, args, result);
            self.b.jump(Op::Break, switch, value.as_slice());
            self.b.leave();
        }
        (*result != Type::Void).then(|| self.b.func.add_result(switch, result.signless()))
    }

    /// `interpolateAt...` of some components is those components of the interpolated whole.
    fn interpolate(&mut self, lowering: &Lowering, call: &Call, whole: &Expr) -> Option<Value> {
        let ((_, input), rest) = call.args.split_first()?;
        let (pointer, picks, ty) = match self.access(input) {
            Access::Components(pointer, picks, ty) => (pointer, Some(picks), ty),
            Access::Value(pointer) | Access::Pointer(pointer) => (pointer, None, input.ty.clone()),
        };
        let mut operands = vec![Operand { value: pointer, ty: &ty }];
        operands.extend(rest.iter().map(|(_, arg)| Operand { value: self.value(arg), ty: &arg.ty }));
        self.b.loc.span = whole.span;
        let value = builtins::call(&mut self.b, lowering, &operands, &ty)?;
        Some(picks.map_or(value, |picks| self.b.swizzle(value, &picks)))
    }
}
