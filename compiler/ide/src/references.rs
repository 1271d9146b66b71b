//! References, across every shader and variant that can see a declaration.

use std::collections::HashSet;

use lanescope_driver::editor::{Entity, Occurrence};
use lanescope_driver::{Database, File, Shader};

use super::context::{Context, Workspace};

/// Each inactive branch that has the name takes an analysis of its own, so only this many are looked into.
const MAX_INACTIVE_BRANCHES: usize = 100;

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
    let inactive = in_inactive_code(db, &shaders, entity, &found);
    found.extend(inactive);
    found.sort_by_key(|occurrence| occurrence.at.real_start(db));
    found.dedup_by_key(|occurrence| occurrence.at.real_start(db));
    found
}

/// The occurrences in the branches that none of the shaders takes, each seen in the first shader that has its file.
fn in_inactive_code(
    db: &Database,
    shaders: &[Shader],
    entity: &Entity,
    known: &[Occurrence],
) -> Vec<Occurrence> {
    let mut settled: HashSet<_> = known.iter().map(|occurrence| occurrence.at.real_start(db)).collect();
    let (mut files, mut analysed, mut found) = (HashSet::new(), HashSet::new(), Vec::new());
    for &shader in shaders {
        let Some(renaming) = shader.editor().renaming() else { continue };
        let own_files = shader.files(db).filter(|file| files.insert(file.real_path(db)));
        for name in own_files.flat_map(|file| renaming.written_names(db, file, &entity.name)) {
            if settled.contains(&name.at.real_start(db)) || analysed.len() == MAX_INACTIVE_BRANCHES {
                continue;
            }
            let reaching = shader.reaching(db, name.at.file, name.at.start);
            if reaching != shader && analysed.insert(reaching) {
                let more = reaching.editor().occurrences(db, entity);
                settled.extend(more.iter().map(|occurrence| occurrence.at.real_start(db)));
                found.extend(more);
            }
        }
    }
    found
}
