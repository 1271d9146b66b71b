//! GLSL's types.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool,
    Int(u8),
    Uint(u8),
    Float(u8),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// A scalar is a vector of one.
    Vector(Scalar, usize),
    /// Columns, then rows.
    Matrix(Scalar, usize, usize),
    Array(Rc<Type>, usize),
    /// Its members are `m0`, `m1` and so on.
    Struct(String, Rc<[Type]>),
}

pub(super) const BOOL: Type = Type::Vector(Scalar::Bool, 1);
pub(super) const INT: Type = Type::Vector(Scalar::Int(32), 1);
pub(super) const UINT: Type = Type::Vector(Scalar::Uint(32), 1);
pub(super) const FLOAT: Scalar = Scalar::Float(32);

impl Scalar {
    pub(super) fn is_float(self) -> bool {
        matches!(self, Scalar::Float(_))
    }

    pub(super) fn bits(self) -> u8 {
        match self {
            Scalar::Bool => 1,
            Scalar::Int(bits) | Scalar::Uint(bits) | Scalar::Float(bits) => bits,
        }
    }

    /// Its own name, and what comes before `vec` and `mat`.
    fn names(self) -> (String, String) {
        let (name, prefix) = match self {
            Scalar::Bool => ("bool", "b"),
            Scalar::Float(32) => ("float", ""),
            Scalar::Float(64) => ("double", "d"),
            Scalar::Float(_) => ("float", "f"),
            Scalar::Int(_) => ("int", "i"),
            Scalar::Uint(_) => ("uint", "u"),
        };
        match self.bits() {
            bits @ (8 | 16 | 64) if name != "double" => {
                (format!("{name}{bits}_t"), format!("{prefix}{bits}"))
            }
            _ => (name.into(), prefix.into()),
        }
    }
}

impl Type {
    /// Its components, columns, elements or members; none for a scalar.
    pub(super) fn parts(&self) -> Vec<Type> {
        match self {
            Type::Vector(_, 1) => Vec::new(),
            &Type::Vector(scalar, count) => vec![Type::Vector(scalar, 1); count],
            &Type::Matrix(scalar, columns, rows) => vec![Type::Vector(scalar, rows); columns],
            Type::Array(element, length) => vec![Type::clone(element); *length],
            Type::Struct(_, members) => members.to_vec(),
        }
    }

    /// Whether indices, members and a swizzle lead from it to a `wanted`.
    pub(super) fn holds(&self, wanted: &Type) -> bool {
        match (self, wanted) {
            (Type::Vector(scalar, count), Type::Vector(other, fewer)) => scalar == other && fewer <= count,
            _ => self == wanted || self.parts().iter().any(|part| part.holds(wanted)),
        }
    }

    pub(super) fn scalars(&self) -> usize {
        self.parts().iter().map(Type::scalars).sum::<usize>().max(1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Vector(scalar, 1) => f.write_str(&scalar.names().0),
            Type::Vector(scalar, count) => write!(f, "{}vec{count}", scalar.names().1),
            Type::Matrix(scalar, columns, rows) => write!(f, "{}mat{columns}x{rows}", scalar.names().1),
            Type::Struct(name, _) => f.write_str(name),
            Type::Array(element, length) => {
                let element = element.to_string();
                let (base, inner) = element.split_at(element.find('[').unwrap_or(element.len()));
                write!(f, "{base}[{length}]{inner}")
            }
        }
    }
}
