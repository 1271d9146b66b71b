//! From a shader to a GPU's listings, in two steps.
//!
//! [`Work::of`] needs the database and [`Work::run`] does not, so an editor can let go of its snapshot before it
//! waits for a driver or another compiler.

use std::sync::{Arc, OnceLock};

use lanescope_gpu::drivers::{self, Detail, Program, Setting, Traced};
use lanescope_gpu::{Gpu, Listing, Lowered, Origin, outside, ptx};
use lanescope_ir::{Name, Stage};
use lanescope_source::{Code, Db, Diagnostic, Span};
use lanescope_vulkan::{Driver, Failure};

use crate::backend::drivers::{compile_stand_in, programs, traced};
use crate::backend::gpu::lowered;
use crate::database::Database;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::stages::linked_with;
use crate::target::Target;

/// A shader's entry points, as far as lanescope takes them by itself. It holds no positions.
#[derive(Clone)]
pub struct Work {
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub stage: Stage,
    pub(crate) function: Name,
    /// What the lines of its listing count, from 1.
    pub(crate) origins: Arc<[Origin]>,
    job: Job,
}

#[derive(Clone)]
enum Job {
    Done(Arc<Listing>),
    Outside(outside::Job),
    Driver(Result<Arc<drivers::Job>, Failure>),
}

/// The targets to compare where the user names none: a chip for each of Mesa's drivers, or else the machine's own
/// device if that has figures. The first call may start a driver.
pub fn preferred_targets() -> Vec<Target> {
    static DEVICE: OnceLock<Option<Driver>> = OnceLock::new();
    let mut found: Vec<_> = Driver::installed().collect();
    if found.is_empty() {
        let has_figures = |device: &Driver| device.describe().is_ok_and(|it| it.has_statistics);
        found.extend(DEVICE.get_or_init(|| Some(Driver::Device(0)).filter(has_figures)));
    }
    found.into_iter().map(Target::Driver).collect()
}

impl Work {
    /// For the target of the options.
    pub fn of(db: &Database, shader: Shader, options: &Options, detail: Detail) -> Result<Work, Error> {
        shader.require_no_errors(db)?;
        match options.target {
            Target::Gpu(gpu) => printed(db, shader, options.clone(), gpu).clone(),
            Target::Driver(driver) => for_driver(db, shader, options, driver, detail),
            target @ (Target::Spirv | Target::Text(_) | Target::Cpu(_)) => {
                Err(Error::Usage(format!("the target `{target}` is no GPU; `lanescope targets` lists those")))
            }
        }
    }

    /// Whether [`Self::run`] would return at once, with listings.
    pub fn is_at_hand(&self) -> bool {
        self.entries.iter().all(|entry| match &entry.job {
            Job::Done(_) => true,
            Job::Outside(job) => job.cached().is_some(),
            Job::Driver(job) => job.as_ref().is_ok_and(|job| job.cached().is_some()),
        })
    }

    /// A listing for each entry point.
    pub fn run(&self) -> Result<Vec<Arc<Listing>>, Failure> {
        self.entries.iter().map(Entry::run).collect()
    }

    /// As [`Self::run`], with what the GPU lacks as an error in the shader.
    pub(crate) fn listings(&self, db: &dyn Db, shader: Shader) -> Result<Vec<Arc<Listing>>, Error> {
        self.run().map_err(|failure| match failure {
            Failure::Unsupported(lack) => {
                shader.failure(db, [Diagnostic::error(Code::Unsupported, Span::NONE, lack)])
            }
            Failure::Missing(message) | Failure::Failed(message) => Error::Usage(message),
        })
    }
}

impl Entry {
    /// Waits for the driver or the outside programs.
    pub fn run(&self) -> Result<Arc<Listing>, Failure> {
        match &self.job {
            Job::Done(listing) => Ok(listing.clone()),
            Job::Outside(job) => job.run(),
            Job::Driver(job) => job.as_ref().map_err(Failure::clone)?.run(),
        }
    }
}

#[salsa::tracked(no_eq, lru = 8)]
fn printed(db: &dyn Db, shader: Shader, options: Options, gpu: Gpu) -> Result<Work, Error> {
    let print = |lowered: Lowered| {
        let job = match gpu {
            Gpu::Ptx => ptx::print(&lowered).map(|listing| Job::Done(listing.into())),
            Gpu::Sass(_) | Gpu::Amd(_) => outside::Job::new(&lowered).map(Job::Outside),
        };
        Ok(Entry {
            name: lowered.entry().name.to_string(),
            stage: lowered.entry().stage,
            function: lowered.entry().function.clone(),
            origins: lowered.origins().into(),
            job: job.map_err(|error| shader.failure(db, [error]))?,
        })
    };
    let module = optimised_module(db, shader, &options, Purpose::Gpu)?;
    let entries = lowered(db, shader, module, &options, gpu)?.into_iter().map(print);
    Ok(Work { entries: entries.collect::<Result<_, Error>>()? })
}

fn for_driver(
    db: &Database,
    shader: Shader,
    options: &Options,
    driver: Driver,
    detail: Detail,
) -> Result<Work, Error> {
    let options = Options { target: Target::Spirv, debug: Default::default(), ..options.clone() };
    let own = programs(db, shader, options.clone()).as_ref().map_err(Error::clone)?;
    let trace = (Traced::is_of_use(driver, detail) && !options.is_verbatim)
        .then(|| traced(db, shader, options.clone()).as_ref());
    let trace = trace.transpose().map_err(Error::clone)?;
    // So the job is the same as the one for figures, where it can tell no more.
    let detail = if trace.is_none() && detail == Detail::Lines { Detail::Figures } else { detail };
    let origins: Arc<[Origin]> = trace.map(|(_, origins)| origins[..].into()).unwrap_or_default();
    let subgroup_size = options.promised_machine().map_err(Error::Usage)?.size();

    // A stage that has errors is left to a stand-in.
    let mut partners: Vec<(String, &Program)> = Vec::new();
    for other in linked_with(db, shader) {
        let options = Options { source: other.options(db).clone(), entry: None, ..options.clone() };
        let name = other.root(db).path(db).file_name().unwrap_or_default().to_string_lossy();
        partners
            .extend(programs(db, other, options).iter().flatten().map(|program| (name.to_string(), program)));
    }
    partners.splice(..0, own.iter().map(|program| (program.name().to_owned(), program)));
    let entry = |program: &Program| {
        let setting = Setting::new(program, &partners, subgroup_size, compile_stand_in);
        let traced = trace.map(|(traced, _)| traced.clone());
        let job = Job::Driver(setting.map(|setting| drivers::Job { driver, detail, setting, traced }.into()));
        Entry {
            name: program.name().into(),
            stage: program.stage,
            function: program.function.clone(),
            origins: origins.clone(),
            job,
        }
    };
    Ok(Work { entries: own.iter().map(entry).collect() })
}
