//! Reads the rules' notation, matches their left sides and builds their right sides.

use lanescope_ir::{
    Builder, Constant, Function, Imm, InstData, InstFlags, Op, Scalar, Traits, Type, Value, Values,
};
use smallvec::SmallVec;

pub(super) enum Pattern {
    /// By its place in the alphabet.
    Any(usize),
    Known(usize),
    Number(f64),
    Splat(Box<Pattern>),
    Apply(Op, Vec<Pattern>),
}

pub(super) type Bindings = [Option<Value>; 4];

pub(super) struct Rule {
    pub from: Pattern,
    pub to: Pattern,
    pub is_exact: bool,
}

impl Rule {
    pub(super) fn parse(text: &str, is_exact: bool) -> Rule {
        let (mut from, mut to) = text.split_once(" => ").expect("a rule has two sides");
        Rule { from: Pattern::parse(&mut from), to: Pattern::parse(&mut to), is_exact }
    }

    /// What the rule makes of a value, if it applies.
    pub(super) fn apply(&self, builder: &mut Builder<'_>, value: Value) -> Option<Value> {
        let func = &*builder.func;
        let bindings =
            self.matches(func, builder.flags & InstFlags::ANY_RELAXED, &self.from, value, [None; 4])?;
        let ty = func.ty(value).clone();
        (self.to.ty(func, &bindings, &ty)? == ty).then(|| self.to.build(builder, &bindings, &ty))
    }

    fn matches(
        &self,
        func: &Function,
        relaxed: InstFlags,
        pattern: &Pattern,
        value: Value,
        mut bound: Bindings,
    ) -> Option<Bindings> {
        match pattern {
            Pattern::Known(_) if !func.as_constant(value)?.is_known() => None,
            Pattern::Any(name) | Pattern::Known(name) => {
                (*bound[*name].get_or_insert(value) == value).then_some(bound)
            }
            Pattern::Number(number) => {
                let bits = func.as_constant(value)?.as_splat()?;
                (bits == encode(func.ty(value).scalar()?, *number)?).then_some(bound)
            }
            Pattern::Splat(scalar) => {
                let parts = &func.producer(value).filter(|inst| inst.op == Op::Construct)?.args;
                let is_splat =
                    parts.len() == func.ty(value).components() && parts.iter().all(|&part| part == parts[0]);
                is_splat.then(|| self.matches(func, relaxed, scalar, parts[0], bound))?
            }
            Pattern::Apply(op, operands) => {
                // What the right side makes has the precision of the root, which must be enough for all.
                let may_change = |inst: &InstData| {
                    (self.is_exact || !inst.flags.contains(InstFlags::PRECISE))
                        && inst.flags.contains(relaxed)
                        && func.is_predictable(inst.op, &inst.args, func.ty(value))
                };
                let inst = func.producer(value).filter(|inst| inst.op == *op && may_change(inst))?;
                let in_order = |order: [usize; 3]| {
                    let mut pairs = operands.iter().zip(order);
                    pairs.try_fold(bound, |bound, (operand, at)| {
                        self.matches(func, relaxed, operand, inst.args[at], bound)
                    })
                };
                in_order([0, 1, 2])
                    .or_else(|| op.traits().contains(Traits::COMMUTATIVE).then(|| in_order([1, 0, 2]))?)
            }
        }
    }
}

/// A boolean is 0 or -1, and an integer is whole.
fn encode(scalar: Scalar, number: f64) -> Option<u64> {
    if scalar.is_float() {
        return Some(scalar.encode_float(number));
    }
    (number.fract() == 0.0 && !(scalar.is_bool() && number > 0.0))
        .then(|| number as i64 as u64 & scalar.mask())
}

impl Pattern {
    /// Takes one pattern off the front of `text`.
    fn parse(text: &mut &str) -> Pattern {
        let word;
        (word, *text) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
        let mut operands = Vec::new();
        if text.starts_with('(') {
            while let Some(rest) = text.strip_prefix('(').or_else(|| text.strip_prefix(", ")) {
                *text = rest;
                operands.push(Pattern::parse(text));
            }
            *text = text.strip_prefix(')').expect("operands end in a parenthesis");
        }
        match (word.as_bytes(), word.parse()) {
            (_, Ok(number)) => Pattern::Number(number),
            ([name], _) => Pattern::Any((name - b'a').into()),
            ([b'#', name], _) => Pattern::Known((name - b'a').into()),
            (b"splat", _) => Pattern::Splat(Box::new(operands.remove(0))),
            _ => Pattern::Apply(Op::from_name(word).expect("a rule names opcodes"), operands),
        }
    }

    /// The type of a right side, if it is well typed.
    fn ty(&self, func: &Function, bindings: &Bindings, result: &Type) -> Option<Type> {
        match self {
            Pattern::Any(name) | Pattern::Known(name) => Some(func.ty(bindings[*name]?).clone()),
            Pattern::Number(number) => encode(result.scalar()?, *number).map(|_| result.clone()),
            Pattern::Splat(_) => None,
            Pattern::Apply(op, operands) => {
                let types = operands.iter().map(|operand| operand.ty(func, bindings, result));
                let types: SmallVec<[_; 3]> = types.collect::<Option<_>>()?;
                op.result_type(&Imm::None, &types.iter().collect::<SmallVec<[_; 3]>>(), Some(result))
            }
        }
    }

    fn build(&self, builder: &mut Builder<'_>, bindings: &Bindings, result: &Type) -> Value {
        let built = match self {
            Pattern::Any(name) | Pattern::Known(name) => bindings[*name],
            Pattern::Number(number) => {
                let bits = result.scalar().and_then(|scalar| encode(scalar, *number));
                bits.map(|bits| builder.constant(Constant::splat(result, bits)))
            }
            Pattern::Splat(_) => None,
            Pattern::Apply(op, operands) => self.ty(builder.func, bindings, result).map(|ty| {
                let args: Values =
                    operands.iter().map(|operand| operand.build(builder, bindings, result)).collect();
                builder.typed(*op, Imm::None, &args, &ty)
            }),
        };
        built.expect("the right side is well typed")
    }
}
