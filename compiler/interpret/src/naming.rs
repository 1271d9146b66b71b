//! What a report calls the memory that an instruction accesses, such as `` `lights[3].colour` ``.
//!
//! A name comes from the steps that made the pointer, whose indices a frame keeps for as long as the pointer. Where
//! there are no such steps, as in a kernel, it comes from the address.

use std::fmt::Write;

use lanescope_ir::layout::Layout;
use lanescope_ir::{Function, InstData, Op, OpClass, Scalar, Type, Value, public_name};

use crate::machine::Machine;
use crate::memory::{Address, Origin};

/// An index that is beyond its array.
pub(crate) struct Overrun {
    pub array: String,
    pub length: u64,
}

impl Machine {
    /// What the running instruction accesses in one lane, with backticks around source text.
    pub fn name_of_access(&self, func: &Function, inst: &InstData, lane: usize, at: Address) -> String {
        let texel = match func.derefs(inst.args[0]).find(|step| step.op == Op::DerefTexel) {
            _ if inst.op.class() == OpClass::Image => Some(inst),
            found => found,
        };
        if let Some(texel) = texel {
            return self.name_of_texel(func, texel, lane);
        }
        match self.path(func, inst.args[0], lane) {
            Some(path) => format!("`{path}`"),
            None => self.name_of_address(func, inst, at),
        }
    }

    /// As [`Self::name_of_access`], down to the one scalar of a composite that is at an address.
    pub(crate) fn name_of_scalar(
        &self,
        func: &Function,
        inst: &InstData,
        lane: usize,
        at: Address,
    ) -> String {
        let (pointer, whole) = (inst.args[0], func.ty(inst.args[0]).as_pointer());
        let Some((mut path, whole)) = self.path(func, pointer, lane).zip(whole) else {
            return self.name_of_address(func, inst, at);
        };
        let (mut word, mut words) = (0, 0..);
        self.frame.pointer(pointer, lane).each_word(self.frame.layout(pointer), |address, _| {
            word = words.next().filter(|_| address == at).unwrap_or(word);
        });
        push_path_to_word(&mut path, &whole.pointee, self.frame.layout(pointer), word);
        format!("`{path}`")
    }

    /// The first index on a pointer's way that is out of range.
    pub(crate) fn overrun(&self, func: &Function, pointer: Value, lane: usize) -> Option<Overrun> {
        let steps: Vec<_> = func.derefs(pointer).filter(|step| step.op == Op::DerefIndex).collect();
        steps.into_iter().rev().find_map(|step| {
            let whole = self.frame.pointer(step.args[0], lane);
            let (count, stride) = self.frame.layout(step.args[0]).elements(whole.matrix)?;
            let is_bounded = count < u64::MAX;
            let length =
                if is_bounded { count } else { self.memory.remaining(whole.address).checked_div(stride)? };
            (self.frame.scalar(step.args[1], lane).bits >= length)
                .then(|| Some(Overrun { array: self.path(func, step.args[0], lane)?, length }))?
        })
    }

    /// A pointer as the source would spell it, unless it was made from a number.
    fn path(&self, func: &Function, pointer: Value, lane: usize) -> Option<String> {
        let Some(step) = func.producer(pointer).filter(|step| step.op.is_deref()) else {
            return root_name(func, pointer);
        };
        let mut path = self.path(func, step.args[0], lane)?;
        match step.op {
            Op::DerefMember => {
                let whole = func.ty(step.args[0]).as_pointer()?.pointee.as_struct()?;
                push_member(&mut path, &whole.members.get(step.imm.indices()[0] as usize)?.name);
            }
            Op::DerefIndex => {
                let index = self.integers(func, step.args[1], lane).next()?;
                let is_vector = matches!(func.ty(step.args[0]).as_pointer()?.pointee, Type::Vector(_, ..=4));
                match component_name(index).filter(|_| is_vector) {
                    Some(component) => path.extend([".", component]),
                    None => _ = write!(path, "[{index}]"),
                }
            }
            _ => {}
        }
        Some(path)
    }

