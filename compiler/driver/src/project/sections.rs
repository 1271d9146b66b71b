//! A file's variants: those that its project gives it, for each of the shaders that its dialect finds in it.

use std::path::Path;

use lanescope_language::UnitOptions;
use lanescope_source::File;

use super::model::{Project, Variant};
use crate::database::Database;
use crate::dialects::{self, Dialect};
use crate::error::unknown;
use crate::shader::has_language_suffix;

/// The dialect that the project gives a file, or else the one that it is recognised as being in.
pub(crate) fn dialect_of<'a>(
    db: &Database,
    project: Option<&'a Project>,
    root: File,
    options: &UnitOptions,
) -> Option<&'a Dialect> {
    let path = root.path(db);
    match project.and_then(|project| project.dialect_of(path)) {
        Some(chosen) => Some(chosen).filter(|_| !has_language_suffix(path)),
        None => dialects::of_file(db, root, options),
    }
}

/// The variants of a shader, or just the one that is named. There is at least one.
pub fn variants(
    db: &Database,
    project: Option<&Project>,
    path: &Path,
    name: Option<&str>,
) -> Result<Vec<Variant>, String> {
    let whole = project.map_or_else(|| vec![Variant::default()], |project| project.variants(path));
    let mut all = Vec::new();
    for variant in whole {
        let (root, source, first) = (db.file(path), &variant.options.source, all.len());
        let sections =
            dialect_of(db, project, root, source).map_or(Vec::new(), |it| it.sections(db, root, source));
        if sections.len() < 2 {
            let bytes = sections.first().map_or(0..0, |only| only.bytes.clone());
            all.push(Variant { bytes, family: first, ..variant });
            continue;
        }
        all.extend(sections.iter().enumerate().map(|(index, section)| {
            let name =
                variant.name.as_ref().map_or(section.name.clone(), |name| format!("{name}.{}", section.name));
            let (bytes, family) = (section.bytes.clone(), first + section.version);
            let mut own = Variant { name: Some(name), bytes, family, ..variant.clone() };
            own.options.source.section = index;
            own
        }));
    }
    let Some(name) = name else { return Ok(all) };
    Ok(vec![variant_named(&all, name)?.clone()])
}

pub fn variant_named<'a>(all: &'a [Variant], name: &str) -> Result<&'a Variant, String> {
    let found = all.iter().find(|variant| variant.name.as_deref() == Some(name));
    found.ok_or_else(|| unknown("variant", name, all.iter().filter_map(|variant| variant.name.as_ref())))
}
