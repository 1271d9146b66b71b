//! The SPIR-V target.

use lanescope_ir::Module;
use lanescope_source::{Db, Position, Span};
use lanescope_spirv as spirv;

use crate::error::Error;
use crate::options::Options;
use crate::shader::Shader;

pub(crate) fn write(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
) -> Result<spirv::Output, Error> {
    let line_of = |span| {
        let Position { path, line, column } = shader.debug_position(db, span)?;
        Some(spirv::SourceLine { file: path.to_string_lossy().into_owned(), line, column })
    };
    write_with_lines(db, shader, module, if options.debug_lines { Some(&line_of) } else { None })
}

pub(super) fn write_with_lines(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    lines: Option<&dyn Fn(Span) -> Option<spirv::SourceLine>>,
) -> Result<spirv::Output, Error> {
    let options =
        spirv::Options { env: shader.target_env(db), input_version: shader.least_spirv_version(db), lines };
    spirv::write(module, &options).map_err(|error| shader.failure(db, [error]))
}
