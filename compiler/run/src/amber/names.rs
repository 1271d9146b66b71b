//! What both syntaxes call the values of a pipeline's state, without Vulkan's prefixes.

use lanescope_ir::{Border, Compare, Filter, Stage, Wrap};
use lanescope_raster::{BlendFactor, BlendOp, PolygonMode, StencilOp, Topology};

type Table<T> = &'static [(&'static str, T)];

pub(super) const SWITCHES: Table<bool> =
    &[("on", true), ("off", false), ("true", true), ("false", false), ("1", true), ("0", false)];

pub(super) const STAGES: Table<Stage> = &[
    ("vertex", Stage::Vertex),
    ("tessellation_control", Stage::TessControl),
    ("tessellation_evaluation", Stage::TessEvaluation),
    ("geometry", Stage::Geometry),
    ("fragment", Stage::Fragment),
    ("compute", Stage::Compute),
];

pub(super) const FILTERS: Table<Filter> = &[("nearest", Filter::Nearest), ("linear", Filter::Linear)];

pub(super) const WRAPS: Table<Wrap> = &[
    ("repeat", Wrap::Repeat),
    ("mirrored_repeat", Wrap::Mirror),
    ("clamp_to_edge", Wrap::Clamp),
    ("clamp_to_border", Wrap::Border),
    ("mirrored_clamp_to_edge", Wrap::MirrorOnce),
    ("mirror_clamp_to_edge", Wrap::MirrorOnce),
];

pub(super) const BORDERS: Table<Border> = &[
    ("float_transparent_black", Border::TransparentBlack),
    ("int_transparent_black", Border::TransparentBlack),
    ("float_opaque_black", Border::OpaqueBlack),
    ("int_opaque_black", Border::OpaqueBlack),
    ("float_opaque_white", Border::OpaqueWhite),
    ("int_opaque_white", Border::OpaqueWhite),
];

pub(super) const COMPARISONS: Table<Compare> = &[
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_or_equal", Compare::LessOrEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_or_equal", Compare::GreaterOrEqual),
    ("always", Compare::Always),
];

pub(super) const TOPOLOGIES: Table<Topology> = &[
    ("point_list", Topology::PointList),
    ("line_list", Topology::LineList),
    ("line_strip", Topology::LineStrip),
    ("triangle_list", Topology::TriangleList),
    ("triangle_strip", Topology::TriangleStrip),
    ("triangle_fan", Topology::TriangleFan),
    ("line_list_with_adjacency", Topology::LineListWithAdjacency),
    ("line_strip_with_adjacency", Topology::LineStripWithAdjacency),
    ("triangle_list_with_adjacency", Topology::TriangleListWithAdjacency),
    ("triangle_strip_with_adjacency", Topology::TriangleStripWithAdjacency),
    ("patch_list", Topology::PatchList),
    ("gl_points", Topology::PointList),
    ("gl_lines", Topology::LineList),
    ("gl_line_strip", Topology::LineStrip),
    ("gl_triangles", Topology::TriangleList),
    ("gl_triangle_strip", Topology::TriangleStrip),
    ("gl_triangle_fan", Topology::TriangleFan),
    ("gl_lines_adjacency", Topology::LineListWithAdjacency),
    ("gl_line_strip_adjacency", Topology::LineStripWithAdjacency),
    ("gl_triangles_adjacency", Topology::TriangleListWithAdjacency),
    ("gl_triangle_strip_adjacency", Topology::TriangleStripWithAdjacency),
    ("gl_patches", Topology::PatchList),
];

pub(super) const POLYGON_MODES: Table<PolygonMode> =
    &[("fill", PolygonMode::Fill), ("line", PolygonMode::Line), ("point", PolygonMode::Point)];

pub(super) const STENCIL_OPS: Table<StencilOp> = &[
    ("keep", StencilOp::Keep),
    ("zero", StencilOp::Zero),
    ("replace", StencilOp::Replace),
    ("increment_and_clamp", StencilOp::IncrementAndClamp),
    ("decrement_and_clamp", StencilOp::DecrementAndClamp),
    ("invert", StencilOp::Invert),
    ("increment_and_wrap", StencilOp::IncrementAndWrap),
    ("decrement_and_wrap", StencilOp::DecrementAndWrap),
];

pub(super) const BLEND_FACTORS: Table<BlendFactor> = &[
    ("zero", BlendFactor::Zero),
    ("one", BlendFactor::One),
    ("src_color", BlendFactor::SrcColor),
    ("one_minus_src_color", BlendFactor::OneMinusSrcColor),
    ("dst_color", BlendFactor::DstColor),
    ("one_minus_dst_color", BlendFactor::OneMinusDstColor),
    ("src_alpha", BlendFactor::SrcAlpha),
    ("one_minus_src_alpha", BlendFactor::OneMinusSrcAlpha),
    ("dst_alpha", BlendFactor::DstAlpha),
    ("one_minus_dst_alpha", BlendFactor::OneMinusDstAlpha),
    ("constant_color", BlendFactor::ConstantColor),
    ("one_minus_constant_color", BlendFactor::OneMinusConstantColor),
    ("constant_alpha", BlendFactor::ConstantAlpha),
    ("one_minus_constant_alpha", BlendFactor::OneMinusConstantAlpha),
    ("src_alpha_saturate", BlendFactor::SrcAlphaSaturate),
    ("src1_color", BlendFactor::Src1Color),
    ("one_minus_src1_color", BlendFactor::OneMinusSrc1Color),
    ("src1_alpha", BlendFactor::Src1Alpha),
    ("one_minus_src1_alpha", BlendFactor::OneMinusSrc1Alpha),
];

pub(super) const BLEND_OPS: Table<BlendOp> = &[
    ("add", BlendOp::Add),
    ("subtract", BlendOp::Subtract),
    ("substract", BlendOp::Subtract),
    ("reverse_subtract", BlendOp::ReverseSubtract),
    ("reverse_substract", BlendOp::ReverseSubtract),
    ("min", BlendOp::Min),
    ("max", BlendOp::Max),
];

/// In the order of Vulkan's numbers.
pub(super) const LOGIC_OPS: &str = "clear and and_reverse copy and_inverted no_op xor or nor equivalent invert \
    or_reverse copy_inverted or_inverted nand set";
