//! Reads a file with one kernel, as lanescope lays it out.

use std::collections::HashMap;

const DYNAMIC_SHARED_BYTES: usize = 48 << 10;

#[derive(Default)]
pub(super) struct Kernel {
    pub size: [u32; 3],
    /// The parameters are among them, in order.
    pub variables: Vec<Variable>,
    pub code: Vec<Instruction>,
    pub labels: HashMap<String, usize>,
    pub registers: usize,
}

pub(super) struct Variable {
    pub space: String,
    pub name: String,
    pub size: usize,
    pub contents: Vec<u8>,
}

pub(super) struct Instruction {
    pub text: String,
    /// A predicate, and what it has to be.
    pub guard: Option<(Operand, bool)>,
    /// The words between the dots.
    pub opcode: Vec<String>,
    pub operands: Vec<Operand>,
}

pub(super) enum Operand {
    Register(usize),
    Number(u64),
    Name(String),
    Vector(Vec<Operand>),
    Address(Box<Operand>, u64),
}

pub(super) fn kernel(text: &str) -> Kernel {
    let (mut kernel, mut registers) = (Kernel::default(), HashMap::new());
    for line in text.lines().map(str::trim) {
        let words: Vec<_> = line.split([' ', ',', '[', ']']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [".reqntid", x, y, z] => kernel.size = [x, y, z].map(|extent| extent.parse().unwrap()),
            [".extern", _, _, _, _, name, ..] => kernel.variables.push(Variable {
                space: "shared".into(),
                name: name.into(),
                size: DYNAMIC_SHARED_BYTES,
                contents: Vec::new(),
            }),
            [space, ".align", _, _, name, size, ..] => kernel.variables.push(Variable {
                space: space[1..].into(),
                name: name.into(),
                size: size.parse().unwrap(),
                contents: Vec::new(),
            }),
            [label] if label.ends_with(':') => {
                _ = kernel.labels.insert(label.replace(':', ""), kernel.code.len())
            }
            _ if line.starts_with(|c: char| c.is_ascii_digit()) => {
                let bytes = words.iter().map(|byte| byte.parse::<u8>().unwrap());
                kernel.variables.last_mut().unwrap().contents.extend(bytes);
            }
            _ if line.starts_with(|c: char| c == '@' || c.is_ascii_lowercase()) => {
                kernel.code.push(instruction(line.trim_end_matches(';'), &mut registers));
            }
            _ => {}
        }
    }
    Kernel { registers: registers.len(), ..kernel }
}

fn instruction(text: &str, registers: &mut HashMap<String, usize>) -> Instruction {
    let (guard, rest) = text.strip_prefix('@').and_then(|rest| rest.split_once(' ')).unzip();
    let guard =
        guard.map(|guard| (operand(guard.trim_start_matches('!'), registers), !guard.starts_with('!')));
    let (opcode, mut rest) = rest.unwrap_or(text).split_once(' ').unwrap_or((rest.unwrap_or(text), ""));
    let mut operands = Vec::new();
    while !rest.is_empty() {
        let end = if rest.starts_with('{') { rest.find('}').map(|at| at + 1) } else { rest.find(',') };
        let (first, others) = rest.split_at(end.unwrap_or(rest.len()));
        operands.push(operand(first, registers));
        rest = others.trim_start_matches([',', ' ']);
    }
    Instruction { text: text.into(), guard, opcode: opcode.split('.').map(String::from).collect(), operands }
}

fn operand(text: &str, registers: &mut HashMap<String, usize>) -> Operand {
    let inside = text.trim_matches(['{', '}', '[', ']']);
    match text.as_bytes() {
        [b'{', ..] => Operand::Vector(inside.split(", ").map(|part| operand(part, registers)).collect()),
        [b'[', ..] => {
            let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
            Operand::Address(operand(base, registers).into(), offset.parse::<i64>().unwrap() as u64)
        }
        [b'%', _, b'0'..=b'9', ..] => {
            let count = registers.len();
            Operand::Register(*registers.entry(text.into()).or_insert(count))
        }
        [b'0', b'x' | b'f' | b'd', ..] => Operand::Number(u64::from_str_radix(&text[2..], 16).unwrap()),
        _ => text.parse().map_or_else(|_| Operand::Name(text.into()), Operand::Number),
    }
}
