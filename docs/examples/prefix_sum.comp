#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

// The running total of each workgroup's 64 values, at any subgroup size.

layout(local_size_x = 64) in;

layout(std430, set = 0, binding = 0) readonly buffer Values { uint values[]; };
layout(std430, set = 0, binding = 1) writeonly buffer Sums { uint sums[]; };

shared uint totals[64];

// What the subgroups before this one add up to.
uint carried() {
    uint sum = 0;
    for (uint i = 0; i < gl_SubgroupID; ++i) {
        sum += totals[i];
    }
    return sum;
}

void main() {
    uint value = values[gl_GlobalInvocationID.x];
    uint within = subgroupInclusiveAdd(value);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) {
        totals[gl_SubgroupID] = within;
    }
    barrier();
    sums[gl_GlobalInvocationID.x] = carried() + within;
}
