//! Copies instructions, from another function or from an earlier state of the same one.

use lanescope_ir::{
    CallSite, CallSiteId, Function, Imm, Inst, InstData, Loc, Region, Value, ValueData, ValueDef, Values,
};
use rustc_hash::FxHashMap;

pub(crate) struct Copier<'s> {
    source: &'s Function,
    /// The call that the copy replaces, if the source is another function.
    site: Option<CallSiteId>,
    values: FxHashMap<Value, Value>,
    constructs: FxHashMap<Inst, Inst>,
    sites: FxHashMap<CallSiteId, CallSiteId>,
}

impl<'s> Copier<'s> {
    /// Within one function: what the copied code refers to outside itself stays as it is.
    pub(crate) fn within(source: &'s Function) -> Self {
        let (values, constructs, sites) = Default::default();
        Copier { source, site: None, values, constructs, sites }
    }

    /// For the body of `callee`, in place of a call in `func`.
    pub(crate) fn for_call(func: &mut Function, call: Inst, callee: &'s Function) -> Self {
        let site = func.call_sites.push(CallSite { callee: callee.name.clone(), loc: func[call].loc });
        let mut copier = Copier { site: Some(site), ..Copier::within(callee) };
        copier.bind(&callee.body.params, &func[call].args);
        copier
    }

    pub(crate) fn bind(&mut self, originals: &[Value], copies: &[Value]) {
        self.values.extend(originals.iter().copied().zip(copies.iter().copied()));
    }

    pub(crate) fn insts(&mut self, func: &mut Function, insts: &[Inst]) -> Vec<Inst> {
        insts.iter().map(|&inst| self.inst(func, inst)).collect()
    }

    fn inst(&mut self, func: &mut Function, original: Inst) -> Inst {
        let data = &self.source[original];
        let imm = match data.imm.target().and_then(|target| self.constructs.get(&target)) {
            Some(&target) => Imm::Target(target),
            None => data.imm.clone(),
        };
        let args = data.args.iter().map(|&arg| self.value(func, arg)).collect();
        let (loc, results, regions) = (self.loc(func, data.loc), Values::new(), Vec::new());
        let copy =
            func.insts.push(InstData { op: data.op, imm, args, results, regions, flags: data.flags, loc });
        if data.op.is_construct() {
            self.constructs.insert(original, copy);
        }
        for region in &data.regions {
            let params = self.define(func, &region.params, &ValueDef::Param(Some(copy))).to_vec();
            let insts = self.insts(func, &region.insts);
            func[copy].regions.push(Region { params, insts });
        }
        func[copy].results = self.define(func, &data.results, &ValueDef::Result(copy));
        copy
    }

    fn define(&mut self, func: &mut Function, originals: &[Value], def: &ValueDef) -> Values {
        let copy = |&original: &Value| {
            let copy = func.values.push(ValueData { def: def.clone(), ..self.source[original].clone() });
            if self.source.ty(original).as_pointer().is_some() {
                func.decorate(copy, self.source.decorations(original).clone());
            }
            copy
        };
        let copies: Values = originals.iter().map(copy).collect();
        self.bind(originals, &copies);
        copies
    }

    fn value(&mut self, func: &mut Function, value: Value) -> Value {
        *self.values.entry(value).or_insert_with(|| {
            match (self.source.as_constant(value), self.source.as_global(value)) {
                _ if self.site.is_none() => value,
                (Some(constant), _) => func.constant(constant.clone()),
                (_, global) => func.global(global.expect("a value is defined before its uses")),
            }
        })
    }

    fn loc(&mut self, func: &mut Function, loc: Loc) -> Loc {
        let inlined_at = match (self.site, loc.inlined_at) {
            (Some(_), Some(inner)) => Some(self.inner_site(func, inner)),
            (outer, inner) => outer.or(inner),
        };
        Loc { inlined_at, ..loc }
    }

    fn inner_site(&mut self, func: &mut Function, site: CallSiteId) -> CallSiteId {
        if let Some(&copy) = self.sites.get(&site) {
            return copy;
        }
        let CallSite { callee, loc } = self.source.call_sites[site].clone();
        let loc = self.loc(func, loc);
        *self.sites.entry(site).or_insert(func.call_sites.push(CallSite { callee, loc }))
    }
}
