//! From a shader and options to a module that is ready for its target, and on to the target's bytes.

use std::ops::ControlFlow;
use std::sync::Arc;

use lanescope_ir::{Constant, Function, Module, Scalar};
use lanescope_passes::optimise::specialize;
use lanescope_passes::pipeline::{self, Observer};
use lanescope_source::{Db, Diagnostic};
use lanescope_spirv as spirv;

use crate::error::{Error, Report, unknown};
use crate::options::{Options, Target};
use crate::shader::Shader;
use crate::spirv_input;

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

/// The contents of the output file, and the warnings.
pub fn compile(db: &dyn Db, shader: Shader, options: &Options) -> Result<(Vec<u8>, Vec<Report>), Error> {
    let reports = shader.diagnostics(db);
    if reports.iter().any(Report::is_error) {
        return Err(Error::Input(reports));
    }
    let module = || optimised_module(db, shader, options, Purpose::Target);
    match options.target {
        Target::Spirv => Ok((write_spirv(db, shader, module()?, options)?.bytes(), reports)),
        Target::Gpu(gpu) => Ok((crate::gpu::write_ptx(db, shader, options, gpu)?.into_bytes(), reports)),
        Target::Cpu(cpu) => Ok((crate::cpu::object(db, shader, options, cpu, "shader")?.code, reports)),
    }
}

pub(crate) fn write_spirv(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
) -> Result<spirv::Output, Error> {
    let line_of = |span| {
        if let Some(stated) = shader.spirv().and_then(|file| spirv_input::source_line(db, file, span)) {
            return Some(stated);
        }
        let position = shader.position(db, shader.locate(db, span)?);
        Some(spirv::SourceLine {
            file: position.path.to_string_lossy().into_owned(),
            line: position.line,
            column: position.column,
        })
    };
    let options = spirv::Options {
        env: shader.env(db, options.source.env),
        input_version: shader.spirv().map_or(0, |file| spirv_input::version(db, file)),
        lines: if options.debug_lines { Some(&line_of) } else { None },
    };
    spirv::write(module, &options).map_err(|error| shader.failure(db, [error]))
}

/// Who the IR is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A person, who is better off without the target's last rearrangements.
    Reading,
    Target,
    /// The CPU's code generator, which takes no calls.
    Native,
}

pub(crate) fn pipeline_options(options: &Options, purpose: Purpose) -> Result<pipeline::Options, String> {
    Ok(pipeline::Options {
        optimise: options.optimise,
        structure_for_spirv: purpose == Purpose::Target,
        inline_all: purpose == Purpose::Native,
        machine: if purpose == Purpose::Target { options.promised_machine()? } else { options.machine()? },
        ..pipeline::Options::default()
    })
}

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
    let mut module = prepared_module(db, shader, &options)?;
    let passes = pipeline_options(&options, purpose).map_err(Failure::Usage)?;
    pipeline::run_observed(&mut module, &passes, &mut |_| {
        db.unwind_if_revision_cancelled();
        ControlFlow::Continue(())
    })?;
    Ok(module)
}

/// What the pipeline starts from: one function, or else the whole shader.
pub fn input(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
) -> Result<Module, Error> {
    let module = match function {
        Some(symbol) => {
            let mut module = Module::default();
            module.add_function(shader.function(db, symbol)?);
            with_specializations(module, options)
        }
        None => prepared_module(db, shader, options),
    };
    module.map_err(|failure| failure.into_error(db, shader))
}

/// Runs the pipeline on what [`input`] gave, for as long as `observer` lets it.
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

/// One function, optimised and lowered with its calls kept.
pub(crate) fn function_alone(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    symbol: &str,
    purpose: Purpose,
) -> Result<Arc<Function>, Error> {
    let passes = pipeline_options(options, purpose).map_err(Error::Usage)?;
    let mut module = input(db, shader, options, Some(symbol))?;
    run_passes(db, shader, &mut module, &passes, true, &mut |_| ControlFlow::Continue(()))?;
    Ok(module.functions[0].clone())
}

fn prepared_module(db: &dyn Db, shader: Shader, options: &Options) -> Result<Module, Failure> {
    let mut module = shader.module(db).map_err(Failure::Input)?;
    if let Some(wanted) = &options.entry {
        if module.entry_points.iter().all(|entry| entry.name != wanted) {
            return Err(Failure::Usage(unknown(
                "entry point",
                wanted,
                module.entry_points.iter().map(|entry| &entry.name),
            )));
        }
        module.entry_points.retain(|entry| entry.name == wanted);
    }
    with_specializations(module, options)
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
