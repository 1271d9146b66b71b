//! Declares global variables and entry points.

use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_ir::{
    BuiltIn, Constant, Decoration, Decorations, EntryPoint, ExecutionMode, Function, Global, Imm, Length,
    Module, Name, Op, Scalar, Space, Stage, Type, describes_lane,
};
use rspirv::spirv::{Capability, Op as Spv};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::code::Section;
use super::declarations::Declarations;
use super::signs::{is_integer, is_signed};
use super::types::with_sign;
use super::version;
use crate::opcodes;
use crate::words::{Id, encode_string};

/// The built-in inputs that GLSL declares as `int`.
const SIGNED_BUILT_INS: &[BuiltIn] = &[
    BuiltIn::VertexIndex,
    BuiltIn::InstanceIndex,
    BuiltIn::VertexId,
    BuiltIn::InstanceId,
    BuiltIn::BaseVertex,
    BuiltIn::BaseInstance,
    BuiltIn::DrawIndex,
    BuiltIn::InvocationId,
    BuiltIn::PatchVertices,
    BuiltIn::PrimitiveId,
    BuiltIn::Layer,
    BuiltIn::ViewportIndex,
    BuiltIn::SampleId,
    BuiltIn::ViewIndex,
    BuiltIn::DeviceIndex,
    BuiltIn::ShadingRateKHR,
    BuiltIn::InstanceCustomIndexKHR,
    BuiltIn::RayGeometryIndexKHR,
];

/// `gl_PerVertex` always has these, so only their use needs a capability.
const FREE_UNTIL_USED: [BuiltIn; 8] = [
    BuiltIn::SecondaryPositionNV,
    BuiltIn::SecondaryViewportMaskNV,
    BuiltIn::PointSize,
    BuiltIn::ClipDistance,
    BuiltIn::CullDistance,
    BuiltIn::PositionPerViewNV,
    BuiltIn::ViewportMaskNV,
    BuiltIn::ViewportMaskPerViewNV,
];

/// An entry point with what it uses.
pub(super) struct Reach<'a> {
    pub entry: &'a EntryPoint,
    pub functions: Vec<&'a Arc<Function>>,
    globals: Vec<&'a Arc<Global>>,
}

impl<'a> Reach<'a> {
    pub(super) fn of(module: &'a Module, entry: &'a EntryPoint) -> Self {
        let functions = module.reachable_from(&entry.function);
        // Drivers load inputs and store outputs in the order of their declarations, so that is the order of first use.
        let used = functions.iter().flat_map(|function| function.used_globals());
        let by_name: IndexMap<_, _, FxBuildHasher> =
            used.chain(&entry.interface).map(|it| (&it.name, it)).collect();
        Reach { entry, globals: by_name.into_values().collect(), functions }
    }
}

