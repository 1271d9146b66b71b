//! Control flow within one subgroup: which instruction is next, and which lanes run it.
//!
//! A subgroup has a stack of open regions. A jump puts its values straight into its target's, lane by lane,
//! and parks its lanes there. Once no lane is active, the innermost construct runs its next region that lanes
//! wait for, or else closes. So the tree of constructs alone decides where lanes reconverge.

use lanescope_ir::{Function, Imm, Inst, InstData, Loc, Name, Op, Value};
use lanescope_resources::Stop;
use lanescope_source::{Code, Diagnostic};
use smallvec::{SmallVec, smallvec};

use crate::machine::{Machine, unsupported};

/// A bit for each lane of a subgroup.
pub(crate) type Mask = u128;

/// The lanes of a mask, in ascending order.
pub(crate) fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// A construct or a function that a subgroup is within, and the region of it that is running.
#[derive(Clone)]
pub(crate) struct OpenRegion {
    pub function: usize,
    /// None for the function's body.
    pub construct: Option<Inst>,
    /// How often a loop has gone back to its start.
    pub turn: u64,
    pub region: usize,
    /// Of the next instruction, or of the construct or call that the next entry of the stack is for.
    pub position: usize,
    /// The statement that it is in the middle of.
    statement: Option<Loc>,
    /// The lanes that wait at the start of each region, and those that wait at the construct's end.
    entering: SmallVec<[Mask; 2]>,
    leaving: Mask,
}

impl OpenRegion {
    /// Whether a lane of the subgroup waits for one of its regions or for its end.
    pub(crate) fn holds(&self, lane: usize) -> bool {
        self.entering.iter().chain([&self.leaving]).any(|lanes| lanes >> lane & 1 == 1)
    }

    /// Whether an instruction of that statement would be its first.
    pub(crate) fn would_begin(&self, statement: Option<Loc>) -> bool {
        statement.is_some() && statement != self.statement
    }

    /// The region's instructions, from the one that it is at.
    pub(crate) fn rest<'a>(&self, func: &'a Function) -> &'a [Inst] {
        &self.construct.map_or(&func.body, |construct| &func[construct].regions[self.region]).insts
            [self.position..]
    }
}

#[derive(Clone, Default)]
pub(crate) struct Subgroup {
    /// The workgroup's number for its lane 0.
    pub base: usize,
    /// Between steps, it is empty only if the stack is.
    pub active: Mask,
    pub stack: Vec<OpenRegion>,
    /// Its next instruction is a barrier, which it has reached.
    pub is_waiting: bool,
    /// What it has spent of the limit on steps.
    pub steps: u64,
}

impl Subgroup {
    /// Puts some lanes at the start of a function.
    pub(crate) fn start(&mut self, base: usize, lanes: Mask, function: usize) {
        (self.base, self.active, self.is_waiting, self.steps) = (base, lanes, false, 0);
        self.stack.clear();
        self.open(function, None, smallvec![lanes]);
    }

    pub(crate) fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let base = self.base;
        lanes_of(self.active).map(move |lane| base + lane)
    }

    pub(crate) fn innermost(&self) -> &OpenRegion {
        self.stack.last().expect("the subgroup is running")
    }

    /// Moves past that many instructions.
    pub(crate) fn advance(&mut self, count: usize) {
        self.stack.last_mut().expect("the subgroup is running").position += count;
    }

    /// Notes the statement of the next instruction, and says whether that is a new one. A statement goes on
    /// through the calls and the branches within it.
    pub(crate) fn enter_statement(&mut self, statement: Option<Loc>) -> bool {
        let open = self.stack.last_mut().expect("the subgroup is running");
        statement.is_some() && std::mem::replace(&mut open.statement, statement) != statement
    }

    /// Some lane must be `entering`.
    fn open(&mut self, function: usize, construct: Option<Inst>, entering: SmallVec<[Mask; 2]>) {
        let statement = construct.and_then(|_| self.innermost().statement);
        self.stack.push(OpenRegion {
            statement,
            function,
            construct,
            turn: 0,
            region: 0,
            position: 0,
            entering,
            leaving: 0,
        });
        self.enter_next_region();
    }

    /// Starts the first region of the innermost construct that lanes wait for, if there is one.
    fn enter_next_region(&mut self) -> bool {
        let Some(open) = self.stack.last_mut() else { return false };
        let Some(region) = open.entering.iter().position(|&lanes| lanes != 0) else { return false };
        if region < open.region {
            (open.turn, open.statement) = (open.turn + 1, None);
        }
        (open.region, open.position) = (region, 0);
        self.active = std::mem::take(&mut open.entering[region]);
        true
    }
}

impl Machine {
    pub(crate) fn enter_construct(&mut self, inst: Inst, data: &InstData, lanes: &[usize]) {
        let (base, active) = (self.workgroup.subgroup().base, self.workgroup.subgroup().active);
        let mut entering: SmallVec<[Mask; 2]> = smallvec![0; data.regions.len()];
        if matches!(data.op, Op::If | Op::Switch) {
            for &lane in lanes {
                let region = self.select_region(data, lane);
                self.pass(&data.args[1..], &data.regions[region].params, &[lane]);
                entering[region] |= 1 << (lane - base);
            }
        } else {
            self.pass(&data.args, &data.regions[0].params, lanes);
            entering[0] = active;
        }
        self.workgroup.subgroup_mut().open(self.function, Some(inst), entering);
    }

