//! The late expansion of composite opcodes into primitive ones.
//!
//! An opcode is *composite* if its row of the table names a formula. That formula is its only
//! definition: the interpreter, the CPU target and the GPU targets run the expanded code, and the
//! evaluator folds it. So a back end implements only the primitive opcodes, and a constant has the bits
//! that a run would give. SPIR-V output keeps composite opcodes, which are far shorter.

mod cube;
pub(crate) mod float;
pub(crate) mod geometry;
pub(crate) mod integer;
pub(crate) mod matrix;
pub(crate) mod packing;
pub(crate) mod sample;
mod term;
#[cfg(test)]
mod tests;
pub(crate) mod vector;

use std::cell::RefCell;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::builder::Builder;
use crate::constant::Constant;
use crate::debug::Home;
use crate::eval::Eval;
use crate::function::{Function, InstFlags, Value, Values};
use crate::immediate::{ImageOperands, Imm, Inst};
use crate::op::Op;
use crate::rewrite::Rewrite;
use crate::types::{Scalar, Type};
pub(crate) use term::Term;

/// Builds the result of a composite opcode from its operands.
pub(crate) type Formula = for<'a> fn(&[Term<'a>]) -> Term<'a>;

/// What a target has instructions for, which decides how far its code is expanded.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// Formulas work on whole vectors. Otherwise each component is finished before the next is begun, which
    /// gives the same bits and keeps fewer registers live.
    pub has_vectors: bool,
    /// Sums of products are fused, unless they are `precise`.
    pub has_fma: bool,
    /// Formulas on halves stay in 16 bits. Otherwise they are computed in 32 and rounded once.
    pub has_halves: bool,
    /// Sampling and gathering stay as they are.
    pub has_samplers: bool,
    /// Composite opcodes that stay as they are, unless they are `precise`.
    pub instructions: &'static [Op],
}

impl Hardware {
    /// What the interpreter and the evaluator assume, on every host.
    pub const REFERENCE: Hardware = Hardware {
        has_vectors: true,
        has_fma: true,
        has_halves: false,
        has_samplers: false,
        instructions: &[],
    };

    fn expands(self, op: Op, imm: &Imm, flags: InstFlags) -> bool {
        match imm {
            _ if !op.is_composite() => false,
            // No engine in software has sparse images, and each refuses them by name.
            Imm::Image(optional) => !self.has_samplers && !optional.contains(ImageOperands::SPARSE),
            _ => flags.contains(InstFlags::PRECISE) || !self.instructions.contains(&op),
        }
    }
}

/// Ties the instructions of an expanded function to those that it had before.
#[derive(Clone, Debug)]
pub struct Expansions {
    /// Instructions that were there before keep their numbers, which are all below this.
    first_new: usize,
    /// For each new instruction, the composite one that it is a part of.
    origins: Vec<Inst>,
}

impl Expansions {
    /// The instruction that this one is, or is a part of.
    pub fn origin(&self, inst: Inst) -> Inst {
        inst.index().checked_sub(self.first_new).map_or(inst, |new| self.origins[new])
    }
}

impl Function {
    /// Replaces each composite instruction that the hardware lacks with its formula.
    pub fn expand(&mut self, hardware: Hardware) -> Expansions {
        let (first_new, mut origins) = (self.insts.len(), Vec::new());
        let mut replaced = FxHashMap::default();
        self.rewrite(|builder, inst| {
            let data = &builder.func[inst];
            if !hardware.expands(data.op, &data.imm, data.flags) {
                return Rewrite::Keep;
            }
            let data = data.clone();
            let result = builder.ty(data.result()).clone();
            let value = emit(builder, hardware, (data.op, &data.imm, &data.args), &result);
            origins.resize(builder.func.insts.len() - first_new, inst);
            replaced.insert(data.result(), value);
            Rewrite::Replace(value)
        });
        for variable in &mut self.debug.variables {
            if let Home::Value(value) = &mut variable.home {
                *value = replaced.get(value).copied().unwrap_or(*value);
            }
        }
        Expansions { first_new, origins }
    }
}

/// The value of a composite instruction on known operands: its expansion, each step of which folds.
pub(crate) fn fold(op: Op, flags: InstFlags, args: &[&Constant], result: &Type) -> Option<Constant> {
    let mut scratch = Function::new("".into(), Type::Void);
    let args: Values = args.iter().map(|&arg| scratch.constant(arg.clone())).collect();
    let mut builder = Builder::new(&mut scratch);
    builder.flags = flags;
    let value = emit(&mut builder, Hardware::REFERENCE, (op, &Imm::None, &args), result);
    scratch.as_constant(value).cloned()
}

fn emit(
    builder: &mut Builder<'_>,
    hardware: Hardware,
    (op, imm, args): (Op, &Imm, &[Value]),
    result: &Type,
) -> Value {
    let mut inner = Builder::new(builder.func);
    (inner.loc, inner.flags) = (builder.loc, builder.flags);
    let emitter = Emitter { builder: RefCell::new(inner), hardware };
    let args: SmallVec<[_; 4]> = args.iter().map(|&arg| emitter.term(arg)).collect();
    let value = emitter.expand(op, imm, &args, result).value;
    builder.current.append(&mut emitter.builder.borrow_mut().current);
    value
}

/// A builder that terms can share, so that a formula is an expression.
struct Emitter<'a> {
    builder: RefCell<Builder<'a>>,
    hardware: Hardware,
}

impl<'a> Emitter<'a> {
    fn term(&'a self, value: Value) -> Term<'a> {
        Term { emitter: self, value }
    }

    fn flags(&self) -> InstFlags {
        self.builder.borrow().flags
    }

    /// An instruction, or its expansion: one formula may use the opcode of another.
    fn instruction(&'a self, op: Op, imm: Imm, args: &[Term<'a>], result: &Type) -> Term<'a> {
        if self.hardware.expands(op, &imm, self.flags()) {
            return self.expand(op, &imm, args, result);
        }
        let args: Values = args.iter().map(|arg| arg.value).collect();
        self.term(self.builder.borrow_mut().typed(op, imm, &args, result))
    }

    fn expand(&'a self, op: Op, imm: &Imm, args: &[Term<'a>], result: &Type) -> Term<'a> {
        let scalar = result.scalar().expect("a composite opcode gives a scalar, a vector or a matrix");
        let in_32_bits = |args: &[Term<'a>], formula: Formula, convert: Op| {
            let widen = |arg: &Term<'a>| {
                arg.convert(convert, Scalar { bits: arg.scalar().bits.max(32), ..arg.scalar() })
            };
            formula(&args.iter().map(widen).collect::<SmallVec<[_; 4]>>()).convert(convert, scalar)
        };
        let whole = |args: &[Term<'a>]| match (op.eval(), imm) {
            (Eval::ExpandFloats(formula), _) if !self.hardware.has_halves => {
                in_32_bits(args, formula, Op::F2F)
            }
            (Eval::ExpandSigned(formula), _) => in_32_bits(args, formula, Op::I2I),
            (Eval::Expand(formula) | Eval::ExpandFloats(formula), _) => formula(args),
            (Eval::ExpandSample(formula), &Imm::Image(optional)) => {
                formula(&sample::Footprint::new(args, optional))
                    .first(result.components())
                    .convert(Op::F2F, scalar)
            }
            _ => unreachable!("`{}` is a primitive opcode", op.name()),
        };
        if op.works_by_component() && result.as_vector().is_some() {
            Term::each(args, whole)
        } else {
            whole(args)
        }
    }
}
