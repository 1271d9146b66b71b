//! Writes the instructions on images.

use lanescope_ir::{
    Decoration, Dim, ImageFormat, ImageOperands as Optional, ImageType, InstData, Op, Opaque, Value,
};
use rspirv::spirv::{Capability, ImageOperands as Mask, Op as Spv};

use super::code::Operands;
use super::function::FunctionWriter;
use super::version;
use crate::words::Id;

impl FunctionWriter<'_> {
    /// As [`Self::operands`], for an instruction that may take images and samplers.
    pub(super) fn operands_with_handles(&mut self, inst: &InstData) -> Operands {
        let mut operands = self.operands(inst);
        for (operand, &arg) in operands.iter_mut().zip(&inst.args) {
            if self.func.ty(arg).is_handle() {
                *operand = self.handle(arg);
            }
        }
        operands
    }

    /// An `OpSampledImage` has to be in the block that uses it, so each use makes its own.
    fn handle(&mut self, value: Value) -> Id {
        let made = self.func.producer(value).filter(|inst| matches!(inst.op, Op::SampledImage | Op::ImageOf));
        let Some(inst) = made else { return self.value(value) };
        // A texel buffer's type has no sampler.
        if self.func.ty(value).as_image().is_some_and(|image| image.dim == Dim::Buffer) {
            return self.handle(inst.args[0]);
        }
        let operands: Operands = inst.args.iter().map(|&arg| self.handle(arg)).collect();
        let op = if inst.op == Op::SampledImage { Spv::SampledImage } else { Spv::Image };
        let ty = self.type_of(value);
        let id = self.emit(op as u32, ty, &operands);
        if self.non_uniform.contains(value) {
            self.module.mark_non_uniform(id);
        }
        id
    }

    /// Qualcomm's weighted sampling and block matching want that said of the variables that they read.
    pub(super) fn decorate_processed_images(&mut self, inst: &InstData, opaque: &Opaque) {
        use Decoration::{BlockMatchSamplerQCOM, BlockMatchTextureQCOM, WeightTextureQCOM};
        let (images, of_image, of_sampler): (&[usize], _, _) = match Spv::from_u32(opaque.opcode) {
            _ if opaque.set.is_some() => return,
            Some(Spv::ImageSampleWeightedQCOM) => (&[2], WeightTextureQCOM, None),
            Some(Spv::ImageBlockMatchWindowSSDQCOM | Spv::ImageBlockMatchWindowSADQCOM) => {
                (&[0, 2], BlockMatchTextureQCOM, Some(BlockMatchSamplerQCOM))
            }
            Some(Spv::ImageBlockMatchSSDQCOM | Spv::ImageBlockMatchSADQCOM)
            | Some(Spv::ImageBlockMatchGatherSSDQCOM | Spv::ImageBlockMatchGatherSADQCOM) => {
                (&[0, 2], BlockMatchTextureQCOM, None)
            }
            _ => return,
        };
        for &sampled in images.iter().filter_map(|&position| inst.args.get(position)) {
            let combined = self.func.producer(sampled).filter(|made| made.op == Op::SampledImage);
            let [image, sampler] = combined.map_or([sampled; 2], |made| [made.args[0], made.args[1]]);
            for (handle, kind) in [(image, of_image)].into_iter().chain(of_sampler.map(|it| (sampler, it))) {
                if let Some(load) = self.func.producer(handle).filter(|made| made.op == Op::LoadDeref) {
                    let pointer = self.value(load.args[0]);
                    self.module.mark(pointer, kind);
                }
            }
        }
    }

    pub(super) fn image_instruction(&mut self, inst: &InstData, optional: Optional) {
        let Some(image) = self.func.ty(inst.args[0]).as_image() else { return };
        // SPIR-V has a reference or a component as its last fixed operand, just where the IR has it.
        let listed = optional.difference(Optional::COMPARE | Optional::COMPONENT);
        let mut operands = self.operands_with_handles(inst);
        let mut fixed = operands.len() - listed.value_count();
        if inst.op == Op::TexGather && listed == optional {
            operands.insert(fixed, self.module.uint(0));
            fixed += 1;
        }
        let op = if inst.op == Op::ImageSize {
            let has_levels =
                !image.storage && !image.multisampled && !matches!(image.dim, Dim::Buffer | Dim::Rect);
            if has_levels && listed.is_empty() {
                operands.push(self.module.uint(0));
            }
            if operands.len() == 2 { Spv::ImageQuerySizeLod } else { Spv::ImageQuerySize }
        } else {
            let mut mask = self.image_operands(inst, optional, &mut operands);
            if matches!(
                inst.op,
                Op::TexSample | Op::TexGather | Op::TexFetch | Op::ImageLoad | Op::ImageStore
            ) {
                mask |= self.texel_operands(inst, image, optional, &mut operands);
            }
            if !mask.is_empty() {
                operands.insert(fixed, mask.bits());
            }
            self.require_for_access(inst.op, image, mask);
            let Some(op) = opcode(inst.op, optional) else {
                return self.fail("SPIR-V has no sparse form of a projective sample");
            };
            op
        };
        self.emit_as(inst, op as u32, &operands);
    }

    /// The mask for the last of `operands`. A constant offset becomes a signed one.
    fn image_operands(&mut self, inst: &InstData, optional: Optional, operands: &mut Operands) -> Mask {
        let mut offset = Mask::OFFSET;
        if let Some(position) = optional.position(Optional::OFFSET) {
            let from_end = optional.value_count() - position;
            let constant = self.as_constant(inst.args[inst.args.len() - from_end]);
            if let Some(constant) = constant.filter(|constant| !constant.is_undefined()) {
                let at = operands.len() - from_end;
                (operands[at], offset) = (self.module.constant(constant, true), Mask::CONST_OFFSET);
            }
        }
        let bits = [
            (Optional::BIAS, Mask::BIAS),
            (Optional::LOD, Mask::LOD),
            (Optional::GRADIENTS, Mask::GRAD),
            (Optional::OFFSET, offset),
            (Optional::OFFSETS, Mask::CONST_OFFSETS),
            (Optional::SAMPLE, Mask::SAMPLE),
            (Optional::MIN_LOD, Mask::MIN_LOD),
        ];
        bits.into_iter().filter(|&(operand, _)| optional.contains(operand)).map(|(_, bit)| bit).collect()
    }

    /// The mask for how a texel is read or written. Adds the scope that it may need to `operands`.
    fn texel_operands(
        &mut self,
        inst: &InstData,
        image: ImageType,
        optional: Optional,
        operands: &mut Operands,
    ) -> Mask {
        let (access, version) = (self.func.texel_access(inst.args[0]), self.module.version);
        let mut mask = Mask::NONE;
        if image.dim != Dim::Subpass && self.module.has_memory_model() {
            let coherence = access.coherence.filter(|_| image.storage);
            let seen =
                if inst.op == Op::ImageStore { Mask::MAKE_TEXEL_AVAILABLE } else { Mask::MAKE_TEXEL_VISIBLE };
            mask.set(seen, coherence.is_some());
            mask.set(Mask::NON_PRIVATE_TEXEL, access.is_non_private || coherence.is_some());
            mask.set(Mask::VOLATILE_TEXEL, access.is_volatile);
            operands.extend(coherence.map(|scope| self.memory_scope(scope)));
        }
        let extension = if image.scalar.is_signed() { Mask::SIGN_EXTEND } else { Mask::ZERO_EXTEND };
        mask.set(extension, image.scalar.is_int() && version >= version::SPIRV_1_4);
        let is_non_temporal = access.is_non_temporal || optional.contains(Optional::NON_TEMPORAL);
        mask.set(Mask::NONTEMPORAL, is_non_temporal && version >= version::NON_TEMPORAL_TEXELS);
        mask
    }

    fn require_for_access(&mut self, op: Op, image: ImageType, mask: Mask) {
        let has_no_format = image.format == ImageFormat::Unknown && image.dim != Dim::Subpass;
        let needs = [
            (Capability::StorageImageReadWithoutFormat, op == Op::ImageLoad && has_no_format),
            (Capability::StorageImageWriteWithoutFormat, op == Op::ImageStore && has_no_format),
            (Capability::ImageReadWriteLodAMD, image.storage && mask.contains(Mask::LOD)),
            (
                Capability::ImageGatherBiasLodAMD,
                op == Op::TexGather && mask.intersects(Mask::BIAS | Mask::LOD),
            ),
            (Capability::ImageGatherExtended, mask.intersects(Mask::OFFSET | Mask::CONST_OFFSETS)),
            (Capability::MinLod, mask.contains(Mask::MIN_LOD)),
        ];
        for (capability, _) in needs.into_iter().filter(|&(_, is_needed)| is_needed) {
            self.module.requires.capability(capability);
        }
    }
}

