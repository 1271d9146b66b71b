//! Control flow under masks.
//!
//! Each place that a jump can lead to is a *join*, and the open ones form a stack with the next in
//! program order on top. A jump parks its lanes and values at its join, and control goes on to the
//! topmost join that has lanes. What is parked is tracked along each path, so where all lanes agree
//! this is a plain branch, with no mask and no blend.
//!
//! A loop's header has to be written before its back edge is known. So the shapes of its values are
//! guessed, and the function is lowered again while a guess proves too narrow.

use lanescope_ir::{Case, Imm, Inst, InstData, Op, Region, Scalar};
use rustc_hash::FxHashMap;

use super::{Lowered, Lowering, Words};
use crate::simd::{Edge, Header, Shape, Val};

/// After this many lowerings, every parameter of a loop is taken to vary.
const MAX_GUESSES: u32 = 6;

#[derive(Default)]
pub(super) struct Guesses {
    /// For each loop: what is parked, the mask, and the parameters. `None` is for what no turn changes.
    shapes: FxHashMap<Inst, Vec<Option<(Scalar, Shape)>>>,
    failures: u32,
    is_wrong: bool,
}

impl Guesses {
    /// Whether the lowering that just ended stands.
    pub(super) fn held(&mut self) -> bool {
        self.failures += u32::from(self.is_wrong);
        !std::mem::take(&mut self.is_wrong)
    }
}

#[derive(Default)]
pub(super) struct Flow<'g> {
    joins: Vec<Join<'g>>,
    /// On this path, each join's mask and then its values; `None` if no lane waits there.
    parked: Vec<Option<Val<'g>>>,
    /// On this path, whether each join is known to have a lane.
    is_occupied: Vec<bool>,
    /// The open loops, with the values that a turn starts with.
    loops: Vec<(Header, Vec<Option<Val<'g>>>)>,
}

struct Join<'g> {
    /// `None` for the end of the function.
    construct: Option<Inst>,
    /// At the end of a construct, the mask that it was entered with, until some lane jumps past it.
    reconverged: Option<Val<'g>>,
    is_exit: bool,
    /// Where its mask is among the parked values.
    first: usize,
    paths: Vec<Path<'g>>,
}

struct Path<'g> {
    edge: Edge<'g>,
    is_occupied: Vec<bool>,
}

impl<'g> Lowering<'g> {
    /// Gives whether any lane comes to its end.
    pub(super) fn body(&mut self) -> Lowered<bool> {
        self.open_join(None, true, &[]);
        self.region(&self.func.body)?;
        Ok(self.arrive(&[]))
    }

    /// It leaves no current block.
    fn region(&mut self, region: &Region) -> Lowered {
        for &inst in &region.insts {
            self.locate(inst)?;
            let data = &self.func[inst];
            if data.op.is_terminator() {
                return self.jump(data);
            }
            if !data.op.is_construct() {
                self.instruction(data)?;
                continue;
            }
            self.open_join(Some(inst), true, &data.results);
            match (data.op, &data.imm) {
                (Op::If, _) => self.branch(inst, data)?,
                (Op::Loop, _) => self.repetition(inst, data)?,
                (_, Imm::Cases(cases, _)) => self.switch(inst, data, cases)?,
                _ => self.region(&data.regions[0])?,
            }
            self.locate(inst)?;
            if !self.arrive(&data.results) {
                break;
            }
        }
        Ok(())
    }

    fn open_join(&mut self, construct: Option<Inst>, is_exit: bool, values: &[lanescope_ir::Value]) -> usize {
        let words =
            values.iter().map(|&value| self.layouts.of(self.func.ty(value)).words.min(super::MAX_WORDS));
        let words = words.sum();
        self.open_join_of_words(construct, is_exit, words)
    }

    fn open_join_of_words(&mut self, construct: Option<Inst>, is_exit: bool, words: usize) -> usize {
        let flow = &mut self.flow;
        let (first, reconverged) = (flow.parked.len(), is_exit.then_some(self.mask));
        flow.joins.push(Join { construct, reconverged, is_exit, first, paths: Vec::new() });
        flow.parked.resize(first + 1 + words, None);
        flow.is_occupied.push(false);
        flow.joins.len() - 1
    }

