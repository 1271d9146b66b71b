//! In each source, `$` marks the cursor.

use expect_test::{Expect, expect};
use lanescope_language::Unit;
use lanescope_language::editor::Indent;
use lanescope_source::{Db, File, Location};

use super::classify::inactive_regions;
use super::complete::complete;
use super::describe::describe;
use super::occurrences::{entity_at, occurrences};
use super::signatures::signature_help;
use super::{formatted, looks_like_glsl};
use crate::test_db::TestDb;

const HEADER: &str = "\
// A source of light.
struct Light { vec3 direction; float power; };
float falloff(float range) { return range; }
/** Along a span. */
float falloff(vec3 span, float bias) { return span.x; }
#define FADE(x) falloff(x) * GAIN
#define JOIN(a, b) a##b
#define GAIN 2.0
layout(set = 1, binding = 2) uniform Scene {
    vec3 sky; // Straight up.
    Light sun;
} scene;
";

fn at_cursor<T>(body: &str, ask: impl FnOnce(&dyn Db, Unit, File, u32) -> T) -> T {
    let source = format!("#version 450\n#include \"light.glsl\"\n{body}");
    let (db, unit) = TestDb::unit(&[("a.frag", &source.replace('$', "")), ("light.glsl", HEADER)]);
    ask(&db, unit, unit.root(&db), source.find('$').unwrap_or(0) as u32)
}

fn place(db: &dyn Db, at: Location) -> String {
    let line = at.file.text(db)[..at.start as usize].matches('\n').count() + 1;
    format!("{}:{line}", at.file.path(db).file_name().unwrap().display())
}

#[track_caller]
fn completes(body: &str, wanted: &str, unwanted: &str) {
    let found =
        at_cursor(body, |db, unit, file, offset| complete(db, unit, file, offset, &|_| Vec::new())).items;
    let has = |label: &&str| found.iter().any(|item| item.label == *label);
    assert!(wanted.split_whitespace().all(|label| has(&label)), "{found:?}");
    assert_eq!(unwanted.split_whitespace().find(has), None);
}

#[test]
fn completion_follows_scopes_and_types() {
    completes(
        "void f(int inner) { { int gone; } for (int i = 0;;) { $ } int later; }",
        "inner i scene GAIN vec3",
        "gone later",
    );
    completes("void f() { Light all[2]; float x = max(all[1].$\n}", "direction power", "sky all");
    completes("void f() { scene.sun.direction.x$", "x xy xyz xz", "xw");
    completes("void f() { normalize(scene.sky).$; }", "x z rgb", "w");
    completes("void f() { float x = FADE(scene.$); }", "sky sun", "x");
    completes("void f() { gl_Frag$ }", "gl_FragCoord", "gl_FragColor");
    completes("void f() { gl_$ }", "gl_FrontFacing", "gl_Position gl_SubgroupSize");
    completes("layout(location = 0, c$", "component", "const");
    completes("#extension GL_EXT_buffer$", "GL_EXT_buffer_reference", "GL_EXT_ray_query");
    completes("#ifdef G$", "GAIN", "gl_FragCoord");
    completes("void f() { // sc$\n }", "", "scene");
    completes("void f() { float x = 1.$ }", "", "x scene");
}

#[track_caller]
fn hovers(body: &str, expected: Expect) {
    let (_, found) = at_cursor(body, describe).unwrap();
    expected.assert_eq(&[vec![found.code], found.notes, Vec::from_iter(found.comment)].concat().join("\n"));
}

