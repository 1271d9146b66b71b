//! Finds the stages that come before a shader's in its pipelines, and compares it with them.

use std::path::{Path, PathBuf};

use lanescope_glsl::{self as glsl, Unit, UnitOptions, stage_from_path};
use lanescope_ir::Stage::{self, *};
use lanescope_source::{Contents, Db};
use rustc_hash::FxHashSet;

use super::discover::{has_source_suffix, is_shader_with_text};
use super::{Project, unit_among_neighbours, variants};
use crate::database::Database;
use crate::error::Report;
use crate::shader::Shader;

/// The stages that can write the inputs of one, nearest first.
fn feeders(stage: Stage) -> &'static [Stage] {
    match stage {
        Fragment => &[Mesh, Geometry, TessEvaluation, Vertex],
        Geometry => &[TessEvaluation, Vertex],
        TessEvaluation => &[TessControl],
        TessControl => &[Vertex],
        _ => &[],
    }
}

/// The stages of each kind of pipeline, in order.
pub(super) const PIPELINES: [&[Stage]; 3] = [
    &[Vertex, TessControl, TessEvaluation, Geometry, Fragment],
    &[Task, Mesh, Fragment],
    &[RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable],
];

/// The stages that can come before one in a pipeline.
fn earlier_stages(stage: Stage) -> impl Iterator<Item = Stage> {
    let before = move |stages: &'static [Stage]| Some(&stages[..stages.iter().position(|&it| it == stage)?]);
    PIPELINES.into_iter().filter_map(before).flatten().copied()
}

fn usual_suffixes(stage: Stage) -> impl Iterator<Item = &'static str> {
    let others: &[&str] = match stage {
        Vertex => &["vs", "vsh"],
        TessControl => &["tcs"],
        TessEvaluation => &["tes"],
        Geometry => &["gs", "gsh"],
        _ => &[],
    };
    [stage.name()].into_iter().chain(others.iter().copied())
}

/// `a.vert.glsl` for `a.frag.glsl`.
fn with_suffix(path: &Path, suffix: &str) -> Option<PathBuf> {
    let own = stage_from_path(path)?;
    let mut parts: Vec<_> = path.file_name()?.to_str()?.split('.').collect();
    *parts.iter_mut().skip(1).rfind(|part| stage_from_path(format!("a.{part}").as_ref()) == Some(own))? =
        suffix;
    Some(path.with_file_name(parts.join(".")))
}

/// Warnings for the inputs of a shader that the stage before it does not write, and for the uniforms
/// and resources that an earlier stage declares differently.
pub(super) fn disagreements(db: &Database, shader: Shader, variant: Option<&str>) -> Vec<Report> {
    let Some(unit) = shader.unit() else { return Vec::new() };
    let (path, stage) = (unit.root(db).path(db), glsl::stage(db, unit));
    if earlier_stages(stage).next().is_none() {
        return Vec::new();
    }
    let project = Project::of_shader(db, path).ok().flatten();
    let pairing = Pairing { db, unit, path, stage, project, variant };
    let pipelines: Vec<_> =
        pairing.declared_pipelines().map(|files| pairing.units_of(files.iter().cloned())).collect();
    if pipelines.is_empty() {
        return pairing.with_namesakes();
    }
    let compare = |units: &Vec<Unit>| {
        let inputs = pairing
            .feeders_among(units)
            .first()
            .map(|&nearest| pairing.compare(nearest, glsl::unmatched_inputs));
        inputs.into_iter().flatten().chain(pairing.unmatched_resources(units))
    };
    pipelines.iter().flat_map(compare).collect()
}

pub(super) struct Pairing<'a> {
    pub db: &'a Database,
    pub unit: Unit,
    pub path: &'a Path,
    pub stage: Stage,
    pub project: Option<&'a Project>,
    pub variant: Option<&'a str>,
}

type Comparison = fn(&dyn Db, Unit, Unit) -> Vec<Report>;

