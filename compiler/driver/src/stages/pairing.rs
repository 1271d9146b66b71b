//! Finds the stages that come before a shader's in its pipelines, in any language, and compares it with them.

use std::path::{Path, PathBuf};

use lanescope_glsl::stage_from_path;
use lanescope_ir::Stage::{self, *};
use lanescope_ir::interface::{Mismatch, StageInterface, unmatched_inputs, unmatched_resources};
use lanescope_source::Contents;
use rustc_hash::FxHashSet;

use super::partners::{PIPELINES, Partners};
use super::programs::pipelines_with;
use crate::database::Database;
use crate::error::Report;
use crate::project::{Project, is_glsl_file, is_shader_with_text, named_for_stages};
use crate::shader::{Shader, has_language_suffix, language_suffixes};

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

/// A path with the suffix of each other language in place of its own: `a.vert.spv` for `a.vert`, and the reverse.
fn in_other_languages(path: &Path) -> impl Iterator<Item = PathBuf> {
    let bare = if has_language_suffix(path) { path.with_extension("") } else { path.to_owned() };
    let suffixed: Vec<_> = language_suffixes().map(|suffix| bare.with_added_extension(suffix)).collect();
    [bare].into_iter().chain(suffixed).filter(move |other| other != path)
}

/// Warnings for the inputs of a shader that the stage before it does not write, and for the uniforms
/// and resources that an earlier stage declares differently.
pub(crate) fn mismatches(db: &Database, shader: Shader, variant: Option<&str>) -> Vec<Report> {
    let path = shader.root(db).path(db);
    let of_entry = |own: Entry| {
        let project = Project::of_shader(db, path).ok().flatten();
        Pairing { partners: Partners { db, shader, path, project, variant }, own }.mismatches()
    };
    let later_stages =
        entries(db, &[shader]).into_iter().filter(|own| earlier_stages(own.stage).next().is_some());
    later_stages.flat_map(of_entry).collect()
}

/// One entry point of a shader.
#[derive(Clone, Copy)]
struct Entry {
    shader: Shader,
    index: usize,
    stage: Stage,
}

fn entries(db: &Database, shaders: &[Shader]) -> Vec<Entry> {
    let of_shader = |&shader: &Shader| {
        let all = shader.entry_points(db).into_iter().enumerate();
        all.map(move |(index, entry)| Entry { shader, index, stage: entry.stage })
    };
    shaders.iter().flat_map(of_shader).collect()
}

fn of_stage(entries: &[Entry], stage: Stage) -> Vec<Entry> {
    entries.iter().copied().filter(|entry| entry.stage == stage).collect()
}

/// The search for the stages before one entry point.
struct Pairing<'a> {
    partners: Partners<'a>,
    own: Entry,
}

type Comparison = fn(&StageInterface<'_>, &StageInterface<'_>, &str) -> Vec<Mismatch>;

