//! The built-in types, variables, constants and functions, as static tables.
//!
//! Nothing here is built at start-up: a name is looked up when a shader uses it, and only the
//! overloads that could fit a call's arguments are spelled out.

mod computed;
mod computed_vendor;
pub(crate) mod constants;
mod functions;
mod hit_objects;
pub(crate) mod legacy;
mod memory;
mod minifloats;
pub(crate) mod overload;
mod parameters;
mod rays;
mod signature;
mod subgroups;
mod texture_table;
mod textures;
pub(crate) mod types;
pub(crate) mod variables;
mod vendor;
mod vendor_textures;

use lanescope_ir::Type;

use crate::dialect::Dialect;
use crate::extension::Extension;
use crate::gate::Gate;
use crate::special::LongVector;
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
    /// They follow from the types of all the arguments. The text shows people their form.
    Computed(&'static Gate, fn(&[&Type]) -> Option<Overload>, &'static str),
}

/// What a texture or image function is shown with until its first argument is known.
const USUAL_IMAGES: &str = "sampler2D sampler2DArray sampler3D samplerCube sampler2DShadow sampler1D sampler2DMS \
    image2D image3D uimage2D image2DMS subpassInput sampler1DShadow sampler1DArray sampler2DArrayShadow \
    sampler1DArrayShadow sampler2DRect sampler2DRectShadow";
/// For how many of those.
const SHOWN_IMAGES: usize = 5;

/// A built-in function of any dialect.
pub(crate) fn function(name: &str) -> Option<Function> {
    let tables = [
        functions::find,
        texture_table::find,
        subgroups::find,
        memory::find,
        rays::find,
        hit_objects::find,
        vendor::find,
        minifloats::find,
        computed::find,
        computed_vendor::find,
        vendor_textures::find,
    ];
    tables.into_iter().find_map(|find| find(name))
}

/// Whether `name` is how `GL_NV_ray_tracing` spelled what is now `current`.
fn is_older_spelling(name: &str, current: &str, dialect: &Dialect) -> bool {
    name.strip_suffix("NV").is_some_and(|stem| current.strip_suffix("EXT") == Some(stem))
        && dialect.has(Extension::NV_ray_tracing)
}

/// One line about a built-in variable.
pub(crate) fn describe_variable(name: &str, dialect: &Dialect) -> Option<&'static str> {
    let old = || legacy::find(name, Some(dialect)).map(|row| row.description);
    variables::find(name, dialect).map(|row| row.description).or_else(old)
}

pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    [
        functions::NAMES,
        texture_table::NAMES,
        subgroups::NAMES,
        memory::NAMES,
        rays::NAMES,
        hit_objects::NAMES,
        vendor::NAMES,
        minifloats::NAMES,
        computed::NAMES,
        computed_vendor::NAMES,
        vendor_textures::NAMES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

impl Function {
    /// The overloads, of any dialect, that arguments of these types might match.
    pub(crate) fn overloads(&self, args: &[&Type], dialect: &Dialect) -> Vec<Overload> {
        let mut overloads = Vec::new();
        match self.overloads {
            Overloads::Listed(_) if let Some(long) = LongVector::among(args) => {
                let models: Vec<_> = args.iter().map(|arg| LongVector::model(arg)).collect();
                overloads = self.overloads(&models.iter().collect::<Vec<_>>(), dialect);
                for Overload { params, result, .. } in &mut overloads {
                    let types = params.iter_mut().map(|param| &mut param.ty).chain([result]);
                    types.for_each(|ty| *ty = long.in_place_of(ty));
                }
            }
            Overloads::Listed(signatures) => {
                signatures.iter().for_each(|signature| signature.instantiate(args, &mut overloads));
            }
            Overloads::OfImage(form) => {
                overloads.extend(args.first().into_iter().flat_map(|ty| form.overloads(ty, dialect)))
            }
            Overloads::Computed(gate, compute, _) => {
                overloads.extend(compute(args).map(|overload| Overload { gate: *gate, ..overload }))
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
            Overloads::Computed(gate, ..) => gate,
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
            Overloads::Computed(.., form) => vec![format!("{name}{form}")],
            Overloads::OfImage(form) => {
                let for_image = |ty: &Type| {
                    let all = form.overloads(ty, dialect).into_iter();
                    let open = all.filter(|overload| overload.gate.is_open(dialect));
                    open.map(|overload| self.describe(name, &overload)).collect::<Vec<_>>()
                };
                let own = args.first().map(|ty| for_image(ty)).filter(|found| !found.is_empty());
                own.unwrap_or_else(|| {
                    let usual = USUAL_IMAGES.split(' ').filter_map(types::find);
                    let usual = usual.filter(|(_, gate)| gate.is_open(dialect)).map(|(ty, _)| for_image(&ty));
                    usual.filter(|found| !found.is_empty()).take(SHOWN_IMAGES).flatten().collect()
                })
            }
        }
    }

    /// One of its overloads, with the names of the parameters.
    pub(crate) fn describe(&self, name: &str, overload: &Overload) -> String {
        let names = match self.overloads {
            Overloads::Listed(_) => parameters::of_function(name, overload.params.len()),
            Overloads::OfImage(_) => parameters::of_image_overload(name, overload),
            Overloads::Computed(..) => Vec::new(),
        };
        overload::describe_with_names(name, &overload.params, &names, &overload.result)
    }
}
