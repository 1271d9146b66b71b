//! Pausing, cloning and resuming, and what observers are told.

use expect_test::expect;
use lanescope_ir::text::parse;
use lanescope_ir::{MemoryOrder, Scope};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::Span;

use super::{OUT, shader, words};
use crate::{AccessKind, Control, Machine, MemoryAccess, Observer, Origin, Status};

const HELPERS: &str = "shared @ring: [i32; 8]
    fn next_of(%n: i32) -> i32 {
      %more: i32 = iadd %n, 1
      %next: i32 = iand %more, 7
      return %next
    }";

/// Each invocation adds up what its neighbour has, over as many turns as its own number.
const RING: &str = "%own: &shared i32 = deref_index @ring, %id
    store_deref %own, %id
    barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>
    %neighbour: i32 = call next_of(%id)
    %other: &shared i32 = deref_index @ring, %neighbour
    loop (%turn: i32 = 0) {
      %done: bool = uge %turn, %id
      if %done { break }
      %seen: i32 = load_deref %other
      %old: i32 = atomic<iadd, Device> %out, %seen
      %next: i32 = iadd %turn, 1
      continue %next
    }";

fn given() -> Resources {
    Resources { buffers: [(OUT, vec![0; 32])].into(), ..Resources::default() }
}

fn start_with(text: &str, dispatch: Dispatch) -> Machine {
    let module = parse(text).unwrap();
    Machine::new(&module, &module.entry_points[0], Dispatch { subgroup_size: 4, ..dispatch }, &given())
        .unwrap()
}

fn start(text: &str, workgroups: u32) -> Machine {
    start_with(text, Dispatch { groups: [workgroups, 1, 1], ..Dispatch::default() })
}

fn output(machine: &Machine) -> Vec<i32> {
    let mut resources = given();
    machine.copy_results_to(&mut resources);
    words(&resources.buffers[&OUT])
}

/// The first words of each instruction on the current subgroup's call stack.
fn place(machine: &Machine, text: &str) -> Vec<String> {
    let word = |start: u32| text[start as usize..].split([':', '<', ' ', '\n']).next().unwrap().to_owned();
    machine.call_stack(machine.subgroup()).iter().map(|at| word(at.loc().span.start)).collect()
}

#[test]
fn a_clone_from_any_step_replays_the_run_and_leaves_the_original_alone() {
    let mut machine = start(&shader(HELPERS, RING), 2);
    let (mut snapshots, mut history) = (Vec::new(), Vec::new());
    loop {
        snapshots.push(machine.clone());
        history.push(output(&machine));
        if machine.step(&mut ()) == Ok(Status::Finished) {
            break;
        }
    }
    assert_eq!(output(&machine), [0, 4, 12, 24, 40, 60, 84, 0]);
    for (snapshot, earlier) in snapshots.iter_mut().zip(history) {
        assert_eq!(output(snapshot), earlier);
        assert_eq!(snapshot.run(&mut ()), Ok(Status::Finished));
        assert_eq!((snapshot.time(), output(snapshot)), (machine.time(), output(&machine)));
    }
    assert_eq!(machine.step(&mut ()), Ok(Status::Finished));
}

