//! What only kernels have: arguments, addresses as integers, and OpenCL's `printf`.

use lanescope_source::Span;

use super::frame::Word;
use super::layout::Pointer;
use super::machine::Machine;
use super::memory::{Address, Owner};
use super::printf::{self, Argument as Printed};
use super::{Argument, Binding, Resources, Stop};
use crate::function::{Function, InstData, Value};
use crate::immediate::{Imm, Opaque, OpaqueOperand};
use crate::op::Op;
use crate::types::{Scalar, Space, Type};

impl Argument {
    /// Says what a parameter needs. `size` is that of its value.
    pub fn wanted(index: u32, ty: &Type, size: u64) -> String {
        let (space, data) = ty.as_pointer().map_or((None, ty), |to| (Some(to.space), &to.pointee));
        let wanted = match space {
            Some(Space::Shared) => "the size of its local memory".into(),
            Some(Space::Global | Space::Constant) => "a buffer".into(),
            _ => format!("a value of type `{data}`, or a file with its {size} bytes"),
        };
        format!("the kernel's argument {index} needs {wanted}")
    }
}

impl Resources {
    /// Refuses arguments beyond an entry point's parameters.
    pub fn check_arguments(&self, count: usize) -> Result<(), String> {
        let in_buffers = self.buffers.keys().filter_map(|binding| binding.as_argument());
        match self.arguments.keys().copied().chain(in_buffers).find(|&index| index as usize >= count) {
            Some(extra) => Err(format!("there is no argument {extra}, since the entry point takes {count}")),
            None => Ok(()),
        }
    }
}

impl Machine<'_> {
    /// The words of each parameter of an entry point.
    pub(super) fn arguments(&mut self, func: &Function) -> Result<Vec<Vec<u64>>, Stop> {
        (0..)
            .zip(&func.body.params)
            .map(|(index, &param)| self.argument(index, func.ty(param), func.span))
            .collect()
    }

    fn argument(&mut self, index: u32, ty: &Type, at: Span) -> Result<Vec<u64>, Stop> {
        let (space, data) = ty.as_pointer().map_or((None, ty), |to| (Some(to.space), &to.pointee));
        let (buffer, layout) = (self.buffers.get(&Binding::argument(index)).copied(), self.layouts.of(data));
        let holds_one = |buffer: Address| self.memory.remaining(buffer) >= layout.size;
        let address = match (space, buffer, self.arguments.get(&index)) {
            (Some(Space::Global | Space::Constant), Some(buffer), _) => buffer,
            (Some(Space::Global | Space::Constant), _, Some(Argument::Null)) => Address::default(),
            (Some(Space::Shared), _, Some(&Argument::Local(size))) => {
                self.allocate_transient(Owner::Workgroup, size, at)?
            }
            // A structure is passed as a pointer, which the kernel copies from.
            (Some(Space::Function), Some(buffer), _) if holds_one(buffer) => buffer,
            (None, _, Some(Argument::Value(value))) if value.ty() == ty => {
                return Ok(value.components().unwrap_or_default().into());
            }
            (None, Some(buffer), _) if holds_one(buffer) => {
                let mut words = Vec::new();
                layout.each_word(Pointer::to(buffer), &mut |at, size| {
                    words.push(self.memory.read(0, at, size).unwrap_or_default().bits)
                });
                return Ok(words);
            }
            _ => return Err(Stop::Unbound(Argument::wanted(index, ty, layout.size))),
        };
        Ok(Pointer::to(address).words().into())
    }

    /// The instructions between pointers and addresses. An address is a pointer's first word.
    pub(super) fn cast(&mut self, _: &Function, inst: &InstData, lane: usize) {
        let address = self.frame.scalar(inst.args[0], lane);
        let words = match (inst.op, &inst.imm) {
            (Op::DerefAccess, _) => [address, self.frame.get(inst.args[0], lane)[1]],
            (_, &Imm::Space(space)) => {
                let is_in = match self.memory.owner(Address(address.bits)) {
                    Owner::Invocation => space == Space::Function,
                    Owner::Workgroup => space == Space::Shared,
                    Owner::Application => space == Space::Global,
                };
                [Word { bits: is_in.into(), ..address }; 2]
            }
            _ => [address, Word::default()],
        };
        self.frame.set(inst.result(), lane, words);
    }

    /// The format is the first operand. Gives 0, for success.
    pub(super) fn kernel_printf(
        &mut self,
        func: &Function,
        inst: &InstData,
        opaque: &Opaque,
        format: &str,
        lane: usize,
    ) {
        let mut values = inst.args.iter();
        let arguments = opaque.operands[1..].iter().filter_map(|operand| match operand {
            OpaqueOperand::String(text) => {
                Some(Printed { scalar: Scalar::I64, components: vec![0], text: Some(text.to_string()) })
            }
            _ => Some(self.printed_value(func, *values.next()?, lane)),
        });
        let text = printf::expand(format, arguments, ",");
        self.hold_message(lane, &text);
        inst.results.iter().for_each(|&result| self.frame.set(result, lane, [0]));
    }

    fn printed_value(&self, func: &Function, value: Value, lane: usize) -> Printed {
        let words = self.frame.get(value, lane).iter().take(func.ty(value).components().max(1));
        let components: Vec<_> = words.map(|word| word.bits).collect();
        let text = func.ty(value).as_pointer().map(|_| Address(components[0])).and_then(|address| {
            let bytes = self.memory.bytes(lane, address, self.memory.remaining(address) as usize)?;
            Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into())
        });
        Printed { scalar: func.ty(value).scalar().unwrap_or(Scalar::I64), components, text }
    }
}
