use expect_test::expect;
use lanescope_language::UnitOptions;

use super::{check, diagnostics, outcome, shader};
use crate::test_db::TestDb;

#[test]
fn lexes_numbers_operators_and_strays() {
    check(
        "a = 0xE+1 + 1e+5 + 1.0.xx + .5lf;b<<=c>>d^^e+++f- -g; \"s // t\" @ é;",
        expect![[r#"
        a = 0xE + 1 + 1e+5 + 1.0 .xx + .5lf;
        b <<= c >> d ^^ e++ + f - -g;
        "s // t" @ é;
    "#]],
    );
}

#[test]
fn splices_and_line_endings_work_anywhere() {
    let text = "#def\\\nine A 1 \\\n + 2 /\\\n* c *\\\n/\nfl\\\noat x = A; // \\\nhidden\n__LINE__;\n";
    for ending in ["\n", "\r\n", "\r"] {
        let file = format!("\u{feff}#version 450\n{text}").replace('\n', ending);
        assert_eq!(outcome(&TestDb::unit(&[("a.comp", &file)])), "float x = 1 + 2;\n10;\n");
    }
}

#[test]
fn rescans_but_hides_a_macro_within_itself() {
    check(
        "#define a a + b\n#define b a\n#define id(x) x\n#define f(x) x * g\n#define g(x) f(x)\n\
         #define call(m) m(7)\n#define none() 0\n#define spaced (x)\n\
         a; id(a); id(id(1)); id(id)(2); f(2)(9); call(id); id; none(); id((1, 2)); spaced; id();",
        expect![[r#"
            a + a;
            a + a;
            1;
            id(2);
            2 * 9 * g;
            7;
            id;
            0;
            (1, 2);
            (x);
            ;
        "#]],
    );
}

#[test]
fn pastes_unexpanded_arguments() {
    check(
        "#define G(a, b) a ## b\n#define X(a, b) G(a, b)\n#define T(a, b, c) [a ## b ## c]\n#define N 4\n\
         #define vec4 made\n#define S(x) #x\n\
         G(sampler, 3D); G(vec, N); X(vec, N); G(<<, =); T(, , ); T(a, , c); T(, b, c d); S(a + b c); G(+, x);",
        expect![[r#"
            sampler3D;
            vecN;
            made;
            <<=;
            [];
            [ac];
            [bc d];
            "a+b c";
            +x;
            Error a.comp:8 `G(+, x)`: pasting `+` and `x` does not give one token
        "#]],
    );
}

#[test]
fn a_long_chain_of_pasted_names_is_followed() {
    let chain: String = (0..20).map(|n| format!("#define M{n} M ## {}\n", n + 1)).collect();
    assert_eq!(outcome(&shader(&format!("{chain}M0;"))), "M20;\n");
}

#[test]
fn calls_span_lines_directives_and_chunks() {
    check(
        "#define F(a, b) b a\nF\n(1,\n#if 0\n2\n#else\n3\n#endif\n);\nF({\n}\n, x);\n} F\n(__LINE__, y);\nF\n#undef F\n(1, 2);",
        expect![[r#"
            3 1;
            x {
            };

            }

            y 15;
            F(1, 2);
        "#]],
    );
}

#[test]
fn bad_calls_leave_later_code_alone() {
    check(
        "#define F(a) a\nF(1, 2); F(3);\nF(4; F(5);",
        expect![[r#"
        F;
        3;
        F(4; 5;
        Error a.comp:3 `F(1, 2)`: macro `F` takes 1 argument, but is given 2
        Error a.comp:4 `F`: the arguments of macro `F` have no closing `)`
    "#]],
    );
}

#[test]
fn checks_definitions() {
    check(
        "#define A 1 + 2\n#define A 1  +  2 // same\n#define A 1+2\n#define GL_x\n#define a__b\n#undef defined\n\
         #define\n#define F(a, a)\n#define V(...)\n#define W(a b)\n#undef A A\n",
        expect![[r#"
            Error a.comp:4 `A`: macro `A` is already defined differently
              a.comp:3 `A`: the earlier definition
            Error a.comp:5 `GL_x`: macro names that start with `GL_` are reserved
            Warning a.comp:6 `a__b`: macro names that contain `__` are reserved
            Error a.comp:7 `defined`: `defined` cannot be the name of a macro
            Error a.comp:8 ``: expected a macro name, found the end of the line
            Error a.comp:9 `a`: two parameters are named `a`
            Error a.comp:10 `.`: GLSL has no variadic macros
            Error a.comp:11 `b`: expected `,` or `)`, found `b`
            Error a.comp:12 `A`: expected the end of the line, found `A`
        "#]],
    );
}

#[test]
fn predefines_by_dialect_and_stage() {
    let names = "__VERSION__, __FILE__, VULKAN, GL_ES, GL_core_profile, GL_compatibility_profile, \
                 GL_FRAGMENT_PRECISION_HIGH, GL_COMPUTE_SHADER, GL_VERTEX_SHADER, GL_KHR_shader_subgroup_basic;";
    let with = |version| outcome(&TestDb::unit(&[("a.comp", &format!("#version {version}\n{names}"))]));
    expect![[r#"
        #version 460
        460, 0, 100, GL_ES, 1, GL_compatibility_profile, 1, 1, GL_VERTEX_SHADER, 1;
        #version 150 compatibility
        150, 0, VULKAN, GL_ES, 1, 1, 1, 1, GL_VERTEX_SHADER, 1;
        #version 310 es
        310, 0, 100, 1, GL_core_profile, GL_compatibility_profile, 1, 1, GL_VERTEX_SHADER, 1;
    "#]]
    .assert_eq(&["460", "150 compatibility", "310 es"].map(with).concat());
}

#[test]
fn options_define_macros() {
    let defines =
        [("N", "4"), ("SQ(x)", "x * x"), ("1", "")].map(|(name, value)| (name.into(), value.into()));
    let options = UnitOptions { defines: defines.into(), ..UnitOptions::default() };
    expect![[r#"
        4 * 4;
        Error a.comp:1 ``: cannot define `1` as the options ask: expected a macro name, found `1`
    "#]]
    .assert_eq(&outcome(&TestDb::unit_with(&[("a.comp", "#version 450\nSQ(N);")], options)));
}

#[test]
fn runaway_macros_meet_a_limit() {
    let doubling: String = (1..=40).map(|n| format!("#define M{n} (M{0} + M{0})\n", n - 1)).collect();
    let nested = format!("#define F(x) x\n{}1{}", "F(".repeat(300), ")".repeat(300));
    let report = |text: String| {
        let (db, unit) = shader(&text);
        diagnostics(&db, unit)
    };
    expect![[r#"
        Error a.comp:42 `M40`: `M40` expands to more than the limit of 2097152 tokens
        Error a.comp:3 `F`: macro calls nest more deeply than the limit of 256
    "#]]
    .assert_eq(&[doubling + "M40;", nested].map(report).concat());
}
