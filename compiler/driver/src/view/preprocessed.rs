//! The `preprocessed` view: the source with its macros expanded and its headers included.

use lanescope_glsl as glsl;
use lanescope_source::{Db, Location};

use super::{Request, View};
use crate::error::Error;
use crate::shader::Shader;

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let unit = shader.unit().ok_or_else(|| Error::Usage("only GLSL has a `preprocessed` view".into()))?;
    // Other errors are no obstacle: this view is how the ones that macros cause are understood.
    if glsl::has_preprocessor_errors(db, unit) {
        return Err(shader.failure(db, []));
    }
    let find =
        |symbol: &String| glsl::definition(db, unit, symbol).ok_or_else(|| shader.no_function(db, symbol));
    let function = request.function.as_ref().map(find).transpose()?;
    let owner = |at: &Option<Location>| at.and_then(|at| glsl::function_at(db, unit, at.file, at.start));
    let is_wanted = |at: &Option<Location>| function.is_none() || owner(at) == function;
    let whole = glsl::preprocessed_text(db, unit);
    let (text, places): (String, Vec<_>) =
        whole.text.split_inclusive('\n').zip(whole.lines).filter(|(_, at)| is_wanted(at)).unzip();
    Ok(View {
        text,
        language: "glsl",
        lines: (0..).zip(places).filter_map(|(line, at)| Some((line, at?))).collect(),
    })
}
