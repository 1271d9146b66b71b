//! Parses a function. Whether its instructions make sense is for the validator to say.

use rustc_hash::FxHashMap;

use super::cursor::{Key, Parsed};
use super::notation::{FLAGS, meaning_of};
use super::parse_immediate;
use super::parse_type::{Extent, Parser};
use super::print_body::Surroundings;
use crate::function::{Attributes, Function, InstData, InstFlags, Loc, Region, Value, ValueDef, Values};
use crate::immediate::{Case, Imm, Inst};
use crate::op::Op;
use crate::types::{Scalar, Type};
use crate::validate::MAX_NESTING;

/// Parses what follows `fn`.
pub(super) fn function(parser: &mut Parser<'_>) -> Parsed<Function> {
    let start = parser.cursor.position();
    let mut func = Function::new(parser.cursor.symbol()?, Type::Void);
    func.span = parser.cursor.span_from(start);
    let mut body =
        Body { parser, func, values: FxHashMap::default(), labels: FxHashMap::default(), depth: 0 };
    let params = body.parameters(None)?;
    if body.parser.cursor.eat("->") {
        body.func.result = body.parser.ty()?;
        body.func.result_decorations = body.parser.decorations()?;
    }
    while let Some(attribute) = Attributes::from_name(&body.parser.cursor.peek_word().to_ascii_uppercase()) {
        body.eat(body.parser.cursor.peek_word());
        body.func.attributes |= attribute;
    }
    body.func.body = body.region(params, Surroundings::default())?;
    Ok(body.func)
}

struct Body<'p, 't> {
    parser: &'p mut Parser<'t>,
    func: Function,
    values: FxHashMap<Key, Value>,
    labels: FxHashMap<Key, Inst>,
    depth: usize,
}

impl Body<'_, '_> {
    fn eat(&mut self, token: &str) -> bool {
        self.parser.cursor.eat(token)
    }

    /// `%name: type`
    fn definition(&mut self, def: ValueDef) -> Parsed<Value> {
        let cursor = &mut self.parser.cursor;
        let start = cursor.position();
        cursor.expect("%")?;
        let key = cursor.key()?;
        if self.values.contains_key(&key) {
            return cursor.error_from(start, "this function already has a value of this name");
        }
        cursor.expect(":")?;
        self.parser.extent = Extent::default();
        let value = self.func.new_value(self.parser.ty()?, def);
        self.func[value].name.clone_from(&key.name);
        self.func.decorate(value, self.parser.decorations()?);
        self.values.insert(key, value);
        Ok(value)
    }

