//! Clipping in homogeneous coordinates.
//!
//! No attribute is clipped. A new corner only notes its shares of the primitive's own vertices, which the fragment
//! shader interpolates from. The sides of the viewport are left to the scissor, so most primitives are not cut.

use lanescope_ir::BuiltIn;

use crate::record::{Layout, Slot};

#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub position: [f64; 4],
    /// Of the primitive's second and third vertex.
    pub shares: [f64; 2],
}

impl Corner {
    pub(crate) fn of(record: &[Slot], vertex: usize) -> Corner {
        let position = record[0].map(|bits| f32::from_bits(bits).into());
        Corner { position, shares: [f64::from(vertex == 1), f64::from(vertex == 2)] }
    }

    fn towards(self, other: Corner, share: f64) -> Corner {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Corner {
            position: std::array::from_fn(|axis| mix(self.position[axis], other.position[axis])),
            shares: std::array::from_fn(|vertex| mix(self.shares[vertex], other.shares[vertex])),
        }
    }
}

pub(crate) struct Clipper {
    /// How many times its own size the viewport is surrounded by, along each axis.
    guard_band: [f64; 2],
    /// The least depth as a multiple of w, if primitives are clipped by depth.
    near: Option<f64>,
    clip_slots: Vec<usize>,
    cull_slots: Vec<usize>,
}

/// What must be left of w, for a division by it.
const MIN_W: f64 = 1e-30;
const FIXED_PLANES: usize = 7;

impl Clipper {
    pub(crate) fn new(layout: &Layout, guard_band: [f64; 2], near: Option<f64>) -> Clipper {
        let [clip_slots, cull_slots] =
            [BuiltIn::ClipDistance, BuiltIn::CullDistance].map(|it| layout.slots_of(it).collect());
        Clipper { guard_band, near, clip_slots, cull_slots }
    }

    /// From each plane that does not depend on the shader. Inside, none is negative.
    #[inline]
    fn distances(&self, [x, y, z, w]: [f64; 4]) -> [f64; FIXED_PLANES] {
        let [wide, high] = self.guard_band.map(|times| times * w);
        let [near, far] = self.near.map_or([0.0; 2], |least| [z - least * w, w - z]);
        [near, far, wide + x, wide - x, high + y, high - y, w - MIN_W]
    }

    /// Whether a cull distance, or a clip distance alone, removes the whole primitive.
    #[inline]
    pub(crate) fn culls(&self, records: &[&[Slot]]) -> bool {
        let is_behind =
            |slot: usize, word: usize| records.iter().all(|it| f32::from_bits(it[slot][word]) < 0.0);
        self.cull_slots.iter().chain(&self.clip_slots).any(|&slot| (0..4).any(|word| is_behind(slot, word)))
    }

    #[inline]
    pub(crate) fn contains(&self, record: &[Slot]) -> bool {
        self.distances(Corner::of(record, 0).position)
            .iter()
            .fold(true, |all, &distance| all & (distance >= 0.0))
            && self
                .clip_slots
                .iter()
                .all(|&slot| record[slot].iter().all(|&bits| f32::from_bits(bits) >= 0.0))
    }

    /// What is left of a line or a triangle: two corners, a convex polygon, or nothing.
    pub(crate) fn clip(&self, records: &[&[Slot]]) -> Vec<Corner> {
        let mut corners: Vec<_> =
            records.iter().enumerate().map(|(vertex, it)| Corner::of(it, vertex)).collect();
        if !corners.iter().all(|corner| corner.position.iter().all(|along| along.is_finite())) {
            return Vec::new();
        }
        for plane in 0..FIXED_PLANES {
            corners = cut(&corners, |corner| self.distances(corner.position)[plane]);
        }
        for (slot, word) in self.clip_slots.iter().flat_map(|&slot| (0..4).map(move |word| (slot, word))) {
            let at =
                |vertex: usize| f64::from(f32::from_bits(records[vertex.min(records.len() - 1)][slot][word]));
            corners =
                cut(&corners, |it| at(0) + (at(1) - at(0)) * it.shares[0] + (at(2) - at(0)) * it.shares[1]);
        }
        corners.retain(|corner| corner.position[3] > 0.0);
        if corners.len() < records.len() { Vec::new() } else { corners }
    }
}

fn cut(corners: &[Corner], distance: impl Fn(&Corner) -> f64) -> Vec<Corner> {
    let mut kept = Vec::new();
    for (number, from) in corners.iter().enumerate() {
        let to = &corners[(number + 1) % corners.len()];
        let (here, there) = (distance(from), distance(to));
        kept.extend((here >= 0.0).then_some(*from));
        // A line has one edge. Starting from the inside gives both triangles on an edge the same point.
        match (here >= 0.0, there >= 0.0) {
            _ if corners.len() == 2 && number == 1 => {}
            (true, false) => kept.push(from.towards(*to, here / (here - there))),
            (false, true) => kept.push(to.towards(*from, there / (there - here))),
            _ => {}
        }
    }
    kept
}
