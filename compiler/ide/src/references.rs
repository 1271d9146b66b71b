//! References, across every shader and variant that can see a declaration.

use lanescope_driver::editor::{Entity, Occurrence};
use lanescope_driver::{Database, File, Shader};

use super::context::{Context, Workspace};

pub fn references(
    db: &Database,
    workspace: &Workspace,
    context: &Context,
    entity: &Entity,
) -> Vec<Occurrence> {
    // Only an include can bring a declaration into another shader.
    let is_declarer = |file: File| entity.declarations.iter().any(|at| at.file.is_same(db, file));
    let sees_it = |shader: &Shader| shader.reachable_files(db).any(is_declarer);
    let shaders = match entity.declarations.first().filter(|_| context.shader.preprocessor().is_some()) {
        Some(at) => workspace.all_shaders(db, context, at.file).into_iter().filter(sees_it).collect(),
        None => vec![context.shader],
    };
    let mut found: Vec<_> =
        shaders.iter().flat_map(|shader| shader.editor().occurrences(db, entity)).collect();
    found.sort_by_key(|occurrence| occurrence.at.real_start(db));
    found.dedup_by_key(|occurrence| occurrence.at.real_start(db));
    found
}