#[test]
fn a_pause_comes_before_its_statement_and_only_once() {
    struct Breakpoint<'a>(&'a str);

    impl Observer for Breakpoint<'_> {
        fn statement(&mut self, machine: &Machine) -> Control {
            if ["%more", "%old"].contains(&&*place(machine, self.0)[0]) {
                Control::Pause
            } else {
                Control::Continue
            }
        }
    }

    let text = shader(HELPERS, RING);
    let (mut machine, mut stops) = (start(&text, 1), String::new());
    while machine.run(&mut Breakpoint(&text)) == Ok(Status::Paused) {
        let (subgroup, stack) = (machine.subgroup(), machine.call_stack(machine.subgroup()));
        let (function, inst) = (stack[0].function, stack[0].inst);
        let operand = function[inst].args[usize::from(stack.len() == 1)];
        let values: Vec<_> = machine
            .active_lanes(subgroup)
            .map(|lane| (lane, machine.value(function, operand, lane)[0].bits))
            .collect();
        stops += &format!("{:?} {values:?} {:?}\n", place(&machine, &text), output(&machine));
    }
    expect![[r#"
        ["%more", "%neighbour"] [(0, 0), (1, 1), (2, 2), (3, 3)] [0, 0, 0, 0, 0, 0, 0, 0]
        ["%old"] [(1, 2), (2, 3), (3, 4)] [0, 0, 0, 0, 0, 0, 0, 0]
        ["%old"] [(2, 3), (3, 4)] [0, 2, 3, 4, 0, 0, 0, 0]
        ["%old"] [(3, 4)] [0, 2, 6, 8, 0, 0, 0, 0]
        ["%more", "%neighbour"] [(4, 4), (5, 5), (6, 6), (7, 7)] [0, 2, 6, 12, 0, 0, 0, 0]
        ["%old"] [(4, 5), (5, 6), (6, 7), (7, 0)] [0, 2, 6, 12, 0, 0, 0, 0]
        ["%old"] [(4, 5), (5, 6), (6, 7), (7, 0)] [0, 2, 6, 12, 5, 6, 7, 0]
        ["%old"] [(4, 5), (5, 6), (6, 7), (7, 0)] [0, 2, 6, 12, 10, 12, 14, 0]
        ["%old"] [(4, 5), (5, 6), (6, 7), (7, 0)] [0, 2, 6, 12, 15, 18, 21, 0]
        ["%old"] [(5, 6), (6, 7), (7, 0)] [0, 2, 6, 12, 20, 24, 28, 0]
        ["%old"] [(6, 7), (7, 0)] [0, 2, 6, 12, 20, 30, 35, 0]
        ["%old"] [(7, 0)] [0, 2, 6, 12, 20, 30, 42, 0]
    "#]]
    .assert_eq(&stops);
}

#[test]
fn a_listed_statement_is_reported_once_each_time_that_it_runs() {
    struct Trace<'a>(&'a str, Vec<String>);

    impl Observer for Trace<'_> {
        fn statement(&mut self, machine: &Machine) -> Control {
            if machine.subgroup() == 0 {
                self.1.push(place(machine, self.0).remove(0));
            }
            Control::Continue
        }
    }

    let text = shader(HELPERS, RING);
    let mut module = parse(&text).unwrap();
    let main = std::sync::Arc::make_mut(&mut module.functions[1]);
    let span_of = |start: &str| {
        let start = text.find(start).unwrap() as u32;
        main.walk().map(|inst| main[inst].loc.span).find(|span| span.start == start).unwrap()
    };
    let statement = |first, last| Span { end: span_of(last).end, ..span_of(first) };
    main.debug.statements = vec![statement("%neighbour:", "%other:"), statement("%seen:", "%old:")];
    let dispatch = Dispatch { subgroup_size: 4, ..Dispatch::default() };
    let mut trace = Trace(&text, Vec::new());
    Machine::new(&module, &module.entry_points[0], dispatch, &given()).unwrap().run(&mut trace).unwrap();
    // The callee lists none, so each of its instructions is one.
    assert_eq!(trace.1, ["%neighbour", "%more", "%next", "return", "%seen", "%seen", "%seen"]);
}

#[test]
fn a_race_checker_is_told_each_access_between_its_barriers() {
    #[derive(Default)]
    struct Log(String);

    impl Observer for Log {
        fn watch(&self) -> crate::Watch {
            crate::Watch::MEMORY
        }

        fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
            let &MemoryAccess { lane, kind, address, size, is_in_range, before, .. } = access;
            if lane % 4 == 3 {
                let kind =
                    if let AccessKind::Atomic(..) = kind { "Atomic".into() } else { format!("{kind:?}") };
                let (origin, offset) = (machine.memory().origin(address), address.offset());
                let origin = if let Origin::Buffer(binding) = origin {
                    binding.to_string()
                } else {
                    format!("{origin:?}")
                };
                self.0 += &format!(
                    "lane {lane}: {kind} {origin}[{offset}; {size}] was {before}, in range: {is_in_range}\n"
                );
            }
            Control::Continue
        }

        fn barrier(&mut self, machine: &Machine, execution: Option<Scope>, _: MemoryOrder) {
            self.0 += &format!("subgroup {} waits for {execution:?}\n", machine.subgroup());
        }

        fn barrier_released(&mut self, _: &Machine) {
            self.0 += "released\n";
        }

        fn workgroup_finished(&mut self, machine: &Machine) {
            self.0 += &format!("{:?} finished\n", machine.workgroup());
        }
    }

    let body = "%own: &shared i32 = deref_index @ring, %id
        store_deref %own, %id
        barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>
        %beyond: i32 = iadd %id, 4
        %other: &shared i32 = deref_index @ring, %beyond
        %seen: i32 = load_deref %other
        %old: i32 = atomic<iadd, Device> %out, %seen";
    let mut log = Log::default();
    assert_eq!(start(&shader(HELPERS, body), 1).run(&mut log), Ok(Status::Finished));
    expect![[r#"
        lane 3: Write Global("ring")[12; 4] was 0, in range: true
        subgroup 0 waits for Some(Workgroup)
        lane 7: Write Global("ring")[28; 4] was 0, in range: true
        subgroup 1 waits for Some(Workgroup)
        released
        lane 3: Read Global("ring")[28; 4] was 7, in range: true
        lane 3: Atomic 0.0[12; 4] was 0, in range: true
        lane 7: Read Null[0; 4] was 0, in range: false
        lane 7: Atomic 0.0[28; 4] was 0, in range: true
        [0, 0, 0] finished
    "#]]
    .assert_eq(&log.0);
}

#[test]
fn a_data_breakpoint_pauses_after_the_write() {
    struct Watch;

    impl Observer for Watch {
        fn watch(&self) -> crate::Watch {
            crate::Watch::MEMORY
        }

        fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
            let place = (machine.memory().origin(access.address), access.address.offset());
            if place == (&Origin::Buffer(OUT), 8) { Control::Pause } else { Control::Continue }
        }
    }

    let (mut machine, mut seen) = (start(&shader(HELPERS, RING), 1), Vec::new());
    while machine.run(&mut Watch) == Ok(Status::Paused) {
        seen.push(output(&machine)[2]);
    }
    assert_eq!(seen, [3, 6]);
}

