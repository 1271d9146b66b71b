//! What a host gives to compiled code: one structure, with a *slot* for each thing that the shader uses.
//!
//! The code, the C header and the run-time all follow this description. A dispatch function is
//! `int (const Bindings *, const uint32_t groups[3], uint64_t first, uint64_t count)`.

use lanescope_ir::{ImageFormat, ImageType, Name, Scalar, ScalarKind, Stage, Type};
use lanescope_resources::{Binding, TexelFormat};
use lanescope_source::Span;

/// Offsets within a buffer are 32-bit lanes, with a bit to spare.
pub(crate) const MAX_BUFFER_BYTES: u64 = 1 << 31;

/// A kernel's address is the number of a region above an offset, so every access can be checked.
pub(crate) const REGION_SHIFT: i64 = 40;

/// What a dispatch function returns. From `OUT_OF_STEPS` on, it names one of [`Interface::loops`].
pub(crate) mod status {
    pub(crate) const DONE: u32 = 0;
    pub(crate) const OUT_OF_MEMORY: u32 = 1;
    pub(crate) const OUT_OF_STEPS: u32 = 2;
}

/// Where the fields of the descriptors are. A buffer has the first two, and so has an array of descriptors.
pub(crate) mod field {
    pub(crate) const DATA: i32 = 0;
    pub(crate) const SIZE: i32 = 8;
    /// Three 32-bit words.
    pub(crate) const EXTENT: i32 = 16;
    /// Or the samples of a multisampled image. 0 counts as 1.
    pub(crate) const LEVELS: i32 = 28;
    pub(crate) const SAMPLER: i32 = 32;
    /// Of a sampler: its two words.
    pub(crate) const FILTER: i32 = 0;
    pub(crate) const WRAP: i32 = 4;
    /// Of a launch, after three words of global offset.
    pub(crate) const DIMENSIONS: i32 = 12;
    pub(crate) const IMAGE_BYTES: u64 = 40;
    pub(crate) const BUFFER_BYTES: u64 = 16;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Buffer(Binding),
    Image(Binding),
    Sampler(Binding),
    PushConstants,
    /// One of OpenGL's outside a block, in a buffer of its own.
    Uniform,
    /// A kernel's, in a buffer. Local memory has only a size.
    Argument(u32),
    /// A buffer with an element for each vertex or pixel, at that location.
    Input(Option<u32>),
    Output(Option<u32>),
    /// A kernel's global offset and number of dimensions.
    Launch,
    /// A function and its first argument. It is given the index of a [`Print`] and its words.
    Printer,
    /// An array of buffers, which a shader's buffer references number from 1.
    Regions,
    /// How many turns of loops a workgroup may take.
    Steps,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: Name,
    pub source: Source,
    /// Of one descriptor, or one element of an input or output; an argument's own.
    pub ty: Type,
    /// It holds a pointer to descriptors, and their number.
    pub is_array: bool,
    pub offset: u64,
    /// The bytes of a uniform's initializer, for when the application gives none.
    pub initial: Vec<u8>,
}

impl Source {
    pub(crate) fn descriptor_bytes(self) -> u64 {
        match self {
            Source::Image(_) => field::IMAGE_BYTES,
            Source::Sampler(_) | Source::Steps => 8,
            _ => field::BUFFER_BYTES,
        }
    }
}

impl Slot {
    pub(crate) fn bytes(&self) -> u64 {
        if self.is_array { field::BUFFER_BYTES } else { self.source.descriptor_bytes() }
    }
}

/// A call of `printf`. Its words are the workgroup, the barriers passed, the invocation, and then
/// each component of each value.
#[derive(Clone, Debug)]
pub(crate) struct Print {
    pub format: Name,
    pub operands: Vec<Printed>,
}

#[derive(Clone, Debug)]
pub(crate) enum Printed {
    Text(Name),
    Value(Scalar, usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub name: Name,
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    /// Of a gang.
    pub lanes: u32,
    pub slots: Vec<Slot>,
    pub prints: Vec<Print>,
    pub loops: Vec<Span>,
}

impl Interface {
    pub(crate) fn bytes(&self) -> u64 {
        self.slots.last().map_or(0, |slot| slot.offset + slot.bytes())
    }
}

/// The format that code takes an image in: the declared one, or else four channels of 32 bits.
pub(crate) fn image_format(image: ImageType) -> ImageFormat {
    match (image.format, image.scalar.kind, image.scalar.bits) {
        (ImageFormat::Unknown, ScalarKind::Int, 64) => ImageFormat::R64ui,
        (ImageFormat::Unknown, ScalarKind::SignedInt, 64) => ImageFormat::R64i,
        (ImageFormat::Unknown, ScalarKind::Int, _) => ImageFormat::Rgba32ui,
        (ImageFormat::Unknown, ScalarKind::SignedInt, _) => ImageFormat::Rgba32i,
        (ImageFormat::Unknown, ..) => ImageFormat::Rgba32f,
        (declared, ..) => declared,
    }
}

pub(crate) fn texel_format(image: ImageType) -> TexelFormat {
    TexelFormat::new(image_format(image)).expect("the format is known")
}
