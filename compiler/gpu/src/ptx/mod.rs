//! The PTX printer.
//!
//! Registers are not SSA: a jump copies its values into its target's. An integer of 8 or 16 bits lies
//! zero-extended in a 32-bit register, and every address is of 64 bits.

mod arithmetic;
mod flow;
mod image;
mod memory;
mod threads;

use std::fmt::{self, Write};

use cranelift_entity::SecondaryMap;
use lanescope_ir::layout::Layouts;
use lanescope_ir::{Function, Imm, Inst, InstData, Op, Scalar, Traits, Value};
use lanescope_source::Diagnostic;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::listing::{Line, Listing, Measure};
use crate::place::Terms;
use crate::{Lowered, Outcome};

/// What a file starts with.
pub const HEADER: &str = ".version 7.8\n.target sm_75\n.address_size 64\n";

/// Appends an instruction.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => {{
        let text = format!("{};", format_args!($($format)*));
        $printer.lines.push($crate::Line::instruction(&text, $printer.origin));
    }};
}
use emit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Predicate,
    Half,
    Word,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Register(Class, u32),
    Immediate(Scalar, u64),
}

type Operands = SmallVec<[Operand; 4]>;

struct Printer<'a> {
    lowered: &'a Lowered,
    func: &'a Function,
    /// Starts the names of the entry point's own variables in the file.
    prefix: String,
    lines: Vec<Line>,
    origin: u32,
    /// How many there are of each class.
    registers: [u32; 4],
    values: SecondaryMap<Value, Operands>,
    layouts: Layouts,
    /// The addresses worked out since the last label, by their root and indices.
    addresses: FxHashMap<(Value, Terms, Terms), Operand>,
    /// The sampler that each image is used with.
    samplers: FxHashMap<Value, (Value, Terms)>,
    flow: flow::State,
}

/// One entry point, with its variables. It goes after the [`HEADER`], and beside any others.
pub fn print(lowered: &Lowered) -> Result<Listing, Diagnostic> {
    lowered.entry().check_default_rounding()?;
    let (func, name) = (lowered.func(), lowered.symbol());
    let mut printer = Printer {
        lowered,
        func,
        prefix: format!("${name}"),
        lines: Vec::new(),
        origin: 0,
        registers: [0; 4],
        values: SecondaryMap::new(),
        layouts: Layouts::default(),
        addresses: FxHashMap::default(),
        samplers: FxHashMap::default(),
        flow: flow::State::of(func),
    };
    let declarations = printer.declarations().map_err(|refusal| refusal.at(func.span, lowered.gpu))?;
    printer.body()?;

    let mut head = declarations.in_file;
    write!(head, ".visible .entry {name}({})", declarations.parameters).expect("it is a string");
    if let Some([x, y, z]) = lowered.workgroup_size() {
        head += &format!("\n.reqntid {x}, {y}, {z}");
    }
    head += "\n{\n";
    for class in [Class::Predicate, Class::Half, Class::Word, Class::Double] {
        if let count @ 1.. = printer.registers[class as usize] {
            head += &format!("    .reg .{class} %{}<{count}>;\n", class.letter());
        }
    }
    head += &declarations.in_entry;
    let lines = head.lines().map(Line::plain).chain(printer.lines).chain([Line::plain("}")]);
    Ok(Listing::new(lines.collect(), [(Measure::Other, "bytes of shared memory", declarations.shared_bytes)]))
}

/// `ptxas` takes only ASCII, and has no escapes for the rest, so those bytes are written as in a URL.
pub fn file_directive(number: usize, path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\\' => "/".into(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!(".file {number} \"{}\"\n", path.bytes().map(escape).collect::<String>())
}

/// A listing's text. `locate` gives the operands of the `.loc` for an origin, if there is to be one.
pub fn text(listing: &Listing, mut locate: impl FnMut(u32) -> Option<String>) -> String {
    let (mut text, mut origin, mut stated) = (String::new(), 0, None);
    for line in &listing.lines {
        if line.is_instruction
            && std::mem::replace(&mut origin, line.origin) != line.origin
            && let Some(place) = locate(origin).filter(|place| Some(place) != stated.as_ref())
        {
            text += &format!("    .loc {place}\n");
            stated = Some(place);
        }
        text += &line.text;
        text.push('\n');
    }
    text
}

