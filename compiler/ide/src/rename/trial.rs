//! Tries a rename out on a copy. That finds every kind of collision, as no list of rules would.

use std::collections::BTreeMap;

use lanescope_driver::{Contents, Database, Report, Shader, shader_at};

use super::Rename;

pub(super) fn try_out(rename: &Rename<'_>) -> Result<(), String> {
    let (db, mut texts) = (rename.db, BTreeMap::new());
    for (&(real_path, _), at) in rename.places.iter().rev() {
        let text = texts.entry(real_path).or_insert_with(|| at.file.text(db).to_owned());
        text.replace_range(at.range(), rename.new);
    }
    let mut renamed = db.afresh();
    for user in &rename.users {
        let changed: Vec<_> =
            user.files.iter().filter_map(|file| Some((file, texts.get(file.real_path(db))?))).collect();
        for (file, text) in &changed {
            renamed.set_contents(file.path(db), Contents::from_text(text));
        }
        if !changed.is_empty() {
            compare(db, &renamed, user.shader, [rename.old, rename.new])?;
        }
    }
    Ok(())
}

fn compare(db: &Database, renamed: &Database, shader: Shader, names: [&str; 2]) -> Result<(), String> {
    let path = shader.root(db).path(db);
    let twin = shader_at(renamed, path, shader.options(db));
    let errors = |db, shader: Shader| -> Vec<_> {
        shader.diagnostics(db).into_iter().filter(Report::is_error).map(|error| error.message).collect()
    };
    let (old_errors, new_errors, file) =
        (errors(db, shader), errors(renamed, twin), path.file_name().unwrap_or_default().display());
    if let Some(error) =
        new_errors.iter().find(|error| new_errors.len() > old_errors.len() && !old_errors.contains(error))
    {
        return Err(format!("renaming would cause an error in {file}: {error}"));
    }
    let fingerprint =
        |db: &Database, shader: Shader| Some(shader.editor().renaming()?.fingerprint(db, names));
    if fingerprint(renamed, twin) != fingerprint(db, shader) {
        return Err(format!(
            "`{}` would collide with another name in {file}, and change what the code means",
            names[1]
        ));
    }
    Ok(())
}
