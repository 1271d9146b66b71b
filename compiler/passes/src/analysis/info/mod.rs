//! Shader info: what each entry point declares, and what the code that it reaches does.
//!
//! Everything here serialises as the JSON of `show info` and displays as its text. Lists are sorted.

mod effects;
mod interface;
mod resources;
mod summary;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use lanescope_ir::{
    BuiltIn, Constant, Decoration, EntryPoint, ExecutionMode, Module, Name, Space, Stage, Type,
};
use rustc_hash::FxHashMap;
use serde::Serialize;

pub use effects::Effects;
pub use interface::Interface;
pub(crate) use interface::is_per_vertex;
pub use resources::{Block, Field, Resource, SpecializationConstant, Varying};
pub use summary::{Summary, instruction_count};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShaderInfo {
    pub entry_points: Vec<EntryInfo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct EntryInfo {
    pub name: String,
    pub stage: &'static str,
    /// With specialization constants at their defaults.
    pub workgroup_size: Option<[u32; 3]>,
    pub workgroup_size_is_specializable: bool,
    /// What the entry point declares, by SPIR-V's names.
    pub execution_modes: BTreeMap<String, Vec<u32>>,
    /// Declared too. All that follows is derived from its code.
    pub blend_equations: BTreeSet<String>,
    pub shared_bytes: u64,
    pub zeroes_shared_memory: bool,
    /// Its shared variables are blocks, which lie over each other.
    pub shared_memory_has_layout: bool,
    pub task_payload_bytes: u64,
    /// In a kernel, and in a shader that uses buffer addresses.
    pub pointer_bits: Option<u8>,
    #[serde(flatten)]
    pub interface: Interface,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub resources: Vec<Resource>,
    pub push_constants: Option<Block>,
    pub specialization_constants: Vec<SpecializationConstant>,
    #[serde(flatten)]
    pub effects: Effects,
    /// Whether it uses an array of descriptors that has no length.
    pub is_bindless: bool,
    pub needs_helper_lanes: bool,
    /// Without this, a quad needs no helper in the corner that coarse derivatives leave out.
    pub needs_all_helper_lanes: bool,
    pub uses_barycentrics: bool,
    pub needs_full_quads: bool,
    pub uses_sample_shading: bool,
    pub uses_framebuffer_fetch: bool,
    /// With each function counted once.
    pub instructions: usize,
}

/// Describes the module as it stands, so gather it after the pipeline.
pub fn shader_info(module: &Module) -> ShaderInfo {
    let mut summaries = FxHashMap::<&Name, Summary>::default();
    for (name, func) in &module.functions {
        let summary = Summary::of(func, |callee| summaries.get(callee));
        summaries.insert(name, summary);
    }
    let describe = |entry: &EntryPoint| entry_info(module, entry, &summaries);
    let mut entry_points: Vec<_> = module.entry_points.iter().map(describe).collect();
    entry_points.sort_by(|a, b| (&a.name, a.stage).cmp(&(&b.name, b.stage)));
    ShaderInfo { entry_points }
}

fn entry_info(module: &Module, entry: &EntryPoint, summaries: &FxHashMap<&Name, Summary>) -> EntryInfo {
    let (summary, functions) = (&summaries[&entry.function], module.reachable_from(&entry.function));
    let globals = || summary.globals.values().map(|used| &used.global);
    let shared = || globals().filter(|global| global.space == Space::Shared);
    let is_block = |ty: &&Type| ty.as_struct().is_some_and(|structure| structure.is_block);
    let shared_blocks = || shared().map(|global| &global.ty).filter(is_block).filter_map(Block::of);
    let (interface, resources) = (Interface::of(entry, summary), resources::descriptors(summary));
    let (effects, is_fragment) = (summary.effects.clone(), entry.stage == Stage::Fragment);
    let extent = |size: &Constant| size.default_value().as_uint().unwrap_or(1) as u32;
    let is_per_sample = |built_in| matches!(built_in, &BuiltIn::SampleId | &BuiltIn::SamplePosition);
    let per_sample_input = globals().any(|global| {
        let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
        let mut decorations = members.map(|member| &member.decorations).chain([&global.decorations]);
        global.space == Space::Input && decorations.any(|decorations| decorations.has(Decoration::Sample))
    });
    EntryInfo {
        name: entry.name.to_string(),
        stage: entry.stage.name(),
        workgroup_size: entry.workgroup_size.as_ref().map(|size| size.each_ref().map(extent)),
        workgroup_size_is_specializable: entry.workgroup_size.iter().flatten().any(|size| !size.is_known()),
        execution_modes: entry
            .modes
            .iter()
            .map(|mode| (format!("{:?}", mode.kind), mode.literals.clone()))
            .collect(),
        blend_equations: entry.blend_equations.iter().map(Name::to_string).collect(),
        shared_bytes: shared_blocks()
            .map(|block| block.size)
            .max()
            .unwrap_or_else(|| resources::packed_size(shared().map(|global| &global.ty))),
        shared_memory_has_layout: shared_blocks().next().is_some(),
        task_payload_bytes: resources::packed_size(
            globals().filter(|global| global.space == Space::TaskPayload).map(|global| &global.ty),
        ),
        pointer_bits: (entry.stage == Stage::Kernel || effects.uses_buffer_addresses).then_some(64),
        is_bindless: resources.iter().any(|resource| resource.count.is_none()),
        needs_all_helper_lanes: is_fragment
            && (effects.uses_fine_derivatives || effects.uses_quad_operations),
        uses_barycentrics: interface.system_values.iter().any(|name| name.starts_with("BaryCoord")),
        zeroes_shared_memory: shared().any(|global| global.initializer.is_some()),
        push_constants: globals()
            .find(|global| global.space == Space::PushConstant)
            .and_then(|global| Block::of(&global.ty)),
        specialization_constants: resources::specialization_constants(entry, &functions),
        needs_helper_lanes: is_fragment && (effects.uses_derivatives || effects.uses_quad_operations),
        needs_full_quads: is_fragment
            && (effects.uses_quad_operations || entry.mode(ExecutionMode::RequireFullQuadsKHR).is_some()),
        uses_sample_shading: is_fragment
            && (per_sample_input || interface.built_ins_read.iter().any(is_per_sample)),
        uses_framebuffer_fetch: resources
            .iter()
            .any(|resource| resource.kind == "input_attachment" && resource.read),
        instructions: functions.iter().map(|func| summaries[&func.name].instructions).sum(),
        interface,
        inputs: resources::varyings(module, entry, Space::Input),
        outputs: resources::varyings(module, entry, Space::Output),
        resources,
        effects,
    }
}
