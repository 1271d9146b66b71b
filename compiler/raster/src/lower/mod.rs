//! From a stage of a pipeline to a shader that needs nothing of an engine but buffers.
//!
//! Inputs and outputs become plain variables of the same names. A prologue fills the inputs from the records of the
//! stage before, and an epilogue packs the outputs into records. The new code has no source positions, so a debugger
//! steps over it. A fragment shader stays one, for its helper lanes and derivatives, and runs on a strip of quads.
//! A stage with workgroups becomes a compute shader, and each other a vertex shader.

mod code;
mod fragment;
mod geometry;
mod mesh;

use std::sync::Arc;

use lanescope_ir::interface::for_one_vertex;
use lanescope_ir::{
    Builder, BuiltIn, Constant, Decoration, Decorations, EntryPoint, ExecutionMode, Function, Global, Imm,
    Inst, Module, Op, Rewrite, Scalar, Space, Stage, Traits, Type, ValueDef,
};
use lanescope_resources::system_value_name;
use lanescope_source::{Code, Diagnostic};

pub(crate) use fragment::Fate;
pub(crate) use mesh::INDICES;

use crate::record::{Key, Layout, Leaf, MAX_SLOTS, leaves, link_name};

/// What a stage's code depends on besides the stage before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// Window y points up, depths in clip space run from -1, variables match by name, and the last vertex provokes.
    pub is_for_opengl: bool,
    pub samples: u32,
    /// The vertices of each patch that is drawn.
    pub patch_vertices: u32,
    /// Inputs that no code reads are filled too, for a debugger.
    pub keeps_inputs: bool,
}

impl Default for Setting {
    fn default() -> Setting {
        Setting { is_for_opengl: false, samples: 1, patch_vertices: 3, keeps_inputs: false }
    }
}

/// What the fixed-function stages need to know of a lowered one.
#[derive(Clone, Debug)]
pub struct Interface {
    /// As it was declared.
    pub entry: EntryPoint,
    /// What a draw gives the first stage: a vertex shader, or a fragment shader that is drawn alone.
    pub attributes: Layout,
    pub inputs: Vec<Leaf>,
    pub output_leaves: Vec<Leaf>,
    /// For each vertex or fragment.
    pub outputs: Layout,
    /// For each patch or primitive.
    pub primitive_outputs: Layout,
    /// The slots of a task's payload.
    pub(crate) payload_slots: usize,
    pub(crate) runs_for_each_sample: bool,
    /// It may discard a fragment, or change its depth, stencil reference or coverage.
    pub(crate) changes_coverage: bool,
    pub(crate) has_side_effects: bool,
}

impl Interface {
    /// The first literal of an execution mode.
    pub(crate) fn literal(&self, mode: ExecutionMode) -> Option<u32> {
        self.entry.mode(mode)?.literals.first().copied()
    }

    pub(crate) fn has(&self, mode: ExecutionMode) -> bool {
        self.entry.mode(mode).is_some()
    }

    /// The most that a geometry, mesh or tessellation control shader writes.
    pub(crate) fn output_vertices(&self) -> u32 {
        self.literal(ExecutionMode::OutputVertices).unwrap_or(1).max(1)
    }

    pub(crate) fn output_primitives(&self) -> u32 {
        self.literal(ExecutionMode::OutputPrimitivesEXT).unwrap_or(1).max(1)
    }

    /// Of each primitive that a geometry shader takes.
    pub fn input_vertices(&self) -> u32 {
        use ExecutionMode::*;
        let modes = [(InputLines, 2), (Triangles, 3), (InputLinesAdjacency, 4), (InputTrianglesAdjacency, 6)];
        modes.into_iter().find(|&(mode, _)| self.has(mode)).map_or(1, |(_, count)| count)
    }

    /// Of each primitive that a geometry or mesh shader makes.
    pub(crate) fn output_corners(&self) -> usize {
        use ExecutionMode::*;
        match () {
            _ if self.has(OutputPoints) => 1,
            _ if self.has(OutputLineStrip) || self.has(OutputLinesEXT) => 2,
            _ => 3,
        }
    }

