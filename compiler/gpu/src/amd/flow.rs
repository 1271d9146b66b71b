//! Control flow: a basic block for each region and for what follows each construct, with phis for the
//! parameters and results.
//!
//! To LLVM a loop is only the blocks that can come round again, and the rest runs after it, when all lanes have
//! left. In the IR, what comes before a `break` runs with the lanes of that turn alone. So where the active lanes
//! matter, the way out gets an edge back into the loop, which is never taken and which LLVM cannot see through.

use std::fmt::Write;

use lanescope_ir::{Imm, Inst, InstData, Op, Region, Traits, Value};
use lanescope_source::Diagnostic;
use rustc_hash::FxHashSet;

use super::{Operand, Operands, Printer, Ty, define, emit, flag, listed, word};

#[derive(Default)]
struct Block {
    phis: Vec<Operand>,
    /// For each edge that enters it, the block that it leaves and a value for each phi.
    incoming: Vec<(usize, Operands)>,
    code: String,
    /// Its code depends on which lanes are active.
    is_convergent: bool,
}

/// A jump out of a loop. Its block has no terminator until the loop is complete.
#[derive(Clone, Copy)]
struct Exit {
    from: usize,
    to: usize,
    /// How many constructs are still open after it.
    depth: usize,
    origin: u32,
}

pub(super) struct State {
    blocks: Vec<Block>,
    /// The blocks that have been started, in order.
    order: Vec<usize>,
    open: Vec<Open>,
    /// For each open loop, its place in `open` and the jumps out of it that are still to be printed.
    loops: Vec<(usize, Vec<Exit>)>,
}

struct Open {
    construct: Inst,
    end: usize,
    /// Where a `continue`, a `repeat` or a `fallthrough` leads from the current region.
    next: usize,
}

impl Default for State {
    fn default() -> Self {
        State { blocks: vec![Block::default()], order: vec![0], open: Vec::new(), loops: Vec::new() }
    }
}

impl State {
    fn here(&self) -> usize {
        self.order[self.order.len() - 1]
    }

    pub(super) fn current(&mut self) -> &mut String {
        let here = self.here();
        &mut self.blocks[here].code
    }

    pub(super) fn mark_convergent(&mut self) {
        let here = self.here();
        self.blocks[here].is_convergent = true;
    }

    /// The exits of the innermost loop, if a jump after which so many constructs are open leaves it.
    fn exits_of_loop_left(&mut self, depth: usize) -> Option<&mut Vec<Exit>> {
        self.loops.last_mut().filter(|(own, _)| depth <= *own).map(|(_, exits)| exits)
    }

    /// A block and those that lead to it, not counting any before `first` or among `known`.
    fn leading_to(&self, block: usize, first: usize, known: &FxHashSet<usize>) -> FxHashSet<usize> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![block]);
        while let Some(block) = pending.pop() {
            if block >= first && !known.contains(&block) && found.insert(block) {
                pending.extend(self.blocks[block].incoming.iter().map(|(from, _)| from));
            }
        }
        found
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        for (number, block) in self.order.iter().map(|&number| (number, &self.blocks[number])) {
            writeln!(text, "b{number}:").expect("it is a string");
            for (n, Operand { ty, name }) in block.phis.iter().enumerate() {
                let edges =
                    block.incoming.iter().map(|(from, values)| format!("[{}, %b{from}]", values[n].name));
                match block.incoming.len() {
                    0 => writeln!(text, "  {name} = freeze {ty} poison"),
                    _ => writeln!(text, "  {name} = phi {ty} {}", listed(edges)),
                }
                .expect("it is a string");
            }
            text += &block.code;
        }
        text
    }
}

