//! What an application gives a shader and gets back: buffers, images, arguments and printed text.
//!
//! The interpreter and the back ends all build on this crate, so none imports from another.

mod binding;
mod contents;
mod dispatch;
mod image;
pub mod printf;
pub mod progress;
mod show;
mod stream;
mod texel;

use std::collections::BTreeMap;

use lanescope_ir::{Constant, Space, Type};

pub use binding::Binding;
pub use contents::{Difference, are_near, first_difference, print_block};
pub use dispatch::{Dispatch, Stop};
pub use image::{Image, filtered_axes};
pub use lanescope_ir::{Border, Compare, Filter, Sampler, Wrap};
pub use show::{BRIEF, show_value};
pub use stream::{
    Streams, counts_rows_upwards, reverses_ddy, stream_name, streamed_globals, system_value_name,
};
pub use texel::{Encoding, Texel, TexelFormat, to_unorm8};

/// What the application provides. A run changes the buffers, images and outputs in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub buffers: BTreeMap<Binding, Vec<u8>>,
    pub images: BTreeMap<Binding, Image>,
    /// One that is left out is the default.
    pub samplers: BTreeMap<Binding, Sampler>,
    pub push_constants: Option<Vec<u8>>,
    pub streams: Streams,
    /// A kernel's arguments, but for those that are among the buffers, at [`Binding::argument`].
    pub arguments: BTreeMap<u32, Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A scalar or a vector.
    Value(Constant),
    /// That many bytes of shared memory.
    Local(u64),
    Null,
}

impl Argument {
    /// Says what a parameter needs. `size` is that of its value.
    pub fn wanted(index: u32, ty: &Type, size: u64) -> String {
        let (space, data) = ty.as_pointer().map_or((None, ty), |to| (Some(to.space), &to.pointee));
        let wanted = match space {
            Some(Space::Shared) => "the size of its local memory".into(),
            Some(Space::Global | Space::Constant) => "a buffer".into(),
            _ => format!("a value of type `{data}`, or a file with its {size} bytes"),
        };
        format!("the kernel's argument {index} needs {wanted}")
    }
}

impl Resources {
    /// Refuses arguments beyond an entry point's parameters.
    pub fn check_arguments(&self, count: usize) -> Result<(), String> {
        let in_buffers = self.buffers.keys().filter_map(|binding| binding.as_argument());
        match self.arguments.keys().copied().chain(in_buffers).find(|&index| index as usize >= count) {
            Some(extra) => Err(format!("there is no argument {extra}, since the entry point takes {count}")),
            None => Ok(()),
        }
    }
}