/// Declares the stages and every global. The stages come first, as they satisfy the needs of much else.
pub(super) fn declare(declarations: &mut Declarations, module: &Module, entries: &[Reach<'_>]) {
    declarations.requires.preferred.clone_from(&module.extensions);
    module.capabilities.iter().for_each(|&capability| declarations.requires.capability(capability));
    for entry in &module.entry_points {
        declarations.requires.enumerant(opcodes::execution_model(module, entry.stage));
        declarations.function(&entry.function);
        declarations.stages.push(entry.stage);
        // A cooperative matrix of the whole workgroup must come after the workgroup's size.
        for extent in
            entry.workgroup_size.iter().filter(|size| !size.iter().all(Constant::is_known)).flatten()
        {
            declarations.constant(extent, false);
        }
        declarations.kernels.extend((entry.stage == Stage::Kernel).then(|| entry.function.clone()));
    }
    for global in entries.iter().flat_map(|reach| reach.globals.iter().copied()).chain(&module.globals) {
        declarations.global(global);
    }
    for built_in in module.globals.iter().flat_map(|global| declared_built_ins(global)) {
        if let Some(entry) = module.entry_points.first().filter(|_| !FREE_UNTIL_USED.contains(&built_in)) {
            declarations.requires.built_in(built_in, entry.stage);
        }
    }
    declarations.decorate_counters();
    module.spec_constants.iter().for_each(|constant| _ = declarations.constant_of_any_sign(constant, false));
}

impl Declarations {
    pub(super) fn global(&mut self, global: &Global) -> Id {
        if let Some(&id) = self.globals.get(&global.name) {
            return id;
        }
        if let Some(heap) = global.heap() {
            return self.heap(heap);
        }
        let system_value = global.decorations.built_in().filter(|_| global.space == Space::Input);
        let system_value = system_value.map(|built_in| (built_in, global.decorations.has(Decoration::Flat)));
        // An entry point may list a built-in only once, and a function that reads it may serve several.
        if let Some((id, ty)) = system_value.and_then(|key| self.system_values.get(&key))
            && *ty == global.ty
        {
            return *id;
        }
        let initializer = global.initializer.as_ref().map(|constant| {
            let ty = self.ty(&global.ty);
            match global.space {
                Space::Shared => self.define(Spv::ConstantNull, Some(ty), &[]),
                _ => self.constant(constant, is_signed(&global.ty)),
            }
        });
        let id = self.variable(global.space, &global.ty, initializer);
        self.name(id, None, if global.is_anonymous { "" } else { &global.name });
        // Before 1.4, SPIR-V cannot say that a private variable is a constant table.
        let is_unsayable = global.space == Space::Private && self.version < version::SPIRV_1_4;
        let mut decorations =
            global.decorations.filtered(|kind| !(is_unsayable && kind == Decoration::NonWritable));
        let is_integer_input = system_value.is_some()
            && global.ty.as_array().is_some()
            && is_integer(global.ty.without_arrays());
        decorations.extend(
            (is_integer_input && self.stages == [Stage::Fragment]).then_some((Decoration::Flat, None)),
        );
        let is_volatile = system_value.is_some_and(|(built_in, _)| self.is_volatile(built_in));
        decorations.extend(is_volatile.then_some((Decoration::Volatile, None)));
        self.decorate_holder(id, &Type::pointer(global.space, global.ty.clone()), &decorations);
        if global.space == Space::Constant {
            self.decorate(id, Decoration::Constant, None);
        }
        if global.ty.as_array().is_some_and(|array| array.length == Length::Runtime) {
            self.requires.capability(Capability::RuntimeDescriptorArray);
        }
        self.system_values.extend(system_value.map(|key| (key, (id, global.ty.clone()))));
        self.globals.insert(global.name.clone(), id);
        id
    }

    /// The input variable of a built-in, and its declared type.
    pub(super) fn system_value(&mut self, built_in: BuiltIn, ty: &Type, is_fragment: bool) -> (Id, Type) {
        let is_flat = is_fragment && is_integer(ty);
        // A module that was read may have declared it either way.
        let other = || self.system_values.get(&(built_in, !is_flat)).filter(|_| self.stages.len() == 1);
        if let Some(known) = self.system_values.get(&(built_in, is_flat)).or_else(other) {
            return known.clone();
        }
        let declared = with_sign(ty, SIGNED_BUILT_INS.contains(&built_in));
        let id = self.variable(Space::Input, &declared, None);
        self.name(id, None, &format!("gl_{built_in:?}"));
        self.decorate(id, Decoration::BuiltIn, Some(built_in as u32));
        if is_flat {
            self.decorate(id, Decoration::Flat, None);
        }
        if self.is_volatile(built_in) {
            self.decorate(id, Decoration::Volatile, None);
        }
        self.system_values.insert((built_in, is_flat), (id, declared.clone()));
        (id, declared)
    }

    /// Whether Vulkan wants it said that the built-in can change.
    pub(super) fn is_volatile(&self, built_in: BuiltIn) -> bool {
        match built_in {
            BuiltIn::HelperInvocation => self.version >= version::VOLATILE_HELPER,
            BuiltIn::RayTmaxKHR => self.stages.contains(&Stage::Intersection),
            _ => describes_lane(built_in) && self.stages.iter().any(|stage| stage.is_ray_tracing()),
        }
    }

    fn variable(&mut self, space: Space, ty: &Type, initializer: Option<Id>) -> Id {
        let pointer = self.ty(&Type::pointer(space, ty.clone()));
        self.require_storage(space, ty);
        let (id, class) = (self.new_id(), self.storage_class(space));
        self.definitions.declare(Spv::Variable, &[&[pointer, id, class as u32], initializer.as_slice()]);
        id
    }
}

/// The `OpEntryPoint`s and their modes. `system_values` has the variables that each function reads.
pub(super) fn entry_points(
    declarations: &mut Declarations,
    module: &Module,
    entries: &[Reach<'_>],
    system_values: &FxHashMap<&Name, Vec<Id>>,
) -> Section {
    let (mut code, mut modes) = (Section::default(), Section::default());
    for Reach { entry, functions, globals } in entries {
        let lists_all = declarations.version >= version::SPIRV_1_4;
        let listed =
            globals.iter().filter(|global| lists_all || matches!(global.space, Space::Input | Space::Output));
        let mut interface: Vec<Id> = listed.map(|global| declarations.global(global)).collect();
        interface.extend(functions.iter().flat_map(|func| &system_values[&func.name]));
        interface.sort_unstable();
        interface.dedup();
        let head =
            [opcodes::execution_model(module, entry.stage) as u32, declarations.function(&entry.function)];
        code.declare(Spv::EntryPoint, &[&head, &encode_string(&entry.name), &interface]);

        let mut built_ins: Vec<_> = globals.iter().flat_map(|global| declared_built_ins(global)).collect();
        built_ins.retain(|built_in| !FREE_UNTIL_USED.contains(built_in));
        functions.iter().for_each(|func| used_built_ins(func, &mut built_ins));
        built_ins.sort_unstable();
        built_ins.dedup();
        built_ins.iter().for_each(|&built_in| declarations.requires.built_in(built_in, entry.stage));
        execution_modes(declarations, &mut modes, entry, &built_ins);
    }
    code.append(modes);
    code
}

fn members_built_ins(ty: &Type) -> impl Iterator<Item = BuiltIn> {
    let members = ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
    members.map(|member| &member.decorations).filter_map(Decorations::built_in)
}

fn declared_built_ins(global: &Global) -> impl Iterator<Item = BuiltIn> {
    global.decorations.built_in().into_iter().chain(members_built_ins(&global.ty))
}

fn used_built_ins(func: &Function, used: &mut Vec<BuiltIn>) {
    used.extend(func.used_globals().filter_map(|global| global.decorations.built_in()));
    for inst in func.walk().map(|inst| &func[inst]) {
        let pointee = inst.args.first().and_then(|&arg| func.ty(arg).as_pointer()).map(|to| &to.pointee);
        match (inst.op, &inst.imm, pointee) {
            (_, &Imm::SystemValue(built_in), _) => used.push(built_in),
            (Op::DerefMember, Imm::Indices(member), Some(Type::Struct(block))) => {
                used.extend(block.members[member[0] as usize].decorations.built_in());
            }
            (Op::LoadDeref | Op::StoreDeref, _, Some(whole)) => used.extend(members_built_ins(whole)),
            _ => {}
        }
    }
}

fn execution_modes(
    declarations: &mut Declarations,
    code: &mut Section,
    entry: &EntryPoint,
    built_ins: &[BuiltIn],
) {
    let function = declarations.function(&entry.function);
    let has_origin = entry.mode(ExecutionMode::OriginLowerLeft).is_some();
    let implied = [
        (ExecutionMode::OriginUpperLeft, entry.stage == Stage::Fragment && !has_origin),
        (ExecutionMode::ContractionOff, entry.stage == Stage::Kernel),
        (ExecutionMode::DepthReplacing, built_ins.contains(&BuiltIn::FragDepth)),
        (ExecutionMode::StencilRefReplacingEXT, built_ins.contains(&BuiltIn::FragStencilRefEXT)),
    ];
    let implied = implied.into_iter().filter(|&(kind, applies)| applies && entry.mode(kind).is_none());
    let declared = entry.modes.iter().map(|mode| (mode.kind, &mode.literals[..]));
    for (kind, literals) in declared.chain(implied.map(|(kind, _)| (kind, &[][..]))) {
        declarations.requires.enumerant(kind);
        code.declare(Spv::ExecutionMode, &[&[function, kind as u32], literals]);
    }
    for operands in &declarations.id_modes {
        code.declare(Spv::ExecutionModeId, &[&[function], operands]);
    }
    // The rate of a tile's invocations stands in for a size.
    if let Some(size) =
        entry.workgroup_size.as_ref().filter(|_| entry.mode(ExecutionMode::TileShadingRateQCOM).is_none())
    {
        workgroup_size(declarations, code, function, size);
    }
}

fn workgroup_size(declarations: &mut Declarations, code: &mut Section, function: Id, size: &[Constant; 3]) {
    if !size.iter().all(Constant::is_known) {
        let extents = size.each_ref().map(|extent| declarations.constant(extent, false));
        if declarations.version >= version::LOCAL_SIZE_ID {
            return code
                .declare(Spv::ExecutionModeId, &[&[function, ExecutionMode::LocalSizeId as u32], &extents]);
        }
        let ty = declarations.ty(&Type::vector(Scalar::I32, 3));
        let id = declarations.define(Spv::SpecConstantComposite, Some(ty), &extents);
        declarations.name(id, None, "gl_WorkGroupSize");
        declarations.decorate(id, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize as u32));
    }
    let defaults = size.each_ref().map(|extent| extent.default_value().as_uint().unwrap_or(1) as u32);
    code.declare(Spv::ExecutionMode, &[&[function, ExecutionMode::LocalSize as u32], &defaults]);
}
