//! The input assembler: which vertices a draw shades, their attributes, and the primitives that they make.

use lanescope_resources::{Encoding, Stop, TexelFormat};
use rustc_hash::FxHashMap;

use crate::record::{Key, Layout, Slot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    PatchList,
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub key: Key,
    pub format: TexelFormat,
    /// From the first vertex's. One that lies beyond them is zeros.
    pub bytes: &'a [u8],
    pub stride: usize,
    pub is_per_instance: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Draw<'a> {
    pub topology: Topology,
    pub attributes: Vec<Attribute<'a>>,
    /// With these, `first` and `count` are of indices.
    pub indices: Option<&'a [u32]>,
    /// The index that ends a strip.
    pub restart: Option<u32>,
    pub first: u32,
    pub count: u32,
    /// It is added to each index.
    pub vertex_offset: u32,
    pub first_instance: u32,
    pub instances: u32,
    /// In a pipeline of mesh shaders, all that counts: the workgroups of its first stage.
    pub workgroups: [u32; 3],
}

/// Points, lines, triangles or patches, with the records of their vertices.
#[derive(Default)]
pub(crate) struct Primitives {
    pub records: Vec<Slot>,
    /// Of each primitive.
    pub corners: usize,
    /// The number of each corner's record.
    pub indices: Vec<u32>,
    pub ids: Vec<u32>,
}

/// The most that one stage of a draw writes at a time.
const MAX_BYTES: usize = 2 << 30;

fn slots_for(records: usize, stride: usize) -> Result<usize, Stop> {
    let slots = records.checked_mul(stride).filter(|&slots| slots <= MAX_BYTES / size_of::<Slot>());
    slots.ok_or_else(|| {
        Stop::Unbound(format!("the vertices of the draw take more than {} GiB", MAX_BYTES >> 30))
    })
}

/// Zeros for that many records.
pub(crate) fn room(records: usize, stride: usize) -> Result<Vec<Slot>, Stop> {
    Ok(vec![[0; 4]; slots_for(records, stride)?])
}

impl Topology {
    /// The vertices of one primitive.
    pub fn corners(self, patch_vertices: u32) -> usize {
        use Topology::*;
        match self {
            PointList => 1,
            LineList | LineStrip => 2,
            TriangleList | TriangleStrip | TriangleFan => 3,
            LineListWithAdjacency | LineStripWithAdjacency => 4,
            TriangleListWithAdjacency | TriangleStripWithAdjacency => 6,
            PatchList => patch_vertices.max(1) as usize,
        }
    }

    /// Adds the corners of the primitives that a run of vertices makes. The vertex that provokes comes first, or last.
    pub(crate) fn assemble(self, run: &[u32], corners: usize, last_provokes: bool, indices: &mut Vec<u32>) {
        use Topology::*;
        match self {
            LineStrip | LineStripWithAdjacency => indices.extend(run.windows(corners).flatten()),
            TriangleStrip => {
                indices.extend(run.windows(3).enumerate().flat_map(|(number, it)| match number % 2 {
                    0 => [it[0], it[1], it[2]],
                    _ if last_provokes => [it[1], it[0], it[2]],
                    _ => [it[0], it[2], it[1]],
                }))
            }
            TriangleFan => indices.extend(run.windows(2).skip(1).flat_map(|it| match last_provokes {
                true => [run[0], it[0], it[1]],
                false => [it[0], it[1], run[0]],
            })),
            TriangleStripWithAdjacency => {
                let count = (run.len() / 2).saturating_sub(2);
                for (number, at) in (0..count).map(|number| (number, 2 * number)) {
                    let before = if number == 0 { 1 } else { at - 2 };
                    let after = if number + 1 == count { at + 5 } else { at + 6 };
                    let order = match number % 2 {
                        0 => [at, before, at + 2, after, at + 4, at + 3],
                        _ => [at, at + 3, at + 4, after, at + 2, before],
                    };
                    indices.extend(order.map(|at| run[at]));
                }
            }
            _ => indices.extend_from_slice(&run[..run.len() / corners * corners]),
        }
    }
}

