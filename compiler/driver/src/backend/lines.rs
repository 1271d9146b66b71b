//! Source positions for an output's debug information.

use lanescope_source::{Db, Position, Span};

use crate::options::Options;
use crate::shader::Shader;

/// The place that an output's debug information gives for a span.
pub(super) fn debug_position(db: &dyn Db, shader: Shader, options: &Options, span: Span) -> Option<Position> {
    let position = shader.debug_position(db, span)?;
    Some(Position { path: options.debug.spellings.spell(&position.path), ..position })
}
