//! Each test is a shader whose lines say what is reported on them: `//~ TEXT` for a message that
//! contains the text. Any other diagnostic fails the test, so each also checks that nothing cascades.

use lanescope_ir::TargetEnv;
use lanescope_language::UnitOptions;

use crate::test_db::TestDb;

#[track_caller]
fn check_in(env: Option<TargetEnv>, name: &str, source: &str) {
    let (db, unit) = TestDb::unit_with(&[(name, source)], UnitOptions { env, ..UnitOptions::default() });
    let mut expected = source
        .lines()
        .enumerate()
        .flat_map(|(line, text)| text.split("//~ ").skip(1).map(move |text| (line, text.trim())));
    for found in crate::diagnostics::diagnostics(&db, unit) {
        let (line, text) = (
            source[..found.at.start as usize].matches('\n').count(),
            [vec![found.message], found.notes].concat().join("; "),
        );
        let wanted = expected.next();
        assert!(
            wanted.is_some_and(|wanted| wanted.0 == line && text.contains(wanted.1)),
            "expected {wanted:?}, found {:?}",
            (line, text)
        );
    }
    assert_eq!(expected.next(), None);
}

#[track_caller]
fn check(name: &str, source: &str) {
    check_in(None, name, source);
}

#[test]
fn every_independent_error_is_reported_once() {
    check(
        "a.comp",
        "#version 450
        int first() { return true; }           //~ expected `int` for the result of `first`, found `bool`
        void second() { mat2 m = 1; m[0] = vec2(0); } //~ expected `mat2` for this initialiser, found `int`
        Missing third(float x) { return x; }   //~ the type `Missing` is not declared
        void main() {
            float level = nowhere + elsewhere; //~ `nowhere` is not declared //~ `elsewhere` is not declared
            level += nowhere * third(1.0);
            level = levle;                     //~ did you mean `level`?
            float3 up = lerp(vec3(0), vec3(1), 0.5); //~ did you mean `vec3`?
            level = lerp(0.0, 1.0, 0.5);       //~ did you mean `mix`?
            later();                           //~ declared further down
        }
        void later() {}",
    );
}

#[test]
fn the_parser_recovers_at_each_statement() {
    check(
        "a.comp",
        "#version 450
        void main() {
            float a = 1.0                      //~ expected `;`
            float b = a * ;                    //~ expected an expression, found `;`
            if (a > ) { b = true; }            //~ expected an expression //~ expected `float`
            a = max(a, b;                      //~ expected `,` or `)`
            int c[2] = { 1, , 2 };             //~ expected an expression
            a = $;                             //~ the character `$`
            c[0] = a + b;                      //~ expected `int`
        }
        }                                      //~ closes nothing
        struct Light { vec3 colour float power; }; //~ expected `;`
        float power(Light light) { return light.power; }",
    );
}

#[test]
fn operators_and_constructors() {
    check(
        "a.comp",
        "#version 450
        void main() {
            vec3 v = vec3(1); mat2x3 m = mat2x3(1); int i = 1; uint u = i;
            v = m * v;                         //~ `*` cannot be applied to `mat2x3` and `vec3`
            v = m * v.xy + vec3(v * m, u);
            i += 1.0;                          //~ `+=` gives a `float`
            i = u;                             //~ `int(...)` converts it
            bool b = v < v;                    //~ `lessThan`
            v.x %= 2.0;                        //~ `mod(x, y)`
            v = vec3(1, 2);                    //~ needs 3 components, and this gives 2
            v = vec3(v, 1);                    //~ has all 3 components before this argument
            v.xx = vec2(0);                    //~ repeats a component
            v.x = v.w;                         //~ reaches past the end of `vec3`
            v.xy = v.xg;                       //~ mixes letters
            v[3] = 0.0;                        //~ the index 3 is outside `vec3`
            i = 4294967296;                    //~ does not fit in 32 bits
            i = b ? 1 : v;                     //~ the arms of `?:` must have one type
        }",
    );
}

