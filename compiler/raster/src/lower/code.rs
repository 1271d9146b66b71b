//! The code that moves values between variables and records.

use std::sync::Arc;

use lanescope_ir::{
    ArrayType, Builder, BuiltIn, Constant, Decoration, Decorations, Global, Imm, Length, Member, MemoryOrder,
    MemorySemantics, Op, Scalar, Scope, Space, StructType, Type, Value,
};

use super::{Variable, private};
use crate::engine::Buffer;
use crate::record::{Key, Layout, Leaf};

pub(super) const SLOT: Type = Type::Vector(Scalar::I32, 4);

/// One of the pipeline's buffers, as an array of any length.
pub(super) fn buffer_of(buffer: Buffer, element: Type, stride: usize) -> Arc<Global> {
    let array = ArrayType { element, length: Length::Runtime, stride: Some(16 * stride as u32) };
    let (binding, name) = (buffer.binding(), format!("pipeline buffer {}", buffer as u32));
    let member =
        Member { name: "records".into(), ty: Type::Array(array.into()), decorations: Decorations::default() };
    let ty =
        Type::Struct(StructType { name: name.as_str().into(), members: vec![member], is_block: true }.into());
    let decorations =
        [(Decoration::DescriptorSet, Some(binding.set)), (Decoration::Binding, Some(binding.binding))];
    Arc::new(Global {
        space: Space::Storage,
        decorations: decorations.into_iter().collect(),
        ..private(&name, ty)
    })
}

fn record_type(stride: usize) -> Type {
    Type::array(SLOT, Length::Fixed(stride as u32))
}

/// Gives the slot that a key names, if there is one, for an input's leaf and the number of its vertex.
pub(super) type Source<'s> = dyn FnMut(&mut Builder<'_>, Key, &Leaf, u32) -> Option<Value> + 's;

pub(super) trait Code {
    fn system_value(&mut self, built_in: BuiltIn, component: u32) -> Value;
    fn variable_pointer(&mut self, global: &Arc<Global>) -> Value;
    fn element_pointer(&mut self, buffer: &Arc<Global>, index: Value) -> Value;
    /// `index * scale + offset`
    fn scaled(&mut self, index: Value, scale: u32, offset: Value) -> Value;
    fn load_slot(&mut self, buffer: Buffer, stride: usize, record: Value, slot: usize) -> Value;
    fn store_record(&mut self, buffer: Buffer, record: Value, slots: &[Value]);
    /// A slot from up to four words.
    fn slot_of(&mut self, words: &[Value]) -> Value;
    fn only_if(&mut self, condition: Value, then: impl FnOnce(&mut Self));
    /// Runs `body` for `first`, `first + step` and so on, while that is below `end`.
    fn for_each(&mut self, first: Value, step: u32, end: Value, body: impl FnOnce(&mut Self, Value));
    fn workgroup_barrier(&mut self);
    /// Fills what `pointer` points to, for that many vertices at most. A word with no slot is zero.
    fn fill(&mut self, pointer: Value, variable: &Variable, vertices: u32, source: &mut Source<'_>);
    /// The slots of a record, from those variables or from one copy of each. `absent` is for the other words.
    fn pack(
        &mut self,
        layout: &Layout,
        variables: &[&Variable],
        copy: Option<Value>,
        absent: &dyn Fn(Key) -> [u32; 4],
    ) -> Vec<Value>;
}

impl Code for Builder<'_> {
    fn system_value(&mut self, built_in: BuiltIn, component: u32) -> Value {
        let ty = match built_in {
            BuiltIn::LocalInvocationIndex => Type::I32,
            _ => Type::Vector(Scalar::I32, 3),
        };
        let whole = self.typed(Op::LoadSystemValue, Imm::SystemValue(built_in), &[], &ty);
        self.extract(whole, component)
    }

    fn variable_pointer(&mut self, global: &Arc<Global>) -> Value {
        self.func.global(global)
    }

    fn element_pointer(&mut self, buffer: &Arc<Global>, index: Value) -> Value {
        let block = self.func.global(buffer);
        let array = self.deref_part(block, 0);
        self.op(Op::DerefIndex, &[array, index])
    }

    fn scaled(&mut self, index: Value, scale: u32, offset: Value) -> Value {
        let scale = self.i32(scale);
        let product = self.op(Op::IMul, &[index, scale]);
        self.op(Op::IAdd, &[product, offset])
    }

    fn load_slot(&mut self, buffer: Buffer, stride: usize, record: Value, slot: usize) -> Value {
        let record = self.element_pointer(&buffer_of(buffer, record_type(stride), stride), record);
        let slot = self.deref_part(record, slot as u32);
        self.load(slot)
    }

    fn store_record(&mut self, buffer: Buffer, record: Value, slots: &[Value]) {
        let ty = record_type(slots.len());
        let pointer = self.element_pointer(&buffer_of(buffer, ty.clone(), slots.len()), record);
        let value = self.construct(&ty, slots);
        self.store(pointer, value);
    }

    fn slot_of(&mut self, words: &[Value]) -> Value {
        let zero = self.i32(0);
        let words = [0, 1, 2, 3]
            .map(|n| words.get(n).map_or(zero, |&word| self.convert(Op::Bitcast, word, &Type::I32)));
        self.construct(&SLOT, &words)
    }

