//! The `subgroups` view: what becomes of each subgroup operation on a machine, and why.

use std::ops::ControlFlow;

use lanescope_ir::{Module, Traits};
use lanescope_passes::lower::subgroups::{Lowering, Machine, render, report};
use lanescope_passes::pipeline;
use lanescope_source::{Db, Span};

use super::{Request, View};
use crate::compile::{Purpose, input, pipeline_options, run_passes};
use crate::error::Error;
use crate::lines::line_index;
use crate::options::Options;
use crate::shader::Shader;

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let module = before_lowering(db, shader, &request.options, request.function.as_deref())?;
    let machine = request.options.machine().map_err(Error::Usage)?;
    let quote = |span| {
        let at = shader.locate(db, span)?;
        let (index, position) = (line_index(db, at.file), shader.position(db, at));
        let line = &at.file.text(db)[index.line(index.line_col(at.start.into()).line)?];
        Some(format!("{}:{}: {}", position.path.file_name()?.display(), position.line, line.trim()))
    };
    Ok(View::of_listing(db, shader, render(&lowerings(&module, &machine), &machine, quote), "lir"))
}

/// The IR as the pass that lowers subgroup operations finds it.
fn before_lowering(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
) -> Result<Module, Error> {
    let mut module = input(db, shader, options, function)?;
    let passes = pipeline::Options {
        machine: Machine::default(),
        ..pipeline_options(options, Purpose::Reading).map_err(Error::Usage)?
    };
    run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| match step.pass.name {
        "subgroups" => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    })?;
    Ok(module)
}

fn lowerings(module: &Module, machine: &Machine) -> Vec<Lowering> {
    module.functions.values().flat_map(|function| report(function, machine, |_| None)).collect()
}

pub fn has_subgroup_operations(db: &dyn Db, shader: Shader, symbol: &str) -> bool {
    let function = shader.try_function(db, symbol);
    function.is_some_and(|function| {
        function.walk().any(|inst| function[inst].traits().contains(Traits::SUBGROUP))
    })
}

/// What becomes of the call that starts at `name`, if it is a subgroup operation.
pub fn subgroup_lowering(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    symbol: &str,
    name: Span,
) -> Option<String> {
    let (function, machine) = (shader.try_function(db, symbol)?, options.machine().ok()?);
    let is_here = |lowering: &Lowering| {
        (lowering.loc.span.anchor, lowering.loc.span.start) == (name.anchor, name.start)
    };
    let as_written = report(&function, &machine, |_| None).into_iter().find(is_here)?;
    // The optimiser may know more of its operands, or may have removed it.
    let optimised = lowerings(&before_lowering(db, shader, options, Some(symbol)).ok()?, &machine)
        .into_iter()
        .find(is_here);
    Some(render(&[optimised.unwrap_or(as_written)], &machine, |_| None).text)
}
