//! The subgroup instructions, in all their spellings: core, KHR, AMD, Intel and the kernels' `OpGroup*`.

use lanescope_ir::{BuiltIn, Imm, Op, Scalar, Scope, Type};
use rspirv::spirv::{GroupOperation, Op as Spv};

use super::body::{Body, Outcome};
use super::opencl::workgroup;
use super::piece::Instruction;
use super::term::{Term, Terms};
use super::{MISFIT, Read};
use crate::opcodes::{self, meaning};

/// The older forms, which have no scope.
const UNSCOPED: &[(Op, Spv)] = &[
    (Op::Ballot, Spv::SubgroupBallotKHR),
    (Op::BroadcastFirst, Spv::SubgroupFirstInvocationKHR),
    (Op::ReadInvocation, Spv::SubgroupReadInvocationKHR),
    (Op::VoteAll, Spv::SubgroupAllKHR),
    (Op::VoteAny, Spv::SubgroupAnyKHR),
    (Op::VoteIEq, Spv::SubgroupAllEqualKHR),
    (Op::Shuffle, Spv::SubgroupShuffleINTEL),
    (Op::ShuffleXor, Spv::SubgroupShuffleXorINTEL),
    (Op::ShuffleUp, Spv::SubgroupShuffleUpINTEL),
    (Op::ShuffleDown, Spv::SubgroupShuffleDownINTEL),
];

const UNIFORM: &[(Op, Spv)] =
    &[(Op::VoteAll, Spv::GroupAll), (Op::VoteAny, Spv::GroupAny), (Op::ReadInvocation, Spv::GroupBroadcast)];

/// The operator of a reduction. Every spelling has the name of the core's between `Group` and a suffix.
fn operator(name: &str) -> Option<Op> {
    let stem = name
        .strip_prefix("Group")?
        .trim_start_matches("NonUniform")
        .trim_end_matches("NonUniformAMD")
        .trim_end_matches("KHR");
    let core = crate::grammar::row_named(&format!("GroupNonUniform{stem}"))?.opcode;
    meaning(opcodes::REDUCTIONS, core).or_else(|| meaning(opcodes::LOGICAL_REDUCTIONS, core))
}

/// Moves a matrix, an array or a structure part by part.
fn by_parts<'a>(value: Term<'a>, budget: &mut u32, make: &dyn Fn(Term<'a>) -> Term<'a>) -> Term<'a> {
    let ty = value.ty();
    match ty.part_count().filter(|_| ty.as_vector().is_none()) {
        Some(count) if count <= *budget => {
            *budget -= count;
            let parts: Terms<'a> =
                (0..count).map(|index| by_parts(value.part(index), budget, make)).collect();
            value.e.construct(&ty, &parts)
        }
        _ if ty == Type::ADDRESS => make(value.bitcast(&Type::Vector(Scalar::I32, 2))).bitcast(&ty),
        _ => make(value),
    }
}

impl<'a> Body<'a> {
    pub(super) fn subgroup(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        let result = if let Some(op) = meaning(UNSCOPED, inst.op) {
            self.all_data(inst.operands).and_then(|args| self.across_lanes(inst, op, args))
        } else if let Some(op) = meaning(opcodes::SUBGROUP, inst.op).or_else(|| meaning(UNIFORM, inst.op)) {
            self.scoped(inst, op)
        } else {
            let operator = operator(inst.row.opname)?;
            // The partitioned forms stay as they are.
            let op = match GroupOperation::from_u32(inst.operands[1])? {
                GroupOperation::Reduce | GroupOperation::ClusteredReduce => Op::Reduce,
                GroupOperation::InclusiveScan => Op::InclusiveScan,
                GroupOperation::ExclusiveScan => Op::ExclusiveScan,
                _ => return None,
            };
            self.reduction(inst, op, operator)
        };
        Some(result.map(Some))
    }

