//! The `cost` view.

use expect_test::expect;
use lanescope_testing::Sandbox;
use serde_json::Value;

const BLUR: &str = "#version 450
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform Light { vec4 tint; int taps; };
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
vec3 tap(vec2 uv) {
    return texture(picture, uv).rgb;
}
vec3 pair(vec2 uv) {
    return max(tap(uv), tap(uv.yx));
}
void main() {
    vec4 unused = sqrt(at);
    vec3 sum = pair(at.xy);
    for (int n = 0; n < taps; n++)
        sum = min(sum, tap(sum.xy));
    colour = vec4(sum, unused.w) + tint;
}
";

#[test]
fn a_line_has_what_its_calls_run_and_the_peak_has_names() {
    let sandbox = Sandbox::with(&[("a.frag", BLUR)]);
    expect![[r#"
        The instructions are lanescope's estimate, for no GPU in particular.
        The live registers are lanescope's estimate, in 32-bit words that differ among lanes.
        A line counts every inlined or unrolled copy of it, and all that its calls run.

        instructions  share  own  arithmetic  texture  memory  live  line
                   7    27%    7           6        0       1     4  a.frag:15: for (int n = 0; n < taps; n++)
                   6    23%    6           4        0       2     4  a.frag:17: colour = vec4(sum, unused.w) + tint;
                   5    19%    0           3        2       0     7  a.frag:14: vec3 sum = pair(at.xy);
                   5    19%    3           3        2       0     7  a.frag:10: return max(tap(uv), tap(uv.yx));
                   4    15%    3           3        1       0     7  a.frag:16: sum = min(sum, tap(sum.xy));
                   4    15%    4           4        0       0     3  a.frag:13: vec4 unused = sqrt(at);
                   3    12%    3           0        3       0     7  a.frag:7: return texture(picture, uv).rgb;

        By lanescope's estimate, the peak is 7 live registers, at
        a.frag:7: return texture(picture, uv).rgb;

        registers     variable  made at
                6  (temporary)  a.frag:7: return texture(picture, uv).rgb;
                1       unused  a.frag:13: vec4 unused = sqrt(at);
    "#]].assert_eq(&sandbox.run("show cost a.frag").success());
}

#[test]
fn a_helper_has_only_its_own_lines_and_a_target_its_own_counts() {
    let sandbox = Sandbox::with(&[("a.frag", BLUR), ("a.comp", super::drivers::WAVE)]);
    let cost = |arguments| serde_json::from_str::<Value>(&sandbox.run(arguments).success()).unwrap();
    let helper = cost("show cost a.frag --function pair --json");
    let lines = helper["lines"].as_array().unwrap().iter().map(|it| [&it["line"], &it["texture"]]);
    assert_eq!(lines.collect::<Vec<_>>(), [[10, 2], [7, 2]]);
    let ptx = cost("show cost a.comp --target ptx --json");
    assert_eq!([&ptx["instructions_from"], &ptx["live_registers_from"]], ["ptx", "estimate"]);
    assert_eq!(ptx["lines"][0]["line"], 9);
}

#[test]
fn a_run_weighs_each_line_by_its_turns_and_its_active_lanes() {
    let source = "#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { int turns; float values[]; };
float root(float x) { return sqrt(x); }
void main() {
    float x = values[gl_GlobalInvocationID.x];
    for (int n = 0; n < turns; n++)
        x = root(x);
    for (int n = 0; n < 3; n++)
        x = exp2(x);
    if (gl_LocalInvocationIndex < 2)
        values[gl_GlobalInvocationID.x] = atan(x);
}";
    let project = "[run.long]\nshader = \"a.comp\"\ngroups = [2]\nset = { turns = 100 }\n";
    let sandbox = Sandbox::with(&[("a.comp", source), ("lanescope.toml", project)]);
    let cost: Value =
        serde_json::from_str(&sandbox.run("show cost a.comp --run long --json").success()).unwrap();
    let of =
        |line: u32| cost["lines"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap().clone();
    assert_eq!(
        [&of(8)["executed"], &of(4)["executed"], &of(10)["executed"], &of(10)["instructions"]],
        [200, 200, 6, 3]
    );
    assert_eq!([&of(8)["active_lanes"], &of(12)["active_lanes"]], [8.0, 2.0]);
    assert_eq!(
        sandbox.run("run --run long --cost").success(),
        sandbox.run("show cost a.comp --run long").success()
    );
    let sampled = sandbox.run("run a.comp --set turns=1 --groups 4096 --cost").success();
    assert!(
        sampled.lines().any(|line| line.trim().starts_with("4096 ") && line.ends_with("root(x);")),
        "{sampled}"
    );
}
