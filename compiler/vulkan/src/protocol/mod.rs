//! What a worker is asked, and what it answers. Enumerations of Vulkan's travel as their numbers.
//!
//! Each message is a line with [`MARK`] and a length, and then that many bytes. Drivers print to the same stream, so
//! what comes before a mark is theirs.

mod run;

use std::fmt;
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::time::Duration;

pub use run::{Bound, Command, Draw, FixedFunctions, ImageShape, Memory, Ran, Run, Sampler, Shape, Stencil};
use serde::{Deserialize, Serialize};

const MARK: &[u8] = b"\0lanescope ";

/// Why a driver gave no answer. Each holds a message for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// The driver is not installed, or has no such device.
    Missing(String),
    /// The shader needs what the device lacks.
    Unsupported(String),
    /// It reported an error, crashed or hung.
    Failed(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Failure::Missing(message) | Failure::Unsupported(message) | Failure::Failed(message)) = self;
        f.write_str(message)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Describe,
    Compile { pipeline: Pipeline, wants_code: bool },
    Run(Run),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub device: String,
    /// Its name and its version.
    pub driver: String,
    /// Whether it has `VK_KHR_pipeline_executable_properties`, and so figures.
    pub has_statistics: bool,
    pub subgroup_size: u32,
    /// How many devices the machine has, counting this one.
    pub devices: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    /// The stages decide which kind of pipeline it is.
    pub stages: Vec<Stage>,
    pub descriptors: Vec<Descriptor>,
    pub push_constant_bytes: u32,
    /// Only a graphics pipeline reads it.
    pub state: GraphicsState,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    /// A `VkShaderStageFlagBits`.
    pub kind: u32,
    pub words: Arc<[u32]>,
    pub entry: String,
    /// With none, the driver chooses.
    pub subgroup_size: Option<u32>,
    /// These two are held against the device's limits.
    pub invocations: u64,
    pub shared_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    /// A `VkDescriptorType`.
    pub kind: i32,
    pub count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphicsState {
    pub attributes: Vec<Attribute>,
    /// The stride of each, and whether it steps by instances.
    pub vertex_buffers: Vec<(u32, bool)>,
    /// A `VkPrimitiveTopology`.
    pub topology: i32,
    pub patch_points: u32,
    /// A `VkFormat` for each location, or none for a gap.
    pub colours: Vec<Option<i32>>,
    /// The same for each index of an input attachment.
    pub inputs: Vec<Option<i32>>,
    pub fixed: FixedFunctions,
    pub samples: u32,
    /// A bit for each view, or 0 without multiview.
    pub view_mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribute {
    pub location: u32,
    /// A `VkFormat`.
    pub format: i32,
    pub buffer: u32,
    pub offset: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compiled {
    pub by: Description,
    pub executables: Vec<Executable>,
    /// What the call that makes the pipeline took.
    pub time: Duration,
}

/// One program of a pipeline. A driver may merge stages, or compile one several times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Executable {
    pub name: String,
    /// `VkShaderStageFlags`.
    pub stages: u32,
    pub subgroup_size: u32,
    pub statistics: Vec<(String, Statistic)>,
    /// The driver's texts with their names, from its first IR to its machine code.
    pub representations: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Statistic {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

pub(crate) fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    to.write_all(&[b"\n", MARK, format!("{}\n", bytes.len()).as_bytes(), &bytes].concat())?;
    to.flush()
}

/// The next message, or none at the end. What comes before it is added to `other`.
pub(crate) fn receive(from: &mut impl BufRead, other: &mut Vec<u8>) -> Option<Vec<u8>> {
    loop {
        let start = other.len();
        from.read_until(b'\n', other).ok().filter(|&count| count > 0)?;
        let Some(length) = other[start..].strip_prefix(MARK) else { continue };
        let mut message = vec![0; str::from_utf8(length).ok()?.trim().parse().ok()?];
        other.truncate(start);
        return from.read_exact(&mut message).ok().map(|()| message);
    }
}

#[cfg(test)]
mod tests {
    use super::{receive, send};

    #[test]
    fn a_message_is_found_among_what_a_driver_prints() {
        let mut stream = b"half a line".to_vec();
        send(&mut stream, &"a\nb").unwrap();
        stream.extend(b"last words");
        let (mut stream, mut printed) = (&stream[..], Vec::new());
        let message = receive(&mut stream, &mut printed).unwrap();
        assert_eq!(postcard::from_bytes(&message), Ok("a\nb"));
        assert_eq!(receive(&mut stream, &mut printed), None);
        assert_eq!(printed, b"half a line\nlast words");
    }
}
