//! The `ir` view: the IR after the pipeline or after one pass, or what one pass changed.

use std::ops::ControlFlow;

use lanescope_ir::Module;
use lanescope_ir::text::{Listing, Printer};
use lanescope_passes::pipeline::{PASSES, Pass};
use lanescope_source::{Db, Span};
use similar::{ChangeTag, TextDiff};

use super::{Request, View};
use crate::compile::{Purpose, input, optimised_module, pipeline_options, run_passes};
use crate::error::Error;
use crate::shader::Shader;

/// Stands for the front end where a pass is asked for.
const INPUT: &str = "input";
const LANGUAGE: &str = "lir";

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let Request { function, after, diff, options, .. } = request;
    let (function, after) = (function.as_deref(), after.as_deref());
    let print = |module: &Module| match function {
        Some(_) => Printer::default().function(&module.functions[0]),
        None => Printer::default().module(module),
    };
    if let Some(name) = after.filter(|&name| name != INPUT && Pass::named(name).is_none()) {
        return Err(Error::unknown(
            "pass",
            name,
            [INPUT].into_iter().chain(PASSES.iter().map(|pass| pass.name)),
        ));
    }
    if function.is_none() && after.is_none() && !diff {
        return Ok(View::of_listing(
            db,
            shader,
            print(optimised_module(db, shader, options, Purpose::Reading)?),
            LANGUAGE,
        ));
    }
    let mut module = input(db, shader, options, function)?;
    // With no pass named, a difference is that of the whole pipeline.
    let mut before = diff.then(|| module.clone());
    if after != Some(INPUT) {
        let purpose = if after.is_some() { Purpose::Target } else { Purpose::Reading };
        let passes = pipeline_options(options, purpose).map_err(Error::Usage)?;
        run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| match after {
            Some(name) if name == step.pass.name => ControlFlow::Break(()),
            Some(_) if *diff => ControlFlow::Continue(before = Some(step.module.clone())),
            _ => ControlFlow::Continue(()),
        })?;
    }
    Ok(match before {
        Some(before) => {
            difference(db, shader, &print(&before), &print(&module), after.unwrap_or("the pipeline"))
        }
        None => View::of_listing(db, shader, print(&module), LANGUAGE),
    })
}

fn difference(db: &dyn Db, shader: Shader, old: &Listing, new: &Listing, cause: &str) -> View {
    let diff = TextDiff::from_lines(&old.text, &new.text);
    let mut lines =
        vec![(format!("--- before {cause}\n"), Span::NONE), (format!("+++ after {cause}\n"), Span::NONE)];
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push((format!("{}\n", hunk.header()), Span::NONE));
        for change in hunk.iter_changes() {
            let line = match change.tag() {
                ChangeTag::Delete => change.old_index().map(|index| &old.lines[index]),
                ChangeTag::Equal | ChangeTag::Insert => change.new_index().map(|index| &new.lines[index]),
            };
            lines.push((
                format!("{}{}", change.tag(), change.value()),
                line.map_or(Span::NONE, |line| line.span()),
            ));
        }
    }
    if old.text == new.text {
        lines = vec![(format!("# {cause} changed nothing\n"), Span::NONE)];
    }
    let (text, spans): (String, Vec<_>) = lines.into_iter().unzip();
    View::new(db, shader, text, "diff", spans)
}
