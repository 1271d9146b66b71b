//! The `ir` view: the IR after the pipeline or after one pass, or what one pass changed.

use std::ops::ControlFlow;

use lanescope_ir::text::{Listing, Origin, Printer};
use lanescope_ir::{Function, Module, Op};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_passes::pipeline::{PASSES, Pass};
use lanescope_source::{Db, Span};
use rustc_hash::FxHashMap;
use similar::{ChangeTag, TextDiff};

use super::model::{Request, View};
use crate::error::Error;
use crate::pipeline::{Purpose, function_alone, input, optimised_module, pipeline_options, run_passes};
use crate::shader::Shader;

/// Stands for the front end where a pass is asked for.
const INPUT: &str = "input";
const LANGUAGE: &str = "lir";
/// The remark on a value that may differ among lanes.
pub(super) const DIVERGENT: &str = "divergent";

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let Request { function, after, diff, options, .. } = request;
    let (function, after) = (function.as_deref(), after.as_deref());
    let print = |printer: Printer<'_>, module: &Module| match function {
        Some(_) => printer.function(&module.functions[0]),
        None => printer.module(module),
    };
    let marked = |module: &Module| {
        let divergence: FxHashMap<_, _> =
            module.functions.iter().map(|(name, func)| (name, Divergence::of(func))).collect();
        let comment =
            |func: &Function, origin| mark(func, &divergence[&func.name], origin).map(str::to_owned);
        View::of_listing(db, shader, print(Printer::with_comments(&comment), module), LANGUAGE)
    };
    if let Some(name) = after.filter(|&name| name != INPUT && Pass::named(name).is_none()) {
        return Err(Error::unknown(
            "pass",
            name,
            [INPUT].into_iter().chain(PASSES.iter().map(|pass| pass.name)),
        ));
    }
    if after.is_none() && !diff {
        let Some(symbol) = function else {
            return Ok(marked(optimised_module(db, shader, options, Purpose::Reading)?));
        };
        let mut module = Module::default();
        module.add_function(function_alone(db, shader, options, symbol, Purpose::Reading)?.clone());
        return Ok(marked(&module));
    }
    let mut module = input(db, shader, options, function)?;
    // With no pass named, a difference is that of the whole pipeline.
    let mut before = diff.then(|| module.clone());
    if after != Some(INPUT) {
        let purpose = if after.is_some() { Purpose::Spirv } else { Purpose::Reading };
        let passes = pipeline_options(options, purpose).map_err(Error::Usage)?;
        run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| match after {
            Some(name) if name == step.pass.name => ControlFlow::Break(()),
            Some(_) if *diff => {
                before = Some(step.module.clone());
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Continue(()),
        })?;
    }
    Ok(match before {
        Some(before) => {
            let (old, new) = (print(Printer::default(), &before), print(Printer::after(&before), &module));
            difference(db, shader, &old, &new, after.unwrap_or("the pipeline"))
        }
        None => marked(&module),
    })
}

/// What has no mark is the same in all active lanes of a subgroup.
fn mark(func: &Function, divergence: &Divergence, origin: Origin) -> Option<&'static str> {
    match origin {
        Origin::Value(value) => divergence.is_divergent(value).then_some(DIVERGENT),
        Origin::Inst(inst) => {
            let is_branch = matches!(func[inst].op, Op::If | Op::Switch);
            (is_branch && divergence.is_divergent(func[inst].args[0])).then_some("divergent branch")
        }
    }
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
