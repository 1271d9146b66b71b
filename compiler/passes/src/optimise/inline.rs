//! Inlines calls from the entry points down, so that the work is that of the code that results.
//!
//! A function that some call still needs gets its own calls inlined in turn; the rest are dropped.

use std::sync::Arc;

use lanescope_ir::{
    Access, Attributes, Function, Imm, Inst, InstFlags, MAX_NESTING, Module, Name, Op, Region, Space, Type,
    Value,
};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::copy::Copier;
use crate::edit::{Replacements, adopt_results, emit, map_regions, nesting, unplaced};

/// A function with several callers stays one if, with its own calls inlined, it is larger than this.
const MAX_SHARED_CALLEE: usize = 4096;
/// How many instructions inlining may add to a module beyond its own size.
const MAX_GROWTH: usize = 1 << 19;
/// How deep inlined code may lie, in constructs and calls, unless it has to be inlined. The rest of
/// the nesting limit is for later passes.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inlining {
    /// Only the calls that SPIR-V cannot make.
    Required,
    WithinBudget,
    /// Every call, or an error that names one.
    All,
}

pub fn inline(module: &mut Module, policy: Inlining) -> Result<bool, Diagnostic> {
    let originals = module.functions.clone();
    let callees = survey(module);
    let budget = MAX_GROWTH + callees.values().map(|callee| callee.size).sum::<usize>();
    let mut inliner = Inliner { callees, policy, budget, replacements: Replacements::default(), fault: None };
    // With no entry point, any function may be wanted.
    let is_library = module.entry_points.is_empty();
    let mut needed: FxHashSet<Name> =
        module.entry_points.iter().map(|entry| entry.function.clone()).collect();
    let mut changed = false;
    for (name, original) in originals.iter().rev() {
        if inliner.callees[name].is_leaf || (!is_library && !needed.contains(name)) {
            continue;
        }
        if original.walk().any(|inst| inliner.chosen(original, inst, 0).is_some()) {
            let func = Arc::make_mut(&mut module.functions[name]);
            inliner.replacements = Replacements::default();
            let body = std::mem::take(&mut func.body.insts);
            func.body.insts = inliner.insts(func, body, 0);
            changed = true;
        }
        needed.extend(module.functions[name].callees().cloned());
    }
    module.functions.retain(|name, _| is_library || needed.contains(name));
    inliner.fault.map_or(Ok(changed || module.functions.len() != originals.len()), Err)
}

struct Callee {
    func: Arc<Function>,
    size: usize,
    nesting: usize,
    is_leaf: bool,
    is_worthwhile: bool,
    /// Its size with the worthwhile calls inlined.
    full_size: usize,
}

fn survey(module: &Module) -> FxHashMap<Name, Callee> {
    let measure =
        |func| (Function::walk(func).count(), nesting(func, &func.body), Vec::from_iter(func.callees()));
    let measures: Vec<_> = module.functions.values().map(|func| measure(func.as_ref())).collect();
    let mut calls = FxHashMap::<&Name, usize>::default();
    for name in measures.iter().flat_map(|(.., called)| called) {
        *calls.entry(name).or_default() += 1;
    }
    let mut callees = FxHashMap::<Name, Callee>::default();
    for ((name, func), (size, nesting, called)) in module.functions.iter().zip(measures) {
        let inlined = called.iter().map(|&name| &callees[name]).filter(|callee| callee.is_worthwhile);
        let full_size = inlined.fold(size, |sum, callee| sum.saturating_add(callee.full_size));
        let is_cheap = calls.get(name) == Some(&1) || full_size <= MAX_SHARED_CALLEE;
        let is_worthwhile = func.attributes.contains(Attributes::INLINE)
            || (is_cheap && !func.attributes.contains(Attributes::NO_INLINE));
        let is_leaf = called.is_empty();
        callees.insert(
            name.clone(),
            Callee { func: func.clone(), size, nesting, is_leaf, is_worthwhile, full_size },
        );
    }
    callees
}

