//! The targets that are other shading languages.

use lanescope_source::Db;
use lanescope_translate::{TextTarget, Translation, translate};

use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{Purpose, optimised_module};
use crate::shader::Shader;

/// One for each file that the language needs. If `function` is an entry point, the others are left out.
pub(crate) fn translations(
    db: &dyn Db,
    shader: Shader,
    options: &Options,
    target: TextTarget,
    function: Option<&str>,
) -> Result<Vec<Translation>, Error> {
    target.language.check_built().map_err(Error::Usage)?;
    let mut module = optimised_module(db, shader, options, Purpose::Spirv)?.clone();
    if let Some(symbol) =
        function.filter(|symbol| module.entry_points.iter().any(|entry| entry.function == *symbol))
    {
        module.entry_points.retain(|entry| entry.function == symbol);
    }
    translate(&module, target, &|| db.unwind_if_revision_cancelled())
        .map_err(|error| shader.failure(db, [error]))
}
