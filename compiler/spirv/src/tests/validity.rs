//! What is written has to pass `spirv-val`, and what is printed has to assemble.

use std::fmt::Write;
use std::process::Command;

use lanescope_ir::{Module, TargetEnv};

use super::{compute, module, written};
use crate::{Options, SourceLine, disassemble, words, write};

fn run(tool: &str, env: TargetEnv, input: &[u8], context: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), input).unwrap();
    let mut command = Command::new(tool);
    let done = command.current_dir(&folder).args(["--target-env", &env.to_string(), "in"]).output().unwrap();
    assert!(done.status.success(), "{context}\n{tool}, {env}: {}", String::from_utf8_lossy(&done.stderr));
    std::fs::read(folder.path().join("out.spv")).unwrap_or_default()
}

fn check_from(oldest: u8, module: &Module) {
    let locate =
        |span: lanescope_source::Span| Some(SourceLine { file: "a\\b".into(), line: span.start, column: 1 });
    let envs = (oldest..=4).map(|minor| Some(TargetEnv::Vulkan(minor)));
    for env in envs.chain([None]) {
        let output = write(
            module,
            &Options {
                env,
                debug: env.is_none().then(|| crate::DebugOptions::lines(&locate)),
                ..Options::default()
            },
        )
        .unwrap();
        let (env, text) = (env.unwrap_or(TargetEnv::Vulkan(oldest)), disassemble(&output).text);
        run("spirv-val", env, &output.bytes(), &text);
        let assembled = run("spirv-as", env, text.as_bytes(), &text);
        run("spirv-val", env, &assembled, &text);
        let assembled: Vec<_> =
            assembled.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        assert_eq!(without_ids(&assembled), without_ids(&output.words));
    }
}

/// Each instruction's opcode and length, and each constant's value.
fn without_ids(module: &[u32]) -> Vec<(u32, &[u32])> {
    let is_constant = |first: u32| first & 0xffff == rspirv::spirv::Op::Constant as u32;
    words::instructions(module)
        .map(|words| (words[0], if is_constant(words[0]) { &words[3..] } else { &[] }))
        .collect()
}

#[test]
#[ignore = "needs spirv-val and spirv-as"]
fn every_kind_of_instruction_is_valid() {
    check_from(0, &module(include_str!("arithmetic.lir")));
    check_from(0, &module(include_str!("fragment.lir")));
    check_from(0, &module(include_str!("narrow.lir")));
    check_from(0, &module(include_str!("stages.lir")));
    check_from(1, &module(include_str!("subgroups.lir")));
}

/// Makes control flow of every shape that the writer takes.
struct Generator {
    state: u64,
    text: String,
    count: u32,
}

#[derive(Clone, Default)]
struct Place {
    values: Vec<String>,
    /// Each way to leave an outer construct, but for the value to pass.
    jumps: Vec<String>,
    /// Those of `jumps` that a `switch` does not hide.
    loop_jumps: Vec<String>,
    is_continuing: bool,
    depth: u32,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn pick(&mut self, from: &[String]) -> String {
        from[self.below(from.len())].clone()
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("n{}", self.count)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        writeln!(self.text, "{}", text.as_ref()).unwrap();
    }

    fn statements(&mut self, place: &mut Place) {
        for _ in 0..self.below(3) {
            let (name, value) = (self.name(), self.pick(&place.values));
            let inner = Place { depth: place.depth + 1, ..place.clone() };
            match self.below(if place.depth < 4 { 8 } else { 2 }) {
                0 => self.line(format!("%{name}: i32 = iadd %x, {value}")),
                1 => self.line(format!("store_deref %u, {value}\n%{name}: i32 = load_deref %s")),
                2..=4 => self.branch(&name, &inner),
                5 => self.switch(&name, inner),
                _ => self.looping(&name, inner),
            }
            place.values.push(format!("%{name}"));
        }
    }

    fn region(&mut self, mut place: Place, usual_end: &str) {
        self.statements(&mut place);
        let value = self.pick(&place.values);
        let end = match self.below(10) {
            0 if !place.is_continuing => "return".into(),
            1 if !place.is_continuing => "unreachable".into(),
            2..=4 if !place.jumps.is_empty() => format!("{} {value}", self.pick(&place.jumps)),
            _ => format!("{usual_end} {value}"),
        };
        self.line(end);
    }

    fn branch(&mut self, name: &str, place: &Place) {
        self.line(format!("%{name}: i32 = if %c {{"));
        self.region(place.clone(), "yield");
        self.line("} else {");
        self.region(place.clone(), "yield");
        self.line("}");
    }

    fn switch(&mut self, name: &str, mut place: Place) {
        place.jumps = [&place.loop_jumps[..], &[format!("break ^{name}")]].concat();
        let cases = self.below(4);
        if cases == 0 {
            self.line(format!("%{name}: i32 = block ^{name} {{"));
            self.region(place, "break");
            return self.line("}");
        }
        let default = self.below(cases);
        self.line(format!("%{name}: i32 = switch ^{name} %x, 5 {{"));
        for case in 0..cases {
            let label = if case == default { "default".into() } else { format!("{case}, -{}", case + 1) };
            self.line(format!("case {label} (%{name}_{case}: i32) {{"));
            let values = [&place.values[..], &[format!("%{name}_{case}")]].concat();
            let falls = case + 1 < cases && self.below(2) == 0;
            self.region(Place { values, ..place.clone() }, if falls { "fallthrough" } else { "break" });
            self.line("}");
        }
        self.line("}");
    }

    fn looping(&mut self, name: &str, mut place: Place) {
        let first = self.pick(&place.values);
        self.line(format!("%{name}: i32 = loop ^{name} (%{name}_turn: i32 = {first}) {{"));
        place.values.push(format!("%{name}_turn"));
        let jumps = vec![format!("break ^{name}"), format!("continue ^{name}")];
        self.region(Place { jumps: jumps.clone(), loop_jumps: jumps, ..place.clone() }, "continue");
        self.line(format!("}} continue (%{name}_next: i32) {{"));
        place.values.push(format!("%{name}_next"));
        let mut place = Place { jumps: vec![], loop_jumps: vec![], is_continuing: true, ..place };
        self.statements(&mut place);
        let (result, next) = (self.pick(&place.values), self.pick(&place.values));
        match self.below(3) {
            0 => self.line(format!("if %c {{\nbreak ^{name} {result}\n}}")),
            1 => self.line(format!("if %c {{}} else {{\nbreak ^{name} {result}\n}}")),
            _ => {}
        }
        self.line(format!("repeat {next}\n}}"));
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn every_shape_of_control_flow_is_valid() {
    for seed in 0..150 {
        let mut generator = Generator { state: seed, text: String::new(), count: 0 };
        generator.line("%x: i32 = load_deref %u\n%c: bool = ieq %x, 0");
        let mut place = Place { values: vec!["%x".into(), "1".into()], ..Place::default() };
        (0..2).for_each(|_| generator.statements(&mut place));
        let module = compute(&generator.text);
        let output = written(&module, None);
        run(
            "spirv-val",
            TargetEnv::Vulkan(0),
            &output.bytes(),
            &format!("{module}\n{}", disassemble(&output).text),
        );
    }
}
