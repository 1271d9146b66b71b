//! Where a job's files go, and whether they may be written there.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lanescope_cpu::Object;

use crate::options::Options;
use crate::output::{check_replaceable, check_suffix, is_stream};
use crate::project::{Project, Variant, confine, is_translated};
use crate::target::Target;

/// Where a job's result goes. Its header, its depfile and its reflection go beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub path: PathBuf,
    /// Also write `PATH.d`.
    pub has_depfile: bool,
    /// Also write `PATH.json`.
    pub has_reflection: bool,
    origin: Origin,
}

/// Who chose an output's path, which decides how far it is trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    User,
    ShaderName,
    /// The project in this folder.
    Project(PathBuf),
}

impl Output {
    /// At a path that the user has spelt out.
    pub fn named(path: &Path, options: &Options) -> Result<Output, String> {
        let own = match options.target {
            Target::Text(text) => text.language.suffixes().to_vec(),
            Target::Cpu(_) => vec!["o"],
            _ => Vec::from_iter(options.suffix().rsplit('.').next()),
        };
        check_suffix(path, &format!("code for the target `{}`", options.target), &own)?;
        Ok(Output { path: path.to_owned(), has_depfile: false, has_reflection: false, origin: Origin::User })
    }

    /// At `stem`, followed by the suffixes of a variant and a target.
    pub fn derived(stem: &Path, variant: &Variant, options: &Options) -> Output {
        let mut name = stem.to_owned().into_os_string();
        let suffixes = variant.name.iter().map(String::as_str).chain([options.suffix()]);
        suffixes.for_each(|suffix| name.push(format!(".{suffix}")));
        Output { path: name.into(), has_depfile: false, has_reflection: false, origin: Origin::ShaderName }
    }

    /// In the `out-dir` of the project that a shader is in.
    pub fn in_project(
        project: &Project,
        source: &Path,
        variant: &Variant,
        options: &Options,
    ) -> Result<Output, String> {
        let relative = source
            .strip_prefix(&project.root)
            .map_err(|_| format!("`{}` is not in the project", source.display()))?;
        let output = Output::derived(&project.root.join(&project.out_dir).join(relative), variant, options);
        Ok(Output { origin: Origin::Project(project.root.clone()), ..output })
    }

    /// Where the header of an object file goes. It never replaces one that a person wrote.
    pub(super) fn header_path(&self) -> Result<PathBuf, String> {
        let (path, mut start) = (self.path.with_extension("h"), Vec::new());
        let is_foreign = path.is_file()
            && std::fs::File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
            && !start.starts_with(Object::HEADER_START.as_bytes());
        if path == self.path || is_foreign {
            return Err(format!("the header would replace `{}`, so name another output", path.display()));
        }
        Ok(path)
    }

    /// Where one entry point of several goes: its name is before the last suffix.
    pub(super) fn part_path(&self, entry: &str) -> Result<PathBuf, String> {
        if self.origin == Origin::User {
            return Err("the target takes one entry point to a file, so choose one with `--entry`, or give `-o` a folder".into());
        }
        let entry = entry.replace(|it: char| !it.is_alphanumeric(), "_");
        Ok(self.path.with_extension(entry).with_added_extension(self.path.extension().unwrap_or_default()))
    }

    /// A translation's name is one that a person's own shader could have, so only the user can have that replaced.
    pub(super) fn check_not_a_source(&self, path: &Path) -> Result<(), String> {
        let is_a_source = self.origin != Origin::User && path.is_file() && !is_translated(path);
        if is_a_source {
            Err(format!(
                "`{}` is not lanescope's own output, so move it or name another with `-o`",
                path.display()
            ))
        } else {
            Ok(())
        }
    }

    /// Whether it is a device or a pipe. Such an output has no place beside it for other files.
    pub(super) fn is_stream(&self) -> bool {
        self.origin == Origin::User && is_stream(&self.path)
    }

    /// Checks the path of one of its files.
    pub(super) fn check(&self, path: &Path) -> io::Result<()> {
        match &self.origin {
            Origin::Project(root) if !confine::is_inside(root, path) => {
                Err(io::Error::other("a link leads it out of the project's folder"))
            }
            _ if self.is_stream() => Ok(()),
            _ => check_replaceable(path),
        }
    }
}
