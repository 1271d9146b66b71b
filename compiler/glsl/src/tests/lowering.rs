//! What the front end makes of particular constructs.

use crate::types::Spelled;
use expect_test::{Expect, expect};
use lanescope_ir::Home;
use lanescope_ir::text::Printer;

use super::module;

/// The IR of the function `f`, which `main` calls as given.
#[track_caller]
fn check(declarations: &str, call: &str, expected: Expect) {
    let module = module("a.frag", &format!("#version 450\n{declarations}\nvoid main() {{ {call}; }}"));
    expected.assert_eq(&Printer::default().function(&module.functions["f"]).text);
}

#[test]
fn constant_expressions_are_folded() {
    check(
        "struct S { mat2 m; int n[2]; };
        const S s = S(mat2(vec4(1, 2, 3, 4)), int[](7, -7));
        vec4 f() { return vec4(s.m[1], s.n[1] >> 1, float(s == s) + dot(s.m[0], vec2(10, 1))); }",
        "f()",
        expect![[r#"
            fn f() -> f32x4 {
              return (3.0, 4.0, -4.0, 13.0)
            }
        "#]],
    );
}

#[test]
fn the_right_side_of_a_logical_operator_may_not_run() {
    check(
        "bool g(inout int n) { return ++n > 0; } bool f(bool a, int n) { return a && g(n); }",
        "f(true, 1)",
        expect![[r#"
        fn f(%a: bool, %n: i32) -> bool {
          %n.1: &function s32 = variable
          store_deref %n.1, %n
          %0: bool = if %a {
            %n.2: &function s32 = variable
            %1: i32 = load_deref %n.1
            store_deref %n.2, %1
            %2: bool = call g(%n.2)
            %3: i32 = load_deref %n.2
            store_deref %n.1, %3
            yield %2
          } else {
            yield false
          }
          return %0
        }
    "#]],
    );
}

#[test]
fn an_out_argument_is_found_once_and_converted_afterwards() {
    check(
        "void g(out int n) { n = 1; } void f(int i) { vec4 v[2]; g(v[i++].y); }",
        "f(0)",
        expect![[r#"
        fn f(%i: i32) {
          %i.1: &function s32 = variable
          store_deref %i.1, %i
          %v: &function [f32x4; 2] = variable
          %0: i32 = load_deref %i.1
          %1: i32 = iadd %0, 1
          store_deref %i.1, %1
          %2: &function f32x4 = deref_index %v, %0
          %v.1: &function s32 = variable
          call g(%v.1)
          %3: i32 = load_deref %v.1
          %4: f32 = i2f %3
          %5: &function f32 = deref_index %2, 1
          store_deref %5, %4
          return
        }
    "#]],
    );
}

#[test]
fn only_the_swizzled_components_of_a_buffer_are_written() {
    check(
        "layout(binding = 0) buffer B { vec4 v; bool flag; }; void f(vec2 a) { v.zx = a; flag = !flag; }",
        "f(vec2(0))",
        expect![[r#"
        block B {
          v: f32x4 [Offset(0)]
          flag: i32 [Offset(16)]
        }

        anonymous storage @B: B [Binding(0), DescriptorSet(0)]

        fn f(%a: f32x2) {
          %0: &storage f32x4 = deref_member @B, .v
          %1: &storage f32 = deref_index %0, 2
          %2: f32 = extract %a, .x
          store_deref %1, %2
          %3: &storage f32 = deref_index %0, 0
          %4: f32 = extract %a, .y
          store_deref %3, %4
          %5: &storage i32 = deref_member @B, .flag
          %6: &storage i32 = deref_member @B, .flag
          %7: i32 = load_deref %6
          %8: bool = ine %7, 0
          %9: bool = inot %8
          %10: i32 = bcsel %9, 1, 0
          store_deref %5, %10
          return
        }
    "#]],
    );
}

#[test]
fn a_switch_falls_through_and_shares_its_variables() {
    check(
        "int f(int n) { do { switch (n) { case 0: int k = 1; case -1: k = 2; continue; } } while (false); return n; }",
        "f(0)",
        expect![[r#"
            fn f(%n: i32) -> i32 {
              loop {
                %k: &function s32 = variable
                switch %n {
                  case 0 {
                    store_deref %k, 1
                    fallthrough
                  }
                  case -1 {
                    store_deref %k, 2
                    continue
                  }
                  case default {
                    break
                  }
                }
                continue
              } continue {
                if false {} else {
                  break
                }
                repeat
              }
              return %n
            }
        "#]],
    );
}

#[test]
fn precise_reaches_back_through_variables() {
    check(
        "float f(float a) { float t = a * a; float loose = a + a; precise float r = t + a; return r - loose; }",
        "f(1.0)",
        expect![[r#"
        fn f(%a: f32) -> f32 {
          %t: &function f32 = variable
          %0: f32 = precise fmul %a, %a
          store_deref %t, %0
          %loose: &function f32 = variable
          %1: f32 = fadd %a, %a
          store_deref %loose, %1
          %r: &function f32 = variable
          %2: f32 = load_deref %t
          %3: f32 = precise fadd %2, %a
          store_deref %r, %3
          %4: f32 = load_deref %r
          %5: f32 = load_deref %loose
          %6: f32 = fsub %4, %5
          return %6
        }
    "#]],
    );
}

#[test]
fn a_shadow_coordinate_is_unpacked() {
    check(
        "layout(binding = 0) uniform sampler2DShadow map; float f(vec4 p) { return textureProjOffset(map, p, ivec2(1, -1), 0.5); }",
        "f(vec4(1))",
        expect![[r#"
            handle @map: sampled<f32, 2d, depth> [Binding(0), DescriptorSet(0)]

            fn f(%p: f32x4) -> f32 {
              %0: sampled<f32, 2d, depth> = load_deref @map
              %1: f32 = extract %p, .z
              %2: f32x3 = swizzle %p, .xyw
              %3: f32 = tex_sample<compare, bias, offset, projective> %0, %2, %1, 0.5, (1, -1)
              return %3
            }
        "#]],
    );
}

#[test]
fn a_non_uniform_index_marks_the_descriptor() {
    check(
        "#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform texture2D all[]; layout(binding = 1) uniform sampler s;
        vec4 f(int i) { return texture(sampler2D(all[nonuniformEXT(i) + 1], s), vec2(0)); }",
        "f(0)",
        expect![[r#"
            handle @all: [image<f32, 2d>] [Binding(0), DescriptorSet(0)]
            handle @s: sampler [Binding(1), DescriptorSet(0)]

            fn f(%i: i32) -> f32x4 {
              %0: i32 = iadd %i, 1
              %1: &handle image<f32, 2d> = nonuniform deref_index @all, %0
              %2: image<f32, 2d> = nonuniform load_deref %1
              %3: sampler = load_deref @s
              %4: sampled<f32, 2d> = nonuniform sampled_image %2, %3
              %5: f32x4 = tex_sample %4, f32x2(0.0)
              return %5
            }
        "#]],
    );
}

#[test]
fn the_unit_sizes_arrays_and_initialises_globals() {
    let source = "#version 450
        layout(constant_id = 2) const int N = 3;
        invariant gl_Position;
        float scale = 1.0 / N;
        void clip() { gl_ClipDistance[2] = scale; }
        void main() { gl_ClipDistance[0] = 0.0; clip(); }";
    expect![[r#"
        lir 1

        block gl_PerVertex {
          gl_Position: f32x4 [BuiltIn(Position), Invariant]
          gl_PointSize: f32 [BuiltIn(PointSize)]
          gl_ClipDistance: [f32; 3] [BuiltIn(ClipDistance)]
          gl_CullDistance: [f32; 1] [BuiltIn(CullDistance)]
        }
        spec $N: s32 = input<2> 3

        anonymous output @gl_PerVertex: gl_PerVertex
        private @scale: f32

        keep $N
        entry vert main = main {
          interface @gl_PerVertex
        }

        fn scale.init() {
          %0: f32 = i2f $N
          %1: f32 = fdiv 1.0, %0
          store_deref @scale, %1
          return
        }

        fn clip() {
          %0: &output [f32; 3] = deref_member @gl_PerVertex, .gl_ClipDistance
          %1: &output f32 = deref_index %0, 2
          %2: f32 = load_deref @scale
          store_deref %1, %2
          return
        }

        fn main() {
          call scale.init()
          %0: &output [f32; 3] = deref_member @gl_PerVertex, .gl_ClipDistance
          %1: &output f32 = deref_index %0, 0
          store_deref %1, 0.0
          call clip()
          return
        }
    "#]]
    .assert_eq(&Printer::default().module(&module("a.vert", source)).text);
}

#[test]
fn the_size_of_a_referenced_block_is_a_constant() {
    check(
        "#extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { int a, b, c; };
        float bytes[int(uint64_t(Node(0ul) + 1))];
        int f() { return bytes.length(); }",
        "f()",
        expect![[r#"
            fn f() -> i32 {
              return 16
            }
        "#]],
    );
}

#[test]
fn a_redeclared_mesh_block_has_the_shading_rate_only_with_its_extension() {
    for (behaviour, has_rate) in [("disable", false), ("require", true)] {
        let source = format!(
            "#version 460
            #extension GL_EXT_mesh_shader : require
            #extension GL_EXT_fragment_shading_rate : {behaviour}
            layout(points, max_vertices = 1, max_primitives = 1) out;
            perprimitiveEXT out gl_MeshPerPrimitiveEXT {{
                int gl_PrimitiveShadingRateEXT;
                int gl_Layer;
            }} gl_MeshPrimitivesEXT[];
            void main() {{ gl_MeshPrimitivesEXT[0].gl_Layer = 1; }}"
        );
        let text = Printer::default().module(&module("a.mesh", &source)).text;
        assert_eq!(text.contains("gl_PrimitiveShadingRateEXT"), has_rate, "{text}");
    }
}

#[test]
fn a_call_through_a_subroutine_uniform_is_a_switch_over_indices() {
    check(
        "subroutine float Shade(inout float level);
        subroutine uniform Shade shades[2];
        float f(int i, float level) { return shades[i](level); }
        subroutine(Shade) float dim(inout float level) { return level *= 0.5; }
        layout(index = 0) subroutine(Shade) float same(inout float level) { return level; }",
        "f(1, 2.0)",
        expect![[r#"
            handle @shades: [i32; 2] [Location(0)]

            fn f(%i: i32, %level: f32) -> f32 {
              %level.1: &function f32 = variable
              store_deref %level.1, %level
              %0: &handle i32 = deref_index @shades, %i
              %1: i32 = load_deref %0
              %level.2: &function f32 = variable
              %2: f32 = load_deref %level.1
              store_deref %level.2, %2
              %3: f32 = switch %1 {
                case 1 {
                  %4: f32 = call dim(%level.2)
                  break %4
                }
                case 0, default {
                  %5: f32 = call same(%level.2)
                  break %5
                }
              }
              %6: f32 = load_deref %level.2
              store_deref %level.1, %6
              return %3
            }
        "#]],
    );
}

#[test]
fn a_function_knows_its_statements_and_its_variables() {
    let source = "#version 450
        float shade(int n, inout vec2 uv) {
            const float scale = 2.0;
            float sum = 0.0;
            for (int i = 0; i < n; i++) {
                uint sum = i;
                uv.x += sum;
            }
            return sum * scale;
        }";
    let (db, unit) = crate::test_db::TestDb::unit(&[("a.frag", source)]);
    let func = crate::lower::function_ir(&db, crate::outline::definition(&db, unit, "shade").unwrap())
        .clone()
        .unwrap();
    let describe = |&statement: &lanescope_source::Span| {
        let spell = |variable: &lanescope_ir::SourceVariable| {
            let home = match &variable.home {
                Home::Memory(_) => "&",
                Home::Value(_) => "",
                Home::Constant(_) => "const ",
            };
            format!("{home}{} {}", Spelled(&variable.ty), variable.name)
        };
        let visible: Vec<_> = func.debug.variables_at(statement).map(spell).collect();
        format!(
            "{} | {}\n",
            &source[crate::item::locate(&db, unit, statement).unwrap().range()],
            visible.join(", ")
        )
    };
    expect![[r#"
        sum = 0.0 | int n, &vec2 uv, const float scale, &float sum
        i = 0 | int n, &vec2 uv, const float scale, &float sum, &int i
        i < n | int n, &vec2 uv, const float scale, &float sum, &int i
        i++ | int n, &vec2 uv, const float scale, &float sum, &int i
        sum = i | int n, &vec2 uv, const float scale, &float sum, &int i, &uint sum
        uv.x += sum; | int n, &vec2 uv, const float scale, &float sum, &int i, &uint sum
        return sum * scale; | int n, &vec2 uv, const float scale, &float sum
        } | int n, &vec2 uv, const float scale, &float sum
    "#]]
    .assert_eq(&func.debug.statements.iter().map(describe).collect::<String>());
    let stores = func.walk().filter(|&inst| func[inst].op == lanescope_ir::Op::StoreDeref);
    assert!(stores.map(|inst| func.debug.statement_at(func[inst].loc.span)).all(|found| found.is_some()));
}
