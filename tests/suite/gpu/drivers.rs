//! Real drivers: their figures and code for every stage, `stats`, `targets`, and what happens when one fails.

use std::process::Command;

use lanescope_testing::editor::Editor;
use lanescope_testing::{Outcome, Sandbox, binary};
use serde_json::{Value, json};

const TARGETS: [&str; 4] = ["radv:navi31", "nvk:ga104", "turnip:a740", "asahi:m1"];

pub(super) const WAVE: &str = "#version 450
layout(local_size_x = 64) in;
layout(set = 1, binding = 3) buffer Data { float values[]; };
float wave(float x) {
    return sin(x) * cos(x * 3.0) + exp(x);
}
void main() {
    float x = values[gl_GlobalInvocationID.x];
    values[gl_GlobalInvocationID.x] = wave(x);
}
";

const VERTEX: &str = "#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in ivec2 cell;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;
void main() { gl_Position = vec4(position, 1); uv = vec2(cell); tint = sin(position.xyzx * position.yzxx); }";

const FRAGMENT: &str = "#version 450
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = texture(picture, uv); }";

/// Each has a name of its own, so all their neighbours are stand-ins. Each computes a sine that has to survive.
const CLASSIC_STAGES: [(&str, &str); 5] = [
    ("a.vert", "layout(location = 0) in vec4 p; layout(location = 1, component = 2) out vec2 v; void main() { v = sin(p.xy); }"),
    (
        "b.tesc",
        "layout(vertices = 4) out; layout(location = 0) in Block { float a; ivec2 b; } from[];
         layout(location = 0) patch out mat2 m;
         void main() { m = mat2(sin(from[1].a), from[2].b, 1); gl_TessLevelOuter[gl_InvocationID] = from[0].a; }",
    ),
    (
        "c.tese",
        "layout(quads) in; layout(location = 0) patch in float k; layout(location = 1) in vec3 v[];
         void main() { gl_Position = vec4(v[3] * gl_TessCoord, sin(k * gl_TessCoord.x)); }",
    ),
    (
        "d.geom",
        "layout(lines) in; layout(points, max_vertices = 1) out; layout(location = 2) in float v[];
         layout(location = 0) flat out uint n; void main() { n = uint(9 * sin(v[1] * gl_PrimitiveIDIn)); EmitVertex(); }",
    ),
    (
        "e.frag",
        "layout(input_attachment_index = 1, binding = 2) uniform subpassInput last;
         layout(location = 3) flat in uvec2 n; layout(location = 5) in float w[2]; layout(location = 1) out ivec4 o;
         void main() { o = ivec4(subpassLoad(last) * sin(w[1])) + int(n.y); gl_FragDepth = w[0]; }",
    ),
];

const MESH_AND_RAY_STAGES: [(&str, &str); 9] = [
    ("a.task", "taskPayloadSharedEXT float p; void main() { p = sin(gl_WorkGroupID.x); EmitMeshTasksEXT(2, 1, 1); }"),
    (
        "b.mesh",
        "layout(points, max_vertices = 1, max_primitives = 1) out; taskPayloadSharedEXT float p[3];
         layout(location = 0) perprimitiveEXT out float v[];
         void main() { SetMeshOutputsEXT(1, 1); v[0] = sin(p[2]); gl_PrimitivePointIndicesEXT[0] = 0; }",
    ),
    (
        "c.frag",
        "layout(location = 0) perprimitiveEXT in float v; layout(location = 0) out float o; void main() { o = sin(v); }",
    ),
    (
        "d.rgen",
        "layout(binding = 0) uniform accelerationStructureEXT scene; layout(binding = 1) buffer B { float b; };
         layout(location = 0) rayPayloadEXT float p;
         void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0); b = sin(p); }",
    ),
    ("e.rint", "void main() { reportIntersectionEXT(sin(gl_ObjectRayOriginEXT.x), 0); }"),
    ("f.rahit", "hitAttributeEXT vec2 at; void main() { if (sin(at.x) < 0.5) ignoreIntersectionEXT; }"),
    ("g.rchit", "layout(location = 0) rayPayloadInEXT float p; void main() { p = sin(gl_HitTEXT); }"),
    ("h.rmiss", "layout(location = 0) rayPayloadInEXT float p; void main() { p = sin(gl_WorldRayDirectionEXT.y); }"),
    ("i.rcall", "layout(location = 0) callableDataInEXT float p; void main() { p = sin(p); }"),
];

