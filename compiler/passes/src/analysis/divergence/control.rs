//! How branches part the lanes, and what that does to the values that meet again.
//!
//! A jump under a divergent condition leaves its lanes waiting at the target while others go on. All
//! that runs until they meet is under divergent control, and a result that the jumps disagree on is
//! divergent. Within a loop that lanes leave at different turns, those that remain still agree on
//! its counter.

use lanescope_ir::{Inst, InstData, Op, Region, Type, Value};

use super::graph::Node;
use super::reach::{Guard, Reach};
use super::variance::Variance;
use super::walk::Walk;

/// A construct that the walk is in, or the function itself.
#[derive(Default)]
pub(super) struct Level {
    construct: Option<Inst>,
    /// What picks among its regions.
    condition: Node,
    /// What decides which lanes have so far jumped to its end, or in a loop to its continue region.
    waiting: Node,
    /// In a loop, what decides which lanes have left it, in any turn.
    left: Option<Node>,
    /// What decides which lanes jump past its end. It is open.
    escaped: Node,
    /// The jumps that name it.
    jumps: Vec<Jump>,
}

impl Level {
    /// What decides in which turn each lane leaves it, if it is a loop.
    fn exits(&self) -> impl Iterator<Item = Node> + use<> {
        self.left.map(|left| [left, self.escaped]).into_iter().flatten()
    }
}

struct Jump {
    inst: Inst,
    /// Its lanes may come from different turns of a loop, with different values in one SSA value.
    leaves_loop: bool,
}

