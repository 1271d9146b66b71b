//! The task and mesh stages.

use lanescope_ir::layout::Layouts;
use lanescope_ir::{Builder, BuiltIn, EntryPoint, Imm, Inst, Op, Rewrite, Space, Stage, Value};
use rspirv::spirv;

use super::code::{Code, SLOT, buffer_of};
use super::geometry::{per_primitive, zeros};
use super::{Lowering, rewrite_all, wrap, zeroed};
use crate::engine::Buffer;

pub(crate) const INDICES: [BuiltIn; 3] = [
    BuiltIn::PrimitivePointIndicesEXT,
    BuiltIn::PrimitiveLineIndicesEXT,
    BuiltIn::PrimitiveTriangleIndicesEXT,
];

/// Counted through all axes.
fn workgroup(code: &mut Builder<'_>) -> Value {
    let zero = code.i32(0);
    (0..3).rev().fold(zero, |number, axis| {
        let [count, id] =
            [BuiltIn::NumWorkgroups, BuiltIn::WorkgroupId].map(|it| code.system_value(it, axis));
        let scaled = code.op(Op::IMul, &[number, count]);
        code.op(Op::IAdd, &[scaled, id])
    })
}

fn is(code: &Builder<'_>, inst: Inst, wanted: spirv::Op) -> bool {
    matches!(&code.func[inst].imm, Imm::Opaque(opaque) if opaque.set.is_none() && opaque.opcode == wanted as u32)
}

impl Lowering<'_> {
    /// Makes the payload an element of one of the pipeline's buffers.
    fn move_payload(&mut self, buffer: Buffer, index: fn(&mut Builder<'_>) -> Value) {
        rewrite_all(&mut self.functions, |code, inst| {
            for position in 0..code.func[inst].args.len() {
                let global = code.func.as_global(code.func[inst].args[position]);
                if let Some(ty) = global.filter(|it| it.space == Space::TaskPayload).map(|it| it.ty.clone()) {
                    let slots = Layouts::default().of(&ty).capacity().div_ceil(16).max(1) as usize;
                    self.interface.payload_slots = slots;
                    let index = index(code);
                    code.func[inst].args[position] =
                        code.element_pointer(&buffer_of(buffer, ty, slots), index);
                }
            }
            Rewrite::Keep
        });
    }

    /// Each workgroup writes a slot with the numbers of its mesh workgroups, and its payload.
    pub(super) fn task(&mut self, lowered: &mut EntryPoint) {
        lowered.stage = Stage::Compute;
        self.move_payload(Buffer::PrimitiveOutputs, workgroup);
        rewrite_all(&mut self.functions, |code, inst| {
            if !is(code, inst, spirv::Op::EmitMeshTasksEXT) {
                return Rewrite::Keep;
            }
            let (counts, zero) = (code.func[inst].args.clone(), code.i32(0));
            let own = code.system_value(BuiltIn::LocalInvocationIndex, 0);
            let is_first = code.op(Op::IEq, &[own, zero]);
            code.only_if(is_first, |code| {
                let (record, slot) = (workgroup(code), code.slot_of(&counts[..3]));
                code.store_record(Buffer::Outputs, record, &[slot]);
            });
            code.inst(Op::Terminate, Imm::None, &[]);
            Rewrite::Remove
        });
    }

    /// Each workgroup has room for as many vertices and primitives as it may write. The first slot of its first
    /// primitive has the numbers of both.
    pub(super) fn mesh(&mut self, lowered: &mut EntryPoint) {
        lowered.stage = Stage::Compute;
        self.move_payload(Buffer::Primitives, |code| code.i32(0));
        let counts = zeroed("mesh counts", SLOT);
        rewrite_all(&mut self.functions, |code, inst| {
            if !is(code, inst, spirv::Op::SetMeshOutputsEXT) {
                return Rewrite::Keep;
            }
            let given = code.func[inst].args.clone();
            let (pointer, slot) = (code.variable_pointer(&counts), code.slot_of(&given));
            code.store(pointer, slot);
            Rewrite::Remove
        });
        let size =
            lowered.workgroup_size.iter().flatten().filter_map(|extent| extent.default_value().as_uint());
        let (invocations, interface) =
            (size.fold(1u32, |all, it| all.saturating_mul(it as u32)), &self.interface);
        let epilogue = |code: &mut Builder<'_>| {
            code.workgroup_barrier();
            let (own, group) = (code.system_value(BuiltIn::LocalInvocationIndex, 0), workgroup(code));
            let kinds = [
                (Buffer::Outputs, &interface.outputs, interface.output_vertices(), false),
                (Buffer::PrimitiveOutputs, &interface.primitive_outputs, interface.output_primitives(), true),
            ];
            for (buffer, layout, limit, is_primitive) in kinds {
                let end = code.i32(limit);
                code.for_each(own, invocations, end, |code, index| {
                    let mut slots =
                        code.pack(layout, &per_primitive(&self.outputs, is_primitive), Some(index), &zeros);
                    if is_primitive {
                        let pointer = code.variable_pointer(&counts);
                        slots[0] = code.load(pointer);
                    }
                    let record = code.scaled(group, limit, index);
                    code.store_record(buffer, record, &slots);
                });
            }
        };
        wrap(&mut self.functions, |_| {}, epilogue);
    }
}
