//! The `[run.NAME]` tables of a project file, each of which stands for some options of `lanescope run`.
//!
//! A project file comes with a cloned repository, so a run can give a shader its inputs, and cannot name an output.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use toml::{Spanned, Value};

use crate::error::unknown;

/// Each is the option of that name, but for `shader` and `defines`.
const KEYS: &[&str] = &[
    "shader",
    "stage",
    "variant",
    "entry",
    "defines",
    "spec",
    "subgroup-size",
    "groups",
    "size",
    "set",
    "buffer",
    "push",
    "image",
    "sampler",
    "arg",
    "local",
    "global-offset",
    "dimensions",
    "max-steps",
];

pub(super) type RunTable = IndexMap<Spanned<String>, Value>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedRun {
    pub shaders: Vec<PathBuf>,
    /// As on a command line, with the project's files by their whole paths.
    pub options: Vec<String>,
}

pub(super) fn parse(
    root: &Path,
    name: &Spanned<String>,
    table: &RunTable,
) -> Result<NamedRun, (Range<usize>, String)> {
    let mut run = NamedRun { shaders: Vec::new(), options: Vec::new() };
    for (key, value) in table {
        match (key.get_ref().as_str(), value) {
            (other, _) if !KEYS.contains(&other) => return Err((key.span(), unknown("key", other, KEYS))),
            ("shader", Value::Array(files)) => {
                run.shaders.extend(files.iter().map(|file| root.join(spell(file))))
            }
            ("shader", file) => run.shaders.push(root.join(spell(file))),
            ("defines", Value::Table(defines)) => run.options.extend(defines.iter().map(|(name, value)| {
                // `#if` knows no `true`.
                format!(
                    "-D{name}={}",
                    value.as_bool().map_or_else(|| spell(value), |it| u8::from(it).to_string())
                )
            })),
            ("size", Value::Array(sides)) => {
                run.options.push(format!("--size={}", sides.iter().map(spell).collect::<Vec<_>>().join("x")))
            }
            (option, _) => push_options(&mut run.options, root, &format!("--{option}"), "=", value),
        }
    }
    if run.shaders.is_empty() {
        return Err((name.span(), format!("the run `{}` needs a `shader`", name.get_ref())));
    }
    Ok(run)
}

/// TOML reads `light.colour = 1` and `0.1 = "a.bin"` as tables within tables, so their keys are joined again.
fn push_options(options: &mut Vec<String>, root: &Path, start: &str, separator: &str, value: &Value) {
    match value {
        Value::Table(entries) => entries.iter().for_each(|(key, value)| {
            push_options(options, root, &format!("{start}{separator}{key}"), ".", value)
        }),
        _ => options.push(format!("{start}={}", with_whole_path(root, spell(value)))),
    }
}

fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(spell).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// A value is a file's name, or ends in one after a `:`, if the project has that file.
fn with_whole_path(root: &Path, value: String) -> String {
    let whole = |start: usize| {
        let path = root.join(&value[start..]);
        path.is_file().then(|| format!("{}{}", &value[..start], path.display()))
    };
    whole(0).or_else(|| whole(value.find(':')? + 1)).unwrap_or(value)
}
