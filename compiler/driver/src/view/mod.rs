//! The views: what `lanescope show` prints and `lanescope/view` returns.

mod branches;
mod choices;
mod code;
pub(crate) mod gpu;
mod info;
mod ir;
mod model;
mod passes;
mod preprocessed;
mod subgroups;

use lanescope_source::Db;

use crate::error::Error;
use crate::shader::Shader;
pub use branches::divergent_branches;
pub use choices::{Choices, choices};
pub use model::{Kind, Request, View};
pub use subgroups::{Explanation, explain_subgroup_call, has_subgroup_operations};

pub fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    if request.kind != Kind::Ir && (request.after.is_some() || request.diff) {
        return Err(Error::Usage("only the `ir` view can stop after a pass, or show a difference".into()));
    }
    // A view of the whole is of no use while a part that it leaves out has an error.
    if request.function.is_none() && request.kind != Kind::Preprocessed {
        shader.require_no_errors(db)?;
    }
    match request.kind {
        Kind::Ir => ir::view(db, shader, request),
        Kind::Subgroups => subgroups::view(db, shader, request),
        Kind::Code => code::view(db, shader, request),
        Kind::Info => info::view(db, shader, request),
        Kind::Passes => passes::view(db, shader, request),
        Kind::Preprocessed => preprocessed::view(db, shader, request),
    }
}

/// The facts of the `info` view, for programs.
pub fn info_json(db: &dyn Db, shader: Shader, request: &Request) -> Result<String, Error> {
    view(db, shader, request)?;
    info::json(db, shader, request)
}
