//! What vertex and fragment shaders have: inputs and outputs, helper lanes and derivatives. And `printf`.
//!
//! An input or an output is an array with an element for each vertex, or for each pixel by rows. A
//! gang of fragments is a row of quads.

use lanescope_ir::layout::MatrixLayout;
use lanescope_ir::{
    BuiltIn, Decoration, ExecutionMode, Global, InstData, Op, Opaque, OpaqueOperand, Scalar, Space, Stage,
    Traits, Type,
};
use lanescope_resources::printf::steps_to_hold;
use lanescope_resources::{reverses_ddy, stream_name};

use super::pointer::{Pointer, Root};
use super::{Lowered, Lowering, Words};
use crate::interface::{Print, Printed, Source};
use crate::simd::{Val, Word};

const SURVIVORS: Word = Word { ty: Scalar::BOOL, offset: 0 };

impl<'g> Lowering<'g> {
    fn extent(&self, axis: i32) -> Val<'g> {
        self.launch.groups.load(Scalar::I32, 4 * axis)
    }

    pub(super) fn pixel(&self) -> [Val<'g>; 2] {
        let (g, [column, row, _]) = (self.g, self.launch.group);
        [
            column * (g.width as i64 / 2) + g.by_lane(Scalar::I32, |lane| (lane / 4 * 2 + lane % 2) as u64),
            row * 2 + g.by_lane(Scalar::I32, |lane| (lane / 2 % 2) as u64),
        ]
    }

    /// The number of the vertex or the pixel. A helper beyond the picture has that of its neighbour.
    fn element(&self) -> Val<'g> {
        if self.interface.stage != Stage::Fragment {
            return self.launch.group[0] * self.g.width as i64 + self.g.lane_index();
        }
        let [x, y] = self.pixel();
        y.with(Op::UMin, self.extent(1) - 1) * self.extent(0) + x.with(Op::UMin, self.extent(0) - 1)
    }

    fn packed_lanes(&self) -> Vec<i32> {
        (0..self.g.width as i32).map(|lane| 4 * lane).collect()
    }

    pub(super) fn survivors(&self) -> Option<Val<'g>> {
        Some(self.launch.survivors?.load_lanes(SURVIVORS, &self.packed_lanes()))
    }

    /// Turns the active lanes into helpers.
    pub(super) fn discard(&self) {
        if let Some((place, survivors)) = self.launch.survivors.zip(self.survivors()) {
            place.store_lanes(0, &self.packed_lanes(), survivors & !self.mask);
        }
    }

    pub(super) fn start_stage(&mut self) -> Lowered {
        match self.interface.stage {
            Stage::Vertex => self.mask = self.element().below(self.extent(0)),
            Stage::Fragment => {
                let (place, [x, y]) = (self.allocate_interleaved(&Type::BOOL)?.base, self.pixel());
                place.store_lanes(0, &self.packed_lanes(), x.below(self.extent(0)) & y.below(self.extent(1)));
                self.launch.survivors = Some(place);
            }
            _ => {}
        }
        Ok(())
    }

    fn stream(&mut self, global: &Global, source: fn(Option<u32>) -> Source) -> Pointer<'g> {
        let source = source(global.decorations.get(Decoration::Location));
        let slot = self.add_slot(stream_name(global).clone(), source, &global.ty, false);
        Pointer::new(Root::Buffer, slot).element(self.element(), self.layouts.of(&global.ty).size, u64::MAX)
    }

    pub(super) fn input(&mut self, global: &Global) -> Lowered<Pointer<'g>> {
        if !matches!(self.interface.stage, Stage::Vertex | Stage::Fragment) {
            return self.unsupported(format_args!("the input `{}`", global.name));
        }
        Ok(self.stream(global, Source::Input))
    }

    pub(super) fn finish_invocations(&mut self) -> Lowered {
        for (global, own) in std::mem::take(&mut self.launch.outputs) {
            let words = self.memory_words(&global.ty, MatrixLayout::default())?;
            let values = own.load(self.mask, &words);
            let stream = self.stream(global, Source::Output);
            self.store(Space::Storage, &stream, &words, &values);
        }
        Ok(())
    }

    pub(super) fn stage_value(&self, built_in: BuiltIn) -> Lowered<Words<'g>> {
        use BuiltIn::*;
        let g = self.g;
        let float = |value: f64| g.constant(Scalar::F32, Scalar::F32.encode_float(value));
        Ok(match (built_in, self.survivors()) {
            (VertexIndex | VertexId, _) => vec![self.element()],
            (InstanceIndex | InstanceId, _) => vec![self.extent(1)],
            (BaseVertex | BaseInstance | DrawIndex | ViewIndex | PrimitiveId | Layer | ViewportIndex, _)
            | (SampleId | ShadingRateKHR, _) => vec![g.i32(0)],
            (FragCoord, _) => {
                let centre =
                    if self.entry.mode(ExecutionMode::PixelCenterInteger).is_some() { 0.0 } else { 0.5 };
                let [x, y] = self.pixel().map(|along| along.convert(Op::I2F, Scalar::F32) + centre);
                vec![x, y, float(0.0), float(1.0)]
            }
            (PointCoord | SamplePosition, _) => vec![float(0.5); 2],
            (FrontFacing, _) => vec![g.bool(true)],
            (HelperInvocation, Some(survivors)) => vec![!survivors],
            _ => return self.unsupported(format_args!("the built-in `{built_in:?}`")),
        })
    }

    pub(super) fn fragment_operation(&mut self, inst: &InstData) -> Lowered<Words<'g>> {
        match inst.op {
            Op::Demote => {
                self.discard();
                Ok(Vec::new())
            }
            Op::IsHelperInvocation => self.stage_value(BuiltIn::HelperInvocation),
            // There is one sample, at the centre.
            Op::InterpAtCentroid | Op::InterpAtSample => {
                let words = self.memory_words(self.pointee(inst.args[0]), MatrixLayout::default())?;
                Ok(self.pointer(inst.args[0])?.load(self.mask, &words))
            }
            Op::Ddx | Op::DdxFine | Op::DdxCoarse | Op::Ddy | Op::DdyFine | Op::DdyCoarse
                if self.entry.has_consecutive_quads() =>
            {
                let is_y_reversed = reverses_ddy(self.entry, self.options.is_for_opengl);
                Ok(self
                    .words(inst.args[0])?
                    .iter()
                    .map(|&value| derivative(inst.op, value, is_y_reversed))
                    .collect())
            }
            op if op.traits().contains(Traits::DERIVATIVE) && self.interface.stage != Stage::Fragment => {
                self.unsupported("derivatives outside fragment shaders and linear derivative groups")
            }
            op => self.unsupported(format_args!("`{}`", op.name())),
        }
    }

    /// Hands each lane's values to the host's function, if it gave one.
    pub(super) fn print(&mut self, inst: &InstData, opaque: &Opaque) -> Lowered<Words<'g>> {
        let (Some("NonSemantic.DebugPrintf" | "OpenCL.std"), Some((OpaqueOperand::String(format), rest))) =
            (opaque.set.as_deref(), opaque.operands.split_first())
        else {
            return self.unsupported(opaque.describe());
        };
        let (g, launch) = (self.g, &self.launch);
        let mut words = vec![launch.group_index, launch.round, self.invocation()];
        let (mut args, mut operands) = (inst.args.iter(), Vec::new());
        for operand in rest {
            if let OpaqueOperand::String(text) = operand {
                operands.push(Printed::Text(text.clone()));
            } else if let Some(&arg) = args.next() {
                let own = match self.pointer(arg) {
                    Ok(pointer) => vec![pointer.base + pointer.offset as i64].into(),
                    Err(_) => self.words(arg)?,
                };
                operands.push(Printed::Value(own.first().map_or(Scalar::I64, |word| word.ty()), own.len()));
                words.extend_from_slice(&own);
            }
        }
        let index = g.i32(self.interface.prints.len() as u32);
        self.interface.prints.push(Print { format: format.clone(), operands });
        let printer = self.slot_of(Source::Printer).expect("it was declared");
        let (function, buffer) = (printer.load(Scalar::I64, 0), g.stack_slot(8 * words.len() as u32));
        let call = |words: &[Val<'g>]| {
            for (at, &word) in (0..).step_by(8).zip(words) {
                let bits = if word.ty().is_bool() { g.i32(1).when(word, 0) } else { word.to_bits() };
                g.address_of(buffer).store(at, bits.to(Scalar::I64));
            }
            g.call_pointer(function, &[printer.load(Scalar::I64, 8), index, g.address_of(buffer)]);
            self.spend_steps(steps_to_hold(8 * (words.len() + 2)));
            Vec::new()
        };
        g.usually(
            function.differs(0),
            || self.writing(Space::Storage, &[], |writers| g.each_lane(writers, &words, call)),
            Vec::new,
        );
        Ok(vec![g.i32(0)])
    }
}

/// Those that may be either are fine.
fn derivative(op: Op, value: Val<'_>, is_y_reversed: bool) -> Val<'_> {
    let is_coarse = matches!(op, Op::DdxCoarse | Op::DdyCoarse);
    let along = |step: usize| {
        let start = |lane: usize| lane & !if is_coarse { 3 } else { step };
        value.permute(|lane| start(lane) + step) - value.permute(start)
    };
    match op {
        Op::Ddx | Op::DdxFine | Op::DdxCoarse => along(1),
        _ if is_y_reversed => along(2).apply(Op::FNeg),
        _ => along(2),
    }
}
