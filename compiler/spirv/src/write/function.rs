//! The state of a function that is being written: its blocks, and the ids of its values.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanescope_ir::{Constant, Decoration, Function, Imm, InstData, Loc, Op, Scalar, Type, Value, ValueDef};
use lanescope_source::Diagnostic;
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::code::{Operands, Section};
use super::declarations::Declarations;
use super::joins::Joins;
use super::precision::{self, relaxed_values};
use super::signs::{Sign, Signature, Signs, for_values, is_integer, is_signed};
use crate::words::Id;

pub(super) struct FunctionWriter<'a> {
    pub module: &'a mut Declarations,
    pub func: &'a Function,
    pub is_fragment: bool,
    pub joins: Joins,
    /// In the order of the output.
    pub blocks: Vec<Block>,
    pub cursor: Cursor,
    /// Given to each new instruction.
    pub loc: Loc,
    /// The function's `OpVariable`s, which go at its very start.
    pub variables: Section,
    pub system_values: Vec<Id>,
    /// Values that are operands of more than a longer access chain.
    pub used: EntitySet<Value>,
    /// Pointers to descriptors, and handles, that may differ among invocations.
    pub non_uniform: EntitySet<Value>,
    signs: Signs,
    relaxed: EntitySet<Value>,
    /// Each value's id, and the block that has its definition.
    ids: SecondaryMap<Value, (Id, usize)>,
    /// Values in their other sign and booleans as vectors, by id and by the new type.
    conversions: FxHashMap<(Id, Id), Id>,
}

pub(super) struct Block {
    pub label: Id,
    pub role: Role,
    pub loc: Loc,
    pub phis: Section,
    pub body: Section,
    pub merge: Option<(Spv, Operands)>,
    pub exit: (Spv, Operands),
    pub exit_loc: Loc,
    /// The label that an edge of the exit was last pointed straight at.
    pub shortcut: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    LoopHeader,
    Merge,
}

/// Where the next instruction goes.
pub(super) enum Cursor {
    Block(usize),
    /// On an edge out of a block, whose exit has these operands left to fill. An edge gets a block of
    /// its own only if something has to go there.
    Edge(usize, SmallVec<[usize; 1]>),
    /// After a terminator.
    Closed,
}

impl<'a> FunctionWriter<'a> {
    pub(super) fn new(
        module: &'a mut Declarations,
        func: &'a Function,
        is_fragment: bool,
    ) -> Result<Self, Diagnostic> {
        let joins = Joins::of(func)?;
        let mut signs = Signs::choose(func, &joins, module.has_exact_signs, |load| match load.imm {
            Imm::SystemValue(built_in) => {
                is_signed(&module.system_value(built_in, func.ty(load.result()), is_fragment).1)
            }
            _ => false,
        });
        let mut used = EntitySet::with_capacity(func.values.len());
        for inst in func.walk().map(|inst| &func[inst]) {
            let extends_chain = matches!(inst.op, Op::DerefMember | Op::DerefIndex);
            inst.args.iter().skip(extends_chain.into()).for_each(|&arg| _ = used.insert(arg));
        }
        Ok(FunctionWriter {
            relaxed: relaxed_values(func, &joins, &mut signs),
            module,
            func,
            is_fragment,
            joins,
            blocks: Vec::new(),
            cursor: Cursor::Closed,
            loc: Loc { span: func.span, inlined_at: None },
            variables: Section::default(),
            system_values: Vec::new(),
            used,
            non_uniform: EntitySet::new(),
            signs,
            ids: for_values(func),
            conversions: FxHashMap::default(),
        })
    }

    pub(super) fn fail(&mut self, message: impl Into<String>) {
        self.module.fail(self.loc.span, message);
    }

    pub(super) fn open_block(&mut self, label: Id, role: Role) -> usize {
        self.blocks.push(Block {
            label,
            role,
            loc: self.loc,
            phis: Section::default(),
            body: Section::with_capacity(12),
            merge: None,
            exit: (Spv::Unreachable, smallvec![]),
            exit_loc: self.loc,
            shortcut: None,
        });
        self.cursor = Cursor::Block(self.blocks.len() - 1);
        self.blocks.len() - 1
    }

    /// The block that takes the next instruction.
    pub(super) fn current_block(&mut self) -> usize {
        if let Cursor::Block(block) = self.cursor { block } else { self.next_block() }
    }

    /// Goes on in a new block.
    pub(super) fn next_block(&mut self) -> usize {
        let label = self.module.new_id();
        self.lead_to(label);
        self.open_block(label, Role::Plain)
    }

    /// Closes the cursor with an edge to a label, and gives the label that the edge comes from.
    pub(super) fn lead_to(&mut self, label: Id) -> Option<Id> {
        let from = match std::mem::replace(&mut self.cursor, Cursor::Closed) {
            Cursor::Block(block) => {
                self.set_exit(block, Spv::Branch, smallvec![label]);
                block
            }
            Cursor::Edge(block, slots) => {
                slots.into_iter().for_each(|slot| self.blocks[block].exit.1[slot] = label);
                block
            }
            Cursor::Closed => return None,
        };
        Some(self.blocks[from].label)
    }

    pub(super) fn set_exit(&mut self, block: usize, op: Spv, operands: Operands) {
        (self.blocks[block].exit, self.blocks[block].exit_loc) = ((op, operands), self.loc);
        self.cursor = Cursor::Closed;
    }

