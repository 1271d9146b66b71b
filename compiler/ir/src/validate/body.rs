//! The rules for a function's tree: scope, terminators, constructs and jumps.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::declaration::{self, Types};
use super::{Check, operands, require};
use crate::function::{Function, InstData, Region, Value, ValueDef};
use crate::immediate::{Case, Imm, Inst};
use crate::op::Op;
use crate::types::Type;

/// How deep constructs may nest, which is as deep as SPIR-V allows.
pub const MAX_NESTING: usize = 1023;

pub(super) fn check(func: &Function) -> Result<(), Diagnostic> {
    let mut checker = Checker {
        func,
        types: Types::default(),
        at: func.span,
        placed: EntitySet::new(),
        defined: EntitySet::new(),
        visible: SecondaryMap::new(),
        open_region: SecondaryMap::new(),
        depth: 0,
    };
    checker.function().map_err(|rule| Diagnostic::error(Code::InvalidIr, checker.at, rule))
}

struct Checker<'f> {
    func: &'f Function,
    types: Types,
    /// What is being checked.
    at: Span,
    placed: EntitySet<Inst>,
    defined: EntitySet<Value>,
    visible: SecondaryMap<Value, bool>,
    /// For each enclosing construct, which of its regions the walk is in.
    open_region: SecondaryMap<Inst, Option<usize>>,
    depth: usize,
}

