//! The code and the figures of real Vulkan drivers.
//!
//! A driver compiles whole pipelines, so [`Setting`] puts a shader in one: with the stages that its project pairs it
//! with, or else with stand-ins. A [`Job`] is plain data, and can be run long after the IR is gone.

mod aco;
mod code;
mod figures;
mod program;
mod setting;
mod stand_in;
mod state;

use std::sync::Arc;

use lanescope_ir::Stage;
use lanescope_vulkan::protocol::{Compiled, Executable};
use lanescope_vulkan::{Driver, Failure, Family, Verbosity};
pub use program::Program;
pub use setting::{Compiler, Setting, bare_pipeline};

use self::program::stage_flag;
use crate::cache::Cache;
use crate::listing::{Listing, Measure, Provenance};

/// How much is wanted of a driver. Each takes longer than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    Figures,
    /// Also its instructions by source line, if it ties them to any.
    Lines,
    /// Also its machine code and its NIR.
    Code,
}

/// A module with an `OpLine` that names [`Traced::FILE`], by which the driver's marks tell it from other stages'.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traced {
    pub words: Arc<[u32]>,
    /// The byte offsets of its instructions, in order, each with its origin.
    pub origins: Vec<(u32, u32)>,
}

impl Traced {
    pub const FILE: &str = "lanescope";

    /// Whether a driver says where its instructions came from.
    pub fn is_of_use(driver: Driver, detail: Detail) -> bool {
        driver.family() == Some(Family::Radv) && detail != Detail::Figures
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub driver: Driver,
    pub detail: Detail,
    pub setting: Setting,
    pub traced: Option<Arc<Traced>>,
}

static LISTINGS: Cache<Job, Arc<Listing>> = Cache::new();

impl Job {
    /// The result, if it is at hand.
    pub fn cached(&self) -> Option<Arc<Listing>> {
        LISTINGS.get(self)
    }

    /// Blocks until the driver has answered, or has been stopped.
    pub fn run(&self) -> Result<Arc<Listing>, Failure> {
        LISTINGS.get_or_run(self, || match (self.compile(&self.setting), &self.setting.alone) {
            (Err(Failure::Unsupported(_)), Some(alone)) => self.compile(alone).map(Arc::new),
            (outcome, _) => outcome.map(Arc::new),
        })
    }

    fn compile(&self, setting: &Setting) -> Result<Listing, Failure> {
        let Setting { pipeline, own, assumptions, .. } = setting;
        let verbosity = if self.detail == Detail::Code { Verbosity::Code } else { Verbosity::Statistics };
        let answer = self.driver.compile(pipeline.clone(), verbosity)?;
        let Compiled { by, time, .. } = &answer.reply;
        let executable = self.executable(&answer.reply, pipeline.stages[*own].kind)?;
        let (mut notes, mut figures) = (assumptions.clone(), figures::of(&executable.statistics));
        let kind = pipeline.stages[*own].kind;
        let is_traversal =
            by.driver.starts_with("radv") && executable.stages == stage_flag(Stage::Intersection);
        if executable.stages != kind || is_traversal {
            notes.push(match is_traversal {
                true => {
                    "The driver inlines it into its traversal loop, and this is the whole of that.".into()
                }
                false => format!(
                    "The driver makes one program, \"{}\", of this stage and others.",
                    executable.name
                ),
            });
            let count = figures.iter_mut().find(|figure| figure.measure == Measure::Instructions);
            count.into_iter().for_each(|count| count.name = "instructions in merged stages");
        }
        let device = match self.driver {
            Driver::Mesa(chip) => chip.description,
            Driver::Device(_) => &by.device,
        };
        let mut listing = Listing {
            figures,
            provenance: Some(Provenance {
                compiler: format!("{}, for {}", by.driver, device),
                subgroup_size: executable.subgroup_size,
                notes,
                statistics: executable.statistics.clone(),
                time: *time,
            }),
            ..Listing::default()
        };
        if self.detail == Detail::Code {
            code::add(&mut listing, executable, &answer.printed);
        }
        if let Some(traced) = &self.traced {
            let mut pipeline = pipeline.clone();
            pipeline.stages[*own].words = traced.words.clone();
            // The figures and the code stand without it.
            if let Ok(answer) = self.driver.compile(pipeline, Verbosity::Trace) {
                aco::add(&mut listing, &answer.printed, &traced.origins);
            }
        }
        Ok(listing)
    }

    /// Of several programs for one stage, the first is the main one.
    fn executable<'a>(&self, compiled: &'a Compiled, own: u32) -> Result<&'a Executable, Failure> {
        let has = |stage: u32| compiled.executables.iter().find(|it| it.stages & stage != 0);
        let found = has(own).or_else(|| has(program::host_of(own)?));
        found.ok_or_else(|| {
            Failure::Unsupported(format!("`{}` reports no program for this stage", self.driver))
        })
    }
}
