//! The `info` view: what a shader, or one helper with all that it calls, reads, writes and needs.

use lanescope_ir::Name;
use lanescope_passes::analysis::info::{Resource, ShaderInfo, Summary, shader_info};
use lanescope_source::Db;
use lanescope_translate::Binding;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::model::{Request, View};
use crate::backend::text;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, function_alone, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

enum Info {
    Shader(ShaderInfo),
    Helper(Box<Summary>),
}

#[derive(Serialize)]
struct Reflection {
    #[serde(flatten)]
    info: ShaderInfo,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    translations: Vec<TranslatedBindings>,
}

/// Where the resources are in one file of another shading language.
#[derive(Serialize)]
struct TranslatedBindings {
    /// With none, the file has all of them.
    entry_point: Option<String>,
    bindings: Vec<Binding>,
}

fn translations(db: &dyn Db, shader: Shader, request: &Request) -> Result<Vec<TranslatedBindings>, Error> {
    let Target::Text(target) = request.options.target else { return Ok(Vec::new()) };
    let all = text::translations(db, shader, &request.options, target, request.function.as_deref())?;
    Ok(all
        .into_iter()
        .map(|it| TranslatedBindings { entry_point: it.entry.map(Into::into), bindings: it.bindings })
        .collect())
}

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let text = match gather(db, shader, request)? {
        Info::Shader(info) => info.to_string(),
        Info::Helper(summary) => summary.to_string(),
    };
    Ok(View { text, language: "text", lines: Vec::new() })
}

pub(super) fn json(db: &dyn Db, shader: Shader, request: &Request) -> Result<String, Error> {
    let json = match gather(db, shader, request)? {
        Info::Shader(info) => serde_json::to_string_pretty(&Reflection {
            info,
            translations: translations(db, shader, request)?,
        }),
        Info::Helper(summary) => serde_json::to_string_pretty(&summary.effects),
    };
    Ok(json.expect("shader info has only strings for keys") + "\n")
}

/// Those of all entry points, each once.
pub fn resources(db: &dyn Db, shader: Shader, options: &Options) -> Result<Vec<Resource>, Error> {
    shader.require_no_errors(db)?;
    let info = shader_info(optimised_module(db, shader, options, Purpose::Reading)?);
    let (all, mut seen) =
        (info.entry_points.into_iter().flat_map(|entry| entry.resources), FxHashSet::default());
    Ok(all.filter(|it| seen.insert((it.set, it.binding, it.name.clone()))).collect())
}

fn gather(db: &dyn Db, shader: Shader, request: &Request) -> Result<Info, Error> {
    match request.function.as_deref().filter(|symbol| !shader.is_entry_point(db, symbol)) {
        Some(symbol) => {
            summarise(db, shader, &request.options, symbol).map(|summary| Info::Helper(summary.into()))
        }
        None => {
            let mut module = optimised_module(db, shader, &request.options, Purpose::Reading)?.clone();
            module
                .entry_points
                .retain(|entry| request.function.as_ref().is_none_or(|it| entry.function == it));
            Ok(Info::Shader(shader_info(&module)))
        }
    }
}

/// Summarises callees before their callers, each optimised alone.
fn summarise(db: &dyn Db, shader: Shader, options: &Options, symbol: &str) -> Result<Summary, Error> {
    let (mut summaries, mut seen) =
        (FxHashMap::<Name, Summary>::default(), FxHashSet::from_iter([Name::from(symbol)]));
    let with_callees = |symbol: &str| {
        let function = function_alone(db, shader, options, symbol, Purpose::Reading)?;
        Ok((function.callees().cloned().collect::<Vec<_>>(), function))
    };
    let mut path = vec![with_callees(symbol)?];
    while let Some((callees, function)) = path.last_mut() {
        match callees.pop() {
            // A callee that has no body, or an error, adds nothing.
            Some(callee) if seen.insert(callee.clone()) => path.extend(with_callees(&callee).ok()),
            Some(_) => {}
            None => {
                let summary = Summary::of(function, |callee| summaries.get(callee));
                summaries.insert(function.name.clone(), summary);
                path.pop();
            }
        }
    }
    Ok(summaries.remove(symbol).expect("the walk ends at the function that it started from"))
}
