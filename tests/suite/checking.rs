//! `lanescope run --check`
//!
//! In a shader here, the lines that end in `// CODE` are exactly those that errors with that code have to name.

use std::collections::BTreeSet;

use expect_test::expect;
use lanescope_testing::Sandbox;
use serde_json::Value;

const HEADER: &str = "#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_null_initializer : require
layout(local_size_x = 32) in;
#define i gl_LocalInvocationIndex
#define g gl_WorkGroupID.x
#define BUFFERS gl_StorageSemanticsBuffer
#line 1
";

fn compute(text: &str) -> Sandbox {
    Sandbox::with(&[("a.comp", &format!("{HEADER}{text}"))])
}

#[track_caller]
fn check_file(sandbox: &Sandbox, text: &str, arguments: &str) {
    let outcome = sandbox.run(&format!("run {arguments} --check --message-format json"));
    let reports: Vec<Value> = serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{outcome:?}"));
    let errors = reports.iter().filter(|report| report["severity"] == "error");
    let found: BTreeSet<_> = errors
        .flat_map(|error| {
            let places = error["labels"].as_array().unwrap().iter().chain([error]);
            places.map(|place| (place["line"].as_u64().unwrap(), error["code"].as_str().unwrap()))
        })
        .collect();
    let marked: BTreeSet<_> = (1..)
        .zip(text.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("// ")?.1)))
        .collect();
    assert_eq!(found, marked, "{text}\n{}", outcome.out);
    assert_eq!(outcome.code, Some(i32::from(!marked.is_empty())), "{}", outcome.err);
}

#[track_caller]
fn check(groups: u32, text: &str) {
    check_file(&compute(text), text, &format!("a.comp --groups {groups}"));
}

/// Two accesses with something between them, which race unless `is_ordered`.
#[track_caller]
fn check_between(declaration: &str, [first, between, second]: [&str; 3], is_ordered: bool) {
    let mark = if is_ordered { "" } else { "// data-race" };
    let body = format!("uint x;\n{first}; {mark}\n{between};\n{second}; {mark}\n");
    check(1, &format!("{declaration};\nvoid main() {{\n{body}}}"));
}

#[test]
fn shared_memory_needs_a_barrier_that_holds_both_invocations() {
    for (between, distance, is_ordered) in [
        ("", 1, false),
        ("memoryBarrierShared()", 1, false),
        ("subgroupMemoryBarrierShared()", 1, false),
        ("subgroupBarrier()", 1, true),
        ("subgroupBarrier()", 8, false),
        ("if (i % 2 == 0) subgroupBarrier()", 1, false),
        ("if (i % 2 == 0) subgroupBarrier(); else subgroupBarrier()", 2, true),
        ("barrier()", 8, true),
        ("controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0)", 8, false),
    ] {
        let [write, read] = ["tile[i] = i + 1".to_owned(), format!("x = tile[i ^ {distance}]")];
        check_between("shared uint tile[32] = {}", [&write, between, &read], is_ordered);
        check_between("shared uint tile[32] = {}", [&read, between, &write], is_ordered);
    }
}

#[test]
fn buffers_and_images_need_their_own_memory_barrier_and_coherence() {
    for (qualifier, between, is_ordered) in [
        ("coherent", "memoryBarrierBuffer(); barrier()", true),
        ("volatile", "groupMemoryBarrier(); barrier()", true),
        ("workgroupcoherent", "memoryBarrier(); barrier()", true),
        ("subgroupcoherent", "memoryBarrier(); barrier()", false),
        ("", "memoryBarrierBuffer(); barrier()", false),
        ("coherent", "barrier()", false),
        ("coherent", "memoryBarrierImage(); barrier()", false),
        ("coherent", "subgroupMemoryBarrierBuffer(); barrier()", false),
        ("coherent", "memoryBarrierBuffer()", false),
    ] {
        let declaration = format!("layout(binding = 0) {qualifier} buffer B {{ uint v[]; }}");
        check_between(&declaration, ["v[i] = 99 - i", between, "x = v[i ^ 16]"], is_ordered);
    }
    let accesses = |between| {
        ["imageStore(picture, ivec2(i, 0), uvec4(i))", between, "x = imageLoad(picture, ivec2(i ^ 16, 0)).x"]
    };
    let image = "layout(binding = 0, r32ui) coherent uniform uimage2D picture";
    check_between(image, accesses("memoryBarrierImage(); barrier()"), true);
    check_between(image, accesses("memoryBarrierBuffer(); barrier()"), false);
}