    /// The records that reach the next stage. A mesh's vertices carry their primitive's values too.
    pub(crate) fn passed_on(&self) -> Layout {
        match self.entry.stage {
            Stage::Mesh => self.outputs.joined(&self.primitive_outputs),
            _ => self.outputs.clone(),
        }
    }
}

/// An input or an output, as the plain variable that it has become.
struct Variable {
    global: Arc<Global>,
    /// The length of its array of vertices or primitives, if it is one.
    copies: Option<u32>,
    /// It belongs to a patch or a primitive, and not to a vertex.
    is_per_primitive: bool,
    leaves: Vec<Leaf>,
}

struct Lowering<'a> {
    setting: Setting,
    before: Option<&'a Interface>,
    interface: Interface,
    functions: Vec<Function>,
    /// With the built-in values that the pipeline gives.
    inputs: Vec<Variable>,
    outputs: Vec<Variable>,
}

/// Lowers a valid module's only entry point. `before` is the stage that it follows, if any.
pub fn lower(
    module: &Module,
    before: Option<&Interface>,
    setting: Setting,
) -> Result<(Module, Interface), Diagnostic> {
    let entry = &module.entry_points[0];
    let functions: Vec<_> =
        module.reachable_from(&entry.function).into_iter().map(|it| Function::clone(it)).collect();
    let span = module.functions[&entry.function].span;
    let first = match entry.stage {
        Stage::Fragment | Stage::Task => Layout::default(),
        _ => Layout::starting_with(Key::POSITION),
    };
    let interface = Interface {
        entry: entry.clone(),
        attributes: if entry.stage == Stage::Fragment {
            Layout::starting_with(Key::POSITION)
        } else {
            Layout::default()
        },
        inputs: Vec::new(),
        output_leaves: Vec::new(),
        outputs: first,
        // The first slot of a patch has its number, and that of a mesh's first record its counts.
        primitive_outputs: Layout::starting_with(Key::of(BuiltIn::PrimitiveCountNV)),
        payload_slots: 0,
        runs_for_each_sample: false,
        changes_coverage: false,
        has_side_effects: functions.iter().any(has_side_effects),
    };
    let mut lowering =
        Lowering { setting, before, interface, functions, inputs: Vec::new(), outputs: Vec::new() };
    lowering.take_variables();
    let Interface { attributes, outputs, primitive_outputs, .. } = &lowering.interface;
    let copies = lowering.inputs.iter().chain(&lowering.outputs).filter_map(|variable| variable.copies);
    let counts = [
        lowering.interface.output_vertices(),
        lowering.interface.output_primitives(),
        setting.patch_vertices,
    ];
    if [attributes, outputs, primitive_outputs].iter().any(|layout| layout.stride() > MAX_SLOTS)
        || copies.chain(counts).any(|count| count as usize > MAX_SLOTS)
    {
        let message =
            format!("a stage has at most {MAX_SLOTS} locations, and as many vertices or primitives");
        return Err(Diagnostic::error(Code::Limit, span, message));
    }
    let refusal =
        |what: &str| Diagnostic::error(Code::Unsupported, span, format!("a pipeline cannot run {what}"));
    let mut lowered = entry.clone();
    lowered
        .interface
        .retain(|global| !matches!(global.space, Space::Input | Space::Output | Space::TaskPayload));
    lowered.interface.extend(lowering.inputs.iter().chain(&lowering.outputs).map(|it| it.global.clone()));
    lowered.stage = Stage::Vertex;
    match entry.stage {
        Stage::Mesh | Stage::Task
            if module.capabilities.contains(&lanescope_ir::Capability::MeshShadingNV) =>
        {
            return Err(refusal("NVIDIA's form of task and mesh shaders"));
        }
        Stage::Vertex => lowering.vertex(),
        Stage::TessControl => lowering.tessellation_control(&mut lowered),
        Stage::TessEvaluation => lowering.tessellation_evaluation(),
        Stage::Geometry => lowering.geometry(),
        Stage::Task => lowering.task(&mut lowered),
        Stage::Mesh => lowering.mesh(&mut lowered),
        Stage::Fragment => lowering.fragment(&mut lowered),
        other => return Err(refusal(&format!("{} shaders", other.describe()))),
    }
    let all_leaves =
        |variables: Vec<Variable>| variables.into_iter().flat_map(|variable| variable.leaves).collect();
    (lowering.interface.inputs, lowering.interface.output_leaves) =
        (all_leaves(lowering.inputs), all_leaves(lowering.outputs));
    let mut module = Module { entry_points: vec![lowered], functions: Default::default(), ..module.clone() };
    lowering.functions.into_iter().for_each(|func| module.add_function(Arc::new(func)));
    Ok((module, lowering.interface))
}