#[test]
fn overloads() {
    check(
        "a.comp",
        "#version 450
        void f(float x, double y) {}
        void f(double x, float y) {}
        void g(out int x) {}
        float g(out int y);                    //~ another result
        float sin(int degrees) { return sin(radians(degrees)); }
        void h() { h(); }                      //~ calls itself
        void main() {
            f(1.0, 1.0lf);
            f(1.0, 1.0);                       //~ fits several overloads equally well
            f(true, 1.0);                      //~ there is `void f(float, double)`
            g(1);                              //~ a constant cannot be assigned to
            float wide; g(wide);
            mix(vec2(0), vec3(0), 0.5);        //~ no overload fits `mix(vec2, vec3, float)`
            subgroupAdd(1);                    //~ needs `#extension GL_KHR_shader_subgroup_arithmetic : require`
            dFdx(1.0);                         //~ not available in compute shaders
        }",
    );
}

#[test]
fn what_can_be_read_and_written() {
    check(
        "a.comp",
        "#version 450
        layout(binding = 0) uniform Settings { float gain; };
        layout(binding = 1) buffer Data { readonly uint count; writeonly float results[]; } data;
        layout(binding = 2, rgba8) readonly uniform image2D picture;
        void main() {
            gain = 1.0;                        //~ `gain` is a uniform
            data.count++;                      //~ is `readonly`
            float x = data.results[0];         //~ `results` is `writeonly`
            data.results[data.results.length() - 1] = x;
            imageStore(picture, ivec2(0), vec4(0)); //~ this is `readonly`
            uint local; atomicAdd(local, 1u);  //~ needs a variable in a buffer
            gl_GlobalInvocationID.x = 0;       //~ is an input
        }",
    );
}

#[test]
fn the_interface() {
    check(
        "a.frag",
        "#version 450
        in vec3 normal;                        //~ needs `layout(location = ...)`
        layout(location = 0) in int id;        //~ must be `flat`
        layout(location = 1) in mat2 basis;
        layout(location = 2) in vec2 uv;       //~ location 2 is taken
        layout(location = 3) in vec2 low;
        layout(location = 3, component = 2) in vec2 high;
        layout(binding = 0) uniform float gain; //~ `binding` cannot be given to a uniform outside a block
        uniform sampler2D colours;             //~ needs `layout(binding = ...)`
        layout(bindng = 1) uniform sampler2D other; //~ did you mean `binding`?
        layout(binding = 2) uniform Block { vec4 a; layout(offset = 8) float b; }; //~ not clear of `a`
        layout(push_constant) uniform One { float c; };
        layout(push_constant) uniform Two { float d; }; //~ only one block of push constants
        void main() {}",
    );
}

#[test]
fn per_vertex_arrays_take_their_size_from_the_layout() {
    check(
        "a.geom",
        "#version 450
        layout(location = 0) in vec3 early[];
        layout(triangles) in;
        layout(lines) in;                      //~ contradicts an earlier layout
        layout(location = 1) in vec3 wrong[2]; //~ must have 3
        layout(location = 2) in vec3 single;   //~ must be an array
        void main() {
            float three[early.length() == 3 && gl_in.length() == 3 ? 1 : -1];
            gl_Position = gl_in[3].gl_Position; //~ the index 3 is outside
        }",
    );
}

#[test]
fn control_flow() {
    check(
        "a.comp",
        "#version 450
        int none() {}                          //~ has no `return`
        void main() {
            break;                             //~ must be inside a loop
            discard;                           //~ not available in compute shaders
            if (1) {}                          //~ a condition must be a `bool`
            for (int i = 0;;) { int i; }       //~ already declared
            switch (1) {
            case 1: case 1: continue;          //~ in the `switch` already //~ must be inside a loop
            case 2.0: break;                   //~ needs a constant integer
            }
        }",
    );
}

#[test]
fn constant_expressions() {
    check_in(
        Some(TargetEnv::Vulkan(1)),
        "a.comp",
        "#version 450
        #extension GL_KHR_shader_subgroup_ballot : require
        uvec3 early() { return gl_WorkGroupSize; } //~ cannot be used before
        layout(local_size_x = 4) in;
        layout(constant_id = 0) const int TAPS = 1;
        layout(constant_id = 0) const int SAME = 1; //~ `constant_id` 0 is taken
        layout(constant_id = 1) const int NONE = 0; shared float none[NONE]; //~ above zero, and this is 0 unless it is specialized
        shared float some[int(max(sqrt(16.0), 1.0)) == gl_WorkGroupSize.x ? TAPS : 2 * TAPS];
        const float SCALE = 1.0 / TAPS;
        float huge[2000000000];                //~ more than the limit
        void main() {
            int n = 2; float sized[n];         //~ must be a constant expression
            subgroupBroadcast(SCALE, uint(TAPS) / 2u);
            subgroupBroadcast(SCALE, uint(n)); //~ `subgroupShuffle` takes any lane
        }",
    );
}

