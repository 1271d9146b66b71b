//! Finding the tests under some paths.
//!
//! A test in a header is run once: in the header alone if that compiles, and otherwise in the first shader that
//! includes it and does.

use std::path::{Path, PathBuf};

use lanescope_debug::testing::{for_tests, may_have_tests, tests_of};
use lanescope_driver::disk::canonical_path;
use lanescope_driver::project::{files_under, glsl_under};
use lanescope_driver::{Database, FunctionInfo, Options, Position, Report, TEST_MACRO, Target, shader_at};
use lanescope_run::amber::Script;

use crate::cli::Stopped;
use crate::cli::messages::Messages;
use crate::cli::options::CompileOptions;

pub(super) struct Case {
    /// The file and the line that it is written at.
    pub path: PathBuf,
    pub line: u32,
    /// With its variant, if it has one.
    pub name: String,
    pub variant: Option<String>,
    pub options: Options,
    pub kind: Kind,
}

pub(super) enum Kind {
    Function {
        root: PathBuf,
        test: FunctionInfo,
    },
    /// A file that is meant to have tests, and has errors that hide them.
    Unreadable,
    Script,
}

pub(super) fn cases(
    db: &Database,
    paths: &[PathBuf],
    options: &CompileOptions,
    messages: &mut Messages,
) -> Result<Vec<Case>, Stopped> {
    let mut files = Vec::new();
    for given in paths {
        given
            .metadata()
            .map_err(|error| messages.usage(format!("cannot read `{}`: {error}", given.display())))?;
        let path = canonical_path(given);
        match path.is_dir() {
            true => files.extend(
                glsl_under(&path).into_iter().chain(files_under(&path).filter(|it| Script::is_named(it))),
            ),
            false => files.push(path.clone()),
        }
        if given != Path::new(".") {
            messages.name_as_given(path, given);
        }
    }
    // Each with how unfit its unit is to run it in.
    let mut found: Vec<(Case, (bool, bool))> = Vec::new();
    for source in options.with_variants(db, files, messages)? {
        let file_name = source.path.file_name().unwrap_or_default().to_string_lossy();
        for variant in &source.variants {
            let case = |path: &Path, line, name: &str, options: &Options, kind| Case {
                path: path.into(),
                line,
                name: variant.name.as_ref().map_or(name.into(), |variant| format!("{name} ({variant})")),
                variant: variant.name.clone(),
                options: options.clone(),
                kind,
            };
            let options = options.over(variant, Target::Spirv);
            if Script::is_named(&source.path) {
                found.push((case(&source.path, 1, &file_name, &options, Kind::Script), (false, false)));
                continue;
            }
            let options = for_tests(options);
            let shader = shader_at(db, &source.path, &options.source);
            if !shader.files(db).any(|file| may_have_tests(file.text(db))) {
                continue;
            }
            let (tests, is_broken) = (tests_of(db, shader), shader.check(db).iter().any(Report::is_error));
            if tests.is_empty() && is_broken && shader.root(db).text(db).contains(TEST_MACRO) {
                found.push((case(&source.path, 1, &file_name, &options, Kind::Unreadable), (true, false)));
            }
            for test in tests {
                let Some(at) = shader.locate(db, test.span).map(|at| Position::physical(db, at)) else {
                    continue;
                };
                let (name, unfitness) = (test.name.clone(), (is_broken, at.path != source.path));
                found.push((
                    case(
                        &at.path,
                        at.line,
                        &name,
                        &options,
                        Kind::Function { root: source.path.clone(), test },
                    ),
                    unfitness,
                ));
            }
        }
    }
    found.sort_by(|(one, a), (other, b)| {
        (&one.path, one.line, &one.name, a).cmp(&(&other.path, other.line, &other.name, b))
    });
    found.dedup_by(|(one, _), (other, _)| (&one.path, &one.name) == (&other.path, &other.name));
    Ok(found.into_iter().map(|(case, _)| case).collect())
}
