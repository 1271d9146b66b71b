//! The driver's modules import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The modules that each module imports from, by their files or folders.
type Imports = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

/// The names after each `prefix` in the code of a file or a folder, apart from its tests.
fn names_after(prefix: &str, module: &Path) -> Vec<String> {
    if let Ok(entries) = module.read_dir() {
        return entries.flat_map(|entry| names_after(prefix, &entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(module).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let first_name =
        |rest: &str| rest.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let names = |rest: &str| -> Vec<String> {
        match rest.strip_prefix('{') {
            Some(list) => list.split(['}', ';']).next().unwrap().split(',').map(first_name).collect(),
            None => vec![first_name(rest)],
        }
    };
    code.split(prefix).skip(1).flat_map(names).filter(|name| !name.is_empty()).collect()
}

/// Asserts that the modules in a folder, which name each other after `prefix`, form no circle.
fn check_folder(folder: &Path, prefix: &str) {
    let is_module =
        |path: &PathBuf| !["lib.rs", "mod.rs", "tests.rs"].iter().any(|name| path.ends_with(name));
    let modules: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(is_module).collect();
    let mut imports = Imports::new();
    for module in &modules {
        let sibling = |name: String| {
            let found = modules.iter().find(|other| other.file_stem().unwrap() == name.as_str());
            found.unwrap_or_else(|| panic!("{} imports `{name}` from its parent", module.display())).clone()
        };
        // Within a folder, `super` means that folder.
        let names =
            if module.is_dir() && prefix == "super::" { Vec::new() } else { names_after(prefix, module) };
        imports.insert(module.clone(), names.into_iter().map(sibling).collect());
        if module.is_dir() {
            check_folder(module, "super::");
        }
    }
    while let Some(leaf) = imports.iter().find(|(_, used)| used.is_empty()).map(|(leaf, _)| leaf.clone()) {
        imports.remove(&leaf);
        imports.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    assert!(imports.is_empty(), "these are in a circle, or import from one: {imports:#?}");
}

#[test]
fn there_is_no_import_circle() {
    check_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "crate::");
}
