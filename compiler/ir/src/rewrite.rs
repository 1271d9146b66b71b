//! The walk that most passes are written on: each instruction stays, goes, or becomes other code.
//!
//! There are no use lists. Scope is lexical, so a walk in order meets every definition before its
//! uses, and replaces those on the way.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::builder::Builder;
use crate::function::{Function, Value};
use crate::immediate::Inst;

pub enum Rewrite {
    Keep,
    /// It stays, and the visitor changed it in place.
    Changed,
    /// It goes, and this value stands for its one result.
    Replace(Value),
    /// It goes, and nothing uses its results.
    Remove,
}

impl Function {
    /// Visits each instruction in order, a construct before what it contains. What the visitor builds
    /// goes before that instruction, takes its location and flags, and is not visited. Returns
    /// whether anything changed.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Builder<'_>, Inst) -> Rewrite) -> bool {
        let body = std::mem::take(&mut self.body.insts);
        let mut rewriter = Rewriter {
            builder: Builder::new(self),
            visit: &mut visit,
            replacements: SecondaryMap::new(),
            changed: false,
        };
        let body = rewriter.region(body);
        let changed = rewriter.changed;
        self.body.insts = body;
        changed
    }
}

struct Rewriter<'f, 'v> {
    builder: Builder<'f>,
    visit: &'v mut dyn FnMut(&mut Builder<'_>, Inst) -> Rewrite,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    changed: bool,
}

impl Rewriter<'_, '_> {
    fn region(&mut self, insts: Vec<Inst>) -> Vec<Inst> {
        let outer = std::mem::replace(&mut self.builder.current, Vec::with_capacity(insts.len()));
        for inst in insts {
            self.inst(inst);
        }
        std::mem::replace(&mut self.builder.current, outer)
    }

    fn inst(&mut self, inst: Inst) {
        let data = &mut self.builder.func[inst];
        for arg in &mut data.args {
            *arg = self.replacements[*arg].expand().unwrap_or(*arg);
        }
        (self.builder.loc, self.builder.flags) = (data.loc, data.flags.for_expansion());
        let outcome = (self.visit)(&mut self.builder, inst);
        self.changed |= !matches!(outcome, Rewrite::Keep);
        let func = &mut *self.builder.func;
        match outcome {
            Rewrite::Remove => {}
            Rewrite::Replace(new) => {
                let old = func[inst].result();
                self.replacements[old] = new.into();
                if func[new].name.is_none() && func.producer(new).is_some() {
                    func[new].name = func[old].name.take();
                }
            }
            Rewrite::Keep | Rewrite::Changed => {
                for index in 0..func[inst].regions.len() {
                    let insts = std::mem::take(&mut self.builder.func[inst].regions[index].insts);
                    self.builder.func[inst].regions[index].insts = self.region(insts);
                }
                self.builder.push(inst);
            }
        }
    }
}
