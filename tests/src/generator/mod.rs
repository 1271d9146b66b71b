//! Seeded compute shaders in GLSL that every correct implementation runs alike.
//!
//! A program has one workgroup and these storage buffers, in the order of their bindings:
//! its inputs; its exact results; results that are only approximate; and two of random layout, in
//! which each invocation has an element to use as a variable.

mod expressions;
#[rustfmt::skip]
mod forms;
mod statements;
mod types;

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use types::{FLOAT, Scalar, Type, UINT};

const INVOCATIONS: usize = 8;
/// The `vec4`s that each invocation has for approximate results.
const APPROXIMATIONS: usize = 4;
/// The binding of those.
pub const APPROXIMATE_BUFFER: usize = 2;
/// About the most statements that a call may run, which keeps far from lavapipe's limit on loops.
const MAX_COST: u32 = 600;
/// The calls that one function may make, which bounds its size once they are inlined.
const MAX_CALLS: u32 = 4;

pub struct Program {
    pub source: String,
    pub buffers: Vec<Vec<u8>>,
}

struct Variable {
    /// Any expression that names it.
    name: String,
    ty: Type,
    is_writable: bool,
}

#[derive(Clone)]
struct Function {
    name: String,
    /// Each with its qualifier.
    params: Vec<(&'static str, Type)>,
    result: Option<Type>,
    /// It writes nothing but its own variables.
    is_pure: bool,
    cost: u32,
}

#[derive(Default)]
struct Generator {
    random: Rng,
    text: String,
    indent: usize,
    /// Functions that go before all others.
    helpers: BTreeSet<String>,
    names: u32,
    /// A program keeps to a few types, so that its values meet.
    scalars: Vec<Scalar>,
    types: Vec<Type>,
    expression_depth: u32,
    functions: Vec<Function>,
    variables: Vec<Variable>,

    // Of the function that is being made.
    is_pure: bool,
    /// What a `return` gives, if there may be one.
    returns: Option<Option<Type>>,
    jumps: Vec<&'static str>,
    /// How often the present statement may run.
    repeats: u32,
    cost: u32,
    calls: u32,
}

pub fn program(seed: u64) -> Program {
    let mut generator = Generator { random: Rng::with_seed(seed), ..Generator::default() };
    generator.choose_types();
    let initialization = generator.globals();
    let declarations = std::mem::take(&mut generator.text);
    (0..generator.random.u8(..5)).for_each(|_| generator.function());
    generator.main(&initialization);

    let extensions =
        ["EXT_shader_explicit_arithmetic_types", "EXT_shader_16bit_storage", "EXT_shader_8bit_storage"];
    let others = ["EXT_scalar_block_layout", "EXT_control_flow_attributes", "KHR_shader_subgroup_arithmetic"];
    let extensions: String =
        extensions.iter().chain(&others).map(|name| format!("#extension GL_{name} : require\n")).collect();
    let source = format!(
        "#version 460\n{extensions}{}{declarations}{}",
        String::from_iter(generator.helpers),
        generator.text
    );
    let random = &mut generator.random;
    let word = |_| {
        [random.u32(..), random.u32(..8), random.i32(-8..0) as u32][random.usize(..5).saturating_sub(2)]
            .to_le_bytes()
    };
    let inputs = (0..4 * (INVOCATIONS + 1)).flat_map(word).collect();
    let sizes = [16 * (INVOCATIONS + 2), 16 * INVOCATIONS * APPROXIMATIONS, 1 << 15, 1 << 15];
    Program { source, buffers: [inputs].into_iter().chain(sizes.map(|size| vec![0; size])).collect() }
}

impl Generator {
    fn chance(&mut self, probability: f32) -> bool {
        self.random.f32() < probability
    }

    fn pick<I: IntoIterator<IntoIter: ExactSizeIterator>>(&mut self, choices: I) -> I::Item {
        self.random.choice(choices).expect("there is a choice")
    }

