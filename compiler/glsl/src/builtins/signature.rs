//! Generic signatures, and the words that the function tables are written in.
//!
//! A signature is generic in one scalar type and one shape. `T` is a scalar or vector of both, `S`
//! the scalar alone, and `B`, `I`, `U` and `F` the shape of `T` with another scalar. Any other type
//! is a string, as GLSL spells it.

use lanescope_ir::{MemorySemantics, Op, Scalar, Scope, Type};
use smallvec::SmallVec;

use super::overload::{Overload, Param, Passing, parameter_list};
use super::parameters;
use crate::emit::ByKind;
use crate::emit::builtins::Lowering;
use crate::extension::Extension::*;
use crate::gate::{Gate, with};
use crate::types::Spelled;

/// Declares `find` and `NAMES` for a table of `"name" "description" { RESULT(PARAMS) for FAMILY, if GATE => LOWERING; }`.
macro_rules! function_table {
    ($($name:literal $description:literal $signatures:tt)*) => {
        pub(super) const NAMES: &[&str] = &[$($name,)*];

        pub(super) fn find(name: &str) -> Option<super::Function> {
            match name {
                $($name => {
                    static SIGNATURES: &[super::signature::Signature] = &super::signature::signatures! $signatures;
                    Some(super::Function { description: $description, overloads: super::Overloads::Listed(SIGNATURES) })
                })*
                _ => None,
            }
        }
    };
}

macro_rules! signatures {
    ($($result:tt($($param:tt),*) $(for $family:expr,)? $(if $gate:expr)? => $lowering:expr;)*) => {
        [$(super::signature::Signature {
            result: super::signature::slot!($result),
            params: &[$(super::signature::slot!($param),)*],
            family: [$($family,)? super::signature::Family::ONE][0],
            gate: [$($gate,)? crate::gate::ALWAYS][0],
            lowering: $lowering,
        },)*]
    };
}

macro_rules! slot {
    ($name:ident) => {
        super::signature::slots::$name
    };
    ($ty:literal) => {
        super::signature::Slot::named($ty, super::overload::Passing::In)
    };
    ([$passing:ident $ty:literal]) => {
        super::signature::Slot::named($ty, super::overload::Passing::$passing)
    };
}

pub(super) use {function_table, signatures, slot};

pub(super) struct Signature {
    pub result: Slot,
    pub params: &'static [Slot],
    pub family: Family,
    pub gate: Gate,
    pub lowering: Lowering,
}

#[derive(Clone, Copy)]
pub(super) struct Slot(Pattern, Passing);

impl Slot {
    pub(super) const fn named(ty: &'static str, passing: Passing) -> Slot {
        Slot(Pattern::Named(ty), passing)
    }
}

#[derive(Clone, Copy)]
enum Pattern {
    Named(&'static str),
    Void,
    Generic,
    Component,
    /// The generic shape, of this scalar.
    Like(Scalar),
    /// The generic type, with a sign.
    Signed,
    Unsigned,
    Fixed(Scalar, u8),
    Matrix,
    Transposed,
    /// A vector with a component for each column.
    Row,
}

pub(super) mod slots {
    use lanescope_ir::{Minifloat, Scalar};

    use super::Passing::*;
    use super::Pattern::*;
    use super::Slot;

    macro_rules! slots {
        ($($name:ident = $pattern:expr, $passing:ident;)*) => { $(pub(in crate::builtins) const $name: Slot = Slot($pattern, $passing);)* };
    }

