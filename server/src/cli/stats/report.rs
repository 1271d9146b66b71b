//! What `stats` prints: every row, or those that differ from a baseline.

use indexmap::{IndexMap, IndexSet};
use lanescope_driver::Target;
use lanescope_driver::gpu::Measure;
use lanescope_driver::view::table;
use lanescope_ide::markdown::escaped;
use serde::Serialize;

use super::record::{Record, Row};

/// The figures whose growth is a failure.
const GUARDED: [Measure; 3] = [Measure::Instructions, Measure::Registers, Measure::Spills];

/// How many of the shaders that only the baseline has are named.
const MAX_NAMED: usize = 10;

pub(super) struct Report {
    rows: Vec<Compared>,
    /// With a baseline, its records for these targets that no row has.
    unmatched: Option<Vec<Record>>,
}

struct Compared {
    row: Row,
    before: Option<Record>,
    /// The names of the figures that grew by more than is tolerated.
    grown: Vec<&'static str>,
}

impl Compared {
    fn has_changed(&self) -> bool {
        let differs = |old: &Record| {
            Measure::COMPARED.iter().any(|it| old.figure(it.0) != self.row.record.figure(it.0))
        };
        self.before.as_ref().is_none_or(differs)
    }
}

impl Report {
    pub(super) fn new(
        rows: Vec<Row>,
        baseline: Option<Vec<Record>>,
        targets: &[Target],
        tolerance: f64,
    ) -> Report {
        let is_measured =
            |record: &Record| record.target.parse().is_ok_and(|target| targets.contains(&target));
        let mut old: Option<IndexMap<_, _>> =
            baseline.map(|all| all.into_iter().filter(is_measured).map(|it| (it.key(), it)).collect());
        let compare = |row: Row| {
            let before = old.as_mut().and_then(|old| old.swap_remove(&row.record.key()));
            let has_grown = |measure| {
                let pair = before.as_ref().and_then(|it| it.figure(measure)).zip(row.record.figure(measure));
                pair.is_some_and(|(before, now)| now as f64 * 100.0 > before as f64 * (100.0 + tolerance))
            };
            let grown = Measure::COMPARED.into_iter().filter(|it| GUARDED.contains(&it.0) && has_grown(it.0));
            Compared { grown: grown.map(|it| it.1).collect(), row, before }
        };
        let rows = rows.into_iter().map(compare).collect();
        Report { rows, unmatched: old.map(|old| old.into_values().collect()) }
    }

    /// A comparison of nothing must not pass for one that found no growth.
    pub(super) fn has_nothing_in_common(&self) -> bool {
        self.unmatched.is_some() && self.rows.iter().all(|it| it.before.is_none())
    }

    /// Why the comparison fails, if it does.
    pub(super) fn verdict(&self) -> Option<String> {
        let count = self.rows.iter().filter(|it| !it.grown.is_empty()).count();
        (count > 0).then(|| format!("{count} of {} rows grew by more than the tolerance", self.rows.len()))
    }

    pub(super) fn json(&self) -> String {
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            record: &'a Record,
            #[serde(skip_serializing_if = "Option::is_none")]
            baseline: Option<IndexMap<&'static str, Option<u64>>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            grown: Option<&'a [&'static str]>,
        }
        let entries = self.rows.iter().map(|it| Entry {
            record: &it.row.record,
            baseline: it
                .before
                .as_ref()
                .map(|old| Measure::COMPARED.map(|it| (it.1, old.figure(it.0))).into()),
            grown: it.before.as_ref().map(|_| &it.grown[..]),
        });
        serde_json::to_string_pretty(&entries.collect::<Vec<_>>()).expect("it is plain data") + "\n"
    }

    pub(super) fn text(&self) -> String {
        let table = self.table(str::to_owned).map(|rows| table::aligned(&rows, usize::MAX));
        table
            .into_iter()
            .chain(self.summary().map(|lines| lines.join("\n") + "\n"))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(super) fn markdown(&self) -> String {
        let summary = self.summary().into_iter().flatten().map(|line| format!("- {}\n", escaped(&line)));
        let mut text: String = summary.collect();
        if let Some(mut rows) = self.table(escaped) {
            rows.insert(1, vec!["---".into(); rows[0].len()]);
            text += if text.is_empty() { "" } else { "\n" };
            text.extend(rows.iter().map(|row| format!("| {} |\n", row.join(" | "))));
        }
        text
    }

    /// The headings and the rows, if there are any. A shader is named only in the first of its rows.
    fn table(&self, quote: fn(&str) -> String) -> Option<Vec<Vec<String>>> {
        let is_comparison = self.unmatched.is_some();
        let headings = ["shader".into(), "target".into()].into_iter().chain(table::headings());
        let mut rows = vec![headings.chain(is_comparison.then(|| "verdict".into())).collect()];
        let mut last = None;
        for it in self.rows.iter().filter(|it| it.has_changed()) {
            let (record, shader) = (&it.row.record, it.row.record.shader());
            let name = if last.replace(shader.clone()).as_ref() == Some(&shader) {
                String::new()
            } else {
                quote(&shader)
            };
            let figures = table::cells(&it.row.figures, |measure| it.before.as_ref()?.figure(measure));
            let verdict = match (&it.before, &it.grown[..]) {
                (None, _) => "new".into(),
                (_, []) => String::new(),
                (_, grown) => format!("more {}", grown.join(", ")),
            };
            rows.push(
                [name, record.target.clone()]
                    .into_iter()
                    .chain(figures)
                    .chain(is_comparison.then_some(verdict))
                    .collect(),
            );
        }
        (rows.len() > 1).then_some(rows)
    }

    /// Sentences on a comparison as a whole.
    fn summary(&self) -> Option<Vec<String>> {
        let unmatched = self.unmatched.as_ref()?;
        let pairs = || self.rows.iter().filter_map(|it| Some((it.before.as_ref()?, it)));
        let changed = pairs().filter(|(_, it)| it.has_changed()).count();
        let mut lines = vec![format!("{changed} of {} rows have changed.", pairs().count())];
        for target in pairs().map(|(old, _)| &old.target).collect::<IndexSet<_>>() {
            let own =
                || pairs().filter(|(old, _)| old.target == *target).map(|(old, it)| (old, &it.row.record));
            let total = |(measure, name): (Measure, &str)| {
                let figures = own().filter_map(|(old, new)| old.figure(measure).zip(new.figure(measure)));
                let (before, now) =
                    figures.fold((0u64, 0u64), |sum, it| (sum.0.saturating_add(it.0), sum.1 + it.1));
                (GUARDED.contains(&measure) && before != now)
                    .then(|| format!("{name} from {before} to {now}"))
            };
            let totals: Vec<_> = Measure::COMPARED.into_iter().filter_map(total).collect();
            lines.extend((!totals.is_empty()).then(|| format!("In all on {target}: {}.", totals.join(", "))));
            let mut compilers =
                own().filter_map(|(old, new)| old.compiler.as_ref().zip(new.compiler.as_ref()));
            let upgrade = compilers.find(|(old, new)| old != new);
            lines.extend(
                upgrade.map(|(old, new)| format!("The baseline is from {old}, and these are from {new}.")),
            );
        }
        let gone: IndexSet<_> = unmatched.iter().map(Record::shader).collect();
        lines.extend(gone.iter().take(MAX_NAMED).map(|shader| format!("{shader} is only in the baseline.")));
        lines.extend((gone.len() > MAX_NAMED).then(|| format!("So are {} more.", gone.len() - MAX_NAMED)));
        Some(lines)
    }
}
