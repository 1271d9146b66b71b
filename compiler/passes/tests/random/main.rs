//! Random code must compute the same after a pass as before it.

mod generate;
mod no_integers;
mod subgroups;

use fastrand::Rng;
use lanescope_interpret::interpret;
use lanescope_ir::Module;
use lanescope_ir::text::parse;
use lanescope_passes::lower::subgroups::{Machine, Profile};
use lanescope_passes::pipeline::{Options, run};
use lanescope_resources::{Binding, Dispatch, Resources};

/// `LANESCOPE_CASES` asks for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("LANESCOPE_CASES").map_or(usual, |count| count.parse().unwrap())
}

/// The buffer at 0.0 after a run, and how many warnings there were.
fn outcome(module: &Module, subgroup_size: u32, buffer: &[u8]) -> (Vec<u8>, usize) {
    let mut resources =
        Resources { buffers: [(Binding::default(), buffer.into())].into(), ..Resources::default() };
    let dispatch = Dispatch { subgroup_size, ..Dispatch::default() };
    let outcome = interpret(module, &module.entry_points[0], dispatch, &mut resources, &mut |_| {});
    outcome.result.unwrap();
    (resources.buffers.into_values().next().unwrap(), outcome.warnings.len())
}

#[test]
fn the_pipeline_keeps_the_meaning_and_the_active_lanes() {
    for seed in seeds(12) {
        let (original, mut random) = (parse(&generate::module(seed)).unwrap(), Rng::with_seed(seed));
        let mut word = || [random.u32(..4), random.u32(..)][random.usize(..4) / 3].to_le_bytes();
        let buffers = [(); 3].map(|()| (0..64).flat_map(|_| word()).collect::<Vec<_>>());
        let portable = Machine::new(Profile::built_in().last(), None).unwrap();
        for (optimise, machine) in [(false, Machine::default()), (true, Machine::default()), (true, portable)]
        {
            let mut module = original.clone();
            let options = Options { optimise, machine, structure_for_spirv: true, ..Options::default() };
            run(&mut module, &options).unwrap_or_else(|fault| panic!("seed {seed}: {}", fault.message));
            assert_eq!(parse(&module.to_string()).unwrap().to_string(), module.to_string());
            for buffer in &buffers {
                assert!(
                    outcome(&module, 8, buffer) == outcome(&original, 8, buffer),
                    "seed {seed}, {options:?}"
                );
            }
        }
    }
}
