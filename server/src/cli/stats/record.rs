//! The JSON of `stats`, which is also what a baseline holds.

use std::path::{Component, Path};

use indexmap::IndexMap;
use lanescope_driver::gpu::{Figure, Listing, Measure, Statistic};
use lanescope_driver::{Stage, Target};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry point on one target. A figure that the target lacks is null.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Record {
    pub path: String,
    pub variant: Option<String>,
    pub entry: String,
    pub stage: String,
    pub target: String,
    /// The driver, with its version.
    pub compiler: Option<String>,
    instructions: Option<u64>,
    registers: Option<u64>,
    occupancy: Option<u64>,
    spills: Option<u64>,
    cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compile_ms: Option<f64>,
    #[serde(default)]
    assumptions: Vec<String>,
    #[serde(default)]
    statistics: IndexMap<String, Value>,
}

/// A record that has just been measured, and so has its figures' units.
pub(super) struct Row {
    pub record: Record,
    pub figures: Vec<Figure>,
}

/// The same on every system, and however a path to one file was begun.
pub(super) fn spelled(path: &Path) -> String {
    let plain: std::path::PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    lanescope_driver::with_slashes(&plain).display().to_string()
}

impl Row {
    pub(super) fn new(
        path: String,
        variant: Option<String>,
        (entry, stage): (String, Stage),
        target: Target,
        listing: &Listing,
        has_time: bool,
    ) -> Row {
        let value = |statistic| match statistic {
            Statistic::Bool(value) => Value::from(value),
            Statistic::Signed(value) => value.into(),
            Statistic::Unsigned(value) => value.into(),
            Statistic::Float(value) => value.into(),
        };
        let driver = listing.provenance.as_ref();
        let statistics = match driver {
            Some(driver) => driver.statistics.iter().map(|(name, it)| (name.clone(), value(*it))).collect(),
            None => listing.figures.iter().map(|it| (it.name.into(), it.value.into())).collect(),
        };
        let [instructions, registers, occupancy, spills, cycles] =
            Measure::COMPARED.map(|it| listing.figure(it.0));
        let record = Record {
            path,
            variant,
            entry,
            stage: stage.name().into(),
            target: target.to_string(),
            compiler: driver.map(|driver| driver.compiler.clone()),
            instructions,
            registers,
            occupancy,
            spills,
            cycles,
            compile_ms: driver.filter(|_| has_time).map(|driver| driver.time.as_secs_f64() * 1e3),
            assumptions: driver.map(|driver| driver.notes.clone()).unwrap_or_default(),
            statistics,
        };
        Row { record, figures: listing.figures.clone() }
    }
}

impl Record {
    /// What ties it to a record of another run.
    pub(super) fn key(&self) -> (String, Option<String>, String, String, String) {
        let Record { path, variant, entry, stage, target, .. } = self.clone();
        (path, variant, entry, stage, target)
    }

    /// Its path, with its variant and any unusual entry point.
    pub(super) fn shader(&self) -> String {
        let details: Vec<_> =
            self.variant.iter().chain(Some(&self.entry).filter(|entry| *entry != "main")).cloned().collect();
        let name = if details.is_empty() {
            self.path.clone()
        } else {
            format!("{} ({})", self.path, details.join(", "))
        };
        name.replace(char::is_control, " ")
    }

    pub(super) fn figure(&self, measure: Measure) -> Option<u64> {
        match measure {
            Measure::Instructions => self.instructions,
            Measure::Registers => self.registers,
            Measure::Occupancy => self.occupancy,
            Measure::Spills => self.spills,
            Measure::Cycles => self.cycles,
            Measure::Other => None,
        }
    }
}
