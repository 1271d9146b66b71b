//! Generated shaders to measure on.

/// A compute shader of about twenty lines for each function, each called once. The function in the
/// middle returns a multiple of `7.5`, which is nowhere else.
pub(crate) fn chain(functions: usize) -> String {
    let function = |n: usize| {
        let (k, turns) = (1.0 + n as f32 / 4096.0, 2 + n % 5);
        let last = if n == functions / 2 { 7.5 } else { k };
        format!(
            "vec4 stage{n}(vec4 p, float t) {{
    vec3 axis = normalize(p.xyz + vec3({k:?}, t, 0.25));
    float along = dot(axis, p.wzy) * {k:?};
    vec4 q = vec4(cross(axis, p.xyz), along);
    if (along < t) {{
        q.xy = mix(q.xy, axis.zx, 0.125 * {k:?});
    }} else {{
        q.z -= cos(along + {k:?});
    }}
    for (int i = 0; i < {turns}; ++i) {{
        q = q.yzwx * {k:?} + p;
        along += q.w / float(i + 1);
    }}
    float bound = min(abs(along), {k:?});
    q.zw += axis.xy * bound;
    q.x = max(q.x, distance(axis.yz, p.xw));
    return q * {last:?};
}}

"
        )
    };
    let definitions: String = (0..functions).map(function).collect();
    let calls: String = (0..functions).map(|n| format!("    p = stage{n}(p, t);\n")).collect();
    format!(
        "#version 450
layout(local_size_x = 64) in;
layout(std430, set = 0, binding = 0) buffer Points {{ vec4 points[]; }};
{definitions}void main() {{
    vec4 p = points[gl_GlobalInvocationID.x];
    float t = p.w;
{calls}    points[gl_GlobalInvocationID.x] = p;
}}
"
    )
}
