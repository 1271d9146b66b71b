//! Turns the globals that belong to one invocation into variables, and constant variables into tables.

use std::sync::Arc;

use indexmap::IndexMap;
use lanescope_ir::{Builder, Decorations, Function, Global, Imm, Inst, Loc, Op, Rewrite, Space, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::place::pointee;

/// How the code uses a variable or a global.
#[derive(Default)]
struct Uses {
    /// What may write it.
    writers: Vec<Inst>,
    has_dynamic_index: bool,
    is_interpolated: bool,
}

pub(super) fn localise(func: &mut Function) {
    let uses = survey(func);
    let (mut replacements, mut outputs, mut dropped) =
        (FxHashMap::default(), Vec::new(), FxHashSet::default());
    let body = std::mem::take(&mut func.body.insts);
    let mut b = Builder::new(func);
    for (&root, uses) in &uses {
        let Some(global) = b.func.as_global(root).cloned() else {
            if let Some(table) = as_table(b.func, root, uses) {
                replacements.insert(root, b.func.global(&table.into()));
                dropped.insert(uses.writers[0]);
            }
            continue;
        };
        let is_copied = match global.space {
            Space::Private => !uses.writers.is_empty() || global.initializer.is_none(),
            Space::Input => uses.has_dynamic_index && !uses.is_interpolated,
            space => space == Space::Output,
        };
        if is_copied {
            let variable = b.variable(&global.ty);
            let initial = match global.space {
                Space::Input => Some(b.load(root)),
                _ => global.initializer.clone().map(|constant| b.constant(constant)),
            };
            initial.into_iter().for_each(|initial| b.store(variable, initial));
            replacements.insert(root, variable);
            outputs.extend((global.space == Space::Output).then_some((root, variable, uses.writers.last())));
        }
    }
    let prologue = b.into_insts();
    func.body.insts = body;
    func.rewrite(|b, inst| {
        if dropped.contains(&inst) {
            return Rewrite::Remove;
        }
        redirect(b.func, inst, &replacements);
        Rewrite::Keep
    });

    let body = std::mem::take(&mut func.body.insts);
    let mut b = Builder::new(func);
    prologue.into_iter().for_each(|inst| b.push(inst));
    if outputs.is_empty() {
        body.into_iter().for_each(|inst| b.push(inst));
        return b.finish();
    }
    let block = b.inst(Op::Block, Imm::None, &[]);
    b.enter(block, &[]);
    body.into_iter().for_each(|inst| b.push(inst));
    b.leave();
    for inst in b.func.insts.values_mut().filter(|inst| inst.op == Op::Return) {
        (inst.op, inst.imm) = (Op::Break, Imm::Target(block));
    }
    for (output, variable, writer) in outputs {
        b.loc = writer.map_or(Loc::default(), |&writer| b.func[writer].loc);
        let value = b.load(variable);
        b.store(output, value);
    }
    b.inst(Op::Return, Imm::None, &[]);
    b.finish();
}

fn survey(func: &Function) -> IndexMap<Value, Uses, FxBuildHasher> {
    let mut all = IndexMap::<Value, Uses, _>::default();
    for inst in func.walk() {
        let data = &func[inst];
        for &pointer in data.args.iter().filter(|&&arg| func.ty(arg).as_pointer().is_some()) {
            let uses = all.entry(func.root_pointer(pointer)).or_default();
            match data.op {
                Op::DerefIndex => uses.has_dynamic_index |= func.as_constant(data.args[1]).is_none(),
                Op::InterpAtCentroid | Op::InterpAtOffset | Op::InterpAtSample => uses.is_interpolated = true,
                op if op.is_deref() || op == Op::LoadDeref => {}
                _ => uses.writers.push(inst),
            }
        }
    }
    all
}

/// A variable that only ever holds one constant need not be filled by every invocation.
fn as_table(func: &Function, root: Value, uses: &Uses) -> Option<Global> {
    let (&[writer], Op::Variable) = (&uses.writers[..], func.producer(root)?.op) else { return None };
    let store = &func[writer];
    if store.op != Op::StoreDeref || store.args[0] != root || !uses.has_dynamic_index {
        return None;
    }
    Some(Global {
        name: format!("table.{root}").into(),
        is_anonymous: false,
        space: Space::Private,
        ty: pointee(func, root).clone(),
        decorations: Decorations::NONE,
        initializer: Some(func.as_constant(store.args[1])?.clone()),
    })
}

/// A derived pointer follows its root into the new space.
fn redirect(func: &mut Function, inst: Inst, replacements: &FxHashMap<Value, Value>) {
    for arg in &mut func[inst].args {
        *arg = replacements.get(arg).copied().unwrap_or(*arg);
    }
    if func[inst].op.is_deref() && func[inst].op != Op::DerefTexel {
        let (result, space) =
            (func[inst].result(), func.ty(func[inst].args[0]).as_pointer().map(|to| to.space));
        if let (Type::Pointer(to), Some(space)) = (&mut func[result].ty, space)
            && to.space != space
        {
            Arc::make_mut(to).space = space;
        }
    }
}
