//! What a Vulkan driver is given: the module that `build` writes, with the facts that a pipeline is made from.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use lanescope_gpu::Origin;
use lanescope_gpu::drivers::{Program, Traced, bare_pipeline};
use lanescope_ir::interface::StageInterface;
use lanescope_ir::{Capability, Module, Stage, TargetEnv};
use lanescope_language::UnitOptions;
use lanescope_passes::analysis::info::shader_info;
use lanescope_source::{Code, Contents, Db, Diagnostic, Span};
use lanescope_spirv::read::words;
use lanescope_spirv::{DebugOptions, SourceLine};
use lanescope_vulkan::Failure;
use lanescope_vulkan::protocol::Pipeline;

use super::spirv;
use crate::database::Database;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

/// One for each entry point. The options are for the SPIR-V target, so that every driver shares the result.
#[salsa::tracked(no_eq, lru = 16)]
pub(crate) fn programs(db: &dyn Db, shader: Shader, options: Options) -> Result<Vec<Program>, Error> {
    shader.require_no_errors(db)?;
    let module = optimised_module(db, shader, &options, Purpose::Spirv)?;
    if let Some(api) = other_api(module, shader.target_env(db)) {
        let message = format!("a Vulkan driver cannot take this, since it is for {api}");
        return Err(shader.failure(db, [Diagnostic::error(Code::Unsupported, Span::NONE, message)]));
    }
    let words: Arc<[u32]> = match shader.root(db).contents(db) {
        Contents::Binary(bytes) if options.is_verbatim => words(bytes).map_err(Error::Usage)?.into(),
        _ => spirv::write(db, shader, module, &options)?.words.into(),
    };
    let infos = shader_info(module).entry_points;
    let program = |entry: &lanescope_ir::EntryPoint| {
        let info = infos.iter().find(|info| info.name == entry.name && info.stage == entry.stage.name());
        Program::new(module, entry, info.expect("each entry point has its info").clone(), words.clone())
    };
    Ok(module.entry_points.iter().map(program).collect())
}

/// The pipeline that runs these stages, with no state. The options of each leave it one entry point.
pub fn pipeline(db: &dyn Db, stages: &[(Shader, &Options)]) -> Result<Pipeline, Error> {
    let program = |&(shader, options): &(Shader, &Options)| {
        let options = Options { target: Target::Spirv, ..options.clone() };
        programs(db, shader, options).as_ref().map(|all| &all[0]).map_err(Error::clone)
    };
    Ok(bare_pipeline(stages.iter().map(program).collect::<Result<Vec<_>, _>>()?.into_iter()))
}

fn other_api(module: &Module, env: Option<TargetEnv>) -> Option<&'static str> {
    let entries = || module.entry_points.iter();
    if entries().any(|entry| entry.stage == Stage::Kernel) {
        Some("OpenCL")
    } else if module.capabilities.contains(&Capability::Linkage) {
        Some("a linker")
    } else {
        entries().any(|entry| !StageInterface::of_module(module, entry, env).is_vulkan).then_some("OpenGL")
    }
}

/// The same module for a driver that traces it, and the origins that its numbers stand for.
#[salsa::tracked(no_eq, lru = 8)]
pub(crate) fn traced(
    db: &dyn Db,
    shader: Shader,
    options: Options,
) -> Result<(Arc<Traced>, Vec<Origin>), Error> {
    let module = optimised_module(db, shader, &options, Purpose::Spirv)?;
    // No real position is in it, so it stays the same when the source only moves.
    let same_line = |_| Some(SourceLine { file: Traced::FILE.into(), line: 1, column: 0 });
    let output = spirv::write_with(db, shader, module, &options, Some(DebugOptions::lines(&same_line)))?;
    let mut places = IndexSet::new();
    let placed = output.places().filter(|(.., loc)| !loc.span.is_none());
    let origins =
        placed.map(|(offset, function, loc)| (offset, places.insert_full((function, loc)).0 as u32 + 1));
    let traced = Traced { origins: origins.collect(), words: output.words[..].into() };
    let origins = places.into_iter().map(|(function, loc)| Origin::of(&module.functions[function], loc));
    Ok((traced.into(), origins.collect()))
}

/// It has a database of its own, so it cannot be called within a query.
pub(crate) fn compile_stand_in(stage: Stage, source: &str) -> Result<Arc<[u32]>, Failure> {
    let (mut db, path) = (Database::default(), Path::new("/stand-in.glsl"));
    db.set_contents(path, Contents::from_text(source));
    let source = UnitOptions { stage: Some(stage), never_guesses_opengl: true, ..UnitOptions::default() };
    let (shader, options) = (Shader::load(&db, db.file(path), &source), Options::default());
    let written = shader.require_no_errors(&db).and_then(|_| {
        spirv::write(&db, shader, optimised_module(&db, shader, &options, Purpose::Spirv)?, &options)
    });
    written.map(|output| output.words.into()).map_err(|error| {
        Failure::Unsupported(format!(
            "no {} shader can be made to go with this one: {error}",
            stage.describe()
        ))
    })
}
