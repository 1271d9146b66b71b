//! Finds the project file above a shader, and parses it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use lanescope_source::{Code, Contents, Db, Diagnostic, File, Location};

use super::format;
use super::model::{FILE_NAME, Project};
use crate::database::Database;
use crate::error::Report;

fn error(file: File, range: Range<usize>, message: String) -> Report {
    Diagnostic::error(
        Code::ProjectFile,
        Location { file, start: range.start as u32, end: range.end as u32 },
        message,
    )
}

fn parse(db: &dyn Db, file: File, text: &str) -> Result<Arc<Project>, Report> {
    let root = file.path(db).parent().unwrap_or(Path::new(""));
    format::parse(file, root, text).map(Arc::new).map_err(|(range, message)| error(file, range, message))
}

#[salsa::tracked(no_eq)]
fn project(db: &dyn Db, file: File) -> Result<Arc<Project>, Report> {
    match file.contents(db) {
        Contents::Unreadable(reason) => Err(error(file, 0..0, format!("this file cannot be read: {reason}"))),
        _ => parse(db, file, file.text(db)),
    }
}

/// The project as it was with a text that its file no longer has.
#[salsa::tracked(no_eq, returns(clone), lru = 8)]
fn earlier_project(db: &dyn Db, file: File, text: Arc<str>) -> Option<Arc<Project>> {
    parse(db, file, &text).ok()
}

fn nearest_file(db: &Database, folder: &Path) -> Option<File> {
    let mut candidates = folder.ancestors().map(|folder| db.file(&folder.join(FILE_NAME)));
    candidates.find(|file| *file.contents(db) != Contents::Missing)
}

impl Project {
    /// The project of the nearest file in or above a folder, whose path is canonical.
    pub fn around<'db>(db: &'db Database, folder: &Path) -> Result<Option<&'db Project>, Report> {
        nearest_file(db, folder).map(|file| project(db, file).as_deref().map_err(Report::clone)).transpose()
    }

    pub fn of_shader<'db>(db: &'db Database, path: &Path) -> Result<Option<&'db Project>, Report> {
        path.parent().map_or(Ok(None), |folder| Project::around(db, folder))
    }

    /// A shader's project as it last was without an error, and the error that it has now.
    pub fn last_good(db: &Database, path: &Path) -> (Option<Arc<Project>>, Option<Report>) {
        let Some(file) = path.parent().and_then(|folder| nearest_file(db, folder)) else {
            return (None, None);
        };
        match project(db, file) {
            Ok(project) => {
                if let Contents::Text(text) = file.contents(db) {
                    db.good_projects().insert(file.path(db).to_owned(), text.clone());
                }
                (Some(project.clone()), None)
            }
            Err(error) => {
                let good_text = db.good_projects().get(file.path(db)).cloned();
                (good_text.and_then(|text| earlier_project(db, file, text)), Some(error.clone()))
            }
        }
    }
}
