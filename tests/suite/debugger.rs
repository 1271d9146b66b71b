//! `lanescope dap`

use expect_test::expect;
use lanescope_testing::{Debuggee, Sandbox};
use serde_json::{Value, json};

const LIBRARY: &str = "\
#define TWICE(x) ((x) * 2)
int weigh(int value, out bool is_large) {
    is_large = value > 40;
    return TWICE(value) - 100;
}
";

const SHADER: &str = r#"#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_debug_printf : require
#include "library.glsl"
layout(local_size_x = 16) in;
struct Light { vec3 colour; bool is_on; };
layout(binding = 0) buffer Data { int total; int values[]; };
layout(binding = 1, row_major) uniform Scene { mat2 turn; Light light; } scene;
shared int tile[16];
const float GAIN = 1.5;
float scaled = GAIN * scene.light.colour.x;

void main() {
    uint i = gl_LocalInvocationIndex;
    int x = values[gl_GlobalInvocationID.x];
    bool is_large;
    int y = weigh(x, is_large);
    for (int n = 0; n < 4; n++) {
        if (n == i) break;
        y += n;
    }

    if (i % 2 == 1) {
        float x = 0.5;
        y += int(x * scaled * scene.turn[1].x);
    }
    tile[i] = y;
    barrier();
    values[gl_GlobalInvocationID.x] = tile[15 - i];
    atomicAdd(total, 1);
    if (i == 0) debugPrintfEXT("group %u", gl_WorkGroupID.x);
}
"#;

const RUN: &str = "a.comp --groups 4 --set turn=1,2,3,4 --set light=2,0,0,true --set values=series:0,1:64";

fn project() -> Sandbox {
    Sandbox::with(&[("a.comp", SHADER), ("library.glsl", LIBRARY)])
}

/// Stopped at a line, in invocation 5 of workgroup 2.
fn stopped_at<'a>(sandbox: &'a Sandbox, text: &str) -> Debuggee<'a> {
    let mut debuggee = Debuggee::launch(sandbox, RUN, json!({ "invocation": [37, 0, 0] }));
    debuggee.break_at("a.comp", json!([{ "at": text }]));
    assert!(debuggee.go("configurationDone").starts_with("breakpoint"));
    debuggee.break_at("a.comp", json!([]));
    debuggee
}

fn moves(debuggee: &mut Debuggee<'_>, commands: &str) -> String {
    commands.split(' ').map(|command| format!("{command:15} {}\n", debuggee.go(command))).collect()
}