fn opcode(op: Op, optional: Optional) -> Option<Spv> {
    let compares = optional.contains(Optional::COMPARE);
    let is_explicit = optional.intersects(Optional::LOD | Optional::GRADIENTS);
    let (plain, sparse) = match (op, compares, is_explicit) {
        (Op::TexSample, ..) if optional.contains(Optional::PROJECTIVE) => match (compares, is_explicit) {
            (false, false) => (Spv::ImageSampleProjImplicitLod, None),
            (false, true) => (Spv::ImageSampleProjExplicitLod, None),
            (true, false) => (Spv::ImageSampleProjDrefImplicitLod, None),
            (true, true) => (Spv::ImageSampleProjDrefExplicitLod, None),
        },
        (Op::TexSample, false, false) => {
            (Spv::ImageSampleImplicitLod, Some(Spv::ImageSparseSampleImplicitLod))
        }
        (Op::TexSample, false, true) => {
            (Spv::ImageSampleExplicitLod, Some(Spv::ImageSparseSampleExplicitLod))
        }
        (Op::TexSample, true, false) => {
            (Spv::ImageSampleDrefImplicitLod, Some(Spv::ImageSparseSampleDrefImplicitLod))
        }
        (Op::TexSample, true, true) => {
            (Spv::ImageSampleDrefExplicitLod, Some(Spv::ImageSparseSampleDrefExplicitLod))
        }
        (Op::TexGather, false, _) => (Spv::ImageGather, Some(Spv::ImageSparseGather)),
        (Op::TexGather, true, _) => (Spv::ImageDrefGather, Some(Spv::ImageSparseDrefGather)),
        (Op::TexFetch, ..) => (Spv::ImageFetch, Some(Spv::ImageSparseFetch)),
        (Op::ImageLoad, ..) => (Spv::ImageRead, Some(Spv::ImageSparseRead)),
        (Op::ImageStore, ..) => (Spv::ImageWrite, None),
        (Op::TexQueryLod, ..) => (Spv::ImageQueryLod, None),
        (Op::ImageLevels, ..) => (Spv::ImageQueryLevels, None),
        _ => (Spv::ImageQuerySamples, None),
    };
    if optional.contains(Optional::SPARSE) { sparse } else { Some(plain) }
}
