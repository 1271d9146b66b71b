//! The instructions on images.

use lanescope_ir::{Access, ImageOperands as Optional, Imm, Op, ValueDef};
use rspirv::spirv::{ImageOperands as Mask, Op as Spv};

use super::body::{Body, Outcome};
use super::piece::Instruction;
use super::term::Term;

/// In the order of their operands, which is the same in both.
const OPERANDS: [(Mask, Optional); 9] = [
    (Mask::BIAS, Optional::BIAS),
    (Mask::LOD, Optional::LOD),
    (Mask::GRAD, Optional::GRADIENTS),
    (Mask::CONST_OFFSET, Optional::OFFSET),
    (Mask::OFFSET, Optional::OFFSET),
    (Mask::CONST_OFFSETS, Optional::OFFSETS),
    (Mask::SAMPLE, Optional::SAMPLE),
    (Mask::MIN_LOD, Optional::MIN_LOD),
    (Mask::NONTEMPORAL, Optional::NON_TEMPORAL),
];

/// Those of the Vulkan memory model.
const MEMORY_OPERANDS: Mask = Mask::MAKE_TEXEL_AVAILABLE
    .union(Mask::MAKE_TEXEL_VISIBLE)
    .union(Mask::NON_PRIVATE_TEXEL)
    .union(Mask::VOLATILE_TEXEL);

/// The opcode, what the instruction's name implies, and how many operands come before its mask.
fn form(inst: Instruction<'_>) -> Option<(Op, Optional, usize)> {
    let name =
        inst.row.opname.strip_prefix("Image").filter(|_| inst.op as u32 <= Spv::ImageSparseRead as u32)?;
    let words = [("Sparse", Optional::SPARSE), ("Proj", Optional::PROJECTIVE), ("Dref", Optional::COMPARE)];
    let implied: Optional =
        words.into_iter().filter(|(word, _)| name.contains(word)).map(|(_, operand)| operand).collect();
    Some(match name.trim_start_matches("Sparse") {
        "Gather" => (Op::TexGather, implied | Optional::COMPONENT, 3),
        "DrefGather" => (Op::TexGather, implied, 3),
        "Fetch" => (Op::TexFetch, implied, 2),
        "Read" => (Op::ImageLoad, implied, 2),
        "Write" => (Op::ImageStore, implied, 3),
        "QuerySizeLod" => (Op::ImageSize, Optional::LOD, 2),
        "QuerySize" => (Op::ImageSize, implied, 1),
        "QueryLod" => (Op::TexQueryLod, implied, 2),
        "QueryLevels" => (Op::ImageLevels, implied, 1),
        "QuerySamples" => (Op::ImageSamples, implied, 1),
        name if name.starts_with("Sample") => (Op::TexSample, implied, 2 + implied.value_count()),
        _ => return None,
    })
}

impl<'a> Body<'a> {
    pub(super) fn image(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        let mut access = Access::default();
        let (op, imm, ids) = match inst.op {
            Spv::SampledImage => (Op::SampledImage, Imm::None, inst.operands.into()),
            Spv::Image => (Op::ImageOf, Imm::None, inst.operands.into()),
            _ => {
                let (op, implied, fixed) = form(inst)?;
                let mask = Mask::from_bits_retain(inst.operands.get(fixed).copied().unwrap_or(0));
                let given = OPERANDS.into_iter().filter(|&(bit, _)| mask.contains(bit));
                let (known, given) =
                    given.fold((Mask::NONE, Optional::empty()), |all, one| (all.0 | one.0, all.1 | one.1));
                let is_signed = self.data(inst.operands[0]).ok()?.ty().as_image()?.scalar.is_signed();
                // The writer says that again, from the type.
                let redundant = if is_signed { Mask::SIGN_EXTEND } else { Mask::ZERO_EXTEND };
                let is_loaded =
                    self.data(inst.operands[0]).ok()?.producer().is_some_and(|it| it.op == Op::LoadDeref);
                let of_memory = if is_loaded { MEMORY_OPERANDS } else { Mask::NONE };
                // Any other makes the instruction opaque.
                if !(known | redundant | of_memory).contains(mask) {
                    return None;
                }
                let mut ids =
                    [&inst.operands[..fixed], inst.operands.get(fixed + 1..).unwrap_or_default()].concat();
                access.is_volatile = mask.contains(Mask::VOLATILE_TEXEL);
                access.is_non_private = mask.contains(Mask::NON_PRIVATE_TEXEL);
                if mask.intersects(Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE) {
                    access.coherence = Some(self.scope(ids.pop()?).ok()?);
                }
                (op, Imm::Image(implied | given), ids)
            }
        };
        Some(self.all_data(&ids).and_then(|mut args| {
            if access != Access::default() {
                args[0] = self.loaded_with(args[0], access);
            }
            if op == Op::ImageStore {
                self.e.effect(op, imm, &args);
                return Ok(None);
            }
            Ok(Some(self.e.op_with(op, imm, &args, Some(&self.result_type(inst)?))))
        }))
    }

    /// The image again, from a pointer that says how its texels are accessed.
    fn loaded_with(&self, image: Term<'a>, access: Access) -> Term<'a> {
        let Some(load) = image.producer() else { return image };
        let pointer =
            self.e.op_with(Op::DerefAccess, Imm::Access(access), &[self.e.term(load.args[0])], None);
        let (again, mut func) = (pointer.load(), self.e.func.borrow_mut());
        if let ValueDef::Result(inst) = func[again.value].def {
            func[inst].flags = load.flags;
        }
        again
    }
}
