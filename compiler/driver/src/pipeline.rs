//! From a shader's IR, through the passes, to a module that is ready for its purpose.
//!
//! What leaves here has been validated, in release builds too, so no back end sees a pass's mistake.

use std::ops::ControlFlow;
use std::sync::Arc;

use lanescope_ir::{
    Constant, Decoration, Function, Global, Module, Name, Scalar, Space, ValidFunction, validate_function,
    validate_knowing,
};
use lanescope_passes::lower::{invert_y, prefer_numbers, split_uniform_samplers};
use lanescope_passes::optimise::specialize;
use lanescope_passes::pipeline::{self, Observer};
use lanescope_source::{Code, Db, Diagnostic};

use crate::error::{Error, unknown};
use crate::options::{Conventions, Options};
use crate::shader::Shader;
use crate::target::Target;

/// Why there is no module. It holds no positions, so it can be cached.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Failure {
    Input(Vec<Diagnostic>),
    Usage(String),
}

impl Failure {
    fn into_error(self, db: &dyn Db, shader: Shader) -> Error {
        match self {
            Failure::Input(errors) => shader.failure(db, errors),
            Failure::Usage(message) => Error::Usage(message),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure::Input(vec![error])
    }
}

/// Who the IR is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A person, who is better off without the target's last rearrangements.
    Reading,
    /// The SPIR-V writer, which has rules for control flow.
    Spirv,
    /// The interpreter, which takes any IR.
    Interpreted,
    /// The CPU's code generator, which takes no calls.
    Native,
    /// A GPU's printer, which takes neither calls nor open specialization constants.
    Gpu,
    /// A debugger or a checked run, for which no pass may change what the source does or hide a fault.
    AsWritten,
}

pub(crate) fn pipeline_options(options: &Options, purpose: Purpose) -> Result<pipeline::Options, String> {
    Ok(pipeline::Options {
        optimise: options.optimise,
        structure_for_spirv: purpose == Purpose::Spirv,
        inline_all: matches!(purpose, Purpose::Native | Purpose::Gpu),
        is_for_a_driver: purpose != Purpose::Native
            && matches!(options.target, Target::Spirv | Target::Text(_) | Target::Driver(_)),
        machine: if purpose == Purpose::Spirv { options.promised_machine()? } else { options.machine()? },
        ..pipeline::Options::default()
    })
}

/// The whole shader after the passes.
pub fn optimised_module<'db>(
    db: &'db dyn Db,
    shader: Shader,
    options: &Options,
    purpose: Purpose,
) -> Result<&'db Module, Error> {
    cached_module(db, shader, options.clone(), purpose)
        .as_ref()
        .map_err(|failure| failure.clone().into_error(db, shader))
}

#[salsa::tracked(no_eq, lru = 16)]
fn cached_module(db: &dyn Db, shader: Shader, options: Options, purpose: Purpose) -> Result<Module, Failure> {
    let is_as_written = purpose == Purpose::AsWritten;
    let mut module = if is_as_written { as_written } else { prepared_module }(db, shader, &options)?;
    if !matches!(purpose, Purpose::Reading | Purpose::Spirv) {
        split_uniform_samplers(&mut module)?;
    }
    match is_as_written {
        true => Ok(checked(db, shader, &options, module)?),
        false => through_passes(db, shader, &options, purpose, module),
    }
}

/// As [`optimised_module`], for a module that a tool has made from the shader's.
pub fn optimise(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    purpose: Purpose,
    module: Module,
) -> Result<Module, Error> {
    let outcome =
        checked(db, shader, options, module).map_err(Failure::from).and_then(|module| match purpose {
            Purpose::AsWritten => Ok(module),
            _ => through_passes(db, shader, options, purpose, module),
        });
    outcome.map_err(|failure| failure.into_error(db, shader))
}

fn through_passes(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    purpose: Purpose,
    mut module: Module,
) -> Result<Module, Failure> {
    let passes = pipeline_options(options, purpose).map_err(Failure::Usage)?;
    if purpose == Purpose::Gpu {
        specialize(&mut module, &|_, default| Some(default.clone()))?;
    }
    let _span =
        tracing::debug_span!("passes", file = %shader.root(db).path(db).display(), ?purpose).entered();
    pipeline::run_observed(&mut module, &passes, &mut |_| unless_cancelled(db))?;
    if options.conventions.drops_unused_resources {
        module
            .entry_points
            .iter_mut()
            .for_each(|entry| entry.interface.retain(|it| it.space == Space::Output));
    }
    Ok(checked(db, shader, options, module)?)
}

