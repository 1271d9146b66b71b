//! Whether a header that shaders include is shared with C or C++.

use std::path::{Component, Path, PathBuf};

use lanescope_driver::{Contents, disk, has_suffix, project};

const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "m", "mm", "cu"];
const HEADERS: &[&str] = &["h", "hh", "hpp", "hxx", "inc", "inl"];

/// Whether a header tests for C++, or a source under a folder includes it, through any other headers.
pub fn is_shared_with_c(header: &Path, folder: &Path) -> bool {
    if matches!(disk::read(header), Contents::Text(text) if text.contains("__cplusplus")) {
        return true;
    }
    let with_includes = |path: PathBuf| {
        let Contents::Text(text) = disk::read(&path) else { return None };
        Some((path, text.lines().filter_map(included).map(Path::to_owned).collect::<Vec<_>>()))
    };
    let files = project::files_under(folder).filter(|it| has_suffix(it, SOURCES) || has_suffix(it, HEADERS));
    let (mut unreached, mut reached) =
        (files.filter_map(with_includes).collect::<Vec<_>>(), vec![header.to_owned()]);
    while let Some(next) = reached.pop() {
        if has_suffix(&next, SOURCES) {
            return true;
        }
        let includers =
            unreached.extract_if(.., |(path, names)| names.iter().any(|name| may_lead_to(path, name, &next)));
        reached.extend(includers.map(|(path, _)| path));
    }
    false
}

fn included(line: &str) -> Option<&Path> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    rest.split(['"', '<', '>']).nth(1).map(Path::new)
}

/// C's include folders are unknown, so any may be one, unless the file is beside the includer.
fn may_lead_to(includer: &Path, name: &Path, header: &Path) -> bool {
    if name.file_name() != header.file_name() {
        return false;
    }
    let downwards: PathBuf = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let beside = includer.with_file_name(name);
    if beside.is_file() { disk::canonical_path(&beside) == header } else { header.ends_with(downwards) }
}
