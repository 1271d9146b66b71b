//! Lowers an entry point to the little of the IR that the printers know.
//!
//! What comes out is one valid function, in which:
//! - arithmetic is on scalars, and only by the opcodes that the target has;
//! - a vector is either made by `construct` for a store or an image instruction, or given by a load,
//!   an image instruction or a system value and taken apart by `extract`; there is no other composite;
//! - what moves between lanes is a 32-bit integer;
//! - a private global is a table that is never written, and outputs are stored once, at the very end.

mod arithmetic;
mod copies;
mod functions;
mod indirect;
mod lanes;
mod scalarise;
mod variables;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use lanescope_ir::layout::Layouts;
use lanescope_ir::{
    Constant, EntryPoint, ExecutionMode, Function, Global, Hardware, ImageOperands, Imm, Inst, InstData,
    Module, Op, Rewrite, Scalar, Space, Stage, Type, Value, validate,
};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_passes::lower::subgroups::{Filter, Machine, lower_subgroups};
use lanescope_passes::optimise::{fold, number_values, remove_dead_code, split_aggregates, variables_to_ssa};
use lanescope_resources::Binding;
use lanescope_source::Diagnostic;

use crate::listing::{Origin, Origins};
use crate::place::{is_descriptor, pointee};
use crate::{Gpu, Outcome, Unsupported, unsupported};

/// For one variable, and far above what any GPU has for it.
const MAX_VARIABLE_BYTES: u64 = 1 << 24;
const MAX_INVOCATIONS: u64 = 1024;

/// One entry point, ready for a printer.
pub struct Lowered {
    /// With that entry point and its one function.
    pub module: Module,
    pub(crate) gpu: Gpu,
    pub(crate) lanes: u32,
    pub(crate) origins: Origins,
    /// A bit for each component of a value that the code needs.
    used: SecondaryMap<Value, u16>,
}

/// The module has no calls left, and no open specialization constants. `lanes` is a size that
/// [`Gpu::subgroup_size`] gave.
pub fn lower(module: &Module, entry: &EntryPoint, gpu: Gpu, lanes: u32) -> Result<Lowered, Diagnostic> {
    let mut func = Function::clone(&module.functions[&entry.function]);
    check_entry(entry, gpu).map_err(|refusal| refusal.at(func.span, gpu))?;
    variables::localise(&mut func);
    promote(&mut func);
    // A copy may be of another copy.
    while copies::read_copies_at_their_source(&mut func, gpu.is_amd()) {
        number_values(&mut func);
        remove_dead_code(&mut func);
    }
    if gpu.is_amd() && indirect::select_among_elements(&mut func) {
        remove_dead_code(&mut func);
        promote(&mut func);
    }
    check_code(&func).map_err(|(refusal, inst)| refusal.at(inst.loc.span, gpu))?;
    lower_subgroups(&mut func, &remaining_lowering(gpu, lanes), false);
    if invocations(entry).is_some_and(|count| count.is_multiple_of(lanes.into())) {
        decide_full_ballots(&mut func, lanes);
    }
    func.expand(Hardware {
        has_vectors: false,
        has_fma: true,
        has_halves: true,
        has_samplers: true,
        instructions: if gpu.is_amd() { &[Op::FRsq, Op::FFract] } else { &[Op::FRsq] },
    });
    let mut func = scalarise::scalarise(&func, gpu, lanes)?;
    number_values(&mut func);
    remove_dead_code(&mut func);

    let mut used = SecondaryMap::<Value, u16>::new();
    for inst in func.walk().map(|inst| &func[inst]) {
        let components = if inst.op == Op::Extract { 1 << inst.imm.indices()[0] } else { u16::MAX };
        inst.args.iter().for_each(|&arg| used[arg] |= components);
    }
    let origins = Origins::of(&func);
    let mut lowered = Module { capabilities: module.capabilities.clone(), ..Module::default() };
    lowered.entry_points.push(entry.clone());
    lowered.add_function(func.into());
    if cfg!(debug_assertions) {
        validate(&lowered).map_err(|fault| Diagnostic {
            message: format!("lowering for `{gpu}` left invalid IR: {}", fault.message),
            ..fault
        })?;
    }
    Ok(Lowered { module: lowered, gpu, lanes, origins, used })
}