impl Class {
    fn of(scalar: Scalar) -> Class {
        match scalar.bits {
            1 => Class::Predicate,
            16 if scalar.is_float() => Class::Half,
            64 => Class::Double,
            _ => Class::Word,
        }
    }

    fn letter(self) -> char {
        ['p', 'h', 'r', 'd'][self as usize]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pred", "b16", "b32", "b64"][*self as usize])
    }
}

impl Operand {
    const ZERO: Operand = Operand::word(0);

    const fn word(bits: u32) -> Operand {
        Operand::Immediate(Scalar::I32, bits as u64)
    }

    fn class(self) -> Class {
        match self {
            Operand::Register(class, _) => class,
            Operand::Immediate(scalar, _) => Class::of(scalar),
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Operand::Register(class, number) => write!(f, "%{}{number}", class.letter()),
            Operand::Immediate(Scalar::F32, bits) => write!(f, "0f{bits:08X}"),
            Operand::Immediate(Scalar::F64, bits) => write!(f, "0d{bits:016X}"),
            Operand::Immediate(_, bits @ ..0x10000) => write!(f, "{bits}"),
            Operand::Immediate(_, bits) => write!(f, "{bits:#x}"),
        }
    }
}

/// Such as `{%r1, %r2}`.
fn braced(operands: &[Operand]) -> String {
    format!("{{{}}}", operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(", "))
}

impl Printer<'_> {
    fn new_register(&mut self, class: Class) -> Operand {
        self.registers[class as usize] += 1;
        Operand::Register(class, self.registers[class as usize] - 1)
    }

    /// An instruction that sets a new register.
    fn compute(&mut self, class: Class, opcode: impl fmt::Display, operands: &[Operand]) -> Operand {
        let result = self.new_register(class);
        let mut text = format!("    {opcode} {result}");
        operands.iter().for_each(|operand| write!(text, ", {operand}").expect("it is a string"));
        text.push(';');
        self.lines.push(Line { text, origin: self.origin, is_instruction: true, live_registers: None });
        result
    }

    fn in_register(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Register(..) => operand,
            _ => self.compute(operand.class(), format_args!("mov.{}", operand.class()), &[operand]),
        }
    }

    fn scalar(&self, value: Value) -> Scalar {
        self.func.ty(value).scalar().unwrap_or(Scalar::I64)
    }

    /// A value's components, with those of a constant as immediates.
    fn components(&self, value: Value) -> Operands {
        let Some(constant) = self.func.as_constant(value) else { return self.values[value].clone() };
        let bits = |n: usize| constant.components().map_or(0, |components| components[n]);
        (0..constant.ty().components().max(1))
            .map(|n| Operand::Immediate(self.scalar(value), bits(n)))
            .collect()
    }

    /// A scalar as any instruction takes it: few take a predicate or a half as an immediate.
    fn operand(&mut self, value: Value) -> Operand {
        let operand = self.components(value)[0];
        match operand.class() {
            Class::Predicate | Class::Half => self.in_register(operand),
            _ => operand,
        }
    }

    fn registers_of(&mut self, value: Value) -> Operands {
        self.components(value).into_iter().map(|operand| self.in_register(operand)).collect()
    }

    fn instruction(&mut self, inst: Inst, data: &InstData) -> Outcome {
        let one = |operand: Operand| Operands::from_elem(operand, 1);
        let result = match (data.op, &data.imm) {
            (Op::Construct, _) => data.args.iter().flat_map(|&arg| self.components(arg)).collect(),
            (Op::Extract, imm) => one(self.components(data.args[0])[imm.indices()[0] as usize]),
            (_, &Imm::SystemValue(built_in)) => self.system_value(built_in, data.result())?,
            (_, &Imm::Barrier { execution, memory }) => return self.barrier(inst, execution, memory),
            (op, _) if op.traits().contains(Traits::SUBGROUP) => one(self.across_lanes(inst, data)?),
            (_, &Imm::Image(optional)) => self.image(data, optional)?,
            (Op::SampledImage, _) => self.sampled_image(data)?,
            (Op::ImageOf, _) => self.components(data.args[0]),
            (op, _) if op.is_evaluable() => one(self.arithmetic(data)?),
            _ => self.access(data)?,
        };
        if let Some(&value) = data.results.first() {
            self.values[value] = result;
        }
        Ok(())
    }
}