impl Printer<'_> {
    pub(super) fn region(&mut self, region: &Region) -> Result<(), Diagnostic> {
        for &inst in &region.insts {
            let data = &self.func[inst];
            self.origin = self.lowered.origins.number(data.loc);
            if data.traits().intersects(Traits::CONVERGENT | Traits::DERIVATIVE) && !data.op.is_construct() {
                self.flow.mark_convergent();
            }
            match data.op {
                op if op.is_construct() => self.construct(inst, data)?,
                Op::Return => {
                    self.leave_loops();
                    self.finish_stage();
                    emit!(self, "ret void");
                }
                op if op.is_terminator() => self.jump(data),
                _ => self.instruction(data).map_err(|refusal| refusal.at(data.loc.span, self.lowered.gpu))?,
            }
        }
        Ok(())
    }

    fn new_block(&mut self, params: &[Value]) -> usize {
        let phi = |&value: &Value| {
            let phi = self.fresh(Ty::Of(self.scalar(value), 1));
            self.values[value] = Operands::from_elem(phi.clone(), 1);
            phi
        };
        let phis = params.iter().map(phi).collect();
        self.flow.blocks.push(Block { phis, ..Block::default() });
        self.flow.blocks.len() - 1
    }

    /// Notes an edge from the current block, and gives its operand.
    fn edge(&mut self, to: usize, args: &[Value]) -> String {
        let incoming = (self.flow.here(), args.iter().map(|&arg| self.operand(arg)).collect());
        self.flow.blocks[to].incoming.push(incoming);
        format!("label %b{to}")
    }

    fn construct(&mut self, inst: Inst, data: &InstData) -> Result<(), Diagnostic> {
        let blocks: Vec<_> = data.regions.iter().map(|region| self.new_block(&region.params)).collect();
        let end = self.new_block(&data.results);
        match (data.op, &data.imm) {
            (Op::If, _) => {
                let arms = [0, 1].map(|arm| self.edge(blocks[arm], &[]));
                emit!(self, "br {}, {}", self.operand(data.args[0]), listed(arms));
            }
            (_, Imm::Cases(cases, _)) => {
                let (selector, passed) = (self.operand(data.args[0]), &data.args[1..]);
                let (mut default, mut table) = (String::new(), String::new());
                for (case, &block) in cases.iter().zip(&blocks) {
                    if case.is_default {
                        default = self.edge(block, passed);
                    }
                    for &value in &case.values {
                        table += &format!(
                            " {}, {}",
                            Operand::constant(selector.ty.scalar(), value),
                            self.edge(block, passed)
                        );
                    }
                }
                emit!(self, "switch {selector}, {default} [{table} ]");
            }
            _ => emit!(self, "br {}", self.edge(blocks[0], &data.args)),
        }
        self.flow.loops.extend((data.op == Op::Loop).then(|| (self.flow.open.len(), Vec::new())));
        for (index, region) in data.regions.iter().enumerate() {
            self.flow.open.push(Open { construct: inst, end, next: blocks[(index + 1) % blocks.len()] });
            self.flow.order.push(blocks[index]);
            self.region(region)?;
            self.flow.open.pop();
        }
        if data.op == Op::Loop {
            self.finish_exits(blocks[0], blocks[blocks.len() - 1]);
        }
        self.flow.order.push(end);
        Ok(())
    }

    /// Ends the blocks that leave the innermost loop, given the first blocks of its body and its continue region.
    fn finish_exits(&mut self, header: usize, latch: usize) {
        let (_, exits) = self.flow.loops.pop().expect("the loop is open");
        let repeating = self.flow.leading_to(header, header, &FxHashSet::default());
        for exit @ Exit { from, to, depth, origin } in exits {
            let way_out = self.flow.leading_to(from, header, &repeating);
            let is_kept = repeating.contains(&latch)
                && !self.flow.blocks[latch].incoming.is_empty()
                && way_out.iter().any(|&block| self.flow.blocks[block].is_convergent);
            // It may yet have to be kept in the next loop that it leaves.
            if let Some(outer) = self.flow.exits_of_loop_left(depth).filter(|_| !is_kept) {
                outer.push(exit);
                continue;
            }
            self.origin = origin;
            self.flow.order.push(from);
            if is_kept {
                let opaque = define!(self, Ty::I32, r#"call i32 asm sideeffect "", "=s,0"(i32 0)"#);
                let always = self.binary("icmp eq", &opaque, &word(0));
                let latch_block = &mut self.flow.blocks[latch];
                latch_block
                    .incoming
                    .push((from, latch_block.phis.iter().map(|phi| Operand::poison(phi.ty)).collect()));
                emit!(self, "br {always}, label %b{to}, label %b{latch}");
            } else {
                emit!(self, "br label %b{to}");
            }
            self.flow.order.pop();
        }
        // LLVM would dissolve an empty latch, and make a nested loop of each edge to it.
        let blocks = &self.flow.blocks;
        if blocks[latch].incoming.len() > 1 && blocks[header..].iter().any(|block| block.is_convergent) {
            let rest = std::mem::take(&mut self.flow.blocks[latch].code);
            self.flow.order.push(latch);
            self.call(Ty::Void, "amdgcn.wave.barrier", &[]);
            self.flow.current().push_str(&rest);
            self.flow.order.pop();
        }
    }

    /// Ends the current block with a jump, after which so many constructs are open.
    fn branch(&mut self, to: usize, args: &[Value], depth: usize) {
        let (label, exit) =
            (self.edge(to, args), Exit { from: self.flow.here(), to, depth, origin: self.origin });
        match self.flow.exits_of_loop_left(depth) {
            Some(exits) => exits.push(exit),
            None => emit!(self, "br {label}"),
        }
    }

    /// Goes on in a block that is outside every loop.
    fn leave_loops(&mut self) {
        if !self.flow.loops.is_empty() {
            let outside = self.new_block(&[]);
            self.branch(outside, &[], 0);
            self.flow.order.push(outside);
        }
    }

    fn jump(&mut self, data: &InstData) {
        match self.flow.open.iter().rposition(|open| Some(open.construct) == data.imm.target()) {
            Some(depth) if data.op == Op::Break => self.branch(self.flow.open[depth].end, &data.args, depth),
            Some(depth) => self.branch(self.flow.open[depth].next, &data.args, depth + 1),
            None if data.op == Op::Terminate => {
                self.leave_loops();
                self.call(Ty::Void, "amdgcn.kill", &[flag(false)]);
                emit!(self, "ret void");
            }
            None => emit!(self, "unreachable"),
        }
    }
}
