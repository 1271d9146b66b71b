//! Selects arithmetic on integers in general registers. Above a value's own bits, a register may hold anything.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{GlobalValueData, InstructionData, Opcode as Clif, Type, Value, types};
use regalloc2::{RegClass, VReg};

use super::code::{Address, Base, Field, Immediate, Kind, Source};
use super::encode::{RAX, RDX};
use super::memory::zero_extending;
use super::opcodes::*;
use super::select::Selector;

#[derive(Clone, Copy)]
pub(super) enum Second {
    Source(Source<VReg>),
    Immediate(i32),
}

/// What sets the flags, and the condition that they are then asked for.
#[derive(Clone, Copy)]
pub(super) struct Test {
    opcode: Opcode,
    first: VReg,
    second: Second,
    condition: u8,
}

fn condition_of(relation: IntCC) -> u8 {
    match relation {
        IntCC::Equal => condition::EQUAL,
        IntCC::NotEqual => condition::NOT_EQUAL,
        IntCC::SignedLessThan => condition::LESS,
        IntCC::SignedGreaterThanOrEqual => condition::LESS ^ 1,
        IntCC::SignedGreaterThan => condition::GREATER,
        IntCC::SignedLessThanOrEqual => condition::GREATER ^ 1,
        IntCC::UnsignedLessThan => condition::BELOW,
        IntCC::UnsignedGreaterThanOrEqual => condition::BELOW ^ 1,
        IntCC::UnsignedGreaterThan => condition::ABOVE,
        IntCC::UnsignedLessThanOrEqual => condition::ABOVE ^ 1,
    }
}

