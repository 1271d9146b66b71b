//! Amber scripts.

use std::collections::BTreeMap;

use expect_test::expect;
use lanescope_testing::corpus::{self, Row};
use lanescope_testing::{Sandbox, binary};
use rayon::prelude::*;

const SCRIPT: &str = "#!amber
SHADER compute sum GLSL
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float values[]; };
void main() { values[gl_LocalInvocationIndex] = subgroupAdd(values[gl_LocalInvocationIndex]); }
END
BUFFER data DATA_TYPE float SIZE 8 SERIES_FROM 0.5 INC_BY 1
BUFFER sums DATA_TYPE vec4<float> DATA 32 32 32 32
  96 96 96 96 END
PIPELINE compute pipeline
  ATTACH sum
  SUBGROUP sum
    REQUIRED_SIZE 4
  END
  BIND BUFFER data AS storage \\
    DESCRIPTOR_SET 0 BINDING 0  # a comment
END
REPEAT 2
  RUN pipeline 1 1 1
END
EXPECT data IDX 12 TOLERANCE 1% EQ 32.1 96
EXPECT data IDX 0 LT 33
EXPECT data EQ_BUFFER sums
";

fn run(script: &str, engine: &str) -> lanescope_testing::Outcome {
    Sandbox::with(&[("a.amber", script)])
        .run(&format!("run a.amber --engine {engine} --message-format short"))
}

#[test]
fn a_script_passes_on_both_engines_however_it_is_saved() {
    assert_eq!(run(SCRIPT, "cpu").success(), "");
    assert_eq!(run(&format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n")), "interp").success(), "");
}

#[test]
fn a_failure_is_shown_at_its_place() {
    let edits = [
        ("32.1 96", "32.1 99"),
        ("LT 33", "LT 32"),
        ("96 END", "95 END"),
        ("IDX 0", "IDX 32"),
        ("BINDING 0", "BINDING 1"),
        ("ATTACH sum", "ATTACH other"),
    ];
    expect![[r#"
        a.amber:23:41: error: `data` at byte 16 is 96.0, and 99.0 is expected
        a.amber:24:22: error: `data` at byte 0 is 32.0, and less than 32.0 is expected
        a.amber:25:1: error: `data` at byte 28 is 96.0, and `sums` has 95.0
        a.amber:24:23: error: there is no `data` at byte 32, as it has 32 bytes
        a.amber:21:3: error: the shader uses the buffer `Data` at 0.0, and none is given
        a.amber:13:10: error: there is no shader `other`
    "#]]
    .assert_eq(&edits.map(|(old, new)| run(&SCRIPT.replace(old, new), "interp").failure(1)).concat());
    assert!(
        run(&SCRIPT.replace("subgroupAdd", "add"), "interp")
            .failure(1)
            .starts_with("a.amber#sum.comp:7:49: error")
    );
}

#[test]
fn vkscript_makes_its_buffers_as_it_goes() {
    let script = "[compute shader]
#version 450
layout(binding = 0) uniform Scale { int by; };
layout(set = 1, binding = 2) buffer Data { ivec2 pairs[]; };
void main() { pairs[gl_WorkGroupID.x] *= by; }

[test]
uniform ubo 0 int 0 -3
ssbo 1:2 subdata ivec2 8 1 2
compute 2 1 1
probe ssbo int 1:2 4 == 0 -3 -6
";
    assert_eq!(run(script, "cpu").success(), "");
    assert!(run(&script.replace("-6", "6"), "interp").failure(1).contains("is -6, and 6 is expected"));
}

#[test]
fn a_graphics_script_blends_and_tests_depths_on_both_engines() {
    let script = "#!amber
SHADER vertex place GLSL
#version 450
layout(location = 0) in vec2 corner;
void main() { gl_Position = vec4(corner, gl_InstanceIndex == 1 ? 0.75 : 0.25, 1); }
END
SHADER fragment paint GLSL
#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(0.2, gl_FragCoord.z, 0, 1); }
END
BUFFER corners DATA_TYPE R8G8_SNORM DATA -127 -127  0 -127  -127 127  0 127 END
BUFFER depths FORMAT D32_SFLOAT
PIPELINE graphics pipeline
  ATTACH place
  ATTACH paint
  VERTEX_DATA corners LOCATION 0
  FRAMEBUFFER_SIZE 4 2
  BIND BUFFER depths AS depth_stencil
  DEPTH TEST on WRITE on COMPARE_OP less_or_equal END
  BLEND DST_COLOR_FACTOR one END
END
CLEAR_COLOR pipeline 0 0 9 0
CLEAR pipeline
RUN pipeline DRAW_ARRAY AS TRIANGLE_STRIP INSTANCE_COUNT 3
EXPECT framebuffer IDX 0 0 SIZE 2 2 EQ_RGBA 102 128 9 255
EXPECT framebuffer IDX 2 0 SIZE 2 2 EQ_RGBA 0 0 9 0
EXPECT depths IDX 4 EQ 0.25 1
";
    assert_eq!([run(script, "cpu").success(), run(script, "interp").success()], ["", ""]);
    expect![[r#"
        a.amber:26:1: error: `framebuffer` at (0, 0) is [153.0, 255.0, 9.0, 255.0], and [102.0, 128.0, 9.0, 255.0] is expected
    "#]]
    .assert_eq(&run(&script.replace("less_or_equal", "always"), "cpu").failure(1));
}

/// A script of the corpus has to pass on each of the engines.
fn judge(row: &Row, engines: &[&str]) -> Result<(), String> {
    let (sandbox, path) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]));
    for &engine in engines {
        sandbox.run_program(binary(), ["run", path.to_str().unwrap(), "--engine", engine]).result()?;
    }
    Ok(())
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_scripts_meet_their_expectations() {
    // The interpreter is too slow at drawing for a debug build.
    let suites: [(&str, &str, &[&str]); 2] =
        [("compute", "amber.tsv", &["cpu", "interp"]), ("graphics", "graphics.tsv", &["cpu"])];
    for (kind, table, engines) in suites {
        let mut rows = corpus::table(table);
        rows.retain(|row| !row["languages"].contains("OPENCL-C"));
        let failure = |row: &Row| Some((row["path"].clone(), judge(row, engines).err()?));
        let failures: BTreeMap<_, _> = rows.par_iter().filter_map(failure).collect();
        corpus::expect_failures(&format!("tests/known-failures/amber-{kind}.txt"), &failures);
        let passed = rows.len() - failures.len();
        corpus::expect_count(
            &format!("Amber, {kind}"),
            "A script meets its expectations",
            passed,
            rows.len(),
        );
    }
}
