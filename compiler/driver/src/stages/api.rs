//! Which API a folder of shaders is for. One shader's code can mislead, and its neighbours' seldom do.

use lanescope_glsl::{ApiEvidence, api_evidence};
use lanescope_language::UnitOptions;
use lanescope_source::File;

use crate::database::Database;
use crate::project::{Project, dialect_of, is_glsl_file, named_for_stages};
use crate::shader::Shader;

/// So many of a folder's shaders are read, so that an edit's cost does not grow with the folder.
const MAX_NEIGHBOURS: usize = 32;

/// How many shaders have each kind of evidence.
#[derive(Default)]
pub(crate) struct Tally([usize; ApiEvidence::OldOpenGl as usize + 1]);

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
    pub(crate) fn proves_opengl(&self, odds: usize) -> bool {
        let doubt = self.count(ApiEvidence::LikelyOpenGl) + 2 * self.count(ApiEvidence::LikelyVulkan);
        self.count(ApiEvidence::Vulkan) == 0 && 2 * self.sure_of_opengl() > odds * doubt
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.count(ApiEvidence::None) == self.0.iter().sum::<usize>()
    }
}

/// The shader of a file, in its dialect. Plain GLSL is not guessed to be OpenGL's if the shaders beside it are Vulkan's.
pub(crate) fn among_neighbours(db: &Database, root: File, options: &UnitOptions) -> Shader {
    let project = Project::last_good(db, root.path(db)).0;
    if let Some(dialect) =
        dialect_of(db, project.as_deref(), root, options).filter(|_| options.framing.is_none())
    {
        return dialect.shader(db, root, options);
    }
    let (shader, evidence) =
        (Shader::load(db, root, options), |shader: Shader| api_evidence(db, shader.unit()));
    let is_open_to_guess = matches!(shader, Shader::Glsl(_))
        && options.env.is_none()
        && !options.never_guesses_opengl
        && options.framing.is_none();
    if !is_open_to_guess || !matches!(evidence(shader), ApiEvidence::LikelyOpenGl | ApiEvidence::OpenGl) {
        return shader;
    }
    let shared = UnitOptions { stage: None, ..options.clone() };
    let paths = named_for_stages(db, db.listing_around(root)).iter().filter(|path| is_glsl_file(db, path));
    let neighbours = paths.take(MAX_NEIGHBOURS).map(|path| db.file(path)).filter(|&file| file != root);
    let all = neighbours.map(|file| Shader::load(db, file, &shared)).chain([shader]);
    match all.map(evidence).collect::<Tally>().favours_vulkan() {
        true => Shader::load(db, root, &UnitOptions { never_guesses_opengl: true, ..options.clone() }),
        false => shader,
    }
}
