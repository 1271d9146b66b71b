//! From a shader to a target's bytes, in a straight line: its diagnostics, the passes, and one back end.
//!
//! A back end's file takes a finished module, and asks the shader only for positions.

pub(crate) mod cpu;
pub(crate) mod drivers;
pub(crate) mod gpu;
mod lines;
pub(crate) mod spirv;
pub(crate) mod text;

use lanescope_gpu::Gpu;
use lanescope_ir::Name;
use lanescope_source::Db;
use lanescope_translate::Translation;

use crate::error::{Error, Report};
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;
use crate::target::Target;

/// What a shader compiles to.
pub struct Artifact {
    /// Empty if there are `parts`.
    pub bytes: Vec<u8>,
    /// A file for each entry point, by its name, where there are several and the target takes one at a time.
    pub parts: Vec<(Name, Vec<u8>)>,
    /// The C header that declares what is in an object file.
    pub header: Option<String>,
    pub warnings: Vec<Report>,
}

/// If the target has names in C, they start with `c_name`.
pub fn compile(db: &dyn Db, shader: Shader, options: &Options, c_name: &str) -> Result<Artifact, Error> {
    let warnings = options.judge(db, shader.diagnostics(db))?;
    let module = |purpose| optimised_module(db, shader, options, purpose);
    let mut parts = Vec::new();
    let (bytes, header) = match options.target {
        Target::Spirv => {
            let written = spirv::write(db, shader, module(Purpose::Spirv)?, options)?;
            (options.spirv.encoding.encode(&written, c_name), None)
        }
        Target::Text(target) => {
            let mut whole = Vec::new();
            for Translation { entry, text, .. } in text::translations(db, shader, options, target, None)? {
                match entry {
                    Some(entry) => parts.push((entry, text.into())),
                    None => whole = text.into(),
                }
            }
            (whole, None)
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
    Ok(Artifact { bytes, parts, header, warnings })
}