#[test]
fn a_run_can_start_at_any_workgroup() {
    let body = "%group: i32x3 = load_system_value<WorkgroupId>
        %x: i32 = extract %group, .x
        %old: i32 = atomic<iadd, Device> %out, %x";
    let mut machine = start(&shader("", body), 1000);
    machine.start_workgroup([998, 0, 0]);
    assert_eq!(machine.run(&mut ()), Ok(Status::Finished));
    assert_eq!(output(&machine), [998 + 999; 8]);
}

#[test]
fn a_composite_instruction_is_one_step_for_each_invocation() {
    let text = shader("", "%x: f32 = u2f %id\n%y: f32 = fsmoothstep 0.0, 8.0, %x");
    let run = |max_steps| start_with(&text, Dispatch { max_steps, ..Dispatch::default() }).run(&mut ());
    assert_eq!(run(6 * 8), Ok(Status::Finished));
    assert!(matches!(run(6 * 8 - 1), Err(Stop::OutOfSteps(_))));
}

#[test]
fn a_fault_leaves_the_machine_where_it_happened() {
    let text = shader("", "%is_last: bool = ieq %id, 7\nif %is_last { unreachable }");
    let mut machine = start(&text, 1);
    let fault = machine.run(&mut ()).unwrap_err();
    assert_eq!(place(&machine, &text), ["unreachable"]);
    assert_eq!(machine.active_lanes(machine.subgroup()).collect::<Vec<_>>(), [7]);
    assert_eq!(machine.step(&mut ()), Err(fault));
}

#[test]
fn a_subgroup_that_polls_for_a_later_one_lets_it_run() {
    let body = "loop {
          %is_last: bool = ieq %id, 7
          if %is_last { atomic<store, Workgroup> @flag, 5 }
          %seen: i32 = atomic<load, Workgroup> @flag
          store_deref %out, %seen
          %is_set: bool = ine %seen, 0
          if %is_set { break }
          continue
        }";
    let mut machine = start(&shader("shared @flag: i32", body), 1);
    assert_eq!(machine.run(&mut ()), Ok(Status::Finished));
    assert_eq!(output(&machine), [5; 8]);
}

#[test]
fn shadow_memory_is_within_eight_times_what_is_touched() {
    const WORDS: u32 = 1 << 14;
    // Each word is written once, and then read by two other lanes.
    let text = "block Data { words: [i32, stride 4] [Offset(0)] }
        storage @data: Data [Binding(0), DescriptorSet(0), Coherent]
        entry comp main = main { workgroup_size 64, 1, 1 }
        fn main() {
          %ids: i32x3 = load_system_value<GlobalInvocationId>
          %id: i32 = extract %ids, .0
          %words: &storage [i32, stride 4] = deref_member @data, .words
          %own: &storage i32 = deref_index %words, %id
          store_deref %own, %id
          barrier<wait Workgroup, Workgroup, acquire_release, uniform_memory>
          %one: i32 = ixor %id, 1
          %near: &storage i32 = deref_index %words, %one
          %0: i32 = load_deref %near
          %other: i32 = ixor %id, 32
          %far: &storage i32 = deref_index %words, %other
          %1: i32 = load_deref %far
          return
        }";
    let module = lanescope_ir::text::parse(text).unwrap();
    let mut resources = Resources::default();
    resources.buffers.insert(OUT, vec![0; 4 * WORDS as usize]);
    let dispatch = Dispatch { groups: [WORDS / 64, 1, 1], ..Dispatch::default() };
    let mut machine = Machine::checked(&module, &module.entry_points[0], dispatch, &resources).unwrap();
    let mut checker = crate::Checker::new(&machine, Default::default());
    machine.run_to_end(&mut checker).unwrap();
    assert_eq!(checker.reports(&machine), []);
    let ratio = checker.shadow_bytes() as f64 / f64::from(4 * WORDS);
    assert!((6.0..=8.0).contains(&ratio), "{ratio}");
}
