//! Changes of meaning that a build asks for, to fit another API's conventions.

use std::sync::Arc;

use lanescope_ir::{BuiltIn, Function, InstFlags, Module, Op, Rewrite, Space, Stage};

/// Makes `min`, `max` and `clamp` give the other operand where one is a NaN.
pub fn prefer_numbers(func: &mut Function) {
    for inst in func.insts.values_mut().filter(|inst| matches!(inst.op, Op::FMin | Op::FMax | Op::FClamp)) {
        inst.flags |= InstFlags::PRECISE;
    }
}

/// Negates the Y of each position as it leaves a stage, which is when a vertex is emitted or the entry point returns.
pub fn invert_y(module: &mut Module) {
    for entry in module.entry_points.clone() {
        let position = module.globals_of(&entry).into_iter().find_map(|global| {
            let members = global.ty.as_struct().map_or(&[][..], |block| &block.members);
            let member = members.iter().position(|it| it.decorations.built_in() == Some(BuiltIn::Position));
            let has_it = member.is_some() || global.decorations.built_in() == Some(BuiltIn::Position);
            (has_it && global.space == Space::Output).then(|| (global.clone(), member))
        });
        let Some((global, member)) = position else { continue };
        for (name, func) in &mut module.functions {
            let is_exit = |op| match entry.stage {
                Stage::Geometry => op == Op::EmitVertex,
                _ => op == Op::Return && *name == entry.function,
            };
            Arc::make_mut(func).rewrite(|b, inst| {
                if !is_exit(b.func[inst].op) {
                    return Rewrite::Keep;
                }
                let whole = b.func.global(&global);
                let vector = member.map_or(whole, |member| b.deref_part(whole, member as u32));
                let y = b.deref_part(vector, 1);
                let old = b.load(y);
                let new = b.op(Op::FNeg, &[old]);
                b.store(y, new);
                Rewrite::Changed
            });
        }
    }
}
