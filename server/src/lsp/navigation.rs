//! Finding one's way: definitions, references, symbols, folds and links.

use lanescope_driver::editor::{Entity, Fold, Kind, Occurrence, Outline};
use lanescope_driver::{Database, Location as Place};
use lanescope_ide::context::Context;
use lanescope_ide::{references, search};
use lsp_types::*;

use super::convert;
use super::state::Snapshot;

pub(super) fn entity_at(db: &Database, context: &Context, position: Position) -> Option<(Place, Entity)> {
    context.shader.editor().entity_at(db, context.file, convert::offset_in(db, context.file, position))
}

pub(super) fn definition(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    position: Position,
) -> Option<Location> {
    let db = snapshot.db;
    let offset = convert::offset_in(db, context.file, position);
    let included = context
        .shader
        .editor()
        .includes(db, context.file)
        .into_iter()
        .find(|(at, _)| (at.start..=at.end).contains(&offset));
    let target = match included {
        Some((_, file)) => Place { file, start: 0, end: 0 },
        None => *entity_at(db, context, position)?.1.declarations.first()?,
    };
    snapshot.uris.location(db, target)
}

pub(super) fn references(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    position: Position,
    with_declarations: bool,
) -> Option<Vec<Location>> {
    let db = snapshot.db;
    let (_, entity) = entity_at(db, context, position)?;
    let found = references::references(db, &snapshot.workspace, context, &entity);
    let wanted = found.into_iter().filter(|occurrence| with_declarations || !occurrence.is_declaration);
    Some(wanted.filter_map(|occurrence| snapshot.uris.location(db, occurrence.at)).collect())
}

pub(super) fn highlights(
    db: &Database,
    context: &Context,
    position: Position,
) -> Option<Vec<DocumentHighlight>> {
    let found = context.shader.editor().occurrences(db, &entity_at(db, context, position)?.1);
    let highlight = |it: Occurrence| DocumentHighlight {
        range: convert::range(db, it.at),
        kind: Some(if it.is_write || it.is_declaration {
            DocumentHighlightKind::WRITE
        } else {
            DocumentHighlightKind::READ
        }),
    };
    Some(found.into_iter().filter(|occurrence| occurrence.at.file == context.file).map(highlight).collect())
}

fn symbol_kind(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Function => SymbolKind::FUNCTION,
        Kind::Macro | Kind::Constant => SymbolKind::CONSTANT,
        Kind::Member => SymbolKind::FIELD,
        Kind::Struct => SymbolKind::STRUCT,
        Kind::Block => SymbolKind::INTERFACE,
        Kind::Label => SymbolKind::KEY,
        _ => SymbolKind::VARIABLE,
    }
}

#[expect(deprecated, reason = "the field `deprecated` has to be given")]
fn document_symbol(db: &Database, found: Outline) -> DocumentSymbol {
    DocumentSymbol {
        name: found.name.into(),
        detail: found.detail,
        kind: symbol_kind(found.kind),
        tags: None,
        deprecated: None,
        range: convert::range(db, found.whole),
        selection_range: convert::range(db, found.at),
        children: Some(found.children.into_iter().map(|child| document_symbol(db, child)).collect()),
    }
}

#[expect(deprecated, reason = "the field `deprecated` has to be given")]
fn flat_symbol(
    snapshot: &Snapshot<'_>,
    found: &Outline,
    at: Place,
    parent: Option<&Outline>,
) -> Option<SymbolInformation> {
    Some(SymbolInformation {
        name: found.name.to_string(),
        kind: symbol_kind(found.kind),
        tags: None,
        deprecated: None,
        location: snapshot.uris.location(snapshot.db, at)?,
        container_name: parent.map(|parent| parent.name.to_string()),
    })
}

pub(super) fn document_symbols(snapshot: &Snapshot<'_>, context: &Context) -> Option<DocumentSymbolResponse> {
    let of_section = |own: &Context| own.shader.editor().outline(snapshot.db, own.file);
    let mut outline = of_section(context)?;
    outline.extend(snapshot.beside(context).iter().filter_map(of_section).flatten());
    outline.sort_by_key(|found| found.at.start);
    outline.dedup_by(|one, other| (one.at, &one.name) == (other.at, &other.name));
    if snapshot.client.nests_symbols {
        return Some(
            outline.into_iter().map(|found| document_symbol(snapshot.db, found)).collect::<Vec<_>>().into(),
        );
    }
    let with_parents = outline.iter().flat_map(|found| {
        [(found, None)].into_iter().chain(found.children.iter().map(move |child| (child, Some(found))))
    });
    let flat = with_parents.filter_map(|(found, parent)| flat_symbol(snapshot, found, found.whole, parent));
    Some(flat.collect::<Vec<_>>().into())
}

pub(super) fn workspace_symbols(snapshot: &mut Snapshot<'_>, query: &str) -> Vec<SymbolInformation> {
    let found = search::symbols(snapshot.db, &snapshot.workspace, query);
    found.iter().filter_map(|found| flat_symbol(snapshot, found, found.at, None)).collect()
}

pub(super) fn folds(db: &Database, context: &Context) -> Option<Vec<FoldingRange>> {
    let fold = |(at, fold)| {
        let range = convert::range(db, at);
        // The line that closes it stays in sight.
        let end_line = range
            .end
            .line
            .checked_sub(u32::from(fold == Fold::Between))
            .filter(|&end| end > range.start.line)?;
        let kind = (fold == Fold::Comment).then_some(FoldingRangeKind::Comment);
        Some(FoldingRange { start_line: range.start.line, end_line, kind, ..FoldingRange::default() })
    };
    Some(context.shader.editor().folds(db, context.file)?.into_iter().filter_map(fold).collect())
}

pub(super) fn links(snapshot: &Snapshot<'_>, context: &Context) -> Vec<DocumentLink> {
    let db = snapshot.db;
    let link = |(at, file)| {
        let target = snapshot.uris.location(db, Place { file, start: 0, end: 0 }).map(|target| target.uri);
        DocumentLink { range: convert::range(db, at), target, tooltip: None, data: None }
    };
    context.shader.editor().includes(db, context.file).into_iter().map(link).collect()
}
