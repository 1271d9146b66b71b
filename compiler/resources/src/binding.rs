//! The names of descriptors.

use std::fmt;

use lanescope_ir::{Decoration, Global, Space, Type};

/// Names one descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// Within an array of descriptors.
    pub element: u32,
}

impl Binding {
    /// No pipeline has this many.
    const ARGUMENT_SET: u32 = u32::MAX;

    const PIPELINE_SET: u32 = u32::MAX - 1;

    /// The descriptor with this `element` stands in for each of its array that is not given.
    pub const ANY_ELEMENT: u32 = u32::MAX;

    /// How many elements it can stand in for.
    pub const STAND_INS: u32 = 1 << 16;

    /// Names the buffer that is a kernel's argument.
    pub fn argument(index: u32) -> Binding {
        Binding::new(Binding::ARGUMENT_SET, index)
    }

    /// Names a buffer that a graphics pipeline gives its own stages. The first has 16 bytes for each invocation,
    /// which start with its vertex or with the two halves of its pixel.
    pub fn of_pipeline(index: u32) -> Binding {
        Binding::new(Binding::PIPELINE_SET, index)
    }

    pub fn is_of_pipeline(self) -> bool {
        self.set == Binding::PIPELINE_SET
    }

    pub fn as_argument(self) -> Option<u32> {
        (self.set == Binding::ARGUMENT_SET).then_some(self.binding)
    }

    pub fn new(set: u32, binding: u32) -> Binding {
        Binding { set, binding, element: 0 }
    }

    /// The first descriptor of a global that has any.
    pub fn of(global: &Global) -> Option<Binding> {
        let number = |kind| global.decorations.get(kind).unwrap_or(0);
        matches!(global.space, Space::Uniform | Space::Storage | Space::Handle)
            .then(|| Binding::new(number(Decoration::DescriptorSet), number(Decoration::Binding)))
    }

    /// Where a run looks for a global among its [`Resources`]. OpenGL's plain uniforms are not there.
    pub fn among_resources(global: &Global) -> Option<Binding> {
        let is_plain = global.space == Space::Handle
            && !global.decorations.has(Decoration::Binding)
            && !global.ty.contains(&Type::is_handle);
        Binding::of(global).filter(|_| !is_plain)
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.as_argument() {
            return write!(f, "argument {index}");
        }
        write!(f, "{}.{}", self.set, self.binding)?;
        if self.element > 0 { write!(f, ".{}", self.element) } else { Ok(()) }
    }
}
