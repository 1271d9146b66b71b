//! What differs on Windows and macOS. `.ci/windows` runs the whole suite under Wine.

use lanescope_testing::{Sandbox, in_repository};

/// The example, as an object file with a line table.
fn object_for(target: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.comp", std::fs::read(in_repository("docs/examples/prefix_sum.comp")).unwrap());
    sandbox.run(&format!("build -g a.comp --target {target} -o a.o")).success();
    sandbox
}

#[test]
#[ignore = "needs LLVM's tools"]
fn objects_for_other_systems_have_their_formats_symbols_and_lines() {
    for (target, format, symbol) in [
        ("x86-64-windows", "COFF-x86-64", "a_comp_dispatch"),
        ("aarch64-macos", "Mach-O arm64", "_a_comp_dispatch"),
    ] {
        let sandbox = object_for(target);
        let tool =
            |name, options: &str| sandbox.run_program(name, options.split(' ').chain(["a.o"])).success();
        assert!(tool("llvm-readobj-22", "-h").contains(format));
        assert!(tool("llvm-nm-22", "-g").contains(&format!(" T {symbol}\n")));
        tool("llvm-dwarfdump-22", "--verify");
        let described = tool("llvm-dwarfdump-22", "--debug-info --debug-line");
        assert!(
            described.contains("DW_TAG_subprogram") && described.contains("name: \"a.comp\""),
            "{described}"
        );
    }
    let tables = object_for("x86-64-windows").run_program("llvm-readobj-22", ["--unwind", "a.o"]).success();
    assert!(tables.contains("StartAddress: a_comp_dispatch") && tables.contains("SET_FPREG"), "{tables}");
}

#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;

    use lanescope_testing::Sandbox;
    use lanescope_testing::editor::Editor;
    use serde_json::json;

    const SHADER: &str = "#version 450\n#include \"Lib/GAIN.h\"\nvoid main() { float x = GAIN; }\n";
    const FILES: [(&str, &str); 2] = [("a.comp", SHADER), ("lib/gain.h", "const float GAIN = 2.0;\n")];

    #[test]
    fn paths_in_messages_and_depfiles_are_the_usual_ones() {
        let sandbox = Sandbox::with(&FILES);
        sandbox.run(r"build A.COMP -S comp -MD -o out\a.spv").success();
        let root = sandbox.root().display().to_string().replace('\\', "/");
        let rule = String::from_utf8(sandbox.read("out/a.spv.d")).unwrap();
        assert_eq!(rule, format!("out/a.spv: {root}/A.COMP {root}/lib/GAIN.h\n"));

        sandbox.write("lib/gain.h", "oops");
        let verbatim = sandbox.path("a.comp").canonicalize().unwrap();
        let said = Sandbox::with(&[])
            .run(&format!("check {} --message-format short", verbatim.display()))
            .failure(1);
        assert!(said.starts_with(&format!("{}:1:5", sandbox.path(r"lib\GAIN.h").display())), "{said}");
    }

    #[test]
    fn an_output_that_is_held_open_stays_whole() {
        const FILE_SHARE_READ: u32 = 1;
        let sandbox = Sandbox::with(&[FILES[0], FILES[1], ("a.spv", "old")]);
        let held =
            std::fs::File::options().read(true).share_mode(FILE_SHARE_READ).open(sandbox.path("a.spv"));
        assert!(sandbox.run("build a.comp -o a.spv").failure(2).contains("another program has it open"));
        assert_eq!((sandbox.read("a.spv"), sandbox.root().read_dir().unwrap().count()), (b"old".into(), 3));
        drop(held);
        sandbox.run("build a.comp -o a.spv").success();
        sandbox.run("build a.comp -o NUL").success();
    }

    /// VS Code spells `C:` as `c%3A`.
    #[test]
    fn a_header_is_one_file_whatever_the_case_of_its_uri() {
        let mut editor = Editor::with(&FILES);
        editor.open("a.comp");
        assert!(editor.diagnostics("a.comp").iter().all(|it| it["severity"] != 1));
        let uri = editor.uri("lib/gain.h").as_str().unwrap().to_lowercase().replace("c:", "c%3A");
        let document =
            json!({ "uri": uri, "languageId": "glsl", "version": 1, "text": "\nconst int GAIN = 2;" });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
        let found = editor.ask_at("definition", "a.comp", "GAIN;");
        assert_eq!((&found["uri"], &found["range"]["start"]["line"]), (&json!(uri), &json!(1)));
    }
}