fn has_side_effects(func: &Function) -> bool {
    func.walk().map(|inst| &func[inst]).any(|inst| match inst.op {
        Op::StoreDeref | Op::Atomic => func.ty(inst.args[0]).as_pointer().is_some_and(|to| {
            !matches!(to.space, Space::Function | Space::Private | Space::Output | Space::Shared)
        }),
        Op::ImageStore | Op::Opaque => inst.traits().contains(Traits::WRITES),
        _ => false,
    })
}

/// Whether the pipeline gives a built-in value in a stage, and not the engine.
fn is_given(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(
        built_in,
        VertexIndex
            | VertexId
            | InstanceIndex
            | InstanceId
            | BaseVertex
            | BaseInstance
            | InvocationId
            | PatchVertices
            | PrimitiveId
            | TessCoord
            | Layer
            | ViewportIndex
            | FragCoord
            | PointCoord
            | FrontFacing
            | SampleId
            | SamplePosition
            | BaryCoordKHR
            | BaryCoordNoPerspKHR
    )
}

fn private(name: &str, ty: Type) -> Global {
    Global {
        name: name.into(),
        is_anonymous: false,
        space: Space::Private,
        ty,
        decorations: Decorations::default(),
        initializer: None,
    }
}

/// A variable of each invocation, which starts as zeros.
fn zeroed(name: &str, ty: Type) -> Arc<Global> {
    Arc::new(Global { initializer: Some(Constant::zero(&ty)), ..private(name, ty) })
}

