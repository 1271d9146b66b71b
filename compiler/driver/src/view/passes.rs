//! The `passes` view: every pass, and what each did to the code.

use std::ops::ControlFlow;

use lanescope_ir::Module;
use lanescope_passes::analysis::info::instruction_count;
use lanescope_source::Db;
use serde::Serialize;

use super::model::{Request, View};
use crate::error::Error;
use crate::pipeline::{Purpose, input, pipeline_options, run_passes};
use crate::shader::Shader;

#[derive(Serialize)]
pub struct Step {
    name: &'static str,
    outcome: Outcome,
    /// How many there are after it.
    instructions: usize,
    job: &'static str,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The front end's result, which the passes start from.
    Input,
    Changed,
    Unchanged,
    Off,
}

pub fn steps(db: &dyn Db, shader: Shader, request: &Request) -> Result<Vec<Step>, Error> {
    let (options, function) = (&request.options, request.function.as_deref());
    let mut module = input(db, shader, options, function)?;
    let size = |module: &Module| module.functions.values().map(|function| instruction_count(function)).sum();
    let mut instructions = size(&module);
    let mut steps =
        vec![Step { name: "input", outcome: Outcome::Input, instructions, job: "the front end's result" }];
    let passes = pipeline_options(options, Purpose::Spirv).map_err(Error::Usage)?;
    run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| {
        let mut outcome = if step.has_run { Outcome::Unchanged } else { Outcome::Off };
        if step.changed {
            (outcome, instructions) = (Outcome::Changed, size(step.module));
        }
        steps.push(Step { name: step.pass.name, outcome, instructions, job: step.pass.description });
        ControlFlow::Continue(())
    })?;
    Ok(steps)
}

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let row = |name: &str, outcome: &str, size: &str, job: &str| {
        format!("{name:<12} {outcome:<8} {size:>12}  {job}\n")
    };
    let mut text = row("pass", "", "instructions", "job");
    for Step { name, outcome, instructions, job } in steps(db, shader, request)? {
        text += &match outcome {
            Outcome::Input => row(name, "", &instructions.to_string(), job),
            Outcome::Changed => row(name, "changed", &instructions.to_string(), job),
            Outcome::Unchanged => row(name, "-", "", job),
            Outcome::Off => row(name, "off", "", job),
        };
    }
    Ok(View { text, language: "text", lines: Vec::new() })
}
