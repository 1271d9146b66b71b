//! The `subgroups` view: what becomes of each subgroup operation on a machine, and why.

use std::ops::ControlFlow;

use lanescope_ir::{Function, Imm, Module, Traits};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_passes::lower::subgroups::{Lowering, Machine, Profile, render, report};
use lanescope_passes::pipeline::PASSES;
use lanescope_source::{Db, Span, line_index};
use rustc_hash::FxHashSet;

use super::model::{Request, View};
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, input, pipeline_options, run_passes};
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
    Ok(View::of_listing(
        db,
        shader,
        render(&lowerings(&module, &machine, request.options.optimise), &machine, quote),
        "lir",
    ))
}

/// The IR as the pass that lowers subgroup operations finds it.
fn before_lowering(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    function: Option<&str>,
) -> Result<Module, Error> {
    let mut module = input(db, shader, options, function)?;
    let passes = pipeline_options(options, Purpose::Reading).map_err(Error::Usage)?;
    let last = PASSES.windows(2).find(|pair| pair[1].name == "subgroups").map(|pair| pair[0].name);
    run_passes(db, shader, &mut module, &passes, function.is_some(), &mut |step| {
        if Some(step.pass.name) == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(module)
}

/// All of a function is under divergent control flow if one of its calls is.
fn lowerings(module: &Module, machine: &Machine, optimises: bool) -> Vec<Lowering> {
    let (mut parted, mut lowerings) = (FxHashSet::default(), Vec::new());
    for function in module.functions.values().rev() {
        let (is_parted, divergence) = (parted.contains(&function.name), Divergence::of(function));
        for inst in function.walk().filter(|&inst| is_parted || divergence.is_under_divergent_control(inst)) {
            if let Imm::Callee(name) = &function[inst].imm {
                parted.insert(name);
            }
        }
        let own = report(function, machine, optimises).into_iter().rev();
        lowerings.extend(
            own.map(|lowering| Lowering { is_divergent: lowering.is_divergent || is_parted, ..lowering }),
        );
    }
    lowerings.reverse();
    lowerings
}

pub fn has_subgroup_operations(db: &dyn Db, shader: Shader, symbol: &str) -> bool {
    let function = shader.function(db, symbol);
    function.is_some_and(|function| {
        function.walk().any(|inst| function[inst].traits().contains(Traits::SUBGROUP))
    })
}

/// The short form of the view, for one operation.
pub struct Explanation {
    /// As the view has it, under the profile that was asked for.
    pub text: String,
    /// The instructions that it takes under each profile, or none where it is native.
    pub counts: Vec<(String, Option<usize>)>,
}

/// What becomes of the call that starts at `name`, if it is a subgroup operation.
pub fn explain_subgroup_call(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    symbol: &str,
    name: Span,
) -> Option<Explanation> {
    let lowering_in = |function: &Function, machine: &Machine| {
        let is_here = |lowering: &Lowering| {
            (lowering.loc.span.anchor, lowering.loc.span.start) == (name.anchor, name.start)
        };
        report(function, machine, options.optimise).into_iter().find(is_here)
    };
    let (as_written, machine) = (shader.function(db, symbol)?, options.machine().ok()?);
    lowering_in(&as_written, &machine)?;
    // The optimiser may know more of its operands, or may have removed it.
    let optimised = before_lowering(db, shader, options, Some(symbol)).ok()?.functions[0].clone();
    let (lowering, function) = [optimised, as_written]
        .into_iter()
        .find_map(|function| Some((lowering_in(&function, &machine)?, function)))?;
    let names = Profile::built_in().map(|profile| profile.name).chain(options.own_profiles.keys().cloned());
    let count = |name: String| {
        let profile = Profile::named(&name, &options.own_profiles).ok()?;
        let size = options.subgroup_size.filter(|&size| size <= profile.capacity());
        let lowering = lowering_in(&function, &Machine::new(Some(profile), size).ok()?)?;
        Some((name, (!lowering.rules.is_empty()).then_some(lowering.instructions)))
    };
    Some(Explanation {
        text: render(&[lowering], &machine, |_| None).text,
        counts: names.filter_map(count).collect(),
    })
}
