//! The enumerants and masks among operands: their names, and the operands that follow them.

use std::sync::LazyLock;

use bitflags::Flags;
use rspirv::binary::Disassemble;
use rspirv::dr::Operand;
use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind as Kind};
use rspirv::spirv;
use rustc_hash::FxHashSet;

use super::newer;

const VENDORS: [&str; 6] = ["KHR", "EXT", "NV", "ARM", "INTEL", "ALTERA"];
/// Every enumerant is below this.
const ENUMERANT_BOUND: u32 = 1 << 13;

macro_rules! kinds {
    (values: $($value:ident)*; masks: $($mask:ident)*) => {
        /// `None` for a kind that is no enumeration, and `Some(None)` for a word that it lacks.
        fn decode(kind: Kind, word: u32) -> Option<Option<Operand>> {
            match kind {
                $(Kind::$value => Some(spirv::$value::from_u32(word).map(Operand::$value)),)*
                $(Kind::$mask => Some(spirv::$mask::from_bits(word).map(Operand::$mask)),)*
                _ => None,
            }
        }

        /// The rspirv name of each bit of a mask, and of no bits.
        fn flags(kind: Kind) -> Option<Vec<(&'static str, u32)>> {
            match kind {
                $(Kind::$mask => Some(spirv::$mask::FLAGS.iter().map(|it| (it.name(), it.value().bits())).collect()),)*
                _ => None,
            }
        }

        fn value_named(kind: Kind, name: &str) -> Option<u32> {
            match kind {
                $(Kind::$value => name.parse::<spirv::$value>().ok().map(|value| value as u32),)*
                _ => None,
            }
        }
    };
}

kinds! {
    values: AccessQualifier AddressingModel BuiltIn Capability Decoration Dim ExecutionMode ExecutionModel
        FPDenormMode FPEncoding FPOperationMode FPRoundingMode FunctionParameterAttribute GroupOperation
        HostAccessQualifier ImageFormat InitializationModeQualifier LinkageType LoadCacheControl MemoryModel
        NamedMaximumNumberOfRegisters PackedVectorFormat SamplerAddressingMode SamplerFilterMode SourceLanguage
        StorageClass StoreCacheControl;
    masks: CooperativeMatrixOperands CooperativeMatrixReduce FPFastMathMode FunctionControl ImageOperands
        LoopControl MatrixMultiplyAccumulateOperands MemoryAccess RawAccessChainOperands SelectionControl
        TensorAddressingOperands TensorOperands
}

/// The operands that follow this one.
pub(super) fn parameters(kind: Kind, word: u32) -> Result<Vec<LogicalOperand>, String> {
    let unknown = || format!("the {kind:?} {word} is not supported");
    let parameters = match decode(kind, word) {
        None => return Ok(Vec::new()),
        Some(Some(operand)) => operand.additional_operands(),
        // A second decoding function follows the first.
        Some(None) if kind == Kind::TensorAddressingOperands && word >> 2 == 1 => {
            let id =
                LogicalOperand { kind: Kind::IdRef, quantifier: rspirv::grammar::OperandQuantifier::One };
            return Ok(vec![id; word.count_ones() as usize]);
        }
        Some(None) => return Ok(newer::enumerant(kind, word).ok_or_else(unknown)?.parameters.into()),
    };
    if parameters.len() < 2 || flags(kind).is_none() {
        return Ok(parameters);
    }
    // They come in the order of their bits, which is not rspirv's.
    let bits = (0..32).map(|bit| word & 1 << bit);
    Ok(bits.filter_map(|bit| decode(kind, bit)?).flat_map(|operand| operand.additional_operands()).collect())
}

/// As the assembly spells it.
pub(crate) fn name(kind: Kind, word: u32) -> Option<String> {
    let Some(operand) = decode(kind, word)? else { return Some(newer::enumerant(kind, word)?.name.into()) };
    let is_spelled_by_rspirv =
        matches!(kind, Kind::FPFastMathMode | Kind::FunctionControl | Kind::LoopControl | Kind::MemoryAccess);
    let Some(flags) = flags(kind).filter(|_| !is_spelled_by_rspirv) else {
        return Some(operand.disassemble());
    };
    let present = flags.iter().filter(|&&(_, bits)| if word == 0 { bits == 0 } else { word & bits != 0 });
    let names: Vec<_> = present.map(|(name, _)| camel_case(name)).collect();
    Some(if names.is_empty() { "None".into() } else { names.join("|") })
}

fn camel_case(name: &str) -> String {
    let word = |word: &str| match word.split_at_checked(1) {
        Some((first, rest)) if !VENDORS.contains(&word) => format!("{first}{}", rest.to_ascii_lowercase()),
        _ => word.into(),
    };
    name.split('_').map(word).collect()
}

pub(crate) fn parse(kind: Kind, text: &str) -> Option<u32> {
    let Some(flags) = flags(kind) else {
        let newer = || Some(newer::ENUMERANTS.iter().find(|it| (it.kind, it.name) == (kind, text))?.number);
        return value_named(kind, text).or_else(|| value_named(kind, &format!("Dim{text}"))).or_else(newer);
    };
    let without_vendor = |name: &str| {
        let name = name.replace('_', "").to_ascii_uppercase();
        VENDORS.iter().find_map(|vendor| name.strip_suffix(vendor)).unwrap_or(&name).to_owned()
    };
    let bit = |name: &str| flags.iter().find(|flag| without_vendor(flag.0) == without_vendor(name));
    text.split('|').try_fold(0, |mask, name| Some(mask | if name == "None" { 0 } else { bit(name)?.1 }))
}

/// Whether any instruction or enumerant of the grammar belongs to an extension.
pub(crate) fn mentions_extension(name: &str) -> bool {
    static MENTIONED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let kinds =
            [Kind::Capability, Kind::Decoration, Kind::StorageClass, Kind::ExecutionMode, Kind::BuiltIn];
        let operands = kinds
            .into_iter()
            .flat_map(|kind| (0..ENUMERANT_BOUND).filter_map(move |word| decode(kind, word)?));
        let of_instructions = INSTRUCTION_TABLE.iter().flat_map(|row| row.extensions).copied();
        operands.flat_map(|operand| operand.required_extensions()).chain(of_instructions).collect()
    });
    MENTIONED.contains(name) || newer::ENUMERANTS.iter().any(|it| it.extension == name)
}
