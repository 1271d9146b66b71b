//! The tessellator: from a patch's levels to points of its domain, and the primitives between them.

use lanescope_ir::ExecutionMode as Mode;

use crate::state::bounded;

/// The greatest level.
const MAX_LEVEL: f32 = 64.0;
/// Coordinates are multiples of this, so that `1 - x` is exact and neighbouring patches meet.
const GRID: f32 = 1.0 / 65536.0;

type Point = [f32; 3];

#[derive(Clone, Copy)]
pub(crate) struct Tessellator {
    domain: Mode,
    spacing: Mode,
    /// Triangles have a positive area in u and v.
    winds_positively: bool,
    makes_points: bool,
}

#[derive(Default)]
pub(crate) struct Patch {
    pub points: Vec<Point>,
    pub indices: Vec<u32>,
}

impl Tessellator {
    /// `has` says whether either stage declares a mode.
    pub(crate) fn new(has: impl Fn(Mode) -> bool, is_for_opengl: bool) -> Tessellator {
        let among = |modes: [Mode; 3]| modes.into_iter().find(|&mode| has(mode)).unwrap_or(modes[0]);
        Tessellator {
            domain: among([Mode::Triangles, Mode::Quads, Mode::Isolines]),
            spacing: among([Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd]),
            // Vulkan's domain has its origin at the upper left.
            winds_positively: has(Mode::VertexOrderCw) != is_for_opengl,
            makes_points: has(Mode::PointMode),
        }
    }

    pub(crate) fn corners(self) -> usize {
        match self.domain {
            _ if self.makes_points => 1,
            Mode::Isolines => 2,
            _ => 3,
        }
    }

    pub(crate) fn tessellate(self, outer: [f32; 4], inner: [f32; 2]) -> Patch {
        let edges = match self.domain {
            Mode::Isolines => 2,
            Mode::Triangles => 3,
            _ => 4,
        };
        let mut patch = Patch::default();
        if !outer[..edges].iter().all(|&level| level > 0.0) {
            return patch;
        }
        let outer_cuts = outer.map(|level| cuts(self.spacing, level));
        let is_whole = |cuts: &Vec<f32>| cuts.len() == 2;
        let is_single = outer_cuts[..edges].iter().all(is_whole)
            && inner[..edges - 2].iter().all(|&level| is_whole(&cuts(self.spacing, level)));
        // An inner level of one counts as a little more, unless nothing at all is divided.
        let inner = inner.map(|level| cuts(self.spacing, if is_single { level } else { level.max(1.0001) }));
        match self.domain {
            Mode::Isolines => patch.isolines(&cuts(Mode::SpacingEqual, outer[0]), &outer_cuts[1]),
            Mode::Triangles => patch.triangles(&outer_cuts, &inner[0]),
            _ => patch.quads(&outer_cuts, &inner),
        }
        if self.makes_points {
            patch.indices = (0..patch.points.len() as u32).collect();
        } else if self.corners() == 3 && !self.winds_positively {
            patch.indices.chunks_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
        patch
    }
}

/// Where an edge is cut, from 0 to 1 and the same from either end.
fn cuts(spacing: Mode, level: f32) -> Vec<f32> {
    let level = bounded(level, 1.0, MAX_LEVEL);
    let (level, segments) = match spacing {
        Mode::SpacingFractionalEven => (level.max(2.0), (level / 2.0).ceil() * 2.0),
        Mode::SpacingFractionalOdd => {
            let level = level.min(MAX_LEVEL - 1.0);
            (level, ((level - 1.0) / 2.0).ceil() * 2.0 + 1.0)
        }
        _ => (level.ceil(), level.ceil()),
    };
    // The two short segments lie beside the middle.
    let (count, short) = (segments as usize, (level - (segments - 2.0)) / 2.0);
    let in_first_half = |cut: usize| match cut {
        0 => 0.0,
        _ if cut == count / 2 => ((cut as f32 - 1.0 + short) / level / GRID).round() * GRID,
        _ => (cut as f32 / level / GRID).round() * GRID,
    };
    (0..=count)
        .map(|cut| if cut <= count / 2 { in_first_half(cut) } else { 1.0 - in_first_half(count - cut) })
        .collect()
}

fn between(from: Point, to: Point, share: f32) -> Point {
    std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share)
}

/// The points along each side of a closed ring, from corner to corner, going round with a positive area.
type Ring = Vec<Vec<u32>>;

impl Patch {
    fn add(&mut self, point: Point) -> u32 {
        self.points.push(point);
        self.points.len() as u32 - 1
    }

    fn isolines(&mut self, lines: &[f32], cuts: &[f32]) {
        for &v in &lines[..lines.len() - 1] {
            let line: Vec<_> = cuts.iter().map(|&u| self.add([u, v, 0.0])).collect();
            self.indices.extend(line.windows(2).flatten());
        }
    }