    /// Signs are lost in the IR, and an index with its top bit set is far more often negative than huge.
    fn integers(&self, func: &Function, value: Value, lane: usize) -> impl Iterator<Item = i64> {
        let scalar = func.ty(value).scalar().unwrap_or(Scalar::I64);
        self.frame.get(value, lane).iter().map(move |word| scalar.sign_extend(word.bits))
    }

    fn name_of_texel(&self, func: &Function, inst: &InstData, lane: usize) -> String {
        let coordinate: Vec<_> =
            self.integers(func, inst.args[1], lane).map(|along| along.to_string()).collect();
        let mut image = inst.args[0];
        while let Some(made) =
            func.producer(image).filter(|made| !made.op.is_deref() && !made.args.is_empty())
        {
            image = made.args[0];
        }
        let name = root_name(func, func.root_pointer(image));
        let name = name.map_or_else(|| "an image".into(), |name| format!("`{name}`"));
        format!("texel ({}) of {name}", coordinate.join(", "))
    }

    fn name_of_address(&self, func: &Function, inst: &InstData, at: Address) -> String {
        let main = self.program.function(self.program.main);
        let argument =
            |index: u32| match main.body.params.get(index as usize).and_then(|&it| main[it].name.as_ref()) {
                Some(name) => format!("`{name}`"),
                None => format!("argument {index}"),
            };
        let whole = match self.memory.origin(at) {
            Origin::Buffer(binding) => {
                binding.as_argument().map_or_else(|| format!("the buffer at {binding}"), argument)
            }
            &Origin::LocalArgument(index) => argument(index),
            Origin::Global(name) => format!("`{}`", public_name(name)),
            Origin::Variable { function, pointer } => {
                match self
                    .program
                    .module
                    .functions
                    .get(function)
                    .and_then(|func| func[*pointer].name.as_ref())
                {
                    Some(name) => format!("`{name}`"),
                    None => "a local variable".into(),
                }
            }
            Origin::SharedBlocks => "shared memory".into(),
            _ => return format!("the address {:#x}", at.0),
        };
        let size = func.ty(inst.args[0]).as_pointer().map_or(0, |_| self.frame.layout(inst.args[0]).size);
        match at.offset().checked_rem(size) {
            Some(0) => format!("element {} of {whole}", at.offset() / size),
            _ => format!("byte {} of {whole}", at.offset()),
        }
    }
}

/// Empty for a block with no instance name.
fn root_name(func: &Function, root: Value) -> Option<String> {
    match func.as_global(root) {
        Some(global) if global.is_anonymous => Some(String::new()),
        Some(global) => Some(public_name(&global.name).into()),
        None if func.producer(root).is_some_and(|made| made.op != Op::Variable) => None,
        None => func[root].name.as_deref().map(|name| public_name(name).into()),
    }
}

fn component_name(index: i64) -> Option<&'static str> {
    ["x", "y", "z", "w"].get(usize::try_from(index).ok()?).copied()
}

/// In SPIR-V, a block or a member may have no name.
fn push_member(path: &mut String, name: &str) {
    path.extend([if path.is_empty() || name.is_empty() { "" } else { "." }, name]);
}

/// Adds the members and indices that lead to one word of a value.
fn push_path_to_word(path: &mut String, ty: &Type, layout: &Layout, word: usize) {
    match (ty, &layout.kind) {
        (Type::Struct(structure), _) => {
            let mut parts = structure.members.iter().zip(layout.fields());
            let Some((member, field)) = parts.rfind(|(_, field)| field.first_word <= word) else { return };
            push_member(path, &member.name);
            push_path_to_word(path, &member.ty, &field.layout, word - field.first_word);
        }
        (Type::Array(array), lanescope_ir::layout::Kind::Array { element, .. }) => {
            _ = write!(path, "[{}]", word / element.words.max(1));
            push_path_to_word(path, &array.element, element, word % element.words.max(1));
        }
        (Type::Vector(_, ..=4), _) => path.extend([".", component_name(word as i64).unwrap_or_default()]),
        (&Type::Matrix { rows, .. }, _) => {
            _ = write!(path, "[{}][{}]", word / usize::from(rows), word % usize::from(rows));
        }
        _ => {}
    }
}