impl Pairing<'_> {
    fn mismatches(&self) -> Vec<Report> {
        let Partners { db, project, path, .. } = self.partners;
        let pipelines: Vec<_> =
            pipelines_with(db, project, path).map(|(_, files)| self.entries_of(files)).collect();
        if pipelines.is_empty() {
            return self.with_namesakes();
        }
        let compare = |stages: &Vec<Entry>| {
            let inputs =
                self.feeders_among(stages).first().map(|&nearest| self.compare(nearest, unmatched_inputs));
            inputs.into_iter().flatten().chain(self.unmatched_resources(stages))
        };
        pipelines.iter().flat_map(compare).collect()
    }

    fn entries_of(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Entry> {
        entries(self.partners.db, &self.partners.shaders_of(paths))
    }

    /// Nearest first.
    fn feeders_among(&self, entries: &[Entry]) -> Vec<Entry> {
        feeders(self.own.stage).iter().flat_map(|&stage| of_stage(entries, stage)).collect()
    }

    /// Nothing is held against a stage that has errors.
    fn compare(&self, other: Entry, comparison: Comparison) -> Vec<Report> {
        let db = self.partners.db;
        let [Some(ours), Some(theirs)] =
            [self.own, other].map(|entry| entry.shader.interface(db, entry.index))
        else {
            return Vec::new();
        };
        let file = other.shader.root(db).path(db).file_name().unwrap_or_default().display();
        let found =
            comparison(&ours, &theirs, &format!("the {} stage, in `{file}`,", other.stage.describe()));
        if found.is_empty() || other.shader.check(db).iter().any(Report::is_error) {
            return Vec::new();
        }
        let resolve = |Mismatch { warning, counterpart }| {
            let warning = self.own.shader.resolve(db, warning);
            match counterpart.and_then(|(span, label)| Some((other.shader.locate(db, span)?, label))) {
                Some((at, label)) => warning.with_label(at, label),
                None => warning,
            }
        };
        found.into_iter().map(resolve).collect()
    }

    /// What is wrong with the first of some alternatives, unless one of them fits.
    fn unless_one_fits(&self, alternatives: &[Entry], comparison: Comparison) -> Vec<Report> {
        let faults = |&other: &Entry| Some(self.compare(other, comparison)).filter(|found| !found.is_empty());
        let all: Option<Vec<_>> = alternatives.iter().map(faults).collect();
        all.and_then(|all| all.into_iter().next()).unwrap_or_default()
    }

    /// A declaration is compared with each earlier stage in turn, and warned of only for the first that differs.
    fn unmatched_resources(&self, entries: &[Entry]) -> Vec<Report> {
        let (mut all, mut places) = (Vec::new(), FxHashSet::default());
        for stage in earlier_stages(self.own.stage) {
            let mut found = self.unless_one_fits(&of_stage(entries, stage), unmatched_resources);
            found.retain(|report| !places.contains(&report.at));
            places.extend(found.iter().map(|report| report.at));
            all.extend(found);
        }
        all
    }

    /// The files of one stage that have the shader's name. One in another language counts only if there is none
    /// in the shader's own, since it may be an old output of that one.
    fn namesakes(&self, stage: Stage) -> Vec<PathBuf> {
        let Partners { db, project, path, .. } = self.partners;
        let is_shader = |other: &PathBuf| {
            let file = db.file(other);
            *file.contents(db) != Contents::Missing
                && (has_language_suffix(other) || is_shader_with_text(project, other, Some(file.text(db))))
        };
        let alike = usual_suffixes(stage).filter_map(|suffix| with_suffix(path, suffix));
        let mut found: Vec<_> = alike.filter(is_shader).collect();
        if found.is_empty() {
            found.extend(
                with_suffix(path, stage.name()).and_then(|it| in_other_languages(&it).find(is_shader)),
            );
        }
        found
    }

    /// A shared name is only a sign of a pipeline, so it is enough that one such stage fits.
    fn with_namesakes(&self) -> Vec<Report> {
        let namesakes = earlier_stages(self.own.stage).flat_map(|stage| self.namesakes(stage));
        let own_variants = self.partners.variant.map(|_| self.partners.path.to_owned());
        let entries = self.entries_of(namesakes.chain(own_variants));
        // Slang, HLSL and WGSL often have a whole pipeline in one file.
        let beside = Some(self.own.shader).filter(|own| matches!(own, Shader::Foreign(_)));
        let candidates = [&entries[..], &self::entries(self.partners.db, beside.as_slice())].concat();
        let mut found = self.unless_one_fits(&self.feeders_among(&candidates), unmatched_inputs);
        if !found.is_empty() && self.is_fed_by_a_neighbour() {
            found.clear();
        }
        found.extend(self.unmatched_resources(&entries));
        found
    }

    /// A stage between two others often has a name of its own.
    fn is_fed_by_a_neighbour(&self) -> bool {
        let db = self.partners.db;
        let listing = db.listing_around(self.own.shader.root(db));
        let sources =
            named_for_stages(db, listing).iter().filter(|path| is_between(path) && is_glsl_file(db, path));
        let modules = listing.paths(db).iter().filter(|path| has_language_suffix(path) && is_between(path));
        let feeders = self.feeders_among(&self.entries_of(sources.chain(modules)));
        feeders.into_iter().any(|other| self.compare(other, unmatched_inputs).is_empty())
    }
}

fn is_between(path: &Path) -> bool {
    matches!(stage_from_path(path), Some(Geometry | TessEvaluation | Mesh))
}