impl Draw<'_> {
    /// For one instance: the vertices to shade, and the corners of the primitives as places among those.
    pub(crate) fn assemble(&self, corners: usize, last_provokes: bool) -> Result<(Vec<u32>, Vec<u32>), Stop> {
        let (first, count, mut corners_of) = (self.first as usize, self.count as usize, Vec::new());
        let Some(all) = self.indices else {
            slots_for(count, 4)?;
            let run: Vec<_> = (0..self.count).collect();
            self.topology.assemble(&run, corners, last_provokes, &mut corners_of);
            return Ok((run.iter().map(|vertex| vertex.wrapping_add(self.first)).collect(), corners_of));
        };
        let Some(given) = all.get(first..first + count) else {
            return Err(Stop::Unbound(format!(
                "the draw reads {} indices, and there are {}",
                first + count,
                all.len()
            )));
        };
        for run in given.split(|&index| Some(index) == self.restart) {
            self.topology.assemble(run, corners, last_provokes, &mut corners_of);
        }
        // Each vertex is shaded once. Most indices are small enough for a table.
        let (mut near, mut far, mut vertices) = (vec![u32::MAX; count], FxHashMap::default(), Vec::new());
        for index in &mut corners_of {
            let place =
                near.get_mut(*index as usize).unwrap_or_else(|| far.entry(*index).or_insert(u32::MAX));
            if *place == u32::MAX {
                *place = vertices.len() as u32;
                vertices.push(index.wrapping_add(self.vertex_offset));
            }
            *index = *place;
        }
        Ok((vertices, corners_of))
    }

    /// The records of the attributes of some invocations, whose slots start with a vertex and an instance.
    pub(crate) fn fetch(&self, layout: &Layout, invocations: &[Slot]) -> Vec<Slot> {
        let mut records = vec![[0; 4]; invocations.len() * layout.stride()];
        for attribute in &self.attributes {
            let (key, size) = (attribute.key, attribute.format.size());
            let Some(slot) = layout.slot(key) else { continue };
            let (widths, second) = (attribute.format.widths(), layout.slot(key.plus(1)));
            let is_raw = widths[0] >= 32;
            let absent = match widths[0] {
                64 => [0; 4],
                _ => [0, 0, 0, if attribute.format.is_integer() { 1 } else { 1f32.to_bits() }],
            };
            for (record, own) in records.chunks_exact_mut(layout.stride()).zip(invocations) {
                record[slot] = absent;
                let start = own[usize::from(attribute.is_per_instance)] as usize * attribute.stride;
                let Some(bytes) = attribute.bytes.get(start..start + size) else { continue };
                if !is_raw {
                    record[slot] = decode(attribute.format, bytes);
                    continue;
                }
                let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                record[slot].iter_mut().zip(&mut words).for_each(|(place, word)| *place = word);
                if let Some(second) = second {
                    words.zip(&mut record[second]).for_each(|(word, place)| *place = word);
                }
            }
        }
        records
    }
}

fn decode(format: TexelFormat, bytes: &[u8]) -> Slot {
    format.decode(bytes).map(|bits| match format.encoding {
        Encoding::Uint | Encoding::Sint => bits as u32,
        _ => (f64::from_bits(bits) as f32).to_bits(),
    })
}

impl Primitives {
    /// A copy of the record of each corner of some primitives, in order.
    pub(crate) fn corner_records(&self, indices: &[u32], stride: usize) -> Vec<Slot> {
        indices
            .iter()
            .flat_map(|&index| &self.records[index as usize * stride..][..stride])
            .copied()
            .collect()
    }

    /// Leaves out the vertices that only a geometry shader sees.
    pub(crate) fn drop_adjacency(&mut self) {
        let kept: &[usize] = match self.corners {
            4 => &[1, 2],
            6 => &[0, 2, 4],
            _ => return,
        };
        self.indices =
            self.indices.chunks(self.corners).flat_map(|all| kept.iter().map(|&n| all[n])).collect();
        self.corners = kept.len();
    }
}
