//! The requests on the ids of SPIR-V assembly. Each gives `None` for a file of another kind.

use lanescope_driver::Database;
use lanescope_driver::assembly::Role;
use lanescope_ide::assembly::{Document, Symbol};
use lanescope_ide::context::Context;
use lsp_types::{DocumentSymbol, Location, Position, SymbolKind};

use super::convert;
use super::state::Snapshot;

pub(super) fn definition(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    position: Position,
) -> Option<Location> {
    let db = snapshot.db;
    snapshot
        .uris
        .location(db, Document::of(db, context)?.definition(convert::offset_in(db, context.file, position))?)
}

pub(super) fn references(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    position: Position,
    with_definition: bool,
) -> Option<Vec<Location>> {
    let db = snapshot.db;
    let places = Document::of(db, context)?
        .references(convert::offset_in(db, context.file, position), with_definition);
    Some(places.into_iter().filter_map(|at| snapshot.uris.location(db, at)).collect())
}

pub(super) fn symbols(db: &Database, context: &Context) -> Option<Vec<DocumentSymbol>> {
    Some(Document::of(db, context)?.symbols().into_iter().map(|found| symbol(db, found)).collect())
}

#[expect(deprecated, reason = "the field `deprecated` has to be given")]
fn symbol(db: &Database, found: Symbol) -> DocumentSymbol {
    let kind = match found.role {
        Role::Function => SymbolKind::FUNCTION,
        Role::Type => SymbolKind::STRUCT,
        Role::Constant => SymbolKind::CONSTANT,
        Role::Label => SymbolKind::KEY,
        _ => SymbolKind::VARIABLE,
    };
    DocumentSymbol {
        name: found.name,
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: convert::range(db, found.whole),
        selection_range: convert::range(db, found.at),
        children: Some(found.children.into_iter().map(|child| symbol(db, child)).collect()),
    }
}
