//! The parts of a file that an engine's loader gives to one shader.
//!
//! A loader works on lines, before any preprocessor, so a marker holds whatever `#if` or comment it is in.

use lanescope_source::{Db, File};

use super::chunk::{Chunk, chunks, cut};
use super::state::State;
use crate::embedded::{excerpts, is_word};

/// The text from one marker to the next.
#[derive(PartialEq, salsa::SalsaValue)]
pub(super) struct Section<'db> {
    /// The first of a file has none.
    marker: Option<String>,
    chunks: Vec<(u32, Chunk<'db>)>,
}

/// Whether a line starts with a marker's words, however they are spaced, and not with a longer word.
pub fn starts_with_marker(line: &str, marker: &str) -> bool {
    let mut words = marker.split_whitespace();
    let rest = words
        .try_fold(line.trim_start_matches('\u{feff}'), |rest, word| rest.trim_start().strip_prefix(word));
    let goes_on = |rest: &str| marker.ends_with(char::is_alphanumeric) && rest.starts_with(is_word);
    !marker.trim().is_empty() && rest.is_some_and(|rest| !goes_on(rest))
}

#[salsa::tracked(returns(deref))]
fn sections<'db>(
    db: &'db dyn Db,
    file: File,
    markers: Vec<String>,
    ignored: Vec<String>,
) -> Vec<Section<'db>> {
    let (mut sections, mut marker, mut text, mut start) = (Vec::new(), None, String::new(), 0);
    for line in file.text(db).split_inclusive(['\n', '\r']) {
        let next = markers.iter().find(|marker| starts_with_marker(line, marker));
        if next.is_some() {
            sections.push(Section {
                marker: std::mem::replace(&mut marker, next.cloned()),
                chunks: cut(db, &text, start),
            });
            start += std::mem::take(&mut text).len();
        }
        let is_ignored = next.is_some()
            || ignored
                .iter()
                .any(|it| line.trim_start().starts_with(&it[..]) || starts_with_marker(line, it));
        let kept = if is_ignored { &line[line.trim_end().len()..] } else { line };
        text.extend(std::iter::repeat_n(" ", line.len() - kept.len()).chain([kept]));
    }
    sections.push(Section { marker, chunks: cut(db, &text, start) });
    sections
}

/// Some chunks, after the marker that starts their section if one does.
pub(super) type Part<'db> = (Option<&'db String>, &'db [(u32, Chunk<'db>)]);

impl<'db> State<'db> {
    /// Of a file of another kind, the root has the unit's own excerpt, and an included one has its first.
    pub(super) fn parts(&self, file: File, is_root: bool) -> Vec<Part<'db>> {
        let (db, framing) = (self.db, self.options.framing.as_deref());
        if let Some(excerpts) = excerpts(db, file) {
            let own = excerpts
                .get(framing.filter(|_| is_root).map_or(0, |it| it.excerpt))
                .map_or(0..0, |it| it.bytes.clone());
            let [first, end] =
                [own.start, own.end].map(|at| chunks(db, file).partition_point(|it| (it.0 as usize) < at));
            return vec![(None, &chunks(db, file)[first..end])];
        }
        match framing.filter(|it| !(it.markers.is_empty() && it.ignored.is_empty())) {
            Some(framing) => {
                let all = sections(db, file, framing.markers.clone(), framing.ignored.clone());
                all.iter().map(|section| (section.marker.as_ref(), &section.chunks[..])).collect()
            }
            None => vec![(None, chunks(db, file))],
        }
    }

    pub(super) fn is_own(&self, marker: &String) -> bool {
        self.options.framing.as_ref().is_some_and(|framing| framing.own_markers.contains(marker))
    }
}