/// Turns the variables that need no memory into values.
fn promote(func: &mut Function) {
    for pass in [split_aggregates, variables_to_ssa, fold, remove_dead_code] {
        pass(func);
    }
}

impl Lowered {
    pub fn entry(&self) -> &EntryPoint {
        &self.module.entry_points[0]
    }

    pub fn subgroup_size(&self) -> u32 {
        self.lanes
    }

    /// What [`Line::origin`](crate::Line::origin) counts.
    pub fn origins(&self) -> Vec<Origin> {
        self.origins.list(self.func())
    }

    pub(crate) fn func(&self) -> &Function {
        &self.module.functions[0]
    }

    /// Whether the code needs a component of a scalar or a vector.
    pub(crate) fn is_used(&self, value: Value, component: usize) -> bool {
        self.used[value] >> component & 1 == 1
    }

    /// Without them, a compute shader samples the first level where a fragment shader would choose one.
    pub(crate) fn has_derivative_groups(&self) -> bool {
        let kinds = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        kinds.into_iter().any(|kind| self.entry().mode(kind).is_some())
    }

    pub(crate) fn workgroup_size(&self) -> Option<[u64; 3]> {
        workgroup_size(self.entry())
    }

    /// What the entry point declares or uses, with the descriptors in the order of their bindings.
    pub(crate) fn globals(&self) -> Vec<&Arc<Global>> {
        let mut globals = self.module.globals_of(self.entry());
        globals.sort_by_key(|global| Binding::of(global));
        globals
    }

    /// The entry point's name, in the characters that every assembler takes.
    pub(crate) fn symbol(&self) -> String {
        let name = &self.entry().name;
        let start = if name.starts_with(|c: char| c.is_ascii_alphabetic())
            || name.len() > 1 && name.starts_with('_')
        {
            ""
        } else {
            "entry_"
        };
        let escape = |c: char| match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.to_string(),
            _ => format!("${:x}$", u32::from(c)),
        };
        start.to_owned() + &name.chars().map(escape).collect::<String>()
    }
}

pub(crate) fn binding_of(global: &Global) -> (u32, u32) {
    let binding = Binding::of(global).unwrap_or_default();
    (binding.set, binding.binding)
}

fn workgroup_size(entry: &EntryPoint) -> Option<[u64; 3]> {
    Some(entry.workgroup_size.as_ref()?.each_ref().map(|size| size.default_value().as_uint().unwrap_or(1)))
}

pub(crate) fn invocations(entry: &EntryPoint) -> Option<u64> {
    Some(workgroup_size(entry)?.into_iter().fold(1, u64::saturating_mul))
}

/// Where every subgroup is full and together, a reduction needs no branch for inactive lanes.
fn decide_full_ballots(func: &mut Function, lanes: u32) {
    let is_of_active = |func: &Function, inst: Inst| {
        func[inst].op == Op::NativeBallot
            && func.as_uint(func[inst].args[0]) == Some(1)
            && *func.ty(func[inst].result()) == Type::Scalar(Scalar::int(lanes as u8))
    };
    if !func.walk().any(|inst| is_of_active(func, inst)) {
        return;
    }
    let divergence = Divergence::of(func);
    func.rewrite(|b, inst| {
        match is_of_active(b.func, inst) && !divergence.is_under_divergent_control(inst) {
            true => Rewrite::Replace(b.constant(Constant::splat(b.ty(b.func[inst].result()), u64::MAX))),
            false => Rewrite::Keep,
        }
    });
    fold(func);
}

fn check_entry(entry: &EntryPoint, gpu: Gpu) -> Outcome {
    match (entry.stage, gpu.is_amd()) {
        (Stage::Compute, _) | (Stage::Kernel, false) | (Stage::Vertex | Stage::Fragment, true) => {}
        (Stage::Kernel, true) => return unsupported("kernels"),
        (stage, _) => return unsupported(format!("{} shaders", stage.describe())),
    }
    match invocations(entry).unwrap_or(1) {
        1..=MAX_INVOCATIONS => Ok(()),
        count => unsupported(format!("a workgroup of {count} invocations: the limit is {MAX_INVOCATIONS}")),
    }
}

