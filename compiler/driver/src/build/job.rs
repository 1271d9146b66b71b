//! One job: checking a variant of a shader, or compiling it and writing its files.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::destination::Output;
use crate::backend::{Artifact, compile};
use crate::check::check;
use crate::database::Database;
use crate::error::{Error, Report};
use crate::options::Options;
use crate::output::{depfile, write_as_named, write_atomically};
use crate::project::Variant;
use crate::shader::Shader;
use crate::stages::{among_neighbours, check_one_numbering, inputs, is_made_of, shader_at};
use crate::target::Target;
use crate::view::{self, Kind, Request};

type Files = Vec<(PathBuf, Vec<u8>)>;

/// One variant of one shader, for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Its canonical path.
    pub source: PathBuf,
    pub variant: Option<String>,
    pub options: Options,
    /// With none, the shader is only checked.
    pub output: Option<Output>,
    /// What its names in C start with, which planning settles.
    pub(super) symbol: String,
}

pub struct Outcome {
    pub shader: Shader,
    pub reports: Vec<Report>,
    /// The target's own files that were written.
    pub outputs: Vec<PathBuf>,
    /// A failure that is not the shader's own.
    pub usage_error: Option<String>,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        self.usage_error.is_none() && !self.reports.iter().any(Report::is_error)
    }

    /// Whether it failed for want of a `main`, in a file that is among those that other shaders include.
    pub(super) fn is_of_a_header<'a>(
        &self,
        db: &Database,
        included: impl FnOnce() -> &'a FxHashSet<PathBuf>,
    ) -> bool {
        !self.is_ok()
            && !self.shader.defines_an_entry_point(db)
            && included().contains(self.shader.root(db).real_path(db))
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
        match self.output {
            Some(_) => shader_at(db, &self.source, &self.options.source),
            // No diagnostic depends on the numbers that other stages call for.
            None => among_neighbours(db, db.file(&self.source), &self.options.source),
        }
    }

    pub(super) fn run(&self, db: &Database) -> Outcome {
        let _span =
            tracing::debug_span!("job", file = %self.source.display(), variant = self.variant).entered();
        let shader = self.shader(db);
        let outcome = |reports, usage_error| Outcome { shader, reports, outputs: Vec::new(), usage_error };
        let Some(output) = &self.output else {
            return outcome(
                check(db, shader, &self.options, self.variant.as_deref()),
                self.options.machine().err(),
            );
        };
        match self.files(db, shader, output) {
            Ok((own, beside, warnings)) => {
                let outputs = own.iter().map(|(path, _)| path.clone()).collect();
                match write(db, shader, output, own, beside) {
                    Ok(()) => Outcome { outputs, ..outcome(warnings, None) },
                    Err(message) => outcome(warnings, Some(message)),
                }
            }
            Err(Error::Input(reports)) => outcome(reports, None),
            Err(Error::Usage(message)) => outcome(Vec::new(), Some(message)),
        }
    }

    /// The target's own files, those that go beside them, and the warnings.
    fn files(
        &self,
        db: &Database,
        shader: Shader,
        output: &Output,
    ) -> Result<(Files, Files, Vec<Report>), Error> {
        check_one_numbering(db, shader).map_err(Error::Usage)?;
        let Artifact { bytes, parts, header, warnings } = compile(db, shader, &self.options, &self.symbol)?;
        let (mut own, mut files) =
            (Vec::from_iter(parts.is_empty().then(|| (output.path.clone(), bytes))), Vec::new());
        for (entry, bytes) in parts {
            own.push((output.part_path(&entry).map_err(Error::Usage)?, bytes));
        }
        if matches!(self.options.target, Target::Text(_)) {
            own.iter().try_for_each(|(path, _)| output.check_not_a_source(path)).map_err(Error::Usage)?;
        }
        if let Some(header) = header.filter(|_| !output.is_stream()) {
            files.insert(0, (output.header_path().map_err(Error::Usage)?, header.into()));
        }
        if output.has_reflection && !output.is_stream() {
            let request = Request {
                kind: Kind::Info,
                function: None,
                after: None,
                diff: false,
                options: self.options.clone(),
            };
            files.insert(
                0,
                (output.path.with_added_extension("json"), view::json(db, shader, &request)?.into()),
            );
        }
        Ok((own, files, warnings))
    }
}

/// Writes nothing unless every path is fit for it.
fn write(db: &Database, shader: Shader, output: &Output, own: Files, mut files: Files) -> Result<(), String> {
    let fault = |path: &Path, error| format!("cannot write `{}`: {error}", path.display());
    for (path, _) in own.iter().filter(|_| output.has_depfile && !output.is_stream()) {
        let rule = depfile(path, inputs(db, shader).iter().map(|file| file.path(db)))
            .map_err(|error| fault(path, error))?;
        files.insert(0, (path.with_added_extension("d"), rule.into()));
    }
    files.extend(own);
    for (path, _) in &files {
        if is_made_of(db, shader, path) {
            return Err(fault(path, io::Error::other("it is one of the shader's own files")));
        }
        output.check(path).map_err(|error| fault(path, error))?;
    }
    let write = if output.is_stream() { write_as_named } else { write_atomically };
    files.iter().try_for_each(|(path, bytes)| write(path, bytes).map_err(|error| fault(path, error)))
}
