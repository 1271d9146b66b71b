//! Seeded modules as a front end would make them: variables, calls, and jumps to any depth.

use std::fmt::Write;

use fastrand::Rng;

const DECLARATIONS: &str = "
struct Pair { v: i32x4, a: [i32; 4] }
struct Row { a: [i32; 4, stride 4] [Offset(0)], v: i32x4 [Offset(16)] }
block Data { rows: [Row; 8, stride 32] [Offset(0)] }
storage @data: Data
private @global: i32x4 = (1, 2, 3, 4)
entry comp main = main { workgroup_size 8, 1, 1 }
";
/// Each invocation has a row of the buffer to itself.
const OWN_ROW: &str = "%id: i32 = load_system_value<LocalInvocationIndex>
%rows: &storage [Row; 8, stride 32] = deref_member @data, .rows
%row: &storage Row = deref_index %rows, %id";
/// They show which lanes are active, and whether a value was wrongly taken as uniform.
const ACROSS_LANES: &[&str] = &["reduce<umax>", "reduce<iadd>", "inclusive_scan<ixor>", "broadcast_first"];
const OPERATORS: &[&str] = &["iadd", "isub", "imul", "ixor", "iand", "ior", "imin", "umax"];

pub(crate) fn module(seed: u64) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        text: DECLARATIONS.into(),
        names: 0,
        functions: 0,
        open: Vec::new(),
    };
    for function in 0..3 {
        generator.function(function);
    }
    generator.line(&format!("fn main() {{\n{OWN_ROW}"));
    generator.text
        + "%v: &function i32x4 = variable\nstore_deref %v, (5, 6, 7, 8)\n\
           %0: &storage [i32; 4, stride 4] = deref_member %row, .a\n%1: &storage i32 = deref_index %0, 0\n\
           %2: i32 = load_deref %1\n%3: i32 = call f2(%2, %v)\nstore_deref %1, %3\nreturn\n}"
}

