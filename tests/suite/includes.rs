//! Which file an `#include` finds.

#![cfg(unix)]

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;

/// Each operand with the word that the header which it should find holds.
const FOUND: [(&str, &str); 7] = [
    ("\"k.h\"", "beside"),
    ("<k.h>", "library"),
    ("\"deep/../k.h\"", "vendor"),
    ("\"deep/up.h\"", "vendor"),
    ("\"absent/../k.h\"", "library"),
    ("\"sub/../k.h\"", "beside"),
    ("\"alias.h\"", "beside"),
];

fn tree() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("src/k.h", "int beside;\n"),
        ("src/sub/.keep", ""),
        ("src/only.h", "int only;\n"),
        ("lib/k.h", "int library;\n"),
        ("lib/absent/.keep", ""),
        ("vendor/k.h", "int vendor;\n"),
        ("vendor/next.h", "#include \"k.h\"\n"),
        ("vendor/deep/up.h", "#include \"../k.h\"\n"),
        ("vendor/deep/once.h", "#pragma once\nint once;\n"),
    ]);
    sandbox.link("src/deep", "../vendor/deep");
    sandbox.link("src/alias.h", "../vendor/next.h");
    sandbox
}

fn write_includer(sandbox: &Sandbox, operands: &[&str]) {
    let lines: String = operands.iter().map(|operand| format!("#include {operand}\n")).collect();
    sandbox.write("src/a.comp", format!("#version 450\n{lines}void main() {{}}\n"));
}

fn check_each(preprocess: impl Fn(&Sandbox) -> String) {
    let sandbox = tree();
    for (operand, word) in FOUND {
        write_includer(&sandbox, &[operand]);
        let text = preprocess(&sandbox);
        assert!(text.contains(&format!("int {word}")), "{operand}: {text}");
    }
}

#[test]
fn brackets_and_links_are_followed_as_in_c() {
    check_each(|sandbox| sandbox.run("show preprocessed src/a.comp -Ilib").success());
}

#[test]
#[ignore = "needs glslc"]
fn glslc_finds_the_same_files() {
    check_each(|sandbox| sandbox.run_program("glslc", ["-E", "src/a.comp", "-Ilib"]).success());
}

#[test]
fn a_file_under_two_names_is_included_once_and_the_depfile_names_what_was_read() {
    let sandbox = tree();
    write_includer(&sandbox, &["\"deep/once.h\"", "\"../vendor/deep/once.h\"", "\"deep/up.h\"", "<only.h>"]);
    sandbox.run("build src/a.comp -Ilib -o a.spv -MD").success();
    let rule = String::from_utf8(sandbox.read("a.spv.d")).unwrap();
    assert!(rule.contains("vendor/k.h") && !rule.contains("src/k.h"), "{rule}");
}

#[test]
fn an_unsaved_header_reaches_a_shader_through_a_link() {
    let sandbox = tree();
    write_includer(&sandbox, &["\"deep/once.h\""]);
    let mut editor = Editor::start(sandbox, serde_json::json!({}));
    editor.open("src/a.comp");
    editor.open("vendor/deep/once.h");
    editor.replace("vendor/deep/once.h", "int once", "wrong once");
    let uri = editor.uri("src/a.comp");
    editor.wait_for("textDocument/publishDiagnostics", |found| {
        found["uri"] == uri && found["diagnostics"].to_string().contains("wrong")
    });
}
