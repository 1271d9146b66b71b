//! Gathering a draw's fragments into one dispatch for a debugger, and finding the one that gives a pixel its colour.
//!
//! Only the quads over that pixel are shaded on the way.

use crate::engine::{Batch, Buffers};
use crate::record::Slot;
use crate::scan::{Fragment, Quads};
use crate::setup::Planes;

/// After this many invocations, only the quads over the pixel are kept.
const MAX_INVOCATIONS: usize = 1 << 22;

/// The invocations behind one pixel.
pub struct Probe {
    /// Every fragment of the draw that is not known to be hidden when it is made.
    pub fragments: Batch,
    /// The place in their strip of the last one that was written at the pixel, or else of the last that was shaded.
    pub focus: [u32; 2],
    /// The vertices of its primitive, if those are the vertex shader's.
    pub vertices: Option<Batch>,
}

#[derive(Default)]
pub(crate) struct Watch {
    pixel: u32,
    invocations: Vec<Slot>,
    planes: Vec<Slot>,
    records: Vec<Slot>,
    /// The number among those of the current primitives' first.
    first_record: u32,
    /// The invocation, and whether it was written.
    found: Option<(usize, bool)>,
    /// Its vertices among the current primitives', until they are taken.
    pub new_vertices: Option<[u32; 3]>,
    pub vertices: Option<Batch>,
}

impl Watch {
    pub(crate) fn new([x, y]: [u32; 2]) -> Watch {
        Watch { pixel: x | y << 16, ..Watch::default() }
    }

    pub(crate) fn start_primitives(&mut self, records: &[Slot], stride: usize) {
        self.first_record = (self.records.len() / stride) as u32;
        self.records.extend_from_slice(records);
    }

    /// Keeps a batch of one quad. Gives the lane that is at the pixel, if one is.
    pub(crate) fn add(&mut self, quad: &Quads) -> Option<usize> {
        let lane = (0..4)
            .find(|&lane| quad.invocations[lane][Fragment::PIXEL] == self.pixel && quad.live[lane] != 0);
        if lane.is_none() && self.invocations.len() >= MAX_INVOCATIONS {
            return None;
        }
        let mut planes = quad.planes.clone();
        planes[Planes::VERTICES] = planes[Planes::VERTICES].map(|record| self.first_record + record);
        if !self.planes.ends_with(&planes) {
            self.planes.append(&mut planes);
        }
        for mut own in quad.invocations.iter().copied() {
            own[Fragment::TRIANGLE] = (self.planes.len() / Planes::SLOTS - 1) as u32;
            self.invocations.push(own);
        }
        lane
    }

    /// Notes what became of that lane of the last quad.
    pub(crate) fn shaded(&mut self, quad: &Quads, lane: usize) {
        let was_written = quad.live[lane] != 0;
        if was_written || self.found.is_none_or(|(_, earlier_was)| !earlier_was) {
            let [a, b, c, _] = quad.planes[Planes::VERTICES];
            (self.found, self.new_vertices) =
                (Some((self.invocations.len() - 4 + lane, was_written)), Some([a, b, c]));
        }
    }

    /// `stride` is that of the fragment shader's outputs.
    pub(crate) fn finish(self, constants: &[Slot], stride: usize) -> Option<Probe> {
        let (number, mut outputs) = (self.found?.0 as u32, vec![[0; 4]; self.invocations.len() * stride]);
        let buffers = Buffers {
            invocations: &self.invocations,
            vertices: &self.records,
            primitives: &self.planes,
            constants,
            ..Buffers::writing(&mut outputs, &mut [])
        };
        let fragments = Batch::new([self.invocations.len() as u32 / 2, 2, 1], buffers);
        Some(Probe {
            fragments,
            focus: [number / 4 * 2 + number % 2, number / 2 % 2],
            vertices: self.vertices,
        })
    }
}
