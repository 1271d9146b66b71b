//! Builds: from shaders to output files, in parallel.

use std::path::{Path, PathBuf};

use lanescope_source::Db;
use rayon::prelude::*;

use super::{Project, Variant, confine};
use crate::compile::compile;
use crate::cpu;
use crate::database::Database;
use crate::error::{Error, Report};
use crate::options::{Options, Target};
use crate::output::{depfile, write_atomically};
use crate::shader::Shader;

type Files = Vec<(PathBuf, Vec<u8>)>;

/// One variant of one shader, for one target.
#[derive(Clone, Debug)]
pub struct Job {
    /// Absolute.
    pub source: PathBuf,
    pub variant: Option<String>,
    pub options: Options,
    /// With none, the shader is only checked.
    pub output: Option<PathBuf>,
    /// Also write `OUTPUT.d`.
    pub writes_depfile: bool,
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

impl Job {
    /// The name of a variant's output, in a folder or beside the shader.
    pub fn output_name(source: &Path, variant: &Variant, target: Target) -> PathBuf {
        let mut name = source.to_owned().into_os_string();
        variant
            .name
            .iter()
            .map(String::as_str)
            .chain([target.suffix()])
            .for_each(|suffix| name.push(format!(".{suffix}")));
        name.into()
    }

    fn run(&self, db: &Database) -> Outcome {
        let shader = Shader::new(db, &self.source, &self.options.source);
        let outcome = |reports, usage_error| Outcome { shader, reports, usage_error };
        let Some(output) = &self.output else {
            let unmatched = super::unmatched_inputs(db, shader, self.variant.as_deref());
            return outcome([shader.diagnostics(db), unmatched].concat(), self.options.machine().err());
        };
        match self.files(db, shader, output) {
            Ok((files, warnings)) => outcome(warnings, self.write(db, shader, output, &files).err()),
            Err(Error::Input(reports)) => outcome(reports, None),
            Err(Error::Usage(message)) => outcome(Vec::new(), Some(message)),
        }
    }

    /// What is to be written, and the warnings.
    fn files(&self, db: &dyn Db, shader: Shader, output: &Path) -> Result<(Files, Vec<Report>), Error> {
        let Target::Cpu(architecture) = self.options.target else {
            return compile(db, shader, &self.options)
                .map(|(bytes, warnings)| (vec![(output.into(), bytes)], warnings));
        };
        let reports = shader.diagnostics(db);
        if reports.iter().any(Report::is_error) {
            return Err(Error::Input(reports));
        }
        let object = cpu::object(db, shader, &self.options, architecture, self.variant.as_deref())?;
        let header = cpu::header_path(output).map_err(Error::Usage)?.map(|path| (path, object.header.into()));
        Ok((header.into_iter().chain([(output.into(), object.code)]).collect(), reports))
    }

    fn write(&self, db: &dyn Db, shader: Shader, output: &Path, files: &Files) -> Result<(), String> {
        let inputs = || shader.files(db).map(|file| file.path(db));
        let fault = |path: &Path, error| format!("cannot write `{}`: {error}", path.display());
        let is_input = |path: &Path| {
            path.canonicalize().is_ok_and(|existing| {
                inputs().any(|input| input.canonicalize().is_ok_and(|input| input == existing))
            })
        };
        if let Some((path, _)) = files.iter().find(|(path, _)| is_input(path)) {
            return Err(fault(path, std::io::Error::other("it is one of the shader's own files")));
        }
        if self.writes_depfile {
            depfile(output, inputs())
                .and_then(|rule| write_atomically(&output.with_added_extension("d"), rule.as_bytes()))
                .map_err(|error| fault(output, error))?;
        }
        files
            .iter()
            .try_for_each(|(path, bytes)| write_atomically(path, bytes).map_err(|error| fault(path, error)))
    }
}

impl Project {
    /// The targets that it asks for. One that is not supported is an error that leaves the rest.
    pub fn targets(&self) -> impl Iterator<Item = Result<Target, String>> {
        self.targets.iter().map(|name| name.parse())
    }

    /// Where a variant of one of its shaders goes.
    pub fn output(&self, source: &Path, variant: &Variant, target: Target) -> Result<PathBuf, String> {
        let relative = source
            .strip_prefix(&self.root)
            .map_err(|_| format!("`{}` is not in the project", source.display()))?;
        let output = self.root.join(&self.out_dir).join(Job::output_name(relative, variant, target));
        if !confine::is_inside(&self.root, &output) {
            return Err(format!(
                "a link leads `{}` out of the project's folder, so it is not written",
                output.display()
            ));
        }
        Ok(output)
    }
}

/// Runs jobs on every core, and hands over the outcomes in order. `on_done` is called as each one ends.
///
/// Returns the last database, which a process that is about to exit need not spend time freeing.
pub fn run_jobs(
    jobs: &[Job],
    on_done: &(dyn Fn() + Sync),
    mut report: impl FnMut(&Database, &Job, Outcome),
) -> Database {
    /// Jobs that share a database lex a common header once, and are freed together.
    const JOBS_PER_DATABASE: usize = 256;
    let pool = (jobs.len() > 1)
        .then(|| rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_BYTES).build().ok())
        .flatten();
    let run = |db: &Database, job: &Job| {
        let outcome = job.run(db);
        on_done();
        outcome
    };
    let mut db = Database::default();
    for (index, batch) in jobs.chunks(JOBS_PER_DATABASE).enumerate() {
        if index > 0 {
            db = Database::default();
        }
        if let [only] = batch
            && let Some(unit) = Shader::new(&db, &only.source, &only.options.source).unit()
        {
            super::spread::lower_functions(&db, unit);
        }
        let outcomes: Vec<_> = match &pool {
            Some(pool) => {
                let snapshot = db.clone();
                pool.install(move || batch.par_iter().map_with(snapshot, |db, job| run(db, job)).collect())
            }
            None => batch.iter().map(|job| run(&db, job)).collect(),
        };
        batch.iter().zip(outcomes).for_each(|(job, outcome)| report(&db, job, outcome));
    }
    db
}
