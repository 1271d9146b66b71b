//! `lanescope show`

use std::path::PathBuf;

use clap::Args;
use lanescope_driver::view::{self, Kind, Request};
use lanescope_driver::{Database, Target, shader_at};

use super::Stopped;
use super::messages::Messages;
use super::options::CompileOptions;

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
    #[command(flatten)]
    pub options: CompileOptions,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    let Arguments { view: kind, file, function, after, diff, json, options } = arguments;
    if file.is_dir() {
        return Err(messages.usage(format!("`{}` is a folder, and a view is of one shader", file.display())));
    }
    let db = Database::default();
    let source = options.sources(&db, std::slice::from_ref(file), messages)?.swap_remove(0);
    let options = options.over(&source.variants[0], options.target(messages)?.unwrap_or(Target::Spirv));
    let shader = shader_at(&db, &source.path, &options.source);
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
