//! What only kernels have: arguments, addresses as integers, and OpenCL's `printf`.

use lanescope_ir::{Function, Imm, InstData, Op, Opaque, OpaqueOperand, Scalar, Space, Type, Value};
use lanescope_resources::printf::{self, Argument as Printed};
use lanescope_resources::{Argument, Binding, Stop};
use lanescope_source::Span;

use crate::frame::Word;
use crate::machine::Machine;
use crate::memory::{Address, Origin, Owner, Pointer};

impl Machine {
    /// The words of each parameter of an entry point.
    pub(crate) fn arguments(&mut self, func: &Function) -> Result<Vec<Vec<u64>>, Stop> {
        (0..)
            .zip(&func.body.params)
            .map(|(index, &param)| self.argument(index, func.ty(param), func.span))
            .collect()
    }

    fn argument(&mut self, index: u32, ty: &Type, at: Span) -> Result<Vec<u64>, Stop> {
        let (space, data) = ty.as_pointer().map_or((None, ty), |to| (Some(to.space), &to.pointee));
        let (buffer, layout) =
            (self.variables.buffers.get(&Binding::argument(index)).copied(), self.layouts.of(data));
        let holds_one = |buffer: Address| self.memory.remaining(buffer) >= layout.size;
        let address = match (space, buffer, self.variables.arguments.get(&index)) {
            (Some(Space::Global | Space::Constant), Some(buffer), _) => buffer,
            (Some(Space::Global | Space::Constant), _, Some(Argument::Null)) => Address::default(),
            (Some(Space::Shared), _, Some(&Argument::Local(size))) => {
                let address = self.allocate_shared(Origin::LocalArgument(index), size, at)?;
                self.starts_undefined(address)
            }
            // A structure is passed as a pointer, which the kernel copies from.
            (Some(Space::Function), Some(buffer), _) if holds_one(buffer) => buffer,
            (None, _, Some(Argument::Value(value))) if value.ty() == ty => {
                return Ok(value.components().unwrap_or_default().into());
            }
            (None, Some(buffer), _) if holds_one(buffer) => {
                let mut words = Vec::new();
                Pointer::to(buffer).each_word(&layout, |at, size| {
                    words.push(self.memory.read(0, at, size).unwrap_or_default().bits)
                });
                return Ok(words);
            }
            _ => return Err(Stop::Unbound(Argument::wanted(index, ty, layout.size))),
        };
        Ok(Pointer::to(address).words().into())
    }

    /// The instructions between pointers and addresses. An address is a pointer's first word.
    pub(crate) fn cast(&mut self, _: &Function, inst: &InstData, lane: usize) {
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
    pub(crate) fn kernel_printf(
        &mut self,
        func: &Function,
        inst: &InstData,
        opaque: &Opaque,
        format: &str,
        lane: usize,
    ) {
        let text = printf::expand(format, self.printed_arguments(func, inst, opaque, lane), ",");
        self.hold_message(lane, &text);
        inst.results.iter().for_each(|&result| self.frame.set(result, lane, [0]));
    }

    /// What follows the format of a print.
    pub(crate) fn printed_arguments(
        &self,
        func: &Function,
        inst: &InstData,
        opaque: &Opaque,
        lane: usize,
    ) -> impl Iterator<Item = Printed> {
        let mut values = inst.args.iter();
        opaque.operands[1..].iter().filter_map(move |operand| match operand {
            OpaqueOperand::String(text) => {
                Some(Printed { scalar: Scalar::I64, components: vec![0], text: Some(text.to_string()) })
            }
            _ => Some(self.printed_value(func, *values.next()?, lane)),
        })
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
