//! The loops around the shader: over workgroups, and over the gangs of each.
//!
//! A barrier suspends a gang: it notes where to go on, and the next gang runs. A workgroup takes a
//! *round* of its gangs for each barrier.

use cranelift_codegen::ir::{Block, StackSlot};
use lanescope_ir::{BuiltIn, EntryPoint, Global, Imm, Inst, MemoryOrder, Op, Scalar, Scope, Stage, Type};
use lanescope_source::Span;

use super::pointer::Pointer;
use super::{Lowered, Lowering, Words};
use crate::interface::{Source, field, status};
use crate::simd::{Gang, Val};

/// At the start of a gang's frame: which of the resumption points it goes on at.
const RESUMPTION: i32 = 0;
pub(super) const FRAME_HEADER_BYTES: u64 = 16;
/// In the counters' stack slot.
const STEPS_LEFT: i32 = 0;
const IS_ANY_WAITING: i32 = 8;

/// Where the code is in its dispatch. All of these are uniform.
pub(super) struct Launch<'g> {
    pub checks: bool,
    pub bindings: Val<'g>,
    pub groups: Val<'g>,
    first_group: Val<'g>,
    group_count: Val<'g>,
    /// Zeroed memory that lasts for the call.
    pub scratch: Val<'g>,
    /// Counted through all axes.
    pub group_index: Val<'g>,
    pub group: [Val<'g>; 3],
    pub round: Val<'g>,
    /// Of lane 0, in its workgroup.
    pub first_invocation: Val<'g>,
    /// The gang's own memory.
    pub frame: Val<'g>,
    /// Where a fragment shader notes which lanes are neither helpers nor discarded.
    pub survivors: Option<Val<'g>>,
    /// Each output, and the gang's copy of it.
    pub outputs: Vec<(&'g Global, Pointer<'g>)>,
    counters: StackSlot,
    /// Where a gang may go on, if the workgroup has barriers and several gangs.
    resumptions: Vec<Block>,
    next_gang: Option<Block>,
}

impl<'g> Launch<'g> {
    pub(super) fn new(g: &'g Gang, checks: bool) -> Launch<'g> {
        let (zero, null) = (g.i32(0), g.i64(0));
        Launch {
            checks,
            bindings: g.param(0),
            groups: g.param(1),
            first_group: g.param(2),
            group_count: g.param(3),
            scratch: null,
            group_index: null,
            group: [zero; 3],
            round: zero,
            first_invocation: zero,
            frame: null,
            survivors: None,
            outputs: Vec::new(),
            counters: g.stack_slot(16),
            resumptions: Vec::new(),
            next_gang: None,
        }
    }

    fn finish(&self, status: u32) {
        let g = self.scratch.gang;
        g.call("free", &[self.scratch], None);
        g.leave(g.i32(status));
    }
}

impl<'g> Lowering<'g> {
    pub(super) fn invocations(&self) -> u32 {
        self.interface.workgroup_size.iter().product()
    }

    fn gangs(&self) -> u32 {
        self.invocations().div_ceil(self.g.width as u32)
    }

    pub(super) fn suspends(&self) -> bool {
        let waits = |inst: Inst| {
            matches!(self.func[inst].imm, Imm::Barrier { execution: Some(Scope::Workgroup), .. })
        };
        self.gangs() > 1 && self.func.walk().any(waits)
    }

    /// Gives whether the function stands, or has to be lowered again.
    pub(super) fn dispatch_function(&mut self, entry: &EntryPoint) -> Lowered<bool> {
        let g = self.g;
        let (fixed_bytes, frame_bytes) = (g.placeholder(), g.placeholder());
        let local_bytes = self.measure_local_arguments();
        let scratch = g.call("calloc", &[fixed_bytes + local_bytes, g.i64(1)], Some(Scalar::I64));
        self.launch.scratch = scratch.expect("it has a result");
        g.require(self.launch.scratch.differs(0), || g.leave(g.i32(status::OUT_OF_MEMORY)));
        self.declare(entry, self.launch.scratch + fixed_bytes)?;
        let frames = self.storage.scratch_bytes.next_multiple_of(64);

        let mut outcome = Ok(());
        let [across, down, deep] = self.grid();
        let first = self.launch.first_group;
        let (row, total) = (first / across.to(Scalar::I64), across.to(Scalar::I64) * down.to(Scalar::I64));
        let end = first + self.launch.group_count.with(Op::UMin, !first);
        let end = end.with(Op::UMin, total * deep.to(Scalar::I64));
        let start = [first % across.to(Scalar::I64), row % down.to(Scalar::I64), row / down.to(Scalar::I64)];
        let [x, y, z] = start.map(|axis| axis.to(Scalar::I32));
        g.require(first.below(end), || self.launch.finish(status::DONE));
        g.repeat([first, x, y, z], |[index, x, y, z]| {
            (self.launch.group_index, self.launch.group) = (index, [x, y, z]);
            outcome = self.workgroup(self.launch.scratch + frames as i64, frame_bytes);
            let ends_row = (x + 1).equals(across);
            let ends_layer = ends_row & (y + 1).equals(down);
            let next_y = y.unless(ends_row, y + 1).unless(ends_layer, 0);
            (
                (index + 1).below(end),
                [index + 1, (x + 1).unless(ends_row, 0), next_y, z.unless(ends_layer, z + 1)],
            )
        });
        outcome?;
        self.launch.finish(status::DONE);
        if !self.guesses.held() {
            return Ok(false);
        }

        g.remove_dead_code();
        let mut frame = self.storage.frame_bytes + FRAME_HEADER_BYTES;
        if self.suspends() {
            frame = g.save_across_suspensions(self.launch.frame, frame);
        }
        let (frame, copies) = (frame.next_multiple_of(16), if self.suspends() { self.gangs() } else { 1 });
        g.settle(frame_bytes, frame);
        g.settle(fixed_bytes, self.check_memory(frames.saturating_add(frame.saturating_mul(copies.into())))?);
        Ok(true)
    }

