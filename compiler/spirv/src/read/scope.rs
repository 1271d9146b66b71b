//! Brings each operand into scope.
//!
//! In SPIR-V a value can be used wherever its definition dominates; in the IR, only within its region.
//! So a value that is used after its construct becomes a result of that, which each break passes,
//! and one from a loop's body that the continue region uses becomes a parameter there. Pointers and
//! handles cannot be passed, and are made again where they are used.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lanescope_ir::{Function, Inst, Op, Region, Value, ValueDef};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::FxHashMap;

pub(super) fn bring_into_scope(func: &mut Function) -> Result<(), Diagnostic> {
    let mut scopes = Scopes::default();
    scopes.survey(func, &func.body, None);
    let body = std::mem::take(&mut func.body.insts);
    func.body.insts = scopes.region(func, body)?;
    Ok(())
}

/// Places count instructions in the order of a walk.
#[derive(Default)]
struct Scopes {
    clock: u32,
    /// The places of each instruction and of all that it contains.
    extents: SecondaryMap<Inst, Range<u32>>,
    /// The construct around each instruction, and where the region that it is in ends.
    homes: SecondaryMap<Inst, (Option<Inst>, u32)>,
    /// For a parameter of a construct, the places that see it.
    params: FxHashMap<Value, Range<u32>>,
    /// Where each construct's last region starts.
    last_regions: SecondaryMap<Inst, u32>,
    jumps: SecondaryMap<Inst, Vec<Inst>>,
    /// What a value is called once it has left, or gone round, a construct.
    exports: FxHashMap<(Value, Inst, Op), Value>,
}

impl Scopes {
    fn survey(&mut self, func: &Function, region: &Region, parent: Option<Inst>) {
        for &inst in &region.insts {
            let (data, start) = (&func[inst], self.clock);
            self.clock += 1;
            data.imm.target().into_iter().for_each(|target| self.jumps[target].push(inst));
            for inner in &data.regions {
                let first = self.clock;
                self.last_regions[inst] = first;
                self.survey(func, inner, Some(inst));
                self.params.extend(inner.params.iter().map(|&param| (param, first..self.clock)));
            }
            if data.op == Op::Loop {
                self.params
                    .extend(data.regions[0].params.iter().map(|&param| (param, start + 1..self.clock)));
            }
            self.extents[inst] = start..self.clock;
        }
        region.insts.iter().for_each(|&inst| self.homes[inst] = (parent, self.clock));
    }

    fn is_visible(&self, func: &Function, value: Value, place: u32) -> bool {
        match func[value].def {
            ValueDef::Result(inst) => (self.extents[inst].end..self.homes[inst].1).contains(&place),
            ValueDef::Param(Some(_)) => self.params[&value].contains(&place),
            _ => true,
        }
    }

    fn region(&mut self, func: &mut Function, insts: Vec<Inst>) -> Result<Vec<Inst>, Diagnostic> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            if self.operands(func, inst, self.extents[inst].start, &mut out).is_none() {
                return Err(Diagnostic::error(
                    Code::SpirvInput,
                    func[inst].loc.span,
                    "an operand's definition may not have run by here",
                ));
            }
            for index in 0..func[inst].regions.len() {
                let insts = std::mem::take(&mut func[inst].regions[index].insts);
                func[inst].regions[index].insts = self.region(func, insts)?;
            }
            out.push(inst);
        }
        Ok(out)
    }

    /// Appends to `out` what has to be made again.
    fn operands(&mut self, func: &mut Function, inst: Inst, place: u32, out: &mut Vec<Inst>) -> Option<()> {
        for index in 0..func[inst].args.len() {
            let value = func[inst].args[index];
            let ty = func.ty(value);
            func[inst].args[index] = if self.is_visible(func, value, place) {
                continue;
            } else if ty.as_pointer().is_some() || ty.contains(&|part| part.is_handle()) {
                let (ty, mut copy) =
                    (ty.clone(), func.producer(value).filter(|it| !it.op.is_construct())?.clone());
                copy.results.clear();
                let copy = func.insts.push(copy);
                self.operands(func, copy, place, out)?;
                out.push(copy);
                func.add_result(copy, ty)
            } else {
                self.passed_to(func, value, place)?
            };
        }
        Some(())
    }

    fn passed_to(&mut self, func: &mut Function, value: Value, place: u32) -> Option<Value> {
        if self.is_visible(func, value, place) {
            return Some(value);
        }
        let mut construct = match func[value].def {
            ValueDef::Result(inst) if self.extents[inst].end <= place => self.homes[inst].0?,
            ValueDef::Param(Some(construct)) if self.params[&value].start <= place => construct,
            _ => return None,
        };
        // The outermost construct that holds the definition in a region that has ended.
        while self.homes[construct].1 <= place {
            construct = self.homes[construct].0?;
        }
        let op = if self.extents[construct].contains(&place) { Op::Continue } else { Op::Break };
        if let Some(&known) = self.exports.get(&(value, construct, op)) {
            return Some(known);
        }
        let ty = func.ty(value).clone();
        let export = match (op, func[construct].op) {
            (Op::Break, _) => func.add_result(construct, ty),
            (_, Op::Loop) => {
                let param = func.new_value(ty, ValueDef::Param(Some(construct)));
                func[construct].regions[1].params.push(param);
                self.params.insert(param, self.last_regions[construct]..self.extents[construct].end);
                param
            }
            _ => return None,
        };
        func[export].name = func[value].name.clone();
        self.exports.insert((value, construct, op), export);
        for index in 0..self.jumps[construct].len() {
            let jump = self.jumps[construct][index];
            if func[jump].op == op {
                let passed = self.passed_to(func, value, self.extents[jump].start)?;
                func[jump].args.push(passed);
            }
        }
        Some(export)
    }
}
