//! `lanescope run`

mod arguments;
mod kernel;
mod script;
mod session;
mod syntax;

use std::path::Path;
use std::time::Instant;

pub(crate) use arguments::Arguments;
use lanescope_driver::stages::is_made_of;
use lanescope_driver::{Database, Target, shader_at};
use lanescope_run::amber;
use session::Session;

use super::Stopped;
use super::messages::Messages;

pub(super) fn run(arguments: Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let (db, started) = (Database::default(), Instant::now());
    let words = std::env::args_os().skip(2).collect();
    let arguments = &arguments.with_named_run(&db, words).map_err(|message| messages.usage(message))?;
    let (file, options) = (arguments.file(), &arguments.options);
    if arguments.check {
        messages.print_json_after_results();
    }
    if file.is_dir() {
        return Err(messages.usage(format!("`{}` is a folder, and a run is of one shader", file.display())));
    }
    if amber::Script::is_named(file) {
        if arguments.trace.is_some() {
            return Err(messages.usage("`--trace` follows one shader, and not an Amber script".into()));
        }
        return script::run(arguments, file, messages);
    }
    arguments.check_suffixes().map_err(|message| messages.usage(message))?;
    let source = options.sources(&db, std::slice::from_ref(file), messages)?.swap_remove(0);
    let options = options.over(&source.variants[0], Target::Spirv);
    let shader = shader_at(&db, &source.path, &options.source);
    let outputs = arguments.outputs.iter().map(|(_, path)| Path::new(path));
    if let Some(path) = outputs.chain(arguments.picture.as_deref()).find(|path| is_made_of(&db, shader, path))
    {
        return Err(
            messages.usage(format!("cannot write `{}`: it is one of the shader's own files", path.display()))
        );
    }
    let mut session = Session::new(arguments, &db, shader, messages);
    let outcome = match arguments.trace {
        Some(focus) if !arguments.has_results() => session.trace(&options, focus),
        Some(focus) => session.trace(&options, focus).and_then(|()| session.run(&options, started)),
        None => session.run(&options, started),
    };
    outcome.map_err(|error| messages.failure(&db, shader, error))
}
