//! The `passes` view: every pass, and what each did to the code.

use std::ops::ControlFlow;

use lanescope_ir::Module;
use lanescope_passes::analysis::info::instruction_count;
use lanescope_source::Db;

use super::model::{Request, View};
use crate::error::Error;
use crate::pipeline::{Purpose, input, pipeline_options, run_passes};
use crate::shader::Shader;

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let (options, function) = (&request.options, request.function.as_deref());
    let mut module = input(db, shader, options, function)?;
    let size = |module: &Module| {
        module.functions.values().map(|function| instruction_count(function)).sum::<usize>().to_string()
    };
    let row = |name: &str, outcome: &str, size: &str, job: &str| {
        format!("{name:<12} {outcome:<8} {size:>12}  {job}\n")
    };
    let mut text =
        row("pass", "", "instructions", "job") + &row("input", "", &size(&module), "the front end's result");
    let passes = pipeline_options(options, Purpose::Spirv).map_err(Error::Usage)?;
    run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| {
        let (outcome, size) = match step {
            _ if step.changed => ("changed", size(step.module)),
            _ if step.has_run => ("-", String::new()),
            _ => ("off", String::new()),
        };
        text += &row(step.pass.name, outcome, &size, step.pass.description);
        ControlFlow::Continue(())
    })?;
    Ok(View { text, language: "text", lines: Vec::new() })
}
