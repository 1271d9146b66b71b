//! The atomic functions and the barriers. `signature.rs` explains the notation.

use lanescope_ir::{AtomicOp, MemorySemantics, Op, Scalar, Scope};
use rspirv::spirv::Op as Spv;

use super::signature::{ALL_MEMORY, Family, function_table, memory_barrier};
use super::types::COUNTERS;
use crate::emit::ByKind;
use crate::emit::builtins::Lowering::{self, Atomic, Barrier, Expand, Spirv};
use crate::emit::builtins::{Expansion, Update, add_to_counter, half_barrier, scoped_barrier};
use crate::emit::spirv::{ACTS_TOGETHER, instruction};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

const ATOMICS: Gate = since(430, 310).or(&[ARB_shader_storage_buffer_object, ARB_compute_shader]);
pub(super) const SCOPED: Gate = with(&[KHR_memory_scope_semantics]);
const BARRIERS: Gate = since(430, 310).or(&[ARB_compute_shader]);
const COUNTER_OPS: Gate = since(460, NEVER).opengl();
const COUNTER_OPS_ARB: Gate = with(&[ARB_shader_atomic_counter_ops]).opengl();
const SPLIT: Gate = with(&[EXT_split_barrier]).only(Stages::WORKGROUP);
const INTERLOCK: Gate = with(&[ARB_fragment_shader_interlock]).only(Stages::FRAGMENT);

pub(super) const HALF_VECTORS: Gate = with(&[NV_shader_atomic_fp16_vector]);

const HALVES: Family = Family::of("float16_t", |scalar| scalar == Scalar::F16).vectors();
const ADDED: Family = Family::ATOMIC.needing(|scalar| needs(scalar, scalar.bits == 16));
const COMPARED: Family = Family::ATOMIC.needing(|scalar| needs(scalar, true));
const INTEGER: Family = Family::WORDS.needing(|scalar| needs(scalar, true));

fn needs(scalar: Scalar, is_in_second_extension: bool) -> Option<Gate> {
    match (scalar.is_float(), scalar.bits) {
        (true, _) if is_in_second_extension => Some(with(&[EXT_shader_atomic_float2])),
        (true, _) => Some(with(&[EXT_shader_atomic_float])),
        (false, 64) => Some(with(&[EXT_shader_atomic_int64, NV_shader_atomic_int64])),
        _ => None,
    }
}

const fn update(ops: ByKind) -> Lowering {
    Atomic(Update::By(ops), Scope::Device)
}

const fn other(op: AtomicOp) -> Lowering {
    Atomic(Update::Other(op), Scope::Device)
}

pub(super) const ATOMIC_ADD: Lowering = update(ByKind::ADD);
pub(super) const ATOMIC_MIN: Lowering = update(ByKind::MIN);
pub(super) const ATOMIC_MAX: Lowering = update(ByKind::MAX);
pub(super) const ATOMIC_AND: Lowering = update(ByKind::all(Op::IAnd));
pub(super) const ATOMIC_OR: Lowering = update(ByKind::all(Op::IOr));
pub(super) const ATOMIC_XOR: Lowering = update(ByKind::all(Op::IXor));
pub(super) const ATOMIC_EXCHANGE: Lowering = other(AtomicOp::Exchange);
pub(super) const ATOMIC_COMPARE: Lowering = other(AtomicOp::CompareExchange);
pub(super) const ATOMIC_LOAD: Lowering = other(AtomicOp::Load);
pub(super) const ATOMIC_STORE: Lowering = other(AtomicOp::Store);
const SUBTRACT: Lowering = Expand(Expansion(|b, args| {
    let amount = b.op(Op::INeg, &[args[1].value]);
    Some(add_to_counter(b, args[0].value, amount))
}));

