//! Which query answers each question about a SPIR-V unit. Only its root file matters to most.

use std::borrow::Cow;
use std::sync::Arc;

use lanescope_ir::{Function, Module};
use lanescope_language::editor::{Description, Editor, Entity, Occurrence, Outline};
use lanescope_language::{EntryInfo, FunctionInfo, Language, LoadFile, Unit};
use lanescope_source::{Db, Diagnostic, File, Location, Position, Span};

use super::editor::Document;
use super::queries;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spirv(pub Unit);

impl Language for Spirv {
    fn name(&self) -> &'static str {
        "spvasm"
    }

    fn unit(&self) -> Unit {
        self.0
    }

    fn check(&self, db: &dyn Db) -> Vec<Diagnostic<Location>> {
        queries::errors(db, self.0.root(db))
    }

    fn module<'db>(&self, db: &'db dyn Db) -> Result<Cow<'db, Module>, Vec<Diagnostic>> {
        queries::module(db, self.0.root(db)).as_ref().map(Cow::Borrowed).map_err(Vec::clone)
    }

    fn locate(&self, db: &dyn Db, span: Span) -> Option<Location> {
        queries::locate(db, self.0.root(db), span)
    }

    fn load_files(&self, db: &dyn Db, load: LoadFile<'_>) {
        queries::load_originals(db, self.0.root(db), load);
    }

    fn editor(&self) -> &dyn Editor {
        self
    }

    fn resolve(&self, db: &dyn Db, diagnostic: Diagnostic) -> Diagnostic<Location> {
        queries::resolve(db, self.0.root(db), diagnostic)
    }

    fn debug_position(&self, db: &dyn Db, span: Span) -> Option<Position> {
        match queries::source_line(db, self.0.root(db), span) {
            Some(stated) => {
                Some(Position { path: stated.file.into(), line: stated.line, column: stated.column })
            }
            None => Some(self.position(db, self.locate(db, span)?)),
        }
    }

    fn functions(&self, db: &dyn Db) -> Vec<FunctionInfo> {
        queries::functions(db, self.0.root(db))
    }

    fn function_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<FunctionInfo> {
        queries::function_at(db, self.0.root(db), offset).filter(|_| file == self.0.root(db))
    }

    fn function(&self, db: &dyn Db, symbol: &str) -> Option<Arc<Function>> {
        queries::function(db, self.0.root(db), symbol)
    }

    fn entry_points(&self, db: &dyn Db) -> Vec<EntryInfo> {
        queries::entry_points(db, self.0.root(db)).iter().map(EntryInfo::from).collect()
    }

    fn least_spirv_version(&self, db: &dyn Db) -> u8 {
        queries::version(db, self.0.root(db))
    }
}

impl Editor for Spirv {
    fn describe(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Description)> {
        Document::of(db, file).describe(offset)
    }

    fn entity_at(&self, db: &dyn Db, file: File, offset: u32) -> Option<(Location, Entity)> {
        Document::of(db, file).entity_at(offset)
    }

    fn occurrences(&self, db: &dyn Db, entity: &Entity) -> Vec<Occurrence> {
        Document::of(db, self.0.root(db)).occurrences(entity)
    }

    fn outline(&self, db: &dyn Db, file: File) -> Option<Vec<Outline>> {
        Some(Document::of(db, file).outline())
    }
}