    fn ring(&mut self, corners: &[Point], cuts: &[&[f32]]) -> Ring {
        let first = self.points.len() as u32;
        let mut sides: Ring = Vec::new();
        for (side, cuts) in cuts.iter().enumerate() {
            let (from, to) = (corners[side], corners[(side + 1) % corners.len()]);
            let mut own: Vec<_> =
                cuts[..cuts.len() - 1].iter().map(|&cut| self.add(between(from, to, cut))).collect();
            own.push(if side + 1 == corners.len() { first } else { self.points.len() as u32 });
            sides.push(own);
        }
        sides
    }

    /// Fills the space between two rings.
    fn stitch(&mut self, outer: &Ring, inner: &Ring) {
        for (outer, inner) in outer.iter().zip(inner) {
            let (mut a, mut b) = (0, 0);
            while a + 1 < outer.len() || b + 1 < inner.len() {
                // The side whose next segment has the nearer middle goes on. The inner one starts a segment further in.
                let outer_is_behind = (2 * a + 1) * (inner.len() + 1) <= (2 * b + 3) * (outer.len() - 1);
                if b + 1 == inner.len() || (a + 1 < outer.len() && outer_is_behind) {
                    self.indices.extend([outer[a], outer[a + 1], inner[b]]);
                    a += 1;
                } else {
                    self.indices.extend([outer[a], inner[b + 1], inner[b]]);
                    b += 1;
                }
            }
        }
    }

    fn triangles(&mut self, outer: &[Vec<f32>; 4], inner: &[f32]) {
        let corners = |inset: f32| {
            let (near, far) = (1.0 - 2.0 * inset, inset);
            [[near, far, far], [far, near, far], [far, far, near]]
        };
        let mut ring = self.ring(&corners(0.0), &[&outer[2], &outer[0], &outer[1]]);
        let segments = inner.len() - 1;
        for depth in 1..=segments / 2 {
            let next = match &inner[depth..=segments - depth] {
                [_] => vec![vec![self.add([1.0 / 3.0; 3])]; 3],
                own => {
                    let cuts: Vec<_> =
                        own.iter().map(|cut| (cut - own[0]) / (1.0 - 2.0 * own[0]).max(GRID)).collect();
                    self.ring(&corners(own[0] * 2.0 / 3.0), &[&cuts[..]; 3])
                }
            };
            self.stitch(&ring, &next);
            ring = next;
        }
        if segments % 2 == 1 {
            self.indices.extend(ring.iter().map(|side| side[0]));
        }
    }

    fn quads(&mut self, outer: &[Vec<f32>; 4], [across, down]: &[Vec<f32>; 2]) {
        let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
        let ring = self.ring(&corners, &[&outer[1], &outer[2], &outer[3], &outer[0]]);
        let (columns, rows) = (across.len() - 2, down.len() - 2);
        if columns == 0 || rows == 0 {
            return self.indices.extend([0, 1, 2, 0, 2, 3]);
        }
        let first = self.points.len();
        for &v in &down[1..=rows] {
            self.points.extend(across[1..=columns].iter().map(|&u| [u, v, 0.0]));
        }
        let at = |column: usize, row: usize| (first + row * columns + column) as u32;
        for (x, y) in (1..rows).flat_map(|y| (1..columns).map(move |x| (x, y))) {
            self.indices.extend([
                at(x - 1, y - 1),
                at(x, y - 1),
                at(x, y),
                at(x - 1, y - 1),
                at(x, y),
                at(x - 1, y),
            ]);
        }
        let inner = vec![
            (0..columns).map(|x| at(x, 0)).collect(),
            (0..rows).map(|y| at(columns - 1, y)).collect(),
            (0..columns).rev().map(|x| at(x, rows - 1)).collect(),
            (0..rows).rev().map(|y| at(0, y)).collect(),
        ];
        self.stitch(&ring, &inner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triangles_cover_the_domain_once_at_any_levels() {
        let levels = [1.0, 1.5, 2.0, 3.0, 4.7, 9.0, 100.0];
        for (domain, whole) in [(Mode::Triangles, 0.5), (Mode::Quads, 1.0)] {
            for spacing in [Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd] {
                let tessellator =
                    Tessellator::new(|mode| [domain, spacing, Mode::VertexOrderCw].contains(&mode), false);
                for turn in 0..levels.len().pow(3) {
                    let [a, b, c] = [1, 7, 49].map(|step| levels[turn / step % 7]);
                    let Patch { points, indices } = tessellator.tessellate([a, b, a, c], [c, b]);
                    let areas = indices.chunks(3).map(|triangle| {
                        let [p, q, r] =
                            [0, 1, 2].map(|corner| points[triangle[corner] as usize].map(f64::from));
                        ((q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])) / 2.0
                    });
                    let case = format!("{domain:?} {spacing:?} {a} {b} {c}");
                    assert!(areas.clone().all(|area| area > -1e-6), "{case}");
                    assert!((areas.sum::<f64>() - whole).abs() < 1e-5, "{case}");
                }
            }
        }
    }
}
