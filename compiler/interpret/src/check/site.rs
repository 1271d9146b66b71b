//! How each instruction accesses memory: whether it writes, whether it is atomic, and how far it is coherent.

use std::ops::Index;

use cranelift_entity::SecondaryMap;
use lanescope_ir::{
    Access, AtomicOp, Function, Imm, Inst, InstData, MemoryOrder, MemorySemantics, Op, OpClass, Scope, Space,
    Stage,
};
use lanescope_resources::Binding;
use lanescope_source::Span;
use rustc_hash::FxHashSet;

use super::ModelOptions;
use crate::machine::Machine;
use crate::observe::{AccessKind, MemoryAccess};

/// The kinds of memory that a barrier orders separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Shared,
    Buffer,
    Image,
}

impl Class {
    pub(super) const ALL: [Class; 3] = [Class::Shared, Class::Buffer, Class::Image];

    pub(super) fn semantics(self) -> MemorySemantics {
        match self {
            Class::Shared => MemorySemantics::WORKGROUP_MEMORY,
            Class::Buffer => MemorySemantics::UNIFORM_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY,
            Class::Image => MemorySemantics::IMAGE_MEMORY,
        }
    }
}

/// The scopes that one dispatch can tell apart, from the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

impl From<Scope> for Extent {
    fn from(scope: Scope) -> Extent {
        match scope {
            Scope::Invocation | Scope::ShaderCallKHR => Extent::Invocation,
            Scope::Subgroup => Extent::Subgroup,
            Scope::Workgroup => Extent::Workgroup,
            Scope::QueueFamily | Scope::Device | Scope::CrossDevice => Extent::Device,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub(super) fn writes(self) -> bool {
        matches!(self, Kind::Write | Kind::AtomicWrite)
    }

    pub(super) fn is_atomic(self) -> bool {
        matches!(self, Kind::AtomicRead | Kind::AtomicWrite)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub span: Span,
    pub kind: Kind,
    /// How far its writes are made available and others' visible to it. For an atomic, that is its scope.
    pub coherence: Extent,
}

impl Site {
    /// Whether the two have to be ordered, when their invocations are that far apart.
    pub(super) fn conflicts_with(self, other: Site, apart: Extent) -> bool {
        let are_mutually_atomic =
            self.kind.is_atomic() && other.kind.is_atomic() && self.coherence.min(other.coherence) >= apart;
        apart > Extent::Invocation && (self.kind.writes() || other.kind.writes()) && !are_mutually_atomic
    }

    /// Whether all that conflicts with an earlier access conflicts with this one too.
    pub(super) fn supersedes(self, earlier: Site) -> bool {
        (self.kind.writes() || !earlier.kind.writes())
            && (!self.kind.is_atomic() || earlier.kind.is_atomic() && self.coherence <= earlier.coherence)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct SiteId(pub u16);

pub(super) struct Sites {
    sites: Vec<Site>,
    /// For each function. An instruction that cannot race has none, and one that compares and exchanges has a
    /// second after its own, for when it only reads.
    ids: Vec<SecondaryMap<Inst, Option<SiteId>>>,
    is_kernel: bool,
}

impl Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.sites[usize::from(id.0)]
    }
}

impl Sites {
    pub(super) fn new(machine: &Machine, options: ModelOptions) -> Sites {
        let (functions, is_kernel) = (&machine.module().functions, machine.entry().stage == Stage::Kernel);
        let insts =
            || functions.values().flat_map(|func| func.walk().map(move |inst| (&**func, &func[inst])));
        let has_semantics = |wanted| {
            insts().any(|(_, inst)| match inst.imm {
                Imm::Barrier { memory: order, .. } | Imm::Atomic(_, order) => {
                    order.semantics.contains(wanted)
                }
                _ => false,
            })
        };
        let barriers_publish =
            has_semantics(MemorySemantics::MAKE_AVAILABLE) && has_semantics(MemorySemantics::MAKE_VISIBLE);
        let written: FxHashSet<_> = insts()
            .filter(|(_, inst)| kind_of(inst).is_some_and(Kind::writes))
            .filter_map(|(func, inst)| target_of(func, inst))
            .collect();
        let coherence = |target, access: Access| match target {
            _ if is_kernel || access.is_volatile => Extent::Device,
            _ if access.is_non_private && barriers_publish => Extent::Device,
            Target::Shared => Extent::Workgroup,
            _ if options.is_workgroup_coherent => access.coherence.map_or(Extent::Workgroup, Extent::from),
            _ => access.coherence.map_or(Extent::Invocation, Extent::from),
        };

        let mut this = Sites { sites: Vec::new(), ids: Vec::new(), is_kernel };
        for func in functions.values() {
            let mut ids = SecondaryMap::new();
            for (id, inst) in func.walk().map(|id| (id, &func[id])) {
                let Some((kind, target)) =
                    kind_of(inst).and_then(|kind| Some((kind, target_of(func, inst)?)))
                else {
                    continue;
                };
                if !written.iter().any(|other| other.may_alias(target)) {
                    continue;
                }
                let coherence = match inst.imm {
                    Imm::Atomic(_, order) => this.effective(order).scope.into(),
                    _ if inst.op.class() == OpClass::Image => {
                        coherence(target, func.texel_access(inst.args[0]))
                    }
                    _ => coherence(target, func.access(inst.args[0])),
                };
                ids[id] = this.add(Site { span: inst.loc.span, kind, coherence });
                if let Imm::Atomic(AtomicOp::CompareExchange, _) = inst.imm {
                    ids[id] = this
                        .add(Site { span: inst.loc.span, kind: Kind::AtomicRead, coherence })
                        .and(ids[id]);
                }
            }
            this.ids.push(ids);
        }
        this
    }

    /// A shader with more sites than have a number has the rest unwatched.
    fn add(&mut self, site: Site) -> Option<SiteId> {
        let id = u16::try_from(self.sites.len()).ok()?;
        self.sites.push(site);
        Some(SiteId(id))
    }

    pub(super) fn of(&self, machine: &Machine, access: &MemoryAccess) -> Option<SiteId> {
        let id = self.ids[machine.function][machine.accesses.inst?]?;
        let has_failed =
            matches!(access.kind, AccessKind::Atomic(AtomicOp::Load, _)) && self[id].kind.writes();
        Some(SiteId(id.0 + u16::from(has_failed)))
    }

    /// OpenCL 1's atomics hold across the device, and their translation gives them the workgroup's scope.
    pub(super) fn effective(&self, order: MemoryOrder) -> MemoryOrder {
        if self.is_kernel { MemoryOrder { scope: Scope::Device, ..order } } else { order }
    }
}

fn kind_of(inst: &InstData) -> Option<Kind> {
    match (inst.op, &inst.imm) {
        (Op::LoadDeref | Op::ImageLoad, _) => Some(Kind::Read),
        (Op::StoreDeref | Op::ImageStore, _) => Some(Kind::Write),
        (_, Imm::Atomic(AtomicOp::Load, _)) => Some(Kind::AtomicRead),
        (_, Imm::Atomic(..)) => Some(Kind::AtomicWrite),
        _ => None,
    }
}

/// Memory that other invocations can reach, as far as the code says which.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Shared,
    Buffer(Binding),
    Image,
    Anywhere,
}

impl Target {
    fn may_alias(self, other: Target) -> bool {
        self == other || [self, other].contains(&Target::Anywhere)
    }
}

fn target_of(func: &Function, inst: &InstData) -> Option<Target> {
    let Some(pointer) = func.ty(inst.args[0]).as_pointer() else { return Some(Target::Image) };
    match pointer.space {
        Space::Shared | Space::TaskPayload => Some(Target::Shared),
        Space::Texel => Some(Target::Image),
        Space::Storage => {
            let global = func.as_global(func.root_pointer(inst.args[0]));
            Some(global.and_then(|global| Binding::of(global)).map_or(Target::Anywhere, Target::Buffer))
        }
        Space::Physical | Space::Global | Space::Generic => Some(Target::Anywhere),
        _ => None,
    }
}
