//! What one function reads, writes and costs. It needs no inlining: a call adds its callee's summary.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bitflags::bitflags;
use lanescope_ir::{
    AtomicOp, BuiltIn, Function, Global, Imm, InstData, InstFlags, Name, Op, OpaqueOperand, Space, Traits,
    Value,
};
use serde::Serialize;

use crate::analysis::place::{Place, Step};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Of the function itself.
    pub instructions: usize,
    /// These, and all below, take in what it calls.
    pub effects: Effects,
    pub(super) globals: BTreeMap<Name, UsedGlobal>,
    pub(super) system_values: BTreeSet<BuiltIn>,
    /// Each parameter's name, and what is done with what it points to.
    pub(super) params: Vec<(Option<Name>, Access)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Effects {
    /// Whether it terminates or demotes.
    pub uses_discard: bool,
    pub uses_demote: bool,
    /// Counting the samples that take their level from them.
    pub uses_derivatives: bool,
    pub uses_quad_operations: bool,
    /// Buffers or images, which outlive the invocation.
    pub writes_memory: bool,
    pub uses_atomics: bool,
    pub uses_control_barrier: bool,
    pub uses_memory_barrier: bool,
    pub uses_texture_gather: bool,
    pub uses_size_queries: bool,
    pub uses_non_uniform_descriptors: bool,
    pub uses_interpolation_functions: bool,
    pub uses_printf: bool,
    pub uses_end_primitive: bool,
    /// Those that it emits vertices on.
    pub streams: BTreeSet<u32>,
    pub float_widths: BTreeSet<u8>,
    pub int_widths: BTreeSet<u8>,
    pub subgroup_operations: BTreeSet<&'static str>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Access: u8 {
        const READ = 1 << 0;
        const WRITE = 1 << 1;
        /// Only its size is asked for.
        const QUERY = 1 << 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Index {
    Fixed(u32),
    /// `InvocationId`, which picks a tessellation control invocation's own vertex.
    Invocation,
    Dynamic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct UsedGlobal {
    pub global: Arc<Global>,
    pub access: Access,
    /// The parts of an input or an output, or the elements of an array of descriptors.
    pub paths: BTreeMap<Vec<Index>, Access>,
}

/// Without the jumps that only end regions.
pub fn instruction_count(func: &Function) -> usize {
    func.walk().filter(|&inst| func[inst].imm.target().is_none() && func[inst].op != Op::Return).count()
}

impl Summary {
    /// A callee that `summary_of` does not know is taken to read and write what it is passed.
    pub fn of<'s>(func: &Function, summary_of: impl Fn(&Name) -> Option<&'s Summary>) -> Summary {
        let params =
            func.body.params.iter().map(|&param| (func[param].name.clone(), Access::empty())).collect();
        let mut summary = Summary { params, instructions: instruction_count(func), ..Summary::default() };
        let mut merged = BTreeSet::new();
        for inst in func.walk().map(|inst| &func[inst]) {
            summary.effects.note(func, inst);
            let callee =
                if let Imm::Callee(name) = &inst.imm { summary_of(name).zip(Some(name)) } else { None };
            if let Some((callee, _)) = callee.filter(|(_, name)| merged.insert(*name)) {
                summary.merge(callee);
            }
            if let Imm::SystemValue(built_in) = inst.imm {
                summary.system_values.insert(built_in);
            }
            for (position, &arg) in inst.args.iter().enumerate() {
                if func.ty(arg).as_pointer().is_some() || func.ty(arg).is_handle() {
                    let passed = callee.and_then(|(callee, _)| callee.params.get(position));
                    summary.note_access(
                        func,
                        arg,
                        passed.map_or_else(|| access_by(func, inst), |param| param.1),
                    );
                }
            }
        }
        summary
    }

    fn note_access(&mut self, func: &Function, operand: Value, access: Access) {
        if access.is_empty() {
            return;
        }
        // An image or a sampler leads back to the descriptors that it was loaded or combined from.
        if let Some(source) = func.producer(operand).filter(|_| func.ty(operand).is_handle()) {
            let is_descriptor =
                |&&arg: &&Value| func.ty(arg).is_handle() || func.ty(arg).as_pointer().is_some();
            return source
                .args
                .iter()
                .filter(is_descriptor)
                .for_each(|&arg| self.note_access(func, arg, access));
        }
        let root = func.root_pointer(operand);
        if let Some(position) = func.body.params.iter().position(|&param| param == root) {
            self.params[position].1 |= access;
        }
        let space = func.ty(root).as_pointer().map(|to| to.space);
        self.effects.writes_memory |= access.contains(Access::WRITE)
            && matches!(space, Some(Space::Physical | Space::Global | Space::Generic));
        let Some(global) = func.as_global(root) else { return };
        self.effects.writes_memory |=
            access.contains(Access::WRITE) && matches!(global.space, Space::Storage | Space::Handle);
        let depth = match global.space {
            Space::Input | Space::Output => usize::MAX,
            Space::Handle | Space::Uniform | Space::Storage => usize::from(global.ty.as_array().is_some()),
            _ => 0,
        };
        let path = Place::of(func, operand).steps.iter().take(depth).map(|&step| index(func, step)).collect();
        self.note_path(global, path, access);
    }

    fn note_path(&mut self, global: &Arc<Global>, path: Vec<Index>, access: Access) {
        let unused = || UsedGlobal { global: global.clone(), access, paths: BTreeMap::new() };
        let used = self.globals.entry(global.name.clone()).or_insert_with(unused);
        used.access |= access;
        *used.paths.entry(path).or_default() |= access;
    }

    fn merge(&mut self, callee: &Summary) {
        self.effects.merge(&callee.effects);
        self.system_values.extend(&callee.system_values);
        for used in callee.globals.values() {
            used.paths.iter().for_each(|(path, &access)| self.note_path(&used.global, path.clone(), access));
        }
    }
}

fn index(func: &Function, step: Step) -> Index {
    let is_invocation = |inst: &InstData| match inst.op {
        Op::LoadDeref => {
            func.as_global(inst.args[0]).and_then(|id| id.decorations.built_in())
                == Some(BuiltIn::InvocationId)
        }
        _ => inst.imm == Imm::SystemValue(BuiltIn::InvocationId),
    };
    match step {
        Step::Fixed(index) => Index::Fixed(index),
        Step::Dynamic(value) if func.producer(value).is_some_and(is_invocation) => Index::Invocation,
        Step::Dynamic(_) => Index::Dynamic,
    }
}

/// What an instruction does with the pointers, images and samplers among its operands.
fn access_by(func: &Function, inst: &InstData) -> Access {
    match (inst.op, &inst.imm) {
        (Op::LoadDeref, _) if func.ty(inst.result()).is_handle() => Access::empty(),
        (op, _) if op.is_deref() || matches!(op, Op::SampledImage | Op::ImageOf) => Access::empty(),
        (Op::ArrayLength | Op::ImageSize | Op::ImageLevels | Op::ImageSamples | Op::TexQueryLod, _) => {
            Access::QUERY
        }
        (Op::StoreDeref | Op::ImageStore, _) | (_, Imm::Atomic(AtomicOp::Store, _)) => Access::WRITE,
        (_, Imm::Atomic(AtomicOp::Load, _)) => Access::READ,
        _ if inst.traits().contains(Traits::WRITES) => Access::READ | Access::WRITE,
        _ => Access::READ,
    }
}

impl Effects {
    fn note(&mut self, func: &Function, inst: &InstData) {
        let (op, traits) = (inst.op, inst.traits());
        self.uses_discard |= matches!(op, Op::Terminate | Op::Demote);
        self.uses_demote |= op == Op::Demote;
        self.uses_derivatives |= traits.contains(Traits::DERIVATIVE);
        self.uses_quad_operations |= (Op::QuadBroadcast..=Op::QuadVoteAny).contains(&op);
        self.uses_atomics |= op == Op::Atomic;
        self.uses_texture_gather |= op == Op::TexGather;
        self.uses_size_queries |=
            matches!(op, Op::ImageSize | Op::ImageLevels | Op::ImageSamples | Op::ArrayLength);
        self.uses_non_uniform_descriptors |= inst.flags.contains(InstFlags::NON_UNIFORM);
        self.uses_interpolation_functions |=
            matches!(op, Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset);
        self.uses_end_primitive |= op == Op::EndPrimitive;
        self.subgroup_operations.extend(traits.contains(Traits::SUBGROUP).then(|| op.name()));
        match &inst.imm {
            Imm::Barrier { execution, memory } => {
                self.uses_control_barrier |= execution.is_some();
                self.uses_memory_barrier |= !memory.semantics.is_empty();
            }
            Imm::Opaque(opaque) => {
                let has_format = matches!(opaque.operands.first(), Some(OpaqueOperand::String(_)));
                self.uses_printf |= has_format && opaque.set.as_deref() == Some("NonSemantic.DebugPrintf");
            }
            _ if op == Op::EmitVertex => {
                let stream =
                    inst.args.first().and_then(|&stream| func.as_constant(stream)?.default_value().as_uint());
                self.streams.insert(stream.unwrap_or(0) as u32);
            }
            _ => {}
        }
        // The indices of a pointer are not arithmetic.
        let operands = if op.is_deref() { &[] } else { &inst.args[..] };
        for scalar in operands.iter().chain(&inst.results).filter_map(|&value| func.ty(value).scalar()) {
            self.float_widths.extend(scalar.is_float().then_some(scalar.bits));
            self.int_widths.extend(scalar.is_int().then_some(scalar.bits));
        }
    }

    fn merge(&mut self, other: &Effects) {
        self.uses_discard |= other.uses_discard;
        self.uses_demote |= other.uses_demote;
        self.uses_derivatives |= other.uses_derivatives;
        self.uses_quad_operations |= other.uses_quad_operations;
        self.writes_memory |= other.writes_memory;
        self.uses_atomics |= other.uses_atomics;
        self.uses_control_barrier |= other.uses_control_barrier;
        self.uses_memory_barrier |= other.uses_memory_barrier;
        self.uses_texture_gather |= other.uses_texture_gather;
        self.uses_size_queries |= other.uses_size_queries;
        self.uses_non_uniform_descriptors |= other.uses_non_uniform_descriptors;
        self.uses_interpolation_functions |= other.uses_interpolation_functions;
        self.uses_printf |= other.uses_printf;
        self.uses_end_primitive |= other.uses_end_primitive;
        self.streams.extend(&other.streams);
        self.float_widths.extend(&other.float_widths);
        self.int_widths.extend(&other.int_widths);
        self.subgroup_operations.extend(&other.subgroup_operations);
    }
}