    slots! {
        VOID = Void, In;
        T = Generic, In;
        S = Component, In;
        M = Matrix, In;
        M_TRANSPOSED = Transposed, In;
        ROW = Row, In;
        B = Like(Scalar::BOOL), In;
        I = Like(Scalar::S32), In;
        U = Like(Scalar::I32), In;
        F = Like(Scalar::F32), In;
        I16 = Like(Scalar::signed(16)), In;
        U16 = Like(Scalar::int(16)), In;
        F16 = Like(Scalar::F16), In;
        I64 = Like(Scalar::signed(64)), In;
        U64 = Like(Scalar::I64), In;
        F64 = Like(Scalar::F64), In;
        I8 = Like(Scalar::signed(8)), In;
        U8 = Like(Scalar::int(8)), In;
        BF16 = Like(Scalar::minifloat(Minifloat::Bf16)), In;
        E5M2 = Like(Scalar::minifloat(Minifloat::E5M2)), In;
        E4M3 = Like(Scalar::minifloat(Minifloat::E4M3)), In;
        E3M2 = Like(Scalar::minifloat(Minifloat::E3M2)), In;
        E2M3 = Like(Scalar::minifloat(Minifloat::E2M3)), In;
        E2M1 = Like(Scalar::minifloat(Minifloat::E2M1)), In;
        UE8M0 = Like(Scalar::minifloat(Minifloat::Ue8m0)), In;
        MXINT8 = Like(Scalar::minifloat(Minifloat::MxInt8)), In;
        SIGNED_T = Signed, In;
        UNSIGNED_T = Unsigned, In;
        OUT_T = Generic, Out;
        OUT_I16 = Like(Scalar::signed(16)), Out;
        OUT_I = Like(Scalar::S32), Out;
        ATOMIC_T = Generic, Atomic;
        INPUT_T = Generic, Interpolant;
        QUERY = Named("rayQueryEXT"), Reference;
        HIT = Named("hitObjectEXT"), Reference;
        HIT_NV = Named("hitObjectNV"), Reference;
        COUNTER = Named("atomic_uint"), Reference;
        SCENE = Named("accelerationStructureEXT"), In;
        PAYLOAD = Fixed(Scalar::S32, 1), Payload;
        CALLABLE = Fixed(Scalar::S32, 1), CallableData;
        ATTRIBUTES = Fixed(Scalar::S32, 1), HitObjectAttributes;
        CONST_BOOL = Fixed(Scalar::BOOL, 1), Constant;
        BOOL = Fixed(Scalar::BOOL, 1), In;
        INT = Fixed(Scalar::S32, 1), In;
        UINT = Fixed(Scalar::I32, 1), In;
        CONST_INT = Fixed(Scalar::S32, 1), Constant;
        CONST_UINT = Fixed(Scalar::I32, 1), Constant;
        VEC2 = Fixed(Scalar::F32, 2), In;
        FLOAT = Fixed(Scalar::F32, 1), In;
        VEC3 = Fixed(Scalar::F32, 3), In;
        VEC4 = Fixed(Scalar::F32, 4), In;
        IVEC2 = Fixed(Scalar::S32, 2), In;
        UVEC2 = Fixed(Scalar::I32, 2), In;
        UVEC4 = Fixed(Scalar::I32, 4), In;
        DOUBLE = Fixed(Scalar::F64, 1), In;
        INT64 = Fixed(Scalar::signed(64), 1), In;
        UINT64 = Fixed(Scalar::I64, 1), In;
        INT16 = Fixed(Scalar::signed(16), 1), In;
        UINT16 = Fixed(Scalar::int(16), 1), In;
        F16VEC2 = Fixed(Scalar::F16, 2), In;
        I16VEC2 = Fixed(Scalar::signed(16), 2), In;
        U16VEC2 = Fixed(Scalar::int(16), 2), In;
        I16VEC4 = Fixed(Scalar::signed(16), 4), In;
        U16VEC4 = Fixed(Scalar::int(16), 4), In;
        I8VEC2 = Fixed(Scalar::signed(8), 2), In;
        U8VEC2 = Fixed(Scalar::int(8), 2), In;
        I8VEC4 = Fixed(Scalar::signed(8), 4), In;
        U8VEC4 = Fixed(Scalar::int(8), 4), In;
    }
}

/// The types that a signature is generic over.
#[derive(Clone, Copy)]
pub(super) struct Family {
    admits: fn(Scalar) -> bool,
    /// As in "`T` is a float scalar or vector".
    name: &'static str,
    /// The least and the most components.
    sizes: (u8, u8),
    is_square: bool,
    /// The dialects that have it for a type, if not all that have the function do.
    needs: fn(Scalar) -> Option<Gate>,
}

impl Family {
    pub(super) const ONE: Family = Family::of("", |scalar| scalar == Scalar::F32);
    pub(super) const FLOAT: Family = Family::of("floating-point", Scalar::is_float);
    /// There are no transcendental functions of doubles.
    pub(super) const SINGLE: Family = Family::of("float", |scalar| scalar.is_float() && scalar.bits <= 32);
    pub(super) const SIGNED: Family = Family::of("signed integer", Scalar::is_signed);
    pub(super) const UNSIGNED: Family =
        Family::of("unsigned integer", |scalar| scalar.is_int() && !scalar.is_signed());
    pub(super) const INTEGER: Family = Family::of("integer", Scalar::is_int);
    pub(super) const WORDS: Family =
        Family::of("integer", |scalar| scalar.is_int() && scalar.bits >= 32).scalars();
    pub(super) const INT: Family = Family::of("int", |scalar| scalar == Scalar::S32);
    pub(super) const UINT: Family = Family::of("uint", |scalar| scalar == Scalar::I32);
    pub(super) const ATOMIC: Family =
        Family::of("numeric", |scalar| scalar.is_float() || scalar.bits >= 32).scalars();
    pub(super) const BOOL: Family = Family::of("bool", Scalar::is_bool);
    pub(super) const BITS: Family = Family::of("integer or bool", |scalar| !scalar.is_fractional());
    pub(super) const NUMBER: Family = Family::of("numeric", |scalar| scalar.is_int() || scalar.is_float());
    pub(super) const ANY: Family = Family::of("numeric or bool", |scalar| scalar.as_minifloat().is_none());