    /// An instruction with a result of type `ty`.
    pub(super) fn emit(&mut self, opcode: u32, ty: Id, operands: &[u32]) -> Id {
        self.current_block();
        let id = self.module.new_id();
        self.emit_words(opcode, &[&[ty, id], operands]);
        id
    }

    pub(super) fn emit_words(&mut self, opcode: u32, parts: &[&[u32]]) {
        self.module.requires.opcode(opcode);
        let block = self.current_block();
        self.blocks[block].body.push(opcode, self.loc, parts);
    }

    /// The instruction that `inst` becomes, with its result if it has one.
    pub(super) fn emit_as(&mut self, inst: &InstData, opcode: u32, operands: &[u32]) {
        let Some(&result) = inst.results.first() else { return self.emit_words(opcode, &[operands]) };
        let ty = self.type_of(result);
        let id = self.emit(opcode, ty, operands);
        self.define(result, id);
    }

    /// Records the id of a value that the latest block defines.
    pub(super) fn define(&mut self, value: Value, id: Id) {
        self.bind(value, id);
        match self.func[value].def {
            ValueDef::Param(None) => {
                let ty = self.func.ty(value);
                self.module.decorate_holder(id, ty, &precision::passed(ty, self.func.decorations(value)));
            }
            _ if self.relaxed.contains(value) => self.module.decorate(id, Decoration::RelaxedPrecision, None),
            _ => {}
        }
        // To `spirv-val` a name is a use, which needs the capability to compute with a narrow type.
        let is_narrow = !self.module.narrow_scalars(self.func.ty(value)).is_empty();
        if let Some(name) = self.func[value].name.as_ref().filter(|_| !is_narrow) {
            self.module.name(id, None, name);
        }
    }

    /// As [`Self::define`], for an id that something else has made.
    pub(super) fn bind(&mut self, value: Value, id: Id) {
        self.ids[value] = (id, self.blocks.len().saturating_sub(1));
    }

    pub(super) fn is_signed(&mut self, value: Value) -> bool {
        let value = self.joins.resolve(value);
        is_integer(self.func.ty(value)) && self.signs.is_signed(value)
    }

    pub(super) fn type_of(&mut self, value: Value) -> Id {
        let signed = self.is_signed(value);
        self.module.value_type(self.func.ty(value), signed)
    }

    pub(super) fn as_constant(&self, value: Value) -> Option<&'a Constant> {
        self.func.as_constant(self.joins.resolve(value))
    }

    /// A value in whichever sign it has.
    pub(super) fn value(&mut self, value: Value) -> Id {
        let value = self.joins.resolve(value);
        match (&self.func[value].def, self.as_constant(value)) {
            (_, Some(constant)) => self.module.constant_of_any_sign(constant, false),
            (ValueDef::Global(global), _) => self.module.global(global),
            _ => self.ids[value].0,
        }
    }

    pub(super) fn value_with_sign(&mut self, value: Value, signed: bool) -> Id {
        let ty = self.func.ty(value);
        if let Some(constant) = self.as_constant(value) {
            return self.module.constant(constant, signed);
        }
        if !is_integer(ty) || self.is_signed(value) == signed {
            return self.value(value);
        }
        self.module.require_arithmetic(ty);
        let ty = self.module.value_type(ty, signed);
        self.convert(value, Spv::Bitcast, ty, 1)
    }

    /// A vector of copies of a boolean.
    pub(super) fn splat(&mut self, condition: Value, count: u8) -> Id {
        let ty = self.module.ty(&Type::Vector(Scalar::BOOL, count));
        self.convert(condition, Spv::CompositeConstruct, ty, count)
    }

    /// Goes in the block that defines the value, where it serves every use. Constants count as
    /// defined in the first.
    fn convert(&mut self, value: Value, op: Spv, ty: Id, copies: u8) -> Id {
        let (operand, block) = (self.value(value), self.ids[self.joins.resolve(value)].1);
        *self.conversions.entry((operand, ty)).or_insert_with(|| {
            let id = self.module.new_id();
            let operands = Operands::from_elem(operand, copies.into());
            self.blocks[block].body.push(op as u32, self.loc, &[&[ty, id], &operands]);
            id
        })
    }

    /// Every operand, in the sign that the instruction needs.
    pub(super) fn operands(&mut self, inst: &InstData) -> Operands {
        let is_plain = |&arg: &Value| !is_integer(self.func.ty(arg)) && self.as_constant(arg).is_none();
        if inst.args.iter().all(is_plain) {
            return inst.args.iter().map(|&arg| self.value(arg)).collect();
        }
        let signature = Signature::of(self.func, inst, self.module.has_exact_signs);
        let of_result = inst.results.first().is_some_and(|&result| self.is_signed(result));
        // A constant reads best in the sign of its neighbours.
        let preferred = of_result || inst.args.iter().any(|&arg| self.is_signed(arg));
        let operand = |(index, &arg): (usize, &Value)| match (signature.operand(index), self.as_constant(arg))
        {
            (Sign::Any, Some(constant)) => self.module.constant_of_any_sign(constant, preferred),
            (Sign::Any, None) => self.value(arg),
            (Sign::OfResult, _) => self.value_with_sign(arg, of_result),
            (Sign::Is(signed), _) => self.value_with_sign(arg, signed),
        };
        inst.args.iter().enumerate().map(operand).collect()
    }
}
