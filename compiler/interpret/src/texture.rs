//! The instructions that read and write single texels. Sampling reaches these through its expansion.

use lanescope_ir::{Dim, Function, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Value};
use lanescope_resources::{Image, Stop, Texel, TexelFormat};

use crate::compute::scalar_of;
use crate::frame::{Frame, Taint, Word};
use crate::machine::{Machine, unsupported};
use crate::memory::{Address, Pointer};
use crate::observe::AccessKind;

/// One instruction in one lane.
struct Lookup<'a> {
    frame: &'a Frame,
    func: &'a Function,
    inst: &'a InstData,
    optional: Optional,
    lane: usize,
    /// What the coordinate of a subpass input is relative to.
    pixel: [u32; 2],
    ty: ImageType,
    image: &'a Image,
    address: Address,
}

impl Machine {
    pub(crate) fn texture(
        &mut self,
        func: &Function,
        inst: &InstData,
        optional: Optional,
        lanes: &[usize],
    ) -> Result<(), Stop> {
        let ty = func.ty(inst.args[0]).as_image().expect("the module is valid");
        if optional.contains(Optional::SPARSE) {
            return Err(unsupported(inst, "sparse images"));
        }
        for &lane in lanes {
            self.gather(&inst.args, lane);
            let taint = Taint::of(&self.scratch);
            let lookup = self.lookup(func, inst, optional, lane, ty, self.scratch[0].bits);
            let place =
                |lookup: &Lookup<'_>| (lookup.image.format, lookup.addressed_texel().unwrap_or_default());
            let words = match inst.op {
                Op::ImageSize => lookup.map(|lookup| lookup.size()).unwrap_or_default(),
                Op::ImageLevels => [lookup.map_or(0, |lookup| lookup.image.levels.into()); 4],
                Op::ImageSamples => [lookup.map_or(0, |lookup| lookup.image.samples.into()); 4],
                Op::TexFetch | Op::SamplerTexel | Op::ImageLoad => {
                    let texel = lookup.as_ref().map(place).and_then(|place| self.read_texel(lane, place));
                    texel.unwrap_or_default().map(|channel| to_scalar(channel, scalar_of(func, inst)))
                }
                Op::ImageStore => {
                    let store = lookup.map(|lookup| (place(&lookup), lookup.stored_texel()));
                    if !self.is_helper(lane) {
                        store.into_iter().for_each(|(place, texel)| self.write_texel(lane, place, texel));
                        self.warn_if_tainted(taint, inst, lane);
                    }
                    continue;
                }
                op => return Err(unsupported(inst, format_args!("`{}`", op.name()))),
            };
            self.frame.set(inst.result(), lane, words.map(|bits| Word { bits, taint }));
        }
        Ok(())
    }

    fn read_texel(&mut self, lane: usize, (format, address): (TexelFormat, Address)) -> Option<Texel> {
        self.accesses.record(&self.memory, lane, AccessKind::Read, address, format.size());
        Some(format.decode(self.memory.bytes(lane, address, format.size())?))
    }

    fn write_texel(&mut self, lane: usize, (format, address): (TexelFormat, Address), texel: Texel) {
        self.accesses.record(&self.memory, lane, AccessKind::Write, address, format.size());
        if let Some(bytes) = self.memory.bytes_mut(lane, address, format.size()) {
            format.encode(texel, bytes);
        }
    }

    pub(crate) fn sampler_state(&mut self, inst: &InstData, lanes: &[usize]) {
        for &lane in lanes {
            let handle = self.frame.get(inst.args[0], lane)[1];
            let given =
                (handle.bits as usize).checked_sub(1).and_then(|index| self.variables.samplers.get(index));
            let sampler = given.map(|given| given.1).unwrap_or_default();
            let bits = sampler.words()[usize::from(inst.op == Op::SamplerWrap)].into();
            self.frame.set(inst.result(), lane, [Word { bits, ..handle }]);
        }
    }

    pub(crate) fn deref_texel(&mut self, func: &Function, inst: &InstData, lane: usize) {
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
        let (_, image, address) = self.variables.images.get(usize::try_from(handle).ok()?.checked_sub(1)?)?;
        let pixel = if ty.dim == Dim::Subpass { self.pixel(lane) } else { [0; 2] };
        Some(Lookup { frame: &self.frame, func, inst, optional, lane, pixel, ty, image, address: *address })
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

    /// The texel that an integer coordinate names.
    fn addressed_texel(&self) -> Option<Address> {
        let (at, offset) = (
            self.integers::<3>(Some(self.inst.args[1])),
            self.integers::<3>(self.optional(Optional::OFFSET)),
        );
        if self.inst.op == Op::SamplerTexel && self.func.ty(self.inst.args[1]).components() == 1 {
            return self.address.within(u64::try_from(at[0]).ok()? * self.image.format.size() as u64);
        }
        let offset = if self.ty.dim == Dim::Subpass {
            [self.pixel[0].into(), self.pixel[1].into(), 0]
        } else {
            offset
        };
        let used = usize::from(self.ty.dim.coordinates() + u8::from(self.ty.arrayed));
        let at =
            std::array::from_fn(|axis| if axis < used { at[axis].saturating_add(offset[axis]) } else { 0 });
        let sample = match self.inst.op {
            Op::DerefTexel => self.inst.args.get(2).copied().filter(|_| self.ty.multisampled),
            _ => self.optional(Optional::SAMPLE),
        };
        let ([level], [sample]) = (self.integers(self.optional(Optional::LOD)), self.integers(sample));
        self.address.within(self.image.offset(self.ty.dim, at, level, sample)?)
    }

    fn stored_texel(&self) -> Texel {
        let is_signed = self.ty.scalar.is_signed();
        self.components(Some(self.inst.args[2]), |scalar, bits| match scalar.is_float() {
            true => scalar.decode_float(bits).to_bits(),
            false if is_signed => scalar.sign_extend(bits) as u64,
            false => bits,
        })
    }

    fn size(&self) -> [u64; 4] {
        let [level] = self.integers(self.optional(Optional::LOD));
        let [width, height, depth] = self.image.level_extent(level as u32, self.ty.dim).map(u64::from);
        [width, height, if self.ty.dim == Dim::Cube { depth / 6 } else { depth }, 1]
    }
}

/// A channel of a [`Texel`] as the bits of a component.
fn to_scalar(channel: u64, scalar: Scalar) -> u64 {
    if scalar.is_float() { scalar.encode_float(f64::from_bits(channel)) } else { channel & scalar.mask() }
}
