//! Which instructions may run where the source would not have run them, and at what cost.

use lanescope_ir::{Attributes, Constant, Function, InstData, InstFlags, Op, OpClass, Space, Value};
use rustc_hash::FxHashSet;

use super::place::{Place, pointee};
use crate::edit::contents;

pub(crate) struct Speculation {
    /// The variables that every invocation reads. Another buffer need not be bound.
    always_read: FxHashSet<Value>,
}

impl Speculation {
    pub(crate) fn of(func: &Function) -> Speculation {
        let leaves = |inst: &InstData| inst.op.is_terminator() && inst.imm.target().is_none();
        let always_run = func.body.insts.iter().take_while(|&&inst| {
            func[inst].op != Op::Call && !contents(func, inst).any(|inner| leaves(&func[inner]))
        });
        let loads = always_run.map(|&inst| &func[inst]).filter(|inst| inst.op == Op::LoadDeref);
        Speculation { always_read: loads.map(|load| func.root_pointer(load.args[0])).collect() }
    }

    /// A rough count of machine instructions, or `None` if running it needlessly could be seen or, in
    /// SPIR-V, be undefined behaviour.
    pub(crate) fn cost(&self, func: &Function, inst: &InstData) -> Option<u32> {
        match inst.op {
            _ if inst.flags.contains(InstFlags::NON_UNIFORM) => None,
            _ if func.attributes.contains(Attributes::REPACKS) && inst.depends_on_lane() => None,
            Op::Construct | Op::Extract | Op::Insert | Op::Swizzle | Op::FNeg | Op::FAbs | Op::Bitcast => {
                Some(0)
            }
            Op::DerefMember | Op::DerefIndex => self.is_safe_to_read(func, inst.result()).then_some(0),
            Op::LoadSystemValue => inst.traits().is_empty().then_some(1),
            Op::LoadDeref => self.is_safe_to_read(func, inst.args[0]).then_some(1),
            Op::IDiv | Op::UDiv | Op::IMod | Op::IRem | Op::UMod => {
                let divisors = func.as_constant(inst.args[1]).and_then(Constant::components)?;
                let minus_one = func.ty(inst.args[1]).scalar()?.mask();
                divisors.iter().all(|&divisor| divisor != 0 && divisor != minus_one).then_some(3)
            }
            Op::F2I | Op::F2U | Op::ExtractDynamic | Op::InsertDynamic => None,
            Op::FDiv | Op::FMod | Op::FSmoothStep => Some(3),
            Op::FDot => Some(1),
            op if matches!(op.class(), OpClass::Elementary | OpClass::Geometry) => Some(3),
            op if op.class() == OpClass::Matrix => Some(16),
            op => op.is_evaluable().then_some(1),
        }
    }

    /// Read-only data at a fixed place. One of an array of buffers may not be bound, and a shader
    /// record may be shorter than its block.
    fn is_safe_to_read(&self, func: &Function, pointer: Value) -> bool {
        let place = Place::of(func, pointer);
        let is_bound = match place.space {
            Space::Uniform => {
                self.always_read.contains(&place.root) && pointee(func, place.root).as_array().is_none()
            }
            space => !space.holds_handles() && space != Space::ShaderRecord,
        };
        is_bound && place.is_constant(func) && place.fixed_path(func, 0).is_some()
    }
}