/// Refuses what no printer has. An instruction names a feature better than its types do, so those come second.
fn check_code(func: &Function) -> Result<(), (Unsupported, &InstData)> {
    let insts = || func.walk().map(|inst| &func[inst]);
    insts().try_for_each(|inst| check_operation(inst).map_err(|refusal| (refusal, inst)))?;
    let mut layouts = Layouts::default();
    for inst in insts() {
        let mut values = inst.args.iter().chain(&inst.results);
        values
            .try_for_each(|&value| check_value(func, &mut layouts, value))
            .map_err(|refusal| (refusal, inst))?;
    }
    Ok(())
}

fn check_operation(inst: &InstData) -> Outcome {
    match &inst.imm {
        Imm::Opaque(opaque) => {
            unsupported(match (opaque.set.as_deref(), rspirv::spirv::Op::from_u32(opaque.opcode)) {
                (Some("NonSemantic.DebugPrintf" | "OpenCL.std"), _) => "`printf`".into(),
                (Some(set), _) => format!("instruction {} of `{set}`", opaque.opcode),
                (None, Some(op)) => format!("`Op{op:?}`"),
                (None, None) => format!("the SPIR-V instruction {}", opaque.opcode),
            })
        }
        Imm::Image(operands) if operands.contains(ImageOperands::SPARSE) => unsupported("sparse images"),
        _ if inst.op == Op::Recode => unsupported("`recode`"),
        Imm::Callee(name) => unsupported(format!("calls, and `{name}` cannot be inlined")),
        _ => Ok(()),
    }
}

fn check_value(func: &Function, layouts: &mut Layouts, value: Value) -> Outcome {
    let global = func.as_global(value);
    match (func.ty(value), global) {
        (ty, _) if ty.scalar().and_then(Scalar::as_minifloat).is_some() => {
            unsupported(format!("the type `{ty}`"))
        }
        (ty @ Type::Opaque(_), _) => unsupported(format!("the type `{ty}`")),
        (ty, _) if ty.as_image().is_some_and(|image| image.scalar.bits != 32) => {
            unsupported("images whose components are not of 32 bits")
        }
        (_, Some(global)) if global.heap().is_some() => unsupported("descriptor heaps"),
        (_, Some(global)) if global.space == Space::Counter => unsupported("atomic counters"),
        (_, Some(global)) if global.space == Space::Handle && !global.ty.without_arrays().is_handle() => {
            unsupported("uniforms outside blocks")
        }
        (_, Some(global)) if is_descriptor(global) => Ok(()),
        _ if global.is_some() || func.producer(value).is_some_and(|inst| inst.op == Op::Variable) => {
            match layouts.of(pointee(func, value)).capacity() {
                ..=MAX_VARIABLE_BYTES => Ok(()),
                _ => unsupported(format!("variables of more than {} MiB", MAX_VARIABLE_BYTES >> 20)),
            }
        }
        _ => Ok(()),
    }
}

/// What a driver's own compiler does after its profile's lowering, and what another profile leaves undone.
fn remaining_lowering(gpu: Gpu, lanes: u32) -> Machine {
    let mut rules = vec!["reduce", "boolean_reduce", "quad_vote", "rotate_to_shuffle", "inverse_ballot"];
    rules.extend(["subgroup_masks", "vote_bool_eq", "elect", "first_invocation_to_ballot"]);
    let mut native = Vec::new();
    match gpu {
        Gpu::Amd(number) => {
            // Before RDNA 3, a lane of a wave of 64 can read by index only from its own half.
            rules.extend((number < 1100 && lanes == 64).then_some("shuffle"));
            let operations = [Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan].map(|op| op.name().into());
            native.push(Filter { operations: operations.into(), bits: vec![32, 64], ..Filter::default() });
            rules.push("vote");
        }
        _ => rules.extend(["quad", "vote_ieq"]),
    }
    gpu.profile(Some(lanes), &rules, native)
        .and_then(|profile| Machine::new(Some(profile), Some(lanes)))
        .expect("the rules exist, and the size is the profile's")
}
