//! Gives each integer value a sign, since SPIR-V's types have one and the IR's values do not.
//!
//! Most instructions take and give either sign. Values that have to agree form a class, which takes
//! the sign that most of its fixed neighbours have. Each of the others costs an `OpBitcast`.

use cranelift_entity::SecondaryMap;
use lanescope_ir::{
    Function, Imm, InstData, InstFlags, Op, OpaqueOperand, Scalar, Traits, Type, Value, ValueDef,
};
use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

use super::code::Operands;
use super::exact_signs;
use super::joins::Joins;
use crate::opcodes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Any,
    OfResult,
    /// Whether it is signed.
    Is(bool),
}

pub(super) fn is_integer(ty: &Type) -> bool {
    ty.scalar().is_some_and(Scalar::is_int)
}

pub(super) fn is_signed(declared: &Type) -> bool {
    declared.scalar().is_some_and(Scalar::is_signed)
}

/// An operation with the types of its operands and result, in a function or in a constant.
pub(super) struct Signature<'a> {
    pub op: Op,
    pub imm: &'a Imm,
    pub args: SmallVec<[&'a Type; 4]>,
    pub result: &'a Type,
    /// Types have to agree with what the opcode means.
    pub is_exact: bool,
}

impl<'a> Signature<'a> {
    pub(super) fn of(func: &'a Function, inst: &'a InstData, is_exact: bool) -> Self {
        let args = inst.args.iter().map(|&arg| func.ty(arg)).collect();
        let result = inst.results.first().map_or(&Type::Void, |&result| func.ty(result));
        Signature { op: inst.op, imm: &inst.imm, args, result, is_exact }
    }

    pub(super) fn result(&self) -> Sign {
        match (self.op, self.imm) {
            _ if self.is_exact
                && let Some(sign) = exact_signs::of_result(self.op, self.imm) =>
            {
                sign
            }
            (Op::LoadDeref | Op::Atomic, _) => self.of_pointee(),
            (Op::Extract, _) if self.args[0].as_vector().is_none() => self.of_part(),
            (Op::TexSample | Op::TexGather | Op::TexFetch | Op::ImageLoad, _) => self.of_texel(),
            (_, Imm::Opaque(opaque)) => Sign::Is(opaque.signed_result),
            (Op::U2U, _) if self.narrows() => Sign::Any,
            (Op::UDiv | Op::UMod | Op::UMulHigh | Op::F2U | Op::U2U | Op::ArrayLength | Op::Call, _)
            | (_, Imm::Reduction(Op::UMin | Op::UMax)) => Sign::Is(false),
            _ if self.is_subgroup() && !self.moves_data() => Sign::Is(false),
            _ => Sign::Any,
        }
    }

    pub(super) fn operand(&self, index: usize) -> Sign {
        match (self.op, index) {
            _ if self.is_exact
                && let Some(sign) = exact_signs::of_operand(self.op, index) =>
            {
                sign
            }
            (Op::StoreDeref | Op::Atomic, _) => self.of_pointee(),
            (Op::Construct, _) if self.result.as_vector().is_none() => {
                Sign::Is(self.result.part(index as u32).is_some_and(|part| is_signed(&part)))
            }
            (Op::Insert, _) if self.result.as_vector().is_none() => self.of_part(),
            (Op::ImageStore, 2) => self.of_texel(),
            (Op::Opaque | Op::OpaqueExit, _) => self.of_opaque_operand(index),
            (Op::Call | Op::Return, _) => Sign::Is(false),
            (Op::UDiv | Op::UMod | Op::UMulHigh | Op::IMulHigh | Op::Bcsel, _)
            | (Op::Construct | Op::Extract | Op::Insert | Op::Swizzle, _)
            | (Op::ExtractDynamic | Op::BitfieldReverse | Op::UBitfieldExtract | Op::IBitfieldExtract, 0)
            | (Op::InsertDynamic | Op::BitfieldInsert, 0 | 1) => Sign::OfResult,
            (Op::VoteIEq, _) => Sign::Any,
            (_, 0) if self.is_subgroup() && self.moves_data() => Sign::OfResult,
            _ if self.is_subgroup() => Sign::Is(false),
            _ => Sign::Any,
        }
    }

    /// The instruction that [`opcodes::core`] lists, with these ids as its operands.
    pub(super) fn core_instruction(&self, mut ids: Operands, signed: bool) -> Option<(Spv, Operands)> {
        let on_booleans = self.args.first().is_some_and(|ty| ty.scalar() == Some(Scalar::BOOL));
        // Both cut an integer short in the same way, but only one can give a signed type.
        let op = if self.op == Op::U2U && signed { Op::I2I } else { self.op };
        match (op, &ids[..]) {
            (Op::Insert, _) => ids.reverse(),
            (Op::Swizzle, &[only]) => ids.push(only),
            _ => {}
        }
        ids.extend_from_slice(self.imm.indices());
        Some((opcodes::core(op, on_booleans)?, ids))
    }

    fn narrows(&self) -> bool {
        self.result.scalar().map(|scalar| scalar.bits) < self.args[0].scalar().map(|scalar| scalar.bits)
    }

