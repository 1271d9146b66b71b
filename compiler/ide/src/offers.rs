//! The views to offer on a function, as code lenses or code actions.

use lanescope_driver::gpu::Gpu;
use lanescope_driver::view::{self, Kind};
use lanescope_driver::{Database, FunctionInfo, Location};

use super::context::Context;

pub struct Offer {
    pub title: String,
    pub kind: Kind,
    /// With none, the view is of the whole shader.
    pub function: Option<String>,
    pub gpu: Option<Gpu>,
}

fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Ir => "IR",
        Kind::Subgroups => "subgroups",
        Kind::Code => "SPIR-V",
        Kind::Info => "info",
        Kind::Preprocessed => "preprocessed",
        Kind::Passes => "passes",
    }
}

fn offer(kind: Kind, function: Option<&FunctionInfo>) -> Offer {
    Offer {
        title: title(kind).into(),
        kind,
        gpu: None,
        function: function.map(|function| function.symbol.to_string()),
    }
}

fn of_whole(context: &Context) -> impl Iterator<Item = Offer> {
    let has = |kind: &Kind| *kind != Kind::Preprocessed || context.shader.preprocessor().is_some();
    Kind::ALL.into_iter().filter(has).map(|kind| offer(kind, None))
}

/// Above each function's name. The entry point stands for the whole shader.
pub fn lenses(db: &Database, context: &Context) -> Vec<(Location, Offer)> {
    let (shader, mut lenses) = (context.shader, Vec::new());
    for function in shader.functions(db) {
        let Some(at) = shader.locate(db, function.span).filter(|at| at.file == context.file) else {
            continue;
        };
        if shader.is_entry_point(db, &function.symbol) {
            lenses.extend(of_whole(context).map(|offer| (at, offer)));
            lenses.extend(context.figures.iter().map(|figures| {
                (
                    at,
                    Offer {
                        title: figures.summary(),
                        kind: Kind::Code,
                        function: None,
                        gpu: Some(figures.gpu),
                    },
                )
            }));
        } else {
            let subgroups =
                view::has_subgroup_operations(db, shader, &function.symbol).then_some(Kind::Subgroups);
            lenses.extend(
                [Kind::Ir]
                    .into_iter()
                    .chain(subgroups)
                    .chain([Kind::Code])
                    .map(|kind| (at, offer(kind, Some(&function)))),
            );
        }
    }
    lenses
}

/// For the function at the cursor, if there is one, and for the whole shader.
pub fn actions(db: &Database, context: &Context, offset: u32) -> Vec<Offer> {
    let function = context.shader.function_at(db, context.file, offset);
    let of_function = function.iter().flat_map(|function| {
        [Kind::Ir, Kind::Subgroups, Kind::Code, Kind::Passes].map(|kind| offer(kind, Some(function)))
    });
    of_function.chain(of_whole(context)).collect()
}
