//! `lanescope run`

mod arguments;
mod cost;
mod kernel;
mod picture;
pub(super) mod preview;
mod script;
mod session;
mod subject;
mod syntax;
mod watch;

use std::path::Path;
use std::time::Instant;

pub(crate) use arguments::Arguments;
pub(super) use cost::weighted_cost;
use lanescope_driver::stages::{is_made_of, stages_in};
use lanescope_driver::{Database, Options, Shader, Target, shader_at};
use lanescope_run::amber;
use session::Session;

use super::Stopped;
use super::messages::Messages;

pub(super) fn run(arguments: Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let (db, started) = (Database::default(), Instant::now());
    let words = std::env::args_os().skip(2).collect();
    let arguments = &arguments.with_named_run(&db, words).map_err(|message| messages.usage(message))?;
    arguments.check_engine().map_err(|message| messages.usage(message))?;
    let file = arguments.file();
    if arguments.check {
        messages.print_json_after_results();
    }
    if let Some(folder) = arguments.files().iter().find(|file| file.is_dir()) {
        return Err(messages.usage(format!("`{}` is a folder, and a run is of one shader", folder.display())));
    }
    match () {
        _ if amber::Script::is_named(file) && (arguments.trace.is_some() || arguments.cost) => {
            Err(messages.usage("`--trace` and `--cost` follow one shader, and not an Amber script".into()))
        }
        _ if amber::Script::is_named(file) => script::run(arguments, file, messages),
        _ if arguments.picture.watch => watch::run(arguments, db, messages),
        _ => run_once(arguments, &db, messages, started),
    }
}

/// Each shader that is named, with the options of its first variant or of the one that is asked for.
fn stages(
    arguments: &Arguments,
    db: &Database,
    messages: &mut Messages,
) -> Result<Vec<(Shader, Options)>, Stopped> {
    let stage = |file| {
        let source = arguments.options.sources(db, &[file], messages)?.swap_remove(0);
        let options = arguments.options.over(&source.variants[0], Target::Spirv);
        Ok(stages_in(db, shader_at(db, &source.path, &options.source), options, arguments.files().len() == 1))
    };
    Ok(arguments.files().into_iter().map(stage).collect::<Result<Vec<_>, _>>()?.concat())
}

fn run_once(
    arguments: &Arguments,
    db: &Database,
    messages: &mut Messages,
    started: Instant,
) -> Result<(), Stopped> {
    let stages = stages(arguments, db, messages)?;
    let mut outputs =
        arguments.outputs.iter().map(|(_, path)| Path::new(path)).chain(arguments.picture.output.as_deref());
    if let Some(path) = outputs.find(|path| stages.iter().any(|stage| is_made_of(db, stage.0, path))) {
        return Err(
            messages.usage(format!("cannot write `{}`: it is one of the shader's own files", path.display()))
        );
    }
    if arguments.cost {
        let (_, cost) = weighted_cost(arguments, db, &stages, None)
            .map_err(|failure| messages.failure(db, failure.shader.unwrap_or(stages[0].0), failure.error))?;
        messages.print(&cost.view().text);
        if !arguments.has_results() {
            return Ok(());
        }
    }
    let mut session = Session::new(arguments, db, messages);
    let outcome = match arguments.trace {
        Some(focus) if !arguments.has_results() => session.trace(&stages, focus),
        Some(focus) => session.trace(&stages, focus).and_then(|()| session.run(&stages, started)),
        None => session.run(&stages, started),
    };
    outcome.map_err(|failure| messages.failure(db, failure.shader.unwrap_or(stages[0].0), failure.error))
}
