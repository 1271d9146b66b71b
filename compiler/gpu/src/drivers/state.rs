//! The fixed-function state that a graphics pipeline's shaders call for.

use ash::vk::{BlendFactor, BlendOp, CompareOp, Format, PrimitiveTopology as Topology, StencilOp};
use lanescope_ir::Stage::{self, *};
use lanescope_ir::{ExecutionMode, Scalar};
use lanescope_vulkan::protocol::{Attribute, FixedFunctions, GraphicsState, Stencil};

use super::program::Program;
use super::stand_in;

const SAMPLES: u32 = 4;
/// Far more than any device has, so that a wild index is refused and takes no memory.
const MAX_ATTACHMENTS: u32 = 256;

/// `real` gives the stages that are not stand-ins.
pub(super) fn of<'a>(real: &dyn Fn(Stage) -> Option<&'a Program>, stages: &[Stage]) -> GraphicsState {
    let mut state =
        GraphicsState { samples: 1, topology: topology(real, stages).as_raw(), ..Default::default() };
    state.fixed = FixedFunctions::plain();
    let mut stride = 0u32;
    let inputs = real(Vertex).map_or(&[][..], |vertex| &vertex.inputs);
    for sharing in inputs.chunk_by(|a, b| a.location == b.location) {
        let last = sharing[sharing.len() - 1];
        let count =
            (last.component * 32 / u32::from(last.scalar.bits).max(32) + u32::from(last.count)).min(4);
        let bytes = u32::from(last.scalar.bits / 8);
        let offset = stride.next_multiple_of(bytes.max(4));
        state.attributes.push(Attribute {
            location: last.location,
            format: format(last.scalar, count),
            buffer: 0,
            offset,
        });
        stride = (offset + bytes * count).next_multiple_of(4);
    }
    state.vertex_buffers.extend((stride > 0).then_some((stride, false)));
    if stages.contains(&TessControl) {
        state.patch_points = stand_in::patch_points(real(TessControl), real(TessEvaluation));
    }
    let mut programs = stages.iter().filter_map(|&stage| real(stage));
    if programs.any(|program| program.info.interface.system_values.contains("ViewIndex")) {
        state.view_mask = 0b11;
    }
    let Some(fragment) = real(Fragment) else {
        state.colours = attachments([(0, Scalar::F32)].into_iter());
        return state;
    };
    let interface = &fragment.info.interface;
    state.colours = attachments(fragment.outputs.iter().map(|output| (output.location, output.scalar)));
    state.inputs = attachments(fragment.input_attachments.iter().copied());
    let fixed = &mut state.fixed;
    if interface.built_ins_written.contains("FragDepth") {
        fixed.depth_stencil_format = Some(Format::D32_SFLOAT.as_raw());
        (fixed.depth_compare_op, fixed.depth_write) = (Some(CompareOp::LESS.as_raw()), true);
    }
    if interface.built_ins_written.contains("FragStencilRefEXT") {
        let (pass_op, compare_op) = (StencilOp::REPLACE.as_raw(), CompareOp::ALWAYS.as_raw());
        fixed.depth_stencil_format = Some(Format::D32_SFLOAT_S8_UINT.as_raw());
        fixed.stencil = Some([Stencil { pass_op, compare_op, write_mask: 0xff, ..Stencil::default() }; 2]);
    }
    if interface.uses_dual_source_blend {
        let over = |second: BlendFactor| [BlendFactor::ONE.as_raw(), second.as_raw(), BlendOp::ADD.as_raw()];
        fixed.blend = Some([BlendFactor::SRC1_COLOR, BlendFactor::SRC1_ALPHA].map(over));
    }
    if fragment.info.uses_sample_shading || fragment.reads_multisampled_attachment {
        state.samples = SAMPLES;
    }
    state
}

fn topology<'a>(real: &dyn Fn(Stage) -> Option<&'a Program>, stages: &[Stage]) -> Topology {
    let taken = [
        (ExecutionMode::InputPoints, Topology::POINT_LIST),
        (ExecutionMode::InputLines, Topology::LINE_LIST),
        (ExecutionMode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY),
        (ExecutionMode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY),
    ];
    let uses_points = |vertex: &Program| vertex.info.interface.built_ins_written.contains("PointSize");
    let reads_point = |fragment: &Program| fragment.info.interface.system_values.contains("PointCoord");
    match real(Geometry) {
        _ if stages.contains(&TessControl) => Topology::PATCH_LIST,
        Some(geometry) => taken
            .iter()
            .find(|row| geometry.mode(row.0).is_some())
            .map_or(Topology::TRIANGLE_LIST, |row| row.1),
        None if real(Vertex).is_some_and(uses_points) || real(Fragment).is_some_and(reads_point) => {
            Topology::POINT_LIST
        }
        None => Topology::TRIANGLE_LIST,
    }
}

/// The format with exactly these components. Vulkan numbers those of 32 and 64 bits in threes: unsigned, signed and
/// float. Those of 16 bits come in sevens, which end with the same three.
fn format(scalar: Scalar, count: u32) -> i32 {
    let (first, step) = match scalar.bits {
        16 => (Format::R16_UINT, 7),
        64 => (Format::R64_UINT, 3),
        _ => (Format::R32_UINT, 3),
    };
    let kind = if scalar.is_float() { 2 } else { scalar.is_signed().into() };
    first.as_raw() + step * (count as i32 - 1) + kind
}

fn attachments(used: impl Iterator<Item = (u32, Scalar)>) -> Vec<Option<i32>> {
    let mut formats = Vec::new();
    for (index, scalar) in used.map(|(index, scalar)| (index.min(MAX_ATTACHMENTS) as usize, scalar)) {
        formats.resize(formats.len().max(index + 1), None);
        formats[index] =
            Some(if scalar.is_float() { Format::R8G8B8A8_UNORM.as_raw() } else { format(scalar, 4) });
    }
    formats
}

/// What bears on the code of one stage.
pub(super) fn assumptions(state: &GraphicsState, stage: Stage) -> Vec<String> {
    let mut all = Vec::new();
    if stage == Vertex && !state.attributes.is_empty() {
        all.push("The attributes are in one buffer, each in the format of its type.".into());
    }
    if stage == Vertex && state.topology == Topology::POINT_LIST.as_raw() {
        all.push("It draws points.".into());
    }
    if matches!(stage, TessControl | TessEvaluation) {
        all.push(format!("A patch has {} control points.", state.patch_points));
    }
    if stage == Fragment {
        all.push(format!(
            "A float attachment is RGBA8, with {} and {}.",
            if state.samples > 1 { format!("{} samples", state.samples) } else { "one sample".into() },
            if state.fixed.blend.is_some() { "dual-source blending" } else { "no blending" }
        ));
    }
    all.extend((state.view_mask != 0).then(|| "There are two views.".into()));
    all
}

#[cfg(test)]
mod tests {
    use super::{Format, Scalar, format};

    #[test]
    fn formats_are_found_by_their_numbers() {
        assert_eq!(format(Scalar::F32, 3), Format::R32G32B32_SFLOAT.as_raw());
        assert_eq!(format(Scalar::S32, 1), Format::R32_SINT.as_raw());
        assert_eq!(format(Scalar::int(16), 4), Format::R16G16B16A16_UINT.as_raw());
        assert_eq!(format(Scalar::F16, 2), Format::R16G16_SFLOAT.as_raw());
        assert_eq!(format(Scalar::F64, 4), Format::R64G64B64A64_SFLOAT.as_raw());
    }
}