impl Selector<'_> {
    fn second(&mut self, value: Value) -> Second {
        self.immediate(value).map_or_else(|| Second::Source(self.source(value)), Second::Immediate)
    }

    /// One of the instructions from `add` to `cmp`, or any other with no immediate.
    fn arithmetic_step(&mut self, opcode: Opcode, first: Field, second: Second) {
        match second {
            Second::Source(source) => {
                let source = self.read_source(source);
                self.plain_step(opcode, first, source);
            }
            Second::Immediate(word) => {
                let (further, immediate) = i8::try_from(word)
                    .map_or((0, Immediate::Word(word)), |byte| (2, Immediate::Byte(byte as u8)));
                let grouped = Opcode { byte: WITH_IMMEDIATE.byte + further, ..opcode };
                self.step(
                    grouped,
                    [opcode.byte >> 3, 0].map(Field::Number),
                    Source::Register(first),
                    immediate,
                );
            }
        }
    }

    pub(super) fn arithmetic(&mut self, opcode: Opcode, first: VReg, second: Second) -> VReg {
        let (result, field) = self.overwrite(first);
        self.arithmetic_step(opcode, field, second);
        self.end(Kind::Pure);
        result
    }

    fn in_place(&mut self, (opcode, number): Grouped, ty: Type, operand: VReg, immediate: Immediate) -> VReg {
        let (result, field) = self.overwrite(operand);
        self.step(opcode.sized(ty), [number, 0].map(Field::Number), Source::Register(field), immediate);
        self.end(Kind::Pure);
        result
    }

    fn comparison(&mut self, relation: IntCC, [a, b]: [Value; 2]) -> Test {
        let (opcode, condition) = (CMP.sized(self.ty(a)), condition_of(relation));
        Test { opcode, first: self.register(a), second: self.second(b), condition }
    }

    /// Whether a boolean holds. A recent comparison is done again, so that its result may need no register.
    pub(super) fn test(&mut self, boolean: Value) -> Test {
        match self.producer(boolean) {
            Some(InstructionData::IntCompare { args, cond, .. }) if self.epochs[boolean] == self.epoch => {
                self.comparison(cond, args)
            }
            _ => {
                let (opcode, first) = (TEST.storing(self.ty(boolean)), self.register(boolean));
                Test {
                    opcode,
                    first,
                    second: Second::Source(Source::Register(first)),
                    condition: condition::NOT_EQUAL,
                }
            }
        }
    }

    /// Adds the step to the current instruction, and gives the condition.
    pub(super) fn set_flags(&mut self, test: Test) -> u8 {
        let first = self.read(test.first);
        self.arithmetic_step(test.opcode, first, test.second);
        test.condition
    }

    fn choose(&mut self, test: Test, ty: Type, yes: VReg, no: VReg) -> VReg {
        let condition = self.set_flags(test);
        let ((result, field), yes) = (self.overwrite(no), self.read_source(Source::Anywhere(yes)));
        self.plain_step(CMOV.plus(condition).sized(ty), field, yes);
        self.end(Kind::Pure);
        result
    }

    /// The first operand if it compares so with the second, and otherwise the second.
    pub(super) fn extreme(&mut self, condition: u8, ty: Type, [a, b]: [VReg; 2]) -> VReg {
        let second = Second::Source(Source::Register(b));
        self.choose(Test { opcode: CMP.sized(ty), first: a, second, condition }, ty, a, b)
    }

    /// All ones where a boolean holds.
    pub(super) fn mask_of(&mut self, boolean: Value, ty: Type) -> VReg {
        let boolean = self.register(boolean);
        let bit = self.unary(MOVZX_8, RegClass::Int, Source::Anywhere(boolean));
        self.in_place(NEG, ty, bit, Immediate::None)
    }

    /// A product or a quotient in `rdx` and `rax`. It gives one of those.
    fn in_two_registers(&mut self, (opcode, number): Grouped, [a, b]: [Value; 2], wanted: u8) -> VReg {
        let (opcode, a, b) = (opcode.sized(self.ty(a)), self.register(a), self.register(b));
        if number == DIV.1 {
            let high = self.integer_register(0);
            self.read_in(high, RDX);
        }
        self.read_in(a, RAX);
        let b = self.read_source(Source::Anywhere(b));
        let results = [RAX, RDX].map(|number| self.write_in(RegClass::Int, number));
        self.plain_step(opcode, Field::Number(number), b);
        self.end(Kind::Pure);
        results[usize::from(wanted == RDX)]
    }

    fn shift(&mut self, by_constant: Grouped, by_register: Opcode, ty: Type, [a, count]: [Value; 2]) -> VReg {
        let a = self.register(a);
        if let Some(count) = self.integer(count) {
            return self.in_place(by_constant, ty, a, Immediate::Byte(count as u8 % ty.bits() as u8));
        }
        let count = Some(self.register(count));
        self.pure((by_register.sized(ty), RegClass::Int), count, Source::Anywhere(a), Immediate::None)
    }

    pub(super) fn on_scalars(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        match data {
            InstructionData::Unary { opcode, arg } => self.on_one_scalar(opcode, ty, arg),
            InstructionData::Binary { opcode, args } => self.on_two_scalars(opcode, ty, args),
            InstructionData::IntCompare { args, cond, .. } => {
                let test = self.comparison(cond, args);
                let (condition, (result, field)) = (self.set_flags(test), self.write(RegClass::Int));
                self.plain_step(SET.plus(condition), Field::Number(0), Source::Register(field));
                self.end(Kind::Pure);
                Some(result)
            }
            InstructionData::Ternary { opcode: Clif::Select, args: [boolean, yes, no] } => {
                let (test, yes, no) = (self.test(boolean), self.register(yes), self.register(no));
                Some(self.choose(test, ty, yes, no))
            }
            InstructionData::UnaryGlobalValue { global_value, .. } => {
                let GlobalValueData::Symbol { name, .. } = &self.func.global_values[global_value] else {
                    return None;
                };
                Some(self.symbol(name))
            }
            _ => None,
        }
    }

    fn on_one_scalar(&mut self, op: Clif, ty: Type, arg: Value) -> Option<VReg> {
        let opcode = match op {
            Clif::Uextend => zero_extending(self.ty(arg)),
            Clif::Sextend if self.ty(arg) == types::I32 => MOVSXD,
            Clif::Popcnt => POPCNT.sized(ty),
            Clif::Ctz => TZCNT.sized(ty),
            Clif::Clz => LZCNT.sized(ty),
            Clif::Bmask => return Some(self.mask_of(arg, ty)),
            Clif::Bnot | Clif::Ineg | Clif::Iabs => {
                let operand = self.register(arg);
                let result =
                    self.in_place(if op == Clif::Bnot { NOT } else { NEG }, ty, operand, Immediate::None);
                let is_absolute = op == Clif::Iabs;
                return Some(if is_absolute {
                    self.extreme(condition::GREATER, ty, [operand, result])
                } else {
                    result
                });
            }
            _ => return None,
        };
        let source = self.source(arg);
        Some(self.unary(opcode, RegClass::Int, source))
    }

    fn on_two_scalars(&mut self, op: Clif, ty: Type, args: [Value; 2]) -> Option<VReg> {
        let [a, b] = self.commuted(args);
        let mut arithmetic = |opcode: Opcode, [a, b]: [Value; 2]| {
            let (first, second) = (self.register(a), self.second(b));
            match (op, second) {
                (Clif::Imul, Second::Immediate(word)) => self.pure(
                    (IMUL_IMMEDIATE.sized(ty), RegClass::Int),
                    None,
                    Source::Anywhere(first),
                    Immediate::Word(word),
                ),
                _ => self.arithmetic(opcode.sized(ty), first, second),
            }
        };
        let condition = match op {
            Clif::Isub => return Some(arithmetic(SUB, args)),
            Clif::Imul => return Some(arithmetic(IMUL, [a, b])),
            Clif::Band => return Some(arithmetic(AND, [a, b])),
            Clif::Bor => return Some(arithmetic(OR, [a, b])),
            Clif::Bxor => return Some(arithmetic(XOR, [a, b])),
            Clif::Iadd => return Some(self.sum(ty, [a, b])),
            Clif::Ishl => return Some(self.shift(SHL, SHLX, ty, args)),
            Clif::Ushr => return Some(self.shift(SHR, SHRX, ty, args)),
            Clif::Sshr => return Some(self.shift(SAR, SARX, ty, args)),
            Clif::Udiv => return Some(self.in_two_registers(DIV, args, RAX)),
            Clif::Urem => return Some(self.in_two_registers(DIV, args, RDX)),
            Clif::Umulhi => return Some(self.in_two_registers(MUL_WIDE, args, RDX)),
            Clif::Smulhi => return Some(self.in_two_registers(IMUL_WIDE, args, RDX)),
            Clif::Smin => condition::LESS,
            Clif::Smax => condition::GREATER,
            Clif::Umin => condition::BELOW,
            Clif::Umax => condition::ABOVE,
            _ => return None,
        };
        let operands = args.map(|arg| self.register(arg));
        Some(self.extreme(condition, ty, operands))
    }

    /// As an address, which overwrites neither operand.
    fn sum(&mut self, ty: Type, [a, b]: [Value; 2]) -> VReg {
        let address = match self.immediate(b) {
            Some(displacement) => {
                Address { base: Base::Register(self.register(a)), index: None, displacement }
            }
            None => self.indexed(a, b, 0),
        };
        self.unary(LEA.sized(ty), RegClass::Int, Source::Memory(address))
    }
}
