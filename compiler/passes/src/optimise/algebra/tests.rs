use lanescope_ir::{Builder, Constant, Function, Imm, Op, Scalar, Type, Value, evaluate};

use super::RULES;
use super::pattern::{Pattern, Rule};

const TYPES: [Type; 5] = [
    Type::BOOL,
    Type::I32,
    Type::F32,
    Type::Vector(Scalar::F32, 2),
    Type::Matrix { scalar: Scalar::F32, columns: 2, rows: 2 },
];

/// Builds a left side out of parameters, with types and constants picked by `random`.
struct Instance<'f> {
    builder: Builder<'f>,
    letters: [Option<Value>; 4],
    random: u64,
    is_exact: bool,
}

impl Instance<'_> {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.random >> 33) as usize % choices.len()].clone()
    }

    fn constant(&mut self, ty: &Type) -> Constant {
        let floats = [0.25, 1.0, 3.0, 7.5, -2.5, 0.0, -0.0, f64::INFINITY, f64::NAN, 1e-42];
        let floats =
            floats[..if self.is_exact { 10 } else { 4 }].iter().map(|&x| Scalar::F32.encode_float(x));
        let ints = vec![0, 1, 2, 7, 0x7fff_ffff, 0x8000_0000, u64::MAX];
        let choices = if ty.scalar().unwrap().is_float() { floats.collect() } else { ints };
        Constant::from_components(ty, (0..ty.components()).map(|_| self.pick(&choices)).collect::<Vec<_>>())
    }

    fn build(&mut self, pattern: &Pattern, usual: &Type) -> Option<Value> {
        let other = self.pick(&TYPES);
        let ty = self.pick(&[usual, usual, &other]).clone();
        let (op, args) = match pattern {
            Pattern::Any(name) => {
                return Some(*self.letters[*name].get_or_insert_with(|| self.builder.func.add_param(ty)));
            }
            Pattern::Known(_) => {
                let constant = self.constant(&ty);
                return Some(self.builder.constant(constant));
            }
            Pattern::Number(n) if ty.scalar()?.is_float() => {
                return Some(self.builder.constant(Constant::float(&ty, *n)));
            }
            Pattern::Number(n) => return Some(self.builder.constant(Constant::splat(&ty, *n as i64 as u64))),
            Pattern::Splat(scalar) => (Op::Construct, vec![self.build(scalar, &Type::F32)?; 2]),
            Pattern::Apply(op, args) => {
                (*op, args.iter().map(|arg| self.build(arg, usual)).collect::<Option<_>>()?)
            }
        };
        let types: Vec<_> = args.iter().map(|&arg| self.builder.ty(arg)).collect();
        let ty = op.result_type(&Imm::None, &types, Some(&ty))?;
        Some(self.builder.typed(op, Imm::None, &args, &ty))
    }
}

fn run(func: &Function, value: Value, params: &[Constant]) -> Constant {
    if let Some(inst) = func.producer(value) {
        let args: Vec<_> = inst.args.iter().map(|&arg| run(func, arg, params)).collect();
        return evaluate(inst.op, &inst.imm, &args.iter().collect::<Vec<_>>(), func.ty(value)).unwrap();
    }
    let param = || &params[func.body.params.iter().position(|&param| param == value).unwrap()];
    func.as_constant(value).unwrap_or_else(param).clone()
}

fn agree(rule: &Rule, before: &Constant, after: &Constant) -> bool {
    let scalar = before.ty().scalar().unwrap();
    before.components().unwrap().iter().zip(after.components().unwrap()).all(|(&a, &b)| {
        let (x, y) = (scalar.decode_float(a), scalar.decode_float(b));
        a == b
            || (scalar.is_float() && ((x.is_nan() && y.is_nan()) || (!rule.is_exact && (x - y).abs() < 1e-5)))
    })
}

#[test]
fn every_rule_applies_somewhere_and_keeps_the_value() {
    for (op, rules) in Op::ALL.iter().zip(RULES.iter()) {
        for (number, rule) in rules.iter().enumerate() {
            let try_seed = |random: &u64| -> Option<()> {
                let mut func = Function::new("f".into(), Type::Void);
                let builder = Builder::new(&mut func);
                let mut instance =
                    Instance { builder, letters: [None; 4], random: *random, is_exact: rule.is_exact };
                let before = instance.build(&rule.from, &TYPES[*random as usize % TYPES.len()])?;
                let after = rule.apply(&mut instance.builder, before)?;
                for _ in 0..16 {
                    let params = instance.builder.func.body.params.clone();
                    let params: Vec<_> =
                        params.iter().map(|&p| instance.constant(&instance.builder.ty(p).clone())).collect();
                    let [x, y] = [before, after].map(|value| run(instance.builder.func, value, &params));
                    assert!(
                        agree(rule, &x, &y),
                        "rule {number} for {op:?} gives {y}, not {x}, for {params:?}"
                    );
                }
                Some(())
            };
            let applications = (0..5000).filter(|seed| try_seed(seed).is_some()).take(12).count();
            assert!(applications > 0, "rule {number} for {op:?} never applies");
        }
    }
}
