//! The table that has GPUs' figures side by side, each with its change.

use lanescope_gpu::{Figure, Measure};

/// Cells in columns, with two spaces between. The first `left` columns and the last one go to the left, and the others
/// to the right. A row with fewer cells than the first ends in a remark, which runs on.
pub fn aligned(rows: &[Vec<String>], left: usize) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        let cells = row.iter().take(row.len().saturating_sub(1));
        cells.zip(&mut widths).for_each(|(cell, width)| *width = cell.chars().count().max(*width));
    }
    let line = |row: &Vec<String>| {
        let pad = |(index, (cell, &width)): (usize, (&String, &usize))| match index < left
            || index + 1 == row.len()
        {
            true => format!("{cell:width$}"),
            false => format!("{cell:>width$}"),
        };
        row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

/// Such as ` (+2)`, or nothing.
pub fn change(now: u64, before: Option<u64>) -> String {
    let before = before.filter(|&before| before != now);
    before.map_or(String::new(), |before| format!(" ({:+})", i128::from(now) - i128::from(before)))
}

pub fn headings() -> impl Iterator<Item = String> {
    Measure::COMPARED.into_iter().map(|(_, name)| name.into())
}

/// One for each of the [`headings`]. A figure has its unit, unless the heading says as much.
pub fn cells(figures: &[Figure], before: impl Fn(Measure) -> Option<u64>) -> impl Iterator<Item = String> {
    Measure::COMPARED.into_iter().map(move |(measure, heading)| {
        let Some(figure) = figures.iter().find(|figure| figure.measure == measure) else { return "-".into() };
        let unit =
            figure.name.strip_prefix(heading).map_or_else(|| format!(" {}", figure.name), str::to_owned);
        format!("{}{unit}{}", figure.value, change(figure.value, before(measure)))
    })
}
