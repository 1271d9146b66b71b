//! The fragment stage, which interpolates its own inputs from the vertices of its triangle.
//!
//! An invocation's slot is a [`Fragment`], and a triangle's record a [`Planes`].

use lanescope_ir::{
    Builder, BuiltIn, Constant, Decoration, Dim, EntryPoint, ExecutionMode, Imm, Inst, Mode, Op, Rewrite,
    Scalar, Type, Value,
};
use lanescope_resources::counts_rows_upwards;

use super::code::{Code, SLOT};
use super::{Lowering, Setting, Variable, rewrite_all, wrap};
use crate::engine::Buffer;
use crate::record::{Key, Layout, Leaf};
use crate::scan::Fragment;
use crate::setup::Planes;

const VEC2: Type = Type::Vector(Scalar::F32, 2);
const VEC4: Type = Type::Vector(Scalar::F32, 4);

/// The slot whose first word is not zero if an invocation came to its end as no helper.
const FATE: Key = Key::of(BuiltIn::HelperInvocation);

/// The slots of the outputs that decide what a fragment covers.
#[derive(Clone, Copy)]
pub(crate) struct Fate {
    pub survives: Option<usize>,
    pub depth: Option<usize>,
    pub mask: Option<usize>,
    pub stencil: Option<usize>,
}

impl Fate {
    pub(crate) fn of(outputs: &Layout) -> Fate {
        let [depth, mask, stencil] = [BuiltIn::FragDepth, BuiltIn::SampleMask, BuiltIn::FragStencilRefEXT]
            .map(|it| outputs.slot(Key::of(it)));
        Fate { survives: outputs.slot(FATE), depth, mask, stencil }
    }
}

/// Where in its pixel an input is taken.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The centre, or the sample if the shader runs for each.
    Usual,
    Centroid,
    Sample(Value),
    /// From the centre.
    Offset(Value),
}

/// What is the same for all of a shader's inputs.
struct Context {
    setting: Setting,
    received: Layout,
    runs_for_each_sample: bool,
    /// `gl_FragCoord.y` runs against window y.
    is_flipped: bool,
    has_integer_centres: bool,
}

/// Builds the code for inputs at one point of a function, and loads and computes each thing once there.
struct Interpolator<'a> {
    context: &'a Context,
    /// The words of the invocation's slot.
    own: [Value; 4],
    planes: [Option<Value>; Planes::SLOTS],
    /// For a place, and whether perspective counts: the shares of the second and the third vertex.
    shares: Vec<((Place, bool), [Value; 2])>,
}

fn floats(code: &mut Builder<'_>, slot: Value) -> Value {
    code.convert(Op::Bitcast, slot, &VEC4)
}

fn bits(code: &mut Builder<'_>, word: Value, first: u32, count: u32) -> Value {
    let [first, mask] = [first, u32::MAX >> (32 - count)].map(|number| code.i32(number));
    let shifted = code.op(Op::UShr, &[word, first]);
    code.op(Op::IAnd, &[shifted, mask])
}

