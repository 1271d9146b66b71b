//! Warnings about legal code: paths that leave something undefined, and resources that disagree.
//! The lines that end in `// !` get a warning, and no others.

use expect_test::expect;
use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;

/// Returns the messages.
#[track_caller]
fn check(options: &str, files: &[(&str, &str)]) -> String {
    let outcome = Sandbox::with(files).run(&format!("check . {options} --message-format short"));
    assert_eq!(outcome.code, Some(0), "{}", outcome.err);
    let found: Vec<_> =
        outcome.err.lines().map(|line| line.split(':').take(2).collect::<Vec<_>>().join(":")).collect();
    let marks = files.iter().flat_map(|(name, text)| {
        let marked = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("// !"));
        marked.map(move |(number, _)| format!("./{name}:{number}"))
    });
    assert_eq!(found, marks.collect::<Vec<_>>(), "{}", outcome.err);
    outcome.err
}

#[test]
fn a_path_with_no_return() {
    let shader = "#version 450
        layout(constant_id = 0) const bool FAST = true;
        int a(int n) { if (n > 0) return 1; else if (n < 0) return 2; } // !
        int b(int n) { for (int i = 0; i < n; i++) if (i == 3) return i; } // !
        int c(int n) { switch (n) { case 0: return 1; case 1: return 2; } } // !
        int d(int n) { switch (n) { case 0: break; default: return 2; } } // !
        int e(int n) { while (true) { if (n == 1) break; if (--n == 0) return 1; } } // !
        int f(int n) { do { if (n == 1) continue; return 1; } while (false); } // !
        int g(int n) { if (FAST) return n; } // !
        int h(int n) { if (n > 0) return 1; else discard; }
        int i(int n) { for (;;) { switch (n--) { case 0: return 1; default: break; } } }
        int j(int n) { switch (n) { case 0: n++; case 1: default: return n; } }
        int k(int n) { switch (n & 1) { case 0: return 1; case 1: return 2; } }
        int l(int n) { do { return n; } while (n > 0); }
        int m(int n) { if (2 > 1) return n; }";
    let rays = "#version 460\n#extension GL_EXT_ray_tracing : require
        int a(int n) { if (n > 0) return 1; ignoreIntersectionEXT; }";
    check("", &[("a.frag", shader), ("b.rahit", rays)]);
}

#[test]
fn a_variable_that_only_some_paths_set() {
    let shader = "#version 450
        layout(constant_id = 0) const bool FAST = true;
        bool find(int n, out int x) { x = n; return n > 0; }
        int a(int n) { int x; if (n > 0) x = 1; return x; } // !
        int b(int n) { int x; if (n > 0) x = 1; else return x; return 0; } // !
        int c(int n) { int x; switch (n) { case 0: x = 1; break; case 1: x = 2; } return x; } // !
        int d(int n) { int x; for (int i = 0; i < n; i++) x = i; return x; } // !
        int e(int n) { int x; for (int i = 0; i < 4; i++) if (i == n) { x = i; break; } return x; } // !
        int f(int n, int m) { int x; if (n > 0) x = 1; return m > 0 ? x : 0; } // !
        int g(int n) { int x; bool b = n > 0 && find(n, x); return x + int(b); } // !
        int h(int n) { int x, s = 0; if (n > 0) x = 1; for (int i = 0; i < 4; i++) s += x; return s; } // !
        int i(int n) { int x; if (n > 0) x = 1; else if (n < 0) discard; else x = 2; return x; }
        int j(int n) { int x; if (n > 0) x = 1; if (n > 0) return x; return 0; }
        int k(int n) { int x; bool ok = false; if (n > 0) { x = 1; ok = true; } if (!ok) return 0; return x; }
        int l(int n) { int x; bool big = n > 9; if (n > 0) x = 1; return big ? x : 0; }
        int m(int n) { int x; if (FAST) x = n; return FAST ? x : 0; }
        int o(int n) { int x; if (n > 0 && find(n, x)) return x; return 0; }
        int p(int n) { int x[4]; for (int i = 0; i < 4; i++) x[i] = i; return x[n]; }
        int q(int n) { int x, s = 0; for (int i = 0; i < n; i++) { if (i == 0) x = n; s += x; } return s; }
        int r(int n) { int x, s = 0; for (int i = 0; i < n; i++) { if (i > 0) s += x; x = i; } return s; }
        int s(int n) { int x; do x = n--; while (n > 0); return x; }
        int t(int n) { int x; while (true) { if (--n < 0) { x = n; break; } } return x; }
        int u(int n) { int x; switch (n) { case 0: n++; default: x = n; } return x; }";
    check("", &[("a.frag", shader)]);
}

