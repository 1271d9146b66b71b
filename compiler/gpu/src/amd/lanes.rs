//! What crosses lanes: ballots, moves, reductions and derivatives.
//!
//! Data-parallel primitives (DPP) move values within rows of 16 lanes. A reduction runs in whole-wave
//! mode, with the operator's identity in the inactive lanes.

use lanescope_ir::{Imm, InstData, Op, Scalar, Stage};

use super::arithmetic::FastMath;
use super::{Operand, Printer, Ty, flag, word};
use crate::{Outcome, unsupported};

/// DPP controls, to which a distance or a mask is added.
const ROW_SHIFT_RIGHT: u32 = 0x110;
const ROW_XOR: u32 = 0x160;
const ALL_ROWS: u32 = 0xf;

/// The DPP control by which each lane of a quad reads the one that `source` gives.
fn quad_permutation(source: impl Fn(u32) -> u32) -> u32 {
    (0..4).map(|lane| source(lane) << (2 * lane)).sum()
}

impl Printer<'_> {
    pub(super) fn lane(&mut self) -> Operand {
        let mask = Scalar::int(self.lowered.lanes as u8);
        self.count_below(&Operand::constant(mask, mask.mask()))
    }

    fn count_below(&mut self, mask: &Operand) -> Operand {
        let words = self.cast("bitcast", mask, Ty::Of(Scalar::I32, mask.ty.scalar().bits / 32));
        let halves = self.split(&words).into_iter().zip(["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"]);
        halves.fold(word(0), |count, (half, name)| self.call(Ty::I32, name, &[half, count]))
    }

    /// A lane in a row that `rows` leaves out, or with no source, gets `old`.
    fn permute(&mut self, old: &Operand, value: &Operand, control: u32, rows: u32) -> Operand {
        let args = [old.clone(), value.clone(), word(control), word(rows), word(0xf), flag(false)];
        self.call_for(value.ty, "amdgcn.update.dpp", &args)
    }

    pub(super) fn within_quad(&mut self, value: &Operand, source: impl Fn(u32) -> u32) -> Operand {
        self.permute(&Operand::poison(value.ty), value, quad_permutation(source), ALL_ROWS)
    }

    /// Has helper lanes compute it too.
    pub(super) fn in_whole_quads(&mut self, value: Operand) -> Operand {
        if self.stage == Stage::Fragment { self.call_for(value.ty, "amdgcn.wqm", &[value]) } else { value }
    }

    /// The last lane of the other row of 32.
    fn across_rows(&mut self, value: &Operand) -> Operand {
        let args = [value.clone(), value.clone(), word(u32::MAX), word(u32::MAX), flag(false), flag(false)];
        self.call_for(value.ty, "amdgcn.permlanex16", &args)
    }

    fn read_lane(&mut self, value: &Operand, lane: Operand) -> Operand {
        self.call_for(value.ty, "amdgcn.readlane", &[value.clone(), lane])
    }

    pub(super) fn first_lane(&mut self, value: Operand) -> Operand {
        self.call_for(value.ty, "amdgcn.readfirstlane", &[value])
    }

    fn in_whole_wave(&mut self, value: Operand, inactive: Operand) -> Operand {
        self.call_for(value.ty, "amdgcn.set.inactive", &[value, inactive])
    }

    pub(super) fn across_lanes(&mut self, data: &InstData) -> Outcome<Operand> {
        let value = self.operand(data.args[0]);
        let known = data.args.get(1).and_then(|&index| self.func.as_uint(index)).map(|index| index as u32);
        let moved = match (data.op, &data.imm) {
            (Op::NativeBallot, _) => {
                return Ok(self.call_for(Ty::Of(self.scalar(data.result()), 1), "amdgcn.ballot", &[value]));
            }
            (Op::MbcntAmd, _) => return Ok(self.count_below(&value)),
            (Op::BroadcastFirst, _) => return Ok(self.first_lane(value)),
            (Op::Broadcast | Op::ReadInvocation, _) => {
                return Ok(self.read_lane(&value, self.operand(data.args[1])));
            }
            (Op::Shuffle, _) => return Ok(self.shuffle(value, &self.operand(data.args[1]))),
            (Op::SwizzleAmd, _) => {
                return Ok(match known.unwrap_or(0) {
                    mask @ ..16 => self.permute(&Operand::poison(value.ty), &value, ROW_XOR + mask, ALL_ROWS),
                    mask => self.call(Ty::I32, "amdgcn.ds.swizzle", &[value, word(mask << 10 | 0x1f)]),
                });
            }
            (op, &Imm::Reduction(operator)) => return self.combine(op, operator, value, known),
            (Op::QuadBroadcast, _) => self.within_quad(&value, |_| known.unwrap_or(0) & 3),
            (Op::QuadSwapHorizontal, _) => self.within_quad(&value, |lane| lane ^ 1),
            (Op::QuadSwapVertical, _) => self.within_quad(&value, |lane| lane ^ 2),
            (Op::QuadSwapDiagonal, _) => self.within_quad(&value, |lane| lane ^ 3),
            (op, _) => return unsupported(format!("`{}`", op.name())),
        };
        Ok(self.in_whole_quads(moved))
    }

    fn shuffle(&mut self, value: Operand, source: &Operand) -> Operand {
        let read = |this: &mut Self, value: Operand, source: &Operand| {
            let address = this.binary("shl", source, &word(2));
            this.call(Ty::I32, "amdgcn.ds.bpermute", &[address, value])
        };
        let near = read(self, value.clone(), source);
        if self.lowered.lanes == 32 || self.generation >= 12 {
            return near;
        }
        // A permutation stays within a half, so it is made again with the halves swapped.
        let (value, everywhere) =
            (self.in_whole_wave(value, word(0)), self.in_whole_wave(source.clone(), word(0)));
        let swapped = self.call_for(Ty::I32, "amdgcn.permlane64", &[value]);
        let far = read(self, swapped, &everywhere);
        let (far, lane) = (self.call_for(Ty::I32, "amdgcn.strict.wwm", &[far]), self.lane());
        let difference = self.binary("xor", &lane, source);
        let is_near = self.binary("icmp ult", &difference, &word(32));
        self.select(&is_near, &near, &far)
    }

    fn combine(&mut self, op: Op, operator: Op, value: Operand, cluster: Option<u32>) -> Outcome<Operand> {
        let (ty, lanes) = (value.ty, self.lowered.lanes);
        let identity = Operand::constant(ty.scalar(), operator.reduction_identity(ty.scalar()).unwrap_or(0));
        let add = |this: &mut Self, left: Operand, right: Operand| {
            this.compute(operator, &[left, right], ty.scalar(), FastMath::Exact)
        };
        let mut total = self.in_whole_wave(value, identity.clone());
        let extent = cluster.unwrap_or(lanes);
        for distance in [1, 2, 4, 8].into_iter().filter(|&distance| distance < extent) {
            let control = distance + if op == Op::Reduce { ROW_XOR } else { ROW_SHIFT_RIGHT };
            let other = self.permute(&identity, &total, control, ALL_ROWS);
            total = add(self, total, other)?;
        }
        let in_place = quad_permutation(|lane| lane);
        if extent > 16 {
            let mut other = self.across_rows(&total);
            if op != Op::Reduce {
                other = self.permute(&identity, &other, in_place, 0b1010);
            }
            total = add(self, total, other)?;
        }
        if extent > 32 {
            let low = self.read_lane(&total, word(31));
            let other = match op {
                Op::Reduce => {
                    total = self.read_lane(&total, word(63));
                    low
                }
                _ => self.permute(&identity, &low, in_place, 0b1100),
            };
            total = add(self, total, other)?;
        } else if op == Op::Reduce && extent == lanes {
            total = self.read_lane(&total, word(31));
        }
        if op == Op::ExclusiveScan {
            let mut shifted = self.permute(&identity, &total, ROW_SHIFT_RIGHT + 1, ALL_ROWS);
            for row_start in (16..lanes).step_by(16) {
                let carried = self.read_lane(&total, word(row_start - 1));
                shifted = self.call_for(ty, "amdgcn.writelane", &[carried, word(row_start), shifted]);
            }
            total = shifted;
        }
        Ok(self.call_for(ty, "amdgcn.strict.wwm", &[total]))
    }

    pub(super) fn derivative(&mut self, op: Op, value: &Operand) -> Outcome<Operand> {
        if self.stage != Stage::Fragment {
            return unsupported("derivatives outside fragment shaders");
        }
        let axis = if matches!(op, Op::Ddx | Op::DdxFine | Op::DdxCoarse) { 1 } else { 2 };
        let kept = if matches!(op, Op::DdxFine | Op::DdyFine) { 3 - axis } else { 0 };
        let [from, to] = [0, axis].map(|step| self.within_quad(value, |lane| lane & kept | step));
        let slope = self.binary("fsub", &to, &from);
        Ok(self.in_whole_quads(slope))
    }
}
