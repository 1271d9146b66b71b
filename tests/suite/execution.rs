//! Our SPIR-V on a real Vulkan driver.

use lanescope_testing::{Sandbox, in_repository, tools, vulkan};

#[test]
#[ignore = "needs a Vulkan driver and spirv-val"]
fn the_prefix_sum_example_adds_up_under_every_profile() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.comp", std::fs::read(in_repository("docs/examples/prefix_sum.comp")).unwrap());
    let values: Vec<u32> = (0..128).map(|n| n * n % 37).collect();
    let sums = (0..128).map(|n| values[n / 64 * 64..=n].iter().sum::<u32>());
    let expected: Vec<u8> = sums.flat_map(u32::to_le_bytes).collect();
    for options in
        ["-O0", "-O", "--profile portable", "--profile portable -O0", "--profile turnip", "--profile intel"]
    {
        sandbox
            .run(&format!("build a.comp -o a.spv {options} --subgroup-size {}", vulkan::subgroup_size()))
            .success();
        tools::validate(&sandbox, "a.spv", "vulkan1.3").unwrap();
        let mut buffers = [values.iter().flat_map(|value| value.to_le_bytes()).collect(), vec![0; 512]];
        vulkan::dispatch(&sandbox.read("a.spv"), [2, 1, 1], &mut buffers);
        assert_eq!(buffers[1], expected, "{options}");
    }
}