#[test]
fn two_kinds_of_resource_at_one_binding() {
    let shader = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer Floats { float floats[]; };
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 0) uniform Gain { float gain; }; // !
        layout(binding = 1) uniform texture2D picture;
        layout(binding = 1) uniform sampler smoothly;
        layout(binding = 1, r32f) uniform image2D canvas; // !
        layout(binding = 1) uniform Idle { float idle; };
        layout(set = 1, binding = 1) uniform Bias { float bias; };
        layout(binding = 2) uniform sampler2D flats[];
        layout(binding = 2, r32f) uniform image2D canvases[];
        float uncalled() { return idle; }
        void main() {
            floats[words[0]] = gain * textureLod(sampler2D(picture, smoothly), vec2(bias), 0).x
                + imageLoad(canvas, ivec2(0)).x + textureLod(flats[1], vec2(0), 0).x + imageLoad(canvases[2], ivec2(0)).x;
        }";
    check("", &[("a.comp", shader)]);
    let opengl = "#version 450
        layout(binding = 0) buffer Out { vec4 result; };
        layout(binding = 0) uniform sampler2D ground;
        layout(binding = 0) uniform samplerCube sky; // !
        void main() { result = textureLod(ground, vec2(0), 0) + textureLod(sky, vec3(1), 0); }";
    check("--target-env opengl", &[("a.comp", opengl)]);
}

#[test]
fn opengl_stages_must_agree_by_name() {
    let vertex = "#version 450
        struct Lamp { vec3 at; float power; };
        uniform Lamp lamp; uniform float weights[4], same; layout(binding = 1) uniform sampler2D heights;
        uniform Frame { mat4 view; float time; } frame; uniform Fog { vec4 fog; } near;
        void main() {}";
    let geometry = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}";
    let fragment = "#version 450
        struct Lamp { vec3 at; };
        uniform Lamp lamp; // !
        uniform float weights[3]; // !
        layout(binding = 2) uniform sampler2D heights; // !
        uniform Frame { mat4 view; int time; } frame; // !
        uniform Fog { vec4 fog; } far;
        uniform float same, own;
        void main() {}";
    expect![[r#"
        ./a.frag:3:22: warning: `lamp` ends sooner, and in the vertex stage, in `a.vert`, it has `float power`
        ./a.frag:4:23: warning: `weights` is a `float[3]`, and in the vertex stage, in `a.vert`, it is a `float[4]`
        ./a.frag:5:47: warning: `heights` has the binding 2, and in the vertex stage, in `a.vert`, it has the binding 1
        ./a.frag:6:48: warning: `Frame` has `int time` at offset 64, and in the vertex stage, in `a.vert`, it has `float time` at offset 64
    "#]].assert_eq(&check(
        "--target-env opengl",
        &[("a.frag", fragment), ("a.geom", geometry), ("a.vert", vertex)],
    ));
}

