//! Layout qualifiers: what each means, and where it may stand.

use bitflags::bitflags;
use lanescope_ir::{Constant, Decoration, Decorations, ExecutionMode, ImageFormat, ScalarKind, Stage};
use lanescope_source::{Diagnostic, Span};

use super::context::Checker;
use super::names::similar;
use super::packing::Packing;
use crate::builtins::constants::{self, MAX_PATCH_VERTICES};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};
use crate::syntax::ast::{LayoutId, Qualifier};

bitflags! {
    /// What a layout qualifier is written on.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Place: u32 {
        const IN = 1 << 0;
        const OUT = 1 << 1;
        const IN_BLOCK = 1 << 2;
        const OUT_BLOCK = 1 << 3;
        const IN_MEMBER = 1 << 4;
        const OUT_MEMBER = 1 << 5;
        const IN_DEFAULT = 1 << 6;
        const OUT_DEFAULT = 1 << 7;
        /// A uniform of numbers, outside any block.
        const UNIFORM = 1 << 8;
        const SAMPLER = 1 << 9;
        const IMAGE = 1 << 10;
        const SUBPASS = 1 << 11;
        const UNIFORM_BLOCK = 1 << 12;
        const BUFFER_BLOCK = 1 << 13;
        const PACKED_MEMBER = 1 << 14;
        const PACKED_DEFAULT = 1 << 15;
        const CONST = 1 << 16;
        const FRAG_COORD = 1 << 17;
        const FRAG_DEPTH = 1 << 18;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// It becomes this decoration, with its value.
    Decorate(Decoration),
    /// It becomes this execution mode, which rules out the others of its group.
    Mode(ExecutionMode, Group),
    LocalSize(usize),
    LocalSizeId(usize),
    Packing(Packing),
    RowMajor(bool),
    Offset,
    Align,
    PushConstant,
    Format(ImageFormat, ScalarKind),
    ConstantId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Alone,
    InputPrimitive,
    OutputPrimitive,
    Spacing,
    Winding,
    Depth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    pub name: &'static str,
    pub meaning: Meaning,
    pub value: Option<u32>,
    pub span: Span,
}

/// The layout qualifiers of one declaration, in order. A later one overrides an earlier one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout(Vec<Setting>);

struct Row {
    name: &'static str,
    /// The least and the most that its value may be, if it takes one.
    range: Option<(u32, u32)>,
    meaning: Meaning,
    places: Place,
    gate: Gate,
}

macro_rules! layouts {
    ($($name:literal $(in $least:literal ..= $most:expr)?, $meaning:expr, [$($place:ident)*], $gate:expr;)*) => {
        static ROWS: &[Row] = {
            use {Decoration as D, ExecutionMode as M, Group::*, ImageFormat as F, Meaning::*, ScalarKind::*};
            &[$(Row {
                name: $name,
                range: [$(Some(($least, $most)),)? None][0],
                meaning: $meaning,
                places: Place::empty()$(.union(Place::$place))*,
                gate: $gate,
            },)*]
        };
    };
}

const ANY: u32 = i32::MAX as u32;
const LAST_LOCATION: u32 = 4094;
const ATTRIBUTES: Gate = since(330, 300).or(&[ARB_explicit_attrib_location, ARB_separate_shader_objects]);
const VARYINGS: Gate = since(410, 310).or(&[ARB_separate_shader_objects, ARB_enhanced_layouts]);
const ENHANCED: Gate = since(440, NEVER).or(&[ARB_enhanced_layouts]);
const FEEDBACK: Gate = ENHANCED.only(Stages::PER_VERTEX_OUT);
const BLOCKS: Gate = since(140, 300).or(&[ARB_uniform_buffer_object]);
const EVALUATION: Gate = ALWAYS.only(Stages::EVALUATION);
const GEOMETRY: Gate = ALWAYS.only(Stages::GEOMETRY);
const WORKGROUP: Gate = ALWAYS.only(Stages::WORKGROUP);
const ORIGIN: Gate = since(150, NEVER).or(&[ARB_fragment_coord_conventions]);
const DEPTH: Gate = since(420, NEVER).or(&[ARB_conservative_depth]);
const FORMAT: Gate = since(420, 310).or(&[ARB_shader_image_load_store]);
const DESKTOP_FORMAT: Gate = since(420, NEVER).or(&[ARB_shader_image_load_store]);

