//! From primitives in clip space to triangles on the grid of subpixels, sorted into the bands that they touch.
//!
//! A point is a square and a line a rectangle, of two triangles each.

use lanescope_ir::BuiltIn;

use crate::assemble::Primitives;
use crate::clip::{Clipper, Corner};
use crate::framebuffer::{Band, Framebuffer};
use crate::record::{Key, Layout, Slot};
use crate::state::{PolygonMode, State, Viewport, bounded};

/// In one pixel.
pub(crate) const SUBPIXELS: i64 = 256;
/// How far from the viewport's centre a corner may be, in pixels. Products of two coordinates then fit 64 bits.
const GUARD_BAND: f64 = 65536.0;
const MAX_POINT_SIZE: f32 = 2048.0;

/// A triangle's record, as the fragment shader reads it. A plane is its value at the origin and its two slopes.
#[derive(Clone, Copy)]
pub(crate) struct Planes(pub [Slot; Planes::SLOTS]);

impl Planes {
    pub(crate) const SLOTS: usize = 5;
    /// The origin, in its first two words.
    pub(crate) const ORIGIN: usize = 0;
    pub(crate) const ID: (usize, u32) = (0, 2);
    pub(crate) const IS_FRONT: (usize, u32) = (0, 3);
    /// The records of the three vertices, and of the one that provokes.
    pub(crate) const VERTICES: usize = 1;
    /// The plane of 1/w, and the reciprocal of a point's size.
    pub(crate) const INVERSE_W: usize = 2;
    /// For the second and the third vertex: the plane of its share over w, and its own w.
    pub(crate) const SHARES: [usize; 2] = [3, 4];

    pub(crate) fn is_front(&self) -> bool {
        self.0[Planes::IS_FRONT.0][Planes::IS_FRONT.1 as usize] != 0
    }
}

/// The depth at a point of the window.
#[derive(Clone, Copy)]
pub(crate) struct DepthPlane {
    origin: [f32; 2],
    plane: [f32; 3],
}

impl DepthPlane {
    #[inline]
    pub(crate) fn at(&self, x: f32, y: f32) -> f32 {
        self.plane[0] + (self.plane[1] * (x - self.origin[0]) + self.plane[2] * (y - self.origin[1]))
    }
}

pub(crate) struct Triangle {
    /// In subpixels, clockwise on a window whose y points down.
    pub corners: [[i32; 2]; 3],
    /// The first pixel that it may cover and the one after the last, along each axis.
    pub bounds: [[i32; 2]; 2],
    pub depth: DepthPlane,
    pub planes: Planes,
}

/// The triangles of some consecutive primitives.
#[derive(Default)]
pub(crate) struct Bins {
    pub triangles: Vec<Triangle>,
    /// For each band, in order.
    pub by_band: Vec<Vec<u32>>,
}

/// A corner in the window.
#[derive(Clone, Copy)]
struct Projected {
    at: [i32; 2],
    /// The depth, 1/w, and the two shares over w: all that is linear in the window.
    values: [f64; 4],
}

/// What all the triangles of one primitive have in common.
#[derive(Clone, Copy)]
struct Source {
    id: u32,
    vertices: Slot,
    w: [f32; 2],
    is_front: bool,
    bias: f64,
    point_scale: f32,
}

pub(crate) struct Setup<'a> {
    state: &'a State,
    is_for_opengl: bool,
    stride: usize,
    point_size: Option<usize>,
    clipper: Clipper,
    /// From normalised device coordinates to the window.
    scale: [f64; 3],
    offset: [f64; 3],
    /// As [`Triangle::bounds`].
    scissor: [[i32; 2]; 2],
    /// The first and the last subpixel of a pixel that may have a sample.
    sample_range: [i32; 2],
    depth_bits: Option<u8>,
    bands: usize,
}

fn snapped(pixels: f64) -> i32 {
    // Adding 1.5 * 2^52 rounds to the nearest even integer, which is left in the lowest bits.
    (pixels * SUBPIXELS as f64 + 6755399441055744.0).to_bits() as i32
}

/// Twice the area, which is positive if the corners go clockwise on a window whose y points down.
fn area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    let side = |to: [i32; 2], axis: usize| i64::from(to[axis]) - i64::from(a[axis]);
    side(b, 0) * side(c, 1) - side(b, 1) * side(c, 0)
}

/// The value at the first corner and the slopes, for each of the corners' values.
fn planes([a, b, c]: [&Projected; 3]) -> [[f64; 3]; 4] {
    let scale = SUBPIXELS as f64 / area([a.at, b.at, c.at]) as f64;
    let [[bx, by], [cx, cy]] =
        [b, c].map(|to| [0, 1].map(|axis| f64::from(to.at[axis] - a.at[axis]) * scale));
    std::array::from_fn(|n| {
        let (to_b, to_c) = (b.values[n] - a.values[n], c.values[n] - a.values[n]);
        [a.values[n], to_b * cy - to_c * by, to_c * bx - to_b * cx]
    })
}

