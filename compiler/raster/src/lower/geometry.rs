//! The vertex, tessellation and geometry stages.
//!
//! The vertices of each primitive or patch that a stage takes are consecutive records.

use lanescope_ir::{Builder, BuiltIn, Constant, EntryPoint, Op, Rewrite, Stage, Type, Value};

use super::code::Code;
use super::{Lowering, Variable, rewrite_all, wrap, zeroed};
use crate::engine::Buffer;
use crate::record::{Key, Layout};

fn invocation(code: &mut Builder<'_>) -> Value {
    code.system_value(BuiltIn::GlobalInvocationId, 0)
}

/// The words of an invocation's own slot.
fn header(code: &mut Builder<'_>, index: Value) -> [Value; 4] {
    let slot = code.load_slot(Buffer::Invocations, 1, index, 0);
    [0, 1, 2, 3].map(|word| code.extract(slot, word))
}

/// What a stage's inputs come from.
struct Primitive<'a> {
    number: Value,
    vertices: u32,
    layout: &'a Layout,
    /// Of a patch that has been through the control stage.
    patch_layout: &'a Layout,
    built_ins: &'a [(BuiltIn, &'a [Value])],
}

impl Primitive<'_> {
    fn fill(&self, code: &mut Builder<'_>, inputs: &[Variable]) {
        for input in inputs {
            let pointer = code.variable_pointer(&input.global);
            code.fill(pointer, input, self.vertices, &mut |code, key, _, vertex| {
                let given = self.built_ins.iter().find(|own| Key::of(own.0) == key && input.copies.is_none());
                if let Some((_, words)) = given {
                    return Some(code.slot_of(words));
                }
                if input.is_per_primitive {
                    let (stride, slot) = (self.patch_layout.stride(), self.patch_layout.slot(key)?);
                    return Some(code.load_slot(Buffer::Primitives, stride, self.number, slot));
                }
                let (slot, vertex) = (self.layout.slot(key)?, code.i32(vertex));
                let record = code.scaled(self.number, self.vertices, vertex);
                Some(code.load_slot(Buffer::Vertices, self.layout.stride(), record, slot))
            });
        }
    }
}

pub(super) fn zeros(_: Key) -> [u32; 4] {
    [0; 4]
}

/// Those that belong to a patch or a primitive, or else the others.
pub(super) fn per_primitive(outputs: &[Variable], wanted: bool) -> Vec<&Variable> {
    outputs.iter().filter(|output| output.is_per_primitive == wanted).collect()
}

fn store_vertex(code: &mut Builder<'_>, layout: &Layout, outputs: &[Variable], record: Value) {
    let slots = code.pack(layout, &per_primitive(outputs, false), None, &zeros);
    code.store_record(Buffer::Outputs, record, &slots);
}

