mod stages;
mod stepping;

use expect_test::{Expect, expect};
use lanescope_ir::text::parse;
use lanescope_ir::{ImageFormat, validate};
use lanescope_resources::{
    Binding, Dispatch, Filter, Image, Resources, Sampler, Stop, TexelFormat, Wrap, print_block,
};

use crate::interpret;

const OUT: Binding = Binding { set: 0, binding: 0, element: 0 };

/// A compute shader of eight invocations. `body` has `%id`, and `%out` to store a word to.
fn shader(declarations: &str, body: &str) -> String {
    format!(
        "block Out {{ words: [i32, stride 4] [Offset(0)] }}
        storage @out: Out [Binding(0), DescriptorSet(0)]
        entry comp main = main {{ workgroup_size 8, 1, 1 }}
        {declarations}
        fn main() {{
          %id: i32 = load_system_value<LocalInvocationIndex>
          %words: &storage [i32, stride 4] = deref_member @out, .words
          %out: &storage i32 = deref_index %words, %id
          {body}
          return
        }}"
    )
}

fn words(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
}

/// Runs it in subgroups of four.
fn outcome(declarations: &str, body: &str, mut resources: Resources) -> String {
    let text = shader(declarations, body);
    let line = |at: lanescope_source::Span| text[at.start as usize..].lines().next().unwrap();
    let module = parse(&text).unwrap_or_else(|fault| panic!("{} at {}", fault.message, line(fault.at)));
    validate(&module).unwrap();
    resources.buffers.insert(OUT, vec![0; 32]);
    let dispatch = Dispatch { subgroup_size: 4, max_steps: 10_000, ..Dispatch::default() };
    let outcome = interpret(&module, &module.entry_points[0], dispatch, &mut resources, &mut |_| {});
    let mut report = format!("{:?}", words(&resources.buffers[&OUT]));
    let fault = match outcome.result {
        Err(Stop::Unbound(message)) => return message,
        Err(Stop::Fault(fault) | Stop::OutOfSteps(fault)) => Some(fault),
        Ok(()) => None,
    };
    for found in outcome.warnings.into_iter().chain(fault) {
        report += &format!(
            "\n{:?} at `{}`: {}; {}",
            found.severity,
            line(found.at),
            found.message,
            found.notes.join("; ")
        );
    }
    report
}

fn check(declarations: &str, body: &str, expected: Expect) {
    expected.assert_eq(&outcome(declarations, body, Resources::default()));
}

#[test]
fn lanes_leave_a_loop_at_their_own_turns() {
    let body = "
        %sum: i32 = loop (%turn: i32 = 0, %a: i32 = 0, %b: i32 = 100) {
          %done: bool = uge %turn, %id
          if %done { break %a }
          %active: i32 = reduce<iadd> 1
          %more: i32 = iadd %a, %active
          continue %more
        } continue (%passed: i32) {
          %next: i32 = iadd %turn, 1
          repeat %next, %b, %passed
        }
        store_deref %out, %sum";
    check("", body, expect!["[0, 100, 3, 102, 8, 108, 11, 110]"]);
}

#[test]
fn lanes_that_fall_through_join_those_that_enter() {
    let body = "
        %case: i32 = iand %id, 3
        %seen: i32 = switch %case, 0 {
          case 0 (%p: i32) { fallthrough 10 }
          case 1 (%q: i32) {
            %count: i32 = reduce<iadd> 1
            %r: i32 = iadd %q, %count
            break %r
          }
          case default (%s: i32) { break -1 }
        }
        store_deref %out, %seen";
    check("", body, expect!["[12, 2, -1, -1, 12, 2, -1, -1]"]);
}

#[test]
fn a_call_returns_from_anywhere_and_writes_through_pointers() {
    let callee = "fn halve(%n: i32, %odd: &function i32) -> i32 {
          %bit: i32 = iand %n, 1
          %is: bool = ine %bit, 0
          if %is {
            store_deref %odd, 100
            return 0
          }
          %half: i32 = ushr %n, 1
          return %half
        }";
    let body = "
        %flag: &function i32 = variable
        store_deref %flag, 0
        %half: i32 = call halve(%id, %flag)
        %seen: i32 = load_deref %flag
        %both: i32 = iadd %half, %seen
        store_deref %out, %both";
    check(callee, body, expect!["[0, 100, 1, 100, 2, 100, 3, 100]"]);
}

