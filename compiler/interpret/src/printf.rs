//! The opaque instructions that the interpreter runs: `debugPrintfEXT`, and the way to the others.

use lanescope_ir::{Expectation, Function, InstData, Opaque, OpaqueOperand};
use lanescope_resources::Stop;
use lanescope_resources::printf::{expand, steps_to_hold};

use crate::frame::Taint;
use crate::machine::{Machine, unsupported};

impl Machine {
    pub(crate) fn opaque(
        &mut self,
        func: &Function,
        inst: &InstData,
        opaque: &Opaque,
        lanes: &[usize],
    ) -> Result<(), Stop> {
        if let Some(expectation) = Expectation::of(opaque).filter(|_| !inst.args.is_empty()) {
            lanes.iter().for_each(|&lane| self.expect((func, inst), opaque, expectation, lane));
            return Ok(());
        }
        let format = match (opaque.set.as_deref(), opaque.operands.first()) {
            (Some("NonSemantic.DebugPrintf"), Some(OpaqueOperand::String(format))) => format,
            (Some("OpenCL.std"), Some(OpaqueOperand::String(format))) => {
                lanes.iter().for_each(|&lane| self.kernel_printf(func, inst, opaque, format, lane));
                return Ok(());
            }
            _ => return Err(unsupported(inst, opaque.describe())),
        };
        for &lane in lanes {
            if self.is_helper(lane) {
                continue;
            }
            self.gather(&inst.args, lane);
            self.warn_if_tainted(Taint::of(&self.scratch), inst, lane);
            let message = expand(format, self.printed_arguments(func, inst, opaque, lane), ", ");
            let ending = if message.ends_with('\n') { "" } else { "\n" };
            self.hold_message(lane, &(message + ending));
        }
        Ok(())
    }

    pub(crate) fn hold_message(&mut self, lane: usize, message: &str) {
        self.workgroup.charge(steps_to_hold(message.len()));
        self.printed.entry(lane).or_default().push_str(message);
    }
}
