//! Buffers under the names that their source uses.
//!
//! SPIR-V needs a block round each buffer, so a compiler makes `data[i]` into `data.__member0[i]`. In the IR such a
//! block has no name of its own and its member has the buffer's, as if it were GLSL's `buffer { uint data[]; }`.

use std::sync::Arc;

use lanescope_ir::{Function, Global, Member, Module, Op, Space, StructType, Type, ValueDef, public_name};
use rustc_hash::{FxHashMap, FxHashSet};

/// Puts what `change` makes of a buffer in its place.
fn change_buffers(module: &mut Module, change: impl Fn(&Global) -> Option<Global>) {
    let mut changed = FxHashMap::default();
    let mut swap = |global: &mut Arc<Global>| {
        let is_buffer = matches!(global.space, Space::Uniform | Space::Storage | Space::PushConstant);
        let new = changed
            .entry(global.name.clone())
            .or_insert_with(|| is_buffer.then(|| change(global)).flatten().map(Arc::new));
        new.iter().for_each(|new| *global = new.clone());
    };
    for value in module.functions.values_mut().flat_map(|func| Arc::make_mut(func).values.values_mut()) {
        if let ValueDef::Global(global) = &mut value.def {
            swap(global);
            value.ty = Type::pointer(global.space, global.ty.clone());
        }
    }
    let listed = module.entry_points.iter_mut().flat_map(|entry| &mut entry.interface);
    listed.chain(&mut module.globals).for_each(swap);
}

/// `is_cbuffer` says whether a name is that of a `cbuffer`, whose members the source names alone.
pub(super) fn unwrap(module: &mut Module, is_cbuffer: impl Fn(&str) -> bool) {
    // Where a block is used whole, other values have its type.
    let used_whole = |func: &Arc<Function>| {
        let insts = func
            .walk()
            .map(|inst| &func[inst])
            .filter(|it| !matches!(it.op, Op::DerefMember | Op::ArrayLength));
        Vec::from_iter(
            insts.flat_map(|inst| &inst.args).filter_map(|&arg| Some(func.as_global(arg)?.name.clone())),
        )
    };
    let fixed = FxHashSet::from_iter(module.functions.values().flat_map(used_whole));
    change_buffers(module, |global| {
        let (block, name) = (global.ty.as_struct()?, public_name(&global.name));
        let ty = match &block.members[..] {
            [only] if matches!(&*only.name, "" | "__member0") && !fixed.contains(&global.name) => {
                let members = vec![Member { name: name.into(), ..only.clone() }];
                Type::Struct(StructType { name: name.into(), members, is_block: true }.into())
            }
            _ if is_cbuffer(name) || block.name.starts_with("GlobalParams") => global.ty.clone(),
            _ => return None,
        };
        Some(Global { is_anonymous: true, ty, ..global.clone() })
    });
}

/// Gives the variables their names back, since an application may find a buffer in SPIR-V by that.
pub(crate) fn with_named_buffers(module: &Module) -> Module {
    let mut module = module.clone();
    change_buffers(&mut module, |global| Some(Global { is_anonymous: false, ..global.clone() }));
    module
}
