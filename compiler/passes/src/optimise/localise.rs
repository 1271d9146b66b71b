//! Turns the private globals that no called function uses into variables of the entry functions.

use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_ir::{Builder, Decoration, Function, Global, Module, Name, Op, Space, Type};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::place::pointee;
use crate::edit::Replacements;

pub fn localise_globals(module: &mut Module) -> bool {
    let called: FxHashSet<Name> =
        module.functions.values().flat_map(|func| func.callees()).cloned().collect();
    let mut shared = FxHashSet::default();
    for func in module.functions.values() {
        for inst in func.walk().map(|inst| &func[inst]) {
            if called.contains(&func.name) || matches!(inst.op, Op::Call | Op::Opaque | Op::OpaqueExit) {
                let globals = inst.args.iter().filter_map(|&arg| func.as_global(func.root_pointer(arg)));
                shared.extend(globals.map(|global| global.name.clone()));
            }
        }
    }
    let is_local = |global: &Global| {
        global.space == Space::Private
            && !global.decorations.has(Decoration::NonWritable)
            && !shared.contains(&global.name)
    };
    let mut changed = false;
    for entry in &mut module.entry_points {
        entry.interface.retain(|global| !is_local(global));
        let func = &mut module.functions[&entry.function];
        let globals = func.used_globals().filter(|global| is_local(global));
        let globals: IndexMap<_, _, FxBuildHasher> =
            globals.map(|global| (global.name.clone(), global.clone())).collect();
        if !globals.is_empty() {
            localise(Arc::make_mut(func), globals.values());
            changed = true;
        }
    }
    changed
}

fn localise<'g>(func: &mut Function, globals: impl Iterator<Item = &'g Arc<Global>>) {
    let (body, span) = (std::mem::take(&mut func.body.insts), func.span);
    let mut replacements = Replacements::default();
    let mut builder = Builder::new(func);
    builder.loc.span = span;
    for global in globals {
        let (pointer, variable) = (builder.func.global(global), builder.variable(&global.ty));
        builder.func[variable].name = Some(global.name.clone());
        builder.func.decorate(variable, global.decorations.clone());
        replacements.insert(builder.func, pointer, variable);
        if let Some(initializer) = global.initializer.clone() {
            let initializer = builder.constant(initializer);
            builder.store(variable, initializer);
        }
    }
    body.into_iter().for_each(|inst| builder.push(inst));
    builder.finish();
    replacements.apply(func);
    for inst in func.walk().filter(|&inst| func[inst].op.is_deref()).collect::<Vec<_>>() {
        let result = func[inst].result();
        if func.ty(func[inst].args[0]).as_pointer().is_some_and(|to| to.space == Space::Function) {
            func[result].ty = Type::pointer(Space::Function, pointee(func, result).clone());
        }
    }
}
