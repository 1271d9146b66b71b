//! SPIR-V as an input: on the command line, and in the editor.

use std::collections::BTreeMap;

use lanescope_testing::corpus::{self, Row};
use lanescope_testing::editor::Editor;
use lanescope_testing::{Sandbox, binary, tools};
use rayon::prelude::*;
use serde_json::{Value, json};

const ASSEMBLY: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpEntryPoint GLCompute %idle "idle"
OpExecutionMode %main LocalSize 1 1 1
OpExecutionMode %idle LocalSize 1 1 1
OpName %data "data"
OpMemberName %Data 0 "value"
OpDecorate %gain SpecId 4
OpDecorate %Data BufferBlock
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%Data = OpTypeStruct %uint
%to_data = OpTypePointer Uniform %Data
%to_uint = OpTypePointer Uniform %uint
%action = OpTypeFunction %void
%unary = OpTypeFunction %uint %uint
%zero = OpConstant %uint 0
%seven = OpConstant %uint 7
%gain = OpSpecConstant %uint 3
%data = OpVariable %to_data Uniform
%scale = OpFunction %uint None %unary
%x = OpFunctionParameter %uint
%scale_start = OpLabel
%scaled = OpIMul %uint %x %gain
OpReturnValue %scaled
OpFunctionEnd
%main = OpFunction %void None %action
%main_start = OpLabel
%result = OpFunctionCall %uint %scale %seven
%slot = OpAccessChain %to_uint %data %zero
OpStore %slot %result
OpReturn
OpFunctionEnd
%idle = OpFunction %void None %action
%idle_start = OpLabel
OpReturn
OpFunctionEnd
"#;

const SHADER: &str = "#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float value; };
void main() {
    value = sqrt(value);
}
";

#[test]
fn entry_points_and_specialization_constants_can_be_chosen() {
    let sandbox = Sandbox::with(&[("a.spvasm", &format!("\u{feff}{}", ASSEMBLY.replace('\n', "\r\n")))]);
    sandbox.run("build a.spvasm -o a.spv").success();
    for file in ["a.spvasm", "a.spv"] {
        let run = |options| {
            sandbox.run(&format!("run {file} --engine interp --buffer 0.0=zero:4 --print 0.0 {options}"))
        };
        assert_eq!(run("--entry main").success(), "value = 21\n");
        assert_eq!(run("--entry main --spec 4=6").success(), "value = 42\n");
        assert!(run("").failure(2).contains("2 entry points"));
    }
}

#[test]
fn a_binary_keeps_its_version_and_its_faults_have_words() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER)]);
    sandbox.run("build a.comp --target-env vulkan1.2 -o a.spv").success();
    assert!(sandbox.run("show code a.spv").success().contains("Version: 1.5"));
    let mut bytes = sandbox.read("a.spv");
    bytes[24..28].copy_from_slice(&77777u32.to_le_bytes());
    sandbox.write("b.spv", &bytes);
    assert_eq!(
        sandbox.run("check b.spv --message-format short").failure(1),
        "b.spv:1:1: error: the Capability 77777 is not supported (at word 5, `OpCapability !77777`)\n"
    );
    sandbox.write("c.spv", SHADER);
    assert!(sandbox.run("build c.spv -o a.spv").failure(1).contains("this is not SPIR-V"));
}

fn opened() -> Editor {
    let mut editor = Editor::with(&[("a.spvasm", ASSEMBLY)]);
    editor.open("a.spvasm");
    assert_eq!(editor.diagnostics("a.spvasm"), [] as [Value; 0]);
    editor
}

