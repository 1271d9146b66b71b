//! Turns the tree of regions into blocks, making none that SPIR-V's rules do not call for.
//!
//! An empty arm is an edge, an `if` that only leaves a loop or a switch has no merge block, and a
//! loop's header and continue target hold code of its body where they can.

use lanescope_ir::{
    Attributes, Case, Constant, Decoration, Function, Hint, Imm, Inst, InstData, Op, Region, Scalar, Space,
    Value,
};
use lanescope_source::Diagnostic;
use rspirv::spirv::{FunctionControl, FunctionParameterAttribute, Op as Spv};
use smallvec::{SmallVec, smallvec};

use super::code::{Operands, Section};
use super::constants::literal;
use super::debug::{DebugWriter, Scopes};
use super::declarations::Declarations;
use super::function::{Block, Cursor, FunctionWriter, Role};
use super::joins::{bare_jump, is_bare_if};
use super::{precision, version};
use crate::words::Id;

pub(super) struct Written {
    pub code: Section,
    /// The built-in variables that it reads.
    pub system_values: Vec<Id>,
}

pub(super) fn write_function(
    module: &mut Declarations,
    func: &Function,
    is_fragment: bool,
    mut debug: Option<&mut DebugWriter<'_>>,
) -> Result<Written, Diagnostic> {
    let scopes = debug.as_mut().map(|debug| debug.open_function(module, func)).unwrap_or_default();
    let writer = FunctionWriter::new(module, func, is_fragment)?;
    let mut flow = Flow { writer, func, frames: Vec::new(), scopes };
    let heading = flow.heading();
    flow.scopes.begin(&mut flow.writer);
    flow.insts(&func.body.insts);
    let Flow { writer: FunctionWriter { blocks, variables, system_values, .. }, scopes, .. } = flow;
    // A block also has a label and an exit, and may have a merge.
    let in_blocks: usize = blocks.iter().map(|block| block.phis.len() + block.body.len() + 3).sum();
    let mut code = Section::with_capacity(heading.len() + variables.len() + in_blocks);
    code.append(heading);
    let mut variables = Some(variables);
    for Block { label, loc, phis, mut body, merge, exit, exit_loc, .. } in blocks {
        code.push(Spv::Label as u32, loc, &[&[label]]);
        code.append(variables.take().unwrap_or(phis));
        for (op, operands) in merge.into_iter().chain([exit]) {
            body.push(op as u32, exit_loc, &[&operands]);
        }
        match &mut debug {
            Some(debug) => debug.append_block(module, (func, &scopes), body, &mut code),
            None => code.append(body),
        }
    }
    code.declare(Spv::FunctionEnd, &[]);
    Ok(Written { code, system_values })
}

struct Flow<'a> {
    writer: FunctionWriter<'a>,
    func: &'a Function,
    /// The enclosing constructs that have a merge block.
    frames: Vec<Frame<'a>>,
    scopes: Scopes,
}

struct Frame<'a> {
    construct: Inst,
    /// The merge block, then the regions of a loop or a switch.
    joins: Vec<Join<'a>>,
    /// Which region is being written.
    region: usize,
}

const MERGE: usize = 0;
const HEADER: usize = 1;
const CONTINUE: usize = 2;

/// A block that edges lead to.
struct Join<'a> {
    label: Id,
    receivers: &'a [Value],
    /// The label of each predecessor, with what it passes to the receivers that are phis.
    edges: Vec<(Id, Operands)>,
}

impl<'a> Flow<'a> {
    /// `OpFunction` and the parameters. Opens the first block.
    fn heading(&mut self) -> Section {
        let (func, writer) = (self.func, &mut self.writer);
        let types = [&func.result].into_iter().chain(func.body.params.iter().map(|&param| func.ty(param)));
        types.clone().for_each(|ty| writer.module.require_arithmetic(ty));
        let types: Operands = types.map(|ty| writer.module.ty(ty)).collect();
        let (signature, id) =
            (writer.module.define(Spv::TypeFunction, None, &types), writer.module.function(&func.name));
        writer.module.name(id, None, &func.name);
        writer.module.decorate_all(id, None, &precision::passed(&func.result, &func.result_decorations));
        let mut control = FunctionControl::NONE;
        control.set(FunctionControl::INLINE, func.attributes.contains(Attributes::INLINE));
        control.set(FunctionControl::DONT_INLINE, func.attributes.contains(Attributes::NO_INLINE));
        let mut code = Section::default();
        code.push(Spv::Function as u32, writer.loc, &[&[types[0], id, control.bits(), signature]]);
        for (&param, &ty) in func.body.params.iter().zip(&types[1..]) {
            let id = writer.module.new_id();
            code.push(Spv::FunctionParameter as u32, writer.loc, &[&[ty, id]]);
            writer.define(param, id);
            let is_private = func.ty(param).as_pointer().is_some_and(|to| to.space == Space::Function);
            if is_private && writer.module.kernels.contains(&func.name) {
                writer.module.decorate(
                    id,
                    Decoration::FuncParamAttr,
                    Some(FunctionParameterAttribute::ByVal as u32),
                );
            }
        }
        writer.next_block();
        code
    }

