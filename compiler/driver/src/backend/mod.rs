//! From a shader to a target's bytes, in a straight line: its diagnostics, the passes, and one back end.
//!
//! A back end's file takes a finished module, and asks the shader only for positions.

pub(crate) mod cpu;
pub(crate) mod drivers;
pub(crate) mod gpu;
pub(crate) mod spirv;

use lanescope_gpu::Gpu;
use lanescope_source::{Db, Position, Span};

use crate::error::{Error, Report};
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

/// What a shader compiles to.
pub struct Artifact {
    pub bytes: Vec<u8>,
    /// The C header that declares what is in an object file.
    pub header: Option<String>,
    pub warnings: Vec<Report>,
}

/// If the target has names in C, they start with `c_name`.
pub fn compile(db: &dyn Db, shader: Shader, options: &Options, c_name: &str) -> Result<Artifact, Error> {
    let warnings = options.judge(db, shader.diagnostics(db))?;
    let module = |purpose| optimised_module(db, shader, options, purpose);
    let (bytes, header) = match options.target {
        Target::Spirv => {
            let written = spirv::write(db, shader, module(Purpose::Spirv)?, options)?;
            (options.spirv.encoding.encode(&written, c_name), None)
        }
        Target::Cpu(architecture) => {
            let object = cpu::object(db, shader, module(Purpose::Native)?, options, architecture, c_name)?;
            (object.code, Some(object.header))
        }
        Target::Gpu(Gpu::Ptx) => {
            (gpu::write_ptx(db, shader, module(Purpose::Gpu)?, options)?.into_bytes(), None)
        }
        target @ (Target::Gpu(_) | Target::Driver(_)) => {
            return Err(Error::Usage(format!(
                "the target `{target}` can only be shown: `lanescope show code` prints it"
            )));
        }
    };
    Ok(Artifact { bytes, header, warnings })
}

/// The place that an output's debug information gives for a span.
fn debug_position(db: &dyn Db, shader: Shader, options: &Options, span: Span) -> Option<Position> {
    let position = shader.debug_position(db, span)?;
    Some(Position { path: options.debug.spellings.spell(&position.path), ..position })
}
