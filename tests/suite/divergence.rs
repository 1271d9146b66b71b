//! Divergence, in the warnings and the views.

use expect_test::expect;
use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;

const COMPUTE: &str = "#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint count; uint words[]; };
";

const FRAGMENT: &str = "#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D pictures[];
layout(binding = 1) uniform sampler2D picture;
layout(binding = 2) uniform texture2D textures[];
layout(binding = 3) uniform sampler nearest;
layout(binding = 4) buffer Tint { vec4 tint; } tints[];
layout(push_constant) uniform Push { int chosen; };
";

/// The lines that end in `// !` get a warning, and no others.
#[track_caller]
fn check(name: &str, declarations: &str, code: &str) {
    let source = format!("{declarations}{code}");
    let outcome = Sandbox::with(&[(name, &source)]).run(&format!("check {name} --message-format short"));
    assert_eq!(outcome.code, Some(0), "{}", outcome.err);
    let warnings = outcome.err.lines().filter(|line| !line.contains("is read as OpenGL"));
    let found: Vec<usize> = warnings.map(|line| line.split(':').nth(1).unwrap().parse().unwrap()).collect();
    let marked: Vec<_> = (1..)
        .zip(source.lines())
        .filter(|(_, line)| line.ends_with("// !"))
        .map(|(number, _)| number)
        .collect();
    assert_eq!(found, marked, "{}", outcome.err);
}

#[test]
fn opengl_has_no_mark_for_a_descriptors_index_and_needs_none_for_a_plain_uniforms() {
    let declarations = |extension: &str| {
        format!(
            "#version 450\n{extension}
            in vec2 uv; flat in int draw; out vec4 colour;
            uniform sampler2D pictures[4];
            uniform vec4 tints[4];\n"
        )
    };
    let code = "void main() {
        colour = texture(pictures[draw], uv);
        colour *= tints[int(uv.y)];
        colour += texture(pictures[int(uv.x)], uv); // !
    }";
    check("a.frag", &declarations(""), code);
    check("a.frag", &declarations("#extension GL_NV_gpu_shader5 : require"), &code.replace("// !", ""));
}

#[test]
fn barriers() {
    check(
        "a.comp",
        COMPUTE,
        "shared uint done;
        uint own, everyones;
        struct Task { uint lane; uint turns; };
        Task task() { return Task(gl_LocalInvocationIndex, count); }
        void bounds(uint id, out uint first, out uint last) { first = id; last = count; own = id; everyones = 4; }
        void safe(uint turns) { for (uint i = 0; i < turns; i++) barrier(); }
        void unsafe(uint turns) { for (uint i = 0; i < turns; i++) barrier(); } // !
        void wait() { barrier(); } // !
        void unused() { if (gl_LocalInvocationIndex == 0) barrier(); }
        void main() {
            uint id = gl_LocalInvocationID.x, first, last;
            uvec2 place = gl_GlobalInvocationID.xy * 2;
            if (gl_WorkGroupID.x > count || place.y > count) return;
            bounds(id, first, last);
            safe(last + everyones + task().turns);
            unsafe(first);
            if (own == 0) wait();
            if (gl_SubgroupID == 0) { subgroupBarrier(); memoryBarrierShared(); }
            if (gl_SubgroupID == 0) barrier(); // !
            for (uint step = 32; step > 0 && done == 0; step /= 2) {
                barrier();
                if (id >= step) continue;
                words[id] += words[id + step];
            }
            for (uint i = count + id; i < 2 * count + id; i += 64) barrier();
            if (false && id == 0) barrier();
            if (place.x >= count) return;
            barrier(); // !
        }",
    );
}

#[test]
fn derivatives_and_descriptors() {
    check(
        "a.frag",
        FRAGMENT,
        "vec4 read(int index) { return textureLod(pictures[index], uv, 0); } // !
        vec4 read_marked(int index) { return textureLod(pictures[nonuniformEXT(index)], uv, 0); }
        void main() {
            if (uv.y < 0) discard;
            colour = texture(pictures[chosen], uv) + read(material) + read_marked(material);
            colour += texture(nonuniformEXT(sampler2D(textures[material], nearest)), uv);
            colour += tints[int(uv.x)].tint; // !
            if (material > 0 && gl_FrontFacing) colour += texture(picture, uv);
            if (uv.x > 0.5) {
                colour += texture(picture, uv); // !
                colour += texture(picture, uv + 1);
                colour.x += fwidth(uv.x);
                colour += texture(picture, vec2(0.5)) + textureGrad(picture, uv, vec2(0), vec2(0));
                if (texture(picture, uv).r < uv.y) colour *= 0.5;
            }
            colour += texture(picture, uv * 2);
        }",
    );
}

