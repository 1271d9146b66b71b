//! What users stored with a release opens whole in every later one. The files of `tests/stored` are as a release
//! wrote or read them, and are never edited.

use std::fs;

use lanescope_testing::{Sandbox, in_repository};

fn without_comments(text: &str) -> Vec<&str> {
    text.lines().map(|line| line.split("  //").next().unwrap_or(line)).collect()
}

#[test]
fn ir_of_the_first_format_opens_whole() {
    let files = in_repository("tests/stored/lir-1").read_dir().unwrap();
    let texts: Vec<_> = files.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    assert!(!texts.is_empty());
    for text in texts {
        let printed = Sandbox::with(&[("a.lir", &text)]).run("show ir a.lir --after input").success();
        assert_eq!(without_comments(&printed), without_comments(&text));
    }
}

#[test]
fn a_project_file_of_the_first_format_keeps_its_meaning() {
    let project = fs::read_to_string(in_repository("tests/stored/project-1/lanescope.toml")).unwrap();
    let sum = "#version 450
        #extension GL_KHR_shader_subgroup_basic : enable
        #include <data.h>
        void main() { FLOAT gain = GAIN; total = KIND(gain * LIGHTS * SHADOWS) + gl_SubgroupSize; }";
    let sandbox = Sandbox::with(&[
        ("lanescope.toml", &project),
        ("common/data.h", "layout(binding = 0) buffer Data { uint total; };"),
        ("common/engine.h", "#version 450\n"),
        ("effect.glsl", "void main() {}"),
        ("sum.comp", sum),
    ]);
    sandbox.run("build").success();
    for output in ["sum.comp.half", "sum.comp.full", "effect.glsl.vs", "effect.glsl.fs"] {
        assert!(sandbox.path(&format!("out/shaders/{output}.spv")).exists(), "{output}");
    }
    assert_eq!(
        sandbox.run("run sum.comp --variant full --buffer 0.0=zero:4 --print 0.0").success(),
        "total = 28\n"
    );
}

#[test]
fn a_stored_named_run_keeps_its_meaning() {
    let stored = |name| fs::read_to_string(in_repository("tests/stored/project-2").join(name)).unwrap();
    let sandbox =
        Sandbox::with(&[("lanescope.toml", &stored("lanescope.toml")), ("sum.comp", &stored("sum.comp"))]);
    // Twice each of 1 to 8, and 5 + 1 + 2 more for each.
    assert_eq!(sandbox.run("run --run small --print 0.1").success(), "total = -136\n");
}
