//! Puts a shader in a pipeline, and says what had to be assumed for that.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk::DescriptorType;
use lanescope_ir::Stage::{self, *};
use lanescope_vulkan::Failure;
use lanescope_vulkan::protocol::{self, Descriptor, Pipeline};

use super::program::{Program, Rate, stage_flag};
use super::{stand_in, state};
use crate::cache::Cache;

/// How many descriptors an array with no length is given.
const BINDLESS_COUNT: u32 = 1024;

const VERTEX_STAGES: [Stage; 5] = [Vertex, TessControl, TessEvaluation, Geometry, Fragment];
const MESH_STAGES: [Stage; 3] = [Task, Mesh, Fragment];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub pipeline: Pipeline,
    /// Which of its stages is the shader's.
    pub(super) own: usize,
    /// Sentences for the user.
    pub(super) assumptions: Vec<String>,
    /// The same with no partners, for a GPU that lacks what one of those needs.
    pub(super) alone: Option<Box<Setting>>,
}

/// Makes SPIR-V of a stand-in's GLSL.
pub type Compiler = fn(Stage, &str) -> Result<Arc<[u32]>, Failure>;

/// Stages of a pipeline, each with the name of its file.
type Stages<'a> = BTreeMap<Stage, (&'a str, &'a Program)>;

impl Setting {
    /// `partners` are what the project suggests for the other stages, each with the name of its file. They are
    /// taken only if they all fit. `subgroup_size` is for the shader's own stage.
    pub fn new(
        own: &Program,
        partners: &[(String, &Program)],
        subgroup_size: Option<u32>,
        compile: Compiler,
    ) -> Result<Setting, Failure> {
        let mut assumptions = Vec::new();
        let mut real = with_partners(own, partners);
        if let Err(misfit) = check_fit(&real) {
            assumptions
                .push(format!("The stages that go by its name or its pipeline are left out: {misfit}."));
            real = with_partners(own, &[]);
        }
        let order = stages_of_pipeline(&real);
        let program = |stage: Option<&Stage>| real.get(stage?).map(|&(_, program)| program);
        let mut stages = Vec::new();
        for (index, stage) in order.iter().enumerate() {
            let (before, after) = (program(order[..index].last()), program(order.get(index + 1)));
            stages.push(match program(Some(stage)) {
                Some(program) => describe(program),
                None => made_up(*stage, stand_in::source(*stage, before, after), compile)?,
            });
        }
        let own_index =
            order.iter().position(|&stage| stage == own.stage).expect("it is among the real stages");
        stages[own_index].subgroup_size = subgroup_size;

        let linked =
            real.iter().filter(|(stage, _)| **stage != own.stage).map(|(_, (name, _))| format!("`{name}`"));
        assumptions.extend(list(linked).map(|names| format!("It is linked with {names}.")));
        let absent =
            order.iter().filter(|stage| !real.contains_key(stage)).map(|stage| stage.describe().into());
        assumptions.extend(list(absent).map(|names| match own.stage.is_ray_tracing() {
            true => format!("It is in a pipeline with stand-ins for the {names} stages, and no other."),
            false => format!(
                "For {names} shaders it has stand-ins, which write all that it reads and read all that it writes."
            ),
        }));
        if !own.inputs.is_empty() && own.stage != Vertex {
            assumptions.push("The driver may move arithmetic on its inputs into the stage before it.".into());
        }
        let mut pipeline = Pipeline { stages, ..bare_pipeline(real.values().map(|&(_, program)| program)) };
        if order.contains(&Fragment) {
            pipeline.state = state::of(&|stage| program(Some(&stage)), &order);
            assumptions.extend(state::assumptions(&pipeline.state, own.stage));
        }
        if !own.info.resources.is_empty() {
            let bindless = format!(", with {BINDLESS_COUNT} in an array that has no length");
            assumptions.push(format!(
                "The layout has just the descriptors that are used{}. None is dynamic, and access is not robust.",
                if own.info.is_bindless { &bindless } else { "" }
            ));
        }
        if !own.info.specialization_constants.is_empty() {
            assumptions.push("The specialization constants that are left open have their defaults.".into());
        }
        let alone = (real.len() > 1).then(|| Setting::new(own, &[], subgroup_size, compile).ok()).flatten();
        Ok(Setting { pipeline, own: own_index, assumptions, alone: alone.map(Box::new) })
    }
}

/// One of just these stages, with a layout for what they use and with no state.
pub fn bare_pipeline<'a>(programs: impl Iterator<Item = &'a Program> + Clone) -> Pipeline {
    Pipeline {
        stages: programs.clone().map(describe).collect(),
        descriptors: descriptors(programs.clone()).unwrap_or_else(|(found, _)| found),
        push_constant_bytes: programs.map(push_constant_bytes).max().unwrap_or(0),
        ..Pipeline::default()
    }
}

/// `a, b and c`, or none.
fn list(items: impl Iterator<Item = String>) -> Option<String> {
    let mut items: Vec<_> = items.collect();
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}

/// Only graphics stages are linked. Of several partners for one stage, the first counts.
fn with_partners<'a>(own: &'a Program, partners: &'a [(String, &'a Program)]) -> Stages<'a> {
    let has_mesh = || partners.iter().any(|(_, partner)| partner.stage == Mesh);
    let kind: &[Stage] = match own.stage {
        Task | Mesh => &MESH_STAGES,
        Fragment if has_mesh() => &MESH_STAGES,
        stage if VERTEX_STAGES.contains(&stage) => &VERTEX_STAGES,
        _ => &[],
    };
    let others = partners.iter().rev().filter(|(_, partner)| kind.contains(&partner.stage));
    let all = others.map(|(name, partner)| (name.as_str(), *partner)).chain([("", own)]);
    all.map(|named| (named.1.stage, named)).collect()
}

