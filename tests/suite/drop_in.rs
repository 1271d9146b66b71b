//! `lanescope glslc` and `lanescope glslang`, alone and beside the real programs.

use expect_test::expect;
use lanescope_testing::{Outcome, Sandbox, binary};

const LIT: &str = "#version 450
#extension GL_GOOGLE_include_directive : require
#include \"tint.glsl\"
layout(binding = 1) uniform Light { vec4 colour; } light;
layout(binding = 2) uniform sampler2D unused;
layout(location = 0) out vec4 result;
void main() { result = tint(light.colour); }
";

fn project() -> Sandbox {
    Sandbox::with(&[
        ("src/lit.frag", LIT),
        ("plain.glsl", LIT),
        ("inc/tint.glsl", "vec4 tint(vec4 c) { return min(c, 0.5); }\n"),
        (
            "bad.frag",
            "#version 450\n#extension GL_EXT_none : warn\n#define A__B\nvoid main() { int unused; }\nint i = ;\n",
        ),
        ("warns.frag", "#version 450\n#define A__B\nvoid main() { int unused; }\n"),
        ("a.vert", "#version 450\nlayout(location = 0) in vec4 p;\nvoid main() { gl_Position = p; }\n"),
        // It has no say.
        ("lanescope.toml", "defines = { result = \"0\" }"),
    ])
}

fn shell(sandbox: &Sandbox, command: &str) -> Outcome {
    sandbox.run_program("sh", ["-c", command, binary().to_str().unwrap()])
}

