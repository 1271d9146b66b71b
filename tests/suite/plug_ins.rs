//! What the language server gives the editors' plug-ins.

use expect_test::expect;
use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

const SHADER: &str = "\
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 1) buffer Data { uint gain; uint values[]; };
uint total(uint x) { return subgroupAdd(x); }
void main() {
    uint value = values[gl_LocalInvocationIndex];
    if (value > gain) {
        values[0] = total(value);
    }
}
";

fn opened(settings: Value) -> Editor {
    let sandbox = Sandbox::with(&[("a.comp", SHADER), ("lanescope.toml", "[build]\non-save = true\n")]);
    let mut editor = Editor::start(sandbox, json!({ "initializationOptions": settings }));
    editor.open("a.comp");
    editor
}

fn ask(editor: &mut Editor, what: &str, parameters: Value) -> Value {
    editor.ask(&format!("lanescope/{what}"), "a.comp", parameters).unwrap()
}

#[test]
fn views_hovers_figures_and_runs_follow_one_choice() {
    let mut editor = opened(json!({ "profile": "portable" }));
    editor
        .notify("lanescope/select", json!({ "profile": "radv-wave64", "target": "ptx", "subgroupSize": 32 }));
    let hover = editor.ask_at("hover", "a.comp", "subgroupAdd").to_string();
    assert!(hover.contains("radv-wave64") && !hover.contains("shuffle"), "{hover}");
    let view = ask(&mut editor, "view", json!({ "view": "code" }));
    assert_eq!(view["title"], "ptx code of a.comp (radv-wave64, 32 lanes)");
    let run = ask(&mut editor, "runnables", json!({}));
    assert_eq!(run[0]["args"], json!(["--subgroup-size=32", "--profile=radv-wave64"]));
    editor.wait_for("lanescope/figuresChanged", |_| true);
    let overview = ask(&mut editor, "overview", json!({}));
    assert_eq!(overview["gpus"][0]["target"], "ptx");
    assert_eq!(overview["resources"][0]["summary"], "0.1 storage buffer, read and written");
    assert_eq!(overview["resources"][0]["location"]["range"]["start"]["line"], 3);

    editor.notify("lanescope/select", json!({}));
    assert_eq!(ask(&mut editor, "view", json!({ "view": "code" }))["title"], "SPIR-V of a.comp (portable)");
}

#[test]
fn a_misspelt_setting_is_named_and_ignored() {
    let mut editor = opened(json!({ "profile": "radv-wave46", "gpu": "radv:navy" }));
    let found = editor.diagnostics("a.comp");
    let starts = |at: usize, text| found[at]["message"].as_str().unwrap().starts_with(text);
    assert!(
        starts(0, "the setting `lanescope.profile` is ignored: there is no") && found.len() == 2,
        "{found:?}"
    );
    assert!(starts(1, "the setting `lanescope.gpu` is ignored: there is no GPU `radv:navy`"), "{found:?}");
    assert!(editor.ask_at("hover", "a.comp", "main").to_string().contains("workgroup size"));
}

#[test]
fn an_annotated_view_quotes_its_source_and_marks_divergent_values() {
    let mut editor = opened(json!({}));
    let position = editor.position("a.comp", "uint value =");
    let parameters = json!({ "view": "ir", "annotate": true, "wholeAtEntry": true, "position": position });
    let view = ask(&mut editor, "view", parameters.clone());
    let mut lines: Vec<_> = view["text"].as_str().unwrap().lines().map(str::to_owned).collect();
    let marks: Vec<[usize; 3]> = serde_json::from_value(view["divergent"].clone()).unwrap();
    marks.iter().for_each(|&[line, start, _]| lines[line].replace_range(start..=start, "!"));
    expect![[r#"
        fn main() {
          // 7: uint value = values[gl_LocalInvocationIndex];
          %0: &storage [i32, stride 4] = deref_member @Data, .values
          !1: i32 = load_system_value<LocalInvocationIndex>
          !2: &storage i32 = deref_index %0, !1
          !value: i32 = load_deref !2
          // 8: if (value > gain) {
          %3: &storage i32 = deref_member @Data, .gain
          %4: i32 = load_deref %3
          !5: bool = ult %4, !value
          if !5 {  // divergent branch
            // 9: values[0] = total(value);
            %6: &storage i32 = deref_index %0, 0
            // 5: uint total(uint x) { return subgroupAdd(x); }
            %7: i32 = reduce<iadd> !value
            // 9: values[0] = total(value);
            store_deref %6, %7
          }
          return
        }"#]]
    .assert_eq(&lines[view["start"].as_u64().unwrap() as usize..].join("\n"));
    assert_eq!(view["title"], "IR of a.comp");

    editor.replace("a.comp", "subgroupAdd(x)", "subgroupAdd(y)");
    assert_eq!(ask(&mut editor, "view", parameters.clone())["title"], "IR of main");
    editor.replace("a.comp", "> gain", "> grain");
    let last_good = ask(&mut editor, "view", parameters);
    assert_eq!((&last_good["stale"], &last_good["text"]), (&json!(true), &view["text"]));
}

#[test]
fn a_build_says_what_became_of_each_shader() {
    let mut editor = opened(json!({}));
    editor.replace("a.comp", "> gain", "> grain");
    editor.save("a.comp");
    let shader = editor.wait_for("lanescope/built", |_| true)["shaders"][0].take();
    assert_eq!(shader["uri"], editor.uri("a.comp"));
    assert_eq!(shader["failures"][0]["location"]["range"]["start"], editor.position("a.comp", "grain"));
}

#[test]
fn a_header_is_a_shaders_own_unless_c_includes_it_too() {
    let mut editor = Editor::with(&[
        (
            "shaders/a.frag",
            "#version 450\n#include \"common.h\"\n#include \"limits.h\"\n#include \"both.h\"\n",
        ),
        ("shaders/common.h", "#include \"inner.h\"\n"),
        ("shaders/inner.h", ""),
        ("shaders/limits.h", "#include \"deep.h\"\n"),
        ("shaders/deep.h", ""),
        ("shaders/both.h", "#ifdef __cplusplus\n#endif\n"),
        ("src/main.cpp", "#include \"common.h\"\n#  include <shaders/limits.h>\n"),
        ("src/common.h", ""),
    ]);
    for (name, wanted) in [
        ("shaders/common.h", json!(false)),
        ("shaders/inner.h", json!(false)),
        ("shaders/limits.h", json!(true)),
        ("shaders/deep.h", json!(true)),
        ("shaders/both.h", json!(true)),
        ("src/common.h", Value::Null),
    ] {
        assert_eq!(
            editor.ask("lanescope/includer", name, json!({})).unwrap()["isSharedWithC"],
            wanted,
            "{name}"
        );
    }
}

#[test]
fn a_remark_on_a_uniform_branch_names_the_value_that_it_is_about() {
    let mut editor = opened(json!({}));
    editor.replace("a.comp", "if (value > gain) {", "if (gain > 7) value = values[value]; {");
    let view = ask(&mut editor, "view", json!({ "view": "ir" }));
    let branch = view["text"].as_str().unwrap().lines().find(|line| line.contains("= if ")).unwrap();
    assert!(branch.ends_with("{  // %value.1 divergent"), "{branch}");
}
