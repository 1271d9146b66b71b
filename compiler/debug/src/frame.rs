//! One lane's call stack, and the variables that each of its frames sees.

use lanescope_glsl::Spelled;
use lanescope_interpret::{Location, Machine};
use lanescope_ir::{
    Function, Global, Home, Name, Op, PointerType, SourceVariable, Space, Stage, Value, public_name,
};
use lanescope_source::Span;

use crate::datum::Datum;
use crate::debugger::Debugger;
use crate::source::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameId {
    pub lane: usize,
    /// The innermost is 0.
    pub depth: usize,
}

pub struct Frame {
    pub function: String,
    pub place: Option<Place>,
}

/// A group of variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Locals,
    Inputs,
    Outputs,
    Globals,
    Shared,
    Uniforms,
    Buffers,
}

impl Scope {
    pub const ALL: [Scope; 7] = [
        Scope::Locals,
        Scope::Inputs,
        Scope::Outputs,
        Scope::Globals,
        Scope::Shared,
        Scope::Uniforms,
        Scope::Buffers,
    ];

    fn of(global: &Global) -> Option<Scope> {
        Some(match global.space {
            Space::Input => Scope::Inputs,
            Space::Output => Scope::Outputs,
            // The front end's own tables of constants.
            Space::Private if global.name.starts_with("table.") => return None,
            Space::Shared | Space::TaskPayload => Scope::Shared,
            Space::Uniform | Space::PushConstant | Space::Handle => Scope::Uniforms,
            Space::Storage => Scope::Buffers,
            _ => Scope::Globals,
        })
    }
}

impl FrameId {
    pub(crate) fn location(self, machine: &Machine) -> Option<Location<'_>> {
        machine.call_stack_of_lane(self.lane).get(self.depth).copied()
    }
}

/// The locals that are in scope at a span and not hidden, in the order of their declaration. A function with no debug
/// information has its named variables.
pub(crate) fn locals_at(func: &Function, at: Span) -> Vec<SourceVariable> {
    if func.debug.variables.is_empty() {
        let made = func.walk().filter(|&inst| func[inst].op == Op::Variable).map(|inst| func[inst].result());
        let describe = |pointer: Value| {
            let (name, ty) = (func[pointer].name.clone()?, func.ty(pointer).as_pointer()?.pointee.clone());
            Some(SourceVariable { name, ty, scope: at, home: Home::Memory(pointer) })
        };
        return made.filter_map(describe).collect();
    }
    // Within its own declaration a variable would show what an earlier turn of a loop left in it.
    let is_being_declared = |variable: &&SourceVariable| {
        let Home::Memory(pointer) = variable.home else { return false };
        let declaration = func.producer(pointer).map(|made| made.loc.span);
        declaration.is_some_and(|span| {
            span.start == variable.scope.start && Some(span) == func.debug.statement_at(at)
        })
    };
    let all: Vec<_> = func.debug.variables_at(at).filter(|variable| !is_being_declared(variable)).collect();
    let is_visible = |&(index, variable): &(usize, &&SourceVariable)| {
        all[index + 1..].iter().all(|it| it.name != variable.name)
    };
    all.iter().enumerate().filter(is_visible).map(|(_, &variable)| variable.clone()).collect()
}

pub(crate) fn local_datum(
    machine: &Machine,
    func: &Function,
    variable: &SourceVariable,
    lane: usize,
) -> Option<Datum> {
    let ty = variable.ty.clone();
    Some(match &variable.home {
        &Home::Memory(value) => {
            Datum::in_memory(ty, machine.pointer(func, value, lane)?, func.ty(value).as_pointer()?, lane)
        }
        &Home::Value(value) => match func.as_constant(value) {
            Some(constant) => Datum::of_constant(ty, constant),
            None => Datum::of_scalars(ty, machine.value(func, value, lane)),
        },
        Home::Constant(constant) => Datum::of_constant(ty, constant),
    })
}

/// The built-in inputs that say which invocation this is.
fn identifying_built_ins(stage: Stage) -> &'static [&'static str] {
    match stage {
        Stage::Fragment => &["gl_FragCoord", "gl_FrontFacing"],
        Stage::Vertex => &["gl_VertexIndex", "gl_InstanceIndex", "gl_VertexID", "gl_InstanceID"],
        _ => &["gl_GlobalInvocationID", "gl_WorkGroupID", "gl_LocalInvocationID", "gl_LocalInvocationIndex"],
    }
}

impl Debugger<'_> {
    /// The innermost first. It is empty once the lane has finished.
    pub fn stack(&self, lane: usize) -> Vec<Frame> {
        let machine = self.machine();
        let describe = |at: Location<'_>| Frame {
            function: public_name(&at.function.name).into(),
            place: self.sources.place(machine.statement_of(at).unwrap_or(at.loc()).span),
        };
        machine.call_stack_of_lane(lane).into_iter().map(describe).collect()
    }

    pub fn variables(&self, frame: FrameId, scope: Scope) -> Vec<(Name, Datum)> {
        let (machine, lane) = (self.machine(), frame.lane);
        let Some(at) = frame.location(machine) else { return Vec::new() };
        if scope == Scope::Locals {
            let locals = locals_at(at.function, at.loc().span).into_iter();
            return locals
                .filter_map(|it| Some((it.name.clone(), local_datum(machine, at.function, &it, lane)?)))
                .collect();
        }
        let built_ins = identifying_built_ins(self.launch.written.entry_points[0].stage)
            .iter()
            .filter(|_| scope == Scope::Inputs);
        let mut all: Vec<_> =
            built_ins.filter_map(|&name| Some((name.into(), self.evaluate(frame, name).ok()?))).collect();
        let written = self.launch.written;
        for global in
            written.globals_of(&written.entry_points[0]).into_iter().filter(|it| Scope::of(it) == Some(scope))
        {
            let Some(pointer) = machine.pointer_to_global(global) else { continue };
            let ty =
                self.launch.shader.declared_type(self.launch.db, global).unwrap_or_else(|| global.ty.clone());
            let whole = Datum::in_memory(
                ty,
                pointer,
                &PointerType { space: global.space, pointee: global.ty.clone() },
                lane,
            );
            match whole.ty.part_count().filter(|_| global.is_anonymous) {
                Some(count) => all.extend(
                    (0..count).filter_map(|n| Some((whole.name_of_part(n).into(), whole.part(machine, n)?))),
                ),
                None => all.push((public_name(&global.name).into(), whole)),
            }
        }
        all
    }
}

impl Datum {
    /// As GLSL spells it, with the length that a run-time array has now.
    pub fn type_name(&self, machine: &Machine) -> String {
        Spelled(&self.ty).to_string().replacen("[]", &format!("[{}]", self.count(machine)), 1)
    }
}
