//! A shader's inputs by their source names: the values that `--set` gives, and stand-ins for what nobody gives.

mod assign;
mod controls;
mod stand_in;
mod values;
mod walk;

use lanescope_driver::unknown;
use lanescope_ir::layout::Layouts;
use lanescope_ir::{Constant, Decoration, Decorations, Global, Module, Name, Space, Type, public_name};
use lanescope_resources::{Binding, Resources, stream_name};

pub use assign::Assignment;
pub(crate) use assign::binding_of;
pub use controls::Control;
pub(crate) use controls::controls;
pub(crate) use stand_in::{Extent, complete};
pub(crate) use walk::{Place, mentions};

use crate::argument::buffer_blocks;

/// Where the bytes of an [`Input`] are among the resources.
#[derive(Clone, PartialEq, Eq)]
enum Slot {
    Buffer(Binding),
    PushConstants,
    /// One of OpenGL's uniforms outside blocks.
    Stream(Name),
}

/// A block, a plain uniform or a kernel's argument.
struct Input {
    /// The block's instance if it has one, and then its type.
    names: Vec<Name>,
    ty: Type,
    slot: Slot,
    is_writable: bool,
    /// A plain uniform that has one needs no stand-in.
    initializer: Option<Constant>,
}

impl Slot {
    fn bytes<'a>(&self, resources: &'a mut Resources) -> Option<&'a mut Vec<u8>> {
        match self {
            Slot::Buffer(binding) => resources.buffers.get_mut(binding),
            Slot::PushConstants => resources.push_constants.as_mut(),
            Slot::Stream(name) => resources.streams.get_mut(name),
        }
    }

    fn fill(&self, resources: &mut Resources, bytes: Vec<u8>) {
        match self {
            Slot::Buffer(binding) => _ = resources.buffers.insert(*binding, bytes),
            Slot::PushConstants => resources.push_constants = Some(bytes),
            Slot::Stream(name) => _ = resources.streams.insert(name.clone(), bytes),
        }
    }
}

/// The descriptor that serves for all of a global that is not given.
fn binding_for_any(global: &Global) -> Option<Binding> {
    let element = if global.ty.as_array().is_some() { Binding::ANY_ELEMENT } else { 0 };
    Binding::among_resources(global).map(|first| Binding { element, ..first })
}

impl Input {
    fn of_global(global: &Global) -> Option<Input> {
        let is_block = global.space != Space::Handle;
        let ty = if is_block { global.ty.without_arrays() } else { &global.ty };
        let slot = match global.space {
            Space::PushConstant => Slot::PushConstants,
            Space::Uniform | Space::Storage => Slot::Buffer(binding_for_any(global)?),
            Space::Handle if !ty.contains(&Type::is_handle) => Slot::Stream(stream_name(global).clone()),
            _ => return None,
        };
        let instance = (!global.is_anonymous).then_some(&global.name);
        let block = ty.as_struct().filter(|_| is_block).map(|block| &block.name);
        let names = instance.into_iter().chain(block).map(|name| public_name(name).into()).collect();
        let is_read_only = |decorations: &Decorations| decorations.has(Decoration::NonWritable);
        let mut members = ty.as_struct().into_iter().flat_map(|block| &block.members);
        let is_writable = global.space == Space::Storage
            && !is_read_only(&global.decorations)
            && !members.all(|member| is_read_only(&member.decorations));
        Some(Input { names, ty: ty.clone(), slot, is_writable, initializer: global.initializer.clone() })
    }

    /// Those of each stage. Two stages may declare one slot, each with the members that it needs.
    fn all(stages: &[&Module]) -> Vec<Input> {
        stages.iter().flat_map(|module| Input::of_stage(module)).collect()
    }

    /// Those of a module's first entry point.
    fn of_stage(module: &Module) -> Vec<Input> {
        let entry = &module.entry_points[0];
        let mut inputs: Vec<_> =
            module.globals_of(entry).into_iter().filter_map(|it| Input::of_global(it)).collect();
        let (main, mut pointers) = (&module.functions[&entry.function], buffer_blocks(module));
        for (index, &param) in (0..).zip(&main.body.params) {
            let name = main[param].name.clone().unwrap_or_else(|| format!("arg{index}").into());
            let array = main.ty(param).as_pointer().and_then(|_| pointers.next()?.1.part(0));
            let ty = match main.ty(param) {
                Type::Pointer(to) if to.space == Space::Shared => continue,
                Type::Pointer(to) if to.space == Space::Function => to.pointee.clone(),
                ty => array.unwrap_or_else(|| ty.clone()),
            };
            inputs.push(Input {
                names: vec![name],
                ty,
                slot: Slot::Buffer(Binding::argument(index)),
                is_writable: false,
                initializer: None,
            });
        }
        inputs
    }
}

/// For the bytes of one input.
const MAX_BYTES: u64 = 1 << 30;

fn zeros(bytes: u64, name: &str) -> Result<Vec<u8>, String> {
    match bytes {
        ..=MAX_BYTES => Ok(vec![0; bytes as usize]),
        _ => Err(format!("`{name}` would take more than {} GiB", MAX_BYTES >> 30)),
    }
}

/// Visits each scalar, vector and matrix among the stages' inputs, and of an array only those of its first element.
pub(crate) fn each_uniform(stages: &[&Module], visit: &mut dyn FnMut(Place<'_>)) {
    let mut layouts = Layouts::default();
    for input in
        Input::all(stages).iter().filter(|input| layouts.of(&input.ty).size <= MAX_BYTES).collect::<Vec<_>>()
    {
        walk::each_scalar(
            &mut layouts,
            Place::whole(&input.names[0], &input.ty),
            0,
            &mut |place, number, _| {
                if number == 0 && place.element.unwrap_or(0) == 0 {
                    visit(place);
                }
            },
        );
    }
}

/// The stages' images and samplers, with the binding that serves for all of each.
pub(crate) fn descriptors<'a>(stages: &[&'a Module]) -> Vec<(&'a Global, Binding)> {
    let globals = stages.iter().flat_map(|module| module.globals_of(&module.entry_points[0]));
    let handles = globals.filter(|global| global.ty.without_arrays().is_handle());
    handles.filter_map(|global| Some((&**global, binding_for_any(global)?))).collect()
}

pub(crate) fn descriptor_named(stages: &[&Module], name: &str) -> Result<Binding, String> {
    let all = descriptors(stages);
    let found = all.iter().find(|(global, _)| public_name(&global.name) == name);
    found
        .map(|found| found.1)
        .ok_or_else(|| unknown("image or sampler", name, all.iter().map(|it| &it.0.name)))
}
