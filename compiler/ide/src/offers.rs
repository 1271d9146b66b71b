//! The views to offer on a function, as code lenses or code actions.

use lanescope_driver::view::{self, Kind};
use lanescope_driver::{Database, FunctionInfo, Location, Target};

use super::context::Context;

/// The view that has GPUs side by side, as `lanescope stats` does.
pub const STATS_VIEW: &str = "stats";

pub struct Offer {
    pub title: String,
    /// The name of the view.
    pub view: &'static str,
    /// With none, the view is of the whole shader.
    pub function: Option<String>,
    pub target: Option<Target>,
}

fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Ir => "IR",
        Kind::Subgroups => "subgroups",
        Kind::Code => "SPIR-V",
        Kind::Info => "info",
        Kind::Cost => "cost",
        Kind::Preprocessed => "preprocessed",
        Kind::Passes => "passes",
    }
}

fn offer(kind: Kind, function: Option<&FunctionInfo>) -> Offer {
    Offer {
        title: title(kind).into(),
        view: kind.name(),
        target: (kind == Kind::Code).then_some(Target::Spirv),
        function: function.map(|function| function.symbol.to_string()),
    }
}

fn of_whole(context: &Context) -> impl Iterator<Item = Offer> {
    let has = |kind: &Kind| *kind != Kind::Preprocessed || context.shader.preprocessor().is_some();
    let gpu = context.figures.as_ref().and_then(|it| it.rows.first()).filter(|row| row.now.is_ok());
    Kind::ALL.into_iter().filter(has).map(move |kind| match kind {
        Kind::Cost => Offer { target: gpu.map(|row| row.target), ..offer(kind, None) },
        _ => offer(kind, None),
    })
}

/// The first GPU's code, under its figures.
fn of_gpu(context: &Context) -> Option<Offer> {
    let row = context.figures.as_ref()?.rows.first()?;
    let title = format!("{}: {}", row.target, row.summary());
    Some(Offer { title, target: Some(row.target), ..offer(Kind::Code, None) })
}

/// Above each function's name. They are few, so that the line fits. The entry point stands for the whole shader.
pub fn lenses(db: &Database, context: &Context) -> Vec<(Location, Offer)> {
    let (shader, mut lenses) = (context.shader, Vec::new());
    for function in shader.functions(db) {
        let Some(at) = shader.locate(db, function.span).filter(|at| at.file == context.file) else {
            continue;
        };
        let is_entry = context.stands_for_an_entry(db, &function.symbol);
        let has_subgroups = !is_entry && view::has_subgroup_operations(db, shader, &function.symbol);
        let kinds =
            [Kind::Ir].into_iter().chain(has_subgroups.then_some(Kind::Subgroups)).chain([Kind::Code]);
        let views = kinds.map(|kind| offer(kind, Some(&function).filter(|_| !is_entry)));
        lenses.extend(views.chain(of_gpu(context).filter(|_| is_entry)).map(|offer| (at, offer)));
    }
    lenses
}

/// For the function at the cursor, if there is one, and for the whole shader.
pub fn actions(db: &Database, context: &Context, offset: u32) -> Vec<Offer> {
    let function = context.shader.function_at(db, context.file, offset);
    let of_function = function.iter().flat_map(|function| {
        [Kind::Ir, Kind::Subgroups, Kind::Code, Kind::Passes].map(|kind| offer(kind, Some(function)))
    });
    let table = Offer { title: "GPUs".into(), view: STATS_VIEW, function: None, target: None };
    let gpus = of_gpu(context).map(|code| [table, code]);
    of_function.chain(of_whole(context)).chain(gpus.into_iter().flatten()).collect()
}