impl Checker<'_> {
    fn function(&mut self) -> Check {
        let func = self.func;
        if func.result != Type::Void {
            self.types.plain_value(&func.result)?;
        }
        for &param in &func.body.params {
            self.define(param, &ValueDef::Param(None))?;
            self.types.parameter(func.ty(param))?;
        }
        self.region(&func.body, None)
    }

    fn define(&mut self, value: Value, def: &ValueDef) -> Check {
        let is_its_own = self.func.values.get(value).is_some_and(|data| data.def == *def);
        require(is_its_own && self.defined.insert(value), "a value is recorded as defined elsewhere")?;
        self.visible[value] = true;
        Ok(())
    }

    fn hide(&mut self, values: &[Value]) {
        for &value in values {
            self.visible[value] = false;
        }
    }

    fn region(&mut self, region: &Region, parent: Option<Inst>) -> Check {
        let func = self.func;
        require(!region.insts.is_empty(), "a region must end in a terminator")?;
        for (position, &inst) in region.insts.iter().enumerate() {
            require(func.insts.is_valid(inst) && self.placed.insert(inst), "an instruction is placed twice")?;
            self.at = func[inst].loc.span;
            require(
                func[inst].op.is_terminator() == (position + 1 == region.insts.len()),
                "a region must end in a terminator, and have none before that",
            )?;
            self.inst(inst, parent)?;
        }
        for &inst in &region.insts {
            self.hide(&func[inst].results);
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst, parent: Option<Inst>) -> Check {
        let func = self.func;
        let data = &func[inst];
        data.args.iter().try_for_each(|&arg| self.operand(arg))?;
        require(data.loc.inlined_at.is_none_or(|site| func.call_sites.is_valid(site)), "no such call site")?;
        require(data.op.takes(&data.imm), "the immediate does not fit the opcode")?;
        if data.op.is_construct() {
            self.construct(inst)?;
        } else {
            require(data.regions.is_empty(), "only a construct has regions")?;
            require(
                data.results.len() <= usize::from(!data.op.is_terminator()),
                "there are too many results",
            )?;
        }
        for &result in &data.results {
            self.define(result, &ValueDef::Result(inst))?;
            match data.op {
                Op::Variable | Op::DerefCast => self.types.parameter(func.ty(result))?,
                op if op.is_construct() || op == Op::Call => self.types.plain_value(func.ty(result))?,
                Op::Opaque => self.types.parameter(func.ty(result))?,
                _ => self.types.value(func.ty(result))?,
            }
        }
        match data.op {
            op if op.is_construct() => Ok(()),
            Op::OpaqueExit => operands::check(func, data),
            op if op.is_terminator() => self.terminator(data, parent),
            _ => operands::check(func, data),
        }
    }

    fn operand(&mut self, value: Value) -> Check {
        let data = self.func.values.get(value).ok_or("an operand is not a value of this function")?;
        if self.visible[value] {
            return Ok(());
        }
        match (&data.def, self.func.as_constant(value)) {
            (_, Some(constant)) => {
                require(*constant.ty() == data.ty, "a constant is recorded with another type")?;
                self.types.plain_value(&data.ty)?;
                declaration::constant(constant)?;
            }
            (ValueDef::Global(global), _) => {
                let is_its_pointer = data.ty == Type::pointer(global.space, global.ty.clone());
                require(is_its_pointer, "a global is recorded with another type")?;
                self.types.global(global)?;
            }
            _ => return Err("an operand is not in scope here".into()),
        }
        self.visible[value] = true;
        Ok(())
    }

    fn construct(&mut self, inst: Inst) -> Check {
        let data = &self.func[inst];
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("constructs nest deeper than the limit of {MAX_NESTING}"));
        }
        let values = data.regions.iter().flat_map(|region| &region.params).chain(&data.results);
        require(values.into_iter().all(|&value| self.func.values.is_valid(value)), "no such value")?;
        self.outline(data)?;
        for (index, region) in data.regions.iter().enumerate() {
            self.at = data.loc.span;
            for &param in &region.params {
                self.define(param, &ValueDef::Param(Some(inst)))?;
                self.types.plain_value(self.func.ty(param))?;
            }
            self.open_region[inst] = Some(index);
            self.region(region, Some(inst))?;
            if data.op != Op::Loop {
                self.hide(&region.params);
            }
        }
        data.regions.iter().for_each(|region| self.hide(&region.params));
        self.open_region[inst] = None;
        self.depth -= 1;
        self.at = data.loc.span;
        Ok(())
    }

    /// A construct's operands, and the number and parameters of its regions.
    fn outline(&self, data: &InstData) -> Check {
        let func = self.func;
        let has_no_params = data.regions.iter().all(|region| region.params.is_empty());
        match (data.op, &data.imm, &data.args[..], &data.regions[..]) {
            (Op::If, _, &[condition], [_, _]) if has_no_params => {
                require(*func.ty(condition) == Type::BOOL, "the condition of an `if` is a `bool`")
            }
            (Op::Block, _, [], [_]) if has_no_params => Ok(()),
            (Op::Loop, _, args, [body, _]) => self.passes(args, &body.params),
            (Op::Switch, Imm::Cases(cases, _), [selector, args @ ..], regions)
                if cases.len() == regions.len() =>
            {
                check_cases(func.ty(*selector), cases)?;
                regions.iter().try_for_each(|region| self.passes(args, &region.params))
            }
            _ => Err(format!("this `{}` has the wrong operands, regions or parameters", data.op.name())),
        }
    }

    fn terminator(&self, data: &InstData, parent: Option<Inst>) -> Check {
        let func = self.func;
        let Some(target) = data.imm.target() else {
            let expected = Some(&func.result).filter(|ty| data.op == Op::Return && **ty != Type::Void);
            let given = data.args.iter().map(|&arg| func.ty(arg));
            return require(given.eq(expected), "the operands do not fit the function's result");
        };
        let region = self.open_region[target].ok_or("a jump must name a construct around it")?;
        let (construct, is_direct) = (&func[target], parent == Some(target));
        let receivers = match (data.op, construct.op) {
            (Op::Break, _) => &construct.results[..],
            (Op::Continue, Op::Loop) if region == 0 => &construct.regions[1].params,
            (Op::Repeat, Op::Loop) if region == 1 && is_direct => &construct.regions[0].params,
            (Op::Fallthrough, Op::Switch) if region + 1 < construct.regions.len() && is_direct => {
                &construct.regions[region + 1].params
            }
            (Op::Continue, _) => return Err("`continue` belongs in the body of a loop".into()),
            (Op::Repeat, _) => return Err("`repeat` belongs at the end of a continue region".into()),
            _ => return Err("`fallthrough` belongs at the end of a case that another follows".into()),
        };
        self.passes(&data.args, receivers)
    }

    fn passes(&self, args: &[Value], receivers: &[Value]) -> Check {
        let ty = |&value: &Value| self.func.ty(value);
        require(
            args.iter().map(ty).eq(receivers.iter().map(ty)),
            "the values passed do not fit the results or parameters that take them",
        )
    }
}

fn check_cases(selector: &Type, cases: &[Case]) -> Check {
    let scalar = selector.scalar().filter(|scalar| scalar.is_int() && selector.components() == 1);
    let mask = scalar.ok_or("a selector is one integer")?.mask();
    require(cases.iter().filter(|case| case.is_default).count() == 1, "a `switch` has exactly one default")?;
    require(cases.iter().all(|case| case.is_default || !case.values.is_empty()), "a case needs a value")?;
    let mut seen = FxHashSet::default();
    let distinct =
        cases.iter().flat_map(|case| &case.values).all(|&value| value <= mask && seen.insert(value));
    require(distinct, "the values of cases must differ, and fit the selector")
}