#[test]
fn a_barrier_needs_every_invocation_that_is_still_running() {
    let wait = "barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>";
    let count = "%old: i32 = atomic<iadd, Workgroup> @count, %id";
    let read = "%total: i32 = load_deref @count\nstore_deref %out, %total";
    let (shared, low) = ("shared @count: i32", "%low: bool = ult %id, 5");
    check(shared, &format!("{count}\n{wait}\n{read}"), expect!["[28, 28, 28, 28, 28, 28, 28, 28]"]);
    check(
        shared,
        &format!("{low}\nif %low {{\n{wait}\n}}"),
        expect![[r#"
        [0, 0, 0, 0, 0, 0, 0, 0]
        Error at `barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>`: only 5 of the workgroup's 8 invocations reach this barrier; invocation (5, 0, 0) of workgroup (0, 0, 0) does not"#]],
    );
    check(
        shared,
        &format!("{low}\nif %low {{ return }}\n{count}\n{wait}\n{read}"),
        expect![[r#"
        [0, 0, 0, 0, 0, 18, 18, 18]
        Warning at `barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>`: only 3 of the workgroup's 8 invocations reach this barrier, as the others have returned; invocation (0, 0, 0) of workgroup (0, 0, 0) does not"#]],
    );
}

#[test]
fn subgroups_have_to_meet_at_one_instance_of_a_barrier() {
    let wait = "barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>";
    let first = "%first: bool = ult %id, 4";
    // The second subgroup ends before the first goes on, though in the program's order it returns later.
    check(
        "",
        &format!("{first}\nif %first {{\n{wait}\n}}"),
        expect![[r#"
        [0, 0, 0, 0, 0, 0, 0, 0]
        Error at `barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>`: only 4 of the workgroup's 8 invocations reach this barrier; invocation (4, 0, 0) of workgroup (0, 0, 0) does not"#]],
    );
    check(
        "",
        &format!("{first}\nif %first {{}} else {{ return }}\n{wait}"),
        expect![[r#"
        [0, 0, 0, 0, 0, 0, 0, 0]
        Warning at `barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>`: only 4 of the workgroup's 8 invocations reach this barrier, as the others have returned; invocation (4, 0, 0) of workgroup (0, 0, 0) does not"#]],
    );
    let own_turn = format!(
        "%own: i32 = load_system_value<SubgroupId>
        loop (%turn: i32 = 0) {{
          %is_own: bool = ieq %turn, %own
          if %is_own {{
            {wait}
            break
          }}
          %next: i32 = iadd %turn, 1
          continue %next
        }}"
    );
    check(
        "",
        &own_turn,
        expect![[r#"
        [0, 0, 0, 0, 0, 0, 0, 0]
        Error at `barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>`: only 4 of the workgroup's 8 invocations reach this barrier; invocation (4, 0, 0) of workgroup (0, 0, 0) does not"#]],
    );
}

#[test]
fn an_inactive_lane_is_reported_only_if_its_value_has_an_effect() {
    let read = "%below: i32 = shuffle_up %id, 1";
    let guarded = "%lane: i32 = load_system_value<SubgroupLocalInvocationId>
        %exists: bool = ine %lane, 0
        %value: i32 = bcsel %exists, %below, -1
        store_deref %out, %value";
    check("", &format!("{read}\n{guarded}"), expect!["[-1, 0, 1, 2, -1, 4, 5, 6]"]);
    let through_memory = "store_deref @kept, %below
        %loaded: i32 = load_deref @kept
        %value: i32 = iadd %loaded, 1
        store_deref %out, %value";
    check(
        "private @kept: i32",
        &format!("{read}\n{through_memory}"),
        expect![[r#"
            [1, 1, 2, 3, 1, 5, 6, 7]
            Warning at `%below: i32 = shuffle_up %id, 1`: this reads an inactive lane, and the undefined result is used; lane 0 read a lane outside its subgroup of 4; first in invocation (0, 0, 0) of workgroup (0, 0, 0); it happens 2 times"#]],
    );
}

#[test]
fn an_endless_loop_stops_at_the_limit() {
    check(
        "",
        "loop {\ncontinue\n}",
        expect![[r#"
        [0, 0, 0, 0, 0, 0, 0, 0]
        Error at `loop {`: the shader was still running in this loop after 10000 steps; in invocation (0, 0, 0) of workgroup (0, 0, 0)"#]],
    );
}

#[test]
fn an_index_out_of_range_reaches_nothing_else() {
    let body = "
        %before: i32 = isub %id, 2
        %element: &private i32 = deref_index @table, %before
        %value: i32 = load_deref %element
        store_deref %out, %value
        %far: &storage i32 = deref_index %words, -1
        store_deref %far, 9";
    check(
        "private @table: [i32; 3] = (5, 6, 7)",
        body,
        expect![[r#"
            [0, 0, 5, 6, 7, 0, 0, 0]
            Warning at `%value: i32 = load_deref %element`: `table[-2]` is out of range; `table` has 3 elements; first in invocation (0, 0, 0) of workgroup (0, 0, 0); it happens 5 times"#]],
    );
}

#[test]
fn a_matrix_lies_as_its_member_says() {
    let block = "block In { m: mat2x3<f32> [Offset(4), RowMajor, MatrixStride(8)], rest: [s32, stride 4] [Offset(28)] }
        storage @in: [In; 2] [Binding(1), DescriptorSet(0)]";
    let body = "
        %block: &storage In = deref_index @in, 1
        %matrix: &storage mat2x3<f32> = deref_member %block, .m
        %column: &storage f32x3 = deref_index %matrix, 1
        %loaded: f32x3 = load_deref %column
        %cell: f32 = extract_dynamic %loaded, %id
        %whole: i32 = f2i %cell
        %length: i32 = array_length %block
        %both: i32 = imul %whole, %length
        store_deref %out, %both";
    expect!["the shader uses the buffer `In` at 0.1, and none is given"].assert_eq(&outcome(
        block,
        body,
        Resources::default(),
    ));
    let floats = (0..7).flat_map(|n| (n as f32).to_le_bytes());
    let bytes: Vec<_> = floats.chain([-1i32, 2].into_iter().flat_map(i32::to_le_bytes)).chain([0]).collect();
    let buffers = [(Binding { set: 0, binding: 1, element: 1 }, bytes.clone())].into();
    expect!["[4, 8, 12, 0, 0, 0, 0, 0]"].assert_eq(&outcome(
        block,
        body,
        Resources { buffers, ..Resources::default() },
    ));

    let module =
        parse(&format!("{block}\nfn f() {{\n%0: &storage In = deref_index @in, 0\nreturn\n}}")).unwrap();
    let ty = module.functions[0].used_globals().next().unwrap().ty.without_arrays();
    expect![[r#"
        m = ((1.0, 3.0, 5.0), (2.0, 4.0, 6.0))
        rest[0] = -1
        rest[1] = 2
    "#]]
    .assert_eq(&print_block(ty, &bytes));
}

#[test]
fn a_sampler_filters_and_wraps() {
    let body = "
        %t: sampled<f32, 1d> = load_deref @ramp
        %f: f32 = u2f %id
        %u: f32 = fmul %f, 0.25
        %texel: f32x4 = tex_sample<lod> %t, %u, 0.0
        %red: f32 = extract %texel, .x
        %whole: i32 = f2i %red
        store_deref %out, %whole";
    let sample = |filter, wrap| {
        let (binding, format) = (Binding::new(0, 1), TexelFormat::new(ImageFormat::R32f).unwrap());
        let image = Image::new(format, [2, 1, 1], [10f32, 30.0].map(f32::to_le_bytes).concat());
        let (images, samplers) = ([(binding, image)].into(), [(binding, Sampler::new(filter, wrap))].into());
        outcome(
            "handle @ramp: sampled<f32, 1d> [Binding(1), DescriptorSet(0)]",
            body,
            Resources { images, samplers, ..Resources::default() },
        )
    };
    assert_eq!(sample(Filter::Linear, Wrap::Repeat), "[20, 10, 20, 30, 20, 10, 20, 30]");
    assert_eq!(sample(Filter::Linear, Wrap::Border), "[5, 10, 20, 30, 15, 0, 0, 0]");
    assert_eq!(sample(Filter::Nearest, Wrap::Mirror), "[10, 10, 30, 30, 30, 30, 10, 10]");
    assert_eq!(sample(Filter::Nearest, Wrap::Clamp), "[10, 10, 30, 30, 30, 30, 30, 30]");
}
