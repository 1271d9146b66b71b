#version 450
#include "lighting.glsl"

layout(set = 0, binding = 0) uniform Lights { Light lights[MAX_LIGHTS]; };
layout(set = 0, binding = 1) uniform sampler2D albedo;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec4 base = texture(albedo, uv);
#if CUT_OUT
    if (base.a < 0.5) {
        discard;
    }
#endif
    vec3 light = vec3(0.0);
    for (int i = 0; i < MAX_LIGHTS; ++i) {
        light += diffuse(lights[i], position, normalize(normal));
    }
    colour = vec4(base.rgb * light, base.a);
}
