//! Counts how often a run reaches each place in the source, for the weights of the `cost` view.

use lanescope_driver::Error;
use lanescope_driver::view::Frequencies;
use rustc_hash::FxHashMap;

use crate::Launch;

/// Of a run with more lanes than this, only some workgroups or quads are counted, and stand for the rest.
const MAX_LANES: u64 = 1 << 14;

impl Launch<'_> {
    pub fn frequencies(&self) -> Result<Frequencies, Error> {
        let (mut machine, mut counts) = (self.machine(), FxHashMap::<_, (f64, f64)>::default());
        let [across, down, deep] = machine.workgroups().map(u64::from);
        let all = (across * down).saturating_mul(deep);
        let sampled = all.min((MAX_LANES / machine.lanes() as u64).max(1));
        let (stride, mut random) = (all as f64 / sampled as f64, fastrand::Rng::with_seed(0));
        for sample in 0..sampled {
            // One from each stretch, at random, so that no pattern in a picture lines up with them.
            let index = if sampled == all {
                sample
            } else {
                (((sample as f64 + random.f64()) * stride) as u64).min(all - 1)
            };
            let workgroup =
                [index % across, index / across % down, index / across / down].map(|it| it as u32);
            if sampled < all {
                machine = self.machine();
                machine.start_workgroup(workgroup);
            }
            while !machine.has_ended() && machine.workgroup() == workgroup {
                let (subgroup, stack) = (machine.subgroup(), machine.call_stack(machine.subgroup()));
                if let Some(next) = stack.first() {
                    let place = (next.inst, stack.iter().map(|at| at.loc().span).collect::<Vec<_>>());
                    let (runs, lanes) = counts.entry(place).or_default();
                    (*runs, *lanes) =
                        (*runs + stride, *lanes + stride * machine.active_lanes(subgroup).count() as f64);
                }
                machine.step(&mut ()).map_err(|stop| self.error(stop))?;
            }
        }
        Ok(Frequencies::new(
            machine.subgroup_width(),
            counts.into_iter().map(|((_, spans), counts)| (spans, counts)),
        ))
    }
}
