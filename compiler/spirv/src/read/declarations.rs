//! Reads what a module declares outside its functions, in one pass: everything but a pointer to a
//! structure is defined before it is used.

use std::collections::BTreeSet;
use std::sync::Arc;

use lanescope_ir::{
    BuiltIn, Capability, Constant, EntryPoint, ExecutionMode, Global, Name, SourceLanguage, Space,
    public_name,
};
use lanescope_source::Diagnostic;
use rspirv::dr::Operand;
use rspirv::spirv::{AddressingModel, Op as Spv};
use rustc_hash::FxHashMap;

use super::Read;
use super::piece::{Instruction, Piece};
use super::types::TypeInfo;
use super::variable_pointers::Places;
use crate::grammar::enumerants;
use crate::words::{Id, decode_string};

/// The capabilities of extensions start here. The code implies those before.
const FIRST_EXTENSION_CAPABILITY: u32 = 4096;

/// What the reader rewrites, so that the output does not need it.
const REWRITTEN: &[Capability] = &[
    Capability::SubgroupBallotKHR,
    Capability::SubgroupVoteKHR,
    Capability::SubgroupShuffleINTEL,
    Capability::VariablePointers,
    Capability::VariablePointersStorageBuffer,
    Capability::ReplicatedCompositesEXT,
    Capability::ExpectAssumeKHR,
    Capability::FloatControls2,
];

/// The extensions that no row of the grammar mentions.
const UNLISTED_EXTENSIONS: &[&str] = &[
    "SPV_KHR_non_semantic_info",
    "SPV_EXT_split_barrier",
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_int16",
    "SPV_AMD_gcn_shader",
    "SPV_AMD_shader_trinary_minmax",
    "SPV_KHR_workgroup_memory_explicit_layout",
];

/// How deep a type or a constant may be.
const MAX_DEPTH: u32 = 255;
/// How many types and constants one of them may mention, counting repeats.
const MAX_MENTIONS: u64 = 1 << 20;

#[derive(Debug)]
pub struct Declarations {
    pub(super) piece: Piece,
    /// By id.
    pub(super) defs: Vec<Def>,
    extents: Vec<Extent>,
    /// The pointer types that are used before their definitions.
    pub(super) forward_pointers: FxHashMap<Id, Space>,
    /// In the order of the module.
    pub(super) functions: Vec<Id>,
    pub(super) entry_points: Vec<EntryPoint>,
    pub(super) capabilities: BTreeSet<Capability>,
    /// By number, those that the grammar lacks.
    pub(super) newer_capabilities: Vec<u32>,
    /// The execution modes that take a constant, each with its function. The IR has an instruction for them.
    pub(super) id_modes: Vec<(Id, u32, Constant)>,
    extensions: BTreeSet<Name>,
    pub(super) source: Option<(SourceLanguage, u32)>,
    pub(super) is_kernel: bool,
    /// Whether the module cares about signed zeros, infinities and NaNs throughout.
    pub(super) is_precise: bool,
    pub(super) places: Places,
    /// How many globals, and how many functions, have asked for each name.
    taken: [FxHashMap<Name, u32>; 2],
}

#[derive(Debug)]
pub(super) enum Def {
    Type(TypeInfo),
    /// With the id of its type, as are a variable and a function.
    Constant(Constant, Id),
    /// A constant that the IR has no constant for, by its instruction. Each function computes it.
    Deferred(u32),
    Variable(Arc<Global>, Id),
    /// The variable of a descriptor heap.
    Heap(BuiltIn, Id),
    Function(Name, Id),
    String(Name),
    Set(Name),
    Other,
}

/// The size of the tree that a declaration stands for.
#[derive(Clone, Copy, Debug, Default)]
struct Extent {
    depth: u32,
    mentions: u64,
}

