use lanescope_ir::Op;

use super::Divergence;
use crate::testing::module;

/// A value must be divergent exactly if its name starts with `d`, and a `barrier` under divergent
/// control exactly if its line ends in `// parted`. `%dc` and `%uc` are conditions.
#[track_caller]
fn check(body: &str) {
    let text = format!(
        "block Data {{ n: i32 [Offset(0)], all: [i32, stride 4] [Offset(4)] }}
        storage @data: Data [Binding(0), DescriptorSet(0)]
        fn f() {{
          %dlane: i32 = load_system_value<SubgroupLocalInvocationId>
          %uat: &storage i32 = deref_member @data, .n
          %un: i32 = load_deref %uat
          %dc: bool = ult %dlane, %un
          %uc: bool = ult 3, %un
          {}
          return
        }}",
        body.replace("barrier", "barrier<wait Workgroup, Workgroup>")
    );
    let module = module(&text);
    let (func, divergence) = (&module.functions[0], Divergence::of(&module.functions[0]));
    for (value, name) in func.values.iter().filter_map(|(value, data)| Some((value, data.name.as_ref()?))) {
        assert_eq!(divergence.is_divergent(value), name.starts_with('d'), "%{name}");
    }
    let barriers = func.walk().filter(|&inst| func[inst].op == Op::Barrier);
    let found: Vec<_> = barriers.map(|inst| divergence.is_under_divergent_control(inst)).collect();
    let lines = body.lines().filter(|line| line.contains("barrier"));
    assert_eq!(found, lines.map(|line| line.ends_with("// parted")).collect::<Vec<_>>());
}

#[test]
fn lanes_meet_again_after_a_branch() {
    check(
        "%dchosen: i32, %usame: i32 = if %dc {
          barrier // parted
          %uinner: i32 = if %uc { yield 1 } else { yield 2 }
          yield %uinner, %un
        } else { yield 3, %un }
        barrier",
    );
}

#[test]
fn a_divergent_break_parts_every_turn_but_leaves_the_counter_uniform() {
    check(
        "%dlast: i32 = loop (%ui: i32 = 0) {
          barrier // parted
          %ddone: bool = uge %ui, %dlane
          if %ddone { break %ui }
          %unext: i32 = iadd %ui, 1
          continue %unext
        }
        barrier",
    );
}

#[test]
fn a_divergent_continue_parts_only_the_rest_of_its_turn() {
    check(
        "%ulast: i32 = loop (%ui: i32 = 0, %dsum: i32 = 0) {
          %udone: bool = uge %ui, %un
          if %udone { break %ui }
          barrier
          if %dc { continue 0 }
          barrier // parted
          continue 1
        } continue (%dadded: i32) {
          barrier
          %unext: i32 = iadd %ui, 1
          repeat %unext, %dadded
        }",
    );
}

#[test]
fn a_uniform_break_after_a_divergent_continue_is_divergent() {
    check(
        "%dlast: i32 = loop (%ui: i32 = 0) {
          barrier // parted
          %unext: i32 = iadd %ui, 1
          if %dc { continue %unext }
          if %uc { break %ui }
          continue %unext
        }",
    );
}

#[test]
fn a_return_parts_all_that_follows_and_a_discard_nothing() {
    check(
        "if %dc { terminate }
        barrier
        if %uc {
          if %dc { return }
          barrier // parted
        } else {
          barrier
        }
        barrier // parted",
    );
}

#[test]
fn lanes_that_left_under_one_outcome_are_not_missed_under_the_other() {
    check(
        "%unot: bool = inot %uc
        if %unot {
          if %dc { return }
        }
        if %uc {
          barrier
        } else {
          barrier // parted
        }",
    );
}

#[test]
fn an_exit_from_an_inner_block_decides_the_outer_result() {
    check(
        "%dresult: i32 = block ^outer {
          block {
            if %dc { break }
            break ^outer 1
          }
          barrier // parted
          break 2
        }
        barrier",
    );
}

#[test]
fn an_exit_late_in_one_turn_parts_the_lanes_at_an_exit_early_in_the_next() {
    check(
        "%dresult: i32 = block ^outer {
          block ^inner {
            loop (%ui: i32 = 0) {
              %udone: bool = uge %ui, %un
              if %udone { break ^outer 1 }
              if %dc { break ^inner }
              %unext: i32 = iadd %ui, 1
              continue %unext
            }
            unreachable
          }
          break 2
        }",
    );
}

#[test]
fn cases_that_are_fallen_into_mix_their_lanes() {
    check(
        "%dresult: i32 = switch %dlane, 0 {
          case 0 (%ua: i32) { fallthrough 1 }
          case default (%db: i32) { break %db }
        }",
    );
}

#[test]
fn a_variable_holds_what_only_some_lanes_stored() {
    check(
        "%uouter: &function i32 = variable
        store_deref %uouter, 0
        if %dc {
          %uinner: &function i32 = variable
          store_deref %uinner, %un
          %uloaded: i32 = load_deref %uinner
          store_deref %uouter, %uloaded
        }
        %dloaded: i32 = load_deref %uouter",
    );
}

#[test]
fn components_and_subgroup_operations_are_told_apart() {
    check(
        "%dpair: i32x2 = construct %dlane, %un
        %dsum: i32x2 = iadd %dpair, (1, 2)
        %uy: i32 = extract %dsum, .y
        %dx: i32 = extract %dsum, .x
        %utotal: i32 = reduce<iadd> %dx
        %dcluster: i32 = reduce<iadd> 1, 4
        %dscan: i32 = inclusive_scan<iadd> 1
        %uread: i32 = shuffle %dx, %un
        %dread: i32 = shuffle %dx, %dlane
        %uall: &storage [i32, stride 4] = deref_member @data, .all
        %down: &storage i32 = deref_index %uall, %dlane
        %dloaded: i32 = load_deref %down
        %dticket: i32 = atomic<iadd, Device> %uat, 1",
    );
}
