//! Rewrites each `switch` in which one case falls through to the next.
//!
//! It becomes nested blocks, with the code of each case after one of them. The `switch` is in the innermost, and
//! only chooses which block to leave.

use std::sync::Arc;

use lanescope_ir::{Function, Imm, InstData, Op, Region, Rewrite, ValueDef};

pub(super) fn remove_fallthrough(func: &mut Function) {
    func.rewrite(|b, switch| {
        // naga would have a value that shares the default's code fall through to whatever case is next.
        if let Imm::Cases(cases, _) = &mut b.func[switch].imm {
            Arc::make_mut(cases)
                .iter_mut()
                .filter(|case| case.is_default)
                .for_each(|case| case.values.clear());
        }
        let falls = |case: &Region| case.insts.last().is_some_and(|&last| b.func[last].op == Op::Fallthrough);
        if !b.func[switch].regions.iter().any(falls) {
            return Rewrite::Keep;
        }
        let InstData { imm, args, regions: cases, .. } = b.func[switch].clone();
        let whole = &mut b.func[switch];
        (whole.op, whole.imm, whole.args, whole.regions) =
            (Op::Block, Imm::None, Default::default(), Vec::new());
        b.enter(switch, &[]);
        let mut blocks = Vec::new();
        for case in cases.iter().rev() {
            let block = b.inst(Op::Block, Imm::None, &[]);
            case.params.iter().for_each(|&param| b.func[param].def = ValueDef::Result(block));
            b.func[block].results = case.params[..].into();
            b.enter(block, &[]);
            blocks.insert(0, block);
        }
        let choice = b.inst(Op::Switch, imm, &args[..1]);
        for &block in &blocks {
            b.enter(choice, &[]);
            b.jump(Op::Break, block, &args[1..]);
            b.leave();
        }
        b.inst(Op::Unreachable, Imm::None, &[]);
        for (index, case) in cases.iter().enumerate() {
            b.leave();
            for &inst in &case.insts {
                if b.func[inst].op == Op::Fallthrough {
                    (b.func[inst].op, b.func[inst].imm) = (Op::Break, Imm::Target(blocks[index + 1]));
                }
                b.push(inst);
            }
        }
        b.leave();
        Rewrite::Changed
    });
}
