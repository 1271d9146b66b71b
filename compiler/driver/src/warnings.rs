//! Warnings about divergence. Each function has a cached summary, so an edit costs what it changed.

use lanescope_glsl::{self as glsl, Item, Unit};
use lanescope_ir::{Constant, DescriptorIndexing, Module, Name};
use lanescope_passes::analysis::divergence::{Summary, has_hazards};
use lanescope_source::{Db, Diagnostic};
use rustc_hash::FxHashMap;

/// A function is identified by its item, so that its callers do not depend on the unit's other functions.
#[salsa::tracked(returns(copy))]
fn definition<'db>(db: &'db dyn Db, unit: Unit, symbol: Name) -> Option<Item<'db>> {
    glsl::definition(db, unit, &symbol)
}

#[salsa::tracked(returns(copy))]
pub(crate) fn has_own_hazards<'db>(db: &'db dyn Db, function: Item<'db>) -> bool {
    glsl::function_ir(db, function).as_deref().is_some_and(has_hazards)
}

/// Recursion is an error that the front end reports.
#[salsa::tracked(cycle_result = |_, _, _, _| None)]
fn summary<'db>(db: &'db dyn Db, unit: Unit, function: Item<'db>) -> Option<Summary> {
    let function = glsl::function_ir(db, function).as_ref()?;
    Some(Summary::of(function, |callee| summary(db, unit, definition(db, unit, callee.clone())?).as_ref()))
}

/// For what `main` reaches. Most shaders have nothing to warn of, and need no summaries.
pub(crate) fn of_unit(db: &dyn Db, unit: Unit) -> Vec<Diagnostic> {
    let is_at_risk = || glsl::functions(db, unit).iter().any(|&function| has_own_hazards(db, function));
    let main = glsl::definition(db, unit, "main").filter(|_| is_at_risk());
    let Some(summary) = main.and_then(|main| summary(db, unit, main).as_ref()) else { return Vec::new() };
    let size = extents(glsl::workgroup_size(db, unit).as_ref());
    summary.warnings(glsl::stage(db, unit), size, glsl::descriptor_indexing(db, unit))
}

pub(crate) fn of_module(module: &Module) -> Vec<Diagnostic> {
    if !module.functions.values().any(|function| has_hazards(function)) {
        return Vec::new();
    }
    let mut summaries = FxHashMap::<&Name, Summary>::default();
    for (name, function) in &module.functions {
        let summary = Summary::of(function, |callee| summaries.get(callee));
        summaries.insert(name, summary);
    }
    let entries = module.entry_points.iter();
    entries
        .flat_map(|entry| {
            let size = extents(entry.workgroup_size.as_ref());
            summaries[&entry.function].warnings(entry.stage, size, DescriptorIndexing::WhenMarked)
        })
        .collect()
}

fn extents(size: Option<&[Constant; 3]>) -> [Option<u32>; 3] {
    std::array::from_fn(|axis| size?[axis].as_uint().map(|extent| extent as u32))
}