#[test]
fn order_passes_from_one_barrier_through_another() {
    check(
        1,
        "layout(binding = 0) coherent buffer B { uint v[]; };
        void main() {
            if (i == 1) v[0] = 7;
            subgroupBarrier();
            if (i == 0) memoryBarrierBuffer();
            barrier();
            v[1 + i] = v[0];
        }",
    );
}

#[test]
fn atomics_race_only_with_plain_accesses_and_beyond_their_scope() {
    let program =
        |body| format!("layout(binding = 0) coherent buffer B {{ uint v[]; }};\nvoid main() {{\n{body}\n}}");
    check(3, &program("atomicAdd(v[0], 1); atomicMax(v[0], i); atomicCompSwap(v[0], 3, 4);"));
    check(1, &program("atomicAdd(v[0], 1, gl_ScopeWorkgroup, 0, 0);"));
    check(2, &program("atomicAdd(v[0], 1, gl_ScopeWorkgroup, 0, 0); // data-race"));
    check(1, &program("atomicAdd(v[0], 1); // data-race\nv[1 + i] = v[0]; // data-race"));
    check(1, &program("atomicCompSwap(v[0], 12345, 1);\nv[1 + i] = v[0];"));
}

#[test]
fn a_look_back_scan_is_clean_only_with_its_release_and_its_acquire() {
    let scan = |publish: &str, wait: &str, mark: &str| {
        format!(
            "layout(binding = 0) coherent buffer Flags {{ uint flags[]; }};
            layout(binding = 1) coherent buffer Sums {{ uint sums[]; }};
            shared uint before;
            void main() {{
                if (i == 0) {{
                    uint total = 0;
                    if (g > 0) {{ {wait} }}
                    for (uint n = 0; n < g; n++) total += sums[n]; {mark}
                    sums[g] = total + 1000; {mark}
                    {publish}
                    before = total;
                }}
                barrier();
                sums[64 + gl_GlobalInvocationID.x] = before;
            }}"
        )
    };
    let release = "atomicStore(flags[g], 5000u, gl_ScopeDevice, BUFFERS, gl_SemanticsRelease);";
    let acquire = "while (atomicLoad(flags[g - 1], gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire) != 5000) {}";
    let (store, poll) = ("atomicExchange(flags[g], 5000);", "while (atomicOr(flags[g - 1], 0) != 5000) {}");
    check(20, &scan(release, acquire, ""));
    check(
        20,
        &scan(&format!("memoryBarrierBuffer(); {store}"), &format!("{poll} memoryBarrierBuffer();"), ""),
    );
    check(3, &scan(store, acquire, "// data-race"));
    check(3, &scan(release, poll, "// data-race"));
    check(3, &scan(&format!("groupMemoryBarrier(); {store}"), acquire, "// data-race"));
}

#[test]
fn the_last_workgroup_may_read_what_all_the_others_released() {
    let text = "layout(binding = 0) coherent buffer B { uint counter; uint total; uint parts[]; };
        shared bool is_last;
        void main() {
            parts[gl_GlobalInvocationID.x] = i;
            memoryBarrierBuffer();
            barrier();
            if (i == 0) { memoryBarrierBuffer(); is_last = atomicAdd(counter, 1) == gl_NumWorkGroups.x - 1; memoryBarrierBuffer(); }
            barrier();
            if (is_last) for (uint n = 0; n < gl_NumWorkGroups.x; n++) atomicAdd(total, parts[32 * n + i]);
        }";
    let printed = compute(text).run("run a.comp --groups 200 --check --print total").success();
    assert_eq!(printed, format!("total = {}\n", 200 * (0..32).sum::<u32>()));
}

#[test]
fn neighbouring_bytes_and_components_do_not_race() {
    check(
        2,
        "layout(binding = 0) buffer B { uint8_t bytes[64]; vec4 colours[]; };
        void main() {
            bytes[gl_GlobalInvocationID.x] = uint8_t(i);
            if (i % 2 == 0) colours[g * 16 + i / 2].xz = vec2(i); else colours[g * 16 + i / 2].yw = vec2(i);
        }",
    );
    check(
        1,
        "layout(binding = 0) buffer B { uint8_t bytes[]; };
        layout(binding = 0) buffer Words { uint words[]; };
        void main() {
            if (i == 0) words[0] = 77777; // data-race
            if (i == 1) bytes[3] = uint8_t(9); // data-race
            if (i == 2) bytes[4] = uint8_t(9);
        }",
    );
}

