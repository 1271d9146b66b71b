//! The GPU targets. PTX can be written, and the others can only be shown.

use indexmap::IndexSet;
use lanescope_gpu::{Gpu, Lowered, lower, ptx};
use lanescope_ir::Module;
use lanescope_source::{Db, Position};

use super::lines::debug_position;
use crate::error::Error;
use crate::options::Options;
use crate::shader::Shader;

/// Each entry point as its printer gets it. `gpu` is the target of the options.
pub fn lowered(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
    gpu: Gpu,
) -> Result<Vec<Lowered>, Error> {
    let lanes = options.machine().map_err(Error::Usage)?.size().expect("a GPU's machine has a size");
    let lower = |entry| {
        db.unwind_if_revision_cancelled();
        lower(module, entry, gpu, lanes).map_err(|error| shader.failure(db, [error]))
    };
    module.entry_points.iter().map(lower).collect()
}

pub(crate) fn write_ptx(
    db: &dyn Db,
    shader: Shader,
    module: &Module,
    options: &Options,
) -> Result<String, Error> {
    let (mut files, mut code) = (IndexSet::new(), String::new());
    for lowered in lowered(db, shader, module, options, Gpu::Ptx)? {
        let listing = ptx::print(&lowered).map_err(|error| shader.failure(db, [error]))?;
        let origins = if options.debug.has_lines { lowered.origins() } else { Vec::new() };
        code += "\n";
        code += &ptx::text(&listing, |origin| {
            let span = origins.get((origin as usize).checked_sub(1)?)?.span;
            let Position { path, line, column } = debug_position(db, shader, options, span)?;
            Some(format!("{} {line} {column}", files.insert_full(path.to_string_lossy().into_owned()).0 + 1))
        });
    }
    let files: String = (1..).zip(&files).map(|(number, path)| ptx::file_directive(number, path)).collect();
    Ok(format!("{}{files}{code}", ptx::HEADER))
}
