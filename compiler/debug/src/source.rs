//! Where the IR's spans are in the files that a person sees, with no regard to `#line`.

use std::cell::RefCell;

use lanescope_driver::{Report, Shader};
use lanescope_source::{Db, File, Location, Span, line_index};
use rustc_hash::FxHashMap;

/// Lines and columns count from 1, and columns in UTF-16 code units, as editors do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: File,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn of(db: &dyn Db, at: Location) -> Place {
        let start = line_index(db, at.file).line_col(at.start.into());
        let before = &at.file.text(db)[(at.start - start.col) as usize..at.start as usize];
        Place { file: at.file, line: start.line + 1, column: before.encode_utf16().count() as u32 + 1 }
    }

    pub(crate) fn is_on_line_of(self, other: Place) -> bool {
        (self.file, self.line) == (other.file, other.line)
    }
}

/// A fault, and then a copy of it at each of its other places, for an editor to draw on all of their lines.
pub fn at_each_place(fault: Report) -> Vec<Report> {
    let others = fault.labels.iter().filter(|label| label.at != fault.at).map(|label| {
        let message = format!("{}: {}", fault.message, label.message);
        let copy = Report { at: label.at, message, labels: Vec::new(), notes: Vec::new(), ..fault };
        copy.with_label(fault.at, &fault.message)
    });
    std::iter::once(fault.clone()).chain(others).collect()
}

pub(crate) struct Sources<'db> {
    db: &'db dyn Db,
    shader: Shader,
    places: RefCell<FxHashMap<Span, Option<Place>>>,
}

impl<'db> Sources<'db> {
    pub(crate) fn new(db: &'db dyn Db, shader: Shader) -> Self {
        Sources { db, shader, places: RefCell::default() }
    }

    pub(crate) fn place(&self, span: Span) -> Option<Place> {
        let find = || Some(Place::of(self.db, self.shader.locate(self.db, span)?));
        *self.places.borrow_mut().entry(span).or_insert_with(find)
    }

    /// Such as `line 12`, or `light.glsl:12` in another file than the shader's own.
    pub(crate) fn describe(&self, span: Span) -> Option<String> {
        let Place { file, line, .. } = self.place(span)?;
        Some(match file == self.shader.root(self.db) {
            true => format!("line {line}"),
            false => format!("{}:{line}", file.path(self.db).file_name()?.display()),
        })
    }
}
