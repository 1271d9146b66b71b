//! `lanescope eval`

use std::path::PathBuf;

use clap::Args;
use lanescope_debug::testing::for_library;
use lanescope_debug::{EVAL_ENTRY, eval};
use lanescope_driver::{Contents, Database, Error, Options, Shader, Target, shader_at};
use lanescope_run::{Assignment, Dispatch, Engine, Program, Resources};

use super::Stopped;
use super::messages::Messages;
use super::options::CompileOptions;

#[derive(Args)]
pub(super) struct Arguments {
    file: PathBuf,
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// A uniform, a buffer or a member by its name, as for `run`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    assignments: Vec<Assignment>,
    #[command(flatten)]
    pub options: CompileOptions,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    if arguments.file.is_dir() {
        return Err(messages.usage(format!("`{}` is a folder, and not a shader", arguments.file.display())));
    }
    let mut db = Database::default();
    let source =
        arguments.options.sources(&db, std::slice::from_ref(&arguments.file), messages)?.swap_remove(0);
    let (path, mut options) =
        (source.path, for_library(arguments.options.over(&source.variants[0], Target::Spirv)));
    let mut shader = shader_at(&db, &path, &options.source);
    // The file's own errors come first, since text that is added would change those at its end.
    options.judge(&db, shader.check(&db)).map_err(|error| messages.failure(&db, shader, error))?;
    if let Shader::Glsl(_) = shader {
        let text = format!("{}\n\nvoid {EVAL_ENTRY}() {{}}\n", shader.root(&db).text(&db));
        db.set_contents(&path, Contents::from_text(&text));
        (shader, options.entry) = (shader_at(&db, &path, &options.source), Some(EVAL_ENTRY.into()));
    }
    match evaluate(&db, shader, &options, arguments, messages) {
        Ok(Ok(text)) => messages.print(&text),
        Ok(Err(fault)) => _ = messages.unmet(format!("in the expression: {fault}")),
        Err(error) => _ = messages.failure(&db, shader, error),
    }
    Ok(())
}

fn evaluate(
    db: &Database,
    shader: Shader,
    options: &Options,
    arguments: &Arguments,
    messages: &Messages,
) -> Result<Result<String, String>, Error> {
    let (program, _) = Program::new(db, shader, options, Engine::Checked, None)?;
    let mut resources = Resources::default();
    let stand_ins = program.complete(Dispatch::default(), &arguments.assignments, &mut resources)?;
    messages.note_stand_ins(&stand_ins);
    eval(&program.launch(Dispatch::default(), resources, [0; 3])?, &arguments.expression)
}
