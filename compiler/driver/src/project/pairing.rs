//! Finds the stage that comes before a shader's, and compares the two.

use std::path::{Path, PathBuf};

use lanescope_glsl::{self as glsl, Unit, UnitOptions, stage_from_path};
use lanescope_ir::Stage;
use lanescope_source::{Contents, Db};

use super::discover::has_source_suffix;
use super::{Project, unit_among_neighbours, variants};
use crate::database::Database;
use crate::error::Report;
use crate::shader::Shader;

/// The stages that can feed one, nearest first, each with its usual suffixes.
fn feeders(stage: Stage) -> &'static [(Stage, &'static [&'static str])] {
    const ALL: &[(Stage, &[&str])] = &[
        (Stage::Mesh, &["mesh"]),
        (Stage::Geometry, &["geom", "gs", "gsh"]),
        (Stage::TessEvaluation, &["tese", "tes"]),
        (Stage::Vertex, &["vert", "vs", "vsh"]),
    ];
    match stage {
        Stage::Fragment => ALL,
        Stage::Geometry => &ALL[2..],
        Stage::TessEvaluation => &[(Stage::TessControl, &["tesc", "tcs"])],
        Stage::TessControl => &ALL[3..],
        _ => &[],
    }
}

/// `a.vert.glsl` for `a.frag.glsl`.
fn with_suffix(path: &Path, suffix: &str) -> Option<PathBuf> {
    let own = stage_from_path(path)?;
    let mut parts: Vec<_> = path.file_name()?.to_str()?.split('.').collect();
    *parts.iter_mut().skip(1).rfind(|part| stage_from_path(format!("a.{part}").as_ref()) == Some(own))? =
        suffix;
    Some(path.with_file_name(parts.join(".")))
}

/// Warnings for the inputs of a shader that the stage before it does not write.
pub(super) fn disagreements(db: &Database, shader: Shader, variant: Option<&str>) -> Vec<Report> {
    let Some(unit) = shader.unit() else { return Vec::new() };
    let (path, feeders) = (unit.root(db).path(db), feeders(glsl::stage(db, unit)));
    let project = Project::of_shader(db, path).ok().flatten();
    let units_of = |other: &Path| -> Vec<Unit> {
        let mut all = variants(project, other, None).unwrap_or_default();
        if other != path && all.iter().any(|its| its.name.as_deref() == variant) {
            all.retain(|its| its.name.as_deref() == variant);
        }
        // With no project, the options of the command line or the editor hold for both.
        let options = |its: &super::Variant| match project {
            Some(_) => its.options.source.clone(),
            None => UnitOptions { stage: None, never_guesses_opengl: false, ..unit.options(db).clone() },
        };
        let file = db.file(other);
        all.iter()
            .filter(|_| *file.contents(db) != Contents::Missing)
            .map(|its| unit_among_neighbours(db, file, &options(its)))
            .collect()
    };
    let by_nearness = |mut units: Vec<Unit>| {
        let distance = |unit: &Unit| feeders.iter().position(|(stage, _)| *stage == glsl::stage(db, *unit));
        units.retain(|unit| distance(unit).is_some());
        units.sort_by_key(distance);
        units
    };
    let compare = |previous: &Unit| {
        let is_sound = |unit| !glsl::diagnostics(db, unit).iter().any(Report::is_error);
        Some(glsl::unmatched_inputs(db, unit, *previous))
            .filter(|found| !found.is_empty() && is_sound(*previous))
    };
    if feeders.is_empty() {
        return Vec::new();
    }
    let pipelines: Vec<_> = project
        .iter()
        .flat_map(|project| &project.pipelines)
        .filter(|files| files.iter().any(|file| file == path))
        .collect();
    if !pipelines.is_empty() {
        let nearest = |files: &&Vec<PathBuf>| {
            by_nearness(files.iter().flat_map(|file| units_of(file)).collect()).first().and_then(compare)
        };
        return pipelines.iter().filter_map(nearest).flatten().collect();
    }
    // A shared name is only a sign, so it is enough that one such stage fits.
    let namesakes =
        feeders.iter().flat_map(|(_, suffixes)| *suffixes).filter_map(|suffix| with_suffix(path, suffix));
    let own_variants = variant.map(|_| path.to_owned());
    let candidates = by_nearness(namesakes.chain(own_variants).flat_map(|file| units_of(&file)).collect());
    let verdicts: Option<Vec<_>> = candidates.iter().map(compare).collect();
    let Some(found) = verdicts.and_then(|all| all.into_iter().next()) else { return Vec::new() };
    // A stage between the two often has a name of its own.
    let is_between = |file: &PathBuf| {
        matches!(stage_from_path(file), Some(Stage::Geometry | Stage::TessEvaluation | Stage::Mesh))
    };
    let neighbours =
        path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
    let others = neighbours
        .filter(|file| is_between(file) && has_source_suffix(file))
        .flat_map(|file| units_of(&file))
        .collect();
    if by_nearness(others).iter().any(|other| compare(other).is_none()) { Vec::new() } else { found }
}
