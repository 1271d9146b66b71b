//! Running a shader on the application's resources.

mod argument;
mod images;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use lanescope_ir::interpret::{Stop, first_difference, interpret, print_block};
use lanescope_ir::{Module, Type};
use lanescope_source::Db;

use crate::compile::{Purpose, input, optimised_module};
use crate::error::{Error, Report};
use crate::options::Options;
use crate::shader::Shader;
pub use argument::parse_argument;
pub use images::{ImageSource, encode_png};
pub use lanescope_ir::interpret::{Binding, Dispatch, Filter, Image, Resources, Sampler, Wrap};

/// A shader that is ready to run, at one subgroup size.
pub struct Program<'db> {
    db: &'db dyn Db,
    shader: Shader,
    options: Options,
    module: &'db Module,
    pub subgroup_size: u32,
    /// The type of each descriptor, even of those that the optimiser found no use for.
    declared: OnceCell<BTreeMap<Binding, Type>>,
}

impl<'db> Program<'db> {
    /// Gives the warnings too.
    pub fn new(
        db: &'db dyn Db,
        shader: Shader,
        options: &Options,
    ) -> Result<(Program<'db>, Vec<Report>), Error> {
        let reports = shader.diagnostics(db);
        if reports.iter().any(Report::is_error) {
            return Err(Error::Input(reports));
        }
        let module = optimised_module(db, shader, options, Purpose::Reading)?;
        if module.entry_points.len() != 1 {
            let count = module.entry_points.len();
            return Err(Error::Usage(format!(
                "the module has {count} entry points, so name one to run with `--entry`"
            )));
        }
        let size = options.machine().map_err(Error::Usage)?.size();
        let subgroup_size = size.unwrap_or(Dispatch::default().subgroup_size);
        Ok((
            Program {
                db,
                shader,
                options: options.clone(),
                module,
                subgroup_size,
                declared: OnceCell::new(),
            },
            reports,
        ))
    }

    /// Runs it in the interpreter, and gives the warnings. The dispatch's subgroup size is ignored.
    pub fn interpret(
        &self,
        dispatch: Dispatch,
        resources: &mut Resources,
        print: &mut dyn FnMut(&str),
    ) -> Result<Vec<Report>, Error> {
        let dispatch = Dispatch { subgroup_size: self.subgroup_size, ..dispatch };
        let outcome = interpret(self.module, &self.module.entry_points[0], dispatch, resources, print);
        let resolve = |diagnostic| self.shader.resolve(self.db, diagnostic);
        let warnings = outcome.warnings.into_iter().map(resolve);
        let fault = match outcome.result {
            Ok(()) => return Ok(warnings.collect()),
            Err(Stop::Unbound(message)) => return Err(Error::Usage(message)),
            Err(Stop::Fault(fault)) => fault,
            Err(Stop::OutOfSteps(fault)) => {
                fault.with_note("if it does end, raise the limit with `--max-steps`")
            }
        };
        Err(Error::Input(warnings.chain([resolve(fault)]).collect()))
    }

    fn declared(&self, binding: Binding) -> Option<&Type> {
        let declared = self.declared.get_or_init(|| {
            let module = input(self.db, self.shader, &self.options, None).unwrap_or_default();
            let globals = module.entry_points.iter().flat_map(|entry| module.globals_of(entry));
            // Of two blocks for one buffer, the first is shown.
            globals
                .rev()
                .filter_map(|global| Some((Binding::of(global)?, global.ty.without_arrays().clone())))
                .chain(argument::buffer_blocks(&module))
                .collect()
        });
        declared.get(&Binding { element: 0, ..binding })
    }

    /// Makes an image in the format that the shader declares for it.
    pub fn image(&self, binding: Binding, source: ImageSource<'_>) -> Result<Image, String> {
        images::make(source, self.declared(binding).and_then(Type::as_image))
    }

    /// A line for each member of a buffer.
    pub fn print(&self, binding: Binding, bytes: &[u8]) -> Result<String, String> {
        let block = self.declared(binding).filter(|ty| ty.as_struct().is_some());
        Ok(print_block(block.ok_or_else(|| format!("the shader uses no buffer at {binding}"))?, bytes))
    }

    /// The first thing that two runs from the same resources disagree on, and what each left there.
    pub fn first_difference(&self, [one, other]: [&Resources; 2]) -> Option<(String, [String; 2])> {
        let in_buffers =
            one.buffers.iter().zip(other.buffers.values()).find_map(|((&binding, one), other)| {
                let at = one.iter().zip(other).position(|(a, b)| a != b)?;
                Some(match self.declared(binding).and_then(|block| first_difference(block, [one, other])) {
                    Some(difference) => {
                        (format!("`{}` of the buffer at {binding}", difference.member), difference.values)
                    }
                    None => (
                        format!("byte {at} of the buffer at {binding}"),
                        [one, other].map(|bytes| bytes[at].to_string()),
                    ),
                })
            });
        let in_images = || {
            one.images.iter().zip(other.images.values()).find_map(|((binding, one), other)| {
                let (at, values) = images::first_difference([one, other])?;
                Some((format!("texel {at:?} of the image at {binding}"), values))
            })
        };
        in_buffers.or_else(in_images)
    }
}
