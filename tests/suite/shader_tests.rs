//! `lanescope test` and `lanescope eval`

use expect_test::expect;
use lanescope_testing::Sandbox;
use serde_json::Value;

const LIBRARY: &str = "\
struct Range { int low; int high; };
const float HALF = 0.5;
uniform float gain;
Range around(int x) { return Range(x - 1, x + 1); }
float curve(float x) { return x * x * gain; }
#define SQUARE(x) ((x) * (x))
#ifdef LANESCOPE_TEST
void check_range(int x) { expectEqual(around(x), Range(-3, -1)); }
void test_passes() {
    expect(curve(2) > 3);
    expectEqual(around(0).low, -1);
    expectNear(vec2(curve(0.1), 1), vec2(0.01, 1), 1e-6);
    expectNear(mat2(1), mat2(1.05), 0.1);
    check_range(-2);
}
void test_fails() {
    expect(HALF > 1);
    expectEqual(ivec2(-1, 2), ivec2(1, 2));
    expectNear(sqrt(-gain), 0, 10);
    check_range(0);
}
void test_reads_what_was_never_written() {
    float x[2];
    expect(x[int(gain)] == 0);
}
#endif
";

#[test]
fn each_failure_is_an_error_at_its_line_with_both_values() {
    let sandbox = Sandbox::with(&[("range.glsl", LIBRARY)]);
    let outcome = sandbox.run("test --message-format short --junit results.xml");
    expect![[r#"
        range.glsl:9: test_passes ... ok
        range.glsl:16: test_fails ... FAILED
        range.glsl:22: test_reads_what_was_never_written ... FAILED
        1 passed, 2 failed
        range.glsl:17:5: error: this is expected to hold, and does not
        range.glsl:18:5: error: got ivec2(-1, 2), and ivec2(1, 2) is expected
        range.glsl:19:5: error: got NaN, and 0.0 is expected, within 10.0
        range.glsl:8:27: error: got Range(-1, 1), and Range(-3, -1) is expected
        range.glsl:24:12: error: `x[1]` is read before it is written, and its value is printed or tested
    "#]]
    .assert_eq(&(outcome.out.clone() + &outcome.failure(1)));
    let xml = String::from_utf8(sandbox.read("results.xml")).unwrap();
    assert!(
        xml.contains(r#"<testsuite name="range.glsl" tests="3""#) && xml.contains(r#"failures="2""#),
        "{xml}"
    );
    assert_eq!(
        sandbox.run("test range.glsl --filter passes").success(),
        "range.glsl:9: test_passes ... ok\n1 passed, 0 failed\n"
    );
    sandbox.run("test --filter passes --exact").failure(2);
    sandbox.run("test --junit range.glsl").failure(2);
    sandbox.run("check range.glsl").success();
}

#[test]
fn a_headers_tests_run_once_where_they_compile_and_scripts_run_too() {
    let header = "#ifdef LANESCOPE_TEST\nvoid test_size() { expectEqual(SIZE, 4); }\n#endif\n";
    let user = "#version 450\n#define SIZE 4\n#include \"size.h\"\nvoid main() {}\n";
    let racy = "#!amber\nSHADER compute s GLSL\n#version 450\nlayout(local_size_x = 2) in;\nshared uint x;\nvoid main() { x = gl_LocalInvocationIndex; }\nEND\n\
                PIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1\n";
    let hidden = "#ifdef LANESCOPE_TEST\nvoid (test_lost() {}\n#endif";
    let sandbox = Sandbox::with(&[
        ("size.h", header),
        ("a.vert", user),
        ("b.comp", user),
        ("racy.amber", racy),
        ("hidden.glsl", hidden),
    ]);
    let outcome = sandbox.run("test --json");
    let tests: Vec<Value> = serde_json::from_str(&outcome.out).unwrap();
    let root = sandbox.path("").to_str().unwrap().replace('\\', r"\\");
    let line = |test: &Value| {
        format!("{} {} {} {}\n", test["name"], test["passed"], test["diagnostics"][0]["code"], test["run"])
    };
    expect![[r#"
        "hidden.glsl" false "syntax" null
        "racy.amber" false "data-race" null
        "test_size" true null ["a.vert","-DLANESCOPE_TEST","--entry=test_size","--size=1x1"]
    "#]]
    .assert_eq(&tests.iter().map(line).collect::<String>().replace(&root, ""));
    outcome.failure(1);
}

#[test]
fn eval_calls_a_files_functions_with_its_macros_and_inputs() {
    let sandbox = Sandbox::with(&[("range.glsl", LIBRARY), ("empty.h", "#define N 3")]);
    let eval = |arguments: &str| sandbox.run(&format!("eval {arguments}"));
    assert_eq!(eval("range.glsl around(SQUARE(3))").success(), "Range(8, 10)\n");
    assert_eq!(eval("range.glsl -vec2(curve(3),HALF) --set gain=2").success(), "vec2(-18.0, -0.5)\n");
    assert_eq!(eval("empty.h N*M -DM=2").success(), "6\n");
    assert!(eval("range.glsl curv(1)").failure(1).contains("did you mean `curve`?"));
}