    /// The workgroups along each axis. In the other stages `groups` counts vertices or pixels.
    fn grid(&self) -> [Val<'g>; 3] {
        let given = [0, 4, 8].map(|at| self.launch.groups.load(Scalar::I32, at));
        let (width, one) = (self.g.width as i64, self.g.i32(1));
        let covering =
            |count: Val<'g>, step: i64| ((count.to(Scalar::I64) + (step - 1)) / step).to(Scalar::I32);
        match self.interface.stage {
            Stage::Vertex => [covering(given[0], width), one, one],
            Stage::Fragment => [covering(given[0], width / 2), covering(given[1], 2), one],
            _ => given,
        }
    }

    fn workgroup(&mut self, frames: Val<'g>, frame_bytes: Val<'g>) -> Lowered {
        let (g, counters, mut outcome) = (self.g, self.launch.counters, Ok(()));
        self.start_workgroup();
        if let Some(steps) = self.slot_of(Source::Steps) {
            g.address_of(counters).store(STEPS_LEFT, steps.load(Scalar::I64, 0));
        }
        let suspends = self.suspends();
        g.repeat([g.i32(0)], |[round]| {
            g.address_of(counters).store(IS_ANY_WAITING, g.i32(0));
            g.repeat([g.i32(0), frames], |[first, frame]| {
                self.launch.first_invocation = if self.gangs() == 1 {
                    g.i32(0)
                } else {
                    first.at_most(u64::from(self.gangs() - 1) * g.width as u64)
                };
                (self.launch.round, self.launch.frame) = (round, frame);
                outcome = self.gang(suspends);
                let next = first + g.width as i64;
                (
                    next.below(i64::from(self.invocations())),
                    [next, if suspends { frame + frame_bytes } else { frame }],
                )
            });
            (g.bool(suspends) & g.address_of(counters).load(Scalar::BOOL, IS_ANY_WAITING), [round + 1])
        });
        outcome
    }

    fn gang(&mut self, suspends: bool) -> Lowered {
        let (g, frame) = (self.g, self.launch.frame);
        let (scheduler, start, next_gang) = (g.current(), g.new_block(), g.new_block());
        (self.launch.resumptions, self.launch.next_gang) = (vec![start], suspends.then_some(next_gang));
        g.resume(start);
        if !self.invocations().is_multiple_of(g.width as u32) {
            self.mask = self.invocation().below(i64::from(self.invocations()));
        }
        self.start_invocations()?;
        let launched = self.mask;
        if self.body()? {
            self.mask = launched;
            self.finish_invocations()?;
            if suspends {
                frame.store(RESUMPTION, g.i32(u32::MAX));
            }
            g.go_to(next_gang);
        }
        g.set_origin(None);
        g.resume(scheduler);
        if suspends {
            let resumption = frame.load(Scalar::I32, RESUMPTION).unless(self.launch.round.equals(0), 0);
            g.go_to_one_of(resumption, &self.launch.resumptions, next_gang);
        } else {
            g.go_to(start);
        }
        g.resume(next_gang);
        Ok(())
    }

    /// One thread runs a whole workgroup, so only wider scopes need a fence, and not on x86.
    pub(super) fn barrier(&mut self, execution: Option<Scope>, memory: MemoryOrder) {
        let g = self.g;
        if !g.features.is_x86
            && matches!(memory.scope, Scope::Device | Scope::QueueFamily | Scope::CrossDevice)
        {
            g.fence();
        }
        let Some(next_gang) = self.launch.next_gang.filter(|_| execution == Some(Scope::Workgroup)) else {
            return;
        };
        self.launch.frame.store(RESUMPTION, g.i32(self.launch.resumptions.len() as u32));
        g.address_of(self.launch.counters).store(IS_ANY_WAITING, g.i32(1));
        g.go_to(next_gang);
        g.resume(g.new_block());
        self.launch.resumptions.push(g.current());
    }