    fn only_if(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let (branch, mut then) = (self.inst(Op::If, Imm::None, &[condition]), Some(then));
        for _ in 0..2 {
            self.enter(branch, &[]);
            then.take().into_iter().for_each(|then| then(self));
            self.jump(Op::Break, branch, &[]);
            self.leave();
        }
    }

    fn for_each(&mut self, first: Value, step: u32, end: Value, body: impl FnOnce(&mut Self, Value)) {
        let repetition = self.inst(Op::Loop, Imm::None, &[first]);
        let index = self.enter(repetition, &[Type::I32])[0];
        let goes_on = self.op(Op::ULt, &[index, end]);
        self.jump_if(goes_on, false, Op::Break, repetition, &[]);
        body(self, index);
        self.jump(Op::Continue, repetition, &[]);
        self.leave();
        self.enter(repetition, &[]);
        let step = self.i32(step);
        let next = self.op(Op::IAdd, &[index, step]);
        self.jump(Op::Repeat, repetition, &[next]);
        self.leave();
    }

    fn workgroup_barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let memory = MemoryOrder { scope: Scope::Workgroup, semantics };
        self.inst(Op::Barrier, Imm::Barrier { execution: Some(Scope::Workgroup), memory }, &[]);
    }

    fn fill(&mut self, pointer: Value, variable: &Variable, vertices: u32, source: &mut Source<'_>) {
        for vertex in 0..variable.copies.map_or(1, |copies| copies.min(vertices)) {
            let whole = if variable.copies.is_some() { self.deref_part(pointer, vertex) } else { pointer };
            for leaf in &variable.leaves {
                let (mut words, mut last) = (Vec::new(), None);
                for (key, place) in leaf.words() {
                    let slot = match last {
                        Some((known, slot)) if known == key => slot,
                        _ => source(self, key, leaf, vertex),
                    };
                    last = Some((key, slot));
                    words.push(match slot {
                        Some(slot) => self.extract(slot, place as u32),
                        None => self.i32(0),
                    });
                }
                let value = from_words(self, leaf, &words);
                let place = leaf.path.iter().fold(whole, |pointer, &index| self.deref_part(pointer, index));
                self.store(place, value);
            }
        }
    }

    fn pack(
        &mut self,
        layout: &Layout,
        variables: &[&Variable],
        copy: Option<Value>,
        absent: &dyn Fn(Key) -> [u32; 4],
    ) -> Vec<Value> {
        let mut slots: Vec<_> =
            layout.keys().iter().map(|&key| absent(key).map(|word| self.i32(word))).collect();
        for variable in variables {
            let mut whole = self.func.global(&variable.global);
            if let Some(copy) = copy.filter(|_| variable.copies.is_some()) {
                whole = self.op(Op::DerefIndex, &[whole, copy]);
            }
            for leaf in &variable.leaves {
                let place = leaf.path.iter().fold(whole, |pointer, &index| self.deref_part(pointer, index));
                let value = self.load(place);
                for ((key, place), word) in leaf.words().zip(to_words(self, leaf, value)) {
                    layout.slot(key).into_iter().for_each(|slot| slots[slot][place] = word);
                }
            }
        }
        slots.iter().map(|words| self.construct(&SLOT, words)).collect()
    }
}

const PAIR: Type = Type::Vector(Scalar::I32, 2);

fn to_words(builder: &mut Builder<'_>, leaf: &Leaf, value: Value) -> Vec<Value> {
    let mut words = Vec::new();
    for component in 0..leaf.components.into() {
        let part = builder.extract(value, component);
        match leaf.scalar {
            Scalar::BOOL => {
                let [one, zero] = [1, 0].map(|bit| builder.i32(bit));
                words.push(builder.op(Op::Bcsel, &[part, one, zero]));
            }
            Scalar { bits: 64, .. } => {
                let pair = builder.convert(Op::Bitcast, part, &PAIR);
                words.extend([0, 1].map(|half| builder.extract(pair, half)));
            }
            scalar if scalar.is_float() => {
                let wide = builder.convert(Op::F2F, part, &Type::Scalar(Scalar::F32));
                words.push(builder.convert(Op::Bitcast, wide, &Type::I32));
            }
            scalar => words.push(builder.convert(
                if scalar.is_signed() { Op::I2I } else { Op::U2U },
                part,
                &Type::I32,
            )),
        }
    }
    words
}

fn from_words(builder: &mut Builder<'_>, leaf: &Leaf, words: &[Value]) -> Value {
    let ty = Type::Scalar(leaf.scalar);
    let component = |words: &[Value]| match leaf.scalar {
        Scalar::BOOL => {
            let zero = builder.constant(Constant::i32(0));
            builder.op(Op::INe, &[words[0], zero])
        }
        Scalar { bits: 64, .. } => {
            let pair = builder.construct(&PAIR, words);
            builder.convert(Op::Bitcast, pair, &ty)
        }
        scalar if scalar.is_float() => {
            let wide = builder.convert(Op::Bitcast, words[0], &Type::Scalar(Scalar::F32));
            builder.convert(Op::F2F, wide, &ty)
        }
        _ => builder.convert(Op::U2U, words[0], &ty),
    };
    let components: Vec<_> =
        words.chunks(words.len() / usize::from(leaf.components)).map(component).collect();
    builder.construct(&Type::vector(leaf.scalar, leaf.components), &components)
}
