//! Control flow: which lanes run each instruction.
//!
//! A jump puts its values straight into its target's, lane by lane, and parks its lanes there. They
//! go on together once every other lane within the construct has jumped too.

use lanescope_ir::{Case, Function, Imm, Inst, InstData, Name, Op, Region, Scope, Value};
use lanescope_resources::Stop;
use lanescope_source::{Code, Diagnostic, Span};

use crate::machine::Machine;

/// An instruction takes about as long for fewer lanes than this, and the limit on steps is one on time.
const MIN_STEPS: usize = 4;

/// In ascending order.
pub(super) type Lanes = Vec<usize>;

/// A construct or a call that is running.
#[derive(Default)]
pub(super) struct Open {
    /// None for a call.
    construct: Option<Inst>,
    /// Where it is, if it is a loop.
    looping: Option<Span>,
    /// The region that a `continue`, `repeat` or `fallthrough` leads to.
    next_region: usize,
    /// The lanes that wait there, and those that wait at the end, in any order.
    advancing: Lanes,
    leaving: Lanes,
}

fn sorted(mut lanes: Lanes) -> Lanes {
    lanes.sort();
    lanes
}

impl Machine<'_> {
    pub(super) fn run_entry_point(&mut self, func: &Function, lanes: Lanes) -> Result<(), Stop> {
        self.open.clear();
        self.region(func, &func.body, lanes)
    }

    fn region(&mut self, func: &Function, region: &Region, mut lanes: Lanes) -> Result<(), Stop> {
        for &inst in &region.insts {
            if lanes.is_empty() {
                break;
            }
            let data = &func[inst];
            let steps_left = self.steps_left.checked_sub(lanes.len().max(MIN_STEPS) as u64);
            self.steps_left = steps_left.ok_or_else(|| self.out_of_steps(data, lanes[0]))?;
            match (data.op, &data.imm) {
                (op, _) if op.is_terminator() => self.jump(func, data, &lanes)?,
                (op, _) if op.is_construct() => lanes = self.construct(func, inst, lanes)?,
                (_, Imm::Callee(name)) => lanes = self.call(name, data, lanes)?,
                (_, Imm::Barrier { execution: Some(Scope::Workgroup), .. }) => self.barrier(data, &lanes)?,
                (Op::Barrier, _) => {}
                _ => self.execute(func, data, &lanes)?,
            }
        }
        Ok(())
    }

    /// Gives the lanes that come out at its end.
    fn construct(&mut self, func: &Function, inst: Inst, lanes: Lanes) -> Result<Lanes, Stop> {
        let data = &func[inst];
        let looping = (data.op == Op::Loop).then_some(data.loc.span);
        self.open.push(Open { construct: Some(inst), looping, ..Open::default() });
        match (data.op, &data.imm) {
            (Op::If, _) => {
                let (yes, no) = lanes.into_iter().partition(|&lane| self.selector(data, lane) != 0);
                self.region(func, &data.regions[0], yes)?;
                self.region(func, &data.regions[1], no)?;
            }
            (Op::Loop, _) => {
                self.pass(&data.args, &data.regions[0].params, &lanes);
                let (mut lanes, mut index) = (lanes, 0);
                while !lanes.is_empty() {
                    lanes = self.advance(func, &data.regions[index], lanes, 1 - index)?;
                    index = 1 - index;
                }
            }
            (_, Imm::Cases(cases, _)) => self.switch(func, data, cases, &lanes)?,
            _ => self.region(func, &data.regions[0], lanes)?,
        }
        Ok(self.close())
    }

    fn selector(&mut self, construct: &InstData, lane: usize) -> u64 {
        let selector = self.frame.scalar(construct.args[0], lane);
        self.rely_on(selector.doubt, construct, lane);
        selector.bits
    }

    /// Lanes that fall through into a case run it together with those that start there.
    fn switch(
        &mut self,
        func: &Function,
        data: &InstData,
        cases: &[Case],
        lanes: &[usize],
    ) -> Result<(), Stop> {
        let mut entering = vec![Lanes::new(); cases.len()];
        for &lane in lanes {
            let selector = self.selector(data, lane);
            let listed = cases.iter().position(|case| case.values.contains(&selector));
            let index = listed.or_else(|| cases.iter().position(|case| case.is_default));
            entering[index.expect("a switch has a default")].push(lane);
        }
        let mut falling = Lanes::new();
        for (index, (region, entering)) in data.regions.iter().zip(entering).enumerate() {
            self.pass(&data.args[1..], &region.params, &entering);
            falling.extend(entering);
            falling = self.advance(func, region, sorted(falling), index + 1)?;
        }
        Ok(())
    }

    /// Runs a region of the innermost construct, and gives the lanes that go on to its region `next`.
    fn advance(
        &mut self,
        func: &Function,
        region: &Region,
        lanes: Lanes,
        next: usize,
    ) -> Result<Lanes, Stop> {
        let depth = self.open.len() - 1;
        self.open[depth].next_region = next;
        self.region(func, region, lanes)?;
        Ok(sorted(std::mem::take(&mut self.open[depth].advancing)))
    }

    fn close(&mut self) -> Lanes {
        sorted(self.open.pop().map(|open| open.leaving).unwrap_or_default())
    }

    fn jump(&mut self, func: &Function, data: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        if data.op == Op::Unreachable {
            let fault = Diagnostic::error(
                Code::RunFailed,
                data.loc.span,
                "the shader reached code that it declares unreachable",
            );
            return Err(fault.with_note(format!("in {}", self.describe(lanes[0]))).into());
        }
        let target = data.imm.target();
        let depth = self.open.iter().rposition(|open| open.construct == target);
        let Some(depth) = depth.filter(|_| data.op != Op::Terminate) else {
            self.finished += lanes.len();
            return Ok(());
        };
        match (data.op, target) {
            (Op::Break, Some(target)) => self.pass(&data.args, &func[target].results, lanes),
            (_, Some(target)) => {
                self.pass(&data.args, &func[target].regions[self.open[depth].next_region].params, lanes);
                self.open[depth].advancing.extend(lanes);
                return Ok(());
            }
            (_, None) => {
                for &lane in lanes {
                    self.gather(&data.args, lane);
                    self.frame.at_mut(self.frame.result, lane).copy_from_slice(&self.scratch);
                }
            }
        }
        self.open[depth].leaving.extend(lanes);
        Ok(())
    }

    /// Puts the words of some values in the scratch space, end to end.
    pub(super) fn gather(&mut self, values: &[Value], lane: usize) {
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
        for &lane in lanes.iter().filter(|_| !to.is_empty()) {
            self.gather(from, lane);
            self.scatter(to, lane);
        }
    }

    fn call(&mut self, name: &Name, data: &InstData, lanes: Lanes) -> Result<Lanes, Stop> {
        let (index, _, callee) = self.module.functions.get_full(name).expect("the module is valid");
        let mut other = std::mem::take(&mut self.frames[index]);
        for (&arg, &param) in data.args.iter().zip(&callee.body.params) {
            lanes
                .iter()
                .for_each(|&lane| other.get_mut(param, lane).copy_from_slice(self.frame.get(arg, lane)));
        }
        std::mem::swap(&mut self.frame, &mut other);
        self.open.push(Open::default());
        self.region(callee, &callee.body, lanes)?;
        let lanes = self.close();
        std::mem::swap(&mut self.frame, &mut other);
        for &result in &data.results {
            lanes.iter().for_each(|&lane| {
                self.frame.get_mut(result, lane).copy_from_slice(other.at(other.result, lane))
            });
        }
        self.frames[index] = other;
        Ok(lanes)
    }

    /// Devices let invocations that have ended off a barrier, but may hang if any other is elsewhere.
    fn barrier(&mut self, data: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        self.flush_printed();
        if lanes.len() == self.lanes {
            return Ok(());
        }
        let absent = (0..).zip(lanes).position(|(expected, &lane)| lane != expected).unwrap_or(lanes.len());
        let message =
            format!("only {} of the workgroup's {} invocations reach this barrier", lanes.len(), self.lanes);
        let note = format!("{} does not", self.describe(absent));
        if lanes.len() + self.finished < self.lanes {
            return Err(Diagnostic::error(Code::DivergentBarrier, data.loc.span, message)
                .with_note(note)
                .into());
        }
        let warning = Diagnostic::warning(
            Code::DivergentBarrier,
            data.loc.span,
            format!("{message}, as the others have returned"),
        );
        self.warn(data.loc.span, |_| warning.with_note(note));
        Ok(())
    }

    fn out_of_steps(&self, data: &InstData, lane: usize) -> Stop {
        let mut loops = self.open.iter().rev().filter_map(|open| open.looping).filter(|span| !span.is_none());
        let innermost = loops.next();
        let (at, place) = innermost.map_or((data.loc.span, "here"), |span| (span, "in this loop"));
        let message = format!("the shader was still running {place} after {} steps", self.dispatch.max_steps);
        let fault = loops.fold(Diagnostic::error(Code::StepLimit, at, message), |fault, span| {
            fault.with_label(span, "within this loop")
        });
        Stop::OutOfSteps(fault.with_note(format!("in {}", self.describe(lane))))
    }
}
