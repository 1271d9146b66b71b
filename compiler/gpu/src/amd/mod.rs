//! The printer of LLVM IR for AMD's GPUs.
//!
//! It calls the intrinsics that a driver's LLVM back end would. What a driver knows only from the
//! pipeline, such as where descriptors lie, follows a fixed convention that `docs/ptx.md` describes.

mod arithmetic;
mod flow;
mod image;
mod lanes;
mod memory;
mod stages;

use std::fmt::{self, Write};

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use lanescope_ir::layout::Layouts;
use lanescope_ir::{Function, Imm, InstData, Op, Scalar, Stage, Traits, Value};
use lanescope_passes::analysis::divergence::Divergence;
use lanescope_source::Diagnostic;
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

use crate::{Gpu, Lowered, Outcome};
use arithmetic::FastMath;

/// The metadata that comes before the locations: the unit, the file, a flag, the function and an empty node.
const FIXED_METADATA: u32 = 5;

/// Appends an instruction that gives nothing.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $printer.line(&text)
    }};
}

/// Appends an instruction, and gives its value.
macro_rules! define {
    ($printer:expr, $ty:expr, $($format:tt)*) => {{
        let (ty, text) = ($ty, format!($($format)*));
        $printer.named(ty, &text)
    }};
}
use {define, emit};

/// A type of LLVM's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ty {
    Void,
    /// One component is a scalar.
    Of(Scalar, u8),
    /// Into that address space.
    Pointer(u8),
}

/// Shown with its type, as an operand is.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Operand {
    ty: Ty,
    name: SmolStr,
}

type Operands = SmallVec<[Operand; 4]>;

struct Printer<'a> {
    lowered: &'a Lowered,
    func: &'a Function,
    stage: Stage,
    /// 10 for `gfx1030`.
    generation: u16,
    divergence: Divergence,
    layouts: Layouts,
    values: SecondaryMap<Value, Operands>,
    names: u32,
    origin: u32,
    /// By their names.
    declarations: IndexMap<String, String>,
    flow: flow::State,
    resources: memory::Resources,
    exports: stages::Exports,
}

/// A module with one entry point, in which the number of a source line is that of an origin.
pub(crate) fn print(lowered: &Lowered) -> Result<String, Diagnostic> {
    let func = lowered.func();
    let mut printer = Printer {
        lowered,
        func,
        stage: lowered.entry().stage,
        generation: if let Gpu::Amd(number) = lowered.gpu { number / 100 } else { 0 },
        divergence: Divergence::of(func),
        layouts: Layouts::default(),
        values: SecondaryMap::new(),
        names: 0,
        origin: 0,
        declarations: IndexMap::new(),
        flow: flow::State::default(),
        resources: memory::Resources::default(),
        exports: stages::Exports::default(),
    };
    printer.declare_resources().map_err(|refusal| refusal.at(func.span, lowered.gpu))?;
    printer.region(&func.body)?;

    let mut text = format!("{} !dbg !3 {{\n{}}}\n\n", printer.signature(), printer.flow.text());
    text.extend(printer.declarations.into_values());
    text += "\n!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n\
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)\n\
        !1 = !DIFile(filename: \"origins\", directory: \"\")\n\
        !2 = !{i32 2, !\"Debug Info Version\", i32 3}\n\
        !3 = distinct !DISubprogram(name: \"main\", file: !1, type: !DISubroutineType(types: !4), \
        spFlags: DISPFlagDefinition, unit: !0)\n\
        !4 = !{}\n";
    for origin in 0..=lowered.origins.len() {
        writeln!(text, "!{} = !DILocation(line: {origin}, scope: !3)", FIXED_METADATA + origin)
            .expect("it is a string");
    }
    Ok(text)
}

impl Ty {
    const BOOL: Ty = Ty::Of(Scalar::BOOL, 1);
    const I32: Ty = Ty::Of(Scalar::I32, 1);
    const F32: Ty = Ty::Of(Scalar::F32, 1);

