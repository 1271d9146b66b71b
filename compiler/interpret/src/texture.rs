//! The instructions that read, write and sample images.
//!
//! An image has one level, so a sample's level, bias and gradients make no difference. A filter stays
//! within one face of a cube, and a depth comparison is "less or equal".

use lanescope_ir::{Dim, Function, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Value};
use lanescope_resources::{Binding, Filter, Image, Sampler, Stop, Texel, Wrap, cube_face};

use crate::frame::{Doubt, Frame, Word};
use crate::machine::{Machine, unsupported};
use crate::memory::{Address, Memory, Pointer};

/// One instruction in one lane.
struct Lookup<'a> {
    frame: &'a Frame,
    memory: &'a Memory,
    samplers: &'a [(Binding, Sampler)],
    func: &'a Function,
    inst: &'a InstData,
    optional: Optional,
    lane: usize,
    ty: ImageType,
    image: &'a Image,
    address: Address,
}

impl Machine<'_> {
    pub(super) fn texture(
        &mut self,
        func: &Function,
        inst: &InstData,
        optional: Optional,
        lanes: &[usize],
    ) -> Result<(), Stop> {
        let ty = func.ty(inst.args[0]).as_image().expect("the module is valid");
        if ty.multisampled || optional.contains(Optional::SPARSE) {
            return Err(unsupported(
                inst,
                if ty.multisampled { "multisampled images" } else { "sparse images" },
            ));
        }
        for &lane in lanes {
            self.gather(&inst.args, lane);
            let doubt = Doubt::of(&self.scratch);
            let lookup = self.lookup(func, inst, optional, lane, ty, self.scratch[0].bits);
            if inst.op != Op::ImageStore {
                let words = lookup.map(|lookup| lookup.read()).unwrap_or_default();
                self.frame.set(inst.result(), lane, words.map(|bits| Word { bits, doubt }));
                continue;
            }
            let store = lookup.and_then(|lookup| {
                Some((lookup.image.format, lookup.addressed_texel()?, lookup.stored_texel()))
            });
            if let Some((format, address, texel)) = store
                && let Some(bytes) = self.memory.bytes_mut(lane, address, format.size())
            {
                format.encode(texel, bytes);
            }
            self.rely_on(doubt, inst, lane);
        }
        Ok(())
    }

    pub(super) fn deref_texel(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let ty = func.ty(inst.args[0]).as_pointer().and_then(|to| to.pointee.as_image());
        let handle = self.memory.read(lane, self.frame.pointer(inst.args[0], lane).address, 8);
        let lookup = ty
            .zip(handle)
            .and_then(|(ty, handle)| self.lookup(func, inst, Optional::empty(), lane, ty, handle.bits));
        let address = lookup.and_then(|lookup| lookup.addressed_texel());
        self.frame.set(inst.result(), lane, Pointer::to(address.unwrap_or_default()).words());
    }

    /// `None` for an element of an array that has no image.
    fn lookup<'a>(
        &'a self,
        func: &'a Function,
        inst: &'a InstData,
        optional: Optional,
        lane: usize,
        ty: ImageType,
        handle: u64,
    ) -> Option<Lookup<'a>> {
        let (_, image, address) = self.images.get(usize::try_from(handle).ok()?.checked_sub(1)?)?;
        let Machine { frame, memory, samplers, .. } = self;
        Some(Lookup { frame, memory, samplers, func, inst, optional, lane, ty, image, address: *address })
    }
}

