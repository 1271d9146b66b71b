//! Whether a header that shaders include is shared with C or C++.

use std::path::{Component, Path, PathBuf};

use lanescope_driver::{Contents, disk, has_suffix, project};

const C_SUFFIXES: &[&str] = &["c", "cc", "cpp", "cxx", "m", "mm", "cu", "h", "hh", "hpp", "hxx"];

/// Whether a header tests for C++, or the C under a folder includes it. The `shaders_headers` are not taken for C.
pub fn is_shared_with_c(header: &Path, folder: &Path, shaders_headers: &[PathBuf]) -> bool {
    let holds = |path: &Path, test: &dyn Fn(&str) -> bool| matches!(disk::read(path), Contents::Text(text) if test(&text));
    let includes_it = |path: PathBuf| {
        holds(&path, &|text| text.lines().filter_map(included).any(|name| may_lead_to(&path, name, header)))
    };
    let is_c = |path: &PathBuf| has_suffix(path, C_SUFFIXES) && !shaders_headers.contains(path);
    holds(header, &|text| text.contains("__cplusplus"))
        || project::files_under(folder).filter(is_c).any(includes_it)
}

fn included(line: &str) -> Option<&Path> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    rest.split(['"', '<', '>']).nth(1).map(Path::new)
}

/// C's include folders are unknown, so any may be one, unless the file is beside the includer.
fn may_lead_to(includer: &Path, name: &Path, header: &Path) -> bool {
    let downwards: PathBuf = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let beside = includer.with_file_name(name);
    name.file_name() == header.file_name()
        && if beside.is_file() {
            disk::canonical_path(&beside) == header
        } else {
            header.ends_with(downwards)
        }
}
