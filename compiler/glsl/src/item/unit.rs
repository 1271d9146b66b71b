//! Makes a unit's items, and answers the questions about a unit that have no positions in them.

use std::sync::Arc;

use indexmap::IndexSet;
use lanescope_ir::{DescriptorIndexing, Stage, TargetEnv};
use lanescope_language::Unit;
use lanescope_source::{Anchor, Db, Diagnostic, File};
use rustc_hash::FxHashMap;

use super::identity::Anchors;
use super::model::Item;
use super::split::{Split, split};
use crate::dialect::{Dialect, Profile};
use crate::extension::Extension;
use crate::preprocess::{Piece, RunKey, preprocess};
use crate::token::Tokens;

/// An item with the numbers of its tokens in the unit.
#[derive(Clone, Copy, salsa::SalsaValue)]
pub(crate) struct PlacedItem<'db> {
    pub item: Item<'db>,
    pub start: u32,
    pub end: u32,
}

#[salsa::tracked(no_eq)]
fn split_run<'db>(db: &'db dyn Db, run_key: RunKey<'db>) -> Split {
    split(run_key.tokens(db), false)
}

/// The run_keys of one chunk, which directives keep apart.
#[salsa::interned]
struct Series<'db> {
    run_keys: Vec<RunKey<'db>>,
}

#[salsa::tracked(no_eq)]
fn split_series<'db>(db: &'db dyn Db, series: Series<'db>) -> Split {
    split(&Tokens::concat(series.run_keys(db).iter().map(|run_key| run_key.tokens(db))), false)
}

/// The cached split of pieces that start at the top level, if they have keys.
fn cached_split<'db>(db: &'db dyn Db, pieces: &[Piece<'db>]) -> Option<&'db Split> {
    if let [piece] = pieces {
        return Some(split_run(db, piece.run_key?));
    }
    let run_keys: Option<Vec<_>> = pieces.iter().map(|piece| piece.run_key).collect();
    Some(split_series(db, Series::new(db, run_keys?)))
}

#[salsa::tracked(no_eq, returns(deref))]
pub(crate) fn placed_items<'db>(db: &'db dyn Db, unit: Unit) -> Vec<PlacedItem<'db>> {
    let output = preprocess(db, unit);
    let mut anchors = Anchors::with_capacity(output.pieces.len());
    let mut placed = Vec::with_capacity(output.pieces.len());
    let mut add = |split: &Split, offset: u32| {
        for found in &split.items {
            let start = offset + found.start as u32;
            let end = start + (found.header.len() + found.body.len()) as u32;
            let dialect = output.dialects[output.piece_of(end - 1).dialect].clone();
            let anchor = anchors.take(found.identity);
            let item =
                Item::new(db, unit, found.kind, anchor, found.header.clone(), found.body.clone(), dialect);
            placed.push(PlacedItem { item, start, end });
        }
    };
    // The tokens of an item that spans pieces, and how many were last found too few to end it.
    let (mut pending, mut tried) = (Tokens::default(), 0);
    for pieces in output.pieces.chunk_by(Piece::shares_chunk) {
        let start = pieces[0].start - pending.len() as u32;
        if pending.is_empty()
            && let Some(found) = cached_split(db, pieces)
        {
            add(found, start);
            (pending, tried) = (found.rest.clone(), found.rest.len());
            continue;
        }
        pieces.iter().for_each(|piece| pending.append(piece.tokens(), 0..piece.tokens().len()));
        // Waiting for a quarter more keeps the work on a long item linear.
        if pending.len() >= tried + tried / 4 {
            db.unwind_if_revision_cancelled();
            let found = split(&pending, false);
            add(&found, start);
            (tried, pending) = (found.rest.len(), found.rest);
        }
    }
    add(&split(&pending, true), output.token_count() - pending.len() as u32);
    placed
}

/// In source order.
#[salsa::tracked(returns(deref))]
pub(crate) fn items<'db>(db: &'db dyn Db, unit: Unit) -> Vec<Item<'db>> {
    placed_items(db, unit).iter().map(|placed| placed.item).collect()
}