#[test]
fn hovers_give_types_values_layouts_and_comments() {
    hovers(
        "const vec2 K = vec2(1, 0.1) * 2;\nvec2 f() { return $K; }",
        expect![["const vec2 K = vec2(2.0, 0.2)"]],
    );
    hovers(
        "vec3 f() { return scene.$sky; }",
        expect![[r#"
        vec3 Scene.sky
        Offset 0, size 12, then 4 of padding
        Straight up."#]],
    );
    hovers("vec3 f() { return $scene.sky; }", expect!["layout(set = 1, binding = 2) uniform Scene scene"]);
    hovers(
        "$Light f();",
        expect![[r#"
        struct Light {
            vec3 direction;
            float power;
        }
        A source of light."#]],
    );
    hovers(
        "float f() { return $falloff(vec3(1), 2); }",
        expect![[r#"
        float falloff(vec3 span, float bias)
        Along a span."#]],
    );
    hovers(
        "float f() { return $FADE(1.0 + 2.0); }",
        expect![[r#"
        #define FADE(x) falloff(x) * GAIN

        // Here it expands to
        falloff(1.0 + 2.0) * 2.0"#]],
    );
    hovers(
        "vec2 f() { return $min(vec2(1), 1); }",
        expect![[r#"
            vec2 min(vec2 x, float y)
            The smaller of two values."#]],
    );
    hovers("void f(int n) { $n + * ; }", expect![["int n"]]);
}

#[track_caller]
fn refers(body: &str, expected: &str) {
    let places = at_cursor(body, |db, unit, file, offset| {
        let found = occurrences(db, unit, &entity_at(db, unit, file, offset).unwrap().1);
        found.iter().map(|it| place(db, it.at) + if it.is_pasted { "!" } else { "" }).collect::<Vec<_>>()
    });
    assert_eq!(places.join(" "), expected);
}

#[test]
fn references_go_through_macros_and_tell_overloads_apart() {
    refers(
        "float f() { return $falloff(1.0)\n + falloff(vec3(1), 1)\n + FADE(2.0); }",
        "light.glsl:3 a.frag:3 light.glsl:6",
    );
    refers("float f(Light l) { return l.$power\n + JOIN(l.pow, er); }", "light.glsl:2 a.frag:3 a.frag:4!");
    refers("#if 0\nGAIN\n#endif\nfloat f() { return $GAIN; }", "a.frag:4 a.frag:6 light.glsl:6 light.glsl:8");
    refers("int x;\nvoid f() { int x =\n $x;\n x++; }", "a.frag:3 a.frag:5");
    refers("const int $location = 1;\nlayout(location = 0) in float a;", "a.frag:3");
}

#[track_caller]
fn helps(body: &str, expected: &str) {
    let help = at_cursor(body, signature_help).unwrap();
    let (label, parameters) = &help.signatures[help.active_signature];
    assert_eq!(format!("{label} @ {}", &label[parameters[help.active_parameter].clone()]), expected);
}

#[test]
fn signature_help_picks_the_overload_from_what_is_typed() {
    helps("void f() { falloff(scene.sky$ }", "float falloff(vec3 span, float bias) @ vec3 span");
    helps("void f() { falloff(1.0$); }", "float falloff(float range) @ float range");
    helps("void f() { falloff(vec3(1), (1 + $", "float falloff(vec3 span, float bias) @ float bias");
    helps("void f() { Light(vec3(1), $); }", "Light(vec3 direction, float power) @ float power");
    helps("void f() { JOIN(x, $); }", "#define JOIN(a, b) @ b");
    helps(
        "void f() { clamp(scene.sky, 0.0, $1.0); }",
        "vec3 clamp(vec3 x, float minVal, float maxVal) @ float maxVal",
    );
}

#[test]
fn inactive_regions_lie_between_their_directives() {
    let body = "#ifdef GAIN\nint a;\n#elif 1\nint b;\n#if 1\nint c;\n#endif\n#else\nint d;\n#endif\n";
    let texts = at_cursor(body, |db, unit, file, _| {
        inactive_regions(db, unit, file)
            .iter()
            .map(|at| file.text(db)[at.range()].trim().to_owned())
            .collect::<Vec<_>>()
    });
    assert_eq!(texts, ["int b;\n#if 1\nint c;\n#endif", "int d;"]);
}

#[test]
fn formatting_indents_and_spaces() {
    let messy = "  #define  A  1  \nlayout (location=0)in vec4 c ;\t// kept\nconst int k[]={1,-2,\n   3};\nvoid main( )\n  {\n\
        if(a<b)x=- -y;else\nif(!c)\nfor(;;)\ni++;\nelse{\n// margin\n  // why\nz=a?-1:b[i].x*\n        2.;}\n\
        switch(n){\ncase 0:\nbreak;\ndefault:{\n[[unroll]]while(m)++m;\n}\n}\n#if A\nif(a){\n#else\nif(b){\n#endif\n\
        coopmat<float,3,16,16,0>m=coopmat<float,3,16,16,0>(0);\nreturn(1);\n  // last\n}\n}\n\n\n";
    let formatted = |text: &str| formatted(text, Indent::default()).unwrap();
    let tidy = formatted(messy);
    expect![[r#"
          #define  A  1
        layout(location = 0) in vec4 c;	// kept
        const int k[] = { 1, -2,
           3 };
        void main()
        {
            if (a < b) x = - -y; else
                if (!c)
                    for (;;)
                        i++;
                else {
        // margin
                    // why
                    z = a ? -1 : b[i].x *
                            2.; }
            switch (n) {
                case 0:
                    break;
                default: {
                    [[unroll]] while (m) ++m;
                }
            }
        #if A
            if (a) {
        #else
            if (b) {
        #endif
                coopmat<float, 3, 16, 16, 0> m = coopmat<float, 3, 16, 16, 0>(0);
                return (1);
                // last
            }
        }
    "#]]
    .assert_eq(&tidy);
    assert_eq!(formatted(&tidy), tidy);
    assert_eq!(
        formatted(&format!("\u{feff}{}", messy.replace('\n', "\r\n"))),
        format!("\u{feff}{}", tidy.replace('\n', "\r\n"))
    );
}

#[test]
fn formatting_any_tokens_keeps_them_and_is_idempotent() {
    let parts: Vec<_> = "a|if|else|case|coopmat|1|1e|1.|.5|.|+|-|++|--|/|*|<|>|=|&|?|:|;|,|(|)|[|]|{|}|#|\"|é| | |\t|\n|\n  |\r\n|\\\n|\\|\n#if 0\n|\n#endif\n|//|/*|*/|\n#if A\n|\n#else\n"
        .split('|')
        .collect();
    let tokens = |text: &str| {
        crate::preprocess::lex(text).runs.iter().map(|run| format!("{:?}", run.tokens)).collect::<Vec<_>>()
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).map(|_| parts[random.usize(..parts.len())]).collect();
        let tidy = formatted(&text, Indent::default()).unwrap_or_else(|| panic!("{text:?}"));
        assert_eq!(tokens(&tidy), tokens(&text), "{text:?}");
        assert_eq!(formatted(&tidy, Indent::default()).as_ref(), Some(&tidy), "{text:?}");
    }
}

#[test]
fn formatting_leaves_what_is_not_glsl_and_tidies_the_rest() {
    for foreign in [
        "@use ../noise/simplex-2d;",
        "import tone-map from lib;",
        "float  f() {\n  return ${a-b}*2.;\n}",
        "const int  N={{ count|default(4) }};",
        "const int  N={count};",
        "vec2  v=vec2(%f,%f);",
        "uniform  sampler2D layer%d;",
        "in  vec<SIZE> v;",
        "{%- for i in lights|sort %}",
        "int  n=<%= size-1 %>;",
        "-- Vertex.Main\nint  a;",
        "float4  main(float2 uv:TEXCOORD0):SV_Target{return 0;}",
        "int  f(S* s){return s->a+std::max(1,2);}",
        "#ifdef __cplusplus\nnamespace fx {\n  struct  S{int a;};\n#endif",
        "#ifndef __cplusplus\n#else\n  int  a=1;\n#endif",
        "#if 0\n  To do:  well-known (see\n#endif",
        "#define A \\ ",
    ] {
        let tidy = formatted(&format!("int  a;\n{foreign}\n  int  b=1;\n"), Indent::default());
        assert_eq!(tidy, Some(format!("int a;\n{foreign}\nint b = 1;\n")));
    }
}

#[test]
fn glsl_is_told_from_languages_with_the_same_suffixes() {
    for shader in [
        "\u{feff}// It's old.\r\n#version 120\r\nnonsense",
        "uniform float t;",
        "float f(float x) { return x; }\nvoid main(void) {}",
        "void mainImage(out vec4 colour, in vec2 at) {}",
        "#define BLUR 1\n#include \"post.glsl\"",
    ] {
        assert!(looks_like_glsl(shader), "{shader}");
    }
    for other in [
        "",
        "using GlmSharp;\nstruct P { vec3 at; }",
        "Console.Write(@\"\n#version 330\nvoid main() {}\");",
        "module Fx\nlet source = \"\"\"\n#version 330\n\"\"\"",
        "#!/bin/csh\ncat <<END\n#version 330\nEND",
        "#version 2 of the script\nsetenv A 1",
        "const source = `\nuniform float t;`;",
        "float4 main(float4 p : POSITION) : SV_Position { return p; }",
        "Point(1) = {0, 0, 0};",
    ] {
        assert!(!looks_like_glsl(other), "{other}");
    }
}

#[test]
fn subroutines_show_their_indices_and_parameters() {
    let source = "#version 430
        subroutine float Shade(float level); subroutine uniform Shade shade;
        subroutine(Shade) float dim(float level) { return 0.0; }
        layout(index = 0) subroutine(Shade) float same(float level) { return level; }
        void main() { shade(1.0); }";
    let (db, unit) = TestDb::unit(&[("a.frag", source)]);
    let offset = |text| source.find(text).unwrap() as u32;
    let hover = |text| {
        let (_, found) = describe(&db, unit, unit.root(&db), offset(text)).unwrap();
        [vec![found.code], found.notes].concat().join(" ")
    };
    assert_eq!(hover("Shade)"), "subroutine float Shade(float level) Index 1 is `dim`. Index 0 is `same`.");
    assert_eq!(hover("dim"), "float dim(float level) The subroutine with index 1.");
    assert_eq!(hover("shade("), "layout(location = 0) subroutine uniform Shade shade");
    let help = signature_help(&db, unit, unit.root(&db), offset("1.0")).unwrap();
    assert_eq!(help.signatures[0].0, "float Shade(float level)");
}

#[test]
fn built_ins_have_help_with_names_before_any_argument() {
    let first = |body: &str| at_cursor(body, signature_help).unwrap().signatures.swap_remove(0).0;
    assert_eq!(first("void f() { texture($"), "vec4 texture(sampler2D sampler, vec2 coord)");
    assert_eq!(
        first("void f() { imageStore(nothing, $"),
        "void imageStore(image2D image, ivec2 coord, vec4 texel)"
    );
    assert_eq!(
        first("layout(binding = 0) uniform samplerCube sky; void f() { textureGrad(sky, $"),
        "vec4 textureGrad(samplerCube sampler, vec3 coord, vec3 dPdx, vec3 dPdy)"
    );
    assert_eq!(
        first("layout(binding = 0, r32ui) uniform uimage2DMS bins; void f() { imageAtomicCompSwap(bins, $"),
        "uint imageAtomicCompSwap(inout uimage2DMS image, ivec2 coord, int sample, uint compare, uint data)"
    );
    assert_eq!(
        first("void f() { mix($"),
        "T mix(T x, T y, T a), where T is any floating-point scalar or vector"
    );
}