    /// The arm of an `if`, or the case of a `switch`, that a lane takes.
    fn select_region(&mut self, construct: &InstData, lane: usize) -> usize {
        let selector = self.frame.scalar(construct.args[0], lane);
        self.warn_if_tainted(selector.taint, construct, lane);
        let (Imm::Cases(cases, _), bits) = (&construct.imm, selector.bits) else {
            return usize::from(selector.bits == 0);
        };
        let listed = cases.iter().position(|case| case.values.contains(&bits));
        listed.or_else(|| cases.iter().position(|case| case.is_default)).expect("a switch has a default")
    }

    pub(crate) fn call(&mut self, name: &Name, data: &InstData, lanes: &[usize]) {
        let (index, _, callee) = self.program.module.functions.get_full(name).expect("the module is valid");
        for (&arg, &param) in data.args.iter().zip(&callee.body.params) {
            for &lane in lanes {
                self.frames[index].get_mut(param, lane).copy_from_slice(self.frame.get(arg, lane));
            }
        }
        let subgroup = self.workgroup.subgroup_mut();
        subgroup.open(index, None, smallvec![subgroup.active]);
    }

    pub(crate) fn jump(&mut self, func: &Function, data: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        let (subgroup, target) = (self.workgroup.subgroup(), data.imm.target());
        let depth = subgroup.stack.iter().rposition(|open| open.construct == target);
        let depth = depth.expect("a jump's target encloses it");
        let (active, region) = (subgroup.active, subgroup.stack[depth].region);
        if let Some(inner) = subgroup.innermost().construct.filter(|_| depth + 1 < subgroup.stack.len()) {
            lanes.iter().for_each(|&lane| self.workgroup.jumped_from[lane] = func[inner].loc.span);
        }
        match (data.op, target) {
            (Op::Break, Some(target)) => {
                self.pass(&data.args, &func[target].results, lanes);
                self.workgroup.subgroup_mut().stack[depth].leaving |= active;
            }
            (op, Some(target)) => {
                let next = if op == Op::Repeat { 0 } else { region + 1 };
                self.pass(&data.args, &func[target].regions[next].params, lanes);
                self.workgroup.subgroup_mut().stack[depth].entering[next] |= active;
            }
            (Op::Return, _) if depth > 0 || self.is_probe => {
                for &lane in lanes {
                    self.gather(&data.args, lane);
                    self.frame.at_mut(self.frame.result, lane).copy_from_slice(&self.scratch);
                }
                self.workgroup.subgroup_mut().stack[depth].leaving |= active;
            }
            (Op::Return, _) => self.workgroup.record_exit(),
            (Op::Terminate, _) => {
                self.demote(lanes);
                self.workgroup.record_exit();
            }
            (Op::Unreachable, _) => {
                let message = "the shader reached code that it declares unreachable";
                let fault = Diagnostic::error(Code::RunFailed, data.loc.span, message);
                return Err(fault.with_note(format!("in {}", self.describe(lanes[0]))).into());
            }
            (op, _) => return Err(unsupported(data, format_args!("`{}`", op.name()))),
        }
        self.reconverge();
        Ok(())
    }

    /// Finds the next lanes to run, after the active ones have jumped.
    fn reconverge(&mut self) {
        loop {
            let subgroup = self.workgroup.subgroup_mut();
            subgroup.active = 0;
            if subgroup.enter_next_region() {
                return;
            }
            let Some(closed) = subgroup.stack.pop() else { return };
            if closed.leaving != 0 {
                subgroup.active = closed.leaving;
                if subgroup.stack.is_empty() {
                    return;
                }
                if closed.construct.is_none() {
                    self.receive_result(closed.function);
                }
                return self.workgroup.subgroup_mut().advance(1);
            }
        }
    }

    /// Gives the call that the subgroup is at what its callee returned.
    fn receive_result(&mut self, callee: usize) {
        self.switch_frame(self.workgroup.subgroup().innermost().function);
        let (subgroup, returned) = (self.workgroup.subgroup(), &self.frames[callee]);
        let call = self.program.location(subgroup.innermost());
        for &result in &call.function[call.inst].results {
            for lane in subgroup.active_lanes() {
                self.frame.get_mut(result, lane).copy_from_slice(returned.at(returned.result, lane));
            }
        }
    }

    /// Puts the words of some values in the scratch space, end to end.
    pub(crate) fn gather(&mut self, values: &[Value], lane: usize) {
        self.scratch.clear();
        values.iter().for_each(|&value| self.scratch.extend_from_slice(self.frame.get(value, lane)));
    }

    fn scatter(&mut self, values: &[Value], lane: usize) {
        let mut rest = &self.scratch[..];
        for &value in values {
            let to = self.frame.get_mut(value, lane);
            let own = rest.split_off(..to.len()).expect("a jump passes a value for each parameter");
            to.copy_from_slice(own);
        }
    }

    /// Assigns all at once, since a loop may swap its parameters.
    fn pass(&mut self, from: &[Value], to: &[Value], lanes: &[usize]) {
        /// Finding that no value is overwritten before it is read takes quadratic time.
        const FEW: usize = 8;
        let start = |value: &Value| self.frame.slot(*value).first(0);
        let is_overwritten = |n: usize| to[..n].iter().any(|earlier| start(earlier) == start(&from[n]));
        if from.len() == to.len() && to.len() <= FEW && !(1..to.len()).any(is_overwritten) {
            for (&from, &to) in from.iter().zip(to) {
                self.frame.copy(self.frame.slot(from), self.frame.slot(to), lanes);
            }
            return;
        }
        for &lane in if to.is_empty() { &[] } else { lanes } {
            self.gather(from, lane);
            self.scatter(to, lane);
        }
    }
}