    pub(super) const fn of(name: &'static str, admits: fn(Scalar) -> bool) -> Family {
        Family { admits, name, sizes: (1, 4), is_square: false, needs: |_| None }
    }

    pub(super) const fn sized(self, least: u8, most: u8) -> Family {
        Family { sizes: (least, most), ..self }
    }

    pub(super) const fn scalars(self) -> Family {
        self.sized(1, 1)
    }

    pub(super) const fn vectors(self) -> Family {
        self.sized(2, 4)
    }

    pub(super) const fn long_vectors(self) -> Family {
        self.sized(5, u8::MAX)
    }

    pub(super) const fn square(self) -> Family {
        Family { is_square: true, ..self }
    }

    pub(super) const fn across_lanes(self) -> Family {
        self.needing(extended_subgroup_gate)
    }

    pub(super) const fn needing(self, needs: fn(Scalar) -> Option<Gate>) -> Family {
        Family { needs, ..self }
    }
}

pub(super) const fn op(op: Op) -> Lowering {
    Lowering::Direct(ByKind::all(op))
}

/// Every kind of memory that a shader can write.
pub(super) const ALL_MEMORY: MemorySemantics = MemorySemantics::UNIFORM_MEMORY
    .union(MemorySemantics::WORKGROUP_MEMORY)
    .union(MemorySemantics::IMAGE_MEMORY);

pub(super) const fn memory_barrier(scope: Scope, memory: MemorySemantics) -> Lowering {
    Lowering::Barrier(None, scope, memory)
}

impl Pattern {
    fn instantiate(self, scalar: Scalar, columns: u8, rows: u8) -> Type {
        match self {
            Pattern::Named(text) => super::types::parse(text),
            Pattern::Void => Type::Void,
            Pattern::Generic => Type::vector(scalar, rows),
            Pattern::Component => Type::Scalar(scalar),
            Pattern::Like(other) => Type::vector(other, rows),
            Pattern::Signed => Type::vector(Scalar::signed(scalar.bits), rows),
            Pattern::Unsigned => Type::vector(scalar.signless(), rows),
            Pattern::Fixed(other, count) => Type::vector(other, count),
            Pattern::Matrix => Type::Matrix { scalar, columns, rows },
            Pattern::Transposed => Type::Matrix { scalar, columns: rows, rows: columns },
            Pattern::Row => Type::vector(scalar, columns),
        }
    }

