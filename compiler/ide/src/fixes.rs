//! Quick fixes: those of the shader's language, and the one that changes its project.

use lanescope_driver::editor::Fix;
use lanescope_driver::project::{FILE_NAME, Project};
use lanescope_driver::{Database, Location, Report, Shader};

const OPENGL: &str = "target-env = \"opengl\"";

/// Whether a diagnostic goes away if the project says OpenGL.
pub fn suggests_opengl(report: &Report) -> bool {
    report.notes.iter().any(|note| note.contains(OPENGL))
}

/// A top-level key has to come before the first table.
fn set_opengl(db: &Database, project: &Project) -> Fix {
    let line = format!("{OPENGL}{}", project.file.line_break(db));
    let top = Location { file: project.file, start: 0, end: 0 };
    Fix { title: format!("Set `{OPENGL}` in {FILE_NAME}"), edits: vec![(top, line)] }
}

pub fn fixes(db: &Database, shader: Shader, report: &Report) -> Vec<Fix> {
    let mut fixes = shader.editor().fixes(db, report);
    if suggests_opengl(report)
        && let Ok(Some(project)) = Project::of_shader(db, shader.root(db).path(db))
    {
        fixes.push(set_opengl(db, project));
    }
    fixes
}
