//! Where a job's files go, and whether they may be written there.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lanescope_cpu::Object;

use crate::options::Options;
use crate::output::{check_replaceable, check_suffix, is_stream};
use crate::project::{Project, Variant, confine};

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
        check_suffix(
            path,
            &format!("code for the target `{}`", options.target),
            options.suffix().rsplit('.').next().as_slice(),
        )?;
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
