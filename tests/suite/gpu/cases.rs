//! Compute shaders whose results do not depend on the order in which invocations run.

use lanescope_testing::generator;

#[path = "../../../compiler/passes/tests/random/generate.rs"]
mod control_flow;

pub(super) struct Case {
    /// With the suffix of its language.
    pub name: String,
    pub source: String,
    pub groups: u32,
    pub buffers: Vec<Vec<u8>>,
    /// The binding whose floats are only approximate.
    pub approximate: Option<usize>,
}

pub(super) const PUSH: [u8; 16] = [3, 0, 0, 0, 5, 0, 0, 0, 7, 0, 0, 0, 11, 0, 0, 0];

const PRELUDE: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) buffer Out { uint outputs[]; };
";

/// `T` is each type in turn. Whole quads take each branch, so every lane that is read is active.
const SUBGROUPS: &str = "layout(local_size_x = 11, local_size_y = 4) in;
uint next = 64 * gl_LocalInvocationIndex;
void put(T value) { outputs[next++] = uint(int(value)); }
void main() {
    uint lane = gl_SubgroupInvocationID, own = inputs[gl_LocalInvocationIndex];
    T x = T(own % 3);
    put(subgroupAdd(x)); put(T(gl_SubgroupID + gl_NumSubgroups));
    for (uint turn = 0; ; turn++) {
        if ((inputs[lane / 4] + turn) % 3 == 0) continue;
        put(subgroupExclusiveAdd(x)); put(subgroupInclusiveMax(x)); put(subgroupMin(x));
        put(subgroupClusteredAdd(x, 8)); put(subgroupClusteredMul(x, 2)); put(subgroupBroadcastFirst(x));
        put(subgroupShuffle(x, lane & ~3u | own & 3u)); put(subgroupShuffleXor(x, 3));
        T above = subgroupShuffleDown(x, 1), below = subgroupShuffleUp(x, 2);
        put(lane % 4 < 2 ? above : below); put(subgroupClusteredRotate(x, 1, 4));
        put(subgroupQuadBroadcast(x, 2)); put(subgroupQuadSwapDiagonal(x));
        if (turn > 0) { put(T(subgroupAllEqual(x))); break; }
    }
    if (own % 5 == 0) return;
    subgroupBarrier();
    uvec4 votes = subgroupBallot(x > T(0));
    put(T(subgroupBallotExclusiveBitCount(votes))); put(T(subgroupBallotFindMSB(votes)));
    put(T(subgroupElect())); put(T(subgroupAny(own % 7 == 0))); put(T(subgroupInclusiveXor(x > T(1))));
    put(T(bitCount(gl_SubgroupGtMask.x))); put(T(subgroupShuffle(x > T(0), subgroupBallotFindMSB(subgroupBallot(true)))));
}";

const MEMORY: &str = "layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint factors[3]; uint bias; };
layout(binding = 2) buffer Totals { uint count; int least; uint64_t wide; float sum, most; uint once, bits; };
shared uint tile[64], total;
shared bool flags[64];
const vec3 table[3] = vec3[](vec3(1, 2, 3), vec3(4, 5, 6), vec3(7, 8, 9));
void main() {
    uint id = gl_LocalInvocationIndex, own = inputs[gl_GlobalInvocationID.x], scratch[40];
    if (id == 0) total = 0;
    tile[id] = own; flags[id] = own % 2 == 0;
    barrier();
    atomicAdd(total, own); atomicAdd(count, 1); atomicMin(least, int(own)); atomicAdd(wide, uint64_t(own) << 9);
    atomicAdd(sum, float(own % 8)); atomicMax(most, float(own % 100));
    atomicCompSwap(once, 0, 7); atomicXor(bits, own);
    for (uint n = 0; n < 40; n++) scratch[n] = tile[(id + n) % 64] * factors[n % 3];
    barrier();
    outputs[gl_GlobalInvocationID.x] = total + scratch[own % 40] + uint(flags[63 - id]) + bias
        + uint(table[own % 3][id % 3]) + inputs.length() + gl_NumWorkGroups.x;
}";

/// On any bits, subnormals included.
const EXPONENTS: &str = "layout(local_size_x = 64) in;
void main() {
    uint id = gl_LocalInvocationIndex, bits = inputs[id] >> (id % 4 * 8) & 0xbfffffffu;
    int power = int(inputs[id + 64] % 600) - 300, exponent, wide;
    float x = uintBitsToFloat(bits);
    double y = packDouble2x32(uvec2(inputs[id + 64], bits));
    uvec2 scaled = unpackDouble2x32(ldexp(y, 7 * power)), fraction = unpackDouble2x32(frexp(y, wide));
    uint results[] = { floatBitsToUint(ldexp(x, power)), floatBitsToUint(frexp(x, exponent)), exponent,
        scaled.x, scaled.y, fraction.x, fraction.y, wide };
    for (uint n = 0; n < 8; n++) outputs[8 * id + n] = results[n];
}";

