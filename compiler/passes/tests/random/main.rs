//! Random modules must compute the same after the pipeline as before it.

mod generate;

use std::collections::HashMap;

use lanescope_ir::text::parse;
use lanescope_ir::{Constant, Function, Imm, Inst, Module, Name, Op, Region, Type, Value, evaluate};
use lanescope_passes::pipeline::{Options, run};

const SEEDS: u64 = 20;

#[derive(Clone)]
enum Datum {
    Constant(Constant),
    /// A cell of memory, and a path into it.
    Pointer(usize, Vec<u32>),
}

/// A terminator, with its target and operands.
type Exit = (Op, Option<Inst>, Vec<Datum>);
type Frame = HashMap<Value, Datum>;

/// Runs one invocation, of just what the generator makes. What is undefined is zero.
struct Machine<'m> {
    module: &'m Module,
    cells: Vec<Constant>,
    globals: HashMap<Name, usize>,
}

impl Machine<'_> {
    fn allocate(&mut self, contents: Constant) -> usize {
        self.cells.push(contents);
        self.cells.len() - 1
    }

    fn operand(&mut self, func: &Function, frame: &Frame, value: Value) -> Datum {
        if let Some(global) = func.as_global(value) {
            if !self.globals.contains_key(&global.name) {
                let cell = self.allocate(global.initializer.clone().unwrap_or(Constant::zero(&global.ty)));
                self.globals.insert(global.name.clone(), cell);
            }
            return Datum::Pointer(self.globals[&global.name], Vec::new());
        }
        match func.as_constant(value) {
            Some(constant) if constant.is_undefined() => Datum::Constant(Constant::zero(constant.ty())),
            Some(constant) => Datum::Constant(constant.clone()),
            None => frame[&value].clone(),
        }
    }

    fn call(&mut self, name: &str, args: Vec<Datum>) -> Vec<Datum> {
        let func = &self.module.functions[name];
        self.region(func, &mut Frame::new(), &func.body, args).2
    }

    fn region(&mut self, func: &Function, frame: &mut Frame, region: &Region, args: Vec<Datum>) -> Exit {
        frame.extend(region.params.iter().copied().zip(args));
        for &inst in &region.insts {
            let data = &func[inst];
            let args: Vec<_> = data.args.iter().map(|&arg| self.operand(func, frame, arg)).collect();
            let results = match (data.op, &data.imm) {
                (Op::Unreachable, _) => panic!("reached `unreachable`"),
                (op, imm) if op.is_terminator() => return (op, imm.target(), args),
                (op, _) if op.is_construct() => match self.construct(func, frame, inst, args) {
                    (Op::Break, target, results) if target == Some(inst) => results,
                    exit => return exit,
                },
                (_, Imm::Callee(name)) => self.call(name, args),
                (op, imm) => {
                    let ty = data.results.first().map_or(&Type::Void, |&result| func.ty(result));
                    self.simple(op, imm, &args, ty).into_iter().collect()
                }
            };
            frame.extend(data.results.iter().copied().zip(results));
        }
        unreachable!("a region ends in a terminator")
    }

    fn construct(&mut self, func: &Function, frame: &mut Frame, inst: Inst, mut args: Vec<Datum>) -> Exit {
        let data = &func[inst];
        let mut selector = || known(&args.remove(0)).as_uint().unwrap();
        let mut index = match (data.op, &data.imm) {
            (Op::If, _) => 1 - selector() as usize,
            (_, Imm::Cases(cases)) => {
                let selector = selector();
                let listed = cases.iter().position(|case| case.values.contains(&selector));
                listed.or(cases.iter().position(|case| case.is_default)).unwrap()
            }
            _ => 0,
        };
        loop {
            (index, args) = match self.region(func, frame, &data.regions[index], args) {
                (Op::Continue | Op::Fallthrough, target, args) if target == Some(inst) => (index + 1, args),
                (Op::Repeat, _, args) => (0, args),
                exit => return exit,
            };
        }
    }

    fn simple(&mut self, op: Op, imm: &Imm, args: &[Datum], ty: &Type) -> Option<Datum> {
        Some(match (op, args) {
            (Op::Variable, _) => {
                Datum::Pointer(self.allocate(Constant::zero(&ty.as_pointer()?.pointee)), Vec::new())
            }
            (Op::DerefMember, [Datum::Pointer(cell, path)]) => {
                Datum::Pointer(*cell, [path, imm.indices()].concat())
            }
            (Op::DerefIndex, [Datum::Pointer(cell, path), index]) => {
                Datum::Pointer(*cell, [&path[..], &[known(index).as_uint()? as u32]].concat())
            }
            (Op::LoadDeref, [Datum::Pointer(cell, path)]) => Datum::Constant(
                path.iter().try_fold(self.cells[*cell].clone(), |whole, &index| whole.part(index))?,
            ),
            (Op::StoreDeref, [Datum::Pointer(cell, path), value]) => {
                let whole = &self.cells[*cell];
                self.cells[*cell] =
                    evaluate(Op::Insert, &Imm::Indices(path[..].into()), &[whole, known(value)], whole.ty())
                        .unwrap();
                return None;
            }
            _ => Datum::Constant(evaluate(op, imm, &args.iter().map(known).collect::<Vec<_>>(), ty)?),
        })
    }
}

fn known(datum: &Datum) -> &Constant {
    let Datum::Constant(constant) = datum else { panic!("expected a value, not a pointer") };
    constant
}

/// The buffer and the output, after a run that starts from `buffer`.
fn outcome(module: &Module, buffer: &Constant) -> String {
    let globals = [("data".into(), 0), ("out".into(), 1)].into();
    let mut machine = Machine { module, cells: vec![buffer.clone(), Constant::zero(&Type::BALLOT)], globals };
    machine.call("main", Vec::new());
    format!("{} {}", machine.cells[0], machine.cells[1])
}

#[test]
fn the_pipeline_keeps_the_meaning() {
    for seed in 0..SEEDS {
        let original = parse(&generate::module(seed)).unwrap();
        let block = &original.functions["main"].used_globals().next().unwrap().ty;
        for optimise in [false, true] {
            let mut module = original.clone();
            let options = Options { optimise, structure_for_spirv: true, ..Options::default() };
            run(&mut module, &options).unwrap_or_else(|fault| panic!("seed {seed}: {}", fault.message));
            assert_eq!(parse(&module.to_string()).unwrap().to_string(), module.to_string());
            for words in [[0, 1, 2, 3], [7, 2, u32::MAX, 1], [2, 0, 5, 90]] {
                let array = Constant::from_parts(&block.part(0).unwrap(), words.map(Constant::i32));
                let buffer = Constant::from_parts(block, [array]);
                assert_eq!(
                    outcome(&module, &buffer),
                    outcome(&original, &buffer),
                    "seed {seed}, {options:?}"
                );
            }
        }
    }
}
