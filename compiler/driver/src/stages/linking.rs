//! The shaders that a driver is to link with one: those of its first `[[pipeline]]`, or else those of its name.

use lanescope_ir::Stage;

use super::numbering::{namesakes, shader_at};
use super::partners::Partners;
use super::programs::pipelines_with;
use crate::database::Database;
use crate::project::Project;
use crate::shader::Shader;

/// Its own file's other variants are among them, since those may be other stages.
pub(crate) fn linked_with(db: &Database, shader: Shader) -> Vec<Shader> {
    let stage = shader.stage(db);
    if stage == Stage::Compute || stage.is_ray_tracing() {
        return Vec::new();
    }
    let path = shader.root(db).path(db);
    let project = Project::of_shader(db, path).ok().flatten();
    let variant = Partners::variant_of(db, shader, project);
    let partners = Partners { db, shader, path, project, variant: variant.as_deref() };
    let mut others = match pipelines_with(db, project, path).next() {
        Some((_, files)) => partners.shaders_of(files),
        None => partners.shaders_of(namesakes(db, shader).chain(variant.as_ref().map(|_| path))),
    };
    others.retain(|other| other.stage(db) != stage);
    others.into_iter().map(|other| shader_at(db, other.root(db).path(db), other.options(db))).collect()
}