impl Pairing<'_> {
    pub(super) fn declared_pipelines(&self) -> impl Iterator<Item = &Vec<PathBuf>> {
        let all = self.project.iter().flat_map(|project| &project.pipelines);
        all.filter(|files| files.iter().any(|file| file == self.path))
    }

    /// Of another file's variants, only the one with the shader's own name is taken, if there is one.
    pub(super) fn units_of(&self, paths: impl Iterator<Item = PathBuf>) -> Vec<Unit> {
        let (db, mut units) = (self.db, Vec::new());
        for other in paths.filter(|other| *db.file(other).contents(db) != Contents::Missing) {
            let mut all = variants(self.project, &other, None).unwrap_or_default();
            if other != self.path && all.iter().any(|its| its.name.as_deref() == self.variant) {
                all.retain(|its| its.name.as_deref() == self.variant);
            }
            // With no project, the options of the command line or the editor hold for both.
            let options = |its: super::Variant| match self.project {
                Some(_) => UnitOptions {
                    env: its.options.source.env.or(self.unit.options(db).env),
                    ..its.options.source
                },
                None => UnitOptions {
                    stage: None,
                    never_guesses_opengl: false,
                    slots: Vec::new(),
                    ..self.unit.options(db).clone()
                },
            };
            units
                .extend(all.into_iter().map(|its| unit_among_neighbours(db, db.file(&other), &options(its))));
        }
        units
    }

    fn of_stage(&self, units: &[Unit], stage: Stage) -> Vec<Unit> {
        units.iter().copied().filter(|&unit| glsl::stage(self.db, unit) == stage).collect()
    }

    /// Nearest first.
    fn feeders_among(&self, units: &[Unit]) -> Vec<Unit> {
        feeders(self.stage).iter().flat_map(|&stage| self.of_stage(units, stage)).collect()
    }

    /// Nothing is held against a stage that has errors.
    fn compare(&self, other: Unit, comparison: Comparison) -> Vec<Report> {
        let found = comparison(self.db, self.unit, other);
        let is_sound = || !glsl::diagnostics(self.db, other).iter().any(Report::is_error);
        if !found.is_empty() && is_sound() { found } else { Vec::new() }
    }

    /// What is wrong with the first of some alternatives, unless one of them fits.
    fn unless_one_fits(&self, alternatives: &[Unit], comparison: Comparison) -> Vec<Report> {
        let faults = |&other: &Unit| Some(self.compare(other, comparison)).filter(|found| !found.is_empty());
        let all: Option<Vec<_>> = alternatives.iter().map(faults).collect();
        all.and_then(|all| all.into_iter().next()).unwrap_or_default()
    }

    /// One warning at most for each declaration.
    fn unmatched_resources(&self, units: &[Unit]) -> Vec<Report> {
        let with_stage =
            |stage| self.unless_one_fits(&self.of_stage(units, stage), glsl::unmatched_resources);
        let mut places = FxHashSet::default();
        earlier_stages(self.stage).flat_map(with_stage).filter(|report| places.insert(report.at)).collect()
    }

    /// A shared name is only a sign of a pipeline, so it is enough that one such stage fits.
    fn with_namesakes(&self) -> Vec<Report> {
        let namesakes = earlier_stages(self.stage)
            .flat_map(usual_suffixes)
            .filter_map(|suffix| with_suffix(self.path, suffix))
            .filter(|path| is_shader_with_text(self.project, path, Some(self.db.file(path).text(self.db))));
        let units = self.units_of(namesakes.chain(self.variant.map(|_| self.path.to_owned())));
        let mut found = self.unless_one_fits(&self.feeders_among(&units), glsl::unmatched_inputs);
        if !found.is_empty() && self.is_fed_by_a_neighbour() {
            found.clear();
        }
        found.extend(self.unmatched_resources(&units));
        found
    }

    /// A stage between two others often has a name of its own.
    fn is_fed_by_a_neighbour(&self) -> bool {
        let is_between =
            |file: &PathBuf| matches!(stage_from_path(file), Some(Geometry | TessEvaluation | Mesh));
        let neighbours = self
            .path
            .parent()
            .into_iter()
            .flat_map(Path::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let units = self.units_of(neighbours.filter(|file| is_between(file) && has_source_suffix(file)));
        self.feeders_among(&units)
            .into_iter()
            .any(|other| self.compare(other, glsl::unmatched_inputs).is_empty())
    }
}