impl Lookup<'_> {
    fn optional(&self, operand: Optional) -> Option<Value> {
        let fixed = self.inst.args.len() - self.optional.value_count();
        self.optional.position(operand).map(|position| self.inst.args[fixed + position])
    }

    /// The first `N` scalars of an operand, and defaults after its last.
    fn components<T: Default, const N: usize>(
        &self,
        value: Option<Value>,
        read: impl Fn(Scalar, u64) -> T,
    ) -> [T; N] {
        let scalar =
            value.and_then(|value| self.func.ty(value).without_arrays().scalar()).unwrap_or(Scalar::I32);
        let words = value.map_or(&[][..], |value| self.frame.get(value, self.lane));
        std::array::from_fn(|n| words.get(n).map(|word| read(scalar, word.bits)).unwrap_or_default())
    }

    fn integers<const N: usize>(&self, value: Option<Value>) -> [i64; N] {
        self.components(value, Scalar::sign_extend)
    }

    fn floats<const N: usize>(&self, value: Option<Value>) -> [f64; N] {
        self.components(value, Scalar::decode_float)
    }

    fn texel_address(&self, at: [i64; 3]) -> Option<Address> {
        self.address.within(self.image.offset(at)?)
    }

    fn texel(&self, address: Option<Address>) -> Texel {
        let (memory, format) = (self.memory, self.image.format);
        let bytes = address.and_then(|address| memory.bytes(self.lane, address, format.size()));
        bytes.map(|bytes| format.decode(bytes)).unwrap_or_default()
    }

    /// The texel that an integer coordinate names.
    fn addressed_texel(&self) -> Option<Address> {
        let (at, offset) = (
            self.integers::<3>(Some(self.inst.args[1])),
            self.integers::<3>(self.optional(Optional::OFFSET)),
        );
        let used = usize::from(self.ty.dim.coordinates() + u8::from(self.ty.arrayed));
        let at =
            std::array::from_fn(|axis| if axis < used { at[axis].saturating_add(offset[axis]) } else { 0 });
        self.texel_address(at).filter(|_| self.integers(self.optional(Optional::LOD)) == [0])
    }

    fn stored_texel(&self) -> Texel {
        let is_signed = self.ty.scalar.is_signed();
        self.components(Some(self.inst.args[2]), |scalar, bits| match scalar.is_float() {
            true => scalar.decode_float(bits).to_bits(),
            false if is_signed => scalar.sign_extend(bits) as u64,
            false => bits,
        })
    }

    /// The words of the result.
    fn read(&self) -> [u64; 4] {
        let texel = match self.inst.op {
            Op::ImageSize => {
                let [width, height, depth] = self.image.extent.map(u64::from);
                return [width, height, if self.ty.dim == Dim::Cube { depth / 6 } else { depth }, 0];
            }
            Op::ImageLevels | Op::ImageSamples => return [1; 4],
            Op::TexQueryLod => return [0; 4],
            Op::TexSample => self.sample(),
            Op::TexGather => self.gather(),
            _ => self.texel(self.addressed_texel()),
        };
        let scalar = self.ty.scalar;
        texel.map(|bits| {
            if scalar.is_float() { scalar.encode_float(f64::from_bits(bits)) } else { bits & scalar.mask() }
        })
    }

    fn sampler(&self) -> Sampler {
        let [_, handle] = self.integers(Some(self.inst.args[0]));
        let given = usize::try_from(handle - 1).ok().and_then(|index| self.samplers.get(index));
        let sampler = given.map(|given| given.1).unwrap_or_default();
        Sampler {
            filter: if self.image.format.is_integer() { Filter::Nearest } else { sampler.filter },
            wrap: if matches!(self.ty.dim, Dim::Cube | Dim::Rect) { Wrap::Clamp } else { sampler.wrap },
        }
    }

    fn footprint(&self) -> Footprint {
        let mut coordinate: [f64; 5] = self.floats(Some(self.inst.args[1]));
        let mut reference =
            self.optional(Optional::COMPARE).map(|reference| self.floats::<1>(Some(reference))[0]);
        let mut axes = usize::from(self.ty.dim.coordinates());
        let layer = if self.ty.arrayed { coordinate[axes].round_ties_even() as i64 } else { 0 };
        if self.optional.contains(Optional::PROJECTIVE) {
            let divisor = coordinate[axes];
            coordinate.iter_mut().chain(&mut reference).for_each(|component| *component /= divisor);
        }
        let mut layer =
            layer.clamp(0, i64::from(self.image.extent.get(axes).copied().unwrap_or(u32::MAX)) - 1);
        if self.ty.dim == Dim::Cube {
            let (face, [s, t]) = cube_face([coordinate[0], coordinate[1], coordinate[2]]);
            layer = 6 * layer.min(i64::from(self.image.extent[2] / 6) - 1) + face;
            (coordinate[0], coordinate[1], axes) = (s, t, 2);
        }
        let offset = self.integers::<3>(self.optional(Optional::OFFSET));
        let scale =
            |axis: usize| if self.ty.dim == Dim::Rect { 1.0 } else { f64::from(self.image.extent[axis]) };
        let centre = std::array::from_fn(|axis| coordinate[axis] * scale(axis) + offset[axis] as f64);
        Footprint { centre, axes, layer, reference, sampler: self.sampler() }
    }

    /// The texel `steps` on from the one that has the point `shift` before the centre, after any comparison.
    fn tap(&self, footprint: &Footprint, shift: f64, steps: [i64; 3]) -> Texel {
        let Footprint { centre, axes, layer, reference, sampler } = *footprint;
        let at = std::array::from_fn(|axis| match axis < axes {
            true => sampler.wrap.apply(
                ((centre[axis] - shift).floor() as i64).saturating_add(steps[axis]),
                self.image.extent[axis],
            ),
            false => layer * i64::from(axis == axes),
        });
        let texel = self.texel(self.texel_address(at));
        reference.map_or(texel, |reference| [f64::from(reference <= f64::from_bits(texel[0])).to_bits(); 4])
    }

    fn sample(&self) -> Texel {
        let footprint = self.footprint();
        if footprint.sampler.filter == Filter::Nearest {
            return self.tap(&footprint, 0.0, [0; 3]);
        }
        let mut sum = [0.0; 4];
        for corner in 0..1 << footprint.axes {
            let steps = [0, 1, 2].map(|axis| corner >> axis & 1);
            let share = |axis: usize| {
                let beyond = (footprint.centre[axis] - 0.5).rem_euclid(1.0);
                if steps[axis] == 1 { beyond } else { 1.0 - beyond }
            };
            let weight: f64 = (0..footprint.axes).map(share).product();
            if weight > 0.0 {
                let texel = self.tap(&footprint, 0.5, steps);
                sum.iter_mut().zip(texel).for_each(|(sum, channel)| *sum += weight * f64::from_bits(channel));
            }
        }
        sum.map(f64::to_bits)
    }

    fn gather(&self) -> Texel {
        let (footprint, [channel]) = (self.footprint(), self.integers(self.optional(Optional::COMPONENT)));
        let steps = match self.optional(Optional::OFFSETS) {
            Some(offsets) => self.integers(Some(offsets)),
            None => [0, 1, 1, 1, 1, 0, 0, 0],
        };
        std::array::from_fn(|n| {
            self.tap(&footprint, 0.5, [steps[2 * n], steps[2 * n + 1], 0])[channel as usize & 3]
        })
    }
}

/// Where a sample falls.
#[derive(Clone, Copy)]
struct Footprint {
    /// In texels, along each of the first `axes`. The axis after those counts the layers.
    centre: [f64; 3],
    axes: usize,
    layer: i64,
    reference: Option<f64>,
    sampler: Sampler,
}
