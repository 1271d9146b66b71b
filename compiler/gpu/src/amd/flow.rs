//! Control flow: a basic block for each region and for what follows each construct, with phis for the
//! parameters and results.

use std::fmt::Write;

use lanescope_ir::{Imm, Inst, InstData, Op, Region, Value};
use lanescope_source::Diagnostic;

use super::{Operand, Operands, Printer, Ty, emit, flag, listed};

#[derive(Default)]
struct Block {
    phis: Vec<Operand>,
    /// For each edge that enters it, the block that it leaves and a value for each phi.
    incoming: Vec<(usize, Operands)>,
    code: String,
}

pub(super) struct State {
    blocks: Vec<Block>,
    /// The blocks that have been started, in order.
    order: Vec<usize>,
    open: Vec<Open>,
}

struct Open {
    construct: Inst,
    end: usize,
    /// Where a `continue`, a `repeat` or a `fallthrough` leads from the current region.
    next: usize,
}

impl Default for State {
    fn default() -> Self {
        State { blocks: vec![Block::default()], order: vec![0], open: Vec::new() }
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
            match data.op {
                op if op.is_construct() => self.construct(inst, data)?,
                Op::Return => {
                    self.finish_stage();
                    emit!(self, "ret void");
                }
                op if op.is_terminator() => self.jump(data),
                _ => self.instruction(data).map_err(|lack| lack.at(data.loc.span, self.lowered.gpu))?,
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
            (_, Imm::Cases(cases)) => {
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
        for (index, region) in data.regions.iter().enumerate() {
            self.flow.open.push(Open { construct: inst, end, next: blocks[(index + 1) % blocks.len()] });
            self.flow.order.push(blocks[index]);
            self.region(region)?;
            self.flow.open.pop();
        }
        self.flow.order.push(end);
        Ok(())
    }

    fn jump(&mut self, data: &InstData) {
        match self.flow.open.iter().rfind(|open| Some(open.construct) == data.imm.target()) {
            Some(&Open { end, next, .. }) => {
                emit!(self, "br {}", self.edge(if data.op == Op::Break { end } else { next }, &data.args));
            }
            None if data.op == Op::Terminate => {
                self.call(Ty::Void, "amdgcn.kill", &[flag(false)]);
                emit!(self, "ret void");
            }
            None => emit!(self, "unreachable"),
        }
    }
}
