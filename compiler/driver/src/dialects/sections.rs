//! The shaders that one file holds.

use std::ops::Range;

use indexmap::IndexMap;
use lanescope_glsl::embedded::{Excerpt, excerpts};
use lanescope_glsl::starts_with_marker;
use lanescope_ir::Stage;
use lanescope_language::UnitOptions;
use lanescope_source::File;
use rustc_hash::FxHashSet;

use super::model::{Dialect, Generator, SectionStage};
use crate::database::Database;
use crate::shader::Shader;

/// One shader of a file.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// No other of the file has it, and it can be part of a file's name.
    pub name: String,
    pub stage: Option<Stage>,
    /// The text that it alone has in the file, which is none if its marker is in a header.
    pub bytes: Range<usize>,
    /// Its place among Godot's `#[versions]`.
    pub version: usize,
    pub(super) markers: Vec<String>,
    pub(super) excerpt: usize,
    pub(super) preamble: String,
}

impl Dialect {
    /// In the order of the text. A file with no marker has none, and is one shader.
    pub(crate) fn sections(&self, db: &Database, root: File, options: &UnitOptions) -> Vec<Section> {
        let Some(excerpts) = excerpts(db, root) else { return self.marked_sections(db, root, options) };
        let mut names = FxHashSet::default();
        let describe = |(index, excerpt): (usize, &Excerpt)| {
            let stem: String =
                excerpt.name.chars().filter(|&c| c.is_alphanumeric() || "_-".contains(c)).collect();
            let name = match names.insert(stem.clone()) && !stem.is_empty() {
                true => stem,
                false => format!("{}+{}", if stem.is_empty() { "shader" } else { &stem }, index + 1),
            };
            Section {
                name,
                stage: excerpt.stage,
                bytes: excerpt.bytes.clone(),
                excerpt: index,
                ..Section::default()
            }
        };
        excerpts.iter().enumerate().map(describe).collect()
    }

    /// Each marker of a text with its stage, and the bytes from there to the next.
    fn marked<'a>(&'a self, text: &str) -> Vec<(&'a String, SectionStage, Range<usize>)> {
        let (mut found, mut start) = (Vec::<(_, _, Range<usize>)>::new(), 0);
        for line in text.split_inclusive(['\n', '\r']) {
            if let Some((marker, &stage)) =
                self.sections.iter().find(|(marker, _)| starts_with_marker(line, marker))
            {
                found.last_mut().into_iter().for_each(|(.., bytes)| bytes.end = start);
                found.push((marker, stage, start..text.len()));
            }
            start += line.len();
        }
        found
    }

    fn marked_sections(&self, db: &Database, root: File, options: &UnitOptions) -> Vec<Section> {
        if self.sections.is_empty() {
            return Vec::new();
        }
        let mut stages = IndexMap::new();
        let plain = UnitOptions { framing: None, section: 0, ..options.clone() };
        for file in Shader::load(db, root, &plain).reachable_files(db) {
            for (_, stage, bytes) in self.marked(file.text(db)) {
                if let SectionStage::One(stage) = stage {
                    stages.entry(stage).or_insert(if file == root { bytes } else { 0..0 });
                }
            }
        }
        let versions = self.versions(root.text(db));
        let mut sections = Vec::new();
        for (number, (version, preamble)) in versions.iter().enumerate() {
            for (&stage, bytes) in &stages {
                let is_own = |(_, its): &(_, &SectionStage)| {
                    [SectionStage::All, SectionStage::One(stage)].contains(its)
                };
                let parts = [
                    Some(&version[..]).filter(|it| !it.is_empty()),
                    Some(stage.name()).filter(|_| stages.len() > 1 || version.is_empty()),
                ];
                sections.push(Section {
                    name: Vec::from_iter(parts.into_iter().flatten()).join("."),
                    stage: Some(stage),
                    bytes: bytes.clone(),
                    version: number,
                    markers: self.sections.iter().filter(is_own).map(|(marker, _)| marker.clone()).collect(),
                    preamble: preamble.clone(),
                    ..Section::default()
                });
            }
        }
        sections
    }

    /// The names and the texts in Godot's `#[versions]`, or else one with neither.
    fn versions(&self, text: &str) -> Vec<(String, String)> {
        let lists = self
            .marked(text)
            .into_iter()
            .filter(|it| it.1 == SectionStage::None && self.generator == Some(Generator::Godot));
        let version = |line: &str| {
            let (name, value) = line.split_once('=')?;
            let (name, value) = (name.trim(), value.split_once('"')?.1.rsplit_once('"')?.0);
            name.chars()
                .all(|c| c.is_alphanumeric() || c == '_')
                .then(|| (name.to_owned(), value.replace("\\n", "\n")))
        };
        let found: IndexMap<_, _> =
            lists.flat_map(|(.., bytes)| text[bytes].lines()).filter_map(version).collect();
        if found.is_empty() { vec![Default::default()] } else { found.into_iter().collect() }
    }
}