    /// At the end of each turn of a loop.
    pub(super) fn count_step(&mut self, span: Span) {
        if !self.launch.checks {
            return;
        }
        let counters = self.g.address_of(self.launch.counters);
        let left = counters.load(Scalar::I64, STEPS_LEFT);
        counters.store(STEPS_LEFT, left - 1);
        let status = status::OUT_OF_STEPS + self.interface.loops.len() as u32;
        self.interface.loops.push(span);
        self.g.require(left.differs(0), || self.launch.finish(status));
    }

    /// Uses up steps, which the next turn of a loop will notice.
    pub(super) fn spend_steps(&self, steps: u64) {
        if self.launch.checks {
            let counters = self.g.address_of(self.launch.counters);
            let left = counters.load(Scalar::I64, STEPS_LEFT);
            counters.store(STEPS_LEFT, left - left.with(Op::UMin, self.g.i64(steps)));
        }
    }

    /// `LocalInvocationIndex`
    pub(super) fn invocation(&self) -> Val<'g> {
        self.launch.first_invocation + self.g.lane_index()
    }

    fn local_id(&self, axis: usize) -> Val<'g> {
        let (size, width) = (self.interface.workgroup_size.map(i64::from), self.g.width as i64);
        let (step, extent) = (size[..axis].iter().product::<i64>(), size[axis]);
        let is_last = step * extent == size.iter().product();
        let of = |index: Val<'g>| if is_last { index / step } else { index / step % extent };
        let lane = |lane: usize| (lane as i64 / step % extent) as u64;
        let lies_evenly = is_last || (step * extent) % width == 0 || width % (step * extent) == 0;
        match () {
            _ if extent == 1 => self.g.i32(0),
            _ if step % width == 0 => of(self.launch.first_invocation),
            _ if width % step == 0 && lies_evenly => {
                of(self.launch.first_invocation) + self.g.by_lane(Scalar::I32, lane)
            }
            _ => of(self.invocation()),
        }
    }

    pub(super) fn system_value(&mut self, built_in: BuiltIn, ty: &Type) -> Lowered<Words<'g>> {
        let (g, launch, size) = (self.g, &self.launch, self.interface.workgroup_size);
        let scalar = ty.scalar().map_or(Scalar::I32, Scalar::signless);
        let axes = |of: &dyn Fn(usize) -> Val<'g>| (0..3).map(of).collect();
        let of_kernel =
            |at: i32| self.slot_of(Source::Launch).map_or(g.i32(0), |slot| slot.load(Scalar::I32, at));
        let words: Words<'g> = match built_in {
            BuiltIn::NumWorkgroups => axes(&|axis| launch.groups.load(Scalar::I32, 4 * axis as i32)),
            BuiltIn::WorkgroupSize => axes(&|axis| g.i32(size[axis])),
            BuiltIn::WorkgroupId => launch.group.into(),
            BuiltIn::LocalInvocationId => axes(&|axis| widened(self.local_id(axis), scalar)),
            BuiltIn::GlobalInvocationId => axes(&|axis| {
                launch.group[axis].to(scalar) * i64::from(size[axis]) + widened(self.local_id(axis), scalar)
            }),
            BuiltIn::LocalInvocationIndex => vec![widened(self.invocation(), scalar)],
            BuiltIn::SubgroupSize => vec![g.i32(self.options.subgroup_size)],
            BuiltIn::NumSubgroups => vec![g.i32(self.gangs())],
            BuiltIn::SubgroupId => vec![launch.first_invocation / g.width as i64],
            BuiltIn::SubgroupLocalInvocationId => vec![g.lane_index()],
            BuiltIn::GlobalOffset => axes(&|axis| of_kernel(4 * axis as i32)),
            BuiltIn::WorkDim => vec![of_kernel(field::DIMENSIONS)],
            BuiltIn::DeviceIndex => vec![g.i32(0)],
            _ if super::subgroup::is_mask(built_in) => return Ok(self.lane_mask(built_in, ty)),
            _ => return self.stage_value(built_in),
        };
        Ok(words.into_iter().map(|word| word.to(scalar)).collect())
    }
}

/// Of an id, which is too small to wrap around, and so keeps its pattern.
fn widened(id: Val<'_>, ty: Scalar) -> Val<'_> {
    match id.as_affine() {
        Some((base, Some(steps))) => base.to(ty).plus_pattern(|lane| steps[lane]),
        _ => id.to(ty),
    }
}
