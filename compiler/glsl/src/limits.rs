//! The limits on what the parser and checker take. `docs/limits.md` lists them for users.

/// Statements, brackets and structures inside one another. SPIR-V allows 1,023 levels of control flow.
pub(crate) const MAX_NESTING: usize = 1000;
/// Operators on one path through an expression, as in a long sum.
pub(crate) const MAX_EXPRESSION_HEIGHT: u16 = 5000;
/// Array dimensions and structures inside one another in a type. SPIR-V allows 255.
pub(crate) const MAX_TYPE_DEPTH: usize = 64;
/// The members of a structure, with those of nested structures counted each time.
pub(crate) const MAX_STRUCT_MEMBERS: usize = 16_383;
/// Scalars in a variable, which keeps every offset within 32 bits.
pub(crate) const MAX_SCALARS: u64 = 1 << 28;
/// Scalars that one constructor or initialiser list builds.
pub(crate) const MAX_CONSTRUCTED_SCALARS: u64 = 1 << 20;
/// SPIR-V's own limit.
pub(crate) const MAX_PARAMETERS: usize = 255;
/// SPIR-V's own limit.
pub(crate) const MAX_CASES: usize = 16_383;
/// Operations in an expression over specialization constants; a larger one is computed at run time.
pub(crate) const MAX_SPEC_OPERATIONS: usize = 4096;
/// The components of a long or a cooperative vector.
pub(crate) const MAX_VECTOR_LENGTH: u64 = 16_384;
