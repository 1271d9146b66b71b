//! The rules for operations that combine the lanes' values: votes, reductions and scans.

use lanescope_ir::{Imm, Op, Scalar, Value};

use super::choose::Operation;
use super::emitter::Emitter;

/// A reduction or a scan.
#[derive(Clone, Copy)]
struct Combination {
    kind: Op,
    operator: Op,
    value: Value,
    cluster: Option<Value>,
}

impl Emitter<'_> {
    fn combination(&mut self, operation: Operation<'_>) -> Combination {
        let (kind, operator) = match (operation.op, operation.imm) {
            (kind, &Imm::Reduction(operator)) => (kind, operator),
            (Op::VoteAll | Op::QuadVoteAll, _) => (Op::Reduce, Op::IAnd),
            _ => (Op::Reduce, Op::IOr),
        };
        let is_quad = matches!(operation.op, Op::QuadVoteAll | Op::QuadVoteAny);
        let cluster = if is_quad { Some(self.b.i32(4)) } else { operation.cluster() };
        Combination { kind, operator, value: operation.args[0], cluster }
    }

    pub(super) fn vote_of_one_lane(&mut self, op: Op, value: Value) -> Value {
        match op {
            Op::VoteIEq => self.b.bool(true),
            // NaN does not equal itself.
            Op::VoteFEq => self.are_equal(value, value),
            _ => value,
        }
    }

    pub(super) fn scan_from_exclusive(&mut self, operation: Operation<'_>) -> Value {
        let Combination { operator, value, .. } = self.combination(operation);
        let before = self.lower(Operation { op: Op::ExclusiveScan, ..operation });
        self.b.op(operator, &[before, value])
    }

    pub(super) fn compare_with_first(&mut self, value: Value) -> Value {
        let first = self.subgroup(Op::BroadcastFirst, &[value]);
        let agrees = self.are_equal(value, first);
        self.subgroup(Op::VoteAll, &[agrees])
    }

    fn are_equal(&mut self, left: Value, right: Value) -> Value {
        let op = if self.b.ty(left).scalar().is_some_and(Scalar::is_float) { Op::FEq } else { Op::IEq };
        let components = self.b.op(op, &[left, right]);
        self.across(Op::All, components)
    }

    pub(super) fn combine_booleans(&mut self, operation: Operation<'_>) -> Value {
        let Combination { kind, operator, value, cluster } = self.combination(operation);
        if operation.op == Op::Reduce && cluster.is_none() && operator != Op::IXor {
            return self.subgroup(if operator == Op::IAnd { Op::VoteAll } else { Op::VoteAny }, &[value]);
        }
        // An inactive lane's bit is 0, so a conjunction looks for the lanes that are false.
        let vote = if operator == Op::IAnd { self.b.op(Op::INot, &[value]) } else { value };
        let mut votes = self.ballot(vote);
        if let Some(cluster) = cluster {
            votes = self.of_cluster(votes, cluster);
        } else if kind != Op::Reduce {
            let lane = self.lane();
            votes = self.up_to(votes, lane, kind == Op::InclusiveScan);
        }
        match operator {
            Op::IAnd => self.has_none(votes),
            Op::IOr => self.has_any(votes),
            _ => {
                let count = self.count_bits(votes);
                let parity = self.with(Op::IAnd, count, 1);
                self.has_any(parity)
            }
        }
    }

    /// The bits of a mask that belong to this lane's cluster, not necessarily in place.
    fn of_cluster(&mut self, mask: Value, cluster: Value) -> Value {
        let first = self.cluster_start(cluster);
        if let Some(count) =
            self.b.func.as_uint(cluster).filter(|&count| count <= self.mask_shape().0.bits.into())
        {
            return self.field(mask, first, count as u32);
        }
        let last = self.cluster_end(cluster);
        let (through, before) = (self.up_to(mask, last, true), self.up_to(mask, first, false));
        self.b.op(Op::IXor, &[through, before])
    }

    pub(super) fn combine_by_shuffles(&mut self, operation: Operation<'_>) -> Value {
        let combination = self.combination(operation);
        let (_, active, size) = (self.lane(), self.active_lanes(), self.size());
        let is_full = if self.machine.size().is_some() {
            let all = self.all_lanes();
            self.are_equal(active, all)
        } else {
            let count = self.count_bits(active);
            self.b.op(Op::IEq, &[count, size])
        };
        let (is_full, extent) = (self.named("full", is_full), combination.cluster.unwrap_or(size));
        self.if_else(
            is_full,
            |this| this.with_all_lanes(combination, extent),
            |this| this.along_active_lanes(combination, extent, active),
        )
    }

    /// A butterfly for a reduction. In a scan, each lane adds the one a doubling distance below it.
    fn with_all_lanes(&mut self, combination: Combination, extent: Value) -> Value {
        let Combination { kind, operator, value, .. } = combination;
        let step = |this: &mut Self, total: Value, distance: Value| {
            if kind == Op::Reduce {
                let other = this.subgroup(Op::ShuffleXor, &[total, distance]);
                return this.b.op(operator, &[total, other]);
            }
            let (other, exists) = this.read_below(total, distance);
            this.combine_if(exists, operator, other, total)
        };
        let one = self.b.i32(1);
        let total = match self.b.func.as_uint(extent) {
            Some(extent) => (0..extent.ilog2()).fold(value, |total, power| {
                let distance = self.b.i32(1 << power);
                step(self, total, distance)
            }),
            None => self.repeat_while(
                [("total", value), ("distance", one)],
                |this, [_, distance]| this.b.op(Op::ULt, &[distance, extent]),
                |this, [total, distance]| [step(this, total, distance), this.with(Op::IShl, distance, 1)],
            ),
        };
        if kind != Op::ExclusiveScan {
            return total;
        }
        let (before, exists) = self.read_below(total, one);
        self.or_identity(exists, before, operator)
    }

    /// The value of the lane that far below, and whether there is such a lane.
    fn read_below(&mut self, value: Value, distance: Value) -> (Value, Value) {
        let lane = self.lane();
        (self.subgroup(Op::ShuffleUp, &[value, distance]), self.b.op(Op::UGe, &[lane, distance]))
    }

    /// Each lane links to the next active one below it, or to -1. In each turn it adds that lane's
    /// total and takes over its link, so that the stretch of the chain in its own total doubles.
    fn along_active_lanes(&mut self, combination: Combination, extent: Value, active: Value) -> Value {
        let Combination { kind, operator, value, cluster } = combination;
        let (previous, one) = (self.previous_lane(active, cluster), self.b.i32(1));
        let total = self.repeat_while(
            [("total", value), ("link", previous), ("covered", one)],
            |this, [_, _, covered]| this.b.op(Op::ULt, &[covered, extent]),
            |this, [total, link, covered]| {
                let (exists, other) =
                    (this.with(Op::IGe, link, 0), this.subgroup(Op::Shuffle, &[total, link]));
                let total = this.combine_if(exists, operator, other, total);
                let further = this.subgroup(Op::Shuffle, &[link, link]);
                [total, this.b.op(Op::Bcsel, &[exists, further, link]), this.with(Op::IShl, covered, 1)]
            },
        );
        match kind {
            Op::InclusiveScan => total,
            Op::ExclusiveScan => {
                let (exists, before) =
                    (self.with(Op::IGe, previous, 0), self.subgroup(Op::Shuffle, &[total, previous]));
                self.or_identity(exists, before, operator)
            }
            _ => {
                let candidates = cluster.map_or(active, |cluster| {
                    let end = self.cluster_end(cluster);
                    self.up_to(active, end, true)
                });
                let last = self.highest_bit(candidates);
                let last = self.named("last", last);
                self.subgroup(Op::Shuffle, &[total, last])
            }
        }
    }

    /// The highest active lane below this one and in its cluster, or -1.
    fn previous_lane(&mut self, active: Value, cluster: Option<Value>) -> Value {
        let lane = self.lane();
        let below = self.up_to(active, lane, false);
        let mut previous = self.highest_bit(below);
        if let Some(cluster) = cluster {
            let (first, none) = (self.cluster_start(cluster), self.b.i32(u32::MAX));
            let is_inside = self.b.op(Op::IGe, &[previous, first]);
            previous = self.b.op(Op::Bcsel, &[is_inside, previous, none]);
        }
        self.named("previous", previous)
    }

    fn combine_if(&mut self, exists: Value, operator: Op, other: Value, own: Value) -> Value {
        let combined = self.b.op(operator, &[other, own]);
        self.b.op(Op::Bcsel, &[exists, combined, own])
    }

    pub(super) fn or_identity(&mut self, exists: Value, value: Value, operator: Op) -> Value {
        let bits = self.b.ty(value).scalar().and_then(|scalar| operator.reduction_identity(scalar));
        let identity = self.like(value, bits.unwrap_or(0));
        self.b.op(Op::Bcsel, &[exists, value, identity])
    }
}
