//! `lanescope stats`

mod record;
mod report;

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::ProgressBar;
use lanescope_driver::build::{Job, Measurement, measure_jobs};
use lanescope_driver::gpu::{Failure, preferred_targets};
use lanescope_driver::{Database, Target};

use super::Stopped;
use super::build::this_project;
use super::messages::Messages;
use super::options::CompileOptions;
use record::{Record, Row};
use report::Report;

#[derive(Args)]
pub(super) struct Arguments {
    /// Shaders, or folders of them [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON, with all that each target reports
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Print what has changed since this output of --json, and fail if instructions, registers or spills grew
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// By how many per cent a figure may grow
    #[arg(long, value_name = "PERCENT", default_value = "2", requires = "baseline", value_parser = percentage)]
    tolerance: f64,
    /// Add to the JSON how long the driver took over each pipeline
    #[arg(long, requires = "json")]
    times: bool,
    #[command(flatten)]
    pub options: CompileOptions,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%').parse().ok().filter(|&value| value >= 0.0).ok_or("expected a number from 0 up")
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose();
    let baseline = baseline.map_err(|message| messages.usage(message))?;
    let targets = targets(&arguments.options.targets, baseline.as_deref())
        .map_err(|message| messages.usage(message))?;
    let rows = measure(arguments, &targets, messages)?;
    let report = Report::new(rows, baseline, &targets, arguments.tolerance);
    messages.print(&match (arguments.json, arguments.markdown) {
        (true, _) => report.json(),
        (_, true) => report.markdown(),
        _ => report.text(),
    });
    if report.has_nothing_in_common() {
        let message = "the baseline has none of these shaders for these targets; make it with the same paths";
        return Err(messages.usage(message.into()));
    }
    report.verdict().map_or(Ok(()), |growth| Err(messages.unmet(growth)))
}

fn read_baseline(path: &Path) -> Result<Vec<Record>, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
    // PowerShell saves what it redirects as UTF-16.
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| format!("`{}` is not an output of `stats --json`: {error}", path.display()))
}

/// Those that are named, or else the baseline's, or else the drivers that are installed.
fn targets(named: &[Target], baseline: Option<&[Record]>) -> Result<Vec<Target>, String> {
    let mut all = Vec::new();
    let recorded =
        baseline.filter(|_| named.is_empty()).into_iter().flatten().map(|record| record.target.parse());
    for target in named.iter().copied().map(Ok).chain(recorded) {
        all.extend(Some(target?).filter(|target| !all.contains(target)));
    }
    if all.is_empty() {
        all = preferred_targets();
    }
    match all.iter().find(|target| !target.is_gpu()) {
        Some(target) => Err(format!("the target `{target}` is no GPU; `lanescope targets` lists those")),
        None if all.is_empty() => {
            Err("no GPU's driver was found; `lanescope targets` says what to install".into())
        }
        None => Ok(all),
    }
}

/// What a GPU lacks is only a remark while anything else has figures, since few GPUs have every stage.
fn measure(arguments: &Arguments, targets: &[Target], messages: &mut Messages) -> Result<Vec<Row>, Stopped> {
    let (db, options, mut jobs) = (Database::default(), &arguments.options, Vec::new());
    let sources = match &arguments.paths[..] {
        [] => options.with_variants(&db, this_project(&db, messages)?.shaders(), messages)?,
        paths => options.sources(&db, paths, messages)?,
    };
    for source in &sources {
        let job = |variant| Job::new(&source.path, variant, options.over(variant, Target::Spirv), None);
        jobs.extend(source.variants.iter().map(job));
    }
    let bar = if jobs.len() > 1 { ProgressBar::new(jobs.len() as u64) } else { ProgressBar::hidden() };
    let (mut rows, mut lacks) = (Vec::new(), Vec::new());
    measure_jobs(&jobs, targets, &|| bar.inc(1), |db, job, outcome, measurements| {
        bar.suspend(|| messages.outcome(db, job, outcome));
        let path = record::spelled(&messages.shown(&job.source));
        for Measurement { target, entry, listing } in measurements {
            match (entry, listing) {
                (Some(entry), Ok(listing)) => {
                    rows.push(Row::new(
                        path.clone(),
                        job.variant.clone(),
                        entry,
                        target,
                        &listing,
                        arguments.times,
                    ));
                }
                (_, Err(Failure::Unsupported(lack))) => lacks.push(format!("{path}: {lack}")),
                (_, Err(Failure::Failed(fault))) => {
                    _ = bar.suspend(|| messages.usage(format!("{path}: {fault}")))
                }
                (_, Err(Failure::Missing(part))) => _ = bar.suspend(|| messages.usage(part)),
                (None, Ok(_)) => unreachable!("a listing is of an entry point"),
            }
        }
    });
    bar.finish_and_clear();
    lacks.dedup();
    if rows.is_empty() {
        lacks.into_iter().for_each(|lack| _ = messages.unmet(lack));
        return Err(Stopped);
    }
    lacks.iter().for_each(|lack| messages.note(lack));
    Ok(rows)
}
