//! Source lines, as views quote them.

use std::sync::Arc;

use lanescope_source::{Db, File, Location, Span, line_index};
use rustc_hash::FxHashMap;

use crate::shader::Shader;

/// How many characters of a line are quoted.
const MAX_QUOTED: usize = 100;

/// A place, with the line that it is on.
#[derive(Clone, Debug)]
pub struct Quotation {
    pub at: Location,
    /// Counted from 0, whatever `#line` says.
    pub line: u32,
    /// The line's place and text.
    pub(super) text: Arc<str>,
}

pub(super) struct Quoter<'db> {
    db: &'db dyn Db,
    shader: Shader,
    texts: FxHashMap<(File, u32), Arc<str>>,
}

impl<'db> Quoter<'db> {
    pub(super) fn new(db: &'db dyn Db, shader: Shader) -> Self {
        Quoter { db, shader, texts: FxHashMap::default() }
    }

    pub(super) fn quote(&mut self, span: Span) -> Option<Quotation> {
        self.shader.locate(self.db, span).map(|at| self.quote_at(at))
    }

    pub(super) fn quote_at(&mut self, at: Location) -> Quotation {
        let db = self.db;
        let place = line_index(db, at.file).line_col(at.start.into());
        let text = self.texts.entry((at.file, place.line)).or_insert_with(|| {
            let (start, position) = (at.start - place.col, self.shader.position(db, at));
            let rest = at.file.text(db)[start as usize..].trim_start();
            let line: String =
                rest.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(MAX_QUOTED).collect();
            let name = position.path.file_name().unwrap_or_default().to_string_lossy();
            format!("{name}:{}: {line}", position.line).trim_end().replace(char::is_control, " ").into()
        });
        Quotation { at, line: place.line, text: text.clone() }
    }
}
