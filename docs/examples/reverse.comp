#version 450
// Reverses each run of 64 values, and has a mistake for the debugger to find.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint values[]; };
shared uint tile[64];

uint mirror(uint index) {
    uint last = gl_WorkGroupSize.x - 1;
    return last - index;
}

void main() {
    uint i = gl_LocalInvocationIndex;
    uint value = values[gl_GlobalInvocationID.x];
    tile[i] = value;
    uint other = tile[mirror(i)];
    values[gl_GlobalInvocationID.x] = other;
}
