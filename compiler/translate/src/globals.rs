//! Listing a module's globals, and putting others in their places.

use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_ir::{
    Builder, Decoration, Function, Global, Imm, Inst, Module, Name, Op, Rewrite, Space, Type, Value,
    ValueDef, Values,
};
use rustc_hash::FxHashMap;

/// Each that an entry point keeps or uses, once.
pub(crate) fn all(module: &Module) -> Vec<Arc<Global>> {
    let all = module.entry_points.iter().flat_map(|entry| module.globals_of(entry));
    IndexMap::<_, _>::from_iter(all.map(|global| (&global.name, global.clone()))).into_values().collect()
}

/// Its set and its binding.
pub(crate) fn descriptor(global: &Global) -> (u32, u32) {
    let [set, binding] =
        [Decoration::DescriptorSet, Decoration::Binding].map(|it| global.decorations.get(it));
    (set.unwrap_or(0), binding.unwrap_or(0))
}

/// What an application binds, by set and binding, and push constants last.
pub(crate) fn resources(module: &Module) -> Vec<Arc<Global>> {
    let mut resources = all(module);
    resources.retain(|it| it.space == Space::PushConstant || it.decorations.has(Decoration::Binding));
    resources.sort_by_key(|it| (it.space == Space::PushConstant, descriptor(it), it.name.clone()));
    resources
}

/// Whether a buffer or all its members have a decoration.
pub(crate) fn is_wholly(global: &Global, decoration: Decoration) -> bool {
    let block = global.ty.without_arrays().as_struct();
    global.decorations.has(decoration)
        || block.is_some_and(|it| it.members.iter().all(|it| it.decorations.has(decoration)))
}

/// A name that no other global has.
pub(crate) fn new_name(module: &Module, wanted: &str) -> Name {
    let taken = all(module);
    let mut names = std::iter::successors(Some(wanted.to_owned()), |name| Some(format!("{name}_")));
    names.find(|name| taken.iter().all(|global| global.name != name)).unwrap_or_default().into()
}

pub(crate) fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    module.functions.values_mut().map(Arc::make_mut)
}

/// Changes a global in a way that no instruction has to follow.
pub(crate) fn edit(module: &mut Module, old: &Global, change: impl FnOnce(&mut Global)) {
    let mut new = old.clone();
    change(&mut new);
    let new = Arc::new(new);
    let swap = |global: &mut Arc<Global>| {
        if global.name == old.name {
            *global = new.clone();
        }
    };
    for value in functions(module).flat_map(|func| func.values.values_mut()) {
        if let ValueDef::Global(global) = &mut value.def {
            swap(global);
            value.ty = Type::pointer(global.space, global.ty.clone());
        }
    }
    module.entry_points.iter_mut().flat_map(|entry| &mut entry.interface).for_each(swap);
}

/// Removes a global and the pointers into it. `access` rewrites each instruction that had such a pointer as its first
/// operand, and is given the indices that led there. No function may take a pointer into it.
pub(crate) fn redirect(
    module: &mut Module,
    old: &Global,
    access: &dyn Fn(&mut Builder<'_>, Inst, &[Value]) -> Rewrite,
) {
    module.entry_points.iter_mut().for_each(|entry| entry.interface.retain(|it| it.name != old.name));
    for func in functions(module) {
        let mut paths = FxHashMap::<Value, Values>::default();
        func.rewrite(|b, inst| {
            let Some(&pointer) = b.func[inst].args.first() else { return Rewrite::Keep };
            let at_root = b.func.as_global(pointer).filter(|it| ***it == *old).map(|_| Values::new());
            let Some(mut path) = at_root.or_else(|| paths.get(&pointer).cloned()) else {
                return Rewrite::Keep;
            };
            let data = b.func[inst].clone();
            match data.op {
                Op::DerefMember => path.push(b.i32(data.imm.indices()[0])),
                Op::DerefIndex => path.push(data.args[1]),
                Op::DerefAccess => {}
                _ => return access(b, inst, &path),
            }
            paths.insert(data.result(), path);
            Rewrite::Remove
        });
    }
}

/// A pointer to one component, column, element or member.
pub(crate) fn step(b: &mut Builder<'_>, pointer: Value, index: Value) -> Value {
    let is_struct = b.ty(pointer).as_pointer().is_some_and(|to| to.pointee.as_struct().is_some());
    match b.func.as_uint(index).filter(|_| is_struct) {
        Some(member) => b.op_with(Op::DerefMember, Imm::index(member as u32), &[pointer]),
        None => b.op(Op::DerefIndex, &[pointer, index]),
    }
}

pub(crate) fn follow(b: &mut Builder<'_>, global: &Arc<Global>, path: &[Value]) -> Value {
    let root = b.func.global(global);
    path.iter().fold(root, |pointer, &index| step(b, pointer, index))
}

/// Puts a global of the same shape in the place of another. Its name has to differ.
pub(crate) fn replace(module: &mut Module, old: &Global, new: &Arc<Global>) {
    redirect(module, old, &|b, inst, path| {
        b.func[inst].args[0] = follow(b, new, path);
        Rewrite::Changed
    });
}
