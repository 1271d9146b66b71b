//! What differs among the stages: how invocations form workgroups, their built-in inputs, and quads.
//!
//! Vertex and fragment shaders have no workgroups of their own, so each subgroup is one, filled as native
//! code fills it: with consecutive vertices, or with a row of quads.

use lanescope_ir::{BuiltIn, Constant, EntryPoint, ExecutionMode, Function, InstData, Op, Scalar, Stage};
use lanescope_resources::{Binding, Dispatch, Stop, reverses_ddy, system_value_name};
use lanescope_source::{Code, Diagnostic, Span};

use crate::compute::{combine, scalar_of};
use crate::frame::Word;
use crate::machine::{Machine, unsupported};
use crate::memory::{Address, Memory, Pointer};
use crate::subgroup::InactiveRead;
use crate::undefined::Cause;
use crate::variables::Stream;

const MAX_INVOCATIONS: u64 = 1 << 16;
const QUAD: u32 = 4;

/// How a dispatch is cut into workgroups, and those into subgroups.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub workgroups: [u32; 3],
    pub workgroup_size: [u32; 3],
    /// Of a workgroup.
    pub lanes: usize,
    /// The lanes that a step moves: a subgroup, or a quad of fragments if that is larger.
    pub lanes_in_step: usize,
}

impl Grid {
    pub(crate) fn new(entry: &EntryPoint, dispatch: Dispatch, at: Span) -> Result<Grid, Stop> {
        let ([x, y, _], mut width) = (dispatch.groups, dispatch.subgroup_size);
        let (workgroups, workgroup_size) = match entry.stage {
            Stage::Compute | Stage::Kernel => (dispatch.groups, workgroup_size(entry, dispatch)?),
            Stage::Vertex => ([x.div_ceil(width), 1, 1], [width, 1, 1]),
            Stage::Fragment => {
                width = width.max(QUAD);
                ([x.div_ceil(width / 2), y.div_ceil(2), 1], [width, 1, 1])
            }
            stage => {
                let message = format!("the interpreter does not support {} shaders", stage.describe());
                return Err(Diagnostic::error(Code::Unsupported, at, message).into());
            }
        };
        let lanes =
            workgroup_size.iter().fold(1u64, |product, &extent| product.saturating_mul(extent.into()));
        if !(1..=MAX_INVOCATIONS).contains(&lanes) {
            let message = format!(
                "a workgroup has {lanes} invocations, and the interpreter runs 1 to {MAX_INVOCATIONS}"
            );
            return Err(Diagnostic::error(Code::Limit, at, message).into());
        }
        Ok(Grid { workgroups, workgroup_size, lanes: lanes as usize, lanes_in_step: width as usize })
    }
}

fn workgroup_size(entry: &EntryPoint, dispatch: Dispatch) -> Result<[u32; 3], Stop> {
    let extent = |extent: &Constant| extent.default_value().as_uint().unwrap_or(1) as u32;
    let declared = entry.workgroup_size.as_ref().map(|size| size.each_ref().map(extent));
    let size @ [x, y, z] = declared.or(dispatch.local).unwrap_or([1; 3]);
    if dispatch.local.is_some_and(|given| given != size) {
        return Err(Stop::Unbound(format!("the entry point requires a workgroup size of {x},{y},{z}")));
    }
    Ok(size)
}

impl Stream {
    fn element_at(&self, index: u64) -> Address {
        self.array.within(index.saturating_mul(self.element.size)).unwrap_or_default()
    }

    /// Padding, and what is beyond either end, is left as it is.
    fn copy(&self, memory: &mut Memory, lane: usize, from: Address, to: Address) {
        Pointer::to(from).each_word(&self.element, |address, size| {
            let word = memory.read(lane, address, size);
            word.and_then(|word| {
                memory.write(lane, to.within(address.offset() - from.offset())?, size, word)
            });
        });
    }
}

impl Machine {
    fn stage(&self) -> Stage {
        self.program.entry.stage
    }

