//! References and rename, across every shader and variant that can see a declaration.

use std::collections::{BTreeMap, HashSet};

use lanescope_driver::editor::{self, Entity, Kind, Occurrence};
use lanescope_driver::{Contents, Database, Location, Report, Shader};

use super::context::{Context, Workspace};

fn shaders(db: &Database, workspace: &Workspace, context: &Context, entity: &Entity) -> Vec<Shader> {
    let mut files: Vec<_> = entity.declarations.iter().map(|at| at.file).collect();
    files.dedup();
    let mut seen = HashSet::new();
    let all = [context.shader]
        .into_iter()
        .chain(files.into_iter().flat_map(|file| workspace.shaders_with(db, context, file)));
    all.filter(|shader| seen.insert(*shader)).collect()
}

fn occurrences(db: &Database, shaders: &[Shader], entity: &Entity) -> Vec<Occurrence> {
    let units = shaders.iter().filter_map(|shader| shader.unit());
    let mut found: Vec<_> = units.flat_map(|unit| editor::occurrences(db, unit, entity)).collect();
    found.sort_by_key(|occurrence| (occurrence.at.file.path(db), occurrence.at.start));
    found.dedup_by_key(|occurrence| occurrence.at);
    found
}

pub(crate) fn references(
    db: &Database,
    workspace: &Workspace,
    context: &Context,
    entity: &Entity,
) -> Vec<Occurrence> {
    occurrences(db, &shaders(db, workspace, context, entity), entity)
}

/// Why something cannot be given any other name.
pub(crate) fn refusal(entity: &Entity) -> Option<String> {
    let reason = match entity.kind {
        Kind::Macro if entity.declarations.is_empty() => "is defined by the project file or the settings",
        _ if entity.declarations.is_empty() || entity.name.starts_with("gl_") => "is built in",
        Kind::Function if entity.name == "main" => "is the entry point",
        _ => return None,
    };
    Some(format!("`{}` {reason}, so it cannot be renamed", entity.name))
}

/// The places to put a new name, or why that would change what the code means.
pub(crate) fn rename(
    db: &Database,
    workspace: &Workspace,
    context: &Context,
    entity: &Entity,
    name: &str,
) -> Result<Vec<Location>, String> {
    refusal(entity).map_or(Ok(()), Err)?;
    if !name.starts_with(|c: char| !c.is_ascii_digit())
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(format!("`{name}` is not a name: it takes letters, digits and `_`, and no digit first"));
    }
    let shaders = shaders(db, workspace, context, entity);
    let found = occurrences(db, &shaders, entity);
    if let Some(Occurrence { at, .. }) = found.iter().find(|occurrence| occurrence.is_pasted) {
        let position = lanescope_driver::Position::physical(db, *at);
        let file = position.path.file_name().unwrap_or_default().display();
        return Err(format!(
            "a macro pastes or supplies `{}` at {file}:{}, so it cannot be renamed",
            entity.name, position.line
        ));
    }
    let places: Vec<_> = found.iter().map(|occurrence| occurrence.at).collect();
    let renamed = with_edits(db, &shaders, &places, name);
    shaders.iter().try_for_each(|&shader| compare(db, &renamed, shader, [&entity.name, name]))?;
    Ok(places)
}

/// A database of its own, in which the rename has been made. `places` are in order.
fn with_edits(db: &Database, shaders: &[Shader], places: &[Location], name: &str) -> Database {
    let files = shaders.iter().flat_map(|shader| shader.files(db));
    let mut texts: BTreeMap<_, _> = files.map(|file| (file.path(db), file.text(db).to_owned())).collect();
    for at in places.iter().rev() {
        texts.get_mut(at.file.path(db)).into_iter().for_each(|text| text.replace_range(at.range(), name));
    }
    let mut renamed = Database::default();
    texts.iter().for_each(|(path, text)| _ = renamed.set_contents(path, Contents::from_text(text)));
    renamed
}

/// Trying it out finds every kind of collision, as no list of rules would.
fn compare(db: &Database, renamed: &Database, shader: Shader, names: [&str; 2]) -> Result<(), String> {
    let (Some(before), path) = (shader.unit(), shader.root(db).path(db)) else { return Ok(()) };
    let twin = Shader::new(renamed, path, before.options(db));
    let errors = |db, shader: Shader| {
        shader
            .diagnostics(db)
            .into_iter()
            .filter(Report::is_error)
            .map(|error| error.message)
            .collect::<Vec<_>>()
    };
    let (old_errors, new_errors, file) =
        (errors(db, shader), errors(renamed, twin), path.file_name().unwrap_or_default().display());
    if let Some(error) =
        new_errors.iter().find(|error| new_errors.len() > old_errors.len() && !old_errors.contains(error))
    {
        return Err(format!("renaming would cause an error in {file}: {error}"));
    }
    if twin.unit().map(|after| editor::fingerprint(renamed, after, names))
        != Some(editor::fingerprint(db, before, names))
    {
        return Err(format!(
            "`{}` would collide with another name in {file}, and change what the code means",
            names[1]
        ));
    }
    Ok(())
}
