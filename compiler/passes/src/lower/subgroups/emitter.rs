//! Builds the code for one operation, lowering each subgroup operation that is asked of it.

use lanescope_ir::{Builder, BuiltIn, Constant, Imm, Inst, Op, Scalar, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::choose::{Operation, choose};
use super::profile::Machine;
use super::rule::Rule;

pub(super) struct Emitter<'a> {
    pub b: Builder<'a>,
    pub machine: &'a Machine,
    /// The masks that the function's ballots were widened from.
    pub masks: &'a mut FxHashMap<Value, Value>,
    /// Each rule that has applied, once, in order.
    pub rules: Vec<Rule>,
    /// The operation that is being replaced.
    original: Op,
    /// The built-ins that have been loaded and are in scope.
    loaded: Vec<(BuiltIn, Value)>,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(
        b: Builder<'a>,
        machine: &'a Machine,
        masks: &'a mut FxHashMap<Value, Value>,
        original: Op,
    ) -> Self {
        Emitter { b, machine, masks, rules: Vec::new(), original, loaded: Vec::new() }
    }

    pub(super) fn subgroup(&mut self, op: Op, args: &[Value]) -> Value {
        self.lower(Operation { op, imm: &Imm::None, args })
    }

    pub(super) fn lower(&mut self, operation: Operation<'_>) -> Value {
        let Operation { op, imm, args } = operation;
        let Some(rule) = choose(self.b.func, self.machine, operation) else {
            let is_new_read = op == Op::Broadcast && self.original != op;
            return self.b.op_with(if is_new_read { Op::ReadInvocation } else { op }, imm.clone(), args);
        };
        self.apply(rule, operation)
    }

    pub(super) fn apply(&mut self, rule: Rule, operation: Operation<'_>) -> Value {
        if !self.rules.contains(&rule) {
            self.rules.push(rule);
        }
        let Operation { op, args, .. } = operation;
        match rule {
            Rule::UniformOperand => self.of_uniform_operand(operation),
            Rule::KnownSize => self.size(),
            Rule::TrivialCluster if operation.cluster() == Some(self.b.i32(1)) => args[0],
            Rule::TrivialCluster => self.lower(Operation { args: &args[..args.len() - 1], ..operation }),
            Rule::ToScalar => self.by_components(operation),
            Rule::BallotWords => self.on_words(op, args),
            Rule::BallotBitCountToMbcntAmd => self.count_by_mbcnt(op, args[0]),
            Rule::SubgroupMasks => self.lane_mask(operation.imm),
            Rule::InverseBallot => {
                let (mask, lane) = (self.narrow(args[0]), self.lane());
                self.test_bit(mask, lane)
            }
            Rule::Elect => {
                let (lane, first) = (self.lane(), self.subgroup(Op::FirstInvocation, &[]));
                self.b.op(Op::IEq, &[lane, first])
            }
            Rule::FirstInvocationToBallot => {
                let active = self.active_lanes();
                self.lowest_bit(active)
            }
            Rule::ReadFirstInvocation => {
                let first = self.subgroup(Op::FirstInvocation, &[]);
                self.subgroup(Op::Broadcast, &[args[0], first])
            }
            Rule::ReadInvocationToCond => {
                let lane = self.lane();
                let is_source = self.b.op(Op::IEq, &[lane, args[1]]);
                self.subgroup(Op::ReadInvocationCond, &[args[0], is_source])
            }
            Rule::RelativeShuffle
            | Rule::RotateToShuffle
            | Rule::RotateClusteredToShuffle
            | Rule::Quad
            | Rule::QuadBroadcastDynamic => {
                let source = self.source_lane(operation);
                self.subgroup(Op::Shuffle, &[args[0], source])
            }
            Rule::BooleanShuffle => {
                let (mask, source) = (self.ballot(args[0]), self.source_lane(operation));
                self.test_bit(mask, source)
            }
            Rule::ShuffleToSwizzleAmd => self.subgroup(Op::SwizzleAmd, args),
            Rule::Shuffle => self.shuffle_by_broadcasts(args[0], args[1]),
            Rule::ShuffleByQuads => self.shuffle_by_quads(args[0], args[1]),
            Rule::ShuffleTo32Bit | Rule::BroadcastTo32Bit => self.by_halves(operation),
            Rule::QuadBroadcastDynamicToConst => self.select_from_quad(args[0], args[1]),
            Rule::VoteTrivial => self.vote_of_one_lane(op, args[0]),
            Rule::Vote | Rule::QuadVote | Rule::BooleanReduce => self.combine_booleans(operation),
            Rule::VoteFeq | Rule::VoteIeq | Rule::VoteBoolEq => self.compare_with_first(args[0]),
            Rule::Fp64 if op == Op::VoteFEq => self.compare_with_first(args[0]),
            Rule::InclusiveToExclusive => self.scan_from_exclusive(operation),
            Rule::Reduce | Rule::Fp64 => self.combine_by_shuffles(operation),
        }
    }

    fn by_components(&mut self, operation: Operation<'_>) -> Value {
        let (whole, mut args) = (operation.args[0], Values::from_slice(operation.args));
        let ty = self.b.ty(whole).clone();
        let part = |index| {
            args[0] = self.b.extract(whole, index);
            self.lower(Operation { args: &args, ..operation })
        };
        let parts: Values = (0..ty.components() as u32).map(part).collect();
        match operation.op {
            Op::VoteIEq | Op::VoteFEq => self.fold(Op::IAnd, &parts),
            _ => self.b.construct(&ty, &parts),
        }
    }

    fn by_halves(&mut self, operation: Operation<'_>) -> Value {
        let mut args = Values::from_slice(operation.args);
        args[0] = self.b.convert(Op::Bitcast, args[0], &Type::vector(Scalar::I32, 2));
        let halves = self.by_components(Operation { args: &args, ..operation });
        self.b.convert(Op::Bitcast, halves, &self.b.ty(operation.args[0]).clone())
    }

    pub(super) fn lane(&mut self) -> Value {
        self.built_in("lane", BuiltIn::SubgroupLocalInvocationId)
    }

    pub(super) fn size(&mut self) -> Value {
        match self.machine.size() {
            Some(size) => self.b.i32(size),
            None => self.built_in("size", BuiltIn::SubgroupSize),
        }
    }

    fn built_in(&mut self, name: &str, built_in: BuiltIn) -> Value {
        if let Some(&(_, value)) = self.loaded.iter().find(|loaded| loaded.0 == built_in) {
            return value;
        }
        let value = self.b.typed(Op::LoadSystemValue, Imm::SystemValue(built_in), &[], &Type::I32);
        self.loaded.push((built_in, value));
        self.named(name, value)
    }

    /// `value op bits`, on each component.
    pub(super) fn with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.like(value, bits);
        self.b.op(op, &[value, constant])
    }

    /// A constant of the same type as `model`.
    pub(super) fn like(&mut self, model: Value, bits: u64) -> Value {
        self.b.constant(Constant::splat(self.b.ty(model), bits))
    }

    pub(super) fn fold(&mut self, op: Op, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |so_far, &next| self.b.op(op, &[so_far, next]))
    }

    /// `any` or `all` of a boolean or a vector of them.
    pub(super) fn across(&mut self, op: Op, booleans: Value) -> Value {
        if *self.b.ty(booleans) == Type::BOOL { booleans } else { self.b.op(op, &[booleans]) }
    }

    pub(super) fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let branch = self.b.inst(Op::If, Imm::None, &[condition]);
        let value = self.arm(branch, then);
        self.arm(branch, otherwise);
        self.b.func.add_result(branch, self.b.ty(value).clone())
    }

    fn arm(&mut self, branch: Inst, build: impl FnOnce(&mut Self) -> Value) -> Value {
        let in_scope = self.loaded.len();
        self.b.enter(branch, &[]);
        let value = build(self);
        self.b.jump(Op::Break, branch, &[value]);
        self.b.leave();
        self.loaded.truncate(in_scope);
        value
    }

    /// A loop that takes a `turn` while `goes_on`, and gives the first value of its state. Every lane
    /// has to take the same number of turns.
    pub(super) fn repeat_while<const N: usize>(
        &mut self,
        state: [(&str, Value); N],
        goes_on: impl FnOnce(&mut Self, [Value; N]) -> Value,
        turn: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> Value {
        let (in_scope, types) = (self.loaded.len(), state.map(|(_, value)| self.b.ty(value).clone()));
        let looping = self.b.inst(Op::Loop, Imm::None, &state.map(|(_, value)| value));
        let params = self.b.enter(looping, &types);
        let current = std::array::from_fn(|index| self.named(state[index].0, params[index]));
        let condition = goes_on(self, current);
        self.b.jump_if(condition, false, Op::Break, looping, &current[..1]);
        let next = turn(self, current);
        self.b.jump(Op::Continue, looping, &next);
        self.b.leave();
        let passed = self.b.enter(looping, &types);
        self.b.jump(Op::Repeat, looping, &passed);
        self.b.leave();
        self.loaded.truncate(in_scope);
        self.b.func.add_result(looping, types[0].clone())
    }

    /// Names a new value, for those who read the code.
    pub(super) fn named(&mut self, name: &str, value: Value) -> Value {
        if self.b.func.as_constant(value).is_none() {
            self.b.func[value].name.get_or_insert_with(|| name.into());
        }
        value
    }
}