    fn insts(&mut self, insts: &[Inst]) {
        for (position, &inst) in insts.iter().enumerate() {
            let data = &self.func[inst];
            self.writer.loc = data.loc;
            if data.op != Op::Unreachable {
                self.scopes.catch_up(&mut self.writer);
            }
            match data.op {
                Op::If => self.branch(inst, insts.get(position + 1).map(|&next| self.func[next].op)),
                Op::Loop => self.looping(inst),
                Op::Switch | Op::Block => self.switch(inst),
                Op::Continue if self.runs_on_into_continue_region(data) => return,
                Op::Break | Op::Continue | Op::Repeat | Op::Fallthrough => self.jump(data),
                Op::Unreachable if self.follows_bare_exit(&insts[..position]) => return,
                Op::OpaqueExit => self.opaque_exit(data),
                Op::Return | Op::Terminate | Op::Unreachable => self.leave_function(data),
                _ => {
                    self.writer.instruction(data);
                    self.scopes.note_definitions(&mut self.writer, &data.results);
                }
            }
        }
    }

    fn leave_function(&mut self, inst: &InstData) {
        let op = match inst.op {
            Op::Return if inst.args.is_empty() => Spv::Return,
            Op::Return => Spv::ReturnValue,
            Op::Terminate if self.writer.module.version >= version::TERMINATE_INVOCATION => {
                Spv::TerminateInvocation
            }
            Op::Terminate => Spv::Kill,
            _ => Spv::Unreachable,
        };
        let (operands, block) = (self.writer.operands(inst), self.block_with_free_exit());
        self.writer.set_exit(block, op, operands);
    }

    fn opaque_exit(&mut self, inst: &InstData) {
        let Imm::Opaque(opaque) = &inst.imm else { return };
        let (operands, block) = (self.writer.opaque_operands(inst, opaque), self.block_with_free_exit());
        self.writer.module.requires.opcode(opaque.opcode);
        match Spv::from_u32(opaque.opcode) {
            Some(op) => self.writer.set_exit(block, op, operands),
            None => self.writer.fail(format!("SPIR-V has no terminator with the opcode {}", opaque.opcode)),
        }
    }

    /// The current block, or a new one if that is a loop's header, which can only branch.
    fn block_with_free_exit(&mut self) -> usize {
        let block = self.writer.current_block();
        if self.writer.blocks[block].role == Role::LoopHeader { self.writer.next_block() } else { block }
    }

    /// Opens a frame, with a join for its results and one for each of `regions`.
    fn enter(&mut self, construct: Inst, regions: &'a [Region]) -> Id {
        let receivers =
            [&self.func[construct].results[..]].into_iter().chain(regions.iter().map(|r| &r.params[..]));
        let joins: Vec<_> = receivers
            .map(|receivers| Join { label: self.writer.module.new_id(), receivers, edges: vec![] })
            .collect();
        let merge = joins[MERGE].label;
        self.frames.push(Frame { construct, joins, region: 0 });
        merge
    }

    /// Closes the innermost frame, and goes on in its merge block.
    fn leave(&mut self) {
        self.writer.loc = self.func[self.frames[self.innermost()].construct].loc;
        let block = self.place(MERGE, Role::Merge);
        self.write_phis(MERGE, block);
        self.frames.pop();
    }

    fn innermost(&self) -> usize {
        self.frames.len() - 1
    }

    /// Opens the block of one of the innermost frame's joins, and gives its phis their ids.
    fn place(&mut self, join: usize, role: Role) -> usize {
        let join = &self.frames[self.innermost()].joins[join];
        let block = self.writer.open_block(join.label, role);
        for &phi in join.receivers {
            let ty = self.func.ty(phi);
            if !self.writer.joins.is_phi(phi) {
                continue;
            }
            self.writer.module.require_arithmetic(ty);
            if join.edges.is_empty() {
                let signed = self.writer.is_signed(phi);
                let id = self.writer.module.constant(&Constant::undefined(ty), signed);
                self.writer.bind(phi, id);
            } else {
                let id = self.writer.module.new_id();
                self.writer.define(phi, id);
            }
        }
        block
    }

