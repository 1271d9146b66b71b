//! What `lanescope check` and the editor report.

use crate::database::Database;
use crate::error::{Report, insert_in_order};
use crate::options::Options;
use crate::shader::Shader;
use crate::stages::mismatches;

/// A shader's own diagnostics with any guess that they rest on, and then where it disagrees with the other
/// stages of its pipelines.
pub fn check(db: &Database, shader: Shader, options: &Options, variant: Option<&str>) -> Vec<Report> {
    let mut reports = shader.diagnostics(db);
    shader.opengl_guess(db).into_iter().for_each(|guess| insert_in_order(&mut reports, guess));
    reports.extend(mismatches(db, shader, variant));
    options.levels.apply(db, &mut reports);
    reports
}