#[test]
fn a_warning_points_at_the_condition_and_follows_an_edit_to_a_callee() {
    let code =
        "uint first() { return gl_WorkGroupID.x; }\nvoid main() {\n    if (first() < count) barrier();\n}\n";
    let mut editor = Editor::with(&[("a.comp", &format!("{COMPUTE}{code}"))]);
    editor.open("a.comp");
    assert!(editor.diagnostics("a.comp").is_empty());
    editor.replace("a.comp", "gl_WorkGroupID", "gl_GlobalInvocationID");
    assert_eq!(editor.diagnostics("a.comp")[0]["severity"], 2);
    editor.save("a.comp");
    expect![[r#"
        warning: this barrier is under divergent control flow [divergent-barrier]
         --> a.comp:7:26
          |
        7 |     if (first() < count) barrier();
          |                          ^^^^^^^^^
          |
         ::: a.comp:7:9
          |
        7 |     if (first() < count) barrier();
          |         --------------- this differs among invocations
          |
          = note: every invocation of the workgroup has to reach it, or the device may hang

    "#]]
    .assert_eq(&editor.sandbox.run("build a.comp").failure(0));
}

const SUMS: &str = "void main() {
    uint id = gl_LocalInvocationIndex;
    if (id < count) words[id] = subgroupAdd(id) + subgroupMax(count);
}
";

#[test]
fn the_views_mark_what_diverges() {
    let sandbox = Sandbox::with(&[("a.comp", &format!("{COMPUTE}{SUMS}"))]);
    let ir = sandbox.run("show ir a.comp").success();
    expect![[r#"
        fn main() {
          %id: i32 = load_system_value<LocalInvocationIndex>  // divergent
          %0: &storage i32 = deref_member @Data, .count
          %1: i32 = load_deref %0
          %2: bool = ult %id, %1  // divergent
          if %2 {  // divergent branch
            %3: &storage [i32, stride 4] = deref_member @Data, .words
            %4: &storage i32 = deref_index %3, %id  // divergent
            %5: i32 = reduce<iadd> %id
            %6: i32 = iadd %5, %1
            store_deref %4, %6
          }
          return
        }
    "#]]
    .assert_eq(&ir[ir.find("fn main").unwrap()..]);
    sandbox.write("a.lir", &ir);
    assert_eq!(sandbox.run("show ir a.lir --after input").success(), ir);
    expect![[r#"
        // profile: nvk (NVK on NVIDIA GPUs, as in Mesa 26.1)
        // subgroup size: 32

        // a.comp:7: if (id < count) words[id] = subgroupAdd(id) + subgroupMax(count);
        // reduce<iadd> of i32: lowered by reduce to 30 instructions
        //   reduce: nvk has no such reduction or scan, so shuffles combine the lanes in logarithmic steps, following a chain of active lanes if some are not
        // under divergent control flow
        %lane: i32 = load_system_value<SubgroupLocalInvocationId>
        %active: i32 = native_ballot true
        %full: bool = ieq %active, -1
        %0: i32 = if %full {
          %1: i32 = shuffle_xor %id, 1
          %2: i32 = iadd %id, %1
          %3: i32 = shuffle_xor %2, 2
          %4: i32 = iadd %2, %3
          %5: i32 = shuffle_xor %4, 4
          %6: i32 = iadd %4, %5
          %7: i32 = shuffle_xor %6, 8
          %8: i32 = iadd %6, %7
          %9: i32 = shuffle_xor %8, 16
          %10: i32 = iadd %8, %9
          yield %10
        } else {
          %11: i32 = ishl 1, %lane
          %12: i32 = isub %11, 1
          %13: i32 = iand %active, %12
          %previous: i32 = ufind_msb %13
          %14: i32 = loop (%total: i32 = %id, %link: i32 = %previous, %covered: i32 = 1) {
            %15: bool = ult %covered, 32
            if %15 {} else {
              break %total
            }
            %16: bool = ige %link, 0
            %17: i32 = shuffle %total, %link
            %18: i32 = iadd %17, %total
            %19: i32 = bcsel %16, %18, %total
            %20: i32 = shuffle %link, %link
            %21: i32 = bcsel %16, %20, %link
            %22: i32 = ishl %covered, 1
            continue %19, %21, %22
          }
          %last: i32 = ufind_msb %active
          %23: i32 = shuffle %14, %last
          yield %23
        }

        // a.comp:7: if (id < count) words[id] = subgroupAdd(id) + subgroupMax(count);
        // reduce<umax> of i32: lowered by uniform_operand to 0 instructions
        //   uniform_operand: every active lane has the same operand, so no value has to cross lanes
        // under divergent control flow
        // its operand
    "#]]
    .assert_eq(&sandbox.run("show subgroups a.comp --profile nvk").success());
    expect![[r#"
        pass                  instructions  job
        input                           18  the front end's result
        constraints  -                      note what float controls, traced rays and sample shading forbid the other passes
        split        -                      split local aggregates into a variable for each part
        ssa          changed            13  turn local variables into values
        inline       off                    replace calls by their functions' bodies, within a budget
        localise     off                    turn private globals into variables of the entry point
        promote      -                      turn the variables that those passes exposed into values
        fold         -                      propagate constants and copies, and decide constant branches
        unroll       -                      unroll the short loops with a known count
        widen        -                      load whole read-only vectors and matrices, to share the loads
        number       changed            12  compute each value once
        forward      changed            11  replace loads by what is known to be in memory
        dead-stores  -                      remove the stores that later ones overwrite
        algebra      -                      apply the algebraic rules
        early-exits  -                      turn inlined early returns into arms of branches
        dce          -                      remove the code, results and variables that nothing needs
        select       -                      turn small branches into selections
        hoist        off                    move invariant code out of loops
        simplify     -                      repeat the passes above while they find more
        subgroups    changed            10  rewrite the subgroup operations that the profile lacks, and those on uniform values
        tidy         -                      simplify what subgroup lowering made
        narrow       -                      load only the parts that are used, where that is shorter
        no-integers  off                    compute integers and booleans as floats
        structure    -                      leave only the control flow that SPIR-V can say
    "#]].assert_eq(&sandbox.run("show passes a.comp --function main").success());
}

#[test]
fn a_hover_compares_the_profiles() {
    let mut editor = Editor::with(&[("a.comp", &format!("{COMPUTE}{SUMS}"))]);
    editor.open("a.comp");
    expect![[r#"
        ```glsl
        uint subgroupAdd(uint value)
        ```

        The sum over the active lanes.

        ```text
        profile       radv-wave32  radv-wave64  nvk   intel  lavapipe  turnip   asahi  portable
        instructions       native       native   30  native    native  native  native        60
        ```

        ```lir
        // profile: portable (only ballot, broadcast, broadcast-first and indexed shuffle)
        // subgroup size: unknown
        // reduce<iadd> of i32: lowered by reduce, relative_shuffle to 60 instructions
        //   reduce: portable has no such reduction or scan, so shuffles combine the lanes in logarithmic steps, following a chain of active lanes if some are not
        //   relative_shuffle: portable shuffles only by an absolute index, so each lane works out which to read
        // under divergent control flow
        %lane: i32 = load_system_value<SubgroupLocalInvocationId>
        %active: i32x4 = ballot true
        %size: i32 = load_system_value<SubgroupSize>
        %0: i32x4 = bit_count %active
        %1: i32 = extract %0, .x
        %2: i32 = extract %0, .y
        %3: i32 = extract %0, .z
        %4: i32 = extract %0, .w
        %5: i32 = iadd %1, %2
        %6: i32 = iadd %5, %3
        %7: i32 = iadd %6, %4
        %full: bool = ieq %7, %size
        %8: i32 = if %full {
          %9: i32 = loop (%total: i32 = %id, %distance: i32 = 1) {
            %10: bool = ult %distance, %size
            if %10 {} else {
              break %total
        // the subgroups view has the rest
        ```"#]]
        .assert_eq(editor.ask_at("hover", "a.comp", "subgroupAdd")["contents"]["value"].as_str().unwrap());
}

#[test]
fn an_early_return_is_one_cause() {
    let barriers = "barrier(); ".repeat(10);
    let source = format!(
        "#version 450\nlayout(local_size_x = 8) in;\nvoid main() {{ if (gl_LocalInvocationIndex > 3) return; {barriers}}}"
    );
    let found = Sandbox::with(&[("a.comp", &source)]).run("check a.comp --message-format json").success();
    let found: serde_json::Value = serde_json::from_str(&found).unwrap();
    assert_eq!((found.as_array().unwrap().len(), found[0]["code"].as_str()), (1, Some("divergent-barrier")));
}