impl Lowering<'_> {
    /// Moves the inputs and outputs to other spaces, and gives each output its slots.
    fn take_variables(&mut self) {
        let stage = self.interface.entry.stage;
        let output_space =
            if matches!(stage, Stage::TessControl | Stage::Mesh) { Space::Shared } else { Space::Private };
        let moved = |space| match space {
            Space::Input => Space::Private,
            Space::Output => output_space,
            Space::TaskPayload => Space::Storage,
            other => other,
        };
        let mut globals: Vec<_> = self.functions.iter().flat_map(Function::used_globals).cloned().collect();
        let is_kept = |global: &&Arc<Global>| global.initializer.is_some() || self.setting.keeps_inputs;
        globals.extend(self.interface.entry.interface.iter().filter(is_kept).cloned());
        globals.retain(|global| matches!(global.space, Space::Input | Space::Output));
        globals.sort_by_key(|global| (global.decorations.get(Decoration::Location), global.name.clone()));
        globals.dedup();
        for global in &globals {
            let initializer = global.initializer.clone().or_else(|| Some(Constant::zero(&global.ty)));
            let initializer = initializer.filter(|_| global.space == Space::Output);
            self.add_variable(
                global,
                Global { space: moved(global.space), initializer, ..Global::clone(global) },
            );
        }
        for value in self.functions.iter_mut().flat_map(|func| func.values.values_mut()) {
            if let Some(to) = value.ty.as_pointer() {
                value.ty = Type::pointer(moved(to.space), to.pointee.clone());
            }
            if let ValueDef::Global(global) = &mut value.def
                && let Some(own) =
                    self.inputs.iter().chain(&self.outputs).find(|it| it.global.name == global.name)
            {
                *global = own.global.clone();
            }
        }
        self.take_system_values();
    }

    fn add_variable(&mut self, declared: &Global, plain: Global) {
        let stage = self.interface.entry.stage;
        let members = declared.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
        let decorations = || members.clone().map(|member| &member.decorations).chain([&declared.decorations]);
        let is_of_patch = decorations().any(|own| {
            own.has(Decoration::Patch)
                || matches!(own.built_in(), Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner))
        });
        let is_of_primitive = decorations().any(|own| own.has(Decoration::PerPrimitiveEXT))
            || declared.decorations.built_in().is_some_and(|own| INDICES.contains(&own));
        let ty = if is_of_patch { &declared.ty } else { for_one_vertex(declared, stage) };
        let copies = declared.ty.part_count().filter(|_| *ty != declared.ty);
        let is_per_primitive = is_of_patch || (is_of_primitive && stage == Stage::Mesh);

        let linked = self.before.filter(|_| self.setting.is_for_opengl && declared.space == Space::Input);
        let location = linked.and_then(|before| {
            [&before.outputs, &before.primitive_outputs]
                .iter()
                .find_map(|it| it.location_of(link_name(declared)))
        });
        let variable = Variable {
            global: Arc::new(plain),
            copies,
            is_per_primitive,
            leaves: leaves(declared, ty, location),
        };
        match (declared.space, is_per_primitive) {
            (Space::Input, _) if self.before.is_some() => {}
            (Space::Input, _) => self.interface.attributes.add_leaves(declared, &variable.leaves),
            (_, true) => self.interface.primitive_outputs.add_leaves(declared, &variable.leaves),
            (_, false) => self.interface.outputs.add_leaves(declared, &variable.leaves),
        }
        if declared.space == Space::Input { self.inputs.push(variable) } else { self.outputs.push(variable) }
    }

    fn take_system_values(&mut self) {
        let inputs = &mut self.inputs;
        let mut variable_for = |built_in: BuiltIn, ty: Type| {
            let mut global = private(&system_value_name(built_in), ty);
            global.decorations.insert(Decoration::BuiltIn, Some(built_in as u32));
            let (leaves, global) = (leaves(&global, &global.ty, None), Arc::new(global));
            if inputs.iter().all(|known| known.global.name != global.name) {
                inputs.push(Variable {
                    global: global.clone(),
                    copies: None,
                    is_per_primitive: false,
                    leaves,
                });
            }
            global
        };
        rewrite_all(&mut self.functions, |builder, inst| match builder.func[inst].imm {
            Imm::SystemValue(built_in) if is_given(built_in) => {
                let global = variable_for(built_in, builder.ty(builder.func[inst].result()).clone());
                let pointer = builder.func.global(&global);
                Rewrite::Replace(builder.load(pointer))
            }
            _ => Rewrite::Keep,
        });
        if self.setting.keeps_inputs {
            use BuiltIn::*;
            let identifying = match self.interface.entry.stage {
                Stage::Fragment => vec![
                    (FragCoord, Type::Vector(Scalar::F32, 4)),
                    (FrontFacing, Type::BOOL),
                    (PrimitiveId, Type::I32),
                ],
                Stage::Vertex => {
                    [VertexIndex, VertexId, InstanceIndex, InstanceId].map(|it| (it, Type::I32)).into()
                }
                _ => Vec::new(),
            };
            identifying.into_iter().for_each(|(built_in, ty)| _ = variable_for(built_in, ty));
        }
    }

    /// The records that the stage before writes for each vertex.
    fn received(&self) -> Layout {
        self.before.map_or_else(|| self.interface.attributes.clone(), Interface::passed_on)
    }
}

fn rewrite_all(functions: &mut [Function], mut visit: impl FnMut(&mut Builder<'_>, Inst) -> Rewrite) {
    functions.iter_mut().for_each(|func| _ = func.rewrite(&mut visit));
}

/// Puts code before and after the entry point's, which is the last function. Returning leads to the epilogue.
fn wrap(
    functions: &mut [Function],
    prologue: impl FnOnce(&mut Builder<'_>),
    epilogue: impl FnOnce(&mut Builder<'_>),
) {
    let func = functions.last_mut().expect("the entry point has a function");
    let returns: Vec<_> = func.walk().filter(|&inst| func[inst].op == Op::Return).collect();
    let body = std::mem::take(&mut func.body.insts);
    let mut builder = Builder::new(func);
    prologue(&mut builder);
    let block = builder.inst(Op::Block, Imm::None, &[]);
    builder.enter(block, &[]);
    body.into_iter().for_each(|inst| builder.push(inst));
    builder.leave();
    for inst in returns {
        (builder.func[inst].op, builder.func[inst].imm) = (Op::Break, Imm::Target(block));
    }
    epilogue(&mut builder);
    builder.inst(Op::Return, Imm::None, &[]);
    builder.finish();
}