impl Walk<'_> {
    pub(super) fn body(&mut self) {
        let func = self.func;
        self.open_level(None, Node::UNIFORM, None);
        self.region(&func.body, Reach::default());
        let level = self.levels.pop().unwrap_or_default();
        self.result = self.graph.open(Variance::empty());
        if func.result != Type::Void {
            self.meet(&level, Op::Return, 0, level.waiting, self.result);
        }
    }

    fn open_level(&mut self, construct: Option<Inst>, condition: Node, left: Option<Node>) -> Node {
        let escaped = self.graph.open(Variance::empty());
        self.levels.push(Level { construct, condition, left, escaped, ..Level::default() });
        escaped
    }

    fn region(&mut self, region: &Region, mut reach: Reach) {
        let (func, mut reached) = (self.func, reach.node(&mut self.graph));
        for &inst in &region.insts {
            self.reached[inst] = reached;
            match func[inst].op {
                op if op.is_construct() => {
                    self.construct(inst, &mut reach);
                    reached = reach.node(&mut self.graph);
                }
                Op::Terminate | Op::Unreachable | Op::OpaqueExit => {}
                op if op.is_terminator() => self.jump(inst),
                _ => self.inst(inst),
            }
        }
    }

    /// Adds to `reach` what decides which lanes do not come out at its end.
    fn construct(&mut self, inst: Inst, reach: &mut Reach) {
        let data = &self.func[inst];
        let (condition, passed) = match data.op {
            Op::If | Op::Switch => {
                (self.graph.condition(self.values[data.args[0]], data.loc.span), &data.args[1..])
            }
            _ => (Node::UNIFORM, &data.args[..]),
        };
        self.note_escapes(passed);
        for &value in data.results.iter().chain(data.regions.iter().flat_map(|region| &region.params)) {
            self.values[value] = self.graph.open(Variance::empty());
        }
        let left = (data.op == Op::Loop).then(|| self.graph.open(Variance::empty()));
        let escaped = self.open_level(Some(inst), condition, left);
        let mut inside = reach.clone();
        inside.add(&mut self.graph, condition);
        match left {
            Some(left) => {
                [left, escaped].into_iter().for_each(|exit| inside.add(&mut self.graph, exit));
                self.looping(data, inside);
            }
            None if data.op == Op::If => self.arms(data, &inside, reach),
            None => self.cases(data, passed, &inside),
        }
        let level = self.levels.pop().unwrap_or_default();
        if data.op != Op::If {
            reach.add(&mut self.graph, escaped);
        }
        self.meet_all(&level, Op::Break, left.unwrap_or(level.waiting), &data.results);
    }

    fn looping(&mut self, data: &InstData, inside: Reach) {
        let (body, next) = (&data.regions[0], &data.regions[1]);
        self.pass(&data.args, &body.params);
        self.region(body, inside.clone());
        let mut level = self.levels.pop().unwrap_or_default();
        self.meet_all(&level, Op::Continue, level.waiting, &next.params);
        level.waiting = Node::UNIFORM;
        self.levels.push(level);
        self.region(next, inside);
        if let Some(repeat) = self.last_of(next).filter(|last| last.op == Op::Repeat) {
            self.pass(&repeat.args, &body.params);
        }
    }

    fn arms(&mut self, data: &InstData, inside: &Reach, after: &mut Reach) {
        let depth = self.levels.len() - 1;
        for (region, outcome) in data.regions.iter().zip([true, false]) {
            let (guard, escaped) =
                (Guard::new(self.func, data.args[0], outcome), self.graph.open(Variance::empty()));
            self.levels[depth].escaped = escaped;
            self.region(region, inside.given(guard));
            if self.graph.is_fed(escaped) {
                after.add_guarded(&mut self.graph, guard, escaped);
            }
        }
    }

    /// The regions of a `switch` or a `block`.
    fn cases(&mut self, data: &InstData, passed: &[Value], inside: &Reach) {
        let (depth, mut falling) = (self.levels.len() - 1, None::<&InstData>);
        for region in &data.regions {
            self.pass(passed, &region.params);
            let mut entered = inside.clone();
            if let Some(fallthrough) = falling {
                let parted = self.parted(depth);
                self.pass(&fallthrough.args, &region.params);
                region.params.iter().for_each(|&param| self.graph.feed(parted, self.values[param]));
                [parted, self.levels[depth].escaped]
                    .into_iter()
                    .for_each(|cause| entered.add(&mut self.graph, cause));
            }
            self.region(region, entered);
            falling = self.last_of(region).filter(|last| last.op == Op::Fallthrough);
        }
    }

    fn pass(&mut self, args: &[Value], params: &[Value]) {
        args.iter()
            .zip(params)
            .for_each(|(&arg, &param)| self.graph.feed(self.values[arg], self.values[param]));
    }

    fn jump(&mut self, inst: Inst) {
        let data = &self.func[inst];
        self.note_escapes(&data.args);
        if matches!(data.op, Op::Repeat | Op::Fallthrough) {
            return;
        }
        let (mut parted, mut leaves_loop) = (Node::UNIFORM, false);
        for level in self.levels.iter_mut().rev() {
            parted = self.graph.join([parted, level.condition, level.waiting]);
            if level.construct != data.imm.target() {
                parted = self.graph.join([parted].into_iter().chain(level.exits()));
                self.graph.feed(parted, level.escaped);
                leaves_loop |= level.left.is_some();
                continue;
            }
            match level.left.filter(|_| data.op == Op::Break) {
                Some(left) => {
                    self.graph.feed(parted, left);
                    leaves_loop = true;
                }
                None => level.waiting = parted,
            }
            return level.jumps.push(Jump { inst, leaves_loop });
        }
    }

    /// What decides which of the lanes that entered the level at `depth` are here, in this turn.
    pub(super) fn parted(&mut self, depth: usize) -> Node {
        let levels = self.levels.get(depth..).unwrap_or_default();
        self.graph.join(
            levels.iter().flat_map(|level| [level.condition, level.waiting].into_iter().chain(level.exits())),
        )
    }

    fn meet_all(&mut self, level: &Level, kind: Op, choice: Node, receivers: &[Value]) {
        for (position, &receiver) in receivers.iter().enumerate() {
            self.meet(level, kind, position, choice, self.values[receiver]);
        }
    }

    /// Feeds `receiver` what the jumps of one kind pass at a position, and the `choice` among them if that matters.
    fn meet(&mut self, level: &Level, kind: Op, position: usize, choice: Node, receiver: Node) {
        let (func, mut first) = (self.func, None);
        let mut is_chosen = false;
        for jump in level.jumps.iter().filter(|jump| func[jump.inst].op == kind) {
            let value = func[jump.inst].args[position];
            self.graph.feed(self.values[value], receiver);
            is_chosen |= *first.get_or_insert(value) != value
                || (jump.leaves_loop && func.as_constant(value).is_none());
        }
        if is_chosen {
            self.graph.feed(choice, receiver);
        }
    }
}

impl<'f> Walk<'f> {
    fn last_of(&self, region: &Region) -> Option<&'f InstData> {
        region.insts.last().map(|&last| &self.func[last])
    }
}