impl<'a> Interpolator<'a> {
    fn new(code: &mut Builder<'_>, context: &'a Context) -> Interpolator<'a> {
        let index = code.system_value(BuiltIn::GlobalInvocationId, 0);
        let slot = code.load_slot(Buffer::Invocations, 1, index, 0);
        let own = [0, 1, 2, 3].map(|word| code.extract(slot, word));
        Interpolator { context, own, planes: [None; Planes::SLOTS], shares: Vec::new() }
    }

    fn plane_slot(&mut self, code: &mut Builder<'_>, slot: usize) -> Value {
        let triangle = self.own[Fragment::TRIANGLE];
        *self.planes[slot]
            .get_or_insert_with(|| code.load_slot(Buffer::Primitives, Planes::SLOTS, triangle, slot))
    }

    fn plane_word(&mut self, code: &mut Builder<'_>, (slot, word): (usize, u32)) -> Value {
        let slot = self.plane_slot(code, slot);
        code.extract(slot, word)
    }

    fn pixel(&self, code: &mut Builder<'_>) -> Value {
        let axes = [0, 16].map(|first| bits(code, self.own[Fragment::PIXEL], first, 16));
        code.construct(&Type::Vector(Scalar::I32, 2), &axes)
    }

    fn coverage(&self, code: &mut Builder<'_>) -> Value {
        bits(code, self.own[Fragment::COVERAGE], 0, 16)
    }

    fn sample(&self, code: &mut Builder<'_>) -> Value {
        bits(code, self.own[Fragment::COVERAGE], Fragment::SAMPLE_SHIFT, 4)
    }

    /// From the pixel's corner.
    fn offset(&self, code: &mut Builder<'_>, place: Place) -> Value {
        let centre = code.constant(Constant::float(&VEC2, 0.5));
        let of_sample = |code: &mut Builder<'_>, sample| {
            let slot = code.load_slot(Buffer::Constants, 1, sample, 0);
            let slot = floats(code, slot);
            code.swizzle(slot, &[0, 1])
        };
        match place {
            Place::Offset(offset) => code.op(Op::FAdd, &[centre, offset]),
            _ if self.context.setting.samples == 1 => centre,
            Place::Sample(sample) => of_sample(code, sample),
            _ if self.context.runs_for_each_sample => {
                let sample = self.sample(code);
                of_sample(code, sample)
            }
            Place::Usual => centre,
            Place::Centroid => {
                let (coverage, zero) = (self.coverage(code), code.i32(0));
                let all = code.i32(u32::MAX >> (32 - self.context.setting.samples));
                let [is_full, is_empty] = [all, zero].map(|mask| code.op(Op::IEq, &[coverage, mask]));
                let takes_centre = code.op(Op::IOr, &[is_full, is_empty]);
                let first = code.op(Op::FindLsb, &[coverage]);
                let first = code.op(Op::IMax, &[first, zero]);
                let covered = of_sample(code, first);
                code.op(Op::Bcsel, &[takes_centre, centre, covered])
            }
        }
    }

    fn window_position(&self, code: &mut Builder<'_>, place: Place) -> Value {
        let (pixel, offset) = (self.pixel(code), self.offset(code, place));
        let corner = code.convert(Op::I2F, pixel, &VEC2);
        code.op(Op::FAdd, &[corner, offset])
    }

    /// From the point that the planes are given at.
    fn relative_position(&mut self, code: &mut Builder<'_>, place: Place) -> [Value; 2] {
        let (position, origin) = (self.window_position(code, place), self.plane_slot(code, Planes::ORIGIN));
        let origin = floats(code, origin);
        let origin = code.swizzle(origin, &[0, 1]);
        let relative = code.op(Op::FSub, &[position, origin]);
        [0, 1].map(|axis| code.extract(relative, axis))
    }

    /// The value of a plane, and the fourth word of its slot.
    fn evaluate(&mut self, code: &mut Builder<'_>, slot: usize, [x, y]: [Value; 2]) -> [Value; 2] {
        let plane = self.plane_slot(code, slot);
        let plane = floats(code, plane);
        let [at_origin, across, down, last] = [0, 1, 2, 3].map(|word| code.extract(plane, word));
        let [across, down] = [[across, x], [down, y]].map(|factors| code.op(Op::FMul, &factors));
        let change = code.op(Op::FAdd, &[across, down]);
        [code.op(Op::FAdd, &[at_origin, change]), last]
    }

    fn shares(&mut self, code: &mut Builder<'_>, place: Place, has_perspective: bool) -> [Value; 2] {
        if let Some(known) = self.shares.iter().find(|known| known.0 == (place, has_perspective)) {
            return known.1;
        }
        let position = self.relative_position(code, place);
        let inverse_w = has_perspective.then(|| self.evaluate(code, Planes::INVERSE_W, position)[0]);
        let shares = Planes::SHARES.map(|slot| {
            let [over_w, w] = self.evaluate(code, slot, position);
            match inverse_w {
                Some(inverse_w) => code.op(Op::FDiv, &[over_w, inverse_w]),
                None => code.op(Op::FMul, &[over_w, w]),
            }
        });
        self.shares.push(((place, has_perspective), shares));
        shares
    }

    /// The fourth vertex is the one that provokes.
    fn vertex_slot(&mut self, code: &mut Builder<'_>, vertex: u32, slot: usize) -> Value {
        let record = self.plane_word(code, (Planes::VERTICES, vertex));
        code.load_slot(Buffer::Vertices, self.context.received.stride(), record, slot)
    }

    fn built_in(&mut self, code: &mut Builder<'_>, built_in: BuiltIn) -> Option<Value> {
        let float =
            |code: &mut Builder<'_>, value| code.constant(Constant::float(&Type::Scalar(Scalar::F32), value));
        let pair = |code: &mut Builder<'_>, vector| [0, 1].map(|axis| code.extract(vector, axis));
        let words = match built_in {
            BuiltIn::FragCoord => {
                let position = self.window_position(code, Place::Usual);
                let [mut x, mut y] = pair(code, position);
                if self.context.is_flipped {
                    let first = code.i32(0);
                    let slot = code.load_slot(Buffer::Constants, 1, first, 0);
                    let slot = floats(code, slot);
                    let height = code.extract(slot, 2);
                    y = code.op(Op::FSub, &[height, y]);
                }
                if self.context.has_integer_centres {
                    let half = float(code, 0.5);
                    [x, y] = [x, y].map(|along| code.op(Op::FSub, &[along, half]));
                }
                let relative = self.relative_position(code, Place::Usual);
                vec![x, y, self.own[Fragment::DEPTH], self.evaluate(code, Planes::INVERSE_W, relative)[0]]
            }
            BuiltIn::PointCoord => {
                // The planes of a point are given at its first corner.
                let [x, y] = self.relative_position(code, Place::Usual);
                let [_, scale] = self.evaluate(code, Planes::INVERSE_W, [x, y]);
                let ([s, t], one) =
                    ([x, y].map(|along| code.op(Op::FMul, &[along, scale])), float(code, 1.0));
                vec![s, if self.context.setting.is_for_opengl { code.op(Op::FSub, &[one, t]) } else { t }]
            }
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => {
                let [second, third] = self.shares(code, Place::Usual, built_in == BuiltIn::BaryCoordKHR);
                let (one, others) = (float(code, 1.0), code.op(Op::FAdd, &[second, third]));
                vec![code.op(Op::FSub, &[one, others]), second, third]
            }
            BuiltIn::PrimitiveId if self.context.received.slot(Key::of(built_in)).is_none() => {
                vec![self.plane_word(code, Planes::ID)]
            }
            BuiltIn::FrontFacing => vec![self.plane_word(code, Planes::IS_FRONT)],
            BuiltIn::SampleId => vec![self.sample(code)],
            BuiltIn::SampleMask => vec![self.coverage(code)],
            BuiltIn::SamplePosition => {
                let offset = self.offset(code, Place::Usual);
                pair(code, offset).into()
            }
            _ => return None,
        };
        Some(code.slot_of(&words))
    }

    fn slot(
        &mut self,
        code: &mut Builder<'_>,
        key: Key,
        leaf: &Leaf,
        vertex: u32,
        place: Option<Place>,
    ) -> Option<Value> {
        if let Key::BuiltIn(built_in, 0) = key
            && let Some(slot) = self.built_in(code, built_in)
        {
            return Some(slot);
        }
        let (slot, has) = (self.context.received.slot(key)?, |kind| leaf.decorations.has(kind));
        if has(Decoration::PerVertexKHR) {
            return Some(self.vertex_slot(code, vertex, slot));
        }
        if has(Decoration::Flat)
            || has(Decoration::PerPrimitiveEXT)
            || !leaf.scalar.is_float()
            || leaf.scalar.bits == 64
        {
            return Some(self.vertex_slot(code, 3, slot));
        }
        let place = place.unwrap_or(if has(Decoration::Centroid) { Place::Centroid } else { Place::Usual });
        let shares = self.shares(code, place, !has(Decoration::NoPerspective));
        let [first, second, third] = [0, 1, 2].map(|vertex| {
            let slot = self.vertex_slot(code, vertex, slot);
            floats(code, slot)
        });
        // Differences keep a value that all three vertices have exactly as it is.
        let value = [second, third].into_iter().zip(shares).fold(first, |sum, (other, share)| {
            let (difference, share) = (code.op(Op::FSub, &[other, first]), code.splat(share, 4));
            let part = code.op(Op::FMul, &[difference, share]);
            code.op(Op::FAdd, &[sum, part])
        });
        Some(code.convert(Op::Bitcast, value, &SLOT))
    }

    fn fill(&mut self, code: &mut Builder<'_>, pointer: Value, input: &Variable, place: Option<Place>) {
        code.fill(pointer, input, 3, &mut |code, key, leaf, vertex| {
            self.slot(code, key, leaf, vertex, place)
        });
    }
}