function_table! {
    "atomicAdd" "Adds to memory in one step, and gives the old value." {
        T(ATOMIC_T, T) for ADDED, if ATOMICS => ATOMIC_ADD;
        T(ATOMIC_T, T) for HALVES, if HALF_VECTORS => ATOMIC_ADD;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for ADDED, if SCOPED => ATOMIC_ADD;
    }
    "atomicMin" "Lowers memory to a value in one step, and gives the old value." {
        T(ATOMIC_T, T) for COMPARED, if ATOMICS => ATOMIC_MIN;
        T(ATOMIC_T, T) for HALVES, if HALF_VECTORS => ATOMIC_MIN;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for COMPARED, if SCOPED => ATOMIC_MIN;
    }
    "atomicMax" "Raises memory to a value in one step, and gives the old value." {
        T(ATOMIC_T, T) for COMPARED, if ATOMICS => ATOMIC_MAX;
        T(ATOMIC_T, T) for HALVES, if HALF_VECTORS => ATOMIC_MAX;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for COMPARED, if SCOPED => ATOMIC_MAX;
    }
    "atomicAnd" "Applies `&` to memory in one step, and gives the old value." {
        T(ATOMIC_T, T) for INTEGER, if ATOMICS => ATOMIC_AND;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for INTEGER, if SCOPED => ATOMIC_AND;
    }
    "atomicOr" "Applies `|` to memory in one step, and gives the old value." {
        T(ATOMIC_T, T) for INTEGER, if ATOMICS => ATOMIC_OR;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for INTEGER, if SCOPED => ATOMIC_OR;
    }
    "atomicXor" "Applies `^` to memory in one step, and gives the old value." {
        T(ATOMIC_T, T) for INTEGER, if ATOMICS => ATOMIC_XOR;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for INTEGER, if SCOPED => ATOMIC_XOR;
    }
    "atomicExchange" "Stores a value in one step, and gives the old one." {
        T(ATOMIC_T, T) for ADDED, if ATOMICS => ATOMIC_EXCHANGE;
        T(ATOMIC_T, T) for HALVES, if HALF_VECTORS => ATOMIC_EXCHANGE;
        T(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for ADDED, if SCOPED => ATOMIC_EXCHANGE;
    }
    "atomicCompSwap" "Stores the second value if memory holds the first, and gives the old value." {
        T(ATOMIC_T, T, T) for INTEGER, if ATOMICS => ATOMIC_COMPARE;
        T(ATOMIC_T, T, T, CONST_INT, CONST_INT, CONST_INT, CONST_INT, CONST_INT) for INTEGER, if SCOPED => ATOMIC_COMPARE;
    }
    "atomicLoad" "Reads memory in one step, with a scope and an ordering." {
        T(ATOMIC_T, CONST_INT, CONST_INT, CONST_INT) for ADDED, if SCOPED => ATOMIC_LOAD;
    }
    "atomicStore" "Writes memory in one step, with a scope and an ordering." {
        VOID(ATOMIC_T, T, CONST_INT, CONST_INT, CONST_INT) for ADDED, if SCOPED => ATOMIC_STORE;
    }

    "atomicCounter" "A counter's value." { UINT(COUNTER) if COUNTERS => ATOMIC_LOAD; }
    "atomicCounterIncrement" "Adds 1 to a counter, and gives the old value." {
        UINT(COUNTER) if COUNTERS => Expand(Expansion(|b, args| {
            let one = b.i32(1);
            Some(add_to_counter(b, args[0].value, one))
        }));
    }
    "atomicCounterDecrement" "Takes 1 from a counter, and gives the new value." {
        UINT(COUNTER) if COUNTERS => Expand(Expansion(|b, args| {
            let minus_one = b.i32(u32::MAX);
            let old = add_to_counter(b, args[0].value, minus_one);
            Some(b.op(Op::IAdd, &[old, minus_one]))
        }));
    }
    "atomicCounterAdd" "`atomicAdd` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_ADD; }
    "atomicCounterMin" "`atomicMin` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_MIN; }
    "atomicCounterMax" "`atomicMax` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_MAX; }
    "atomicCounterAnd" "`atomicAnd` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_AND; }
    "atomicCounterOr" "`atomicOr` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_OR; }
    "atomicCounterXor" "`atomicXor` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_XOR; }
    "atomicCounterExchange" "`atomicExchange` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS => ATOMIC_EXCHANGE; }
    "atomicCounterCompSwap" "`atomicCompSwap` on a counter." { UINT(COUNTER, UINT, UINT) if COUNTER_OPS => ATOMIC_COMPARE; }
    "atomicCounterSubtract" "Takes from a counter, and gives the old value." { UINT(COUNTER, UINT) if COUNTER_OPS => SUBTRACT; }
    "atomicCounterAddARB" "`atomicAdd` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_ADD; }
    "atomicCounterMinARB" "`atomicMin` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_MIN; }
    "atomicCounterMaxARB" "`atomicMax` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_MAX; }
    "atomicCounterAndARB" "`atomicAnd` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_AND; }
    "atomicCounterOrARB" "`atomicOr` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_OR; }
    "atomicCounterXorARB" "`atomicXor` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_XOR; }
    "atomicCounterExchangeARB" "`atomicExchange` on a counter." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => ATOMIC_EXCHANGE; }
    "atomicCounterCompSwapARB" "`atomicCompSwap` on a counter." { UINT(COUNTER, UINT, UINT) if COUNTER_OPS_ARB => ATOMIC_COMPARE; }
    "atomicCounterSubtractARB" "Takes from a counter, and gives the old value." { UINT(COUNTER, UINT) if COUNTER_OPS_ARB => SUBTRACT; }

    "barrier" "Waits until the whole workgroup or patch has arrived." {
        VOID() if ALWAYS.only(Stages::WORKGROUP) => Barrier(Some(Scope::Workgroup), Scope::Workgroup, MemorySemantics::WORKGROUP_MEMORY);
        VOID() if ALWAYS.only(Stages::CONTROL) => Barrier(Some(Scope::Workgroup), Scope::Invocation, MemorySemantics::empty());
    }
    "memoryBarrier" "Orders this invocation's accesses to all memory." {
        VOID() if since(420, 310).or(&[ARB_shader_image_load_store]) => memory_barrier(Scope::Device, ALL_MEMORY);
        VOID(CONST_INT, CONST_INT, CONST_INT) if SCOPED => Expand(Expansion(scoped_barrier));
    }
    "memoryBarrierBuffer" "Orders this invocation's accesses to buffers." {
        VOID() if BARRIERS => memory_barrier(Scope::Device, MemorySemantics::UNIFORM_MEMORY);
    }
    "memoryBarrierAtomicCounter" "Orders this invocation's accesses to atomic counters." {
        VOID() if BARRIERS.opengl() => memory_barrier(Scope::Device, MemorySemantics::ATOMIC_COUNTER_MEMORY);
    }
    "memoryBarrierImage" "Orders this invocation's accesses to images." {
        VOID() if BARRIERS => memory_barrier(Scope::Device, MemorySemantics::IMAGE_MEMORY);
    }
    "memoryBarrierShared" "Orders this invocation's accesses to shared variables." {
        VOID() if ALWAYS.only(Stages::WORKGROUP) => memory_barrier(Scope::Device, MemorySemantics::WORKGROUP_MEMORY);
    }
    "groupMemoryBarrier" "Orders this invocation's accesses to all memory, as its workgroup sees them." {
        VOID() if ALWAYS.only(Stages::WORKGROUP) => memory_barrier(Scope::Workgroup, ALL_MEMORY);
    }
    "controlBarrier" "Waits for the invocations of one scope, and orders memory for those of another." {
        VOID(CONST_INT, CONST_INT, CONST_INT, CONST_INT) if SCOPED => Expand(Expansion(scoped_barrier));
    }
    "controlBarrierArrive" "Reaches a barrier, and goes on without waiting." {
        VOID() if SPLIT => Expand(Expansion(half_barrier::<true>));
        VOID(CONST_INT, CONST_INT, CONST_INT, CONST_INT) if SPLIT => Expand(Expansion(half_barrier::<true>));
    }
    "controlBarrierWait" "Waits until the others have reached the barrier too." {
        VOID() if SPLIT => Expand(Expansion(half_barrier::<false>));
        VOID(CONST_INT, CONST_INT, CONST_INT, CONST_INT) if SPLIT => Expand(Expansion(half_barrier::<false>));
    }
    "beginInvocationInterlockARB" "Starts the code that overlapping fragments run one at a time." {
        VOID() if INTERLOCK => Spirv(instruction(Spv::BeginInvocationInterlockEXT, ACTS_TOGETHER));
    }
    "endInvocationInterlockARB" "Ends that code." {
        VOID() if INTERLOCK => Spirv(instruction(Spv::EndInvocationInterlockEXT, ACTS_TOGETHER));
    }
}
