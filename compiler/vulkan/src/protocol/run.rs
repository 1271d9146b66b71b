//! A dispatch or a draw, with all that it reads and writes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Pipeline;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub pipeline: Pipeline,
    /// The rest names these by their indices.
    pub memory: Vec<Memory>,
    /// One for each element of each of the pipeline's descriptors.
    pub bindings: Vec<Bound>,
    pub push_constants: Vec<u8>,
    pub command: Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    /// The bytes of each [`Memory`] afterwards.
    pub memory: Vec<Vec<u8>>,
    /// Between timestamps around the command, if the device has those.
    pub time: Option<Duration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub shape: Shape,
    /// Of an image, each level in turn; with depths and stencils, all of the first and then all of the second.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Shape {
    Buffer,
    /// With a `VkFormat`.
    TexelBuffer(i32),
    Image(ImageShape),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ImageShape {
    /// A `VkFormat`, and the bytes of one texel.
    pub format: i32,
    pub texel_bytes: u32,
    /// A `VkImageViewType`.
    pub view: i32,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bound {
    /// The index of its descriptor in the pipeline.
    pub descriptor: usize,
    pub element: u32,
    pub memory: Option<usize>,
    pub sampler: Option<Sampler>,
}

/// By the names in `VkSamplerCreateInfo`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    pub mag_filter: i32,
    pub min_filter: i32,
    pub mipmap_mode: i32,
    pub address_modes: [i32; 3],
    pub border_color: i32,
    pub compare_op: Option<i32>,
    pub lod_range: [f32; 2],
    pub unnormalized_coordinates: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Dispatch([u32; 3]),
    Draw(Draw),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draw {
    pub size: [u32; 2],
    /// The corner, the size and the range of depths.
    pub viewport: [[f32; 2]; 3],
    /// The colours, and then any depths and stencils.
    pub attachments: Vec<usize>,
    pub vertex_buffers: Vec<usize>,
    /// Of 32 bits.
    pub indices: Option<usize>,
    pub first: u32,
    pub count: u32,
    pub vertex_offset: i32,
    pub first_instance: u32,
    pub instances: u32,
}

/// The state of the fixed-function stages, by the names in Vulkan's structures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FixedFunctions {
    pub primitive_restart: bool,
    pub rasterizer_discard: bool,
    pub depth_clamp: bool,
    pub polygon_mode: i32,
    pub cull_mode: u32,
    pub front_face: i32,
    /// The constant factor, the clamp and the slope factor.
    pub depth_bias: Option<[f32; 3]>,
    pub line_width: f32,
    pub alpha_to_coverage: bool,
    /// A `VkFormat`.
    pub depth_stencil_format: Option<i32>,
    pub depth_compare_op: Option<i32>,
    pub depth_write: bool,
    pub depth_bounds: Option<[f32; 2]>,
    /// For front faces and for back faces.
    pub stencil: Option<[Stencil; 2]>,
    /// For colour and for alpha: the source's factor, the destination's factor and the operation.
    pub blend: Option<[[i32; 3]; 2]>,
    pub blend_constants: [f32; 4],
    pub logic_op: Option<i32>,
    pub color_write_mask: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stencil {
    pub fail_op: i32,
    pub pass_op: i32,
    pub depth_fail_op: i32,
    pub compare_op: i32,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

impl FixedFunctions {
    /// With no culling, no tests and no blending.
    pub fn plain() -> FixedFunctions {
        FixedFunctions { line_width: 1.0, color_write_mask: 0b1111, ..FixedFunctions::default() }
    }
}

/// A job is known by its state, and one with a NaN in it only misses a cache.
impl Eq for FixedFunctions {}