#[test]
fn vulkan_stages_must_agree_by_binding() {
    let vertex = "#version 450
        layout(binding = 0) uniform Frame { mat4 view; vec4 tint; } frame;
        layout(binding = 1) uniform Wind { vec4 wind; };
        layout(binding = 2) uniform Scene { mat4 model; vec4 fog; vec4 sun; };
        layout(binding = 3) uniform Idle { vec4 idle; };
        layout(push_constant) uniform Push { vec2 shift; } push;
        void main() { gl_Position = frame.view * model * wind + push.shift.x; }";
    let fragment = "#version 450
        layout(binding = 0) uniform Frame { vec4 tint; } frame; // !
        layout(binding = 1) uniform sampler2D albedo; // !
        layout(binding = 2) uniform Part { vec4 padding[4]; vec4 haze; };
        layout(binding = 3) uniform sampler2D detail;
        layout(push_constant) uniform Push { uint layer; } push; // !
        layout(location = 0) out vec4 colour;
        void main() { colour = frame.tint * texture(albedo, haze.xy) * texture(detail, vec2(push.layer)); }";
    expect![[r#"
        ./a.frag:2:58: warning: `Frame` has `vec4 tint` at offset 0, and in the vertex stage, in `a.vert`, it has `vec4 tint` at offset 64
        ./a.frag:3:47: warning: `albedo` is a texture or sampler, and in the vertex stage, in `a.vert`, it is a uniform buffer
        ./a.frag:6:60: warning: `Push` has `uint layer` at offset 0, and in the vertex stage, in `a.vert`, it has `vec2 shift` at offset 0
    "#]].assert_eq(&check("", &[("a.frag", fragment), ("a.vert", vertex)]));
    let apart = fragment.replace("{ uint layer; } push; // !", "{ layout(offset = 8) uint layer; } push;");
    check(
        "",
        &[
            ("lanescope.toml", "[[pipeline]]\nstages = ['b.vert', 'a.frag']"),
            ("a.frag", &apart),
            ("b.vert", vertex),
        ],
    );
}

#[test]
fn a_structure_in_a_block_may_end_sooner_in_one_stage() {
    let stage = |members, code: &str| {
        format!(
            "#version 450\nstruct All {{ {members} }};\nlayout(binding = 0) uniform Frame {{ All all; }};{code}"
        )
    };
    let vertex = stage("vec4 shift;", "\nvoid main() { gl_Position = all.shift; }");
    let main = "\nlayout(location = 0) out vec4 colour; void main() { colour = all.tint; }";
    check("", &[("a.frag", &stage("vec4 shift, tint;", main)), ("a.vert", &vertex)]);
    let messages = check(
        "",
        &[("a.frag", &stage("int shift; vec4 tint;", &format!(" // !{main}"))), ("a.vert", &vertex)],
    );
    assert!(
        messages.contains("has `int shift` at offset 0") && messages.contains("has `vec4 shift`"),
        "{messages}"
    );
}

const VERTEX: &str = "#version 450
    layout(binding = 0) uniform Frame { mat4 view; vec4 tint; } frame;
    layout(location = 0) out vec2 uv;
    void main() { gl_Position = frame.view[0]; uv = vec2(1); }";
const FRAGMENT: &str = "#version 450
    layout(binding = 0) uniform Frame { vec4 tint; } frame;
    layout(location = 0) in vec3 uv;
    layout(location = 0) out vec4 colour;
    void main() { colour = frame.tint + uv.x; }";

#[test]
fn a_glsl_stage_is_matched_with_one_in_another_language() {
    let sandbox = Sandbox::with(&[("elsewhere/a.vert", VERTEX), ("a.frag", FRAGMENT)]);
    let check = || sandbox.run("check a.frag --message-format short").err;
    sandbox.run("build elsewhere/a.vert -o a.vert.spv").success();
    let beside_spirv = check();
    expect![[r#"
        a.frag:3:34: warning: this reads a `vec3` at location 0, and the vertex stage, in `a.vert.spv`, writes a `vec2` there
        a.frag:2:54: warning: `Frame` has `vec4 tint` at offset 0, and in the vertex stage, in `a.vert.spv`, it has `vec4 tint` at offset 64
    "#]].assert_eq(&beside_spirv);
    for (view, name) in [("code", "a.vert.spvasm"), ("ir", "a.vert.lir")] {
        sandbox.write(name, sandbox.run(&format!("show {view} elsewhere/a.vert")).success());
        assert_eq!(check(), beside_spirv.replace("a.vert.spv", name));
    }
    // Its own source counts, and not what was once built from it.
    sandbox.write(
        "a.vert",
        VERTEX.replace("vec2", "vec3").replace("mat4 view; ", "").replace("view[0]", "tint"),
    );
    assert_eq!(check(), "");
    sandbox.write("lanescope.toml", "[[pipeline]]\nstages = ['elsewhere/../a.vert.spv', 'a.frag']");
    assert_eq!(check(), beside_spirv);
}

#[test]
fn a_spirv_stage_is_matched_with_the_glsl_before_it() {
    let sandbox = Sandbox::with(&[("a.vert", VERTEX), ("elsewhere/a.frag", FRAGMENT)]);
    let assembly = sandbox.run("show code elsewhere/a.frag").success();
    let check = |assembly: &str| {
        sandbox.write("a.frag.spvasm", assembly);
        let messages = sandbox.run("check a.frag.spvasm --message-format short").err;
        messages
            .lines()
            .map(|line| format!("{}\n", line.split_once("warning: ").unwrap().1))
            .collect::<String>()
    };
    expect![[r#"
        this reads a `f32x3` at location 0, and the vertex stage, in `a.vert`, writes a `f32x2` there
        `Frame` has `f32x4 tint` at offset 0, and in the vertex stage, in `a.vert`, it has `f32x4 tint` at offset 64
    "#]]
    .assert_eq(&check(&assembly));
    let stripped: Vec<_> = assembly.lines().filter(|line| !line.contains("Name ")).collect();
    expect![[r#"
        this reads a `f32x3` at location 0, and the vertex stage, in `a.vert`, writes a `f32x2` there
        `Frame` has `f32x4` at offset 0, and in the vertex stage, in `a.vert`, it has `mat4x4<f32> view` at offset 0
    "#]]
    .assert_eq(&check(&stripped.join("\n")));
    sandbox.write(
        "a.vert",
        VERTEX.replace("vec2", "vec4").replace("mat4 view; ", "").replace("view[0]", "tint"),
    );
    assert_eq!(check(&assembly), "");
}

/// The line, severity and code of each diagnostic.
fn coded(sandbox: &Sandbox, command: &str) -> String {
    let found: Vec<serde_json::Value> =
        serde_json::from_str(&sandbox.run(&format!("{command} --message-format json")).out).unwrap();
    let describe =
        |it: &serde_json::Value| format!("{} {} {}", it["line"], it["severity"], it["code"]).replace('"', "");
    found.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_warning_is_allowed_or_denied_by_the_innermost_setting() {
    let sandbox = Sandbox::with(&[("a.comp", "void main() {\n    int idle;\n}\n")]);
    assert_eq!(coded(&sandbox, "check a.comp"), "1 warning missing-version, 2 warning unused");
    assert_eq!(coded(&sandbox, "check a.comp --allow unused --deny warnings"), "1 error missing-version");
    sandbox.write("lanescope.toml", "allow = 'warnings'\n[[shader]]\nfiles = 'a.comp'\ndeny = ['unused']");
    assert_eq!(coded(&sandbox, "check a.comp"), "2 error unused");
    for command in ["build a.comp -o a.spv", "run a.comp"] {
        assert!(sandbox.run(command).failure(1).contains("the warning `unused` is denied"));
        assert!(!sandbox.path("a.spv").exists());
        assert_eq!(sandbox.run(&format!("{command} --allow unused")).err, "");
        _ = std::fs::remove_file(sandbox.path("a.spv"));
    }
    assert!(sandbox.run("check a.comp --allow undeclared").failure(2).contains("no warning `undeclared`"));
    sandbox.write("lanescope.toml", "deny = ['unusd']");
    assert!(sandbox.run("check a.comp").failure(2).contains("no warning `unusd`"));
}

#[test]
fn a_comment_sets_the_level_for_one_line() {
    let source = "#version 450
        void main() {
            int a; // lanescope: allow(unused)
            int b;
            // lanescope: allow(no-effect, unused)
            int c;
            int d; /* lanescope: deny(unused) */
            int e; // lanescope: allow(unusd)
        }";
    for text in [source.to_owned(), source.replace('\n', "\r\n")] {
        let mut editor = Editor::with(&[("a.comp", &text)]);
        assert_eq!(
            coded(&editor.sandbox, "check a.comp"),
            "4 warning unused, 7 error unused, 8 warning unused"
        );
        editor.open("a.comp");
        let drawn = editor.diagnostics("a.comp");
        let drawn: Vec<_> = drawn.iter().map(|it| format!("{} {}", it["severity"], it["code"])).collect();
        assert_eq!(drawn, [r#"2 "unused""#, r#"1 "unused""#, r#"2 "unused""#]);
    }
}