/// The real stages and those that they cannot do without, in order.
fn stages_of_pipeline(real: &Stages<'_>) -> Vec<Stage> {
    let has = |stage| real.contains_key(&stage);
    let first = *real.keys().next().expect("the shader itself is there");
    let is = |stage, test: fn(&Program) -> bool| real.get(&stage).is_some_and(|(_, program)| test(program));
    let needs_mesh = is(Fragment, |program| program.inputs.iter().any(|it| it.rate == Rate::Primitive));
    match first {
        Compute | Kernel => vec![first],
        // With a callable shader, RADV does not fold the whole pipeline into one program.
        RayGeneration | Callable => vec![RayGeneration, Callable],
        _ if first.is_ray_tracing() => vec![RayGeneration, first, Callable],
        _ if has(Task) || is(Mesh, |program| program.info.task_payload_bytes > 0) => MESH_STAGES.into(),
        _ if has(Mesh) || needs_mesh && real.len() == 1 => vec![Mesh, Fragment],
        _ => {
            let is_needed = |&stage: &Stage| match stage {
                TessControl | TessEvaluation => has(TessControl) || has(TessEvaluation),
                Geometry => has(Geometry),
                _ => true,
            };
            VERTEX_STAGES.into_iter().filter(is_needed).collect()
        }
    }
}

/// A shared name is only a sign of a pipeline, and a driver takes for granted that its stages agree.
fn check_fit(real: &Stages<'_>) -> Result<(), String> {
    for pair in stages_of_pipeline(real).windows(2) {
        if let [Some((_, writer)), Some((_, reader))] = [real.get(&pair[0]), real.get(&pair[1])]
            && !writer.feeds(reader)
        {
            let [writer, reader] = [pair[0], pair[1]].map(Stage::describe);
            return Err(format!("the {writer} stage does not write all that the {reader} stage reads"));
        }
    }
    match descriptors(real.values().map(|&(_, program)| program)) {
        Err((_, Descriptor { set, binding, .. })) if real.len() > 1 => {
            Err(format!("they have different kinds of descriptor at set {set}, binding {binding}"))
        }
        _ => Ok(()),
    }
}

fn describe(program: &Program) -> protocol::Stage {
    let extents = program.info.workgroup_size.into_iter().flatten();
    protocol::Stage {
        kind: stage_flag(program.stage),
        words: program.words.clone(),
        entry: program.name().into(),
        subgroup_size: None,
        invocations: extents.map(u64::from).fold(1, u64::saturating_mul),
        shared_bytes: program.info.shared_bytes,
    }
}

fn made_up(stage: Stage, source: String, compile: Compiler) -> Result<protocol::Stage, Failure> {
    static MODULES: Cache<(Stage, String), Arc<[u32]>> = Cache::new();
    let key = (stage, source);
    let words = MODULES.get_or_run(&key, || compile(stage, &key.1))?;
    Ok(protocol::Stage { kind: stage_flag(stage), words, entry: "main".into(), ..protocol::Stage::default() })
}

fn push_constant_bytes(program: &Program) -> u32 {
    let size = program.info.push_constants.as_ref().map_or(0, |block| block.size);
    size.next_multiple_of(4).try_into().unwrap_or(u32::MAX)
}

fn descriptor_type(kind: &str) -> Option<DescriptorType> {
    Some(match kind {
        "uniform_buffer" => DescriptorType::UNIFORM_BUFFER,
        "storage_buffer" => DescriptorType::STORAGE_BUFFER,
        "input_attachment" => DescriptorType::INPUT_ATTACHMENT,
        "storage_texel_buffer" => DescriptorType::STORAGE_TEXEL_BUFFER,
        "uniform_texel_buffer" => DescriptorType::UNIFORM_TEXEL_BUFFER,
        "storage_image" => DescriptorType::STORAGE_IMAGE,
        "combined_image_sampler" => DescriptorType::COMBINED_IMAGE_SAMPLER,
        "sampled_image" => DescriptorType::SAMPLED_IMAGE,
        "sampler" => DescriptorType::SAMPLER,
        "acceleration_structure" => DescriptorType::ACCELERATION_STRUCTURE_KHR,
        _ => return None,
    })
}

/// The error has them too, with the first kind for each binding, and then one that is used as two kinds.
fn descriptors<'a>(
    programs: impl Iterator<Item = &'a Program>,
) -> Result<Vec<Descriptor>, (Vec<Descriptor>, Descriptor)> {
    let combined = DescriptorType::COMBINED_IMAGE_SAMPLER.as_raw();
    let parts = [DescriptorType::SAMPLER.as_raw(), DescriptorType::SAMPLED_IMAGE.as_raw(), combined];
    let (mut all, mut clash) = (BTreeMap::new(), None);
    for resource in programs.flat_map(|program| &program.info.resources) {
        let Some(kind) = descriptor_type(resource.kind).map(DescriptorType::as_raw) else { continue };
        let (set, binding, count) =
            (resource.set, resource.binding, resource.count.unwrap_or(BINDLESS_COUNT));
        let known = all.entry((set, binding)).or_insert(Descriptor { set, binding, kind, count });
        known.count = known.count.max(count);
        match known.kind {
            same if same == kind => {}
            other if parts.contains(&other) && parts.contains(&kind) => known.kind = combined,
            _ => clash = Some(*known),
        }
    }
    let all: Vec<_> = all.into_values().collect();
    match clash {
        None => Ok(all),
        Some(clash) => Err((all, clash)),
    }
}
