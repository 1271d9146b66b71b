//! The kinds of thing that code does, which a driver has to provide for.

use std::collections::BTreeSet;

use lanescope_ir::{Function, Imm, InstData, InstFlags, Op, OpClass, Traits, Type};
use serde::Serialize;

// The SPIR-V opcodes of what the IR keeps opaque.
const TYPE_RAY_QUERY: u32 = 4472;
const TYPE_COOPERATIVE_MATRIX: [u32; 2] = [4456, 5358];
const BEGIN_INVOCATION_INTERLOCK: u32 = 5364;
const EMIT_MESH_TASKS: u32 = 5294;
const OPENCL_PRINTF: u32 = 184;

macro_rules! effects {
    ($($(#[$doc:meta])* $field:ident $label:literal,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
        pub struct Effects {
            $($(#[$doc])* pub $field: bool,)*
            /// Those that it emits vertices on.
            pub streams: BTreeSet<u32>,
            /// The mesh workgroups that each launch from a task shader asks for, where that is constant.
            pub mesh_dispatch_sizes: BTreeSet<[Option<u32>; 3]>,
            pub float_widths: BTreeSet<u8>,
            pub int_widths: BTreeSet<u8>,
            pub subgroup_operations: BTreeSet<&'static str>,
        }

        impl Effects {
            /// What is true of it, in words.
            pub(super) fn labels(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$field.then_some($label),)*].into_iter().flatten()
            }

            pub(super) fn merge(&mut self, other: &Effects) {
                $(self.$field |= other.$field;)*
                self.streams.extend(&other.streams);
                self.mesh_dispatch_sizes.extend(&other.mesh_dispatch_sizes);
                self.float_widths.extend(&other.float_widths);
                self.int_widths.extend(&other.int_widths);
                self.subgroup_operations.extend(&other.subgroup_operations);
            }
        }
    };
}

effects! {
    /// Whether it terminates or demotes.
    uses_discard "discard",
    uses_demote "demote",
    /// Counting the samples that take their level from them.
    uses_derivatives "derivatives",
    /// Those that are not known to be coarse, and so may read all four pixels of a quad.
    uses_fine_derivatives "fine derivatives",
    uses_quad_operations "quad operations",
    uses_cross_quad_operations "subgroup operations wider than a quad",
    /// Buffers or images, which outlive the invocation.
    writes_memory "writes to memory",
    uses_atomics "atomics",
    uses_control_barrier "control barriers",
    uses_memory_barrier "memory barriers",
    uses_interlock "interlock",
    uses_texture_gather "gathers",
    uses_size_queries "size queries",
    uses_non_uniform_descriptors "non-uniform descriptors",
    uses_buffer_addresses "buffer addresses",
    uses_interpolation_functions "interpolation functions",
    uses_ray_queries "ray queries",
    uses_cooperative_matrices "cooperative matrices",
    uses_printf "printf",
    uses_end_primitive "EndPrimitive",
}

impl Effects {
    pub(super) fn note(&mut self, func: &Function, inst: &InstData) {
        let (op, traits) = (inst.op, inst.traits());
        self.uses_discard |= matches!(op, Op::Terminate | Op::Demote);
        self.uses_demote |= op == Op::Demote;
        self.uses_derivatives |= traits.contains(Traits::DERIVATIVE);
        self.uses_fine_derivatives |=
            matches!(op, Op::Ddx | Op::DdxFine | Op::Ddy | Op::DdyFine | Op::Fwidth | Op::FwidthFine);
        let is_within_quad = matches!(op.class(), OpClass::QuadShuffle | OpClass::QuadVote);
        self.uses_quad_operations |= is_within_quad;
        self.uses_cross_quad_operations |=
            traits.contains(Traits::SUBGROUP | Traits::CONVERGENT) && !is_within_quad;
        self.uses_buffer_addresses |= op == Op::DerefCast && *func.ty(inst.args[0]) == Type::ADDRESS;
        self.uses_atomics |= op == Op::Atomic;
        self.uses_texture_gather |= op == Op::TexGather;
        self.uses_size_queries |=
            matches!(op, Op::ImageSize | Op::ImageLevels | Op::ImageSamples | Op::ArrayLength);
        self.uses_non_uniform_descriptors |= inst.flags.contains(InstFlags::NON_UNIFORM);
        self.uses_interpolation_functions |=
            matches!(op, Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset);
        self.uses_end_primitive |= op == Op::EndPrimitive;
        self.subgroup_operations.extend(traits.contains(Traits::SUBGROUP).then(|| op.name()));
        match &inst.imm {
            Imm::Barrier { execution, memory } => {
                self.uses_control_barrier |= execution.is_some();
                self.uses_memory_barrier |= !memory.semantics.is_empty();
            }
            Imm::Opaque(opaque) => match (opaque.set.as_deref(), opaque.opcode) {
                (Some("NonSemantic.DebugPrintf"), _) | (Some("OpenCL.std"), OPENCL_PRINTF) => {
                    self.uses_printf = true
                }
                (None, BEGIN_INVOCATION_INTERLOCK) => self.uses_interlock = true,
                (None, EMIT_MESH_TASKS) => {
                    let extent = |axis| Some(func.as_uint(*inst.args.get(axis)?)? as u32);
                    self.mesh_dispatch_sizes.insert([0, 1, 2].map(extent));
                }
                _ => {}
            },
            _ if op == Op::EmitVertex => {
                let stream =
                    inst.args.first().and_then(|&stream| func.as_constant(stream)?.default_value().as_uint());
                self.streams.insert(stream.unwrap_or(0) as u32);
            }
            _ => {}
        }
        for ty in inst.args.iter().chain(&inst.results).map(|&value| func.ty(value)) {
            if let Type::Opaque(opaque) = ty.as_pointer().map_or(ty, |to| &to.pointee) {
                self.uses_ray_queries |= opaque.opcode == TYPE_RAY_QUERY;
                self.uses_cooperative_matrices |= TYPE_COOPERATIVE_MATRIX.contains(&opaque.opcode);
            }
        }
        // The indices of a pointer are not arithmetic.
        let operands = if op.is_deref() { &[] } else { &inst.args[..] };
        for scalar in operands.iter().chain(&inst.results).filter_map(|&value| func.ty(value).scalar()) {
            self.float_widths.extend(scalar.is_float().then_some(scalar.bits));
            self.int_widths.extend(scalar.is_int().then_some(scalar.bits));
        }
    }
}
