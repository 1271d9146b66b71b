//! `lanescope.toml`, and building a whole project.

use expect_test::expect;
use lanescope_testing::Sandbox;

const SHADER: &str = "#version 450\nlayout(local_size_x = WIDTH) in;\nvoid main() {}\n";

/// Every key of the format. Users store such files, so this one must always open.
const STORED: &str = r#"
target-env = "vulkan1.3"
include = ["shaders/common"]
defines = { WIDTH = "8", COUNT = 3, SCALE = 0.5, FAST = true }
profile = "mine"
subgroup-size = 32

[profiles.mine]
base = "nvk"

[[shader]]
files = "shaders/wide*.comp"
variants.w16 = { defines = { WIDTH = "16" } }
variants.w32 = { defines = { WIDTH = "32" } }

[[shader]]
files = ["effects/*.glsl"]
preamble = "effects/engine.h"
variants.vs = { stage = "vert", defines = { VERTEX = "1" } }
variants.fs = { stage = "frag", defines = { FRAGMENT = "1" } }

[build]
on-save = true
targets = ["spirv"]
out-dir = "build/shaders"
"#;

fn stored() -> Sandbox {
    let effect =
        "void main() {\n#ifdef VERTEX\ngl_Position = ORIGIN;\n#else\ngl_FragDepth = ORIGIN.z;\n#endif\n}\n";
    Sandbox::with(&[
        ("lanescope.toml", STORED),
        ("shaders/plain.comp", SHADER),
        ("shaders/wide.comp", SHADER),
        ("effects/engine.h", "#version 450\n#define ORIGIN vec4(0.0)\n"),
        ("effects/flat.glsl", effect),
    ])
}

#[test]
fn a_project_builds_every_variant() {
    let sandbox = stored();
    sandbox.run("build").success();
    let names = [
        "shaders/plain.comp",
        "shaders/wide.comp.w16",
        "shaders/wide.comp.w32",
        "effects/flat.glsl.vs",
        "effects/flat.glsl.fs",
    ];
    let modules = names.map(|name| sandbox.read(&format!("build/shaders/{name}.spv")));
    assert_eq!(std::collections::BTreeSet::from(modules).len(), names.len());
}

#[test]
fn the_command_line_picks_a_variant_and_overrides_it() {
    let sandbox = stored();
    let width = |options| sandbox.run(&format!("show preprocessed shaders/wide.comp {options}")).success();
    assert!(
        width("").contains("16") && width("--variant w32").contains("32") && width("-DWIDTH=7").contains('7')
    );
    assert!(sandbox.run("show ir shaders/wide.comp --variant w8").failure(2).contains("`w16`, `w32`"));
}

#[test]
fn one_broken_shader_leaves_the_others_to_build() {
    let sandbox = stored();
    sandbox.write("shaders/plain.comp", "#version 450\nvoid main() { oops; }\n");
    sandbox.run("build").failure(1);
    assert!(sandbox.path("build/shaders/shaders/wide.comp.w16.spv").exists());
}

#[test]
fn a_misspelt_key_is_shown_in_the_file() {
    let sandbox = Sandbox::with(&[("lanescope.toml", "[build]\non_save = true\n"), ("a.comp", SHADER)]);
    expect![[r#"
        lanescope.toml:2:1: error: unknown field `on_save`, expected one of `on-save`, `targets`, `out-dir`
    "#]]
    .assert_eq(&sandbox.run("build --message-format short").failure(2));
}

#[test]
fn a_project_cannot_write_outside_its_folder() {
    let outside = Sandbox::with(&[]);
    let sandbox = Sandbox::with(&[("a.comp", &SHADER.replace("WIDTH", "1"))]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(outside.root(), sandbox.path("link")).unwrap();
    let linked = cfg!(unix).then(|| "link/below".into());
    for folder in ["../elsewhere".to_owned(), outside.root().display().to_string()].into_iter().chain(linked)
    {
        sandbox.write("lanescope.toml", format!("[build]\nout-dir = '{folder}'\n"));
        sandbox.run("build").failure(2);
    }
    assert_eq!(outside.root().read_dir().unwrap().count(), 0);
}