    fn is_subgroup(&self) -> bool {
        self.op.traits().contains(Traits::SUBGROUP)
    }

    /// Whether a subgroup operation gives the kind of value that it takes.
    fn moves_data(&self) -> bool {
        self.args.first() == Some(&self.result)
    }

    fn of_pointee(&self) -> Sign {
        Sign::Is(self.args[0].as_pointer().is_some_and(|to| is_signed(&to.pointee)))
    }

    fn of_part(&self) -> Sign {
        let part =
            self.imm.indices().iter().try_fold(self.args[0].clone(), |whole, &index| whole.part(index));
        Sign::Is(part.is_some_and(|part| is_signed(&part)))
    }

    fn of_texel(&self) -> Sign {
        Sign::Is(self.args[0].as_image().is_some_and(|image| image.scalar.is_signed()))
    }

    fn of_opaque_operand(&self, index: usize) -> Sign {
        let Imm::Opaque(opaque) = self.imm else { return Sign::Any };
        let mut values = opaque.operands.iter().filter_map(|operand| match operand {
            OpaqueOperand::Value { signed } => Some(Sign::Is(*signed)),
            OpaqueOperand::TypeOfValue => Some(Sign::Any),
            _ => None,
        });
        values.nth(index).unwrap_or(Sign::Any)
    }
}

/// A map that will not have to grow.
pub(super) fn for_values<T: Clone + Default>(func: &Function) -> SecondaryMap<Value, T> {
    let mut map = SecondaryMap::new();
    map.resize(func.values.len());
    map
}

pub(super) struct Signs {
    fixed: SecondaryMap<Value, Option<bool>>,
    /// A forest of the classes.
    parents: SecondaryMap<Value, Option<Value>>,
    /// At the root of each class: its neighbours that are signed, less those that are not.
    votes: SecondaryMap<Value, i32>,
}

impl Signs {
    /// `of_system_value` says whether the variable that such a load reads is signed.
    pub(super) fn choose(
        func: &Function,
        joins: &Joins,
        is_exact: bool,
        mut of_system_value: impl FnMut(&InstData) -> bool,
    ) -> Signs {
        let mut signs = Signs { fixed: for_values(func), parents: for_values(func), votes: for_values(func) };
        for &param in &func.body.params {
            signs.fixed[param] = Some(false);
        }
        let has_integers = |values: &[Value]| values.iter().any(|&value| is_integer(func.ty(value)));
        for inst in func.walk().map(|inst| &func[inst]).filter(|inst| !inst.op.is_construct()) {
            if inst.op != Op::LoadSystemValue && !has_integers(&inst.results) && !has_integers(&inst.args) {
                continue;
            }
            let signature = Signature::of(func, inst, is_exact);
            match (inst.results.first(), signature.result()) {
                (Some(&result), _) if inst.op == Op::LoadSystemValue => {
                    signs.fixed[result] = Some(of_system_value(inst));
                }
                (Some(&result), Sign::Is(signed)) => signs.fixed[result] = Some(signed),
                (Some(&result), _)
                    if inst.flags.intersects(InstFlags::ANY_RELAXED) && has_integers(&[result]) =>
                {
                    signs.fixed[result] = Some(inst.flags.contains(InstFlags::RELAXED_SIGNED));
                }
                _ => {}
            }
            for (index, arg) in inst.args.iter().map(|&arg| joins.resolve(arg)).enumerate() {
                match signature.operand(index) {
                    Sign::OfResult if has_own_sign(func, arg) => signs.tie(inst.result(), arg),
                    Sign::Is(signed) if has_own_sign(func, arg) => signs.vote(arg, signed),
                    _ => {}
                }
            }
        }
        for (phi, value) in joins.edges().filter(|&(_, value)| has_own_sign(func, value)) {
            signs.tie(phi, value);
        }
        signs
    }

    pub(super) fn is_signed(&mut self, value: Value) -> bool {
        let root = self.root(value);
        self.fixed[value].unwrap_or(self.votes[root] > 0)
    }

    fn root(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.parents[value] {
            let grandparent = self.parents[parent].unwrap_or(parent);
            self.parents[value] = Some(grandparent);
            value = grandparent;
        }
        value
    }

    fn vote(&mut self, value: Value, signed: bool) {
        let root = self.root(value);
        self.votes[root] += if signed { 1 } else { -1 };
    }

    fn tie(&mut self, first: Value, second: Value) {
        match (self.fixed[first], self.fixed[second]) {
            (Some(signed), _) => self.vote(second, signed),
            (_, Some(signed)) => self.vote(first, signed),
            (None, None) => {
                let (first, second) = (self.root(first), self.root(second));
                if first != second {
                    self.parents[first] = Some(second);
                    self.votes[second] += self.votes[first];
                }
            }
        }
    }
}

/// A constant is made in whichever sign is wanted.
fn has_own_sign(func: &Function, value: Value) -> bool {
    is_integer(func.ty(value)) && !matches!(func[value].def, ValueDef::Constant(_))
}