impl Declarations {
    pub(super) fn of(piece: &Piece) -> Result<Declarations, Diagnostic> {
        let mut module = Declarations {
            piece: piece.clone(),
            defs: Vec::new(),
            extents: Vec::new(),
            forward_pointers: FxHashMap::default(),
            functions: Vec::new(),
            entry_points: Vec::new(),
            capabilities: BTreeSet::new(),
            newer_capabilities: Vec::new(),
            id_modes: Vec::new(),
            extensions: BTreeSet::new(),
            source: None,
            is_kernel: false,
            is_precise: false,
            places: Places::default(),
            taken: Default::default(),
        };
        let mut entry_names = FxHashMap::default();
        for inst in piece.instructions() {
            if inst.op == Spv::EntryPoint {
                entry_names.entry(inst.operands[1]).or_insert_with(|| decode_string(&inst.operands[2..]).0);
            }
            let entry_name = inst.result.and_then(|id| entry_names.get(&id));
            module.declare(inst, entry_name).map_err(|rule| piece.error(inst.index, rule))?;
        }
        if piece.instructions().all(|inst| inst.op != Spv::MemoryModel) {
            return Err(piece.error(0, "the module has no `OpMemoryModel`"));
        }
        module.name_counters();
        module.read_entry_points(piece)?;
        Ok(module)
    }

    fn declare(&mut self, inst: Instruction<'_>, entry_name: Option<&String>) -> Read<()> {
        let Some(id) = inst.result else { return self.note(inst) };
        let extent = self.extent(inst)?;
        let text = || Name::from(decode_string(inst.operands).0);
        let def = match (inst.op, inst.ty) {
            (Spv::String, _) => Def::String(text()),
            (Spv::ExtInstImport, _) => Def::Set(text()),
            (Spv::DecorationGroup, _) => Def::Other,
            (op, None) if op.is_type() => Def::Type(self.read_type(inst, id)?),
            (op, Some(ty)) if op.is_constant() || matches!(op, Spv::Undef | Spv::ConstantSizeOfEXT) => {
                match self.read_constant(inst, id, ty)? {
                    Some(constant) => Def::Constant(constant, ty),
                    None => Def::Deferred(inst.index),
                }
            }
            (Spv::UntypedVariableKHR, Some(ty)) if inst.operands.len() == 1 => {
                let heap = self.piece.decorations(id, None).built_in();
                Def::Heap(heap.ok_or("an untyped variable needs the type of its data")?, ty)
            }
            (Spv::Variable | Spv::UntypedVariableKHR, Some(ty)) => {
                Def::Variable(Arc::new(self.read_global(inst, id, ty)?), ty)
            }
            (Spv::Function, _) => {
                // glslang appends the types of the parameters.
                let declared = self.piece.name(id, None).and_then(|name| name.split('(').next());
                let name = Name::from(
                    declared
                        .filter(|name| !name.is_empty())
                        .or(entry_name.map(String::as_str))
                        .unwrap_or("function"),
                );
                self.functions.push(id);
                Def::Function(self.unique_name(&name, true), inst.operands[1])
            }
            _ => return Err(misplaced(inst)),
        };
        self.defs.push(def);
        self.extents.push(extent);
        Ok(())
    }

    /// An instruction with no result.
    fn note(&mut self, inst: Instruction<'_>) -> Read<()> {
        match inst.op {
            Spv::Capability => match Capability::from_u32(inst.operands[0]) {
                Some(capability) => _ = self.capabilities.insert(capability),
                None => self.newer_capabilities.push(inst.operands[0]),
            },
            Spv::Extension => {
                let name = decode_string(inst.operands).0;
                if !UNLISTED_EXTENSIONS.contains(&name.as_str()) && !enumerants::mentions_extension(&name) {
                    return Err(format!("the extension `{}` is not supported", name.escape_debug()));
                }
                self.extensions.insert(name.into());
            }
            Spv::MemoryModel => match AddressingModel::from_u32(inst.operands[0]) {
                Some(AddressingModel::Physical32) => {
                    return Err("32-bit addresses are not supported: compile the kernel for `spir64`".into());
                }
                model => self.is_kernel = model == Some(AddressingModel::Physical64),
            },
            Spv::TypeForwardPointer => {
                _ = self.forward_pointers.insert(inst.operands[0], self.space(inst.operands[1])?)
            }
            Spv::ExecutionMode | Spv::ExecutionModeId => {
                let exact = [ExecutionMode::SignedZeroInfNanPreserve, ExecutionMode::FPFastMathDefault];
                self.is_precise |= exact.iter().any(|&mode| mode as u32 == inst.operands[1]);
            }
            Spv::Source => {
                self.source = SourceLanguage::from_u32(inst.operands[0]).zip(Some(inst.operands[1]))
            }
            Spv::EntryPoint => {}
            _ => return Err(misplaced(inst)),
        }
        Ok(())
    }

