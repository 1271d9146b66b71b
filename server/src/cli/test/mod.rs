//! `lanescope test`

mod discover;
mod results;

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use discover::{Case, Kind};
use lanescope_debug::testing::run_test;
use lanescope_driver::{Database, Error, Report, Shader, shader_at, write_as_named};
use lanescope_run::{Dispatch, Engine, Workers, amber};
use results::Outcome;

use super::Stopped;
use super::messages::{Format, Messages};
use super::options::CompileOptions;

#[derive(Args)]
pub(super) struct Arguments {
    /// Shaders, Amber scripts, or folders of them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Only the tests with this text in their names
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// The filters are whole names
    #[arg(long, requires = "filter")]
    exact: bool,
    /// List the tests, and run none
    #[arg(long, conflicts_with = "junit")]
    list: bool,
    /// Print the tests and their results as JSON
    #[arg(long)]
    json: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The most steps of one workgroup
    #[arg(long, value_name = "N", default_value_t = Dispatch::default().max_steps)]
    max_steps: u64,
    #[command(flatten)]
    pub options: CompileOptions,
}

/// What one test reports and prints.
#[derive(Default)]
struct Collected {
    reports: Vec<(Option<Shader>, Report)>,
    printed: String,
}

impl lanescope_run::Host for Collected {
    fn print(&mut self, text: &str) {
        self.printed.push_str(text);
    }

    fn report(&mut self, shader: Option<Shader>, report: Report) {
        self.reports.push((shader, report));
    }
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    if arguments
        .junit
        .as_ref()
        .is_some_and(|path| path.exists() && !lanescope_driver::has_suffix(path, &["xml"]))
    {
        return Err(messages.usage("`--junit` replaces only a file whose name ends in `.xml`".into()));
    }
    let mut db = Database::default();
    let mut cases = discover::cases(&db, &arguments.paths, &arguments.options, messages)?;
    let matches =
        |name: &str, filter: &String| if arguments.exact { name == filter } else { name.contains(filter) };
    cases.retain(|case| {
        arguments.filter.is_empty() || arguments.filter.iter().any(|it| matches(&case.name, it))
    });
    if cases.is_empty() && !arguments.filter.is_empty() {
        return Err(messages.usage("no test has such a name".into()));
    }

    let is_for_a_person = !arguments.json && arguments.options.message_format != Format::Json;
    let mut outcomes = Vec::new();
    for case in cases {
        let started = Instant::now();
        let (collected, usage) =
            if arguments.list { Default::default() } else { run_case(&mut db, &case, arguments.max_steps) };
        let outcome = Outcome::new(
            &db,
            messages,
            case,
            (&collected, usage),
            (!arguments.list).then(|| started.elapsed()),
        );
        if is_for_a_person {
            messages.print(&outcome.line());
        }
        for (shader, report) in collected.reports.into_iter().filter(|_| !arguments.json) {
            messages.report(&db, shader, report);
        }
        if outcome.has_failed() {
            messages.fail();
        }
        outcomes.push(outcome);
    }
    if arguments.json {
        messages.print(&format!("{}\n", results::to_json(&outcomes)));
    } else if is_for_a_person && !arguments.list {
        messages.print(&results::summary(&outcomes));
    }
    let Some(path) = &arguments.junit else { return Ok(()) };
    let written = results::to_junit(&outcomes).and_then(|xml| write_as_named(path, &xml));
    written.map_err(|error| messages.usage(format!("cannot write `{}`: {error}", path.display())))
}

/// Also gives the reason why it could not run, if that has no place in a file.
fn run_case(db: &mut Database, case: &Case, max_steps: u64) -> (Collected, Option<String>) {
    let (mut collected, options) = (Collected::default(), &case.options);
    let (shader, result) = match &case.kind {
        Kind::Function { root, test } => {
            let shader = shader_at(db, root, &options.source);
            let mut print = |text: &str| collected.printed.push_str(text);
            (Some(shader), run_test(db, shader, options, test, (max_steps, &mut print)))
        }
        Kind::Unreadable => {
            let shader = shader_at(db, &case.path, &options.source);
            (Some(shader), options.judge(db, shader.check(db)))
        }
        Kind::Script => {
            let settings =
                amber::Settings { options, engine: Engine::Checked, workers: &Workers::new(1), max_steps };
            let script = amber::Script::read(db, &case.path);
            (None, script.map(|script| script.run(db, &settings, &mut collected)).map(|()| Vec::new()))
        }
    };
    match result {
        Ok(reports) | Err(Error::Input(reports)) => {
            collected.reports.extend(reports.into_iter().map(|it| (shader, it)))
        }
        Err(Error::Usage(message)) => return (collected, Some(message)),
    }
    (collected, None)
}