    fn scalar(self) -> Scalar {
        if let Ty::Of(scalar, _) = self { scalar } else { Scalar::I64 }
    }

    /// As the name of an overloaded intrinsic has it.
    fn suffix(self) -> String {
        let Ty::Of(scalar, count) = self else { return String::new() };
        let vector = if count > 1 { format!("v{count}") } else { String::new() };
        format!("{vector}{}{}", if scalar.is_float() { 'f' } else { 'i' }, scalar.bits)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty::Void => f.write_str("void"),
            Ty::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Ty::Of(scalar, count @ 2..) => write!(f, "<{count} x {}>", Ty::Of(scalar, 1)),
            Ty::Of(Scalar::F16, _) => f.write_str("half"),
            Ty::Of(Scalar::F32, _) => f.write_str("float"),
            Ty::Of(Scalar::F64, _) => f.write_str("double"),
            Ty::Of(scalar, _) => write!(f, "i{}", scalar.bits),
        }
    }
}

impl Operand {
    fn new(ty: Ty, name: impl Into<SmolStr>) -> Operand {
        Operand { ty, name: name.into() }
    }

    fn constant(scalar: Scalar, bits: u64) -> Operand {
        let name = match scalar {
            Scalar::BOOL => format_smolstr!("{}", bits != 0),
            Scalar::F16 => format_smolstr!("0xH{bits:04X}"),
            Scalar::F32 if f32::from_bits(bits as u32).is_nan() => {
                format_smolstr!("bitcast (i32 {} to float)", bits as i32)
            }
            // A float is written as the double that equals it.
            Scalar::F32 => format_smolstr!("0x{:016X}", scalar.decode_float(bits).to_bits()),
            Scalar::F64 => format_smolstr!("0x{bits:016X}"),
            _ => format_smolstr!("{}", scalar.sign_extend(bits)),
        };
        Operand { ty: Ty::Of(scalar, 1), name }
    }

    fn poison(ty: Ty) -> Operand {
        Operand::new(ty, "poison")
    }
}

fn word(bits: u32) -> Operand {
    Operand::constant(Scalar::I32, bits.into())
}

fn float(value: f32) -> Operand {
    Operand::constant(Scalar::F32, value.to_bits().into())
}

