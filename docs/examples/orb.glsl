// A shader in Shadertoy's form. Try: lanescope run orb.glsl --time 2 -o orb.png

uniform vec3 tint;
uniform float wobble;

float field(vec3 p) {
    vec3 waves = sin(5.0 * p + iTime * vec3(1.0, 1.3, 0.7));
    float orb = length(p) - 1.0 + 0.12 * wobble * waves.x * waves.y * waves.z;
    return min(orb, p.y + 1.2);
}

// How far a ray gets, and how near it comes to anything on its way.
vec2 march(vec3 from, vec3 way) {
    vec2 result = vec2(0.05, 1.0);
    for (int n = 0; n < 80 && result.x < 20.0; n++) {
        float reach = field(from + result.x * way);
        result = vec2(result.x + reach, min(result.y, 8.0 * reach / result.x));
        if (reach < 0.002) break;
    }
    return result;
}

void mainImage(out vec4 colour, in vec2 pixel) {
    vec2 at = (2.0 * pixel - iResolution.xy) / iResolution.y;
    vec3 eye = vec3(0.0, 0.3, 3.4), way = normalize(vec3(at.x, at.y - 0.25, -2.0));
    float depth = march(eye, way).x;
    vec3 p = eye + depth * way, sun = normalize(vec3(0.6, 0.8, 0.4));

    vec2 e = vec2(0.002, 0.0);
    vec3 normal = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
    float light = max(dot(normal, sun), 0.0) * max(march(p, sun).y, 0.0);
    float gloss = pow(max(dot(reflect(way, normal), sun), 0.0), 40.0);

    vec3 paint = p.y < -1.19 ? vec3(0.3) : tint * (0.5 + 0.45 * cos(2.5 * normal.y + vec3(4.0, 5.2, 0.6)));
    vec3 lit = paint * (0.12 + light) + gloss * light;
    vec3 sky = vec3(0.2, 0.3, 0.5) - 0.15 * at.y;
    colour = vec4(sqrt(mix(lit, sky, smoothstep(4.0, 18.0, depth))), 1.0);
}
