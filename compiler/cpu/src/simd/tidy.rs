//! The two passes over a finished function. Cranelift's own optimiser stays off: it is slow, and
//! copies pure code into each branch that uses it.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, InstructionData, Opcode, Value, ValueDef};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::FLAGS;
use super::{Gang, Val};

fn instructions(func: &Function) -> Vec<Inst> {
    func.layout.blocks().flat_map(|block| func.layout.block_insts(block)).collect()
}

fn has_effect(op: Opcode) -> bool {
    op.can_store() || op.is_call() || op.is_terminator() || op.other_side_effects()
}

impl Gang {
    /// Removes the instructions and block parameters that no effect needs. Only `jump` passes values.
    pub(crate) fn remove_dead_code(&self) {
        let func = &mut *self.func.borrow_mut();
        let all = instructions(func);
        let mut jumps = SecondaryMap::<Block, SmallVec<[Inst; 2]>>::new();
        let (mut live, mut pending) = (EntitySet::<Value>::new(), Vec::<Value>::new());
        for &inst in all.iter().filter(|&&inst| has_effect(func.dfg.insts[inst].opcode())) {
            pending.extend(func.dfg.inst_args(inst));
            if let InstructionData::Jump { destination, .. } = func.dfg.insts[inst] {
                jumps[destination.block(&func.dfg.value_lists)].push(inst);
            }
        }
        while let Some(value) = pending.pop() {
            match func.dfg.value_def(value) {
                _ if !live.insert(value) => {}
                ValueDef::Result(inst, _) => pending.extend(func.dfg.inst_args(inst)),
                ValueDef::Param(block, n) => {
                    pending.extend(jumps[block].iter().filter_map(|&jump| func.dfg.inst_values(jump).nth(n)))
                }
                ValueDef::Union(..) => {}
            }
        }
        for inst in all {
            let is_used = func.dfg.inst_results(inst).iter().any(|&result| live.contains(result));
            if !is_used && !has_effect(func.dfg.insts[inst].opcode()) {
                func.layout.remove_inst(inst);
            }
        }
        for (block, jumps) in jumps.iter().filter(|(_, jumps)| !jumps.is_empty()) {
            let dfg = &mut func.dfg;
            for (n, param) in dfg.block_params(block).to_vec().into_iter().enumerate().rev() {
                if live.contains(param) {
                    continue;
                }
                dfg.remove_block_param(param);
                for &jump in jumps {
                    if let InstructionData::Jump { destination, .. } = &mut dfg.insts[jump] {
                        destination.remove(n, &mut dfg.value_lists);
                    }
                }
            }
        }
    }

    /// Keeps in memory each value that is used where its definition does not dominate, which is to say
    /// after its gang was suspended. They go in `frame`, after the `used` bytes. Gives the new size.
    pub(crate) fn save_across_suspensions(&self, frame: Val<'_>, mut used: u64) -> u64 {
        let frame = frame.scalar();
        let func = &mut *self.func.borrow_mut();
        let dominators = DominatorTree::with_function(func, &ControlFlowGraph::with_function(func));
        let (mut places, mut reloaded) = (FxHashMap::default(), FxHashMap::default());
        for inst in instructions(func) {
            let block = func.layout.inst_block(inst).expect("it is in the layout");
            let mut args: SmallVec<[_; 4]> = func.dfg.inst_values(inst).collect();
            for arg in &mut args {
                let (value, ty, def) = (*arg, func.dfg.value_type(*arg), func.dfg.value_def(*arg));
                let home = def.inst().and_then(|def| func.layout.inst_block(def));
                let home = home.unwrap_or_else(|| def.unwrap_block());
                if home == block || dominators.block_dominates(home, block) {
                    continue;
                }
                let at = *places.entry(value).or_insert_with(|| {
                    let at = used.next_multiple_of(ty.bytes().into());
                    used = at + u64::from(ty.bytes());
                    let mut cursor = FuncCursor::new(func);
                    match def.inst() {
                        Some(def) => cursor.goto_after_inst(def),
                        None => cursor.goto_first_insertion_point(home),
                    }
                    cursor.ins().store(FLAGS, value, frame, at as i32);
                    at as i32
                });
                *arg = *reloaded.entry((value, block)).or_insert_with(|| {
                    let mut cursor = FuncCursor::new(func).at_inst(inst);
                    cursor.use_srcloc(inst);
                    cursor.ins().load(ty, FLAGS, frame, at)
                });
            }
            func.dfg.overwrite_inst_values(inst, args.into_iter());
        }
        used
    }
}