    fn park(&mut self, join: usize, mask: Val<'g>, values: &[Val<'g>], is_occupied: bool) {
        let flow = &mut self.flow;
        let (waiting, places) =
            flow.parked[flow.joins[join].first..].split_first_mut().expect("it has a mask");
        *waiting = Some(waiting.map_or(mask, |waiting| waiting | mask));
        for (place, &value) in places.iter_mut().zip(values) {
            *place = Some(place.map_or(value, |earlier| mask.select(value, earlier)));
        }
        flow.is_occupied[join] |= is_occupied;
        flow.joins[join + 1..].iter_mut().for_each(|passed| passed.reconverged = None);
    }

    /// Ends the current block, with a path to the next join that may have lanes.
    fn proceed(&mut self) {
        let flow = &mut self.flow;
        let Some(next) = flow.joins.iter().rposition(|join| flow.parked[join.first].is_some()) else {
            return self.g.dead_end();
        };
        let end = flow.joins.get(next + 1).map_or(flow.parked.len(), |above| above.first);
        let edge = Edge { block: self.g.current(), values: flow.parked[..end].to_vec() };
        flow.joins[next].paths.push(Path { edge, is_occupied: flow.is_occupied[..=next].to_vec() });
    }

    /// Goes on if a uniform condition holds, and otherwise takes all lanes to a join.
    fn divert_unless(&mut self, condition: Val<'g>, join: usize, values: &[Val<'g>]) {
        let (diverted, staying) = (self.g.fork(condition), self.g.current());
        let before = (self.flow.parked.clone(), self.flow.is_occupied.clone());
        self.g.resume(diverted);
        self.park(join, self.mask, values, true);
        self.proceed();
        (self.flow.parked, self.flow.is_occupied) = before;
        self.g.resume(staying);
    }

    fn merge_paths(&mut self, paths: Vec<Path<'g>>) {
        let is_occupied = |join: usize| paths.iter().all(|path| path.is_occupied[join]);
        self.flow.is_occupied = (0..paths[0].is_occupied.len()).map(is_occupied).collect();
        self.flow.parked = self.g.merge(&paths.into_iter().map(|path| path.edge).collect::<Vec<_>>());
    }

    /// Closes the top join, and goes on with its lanes and values. Gives whether any path leads there.
    fn arrive(&mut self, values: &[lanescope_ir::Value]) -> bool {
        self.gather().inspect(|arrived| self.define(values, arrived)).is_some()
    }

    /// Closes the top join, and goes on with its lanes. Gives their words, if any path leads there.
    fn gather(&mut self) -> Option<Words<'g>> {
        let Join { first, reconverged, paths, .. } = self.flow.joins.pop().expect("a join is open");
        let depth = self.flow.joins.len();
        let is_alone = |path: &Path<'g>| path.edge.values[..first].iter().all(Option::is_none);
        let is_sure = |path: &Path<'g>| reconverged.is_some() || path.is_occupied[depth] || is_alone(path);
        let (mut sure, unsure): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_sure);
        if !unsure.is_empty() {
            self.merge_paths(unsure);
            let empty = self.g.fork(self.flow.parked[first].expect("a path has a mask").any());
            let edge = Edge { block: self.g.current(), values: self.flow.parked.clone() };
            sure.push(Path { edge, is_occupied: self.flow.is_occupied.clone() });
            self.g.resume(empty);
            self.flow.parked.truncate(first);
            self.proceed();
        }
        let arrived = (!sure.is_empty()).then(|| {
            self.merge_paths(sure);
            let mut arrived: Words<'g> = self.flow.parked[first..].iter().flatten().copied().collect();
            let mask = arrived.remove(0);
            self.set_mask(reconverged.unwrap_or(mask));
            arrived
        });
        self.flow.parked.resize(first, None);
        self.flow.is_occupied.resize(depth, false);
        arrived
    }

    /// Some lane is active, so a uniform mask is true.
    fn set_mask(&mut self, mask: Val<'g>) {
        self.mask = if mask.is_uniform() { self.g.bool(true) } else { mask };
    }

    fn enter(&mut self, region: &Region) -> Lowered {
        if self.arrive(&region.params) { self.region(region) } else { Ok(()) }
    }

    fn jump(&mut self, data: &InstData) -> Lowered {
        let (mut values, target) = (self.all_words(&data.args)?, data.imm.target());
        let is_exit = !matches!(data.op, Op::Continue | Op::Fallthrough);
        match (data.op, target) {
            (Op::Repeat, Some(target)) => {
                self.back_edge(target, &values);
                return Ok(());
            }
            (Op::OpaqueExit, _) => return self.unsupported("this way to end an invocation"),
            (Op::Terminate, _) => self.discard(),
            (Op::Fallthrough, _) => values.push(self.g.bool(true)),
            _ => {}
        }
        let join =
            self.flow.joins.iter().rposition(|join| join.construct == target && join.is_exit == is_exit);
        self.park(join.expect("a jump's target encloses it"), self.mask, &values, true);
        self.proceed();
        Ok(())
    }

    fn branch(&mut self, inst: Inst, data: &InstData) -> Lowered {
        let func = self.func;
        let only_yields = |arm: &Region| {
            Some(&func[arm.insts[0]])
                .filter(|first| first.op == Op::Break && first.imm.target() == Some(inst))
        };
        let (mut condition, mut arms) = (self.word(data.args[0])?, [&data.regions[0], &data.regions[1]]);
        if only_yields(arms[0]).is_some() {
            condition = !condition;
            arms.reverse();
        }
        // The lanes of an empty arm wait at the end from the start.
        let (other, values) = match only_yields(arms[1]) {
            Some(exit) => (self.flow.joins.len() - 1, self.all_words(&exit.args)?),
            None => (self.open_join(Some(inst), false, &[]), Vec::new()),
        };
        self.keep_where(condition, other, &values);
        self.region(arms[0])?;
        if only_yields(arms[1]).is_none() { self.enter(arms[1]) } else { Ok(()) }
    }

    /// Goes on with the lanes for which a condition holds, and takes the others to a join.
    fn keep_where(&mut self, condition: Val<'g>, join: usize, values: &[Val<'g>]) {
        if condition.is_uniform() {
            return self.divert_unless(condition, join, values);
        }
        let taken = self.mask & condition;
        self.divert_unless(taken.any(), join, values);
        self.park(join, self.mask ^ taken, values, false);
        self.mask = taken;
    }

    /// The cases are tested one after another, so that few values are live however many there are. All lanes that
    /// have not left come to each, with one more word that says whether they fell through to it.
    fn switch(&mut self, inst: Inst, data: &InstData, cases: &[Case]) -> Lowered {
        let (selector, mut passing) = (self.word(data.args[0])?, self.all_words(&data.args[1..])?);
        passing.push(self.g.bool(false));
        let selects = |cases: &[Case], none: Val<'g>| {
            let values = cases.iter().filter(|case| !case.is_default).flat_map(|case| &case.values);
            values.fold(none, |any, &value| any | selector.equals(value as i64))
        };
        let mut arrived = passing.clone();
        for (index, (case, region)) in cases.iter().zip(&data.regions).enumerate() {
            let (has_fallen, later) = (arrived.pop().expect("it has that word"), &cases[index + 1..]);
            self.define(&region.params, &arrived);
            if later.is_empty() {
                return self.region(region);
            }
            self.locate(inst)?;
            let enters = match case.is_default {
                true => has_fallen | !selects(later, self.g.bool(false)),
                false => selects(&cases[index..=index], has_fallen),
            };
            let next = self.open_join_of_words(Some(inst), false, passing.len());
            self.keep_where(enters, next, &passing);
            self.region(region)?;
            arrived = self.gather().expect("the lanes that did not enter have a path here");
        }
        Ok(())
    }

    /// What a loop's header is given.
    fn loop_values(&self, params: &[Val<'g>]) -> Vec<Option<Val<'g>>> {
        self.flow.parked.iter().copied().chain([self.mask].iter().chain(params).copied().map(Some)).collect()
    }

    fn repetition(&mut self, inst: Inst, data: &InstData) -> Lowered {
        let (initial, parked) = (self.all_words(&data.args)?, self.flow.parked.len());
        let given = self.loop_values(&initial);
        let is_hopeless = self.guesses.failures >= MAX_GUESSES;
        let shapes = self.guesses.shapes.entry(inst).or_insert_with(|| vec![None; given.len()]);
        for (shape, &value) in shapes[parked + 1..].iter_mut().zip(&initial) {
            let own = if is_hopeless { Shape::Varying } else { Shape::of(value) };
            *shape = Some((value.ty(), shape.take().map_or(own.clone(), |(_, guess)| guess.or(own))));
        }
        let header = self.g.header(shapes.clone());
        self.g.jump(&header, &given);
        let values = self.g.enter(&header, &given);
        let turn: Words<'g> = values[parked..].iter().flatten().copied().collect();
        self.flow.parked = values[..parked].to_vec();
        self.mask = turn[0];
        self.define(&data.regions[0].params, &turn[1..]);
        self.flow.loops.push((header, values));

        self.open_join(Some(inst), false, &data.regions[1].params);
        self.region(&data.regions[0])?;
        self.enter(&data.regions[1])?;
        self.flow.loops.pop();
        Ok(())
    }

    fn back_edge(&mut self, inst: Inst, params: &[Val<'g>]) {
        self.count_step(self.func[inst].loc.span);
        let next = self.loop_values(params);
        let (header, before) = self.flow.loops.last().expect("`repeat` is in a loop");
        let guessed = self.guesses.shapes.get_mut(&inst).expect("the loop was entered");
        for ((guess, &before), &next) in guessed.iter_mut().zip(before).zip(&next) {
            let Some(value) = next else { continue };
            let fits = match guess {
                Some((_, shape)) => *shape == shape.clone().or(Shape::of(value)),
                None => next == before,
            };
            if !fits {
                *guess = Some((value.ty(), Shape::Varying));
                self.guesses.is_wrong = true;
            }
        }
        if self.guesses.is_wrong { self.g.dead_end() } else { self.g.jump(header, &next) }
    }
}
