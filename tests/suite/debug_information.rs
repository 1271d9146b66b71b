//! What `-g` and `-gVS` put in SPIR-V and in object files.

use lanescope_testing::generator::program;
use lanescope_testing::{Sandbox, in_repository, tools};

const MAIN: &str = "#version 450
#include \"../lib/twice.glsl\"
layout(binding = 0) buffer Data { float values[]; };
void main() { values[0] = twice(values[1]); } // déjà
";

fn has(module: &[u8], text: &str) -> bool {
    module.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn outputs_are_the_same_in_any_folder_and_name_files_as_they_were_given() {
    for flags in ["-g", "-gVS", "-g --target x86-64", "-g --target ptx"] {
        let [one, other] = [(); 2].map(|()| {
            let sandbox = Sandbox::with(&[
                ("src/a.comp", MAIN),
                ("lib/twice.glsl", "float twice(float x) { return x + x; }"),
            ]);
            sandbox.run(&format!("build src/a.comp {flags} -o out")).success();
            sandbox.read("out")
        });
        assert!(one == other && has(&one, "src/a.comp") && has(&one, "lib/twice.glsl"), "{flags}");
        assert_eq!(has(&one, MAIN) && has(&one, "return x + x;"), !flags.contains("target"), "{flags}");
    }
}

#[test]
#[ignore = "needs spirv-val and spirv-dis"]
fn a_source_that_is_longer_than_an_instruction_is_embedded_whole() {
    let source =
        format!("#version 450\n{}void main() {{}}\n", format!("// {}\n", "é".repeat(50)).repeat(6000));
    let sandbox = Sandbox::with(&[("a.comp", &source)]);
    for flags in ["-g", "-gVS"] {
        sandbox.run(&format!("build a.comp {flags} -o a.spv")).success();
        tools::validate(&sandbox, "a.spv", "vulkan1.0").unwrap();
        assert_eq!(sandbox.run_program("spirv-dis", ["a.spv"]).success().matches('é').count(), 50 * 6000);
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn full_information_is_valid_for_random_programs() {
    let sandbox = Sandbox::with(&[]);
    for seed in 0..12 {
        sandbox.write("a.comp", program(seed).source);
        for flags in ["", "-O"] {
            sandbox.run(&format!("build a.comp -gVS {flags} -o a.spv")).success();
            tools::validate(&sandbox, "a.spv", "vulkan1.3")
                .unwrap_or_else(|fault| panic!("{seed} {flags}: {fault}"));
        }
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_shaders_line() {
    let sandbox = Sandbox::with(&[]);
    for name in ["prefix_sum.comp", "prefix_sum.c"] {
        sandbox.write(name, std::fs::read(in_repository(&format!("docs/examples/{name}"))).unwrap());
    }
    sandbox.run("build prefix_sum.comp -g -O0 --target cpu -o prefix_sum.comp.o").success();
    sandbox.run_program("cc", "prefix_sum.c prefix_sum.comp.o -lm -o host".split(' ')).success();
    let source = String::from_utf8(sandbox.read("prefix_sum.comp")).unwrap();
    let (number, line) =
        (1..).zip(source.lines()).find(|(_, line)| line.contains("subgroupInclusiveAdd")).unwrap();
    let commands =
        ["-batch", "-ex", &format!("break prefix_sum.comp:{number}"), "-ex", "run", "-ex", "next", "host"];
    let printed = sandbox.run_program("gdb", commands).success();
    let shown: Vec<_> =
        printed.lines().filter_map(|it| Some((it.split_once('\t')?.0.parse::<usize>().ok()?, it))).collect();
    assert!(
        matches!(shown[..], [(at, text), (next, _)] if at == number && text.ends_with(line) && next != number),
        "{printed}"
    );
}
