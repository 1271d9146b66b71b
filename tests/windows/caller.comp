#version 450
#extension GL_EXT_debug_printf : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };
shared float tile[64];

// It calls the C library with integers and with doubles, and keeps many vectors in registers.
void main() {
    uint i = gl_LocalInvocationIndex;
    float x = values[i];
    tile[i] = atan(x, x);
    barrier();
    mat4 m = outerProduct(vec4(x, x + 1, x + 2, x + 3), vec4(1, 2, 3, 4));
    values[i] = (m * m)[3][3] + tile[63 - i];
    if (i == 0) debugPrintfEXT("%f", x);
}
