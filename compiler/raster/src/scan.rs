//! Finding the quads that a band's triangles cover, and shading them in batches.
//!
//! A batch holds the quads of many triangles. They are merged in the order that they were found, so each pixel
//! gets its fragments in the order of the primitives.

use std::sync::Mutex;

use lanescope_resources::Stop;

use crate::coverage::{ACROSS, DOWN, Edge, depths_at, is_small, lanes, quads_over, rows_in, span};
use crate::engine::{Buffers, Invoke};
use crate::framebuffer::Band;
use crate::merge::Merger;
use crate::record::Slot;
use crate::setup::{DepthPlane, SUBPIXELS, Triangle};
use crate::watch::Watch;

/// The words of a fragment invocation's slot.
pub(crate) struct Fragment;

impl Fragment {
    /// x in the low half and y in the high one.
    pub(crate) const PIXEL: usize = 0;
    pub(crate) const TRIANGLE: usize = 1;
    /// The samples that it covers, then the one that it runs for, and whether it is no helper.
    pub(crate) const COVERAGE: usize = 2;
    pub(crate) const DEPTH: usize = 3;
    pub(crate) const SAMPLE_SHIFT: u32 = 16;
    pub(crate) const LIVE_SHIFT: u32 = 31;
}

const MAX_SAMPLES: usize = 16;

/// What a draw's bands share.
pub(crate) struct Rasteriser<'a> {
    pub merger: Merger<'a>,
    /// With none, fragments are only tested.
    pub shader: Option<&'a dyn Invoke>,
    pub vertices: &'a [Slot],
    pub constants: &'a [Slot],
    pub runs_for_each_sample: bool,
    pub sees_tested_coverage: bool,
    pub watch: Option<&'a Mutex<Watch>>,
}

/// Quads that wait to be shaded.
#[derive(Default)]
pub(crate) struct Quads {
    pub invocations: Vec<Slot>,
    /// For each invocation, the samples that it may still write.
    pub live: Vec<u16>,
    pub planes: Vec<Slot>,
    /// For each triangle: its depths, and whether it faces the front.
    pub triangles: Vec<(DepthPlane, bool)>,
    pub outputs: Vec<Slot>,
    /// They are shaded once they have this many invocations.
    limit: usize,
    /// The triangle that is being scanned is the last that they list.
    has_triangle: bool,
}