    /// Whether a kernel's instruction is for the whole workgroup.
    fn spans_workgroup(&mut self, inst: Instruction<'a>) -> Read<bool> {
        match self.execution_scope(inst.operands[0])? {
            Scope::Subgroup => Ok(false),
            Scope::Workgroup if !inst.row.opname.starts_with("GroupNonUniform") => Ok(true),
            scope => Err(format!("`Op{}` is not supported for the scope `{scope:?}`", inst.row.opname)),
        }
    }

    fn reduction(&mut self, inst: Instruction<'a>, op: Op, operator: Op) -> Read<Term<'a>> {
        let mut args = self.all_data(&inst.operands[2..])?;
        args.iter_mut().skip(1).for_each(|size| *size = size.convert(Op::U2U, Scalar::I32));
        if self.spans_workgroup(inst)? {
            return Ok(workgroup::combine(op, operator, args[0]));
        }
        Ok(self.e.op_with(op, Imm::Reduction(operator), &args, None))
    }

    fn scoped(&mut self, inst: Instruction<'a>, op: Op) -> Read<Term<'a>> {
        let spans_workgroup = self.spans_workgroup(inst)?;
        if op == Op::BallotBitCount {
            let forms = [Op::BallotBitCount, Op::BallotBitCountInclusive, Op::BallotBitCountExclusive];
            let args = self.all_data(&inst.operands[2..])?;
            return self.across_lanes(inst, *forms.get(inst.operands[1] as usize).ok_or(MISFIT)?, args);
        }
        let mut args = self.all_data(&inst.operands[1..])?;
        match op {
            Op::ReadInvocation if spans_workgroup => Ok(workgroup::broadcast(args[0], args[1])),
            _ if spans_workgroup => Ok(workgroup::vote(op, args[0])),
            Op::QuadSwapHorizontal => {
                let direction = args
                    .pop()
                    .and_then(Term::known)
                    .and_then(|it| opcodes::QUAD_SWAPS.get(usize::try_from(it).ok()?));
                self.across_lanes(
                    inst,
                    *direction.ok_or("the direction of a swap is a constant from 0 to 2")?,
                    args,
                )
            }
            _ => self.across_lanes(inst, op, args),
        }
    }

    /// `args` are a value, if it takes any, and then lanes or distances of any width.
    fn across_lanes(&mut self, inst: Instruction<'a>, op: Op, mut args: Terms<'a>) -> Read<Term<'a>> {
        let (e, ty) = (self.e, self.result_type(inst)?);
        let is_intel = matches!(inst.op, Spv::SubgroupShuffleUpINTEL | Spv::SubgroupShuffleDownINTEL);
        args.iter_mut()
            .skip(1 + usize::from(is_intel))
            .for_each(|lane| *lane = lane.convert(Op::U2U, Scalar::I32));
        Ok(match (op, &args[..]) {
            // These read from two subgroups' worth of values, laid end to end.
            (_, &[first, second, distance]) if is_intel => {
                let size = e.system_value(BuiltIn::SubgroupSize, &Type::I32);
                let own = e.system_value(BuiltIn::SubgroupLocalInvocationId, &Type::I32);
                let place = if op == Op::ShuffleDown { own + distance } else { own + size - distance };
                let [first, second] = [first, second].map(|half| half.with(Op::Shuffle, place & (size - 1)));
                second.unless(place.below(size), first)
            }
            (Op::VoteIEq, &[value]) if value.scalar().is_float() => value.apply(Op::VoteFEq),
            (
                Op::BallotBitCount
                | Op::BallotBitCountInclusive
                | Op::BallotBitCountExclusive
                | Op::BallotFindLsb
                | Op::BallotFindMsb,
                _,
            ) => e.op(op, &args).convert(Op::U2U, ty.scalar().unwrap_or(Scalar::I32)),
            (_, &[value, ref rest @ ..]) if value.ty() == ty => {
                by_parts(value, &mut 4096, &|part| e.op(op, &[&[part], rest].concat()))
            }
            _ => e.op(op, &args),
        })
    }
}
