//! Outside compilers that are missing, fail or hang. Shell scripts stand in for them.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use lanescope_testing::editor::Editor;
use lanescope_testing::{Outcome, Sandbox, binary};
use serde_json::{Value, json};

const SHADER: &str = "[numthreads(1, 1, 1)]\nvoid main() { first; }\n";

/// The command is `lanescope`, with the script as both compilers.
fn with_compiler(script: &str) -> (Sandbox, Command) {
    let glsl = "#version 450\nvoid main() {}";
    let sandbox =
        Sandbox::with(&[("a.slang", SHADER), ("b.slang", SHADER), ("c.hlsl", SHADER), ("z.comp", glsl)]);
    sandbox.write("compiler", format!("#!/bin/sh\nLOG={}\n{script}\n", sandbox.path("log").display()));
    std::fs::set_permissions(sandbox.path("compiler"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = Command::new(binary());
    command.current_dir(sandbox.root()).envs(["SLANGC", "DXC"].map(|name| (name, sandbox.path("compiler"))));
    (sandbox, command)
}

fn logged(sandbox: &Sandbox) -> Vec<String> {
    std::fs::read_to_string(sandbox.path("log")).unwrap_or_default().lines().map(Into::into).collect()
}

fn wait_until(is_so: impl Fn() -> bool) {
    let wait = |_| {
        is_so() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    };
    assert!((0..3000).any(wait), "it never happened");
}

#[test]
fn one_that_is_missing_fails_or_hangs_gives_one_message() {
    for (script, path, said) in [
        ("", "absent", "there is no `slangc`"),
        ("exit 3", "compiler", "failed"),
        ("", "compiler", "wrote no SPIR-V"),
        ("exec sleep 60", "compiler", "was stopped after 1 s"),
    ] {
        let (sandbox, mut command) = with_compiler(script);
        command.env("SLANGC", sandbox.path(path)).env("LANESCOPE_TIME_LIMIT", "1");
        let message =
            Outcome::of(command.args(["check", "a.slang", "b.slang", "--message-format=short"])).failure(1);
        assert!(
            message.lines().count() == 1 && message.contains(said) && message.contains("install Slang"),
            "{message}"
        );
    }
}

#[test]
fn dxc_is_given_the_entry_point_and_its_messages_are_placed() {
    let (sandbox, mut command) = with_compiler(
        r#"echo "$@" >$LOG; for last; do :; done; echo "$last:2:15: error: undeclared" >&2; exit 5"#,
    );
    let message =
        Outcome::of(command.args(["check", "c.hlsl", "-DX=2", "--message-format=short"])).failure(1);
    assert_eq!(message, "c.hlsl:2:15: error: undeclared\n");
    assert!(["-spirv", "-T cs_6_7 -E main", "-DX=2"].iter().all(|it| logged(&sandbox)[0].contains(it)));
}

#[test]
fn an_edit_stops_its_own_compiler_and_waits_for_none() {
    let script = r#"for last; do :; done; echo $$ >>$LOG; grep -q first "$last" && exec sleep 600; printf 'E1\terror\t%s\t2\t1\t2\t2\tseen\n' "$last" >&2"#;
    let (sandbox, mut command) = with_compiler(script);
    let mut editor =
        Editor::launch(command.arg("lsp").env("LANESCOPE_TIME_LIMIT", "600"), sandbox, json!({})).unwrap();
    editor.open("a.slang");
    wait_until(|| !logged(&editor.sandbox).is_empty());
    editor.open("z.comp");
    assert_eq!(editor.diagnostics("z.comp"), [] as [Value; 0]);
    editor.replace("a.slang", "first", "second");
    assert_eq!(editor.diagnostics("a.slang")[0]["message"], "seen");
    let is_running =
        |id: &String| editor.sandbox.run_program("sh", ["-c", &format!("kill -0 {id}")]).code == Some(0);
    wait_until(|| !logged(&editor.sandbox).iter().any(is_running));

    // A text that has been compiled before is not compiled again.
    editor.replace("a.slang", "second", "third");
    editor.diagnostics("a.slang");
    let runs = logged(&editor.sandbox).len();
    editor.replace("a.slang", "third", "second");
    assert_eq!(editor.diagnostics("a.slang")[0]["message"], "seen");
    assert_eq!(logged(&editor.sandbox).len(), runs);
}
