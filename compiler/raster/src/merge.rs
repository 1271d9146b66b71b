//! What happens to each sample of a fragment: the bounds, stencil and depth tests, and then its colours.

use lanescope_ir::ExecutionMode;

use crate::blend::ColourWriter;
use crate::coverage::lanes;
use crate::framebuffer::{Band, Framebuffer, quantised};
use crate::lower::{Fate, Interface};
use crate::record::{Key, Layout};
use crate::scan::{Fragment, Quads};
use crate::setup::DepthPlane;
use crate::state::State;

#[derive(Clone)]
pub(crate) struct Merger<'a> {
    state: &'a State,
    width: usize,
    /// Of each sample, from its pixel's corner.
    pub offsets: Vec<[f32; 2]>,
    depth_bits: Option<u8>,
    /// What a depth is clamped to, in turn.
    depth_ranges: [[f32; 2]; 2],
    tests_depth: bool,
    tests_bounds: bool,
    tests_stencil: bool,
    /// The tests come before the shader, which asks for that or cannot tell.
    pub tests_early: bool,
    tests_late: bool,
    /// Of the shader's records.
    pub stride: usize,
    fate: Fate,
    /// The slot whose alpha decides the coverage.
    coverage_alpha: Option<usize>,
    second_source: Option<usize>,
    /// For each attachment that the shader writes: its number, and the slot.
    colours: Vec<(usize, usize, ColourWriter)>,
}

