//! References, across every shader and variant that can see a declaration.

use lanescope_driver::editor::{self, Entity, Occurrence};
use lanescope_driver::{Database, File};

use super::context::{Context, Workspace};

pub fn references(
    db: &Database,
    workspace: &Workspace,
    context: &Context,
    entity: &Entity,
) -> Vec<Occurrence> {
    let shaders = match entity.declarations.first() {
        Some(at) => workspace.all_shaders(db, context, at.file),
        None => vec![context.shader],
    };
    let is_declarer = |file: &File| entity.declarations.iter().any(|at| at.file.is_same(db, *file));
    let sees_it = |unit: &_| {
        entity.declarations.is_empty() || editor::reachable_files(db, *unit).iter().any(is_declarer)
    };
    let units = shaders.iter().filter_map(|shader| shader.unit()).filter(sees_it);
    let mut found: Vec<_> = units.flat_map(|unit| editor::occurrences(db, unit, entity)).collect();
    found.sort_by_key(|occurrence| occurrence.at.real_start(db));
    found.dedup_by_key(|occurrence| occurrence.at.real_start(db));
    found
}