struct Inliner {
    callees: FxHashMap<Name, Callee>,
    policy: Inlining,
    /// How many more instructions may be copied.
    budget: usize,
    replacements: Replacements,
    fault: Option<Diagnostic>,
}

impl Inliner {
    /// The callee of a call that is to be inlined.
    fn chosen(&self, func: &Function, inst: Inst, depth: usize) -> Option<&Callee> {
        let Imm::Callee(name) = &func[inst].imm else { return None };
        let callee = &self.callees[name];
        // Half of the growth is set aside for the calls that have to be inlined.
        let fits = callee.size + MAX_GROWTH / 2 <= self.budget && depth + callee.nesting < MAX_DEPTH;
        let mut args = func[inst].args.iter().zip(&callee.func.body.params);
        (self.policy == Inlining::All
            || (self.policy == Inlining::WithinBudget && callee.is_worthwhile && fits)
            || args.any(|(&arg, &param)| !can_pass(func, arg, callee.func.ty(param))))
        .then_some(callee)
    }

    fn insts(&mut self, func: &mut Function, insts: Vec<Inst>, depth: usize) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            self.replacements.apply_to(&mut func[inst]);
            follow_descriptor(func, inst);
            let Some(callee) = self.chosen(func, inst, depth).filter(|_| self.fault.is_none()) else {
                map_regions(func, inst, |func, insts| self.insts(func, insts, depth + 1));
                out.push(inst);
                continue;
            };
            let (size, nesting, callee) = (callee.size, callee.nesting, callee.func.clone());
            if size > self.budget || depth + nesting >= MAX_NESTING {
                self.fault = Some(over_limit(func, inst, &callee.name));
                out.push(inst);
                continue;
            }
            self.budget -= size;
            self.call(func, inst, &callee, depth, &mut out);
        }
        out
    }

    fn call(
        &mut self,
        func: &mut Function,
        call: Inst,
        callee: &Function,
        depth: usize,
        out: &mut Vec<Inst>,
    ) {
        qualify_arguments(func, call, callee, out);
        let mut body = Region {
            params: Vec::new(),
            insts: Copier::for_call(func, call, callee).insts(func, &callee.body.insts),
        };
        let returns: Vec<_> = func.walk_region(&body).filter(|&inst| func[inst].op == Op::Return).collect();
        let results = func[call].results.clone();
        if let Some(last) = body.insts.pop_if(|last| returns == [*last]) {
            out.extend(self.insts(func, body.insts, depth + 1));
            self.replacements.apply_to(&mut func[last]);
            return self.replacements.insert_all(func, &results, &func[last].args.clone());
        }
        let block = unplaced(func, Op::Block, Imm::None, &[], func[call].loc);
        for inst in returns {
            (func[inst].op, func[inst].imm) = (Op::Break, Imm::Target(block));
        }
        body.insts = self.insts(func, body.insts, depth + 1);
        func[block].regions.push(body);
        adopt_results(func, block, &results);
        out.push(block);
    }
}

/// Keeps what a parameter asks of accesses, where its argument does not ask as much.
fn qualify_arguments(func: &mut Function, call: Inst, callee: &Function, out: &mut Vec<Inst>) {
    for (position, &param) in callee.body.params.iter().enumerate() {
        let (arg, asked) = (func[call].args[position], Access::declared_by(callee.decorations(param)));
        let is_lacking = |has: Access| has.join(asked) != has;
        if asked != Access::default() && func.ty(arg).as_pointer().is_some() && is_lacking(func.access(arg)) {
            func[call].args[position] =
                emit(func, call, out, |b| b.op_with(Op::DerefAccess, Imm::Access(asked), &[arg]));
        }
    }
}

fn over_limit(func: &Function, call: Inst, callee: &Name) -> Diagnostic {
    let limits = format!("{MAX_GROWTH} added instructions or {MAX_NESTING} levels of nesting");
    Diagnostic::error(
        Code::Limit,
        func[call].loc.span,
        format!("`{callee}` has to be inlined, which goes over the limit of {limits}"),
    )
}

