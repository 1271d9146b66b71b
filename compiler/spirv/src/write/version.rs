//! Chooses the SPIR-V version, which has to be known before anything is written.

use lanescope_ir::{
    BuiltIn, Function, Imm, InstData, Module, Op, Scope, Stage, TargetEnv, Traits, is_lane_mask,
};
use lanescope_source::{Code, Diagnostic, Span};
use rspirv::spirv::Capability;

use super::{Options, kernel};

/// The minor version of SPIR-V 1.x.
pub(super) type Version = u8;

pub(super) const LOOP_DEPENDENCIES: Version = 1;
pub(super) const SUBGROUPS: Version = 3;
const MEMORY_MODEL: Version = 3;
pub(super) const STORAGE_BUFFER_CLASS: Version = 3;
/// Entry points list every global that they use, `OpSelect` takes any composite, `OpSpecConstantOp`
/// takes `OpUConvert`, loops take counts, and images say how their texels are extended.
pub(super) const SPIRV_1_4: Version = 4;
pub(super) const SHADER_LAYER: Version = 5;
pub(super) const DYNAMIC_BROADCAST: Version = 5;
pub(super) const TERMINATE_INVOCATION: Version = 6;
pub(super) const NON_TEMPORAL_TEXELS: Version = 6;
pub(super) const VOLATILE_HELPER: Version = 6;
/// SPIR-V has had it since 1.2, but Vulkan only since the version that takes 1.6.
pub(super) const LOCAL_SIZE_ID: Version = 6;

const RAY_QUERY: &str = "a ray query";

struct Need {
    version: Version,
    what: &'static str,
    span: Span,
}

pub(super) fn choose<'a>(
    module: &Module,
    functions: impl Iterator<Item = &'a Function>,
    options: &Options<'_>,
) -> Result<Version, Diagnostic> {
    let of_code = functions.flat_map(|func| func.walk().filter_map(move |inst| of_inst(func, &func[inst])));
    let mut needs = of_entry_points(module).chain(of_code);
    if let Some(version) = options.version {
        // Only Vulkan asks more of a ray query, and a build that names its version has chosen otherwise.
        return match needs.find(|need| need.version > version && need.what != RAY_QUERY) {
            Some(Need { version: needed, what, span }) => Err(Diagnostic::error(
                Code::Unavailable,
                span,
                format!("{what} needs SPIR-V 1.{needed}, and the target is SPIR-V 1.{version}"),
            )),
            None => Ok(version),
        };
    }
    // OpenGL takes the later versions through the extensions that need them.
    let Some(env) = options.env.filter(|&env| env != TargetEnv::OpenGl) else {
        return Ok(needs.map(|need| need.version).fold(options.input_version, Version::max));
    };
    match needs.find(|need| need.version > env.spirv_minor_version()) {
        Some(need) => Err(too_old(&need, env)),
        None => Ok(env.spirv_minor_version()),
    }
}

fn too_old(need: &Need, env: TargetEnv) -> Diagnostic {
    let Need { version, what, span } = *need;
    let mut error = Diagnostic::error(
        Code::Unavailable,
        span,
        format!("{what} needs SPIR-V 1.{version}, which `{env}` does not take"),
    );
    if version == DYNAMIC_BROADCAST {
        error = error.with_note("`subgroupShuffle` takes any index");
    }
    match TargetEnv::all().find(|newer| newer.spirv_minor_version() >= version) {
        Some(newer) => error.with_note(format!("the first target environment that takes it is `{newer}`")),
        None => error,
    }
}

fn of_entry_points(module: &Module) -> impl Iterator<Item = Need> {
    let sizes = || module.entry_points.iter().filter_map(|entry| entry.workgroup_size.as_ref());
    // The `WorkgroupSize` built-in would apply to every entry point.
    let has_own_sizes = sizes().count() > 1 && sizes().flatten().any(|extent| !extent.is_known());
    let is_older_form = [Capability::RayTracingNV, Capability::MeshShadingNV]
        .iter()
        .any(|it| module.capabilities.contains(it));
    let is_new = |stage| (Stage::Task..=Stage::Callable).contains(&stage) && !is_older_form;
    let has_new_stage = module.entry_points.iter().any(|entry| is_new(entry.stage));
    let declared = || module.entry_points.iter().flat_map(|entry| &entry.interface).chain(&module.globals);
    let has_heap = module.capabilities.contains(&Capability::DescriptorHeapEXT)
        || declared().any(|global| global.heap().is_some());
    let lists_subgroups = declared().filter_map(|global| global.decorations.built_in()).any(is_of_subgroups);
    [
        (lists_subgroups && !kernel::is_kernel(module), SUBGROUPS, "a subgroup's built-in variable"),
        (has_own_sizes, LOCAL_SIZE_ID, "a specialized workgroup size beside other entry points"),
        (
            module.capabilities.contains(&Capability::VulkanMemoryModel),
            MEMORY_MODEL,
            "the Vulkan memory model",
        ),
        (
            module.capabilities.contains(&Capability::WorkgroupMemoryExplicitLayoutKHR),
            SPIRV_1_4,
            "a shared block",
        ),
        (module.capabilities.contains(&Capability::RayQueryKHR), SPIRV_1_4, RAY_QUERY),
        (module.capabilities.contains(&Capability::MeshShadingEXT), SPIRV_1_4, "an input for each primitive"),
        (has_heap, SPIRV_1_4, "a descriptor heap"),
        (has_new_stage, SPIRV_1_4, "a task, mesh or ray tracing shader"),
    ]
    .into_iter()
    .filter_map(|(applies, version, what)| applies.then_some(Need { version, what, span: Span::NONE }))
}

fn of_inst(func: &Function, inst: &InstData) -> Option<Need> {
    let is_constant = |value| func.as_constant(value).is_some_and(|constant| !constant.is_undefined());
    let (version, what) = match inst.op {
        Op::Broadcast | Op::QuadBroadcast if !is_constant(inst.args[1]) => {
            (DYNAMIC_BROADCAST, "a broadcast from a lane that is not a constant")
        }
        _ if uses_subgroups(inst) => (SUBGROUPS, "a subgroup operation"),
        _ => return None,
    };
    Some(Need { version, what, span: inst.loc.span })
}

pub(super) fn uses_subgroups(inst: &InstData) -> bool {
    let capabilities = Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32;
    match &inst.imm {
        Imm::SystemValue(built_in) => is_of_subgroups(*built_in),
        Imm::Barrier { execution, memory } => {
            *execution == Some(Scope::Subgroup) || memory.scope == Scope::Subgroup
        }
        Imm::Atomic(_, order) => order.scope == Scope::Subgroup,
        Imm::Opaque(opaque) => opaque.capabilities.iter().any(|number| capabilities.contains(number)),
        _ => inst.traits().contains(Traits::SUBGROUP),
    }
}

fn is_of_subgroups(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    is_lane_mask(built_in)
        || matches!(built_in, SubgroupSize | SubgroupLocalInvocationId | SubgroupId | NumSubgroups)
}