    fn local_id(&self, lane: usize) -> [u32; 3] {
        let (index, [across, down, _]) = (lane as u32, self.grid.workgroup_size);
        [index % across, index / across % down, index / across / down]
    }

    pub(crate) fn pixel(&self, lane: usize) -> [u32; 2] {
        self.pixel_in(self.workgroup.id, lane)
    }

    fn pixel_in(&self, [column, row, _]: [u32; 3], lane: usize) -> [u32; 2] {
        let lane = lane as u32;
        [column * (self.grid.lanes as u32 / 2) + lane / QUAD * 2 + lane % 2, row * 2 + lane / 2 % 2]
    }

    /// The number of a lane's vertex or pixel. A helper beyond the picture has that of its neighbour.
    fn element(&self, lane: usize) -> u64 {
        if self.stage() != Stage::Fragment {
            return u64::from(self.workgroup.id[0]) * self.grid.lanes as u64 + lane as u64;
        }
        let ([x, y], [width, height, _]) = (self.pixel(lane), self.dispatch.groups);
        u64::from(y.min(height - 1)) * u64::from(width) + u64::from(x.min(width - 1))
    }

    /// The workgroup and the lane of a global invocation, a vertex or a pixel, if the dispatch has it.
    pub fn find_invocation(&self, id: [u32; 3]) -> Option<([u32; 3], usize)> {
        let ([x, y, z], size, across) = (id, self.grid.workgroup_size, self.grid.lanes as u32 / 2);
        let (workgroup, lane, extent) = match self.stage() {
            Stage::Fragment => {
                let lane = x % across / 2 * QUAD + y % 2 * 2 + x % 2;
                ([x / across, y / 2, z], lane, [self.dispatch.groups[0], self.dispatch.groups[1], 1])
            }
            stage => (
                std::array::from_fn(|axis| id[axis] / size[axis]),
                (z % size[2] * size[1] + y % size[1]) * size[0] + x % size[0],
                if stage == Stage::Vertex { [self.dispatch.groups[0], 1, 1] } else { [u32::MAX; 3] },
            ),
        };
        let is_within = |at: [u32; 3], extent: [u32; 3]| at.into_iter().zip(extent).all(|(at, end)| at < end);
        (is_within(id, extent) && is_within(workgroup, self.grid.workgroups))
            .then_some((workgroup, lane as usize))
    }

    /// Whether a lane runs at all. The last workgroup of vertices may be short.
    pub(crate) fn has_invocation(&self, lane: usize) -> bool {
        lane < self.grid.lanes
            && (self.stage() != Stage::Vertex || self.element(lane) < self.dispatch.groups[0].into())
    }

    /// Whether a lane runs only for its quad's derivatives, so that nothing it writes is kept.
    pub fn is_helper(&self, lane: usize) -> bool {
        self.workgroup.helpers.checked_shr(lane as u32).is_some_and(|helpers| helpers & 1 == 1)
    }

    pub(crate) fn demote(&mut self, lanes: &[usize]) {
        if self.stage() == Stage::Fragment {
            lanes.iter().for_each(|&lane| self.workgroup.helpers |= 1 << lane);
        }
    }

    /// Fetches each lane's inputs. Lanes beyond the picture start as helpers.
    pub(crate) fn start_invocations(&mut self) {
        self.workgroup.helpers = 0;
        if self.stage().has_workgroups() {
            return;
        }
        for lane in 0..self.grid.lanes {
            if self.pixel(lane).into_iter().zip(self.dispatch.groups).any(|(at, extent)| at >= extent) {
                self.demote(&[lane]);
            }
            let element = self.element(lane);
            for input in &self.variables.inputs {
                input.copy(&mut self.memory, lane, input.element_at(element), input.variable);
            }
        }
    }

