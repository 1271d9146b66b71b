//! Many files, little memory, and being stopped. Nothing here is timed.

#![cfg(target_os = "linux")]

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use lanescope_testing::editor::Editor;
use lanescope_testing::{Outcome, Sandbox, binary};
use serde_json::json;

use crate::gpu::views::script;

const SHADER: &str = "#version 450\n#include \"gain.h\"\nlayout(binding = 0) buffer B { float v[]; };
    void main() { v[0] = GAIN; }\n";
const FILES: [(&str, &str); 2] = [("a.comp", SHADER), ("gain.h", "const float GAIN = 2.0;\n")];

/// The binary under a limit of the shell's `ulimit`.
fn limited(sandbox: &Sandbox, limit: &str, arguments: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", &format!("ulimit {limit}; exec \"$0\" {arguments}")]).arg(binary());
    command.current_dir(sandbox.root());
    command
}

#[test]
fn a_buffer_that_there_is_no_memory_for_is_an_error() {
    let sandbox = Sandbox::with(&FILES);
    let said = Outcome::of(&mut limited(&sandbox, "-v 1500000", "run a.comp --buffer 0.0=zero:2000000000"));
    assert!(said.failure(2).contains("there is not enough memory for 2000000000 more bytes"));
}

#[test]
fn a_stopped_program_leaves_no_children_and_no_files() {
    for is_interrupted in [true, false] {
        let sandbox = Sandbox::with(&FILES);
        let (pipe, temporary) = (sandbox.path("pipe"), sandbox.path("temporary"));
        std::fs::create_dir(&temporary).unwrap();
        sandbox.run_program("mkfifo", [&pipe]).success();
        let llc = script(&sandbox, "llc", &format!("(sleep 30; echo survived) >{pipe:?} & wait"));
        let mut command = Command::new(binary());
        command.args("show code a.comp --target gfx1100".split(' ')).current_dir(sandbox.root());
        command.env("LLC", llc).env("TMPDIR", &temporary).stderr(std::process::Stdio::null());
        let mut child =
            command.env("LANESCOPE_TIME_LIMIT", if is_interrupted { "600" } else { "3" }).spawn().unwrap();
        let from_the_grandchild = std::fs::File::open(pipe).unwrap();
        if is_interrupted {
            sandbox.run_program("sh", ["-c", &format!("kill -TERM {}", child.id())]).success();
        }
        assert_eq!(child.wait().unwrap().signal().is_some(), is_interrupted);
        assert_eq!(std::io::read_to_string(from_the_grandchild).unwrap(), "");
        assert_eq!(temporary.read_dir().unwrap().count(), 0);
    }
}

/// It has more documents than the server keeps results for.
#[test]
fn hundreds_of_documents_follow_their_header_in_little_address_space() {
    let (sandbox, names) = (Sandbox::with(&FILES), Vec::from_iter((0..300).map(|n| format!("{n}.comp"))));
    names.iter().for_each(|name| sandbox.write(name, SHADER));
    let mut editor = Editor::launch(&mut limited(&sandbox, "-v 4000000", "lsp"), sandbox, json!({})).unwrap();
    names.iter().for_each(|name| editor.open(name));
    names.iter().for_each(|name| assert!(editor.diagnostics(name).is_empty()));
    editor.forget();
    editor.sandbox.write("gain.h", "const float LOSS = 2.0;\n");
    let changes = json!({ "changes": [{ "uri": editor.uri("gain.h"), "type": 2 }] });
    editor.notify("workspace/didChangeWatchedFiles", changes);
    for name in &names {
        editor.send("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri(name) } }));
    }
    for uri in names.iter().map(|name| editor.uri(name)).collect::<Vec<_>>() {
        editor.wait_for("textDocument/publishDiagnostics", |it| {
            it["uri"] == uri && it["diagnostics"][0].is_object()
        });
    }
    assert_eq!(editor.quit(), Some(0));
}
