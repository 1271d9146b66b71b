#ifndef LIGHTING_GLSL
#define LIGHTING_GLSL

struct Light {
    vec3 position;
    float radius;
    vec3 colour;
};

// Diffuse light that fades to nothing at the light's radius.
vec3 diffuse(Light light, vec3 position, vec3 normal) {
    vec3 offset = light.position - position;
    float fade = clamp(1.0 - length(offset) / light.radius, 0.0, 1.0);
    return light.colour * max(dot(normal, normalize(offset)), 0.0) * fade * fade;
}

#endif
