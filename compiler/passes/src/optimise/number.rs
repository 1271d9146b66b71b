//! Value numbering: an instruction that repeats one in scope gives way to it.

use std::collections::hash_map::Entry;

use lanescope_ir::{Attributes, Function, Imm, Inst, InstData, InstFlags, Op, Traits, Type, Values};
use rustc_hash::FxHashMap;

use crate::analysis::place::Place;
use crate::edit::{Replacements, map_regions};

pub fn number_values(func: &mut Function) -> bool {
    let mut numbering = Numbering::default();
    let body = std::mem::take(&mut func.body.insts);
    numbering.earlier.reserve(body.len());
    func.body.insts = numbering.insts(func, body);
    numbering.changed
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    imm: Imm,
    args: Values,
    ty: Type,
    flags: InstFlags,
    /// For an instruction that merges only within one stretch.
    stretch: Option<u32>,
}

#[derive(Default)]
struct Numbering {
    /// The latest instruction of each key, with the region that it is in.
    earlier: FxHashMap<Key, (Inst, usize)>,
    /// Whether the walk is still in each region that it has entered.
    is_open: Vec<bool>,
    /// Counts the stretches of straight code through which the same lanes are active.
    stretch: u32,
    replacements: Replacements,
    changed: bool,
}

impl Numbering {
    fn insts(&mut self, func: &mut Function, mut insts: Vec<Inst>) -> Vec<Inst> {
        let region = self.is_open.len();
        self.is_open.push(true);
        self.stretch += 1;
        insts.retain(|&inst| {
            self.replacements.apply_to(&mut func[inst]);
            map_regions(func, inst, |func, insts| self.insts(func, insts));
            let data = &func[inst];
            self.stretch +=
                u32::from(data.op.is_construct() || matches!(data.op, Op::Demote | Op::Call | Op::Opaque));
            match self.key(func, data).map(|key| self.earlier.entry(key)) {
                Some(Entry::Occupied(first)) if self.is_open[first.get().1] => {
                    self.replacements.insert(func, func[inst].result(), func[first.get().0].result());
                    self.changed = true;
                    return false;
                }
                Some(entry) => _ = entry.insert_entry((inst, region)),
                None => {}
            }
            true
        });
        self.is_open[region] = false;
        insts
    }

    fn key(&self, func: &Function, inst: &InstData) -> Option<Key> {
        let (&result, traits) = (inst.results.first()?, inst.traits());
        let is_repeatable = match inst.op {
            Op::LoadDeref => Place::of(func, inst.args[0]).is_constant(func),
            Op::Variable => false,
            _ => !traits.intersects(Traits::READS | Traits::WRITES | Traits::CONSTRUCT),
        };
        let mut args = is_repeatable.then(|| inst.args.clone())?;
        if traits.contains(Traits::COMMUTATIVE) {
            args[..2].sort_unstable();
        }
        // SPIR-V wants a sampled image to be made in the block that uses it.
        let stays_put = traits.contains(Traits::CONVERGENT)
            || inst.op == Op::SampledImage
            || (func.attributes.contains(Attributes::REPACKS) && inst.depends_on_lane());
        let (imm, ty) = (inst.imm.clone(), func.ty(result).clone());
        Some(Key {
            op: inst.op,
            imm,
            args,
            ty,
            flags: inst.flags,
            stretch: stays_put.then_some(self.stretch),
        })
    }
}