    fn write_phis(&mut self, join: usize, block: usize) {
        let (join, writer) = (&self.frames[self.innermost()].joins[join], &mut self.writer);
        let is_written = |&phi: &Value| writer.joins.is_phi(phi) && !join.edges.is_empty();
        let phis: SmallVec<[_; 8]> = join.receivers.iter().copied().filter(is_written).collect();
        for (index, phi) in phis.into_iter().enumerate() {
            let operands: Operands =
                join.edges.iter().flat_map(|(from, values)| [values[index], *from]).collect();
            let (head, loc) = ([writer.type_of(phi), writer.value(phi)], writer.blocks[block].loc);
            writer.blocks[block].phis.push(Spv::Phi as u32, loc, &[&head, &operands]);
        }
    }

    fn jump(&mut self, jump: &InstData) {
        let is_target = |frame: &Frame<'_>| Some(frame.construct) == jump.imm.target();
        // An `if` with no frame has its arm written in line, and that arm's end is no jump.
        let Some(frame) = self.frames.iter().rposition(is_target) else { return };
        let join = match jump.op {
            Op::Break => MERGE,
            Op::Repeat => HEADER,
            Op::Continue => CONTINUE,
            _ => {
                self.writer.current_block();
                self.frames[frame].region + 2
            }
        };
        self.go_to(frame, join, &jump.args);
    }

    fn go_to(&mut self, frame: usize, join: usize, args: &[Value]) {
        let (join, writer) = (&mut self.frames[frame].joins[join], &mut self.writer);
        // A phi cannot tell two edges from one block apart.
        if let Cursor::Edge(block, _) = writer.cursor
            && writer.blocks[block].shortcut.replace(join.label) == Some(join.label)
        {
            writer.next_block();
        }
        let values = passed(writer, join, args);
        join.edges.extend(writer.lead_to(join.label).map(|from| (from, values)));
    }

    fn branch(&mut self, inst: Inst, next: Option<Op>) {
        let data = &self.func[inst];
        let condition = self.writer.value(data.args[0]);
        if let Some(exit) = self.bare_exit(inst, next) {
            let block = self.writer.current_block();
            self.writer.set_exit(block, Spv::BranchConditional, smallvec![condition, 0, 0]);
            self.writer.cursor = Cursor::Edge(block, smallvec![1 + exit]);
            self.jump(&self.func[data.regions[exit].insts[0]]);
            self.writer.cursor = Cursor::Edge(block, smallvec![2 - exit]);
            return self.insts(&data.regions[1 - exit].insts);
        }
        let (block, merge) = (self.block_with_free_exit(), self.enter(inst, &[]));
        self.writer.blocks[block].merge = Some(selection_merge(merge, data));
        self.writer.set_exit(block, Spv::BranchConditional, smallvec![condition, 0, 0]);
        for (index, arm) in data.regions.iter().enumerate() {
            self.writer.cursor = Cursor::Edge(block, smallvec![1 + index]);
            self.insts(&arm.insts);
        }
        self.leave();
    }

    /// The arm that only leaves an outer construct, if the `if` can do without a merge block.
    fn bare_exit(&self, inst: Inst, next: Option<Op>) -> Option<usize> {
        let arms = &self.func[inst].regions;
        let yields =
            |arm: &Region| arm.insts.last().is_some_and(|&last| self.func[last].imm.target() == Some(inst));
        // Only a merge instruction can carry a hint.
        (0..2).filter(|_| self.func[inst].imm.hints().is_empty() || next == Some(Op::Repeat)).find(|&exit| {
            bare_jump(self.func, &arms[exit]).is_some()
                && !yields(&arms[exit])
                && (yields(&arms[1 - exit]) || next == Some(Op::Unreachable))
        })
    }

    /// Whether an `unreachable` after these follows an `if` that has no merge block and that no arm
    /// comes out of.
    fn follows_bare_exit(&self, before: &[Inst]) -> bool {
        before.last().is_some_and(|&last| {
            self.func[last].op == Op::If
                && self.bare_exit(last, None).is_none()
                && self.bare_exit(last, Some(Op::Unreachable)).is_some()
        })
    }

    fn looping(&mut self, inst: Inst) {
        let data = &self.func[inst];
        let merge = self.enter(inst, &data.regions);
        self.go_to(self.innermost(), HEADER, &data.args);
        let header = self.place(HEADER, Role::LoopHeader);
        self.insts(&data.regions[0].insts);
        self.writer.loc = data.loc;
        let target = self.continue_target(&data.regions[1]);
        self.insts(&data.regions[1].insts);
        self.write_phis(HEADER, header);
        let mut operands = smallvec![merge, self.writer.blocks[target].label, 0];
        for (hint, count) in
            data.imm.hints().iter().filter(|&(hint, _)| self.writer.module.version >= first_version(hint))
        {
            operands[2] |= hint.bit();
            operands.extend(count);
        }
        self.writer.blocks[header].merge = Some((Spv::LoopMerge, operands));
        self.leave();
    }

