//! The capabilities that only the source can settle: which vendor's form of a stage is meant, and
//! which memory model. The SPIR-V writer works out the rest from the code.

use std::collections::BTreeSet;

use lanescope_ir::{
    Capability, Decoration, Decorations, Global, Imm, MemoryOrder, MemorySemantics, Module, Name, Scope,
    Space, Stage, Type,
};
use rspirv::spirv::Op as Spv;

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::special::{self, Matrix};

fn decorations(global: &Global) -> impl Iterator<Item = &Decorations> {
    let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
    members.map(|member| &member.decorations).chain([&global.decorations])
}

fn needs_memory_model(order: MemoryOrder) -> bool {
    use MemorySemantics as S;
    matches!(order.scope, Scope::QueueFamily | Scope::ShaderCallKHR)
        || order.semantics.intersects(S::OUTPUT_MEMORY | S::MAKE_AVAILABLE | S::MAKE_VISIBLE | S::VOLATILE)
}

/// NVIDIA's forms of what later became standard. An application that has one need not have the other.
pub(super) fn vendor_extensions(dialect: &Dialect) -> BTreeSet<Name> {
    let forms = [
        (
            NV_fragment_shader_barycentric,
            Some(EXT_fragment_shader_barycentric),
            "SPV_NV_fragment_shader_barycentric",
        ),
        (
            NV_compute_shader_derivatives,
            Some(KHR_compute_shader_derivatives),
            "SPV_NV_compute_shader_derivatives",
        ),
        (NV_shading_rate_image, Some(EXT_fragment_invocation_density), "SPV_NV_shading_rate"),
        (NV_shader_subgroup_partitioned, None, "SPV_NV_shader_subgroup_partitioned"),
        (NV_viewport_array2, Some(ARB_shader_viewport_layer_array), "SPV_NV_viewport_array2"),
    ];
    let is_meant = |(vendor, standard, _): &(_, Option<_>, _)| {
        dialect.has(*vendor) && !standard.is_some_and(|it| dialect.has(it))
    };
    forms.into_iter().filter(is_meant).map(|(.., name)| name.into()).collect()
}

pub(super) fn implied(module: &Module, dialect: &Dialect) -> Vec<Capability> {
    let globals: Vec<_> =
        module.entry_points.iter().flat_map(|entry| entry.globals_with(module.functions.values())).collect();
    let is_decorated = |kind| globals.iter().any(|global| decorations(global).any(|all| all.has(kind)));
    let has_type = |test: &dyn Fn(&Type) -> bool| {
        let values =
            module.functions.values().flat_map(|function| function.values.values().map(|value| &value.ty));
        values.chain(globals.iter().map(|global| &global.ty)).any(|ty| test(ty.without_arrays()))
    };
    let has_new_order = || {
        let mut immediates =
            module.functions.values().flat_map(|function| function.insts.values().map(|inst| &inst.imm));
        immediates.any(|imm| matches!(*imm, Imm::Atomic(_, order) | Imm::Barrier { memory: order, .. } if needs_memory_model(order)))
    };
    let (is_traced, has_queries) = (dialect.stage.is_ray_tracing(), dialect.has(EXT_ray_query));
    let is_meshed =
        matches!(dialect.stage, Stage::Task | Stage::Mesh) || is_decorated(Decoration::PerPrimitiveEXT);
    let is_old_mesh = dialect.has(NV_mesh_shader) && !dialect.has(EXT_mesh_shader);
    let has_scene = (has_queries || dialect.has(EXT_ray_tracing))
        && has_type(&|ty| special::is(ty, Spv::TypeAccelerationStructureKHR));
    let has_rays = is_traced || has_scene;
    let is_old_matrix = |ty: &Type| Matrix::of(ty).is_some_and(|matrix| matrix.is_old);
    let rules = [
        (is_traced && dialect.has(NV_ray_tracing), Capability::RayTracingNV),
        (
            is_traced && (dialect.has(EXT_ray_tracing) || !dialect.has(NV_ray_tracing)),
            Capability::RayTracingKHR,
        ),
        (has_scene && !is_traced, Capability::RayQueryKHR),
        (
            has_rays && dialect.has(EXT_ray_flags_primitive_culling),
            Capability::RayTraversalPrimitiveCullingKHR,
        ),
        (is_traced && dialect.has(EXT_shader_invocation_reorder), Capability::ShaderInvocationReorderEXT),
        (has_rays && dialect.has(EXT_opacity_micromap), Capability::RayTracingOpacityMicromapEXT),
        (
            dialect.has(NV_cooperative_vector) && has_type(&|ty| special::is(ty, Spv::TypeVectorIdEXT)),
            Capability::CooperativeVectorNV,
        ),
        (globals.iter().any(|global| global.heap().is_some()), Capability::DescriptorHeapEXT),
        (is_meshed, if is_old_mesh { Capability::MeshShadingNV } else { Capability::MeshShadingEXT }),
        (dialect.has(NV_cooperative_matrix) && has_type(&is_old_matrix), Capability::CooperativeMatrixNV),
        (
            dialect.has_memory_model() || (dialect.has(KHR_memory_scope_semantics) && has_new_order()),
            Capability::VulkanMemoryModel,
        ),
        (
            globals
                .iter()
                .any(|global| global.space == Space::Shared && global.decorations.has(Decoration::Aliased)),
            Capability::WorkgroupMemoryExplicitLayoutKHR,
        ),
    ];
    rules.into_iter().filter_map(|(holds, capability)| holds.then_some(capability)).collect()
}
