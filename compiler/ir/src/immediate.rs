//! The operands of an instruction that are not values.

use std::sync::Arc;

use bitflags::bitflags;
use cranelift_entity::entity_impl;
use rspirv::spirv::{BuiltIn, MemorySemantics, Scope};
use smallvec::SmallVec;

use crate::Name;
use crate::access::Access;
use crate::hint::{Hint, Hints};
use crate::op::{Op, Traits};
use crate::types::Space;

/// An instruction of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

pub type Indices = SmallVec<[u32; 4]>;

/// Which kind an instruction has follows from its opcode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Imm {
    #[default]
    None,
    /// A path into a composite, a member's number, or the components of a swizzle.
    Indices(Indices),
    /// The enclosing construct that a jump refers to.
    Target(Inst),
    /// What the author asked of an `if` or a `loop`, which is never nothing.
    Hints(Hints),
    /// One for each region of a `switch`, of which exactly one is the default.
    Cases(Arc<[Case]>, Option<Hint>),
    Callee(Name),
    SystemValue(BuiltIn),
    /// The operator of a reduction or a scan.
    Reduction(Op),
    Atomic(AtomicOp, MemoryOrder),
    /// `execution` is the scope whose invocations wait for each other, if any do.
    Barrier {
        execution: Option<Scope>,
        memory: MemoryOrder,
    },
    Image(ImageOperands),
    Opaque(Arc<Opaque>),
    Access(Access),
    /// The space that an address is asked to be in.
    Space(Space),
}

impl Imm {
    pub fn index(index: u32) -> Imm {
        Imm::Indices(Indices::from_slice(&[index]))
    }

    /// For an `if` or a `loop`.
    pub fn hinting(hints: impl Into<Hints>) -> Imm {
        Some(hints.into()).filter(|hints| !hints.is_empty()).map_or(Imm::None, Imm::Hints)
    }

    /// Those of a construct, which may be none.
    pub fn hints(&self) -> Hints {
        match *self {
            Imm::Hints(hints) => hints,
            Imm::Cases(_, hint) => hint.into(),
            _ => Hints::default(),
        }
    }

    /// Empty for the other kinds.
    pub fn indices(&self) -> &[u32] {
        if let Imm::Indices(indices) = self { indices } else { &[] }
    }

    /// The functions that it names.
    pub fn functions(&self) -> impl Iterator<Item = &Name> {
        let operands = if let Imm::Opaque(opaque) = self { &opaque.operands[..] } else { &[] };
        let named = operands.iter().filter_map(|operand| {
            if let OpaqueOperand::Function(name) = operand { Some(name) } else { None }
        });
        named.chain(if let Imm::Callee(name) = self { Some(name) } else { None })
    }

    pub fn target(&self) -> Option<Inst> {
        if let Imm::Target(construct) = self { Some(*construct) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Case {
    /// Zero-extended from the selector's width.
    pub values: Vec<u64>,
    pub is_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Takes no value.
    Load,
    /// Gives no value.
    Store,
    Exchange,
    /// Takes the value to compare with, then the new one.
    CompareExchange,
    /// Stores the result of `iadd`, `imin`, `umin`, `imax`, `umax`, `iand`, `ior`, `ixor`, `fadd`,
    /// `fmin` or `fmax`.
    Update(Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryOrder {
    pub scope: Scope,
    pub semantics: MemorySemantics,
}

bitflags! {
    /// The optional operands of an image instruction. They follow its fixed operands in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageOperands: u16 {
        /// The reference of a depth comparison.
        const COMPARE = 1 << 0;
        /// Which component a gather without comparison reads; a constant.
        const COMPONENT = 1 << 1;
        const BIAS = 1 << 2;
        const LOD = 1 << 3;
        /// Two operands: the derivatives in x and in y.
        const GRADIENTS = 1 << 4;
        /// A constant, except in a gather.
        const OFFSET = 1 << 5;
        /// A constant array of four offsets, for a gather.
        const OFFSETS = 1 << 6;
        const SAMPLE = 1 << 7;
        const MIN_LOD = 1 << 8;
        /// No operand: the coordinate has one more component, which divides the others and the reference.
        const PROJECTIVE = 1 << 9;
        /// No operand: the result is a structure of a residency code and the texel.
        const SPARSE = 1 << 10;
        /// No operand: the texel is not worth caching.
        const NON_TEMPORAL = 1 << 11;
    }
}

impl ImageOperands {
    /// Those that come with a value.
    pub fn with_values(self) -> ImageOperands {
        self.difference(Self::PROJECTIVE | Self::SPARSE | Self::NON_TEMPORAL)
    }

    /// How many values these stand for.
    pub fn value_count(self) -> usize {
        self.with_values().bits().count_ones() as usize + usize::from(self.contains(Self::GRADIENTS))
    }

    /// Where the value of `operand` stands among the optional ones, if it is present.
    pub fn position(self, operand: ImageOperands) -> Option<usize> {
        self.contains(operand)
            .then(|| Self::from_bits_truncate(self.bits() & (operand.bits() - 1)).value_count())
    }
}

/// A SPIR-V instruction that no pass understands beyond its effects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    /// The extended instruction set that `opcode` belongs to, if it is not a core instruction.
    pub set: Option<Name>,
    pub opcode: u32,
    pub operands: Vec<OpaqueOperand>,
    /// Whether an integer result is signed in SPIR-V.
    pub signed_result: bool,
    pub traits: Traits,
    /// By their SPIR-V numbers.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OpaqueOperand {
    Literal(u32),
    /// The id of an `OpString`.
    String(Name),
    /// The instruction's next value, with the sign that its integers must have in SPIR-V.
    Value {
        signed: bool,
    },
    /// The type of the instruction's next value.
    TypeOfValue,
    /// A function of the module, which the instruction calls.
    Function(Name),
}

impl Opaque {
    /// A core instruction with no operands and no effects.
    pub fn new(opcode: u32) -> Opaque {
        let (operands, traits, capabilities, extensions) = Default::default();
        Opaque { set: None, opcode, operands, signed_result: false, traits, capabilities, extensions }
    }

    /// Whether it runs other shaders or sorts invocations, after which one may be in another subgroup.
    pub fn repacks(&self) -> bool {
        let name = rspirv::spirv::Op::from_u32(self.opcode)
            .filter(|_| self.set.is_none())
            .map(|op| format!("{op:?}"));
        name.is_some_and(|name| {
            ["Trace", "Execute", "Reorder", "ReportIntersection"].iter().any(|verb| name.contains(verb))
        })
    }

    /// Its name, for a message.
    pub fn describe(&self) -> String {
        match (&self.set, rspirv::spirv::Op::from_u32(self.opcode)) {
            (Some(set), _) => format!("instruction {} of `{set}`", self.opcode),
            (_, Some(op)) => format!("`Op{op:?}`"),
            _ => format!("SPIR-V's opcode {}", self.opcode),
        }
    }
}

impl OpaqueOperand {
    /// Whether one of the instruction's values goes with it.
    pub fn takes_value(&self) -> bool {
        matches!(self, OpaqueOperand::Value { .. } | OpaqueOperand::TypeOfValue)
    }
}
