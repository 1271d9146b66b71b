//! What one function reads, writes and costs. It needs no inlining: a call adds its callee's summary.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bitflags::bitflags;
use lanescope_ir::{
    AtomicOp, BuiltIn, Function, Global, Imm, InstData, Name, Op, Space, Traits, Type, Value,
};

use super::effects::Effects;
use crate::analysis::place::{Place, Step};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Of the function itself.
    pub instructions: usize,
    /// With every call inlined.
    pub inlined_instructions: usize,
    /// These, and all below, take in what it calls.
    pub effects: Effects,
    pub(super) globals: BTreeMap<Name, UsedGlobal>,
    pub(super) system_values: BTreeSet<BuiltIn>,
    /// Each parameter's name, and what is done with what it points to.
    pub(super) params: Vec<(Option<Name>, Access)>,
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
    /// What picks an invocation's own vertex or primitive, in a tessellation control or mesh shader.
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
        let instructions = instruction_count(func);
        let mut summary =
            Summary { params, instructions, inlined_instructions: instructions, ..Summary::default() };
        let mut merged = BTreeSet::new();
        for inst in func.walk().map(|inst| &func[inst]) {
            summary.effects.note(func, inst);
            let callee =
                if let Imm::Callee(name) = &inst.imm { summary_of(name).zip(Some(name)) } else { None };
            if let Some((callee, _)) = callee {
                summary.inlined_instructions =
                    (summary.inlined_instructions - 1).saturating_add(callee.inlined_instructions);
            }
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

    fn note_access(&mut self, func: &Function, operand: Value, mut access: Access) {
        // Tracing a ray has effects, but not on the acceleration structure.
        if matches!(func.ty(operand), Type::Opaque(_)) {
            access.remove(Access::WRITE);
        }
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
        Op::Extract => {
            let source = func.producer(inst.args[0]).map(|source| &source.imm);
            inst.imm.indices() == [0] && source == Some(&Imm::SystemValue(BuiltIn::LocalInvocationId))
        }
        _ => matches!(inst.imm, Imm::SystemValue(BuiltIn::InvocationId | BuiltIn::LocalInvocationIndex)),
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