    fn describe(self) -> String {
        match self {
            Pattern::Generic => "T".into(),
            Pattern::Component => "scalar of T".into(),
            Pattern::Signed => "signed T".into(),
            Pattern::Unsigned => "unsigned T".into(),
            Pattern::Like(scalar) => format!("T of {}", Spelled(&Type::Scalar(scalar))),
            Pattern::Matrix | Pattern::Transposed => "matrix".into(),
            Pattern::Row => "vector".into(),
            Pattern::Void | Pattern::Fixed(..) | Pattern::Named(_) => {
                Spelled(&self.instantiate(Scalar::F32, 1, 1)).to_string()
            }
        }
    }
}

impl Signature {
    /// The columns and rows that the arguments ask for. No conversion changes a shape.
    fn shape(&self, args: &[&Type]) -> Option<(u8, u8)> {
        let (mut columns, mut rows) = (None, None);
        for (slot, arg) in self.params.iter().zip(args) {
            match (slot.0, *arg) {
                (Pattern::Generic | Pattern::Like(_), _) => _ = rows.get_or_insert(arg.as_vector()?.1),
                (Pattern::Matrix, &Type::Matrix { columns: c, rows: r, .. }) => {
                    (columns, rows) = (Some(c), Some(r))
                }
                (Pattern::Row, &Type::Vector(_, count)) => columns = Some(count),
                (Pattern::Matrix | Pattern::Row, _) => return None,
                _ => {}
            }
        }
        let (columns, rows) = (columns.unwrap_or(1), rows.unwrap_or(1));
        // What takes the longest ordinary vectors takes long ones too, but for the functions of matrices.
        let fits = (self.family.sizes.0..=self.family.sizes.1)
            .contains(&rows.min(self.family.sizes.0.max(4)))
            && (columns == 1 || rows.max(columns) <= 4)
            && (!self.family.is_square || columns == rows);
        (fits && args.len() == self.params.len()).then_some((columns, rows))
    }

    /// Adds an overload for each 32-bit type, and for each other that the arguments could lead to.
    pub(super) fn instantiate(&self, args: &[&Type], overloads: &mut Vec<Overload>) {
        let Some((columns, rows)) = self.shape(args) else { return };
        let mut scalars =
            SmallVec::<[Scalar; 8]>::from_slice(&[Scalar::F32, Scalar::S32, Scalar::I32, Scalar::BOOL]);
        for scalar in args.iter().filter_map(|arg| arg.scalar()).filter(|scalar| scalar.bits != 32) {
            scalars.extend([scalar, if scalar.bits == 64 { Scalar::F64 } else { scalar }]);
        }
        for (n, &scalar) in scalars.iter().enumerate() {
            if !(self.family.admits)(scalar) || scalars[..n].contains(&scalar) {
                continue;
            }
            let ty = |slot: &Slot| slot.0.instantiate(scalar, columns, rows);
            overloads.push(Overload {
                params: self.params.iter().map(|slot| Param::new(ty(slot), slot.1)).collect(),
                result: ty(&self.result),
                lowering: self.lowering.clone(),
                gate: (self.family.needs)(scalar).unwrap_or(self.gate),
            });
        }
    }

    pub(super) fn describe(&self, name: &str) -> String {
        let types = self.params.iter().map(|slot| format!("{}{}", slot.1.prefix(), slot.0.describe()));
        let params = parameter_list(types, &parameters::of_function(name, self.params.len()));
        let signature = format!("{} {name}({params})", self.result.0.describe());
        let shapes = match self.family.sizes {
            (1, 1) => "scalar".into(),
            (1, _) => "scalar or vector".into(),
            (5.., _) => "long vector".into(),
            (least, most) if least == most => format!("vector of {least}"),
            _ => "vector".into(),
        };
        if self.params.iter().any(|slot| matches!(slot.0, Pattern::Generic | Pattern::Component)) {
            format!("{signature}, where T is any {} {shapes}", self.family.name)
        } else {
            signature
        }
    }
}

fn extended_subgroup_gate(scalar: Scalar) -> Option<Gate> {
    match (scalar.is_float(), scalar.bits) {
        (true, 16) => Some(with(&[EXT_shader_subgroup_extended_types_float16])),
        (false, 8) => Some(with(&[EXT_shader_subgroup_extended_types_int8])),
        (false, 16) => Some(with(&[EXT_shader_subgroup_extended_types_int16])),
        (false, 64) => Some(with(&[EXT_shader_subgroup_extended_types_int64])),
        _ => None,
    }
}
