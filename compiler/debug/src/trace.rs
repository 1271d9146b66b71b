//! Each assignment that one invocation runs.

use std::sync::atomic::{AtomicBool, Ordering};

use lanescope_driver::{Error, Report};
use lanescope_interpret::{
    AccessKind, Both, Component, Control, Machine, MemoryAccess, Observer, Status, Watch,
};
use lanescope_ir::{AtomicOp, Function, Home, InstData, Op, Type};
use lanescope_resources::BRIEF;
use lanescope_run::{Launch, Workers};
use lanescope_source::Span;

use crate::datum::Datum;

pub struct Assigned {
    pub span: Span,
    /// Such as `lights[2].colour`.
    pub name: String,
    pub value: String,
}

/// Watches the focus's workgroup.
struct Tracer<'a> {
    lane: usize,
    /// The last step that was reported, since a store has an access for each scalar.
    time: u64,
    is_done: bool,
    report: &'a mut dyn FnMut(Assigned),
}

/// Whether a store is to something that the source names, and not to one of the compiler's temporaries.
fn is_in_source(func: &Function, store: &InstData) -> bool {
    let root = func.root_pointer(store.args[0]);
    let is_local = func.producer(root).is_some_and(|made| made.op == Op::Variable);
    let is_declared = func.debug.variables.iter().any(|variable| variable.home == Home::Memory(root));
    !is_local || is_declared || func.debug.statements.is_empty() && func[root].name.is_some()
}

impl Observer for Tracer<'_> {
    fn watch(&self) -> Watch {
        Watch::MEMORY
    }

    fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
        let is_write = !matches!(access.kind, AccessKind::Read | AccessKind::Atomic(AtomicOp::Load, _));
        let is_wanted = is_write && access.lane == self.lane;
        if !is_wanted || std::mem::replace(&mut self.time, machine.time()) == machine.time() {
            return Control::Continue;
        }
        let at = machine.accessor();
        let (func, inst, lane) = (at.function, &at.function[at.inst], self.lane);
        // A pipeline's own code has no place in the source.
        if inst.loc.span.is_none() {
            return Control::Continue;
        }
        let scalars = |ty: &Type, operand: usize| {
            Datum::of_scalars(ty.clone(), machine.value(func, inst.args[operand], lane))
        };
        let datum = match func.ty(inst.args[0]).as_pointer() {
            None => {
                let texel = func
                    .ty(inst.args[0])
                    .as_image()
                    .map(|image| func.ty(inst.args[2]).with_scalar(image.scalar));
                texel.map(|ty| scalars(&ty, 2))
            }
            Some(_) if !is_in_source(func, inst) => None,
            Some(to) if inst.op == Op::StoreDeref => Some(scalars(&to.pointee, 1)),
            Some(to) => access.after_atomic.map(|bits| {
                Datum::of_scalars(to.pointee.clone(), vec![Component { bits, is_undefined: false }])
            }),
        };
        if let Some(datum) = datum {
            let name = machine.name_of_access(func, inst, lane, access.address).replace('`', "");
            (self.report)(Assigned { span: inst.loc.span, name, value: datum.show(machine, BRIEF) });
        }
        Control::Continue
    }

    fn workgroup_finished(&mut self, _: &Machine) {
        self.is_done = true;
    }
}

pub struct Traced {
    /// Those that the interpreter went on from, in any lane that it ran.
    pub faults: Vec<Report>,
    pub result: Result<(), Error>,
}

/// How much of a dispatch a trace runs in the interpreter.
#[derive(Clone, Copy)]
pub enum Coverage<'a> {
    /// These run the workgroups before that one as native code.
    FocusWorkgroup(&'a Workers),
    Everything,
}

/// Once `interrupt` is set it stops short, with what it has so far.
pub fn trace(
    launch: &Launch<'_>,
    coverage: Coverage<'_>,
    interrupt: &AtomicBool,
    report: &mut dyn FnMut(Assigned),
) -> Traced {
    let at_focus = if let Coverage::FocusWorkgroup(workers) = coverage {
        launch.machine_at_focus(workers)
    } else {
        None
    };
    let mut machine = at_focus.unwrap_or_else(|| launch.machine());
    let mut tracer = Tracer { lane: launch.lane, time: 0, is_done: false, report };
    let (mut checker, mut outcome) = (launch.checker(), Ok(Status::Running));
    while outcome.is_ok() && !machine.has_ended() && !interrupt.load(Ordering::Relaxed) {
        outcome = match coverage {
            Coverage::FocusWorkgroup(_) if tracer.is_done => break,
            _ if machine.workgroup() == launch.workgroup => {
                machine.step(&mut Both(&mut tracer, &mut checker))
            }
            _ => machine.step(&mut checker),
        };
    }
    let faults = checker.reports(&machine).into_iter().filter_map(|fault| launch.report(fault));
    Traced { faults: faults.collect(), result: outcome.map(drop).map_err(|stop| launch.error(stop)) }
}