#[test]
fn outputs_have_the_real_programs_names() {
    for (command, outputs) in [
        ("glslc -Iinc src/lit.frag", "a.spv"),
        (
            "glslc -Iinc -c -MD src/lit.frag -fshader-stage=fragment plain.glsl",
            "lit.frag.spv lit.frag.spv.d plain.spv plain.spv.d",
        ),
        ("glslc -I inc -S src/lit.frag", "lit.frag.spvasm"),
        ("glslang -V -Iinc src/lit.frag a.vert --depfile all.d", "all.d frag.spv vert.spv"),
        ("glslang -Iinc src/lit.frag", ""),
    ] {
        let sandbox = project();
        sandbox.run(command).success();
        let names =
            sandbox.root().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut made: Vec<_> = names.filter(|name| name.contains("spv") || name.ends_with(".d")).collect();
        made.sort();
        assert_eq!(made.join(" "), outputs, "{command}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_under_a_programs_name_reads_and_writes_the_standard_streams() {
    let sandbox = project();
    sandbox.link("glslc", binary().to_str().unwrap());
    shell(&sandbox, "./glslc -Iinc -fshader-stage=frag - -o - <src/lit.frag >piped.spv").success();
    sandbox.run("glslc -Iinc src/lit.frag").success();
    assert_eq!(sandbox.read("piped.spv"), sandbox.read("a.spv"));
    assert_eq!(
        sandbox.run("glslc -I./inc -M src/lit.frag").success(),
        "lit.frag.spv: src/lit.frag ./inc/tint.glsl\n"
    );
}

#[test]
fn what_is_in_a_descriptor_heap_needs_no_binding() {
    let source = "#version 450
        #extension GL_EXT_descriptor_heap : require
        layout(descriptor_heap) uniform texture2D pictures[];
        layout(descriptor_heap) uniform sampler samplers[];
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(sampler2D(pictures[1], samplers[0]), vec2(0)); }";
    let sandbox = Sandbox::with(&[("a.frag", source)]);
    sandbox.run("glslang -V --target-env spirv1.4 a.frag -o a.spv").success();
    let text = sandbox.run("show ir a.spv").success();
    assert!(text.contains("ResourceHeapEXT") && !text.contains("Binding"), "{text}");
}

#[test]
fn messages_and_statuses_have_the_real_programs_form() {
    let (sandbox, mut seen) = (project(), String::new());
    for command in [
        "glslc bad.frag",
        "glslc warns.frag",
        "glslc -Werror warns.frag",
        "glslc -Werror -w warns.frag",
        "glslc plain.glsl -Iinc",
        "glslc none.frag",
        "glslc -flimit=MaxLights a.vert",
        "glslc a.vert -o a.vert",
        "glslang -V --error-column bad.frag",
        "glslang -V --quiet a.vert",
        "glslang -V --flatten-uniform-arrays a.vert",
    ] {
        let Outcome { code, out, err } = sandbox.run(command);
        seen += &format!(
            "$ {command}: {}\n{out}{}",
            code.unwrap(),
            err.lines().map(|it| format!("! {it}\n")).collect::<String>()
        );
    }
    expect![[r#"
        $ glslc bad.frag: 1
        ! bad.frag:2: warning: lanescope does not support the extension `GL_EXT_none`
        ! bad.frag:3: warning: macro names that contain `__` are reserved
        ! bad.frag:5: error: expected an expression, found `;`; it may need `GL_EXT_none`, which lanescope does not support
        ! 2 warnings and 1 error generated.
        $ glslc warns.frag: 0
        ! warns.frag:2: warning: macro names that contain `__` are reserved
        ! 1 warning generated.
        $ glslc -Werror warns.frag: 1
        ! warns.frag:2: error: macro names that contain `__` are reserved
        ! 1 error generated.
        $ glslc -Werror -w warns.frag: 0
        $ glslc plain.glsl -Iinc: 1
        ! glslc: error: 'plain.glsl': its name gives no stage, so it needs `-fshader-stage`
        $ glslc none.frag: 1
        ! glslc: error: cannot open input file: 'none.frag': No such file or directory
        $ glslc -flimit=MaxLights a.vert: 1
        ! glslc: error: lanescope does not support `-flimit`
        $ glslc a.vert -o a.vert: 1
        ! glslc: error: cannot write 'a.vert': it is one of the shader's own files
        $ glslang -V --error-column bad.frag: 2
        bad.frag
        WARNING: bad.frag:2:12: lanescope does not support the extension `GL_EXT_none`
        WARNING: bad.frag:3:9: macro names that contain `__` are reserved
        ERROR: bad.frag:5:9: expected an expression, found `;`; it may need `GL_EXT_none`, which lanescope does not support
        ERROR: 1 compilation errors.  No code generated.

        $ glslang -V --quiet a.vert: 0
        $ glslang -V --flatten-uniform-arrays a.vert: 1
        ! glslang: Error: lanescope does not support `--flatten-uniform-arrays` (use -h for usage)
    "#]].assert_eq(&seen);
}

#[test]
fn flags_change_the_module() {
    let sandbox = project();
    for (flags, wanted, is_there) in [
        ("src/lit.frag", "Version: 1.0", true),
        ("src/lit.frag --target-env=vulkan1.1 --target-spv=spv1.4", "Version: 1.4", true),
        ("src/lit.frag", "OpFunctionCall", true),
        ("src/lit.frag -O", "OpName", false),
        ("src/lit.frag -O", "Binding 2", false),
        ("src/lit.frag -O -fpreserve-bindings", "Binding 2", true),
        ("src/lit.frag -fubo-binding-base frag 10", "Binding 11", true),
        ("src/lit.frag -fubo-binding-base vert 10", "Binding 11", false),
        ("src/lit.frag -fnan-clamp", "NMin", true),
        ("src/lit.frag -g -std=460", "OpSource GLSL 460", true),
        ("a.vert -finvert-y", "OpFNegate", true),
    ] {
        let text = sandbox.run(&format!("glslc -Iinc -S -o - {flags}")).success();
        assert_eq!(text.contains(wanted), is_there, "{flags}: {text}");
    }
}

/// A shader whose resources and varyings have some of their numbers, and are not all used.
fn unnumbered(random: &mut fastrand::Rng, is_for_opengl: bool) -> String {
    const KINDS: [(&str, &str, &str); 7] = [
        ("location", "uniform vec4", "@.x"),
        ("location", "in vec2", "@.x"),
        ("binding", "uniform B# { float x; }", "@.x"),
        ("binding", "buffer B# { float x; }", "@.x"),
        ("binding", "uniform sampler2D", "texture(@, vec2(0)).x"),
        ("binding", "layout(r32f) uniform image2D", "imageLoad(@, ivec2(0)).x"),
        ("binding", "uniform texture2D", "texelFetch(@, ivec2(0), 0).x"),
    ];
    let kinds = if is_for_opengl { &KINDS[..6] } else { &KINDS[1..] };
    let (mut declarations, mut sum) = (String::new(), String::from("0.0"));
    for n in 0..8 {
        let ((slot, declaration, read), is_array) = (random.choice(kinds).unwrap(), random.u8(..3) == 0);
        match random.u8(..6) {
            0 if *slot == "location" => declarations += &format!("layout(location = {}) ", 4 * n),
            0 | 1 if *slot == "binding" => declarations += &format!("layout(binding = {}) ", random.u8(..6)),
            2 if *slot == "binding" && !is_for_opengl => {
                declarations += &format!("layout(set = {}) ", random.u8(..2))
            }
            _ => {}
        }
        let (length, index) = if is_array { ("[3]", "[0]") } else { ("", "") };
        declarations += &format!("{} v{n}{length};\n", declaration.replace('#', &n.to_string()));
        if random.u8(..5) > 0 {
            sum = format!("{} + {sum}", read.replace('@', &format!("v{n}{index}")));
        }
    }
    let extension = "#extension GL_EXT_samplerless_texture_functions : enable";
    format!("#version 450\n{extension}\n{declarations}void main() {{ gl_FragDepth = {sum}; }}\n")
}

#[test]
#[ignore = "needs glslang and spirv-dis"]
fn automatic_and_shifted_numbers_are_glslangs() {
    let (sandbox, mut random) = (Sandbox::with(&[]), fastrand::Rng::with_seed(1));
    for round in 0..24 {
        let (is_for_opengl, mut flags) = (round % 3 == 0, String::from("a.frag --amb --aml -o a.spv"));
        let source = unnumbered(&mut random, is_for_opengl);
        sandbox.write("a.frag", &source);
        flags += if is_for_opengl { " -G" } else { " -V" };
        for shift in ["--stb", "--scsb", "--sib", "--sub", "--sbb"] {
            flags.extend(random.bool().then(|| format!(" {shift} {}", random.u8(1..12))));
        }
        let numbers = |outcome: Outcome| {
            outcome.success();
            let text = sandbox.run_program("spirv-dis", ["a.spv"]).success();
            let is_number =
                |line: &&str| ["Binding", "DescriptorSet", "Location"].iter().any(|it| line.contains(it));
            text.lines().filter(is_number).map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
        };
        let theirs = numbers(sandbox.run_program("glslang", flags.split(' ')));
        assert_eq!(numbers(sandbox.run(&format!("glslang {flags}"))), theirs, "{flags}\n{source}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs sh")]
fn build_reads_and_writes_the_standard_streams() {
    let sandbox = project();
    sandbox.run("build a.vert -o a.spv").success();
    shell(
        &sandbox,
        r#""$0" build - -S vert -o - --message-format json <a.vert | tee piped.spv | "$0" check -"#,
    )
    .success();
    assert_eq!(sandbox.read("piped.spv"), sandbox.read("a.spv"));
    let errors = shell(&sandbox, r#""$0" check - --message-format short <bad.frag"#).failure(1);
    assert!(errors.contains("<stdin>:5:9: error"), "{errors}");
    assert!(shell(&sandbox, r#""$0" build - <a.vert"#).failure(2).contains("`-o`"));
}

#[test]
#[cfg_attr(windows, ignore = "needs sh")]
fn build_writes_arrays_that_compile() {
    let sandbox = project();
    sandbox.run("build a.vert -o a.spv").success();
    sandbox.run("build a.vert -o a.h").success();
    sandbox.write(
        "a.c",
        "#include \"a.h\"\n#include <stdio.h>\nint main(void) { fwrite(a_vert, sizeof a_vert, 1, stdout); }",
    );
    shell(&sandbox, "cc -Wall -Werror a.c -o c && ./c >c.spv").success();
    assert_eq!(sandbox.read("c.spv"), sandbox.read("a.spv"));

    sandbox.run("build a.vert --emit rust -o out/").success();
    sandbox.write(
        "a.rs",
        r#"include!("out/a.vert.spv.rs"); fn main() { print!("{:x} {}", A_VERT[0], 4 * A_VERT.len()); }"#,
    );
    assert_eq!(
        shell(&sandbox, "rustc a.rs -o r && ./r").success(),
        format!("7230203 {}", sandbox.read("a.spv").len())
    );
}

#[test]
fn build_undefines_strips_overrides_the_version_and_reflects() {
    let sandbox = project();
    sandbox.run("build src/lit.frag -Iinc -o a.spvasm").failure(1);
    sandbox.run("build src/lit.frag -Iinc -Uresult --strip --reflect -o a.spvasm").success();
    let text = String::from_utf8(sandbox.read("a.spvasm")).unwrap();
    assert!(text.contains("OpEntryPoint") && !text.contains("OpName"), "{text}");
    let reflection: serde_json::Value = serde_json::from_slice(&sandbox.read("a.spvasm.json")).unwrap();
    let entry = &reflection["entry_points"][0];
    assert_eq!(
        entry["outputs"],
        serde_json::json!([{ "location": 0, "component": 0, "name": "result", "type": "f32x4" }])
    );
    assert_eq!(entry["resources"][0]["binding"], 1);

    assert!(sandbox.run("check a.vert --glsl-version 120").failure(1).contains("layout"));
    sandbox.run("check a.vert --glsl-version 123").failure(2);
    sandbox.run("build warns.frag -Werror").failure(1);
}
