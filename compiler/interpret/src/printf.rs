//! `debugPrintfEXT`, the one opaque instruction of a shader that the interpreter runs.

use lanescope_ir::{Function, InstData, Opaque, OpaqueOperand, Scalar};
use lanescope_resources::Stop;
use lanescope_resources::printf::{Argument, expand, steps_to_hold};

use crate::frame::Doubt;
use crate::machine::{Machine, unsupported};

impl Machine<'_> {
    pub(super) fn opaque(
        &mut self,
        func: &Function,
        inst: &InstData,
        opaque: &Opaque,
        lanes: &[usize],
    ) -> Result<(), Stop> {
        let format = match (opaque.set.as_deref(), opaque.operands.first()) {
            (Some("NonSemantic.DebugPrintf"), Some(OpaqueOperand::String(format))) => format,
            (Some("OpenCL.std"), Some(OpaqueOperand::String(format))) => {
                lanes.iter().for_each(|&lane| self.kernel_printf(func, inst, opaque, format, lane));
                return Ok(());
            }
            _ => return Err(unsupported(inst, opaque.describe())),
        };
        for &lane in lanes {
            self.gather(&inst.args, lane);
            self.rely_on(Doubt::of(&self.scratch), inst, lane);
            let arguments = inst.args.iter().map(|&arg| Argument {
                scalar: func.ty(arg).scalar().unwrap_or(Scalar::I64),
                components: self.frame.get(arg, lane).iter().map(|word| word.bits).collect(),
                text: None,
            });
            let message = expand(format, arguments, ", ");
            let ending = if message.ends_with('\n') { "" } else { "\n" };
            self.hold_message(lane, &(message + ending));
        }
        Ok(())
    }

    pub(super) fn hold_message(&mut self, lane: usize, message: &str) {
        self.steps_left = self.steps_left.saturating_sub(steps_to_hold(message.len()));
        self.printed.entry(lane).or_default().push_str(message);
    }
}