struct Generator {
    random: Rng,
    text: String,
    names: u32,
    functions: usize,
    /// The jumps that may be taken from here.
    open: Vec<String>,
}

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        self.random.usize(..count)
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn define(&mut self, ty: &str, definition: &str) -> String {
        let name = format!("%{}", self.name());
        self.line(&format!("{name}: {ty} = {definition}"));
        name
    }

    fn function(&mut self, number: usize) {
        self.functions = number;
        self.line(&format!("fn f{number}(%n: i32, %p: &function i32x4) -> i32 {{\n{OWN_ROW}"));
        self.line(
            "%x: &function i32 = variable\n%v: &function i32x4 = variable\n%s: &function Pair = variable",
        );
        self.line("store_deref %x, %n\nstore_deref %v, (9, 0, 1, 2)\nstore_deref %s, zero<Pair>");
        self.statements(3, 5);
        let result = self.value(3);
        self.line(&format!("return {result}\n}}"));
    }

    /// A pointer to a vector, and its space.
    fn vector_place(&mut self) -> (String, &'static str) {
        match self.below(5) {
            0 => ("%p".into(), "function"),
            1 => ("@global".into(), "private"),
            2 => (self.define("&storage i32x4", "deref_member %row, .v"), "storage"),
            3 => (self.define("&function i32x4", "deref_member %s, .v"), "function"),
            _ => ("%v".into(), "function"),
        }
    }

    fn place(&mut self) -> String {
        let (whole, space) = match self.below(6) {
            0 | 1 => return "%x".into(),
            2 => (self.define("&storage [i32; 4, stride 4]", "deref_member %row, .a"), "storage"),
            3 => (self.define("&function [i32; 4]", "deref_member %s, .a"), "function"),
            _ => self.vector_place(),
        };
        let index = if self.below(8) == 0 { self.low_bits() } else { self.below(4).to_string() };
        self.define(&format!("&{space} i32"), &format!("deref_index {whole}, {index}"))
    }

    fn low_bits(&mut self) -> String {
        let value = self.value(0);
        self.define("i32", &format!("iand {value}, 3"))
    }

    fn value(&mut self, depth: u32) -> String {
        let definition = match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => return (self.below(4) as i32 - 1).to_string(),
            1..4 => format!("load_deref {}", self.place()),
            4 if self.functions > 0 => format!("call f{}({}, %v)", self.below(self.functions), self.value(0)),
            5 => format!("{} {}", ACROSS_LANES[self.below(ACROSS_LANES.len())], self.value(depth - 1)),
            _ => format!(
                "{} {}, {}",
                OPERATORS[self.below(OPERATORS.len())],
                self.value(depth - 1),
                self.value(depth - 1)
            ),
        };
        self.define("i32", &definition)
    }

    fn vector(&mut self) -> String {
        let mut load = || {
            let place = self.vector_place().0;
            self.define("i32x4", &format!("load_deref {place}"))
        };
        let (a, b) = (load(), load());
        let definition = match self.below(3) {
            0 => format!("swizzle {a}, {b}, {}", [0; 4].map(|_| format!(".{}", self.below(8))).concat()),
            1 => format!("insert {a}, {}, .{}", self.value(0), self.below(4)),
            _ => {
                let pair = format!("swizzle {a}, .{}.{}", self.below(4), self.below(4));
                format!("construct {}, {}, {}", self.value(0), self.define("i32x2", &pair), self.value(0))
            }
        };
        self.define("i32x4", &definition)
    }

    fn condition(&mut self) -> String {
        let test = format!("{} {}, {}", ["ilt", "ine", "uge"][self.below(3)], self.value(1), self.value(0));
        self.define("bool", &test)
    }

    fn statements(&mut self, depth: u32, most: usize) {
        (0..=self.below(most)).for_each(|_| self.statement(depth));
    }

    /// Statements within a construct, which adds these jumps.
    fn inside(&mut self, depth: u32, jumps: &[String]) {
        self.open.extend_from_slice(jumps);
        self.statements(depth - 1, 3);
        self.open.truncate(self.open.len() - jumps.len());
    }

    fn statement(&mut self, depth: u32) {
        let label = self.name();
        let leave = [format!("break ^{label}")];
        let line = match self.below(if depth == 0 { 5 } else { 10 }) {
            0..3 => format!("store_deref {}, {}", self.place(), self.value(2)),
            3 => format!("store_deref {}, {}", self.vector_place().0, self.vector()),
            4 => {
                let (value, jump) = (self.value(0), self.below(self.open.len() + 1));
                let jump = self.open.get(jump).cloned().unwrap_or(format!("return {value}"));
                format!("if {} {{\n{jump}\n}}", self.condition())
            }
            5 | 6 => {
                let condition = self.condition();
                self.line(&format!("if ^{label} {condition} {{"));
                self.inside(depth, &leave);
                self.line("} else {");
                self.inside(depth, &[]);
                "}".into()
            }
            7 => return self.switch(depth, label),
            _ => return self.looping(depth, label),
        };
        self.line(&line);
    }

    fn switch(&mut self, depth: u32, label: u32) {
        let selector = self.low_bits();
        self.line(&format!("switch ^{label} {selector} {{"));
        for case in ["0", "default", "2"] {
            self.line(&format!("case {case} {{"));
            self.inside(depth, &[format!("break ^{label}")]);
            let falls = case != "2" && self.below(2) == 0;
            self.line(if falls { "fallthrough }" } else { "break }" });
        }
        self.line("}");
    }

    fn looping(&mut self, depth: u32, label: u32) {
        let turns = if self.below(2) == 0 { self.low_bits() } else { self.below(4).to_string() };
        let (counter, jumps) =
            (format!("%i.{label}"), [format!("break ^{label}"), format!("continue ^{label}")]);
        self.line(&format!("loop ^{label} ({counter}: i32 = 0) {{"));
        let goes_on = self.define("bool", &format!("ilt {counter}, {turns}"));
        self.line(&format!("if {goes_on} {{}} else {{ break }}"));
        self.inside(depth, &jumps);
        self.line("continue\n} continue {");
        if self.below(3) == 0 {
            self.inside(depth, &jumps[..1]);
        }
        let next = self.define("i32", &format!("iadd {counter}, 1"));
        self.line(&format!("repeat {next}\n}}"));
    }
}