/// Interpolates the whole input anew, and reads the same part of that copy.
fn interpolate_elsewhere(
    code: &mut Builder<'_>,
    inst: Inst,
    context: &Context,
    inputs: &[Variable],
) -> Rewrite {
    let data = code.func[inst].clone();
    let place = match data.op {
        Op::InterpAtCentroid => Place::Centroid,
        Op::InterpAtSample => Place::Sample(data.args[1]),
        _ => Place::Offset(data.args[1]),
    };
    let root = code.func.as_global(code.func.root_pointer(data.args[0]));
    let Some(input) = root.and_then(|root| inputs.iter().find(|input| input.global.name == root.name)) else {
        return Rewrite::Replace(code.load(data.args[0]));
    };
    let copy = code.variable(&input.global.ty);
    Interpolator::new(code, context).fill(code, copy, input, Some(place));
    let steps: Vec<_> = code.func.derefs(data.args[0]).cloned().collect();
    let part = steps.into_iter().rev().fold(copy, |whole, mut step| {
        step.args[0] = whole;
        code.op_with(step.op, step.imm, &step.args)
    });
    Rewrite::Replace(code.load(part))
}

/// An engine reads a subpass input relative to the invocation's place in the strip.
fn read_own_pixel(code: &mut Builder<'_>, inst: Inst, context: &Context) -> Rewrite {
    let in_strip = code.typed(Op::LoadSystemValue, Imm::SystemValue(BuiltIn::FragCoord), &[], &VEC4);
    let in_strip = code.swizzle(in_strip, &[0, 1]);
    let in_strip = code.convert(Op::F2I, in_strip, &Type::Vector(Scalar::I32, 2));
    let pixel = Interpolator::new(code, context).pixel(code);
    code.func[inst].args[1] = code.op(Op::ISub, &[pixel, in_strip]);
    Rewrite::Changed
}

