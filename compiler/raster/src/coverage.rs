//! Which samples a triangle covers, and the lanes of a quad.

use std::ops::Range;

use crate::framebuffer::Band;
use crate::setup::{SUBPIXELS, Triangle};

/// Each lane's pixel, from its quad's first.
pub(crate) const ACROSS: [i32; 4] = [0, 1, 0, 1];
pub(crate) const DOWN: [i32; 4] = [0, 0, 1, 1];

/// Written out, so that the compiler makes vector instructions of it.
#[inline(always)]
pub(crate) fn lanes<T>(of: impl Fn(usize) -> T) -> [T; 4] {
    [of(0), of(1), of(2), of(3)]
}

/// `across * x + down * y + constant` is not negative on the inside, in subpixels.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub across: i64,
    pub down: i64,
    constant: i64,
}

impl Edge {
    #[inline]
    pub(crate) fn all(triangle: &Triangle) -> [Edge; 3] {
        let [a, b, c] = triangle.corners;
        [Edge::new(a, b), Edge::new(b, c), Edge::new(c, a)]
    }

    #[inline]
    pub(crate) fn at(self, x: i64, y: i64) -> i64 {
        self.across * x + self.down * y + self.constant
    }

    #[inline]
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
pub(crate) fn span(
    edges: &[Edge; 3],
    row: i32,
    [x, y]: [i64; 2],
    [mut first, mut end]: [i64; 2],
) -> [i32; 2] {
    for edge in edges {
        let at_zero = edge.at(x, i64::from(row) * SUBPIXELS + y);
        match edge.across * SUBPIXELS {
            0 if at_zero < 0 => return [0; 2],
            0 => {}
            step @ 1.. => first = first.max(-at_zero.div_euclid(step)),
            step => end = end.min(at_zero.div_euclid(-step) + 1),
        }
    }
    if first < end { [first as i32, end as i32] } else { [0; 2] }
}

/// Where each quad starts, from the first that any of some spans reaches to the last.
#[inline]
pub(crate) fn quads_over(spans: &[[i32; 2]]) -> impl Iterator<Item = i32> + use<> {
    let filled = spans.iter().filter(|[first, end]| first < end);
    let (first, end) = filled.fold((i32::MAX, 0), |(first, end), own| (first.min(own[0]), end.max(own[1])));
    (first & !1..end).step_by(2)
}

/// Whether few quads lie within its bounds. Its edges' values there then fit 32 bits.
#[inline]
pub(crate) fn is_small(triangle: &Triangle) -> bool {
    const SIDE: u32 = 12 * SUBPIXELS as u32;
    let [a, b, c] = triangle.corners;
    (0..2).all(|axis| {
        a[axis].abs_diff(b[axis]).max(b[axis].abs_diff(c[axis])).max(c[axis].abs_diff(a[axis])) < SIDE
    })
}

#[inline]
pub(crate) fn rows_in(triangle: &Triangle, band: &Band<'_>) -> Range<i32> {
    let [first, end] = triangle.bounds[1];
    first.max(band.first_row as i32)..end.min((band.first_row + Band::ROWS) as i32)
}

/// Of a quad, at one offset within each pixel.
#[inline(always)]
pub(crate) fn depths_at(triangle: &Triangle, [x, y]: [i32; 2], [across, down]: [f32; 2]) -> [f32; 4] {
    lanes(|lane| triangle.depth.at((x + ACROSS[lane]) as f32 + across, (y + DOWN[lane]) as f32 + down))
}
