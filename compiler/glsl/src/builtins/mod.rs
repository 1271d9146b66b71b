//! The built-in types, variables, constants and functions, as static tables.
//!
//! Nothing here is built at start-up: a name is looked up when a shader uses it, and only the
//! overloads that could fit a call's arguments are spelled out.

pub(crate) mod constants;
mod functions;
pub(crate) mod overload;
mod signature;
mod subgroups;
mod textures;
pub(crate) mod types;
pub(crate) mod variables;

use lanescope_ir::Type;

use crate::dialect::Dialect;
use overload::Overload;
use signature::Signature;

#[derive(Clone, Copy)]
pub(crate) struct Function {
    /// One line, for people.
    pub description: &'static str,
    overloads: Overloads,
}

#[derive(Clone, Copy)]
enum Overloads {
    Listed(&'static [Signature]),
    /// They follow from the type of the first argument.
    OfImage(&'static textures::Form),
}

/// A built-in function of any dialect.
pub(crate) fn function(name: &str) -> Option<Function> {
    functions::find(name).or_else(|| textures::find(name)).or_else(|| subgroups::find(name))
}

pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    [functions::NAMES, textures::NAMES, subgroups::NAMES].into_iter().flatten().copied()
}

impl Function {
    /// The overloads, of any dialect, that arguments of these types might match.
    pub(crate) fn overloads(&self, args: &[&Type], dialect: &Dialect) -> Vec<Overload> {
        let mut overloads = Vec::new();
        match self.overloads {
            Overloads::Listed(signatures) => {
                signatures.iter().for_each(|signature| signature.instantiate(args, &mut overloads));
            }
            Overloads::OfImage(form) => {
                overloads.extend(args.first().into_iter().flat_map(|ty| form.overloads(ty, dialect)))
            }
        }
        overloads
    }

    /// Whether this dialect has it in some form, and if not, why.
    pub(crate) fn availability(&self, dialect: &Dialect) -> Result<(), String> {
        let gate = match self.overloads {
            Overloads::Listed(signatures) => {
                &signatures
                    .iter()
                    .find(|signature| signature.gate.is_open(dialect))
                    .unwrap_or(&signatures[0])
                    .gate
            }
            Overloads::OfImage(form) => &form.gate,
        };
        if gate.is_open(dialect) { Ok(()) } else { Err(gate.explain(dialect)) }
    }

    /// Its signatures in this dialect, a line each, for a call with these arguments that fits none.
    pub(crate) fn describe_overloads(&self, name: &str, args: &[&Type], dialect: &Dialect) -> Vec<String> {
        match self.overloads {
            Overloads::Listed(signatures) => signatures
                .iter()
                .filter(|signature| signature.gate.is_open(dialect))
                .map(|signature| signature.describe(name))
                .collect(),
            Overloads::OfImage(_) => {
                let open = self
                    .overloads(args, dialect)
                    .into_iter()
                    .filter(|overload| overload.gate.is_open(dialect));
                open.map(|overload| overload::describe(name, &overload.params, &overload.result)).collect()
            }
        }
    }
}
