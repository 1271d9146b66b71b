//! The rules for operations that read another lane's value.

use lanescope_ir::{Op, Value};

use super::choose::Operation;
use super::emitter::Emitter;

impl Emitter<'_> {
    /// The lane that this one reads.
    pub(super) fn source_lane(&mut self, operation: Operation<'_>) -> Value {
        let Operation { op, args, .. } = operation;
        if matches!(op, Op::Shuffle | Op::Broadcast | Op::ReadInvocation) {
            return args[1];
        }
        let lane = self.lane();
        match op {
            Op::QuadSwapHorizontal => self.with(Op::IXor, lane, 1),
            Op::QuadSwapVertical => self.with(Op::IXor, lane, 2),
            Op::QuadSwapDiagonal => self.with(Op::IXor, lane, 3),
            Op::QuadBroadcast => {
                let quad = self.with(Op::IAnd, lane, !3);
                self.b.op(Op::IOr, &[quad, args[1]])
            }
            Op::ShuffleXor => self.b.op(Op::IXor, &[lane, args[1]]),
            Op::ShuffleUp => self.b.op(Op::ISub, &[lane, args[1]]),
            Op::ShuffleDown => self.b.op(Op::IAdd, &[lane, args[1]]),
            _ => self.rotated(args[1], operation.cluster()),
        }
    }

    fn rotated(&mut self, distance: Value, cluster: Option<Value>) -> Value {
        let (lane, extent) = (self.lane(), cluster.unwrap_or_else(|| self.size()));
        let (moved, last) = (self.b.op(Op::IAdd, &[lane, distance]), self.with(Op::ISub, extent, 1));
        let within = self.b.op(Op::IAnd, &[moved, last]);
        let Some(cluster) = cluster else { return within };
        let first = self.cluster_start(cluster);
        self.b.op(Op::IOr, &[first, within])
    }

    /// The first lane of this one's cluster.
    pub(super) fn cluster_start(&mut self, cluster: Value) -> Value {
        let (lane, high_bits) = (self.lane(), self.b.op(Op::INeg, &[cluster]));
        self.b.op(Op::IAnd, &[lane, high_bits])
    }

    /// The last lane of this one's cluster.
    pub(super) fn cluster_end(&mut self, cluster: Value) -> Value {
        let (lane, low_bits) = (self.lane(), self.with(Op::ISub, cluster, 1));
        self.b.op(Op::IOr, &[lane, low_bits])
    }

    /// Every lane stays for every turn, so the one that is read is always active.
    pub(super) fn shuffle_by_broadcasts(&mut self, value: Value, wanted: Value) -> Value {
        let active = self.active_lanes();
        self.repeat_while(
            [("found", value), ("unread", active)],
            |this, [_, unread]| this.has_any(unread),
            |this, [found, unread]| {
                let source = this.lowest_bit(unread);
                let offered = this.subgroup(Op::Broadcast, &[value, source]);
                let is_wanted = this.b.op(Op::IEq, &[source, wanted]);
                let (found, read) = (this.b.op(Op::Bcsel, &[is_wanted, offered, found]), this.only(source));
                [found, this.b.op(Op::IXor, &[unread, read])]
            },
        )
    }

    /// The shuffles that are left have the same index throughout each quad.
    pub(super) fn shuffle_by_quads(&mut self, value: Value, wanted: Value) -> Value {
        let lane = self.lane();
        let corner = self.with(Op::IAnd, lane, 3);
        self.select_by_corner(corner, |this, corner| {
            let source = this.subgroup(Op::QuadBroadcast, &[wanted, corner]);
            this.b.op(Op::Shuffle, &[value, source])
        })
    }

    pub(super) fn select_from_quad(&mut self, value: Value, wanted: Value) -> Value {
        self.select_by_corner(wanted, |this, corner| this.subgroup(Op::QuadBroadcast, &[value, corner]))
    }

    /// Reads for each of the four lanes of a quad, and keeps the `wanted` one's.
    fn select_by_corner(&mut self, wanted: Value, read: impl Fn(&mut Self, Value) -> Value) -> Value {
        let read = |this: &mut Self, index| {
            let index = this.b.i32(index);
            read(this, index)
        };
        let first = read(self, 0);
        (1..4).fold(first, |found, index| {
            let (offered, is_wanted) = (read(self, index), self.with(Op::IEq, wanted, index.into()));
            self.b.op(Op::Bcsel, &[is_wanted, offered, found])
        })
    }
}