    fn runs_on_into_continue_region(&self, jump: &InstData) -> bool {
        let innermost = self.frames[self.innermost()].construct;
        jump.imm.target() == Some(innermost) && self.writer.joins.has_one_continue(innermost)
    }

    /// Opens the block that a continue region starts in, which is the body's last if that ran on.
    fn continue_target(&mut self, region: &Region) -> usize {
        if matches!(self.writer.cursor, Cursor::Closed) {
            let block = self.place(CONTINUE, Role::Plain);
            self.write_phis(CONTINUE, block);
            return block;
        }
        let is_one_block = || {
            let mut insts = region.insts.iter().map(|&inst| (inst, &self.func[inst]));
            insts.all(|(inst, data)| {
                !data.op.is_construct()
                    || (is_bare_if(self.func, data) && self.bare_exit(inst, Some(Op::Repeat)).is_some())
            })
        };
        match self.writer.cursor {
            Cursor::Block(block) if self.writer.blocks[block].role == Role::Plain => block,
            Cursor::Block(block) if self.writer.blocks[block].role == Role::LoopHeader && is_one_block() => {
                block
            }
            _ => self.writer.next_block(),
        }
    }

    /// A `block` is a switch with only a default.
    fn switch(&mut self, inst: Inst) {
        let data = &self.func[inst];
        let (block, merge) = (self.block_with_free_exit(), self.enter(inst, &data.regions));
        self.writer.blocks[block].merge = Some(selection_merge(merge, data));
        let (operands, slots) = self.switch_operands(data);
        self.writer.set_exit(block, Spv::Switch, operands);
        let frame = self.innermost();
        for (index, (region, slots)) in data.regions.iter().zip(slots).enumerate() {
            self.frames[frame].region = index;
            self.writer.cursor = Cursor::Edge(block, slots);
            let only_leaves =
                bare_jump(self.func, region).is_some_and(|jump| jump.imm.target() == Some(inst));
            if !only_leaves || !self.frames[frame].joins[index + 1].edges.is_empty() {
                let join = &mut self.frames[frame].joins[index + 1];
                let values = passed(&mut self.writer, join, data.args.get(1..).unwrap_or_default());
                join.edges.extend(self.writer.lead_to(join.label).map(|from| (from, values)));
                self.writer.loc = data.loc;
                let case = self.place(index + 1, Role::Plain);
                self.write_phis(index + 1, case);
            }
            self.insts(&region.insts);
        }
        self.leave();
    }

    /// The operands of an `OpSwitch`, and for each region the places in them that its label goes.
    fn switch_operands(&mut self, inst: &InstData) -> (Operands, Vec<SmallVec<[usize; 1]>>) {
        const DEFAULT: usize = 1;
        let (Imm::Cases(cases, _), Some(&selector)) = (&inst.imm, inst.args.first()) else {
            return (smallvec![self.writer.module.uint(0), 0], vec![smallvec![DEFAULT]]);
        };
        let ty = self.func.ty(selector);
        self.writer.module.require_arithmetic(ty);
        let (scalar, signed) = (ty.scalar().unwrap_or(Scalar::I32), self.writer.is_signed(selector));
        let mut operands: Operands = smallvec![self.writer.value_with_sign(selector, signed), 0];
        let slots_of = |case: &Case| {
            let mut slots: SmallVec<_> = case.is_default.then_some(DEFAULT).into_iter().collect();
            for &value in &case.values {
                operands.extend(literal(scalar, signed, value));
                slots.push(operands.len());
                operands.push(0);
            }
            slots
        };
        let slots = cases.iter().map(slots_of).collect();
        (operands, slots)
    }
}

fn selection_merge(merge: Id, construct: &InstData) -> (Spv, Operands) {
    (Spv::SelectionMerge, smallvec![merge, construct.imm.hints().of_branch().map_or(0, Hint::bit)])
}

/// A hint that the version lacks is left out.
fn first_version(hint: Hint) -> version::Version {
    match hint {
        Hint::Expand | Hint::Keep => 0,
        Hint::DependencyInfinite | Hint::DependencyLength => version::LOOP_DEPENDENCIES,
        _ => version::SPIRV_1_4,
    }
}

/// The ids that an edge gives to the phis of a join.
fn passed(writer: &mut FunctionWriter<'_>, join: &Join<'_>, args: &[Value]) -> Operands {
    let mut values = Operands::new();
    for (&receiver, &arg) in join.receivers.iter().zip(args) {
        if writer.joins.is_phi(receiver) {
            let signed = writer.is_signed(receiver);
            values.push(writer.value_with_sign(arg, signed));
        }
    }
    values
}
