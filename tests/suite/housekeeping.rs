//! `fmt`, `init` and `watch`, and the checks that span a project's files.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use expect_test::expect;
use lanescope_testing::{Sandbox, binary, corpus, in_repository};
use rayon::prelude::*;

#[test]
fn fmt_checks_and_then_rewrites() {
    let sandbox = Sandbox::with(&[("s/a.frag", "void main(){\nint  a=1;\n}"), ("s/b.h", "int  c;")]);
    assert!(sandbox.run("fmt --check s").failure(1).contains("a.frag"));
    sandbox.run("fmt --tabs s").success();
    assert_eq!(
        [sandbox.read("s/a.frag"), sandbox.read("s/b.h")],
        [&b"void main() {\n\tint a = 1;\n}\n"[..], b"int  c;"]
    );
    sandbox.write("latin.frag", b"int  a; // caf\xe9");
    assert!(sandbox.run("fmt latin.frag").failure(2).contains("UTF-8"));
}

const OTHER_LANGUAGES: [(&str, &str); 4] = [
    ("Game.cs", "using System;\nclass  G { string s = @\"\n#version 330\nvoid main(){}\"; }"),
    ("Maths.fs", "module Maths\nlet  half x =\n        x / 2"),
    ("setup.csh", "#!/bin/csh\nrm  -f a-b"),
    ("sheet.gs", "function  onOpen() { return 1 }"),
];

#[test]
fn other_languages_with_shaders_suffixes_are_passed_over() {
    let shader = "#version 450\nvoid  main() {}\n";
    let sandbox =
        Sandbox::with(&[&OTHER_LANGUAGES[..], &[("Game.vs", shader), ("sheet.fs", shader)]].concat());
    assert!(sandbox.run("init").success().contains("for 2 shaders"));
    for command in ["fmt .", "check .", "build"] {
        let outcome = sandbox.run(command);
        assert!(outcome.code == Some(0) && !outcome.err.contains("warning"), "{command}: {outcome:?}");
    }
    for (name, text) in OTHER_LANGUAGES {
        assert!(sandbox.run(&format!("fmt {name}")).failure(2).contains("GLSL"));
        assert_eq!(sandbox.read(name), text.as_bytes());
    }
    assert_eq!(sandbox.read("Game.vs"), shader.replace("  ", " ").as_bytes());
}

