//! `check`, `build` and `show` on single files.

use expect_test::expect;
use lanescope_testing::{Sandbox, in_repository};
use serde_json::{Value, json};

const DOUBLE: &str = "\
#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float values[]; };
float scale(float x) {
    return x * 2.0 + 0.0 * 3.0;
}
void main() {
    values[gl_GlobalInvocationID.x] = scale(values[0]);
}
";

fn double() -> Sandbox {
    Sandbox::with(&[("a.comp", DOUBLE)])
}

#[test]
fn errors_are_shown_in_their_source() {
    let sandbox = Sandbox::with(&[("a.comp", &DOUBLE.replace("scale(values[0])", "scael(values[0])"))]);
    expect![[r#"
        error: the function `scael` is not declared
         --> a.comp:8:39
          |
        8 |     values[gl_GlobalInvocationID.x] = scael(values[0]);
          |                                       ^^^^^
          |
          = note: did you mean `scale`?

    "#]]
    .assert_eq(&sandbox.run("check a.comp").failure(1));
}

#[test]
fn every_independent_error_is_reported_in_order() {
    let broken = DOUBLE.replace("x * 2.0", "y * 2.0").replace("values[0]", "true");
    let sandbox = Sandbox::with(&[("a.comp", &broken)]);
    expect![[r#"
        a.comp:5:12: error: `y` is not declared
        a.comp:8:39: error: `scale(bool)` does not fit the function's parameters
    "#]]
    .assert_eq(&sandbox.run("check a.comp --message-format short").failure(1));
    let all: Value = serde_json::from_str(&sandbox.run("check a.comp --message-format json").out).unwrap();
    assert_eq!((&all[0]["line"], &all[0]["column"], &all[1]["line"]), (&json!(5), &json!(12), &json!(8)));
}

#[test]
fn positions_obey_line_directives() {
    let sandbox = Sandbox::with(&[("a.comp", "#version 450\n#line 100 \"made.tmpl\"\nint x = y;\n")]);
    assert!(
        sandbox.run("check a.comp --message-format short").failure(1).starts_with("made.tmpl:100:9: error")
    );
}

#[test]
fn a_failed_build_leaves_the_old_output() {
    let sandbox = double();
    sandbox.run("build a.comp -o a.spv").success();
    let before = sandbox.read("a.spv");
    assert_eq!(before[..4], 0x0723_0203u32.to_le_bytes());
    sandbox.write("a.comp", DOUBLE.replace("return", "retrun"));
    sandbox.run("build a.comp -o a.spv").failure(1);
    assert_eq!(sandbox.read("a.spv"), before);
}

#[test]
fn a_build_never_overwrites_its_source() {
    let sandbox = double();
    sandbox.run("build a.comp -o a.comp").failure(2);
    assert_eq!(sandbox.read("a.comp"), DOUBLE.as_bytes());
}

#[test]
fn checking_needs_no_main_and_building_does() {
    let sandbox = Sandbox::with(&[("a.frag", "#version 450\nfloat f() { return 1.0; }\n")]);
    sandbox.run("check a.frag").success();
    assert!(sandbox.run("build a.frag").failure(1).contains("void main()"));
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let sandbox = double();
    sandbox.write("crlf.comp", format!("\u{feff}// Größe\r\n{}", DOUBLE.replace('\n', "\r\n")));
    sandbox.write("latin.comp.glsl", [b"// Gr\xf6\xdfe\n", DOUBLE.as_bytes()].concat());
    sandbox.run("build a.comp crlf.comp latin.comp.glsl").success();
    assert_eq!(sandbox.read("crlf.comp.spv"), sandbox.read("a.comp.spv"));
    assert_eq!(sandbox.read("latin.comp.glsl.spv"), sandbox.read("a.comp.spv"));
    for (view, suffix) in [("show ir a.comp", "lir"), ("show code a.comp", "spvasm")] {
        let (text, shouted) = (sandbox.run(view).success(), format!("B.{}", suffix.to_uppercase()));
        sandbox.write(&format!("a.{suffix}"), &text);
        sandbox.write(&shouted, text.replace('\n', "\r"));
        let ir = |name: &str| sandbox.run(&format!("show ir {name}")).success();
        assert_eq!(ir(&shouted), ir(&format!("a.{suffix}")));
    }
}

#[test]
fn defines_includes_and_depfiles() {
    let shader = "#version 450\n#include <size.h>\nlayout(local_size_x = SIZE) in;\nvoid main() {}\n";
    let sandbox = Sandbox::with(&[("a.comp", shader), ("inc/size.h", "#define SIZE (4 * SCALE)\n")]);
    sandbox.run("build a.comp -Iinc -D SCALE=3 -MD -o a.spv").success();
    let rule = String::from_utf8(sandbox.read("a.spv.d")).unwrap();
    assert!(rule.starts_with("a.spv: ") && rule.ends_with("inc/size.h\n"), "{rule}");
    let info: Value =
        serde_json::from_str(&sandbox.run("show info a.comp -I inc -DSCALE=3 --json").success()).unwrap();
    assert_eq!(info["entry_points"][0]["workgroup_size"], json!([12, 1, 1]));
}

#[test]
fn a_bad_command_line_names_the_choices() {
    let sandbox = double();
    assert!(sandbox.run("show ir a.comp --after nothing").failure(2).contains("`inline`"));
    assert!(sandbox.run("show ir a.comp --function nothing").failure(2).contains("`scale`"));
    assert!(sandbox.run("show subgroups a.comp --profile nothing").failure(2).contains("radv-wave64"));
    sandbox.run("build a.comp --subgroup-size 3").failure(2);
}

#[test]
fn a_function_is_shown_alone() {
    let sandbox = double();
    let (ir, code) = ["ir", "code"]
        .map(|view| sandbox.run(&format!("show {view} a.comp --function scale")).success())
        .into();
    assert!(ir.contains("fn scale(") && !ir.contains("main"), "{ir}");
    assert!(code.contains("OpReturnValue") && !code.contains("OpEntryPoint"), "{code}");
}

#[test]
fn printed_ir_is_an_input() {
    let sandbox = double();
    sandbox.write("a.lir", sandbox.run("show ir a.comp").success());
    sandbox.run("build a.lir -o b.spv").success();
    assert_eq!(sandbox.run("show ir a.lir --after input").success().as_bytes(), sandbox.read("a.lir"));
}

#[test]
fn the_examples_compile_and_have_every_view() {
    let (sandbox, examples) = (Sandbox::with(&[]), in_repository("docs/examples"));
    let run = |arguments: &[&str], path: &std::path::Path| {
        let all = arguments.iter().map(AsRef::as_ref).chain([path.as_os_str()]);
        let outcome = sandbox.run_program(lanescope_testing::binary(), all);
        assert_eq!(outcome.err, "");
        outcome.success()
    };
    run(&["build", "-o", "out/"], &examples);
    assert_ne!(sandbox.read("out/lit.frag.opaque.spv"), sandbox.read("out/lit.frag.cut-out.spv"));
    let wanted = [
        ("ir", "shuffle"),
        ("subgroups", "inclusive_scan"),
        ("code", "OpControlBarrier"),
        ("info", "Sums"),
        ("preprocessed", "carried"),
    ];
    for (view, word) in wanted {
        let text = run(&["show", view, "--profile", "portable"], &examples.join("prefix_sum.comp"));
        assert!(text.contains(word), "{text}");
    }
}

#[test]
fn a_difference_keeps_the_names_of_the_values_that_stay() {
    expect![[r#"
        --- before number
        +++ after number
        @@ -9,8 +9,7 @@
           %1: i32x3 = load_system_value<GlobalInvocationId>
           %2: i32 = extract %1, .x
           %3: &storage f32 = deref_index %0, %2
        -  %4: &storage [f32, stride 4] = deref_member @Data, .values
        -  %5: &storage f32 = deref_index %4, 0
        +  %5: &storage f32 = deref_index %0, 0
           %6: f32 = load_deref %5
           %7: f32 = call scale(%6)
           store_deref %3, %7
    "#]]
    .assert_eq(&double().run("show ir a.comp --function main --after number --diff").success());
}

#[test]
fn check_refuses_an_unknown_profile_too() {
    assert!(double().run("check a.comp --profile nvidia").failure(2).contains("nvk"));
}
