//! The SPIR-V target.

use indexmap::IndexMap;
use lanescope_ir::Module;
use lanescope_source::{Db, File, Position};
use lanescope_spirv as spirv;

use super::lines::debug_position;
use crate::error::Error;
use crate::language::with_named_buffers;
use crate::options::{Options, SpirvOptions};
use crate::shader::Shader;

pub(crate) fn write(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
) -> Result<spirv::Output, Error> {
    if !options.debug.has_lines {
        return write_with(db, shader, module, options, None);
    }
    let locate = |span| {
        let Position { path, line, column } = debug_position(db, shader, options, span)?;
        Some(spirv::SourceLine { file: path.to_string_lossy().into_owned(), line, column })
    };
    let describe = |file: File| {
        let name = options.debug.spellings.spell(file.path(db)).to_string_lossy().into_owned();
        (name, Some(file.text(db)).filter(|text| options.debug.has_source && !text.is_empty()))
    };
    let files: Vec<_> = shader.files(db).map(describe).collect();
    let interfaces = (0..shader.entry_points(db).len())
        .filter(|_| options.debug.is_full)
        .filter_map(|it| shader.interface(db, it));
    let globals: IndexMap<_, _> =
        interfaces.flat_map(|it| it.globals).map(|it| (it.0.name.clone(), it)).collect();
    let globals = Vec::from_iter(globals.into_values());
    let debug = spirv::DebugOptions {
        locate: &locate,
        language: shader.source_language(db),
        files: &files,
        globals: options.debug.is_full.then_some(&globals),
    };
    write_with(db, shader, module, options, Some(debug))
}

pub(super) fn write_with(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
    debug: Option<spirv::DebugOptions<'_>>,
) -> Result<spirv::Output, Error> {
    let SpirvOptions { version, strips_names, .. } = options.spirv;
    let (env, input_version) = (shader.target_env(db), shader.least_spirv_version(db));
    let named = matches!(shader, Shader::Foreign(_)).then(|| with_named_buffers(module));
    spirv::write(
        named.as_ref().unwrap_or(module),
        &spirv::Options { env, input_version, version, strips_names, has_exact_signs: false, debug },
    )
    .map_err(|error| shader.failure(db, [error]))
}