impl<'a> Setup<'a> {
    pub(crate) fn new(
        state: &'a State,
        is_for_opengl: bool,
        layout: &Layout,
        target: &Framebuffer,
    ) -> Setup<'a> {
        let whole =
            Viewport { origin: [0.0; 2], size: target.size.map(|side| side as f32), depths: [0.0, 1.0] };
        let Viewport { origin, size, depths } = state.viewport.unwrap_or(whole);
        let within = |pixels: f32| f64::from(bounded(pixels, -32768.0, 32768.0));
        let ([near, far], half) = (depths.map(f64::from), size.map(|side| within(side) / 2.0));
        let centre = [0, 1].map(|axis| within(origin[axis]) + half[axis]);
        let scissor = [0, 1].map(|axis| {
            let sides = [centre[axis] - half[axis].abs(), centre[axis] + half[axis].abs()];
            sides.map(|side| ((side - 0.5).ceil() as i32).clamp(0, target.size[axis] as i32))
        });
        let least_depth = if is_for_opengl { -1.0 } else { 0.0 };
        let depth_scale = (far - near) / (1.0 - least_depth);
        Setup {
            state,
            is_for_opengl,
            stride: layout.stride(),
            point_size: layout.slot(Key::of(BuiltIn::PointSize)),
            clipper: Clipper::new(
                layout,
                half.map(|half| GUARD_BAND / half.abs().max(1.0)),
                (!state.depth.clamps).then_some(least_depth),
            ),
            scale: [half[0], half[1], depth_scale],
            offset: [centre[0], centre[1], near - least_depth * depth_scale],
            scissor,
            sample_range: if target.samples == 1 {
                [SUBPIXELS as i32 / 2; 2]
            } else {
                [0, SUBPIXELS as i32 - 1]
            },
            depth_bits: target.depth.as_ref().and_then(|depth| depth.bits),
            bands: target.size[1].div_ceil(Band::ROWS) as usize,
        }
    }

    #[inline]
    fn project(&self, Corner { position, shares }: Corner) -> Projected {
        let inverse_w = position[3].recip();
        let [x, y, z] =
            [0, 1, 2].map(|axis| position[axis] * inverse_w * self.scale[axis] + self.offset[axis]);
        Projected {
            at: [x, y].map(snapped),
            values: [z, inverse_w, shares[0] * inverse_w, shares[1] * inverse_w],
        }
    }

    /// Replaces what the bins held with the primitives of those numbers.
    pub(crate) fn bin(&self, primitives: &Primitives, numbers: std::ops::Range<usize>, bins: &mut Bins) {
        bins.triangles.clear();
        bins.by_band.resize(self.bands, Vec::new());
        bins.by_band.iter_mut().for_each(Vec::clear);
        let count = primitives.corners;
        for number in numbers {
            let own = &primitives.indices[number * count..][..count];
            let indices = [0, 1, 2].map(|corner| own[corner.min(count - 1)]);
            let all = indices.map(|index| &primitives.records[index as usize * self.stride..][..self.stride]);
            let records = &all[..count];
            if self.clipper.culls(records) {
                continue;
            }
            let source = Source {
                id: primitives.ids[number],
                vertices: [
                    indices[0],
                    indices[1],
                    indices[2],
                    indices[if self.is_for_opengl { 2 } else { 0 }],
                ],
                w: [1, 2].map(|vertex| f32::from_bits(all[vertex][0][3])),
                is_front: true,
                bias: 0.0,
                point_scale: 0.0,
            };
            let is_whole = records.iter().all(|record| self.clipper.contains(record));
            let clipped =
                || self.clipper.clip(records).into_iter().map(|it| self.project(it)).collect::<Vec<_>>();
            let corner = |vertex: usize| self.project(Corner::of(all[vertex], vertex));
            match count {
                // A point goes with its centre, except at the viewport's sides.
                1 if is_whole => self.point(corner(0), all[0], source, bins),
                1 => {}
                2 => clipped().as_chunks().0.iter().for_each(|&ends| self.line(ends, source, bins)),
                _ if is_whole => self.polygon(&[0, 1, 2].map(corner), &all, source, bins),
                _ => self.polygon(&clipped(), &all, source, bins),
            }
        }
    }

    #[inline]
    fn polygon(&self, corners: &[Projected], records: &[&[Slot]; 3], mut source: Source, bins: &mut Bins) {
        let fan = || (2..corners.len()).map(|last| [&corners[0], &corners[last - 1], &corners[last]]);
        let whole: i64 = fan().map(|triangle| area(triangle.map(|corner| corner.at))).sum();
        source.is_front = (whole > 0) == (self.state.is_front_clockwise != self.is_for_opengl) && whole != 0;
        if if source.is_front { self.state.culls_front } else { self.state.culls_back } {
            return;
        }
        if self.state.depth.bias.is_enabled {
            let largest = fan().max_by_key(|triangle| area(triangle.map(|corner| corner.at)).abs());
            source.bias = largest.filter(|_| whole != 0).map_or(0.0, |largest| self.bias(largest, corners));
        }
        match self.state.polygon_mode {
            PolygonMode::Fill => fan().for_each(|triangle| self.triangle(triangle, source, bins)),
            PolygonMode::Line => (0..corners.len()).for_each(|from| {
                self.line([corners[from], corners[(from + 1) % corners.len()]], source, bins)
            }),
            PolygonMode::Point => (0..corners.len())
                .for_each(|number| self.point(corners[number], records[number.min(2)], source, bins)),
        }
    }

    fn bias(&self, triangle: [&Projected; 3], corners: &[Projected]) -> f64 {
        let (bias, [_, across, down]) = (self.state.depth.bias, planes(triangle)[0]);
        let greatest = corners.iter().fold(0.0, |greatest: f64, corner| greatest.max(corner.values[0].abs()));
        let resolution = match self.depth_bits {
            Some(bits) => f64::from(u32::MAX >> (32 - bits)).recip(),
            None => (greatest.log2().floor() - 23.0).exp2(),
        };
        let offset =
            across.abs().max(down.abs()) * f64::from(bias.slope) + resolution * f64::from(bias.constant);
        match f64::from(bias.clamp) {
            most if most > 0.0 => offset.min(most),
            least if least < 0.0 => offset.max(least),
            _ => offset,
        }
    }

    fn point(&self, centre: Projected, record: &[Slot], source: Source, bins: &mut Bins) {
        let size =
            self.point_size.map_or(1.0, |slot| bounded(f32::from_bits(record[slot][0]), 1.0, MAX_POINT_SIZE));
        let half = snapped(f64::from(size) / 2.0);
        let corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]]
            .map(|[x, y]| Projected { at: [centre.at[0] + x * half, centre.at[1] + y * half], ..centre });
        self.quadrilateral(&corners, Source { point_scale: size.recip(), ..source }, bins);
    }

    fn line(&self, [from, to]: [Projected; 2], source: Source, bins: &mut Bins) {
        let [across, down] = [0, 1].map(|axis| f64::from(to.at[axis] - from.at[axis]));
        if across == 0.0 && down == 0.0 {
            return;
        }
        let scale = f64::from(bounded(self.state.line_width, 1.0, MAX_POINT_SIZE)) / 2.0 / across.hypot(down);
        let [x, y] = [-down * scale, across * scale].map(snapped);
        let beside =
            |end: Projected, side: i32| Projected { at: [end.at[0] + side * x, end.at[1] + side * y], ..end };
        self.quadrilateral(&[beside(from, -1), beside(to, -1), beside(to, 1), beside(from, 1)], source, bins);
    }

    fn quadrilateral(&self, [a, b, c, d]: &[Projected; 4], source: Source, bins: &mut Bins) {
        self.triangle([a, b, c], source, bins);
        self.triangle([a, c, d], source, bins);
    }

    #[inline]
    fn triangle(&self, given: [&Projected; 3], source: Source, bins: &mut Bins) {
        let mut corners = given.map(|corner| corner.at);
        let bounds = [0, 1].map(|axis| {
            let [a, b, c] = corners.map(|corner| corner[axis]);
            let shift = SUBPIXELS.ilog2();
            let first = (a.min(b).min(c) - self.sample_range[1] + SUBPIXELS as i32 - 1) >> shift;
            let last = (a.max(b).max(c) - self.sample_range[0]) >> shift;
            [first.max(self.scissor[axis][0]), (last + 1).min(self.scissor[axis][1])]
        });
        let signed_area = area(corners);
        if signed_area == 0 || bounds.iter().any(|[first, end]| first >= end) {
            return;
        }
        if signed_area < 0 {
            corners.swap(1, 2);
        }
        let [mut depth, inverse_w, second, third] = planes(given);
        depth[0] += source.bias;
        let origin = corners[0].map(|along| along as f32 / SUBPIXELS as f32);
        let slot = |[a, b, c]: [f64; 3], last: f32| [a as f32, b as f32, c as f32, last].map(f32::to_bits);
        let planes = Planes([
            [origin[0].to_bits(), origin[1].to_bits(), source.id, source.is_front.into()],
            source.vertices,
            slot(inverse_w, source.point_scale),
            slot(second, source.w[0]),
            slot(third, source.w[1]),
        ]);
        let [first, last] = [bounds[1][0], bounds[1][1] - 1].map(|row| row as usize / Band::ROWS as usize);
        bins.by_band[first..=last].iter_mut().for_each(|band| band.push(bins.triangles.len() as u32));
        let depth = DepthPlane { origin, plane: depth.map(|value| value as f32) };
        bins.triangles.push(Triangle { corners, bounds, depth, planes });
    }
}
