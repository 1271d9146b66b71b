//! Compiles the other files of a shader's pipeline with the options that go with the shader's own.

use std::path::Path;

use lanescope_ir::Stage::{self, *};
use lanescope_language::UnitOptions;
use lanescope_source::Contents;

use super::api::among_neighbours;
use crate::database::Database;
use crate::project::{Project, Variant, variants};
use crate::shader::Shader;

/// The stages of each kind of pipeline, in order.
pub(super) const PIPELINES: [&[Stage]; 3] = [
    &[Vertex, TessControl, TessEvaluation, Geometry, Fragment],
    &[Task, Mesh, Fragment],
    &[RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable],
];

/// One variant of a shader, from which the other stages are looked for.
pub(super) struct Partners<'a> {
    pub db: &'a Database,
    pub shader: Shader,
    pub path: &'a Path,
    pub project: Option<&'a Project>,
    pub variant: Option<&'a str>,
}

impl Partners<'_> {
    /// The name of the variant whose stage and macros a shader has.
    pub(super) fn variant_of(db: &Database, shader: Shader, project: Option<&Project>) -> Option<String> {
        let own = shader.options(db);
        let is_it = |it: &Variant| {
            let its = &it.options.source;
            its.section == own.section
                && its.stage.is_none_or(|_| its.stage == own.stage)
                && its.defines.iter().all(|it| own.defines.contains(it))
        };
        variants(db, project, shader.root(db).path(db), None).ok()?.into_iter().rfind(is_it)?.name
    }

    /// The shaders of the files that exist. Of another file's variants, only the one with the name of the
    /// shader's own is taken, if there is one.
    pub(super) fn shaders_of(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Shader> {
        let (db, mut shaders) = (self.db, Vec::new());
        let files = paths.into_iter().map(|path| db.file(path.as_ref()));
        for file in files.filter(|file| *file.contents(db) != Contents::Missing) {
            let mut all = variants(db, self.project, file.path(db), None).unwrap_or_default();
            if file.path(db) != self.path && all.iter().any(|its| its.name.as_deref() == self.variant) {
                all.retain(|its| its.name.as_deref() == self.variant);
            }
            shaders.extend(all.into_iter().map(|its| among_neighbours(db, file, &self.options_for(its))));
        }
        shaders
    }

    /// With no project, the options of the command line or the editor hold for both.
    fn options_for(&self, other: Variant) -> UnitOptions {
        let (own, its) = (self.shader.options(self.db), other.options.source);
        match self.project {
            Some(_) => UnitOptions { env: its.env.or(own.env), ..its },
            None => UnitOptions {
                stage: None,
                never_guesses_opengl: false,
                slots: Vec::new(),
                section: its.section,
                framing: None,
                ..own.clone()
            },
        }
    }
}
