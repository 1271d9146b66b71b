use std::path::Path;

use expect_test::expect;
use lanescope_ir::Stage;
use lanescope_language::{Unit, UnitOptions};
use lanescope_source::Db;

use super::{check, diagnostics, outcome, shader};
use crate::extension::Extension;
use crate::item::{has_preprocessor_errors, included_files, is_all_invariant, items, stage, unit_dialect};
use crate::test_db::TestDb;

#[test]
fn evaluates_conditions() {
    let holds = [
        "1 + 2 * 3 == 7",
        "(0x10 | 010) >> 1 == 12 && 7 % 4 == 3 && (6 ^ 3 & 1) == 7",
        "-1 < 0 && ~0 == -1 && !UNKNOWN && 2u >= 2",
        "defined A && defined(A) && !defined B && defined __LINE__",
        "1 || 1 / 0",
        "!(0 && 1 % 0)",
        "HAS_A && TWICE(A) == 6",
    ];
    for condition in holds {
        let macros = "#define A 3\n#define HAS_A defined(A)\n#define TWICE(x) 2 * x";
        assert_eq!(
            outcome(&shader(&format!("{macros}\n#if {condition}\nyes\n#endif"))),
            "yes\n",
            "{condition}"
        );
    }
}

#[test]
fn takes_one_branch_and_ignores_the_rest() {
    check(
        "#if 0\n#if 1 / 0\n#bad '\n#else\nno\n#endif\n#elif 1\na;\n#elif 1 / 0\nno\n#else\nno\n#endif\n\
         #ifndef X\nb;\n#endif\n#\n/*\n#error\n}\n*/ c;",
        expect![[r#"
            a;
            b;
            c;
        "#]],
    );
}

#[test]
fn reports_bad_directives() {
    check(
        "#if\n#elif 1 / 0\n#elif (1\n#elif 1.5\n#elif 1 2\n#elif defined\n#else x\n#else\n#endif\n#endif\n\
         #what\n#error no  good: 1+2\n#line x\n#pragma optimize\n#ifdef\n/* open",
        expect![[r#"
            #pragma optimize
            Error a.comp:2 ``: expected an integer expression, found the end of the line
            Error a.comp:3 `/`: division by zero
            Error a.comp:4 ``: expected `)`, found the end of the line
            Error a.comp:5 `1.5`: expected a 32-bit integer, found `1.5`
            Error a.comp:6 `2`: expected the end of the line, found `2`
            Error a.comp:7 `defined`: expected `defined NAME` or `defined(NAME)`
            Error a.comp:8 `x`: expected the end of the line, found `x`
            Error a.comp:9 `#else`: `#else` cannot follow `#else`
            Error a.comp:11 `#endif`: `#endif` has no `#if`
            Error a.comp:12 `#what`: there is no directive `#what`
            Error a.comp:13 `#error no  good: 1+2`: #error no good: 1+2
            Error a.comp:14 `x`: expected a number, found `x`
            Error a.comp:15 `optimize`: expected `optimize(on)` or `optimize(off)`
            Error a.comp:16 ``: expected a macro name, found the end of the line
            Error a.comp:17 `/*`: this comment has no closing `*/`
            Error a.comp:16 `#ifdef`: this conditional has no `#endif`
        "#]],
    );
}

#[test]
fn deep_conditionals_work_and_deep_expressions_meet_a_limit() {
    let text = format!("{}x;\n{}", "#if 1\n".repeat(5000), "#endif\n".repeat(5000));
    assert_eq!(outcome(&shader(&text)), "x;\n");
    check(
        &format!("#if {}\n#endif", "(".repeat(5000)),
        expect![[r#"
        Error a.comp:2 `(`: the expression nests more deeply than the limit of 256
    "#]],
    );
}

#[test]
fn checks_the_version() {
    let report = |text| {
        let (db, unit) = TestDb::unit(&[("a.frag", text)]);
        let dialect = unit_dialect(&db, unit);
        format!("{} {:?}\n{}", dialect.version, dialect.profile, diagnostics(&db, unit))
    };
    let texts = [
        "",
        "// c\n#version 120",
        "#version 100",
        "#version 300",
        "#version 330 es",
        "#version 130 core",
        "#version 451",
        "\n#version 320 es\n#if X\n#endif",
        "int x;\n#version 460\n#version 450",
    ];
    expect![[r#"
        450 Core
        Warning a.frag:1 ``: there is no `#version`, so this is read as `#version 450`
        120 Compatibility
        100 Es
        300 Es
        Error a.frag:1 ``: expected `es` after version 300, found the end of the line
        330 Core
        Error a.frag:1 `es`: expected `core` or `compatibility`, found `es`
        130 Compatibility
        Error a.frag:1 `core`: version 130 takes no profile
        450 Core
        Error a.frag:1 `451`: there is no GLSL version `451`
        320 Es
        Error a.frag:2 `#version`: `#version` must be on the first line in GLSL ES
        Error a.frag:3 `X`: `X` is not defined, and GLSL ES does not take it for 0
        460 Core
        Error a.frag:2 `#version`: `#version` must come before everything but comments
        Error a.frag:3 `#version 450`: a shader has only one `#version`
          a.frag:2 `#version 460`: the other one
    "#]]
    .assert_eq(&texts.map(report).concat());
}

#[test]
fn extensions_apply_from_their_line_on() {
    let (db, unit) = shader(
        "int a;\n#extension GL_KHR_shader_subgroup_ballot : enable\nint b;\n#extension all : disable\nint c;\n\
         #extension GL_X_off : disable\n#extension GL_X_one : enable\n#extension GL_X_two : require\n\
         #extension all : enable\n#extension GL_X_one\n#extension GL_X_one : on\n",
    );
    let on = items(&db, unit).iter().map(|item| item.dialect(&db).has(Extension::KHR_shader_subgroup_basic));
    assert_eq!(on.collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(unit_dialect(&db, unit).unsupported_extension.as_deref(), Some("GL_X_one"));
    expect![[r#"
        Warning a.comp:7 `GL_X_off`: lanescope does not support the extension `GL_X_off`
        Warning a.comp:8 `GL_X_one`: lanescope does not support the extension `GL_X_one`
        Error a.comp:9 `GL_X_two`: lanescope does not support the extension `GL_X_two`
        Error a.comp:10 `enable`: `all` takes only `warn` or `disable`
        Error a.comp:11 ``: expected `:`, found the end of the line
        Error a.comp:12 `on`: expected `require`, `enable`, `warn` or `disable`, found `on`
    "#]]
    .assert_eq(&diagnostics(&db, unit));
}

#[test]
fn line_renumbers_and_resumes_after_an_include() {
    let root = "#version 450\n#line 100 7\n#include \"b.h\"\n__LINE__, __FILE__;\n#line 5 \"x.glsl\"\n__FILE__;\n#error";
    expect![[r#"
        2;
        101, 7;
        "x.glsl";
        Error a.comp:6 `#error`: #error
    "#]]
    .assert_eq(&outcome(&TestDb::unit(&[("a.comp", root), ("b.h", "\n__LINE__;\n#line 50")])));
    assert_eq!(
        outcome(&TestDb::unit(&[("a.frag", "#version 120\n#line 9\n__LINE__")])),
        "#version 120\n10\n"
    );
}

#[test]
fn includes_search_beside_the_includer_and_then_the_folders() {
    let root = "#version 450\n#include \"./sub/../sub/b.h\"\n#include <lib/c.h>\n#include \"sub/b.h\"\n#include \"no.h\"";
    let files = [
        ("src/a.comp", root),
        ("src/sub/b.h", "#pragma once\n#include \"d.h\"\nb;"),
        ("src/sub/d.h", "near;"),
        ("inc/d.h", "far;"),
        ("inc/lib/c.h", "c;"),
    ];
    let made =
        TestDb::unit_with(&files, UnitOptions { include_dirs: vec!["inc".into()], ..UnitOptions::default() });
    expect![[r#"
        near;
        b;
        c;
        Warning src/sub/b.h:1 `#pragma once`: `#pragma once` is not portable
          src/a.comp:2 `"./sub/../sub/b.h"`: included from here
        Error src/a.comp:5 `"no.h"`: cannot find `no.h`
    "#]]
    .assert_eq(&outcome(&made));
    let (mut db, unit) = made;
    let paths: Vec<_> = included_files(&db, unit).iter().map(|file| file.path(&db)).collect();
    assert_eq!(paths, ["src/sub/b.h", "src/sub/d.h", "inc/lib/c.h"].map(Path::new));
    assert!(has_preprocessor_errors(&db, unit));
    db.write("inc/no.h", "");
    assert!(!has_preprocessor_errors(&db, unit));
}

#[test]
fn a_cycle_is_one_error_unless_it_is_guarded() {
    let with = |b| {
        let root = ("a.comp", "#version 450\n#include \"b.h\"");
        outcome(&TestDb::unit(&[root, ("b.h", b), ("c.h", "#include \"b.h\"")]))
    };
    expect![[r#"
        b;
        Error c.h:1 `"b.h"`: `b.h` includes itself
          b.h:1 `"c.h"`: included from here
          a.comp:2 `"b.h"`: included from here
    "#]]
    .assert_eq(&with("#include \"c.h\"\nb;"));
    assert_eq!(with("#ifndef B\n#define B\n#include \"c.h\"\nb;\n#endif"), "b;\n");
    assert!(with("#define B\n#undef B\n#include \"c.h\"").contains("more deeply than the limit of 200"));
}

#[test]
fn doubling_includes_meet_a_limit() {
    let (mut db, unit) = shader("#include \"0.h\"");
    for n in 0..40 {
        db.write(&format!("{n}.h"), &format!("#include \"{}.h\"\n", n + 1).repeat(2));
    }
    db.write("40.h", &"long_name ".repeat(1000));
    assert!(diagnostics(&db, unit).contains("over the limit of 32 MiB"));
}

#[test]
fn either_the_preamble_or_the_root_holds_the_version() {
    let with = |preamble, root| {
        let options = UnitOptions { preamble: Some("p.h".into()), ..UnitOptions::default() };
        outcome(&TestDb::unit_with(&[("a.comp", root), ("p.h", preamble)], options))
    };
    assert_eq!(with("#version 460\n#define V __VERSION__", "V;"), "#version 460\n460;\n");
    assert_eq!(with("__VERSION__;", "#version 430\nx;"), "#version 430\n430;\nx;\n");
}

#[test]
fn a_missing_root_is_a_diagnostic() {
    let (db, _) = shader("");
    let unit = Unit::new(&db, db.loaded_file(Path::new("no.comp")), UnitOptions::default());
    expect![[r#"
        Error no.comp:1 ``: cannot read `no.comp`: there is no such file
    "#]]
    .assert_eq(&diagnostics(&db, unit));
}

#[test]
fn finds_the_stage() {
    let cases = [
        ("a.vert.glsl", "", Stage::Vertex),
        ("a.b.TES", "", Stage::TessEvaluation),
        ("a.vert", "#pragma shader_stage(compute)", Stage::Compute),
        ("vert.glsl", "", Stage::Fragment),
        ("a.glsl", "layout(local_size_x = 1) in;", Stage::Compute),
        ("a.glsl", "void main() { gl_Position = p;\n}\nvoid f() { EmitVertex(); }", Stage::Geometry),
    ];
    for (path, text, wanted) in cases {
        let (db, unit) = TestDb::unit(&[(path, text)]);
        assert_eq!(stage(&db, unit), wanted, "{path}");
    }
    let text = "#version 450\n#ifdef GL_VERTEX_SHADER\nyes;\n#endif\ngl_Position;";
    assert_eq!(outcome(&TestDb::unit(&[("a.glsl", text)])), "yes;\ngl_Position;\n");
}

#[test]
fn notes_the_invariant_pragma() {
    let (mut db, unit) = shader("#pragma STDGL invariant(all)");
    assert!(is_all_invariant(&db, unit));
    db.edit("a.comp", "STDGL", "other");
    assert!(!is_all_invariant(&db, unit));
}