#[test]
fn what_is_unsupported_gets_one_message_that_names_it() {
    check(
        "a.comp",
        "#version 460\n#extension GL_XYZ_magic : require //~ `GL_XYZ_magic`\nmagic m; void main() { conjure(m); }",
    );
    check(
        "a.comp",
        "#version 460\n#include \"absent.glsl\" //~ absent.glsl\nvoid main() { Thing t = make(); }",
    );
}

#[test]
fn unused_locals_and_early_reads_are_warned_of() {
    check(
        "a.frag",
        "#version 450
        layout(location = 0) out vec4 colour;
        void fill(out float x) { x = 1.0; }
        void main() {
            float spare = 1.0;                  //~ `spare` is never used
            float late, filled;
            fill(filled);
            colour = vec4(late + filled);       //~ `late`
            late = 2.0;
        }",
    );
}

#[test]
fn each_version_has_its_own_rules() {
    check(
        "a.frag",
        "#version 100
        uniform float gain;                     //~ add `precision mediump float;`
        void main() {
            int bits = 1 << 2;                  //~ `<<` needs `#version 300 es`
            gl_FragColor = vec4(gain * bits);   //~ `*` cannot be applied to `float` and `int`
        }",
    );
}

#[test]
fn a_missing_extension_is_named_once() {
    check(
        "a.comp",
        "#version 460
        #extension GL_EXT_abort : require     //~ does not support the extension `GL_EXT_abort`
        void main() { abortEXT(1); }",
    );
}

#[test]
fn minifloats_widen_and_have_no_arithmetic() {
    check(
        "a.comp",
        "#version 460
        #extension GL_EXT_bfloat16 : require
        layout(binding = 0) buffer Data { bfloat16_t narrow; float wide; };
        void main() {
            wide = narrow;
            wide += narrow;
            narrow = wide;                      //~ expected `bfloat16_t` for this assignment, found `float`
            narrow = narrow + narrow;           //~ has no arithmetic
        }",
    );
}