    /// Items between parentheses, if there are any.
    fn parenthesised<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.eat("(") {
            while !self.eat(")") {
                if !items.is_empty() {
                    self.parser.cursor.expect(",")?;
                }
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    fn parameters(&mut self, construct: Option<Inst>) -> Parsed<Vec<Value>> {
        self.parenthesised(|body| body.definition(ValueDef::Param(construct)))
    }

    fn operand(&mut self) -> Parsed<Value> {
        let start = self.parser.cursor.position();
        let found = if self.eat("%") {
            self.values.get(&self.parser.cursor.key()?).copied()
        } else if self.eat("@") {
            self.parser.globals.get(&self.parser.cursor.symbol()?).map(|global| self.func.global(global))
        } else {
            self.parser.extent = Extent::default();
            Some(self.func.constant(self.parser.constant(None)?))
        };
        found.map_or_else(
            || self.parser.cursor.error_from(start, "nothing of this name is declared above"),
            Ok,
        )
    }

    /// The operands on the rest of the line, of which the last may be a path.
    fn operands(&mut self, inst: Inst) -> Parsed<()> {
        let mut goes_on = self.parser.cursor.line_goes_on() && !self.parser.cursor.sees("{");
        while goes_on {
            if self.parser.cursor.sees(".") && self.func[inst].imm == Imm::None {
                let whole = self.func[inst].args.first().map(|&first| self.func.ty(first));
                self.func[inst].imm = parse_immediate::path(&mut self.parser.cursor, whole)?;
                break;
            }
            let operand = self.operand()?;
            self.func[inst].args.push(operand);
            goes_on = self.eat(",");
        }
        Ok(())
    }

    fn new_inst(&mut self, op: Op, imm: Imm, args: &[Value], loc: Loc) -> Inst {
        let (results, flags) = (Values::new(), InstFlags::empty());
        self.func.insts.push(InstData {
            op,
            imm,
            args: args.into(),
            results,
            regions: Vec::new(),
            flags,
            loc,
        })
    }

    fn implied_jump(&mut self, op: Op, construct: Inst, args: &[Value]) -> Inst {
        self.new_inst(op, Imm::Target(construct), args, self.func[construct].loc)
    }

    fn region(&mut self, params: Vec<Value>, around: Surroundings) -> Parsed<Region> {
        if self.depth > MAX_NESTING {
            let message = format!("constructs nest deeper than the limit of {MAX_NESTING}");
            return self.parser.cursor.error_from(self.parser.cursor.position(), message);
        }
        self.parser.cursor.expect("{")?;
        self.depth += 1;
        let mut insts = Vec::new();
        while !self.eat("}") {
            insts.push(self.inst(around)?);
        }
        self.depth -= 1;
        let is_open = !insts.last().is_some_and(|&last| self.func[last].op.is_terminator());
        if let Some(branch) = around.parent.filter(|&parent| is_open && self.func[parent].op == Op::If) {
            insts.push(self.implied_jump(Op::Break, branch, &[]));
        }
        Ok(Region { params, insts })
    }

    fn inst(&mut self, around: Surroundings) -> Parsed<Inst> {
        let start = self.parser.cursor.position();
        let inst = self.new_inst(Op::Unreachable, Imm::None, &[], Loc::default());
        let params = self.head(inst, around)?;
        self.func[inst].loc.span = self.parser.cursor.span_from(start);
        let op = self.func[inst].op;
        let inside = around.inside(inst, op);
        self.func[inst].regions = match op {
            Op::If => self.arms(inst, inside)?,
            Op::Loop => self.turns(inst, params, inside)?,
            Op::Switch => self.cases(inst, inside)?,
            Op::Block => vec![self.region(params, inside)?],
            _ => Vec::new(),
        };
        Ok(inst)
    }

    /// All of an instruction but its regions. Gives the parameters that a loop declares.
    fn head(&mut self, inst: Inst, around: Surroundings) -> Parsed<Vec<Value>> {
        while self.parser.cursor.sees("%") {
            let result = self.definition(ValueDef::Result(inst))?;
            self.func[inst].results.push(result);
            if !self.eat(",") {
                self.parser.cursor.expect("=")?;
                break;
            }
        }
        let (cursor, data) = (&mut self.parser.cursor, &mut self.func[inst]);
        while let Some(flag) = meaning_of(FLAGS, cursor.peek_word()) {
            cursor.eat(cursor.peek_word());
            data.flags |= flag;
        }
        let (start, is_yield) = (cursor.position(), cursor.eat("yield"));
        let op = if is_yield { Op::Break } else { cursor.word("an instruction", Op::from_name)? };
        (data.op, data.imm) = (op, parse_immediate::bracketed(cursor, op)?);
        match op {
            Op::Break | Op::Continue | Op::Repeat | Op::Fallthrough => {
                let target = match around.parent {
                    parent if is_yield => parent.filter(|&parent| self.func[parent].op == Op::If),
                    _ if self.eat("^") => self.labels.get(&self.parser.cursor.key()?).copied(),
                    _ => around.implied_target(op),
                };
                let Some(target) = target else {
                    return self.parser.cursor.error_from(start, "no construct around this jump fits it");
                };
                self.func[inst].imm = Imm::Target(target);
            }
            Op::Call => {
                data.imm = Imm::Callee(cursor.symbol()?);
                self.func[inst].args = self.parenthesised(Self::operand)?.into();
                return Ok(Vec::new());
            }
            _ if op.is_construct() && cursor.eat("^") => _ = self.labels.insert(cursor.key()?, inst),
            _ => {}
        }
        if op != Op::Loop {
            return self.operands(inst).map(|()| Vec::new());
        }
        self.parenthesised(|body| {
            let param = body.definition(ValueDef::Param(Some(inst)))?;
            body.parser.cursor.expect("=")?;
            let first = body.operand()?;
            body.func[inst].args.push(first);
            Ok(param)
        })
    }

    fn arms(&mut self, inst: Inst, inside: Surroundings) -> Parsed<Vec<Region>> {
        let then = self.region(Vec::new(), inside)?;
        let otherwise = if self.eat("else") {
            self.region(Vec::new(), inside)?
        } else {
            Region { params: Vec::new(), insts: vec![self.implied_jump(Op::Break, inst, &[])] }
        };
        Ok(vec![then, otherwise])
    }

    fn turns(&mut self, inst: Inst, params: Vec<Value>, inside: Surroundings) -> Parsed<Vec<Region>> {
        let body = self.region(params, inside)?;
        // On a line of its own, `continue` is a jump.
        let next = if self.parser.cursor.line_goes_on() && self.eat("continue") {
            let params = self.parameters(Some(inst))?;
            self.region(params, inside)?
        } else {
            let like = |&param: &Value| {
                self.func.new_value(self.func.ty(param).clone(), ValueDef::Param(Some(inst)))
            };
            let params: Vec<_> = body.params.iter().map(like).collect();
            Region { insts: vec![self.implied_jump(Op::Repeat, inst, &params)], params }
        };
        Ok(vec![body, next])
    }

    fn cases(&mut self, inst: Inst, inside: Surroundings) -> Parsed<Vec<Region>> {
        let selector = self.func[inst].args.first().and_then(|&selector| self.func.ty(selector).scalar());
        let (mut cases, mut regions) = (Vec::new(), Vec::new());
        self.parser.cursor.expect("{")?;
        while !self.eat("}") {
            self.parser.cursor.expect("case")?;
            let labels = self.parser.list(|parser| {
                if parser.cursor.eat("default") {
                    Ok(None)
                } else {
                    parser.literal(selector.unwrap_or(Scalar::I64)).map(Some)
                }
            })?;
            cases.push(Case {
                is_default: labels.contains(&None),
                values: labels.into_iter().flatten().collect(),
            });
            let params = self.parameters(Some(inst))?;
            regions.push(self.region(params, inside)?);
        }
        self.func[inst].imm = Imm::Cases(cases.into(), self.func[inst].imm.hints().of_branch());
        Ok(regions)
    }
}