#[test]
#[cfg(unix)]
fn fmt_follows_no_link_in_a_folder_and_keeps_a_file_as_it_was_saved() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox =
        Sandbox::with(&[("out/a.glsl", "int  a;"), ("in/b.glsl", "\u{feff}int  b; // é\r\nint c;")]);
    sandbox.link("in/a.glsl", "../out/a.glsl");
    sandbox.link("in/folder", "../out");
    sandbox.run_program("chmod", ["640", "in/b.glsl"]).success();
    sandbox.run("fmt in").success();
    assert_eq!(sandbox.read("out/a.glsl"), b"int  a;");
    assert_eq!(sandbox.read("in/b.glsl"), "\u{feff}int b; // é\r\nint c;\r\n".as_bytes());
    assert_eq!(sandbox.path("in/b.glsl").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
#[ignore = "needs the corpus"]
fn formatting_the_corpus_is_idempotent_and_keeps_every_token() {
    corpus::table("glsl.tsv").par_iter().for_each(|row| {
        let original = String::from_utf8_lossy(&std::fs::read(corpus::folder().join(&row["path"])).unwrap())
            .into_owned();
        let sandbox = Sandbox::with(&[("a.glsl", &original)]);
        let tokens = || sandbox.run(&format!("show preprocessed a.glsl -S {}", row["stage"])).out;
        let before = tokens();
        sandbox.run("fmt a.glsl").success();
        let formatted = String::from_utf8(sandbox.read("a.glsl")).unwrap();
        let unspaced = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(unspaced(&formatted), unspaced(&original), "{}", row["path"]);
        assert_eq!(unspaced(&tokens()), unspaced(&before), "{}", row["path"]);
        assert_eq!(sandbox.run("fmt --check a.glsl").code, Some(0), "{}", row["path"]);
    });
}

#[test]
fn init_finds_headers_and_shaders_and_never_overwrites() {
    let sandbox = Sandbox::with(&[
        ("fx/a.frag", "#version 450\n#include \"util/k.h\"\nvoid main() {}\n"),
        ("fx/blur [old].glsl", "#version 450\nlayout(local_size_x = 8) in;\nvoid main() {}\n"),
        ("lib/util/k.h", "const int K = 1;\n"),
        ("app/runner.h", "int main() { return 0; }\n"),
    ]);
    sandbox.run("init").success();
    expect![[r##"
        # target-env = "vulkan1.3"
        include = ["lib"]
        defines = {}

        # Their names give no stage, so it comes from their code.
        [[shader]]
        files = [
            "fx/blur [[]old[]].glsl",
        ]

        [build]
        on-save = true
        targets = ["spirv"]
        out-dir = "build"
    "##]]
    .assert_eq(&String::from_utf8(sandbox.read("lanescope.toml")).unwrap());
    sandbox.run("build").success();
    assert!(sandbox.path("build/fx/blur [old].glsl.spv").exists());
    sandbox.run("init").failure(2);
}

#[test]
fn what_was_built_from_a_shader_is_not_taken_for_one() {
    let sandbox =
        Sandbox::with(&[("a.comp", "#version 450\nvoid main() {}"), ("a.comp.h", "#include <stdint.h>")]);
    for _ in 0..2 {
        sandbox.run("build . -MD").success();
    }
    assert!(!sandbox.path("a.comp.spv.spv").exists());
}

#[test]
fn watch_rebuilds_only_what_a_change_reaches() {
    let includer = "#version 450\n#include \"k.h\"\nlayout(local_size_x = K) in;\nvoid main() {}\n";
    let sandbox = Sandbox::with(&[
        ("lanescope.toml", ""),
        ("a.comp", includer),
        ("b.comp", "#version 450\nvoid main() {}"),
        ("k.h", "#define K 1"),
    ]);
    let mut watcher = Command::new(binary())
        .arg("watch")
        .current_dir(sandbox.root())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut rounds = BufReader::new(watcher.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("Built"));
    let first = (rounds.next(), sandbox.read("build/a.comp.spv"));
    sandbox.write("k.h", "#define K 2");
    let second = (rounds.find(|line| line.starts_with("Built 1")), sandbox.read("build/a.comp.spv"));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(first.0.unwrap().starts_with("Built 2 of 2") && second.0.unwrap().starts_with("Built 1 of 1"));
    assert_ne!(first.1, second.1);
}

#[test]
fn an_input_that_the_previous_stage_lacks_is_warned_of() {
    let vertex = "#version 450\nlayout(location = 0) out Out { vec4 tint; ivec2 cell; };\nvoid main() {}\n";
    let fragment = "#version 450
        layout(location = 0) in vec3 tint;
        layout(location = 1) in vec2 cell;
        layout(location = 2) in float fog;
        layout(location = 3) in float unused;
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(tint + cell.x, fog); }";
    let sandbox = Sandbox::with(&[("a.vert", vertex), ("a.frag", fragment), ("b.frag", fragment)]);
    expect![[r#"
        ./a.frag:3:38: warning: this reads a `vec2` at location 1, and the vertex stage, in `a.vert`, writes a `ivec2` there
        ./a.frag:4:39: warning: this reads a `float` at location 2, and the vertex stage, in `a.vert`, writes nothing there
    "#]].assert_eq(&sandbox.run("check . --message-format short").err);
    let outputs =
        fragment.replace(" in ", " out ").replace("layout(location = 0) out vec4 colour;", "vec4 colour;");
    sandbox.write("wire.geom", outputs);
    assert_eq!(sandbox.run("check a.frag").err, "");
    sandbox.write("lanescope.toml", "[[pipeline]]\nstages = ['a.vert', 'b.frag']");
    assert_eq!(sandbox.run("check b.frag --message-format short").err.lines().count(), 2);
}

#[test]
fn the_precision_of_a_varying_may_differ_between_stages() {
    let stage = |precision, direction| {
        format!(
            "#version 300 es\nprecision {precision} float;
            struct Surface {{ vec3 normal; }}; {direction} Surface surface;
            void main() {{ surface.normal; }}"
        )
    };
    let sandbox = Sandbox::with(&[("a.vert", &stage("highp", "out")), ("a.frag", &stage("mediump", "in"))]);
    assert_eq!(sandbox.run("check .").err, "");
}

/// The parser's message for an unknown key lists the keys that it knows.
#[test]
fn the_schema_has_the_keys_that_the_parser_has() {
    let schema: serde_json::Value =
        serde_json::from_slice(&std::fs::read(in_repository("editors/lanescope.schema.json")).unwrap())
            .unwrap();
    let tables = [
        ("", ""),
        ("[build]", "/properties/build"),
        ("[[shader]]", "/properties/shader/items"),
        ("[[pipeline]]", "/properties/pipeline/items"),
        ("[[shader]]\n[shader.variants.v]", "/definitions/variant"),
        ("[profiles.p]", "/definitions/profile"),
    ];
    for (heading, pointer) in tables {
        let message = Sandbox::with(&[("lanescope.toml", &format!("{heading}\nnonsense = 1"))])
            .run("build --message-format short")
            .failure(2);
        let mut known: Vec<_> = message.split('`').skip(3).step_by(2).collect();
        known.sort_unstable();
        let mut listed: Vec<_> =
            schema.pointer(pointer).unwrap()["properties"].as_object().unwrap().keys().collect();
        listed.sort_unstable();
        assert_eq!(known, listed, "{heading}");
    }
}

#[test]
#[cfg(unix)]
fn output_is_the_same_every_time_and_survives_a_write_that_fails() {
    let functions: String =
        (0..200).map(|n| format!("float f{n}(float x) {{ return sin(x) * {n}.5; }}\n")).collect();
    let calls: String = (0..200).map(|n| format!("v = f{n}(v);")).collect();
    let source = format!(
        "#version 450\nlayout(binding = 0) buffer B {{ float v; }};\n{functions}void main() {{ {calls} }}"
    );
    let sandbox = Sandbox::with(&[("a.comp", &source)]);
    let outputs =
        [(); 3].map(|()| (sandbox.run("build a.comp -O0 -o a.spv").success(), sandbox.read("a.spv")).1);
    assert!(outputs.iter().all(|output| *output == outputs[0]));
    // A limit on the size of files stands in for a full disk.
    let script = "ulimit -f 1; exec \"$0\" build a.comp -o a.spv";
    let said = sandbox.run_program("sh", ["-c", script, binary().to_str().unwrap()]).failure(2);
    assert!(said.contains("cannot write `a.spv`"), "{said}");
    assert_eq!(sandbox.read("a.spv"), outputs[0]);
    assert_eq!(sandbox.root().read_dir().unwrap().count(), 2);
}
