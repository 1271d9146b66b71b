use expect_test::expect;
use lanescope_ir::{Module, TargetEnv};

use super::{compute, written};
use crate::{Options, write};

fn error(module: &Module, env: Option<TargetEnv>) -> String {
    let error = write(module, &Options { env, ..Options::default() }).unwrap_err();
    [error.message].into_iter().chain(error.notes).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_version_is_the_lowest_that_serves() {
    let minor = |body| written(&compute(body), None).words[1] >> 8 & 0xff;
    assert_eq!(minor(""), 0);
    assert_eq!(minor("%0: i32 = load_system_value<SubgroupSize>"), 3);
    assert_eq!(minor("%0: i32 = load_deref %u\n %1: i32 = broadcast %0, 1"), 3);
    assert_eq!(minor("%0: i32 = load_deref %u\n %1: i32 = broadcast %0, %0"), 5);
}

#[test]
fn an_old_environment_is_named() {
    let module = compute("%0: i32 = load_deref %u\n %1: i32 = quad_broadcast %0, %0");
    expect![[r#"
        a broadcast from a lane that is not a constant needs SPIR-V 1.5, which `vulkan1.1` does not take
        `subgroupShuffle` takes any index
        the first target environment that takes it is `vulkan1.2`"#]]
    .assert_eq(&error(&module, Some(TargetEnv::Vulkan(1))));
    expect![[r#"
        a subgroup operation needs SPIR-V 1.3, which `vulkan1.0` does not take
        the first target environment that takes it is `vulkan1.1`"#]]
    .assert_eq(&error(&compute("%0: bool = elect"), Some(TargetEnv::Vulkan(0))));
}

#[test]
fn a_jump_out_of_two_loops_is_refused() {
    let module = compute("loop ^outer {\n loop {\n break ^outer\n }\n break\n }");
    expect!["internal error: SPIR-V cannot express this `break`"].assert_eq(&error(&module, None));
}

#[test]
fn an_instruction_has_a_longest_length() {
    let parts = vec!["1"; 70_000].join(", ");
    let module =
        compute(&format!("%0: &function [i32; 70000] = variable\n store_deref %0, [i32; 70000]({parts})"));
    expect![[r#"
        an instruction passes SPIR-V's limit of 65535 words
        a constant array takes a word for each element"#]]
    .assert_eq(&error(&module, None));
}