impl Lowering<'_> {
    /// An invocation's slot has its vertex, its instance, and the first of each.
    pub(super) fn vertex(&mut self) {
        use BuiltIn::*;
        let prologue = |code: &mut Builder<'_>| {
            let number = invocation(code);
            let [vertex, instance, base_vertex, base_instance] = header(code, number);
            let relative = code.op(Op::ISub, &[instance, base_instance]);
            let built_ins: &[(_, &[_])] = &[
                (VertexIndex, &[vertex]),
                (VertexId, &[vertex]),
                (InstanceIndex, &[instance]),
                (InstanceId, &[relative]),
                (BaseVertex, &[base_vertex]),
                (BaseInstance, &[base_instance]),
            ];
            let layout = &self.interface.attributes;
            Primitive { number, vertices: 1, layout, patch_layout: layout, built_ins }
                .fill(code, &self.inputs);
        };
        wrap(&mut self.functions, prologue, |code| {
            let record = invocation(code);
            store_vertex(code, &self.interface.outputs, &self.outputs, record);
        });
    }

    /// A workgroup is a patch, and its slot has the primitive's id.
    pub(super) fn tessellation_control(&mut self, lowered: &mut EntryPoint) {
        let (count, layout) = (self.interface.output_vertices(), self.received());
        (lowered.stage, lowered.workgroup_size) = (Stage::Compute, Some([count, 1, 1].map(Constant::i32)));
        let ids = |code: &mut Builder<'_>| {
            (code.system_value(BuiltIn::WorkgroupId, 0), code.system_value(BuiltIn::LocalInvocationIndex, 0))
        };
        let prologue = |code: &mut Builder<'_>| {
            let ((number, own), vertices) = (ids(code), self.setting.patch_vertices);
            let built_ins: &[(_, &[_])] = &[
                (BuiltIn::PrimitiveId, &header(code, number)[..1]),
                (BuiltIn::InvocationId, &[own]),
                (BuiltIn::PatchVertices, &[code.i32(vertices)]),
            ];
            Primitive { number, vertices, layout: &layout, patch_layout: &layout, built_ins }
                .fill(code, &self.inputs);
        };
        wrap(&mut self.functions, prologue, |code| {
            code.workgroup_barrier();
            let (patch, own) = ids(code);
            let slots =
                code.pack(&self.interface.outputs, &per_primitive(&self.outputs, false), Some(own), &zeros);
            let record = code.scaled(patch, count, own);
            code.store_record(Buffer::Outputs, record, &slots);
            let zero = code.i32(0);
            let is_first = code.op(Op::IEq, &[own, zero]);
            code.only_if(is_first, |code| {
                let layout = &self.interface.primitive_outputs;
                let mut slots = code.pack(layout, &per_primitive(&self.outputs, true), None, &zeros);
                slots[0] = code.load_slot(Buffer::Invocations, 1, patch, 0);
                code.store_record(Buffer::PrimitiveOutputs, patch, &slots);
            });
        });
    }

    /// An invocation's slot has its patch and its coordinate.
    pub(super) fn tessellation_evaluation(&mut self) {
        let control = self.before.filter(|before| before.entry.stage == Stage::TessControl);
        let vertices = control.map_or(self.setting.patch_vertices, |control| control.output_vertices());
        let (layout, patch_layout) =
            (self.received(), control.map(|it| it.primitive_outputs.clone()).unwrap_or_default());
        let prologue = |code: &mut Builder<'_>| {
            let own = invocation(code);
            let [number, u, v, w] = header(code, own);
            let first = code.load_slot(Buffer::Primitives, patch_layout.stride(), number, 0);
            let built_ins: &[(_, &[_])] = &[
                (BuiltIn::PrimitiveId, &[code.extract(first, 0)]),
                (BuiltIn::TessCoord, &[u, v, w]),
                (BuiltIn::PatchVertices, &[code.i32(vertices)]),
            ];
            Primitive { number, vertices, layout: &layout, patch_layout: &patch_layout, built_ins }
                .fill(code, &self.inputs);
        };
        wrap(&mut self.functions, prologue, |code| {
            let record = invocation(code);
            store_vertex(code, &self.interface.outputs, &self.outputs, record);
        });
    }

    /// An invocation's slot has its primitive, that one's id, and its own. It has room for as many vertices as it
    /// may emit, and notes for each how long its strip is so far.
    pub(super) fn geometry(&mut self) {
        let (limit, layout) = (self.interface.output_vertices(), self.received());
        let [emitted, in_strip] =
            ["emitted vertices", "vertices in strip"].map(|name| zeroed(name, Type::I32));
        rewrite_all(&mut self.functions, |code, inst| {
            let (op, stream) = (code.func[inst].op, code.func[inst].args.first().copied());
            if !matches!(op, Op::EmitVertex | Op::EndPrimitive) {
                return Rewrite::Keep;
            }
            // Only the first stream is rasterised.
            if stream.is_some_and(|stream| code.func.as_uint(stream) != Some(0)) {
                return Rewrite::Remove;
            }
            let [emitted, in_strip] = [&emitted, &in_strip].map(|counter| code.variable_pointer(counter));
            let [zero, one, most] = [0, 1, limit].map(|number| code.i32(number));
            if op == Op::EndPrimitive {
                code.store(in_strip, zero);
                return Rewrite::Remove;
            }
            let count = code.load(emitted);
            let has_room = code.op(Op::ULt, &[count, most]);
            code.only_if(has_room, |code| {
                let own = invocation(code);
                let record = code.scaled(own, limit, count);
                store_vertex(code, &self.interface.outputs, &self.outputs, record);
                let [_, length] = [emitted, in_strip].map(|counter| {
                    let old = code.load(counter);
                    let new = code.op(Op::IAdd, &[old, one]);
                    code.store(counter, new);
                    new
                });
                let slot = code.slot_of(&[length]);
                code.store_record(Buffer::PrimitiveOutputs, record, &[slot]);
            });
            Rewrite::Remove
        });
        let prologue = |code: &mut Builder<'_>| {
            let own = invocation(code);
            let ([number, id, instance, _], vertices) = (header(code, own), self.interface.input_vertices());
            let built_ins: &[(_, &[_])] =
                &[(BuiltIn::PrimitiveId, &[id]), (BuiltIn::InvocationId, &[instance])];
            Primitive { number, vertices, layout: &layout, patch_layout: &layout, built_ins }
                .fill(code, &self.inputs);
        };
        wrap(&mut self.functions, prologue, |_| {});
    }
}