#[test]
fn the_smaller_extensions_keep_their_own_rules() {
    check_in(
        Some(TargetEnv::Vulkan(3)),
        "a.frag",
        "#version 460
        #extension GL_EXT_bfloat16 : require
        #extension GL_EXT_function_control_attributes : require
        #extension GL_EXT_optional_input_attachment_index : require
        layout(location = 0) in bfloat16_t level;       //~ cannot hold `bfloat16_t`
        layout(binding = 0) uniform subpassInput one;
        layout(binding = 1) uniform subpassInput two[2]; //~ needs `layout(input_attachment_index
        [[inline]] void small() {}
        [[inline, noinline]] void torn() {}             //~ `noinline` cannot go with `inline`",
    );
    check_in(
        Some(TargetEnv::Vulkan(3)),
        "a.comp",
        "#version 460
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_split_barrier : require
        void main() {
            controlBarrierArrive(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
            controlBarrierWait(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease); //~ takes `gl_SemanticsAcquire`
        }",
    );
}

#[test]
fn subroutines_must_fit_their_types_and_are_only_called() {
    check(
        "a.frag",
        "#version 430
        subroutine float Shade(float level);
        subroutine float Eager() { return 1.0; }            //~ a subroutine type has no body
        subroutine uniform Shade one, many[2];
        subroutine uniform Shade open[];                    //~ needs a size
        subroutine uniform float wrong;                     //~ `float` is not a subroutine type
        subroutine Shade loose;                             //~ as in `subroutine uniform Type name;`
        uniform Shade plain;                                //~ only a `subroutine uniform` can be
        subroutine(Shade) float early(float level);         //~ not its prototype
        subroutine(Shade) float wide(out float level) { return 0.0; } //~ result and parameters of `float Shade(float)`
        subroutine(Shad) float slip(float level) { return 0.0; }      //~ did you mean `Shade`?
        layout(index = 1) subroutine(Shade) float first(float level) { return level; }
        layout(index = 1) subroutine(Shade) float second(float level) { return level; } //~ `index` is taken
        subroutine(Shade) float twin(float level) { return level; }   //~ cannot be overloaded
        float twin(int level) { return 0.0; }
        void main() {
            float Shade = one(1) + many[many.length() - 1](2.0);
            Shade += one(Shade);
            one(vec2(0));          //~ does not fit
            many(1.0);             //~ called by an element
            many[2](1.0);          //~ outside `Shade[2]`
            bool same = one == one; //~ can only be called //~ can only be called
            one = many[0];         //~ is a uniform //~ can only be called
        }",
    );
}

#[test]
fn a_call_that_might_recur_through_a_subroutine_is_recursion() {
    check(
        "a.frag",
        "#version 400
        subroutine void Step();
        subroutine uniform Step next;
        subroutine(Step) void again() { next(); } //~ `again` calls itself through `Step`
        void main() { next(); }",
    );
}

#[test]
fn subroutines_need_opengl_4_or_their_extension() {
    let source = |head: &str, message: &str| format!("#version {head}\nsubroutine void Step(); {message}");
    check("a.frag", &source("330\n#extension GL_ARB_shader_subroutine : require", ""));
    check("a.frag", &source("330", "//~ GL_ARB_shader_subroutine"));
    check("a.frag", "#version 330\nvoid subroutine(int subroutine) {} void main() { subroutine(1); }");
    check("a.frag", "#version 120\nvoid layout(int layout) {} void main() { layout(1); }");
    check_in(Some(TargetEnv::Vulkan(3)), "a.frag", &source("450", "//~ only in GLSL for OpenGL"));
}

#[test]
fn the_extension_for_buffers_gives_them_bindings() {
    check(
        "a.frag",
        "#version 400
        #extension GL_ARB_shader_storage_buffer_object : require
        layout(binding = 1) buffer Counts { int count; };
        layout(binding = 1) uniform Scene { int size; }; //~ needs `#version 420`",
    );
}

#[test]
fn only_an_array_of_samplers_needs_a_constant_index_in_old_glsl() {
    check(
        "a.frag",
        "#version 150
        uniform struct Light { vec4 tint; sampler2D map; } lights[2];
        uniform sampler2D maps[2];
        uniform int chosen;
        vec4 tint() { return lights[chosen].tint; }
        vec4 texel() { return texture(maps[chosen], vec2(0)); } //~ a variable index into `maps`",
    );
}

#[test]
fn a_warning_for_all_extensions_leaves_the_dialect_alone() {
    check("a.frag", "#version 150\n#extension all : warn\nuniform sampler2D image; in vec2 uv;");
}

#[test]
fn vulkan_glsl_may_be_asked_for_by_name() {
    check("a.frag", "#version 450\n#extension GL_KHR_vulkan_glsl : require");
}

#[test]
fn only_opengl_has_rectangles() {
    let source = "#version 450\nlayout(binding = 0) uniform sampler2DRect image;";
    check("a.frag", source);
    check_in(Some(TargetEnv::Vulkan(3)), "a.frag", &format!("{source} //~ Vulkan has no rectangle images"));
}

#[test]
fn a_local_that_only_an_inactive_branch_uses_is_not_unused() {
    check(
        "a.frag",
        "#version 450
        layout(location = 0) out vec4 colour;
        void main() {
            float fog = 1.0;
            float x = 2.0;                      //~ `x` is never used
            float spare = 3.0;                  //~ `spare` is never used
        #ifdef FOG
            colour.x = fog;
        #endif
        }
        #ifdef FOG
        float spare;
        #endif",
    );
}

#[test]
fn a_suggested_name_is_of_the_kind_that_its_place_calls_for() {
    check(
        "a.frag",
        "#version 450
        struct Mesh { float radius; };
        float of_variable(Mesh mesh) { return msh.radius; }     //~ did you mean `mesh`?
        void of_type(float Mash) { Msh other; }                 //~ did you mean `Mesh`?",
    );
}
