//! `lanescope show`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use lanescope_driver::project::Project;
use lanescope_driver::view::{self, Kind, Request};
use lanescope_driver::{Database, Shader, Target, shader_at};
use lanescope_run::Failure;

use super::Stopped;
use super::messages::Messages;
use super::options::CompileOptions;
use super::run::weighted_cost;

#[derive(Args)]
pub(super) struct Arguments {
    /// ir, subgroups, code, info, cost, preprocessed or passes
    view: Kind,
    file: PathBuf,
    /// Show one function alone, with its calls kept; overloads are NAME, NAME.1 and so on
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Stop after this pass; `input` gives the front end's IR
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Show only what that pass changed
    #[arg(long)]
    diff: bool,
    /// Print the info or the cost view as JSON
    #[arg(long)]
    json: bool,
    /// Weight the cost view by how often each line runs in this [run.NAME] of lanescope.toml
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    #[command(flatten)]
    pub options: CompileOptions,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    let Arguments { view: kind, file, function, after, diff, json, run, options } = arguments;
    if file.is_dir() {
        return Err(messages.usage(format!("`{}` is a folder, and a view is of one shader", file.display())));
    }
    let db = Database::default();
    let source = options.sources(&db, std::slice::from_ref(file), messages)?.swap_remove(0);
    let options = options.over(&source.variants[0], options.target(messages)?.unwrap_or(Target::Spirv));
    let shader = shader_at(&db, &source.path, &options.source);
    if let Some(name) = run {
        let text = weighted(&db, arguments, name, shader);
        let text =
            text.map_err(|failure| messages.failure(&db, failure.shader.unwrap_or(shader), failure.error))?;
        messages.print(&text);
        return Ok(());
    }
    let request =
        Request { kind: *kind, function: function.clone(), after: after.clone(), diff: *diff, options };
    let text = if *json {
        view::json(&db, shader, &request)
    } else {
        view::view(&db, shader, &request).map(|view| view.text)
    };
    let text = text.map_err(|error| messages.failure(&db, shader, error))?;
    messages.print(&text);
    Ok(())
}

/// The cost view with the inputs and the options of a named run, and with its other stages if it has several.
fn weighted(db: &Database, arguments: &Arguments, name: &str, own: Shader) -> Result<String, Failure> {
    if arguments.view != Kind::Cost {
        return Err(String::from("only the `cost` view is weighted by a run").into());
    }
    let path = own.root(db).path(db);
    let named = Project::of_shader(db, path).ok().flatten().and_then(|project| project.named_run(name).ok());
    let files =
        named.map(|named| named.shaders.clone()).filter(|all| all.len() > 1).unwrap_or(vec![path.into()]);
    let words = files.into_iter().map(OsString::from).chain([format!("--run={name}").into()]);
    let run = super::run::Arguments::parse(db, words.collect())?;
    let (shader, cost) = weighted_cost(&run, db, &run.stages(db)?, arguments.function.as_deref())?;
    if shader.root(db) != own.root(db) {
        return Err(format!("the run `{name}` weighs `{}`", shader.root(db).path(db).display()).into());
    }
    Ok(if arguments.json { cost.json(db, shader) } else { cost.view().text })
}
