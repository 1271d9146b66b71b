//! One overload of a function, and the choice among several. User functions share both.

use lanescope_ir::Type;
use smallvec::SmallVec;

use crate::dialect::Dialect;
use crate::emit::builtins::Lowering;
use crate::gate::Gate;
use crate::syntax::keywords::Words;
use crate::types::{Spelled, converts, converts_better};

pub(crate) struct Overload {
    pub params: SmallVec<[Param; 4]>,
    pub result: Type,
    pub lowering: Lowering,
    pub gate: Gate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    pub ty: Type,
    pub passing: Passing,
    /// Its qualifiers. An image argument may have no memory qualifier that these lack.
    pub words: Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    In,
    /// `In`, and a constant expression.
    Constant,
    Out,
    InOut,
    /// A pointer to the argument itself, which is in a buffer, is shared or is an image.
    Atomic,
    /// A pointer to the argument itself, which is an input.
    Interpolant,
    /// A pointer to the argument itself, wherever it is.
    Reference,
    /// A constant location, which stands for a pointer to the variable of this kind that has it.
    Payload,
    CallableData,
    HitObjectAttributes,
}

impl Param {
    pub(crate) fn new(ty: Type, passing: Passing) -> Param {
        Param { ty, passing, words: Words::empty() }
    }

    fn accepts(&self, arg: &Type, dialect: &Dialect) -> bool {
        match self.passing {
            Passing::In | Passing::Constant => converts(arg, &self.ty, dialect),
            Passing::Payload | Passing::CallableData | Passing::HitObjectAttributes => {
                converts(arg, &self.ty, dialect)
            }
            Passing::Out => converts(&self.ty, arg, dialect),
            Passing::InOut | Passing::Atomic | Passing::Interpolant | Passing::Reference => *arg == self.ty,
        }
    }

    fn is_better_than(&self, other: &Param, arg: &Type) -> bool {
        match (arg.scalar(), self.ty.scalar(), other.ty.scalar()) {
            (Some(from), Some(to), Some(other)) => converts_better(from, to, other),
            _ => false,
        }
    }
}

impl Passing {
    /// What goes before a parameter's type.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Passing::In | Passing::Interpolant | Passing::Reference => "",
            Passing::Constant | Passing::Payload | Passing::CallableData | Passing::HitObjectAttributes => {
                "const "
            }
            Passing::Out => "out ",
            Passing::InOut | Passing::Atomic => "inout ",
        }
    }
}

pub(crate) fn accepts(params: &[Param], args: &[&Type], dialect: &Dialect) -> bool {
    params.len() == args.len() && params.iter().zip(args).all(|(param, arg)| param.accepts(arg, dialect))
}

/// Among parameter lists that all accept the arguments, the one that is no worse than any other
/// for any argument, and better for one.
pub(crate) fn best(candidates: &[&[Param]], args: &[&Type]) -> Option<usize> {
    let is_exact = |params: &&[Param]| params.iter().zip(args).all(|(param, arg)| param.ty == **arg);
    let wins_somewhere =
        |one: &[Param], other: &[Param]| (0..args.len()).any(|n| one[n].is_better_than(&other[n], args[n]));
    let beats = |one: &[Param], other: &[Param]| {
        one == other || (wins_somewhere(one, other) && !wins_somewhere(other, one))
    };
    (candidates.iter().position(is_exact))
        .or_else(|| candidates.iter().position(|one| candidates.iter().all(|other| beats(one, other))))
}

pub(crate) fn describe(name: &str, params: &[Param], result: &Type) -> String {
    describe_with_names(name, params, &[], result)
}

pub(super) fn describe_with_names(name: &str, params: &[Param], names: &[&str], result: &Type) -> String {
    let types = params.iter().map(|param| format!("{}{}", param.passing.prefix(), Spelled(&param.ty)));
    format!("{} {name}({})", Spelled(result), parameter_list(types, names))
}

/// Each type with its name, as far as there are names.
pub(super) fn parameter_list(types: impl Iterator<Item = String>, names: &[&str]) -> String {
    let named = |(index, ty): (usize, String)| match names.get(index) {
        Some(name) => format!("{ty} {name}"),
        None => ty,
    };
    types.enumerate().map(named).collect::<Vec<_>>().join(", ")
}