impl Lowering<'_> {
    pub(super) fn fragment(&mut self, lowered: &mut EntryPoint) {
        let leaves = || self.inputs.iter().flat_map(|input| &input.leaves);
        let context = Context {
            setting: self.setting,
            received: self.received(),
            runs_for_each_sample: leaves().any(|leaf| {
                leaf.decorations.has(Decoration::Sample)
                    || [BuiltIn::SampleId, BuiltIn::SamplePosition].map(Key::of).contains(&leaf.key)
            }),
            is_flipped: self.setting.is_for_opengl && !counts_rows_upwards(lowered),
            has_integer_centres: lowered.mode(ExecutionMode::PixelCenterInteger).is_some(),
        };
        lowered.stage = lanescope_ir::Stage::Fragment;
        // The strip's rows run as window y does.
        lowered.modes.push(Mode { kind: ExecutionMode::OriginLowerLeft, literals: Vec::new() });

        let mut may_discard = false;
        rewrite_all(&mut self.functions, |code, inst| match code.func[inst].op {
            Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset => {
                interpolate_elsewhere(code, inst, &context, &self.inputs)
            }
            Op::ImageLoad
                if code.ty(code.func[inst].args[0]).as_image().is_some_and(|it| it.dim == Dim::Subpass) =>
            {
                read_own_pixel(code, inst, &context)
            }
            op => {
                may_discard |= matches!(op, Op::Demote | Op::Terminate);
                Rewrite::Keep
            }
        });
        let interface = &mut self.interface;
        if may_discard || interface.outputs.keys().is_empty() {
            interface.outputs.add(FATE);
        }
        let fate = Fate::of(&interface.outputs);
        interface.changes_coverage = may_discard || fate.depth.or(fate.mask).or(fate.stencil).is_some();
        interface.runs_for_each_sample = context.runs_for_each_sample;

        let prologue = |code: &mut Builder<'_>| {
            let mut interpolator = Interpolator::new(code, &context);
            // This changes no value. It tells an engine that it can load a triangle once for each quad.
            let (triangle, first) = (&mut interpolator.own[Fragment::TRIANGLE], code.i32(0));
            *triangle = code.op(Op::QuadBroadcast, &[*triangle, first]);
            let (flag, zero) =
                (bits(code, interpolator.own[Fragment::COVERAGE], Fragment::LIVE_SHIFT, 1), code.i32(0));
            let is_helper = code.op(Op::IEq, &[flag, zero]);
            code.only_if(is_helper, |code| _ = code.inst(Op::Demote, Imm::None, &[]));
            for input in &self.inputs {
                let pointer = code.variable_pointer(&input.global);
                interpolator.fill(code, pointer, input, None);
            }
        };
        // An output with no alpha is opaque.
        let absent = |key| {
            let leaf = self.outputs.iter().flat_map(|output| &output.leaves).find(|leaf| leaf.key == key);
            leaf.map_or([1; 4], |leaf| {
                [0, 0, 0, if leaf.scalar.is_float() { 1f32.to_bits() } else { u8::MAX.into() }]
            })
        };
        wrap(&mut self.functions, prologue, |code| {
            let slots =
                code.pack(&interface.outputs, &self.outputs.iter().collect::<Vec<_>>(), None, &absent);
            let record = code.system_value(BuiltIn::GlobalInvocationId, 0);
            code.store_record(Buffer::Outputs, record, &slots);
        });
    }
}
