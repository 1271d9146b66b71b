//! An entry point's registers and instructions on a GPU, and how they have changed since the last save.

use std::collections::BTreeMap;

use lanescope_driver::gpu::{Figure, Gpu};

#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    pub gpu: Gpu,
    /// Of the last text that compiled; or why there are none.
    pub now: Result<Vec<Figure>, String>,
    /// Empty if the saved text has none.
    pub saved: Vec<Figure>,
    /// The instructions of each line of the document, counted from 0, and the version that they are of.
    pub by_line: BTreeMap<u32, u32>,
    pub version: Option<i32>,
}

impl Figures {
    /// The change in a figure since the last save, such as ` (+2)`, or nothing.
    fn change(&self, figure: &Figure) -> String {
        let saved = self.saved.iter().find(|saved| saved.name == figure.name && saved.value != figure.value);
        saved.map_or(String::new(), |saved| {
            format!(" ({:+})", i128::from(figure.value) - i128::from(saved.value))
        })
    }

    /// One line for a code lens. A figure that is zero, and was so at the last save, is left out.
    pub fn summary(&self) -> String {
        let Ok(figures) = &self.now else { return format!("{}: no figures", self.gpu) };
        let telling = figures.iter().filter(|figure| figure.value > 0 || !self.change(figure).is_empty());
        let parts: Vec<_> =
            telling.map(|it| format!("{} {}{}", it.value, it.name, self.change(it))).collect();
        format!("{}: {}", self.gpu, parts.join(", "))
    }

    /// Every figure on a line of its own, for a hover.
    pub fn table(&self) -> String {
        let figures = match &self.now {
            Ok(figures) => figures,
            Err(reason) => return format!("{}: {reason}", self.gpu),
        };
        let has_changed = figures.iter().any(|figure| !self.change(figure).is_empty());
        let note = if has_changed { ", with the change since the last save" } else { "" };
        let rows = figures.iter().map(|it| format!("\n{:>6} {}{}", it.value, it.name, self.change(it)));
        format!("{}{note}{}", self.gpu, rows.collect::<String>())
    }
}
