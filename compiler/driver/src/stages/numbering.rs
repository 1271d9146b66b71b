//! Makes the stages of an OpenGL program agree on the locations and bindings that they leave out.
//!
//! A program is a `[[pipeline]]`, or else the shaders of one name in one folder. Only GLSL can leave numbers out.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lanescope_glsl as glsl;
use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::{Slots, UnitOptions};
use lanescope_source::{Db, File};
use rustc_hash::FxHashMap;

use super::api::among_neighbours;
use super::partners::{PIPELINES, Partners};
use super::programs::{Program, named_program, pipelines_with};
use crate::database::{Database, Listing};
use crate::project::{Project, is_glsl_file, named_for_stages};
use crate::shader::Shader;

/// The shader of a file, with the API that its folder suggests and the numbers that its first program calls for.
/// `path` is absolute.
pub fn shader_at(db: &Database, path: &Path, options: &UnitOptions) -> Shader {
    let shader = with_slots(db, among_neighbours(db, db.file(path), options), Slots::new());
    match programs(db, shader).first() {
        Some(program) => with_slots(db, shader, slots_in(db, shader, program)),
        None => shader,
    }
}

/// Some stages, with the numbers that they need as one program.
pub fn linked(db: &Database, stages: &[Shader]) -> Vec<Shader> {
    if stages.len() == 1 || !stages.iter().any(|stage| stage.is_for_opengl(db)) {
        return stages.into();
    }
    // One stage that needs OpenGL decides for all.
    let alone = |stage: &Shader| {
        let options =
            UnitOptions { env: Some(TargetEnv::OpenGl), slots: Slots::new(), ..stage.options(db).clone() };
        Shader::load(db, stage.root(db), &options)
    };
    let program: Vec<_> = stages.iter().map(alone).collect();
    let numbered = |&stage: &Shader| match program.iter().all(|stage| matches!(stage, Shader::Glsl(_))) {
        true => with_slots(db, stage, slots_in(db, stage, &program)),
        false => stage,
    };
    program.iter().map(numbered).collect()
}

/// The files of the other stages of a graphics pipeline: the first that the project lists it in, or else those of
/// its name. There are none if they are no whole pipeline.
pub fn other_stages(db: &Database, shader: Shader) -> Vec<PathBuf> {
    let path = shader.root(db).path(db);
    let project = Project::of_shader(db, path).ok().flatten();
    let partners = Partners { db, shader, path, project, variant: None };
    let others = match pipelines_with(db, project, path).next() {
        Some((_, files)) => partners.shaders_of(files),
        None => partners.shaders_of(namesakes(db, shader)),
    };
    let is_whole = |stages: &&Vec<Shader>| {
        stages.iter().any(|it| matches!(it.stage(db), Stage::Vertex | Stage::Mesh))
            && stages.contains(&shader)
    };
    let all: Vec<_> = [shader].into_iter().chain(others).collect();
    let of_kind = |kind: &&[Stage]| {
        kind.iter().filter_map(|&stage| all.iter().copied().find(|it| it.stage(db) == stage)).collect()
    };
    let candidates: Vec<Vec<Shader>> = PIPELINES.iter().map(of_kind).collect();
    let stages = candidates.iter().find(is_whole).into_iter().flatten();
    stages.filter(|&&stage| stage != shader).map(|stage| stage.root(db).path(db).to_owned()).collect()
}

/// The files that a shader's output depends on: its own, and those of the stages that decide its numbers.
pub fn inputs(db: &Database, shader: Shader) -> IndexSet<File> {
    let partners = programs(db, with_slots(db, shader, Slots::new())).concat();
    [shader].into_iter().chain(partners).flat_map(|shader| shader.files(db)).collect()
}

/// Whether a path leads to one of a shader's [`inputs`], through any links.
pub fn is_made_of(db: &Database, shader: Shader, path: &Path) -> bool {
    crate::disk::real_path(path)
        .is_ok_and(|real| inputs(db, shader).iter().any(|file| file.real_path(db) == real))
}

/// One module cannot serve two programs that need it numbered differently.
pub(crate) fn check_one_numbering(db: &Database, shader: Shader) -> Result<(), String> {
    let (chosen, shader) = (&shader.options(db).slots, with_slots(db, shader, Slots::new()));
    for program in programs(db, shader) {
        let needed = slots_in(db, shader, &program);
        if let Some((name, _)) =
            needed.iter().chain(chosen).find(|slot| needed.contains(slot) != chosen.contains(slot))
        {
            return Err(format!(
                "the pipelines of `{}` need `{name}` at different places, so give it a `location` or a `binding` in every stage",
                shader.root(db).path(db).display()
            ));
        }
    }
    Ok(())
}

fn with_slots(db: &Database, shader: Shader, slots: Slots) -> Shader {
    match shader.options(db) {
        options if options.slots == slots => shader,
        options => Shader::load(db, shader.root(db), &UnitOptions { slots, ..options.clone() }),
    }
}

fn slots_in(db: &Database, shader: Shader, program: &[Shader]) -> Slots {
    glsl::slots_in_program(db, shader.unit(), &Vec::from_iter(program.iter().map(|stage| stage.unit())))
}

/// The files of a folder that are named for a stage, by the program that their names suggest.
#[salsa::tracked]
fn named_programs(db: &dyn Db, folder: Listing) -> FxHashMap<Program, Vec<PathBuf>> {
    let mut programs = FxHashMap::<_, Vec<_>>::default();
    for path in named_for_stages(db, folder) {
        programs.entry(named_program(path)).or_default().push(path.clone());
    }
    programs
}

/// The other GLSL files that a shader's name makes stages of its program.
pub(super) fn namesakes(db: &Database, shader: Shader) -> impl Iterator<Item = &Path> {
    let (root, path) = (shader.root(db), shader.root(db).path(db));
    let all = named_programs(db, db.listing_around(root)).get(&named_program(path)).into_iter().flatten();
    all.map(PathBuf::as_path).filter(move |&other| other != path && is_glsl_file(db, other))
}

/// Each program that has a say in the numbers of a shader with no slots, as one shader for each stage in order.
fn programs(db: &Database, shader: Shader) -> Vec<Vec<Shader>> {
    let is_glsl = |shader: &Shader| matches!(shader, Shader::Glsl(_));
    if !is_glsl(&shader) || shader.stage(db) == Stage::Compute || !glsl::has_assigned_slots(db, shader.unit())
    {
        return Vec::new();
    }
    let path = shader.root(db).path(db);
    let project = Project::of_shader(db, path).ok().flatten();
    let variant = Partners::variant_of(db, shader, project);
    let partners = Partners { db, shader, path, project, variant: variant.as_deref() };
    let mut programs: Vec<_> =
        pipelines_with(db, project, path).map(|(_, files)| partners.shaders_of(files)).collect();
    if programs.is_empty() {
        programs.push(partners.shaders_of(namesakes(db, shader)));
    }
    let in_order = |others: Vec<Shader>| {
        let all: Vec<_> = [shader].into_iter().chain(others).filter(is_glsl).collect();
        let first_of = |&stage: &Stage| all.iter().copied().find(|it| it.stage(db) == stage);
        let mut candidates =
            PIPELINES.iter().map(|stages| stages.iter().filter_map(first_of).collect::<Vec<_>>());
        candidates.find(|program| program.len() > 1 && program.contains(&shader))
    };
    programs.into_iter().filter_map(in_order).collect()
}
