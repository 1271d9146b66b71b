//! Under Vulkan's memory model, each access says what a variable's decorations say under the older one.

use lanescope_ir::{Access, Decoration, Decorations, Function, Op, Scope, Space, Value};

/// The literal of `Coherent` is its scope. The invocation's own means only that it is not private.
fn of_decorations(decorations: &Decorations) -> Access {
    let scope = decorations.get(Decoration::Coherent).and_then(Scope::from_u32).unwrap_or(Scope::QueueFamily);
    let is_coherent = decorations.has(Decoration::Coherent);
    Access {
        is_volatile: decorations.has(Decoration::Volatile),
        is_non_private: is_coherent,
        coherence: (is_coherent && scope != Scope::Invocation).then_some(scope),
        alignment: None,
    }
}

/// How to access what a pointer leads to, by the innermost decorations on the way there.
pub(super) fn of_pointer(func: &Function, pointer: Value) -> Access {
    let root = func.root_pointer(pointer);
    let members = std::iter::successors(func.producer(pointer), |step| func.producer(*step.args.first()?))
        .take_while(|step| step.op.is_deref())
        .filter(|step| step.op == Op::DerefMember)
        .filter_map(|step| {
            func.ty(step.args[0])
                .as_pointer()?
                .pointee
                .as_struct()?
                .members
                .get(step.imm.indices()[0] as usize)
        })
        .map(|member| &member.decorations);
    let declared = members
        .chain(func.as_global(root).map(|global| &global.decorations))
        .map(of_decorations)
        .find(|access| access.is_observed());
    let at_scope = |scope| Access { coherence: Some(scope), ..Access::default() };
    match func.ty(root).as_pointer().map(|to| to.space) {
        Some(Space::Shared) => declared.unwrap_or(at_scope(Scope::Workgroup)),
        Some(Space::Storage | Space::Physical | Space::Uniform) => declared.unwrap_or_default(),
        // An image that was passed in may have been declared coherent.
        Some(Space::Handle) if func.as_global(root).is_none() => at_scope(Scope::QueueFamily),
        Some(Space::Handle) => declared.unwrap_or_default(),
        _ => Access::default(),
    }
}

/// How to access the texels of a storage image.
pub(super) fn of_image(func: &Function, image: Value) -> Access {
    func.producer(image)
        .filter(|inst| inst.op == Op::LoadDeref)
        .map(|load| of_pointer(func, load.args[0]))
        .unwrap_or_default()
}
