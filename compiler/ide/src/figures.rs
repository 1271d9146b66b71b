//! An entry point's registers and instructions on some GPUs, and how they have changed since the last save.

use std::collections::BTreeMap;

use lanescope_driver::Target;
use lanescope_driver::gpu::{Figure, Measure};
use lanescope_driver::view::table;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    /// The first is the one that the code lens and the hints are for.
    pub rows: Vec<Row>,
    /// The instructions of each line of the document, counted from 0, and the version that they are of.
    pub by_line: BTreeMap<u32, u64>,
    pub version: Option<i32>,
    /// Whose those counts are, in a sentence.
    pub provenance: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub target: Target,
    /// Of the last text that compiled; or why there are none.
    pub now: Result<Vec<Figure>, String>,
    /// Empty if the saved text has none.
    pub saved: Vec<Figure>,
}

impl Row {
    fn change(&self, figure: &Figure) -> String {
        table::change(figure.value, self.saved.iter().find(|it| it.name == figure.name).map(|it| it.value))
    }

    fn has_changed(&self) -> bool {
        self.now.iter().flatten().any(|figure| !self.change(figure).is_empty())
    }

    /// Such as `24 VGPRs (+12)`.
    pub fn describe(&self, figure: &Figure) -> String {
        format!("{} {}{}", figure.value, figure.name, self.change(figure))
    }

    /// The few figures that fit in a code lens. Spills are left out while there are none.
    pub fn summary(&self) -> String {
        let Ok(figures) = &self.now else { return "no figures".into() };
        let first = |measure| figures.iter().find(|figure| figure.measure == measure);
        let chief =
            [Measure::Instructions, Measure::Registers, Measure::Spills].into_iter().filter_map(first);
        let telling = chief.filter(|figure| figure.value > 0 || !self.change(figure).is_empty());
        telling.map(|figure| self.describe(figure)).collect::<Vec<_>>().join(", ")
    }

    fn cells(&self) -> Vec<String> {
        let saved = |measure| self.saved.iter().find(|it| it.measure == measure).map(|it| it.value);
        let mut cells = vec![self.target.to_string()];
        match &self.now {
            Ok(figures) => cells.extend(table::cells(figures, saved)),
            Err(reason) => cells.push(reason.replace('\n', " ")),
        }
        cells
    }
}

/// Every figure of one GPU, or the main ones of several side by side.
pub fn describe(rows: &[Row]) -> String {
    let [row @ Row { target, now: Ok(figures), .. }] = rows else { return side_by_side(rows) };
    let note = if row.has_changed() { ", with the change since the last save" } else { "" };
    let lines = figures.iter().map(|it| format!("\n{:>6} {}{}", it.value, it.name, row.change(it)));
    format!("{target}{note}{}", lines.collect::<String>())
}

pub fn side_by_side(rows: &[Row]) -> String {
    let headings = ["target".to_owned()].into_iter().chain(table::headings()).collect();
    let all: Vec<_> = [headings].into_iter().chain(rows.iter().map(Row::cells)).collect();
    let note =
        if rows.iter().any(Row::has_changed) { "\nThe changes are since the last save.\n" } else { "" };
    table::aligned(&all, usize::MAX) + note
}