fn checked(db: &dyn Db, shader: Shader, options: &Options, module: Module) -> Result<Module, Diagnostic> {
    let _span = tracing::debug_span!("validation").entered();
    // Without optimisation most functions are still the front end's own.
    let known = |func: &Arc<Function>| {
        let original = (!options.optimise).then(|| shader.tracked_function(db, &func.name)).flatten()?;
        Arc::ptr_eq(original, func)
            .then(|| valid_as_lowered(db, shader, func.name.clone()).as_ref())
            .flatten()
    };
    validate_knowing(&module, known).map_err(internal_error)?;
    Ok(module)
}

#[salsa::tracked]
pub(crate) fn valid_as_lowered(db: &dyn Db, shader: Shader, symbol: Name) -> Option<ValidFunction> {
    ValidFunction::of(shader.tracked_function(db, &symbol)?).ok()
}

/// One function, optimised and lowered with its calls kept.
pub(crate) fn function_alone<'db>(
    db: &'db dyn Db,
    shader: Shader,
    options: &Options,
    symbol: &str,
    purpose: Purpose,
) -> Result<&'db Arc<Function>, Error> {
    let cached = cached_function(db, shader, options.clone(), symbol.into(), purpose);
    let function = cached.as_ref().map_err(|failure| failure.clone().into_error(db, shader))?;
    function.as_ref().ok_or_else(|| shader.no_function(db, symbol))
}

/// It depends on that function's own IR and on nothing else of the shader.
#[salsa::tracked(no_eq, lru = 256)]
fn cached_function(
    db: &dyn Db,
    shader: Shader,
    options: Options,
    symbol: Name,
    purpose: Purpose,
) -> Result<Option<Arc<Function>>, Failure> {
    let passes = pipeline_options(&options, purpose).map_err(Failure::Usage)?;
    let Some(function) = shader.tracked_function(db, &symbol) else { return Ok(None) };
    let function = module_of(function.clone(), &options)?.functions[0].clone();
    let function = pipeline::run_alone(function, &passes, &mut |_| unless_cancelled(db))?;
    validate_function(&function).map_err(internal_error)?;
    Ok(Some(function))
}

fn unless_cancelled(db: &dyn Db) -> ControlFlow<()> {
    db.unwind_if_revision_cancelled();
    ControlFlow::Continue(())
}

fn internal_error(fault: Diagnostic) -> Diagnostic {
    let message = format!("internal compiler error: the IR is invalid after the passes: {}", fault.message);
    Diagnostic { code: Code::Internal, message, ..fault }
        .with_note("this is a fault in lanescope, which `-O0` may avoid")
}

/// What the pipeline starts from: one function, or else the whole shader.
pub fn input(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
) -> Result<Module, Error> {
    let module = match function {
        Some(symbol) => module_of(shader.require_function(db, symbol)?, options),
        None => prepared_module(db, shader, options),
    };
    module.map_err(|failure| failure.into_error(db, shader))
}

/// Runs the passes on what [`input`] gave, for as long as `observer` lets it. This is for views of the steps
/// between, and is not cached.
pub(crate) fn run_passes(
    db: &dyn Db,
    shader: Shader,
    module: &mut Module,
    passes: &pipeline::Options,
    is_alone: bool,
    observer: Observer<'_>,
) -> Result<(), Error> {
    let mut observer = |step: pipeline::Step<'_>| {
        db.unwind_if_revision_cancelled();
        observer(step)
    };
    let outcome = match is_alone {
        true => pipeline::run_alone(module.functions[0].clone(), passes, &mut observer)
            .map(|function| module.add_function(function)),
        false => pipeline::run_observed(module, passes, &mut observer),
    };
    outcome.map_err(|error| shader.failure(db, [error]))
}

/// A module that holds just one function.
fn module_of(function: Arc<Function>, options: &Options) -> Result<Module, Failure> {
    let mut module = Module::default();
    module.add_function(function);
    with_specializations(module, options)
}

/// Here `--entry` may name a function that is no entry point, such as a test.
fn as_written(db: &dyn Db, shader: Shader, options: &Options) -> Result<Module, Failure> {
    let other = options.entry.as_ref().filter(|name| !shader.is_entry_point(db, name));
    match other.and_then(|name| shader.module_for_function(db, name)) {
        Some(module) => with_specializations(module.map_err(Failure::Input)?, options),
        None => prepared_module(db, shader, options),
    }
}

