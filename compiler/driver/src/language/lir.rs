//! The IR's own text as a language. A file holds a whole module, and its spans count bytes.

use std::borrow::Cow;

use lanescope_ir::{Module, text, validate};
use lanescope_language::{Language, Unit};
use lanescope_source::{Code, Contents, Db, Diagnostic, File, Location, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lir(pub Unit);

#[salsa::tracked]
fn parsed(db: &dyn Db, file: File) -> Result<Module, Diagnostic> {
    let refuse = |message: String| Err(Diagnostic::error(Code::Unreadable, Span::NONE, message));
    match file.contents(db) {
        Contents::Missing => refuse("there is no such file".into()),
        Contents::Unreadable(reason) => refuse(format!("this file cannot be read: {reason}")),
        _ => text::parse(file.text(db)).and_then(|module| validate(&module).map(|()| module)),
    }
}

impl Language for Lir {
    fn name(&self) -> &'static str {
        "lir"
    }

    fn unit(&self) -> Unit {
        self.0
    }

    fn check(&self, db: &dyn Db) -> Vec<Diagnostic<Location>> {
        let error = parsed(db, self.0.root(db)).as_ref().err();
        Vec::from_iter(error.map(|error| self.resolve(db, error.clone())))
    }

    fn module<'db>(&self, db: &'db dyn Db) -> Result<Cow<'db, Module>, Vec<Diagnostic>> {
        parsed(db, self.0.root(db)).as_ref().map(Cow::Borrowed).map_err(|_| Vec::new())
    }

    fn locate(&self, db: &dyn Db, span: Span) -> Option<Location> {
        (!span.is_none()).then(|| Location { file: self.0.root(db), start: span.start, end: span.end })
    }
}