    pub(crate) fn store_outputs(&mut self) {
        for lane in (0..self.grid.lanes).take_while(|_| !self.variables.outputs.is_empty()) {
            if self.has_invocation(lane) && !self.is_helper(lane) {
                let element = self.element(lane);
                for output in &self.variables.outputs {
                    output.copy(&mut self.memory, lane, output.variable, output.element_at(element));
                }
            }
        }
    }

    /// The components of a built-in input, and zeros after them.
    pub(crate) fn system_value(&self, built_in: BuiltIn, lane: usize) -> Option<[u64; 4]> {
        let vector = |[x, y, z]: [u32; 3]| [x.into(), y.into(), z.into(), 0];
        let scalar = |value: usize| [value as u64, 0, 0, 0];
        // In a stage of a pipeline, a debugger's expression finds the value where the stage's own code does.
        if self.is_probe
            && let Some(held) = self.variables.address_of(&system_value_name(built_in))
        {
            return Some(
                [0, 4, 8, 12].map(|at| self.memory.read(lane, held.plus(at), 4).map_or(0, |word| word.bits)),
            );
        }
        let size = self.dispatch.subgroup_size as usize;
        let (own, all) = (1u128 << (lane % size), u128::MAX >> (128 - size));
        let mask = |lanes: u128| [0, 32, 64, 96].map(|shift| u64::from(((lanes & all) >> shift) as u32));
        Some(match built_in {
            BuiltIn::NumWorkgroups => vector(self.dispatch.groups),
            BuiltIn::WorkgroupSize => vector(self.grid.workgroup_size),
            BuiltIn::WorkgroupId => vector(self.workgroup.id),
            BuiltIn::LocalInvocationId => vector(self.local_id(lane)),
            BuiltIn::GlobalInvocationId => {
                let [group, extent, local] =
                    [self.workgroup.id, self.grid.workgroup_size, self.local_id(lane)].map(vector);
                std::array::from_fn(|axis| group[axis] * extent[axis] + local[axis])
            }
            BuiltIn::LocalInvocationIndex => scalar(lane),
            BuiltIn::SubgroupSize => scalar(size),
            BuiltIn::NumSubgroups => scalar(self.grid.lanes.div_ceil(size)),
            BuiltIn::SubgroupId => scalar(lane / size),
            BuiltIn::SubgroupLocalInvocationId => scalar(lane % size),
            BuiltIn::SubgroupEqMask => mask(own),
            BuiltIn::SubgroupLtMask => mask(own - 1),
            BuiltIn::SubgroupLeMask => mask(own | (own - 1)),
            BuiltIn::SubgroupGeMask => mask(!(own - 1)),
            BuiltIn::SubgroupGtMask => mask(!(own | (own - 1))),
            BuiltIn::GlobalOffset => vector(self.dispatch.global_offset),
            BuiltIn::WorkDim => {
                let last = (1..3)
                    .rfind(|&axis| self.dispatch.groups[axis] > 1 || self.grid.workgroup_size[axis] > 1);
                scalar(self.dispatch.dimensions.map_or(last.unwrap_or(0) + 1, |given| given as usize))
            }
            BuiltIn::DeviceIndex => scalar(0),
            _ => return self.graphics_value(built_in, lane),
        })
    }

    /// There is no rasteriser: each pixel has one sample, at its centre and at depth 0.
    fn graphics_value(&self, built_in: BuiltIn, lane: usize) -> Option<[u64; 4]> {
        use BuiltIn::*;
        let floats = |values: [f64; 4]| values.map(|value| Scalar::F32.encode_float(value));
        let scalar = |value: u64| [value, 0, 0, 0];
        Some(match built_in {
            VertexIndex | VertexId => scalar(self.element(lane)),
            InstanceIndex | InstanceId => scalar(self.dispatch.groups[1].into()),
            BaseVertex | BaseInstance | DrawIndex | ViewIndex | PrimitiveId | Layer | ViewportIndex => {
                scalar(0)
            }
            SampleId | ShadingRateKHR => scalar(0),
            FragCoord if self.stage() == Stage::Fragment => {
                let centre = if self.program.entry.mode(ExecutionMode::PixelCenterInteger).is_some() {
                    0.0
                } else {
                    0.5
                };
                let [x, y] = self.pixel(lane).map(|along| f64::from(along) + centre);
                floats([x, y, 0.0, 1.0])
            }
            PointCoord | SamplePosition => floats([0.5, 0.5, 0.0, 0.0]),
            FrontFacing => scalar(1),
            HelperInvocation => scalar(self.is_helper(lane).into()),
            _ => return None,
        })
    }