fn prepared_module(db: &dyn Db, shader: Shader, options: &Options) -> Result<Module, Failure> {
    let mut module = shader.module(db).map_err(Failure::Input)?.into_owned();
    if let Some(wanted) = &options.entry {
        if module.entry_points.iter().all(|entry| entry.name != wanted) {
            return Err(Failure::Usage(unknown(
                "entry point",
                wanted,
                module.entry_points.iter().map(|entry| &entry.name),
            )));
        }
        module.entry_points.retain(|entry| entry.name == wanted);
        // Several stages may share one name.
        if module.entry_points.iter().any(|entry| Some(entry.stage) == options.source.stage) {
            module.entry_points.retain(|entry| Some(entry.stage) == options.source.stage);
        }
    }
    follow_conventions(db, shader, &mut module, &options.conventions)?;
    with_specializations(module, options)
}

fn follow_conventions(
    db: &dyn Db,
    shader: Shader,
    module: &mut Module,
    conventions: &Conventions,
) -> Result<(), Failure> {
    if let Some(numbering) = &conventions.numbering {
        let lack = |(global, span): (Arc<Global>, _)| {
            let word = if numbering.lack(&global)? == Decoration::Binding { "binding" } else { "location" };
            let message = format!("in SPIR-V, `{}` needs `layout({word} = ...)`", global.name);
            Some(Diagnostic::error(Code::MissingLayout, span, message))
        };
        let errors: Vec<_> =
            shader.interface(db, 0).into_iter().flat_map(|it| it.globals).filter_map(lack).collect();
        if !errors.is_empty() {
            return Err(Failure::Input(errors));
        }
        numbering.apply(module);
    }
    if conventions.inverts_y {
        invert_y(module);
    }
    if conventions.prefers_numbers {
        module.functions.values_mut().for_each(|func| prefer_numbers(Arc::make_mut(func)));
    }
    if let Some(name) = &conventions.entry_name {
        module.entry_points.iter_mut().for_each(|entry| entry.name = name.into());
    }
    Ok(())
}

/// Gives a module the values that the options have for specialization constants.
pub fn specialized(module: Module, options: &Options) -> Option<Module> {
    with_specializations(module, options).ok()
}

fn with_specializations(mut module: Module, options: &Options) -> Result<Module, Failure> {
    if options.specializations.is_empty() {
        return Ok(module);
    }
    let misfit = std::cell::Cell::new(None);
    let value_of = |id, default: &Constant| {
        let (_, text) = options.specializations.iter().rfind(|(given, _)| *given == id)?;
        let bits = parse_scalar(text, default.ty().scalar()?);
        if bits.is_none() {
            misfit.set(Some(format!("`{text}` is not a value for the specialization constant {id}")));
        }
        Some(Constant::splat(default.ty(), bits?))
    };
    let outcome = specialize(&mut module, &value_of);
    match misfit.take() {
        Some(message) => Err(Failure::Usage(message)),
        // A function alone is no valid module, as its callees are missing.
        None if module.entry_points.is_empty() => Ok(module),
        None => Ok(outcome.map(|_| module)?),
    }
}

/// The bits of a value as the command line gives it.
pub fn parse_scalar(text: &str, scalar: Scalar) -> Option<u64> {
    match text {
        _ if scalar.is_float() => text.parse().ok().map(|value| scalar.encode_float(value)),
        "true" | "false" => scalar.is_bool().then_some((text == "true").into()),
        _ => {
            let value = text
                .strip_prefix("0x")
                .map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16))
                .ok()?;
            let least = if scalar.is_bool() { 0 } else { -1 << (scalar.bits - 1) };
            (least..=scalar.mask().into()).contains(&value).then_some(value as u64)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use lanescope_source::Contents;

    use super::{Options, Purpose, Shader, checked};
    use crate::database::Database;

    /// Only a faulty pass gives invalid IR, so this takes a callee out of a module by hand.
    #[test]
    fn invalid_ir_is_an_internal_error_and_reaches_no_back_end() {
        let (mut db, path) = (Database::default(), Path::new("/nonexistent/a.comp"));
        db.set_contents(
            path,
            Contents::from_text("#version 450\nvoid helper() {}\nvoid main() { helper(); }"),
        );
        let shader = Shader::load(&db, db.file(path), &Default::default());
        let options = Options { optimise: false, ..Options::default() };
        let mut module = super::optimised_module(&db, shader, &options, Purpose::Spirv).unwrap().clone();
        module.functions.shift_remove("helper").unwrap();
        let fault = checked(&db, shader, &options, module).unwrap_err();
        assert!(fault.message.starts_with("internal compiler error"), "{}", fault.message);
    }
}