/// The index in [`items`] of each anchor.
#[salsa::tracked]
pub(super) fn item_indices(db: &dyn Db, unit: Unit) -> FxHashMap<Anchor, usize> {
    items(db, unit).iter().map(|item| item.anchor(db)).zip(0..).collect()
}

/// Where an item stands in [`items`].
pub(crate) fn item_index(db: &dyn Db, unit: Unit, anchor: Anchor) -> Option<usize> {
    item_indices(db, unit).get(&anchor).copied()
}

/// The dialect at the end of the unit.
#[salsa::tracked]
pub(crate) fn unit_dialect(db: &dyn Db, unit: Unit) -> Arc<Dialect> {
    let dialects = &preprocess(db, unit).dialects;
    dialects[dialects.len() - 1].clone()
}

/// From the options, `#pragma shader_stage`, the file's name or what the code uses, in that order.
#[salsa::tracked(returns(copy))]
pub(crate) fn stage(db: &dyn Db, unit: Unit) -> Stage {
    unit_dialect(db, unit).stage
}

/// As the options give it, or OpenGL if the code makes sense only so. `None` is Vulkan, of any version.
pub(crate) fn target_env(db: &dyn Db, unit: Unit) -> Option<TargetEnv> {
    unit_dialect(db, unit).env
}

pub(crate) fn descriptor_indexing(db: &dyn Db, unit: Unit) -> DescriptorIndexing {
    match unit_dialect(db, unit) {
        dialect if dialect.is_vulkan() => DescriptorIndexing::WhenMarked,
        dialect if dialect.has(Extension::NV_gpu_shader5) => DescriptorIndexing::Always,
        dialect if dialect.has(Extension::EXT_nonuniform_qualifier) => DescriptorIndexing::WhenMarked,
        _ => DescriptorIndexing::Never,
    }
}

/// Which GLSL the unit is read as, and why.
#[salsa::tracked(returns(clone))]
pub(crate) fn describe_dialect(db: &dyn Db, unit: Unit) -> String {
    let dialect = unit_dialect(db, unit);
    let profile = match dialect.profile {
        Profile::Es => " ES",
        Profile::Compatibility if dialect.version >= 150 => " compatibility",
        _ => "",
    };
    let api = match (unit.options(db).env, &preprocess(db, unit).reason_for_opengl) {
        (Some(TargetEnv::Vulkan(minor)), _) => format!("Vulkan 1.{minor}, which is the target environment"),
        (Some(TargetEnv::OpenGl), _) => "OpenGL, which is the target environment".into(),
        (None, Some(reason)) if !dialect.is_vulkan() => format!("OpenGL, because it {}", reason.text),
        (None, Some(_)) => "Vulkan, like the other shaders in its folder".into(),
        (None, None) => "Vulkan, the default for code that does not need OpenGL".into(),
    };
    let (major, minor) = (dialect.version / 100, dialect.version % 100);
    let engine: String =
        unit.options(db).framing.iter().map(|it| format!(" in the dialect of {}", it.title)).collect();
    format!("GLSL {major}.{minor:02}{profile}{engine}, {} shader, for {api}", dialect.stage.describe())
}

#[salsa::tracked(returns(copy))]
pub(crate) fn has_preprocessor_errors(db: &dyn Db, unit: Unit) -> bool {
    preprocess(db, unit).diagnostics.iter().any(Diagnostic::is_error)
}

/// Whether the unit has `#pragma STDGL invariant(all)`.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_all_invariant(db: &dyn Db, unit: Unit) -> bool {
    preprocess(db, unit).all_invariant
}

/// The preamble and each included file, once, in the order in which they are first read.
#[salsa::tracked(returns(deref))]
pub(crate) fn included_files(db: &dyn Db, unit: Unit) -> Vec<File> {
    let files: IndexSet<File> = preprocess(db, unit).files().collect();
    files.into_iter().skip(1).collect()
}
