//! The instructions and enumerants that glslang writes and rspirv's grammar does not have yet.

use rspirv::grammar::OperandKind::{self as Kind, IdRef, IdResult, IdResultType, ImageOperands};
use rspirv::grammar::OperandQuantifier::{One, ZeroOrOne};
use rspirv::grammar::{Instruction, LogicalOperand};
use rspirv::spirv::Op as Spv;

pub(crate) const MICROSCALING: &str = "SPV_EXT_ocp_microscaling_types";
const GATHERS: &str = "SPV_QCOM_image_processing3";
const MICROMAPS: &str = "SPV_KHR_opacity_micromap";

const ID: LogicalOperand = LogicalOperand { kind: IdRef, quantifier: One };
const TYPE: LogicalOperand = LogicalOperand { kind: IdResultType, quantifier: One };
const RESULT: LogicalOperand = LogicalOperand { kind: IdResult, quantifier: One };
const IMAGE_OPERANDS: LogicalOperand = LogicalOperand { kind: ImageOperands, quantifier: ZeroOrOne };

const fn row(opname: &'static str, operands: &'static [LogicalOperand]) -> Instruction<'static> {
    Instruction { opname, opcode: Spv::Nop, capabilities: &[], extensions: &[], operands }
}

/// By their numbers. rspirv has no name for them, so each row's `opcode` is `Nop`.
pub(super) static INSTRUCTIONS: [(u32, Instruction<'static>); 2] = [
    (4195, row("BitcastExtractEXT", &[TYPE, RESULT, ID, ID])),
    (4545, row("ImageGatherQCOM", &[TYPE, RESULT, ID, ID, ID, ID, IMAGE_OPERANDS])),
];

pub(crate) struct Enumerant {
    pub kind: Kind,
    pub number: u32,
    pub name: &'static str,
    pub extension: &'static str,
    pub parameters: &'static [LogicalOperand],
}

const fn plain(kind: Kind, number: u32, name: &'static str, extension: &'static str) -> Enumerant {
    Enumerant { kind, number, name, extension, parameters: &[] }
}

pub(super) static ENUMERANTS: &[Enumerant] = &[
    plain(Kind::FPEncoding, 4223, "Float6E2M3EXT", MICROSCALING),
    plain(Kind::FPEncoding, 4224, "Float6E3M2EXT", MICROSCALING),
    plain(Kind::FPEncoding, 4225, "Float4E2M1EXT", MICROSCALING),
    plain(Kind::FPEncoding, 4226, "Float8UnsignedE8M0EXT", MICROSCALING),
    plain(Kind::FPEncoding, 4227, "MXInt8EXT", MICROSCALING),
    plain(Kind::Capability, 4228, "Float6EXT", MICROSCALING),
    plain(Kind::Capability, 4229, "Float4EXT", MICROSCALING),
    plain(Kind::Capability, 4230, "Float8UnsignedE8M0EXT", MICROSCALING),
    plain(Kind::Capability, 4231, "MXInt8EXT", MICROSCALING),
    plain(Kind::Capability, 4232, "BitcastExtractEXT", MICROSCALING),
    plain(Kind::Capability, 4543, "ImageGatherLinearQCOM", GATHERS),
    plain(Kind::Capability, 4544, "ImageGatherExtendedModesQCOM", GATHERS),
    plain(
        Kind::Capability,
        5447,
        "CooperativeMatrixDecodeVectorNV",
        "SPV_NV_cooperative_matrix_decode_vector",
    ),
    plain(Kind::Capability, 6032, "RayTracingOpacityMicromapExecutionModeKHR", MICROMAPS),
    Enumerant { parameters: &[ID], ..plain(Kind::ExecutionMode, 6031, "OpacityMicromapIdKHR", MICROMAPS) },
];

pub(crate) fn enumerant(kind: Kind, number: u32) -> Option<&'static Enumerant> {
    ENUMERANTS.iter().find(|it| (it.kind, it.number) == (kind, number))
}
