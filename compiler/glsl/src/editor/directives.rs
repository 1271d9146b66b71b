//! Completion within a directive, which goes by the text of its line.

use std::ops::Range;
use std::path::Path;

use lanescope_language::Unit;
use lanescope_language::editor::{Kind, ListFolder};
use lanescope_source::{Db, File};

use super::complete::Candidates;
use crate::extension::Extension;

/// For the word in `typed`, before which the unit has `number` tokens. `None` where code may stand.
pub(super) fn complete(
    db: &dyn Db,
    unit: Unit,
    file: File,
    typed: Range<usize>,
    number: u32,
    list: ListFolder<'_>,
) -> Option<Candidates> {
    let text = file.text(db);
    let line = text[..typed.start]
        .rsplit('\n')
        .next()?
        .trim_start_matches(['\u{feff}', ' ', '\t'])
        .strip_prefix('#')?
        .trim_start();
    let (directive, rest) =
        line.split_at(line.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(line.len()));
    let mut found = Candidates::new(text, typed.start, typed.end);
    let words = match (directive, rest.trim()) {
        ("", _) => "define undef if ifdef ifndef elif else endif include version extension pragma line error",
        ("version", "") => "460 450 440 430 420 410 400 330 150 140 130 120 110 320 310 300 100",
        ("version", _) => "core compatibility es",
        ("extension", "") => {
            Extension::ALL.iter().for_each(|extension| _ = found.add(extension.name(), Kind::Macro));
            ""
        }
        ("extension", _) => "require enable warn disable",
        ("pragma", "") => "once shader_stage use_vulkan_memory_model optimize debug",
        ("pragma", "shader_stage(") => "vertex fragment compute geometry tesscontrol tesseval task mesh",
        ("if" | "elif" | "ifdef" | "ifndef" | "undef", _) => {
            found.add_macros(db, unit, number);
            if matches!(directive, "if" | "elif") { "defined" } else { "" }
        }
        ("include", rest) if rest.starts_with(['"', '<']) => {
            return Some(paths(db, unit, file, typed.end, list));
        }
        ("define", rest) if !rest.is_empty() => return None,
        _ => "",
    };
    words.split_whitespace().for_each(|word| _ = found.add(word, Kind::Keyword));
    Some(found)
}

fn paths(db: &dyn Db, unit: Unit, file: File, end: usize, list: ListFolder<'_>) -> Candidates {
    let text = file.text(db);
    let after = |marks: &[char]| text[..end].rfind(marks).map_or(end, |at| at + 1);
    let (start, name_start) = (after(&['"', '<']), after(&['"', '<', '/']));
    let mut found = Candidates::new(text, name_start, end);
    let roots = file
        .path(db)
        .parent()
        .into_iter()
        .chain(unit.options(db).include_dirs.iter().map(AsRef::<Path>::as_ref));
    for folder in roots.map(|root| root.join(&text[start..name_start])) {
        for (name, kind) in list(&folder) {
            if !name.starts_with('.') && !name.ends_with(".spv") && folder.join(&name) != file.path(db) {
                found.add(&name, kind);
            }
        }
    }
    found.items.sort_by(|one, other| one.label.cmp(&other.label));
    found
}