    /// The difference between two lanes of a quad. Those that may be fine or coarse are fine.
    pub(crate) fn derivative(
        &mut self,
        func: &Function,
        inst: &InstData,
        lanes: &[usize],
    ) -> Result<(), Stop> {
        if !self.program.entry.has_consecutive_quads() {
            return Err(unsupported(
                inst,
                "derivatives outside fragment shaders and linear derivative groups",
            ));
        }
        // From a lane to its neighbour, and the bits of a lane's number that the first of the two lacks.
        let (distance, cleared) = match inst.op {
            Op::Ddx | Op::DdxFine => (1, 1),
            Op::Ddy | Op::DdyFine => (2, 2),
            Op::DdxCoarse => (1, 3),
            Op::DdyCoarse => (2, 3),
            op => return Err(unsupported(inst, format_args!("`{}`", op.name()))),
        };
        let is_reversed = distance == 2 && reverses_ddy(&self.program.entry, self.dispatch.is_for_opengl);
        let (value, scalar) = (inst.args[0], scalar_of(func, inst));
        let sign = u64::from(is_reversed) << (scalar.bits - 1);
        for &lane in lanes {
            let pair = [lane & !cleared, (lane & !cleared) + distance];
            self.scratch.clear();
            match pair.into_iter().find(|other| !lanes.contains(other)) {
                Some(inactive) => {
                    let read = InactiveRead {
                        at: inst.loc.span,
                        reader: lane,
                        source: Some(inactive),
                        size: self.grid.lanes,
                    };
                    let taint = self.causes.taint(Cause::InactiveRead(read));
                    self.scratch.resize(func.ty(value).components(), Word { bits: 0, taint });
                }
                None => {
                    let [from, to] = pair.map(|lane| self.frame.get(value, lane));
                    let differences =
                        to.iter().zip(from).map(|(&to, &from)| combine(Op::FSub, scalar, to, from));
                    self.scratch.extend(differences.map(|word| Word { bits: word.bits ^ sign, ..word }));
                }
            }
            self.frame.get_mut(inst.result(), lane).copy_from_slice(&self.scratch);
        }
        Ok(())
    }

    /// Such as `invocation (3, 0, 0) of workgroup (1, 0, 0)`, `vertex 5` or `pixel (4, 2)`.
    pub fn describe(&self, lane: usize) -> String {
        self.describe_in(self.workgroup.id, lane)
    }

    /// As [`Self::describe`], for a lane of any workgroup.
    pub(crate) fn describe_in(&self, workgroup: [u32; 3], lane: usize) -> String {
        let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        let number = u64::from(workgroup[0]) * self.grid.lanes as u64 + lane as u64;
        // A stage of a pipeline is told which vertex or pixel each invocation is for.
        let own =
            self.variables.buffers.get(&Binding::of_pipeline(0)).and_then(|all| all.within(16 * number));
        let told = own.and_then(|own| self.memory.read(lane, own, 4)).map(|word| word.bits);
        match self.stage() {
            Stage::Vertex => format!("vertex {}", told.unwrap_or(number)),
            Stage::Fragment => {
                let [x, y] = told
                    .map_or(self.pixel_in(workgroup, lane), |both| [both as u16 as u32, (both >> 16) as u32]);
                format!("pixel ({x}, {y})")
            }
            _ => format!("invocation {} of workgroup {}", triple(self.local_id(lane)), triple(workgroup)),
        }
    }
}