impl Rasteriser<'_> {
    pub(crate) fn draw<'t>(
        &self,
        band: &mut Band<'_>,
        triangles: impl Iterator<Item = &'t Triangle>,
    ) -> Result<(), Stop> {
        let limit = if self.watch.is_some() { 1 } else { self.shader.map_or(1024, Invoke::batch_size) };
        let mut quads = Quads { limit, ..Quads::default() };
        for triangle in triangles {
            quads.has_triangle = false;
            match self.merger.offsets.len() {
                1 if is_small(triangle) => self.scan_small(triangle, band, &mut quads)?,
                1 => self.scan_rows(triangle, band, &mut quads)?,
                _ => self.scan_samples(triangle, band, &mut quads)?,
            }
        }
        self.shade(band, &mut quads)
    }

    /// Tries every quad within the bounds, which takes no division.
    fn scan_small(&self, triangle: &Triangle, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        let (edges, [first, end], rows) = (Edge::all(triangle), triangle.bounds[0], rows_in(triangle, band));
        let centre = |pixel: i32| i64::from(pixel) * SUBPIXELS + SUBPIXELS / 2;
        let steps = edges.map(|edge| [edge.across, edge.down].map(|step| (step * SUBPIXELS) as i32));
        let within_quad = steps.map(|[across, down]| [0, across, down, across + down]);
        for y in (rows.start & !1..rows.end).step_by(2) {
            let mut values = edges.map(|edge| edge.at(centre(first & !1), centre(y)) as i32);
            for x in (first & !1..end).step_by(2) {
                let outside = lanes(|lane| {
                    let ([a, b, c], x, y) = (values, x + ACROSS[lane], y + DOWN[lane]);
                    let edges =
                        (a + within_quad[0][lane]) | (b + within_quad[1][lane]) | (c + within_quad[2][lane]);
                    edges | (x - first) | (end - 1 - x) | (y - rows.start) | (rows.end - 1 - y)
                });
                if outside[0] & outside[1] & outside[2] & outside[3] >= 0 {
                    self.add_pixels(triangle, band, quads, [x, y], outside)?;
                }
                values.iter_mut().zip(steps).for_each(|(value, [across, _])| *value += 2 * across);
            }
        }
        Ok(())
    }

    fn scan_rows(&self, triangle: &Triangle, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        let (edges, columns, rows) =
            (Edge::all(triangle), triangle.bounds[0].map(i64::from), rows_in(triangle, band));
        for y in (rows.start & !1..rows.end).step_by(2) {
            let of_row = |row| {
                if rows.contains(&row) { span(&edges, row, [SUBPIXELS / 2; 2], columns) } else { [0; 2] }
            };
            let spans = [of_row(y), of_row(y + 1)];
            for x in quads_over(&spans) {
                let outside = lanes(|lane| {
                    let ([first, end], x) = (spans[lane / 2], x + ACROSS[lane]);
                    (x - first) | (end - 1 - x)
                });
                self.add_pixels(triangle, band, quads, [x, y], outside)?;
            }
        }
        Ok(())
    }

    /// Adds a quad with one sample for each pixel. `outside` is negative for those that the triangle does not cover.
    #[inline(always)]
    fn add_pixels(
        &self,
        triangle: &Triangle,
        band: &mut Band<'_>,
        quads: &mut Quads,
        corner: [i32; 2],
        outside: [i32; 4],
    ) -> Result<(), Stop> {
        let (covered, depths) =
            (lanes(|lane| u32::from(outside[lane] >= 0)), depths_at(triangle, corner, [0.5; 2]));
        let live = match self.merger.tests_early {
            true => self.merger.test_quad(band, corner, covered, depths),
            false => Some(covered),
        };
        let live = live.unwrap_or_else(|| self.test_each(triangle, band, corner, covered));
        let seen = if self.sees_tested_coverage { live } else { covered };
        if quads.push(triangle, corner, [seen, live], 0, depths) { self.shade(band, quads) } else { Ok(()) }
    }

    #[inline(never)]
    fn test_each(
        &self,
        triangle: &Triangle,
        band: &mut Band<'_>,
        [x, y]: [i32; 2],
        covered: [u32; 4],
    ) -> [u32; 4] {
        let surface = (&triangle.depth, triangle.planes.is_front());
        std::array::from_fn(|lane| {
            let pixel = [x + ACROSS[lane], y + DOWN[lane]];
            self.merger.test(band, pixel, covered[lane] as u16, surface, (None, None)).into()
        })
    }

    fn scan_samples(&self, triangle: &Triangle, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        let (edges, columns, rows) =
            (Edge::all(triangle), triangle.bounds[0].map(i64::from), rows_in(triangle, band));
        let offsets = &self.merger.offsets;
        for y in (rows.start & !1..rows.end).step_by(2) {
            let mut spans = [[[0; 2]; MAX_SAMPLES]; 2];
            for (row, spans) in (y..).zip(&mut spans).filter(|(row, _)| rows.contains(row)) {
                for (own, offset) in spans.iter_mut().zip(offsets) {
                    *own = span(&edges, row, offset.map(|it| (it * SUBPIXELS as f32) as i64), columns);
                }
            }
            for x in quads_over(spans.as_flattened()) {
                let covered = lanes(|lane| {
                    let own = spans[lane / 2][..offsets.len()].iter().rev();
                    own.fold(0, |mask, &[first, end]| {
                        mask << 1 | u32::from((first..end).contains(&(x + ACROSS[lane])))
                    })
                });
                let live = if self.merger.tests_early {
                    self.test_each(triangle, band, [x, y], covered)
                } else {
                    covered
                };
                let seen = if self.sees_tested_coverage { live } else { covered };
                let invocations = if self.runs_for_each_sample { &offsets[..] } else { &[[0.5; 2]] };
                for (sample, &offset) in (0..).zip(invocations) {
                    let own = if self.runs_for_each_sample { 1 << sample } else { !0 };
                    let masks = [seen, live].map(|masks| masks.map(|mask| mask & own));
                    if quads.push(triangle, [x, y], masks, sample, depths_at(triangle, [x, y], offset)) {
                        self.shade(band, quads)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs the shader on the waiting quads, merges what it gives, and forgets them.
    fn shade(&self, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        if quads.live.is_empty() {
            return Ok(());
        }
        let outcome = match self.watch.map(|watch| watch.lock().expect("no thread has panicked")) {
            None => self.shade_and_merge(band, quads),
            Some(mut watch) => watch.add(quads).map_or(Ok(()), |lane| {
                let outcome = self.shade_and_merge(band, quads);
                watch.shaded(quads, lane);
                outcome
            }),
        };
        quads.invocations.clear();
        quads.live.clear();
        quads.planes.clear();
        quads.triangles.clear();
        quads.has_triangle = false;
        outcome
    }

    fn shade_and_merge(&self, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        // A discarded fragment is told by the zeros that it leaves.
        if self.merger.may_discard() {
            quads.outputs.clear();
        }
        quads.outputs.resize(quads.live.len() * self.merger.stride, [0; 4]);
        if let Some(shader) = self.shader {
            let buffers = Buffers {
                invocations: &quads.invocations,
                vertices: self.vertices,
                primitives: &quads.planes,
                constants: self.constants,
                ..Buffers::writing(&mut quads.outputs, &mut [])
            };
            shader.invoke([quads.live.len() as u32 / 2, 2, 1], buffers)?;
        }
        self.merger.merge(band, quads);
        Ok(())
    }
}

impl Quads {
    /// Adds a quad unless no sample of it is live. Gives whether it is time to shade.
    #[inline(always)]
    fn push(
        &mut self,
        triangle: &Triangle,
        [x, y]: [i32; 2],
        [seen, live]: [[u32; 4]; 2],
        sample: u32,
        depths: [f32; 4],
    ) -> bool {
        if live[0] | live[1] | live[2] | live[3] == 0 {
            return false;
        }
        if !std::mem::replace(&mut self.has_triangle, true) {
            self.planes.extend_from_slice(&triangle.planes.0);
            self.triangles.push((triangle.depth, triangle.planes.is_front()));
        }
        let number = self.triangles.len() as u32 - 1;
        self.live.extend_from_slice(&lanes(|lane| live[lane] as u16));
        self.invocations.extend_from_slice(&lanes(|lane| {
            let is_live = u32::from(live[lane] != 0);
            let coverage = seen[lane] | sample << Fragment::SAMPLE_SHIFT | is_live << Fragment::LIVE_SHIFT;
            [
                (x + ACROSS[lane]) as u32 | ((y + DOWN[lane]) as u32) << 16,
                number,
                coverage,
                depths[lane].to_bits(),
            ]
        }));
        self.live.len() >= self.limit
    }
}
