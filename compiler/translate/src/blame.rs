//! Finds the instruction that a translator has refused, since neither says which it was.
//!
//! The module is cut short at different instructions and tried again. A declaration that is refused is thereby found
//! at its first use.

use std::sync::Arc;

use lanescope_ir::{BuiltIn, Constant, Global, InstData, Module, Rewrite};
use lanescope_source::Span;

/// Control flow stays, so that each function keeps its shape.
fn can_go(inst: &InstData) -> bool {
    !inst.op.is_construct() && !inst.op.is_terminator()
}

fn has_position(global: &Global) -> bool {
    let members = global.ty.as_struct().into_iter().flat_map(|block| &block.members);
    members
        .map(|it| &it.decorations)
        .chain([&global.decorations])
        .any(|it| it.built_in() == Some(BuiltIn::Position))
}

/// With only so many of the instructions that can go, and the globals that those use.
fn cut_short(module: &Module, mut kept: usize) -> Module {
    let mut module = module.clone();
    // A vertex shader has to have a position, whatever else it lacks.
    module.entry_points.iter_mut().for_each(|entry| entry.interface.retain(|global| has_position(global)));
    for func in module.functions.values_mut() {
        Arc::make_mut(func).rewrite(|b, inst| {
            let data = &b.func[inst];
            if !can_go(data) || kept > 0 {
                kept -= usize::from(can_go(data));
                return Rewrite::Keep;
            }
            // Only later instructions use a pointer or a handle, and they go too.
            match data.results.first().map(|&result| b.ty(result).clone()) {
                Some(ty) if ty.as_pointer().is_none() && !ty.is_handle() => {
                    Rewrite::Replace(b.constant(Constant::undefined(&ty)))
                }
                _ => Rewrite::Remove,
            }
        });
    }
    module
}

/// The first instruction with which the module `is_refused`, or else its entry point.
pub(crate) fn culprit(module: &Module, is_refused: &dyn Fn(&Module) -> bool) -> Span {
    let insts = module.functions.values().flat_map(|func| func.walk().map(|inst| &func[inst]));
    let spans = Vec::from_iter(insts.filter(|inst| can_go(inst)).map(|inst| inst.loc.span));
    let counts = Vec::from_iter(0..=spans.len());
    let least = counts.partition_point(|&count| !is_refused(&cut_short(module, count)));
    let own = least.checked_sub(1).and_then(|last| spans.get(last)).filter(|span| !span.is_none());
    own.copied().unwrap_or(module.functions[&module.entry_points[0].function].span)
}
