//! The names that GLSL has for numeric types. Values are shown in those, whatever their source language.

use std::fmt::{self, Display};

use crate::minifloat::Minifloat;
use crate::types::{Scalar, ScalarKind, Type};

/// Shows a scalar, vector or matrix type, and nothing for any other.
pub struct NumericName<'a>(pub &'a Type);

impl Display for NumericName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self.0 {
            Type::Scalar(scalar) => write_scalar(scalar, f),
            Type::Vector(scalar, count @ 5..) => {
                write!(f, "vector<{}, {count}>", NumericName(&Type::Scalar(scalar)))
            }
            Type::Vector(scalar, count) => write!(f, "{}vec{count}", scalar.glsl_prefix()),
            Type::Matrix { scalar, columns, rows } if columns == rows => {
                write!(f, "{}mat{columns}", scalar.glsl_prefix())
            }
            Type::Matrix { scalar, columns, rows } => {
                write!(f, "{}mat{columns}x{rows}", scalar.glsl_prefix())
            }
            _ => Ok(()),
        }
    }
}

fn write_scalar(scalar: Scalar, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let name = match scalar.kind {
        ScalarKind::Bool => return f.write_str("bool"),
        ScalarKind::Address => return f.write_str("buffer reference"),
        ScalarKind::Minifloat(Minifloat::Bf16) => "bfloat",
        ScalarKind::Minifloat(format) => return write!(f, "float{}_t", format.name()),
        ScalarKind::Float if scalar.bits == 64 => return f.write_str("double"),
        ScalarKind::Float => "float",
        ScalarKind::SignedInt => "int",
        ScalarKind::Int => "uint",
    };
    if scalar.bits == 32 { f.write_str(name) } else { write!(f, "{name}{}_t", scalar.bits) }
}

impl Scalar {
    /// What goes before `vec`, `mat` or `sampler`.
    pub fn glsl_prefix(self) -> String {
        match (self.kind, self.bits) {
            (ScalarKind::Bool, _) => "b".into(),
            (ScalarKind::Minifloat(Minifloat::Bf16), _) => "bf16".into(),
            (ScalarKind::Minifloat(format), _) => format!("f{}", format.name()),
            (ScalarKind::Float, 32) => String::new(),
            (ScalarKind::Float, 64) => "d".into(),
            (ScalarKind::Float, bits) => format!("f{bits}"),
            (ScalarKind::SignedInt, 32) => "i".into(),
            (ScalarKind::SignedInt, bits) => format!("i{bits}"),
            (ScalarKind::Int, 32) => "u".into(),
            (ScalarKind::Int | ScalarKind::Address, bits) => format!("u{bits}"),
        }
    }
}