fn command(mesa: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments.split(' ')).env("LANESCOPE_MESA", mesa);
    command
}

fn mesa() -> std::ffi::OsString {
    std::env::var_os("LANESCOPE_TEST_MESA").expect("`.ci/tools` sets LANESCOPE_TEST_MESA")
}

pub(super) fn with_mesa(sandbox: &Sandbox, arguments: &str) -> Outcome {
    Outcome::of(command(mesa(), arguments).current_dir(sandbox.root()))
}

fn rows(outcome: Outcome) -> Vec<Value> {
    serde_json::from_str(&outcome.success()).unwrap()
}

/// The view up to its second section.
fn machine_code(sandbox: &Sandbox, shader: &str, target: &str) -> String {
    let view = with_mesa(sandbox, &format!("show code {shader} --target {target}")).success();
    view.split("; The machine code").nth(1).unwrap().split("\n; The ").next().unwrap().to_owned()
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn each_driver_has_figures_and_code() {
    let sandbox = Sandbox::with(&[("a.comp", WAVE)]);
    let rows = rows(with_mesa(&sandbox, "stats a.comp --json"));
    assert_eq!(rows.iter().map(|row| &row["target"]).collect::<Vec<_>>(), TARGETS);
    for (row, last) in rows.iter().zip(["s_endpgm", "exit", "end", "stop"]) {
        for figure in ["instructions", "registers", "occupancy", "cycles"] {
            assert!(row[figure].as_u64().unwrap() > 0, "{row}");
        }
        assert_eq!(row["spills"], 0);
        let view =
            with_mesa(&sandbox, &format!("show code a.comp --target {}", row["target"].as_str().unwrap()))
                .success();
        let header = format!("; main: {} instructions", row["instructions"]);
        assert!(
            [&header, &format!("    {last}"), "impl main {"].iter().all(|it| view.contains(*it)),
            "{view}"
        );
    }
    assert_eq!(rows[0]["statistics"]["VGPRs"], rows[0]["registers"]);
    assert_eq!(
        machine_code(&sandbox, "a.comp", TARGETS[0]).matches("\n    ").count(),
        rows[0]["instructions"]
    );
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn every_stage_keeps_its_code_between_stand_ins() {
    let sandbox = Sandbox::with(&[]);
    for (name, text) in CLASSIC_STAGES {
        sandbox.write(name, format!("#version 450\n{text}"));
        for target in TARGETS {
            let code = machine_code(&sandbox, name, target);
            assert!(code.contains("sin"), "{name} on {target}: {code}");
        }
    }
    for (name, text) in MESH_AND_RAY_STAGES {
        let extension = if name.contains(".r") { "ray_tracing" } else { "mesh_shader" };
        sandbox.write(
            &format!("new/{name}"),
            format!("#version 460\n#extension GL_EXT_{extension} : require\n{text}"),
        );
        let code = machine_code(&sandbox, &format!("new/{name}"), TARGETS[0]);
        assert!(code.contains("v_sin_f32") || code.contains("v_s_sin"), "{name}: {code}");
    }
    let refusal = with_mesa(&sandbox, "stats new/d.rgen --target asahi:m1").failure(1);
    assert!(refusal.contains("`asahi:m1` lacks VK_KHR_ray_tracing_pipeline"), "{refusal}");
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn stages_are_linked_by_name_or_by_the_project_unless_they_disagree() {
    let misfit = FRAGMENT.replace("location = 0) in", "location = 7) in");
    let project = "[[pipeline]]\nstages = [\"listed.vert\", \"named.frag\"]\n";
    let sandbox =
        Sandbox::with(&[("named.frag", FRAGMENT), ("odd.frag", &misfit), ("lanescope.toml", project)]);
    for (name, has_sine, assumption) in [
        ("alone", true, "it has stand-ins"),
        ("named", false, "linked with `named.frag`"),
        ("listed", false, "linked with `named.frag`"),
        ("odd", true, "does not write all that the fragment stage reads"),
    ] {
        sandbox.write(&format!("{name}.vert"), VERTEX);
        let view = with_mesa(&sandbox, &format!("show code {name}.vert --target radv:navi31")).success();
        assert!(view.contains(assumption) && view.contains("v_sin_f32") == has_sine, "{view}");
    }
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn a_stage_has_figures_on_a_gpu_that_lacks_its_partner() {
    let mesh = "#version 460\n#extension GL_EXT_mesh_shader : require
        layout(points, max_vertices = 1, max_primitives = 1) out; layout(location = 0) out vec2 uv[];
        void main() { SetMeshOutputsEXT(1, 1); uv[0] = vec2(gl_WorkGroupID); }";
    let sandbox = Sandbox::with(&[("a.mesh", mesh), ("a.frag", FRAGMENT)]);
    let rows = rows(with_mesa(&sandbox, "stats a.frag --json --target radv:navi31,asahi:m1"));
    let is_linked = |row: &Value| row["assumptions"].to_string().contains("linked with `a.mesh`");
    assert_eq!(rows.iter().map(is_linked).collect::<Vec<_>>(), [true, false]);
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn radv_ties_its_instructions_to_lines_and_takes_a_subgroup_size() {
    let sandbox = Sandbox::with(&[("a.comp", WAVE)]);
    let show = |arguments| with_mesa(&sandbox, &format!("show {arguments} --target radv:navi21")).success();
    let helper = show("code a.comp --function wave --subgroup-size 32");
    assert!(
        helper.contains("32 lanes") && helper.contains("v_cos_f32") && !helper.contains("buffer_load"),
        "{helper}"
    );
    let nir = show("code a.comp").split("; a.comp:5:").last().unwrap().to_owned();
    assert!(nir.contains("div 32") && !nir.contains("v_sin"), "{nir}");
    let cost: Value = serde_json::from_str(&show("cost a.comp --json")).unwrap();
    assert_eq!([&cost["instructions_from"], &cost["live_registers_from"]], ["radv:navi21"; 2]);
    let [call, callee] = [0, 1].map(|rank| &cost["lines"][rank]);
    assert_eq!([&call["line"], &call["memory"], &callee["line"], &callee["memory"]], [9, 1, 5, 0]);
    let refusal = with_mesa(&sandbox, "stats a.comp --target nvk:tu102 --subgroup-size 64").failure(1);
    assert!(refusal.contains("cannot run this stage in subgroups of 64"), "{refusal}");
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn a_module_can_be_given_as_it_is() {
    let sandbox = Sandbox::with(&[("a.comp", WAVE)]);
    sandbox.run("build a.comp -O0 -o a.spv").success();
    let hash =
        |arguments| rows(with_mesa(&sandbox, arguments))[0]["statistics"]["Driver pipeline hash"].clone();
    let verbatim = hash("stats a.spv --verbatim --json --target radv:navi31");
    assert_eq!(verbatim, hash("stats a.comp -O0 --json --target radv:navi31"));
    assert_ne!(verbatim, hash("stats a.spv --json --target radv:navi31"));
}

#[test]
#[ignore = "needs Mesa's drivers"]
fn the_editor_finds_the_drivers_and_compares_them() {
    let parameters = json!({ "capabilities": { "workspace": { "codeLens": { "refreshSupport": true } } } });
    let sandbox = Sandbox::with(&[("a.comp", WAVE)]);
    let mut editor = Editor::launch(&mut command(mesa(), "lsp"), sandbox, parameters).unwrap();
    editor.open("a.comp");
    editor.wait_for("workspace/codeLens/refresh", |_| true);
    let lenses = editor.ask("textDocument/codeLens", "a.comp", json!({})).unwrap();
    let lens = &lenses.as_array().unwrap().last().unwrap()["command"];
    assert!(lens["title"].as_str().unwrap().starts_with("radv:navi31: "), "{lens}");
    let view = editor.ask("lanescope/view", "a.comp", lens["arguments"][0].clone()).unwrap();
    let text = view["text"].as_str().unwrap();
    assert_eq!(text, with_mesa(&editor.sandbox, "show code a.comp --target radv:navi31").success());
    let sine = text.lines().position(|line| line.contains("= v_sin_f32")).unwrap();
    let tie = view["lines"].as_array().unwrap().iter().find(|tie| tie["line"] == sine).unwrap();
    assert_eq!(tie["location"]["range"]["start"]["line"], 4);

    editor.replace("a.comp", "= wave(x)", "= wave(wave(x))");
    let table = |editor: &mut Editor| {
        let view = editor.ask("lanescope/view", "a.comp", json!({ "view": "stats" })).unwrap();
        view["text"].as_str().unwrap().to_owned()
    };
    let edited = table(&mut editor);
    for (row, target) in edited.lines().skip(1).zip(TARGETS) {
        assert!(row.starts_with(target) && row.contains(" (+"), "{edited}");
    }
    editor.save("a.comp");
    assert!(!table(&mut editor).contains(" (+"));
}

#[test]
fn a_baseline_fails_on_growth_beyond_the_tolerance() {
    let project =
        "[[shader]]\nfiles = \"a.comp\"\nvariants.one = {}\nvariants.two = { defines = { x = \"y\" } }\n";
    // Windows has no `|` in a file's name.
    let (odd, escaped) = if cfg!(windows) {
        ("b_c.comp", r"| b\_c\.comp | ptx | ")
    } else {
        ("b|c.comp", r"| b\|c\.comp | ptx | ")
    };
    let sandbox = Sandbox::with(&[("a.comp", WAVE), (odd, WAVE), ("lanescope.toml", project)]);
    let old = sandbox.run("stats --target ptx --json").success();
    let utf16 = ['\u{feff}'].into_iter().chain(old.chars()).flat_map(|c| (c as u16).to_le_bytes());
    sandbox.write("old.json", utf16.collect::<Vec<_>>());
    assert_eq!(sandbox.run("stats . --baseline old.json").success(), "0 of 3 rows have changed.\n");

    sandbox.write(odd, WAVE.replace("= wave(x)", "= sqrt(wave(x))"));
    let grown = sandbox.run("stats --baseline old.json --markdown");
    assert!(
        grown.out.contains(escaped) && grown.out.contains("(+1) | - | - | - | - | more instructions |"),
        "{}",
        grown.out
    );
    assert!(grown.failure(1).contains("1 of 3 rows grew"));
    let rows = rows(sandbox.run("stats --baseline old.json --tolerance 10 --json"));
    assert_eq!(rows[2]["baseline"]["instructions"], rows[0]["instructions"]);
    assert_eq!([&rows[0]["variant"], &rows[1]["variant"]], ["one", "two"]);

    sandbox.write("d.comp", WAVE);
    assert!(sandbox.run("stats d.comp --baseline old.json").failure(2).contains("none of these shaders"));
    assert!(sandbox.run("stats --baseline d.comp").failure(2).contains("is not an output of `stats --json`"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_driver_that_is_missing_crashes_or_hangs_gives_one_message() {
    let sandbox = Sandbox::with(&[("a.comp", WAVE), ("b.comp", WAVE)]);
    let run = |arguments, limit| {
        let mut command = command(sandbox.path("mesa"), arguments);
        Outcome::of(command.env("LANESCOPE_TIME_LIMIT", limit).current_dir(sandbox.root()))
    };
    let missing = run("stats . --target nvk:tu102", "60").failure(2);
    assert!(
        missing.contains("there is no `libvulkan_nouveau.so`") && missing.lines().count() == 1,
        "{missing}"
    );
    let listed: Vec<Value> = rows(run("targets --json", "60"));
    let works = |name| listed.iter().find(|row| row["target"] == name).unwrap()["works"].clone();
    assert_eq!([works("ptx"), works("nvk:tu102")], [true, false]);

    for library in ["libvulkan_nouveau.so", "libnouveau_noop_drm_shim.so"] {
        sandbox.write(&format!("mesa/usr/lib/{library}"), "");
    }
    let unloadable = run("stats a.comp --target nvk:tu102", "60").failure(2);
    assert!(unloadable.contains("`nvk:tu102` could not be loaded"), "{unloadable}");
    let loader = |body: &str| super::views::script(&sandbox, "mesa/usr/lib/ld-linux.so", body);
    loader("exec sleep 600");
    assert!(run("show code a.comp --target nvk:tu102", "1").failure(2).contains("was stopped after 1 s"));
    loader("echo oops; kill -SEGV $$");
    let crashed = run("show code a.comp --target nvk:tu102", "60").failure(2);
    assert!(crashed.contains("`nvk:tu102` crashed") && crashed.contains("oops"), "{crashed}");

    let mut editor = Editor::launch(&mut command(sandbox.path("mesa"), "lsp"), sandbox, json!({})).unwrap();
    editor.open("a.comp");
    let view = editor.ask("lanescope/view", "a.comp", json!({ "view": "code", "target": "nvk:tu102" }));
    assert!(format!("{view:?}").contains("crashed"), "{view:?}");
    assert!(editor.ask_at("hover", "a.comp", "wave").is_object());
}
