//! A unit in a foreign language, as queries.
//!
//! Any edit compiles the whole unit again. An outside compiler runs within the query, which polls for cancellation
//! while it waits and stops the compiler when it unwinds. So an edit never waits for one.

use std::sync::Arc;

use lanescope_foreign::outside::{Dialect, Request, Wanted};
use lanescope_foreign::{Compiled, Place, Source};
use lanescope_glsl::stage_from_path;
use lanescope_ir::Module;
use lanescope_language::Unit;
use lanescope_source::{Anchor, Code, Contents, Db, Diagnostic, Location, Span};
use lanescope_spirv::read::{self, Outline};

use super::blocks;
use super::files::{found, outline};
use super::kind::Kind;
use crate::error::Report;

fn refusal(code: Code, message: String) -> Arc<Compiled> {
    Compiled::failure(Diagnostic::error(code, Place::default(), message)).into()
}

fn outside(db: &dyn Db, unit: Unit, dialect: Dialect, sources: Vec<Source>) -> Arc<Compiled> {
    let options = unit.options(db);
    let stage = options.stage.or_else(|| stage_from_path(unit.root(db).path(db)));
    let request = Request {
        dialect,
        sources,
        preamble: options.preamble.as_ref().map(|_| 1),
        defines: options.defines.clone(),
        include_dirs: options.include_dirs.clone(),
        entry: Wanted { name: options.entry.clone(), stage },
        env: options.env,
    };
    let _span = tracing::debug_span!("outside compiler", ?dialect).entered();
    request.compile(&|| db.unwind_if_revision_cancelled())
}

#[salsa::tracked(no_eq)]
pub(super) fn compiled(db: &dyn Db, unit: Unit) -> Arc<Compiled> {
    let files = found(db, unit);
    for (index, file) in files.iter().map(|it| it.file).enumerate() {
        let name = if index == 0 {
            "this file".into()
        } else {
            format!("the preamble `{}`", file.path(db).display())
        };
        match file.contents(db) {
            Contents::Missing if index == 0 => {
                return refusal(Code::Unreadable, "there is no such file".into());
            }
            Contents::Missing => return refusal(Code::Unreadable, format!("{name} does not exist")),
            Contents::Unreadable(reason) => {
                return refusal(Code::Unreadable, format!("{name} cannot be read: {reason}"));
            }
            Contents::Text(_) | Contents::Binary(_) => {}
        }
    }
    let sources = Vec::from_iter(files.iter().map(|it| it.source(db)));
    match Kind::of(db, unit) {
        Kind::Slang if cfg!(feature = "slang") => outside(db, unit, Dialect::Slang, sources),
        Kind::Hlsl if cfg!(feature = "hlsl") => outside(db, unit, Dialect::Hlsl, sources),
        #[cfg(feature = "wgsl")]
        Kind::Wgsl => {
            let options = unit.options(db);
            let by_id = options.specializations.iter().map(|(id, value)| (id.to_string(), value.clone()));
            let overrides = Vec::from_iter(options.defines.iter().cloned().chain(by_id));
            lanescope_foreign::wgsl::compile(&sources, &overrides).into()
        }
        other => refusal(
            Code::Unsupported,
            format!("this lanescope was built without the feature `{}`", other.name()),
        ),
    }
}

#[salsa::tracked(no_eq)]
fn spirv_outline(db: &dyn Db, unit: Unit) -> Outline {
    Outline::of(&compiled(db, unit).words, &|_| None)
}

/// `None` if the compiler has found an error.
#[salsa::tracked]
pub(super) fn module(db: &dyn Db, unit: Unit) -> Option<Result<Module, Diagnostic>> {
    match &**compiled(db, unit) {
        compiled if compiled.diagnostics.iter().any(Diagnostic::is_error) => None,
        compiled if compiled.words.is_empty() => Some(Ok(Module::default())),
        _ => Some(read::module(spirv_outline(db, unit)).map(|mut module| {
            let is_cbuffer = |name: &str| {
                found(db, unit).iter().any(|it| outline(db, it.file).has_words(&["cbuffer", name]))
            };
            blocks::unwrap(&mut module, is_cbuffer);
            module
        })),
    }
}

fn location(db: &dyn Db, unit: Unit, place: &Place) -> Location {
    Location { file: found(db, unit)[place.source].file, start: place.range.start, end: place.range.end }
}

pub(super) fn locate(db: &dyn Db, unit: Unit, span: Span) -> Option<Location> {
    if span.anchor == Anchor::FILE {
        return Some(Location { file: unit.root(db), start: span.start, end: span.end });
    }
    let place = compiled(db, unit).places.get(spirv_outline(db, unit).instruction(span)?)?;
    Some(location(db, unit, place.as_ref()?))
}

/// The compiler's own, file by file. An error in another file is labelled with the include that leads there.
pub(super) fn reports(db: &dyn Db, unit: Unit) -> Vec<Report> {
    let mut all = compiled(db, unit).diagnostics.clone();
    all.sort_by_key(|it| (it.at.source, it.at.range.start));
    let resolve = |diagnostic: Diagnostic<Place>| {
        let via = found(db, unit)[diagnostic.at.source].via.filter(|_| diagnostic.is_error());
        let report = diagnostic.map(|place| location(db, unit, &place));
        via.into_iter().fold(report, |report, at| report.with_label(at, "included from here"))
    };
    all.into_iter().map(resolve).collect()
}
