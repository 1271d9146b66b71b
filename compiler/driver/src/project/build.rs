//! Builds: from shaders to output files, in parallel.

use std::cell::LazyCell;
use std::io;
use std::path::{Path, PathBuf};

use lanescope_glsl as glsl;

use super::numbering::check_one_numbering;
use super::plan::included_files;
use super::spread::{lower_functions, map_jobs};
use super::{Project, Variant, confine};
use crate::compile::compile;
use crate::cpu;
use crate::database::Database;
use crate::error::{Error, Report};
use crate::options::{Options, Target};
use crate::output::{check_replaceable, check_suffix, depfile, is_stream, write_as_named, write_atomically};
use crate::shader::Shader;

type Files = Vec<(PathBuf, Vec<u8>)>;

/// One variant of one shader, for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Absolute.
    pub source: PathBuf,
    pub variant: Option<String>,
    pub options: Options,
    /// With none, the shader is only checked.
    pub output: Option<Output>,
    /// What its names in C start with, which [`plan`](super::plan) settles.
    pub(super) symbol: String,
}

/// Where a job's result goes. Its header and its depfile go beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub path: PathBuf,
    /// Also write `PATH.d`.
    pub has_depfile: bool,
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

pub struct Outcome {
    pub shader: Shader,
    pub reports: Vec<Report>,
    /// A failure that is not the shader's own.
    pub usage_error: Option<String>,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        self.usage_error.is_none() && !self.reports.iter().any(Report::is_error)
    }
}

impl Output {
    /// At a path that the user has spelt out.
    pub fn named(path: &Path, target: Target) -> Result<Output, String> {
        check_suffix(path, &format!("code for the target `{target}`"), target.suffix().rsplit('.').next())?;
        Ok(Output { path: path.to_owned(), has_depfile: false, origin: Origin::User })
    }

    /// At `stem`, followed by the suffixes of a variant and a target.
    pub fn derived(stem: &Path, variant: &Variant, target: Target) -> Output {
        let mut name = stem.to_owned().into_os_string();
        let suffixes = variant.name.iter().map(String::as_str).chain([target.suffix()]);
        suffixes.for_each(|suffix| name.push(format!(".{suffix}")));
        Output { path: name.into(), has_depfile: false, origin: Origin::ShaderName }
    }

    /// Such an output has no place beside it for other files.
    fn is_stream(&self) -> bool {
        self.origin == Origin::User && is_stream(&self.path)
    }

    /// Checks the path of one of its files.
    fn check(&self, path: &Path) -> io::Result<()> {
        match &self.origin {
            Origin::Project(root) if !confine::is_inside(root, path) => {
                Err(io::Error::other("a link leads it out of the project's folder"))
            }
            _ if self.is_stream() => Ok(()),
            _ => check_replaceable(path),
        }
    }
}

impl Job {
    /// `options` are those of `variant`. What is written never rests on a guess that the shader is OpenGL's.
    pub fn new(source: &Path, variant: &Variant, mut options: Options, output: Option<Output>) -> Job {
        options.source.never_guesses_opengl = output.is_some();
        Job {
            source: source.to_owned(),
            variant: variant.name.clone(),
            options,
            output,
            symbol: String::new(),
        }
    }

    pub fn shader(&self, db: &Database) -> Shader {
        let shader = if self.output.is_some() { Shader::new } else { Shader::alone };
        shader(db, &self.source, &self.options.source)
    }

    fn run(&self, db: &Database) -> Outcome {
        let shader = self.shader(db);
        let outcome = |reports, usage_error| Outcome { shader, reports, usage_error };
        let Some(output) = &self.output else {
            return outcome(super::check(db, shader, self.variant.as_deref()), self.options.machine().err());
        };
        match self.files(db, shader, output) {
            Ok((files, warnings)) => outcome(warnings, write(db, shader, output, files).err()),
            Err(Error::Input(reports)) => outcome(reports, None),
            Err(Error::Usage(message)) => outcome(Vec::new(), Some(message)),
        }
    }

    /// What is to be written, and the warnings.
    fn files(&self, db: &Database, shader: Shader, output: &Output) -> Result<(Files, Vec<Report>), Error> {
        shader.unit().map_or(Ok(()), |unit| check_one_numbering(db, unit)).map_err(Error::Usage)?;
        let Target::Cpu(architecture) = self.options.target else {
            return compile(db, shader, &self.options)
                .map(|(bytes, warnings)| (vec![(output.path.clone(), bytes)], warnings));
        };
        let reports = shader.diagnostics(db);
        if reports.iter().any(Report::is_error) {
            return Err(Error::Input(reports));
        }
        let object = cpu::object(db, shader, &self.options, architecture, &self.symbol)?;
        let mut files = vec![(output.path.clone(), object.code)];
        if !output.is_stream() {
            files.insert(0, (cpu::header_path(&output.path).map_err(Error::Usage)?, object.header.into()));
        }
        Ok((files, reports))
    }
}

/// Writes nothing unless every path is fit for it.
fn write(db: &Database, shader: Shader, output: &Output, mut files: Files) -> Result<(), String> {
    let fault = |path: &Path, error| format!("cannot write `{}`: {error}", path.display());
    if output.has_depfile && !output.is_stream() {
        let rule = depfile(&output.path, shader.inputs(db).iter().map(|file| file.path(db)))
            .map_err(|error| fault(&output.path, error))?;
        files.insert(0, (output.path.with_added_extension("d"), rule.into()));
    }
    for (path, _) in &files {
        if shader.is_made_of(db, path) {
            return Err(fault(path, io::Error::other("it is one of the shader's own files")));
        }
        output.check(path).map_err(|error| fault(path, error))?;
    }
    let write = if output.is_stream() { write_as_named } else { write_atomically };
    files.iter().try_for_each(|(path, bytes)| write(path, bytes).map_err(|error| fault(path, error)))
}

impl Project {
    /// The targets that it asks for. One that is not supported is an error that leaves the rest.
    pub fn targets(&self) -> impl Iterator<Item = Result<Target, String>> {
        self.targets.iter().map(|name| name.parse())
    }

    /// Where a variant of one of its shaders goes.
    pub fn output(&self, source: &Path, variant: &Variant, target: Target) -> Result<Output, String> {
        let relative = source
            .strip_prefix(&self.root)
            .map_err(|_| format!("`{}` is not in the project", source.display()))?;
        let output = Output::derived(&self.root.join(&self.out_dir).join(relative), variant, target);
        Ok(Output { origin: Origin::Project(self.root.clone()), ..output })
    }
}

/// Runs jobs on every core, and hands over the outcomes in order. `on_done` is called as each one ends.
/// A source with no `main` that another includes is a header whatever its name, and has no outcome.
///
/// Returns the last database, which a process that is about to exit need not spend time freeing.
pub fn run_jobs(
    jobs: &[Job],
    on_done: &(dyn Fn() + Sync),
    mut report: impl FnMut(&Database, &Job, Outcome),
) -> Database {
    let run = |db: &Database, job: &Job| {
        if let [only] = jobs
            && let Some(unit) = only.shader(db).unit()
        {
            lower_functions(db, unit);
        }
        let outcome = job.run(db);
        on_done();
        outcome
    };
    let included = LazyCell::new(|| included_files(jobs));
    map_jobs(jobs, run, |db, job, outcome| {
        let is_header = job.output.is_some()
            && !outcome.is_ok()
            && outcome.shader.unit().is_some_and(|unit| glsl::definition(db, unit, "main").is_none())
            && job.source.canonicalize().is_ok_and(|source| included.contains(&source));
        if !is_header {
            report(db, job, outcome);
        }
    })
}
