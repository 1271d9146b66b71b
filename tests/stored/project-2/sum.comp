#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const int EXTRA = 0;
layout(binding = 0) buffer In { int values[]; };
layout(binding = 1) buffer Out { int total; };
layout(push_constant) uniform Params { float bias; } params;

void main() {
    int value = values[gl_GlobalInvocationID.x] * SCALE + EXTRA + int(2 * params.bias) + int(gl_NumWorkGroups.x);
    atomicAdd(total, NEGATE == 1 ? -value : value);
}
