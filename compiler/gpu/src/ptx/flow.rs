//! Control flow, and the member masks of warp instructions.
//!
//! The threads of a warp may run apart, so the hardware cannot say which lanes the IR has active.
//! Where all of a warp is known to be together, the mask is the whole warp's. Elsewhere it is kept in
//! a register, by votes, under one invariant: *all the lanes of a mask come to the same instruction
//! as their next one with that mask*.
//!
//! So a lane cannot just branch out of a construct whose other lanes will need a mask. It notes its
//! target in the *exit* register and goes from one gate to the next, and at each gate the lanes vote
//! on who stays. A gate is the end of a construct, of a loop's region, or of a case.

use cranelift_entity::EntitySet;
use lanescope_ir::{Case, Function, Imm, Inst, InstData, Op, Region, Scope, Traits, Value};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_source::Diagnostic;

use super::{Class, Operand, Operands, Printer, emit};
use crate::Line;

pub(super) struct State {
    /// Only if there are warp instructions or barriers.
    divergence: Option<Divergence>,
    /// The instructions that need a mask from a register, and the constructs around them.
    masked: EntitySet<Inst>,
    open: Vec<Open>,
    labels: u32,
    /// The lanes that the warp was launched with, and those that are active.
    full: Operand,
    active: Operand,
    /// Zero in a lane that is on its way to nowhere but the next gate.
    exit: Operand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// No lane needs to know who left it.
    Plain,
    /// Its lanes meet at its end, and need no mask within.
    Gathering,
    /// Its lanes meet at each of its gates.
    Tracking,
}

struct Open {
    construct: Inst,
    role: Role,
    end: Label,
    /// Where a `continue`, a `repeat` or a `fallthrough` leads from the current region, and with which parameters.
    next: Label,
    next_region: usize,
    /// The first gate from the current region.
    gate: Label,
    /// The case that each lane is to run, in a switch that tracks.
    case: Operand,
    /// Which codes in the exit register may come to its gates: for its end, for its next region, for beyond it.
    is_left: bool,
    is_continued: bool,
    is_passed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Label(u32);

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "$L{}", self.0)
    }
}

const RETURNING: u32 = 1;

fn exit_code(depth: usize, op: Op) -> Operand {
    Operand::word(2 * depth as u32 + 2 + u32::from(op != Op::Break))
}

fn takes_mask(inst: &InstData) -> bool {
    inst.op.traits().contains(Traits::SUBGROUP)
        || matches!(inst.imm, Imm::Barrier { execution: Some(Scope::Subgroup), .. })
}

impl State {
    pub(super) fn of(func: &Function) -> State {
        let synchronises = func.walk().any(|inst| func[inst].traits().contains(Traits::CONVERGENT));
        let mut state = State {
            divergence: synchronises.then(|| Divergence::of(func)),
            masked: EntitySet::new(),
            open: Vec::new(),
            labels: 0,
            full: Operand::ZERO,
            active: Operand::ZERO,
            exit: Operand::ZERO,
        };
        state.mark(func, &func.body);
        state
    }

    fn mark(&mut self, func: &Function, region: &Region) -> bool {
        let mut any = false;
        for &inst in &region.insts {
            let within = func[inst].regions.iter().fold(false, |any, region| self.mark(func, region) | any);
            if within || takes_mask(&func[inst]) && self.is_divergent(inst) {
                self.masked.insert(inst);
                any = true;
            }
        }
        any
    }

    pub(super) fn is_divergent(&self, inst: Inst) -> bool {
        self.divergence.as_ref().is_none_or(|divergence| divergence.is_under_divergent_control(inst))
    }

    pub(super) fn mask(&self, inst: Inst) -> Operand {
        if self.masked.contains(inst) { self.active } else { self.full }
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }
}