#[test]
fn an_unwritten_value_is_a_fault_only_when_it_decides_something() {
    check(
        1,
        "layout(binding = 0) buffer B { uint v[]; };
        struct Pair { uint a; uint b; };
        shared uint tile[32];
        void main() {
            Pair p; p.a = 1;
            Pair q = p; // uninitialised
            v[i] = q.a + (i > 100 ? q.b : 0) + (tile[i] & 0);
            v[i] = q.b; // uninitialised
        }",
    );
    for body in [
        "if (tile[i] > 3) v[i] = 0; // uninitialised",
        "uint x = v[never]; // uninitialised",
        "uint x = 1; set(x); v[i] = x; // uninitialised",
        "v[i] = half_done(i); // uninitialised",
        "v[i] = atomicAdd(tile[0], 1); // uninitialised",
        "for (int n = 0; n < 2; n++) { uint x; if (n == 0) x = 1; v[i] = x; } // uninitialised",
    ] {
        let helpers =
            "uint half_done(uint x) { if (x > 100) return 1; } void set(out uint x) { if (i > 100) x = 1; }";
        check(
            1,
            &format!(
                "layout(binding = 0) buffer B {{ uint v[]; }}; shared uint tile[32]; uint never; {helpers}\nvoid main() {{\n{body}\n}}"
            ),
        );
    }
}

#[test]
fn a_fragment_shader_is_checked_without_a_picture() {
    let text = "#version 450
        layout(binding = 0) buffer B { uint count; };
        layout(location = 0) out vec4 colour;
        void main() {
            float unset;
            colour.rg = vec2(1);
            count++; // data-race
            colour.b = unset; // uninitialised
        }";
    check_file(&Sandbox::with(&[("a.frag", text)]), text, "a.frag --size 8x8");
}

#[test]
fn reports_name_the_element_both_invocations_and_the_remedy() {
    let sandbox = compute(
        "struct Pair { int a; vec2 b; };
layout(binding = 0) buffer B { Pair pairs[]; } data;
layout(binding = 1, rgba8) uniform image2D picture;
shared float tile[32];
void main() {
    data.pairs[g * 32 + i].b.y = 1;
    barrier();
    float x = data.pairs[g * 32 + (i ^ 8)].b.y;
    tile[i + 1] = x;
    x = imageLoad(picture, ivec2(int(i) - 1, 0)).x;
    data.pairs[0].a = 4;
    if (i > 29) return;
    barrier();
}",
    );
    let reports: Vec<Value> =
        serde_json::from_str(&sandbox.run("run a.comp --check --groups 2 --message-format json").out)
            .unwrap();
    let lines = reports
        .iter()
        .map(|it| format!("{} {}: {} {}\n", it["line"], it["severity"], it["message"], it["notes"]));
    expect![[r#"
        13 "warning": "this barrier is under divergent control flow" ["every invocation of the workgroup has to reach it, or the device may hang"]
        9 "error": "`tile[32]` is out of range" ["`tile` has 32 elements","first in invocation (31, 0, 0) of workgroup (0, 0, 0)","it happens 2 times"]
        13 "error": "only 30 of the workgroup's 32 invocations reach this barrier, as the others have returned" ["invocation (30, 0, 0) of workgroup (0, 0, 0) does not","it happens 2 times"]
        8 "error": "data race on `data.pairs[8].b.y`" ["invocation (0, 0, 0) of workgroup (0, 0, 0) reads it, and invocation (8, 0, 0) of workgroup (0, 0, 0) writes it","`memoryBarrierBuffer(); barrier();` between the two would order them","for a barrier to pass the write on, the buffer has to be `coherent` too","it happens 64 times"]
        10 "error": "texel (-1, 0) of `picture` is out of range" ["first in invocation (0, 0, 0) of workgroup (0, 0, 0)","it happens 2 times"]
        11 "warning": "several invocations write the same value to `data.pairs[0].a`, in no order" ["invocation (1, 0, 0) of workgroup (0, 0, 0) writes it, and invocation (0, 0, 0) of workgroup (0, 0, 0) writes it","let only one invocation write each element, or use an atomic operation","it happens 63 times"]
    "#]].assert_eq(&lines.collect::<String>());
}

#[test]
fn a_fault_is_allowed_by_its_own_code_alone() {
    let racy = |comment| compute(&format!("shared uint x = {{}};\nvoid main() {{\nx = i; {comment}\n}}"));
    racy("").run("run a.comp --check --allow warnings").failure(1);
    racy("").run("run a.comp --check --allow data-race").success();
    racy("// lanescope: allow(data-race)").run("run a.comp --check").success();
}
