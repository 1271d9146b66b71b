//! Finding the quads that a band's triangles cover, and shading them in batches.
//!
//! A batch holds the quads of many triangles. They are merged in the order that they were found, so each pixel
//! gets its fragments in the order of the primitives.

use std::sync::Mutex;

use lanescope_resources::Stop;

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
}

/// `across * x + down * y + constant` is not negative on the inside, in subpixels.
#[derive(Clone, Copy)]
struct Edge {
    across: i64,
    down: i64,
    constant: i64,
}

impl Edge {
    fn new(from: [i32; 2], to: [i32; 2]) -> Edge {
        let ([x, y], [to_x, to_y]) = (from.map(i64::from), to.map(i64::from));
        let (across, down) = (y - to_y, to_x - x);
        // A sample on an edge belongs to the triangle whose top or left edge that is.
        let is_top_left = across > 0 || (across == 0 && down > 0);
        Edge { across, down, constant: -across * x - down * y - i64::from(!is_top_left) }
    }
}

/// The first pixel of a row whose sample at that offset is inside, and the one after the last.
#[inline]
fn span(edges: &[Edge; 3], row: i32, [x, y]: [i64; 2], [mut first, mut end]: [i64; 2]) -> [i32; 2] {
    for edge in edges {
        let at_zero = edge.across * x + edge.down * (i64::from(row) * SUBPIXELS + y) + edge.constant;
        match edge.across * SUBPIXELS {
            0 if at_zero < 0 => return [0; 2],
            0 => {}
            step @ 1.. => first = first.max(-at_zero.div_euclid(step)),
            step => end = end.min(at_zero.div_euclid(-step) + 1),
        }
    }
    if first < end { [first as i32, end as i32] } else { [0; 2] }
}

impl Rasteriser<'_> {
    pub(crate) fn draw<'t>(
        &self,
        band: &mut Band<'_>,
        triangles: impl Iterator<Item = &'t Triangle>,
    ) -> Result<(), Stop> {
        let mut quads = Quads::default();
        for triangle in triangles {
            match self.merger.offsets.len() {
                1 => self.scan::<1>(triangle, band, &mut quads)?,
                _ => self.scan::<MAX_SAMPLES>(triangle, band, &mut quads)?,
            }
        }
        self.shade(band, &mut quads)
    }

    /// For up to `N` samples.
    fn scan<const N: usize>(
        &self,
        triangle: &Triangle,
        band: &mut Band<'_>,
        quads: &mut Quads,
    ) -> Result<(), Stop> {
        let ([a, b, c], [columns, rows]) = (triangle.corners, triangle.bounds);
        let (edges, is_front) =
            ([Edge::new(a, b), Edge::new(b, c), Edge::new(c, a)], triangle.planes.is_front());
        let offsets = &self.merger.offsets[..if N == 1 { 1 } else { self.merger.offsets.len() }];
        let rows = rows[0].max(band.first_row as i32)..rows[1].min((band.first_row + Band::ROWS) as i32);
        let limit = if self.watch.is_some() { 1 } else { self.shader.map_or(1024, Invoke::batch_size) };
        let mut is_listed = false;
        for y in (rows.start & !1..rows.end).step_by(2) {
            let (mut spans, mut first, mut end) = ([[[0; 2]; N]; 2], i32::MAX, 0);
            for (row, spans) in (y..).zip(&mut spans).filter(|(row, _)| rows.contains(row)) {
                for (own, offset) in spans.iter_mut().zip(offsets) {
                    *own = span(
                        &edges,
                        row,
                        offset.map(|it| (it * SUBPIXELS as f32) as i64),
                        columns.map(i64::from),
                    );
                    if own[0] < own[1] {
                        (first, end) = (first.min(own[0]), end.max(own[1]));
                    }
                }
            }
            for x in (first & !1..end).step_by(2) {
                let pixels = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
                let covered: [u16; 4] = std::array::from_fn(|lane| {
                    let inside = spans[lane / 2]
                        .iter()
                        .map(|own| (own[0] <= pixels[lane][0]) & (pixels[lane][0] < own[1]));
                    (0..)
                        .zip(inside)
                        .fold(0, |mask, (sample, is_inside)| mask | u16::from(is_inside) << sample)
                });
                let mut live = covered;
                if self.merger.tests_early {
                    for (live, pixel) in live.iter_mut().zip(pixels).filter(|(live, _)| **live != 0) {
                        *live =
                            self.merger.test(band, pixel, *live, (&triangle.depth, is_front), (None, None));
                    }
                }
                let seen = if self.sees_tested_coverage { live } else { covered };
                let for_each_sample = N > 1 && self.runs_for_each_sample;
                for (sample, &offset) in offsets.iter().enumerate().take(if for_each_sample { N } else { 1 })
                {
                    let (own, offset) = if for_each_sample { (1 << sample, offset) } else { (!0, [0.5; 2]) };
                    let [seen, live] = [seen, live].map(|masks| masks.map(|mask| mask & own));
                    if live == [0; 4] {
                        continue;
                    }
                    if !std::mem::replace(&mut is_listed, true) {
                        quads.planes.extend_from_slice(&triangle.planes.0);
                        quads.triangles.push((triangle.depth, is_front));
                    }
                    quads.push(pixels, [seen, live], sample as u32, offset);
                    if quads.live.len() >= limit {
                        self.shade(band, quads)?;
                        is_listed = false;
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
        outcome
    }

    fn shade_and_merge(&self, band: &mut Band<'_>, quads: &mut Quads) -> Result<(), Stop> {
        quads.outputs.clear();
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
    /// Adds a quad of the last triangle.
    #[inline]
    fn push(&mut self, pixels: [[i32; 2]; 4], [seen, live]: [[u16; 4]; 2], sample: u32, offset: [f32; 2]) {
        let (number, (depths, _)) = (self.triangles.len() - 1, self.triangles[self.triangles.len() - 1]);
        self.live.extend_from_slice(&live);
        self.invocations.extend_from_slice(&[0, 1, 2, 3].map(|lane| {
            let ([x, y], is_live) = (pixels[lane], u32::from(live[lane] != 0));
            let coverage =
                u32::from(seen[lane]) | sample << Fragment::SAMPLE_SHIFT | is_live << Fragment::LIVE_SHIFT;
            let depth = depths.at(x as f32 + offset[0], y as f32 + offset[1]);
            [x as u32 | (y as u32) << 16, number as u32, coverage, depth.to_bits()]
        }));
    }
}
