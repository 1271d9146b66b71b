//! Which API a folder of shaders is for. One shader's code can mislead, and its neighbours' seldom do.

use std::path::{Path, PathBuf};

use lanescope_glsl::{self as glsl, ApiEvidence, Unit, UnitOptions};
use lanescope_source::{Db, File};

use super::discover::is_shader;
use crate::database::Database;

/// So many of a folder's shaders are read, so that an edit's cost does not grow with the folder.
const MAX_NEIGHBOURS: usize = 32;

/// How many shaders have each kind of evidence.
#[derive(Default)]
pub(super) struct Tally([usize; ApiEvidence::OldOpenGl as usize + 1]);

impl FromIterator<ApiEvidence> for Tally {
    fn from_iter<T: IntoIterator<Item = ApiEvidence>>(all: T) -> Tally {
        let mut tally = Tally::default();
        all.into_iter().for_each(|evidence| tally.0[evidence as usize] += 1);
        tally
    }
}

impl Tally {
    fn count(&self, evidence: ApiEvidence) -> usize {
        self.0[evidence as usize]
    }

    fn sure_of_opengl(&self) -> usize {
        self.count(ApiEvidence::OpenGl) + self.count(ApiEvidence::OldOpenGl)
    }

    /// A feature of one API counts twice as much as a likelihood.
    fn favours_vulkan(&self) -> bool {
        let (vulkan, opengl) = (self.count(ApiEvidence::Vulkan), self.sure_of_opengl());
        // Recent OpenGL shaders give their locations and bindings too.
        let likely = if opengl > vulkan { 0 } else { self.count(ApiEvidence::LikelyVulkan) };
        2 * vulkan + likely > 2 * opengl + self.count(ApiEvidence::LikelyOpenGl)
    }

    /// Whether no shader needs Vulkan, and those that need OpenGL outnumber the doubtful ones `odds` to one.
    pub(super) fn proves_opengl(&self, odds: usize) -> bool {
        let doubt = self.count(ApiEvidence::LikelyOpenGl) + 2 * self.count(ApiEvidence::LikelyVulkan);
        self.count(ApiEvidence::Vulkan) == 0 && 2 * self.sure_of_opengl() > odds * doubt
    }

    pub(super) fn is_silent(&self) -> bool {
        self.count(ApiEvidence::None) == self.0.iter().sum::<usize>()
    }
}

/// A folder's entries are no input, so they are read again after each change.
#[salsa::tracked(returns(deref))]
fn shaders_in(db: &dyn Db, folder: File) -> Vec<PathBuf> {
    db.report_untracked_read();
    let entries = folder.path(db).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().filter(|path| is_shader(None, path)).take(MAX_NEIGHBOURS).collect()
}

/// The unit of a file. It is not guessed to be OpenGL's if the shaders beside it are Vulkan's.
pub(crate) fn unit_among_neighbours(db: &Database, root: File, options: &UnitOptions) -> Unit {
    let unit = db.unit(root, options);
    let may_be_a_slip =
        || matches!(glsl::api_evidence(db, unit), ApiEvidence::LikelyOpenGl | ApiEvidence::OpenGl);
    if options.env.is_some() || options.never_guesses_opengl || !may_be_a_slip() {
        return unit;
    }
    let folder = db.file(root.path(db).parent().unwrap_or(Path::new("")));
    let shared = UnitOptions { stage: None, ..options.clone() };
    let neighbours = shaders_in(db, folder).iter().map(|path| db.file(path)).filter(|&file| file != root);
    let units = neighbours.map(|file| db.unit(file, &shared)).chain([unit]);
    match units.map(|unit| glsl::api_evidence(db, unit)).collect::<Tally>().favours_vulkan() {
        true => db.unit(root, &UnitOptions { never_guesses_opengl: true, ..options.clone() }),
        false => unit,
    }
}
