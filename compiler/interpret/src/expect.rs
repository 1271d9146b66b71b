//! The expectations of a shader's tests. One that fails is a fault, which the run goes on from.

use lanescope_ir::{Expectation, Function, InstData, Opaque, OpaqueOperand, Scalar};
use lanescope_resources::{BRIEF, show_value};
use lanescope_source::{Code, Diagnostic, Severity};

use crate::machine::Machine;

impl Machine {
    pub(crate) fn expect(
        &mut self,
        (func, inst): (&Function, &InstData),
        opaque: &Opaque,
        expectation: Expectation,
        lane: usize,
    ) {
        let holds = self.frame.scalar(inst.args[0], lane);
        if self.is_helper(lane) {
            return;
        }
        self.warn_if_tainted(holds.taint, inst, lane);
        if { holds.bits } != 0 {
            return;
        }
        self.fault((Code::FailedExpectation, inst.loc.span), lane, |this, blank| {
            let shown = |n: usize| {
                let Some(&value) = inst.args.get(n) else { return String::new() };
                let is_signed = opaque.operands.get(n) == Some(&OpaqueOperand::Value { signed: true });
                let signed = func.ty(value).scalar().filter(|scalar| is_signed && scalar.is_int());
                let ty = signed.map_or_else(
                    || func.ty(value).clone(),
                    |it| func.ty(value).with_scalar(Scalar::signed(it.bits)),
                );
                let (words, layout) = (this.frame.get(value, lane), this.frame.layout(value));
                show_value(&ty, 0, BRIEF, &mut |path| Some(words.get(layout.word_at(path))?.bits))
            };
            let message = match expectation {
                Expectation::Holds => "this is expected to hold, and does not".into(),
                Expectation::Equal => format!("got {}, and {} is expected", shown(1), shown(2)),
                Expectation::Near => {
                    format!("got {}, and {} is expected, within {}", shown(1), shown(2), shown(3))
                }
            };
            let fault = Diagnostic { message, severity: Severity::Error, ..blank };
            let stack = this.call_stack(this.subgroup()).into_iter().skip(1);
            let fault =
                stack.fold(fault, |fault, call| fault.with_label(call.loc().span, "called from here"));
            if this.entry().stage.has_workgroups() && this.lanes() > 1 {
                fault.with_note(this.first_in(lane))
            } else {
                fault
            }
        });
    }
}
