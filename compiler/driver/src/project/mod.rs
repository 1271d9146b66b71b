//! `lanescope.toml`: which shaders a project has, how each is compiled, and where the results go.

pub(crate) mod confine;
mod discover;
mod format;
mod load;
mod model;
mod runs;
mod sections;

pub(crate) use discover::is_translated;
pub use discover::{
    Wanted, files_under, glsl_under, has_glsl_suffix, is_glsl, is_shader, is_shader_with_text,
    known_suffixes, may_be_c, names_a_stage, possible_roots_under, shaders_under,
};
pub(crate) use discover::{is_glsl_file, named_for_stages};
pub use model::{FILE_NAME, Project, Variant, overlay};
pub use runs::NamedRun;
pub(crate) use sections::dialect_of;
pub use sections::{variant_named, variants};