    fn line(&mut self, line: &str) {
        self.indent -= usize::from(line.starts_with('}'));
        self.text.extend([&"    ".repeat(self.indent), line, "\n"]);
        self.indent += usize::from(line.ends_with('{'));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn add_variable(&mut self, name: String, ty: Type, is_writable: bool) {
        self.variables.push(Variable { name, ty, is_writable });
    }

    /// The type and the name of a new variable.
    fn declare(&mut self, ty: Type) -> String {
        let name = self.name("v");
        let declaration = format!("{ty} {name}");
        self.add_variable(name, ty, true);
        declaration
    }

    fn scalar(&mut self, fits: impl Fn(Scalar) -> bool) -> Scalar {
        self.pick(self.scalars.iter().copied().filter(|&scalar| fits(scalar)).collect::<Vec<_>>())
    }

    fn some_type(&mut self) -> Type {
        self.pick(self.types.clone())
    }

    fn choose_types(&mut self) {
        use Scalar::{Bool, Float, Int, Uint};
        self.expression_depth = self.random.u32(1..=3);
        self.scalars = vec![Bool, Int(32), Uint(32), FLOAT, FLOAT];
        while self.chance(0.4) {
            let rare =
                self.pick([Float(64), Float(16), Int(64), Uint(64), Int(16), Uint(16), Int(8), Uint(8)]);
            self.scalars.extend([rare; 2]);
        }
        self.types = vec![types::INT, UINT];
        for _ in 0..self.random.u8(2..6) {
            let (scalar, sizes) = (self.scalar(|_| true), [(); 2].map(|()| self.random.usize(2..=4)));
            let ty = match self.random.u8(..6) {
                0 | 1 if scalar.is_float() => Type::Matrix(scalar, sizes[0], sizes[1]),
                0 | 2 => Type::Vector(scalar, 1),
                _ => Type::Vector(scalar, sizes[0]),
            };
            self.types.push(ty);
        }
        for _ in 0..self.random.u8(..4) {
            let ty = match self.random.usize(1..=4) {
                length if self.chance(0.5) => Type::Array(Rc::new(self.some_type()), length),
                count => self.structure(count),
            };
            self.types.extend((ty.scalars() <= 24).then_some(ty));
        }
    }

    fn structure(&mut self, count: usize) -> Type {
        let (name, members) = (self.name("S"), (0..count).map(|_| self.some_type()).collect::<Rc<[_]>>());
        let fields: String = (0..).zip(&*members).map(|(n, ty)| format!("{ty} m{n}; ")).collect();
        self.line(&format!("struct {name} {{ {fields}}};"));
        Type::Struct(name, members)
    }

    /// Gives the variables that `main` has to fill first.
    fn globals(&mut self) -> Vec<Variable> {
        self.line(&format!("layout(local_size_x = {INVOCATIONS}) in;"));
        self.line("layout(binding = 0) readonly buffer Inputs { uvec4 everyones, inputs[]; };");
        self.line("layout(binding = 1) buffer Results { uint counters[4]; uvec4 tallied, hashes[]; };");
        self.line(&format!(
            "layout(binding = 2) buffer Approximate {{ vec4 approximations[][{APPROXIMATIONS}]; }};"
        ));
        self.line("shared uint tallies[4];\nuint id;\nuvec4 own, all_alike, hash = uvec4(0);");
        let mut unfilled = Vec::new();
        for binding in [3, 4] {
            let (count, header) = (self.random.usize(1..=3), self.some_type());
            let ty = if self.chance(0.7) { self.structure(count) } else { self.some_type() };
            let layout = format!(
                "{}, {}",
                self.pick(["std140", "std430", "scalar"]),
                self.pick(["row_major", "column_major"])
            );
            self.line(&format!("layout(binding = {binding}, {layout}) buffer B{binding} {{ {header} header; {ty} each[]; }} b{binding};"));
            if self.chance(0.5) {
                unfilled.push(Variable { name: format!("b{binding}.each[id]"), ty, is_writable: true });
            }
        }
        for _ in 0..self.random.u8(..3) {
            let (name, ty) = (self.name("C"), self.some_type());
            let is_specializable = matches!(ty, Type::Vector(_, 1)) && self.chance(0.5);
            let layout = if is_specializable {
                format!("layout(constant_id = {}) ", self.names)
            } else {
                String::new()
            };
            let value = self.literal(&ty);
            self.line(&format!("{layout}const {ty} {name} = {value};"));
            self.add_variable(name, ty, false);
        }
        for _ in 0..self.random.u8(..3) {
            let ty = self.some_type();
            let line = format!("{1} = {0};", self.literal(&ty), self.declare(ty));
            self.line(&line);
        }
        if self.chance(0.4) {
            let ty = self.some_type();
            self.line(&format!("shared {ty} pooled[{INVOCATIONS}];"));
            unfilled.push(Variable { name: "pooled[id]".into(), ty, is_writable: true });
        }
        ["all_alike", "own"]
            .into_iter()
            .for_each(|name| self.add_variable(name.into(), Type::Vector(Scalar::Uint(32), 4), false));
        unfilled
            .iter()
            .for_each(|variable| self.add_variable(variable.name.clone(), variable.ty.clone(), true));
        unfilled
    }

    /// A function that the present statement can afford to call.
    fn callee(&mut self, fits: impl Fn(&Function) -> bool) -> Option<Function> {
        let is_affordable = |function: &Function| {
            self.cost + self.repeats * function.cost <= MAX_COST && self.calls < MAX_CALLS
        };
        let candidates: Vec<_> =
            self.functions.iter().filter(|function| fits(function) && is_affordable(function)).collect();
        let function = self.random.choice(candidates)?.clone();
        (self.cost, self.calls) = (self.cost + self.repeats * function.cost, self.calls + 1);
        Some(function)
    }

    fn function(&mut self) {
        let (name, globals, is_pure) = (self.name("f"), self.variables.len(), self.chance(0.4));
        let result = (is_pure || self.chance(0.6)).then(|| self.some_type());
        let passings: &[_] = if is_pure { &["in", "const"] } else { &["in", "out", "inout"] };
        let params: Vec<_> =
            (0..self.random.u8(..4)).map(|_| (*self.pick(passings), self.some_type())).collect();
        let were_writable: Vec<_> = self.variables.iter().map(|global| global.is_writable).collect();
        self.variables.iter_mut().for_each(|global| global.is_writable &= !is_pure);
        (self.is_pure, self.returns, self.repeats, self.cost, self.calls) =
            (is_pure, Some(result.clone()), 1, 1, MAX_CALLS / 2);

        let (mut declarations, mut prologue) = (Vec::new(), Vec::new());
        for (passing, ty) in &params {
            let name = self.name("p");
            declarations.push(format!("{passing} {ty} {name}"));
            prologue.extend((*passing == "out").then(|| format!("{name} = {};", self.value(ty))));
            self.add_variable(name, ty.clone(), *passing != "const");
        }
        let result_name = result.as_ref().map_or("void".into(), Type::to_string);
        self.line(&format!("{result_name} {name}({}) {{", declarations.join(", ")));
        prologue.iter().for_each(|line| self.line(line));
        (0..self.random.u8(..4)).for_each(|_| self.statement(2));
        if let Some(ty) = &result {
            let line = format!("return {};", self.value(ty));
            self.line(&line);
        }
        self.line("}");

        self.variables.truncate(globals);
        self.variables.iter_mut().zip(were_writable).for_each(|(global, was)| global.is_writable = was);
        self.functions.push(Function { name, params, result, is_pure, cost: self.cost });
    }

    fn main(&mut self, unfilled: &[Variable]) {
        (self.is_pure, self.returns, self.repeats, self.cost, self.calls) = (false, None, 1, 0, MAX_CALLS);
        self.line("void main() {");
        self.line("id = gl_LocalInvocationIndex, own = inputs[id], all_alike = everyones;");
        self.line("if (id < 4u) tallies[id] = 0u;");
        self.line("barrier();");
        self.variables.truncate(self.variables.len() - unfilled.len());
        for Variable { name, ty, .. } in unfilled {
            let line = format!("{name} = {};", self.value(ty));
            self.line(&line);
            self.add_variable(name.clone(), ty.clone(), true);
        }
        self.calls = 0;
        for _ in 0..self.random.u8(3..8) {
            self.statement(3);
            self.exchange();
        }
        (0..self.variables.len())
            .filter(|&index| self.variables[index].is_writable)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|index| self.hash_variable(index));
        self.line("hashes[id] = hash + uvec4(b3.each.length(), b4.each.length(), 0, 0);");
        self.line("barrier();");
        self.line("if (id < 4u) tallied[id] = tallies[id];");
        self.line("}");
    }

    /// Now and then, where all invocations are together, one takes a value from others.
    fn exchange(&mut self) {
        let pooled = self
            .variables
            .iter()
            .find(|variable| variable.name == "pooled[id]")
            .map(|variable| variable.ty.clone());
        let line = match pooled {
            Some(ty) if self.chance(0.3) => {
                format!(
                    "barrier(); {} = pooled[(id + {}u) % {INVOCATIONS}u]; barrier();",
                    self.declare(ty),
                    self.random.u8(1..8)
                )
            }
            _ if self.chance(0.1) => {
                let call = format!(
                    "subgroup{}({})",
                    self.pick(["Add", "Max", "InclusiveXor", "ExclusiveAdd"]),
                    self.value(&UINT)
                );
                format!("{} = {call};", self.declare(UINT))
            }
            _ => return,
        };
        self.line(&line);
    }
}