#[test]
fn steps_go_by_lines_through_includes_and_back_again() {
    let sandbox = project();
    let mut debuggee =
        Debuggee::launch(&sandbox, RUN, json!({ "invocation": [33, 0, 0], "stopOnEntry": true }));
    let commands = "configurationDone next next next next stepIn next stepBack stepBack stepIn stepOut next next next next next \
                    stepBack stepBack reverseContinue stepBack";
    expect![[r#"
        configurationDone entry: float scaled = GAIN * scene.light.colour.x;
        next            step: uint i = gl_LocalInvocationIndex;
        next            step: int x = values[gl_GlobalInvocationID.x];
        next            step: bool is_large;
        next            step: int y = weigh(x, is_large);
        stepIn          step: is_large = value > 40;
        next            step: return TWICE(value) - 100;
        stepBack        step: is_large = value > 40;
        stepBack        step: int y = weigh(x, is_large);
        stepIn          step: is_large = value > 40;
        stepOut         step: int y = weigh(x, is_large);
        next            step: for (int n = 0; n < 4; n++) {
        next            step: if (n == i) break;
        next            step: y += n;
        next            step: for (int n = 0; n < 4; n++) {
        next            step: if (n == i) break;
        stepBack        step: for (int n = 0; n < 4; n++) {
        stepBack        step: y += n;
        reverseContinue entry: float scaled = GAIN * scene.light.colour.x;
        stepBack        step: float scaled = GAIN * scene.light.colour.x;
    "#]]
    .assert_eq(&moves(&mut debuggee, commands));
}

#[test]
fn variables_have_their_source_names_types_and_values() {
    let sandbox = project();
    let mut debuggee = stopped_at(&sandbox, "y += int(x");
    let scopes: String = debuggee.scopes().iter().map(|(name, lines)| format!("{name}\n{lines}")).collect();
    expect![[r#"
        Buffers
        int total = 32
        int[64] values = {-60, -66, -64, -70, -68, -74, -72, -78, -76, -82, -80, -86, -87, -95, -94, -100, -28, -34, -32, -38, -36, -42, -40, -46, -44, -50, -48, -54, -55, -63, -62, -68, ...}
        Globals
        float scaled = 3.0
        Inputs
        uvec3 gl_GlobalInvocationID = uvec3(37, 0, 0)
        uvec3 gl_WorkGroupID = uvec3(2, 0, 0)
        uvec3 gl_LocalInvocationID = uvec3(5, 0, 0)
        uint gl_LocalInvocationIndex = 5
        Locals
        uint i = 5
        bool is_large = false
        int y = -20
        float x = 0.5
        Shared
        int[16] tile = {undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, undefined, ...}
        Uniforms
        Scene scene = Scene(mat2(vec2(1.0, 2.0), vec2(3.0, 4.0)), Light(vec3(2.0, 0.0, 0.0), true))
    "#]].assert_eq(&scopes);
    let array = debuggee.ask("evaluate", json!({ "expression": "values" }));
    let page = json!({ "variablesReference": array["variablesReference"], "filter": "indexed", "start": 62, "count": 5 });
    let page = debuggee.ask("variables", page)["variables"].take();
    assert_eq!((&array["indexedVariables"], page.as_array().unwrap().len()), (&json!(64), 2));
    assert_eq!((&page[1]["evaluateName"], &page[1]["value"]), (&json!("values[63]"), &json!("63")));
}

#[test]
fn any_expression_is_evaluated_and_changes_nothing() {
    let sandbox = project();
    let mut debuggee = stopped_at(&sandbox, "y += int(x");
    let expressions = [
        "TWICE(x) + GAIN",
        "scene.turn * vec2(1, 0)",
        "scene.turn[1]",
        "scene.light",
        "values.length()",
        "subgroupAdd(i)",
        "weigh(41, is_large)",
        "is_large",
        "Light(vec3(0.1), i > 3).colour.zx",
        "float[](1, 2)[i % 2]",
        "tile[i]",
        "1.0 / (x - 0.5)",
        "values[i * 100]",
        "y++",
        "y +",
        "x y",
        "scald",
        "barrier()",
        "",
    ];
    let values: String =
        expressions.iter().map(|text| format!("{text} => {}\n", debuggee.value(text))).collect();
    expect![[r#"
        TWICE(x) + GAIN => 2.5
        scene.turn * vec2(1, 0) => vec2(1.0, 2.0)
        scene.turn[1] => vec2(3.0, 4.0)
        scene.light => Light(vec3(2.0, 0.0, 0.0), true)
        values.length() => 64
        subgroupAdd(i) => 16
        weigh(41, is_large) => -18
        is_large => false
        Light(vec3(0.1), i > 3).colour.zx => vec2(0.1, 0.1)
        float[](1, 2)[i % 2] => 2.0
        tile[i] => undefined
        1.0 / (x - 0.5) => inf
        values[i * 100] => error: this is out of range
        y++ => error: an expression here cannot change anything
        y + => error: expected an expression after this
        x y => error: expected the end of the expression, found `y`
        scald => error: `scald` is not declared; did you mean `scaled`?
        barrier() => error: this has no value
         => error: expected an expression after this
    "#]]
    .assert_eq(&values);
}

#[test]
fn the_lane_table_names_the_branch_that_parked_each_lane() {
    let sandbox = project();
    let mut debuggee = stopped_at(&sandbox, "y += n");
    debuggee.break_at("a.comp", json!([{ "at": "y += n", "hitCondition": "2" }]));
    debuggee.go("continue");
    let table = debuggee.ask("laneTable", json!({ "expressions": ["x + n"] }));
    let lanes = table["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .take(4)
        .map(|lane| format!("{} {}\n", lane["name"], lane["absence"]));
    let rows =
        table["rows"].as_array().unwrap().iter().map(|row| format!("{} {}\n", row["name"], row["values"]));
    expect![[r#"
        "invocation (0, 0, 0) of workgroup (2, 0, 0)" "parked by the branch at line 19"
        "invocation (1, 0, 0) of workgroup (2, 0, 0)" "parked by the branch at line 19"
        "invocation (2, 0, 0) of workgroup (2, 0, 0)" "parked by the branch at line 19"
        "invocation (3, 0, 0) of workgroup (2, 0, 0)" null
        "i" ["0","1","2","3","4","5","6","7"]
        "x" ["32","33","34","35","36","37","38","39"]
        "is_large" ["false","false","false","false","false","false","false","false"]
        "y" ["-36","-34","-31","-29","-27","-25","-23","-21"]
        "n" [null,null,null,"2","2","2","2","2"]
        "x + n" [null,null,null,"37","38","39","40","41"]
    "#]]
    .assert_eq(&lanes.chain(rows).collect::<String>());
    assert_eq!(debuggee.frames(2)[0]["name"], "main (parked by the branch at line 19)");
}

#[test]
fn a_condition_finds_its_invocation_even_in_an_earlier_workgroup() {
    let sandbox = project();
    let mut debuggee = Debuggee::launch(&sandbox, RUN, json!({ "invocation": [37, 0, 0] }));
    let breakpoints = json!([
        { "at": "bool is_large", "condition": "x % 20 == 3 && x > 10" },
        { "at": "tile[i] = y", "logMessage": "y is {y} in {gl_GlobalInvocationID.x}", "condition": "x < 2" },
        { "at": "barrier", "condition": "x" },
        { "at": "shared int" },
    ]);
    let placed = debuggee.break_at("a.comp", breakpoints);
    let messages: Vec<_> =
        placed.as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap_or("verified")).collect();
    assert_eq!(
        messages,
        [
            "verified",
            "verified",
            "a condition has to be a `bool`",
            "no code that this shader can run is at this line"
        ]
    );
    for (command, x) in [
        ("configurationDone", "43"),
        ("continue", "63"),
        ("continue", "23"),
        ("reverseContinue", "63"),
        ("continue", "23"),
    ] {
        debuggee.go(command);
        assert_eq!(debuggee.value("x"), x);
    }
    assert_eq!(debuggee.go("continue"), "terminated");
    expect![[r#"
        These inputs are stand-ins, which `--set NAME=VALUE` in `args` replaces:
          total = 0
        group 2
        group 3
        y is -100 in 0
        y is -94 in 1
        group 0
        group 1
    "#]]
    .assert_eq(&debuggee.console);
}

#[test]
fn a_value_leads_back_to_the_line_and_the_invocation_that_wrote_it() {
    let sandbox = project();
    let mut debuggee = stopped_at(&sandbox, "atomicAdd");
    let mut origin = |expression: &str| match debuggee.request("origin", json!({ "expression": expression }))
    {
        Ok(_) => {
            format!("{expression} <- {}, in {}\n", debuggee.wait(), debuggee.value("gl_LocalInvocationIndex"))
        }
        Err(message) => format!("{expression}: {message}\n"),
    };
    let trail = ["values[37]", "tile[15 - i]", "y", "x", "values[42]", "tile[15]", "scene.turn", "GAIN"]
        .map(&mut origin);
    expect![[r#"
        values[37] <- data breakpoint: values[gl_GlobalInvocationID.x] = tile[15 - i];, in 5
        tile[15 - i] <- data breakpoint: tile[i] = y;, in 10
        y <- data breakpoint: y += n;, in 10
        x <- data breakpoint: int x = values[gl_GlobalInvocationID.x];, in 10
        values[42]: `values[42]` was given, or was written by an earlier workgroup that ran as native code
        tile[15]: nothing has written `tile[15]`
        scene.turn: `scene.turn` is an input, which the shader cannot write
        GAIN: `GAIN` is not a variable that the shader writes
    "#]]
    .assert_eq(&trail.concat());
}

#[test]
fn a_data_breakpoint_stops_for_whoever_writes() {
    let sandbox = project();
    let mut debuggee = stopped_at(&sandbox, "int x =");
    let info = debuggee.ask("dataBreakpointInfo", json!({ "name": "tile[9]" }));
    debuggee.ask(
        "setDataBreakpoints",
        json!({ "breakpoints": [{ "dataId": info["dataId"], "accessType": "readWrite" }] }),
    );
    assert_eq!((debuggee.go("continue"), debuggee.thread), ("data breakpoint: barrier();".into(), 10));
    assert_eq!(debuggee.value("tile[9] == y"), "true");
    debuggee.go("continue");
    assert!(
        debuggee
            .console
            .ends_with("invocation (6, 0, 0) of workgroup (2, 0, 0) reads `tile[9]` at line 29\n"),
        "{}",
        debuggee.console
    );
    assert_eq!(debuggee.go("continue"), "terminated");
    assert_eq!(debuggee.ask("threads", json!({}))["threads"], json!([]));
}

#[test]
fn a_race_with_a_skipped_workgroup_is_found_and_stops_before_the_access() {
    let text = "#version 450\nlayout(binding = 0) buffer B { uint v[]; };\nvoid main() {\n    uint g = gl_WorkGroupID.x;\n    if (g % 5 == 1) v[0] = g;\n}";
    let sandbox = Sandbox::with(&[("a.comp", text)]);
    let mut debuggee = Debuggee::launch(&sandbox, "a.comp --groups 8", json!({ "invocation": [4, 0, 0] }));
    assert_eq!(debuggee.go("configurationDone"), "exception: if (g % 5 == 1) v[0] = g;");
    assert_eq!(debuggee.value("uvec2(g, v[0])"), "uvec2(6, 1)");
    assert_eq!(debuggee.ask("exceptionInfo", json!({ "threadId": 1 }))["exceptionId"], "data-race");
    assert_eq!(debuggee.go("continue"), "terminated");
}

#[test]
fn a_pixel_has_its_quad_and_stops_where_a_nan_is_first_made() {
    let text = "#version 330\nout vec4 colour;\nvoid main() {\n    vec2 at = gl_FragCoord.xy - vec2(2.5, 6.5);\n    vec2 way = normalize(at);\n    colour = vec4(way * 2.0, dFdy(at));\n}";
    let sandbox = Sandbox::with(&[("a.frag", text)]);
    let mut debuggee = Debuggee::launch(
        &sandbox,
        "a.frag --size 8x8 --target-env opengl",
        json!({ "pixel": [5, 3], "stopOnEntry": true }),
    );
    debuggee.ask("setExceptionBreakpoints", json!({ "filters": ["nan"] }));
    debuggee.go("configurationDone");
    assert_eq!(debuggee.ask("threads", json!({}))["threads"].as_array().unwrap().len(), 4);
    assert_eq!(debuggee.value("vec3(gl_FragCoord.xy, dFdx(3.0 * gl_FragCoord.x))"), "vec3(5.5, 4.5, 3.0)");
    assert_eq!(debuggee.go("continue"), "exception: vec2 way = normalize(at);");
    assert_eq!(debuggee.value("at"), "vec2(0.0, 0.0)");
    debuggee.go("next");
    assert_eq!(debuggee.value("way"), "vec2(NaN, NaN)");
    assert_eq!(debuggee.go("continue"), "terminated");
}

#[test]
fn a_long_run_can_be_paused_and_stepped_back_through() {
    let text = "#version 450\nvoid main() {\n    uint n = 0;\n    while (true) {\n        n++;\n    }\n}";
    let sandbox = Sandbox::with(&[("a.comp", text)]);
    let mut debuggee = Debuggee::launch(&sandbox, "a.comp", json!({}));
    debuggee.break_at("a.comp", json!([{ "at": "n++", "hitCondition": "% 40000" }]));
    debuggee.go("configurationDone");
    debuggee.go("continue");
    assert_eq!(debuggee.value("n"), "79999");
    debuggee.go("stepBack");
    debuggee.go("stepBack");
    assert_eq!(debuggee.value("n"), "79998");
    debuggee.go("reverseContinue");
    assert_eq!(debuggee.value("n"), "39999");
    debuggee.break_at("a.comp", json!([]));
    debuggee.ask("continue", json!({ "threadId": 1 }));
    assert!(debuggee.go("pause").starts_with("pause"));
}

#[test]
fn a_bad_launch_or_request_gets_a_message_and_the_adapter_lives_on() {
    let sandbox = project();
    sandbox.write("broken.comp", "#version 450\nvoid main() { nothing = 1; }");
    let mut debuggee = Debuggee::new(&sandbox);
    debuggee.send_bytes(b"{ not json");
    let launches = [
        ("broken.comp", json!({})),
        ("absent.comp", json!({})),
        ("a.comp --grops 2", json!({})),
        ("a.comp", json!({ "invocation": [16, 0, 0] })),
        ("a.comp", json!({ "pixel": "here" })),
    ];
    let mut messages: Vec<_> =
        launches.into_iter().map(|(command, more)| debuggee.try_launch(command, more).unwrap_err()).collect();
    debuggee.try_launch("a.comp", json!({ "stopOnEntry": true })).unwrap();
    debuggee.go("configurationDone");
    let requests = [
        ("next", json!({ "threadId": 99 })),
        ("variables", json!({ "variablesReference": 7 })),
        ("scopes", json!({ "frameId": 1u64 << 40 })),
        ("stackTrace", Value::Null),
        ("goto", json!({})),
    ];
    messages.extend(requests.map(|(command, arguments)| debuggee.request(command, arguments).unwrap_err()));
    expect![[r#"
        broken.comp:2:15: error: `nothing` is not declared
        there is no file `absent.comp`
        unexpected argument '--grops' found
        with `--groups 1,1,1` there is no invocation (16, 0, 0)
        the arguments of `launch` are wrong: invalid type: string "here", expected a sequence
        there is no thread 99
        that variable is from an earlier stop
        there is no frame 1099511627776
        the arguments of `stackTrace` are wrong: missing field `threadId`
        lanescope does not support the request `goto`"#]]
    .assert_eq(&messages.join("\n").replace(sandbox.path("").to_str().unwrap(), ""));
    assert_eq!(debuggee.go("continue"), "terminated");
}

#[test]
fn our_own_debug_information_reads_back() {
    let sandbox = project();
    sandbox.run("build -gVS a.comp -o a.spv").success();
    let [from_source, from_module] = ["a.comp", "a.spv"].map(|program| {
        let mut debuggee =
            Debuggee::launch(&sandbox, &RUN.replace("a.comp", program), json!({ "invocation": [37, 0, 0] }));
        debuggee.break_at("a.comp", json!([{ "at": "int y = weigh" }]));
        let motions = "configurationDone stepIn next stepOut next next next next next stepBack".split(' ');
        motions.map(|motion| (debuggee.go(motion), debuggee.scopes().remove("Locals"))).collect::<Vec<_>>()
    });
    assert_eq!(from_module, from_source);
}

#[test]
#[ignore = "needs glslang"]
fn spirv_with_debug_information_is_debugged_in_its_source() {
    let sandbox = project();
    sandbox.write(
        "a.comp",
        SHADER.replace("#include", "#extension GL_GOOGLE_include_directive : require\n#include"),
    );
    sandbox.run_program("glslang", "-V -gVS --target-env vulkan1.1 a.comp -o a.spv".split(' ')).success();
    let mut debuggee =
        Debuggee::launch(&sandbox, &RUN.replace("a.comp", "a.spv"), json!({ "invocation": [37, 0, 0] }));
    debuggee.break_at("a.comp", json!([{ "at": "int y = weigh" }]));
    let mut seen = moves(&mut debuggee, "configurationDone stepIn next stepOut next next next stepBack");
    seen.extend(
        ["x", "y + values[3]", "scene.turn[1]", "values.length()", "gl_WorkGroupID"]
            .map(|text| format!("{text} => {}\n", debuggee.value(text))),
    );
    expect![[r#"
        configurationDone breakpoint: int y = weigh(x, is_large);
        stepIn          step: is_large = value > 40;
        next            step: return TWICE(value) - 100;
        stepOut         step: int y = weigh(x, is_large);
        next            step: for (int n = 0; n < 4; n++) {
        next            step: if (n == i) break;
        next            step: y += n;
        stepBack        step: if (n == i) break;
        x => 37
        y + values[3] => -96
        scene.turn[1] => vec2(3.0, 4.0)
        values.length() => 64
        gl_WorkGroupID => uvec3(2, 0, 0)
        uint i = 5
        int x = 37
        bool is_large = false
        int y = -26
        int n = 0
    "#]]
    .assert_eq(&(seen + &debuggee.scopes()["Locals"]));
}

#[test]
fn a_trace_has_each_assignment_of_one_invocation() {
    expect![[r#"
        a.comp:11: scaled = 3.0
        a.comp:14: i = 2
        a.comp:15: x = 34
        library.glsl:3: is_large = false
        a.comp:17: is_large = false
        a.comp:17: y = -32
        a.comp:18: n = 0
        a.comp:20: y = -32
        a.comp:18: n = 1
        a.comp:20: y = -31
        a.comp:18: n = 2
        a.comp:27: tile[2] = -31
        a.comp:29: values[34] = 0
        a.comp:30: total = 35
    "#]]
    .assert_eq(&project().run(&format!("run {RUN} --trace 34,0")).success());
}