/// Whether SPIR-V can pass a value as that parameter.
fn can_pass(func: &Function, arg: Value, param: &Type) -> bool {
    match func.ty(arg) {
        ty if ty != param => false,
        Type::Pointer(to) if to.space == Space::Handle => {
            let is_in_heap =
                func.as_global(func.root_pointer(arg)).is_some_and(|global| global.heap().is_some());
            !is_in_heap && !is_non_uniform(func, arg)
        }
        Type::Pointer(to) => to.space == Space::Function && func.root_pointer(arg) == arg,
        ty => !ty.is_handle(),
    }
}

fn is_non_uniform(func: &Function, descriptor: Value) -> bool {
    let is_flagged =
        |value| func.producer(value).is_some_and(|inst| inst.flags.contains(InstFlags::NON_UNIFORM));
    is_flagged(descriptor) || func.derefs(descriptor).any(|deref| deref.args.iter().copied().any(is_flagged))
}

/// Carries an argument's image format and non-uniformity on to what the callee derives from it.
fn follow_descriptor(func: &mut Function, inst: Inst) {
    let is_descriptor =
        |ty: &Type| ty.is_handle() || ty.as_pointer().is_some_and(|to| to.space.holds_handles());
    let data = &func[inst];
    let derives = matches!(data.op, Op::DerefIndex | Op::DerefTexel | Op::DerefAccess)
        || matches!(data.op, Op::LoadDeref | Op::SampledImage | Op::ImageOf);
    if !derives || !is_descriptor(func.ty(data.args[0])) {
        return;
    }
    let types: Vec<_> = data.args.iter().map(|&arg| func.ty(arg)).collect();
    let (result, ty) = (data.result(), data.op.result_type(&data.imm, &types, None));
    if data.args.iter().any(|&arg| is_descriptor(func.ty(arg)) && is_non_uniform(func, arg)) {
        func[inst].flags |= InstFlags::NON_UNIFORM;
    }
    if let Some(ty) = ty {
        func[result].ty = ty;
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::{Inlining, inline};
    use crate::testing::{assert_valid, functions, module};

    #[test]
    fn early_returns_become_breaks_and_sites_are_kept() {
        let input = "
            entry frag main = main
            fn pick(%c: bool) -> f32 {
              if %c { return 1.0 }
              return 2.0
            }
            fn outer(%c: bool) -> f32 {
              %x: f32 = call pick(%c)
              return %x
            }
            fn main() {
              %0: f32 = call outer(true)
              %1: f32 = ddx %0
              return
            }";
        let mut module = module(input);
        assert!(inline(&mut module, Inlining::WithinBudget).unwrap());
        expect![[r#"
            fn main() {
              %x: f32 = block {
                if true {
                  break 1.0
                }
                break 2.0
              }
              %0: f32 = ddx %x
              return
            }
        "#]]
        .assert_eq(&functions(&module));
        let main = &module.functions[0];
        let first_site = main[main.walk().nth(1).unwrap()].loc.inlined_at;
        let sites = std::iter::successors(first_site, |&site| main.call_sites[site].loc.inlined_at);
        assert_eq!(
            sites.map(|site| main.call_sites[site].callee.as_str()).collect::<Vec<_>>(),
            ["pick", "outer"]
        );
    }

    #[test]
    fn doubling_calls_stay_within_the_budget() {
        let twice = |n| format!("fn f{n}() {{\ncall f{0}()\ncall f{0}()\nreturn\n}}\n", n - 1);
        let calls: String = (1..=40).map(twice).collect();
        let original = module(&format!("entry frag main = f40\nfn f0() {{\ndemote\nreturn\n}}\n{calls}"));
        let mut module = original.clone();
        inline(&mut module, Inlining::WithinBudget).unwrap();
        assert_valid(&module);
        assert!(module.functions.values().map(|func| func.walk().count()).sum::<usize>() < 20_000);
        let fault = inline(&mut original.clone(), Inlining::All).unwrap_err();
        assert!(fault.message.contains("has to be inlined"), "{}", fault.message);
    }
}