/// By constants, which become products.
const QUOTIENTS: &str = "layout(local_size_x = 64) in;
uint next = 64 * gl_LocalInvocationIndex;
#define PUT(value) outputs[next++] = uint(value) ^ uint(uint64_t(value) >> 32);
#define BY(d) PUT(u / uint(d)) PUT(u % uint(d)) PUT(s / int(d)) PUT(s % int(d)) PUT(w / uint64_t(d)) PUT(int64_t(w) / int64_t(d))
void main() {
    uint id = gl_LocalInvocationIndex, u = id < 3 ? uint[](0, 0x80000000u, 0xffffffffu)[id] : inputs[id];
    int s = int(u);
    uint64_t w = pack64(u32vec2(inputs[id + 64], u));
    BY(3) BY(7) BY(8) BY(-2) BY(-10) BY(641) BY(0x7fffffff) BY(0x80000000u) BY(0xfffffffffffffff1ul)
}";

/// Copies that can be read at their source, copies whose source or contents change, and a small array in registers.
const COPIES: &str = "layout(local_size_x = 8) in;
struct Pair { uint keys[3]; uvec2 more[2]; };
layout(binding = 0) readonly buffer Pairs { Pair pairs[]; };
layout(binding = 1) buffer Rows { uint rows[][64]; };
uint pick(Pair pair, uint n) { return pair.keys[n % 3] + pair.more[n % 2].y; }
void main() {
    uint id = gl_LocalInvocationIndex, own = inputs[id], sum = 0;
    Pair plain = pairs[id], changed = pairs[id], swapped = plain, either = pairs[0], carried = pairs[1];
    changed.keys[own % 3] = 7;
    swapped.keys = uint[](plain.keys[1], plain.keys[0], plain.keys[2]);
    if (own % 2 == 0) either = pairs[id + 1];
    for (uint n = 0; n < 2 + own % 3; n++) {
        sum = 3 * sum + pick(plain, n) + pick(pairs[n], own) + carried.keys[own % 3];
        carried = pairs[n + 2];
    }
    sum += changed.keys[id % 3] + swapped.keys[own % 3] + either.keys[own % 3];
    Pair several[5] = Pair[](plain, changed, swapped, either, carried);
    several[own % 5].more[id % 2][own % 2] = sum;
    sum += pick(several[id % 5], own);
    for (uint n = 0; n < 64; n++) rows[id][n] = sum + n;
    uint before[64] = rows[id];
    for (uint n = 0; n < 60 + own % 4; n++) rows[id][n] = before[63 - n];
}";

fn words(seed: u64, count: usize, small: bool) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let word = |_| if small && random.u8(..4) > 0 { random.u32(..4) } else { random.u32(..) };
    (0..count).map(word).flat_map(u32::to_le_bytes).collect()
}

/// `LANESCOPE_SEEDS=FIRST..END` picks the random ones.
pub(super) fn all() -> Vec<Case> {
    let written = |name: &str, source: String, groups| Case {
        name: format!("{name}.comp"),
        source: format!("{PRELUDE}{source}"),
        groups,
        buffers: vec![words(1, 128, false), vec![0; 1 << 14], vec![0; 32]],
        approximate: None,
    };
    let mut cases = vec![written("memory", MEMORY.into(), 2), written("exponents", EXPONENTS.into(), 1)];
    cases.push(written("quotients", QUOTIENTS.into(), 1));
    cases.push(written("copies", COPIES.into(), 1));
    for ty in ["int", "float", "double", "uint64_t", "int8_t", "uint16_t", "float16_t"] {
        cases.push(written(ty, format!("#define T {ty}\n{SUBGROUPS}"), 1));
    }
    for seed in crate::random::seeds_or("0..8") {
        let generator::Program { source, buffers } = generator::program(seed);
        let approximate = Some(generator::APPROXIMATE_BUFFER);
        cases.push(Case { name: format!("program{seed}.comp"), source, groups: 1, buffers, approximate });
        // A full warp and a short one, or two full ones.
        let size = [40, 64][seed as usize % 2];
        let source = control_flow::module(seed)
            .replace("Row; 8", "Row; 64")
            .replace("workgroup_size 8", &format!("workgroup_size {size}"));
        let buffers = vec![words(seed, 8 * 64, true)];
        cases.push(Case { name: format!("flow{seed}.lir"), source, groups: 1, buffers, approximate: None });
    }
    cases
}