layouts! {
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN], ATTRIBUTES.only(Stages::VERTEX);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [OUT], ATTRIBUTES.only(Stages::FRAGMENT);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN OUT IN_BLOCK OUT_BLOCK], VARYINGS;
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN_MEMBER OUT_MEMBER], since(440, 310).or(&[ARB_enhanced_layouts]);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [UNIFORM SAMPLER IMAGE], since(430, 310).or(&[ARB_explicit_uniform_location]);
    "component" in 0..=3, Decorate(D::Component), [IN OUT IN_MEMBER OUT_MEMBER], ENHANCED;
    "index" in 0..=1, Decorate(D::Index), [OUT], since(330, NEVER).or(&[ARB_explicit_attrib_location, ARB_separate_shader_objects]).only(Stages::FRAGMENT);
    "binding" in 0..=ANY, Decorate(D::Binding), [SAMPLER IMAGE SUBPASS UNIFORM_BLOCK BUFFER_BLOCK], since(420, 310).or(&[ARB_shading_language_420pack]);
    "set" in 0..=ANY, Decorate(D::DescriptorSet), [SAMPLER IMAGE SUBPASS UNIFORM_BLOCK BUFFER_BLOCK], ALWAYS.vulkan();
    "input_attachment_index" in 0..=ANY, Decorate(D::InputAttachmentIndex), [SUBPASS], ALWAYS.vulkan();
    "push_constant", PushConstant, [UNIFORM_BLOCK], ALWAYS.vulkan();
    "constant_id" in 0..=ANY, ConstantId, [CONST], ALWAYS;

    "std140", Packing(self::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], BLOCKS;
    "std430", Packing(self::Packing::Std430), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], since(430, 310).or(&[ARB_shader_storage_buffer_object, EXT_scalar_block_layout]);
    "scalar", Packing(self::Packing::Scalar), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], with(&[EXT_scalar_block_layout]);
    "shared", Packing(self::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], BLOCKS.opengl();
    "packed", Packing(self::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], BLOCKS.opengl();
    "row_major", RowMajor(true), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT PACKED_MEMBER], BLOCKS;
    "column_major", RowMajor(false), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT PACKED_MEMBER], BLOCKS;
    "offset" in 0..=ANY, Offset, [PACKED_MEMBER], ENHANCED;
    "offset" in 0..=ANY, Offset, [PACKED_MEMBER], ALWAYS.vulkan();
    "align" in 1..=ANY, Align, [UNIFORM_BLOCK BUFFER_BLOCK PACKED_MEMBER], ENHANCED;
    "align" in 1..=ANY, Align, [UNIFORM_BLOCK BUFFER_BLOCK PACKED_MEMBER], ALWAYS.vulkan();

    "xfb_buffer" in 0..=3, Decorate(D::XfbBuffer), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], FEEDBACK;
    "xfb_stride" in 0..=ANY, Decorate(D::XfbStride), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], FEEDBACK;
    "xfb_offset" in 0..=ANY, Decorate(D::Offset), [OUT OUT_BLOCK OUT_MEMBER], FEEDBACK;
    "stream" in 0..=254, Decorate(D::Stream), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], since(400, NEVER).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY);

    "vertices" in 1..=MAX_PATCH_VERTICES, Mode(M::OutputVertices, Alone), [OUT_DEFAULT], ALWAYS.only(Stages::CONTROL);
    "triangles", Mode(M::Triangles, InputPrimitive), [IN_DEFAULT], ALWAYS.only(Stages::EVALUATION.union(Stages::GEOMETRY));
    "quads", Mode(M::Quads, InputPrimitive), [IN_DEFAULT], EVALUATION;
    "isolines", Mode(M::Isolines, InputPrimitive), [IN_DEFAULT], EVALUATION;
    "equal_spacing", Mode(M::SpacingEqual, Spacing), [IN_DEFAULT], EVALUATION;
    "fractional_even_spacing", Mode(M::SpacingFractionalEven, Spacing), [IN_DEFAULT], EVALUATION;
    "fractional_odd_spacing", Mode(M::SpacingFractionalOdd, Spacing), [IN_DEFAULT], EVALUATION;
    "cw", Mode(M::VertexOrderCw, Winding), [IN_DEFAULT], EVALUATION;
    "ccw", Mode(M::VertexOrderCcw, Winding), [IN_DEFAULT], EVALUATION;
    "point_mode", Mode(M::PointMode, Alone), [IN_DEFAULT], EVALUATION;

    "points", Mode(M::InputPoints, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "lines", Mode(M::InputLines, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "lines_adjacency", Mode(M::InputLinesAdjacency, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "triangles_adjacency", Mode(M::InputTrianglesAdjacency, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "invocations" in 1..=ANY, Mode(M::Invocations, Alone), [IN_DEFAULT], since(400, 310).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY);
    "points", Mode(M::OutputPoints, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "line_strip", Mode(M::OutputLineStrip, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "triangle_strip", Mode(M::OutputTriangleStrip, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "max_vertices" in 0..=ANY, Mode(M::OutputVertices, Alone), [OUT_DEFAULT], GEOMETRY;

    "early_fragment_tests", Mode(M::EarlyFragmentTests, Alone), [IN_DEFAULT], FORMAT.only(Stages::FRAGMENT);
    "post_depth_coverage", Mode(M::PostDepthCoverage, Alone), [IN_DEFAULT], with(&[EXT_post_depth_coverage, ARB_post_depth_coverage]).only(Stages::FRAGMENT);
    "origin_upper_left", Mode(M::OriginUpperLeft, Alone), [FRAG_COORD], ORIGIN;
    "pixel_center_integer", Mode(M::PixelCenterInteger, Alone), [FRAG_COORD], ORIGIN.opengl();
    "depth_any", Mode(M::DepthReplacing, Depth), [FRAG_DEPTH], DEPTH;
    "depth_greater", Mode(M::DepthGreater, Depth), [FRAG_DEPTH], DEPTH;
    "depth_less", Mode(M::DepthLess, Depth), [FRAG_DEPTH], DEPTH;
    "depth_unchanged", Mode(M::DepthUnchanged, Depth), [FRAG_DEPTH], DEPTH;

    "local_size_x" in 1..=ANY, LocalSize(0), [IN_DEFAULT], WORKGROUP;
    "local_size_y" in 1..=ANY, LocalSize(1), [IN_DEFAULT], WORKGROUP;
    "local_size_z" in 1..=ANY, LocalSize(2), [IN_DEFAULT], WORKGROUP;
    "local_size_x_id" in 0..=ANY, LocalSizeId(0), [IN_DEFAULT], WORKGROUP;
    "local_size_y_id" in 0..=ANY, LocalSizeId(1), [IN_DEFAULT], WORKGROUP;
    "local_size_z_id" in 0..=ANY, LocalSizeId(2), [IN_DEFAULT], WORKGROUP;

    "rgba32f", Format(F::Rgba32f, Float), [IMAGE], FORMAT;
    "rgba16f", Format(F::Rgba16f, Float), [IMAGE], FORMAT;
    "rg32f", Format(F::Rg32f, Float), [IMAGE], DESKTOP_FORMAT;
    "rg16f", Format(F::Rg16f, Float), [IMAGE], DESKTOP_FORMAT;
    "r11f_g11f_b10f", Format(F::R11fG11fB10f, Float), [IMAGE], DESKTOP_FORMAT;
    "r32f", Format(F::R32f, Float), [IMAGE], FORMAT;
    "r16f", Format(F::R16f, Float), [IMAGE], DESKTOP_FORMAT;
    "rgba16", Format(F::Rgba16, Float), [IMAGE], DESKTOP_FORMAT;
    "rgb10_a2", Format(F::Rgb10A2, Float), [IMAGE], DESKTOP_FORMAT;
    "rgba8", Format(F::Rgba8, Float), [IMAGE], FORMAT;
    "rg16", Format(F::Rg16, Float), [IMAGE], DESKTOP_FORMAT;
    "rg8", Format(F::Rg8, Float), [IMAGE], DESKTOP_FORMAT;
    "r16", Format(F::R16, Float), [IMAGE], DESKTOP_FORMAT;
    "r8", Format(F::R8, Float), [IMAGE], DESKTOP_FORMAT;
    "rgba16_snorm", Format(F::Rgba16Snorm, Float), [IMAGE], DESKTOP_FORMAT;
    "rgba8_snorm", Format(F::Rgba8Snorm, Float), [IMAGE], FORMAT;
    "rg16_snorm", Format(F::Rg16Snorm, Float), [IMAGE], DESKTOP_FORMAT;
    "rg8_snorm", Format(F::Rg8Snorm, Float), [IMAGE], DESKTOP_FORMAT;
    "r16_snorm", Format(F::R16Snorm, Float), [IMAGE], DESKTOP_FORMAT;
    "r8_snorm", Format(F::R8Snorm, Float), [IMAGE], DESKTOP_FORMAT;
    "rgba32i", Format(F::Rgba32i, SignedInt), [IMAGE], FORMAT;
    "rgba16i", Format(F::Rgba16i, SignedInt), [IMAGE], FORMAT;
    "rgba8i", Format(F::Rgba8i, SignedInt), [IMAGE], FORMAT;
    "rg32i", Format(F::Rg32i, SignedInt), [IMAGE], DESKTOP_FORMAT;
    "rg16i", Format(F::Rg16i, SignedInt), [IMAGE], DESKTOP_FORMAT;
    "rg8i", Format(F::Rg8i, SignedInt), [IMAGE], DESKTOP_FORMAT;
    "r32i", Format(F::R32i, SignedInt), [IMAGE], FORMAT;
    "r16i", Format(F::R16i, SignedInt), [IMAGE], DESKTOP_FORMAT;
    "r8i", Format(F::R8i, SignedInt), [IMAGE], DESKTOP_FORMAT;
    "rgba32ui", Format(F::Rgba32ui, Int), [IMAGE], FORMAT;
    "rgba16ui", Format(F::Rgba16ui, Int), [IMAGE], FORMAT;
    "rgb10_a2ui", Format(F::Rgb10a2ui, Int), [IMAGE], DESKTOP_FORMAT;
    "rgba8ui", Format(F::Rgba8ui, Int), [IMAGE], FORMAT;
    "rg32ui", Format(F::Rg32ui, Int), [IMAGE], DESKTOP_FORMAT;
    "rg16ui", Format(F::Rg16ui, Int), [IMAGE], DESKTOP_FORMAT;
    "rg8ui", Format(F::Rg8ui, Int), [IMAGE], DESKTOP_FORMAT;
    "r32ui", Format(F::R32ui, Int), [IMAGE], FORMAT;
    "r16ui", Format(F::R16ui, Int), [IMAGE], DESKTOP_FORMAT;
    "r8ui", Format(F::R8ui, Int), [IMAGE], DESKTOP_FORMAT;
}

impl Layout {
    pub(crate) fn settings(&self) -> &[Setting] {
        &self.0
    }

    /// These settings, over the defaults that they inherit.
    pub(super) fn over(&self, inherited: impl IntoIterator<Item = Setting>) -> Layout {
        Layout(inherited.into_iter().chain(self.0.iter().copied()).collect())
    }

    pub(crate) fn get(&self, meaning: Meaning) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.meaning == meaning)
    }

    pub(super) fn value(&self, meaning: Meaning) -> Option<u32> {
        self.get(meaning)?.value
    }

    /// The last setting that `pick` finds something in.
    pub(super) fn find<T>(&self, pick: impl Fn(Meaning) -> Option<T>) -> Option<T> {
        self.0.iter().rev().find_map(|setting| pick(setting.meaning))
    }

    pub(super) fn decorations(&self) -> Decorations {
        let decoration = |setting: &Setting| {
            if let Meaning::Decorate(kind) = setting.meaning { Some((kind, setting.value)) } else { None }
        };
        self.0.iter().filter_map(decoration).collect()
    }
}

/// The workgroup size, if any of these settings is about it.
pub(crate) fn workgroup_size(settings: &[Setting]) -> Option<[Constant; 3]> {
    settings
        .iter()
        .find(|setting| matches!(setting.meaning, Meaning::LocalSize(_) | Meaning::LocalSizeId(_)))?;
    let layout = Layout(settings.to_vec());
    Some([0, 1, 2].map(|axis| {
        let size = Constant::i32(layout.value(Meaning::LocalSize(axis)).unwrap_or(1));
        match layout.get(Meaning::LocalSizeId(axis)) {
            Some(id) => Constant::spec_input(
                id.name.trim_end_matches("_id").into(),
                id.value.unwrap_or(0),
                false,
                size,
            ),
            None => size,
        }
    }))
}

/// The size that these settings give a geometry shader's inputs or a tessellation control shader's outputs.
pub(crate) fn vertices_per_invocation(settings: &[Setting], stage: Stage) -> Option<u32> {
    settings.iter().find_map(|setting| match (stage, setting.meaning) {
        (Stage::TessControl, Meaning::Mode(ExecutionMode::OutputVertices, _)) => setting.value,
        (Stage::Geometry, Meaning::Mode(primitive, Group::InputPrimitive)) => Some(match primitive {
            ExecutionMode::InputPoints => 1,
            ExecutionMode::InputLines => 2,
            ExecutionMode::InputLinesAdjacency => 4,
            ExecutionMode::InputTrianglesAdjacency => 6,
            _ => 3,
        }),
        _ => None,
    })
}

impl Checker<'_> {
    /// The layout of something that stands in `place`, which `what` names for messages.
    pub(super) fn layout(&mut self, qualifiers: &[Qualifier], place: Place, what: &str) -> Option<Layout> {
        let ids = qualifiers
            .iter()
            .flat_map(|qualifier| if let Qualifier::Layout(ids, _) = qualifier { &ids[..] } else { &[] });
        let settings: Vec<_> = ids.map(|id| self.setting(id, place, what)).collect();
        let layout = Layout(settings.into_iter().collect::<Option<_>>()?);
        let is_about_shader = |setting: &&Setting| {
            matches!(setting.meaning, Meaning::Mode(..) | Meaning::LocalSize(_) | Meaning::LocalSizeId(_))
        };
        self.claims.settings.extend(layout.0.iter().filter(is_about_shader));
        Some(layout)
    }

    fn setting(&mut self, id: &LayoutId, place: Place, what: &str) -> Option<Setting> {
        let (name, span) = (&id.name.text, id.name.span);
        let fitness = |row: &&Row| {
            (row.places.intersects(place), row.gate.is_open(self.dialect), row.gate.fits_stage(self.dialect))
        };
        let Some(row) =
            ROWS.iter().rev().filter(|row| row.name.eq_ignore_ascii_case(name)).max_by_key(fitness)
        else {
            let mut error = Diagnostic::error(span, format!("`{name}` is not a layout qualifier"));
            error.notes.extend(
                similar(name, ROWS.iter().map(|row| row.name))
                    .map(|found| format!("did you mean `{found}`?")),
            );
            self.report(error);
            return None;
        };
        if !row.places.intersects(place) {
            return self.fail(span, format!("`{name}` cannot be given to {what}"));
        }
        self.require(row.gate, span, format_args!("`{name}` on {what}"));
        let value = match (row.range, &id.value) {
            (None, None) => None,
            (None, Some(value)) => return self.fail(value.span, format!("`{name}` takes no value")),
            (Some(_), None) => return self.fail(span, format!("`{name}` needs a value, as in `{name} = 1`")),
            (Some((least, most)), Some(value)) => {
                let most = row.meaning.device_limit(self.dialect.stage).unwrap_or(most);
                let number = self.layout_value(value)?;
                if !(i64::from(least)..=i64::from(most)).contains(&number) {
                    return self.fail(
                        value.span,
                        format!("`{name}` must be from {least} to {most}, and this is {number}"),
                    );
                }
                if row.meaning == Meaning::Align && number.count_ones() != 1 {
                    return self
                        .fail(value.span, format!("`align` must be a power of two, and this is {number}"));
                }
                Some(number as u32)
            }
        };
        row.gate.fits_stage(self.dialect).then_some(Setting {
            name: row.name,
            meaning: row.meaning,
            value,
            span,
        })
    }
}

impl Meaning {
    /// The built-in constant that bounds its value.
    fn device_limit(self, stage: Stage) -> Option<u32> {
        match self {
            Meaning::LocalSize(axis) => Some(constants::limit("gl_MaxComputeWorkGroupSize", axis)),
            Meaning::Mode(ExecutionMode::OutputVertices, _) if stage == Stage::Geometry => {
                Some(constants::limit("gl_MaxGeometryOutputVertices", 0))
            }
            _ => None,
        }
    }
}
