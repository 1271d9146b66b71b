//! What each stage starts with in its registers, its inputs, and its exports.

use std::collections::{BTreeMap, BTreeSet};

use lanescope_ir::{BuiltIn, Decoration, Decorations, Imm, InstData, Op, Scalar, Stage, Type, Value};

use super::memory::{BUFFER_DESCRIPTOR, TABLE};
use super::{Operand, Operands, Printer, Ty, flag, float, listed, word};
use crate::lower::invocations;
use crate::place::pointee;
use crate::{Outcome, unsupported};

/// The first export target of each kind.
const COLOUR: u32 = 0;
const DEPTH: u32 = 8;
const NOTHING: u32 = 9;
const POSITION: u32 = 12;
const PARAMETER: u32 = 32;
const MAX_LOCATIONS: u32 = 32;

const PAIR: Ty = Ty::Of(Scalar::F32, 2);

/// The VGPRs of a fragment shader, in the hardware's order. Those that go unused are not loaded.
const FRAGMENT_REGISTERS: &str = "<2 x float> %perspective_sample, <2 x float> %perspective_center, \
    <2 x float> %perspective_centroid, <3 x float> %pull_model, <2 x float> %linear_sample, \
    <2 x float> %linear_center, <2 x float> %linear_centroid, float %stipple, float %position0, \
    float %position1, float %position2, float %position3, i32 %facing, i32 %ancillary, i32 %coverage, i32 %pixel";

#[derive(Default)]
pub(super) struct Exports {
    /// The four channels for each target.
    channels: BTreeMap<u32, [Option<Operand>; 4]>,
    /// The scalar arguments that the code has asked for, beyond descriptors.
    arguments: BTreeSet<&'static str>,
}

/// Which input or output a pointer points to.
struct Slot {
    decorations: Decorations,
    /// From the declared location; within a built-in, its element.
    location: u32,
    component: u32,
}