#[test]
fn ids_have_hovers_definitions_references_and_symbols() {
    let (mut editor, file) = (opened(), "a.spvasm");
    let hover = editor.ask_at("hover", file, "%x %ga|in");
    assert_eq!(
        hover["contents"]["value"],
        "```spvasm\n%gain = OpSpecConstant %uint 3\n%uint = OpTypeInt 32 0\nOpDecorate %gain SpecId 4\n```"
    );
    assert!(
        editor.ask_at("hover", file, "%ma|in =")["contents"]["value"].as_str().unwrap().contains("workgroup")
    );
    assert_eq!(
        editor.ask_at("definition", file, "%sca|le %seven")["range"]["start"],
        editor.position(file, "%scale =")
    );
    for (includes_declaration, count) in [(true, 5), (false, 4)] {
        let parameters = json!({ "position": editor.position(file, "%data ="), "context": { "includeDeclaration": includes_declaration } });
        assert_eq!(
            editor.ask("textDocument/references", file, parameters).unwrap().as_array().unwrap().len(),
            count
        );
    }
    let symbols = editor.ask("textDocument/documentSymbol", file, json!({})).unwrap();
    let main = symbols.as_array().unwrap().iter().find(|symbol| symbol["name"] == "%main").unwrap();
    assert_eq!(
        (&main["children"][0]["name"], &main["range"]["end"]),
        (&json!("%main_start"), &editor.position(file, "|\n%idle ="))
    );
}

#[test]
fn a_function_has_its_view_while_another_is_broken() {
    let (mut editor, file) = (opened(), "a.spvasm");
    let mut old = "OpStore %slot %result";
    for (new, place) in [
        ("OpStore %slot %missing", "%missing"),
        ("OpStore %result %slot", "OpStore"),
        ("OpStor %slot", "OpStor"),
    ] {
        editor.replace(file, std::mem::replace(&mut old, new), new);
        assert_eq!(editor.diagnostics(file)[0]["range"]["start"], editor.position(file, place));
        let position = editor.position(file, "OpIMul");
        let view = editor.ask("lanescope/view", file, json!({ "view": "ir", "position": position })).unwrap();
        let line = view["text"]
            .as_str()
            .unwrap()
            .lines()
            .position(|line| line.contains("%scaled: i32 = imul %x"))
            .unwrap();
        let tie = view["lines"].as_array().unwrap().iter().find(|tie| tie["line"] == line).unwrap();
        assert_eq!(
            (&view["stale"], &tie["location"]["range"]["start"]),
            (&json!(false), &editor.position(file, "%scaled ="))
        );
    }
}

#[test]
fn the_views_of_a_binary_lead_to_its_source_and_follow_its_builds() {
    let mut editor = Editor::with(&[]);
    for function in ["sqrt", "exp2"] {
        editor.sandbox.write("a.comp", SHADER.replace("sqrt", function));
        editor.sandbox.run("build -g a.comp -o out/a.spv").success();
        let view = editor.ask("lanescope/view", "out/a.spv", json!({ "view": "ir" })).unwrap();
        let line = view["text"].as_str().unwrap().lines().position(|line| line.contains(function)).unwrap();
        let at =
            &view["lines"].as_array().unwrap().iter().find(|tie| tie["line"] == line).unwrap()["location"];
        assert_eq!((&at["uri"], &at["range"]["start"]["line"]), (&editor.uri("a.comp"), &json!(4)));
    }
}

/// It builds to a valid module, as a binary and as text, and its IR reads back as itself.
fn judge(row: &Row) -> Result<(), String> {
    let (sandbox, path, env) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]), &row["target_env"]);
    let path = path.to_str().unwrap();
    sandbox.run_program("spirv-as", ["--target-env", env, path, "-o", "in.spv"]).success();
    for (input, level) in [("in.spv", "-O"), ("in.spv", "-O0"), (path, "-O")] {
        sandbox.run_program(binary(), ["build", level, input, "-o", "out.spv"]).result()?;
        tools::validate(&sandbox, "out.spv", env)?;
    }
    let printed = sandbox.run("show ir in.spv").result()?;
    sandbox.write("in.lir", &printed);
    if sandbox.run("show ir --after input in.lir").result()? == printed {
        Ok(())
    } else {
        Err("the IR reads back otherwise".into())
    }
}

#[test]
#[ignore = "needs the corpus, spirv-as and spirv-val"]
fn the_corpus_modules_stay_valid() {
    let failure = |row: &Row| Some((row["path"].clone(), judge(row).err()?));
    let rows = corpus::table("spirv.tsv");
    let failures: BTreeMap<_, _> = rows.par_iter().filter_map(failure).collect();
    corpus::expect_failures("tests/known-failures/spirv.txt", &failures);
    let passed = rows.len() - failures.len();
    corpus::expect_count("SPIR-V input", "A module builds to valid SPIR-V", passed, rows.len());
}