fn flag(value: bool) -> Operand {
    Operand::constant(Scalar::BOOL, value.into())
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Printer<'_> {
    fn line(&mut self, text: &str) {
        writeln!(self.flow.current(), "  {text}, !dbg !{}", FIXED_METADATA + self.origin)
            .expect("it is a string");
    }

    fn fresh(&mut self, ty: Ty) -> Operand {
        self.names += 1;
        Operand::new(ty, format_smolstr!("%v{}", self.names))
    }

    fn named(&mut self, ty: Ty, text: &str) -> Operand {
        let result = self.fresh(ty);
        emit!(self, "{} = {text}", result.name);
        result
    }

    /// Calls an intrinsic, by its name after `llvm.`.
    fn call(&mut self, result: Ty, name: &str, args: &[Operand]) -> Operand {
        self.call_with(FastMath::Exact, result, name, args)
    }

    /// Calls an intrinsic that is overloaded on its result alone.
    fn call_for(&mut self, result: Ty, name: &str, args: &[Operand]) -> Operand {
        self.call(result, &format!("{name}.{}", result.suffix()), args)
    }

    fn call_with(&mut self, flags: FastMath, result: Ty, name: &str, args: &[Operand]) -> Operand {
        if !self.declarations.contains_key(name) {
            let declaration =
                format!("declare {result} @llvm.{name}({})\n", listed(args.iter().map(|arg| arg.ty)));
            self.declarations.insert(name.into(), declaration);
        }
        let text = format!("call {flags}{result} @llvm.{name}({})", listed(args));
        if result == Ty::Void {
            self.line(&text);
            return Operand::poison(result);
        }
        self.named(result, &text)
    }

    fn binary(&mut self, opcode: &str, left: &Operand, right: &Operand) -> Operand {
        let ty = if opcode.contains("cmp") { Ty::BOOL } else { left.ty };
        define!(self, ty, "{opcode} {left}, {}", right.name)
    }

    fn select(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Operand {
        define!(self, yes.ty, "select {condition}, {yes}, {no}")
    }

    fn cast(&mut self, opcode: &str, value: &Operand, to: Ty) -> Operand {
        if value.ty.suffix() == to.suffix() {
            value.clone()
        } else {
            define!(self, to, "{opcode} {value} to {to}")
        }
    }

    /// An integer in another width.
    fn resize(&mut self, value: &Operand, to: Scalar, is_signed: bool) -> Operand {
        let extend = if is_signed { "sext" } else { "zext" };
        self.cast(if to.bits < value.ty.scalar().bits { "trunc" } else { extend }, value, Ty::Of(to, 1))
    }

    fn join(&mut self, parts: &[Operand]) -> Operand {
        if let [only] = parts {
            return only.clone();
        }
        let ty = Ty::Of(parts[0].ty.scalar(), parts.len() as u8);
        let insert = |so_far, (n, part)| define!(self, ty, "insertelement {so_far}, {part}, i32 {n}");
        parts.iter().enumerate().fold(Operand::poison(ty), insert)
    }

    fn split(&mut self, vector: &Operand) -> Operands {
        let Ty::Of(scalar, count @ 2..) = vector.ty else { return Operands::from_elem(vector.clone(), 1) };
        (0..count).map(|n| define!(self, Ty::Of(scalar, 1), "extractelement {vector}, i32 {n}")).collect()
    }

    fn scalar(&self, value: Value) -> Scalar {
        self.func.ty(value).scalar().unwrap_or(Scalar::I64)
    }

    fn components(&self, value: Value) -> Operands {
        let Some(constant) = self.func.as_constant(value) else { return self.values[value].clone() };
        let (scalar, count) = (self.scalar(value), constant.ty().components().max(1));
        match constant.components() {
            Some(components) => components.iter().map(|&bits| Operand::constant(scalar, bits)).collect(),
            None => Operands::from_elem(Operand::new(Ty::Of(scalar, 1), "undef"), count),
        }
    }

    fn operand(&self, value: Value) -> Operand {
        self.components(value).swap_remove(0)
    }

    fn instruction(&mut self, data: &InstData) -> Outcome {
        let one = |operand: Operand| Operands::from_elem(operand, 1);
        let result = match (data.op, &data.imm) {
            (Op::Construct | Op::SampledImage, _) => {
                data.args.iter().flat_map(|&arg| self.components(arg)).collect()
            }
            (Op::Extract, imm) => one(self.components(data.args[0]).swap_remove(imm.indices()[0] as usize)),
            (Op::ImageOf, _) => one(self.operand(data.args[0])),
            (_, &Imm::SystemValue(built_in)) => self.system_value(built_in)?,
            (_, &Imm::Image(optional)) => self.image(data, optional)?,
            (Op::Demote, _) => one(self.call(Ty::Void, "amdgcn.wqm.demote", &[flag(false)])),
            (Op::IsHelperInvocation, _) => one(self.is_helper("amdgcn.live.mask")),
            (op, _) if op.traits().contains(Traits::SUBGROUP) => one(self.across_lanes(data)?),
            (op, _) if op.traits().contains(Traits::DERIVATIVE) => {
                one(self.derivative(op, &self.operand(data.args[0]))?)
            }
            (op, _) if op.is_evaluable() => one(self.arithmetic(data)?),
            _ => self.access(data)?,
        };
        if let Some(&value) = data.results.first() {
            self.values[value] = result;
        }
        Ok(())
    }
}