    fn extent(&self, inst: Instruction<'_>) -> Read<Extent> {
        let parts = self.piece.uses_of(inst.index).filter_map(|id| self.extents.get(id as usize));
        let mut extent = Extent { depth: 1, mentions: 1 };
        // An address says nothing of what is there.
        for part in parts.filter(|_| inst.op != Spv::TypePointer) {
            extent =
                Extent { depth: extent.depth.max(part.depth + 1), mentions: extent.mentions + part.mentions };
        }
        if matches!(inst.op, Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT) {
            extent.mentions *=
                u64::from(self.data_type(inst.ty.unwrap_or_default())?.part_count().unwrap_or(1));
        }
        match extent {
            Extent { depth: ..=MAX_DEPTH, mentions: ..=MAX_MENTIONS } => Ok(extent),
            _ => Err(format!(
                "a type or constant is over the limit of {MAX_DEPTH} levels or {MAX_MENTIONS} parts"
            )),
        }
    }

    pub(super) fn def(&self, id: Id) -> Read<&Def> {
        self.defs.get(id as usize).ok_or_else(|| "an operand is not among the declarations before it".into())
    }

    pub(super) fn unique_name(&mut self, wanted: &str, is_function: bool) -> Name {
        let earlier = self.taken[usize::from(is_function)].entry(wanted.into()).or_default();
        *earlier += 1;
        // What looks like such a suffix already needs another, to be seen.
        if *earlier == 1 && public_name(wanted) == wanted {
            wanted.into()
        } else {
            format!("{wanted}.{}", *earlier - 1).into()
        }
    }

    /// The capabilities that the writer may not be able to tell from the code.
    pub(super) fn kept_capabilities(&self) -> BTreeSet<Capability> {
        let is_kept = |&it: &Capability| it as u32 >= FIRST_EXTENSION_CAPABILITY && !REWRITTEN.contains(&it);
        let is_library = self.entry_points.is_empty() && self.capabilities.contains(&Capability::Linkage);
        let of_library = [Some(Capability::Linkage), self.is_kernel.then_some(Capability::Kernel)];
        let of_library = of_library.into_iter().flatten().filter(|_| is_library);
        self.capabilities.iter().copied().filter(is_kept).chain(of_library).collect()
    }

    /// The extensions that the module took where a capability leaves a choice.
    pub(super) fn chosen_extensions(&self) -> BTreeSet<Name> {
        let choices = self.capabilities.iter().map(|&it| Operand::Capability(it).required_extensions());
        choices
            .filter(|all| all.len() > 1)
            .flatten()
            .filter_map(|name| self.extensions.get(name).cloned())
            .collect()
    }

    /// Each function's name in the IR, in the order of [`Outline::functions`](super::Outline::functions).
    pub fn function_names(&self) -> impl Iterator<Item = &Name> {
        self.functions
            .iter()
            .filter_map(|&id| if let Ok(Def::Function(name, _)) = self.def(id) { Some(name) } else { None })
    }

    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }
}

fn misplaced(inst: Instruction<'_>) -> String {
    match inst.row.capabilities {
        [] => format!("`Op{}` cannot stand outside a function", inst.row.opname),
        _ => inst.unsupported(),
    }
}
