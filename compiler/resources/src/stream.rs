//! The inputs and outputs of vertex and fragment shaders, and OpenGL's uniforms outside blocks.

use std::collections::BTreeMap;

use lanescope_ir::{BuiltIn, EntryPoint, ExecutionMode, Global, Module, Name, Space, Stage, Type};

/// By [`stream_name`]. An input or an output is an array with an element for each vertex, or for each pixel
/// by rows. A uniform is its bytes. One that is left out reads as zeros, and is not written.
pub type Streams = BTreeMap<Name, Vec<u8>>;

/// A block with no instance name goes by the name of its type.
pub fn stream_name(global: &Global) -> &Name {
    global.ty.as_struct().filter(|_| global.is_anonymous).map_or(&global.name, |block| &block.name)
}

/// The variable that holds a built-in input, in a stage of a graphics pipeline.
pub fn system_value_name(built_in: BuiltIn) -> Name {
    format!("built-in {built_in:?}").into()
}

/// The globals that an entry point's code uses and that are streams, each once.
pub fn streamed_globals<'a>(
    module: &'a Module,
    entry: &EntryPoint,
) -> impl Iterator<Item = &'a Global> + use<'a> {
    let used = module.reachable_from(&entry.function).into_iter().flat_map(|func| func.used_globals());
    let by_name: BTreeMap<_, _> = used.map(|global| (&global.name, &**global)).collect();
    by_name.into_values().filter(|global| match global.space {
        Space::Handle => global.initializer.is_none() && !global.ty.contains(&Type::is_handle),
        space => matches!(space, Space::Input | Space::Output),
    })
}

/// Whether the first row of a fragment shader's arrays, where `gl_FragCoord.y` is least, is the bottom one.
pub fn counts_rows_upwards(entry: &EntryPoint) -> bool {
    entry.mode(ExecutionMode::OriginLowerLeft).is_some()
}

/// Whether `ddy` runs against the rows. OpenGL's `origin_upper_left` turns those over, and not the derivatives.
pub fn reverses_ddy(entry: &EntryPoint, is_for_opengl: bool) -> bool {
    is_for_opengl && entry.stage == Stage::Fragment && !counts_rows_upwards(entry)
}
