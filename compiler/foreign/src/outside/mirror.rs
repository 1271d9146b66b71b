//! Copies of a shader's files in a temporary folder, which is how a compiler sees unsaved edits.
//!
//! Each copy is at its own absolute path below that folder, so relative includes lead where they did. A copy has
//! the lines of its original. It differs in that `#line` is blanked and entry points have `[shader]` attributes.

use std::io;
use std::path::{Component, Path, PathBuf};

use lanescope_ir::Stage;
use lanescope_source::index_lines;
use line_index::LineIndex;
use tempfile::TempDir;

use super::Request;
use crate::Place;
use crate::entry_points::{attribute, holder, marked_stage, unmarked};
use crate::outline::Outline;

pub(super) struct Mirror<'a> {
    request: &'a Request,
    /// It is deleted with the mirror.
    _temporary: TempDir,
    folder: PathBuf,
    copies: Vec<Copy>,
    /// The names and stages of the entry points.
    pub entry_points: Vec<(&'a str, Stage)>,
}

struct Copy {
    path: PathBuf,
    text: String,
    lines: LineIndex,
    /// The offset in the original and the length of each attribute that was added, in order.
    insertions: Vec<(u32, u32)>,
}

/// A path without `.` and `..`, as it would be if there were no links.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

/// No path leads out of `folder`.
fn below(folder: &Path, path: &Path) -> PathBuf {
    let path = normalize(path);
    let names = path.components().filter(|component| matches!(component, Component::Normal(_)));
    folder.join("files").components().chain(names).collect()
}

impl Copy {
    fn of(path: PathBuf, outline: &Outline, attributes: &[(u32, String)]) -> Copy {
        let mut text = outline.text.to_string();
        for (range, ..) in outline.directives().filter(|(_, name, _)| *name == "line") {
            let blank = |byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' };
            let blanks: String = outline.slice(range.clone()).bytes().map(blank).collect();
            text.replace_range(range.start as usize..range.end as usize, &blanks);
        }
        for (offset, attribute) in attributes.iter().rev() {
            text.insert_str(*offset as usize, attribute);
        }
        let insertions = attributes.iter().map(|(offset, text)| (*offset, text.len() as u32)).collect();
        Copy { path, lines: index_lines(&text), text, insertions }
    }

    /// In the original. Lines and columns count from 1, and columns count characters.
    fn offset(&self, line: u32, column: u32) -> Option<u32> {
        let line = self.lines.line(line.checked_sub(1)?)?;
        let text = self.text[line].trim_end();
        let within =
            text.char_indices().nth(column.saturating_sub(1) as usize).map_or(text.len(), |(at, _)| at);
        let without =
            |offset: u32, &(at, length): &(u32, u32)| offset - offset.saturating_sub(at).min(length);
        Some(self.insertions.iter().fold(u32::from(line.start()) + within as u32, without))
    }
}

impl<'a> Mirror<'a> {
    pub(super) fn of(request: &'a Request) -> io::Result<Mirror<'a>> {
        let temporary = tempfile::tempdir()?;
        // Compilers report real paths.
        let folder =
            if cfg!(windows) { temporary.path().to_owned() } else { temporary.path().canonicalize()? };
        let mut outlines = Vec::from_iter(request.sources.iter().map(|source| &*source.outline));
        let holder = holder(&outlines, &request.entry);
        outlines.swap(0, holder);
        let (root, added) = (outlines[0], unmarked(&outlines, &request.entry));
        // A macro before a function may be a declaration of its own, so the attribute goes by the function's others.
        let position = |first: usize, name: usize| {
            (first..name)
                .find(|&token| root.word(token) == "[" || root.word(token + 1) != "(")
                .unwrap_or(first)
        };
        let attributes = added.iter().map(|(head, stage)| {
            (
                root.range(position(head.first, head.name)).start,
                format!("[shader(\"{}\")]", attribute(*stage)),
            )
        });
        let attributes: Vec<_> = attributes.collect();
        let marked = root.heads().iter().filter_map(|head| Some((head, marked_stage(root, head)?)));
        let entry_points = marked.chain(added).map(|(head, stage)| (root.word(head.name), stage)).collect();
        let mut copies = Vec::new();
        for (index, source) in request.sources.iter().enumerate() {
            let own = if index == holder { &attributes[..] } else { &[] };
            let copy = Copy::of(below(&folder, &source.path), &source.outline, own);
            // `a/../b.h` needs the folder `a`.
            for above in source.path.ancestors().skip(1).filter(|above| above.file_name().is_some()) {
                std::fs::create_dir_all(below(&folder, above))?;
            }
            std::fs::create_dir_all(below(&folder, "".as_ref()))?;
            std::fs::write(&copy.path, &copy.text)?;
            copies.push(copy);
        }
        let mirror = Mirror { request, _temporary: temporary, folder, copies, entry_points };
        if let Some(preamble) = request.preamble {
            let include = |source: usize| format!("#include \"{}\"\n", mirror.copies[source].path.display());
            std::fs::write(mirror.input(), include(preamble) + &include(0))?;
        }
        Ok(mirror)
    }

    /// Where the compiler runs.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn path_of(&self, original: &Path) -> PathBuf {
        below(&self.folder, original)
    }

    /// The file to compile: the root, or one beside it that includes the preamble and the root.
    pub(super) fn input(&self) -> PathBuf {
        let root = &self.copies[0].path;
        self.request.preamble.map_or_else(|| root.clone(), |_| root.with_added_extension("whole"))
    }

    /// The source and the byte of a place as a compiler states it.
    pub(super) fn offset(&self, file: &str, line: u32, column: u32) -> Option<(usize, u32)> {
        let path = normalize(&self.folder.join(file));
        let by_copy = self.copies.iter().position(|copy| copy.path == path);
        // An include with an absolute path leads to the original.
        let source =
            by_copy.or_else(|| self.request.sources.iter().position(|it| normalize(&it.path) == path))?;
        Some((source, self.copies[source].offset(line, column)?))
    }

    /// The token at a place as a compiler states it.
    pub(super) fn token(&self, file: &str, line: u32, column: u32) -> Option<Place> {
        let (source, offset) = self.offset(file, line, column)?;
        let outline = &self.request.sources[source].outline;
        let token = Some(outline.token_from(offset)).filter(|&token| token < outline.len());
        let range = token.map(|token| outline.range(token)).filter(|range| range.start <= offset);
        Some(Place { source, range: range.unwrap_or(offset..offset) })
    }

    /// A compiler's message, with the originals' paths for the copies'.
    pub(super) fn unmirrored(&self, message: &str) -> String {
        message.replace(&*self.folder.join("files").to_string_lossy(), "")
    }
}
