//! The `preprocessed` view: the source with its macros expanded and its headers included.

use lanescope_source::{Db, Location};

use super::model::{Request, View};
use crate::error::Error;
use crate::shader::Shader;

pub(super) fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    let no_such_view = || Error::Usage("only GLSL has a `preprocessed` view".into());
    // Other errors are no obstacle: this view is how the ones that macros cause are understood.
    let whole = shader
        .preprocessor()
        .ok_or_else(no_such_view)?
        .preprocessed(db)
        .ok_or_else(|| shader.failure(db, []))?;
    let function = request.function.as_deref();
    if let Some(symbol) = function.filter(|&symbol| !shader.defines(db, symbol)) {
        return Err(shader.no_function(db, symbol));
    }
    let owner = |at: &Option<Location>| at.and_then(|at| shader.function_at(db, at.file, at.start));
    let is_wanted = |at: &Option<Location>| {
        function.is_none_or(|symbol| owner(at).is_some_and(|owner| owner.symbol == symbol))
    };
    let (text, places): (String, Vec<_>) =
        whole.text.split_inclusive('\n').zip(whole.lines).filter(|(_, at)| is_wanted(at)).unzip();
    Ok(View {
        text,
        language: shader.name(),
        lines: (0..).zip(places).filter_map(|(line, at)| Some((line, at?))).collect(),
    })
}
