//! The figures of many shaders on several GPUs, in parallel.

use std::cell::LazyCell;
use std::sync::Arc;

use lanescope_gpu::Listing;
use lanescope_gpu::drivers::Detail;
use lanescope_ir::Stage;
use lanescope_source::Code;
use lanescope_vulkan::Failure;

use super::job::{Job, Outcome};
use super::plan::included_files;
use super::spread::map_jobs;
use crate::database::Database;
use crate::error::Error;
use crate::measure::Work;
use crate::options::Options;
use crate::stages::shader_at;
use crate::target::Target;

/// One entry point on one target.
pub struct Measurement {
    pub target: Target,
    /// With none, the target cannot take the shader at all.
    pub entry: Option<(String, Stage)>,
    pub listing: Result<Arc<Listing>, Failure>,
}

/// Hands over each job's measurements in order, with the faults of the shader itself. A source with no `main` that
/// another includes is passed over.
pub fn measure_jobs(
    jobs: &[Job],
    targets: &[Target],
    on_done: &(dyn Fn() + Sync),
    mut report: impl FnMut(&Database, &Job, Outcome, Vec<Measurement>),
) {
    let measure = |db: &Database, job: &Job| {
        let shader = shader_at(db, &job.source, &job.options.source);
        let (mut outcome, mut all) =
            (Outcome { shader, outputs: Vec::new(), reports: Vec::new(), usage_error: None }, Vec::new());
        for &target in targets {
            match Work::of(db, shader, &Options { target, ..job.options.clone() }, Detail::Figures) {
                Ok(work) => all.extend(work.entries.iter().map(|entry| Measurement {
                    target,
                    entry: Some((entry.name.clone(), entry.stage)),
                    listing: entry.run(),
                })),
                Err(Error::Input(reports))
                    if shader.require_no_errors(db).is_ok() && is_refusal(&reports) =>
                {
                    let listing = Err(Failure::Unsupported(Error::Input(reports).to_string()));
                    all.push(Measurement { target, entry: None, listing });
                }
                Err(Error::Input(reports)) => outcome.reports = reports,
                Err(Error::Usage(message)) => outcome.usage_error = Some(message),
            }
        }
        on_done();
        (outcome, all)
    };
    let included = LazyCell::new(|| included_files(jobs));
    map_jobs(jobs, measure, |db, job, (outcome, all)| {
        if !outcome.is_of_a_header(db, || &included) {
            report(db, job, outcome, all);
        }
    });
}

fn is_refusal(reports: &[crate::error::Report]) -> bool {
    reports.iter().all(|report| !report.is_error() || report.code == Code::Unsupported)
}