impl Printer<'_> {
    pub(super) fn signature(&self) -> String {
        let sets = self.resources.sets.iter().map(|set| format!("{TABLE} inreg %set{set}"));
        let push_constants =
            self.resources.uses_push_constants.then(|| format!("{TABLE} inreg %push_constants"));
        let mut params: Vec<_> =
            sets.chain(push_constants).chain(self.exports.arguments.iter().map(|&it| it.into())).collect();
        let mut attributes = String::from(
            "nounwind \"amdgpu-32bit-address-high-bits\"=\"0xffff8000\" \"denormal-fp-math-f32\"=\"preserve-sign\"",
        );
        let convention = match self.stage {
            Stage::Vertex => {
                params.push("i32 %vertex, i32 %instance".into());
                // From RDNA 3 on, vertices are shaded in the geometry stage.
                if self.generation < 11 { "vs" } else { "gs" }
            }
            Stage::Fragment => {
                params.push(format!("i32 inreg %primitive_mask, {FRAGMENT_REGISTERS}"));
                "ps"
            }
            _ => {
                let count = invocations(self.lowered.entry()).unwrap_or(1);
                attributes += &format!(" \"amdgpu-flat-work-group-size\"=\"{count},{count}\"");
                params.extend((self.generation < 12).then(|| "<3 x i32> inreg %workgroup".into()));
                params.push(if self.generation < 11 { "<3 x i32> %local" } else { "i32 %local" }.into());
                "cs"
            }
        };
        format!(
            "define amdgpu_{convention} void @\"{}\"({}) {attributes}",
            self.lowered.symbol(),
            listed(params)
        )
    }

    /// Asks for an argument, by its declaration.
    fn argument(&mut self, ty: Ty, declaration: &'static str) -> Operand {
        self.exports.arguments.insert(declaration);
        Operand::new(ty, declaration.rsplit(' ').next().unwrap_or_default())
    }

    fn field(&mut self, holder: &Operand, start: u32, bits: u32) -> Operand {
        let shifted = self.binary("lshr", holder, &word(start));
        self.binary("and", &shifted, &word((1 << bits) - 1))
    }

    pub(super) fn is_helper(&mut self, is_live: &str) -> Operand {
        let is_live = self.call(Ty::BOOL, is_live, &[]);
        self.binary("xor", &is_live, &flag(true))
    }

    pub(super) fn system_value(&mut self, built_in: BuiltIn) -> Outcome<Operands> {
        use BuiltIn::*;
        let register = |name: &str| Operand::new(Ty::I32, name);
        let value = match (built_in, self.stage) {
            (SubgroupLocalInvocationId, _) => self.lane(),
            (DeviceIndex, _) => word(0),
            (ViewIndex, _) => self.argument(Ty::I32, "i32 inreg %view"),
            (_, Stage::Compute) => return self.compute_value(built_in),
            (BaseVertex, Stage::Vertex) => self.argument(Ty::I32, "i32 inreg %base_vertex"),
            (BaseInstance, Stage::Vertex) => self.argument(Ty::I32, "i32 inreg %base_instance"),
            (DrawIndex, Stage::Vertex) => self.argument(Ty::I32, "i32 inreg %draw"),
            (InstanceId, Stage::Vertex) => register("%instance"),
            (VertexIndex | VertexId | InstanceIndex, Stage::Vertex) => {
                let (base, own) = if built_in == InstanceIndex {
                    (BaseInstance, "%instance")
                } else {
                    (BaseVertex, "%vertex")
                };
                let base = self.system_value(base)?;
                self.binary("add", &base[0], &register(own))
            }
            (FragCoord, Stage::Fragment) => {
                let mut position: Operands =
                    (0..4).map(|n| Operand::new(Ty::F32, format!("%position{n}"))).collect();
                position[3] = self.call_for(Ty::F32, "amdgcn.rcp", &position[3..]);
                return Ok(position);
            }
            (SamplePosition, Stage::Fragment) => {
                let position = self.system_value(FragCoord)?;
                return Ok(position[..2]
                    .chunks(1)
                    .map(|at| self.call_for(Ty::F32, "amdgcn.fract", at))
                    .collect());
            }
            (FrontFacing, Stage::Fragment) => self.binary("icmp ne", &register("%facing"), &word(0)),
            (SampleId, Stage::Fragment) => self.field(&register("%ancillary"), 8, 4),
            (Layer, Stage::Fragment) => self.field(&register("%ancillary"), 16, 13),
            (SampleMask, Stage::Fragment) => register("%coverage"),
            (HelperInvocation, Stage::Fragment) => self.is_helper("amdgcn.ps.live"),
            (ShadingRateKHR, Stage::Fragment) => {
                let [across, down] = [(2, 4), (4, 1)].map(|(start, flag)| {
                    let rate = self.field(&register("%ancillary"), start, 2);
                    let is_coarse = self.binary("icmp eq", &rate, &word(1));
                    self.select(&is_coarse, &word(flag), &word(0))
                });
                self.binary("or", &across, &down)
            }
            (BaryCoordKHR | BaryCoordNoPerspKHR, Stage::Fragment) => {
                let name = if built_in == BaryCoordKHR { "%perspective_center" } else { "%linear_center" };
                let mut weights = self.split(&Operand::new(PAIR, name));
                let rest = self.binary("fsub", &float(1.0), &weights[0]);
                weights.insert(0, self.binary("fsub", &rest, &weights[1]));
                return Ok(weights);
            }
            // The rasteriser passes these as attributes, for which the last location stands in.
            (PointCoord, Stage::Fragment) => {
                let weights = self.split(&Operand::new(PAIR, "%perspective_center"));
                return Ok((0..2).map(|n| self.interpolate(MAX_LOCATIONS - 1, n, &weights)).collect());
            }
            (PrimitiveId | ViewportIndex, Stage::Fragment) => {
                let bits = self.of_vertex(MAX_LOCATIONS - 1, 2 + u32::from(built_in == PrimitiveId), 0);
                self.cast("bitcast", &bits, Ty::I32)
            }
            _ => return unsupported(format!("the built-in `{built_in:?}`")),
        };
        Ok(Operands::from_elem(value, 1))
    }

    fn compute_value(&mut self, built_in: BuiltIn) -> Outcome<Operands> {
        let size = self.lowered.workgroup_size().unwrap_or([1; 3]).map(|extent| extent as u32);
        let (triple, lanes) = (Ty::Of(Scalar::I32, 3), self.lowered.lanes);
        let one = |operand| Operands::from_elem(operand, 1);
        Ok(match built_in {
            BuiltIn::WorkgroupSize => size.into_iter().map(word).collect(),
            BuiltIn::NumSubgroups => one(word(size.iter().product::<u32>().div_ceil(lanes))),
            BuiltIn::NumWorkgroups => {
                let counts = self.argument(triple, "<3 x i32> inreg %workgroups");
                self.split(&counts)
            }
            BuiltIn::WorkgroupId if self.generation < 12 => self.split(&Operand::new(triple, "%workgroup")),
            BuiltIn::WorkgroupId => "xyz"
                .chars()
                .map(|axis| self.call(Ty::I32, &format!("amdgcn.workgroup.id.{axis}"), &[]))
                .collect(),
            BuiltIn::LocalInvocationId => {
                let mut id = match self.generation {
                    ..11 => self.split(&Operand::new(triple, "%local")),
                    _ => (0..3)
                        .map(|axis| self.field(&Operand::new(Ty::I32, "%local"), 10 * axis, 10))
                        .collect(),
                };
                id.iter_mut().zip(size).filter(|(_, extent)| *extent == 1).for_each(|(id, _)| *id = word(0));
                id
            }
            BuiltIn::GlobalInvocationId => {
                let (group, local) = (
                    self.compute_value(BuiltIn::WorkgroupId)?,
                    self.compute_value(BuiltIn::LocalInvocationId)?,
                );
                (0..3).map(|axis| self.multiply_add(&group[axis], size[axis], &local[axis])).collect()
            }
            BuiltIn::LocalInvocationIndex => {
                let local = self.compute_value(BuiltIn::LocalInvocationId)?;
                one((0..3).rfold(word(0), |outer, axis| self.multiply_add(&outer, size[axis], &local[axis])))
            }
            BuiltIn::SubgroupId => {
                let index = self.compute_value(BuiltIn::LocalInvocationIndex)?;
                let wave = self.binary("udiv", &index[0], &word(lanes));
                one(self.first_lane(wave))
            }
            _ => return unsupported(format!("the built-in `{built_in:?}`")),
        })
    }

    fn multiply_add(&mut self, value: &Operand, factor: u32, rest: &Operand) -> Operand {
        let product = self.binary("mul", value, &word(factor));
        self.binary("add", &product, rest)
    }

    /// The second result is the vertex, for an input that has a value for each.
    fn slot(&self, pointer: Value) -> Outcome<(Slot, Option<u32>)> {
        let func = self.func;
        let Some(deref) = func.producer(pointer).filter(|inst| inst.op.is_deref()) else {
            let decorations =
                func.as_global(pointer).map(|global| global.decorations.clone()).unwrap_or_default();
            let [location, component] =
                [Decoration::Location, Decoration::Component].map(|it| decorations.get(it).unwrap_or(0));
            return Ok((Slot { decorations, location, component }, None));
        };
        let (mut slot, mut vertex) = self.slot(deref.args[0])?;
        match (&deref.imm, pointee(func, deref.args[0])) {
            (Imm::Access(_), _) => {}
            (Imm::Indices(path), Type::Struct(block)) => {
                for member in &block.members[..path[0] as usize] {
                    let start = member.decorations.get(Decoration::Location).unwrap_or(slot.location);
                    slot.location = start.saturating_add(member.ty.locations());
                }
                let own = &block.members[path[0] as usize].decorations;
                slot.location =
                    own.get(Decoration::Location).or(own.built_in().map(|_| 0)).unwrap_or(slot.location);
                slot.component = own.get(Decoration::Component).unwrap_or(0);
                slot.decorations.extend(own.iter());
            }
            (_, whole) => {
                let Some(index) = func.as_uint(deref.args[1]).map(|index| index as u32) else {
                    return unsupported("interpolating an input at an index that varies");
                };
                match whole {
                    Type::Vector(..) => slot.component = slot.component.saturating_add(index),
                    _ if slot.decorations.has(Decoration::PerVertexKHR) && vertex.is_none() => {
                        vertex = Some(index)
                    }
                    _ => {
                        slot.location = slot
                            .location
                            .saturating_add(index.saturating_mul(pointee(func, pointer).locations()))
                    }
                }
            }
        }
        Ok((slot, vertex))
    }

    /// Checks that a scalar or a vector fits its location.
    fn check_slot(&self, slot: &Slot, pointer: Value) -> Outcome<(Scalar, u32)> {
        match pointee(self.func, pointer).as_vector() {
            Some((Scalar { bits: 64, .. }, _)) => unsupported("inputs and outputs of 64 bits"),
            Some((scalar, count))
                if slot.location < MAX_LOCATIONS
                    && slot.component <= 4u32.saturating_sub(count.into())
                    && count <= 4 =>
            {
                Ok((scalar.signless(), count.into()))
            }
            _ => unsupported(format!("more than {MAX_LOCATIONS} locations of 4 components")),
        }
    }

    pub(super) fn input(&mut self, data: &InstData) -> Outcome<Operands> {
        let (slot, vertex) = self.slot(data.args[0])?;
        let (scalar, count) = self.check_slot(&slot, data.args[0])?;
        if let Some(built_in) = slot.decorations.built_in() {
            return Ok(self
                .system_value(built_in)?
                .into_iter()
                .cycle()
                .skip(slot.component as usize)
                .take(count as usize)
                .collect());
        }
        let components = slot.component..slot.component + count;
        let words: Operands = if self.stage == Stage::Vertex {
            self.argument(TABLE, "ptr addrspace(6) inreg %vertex_buffers");
            let descriptor =
                self.load_invariant(BUFFER_DESCRIPTOR, "%vertex_buffers", &word(16 * slot.location));
            let index = self.system_value(BuiltIn::VertexIndex)?.swap_remove(0);
            let last = (0..count).rfind(|&n| self.lowered.is_used(data.result(), n as usize)).unwrap_or(0);
            let ty = Ty::Of(Scalar::F32, (slot.component + last + 1) as u8);
            let fetched = self.call_for(
                ty,
                "amdgcn.struct.buffer.load.format",
                &[descriptor, index, word(0), word(0), word(0)],
            );
            self.split(&fetched).into_iter().skip(slot.component as usize).collect()
        } else if vertex.is_some() || slot.decorations.has(Decoration::Flat) || !scalar.is_float() {
            components.map(|n| self.of_vertex(slot.location, n, vertex.unwrap_or(0).min(2))).collect()
        } else {
            let weights = self.weights(data, &slot.decorations)?;
            components.map(|n| self.interpolate(slot.location, n, &weights)).collect()
        };
        let decode = |bits: &Operand| match scalar.is_float() {
            true => self.cast("fptrunc", bits, Ty::Of(scalar, 1)),
            false => {
                let bits = self.cast("bitcast", bits, Ty::I32);
                self.resize(&bits, scalar, false)
            }
        };
        Ok(words.iter().map(decode).collect())
    }

    /// The barycentric coordinates at which an input is interpolated.
    fn weights(&mut self, data: &InstData, decorations: &Decorations) -> Outcome<Operands> {
        let kind = if decorations.has(Decoration::NoPerspective) { "linear" } else { "perspective" };
        let place = match data.op {
            Op::InterpAtSample => return unsupported("`interpolateAtSample`"),
            Op::InterpAtCentroid => "centroid",
            Op::LoadDeref if decorations.has(Decoration::Sample) => "sample",
            Op::LoadDeref if decorations.has(Decoration::Centroid) => "centroid",
            _ => "center",
        };
        let mut weights = self.split(&Operand::new(PAIR, format!("%{kind}_{place}")));
        let offset = data.args.get(1).map(|&offset| self.components(offset)).unwrap_or_default();
        for weight in &mut weights {
            let centre = weight.clone();
            for (axis, distance) in [Op::DdxFine, Op::DdyFine].into_iter().zip(&offset) {
                let slope = self.derivative(axis, &centre)?;
                *weight = self.call_for(Ty::F32, "fma", &[slope, distance.clone(), weight.clone()]);
            }
        }
        Ok(weights)
    }

    fn attribute(location: u32, component: u32) -> [Operand; 3] {
        [word(component), word(location), Operand::new(Ty::I32, "%primitive_mask")]
    }

    fn interpolate(&mut self, location: u32, component: u32, weights: &[Operand]) -> Operand {
        let (attribute, [i, j]) = (Self::attribute(location, component), [0, 1].map(|n| weights[n].clone()));
        if self.generation < 11 {
            let partial = self.call(Ty::F32, "amdgcn.interp.p1", &[&[i], &attribute[..]].concat());
            return self.call(Ty::F32, "amdgcn.interp.p2", &[&[partial, j], &attribute[..]].concat());
        }
        let corners = self.call(Ty::F32, "amdgcn.lds.param.load", &attribute);
        let partial = self.call(Ty::F32, "amdgcn.interp.inreg.p10", &[corners.clone(), i, corners.clone()]);
        self.call(Ty::F32, "amdgcn.interp.inreg.p2", &[corners, j, partial])
    }

    fn of_vertex(&mut self, location: u32, component: u32, vertex: u32) -> Operand {
        let attribute = Self::attribute(location, component);
        if self.generation < 11 {
            return self.call(
                Ty::F32,
                "amdgcn.interp.mov",
                &[&[word((vertex + 2) % 3)], &attribute[..]].concat(),
            );
        }
        let corners = self.call(Ty::F32, "amdgcn.lds.param.load", &attribute);
        let corner = self.within_quad(&corners, |_| vertex);
        self.call_for(Ty::F32, "amdgcn.strict.wqm", &[corner])
    }

    /// Notes a store, all of which come just before the one `return`.
    pub(super) fn output(&mut self, data: &InstData) -> Outcome {
        let (slot, _) = self.slot(data.args[0])?;
        let (scalar, _) = self.check_slot(&slot, data.args[0])?;
        let (target, first) = match (slot.decorations.built_in(), self.stage) {
            (None, Stage::Vertex) => (PARAMETER + slot.location, slot.component),
            (None, _) => match slot.location + slot.decorations.get(Decoration::Index).unwrap_or(0).min(1) {
                location @ ..DEPTH => (COLOUR + location, slot.component),
                _ => return unsupported(format!("more than {DEPTH} colour attachments")),
            },
            (Some(BuiltIn::Position), _) => (POSITION, slot.component),
            (Some(BuiltIn::PointSize), _) => (POSITION + 1, 0),
            (Some(BuiltIn::PrimitiveShadingRateKHR), _) => (POSITION + 1, 1),
            (Some(BuiltIn::Layer), _) => (POSITION + 1, 2),
            (Some(BuiltIn::ViewportIndex), _) => (POSITION + 1, 3),
            // The two share eight channels, which they fill from either end.
            (Some(kind @ (BuiltIn::ClipDistance | BuiltIn::CullDistance)), _) if slot.location < 8 => {
                let channel = if kind == BuiltIn::ClipDistance { slot.location } else { 7 - slot.location };
                (POSITION + 2 + channel / 4, channel % 4)
            }
            (Some(BuiltIn::FragDepth), _) => (DEPTH, 0),
            (Some(BuiltIn::FragStencilRefEXT), _) => (DEPTH, 1),
            (Some(BuiltIn::SampleMask), _) => (DEPTH, 2),
            (Some(built_in), _) => return unsupported(format!("the built-in `{built_in:?}`")),
        };
        for (channel, value) in (first as usize..4).zip(self.components(data.args[1])) {
            let bits = if scalar.is_float() {
                self.cast("fpext", &value, Ty::F32)
            } else {
                self.resize(&value, Scalar::I32, false)
            };
            let bits = self.cast("bitcast", &bits, Ty::F32);
            self.exports.channels.entry(target).or_default()[channel] = Some(bits);
        }
        Ok(())
    }

    pub(super) fn finish_stage(&mut self) {
        let mut exports = std::mem::take(&mut self.exports.channels);
        // A wave has to export something, if only to say that it is done.
        match self.stage {
            Stage::Vertex => _ = exports.entry(POSITION).or_default(),
            Stage::Fragment if exports.is_empty() => {
                exports.insert(if self.generation < 11 { NOTHING } else { COLOUR }, Default::default());
            }
            _ => {}
        }
        let last = exports.range(..PARAMETER).next_back().map(|(&target, _)| target);
        // Positions are numbered without gaps.
        for (position, (target, channels)) in (POSITION..).zip(exports) {
            let mask = (0..).zip(&channels).map(|(n, channel)| u32::from(channel.is_some()) << n).sum();
            let channels = channels.map(|channel| channel.unwrap_or(Operand::poison(Ty::F32)));
            if target >= PARAMETER && self.generation >= 11 {
                self.store_parameter(target - PARAMETER, &channels);
                continue;
            }
            let is_last = Some(target) == last;
            let start =
                [word(if (POSITION..PARAMETER).contains(&target) { position } else { target }), word(mask)];
            let end = [flag(is_last), flag(is_last && self.stage == Stage::Fragment)];
            self.call(Ty::Void, "amdgcn.exp.f32", &[&start[..], &channels, &end].concat());
        }
    }

    /// From RDNA 3 on, parameters go to a ring in memory.
    fn store_parameter(&mut self, location: u32, channels: &[Operand]) {
        self.argument(TABLE, "ptr addrspace(6) inreg %rings");
        let (ring, start) = (
            self.load_invariant(BUFFER_DESCRIPTOR, "%rings", &word(0)),
            self.argument(Ty::I32, "i32 inreg %ring_offset"),
        );
        let swizzled = if self.generation < 12 { 0b1001 } else { 0b101_0000 };
        let args = [self.join(channels), ring, self.lane(), word(16 * location), start, word(swizzled)];
        self.call(Ty::Void, "amdgcn.struct.buffer.store.v4f32", &args);
    }
}
