//! The intermediate representation: structured, typed SSA.
//!
//! Front ends and back ends meet here and nowhere else. A [`Function`] holds no module-wide index:
//! it owns its types, constants and globals by value and calls others by name, so it can be cached
//! and optimised alone. `docs/ir.md` describes the IR as its text form shows it.

mod access;
mod builder;
mod constant;
mod debug;
mod decoration;
mod eval;
mod expand;
mod expectation;
mod function;
pub mod heap;
mod hint;
mod immediate;
pub mod interface;
pub mod layout;
mod minifloat;
mod module;
mod op;
mod rewrite;
mod sampler;
mod spelling;
mod stage;
pub mod text;
mod types;
mod typing;
mod validate;

pub use access::Access;
pub use builder::Builder;
pub use constant::{Constant, ConstantData, MEASURES, SpecConstant, SpecKind};
pub use debug::{DebugInfo, Home, SourceVariable};
pub use decoration::Decorations;
pub use eval::{Number, evaluate, evaluate_with};
pub use expand::{Expansions, Hardware};
pub use expectation::Expectation;
pub use function::{
    Attributes, CallSite, CallSiteId, Function, Global, InstData, InstFlags, Loc, Region, Value, ValueData,
    ValueDef, Values,
};
pub use hint::{Hint, Hints};
pub use immediate::{AtomicOp, Case, ImageOperands, Imm, Indices, Inst, MemoryOrder, Opaque, OpaqueOperand};
pub use minifloat::Minifloat;
pub use module::{EntryPoint, Mode, Module};
pub use op::{Op, OpClass, Traits};
pub use rewrite::Rewrite;
pub use sampler::{Border, Compare, Filter, Sampler, Wrap};
pub use spelling::NumericName;
pub use stage::{DescriptorIndexing, Stage, TargetEnv, describes_lane, is_lane_mask};
pub use types::{
    ArrayType, Dim, ImageType, Length, Member, OpaqueType, PointerType, Scalar, ScalarKind, Space,
    StructType, Type, TypeOperand,
};
pub use validate::{MAX_NESTING, ValidFunction, validate, validate_function, validate_knowing};

/// The IR names built-in variables, decorations, scopes and the like as SPIR-V does.
pub use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ImageFormat, MemorySemantics, Scope, SourceLanguage,
};

/// A name from the source. A number after a last `.` only makes it unique.
pub type Name = smol_str::SmolStr;

/// A name as applications see it.
pub fn public_name(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, suffix)| suffix.parse::<u32>().is_ok())
        .map_or(name, |(public, _)| public)
}