impl Printer<'_> {
    pub(super) fn body(&mut self) -> Result<(), Diagnostic> {
        let func = self.func;
        if func.walk().any(|inst| takes_mask(&func[inst])) {
            self.flow.full = self.launched_lanes();
            self.flow.active = self.flow.full;
        }
        let last_masked = func.body.insts.iter().rposition(|&inst| self.flow.masked.contains(inst));
        if last_masked.is_some() {
            self.flow.exit = self.in_register(Operand::ZERO);
        }
        let (early, late) = func.body.insts.split_at(last_masked.map_or(0, |last| last + 1));
        self.instructions(early, true)?;
        self.instructions(late, false)
    }

    /// `tracks` is whether the active lanes have to be known throughout.
    fn instructions(&mut self, insts: &[Inst], tracks: bool) -> Result<(), Diagnostic> {
        for &inst in insts {
            let data = &self.func[inst];
            self.origin = self.lowered.origins.number(data.loc);
            if data.op.is_construct() {
                let role = match (tracks, self.flow.masked.contains(inst)) {
                    (false, _) => Role::Plain,
                    (true, false) => Role::Gathering,
                    (true, true) => Role::Tracking,
                };
                self.construct(inst, role)?;
            } else if data.op.is_terminator() {
                self.jump(inst, data);
            } else {
                self.instruction(inst, data)
                    .map_err(|refusal| refusal.at(data.loc.span, self.lowered.gpu))?;
            }
        }
        Ok(())
    }

    fn place_label(&mut self, label: Label) {
        if self.lines.last().is_some_and(|last| last.text == format!("    bra {label};")) {
            self.lines.pop();
        }
        self.addresses.clear();
        self.lines.push(Line::plain(format!("{label}:")));
    }

    /// A label for a loop within one instruction of the IR.
    pub(super) fn label_here(&mut self) -> impl std::fmt::Display + use<> {
        let label = self.flow.label();
        self.place_label(label);
        label
    }

    fn innermost(&mut self) -> &mut Open {
        self.flow.open.last_mut().expect("a construct is open")
    }

    /// Prints a region of the innermost construct, whose lanes go on at `next`.
    fn region(&mut self, index: usize, next: Label, next_region: usize) -> Result<(), Diagnostic> {
        let (func, open) = (self.func, self.innermost());
        let (data, tracks) = (&func[open.construct], open.role == Role::Tracking);
        (open.next, open.next_region, open.gate) = (next, next_region, if tracks { next } else { open.end });
        self.instructions(&data.regions[index].insts, tracks)?;
        self.origin = self.lowered.origins.number(data.loc);
        Ok(())
    }

    fn construct(&mut self, inst: Inst, role: Role) -> Result<(), Diagnostic> {
        let data = &self.func[inst];
        for &value in data.regions.iter().flat_map(|region| &region.params).chain(&data.results) {
            self.values[value] = Operands::from_elem(self.new_register(Class::of(self.scalar(value))), 1);
        }
        let (end, entering) = (self.flow.label(), self.flow.active);
        self.flow.open.push(Open {
            construct: inst,
            role,
            end,
            next: end,
            next_region: 0,
            gate: end,
            case: Operand::ZERO,
            is_left: false,
            is_continued: false,
            is_passed: false,
        });
        match (data.op, &data.imm) {
            (Op::If, _) => self.branch(data, role, end)?,
            (Op::Loop, _) => self.looping(data, role, end)?,
            (_, Imm::Cases(cases, _)) if role == Role::Tracking => self.tracking_switch(data, cases, end)?,
            (_, Imm::Cases(cases, _)) => self.switch(data, cases, end)?,
            _ => self.region(0, end, 0)?,
        }
        self.place_label(end);
        let closed = self.flow.open.pop().expect("it was pushed");
        self.flow.active = entering;
        if closed.is_left {
            self.arrive(exit_code(self.flow.open.len(), Op::Break));
        }
        if closed.is_passed {
            let stays = self.compute(Class::Predicate, "setp.eq.u32", &[self.flow.exit, Operand::ZERO]);
            self.flow.active = self.ballot(stays, entering);
            match self.flow.open.last() {
                Some(outer) => emit!(self, "@!{stays} bra {}", outer.gate),
                None => emit!(self, "@!{stays} ret"),
            }
        }
        Ok(())
    }

    pub(super) fn ballot(&mut self, condition: Operand, mask: Operand) -> Operand {
        self.compute(Class::Word, "vote.sync.ballot.b32", &[condition, mask])
    }

    /// The lanes with that code are at their target.
    fn arrive(&mut self, code: Operand) {
        let exit = self.flow.exit;
        let is_here = self.compute(Class::Predicate, "setp.eq.u32", &[exit, code]);
        emit!(self, "@{is_here} mov.b32 {exit}, 0");
    }

    fn branch(&mut self, data: &InstData, role: Role, end: Label) -> Result<(), Diagnostic> {
        let (condition, otherwise) = (self.operand(data.args[0]), self.flow.label());
        let mut masks = [self.flow.active; 2];
        let splits = self.flow.divergence.as_ref().is_some_and(|it| it.is_divergent(data.args[0]));
        if role == Role::Tracking && splits {
            masks[0] = self.ballot(condition, masks[0]);
            masks[1] = self.compute(Class::Word, "xor.b32", &masks);
        }
        let first = &self.func[data.regions[1].insts[0]];
        let has_else = first.op != Op::Break
            || first.imm.target() != Some(self.innermost().construct)
            || !first.args.is_empty();
        emit!(self, "@!{condition} bra {}", if has_else { otherwise } else { end });
        self.flow.active = masks[0];
        self.region(0, end, 0)?;
        if has_else {
            self.place_label(otherwise);
            self.flow.active = masks[1];
            self.region(1, end, 0)?;
        }
        Ok(())
    }

    fn looping(&mut self, data: &InstData, role: Role, end: Label) -> Result<(), Diagnostic> {
        self.pass(&data.args, &data.regions[0].params);
        let [head, continuing, repeating] = [(); 3].map(|()| self.flow.label());
        if role != Role::Tracking {
            self.place_label(head);
            self.region(0, continuing, 1)?;
            self.place_label(continuing);
            return self.region(1, head, 0);
        }
        let turning = self.compute(Class::Word, "mov.b32", &[self.flow.active]);
        self.place_label(head);
        let (mut is_left, mut is_passed) = (false, false);
        for (index, gate) in [continuing, repeating].into_iter().enumerate() {
            self.flow.active = turning;
            self.region(index, gate, 1 - index)?;
            self.place_label(gate);
            let open = self.innermost();
            let seen = [&mut open.is_continued, &mut open.is_left, &mut open.is_passed].map(std::mem::take);
            if seen[0] {
                self.arrive(exit_code(self.flow.open.len() - 1, Op::Continue));
            }
            if seen[1] || seen[2] {
                let stays = self.compute(Class::Predicate, "setp.eq.u32", &[self.flow.exit, Operand::ZERO]);
                emit!(self, "vote.sync.ballot.b32 {turning}, {stays}, {turning}");
                emit!(self, "@!{stays} bra {end}");
            }
            (is_left, is_passed) = (is_left | seen[1], is_passed | seen[2]);
        }
        emit!(self, "bra {head}");
        let open = self.innermost();
        (open.is_left, open.is_passed) = (is_left, is_passed);
        Ok(())
    }

    /// Passes a switch's values to whichever case is entered, and runs `enter` for each listed value.
    fn dispatch(
        &mut self,
        data: &InstData,
        cases: &[Case],
        mut enter: impl FnMut(&mut Self, Operand, usize),
    ) {
        data.regions.iter().for_each(|region| self.pass(&data.args[1..], &region.params));
        let (selector, scalar) = (self.operand(data.args[0]), self.scalar(data.args[0]));
        for (index, case) in cases.iter().enumerate() {
            for &value in &case.values {
                let opcode = format_args!("setp.eq.u{}", scalar.bits.max(32));
                let matches =
                    self.compute(Class::Predicate, opcode, &[selector, Operand::Immediate(scalar, value)]);
                enter(self, matches, index);
            }
        }
    }

    fn switch(&mut self, data: &InstData, cases: &[Case], end: Label) -> Result<(), Diagnostic> {
        let labels: Vec<_> = cases.iter().map(|_| self.flow.label()).chain([end]).collect();
        self.dispatch(data, cases, |this, matches, index| emit!(this, "@{matches} bra {}", labels[index]));
        emit!(self, "bra {}", labels[default_of(cases)]);
        for index in 0..cases.len() {
            self.place_label(labels[index]);
            self.region(index, labels[index + 1], index + 1)?;
        }
        Ok(())
    }

    /// Every lane comes past every case, so those that fall into one run it with those that start there.
    fn tracking_switch(&mut self, data: &InstData, cases: &[Case], end: Label) -> Result<(), Diagnostic> {
        let (case, entering) = (self.in_register(Operand::word(default_of(cases) as u32)), self.flow.active);
        self.innermost().case = case;
        self.dispatch(data, cases, |this, matches, index| emit!(this, "@{matches} mov.b32 {case}, {index}"));
        for index in 0..cases.len() {
            let gate = if index + 1 == cases.len() { end } else { self.flow.label() };
            let enters = self.compute(Class::Predicate, "setp.eq.u32", &[case, Operand::word(index as u32)]);
            self.flow.active = self.ballot(enters, entering);
            emit!(self, "@!{enters} bra {gate}");
            self.region(index, gate, index + 1)?;
            if gate != end {
                self.place_label(gate);
            }
        }
        Ok(())
    }

    /// Assigns all at once, since a loop may swap its parameters.
    fn pass(&mut self, from: &[Value], to: &[Value]) {
        let targets: Vec<_> = to.iter().map(|&value| self.values[value][0]).collect();
        let mut sources: Vec<_> = from.iter().map(|&value| self.components(value)[0]).collect();
        for (source, &target) in sources.iter_mut().zip(&targets) {
            if *source != target && matches!(source, Operand::Register(..)) && targets.contains(source) {
                *source = self.compute(source.class(), format_args!("mov.{}", source.class()), &[*source]);
            }
        }
        for (target, source) in targets.iter().zip(sources).filter(|(target, source)| *target != source) {
            emit!(self, "mov.{} {target}, {source}", target.class());
        }
    }

    fn jump(&mut self, inst: Inst, data: &InstData) {
        if data.op == Op::Unreachable {
            return emit!(self, "trap");
        }
        let open = &self.flow.open;
        let depth = open.iter().rposition(|open| Some(open.construct) == data.imm.target());
        let gathering = open.iter().rposition(|open| open.role != Role::Plain);
        // Nobody waits at a gate for a jump that the whole warp takes.
        let gathering = gathering.filter(|_| self.flow.is_divergent(inst));
        let Some(depth) = depth else {
            return match gathering {
                Some(gathering) => self.leave_by_gates(Operand::word(RETURNING), 0, gathering),
                None => emit!(self, "ret"),
            };
        };
        let Open { construct, role, end, next, next_region, case, .. } = self.flow.open[depth];
        let (target, is_break) = (&self.func[construct], data.op == Op::Break);
        self.pass(&data.args, if is_break { &target.results } else { &target.regions[next_region].params });
        if data.op == Op::Fallthrough && role == Role::Tracking {
            emit!(self, "mov.b32 {case}, {next_region}");
        }
        let leaves_turn = is_break && target.op == Op::Loop && role == Role::Tracking;
        match gathering {
            Some(gathering) if gathering > depth || leaves_turn => {
                let open = &mut self.flow.open[depth];
                *if is_break { &mut open.is_left } else { &mut open.is_continued } = true;
                self.leave_by_gates(exit_code(depth, data.op), depth + 1, gathering);
            }
            Some(_) if role == Role::Tracking => emit!(self, "bra {next}"),
            _ => emit!(self, "bra {}", if is_break { end } else { next }),
        }
    }

    /// Sets out for the next gate of the construct `innermost`, to pass all those from `outermost` on.
    fn leave_by_gates(&mut self, code: Operand, outermost: usize, innermost: usize) {
        self.flow.open[..=innermost].iter_mut().skip(outermost).for_each(|open| open.is_passed = true);
        emit!(self, "mov.b32 {}, {code}", self.flow.exit);
        emit!(self, "bra {}", self.flow.open[innermost].gate);
    }
}

fn default_of(cases: &[Case]) -> usize {
    cases.iter().position(|case| case.is_default).expect("a switch has a default")
}
