//! Shaders from Shadertoy, which have `mainImage` in place of `main` and declare none of their inputs.

use std::path::Path;

use lanescope_glsl::SHADERTOY_PREAMBLE;
use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::UnitOptions;
use lanescope_source::{Db, File};

use crate::database::Database;
use crate::shader::Shader;

/// Whether a file has `void NAME(`, for `mainImage` and for `main`.
#[salsa::tracked(returns(copy))]
fn entry_functions(db: &dyn Db, file: File) -> [bool; 2] {
    ["mainImage", "main"].map(|name| lanescope_glsl::declares_procedure(db, file, name))
}

/// The same shader after Shadertoy's declarations, if it needs them and nothing else comes before it.
pub(super) fn as_shadertoy(db: &Database, shader: Shader) -> Option<Shader> {
    let (root, options) = (shader.root(db), shader.options(db));
    let is_candidate = matches!(shader, Shader::Glsl(_))
        && options.preamble.is_none()
        && root.text(db).contains("mainImage");
    let needs_them = is_candidate
        && entry_functions(db, root)[0]
        && shader
            .reachable_files(db)
            .all(|file| !entry_functions(db, file)[1] && !has_version(file.text(db)));
    needs_them.then(|| {
        let preamble = Some(Path::new("/").join(SHADERTOY_PREAMBLE));
        let options = UnitOptions {
            stage: Some(Stage::Fragment),
            env: Some(TargetEnv::OpenGl),
            preamble,
            ..options.clone()
        };
        Shader::load(db, root, &options)
    })
}

fn has_version(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("#version"))
}

pub fn is_shadertoy(db: &dyn Db, shader: Shader) -> bool {
    shader.options(db).preamble.as_ref().is_some_and(|path| path.ends_with(SHADERTOY_PREAMBLE))
}