impl<'a> Merger<'a> {
    pub(crate) fn new(state: &'a State, shader: Option<&Interface>, target: &Framebuffer) -> Merger<'a> {
        let (none, depth) = (Layout::default(), &state.depth);
        let outputs = shader.map_or(&none, |shader| &shader.outputs);
        let coverage_alpha = outputs.slot(Key::Location(0)).filter(|_| state.alpha_to_coverage);
        let is_early = shader.is_none_or(|shader| {
            shader.has(ExecutionMode::EarlyFragmentTests)
                || !(shader.changes_coverage || shader.has_side_effects || coverage_alpha.is_some())
        });
        let [tests_depth, tests_bounds] =
            [depth.tests, depth.tests_bounds].map(|is_on| is_on && target.depth.is_some());
        let tests_stencil = state.tests_stencil && target.stencil.is_some();
        let has_tests = tests_depth || tests_bounds || tests_stencil;
        let ([near, far], any) =
            (state.viewport.map_or([0.0, 1.0], |it| it.depths), [f32::NEG_INFINITY, f32::INFINITY]);
        let colours = target.colours.iter().enumerate().filter_map(|(number, (location, image))| {
            Some((
                number,
                outputs.slot(Key::Location(*location))?,
                ColourWriter::new(image.format, state.blend),
            ))
        });
        Merger {
            state,
            width: target.size[0] as usize,
            offsets: target.offsets().collect(),
            depth_bits: target.depth.as_ref().and_then(|depth| depth.bits),
            depth_ranges: [
                if depth.clamps { [near.min(far), near.max(far)] } else { any },
                if depth.is_unrestricted { any } else { [0.0, 1.0] },
            ],
            tests_depth,
            tests_bounds,
            tests_stencil,
            tests_early: has_tests && is_early,
            tests_late: has_tests && !is_early,
            stride: outputs.stride(),
            fate: Fate::of(outputs),
            coverage_alpha,
            second_source: outputs.slot(Key::SecondSource),
            colours: colours.collect(),
        }
    }

    /// The number of a pixel's first sample in its band.
    #[inline]
    fn first_sample(&self, first_row: u32, [x, y]: [i32; 2]) -> usize {
        ((y as usize - first_row as usize) * self.width + x as usize) * self.offsets.len()
    }

    /// Gives the samples that pass. `given` is the shader's own depth and stencil reference.
    #[inline]
    pub(crate) fn test(
        &self,
        band: &mut Band<'_>,
        pixel @ [x, y]: [i32; 2],
        samples: u16,
        (depths, is_front): (&DepthPlane, bool),
        given: (Option<f32>, Option<u8>),
    ) -> u16 {
        let first = self.first_sample(band.first_row, pixel);
        each_bit(samples).fold(0, |passed, sample| {
            let [across, down] = self.offsets[sample];
            let depth = given.0.unwrap_or_else(|| depths.at(x as f32 + across, y as f32 + down));
            passed | u16::from(self.test_sample(band, first + sample, depth, is_front, given.1)) << sample
        })
    }

    /// As [`Self::test`] with no branches, for a quad of single samples. It takes only the usual case: a depth test
    /// alone, within the framebuffer.
    #[inline(always)]
    pub(crate) fn test_quad(
        &self,
        band: &mut Band<'_>,
        pixel: [i32; 2],
        covered: [u32; 4],
        depths: [f32; 4],
    ) -> Option<[u32; 4]> {
        if self.tests_bounds || self.tests_stencil || pixel[0] as usize + 1 >= self.width {
            return None;
        }
        let (settings, first) = (&self.state.depth, self.first_sample(band.first_row, pixel));
        let (upper, lower) = band.depths[first..].split_at_mut_checked(self.width)?;
        let [upper, lower] = [upper.first_chunk_mut::<2>()?, lower.first_chunk_mut()?];
        let (old, mut new) =
            ([upper[0], upper[1], lower[0], lower[1]], lanes(|lane| self.clamped(depths[lane])));
        if self.depth_bits.is_some() {
            new = lanes(|lane| quantised(new[lane], self.depth_bits));
        }
        let [less, equal, greater] = [0, 1, 2].map(|bit| settings.compare as u32 >> bit & 1);
        let passes = lanes(|lane| {
            let (new, old) = (new[lane], old[lane]);
            covered[lane]
                & (u32::from(new < old) & less
                    | u32::from(new == old) & equal
                    | u32::from(new > old) & greater)
        });
        if settings.writes {
            let [a, b, c, d] = lanes(|lane| {
                let (new, old) = (new[lane].to_bits(), old[lane].to_bits());
                f32::from_bits(old ^ (old ^ new) & passes[lane].wrapping_neg())
            });
            (*upper, *lower) = ([a, b], [c, d]);
        }
        Some(passes)
    }

    #[inline(always)]
    fn clamped(&self, depth: f32) -> f32 {
        let clamp = |depth: f32, [low, high]: [f32; 2]| {
            let depth = if depth > low { depth } else { low };
            if depth < high { depth } else { high }
        };
        clamp(clamp(depth, self.depth_ranges[0]), self.depth_ranges[1])
    }

    pub(crate) fn may_discard(&self) -> bool {
        self.fate.survives.is_some()
    }

    #[inline]
    fn test_sample(
        &self,
        band: &mut Band<'_>,
        at: usize,
        depth: f32,
        is_front: bool,
        reference: Option<u8>,
    ) -> bool {
        let settings = &self.state.depth;
        if self.tests_bounds && !(settings.bounds[0]..=settings.bounds[1]).contains(&band.depths[at]) {
            return false;
        }
        let depth = quantised(self.clamped(depth), self.depth_bits);
        let mut passes = !self.tests_depth || settings.compare.holds(depth, band.depths[at]);
        if self.tests_stencil {
            let (stencil, old) = (&self.state.stencil[usize::from(!is_front)], band.stencils[at]);
            let reference = reference.unwrap_or(stencil.reference);
            let holds = stencil.compare.holds(reference & stencil.compare_mask, old & stencil.compare_mask);
            let op = match (holds, passes) {
                (false, _) => stencil.fail,
                (true, false) => stencil.depth_fail,
                (true, true) => stencil.pass,
            };
            band.stencils[at] = old & !stencil.write_mask | op.apply(old, reference) & stencil.write_mask;
            passes &= holds;
        }
        if passes && self.tests_depth && settings.writes {
            band.depths[at] = depth;
        }
        passes
    }

    /// Writes a shaded batch, and leaves live only the samples that were written.
    pub(crate) fn merge(&self, band: &mut Band<'_>, quads: &mut Quads) {
        let pixel = |own: &[u32; 4]| {
            [own[Fragment::PIXEL] as u16, (own[Fragment::PIXEL] >> 16) as u16].map(i32::from)
        };
        let records = || quads.invocations.iter().zip(quads.outputs.chunks_exact(self.stride));
        if self.tests_late || self.fate.survives.or(self.fate.mask).or(self.coverage_alpha).is_some() {
            for (live, (own, record)) in quads.live.iter_mut().zip(records()).filter(|(live, _)| **live != 0)
            {
                let word = |slot: Option<usize>| slot.map(|slot| record[slot][0]);
                *live &= if word(self.fate.survives) == Some(0) {
                    0
                } else {
                    word(self.fate.mask).unwrap_or(!0) as u16
                };
                if let Some(slot) = self.coverage_alpha {
                    let count =
                        (f32::from_bits(record[slot][3]).clamp(0.0, 1.0) * self.offsets.len() as f32).round();
                    *live &= ((1u32 << count as u32) - 1) as u16;
                }
                if self.tests_late {
                    let (depths, is_front) = &quads.triangles[own[Fragment::TRIANGLE] as usize];
                    let given = (
                        word(self.fate.depth).map(f32::from_bits),
                        word(self.fate.stencil).map(|it| it as u8),
                    );
                    *live = self.test(band, pixel(own), *live, (depths, *is_front), given);
                }
            }
        }
        for &(attachment, slot, ref writer) in &self.colours {
            let fragments = quads.live.iter().zip(records()).filter(|(live, _)| **live != 0).map(
                |(&live, (own, record))| {
                    let second = record[self.second_source.unwrap_or(slot)];
                    (live, self.first_sample(band.first_row, pixel(own)), record[slot], second)
                },
            );
            let texels = &mut *band.colours[attachment];
            match self.offsets.len() {
                1 => writer.write_all(texels, fragments.map(|(_, at, colour, second)| (at, colour, second))),
                _ => writer.write_all(
                    texels,
                    fragments.flat_map(|(live, at, colour, second)| {
                        each_bit(live).map(move |n| (at + n, colour, second))
                    }),
                ),
            }
        }
    }
}

#[inline]
fn each_bit(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
