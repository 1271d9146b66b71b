//! GLSL within files of another kind: scripts, web pages and mpv's user shaders.
//!
//! An *excerpt* is one stretch of GLSL in such a file. Its bytes keep their offsets, so every position is the file's
//! own. A *hole* is a part of it that a script fills in when it runs.

mod doubt;
mod html;
mod javascript;
mod mpv;

use std::ops::Range;
use std::path::Path;

use lanescope_ir::Stage;
use lanescope_source::{Db, File, has_suffix};

pub(crate) use doubt::{first_hole, withdraw_doubtful};
pub use mpv::{Block, blocks};

use crate::preprocess::stage_from_word;

/// The suffixes of scripts and pages.
const SCRIPT_SUFFIXES: &[&str] =
    &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "html", "htm", "vue", "svelte"];

/// The name that stands for a hole within a line. No hole is shorter.
const PLACEHOLDER: &str = "_js_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub bytes: Range<usize>,
    /// What the file calls it, if anything.
    pub name: String,
    pub stage: Option<Stage>,
    holes: Vec<Range<usize>>,
    /// A backslash in it starts one of a script's escapes.
    has_escapes: bool,
}

impl Excerpt {
    /// A name such as `blurFragmentShader` or `vs-blur` may tell the stage.
    fn named(bytes: Range<usize>, name: &str) -> Excerpt {
        let lower = name.to_ascii_lowercase();
        let within = [("frag", Stage::Fragment), ("vert", Stage::Vertex)]
            .into_iter()
            .find(|(word, _)| lower.contains(word));
        let mut words = lower.split(|c: char| !c.is_ascii_alphabetic()).chain(
            name.get(name.len().saturating_sub(2)..).filter(|it| matches!(*it, "VS" | "FS" | "Vs" | "Fs")),
        );
        let is_drawn = |stage: &Stage| matches!(stage, Stage::Vertex | Stage::Fragment);
        let stage = within
            .map(|(_, stage)| stage)
            .or_else(|| words.find_map(|word| stage_from_word(word).filter(is_drawn)));
        Excerpt { bytes, name: name.into(), stage, holes: Vec::new(), has_escapes: false }
    }

    /// Whether a hole has its lines to itself, and so stands for declarations or statements.
    fn is_alone(&self, text: &str, hole: &Range<usize>) -> bool {
        let before = text[self.bytes.start..hole.start].trim_end_matches([' ', '\t']);
        let after = text[hole.end..self.bytes.end].trim_start_matches([' ', '\t', ';']);
        let follows_statement = before.trim_end().is_empty()
            || before.trim_end().ends_with([';', '{', '}', '/'])
            || before.ends_with(['\n', '\r'])
                && !before.trim_end().ends_with(['(', ',', '=', '+', '-', '*', '?', ':']);
        follows_statement
            && (after.is_empty()
                || after.starts_with(['\n', '\r'])
                || after.starts_with("//")
                || after.starts_with("${"))
    }

    /// Its text with no holes and no escapes, at the same length.
    pub(crate) fn glsl(&self, text: &str) -> String {
        let (mut glsl, mut next) = (String::with_capacity(self.bytes.len()), self.bytes.start);
        for hole in self.holes.iter().chain([&(self.bytes.end..self.bytes.end)]) {
            let plain = &text[next..hole.start];
            match self.has_escapes && plain.contains('\\') {
                true => glsl += &plain.replace("\\\\\n", " \\\n").replace("\\n", " \n").replace("\\t", "  "),
                false => glsl += plain,
            }
            let name = if hole.is_empty() || self.is_alone(text, hole) { "" } else { PLACEHOLDER };
            glsl.extend(name.chars().chain(std::iter::repeat(' ')).take(hole.len()));
            next = hole.end;
        }
        glsl
    }
}

/// Of a name in text that is not lexed, which may have letters of any alphabet.
pub(crate) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a file is a script or a page, which may hold shaders.
pub fn is_script(path: &Path) -> bool {
    has_suffix(path, SCRIPT_SUFFIXES)
}

/// There are none if the file is plain GLSL.
pub fn excerpts_in(path: &Path, text: &str) -> Option<Vec<Excerpt>> {
    if !is_script(path) {
        return mpv::passes(text);
    }
    let mut all = if has_suffix(path, &["html", "htm", "vue", "svelte"]) {
        html::shaders(text)
    } else {
        javascript::templates(text, 0)
    };
    all.sort_by_key(|excerpt| excerpt.bytes.start);
    Some(all)
}

/// In order.
#[salsa::tracked]
pub fn excerpts(db: &dyn Db, file: File) -> Option<Vec<Excerpt>> {
    excerpts_in(file.path(db), file.text(db))
}
