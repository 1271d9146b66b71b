//! The warnings that are found in the IR, and so are the same in every language: divergence, and resources that
//! clash. Each function has cached facts, so an edit costs what it changed.

use lanescope_ir::interface::binding_clashes;
use lanescope_ir::{Constant, Name, Stage};
use lanescope_language::EntryInfo;
use lanescope_passes::analysis::divergence::{Summary, has_hazards};
use lanescope_source::{Db, Diagnostic};
use rustc_hash::FxHashSet;

use crate::shader::Shader;

/// For a shader that has no errors.
pub(crate) fn ir_warnings(db: &dyn Db, shader: Shader) -> impl Iterator<Item = &Diagnostic> {
    let entries = shader.entry_points(db).into_iter().enumerate();
    entries.flat_map(move |(index, entry)| entry_warnings(db, shader, index, entry))
}

#[salsa::tracked(returns(deref))]
fn entry_warnings(db: &dyn Db, shader: Shader, index: usize, entry: EntryInfo) -> Vec<Diagnostic> {
    // A kernel takes its resources as arguments.
    let interface = (entry.stage != Stage::Kernel).then(|| shader.interface(db, index)).flatten();
    let mut warnings = interface.as_ref().map(binding_clashes).unwrap_or_default();
    // Most shaders have nothing that divergence could harm, and need no summaries.
    if reaches_hazards(db, shader, &entry.function)
        && let Some(summary) = divergence_summary(db, shader, entry.function)
    {
        let size = extents(shader.workgroup_size(db, index));
        warnings.extend(summary.warnings(entry.stage, size, shader.descriptor_indexing(db)));
    }
    warnings
}

/// Whether a function's own code has anything that divergence could harm, and the functions that it calls.
#[salsa::tracked]
pub(crate) fn hazards_and_callees(db: &dyn Db, shader: Shader, symbol: Name) -> (bool, Vec<Name>) {
    let function = shader.tracked_function(db, &symbol);
    function
        .map(|function| (has_hazards(function), function.callees().cloned().collect()))
        .unwrap_or_default()
}

fn reaches_hazards(db: &dyn Db, shader: Shader, root: &Name) -> bool {
    let (mut pending, mut seen) = (vec![root], FxHashSet::from_iter([root]));
    while let Some(symbol) = pending.pop() {
        let (has_hazards, callees) = hazards_and_callees(db, shader, symbol.clone());
        if *has_hazards {
            return true;
        }
        pending.extend(callees.iter().filter(|callee| seen.insert(callee)));
    }
    false
}

/// Recursion is an error that the front end reports.
#[salsa::tracked(cycle_result = |_, _, _, _| None)]
fn divergence_summary(db: &dyn Db, shader: Shader, symbol: Name) -> Option<Summary> {
    let function = shader.tracked_function(db, &symbol)?;
    Some(Summary::of(function, |callee| divergence_summary(db, shader, callee.clone()).as_ref()))
}

fn extents(size: Option<[Constant; 3]>) -> [Option<u32>; 3] {
    size.map_or([None; 3], |size| size.map(|extent| extent.as_uint().map(|extent| extent as u32)))
}
