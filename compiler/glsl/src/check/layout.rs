//! Layout qualifiers: what each means, and where it may stand.

use bitflags::bitflags;
use lanescope_ir::{
    BuiltIn, Constant, Decoration, Decorations, ExecutionMode, Global, ImageFormat, ScalarKind, Space, Stage,
};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Context;
use super::fold::layout_value;
use super::intrinsics::declared_setting;
use super::layout_table::{ROWS, Row};
use super::names::similar;
use super::packing::Packing;
use crate::builtins::constants;
use crate::syntax::ast::{self, LayoutId, Qualifier};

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
        const PASSED = 1 << 19;
        const SHARED_BLOCK = 1 << 20;
        const COUNTER = 1 << 21;
        const FUNCTION = 1 << 22;
        const FRAG_STENCIL = 1 << 23;
        const LAYER = 1 << 24;
        /// `layout(...);`
        const NOTHING = 1 << 25;
        const SAMPLE_MASK = 1 << 26;
        const SUBROUTINE = 1 << 27;
        const HEAP = 1 << 28;
        const HEAP_MEMBER = 1 << 29;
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
    ShaderRecord,
    Reference,
    ReferenceAlign,
    /// The application gives these samplers or images as handles.
    Bindless,
    /// It is an element of a heap of descriptors, and has no binding.
    Heap,
    /// The block is the type of a descriptor in a heap.
    BufferType,
    DescriptorSize,
    /// It is an attachment, read within the tile.
    TileAttachment,
    /// One axis of how many pixels of a tile an invocation is for.
    TileRate(usize),
    Format(ImageFormat, ScalarKind),
    ConstantId,
    /// The outputs may be blended by this advanced equation.
    Blend(&'static str),
    /// SPIR-V leaves it to the API.
    Hint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Alone,
    InputPrimitive,
    OutputPrimitive,
    Spacing,
    Winding,
    Depth,
    Interlock,
    Derivatives,
    StencilFront,
    StencilBack,
    /// It may be given with several values.
    Repeatable,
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

/// The size that these settings give an array with an element for each vertex or primitive, and
/// the setting that does.
pub(crate) fn arrayed_length(settings: &[Setting], stage: Stage, global: &Global) -> Option<(u32, Span)> {
    use ExecutionMode as M;
    let value_of = |kind| {
        settings.iter().find_map(|setting| {
            Some((
                setting.value.filter(|_| setting.meaning == Meaning::Mode(kind, Group::Alone))?,
                setting.span,
            ))
        })
    };
    let corners = |group| {
        settings.iter().find_map(|setting| match setting.meaning {
            Meaning::Mode(M::InputPoints | M::OutputPoints, of) if of == group => Some((1, setting.span)),
            Meaning::Mode(M::InputLines | M::OutputLinesEXT, of) if of == group => Some((2, setting.span)),
            Meaning::Mode(M::InputLinesAdjacency, of) if of == group => Some((4, setting.span)),
            Meaning::Mode(M::InputTrianglesAdjacency, of) if of == group => Some((6, setting.span)),
            Meaning::Mode(_, of) if of == group => Some((3, setting.span)),
            _ => None,
        })
    };
    let has = |kind| {
        let members = global.ty.without_arrays().as_struct().map_or(&[][..], |block| &block.members);
        global.decorations.has(kind)
            || (!members.is_empty() && members.iter().all(|member| member.decorations.has(kind)))
    };
    global.ty.as_array().filter(|_| !has(Decoration::Patch) && !has(Decoration::PerTaskNV))?;
    let length = match (stage, global.space, global.decorations.built_in()) {
        (Stage::Geometry, Space::Input, None) => corners(Group::InputPrimitive),
        (Stage::Mesh, Space::Output, Some(BuiltIn::PrimitiveIndicesNV)) => value_of(M::OutputPrimitivesEXT)
            .zip(corners(Group::OutputPrimitive))
            .map(|((count, span), (each, _))| (count.saturating_mul(each), span)),
        (Stage::Mesh, Space::Output, built_in) if built_in.is_some() || has(Decoration::PerPrimitiveEXT) => {
            value_of(M::OutputPrimitivesEXT)
        }
        (Stage::TessControl | Stage::Mesh, Space::Output, None) => value_of(M::OutputVertices),
        _ => None,
    };
    length.map(|(length, span)| (length.max(1), span))
}

/// The layout of something that stands in `place`, which `what` names for messages.
pub(super) fn check_layout(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    place: Place,
    what: &str,
) -> Option<Layout> {
    let ids = qualifiers
        .iter()
        .flat_map(|qualifier| if let Qualifier::Layout(ids, _) = qualifier { &ids[..] } else { &[] });
    // A heap's offset may be a variable, which the heap looks at itself.
    let ids = ids.filter(|id| place != Place::HEAP || id.name.text != "heap_offset");
    let settings: Vec<_> = ids.map(|id| check_setting(cx, id, place, what)).collect();
    let mut layout = Layout(settings.into_iter().collect::<Option<_>>()?);
    for qualifier in qualifiers {
        if let Qualifier::Intrinsic(intrinsic) = qualifier {
            layout.0.extend(declared_setting(cx, intrinsic));
        }
    }
    if let Some(bindless) = layout.get(Meaning::Bindless) {
        cx.allows_bindless(bindless.span);
    }
    let is_about_shader = |setting: &&Setting| {
        matches!(
            setting.meaning,
            Meaning::Mode(..)
                | Meaning::LocalSize(_)
                | Meaning::LocalSizeId(_)
                | Meaning::Blend(_)
                | Meaning::TileRate(_)
        )
    };
    let is_last = |setting: &&Setting| {
        matches!(setting.meaning, Meaning::Mode(_, Group::Repeatable))
            || layout.get(setting.meaning) == Some(setting)
    };
    cx.facts.settings.extend(layout.0.iter().filter(is_about_shader).filter(is_last));
    Some(layout)
}

fn check_setting(cx: &mut Context<'_>, id: &LayoutId, place: Place, what: &str) -> Option<Setting> {
    let (name, span) = (&id.name.text, id.name.span);
    let fitness = |row: &&Row| {
        (row.places.intersects(place), row.gate.is_open(cx.dialect), row.gate.fits_stage(cx.dialect))
    };
    let Some(row) = ROWS.iter().rev().filter(|row| row.name.eq_ignore_ascii_case(name)).max_by_key(fitness)
    else {
        let mut error =
            Diagnostic::error(Code::InvalidLayout, span, format!("`{name}` is not a layout qualifier"));
        error.notes.extend(
            similar(name, ROWS.iter().map(|row| row.name)).map(|found| format!("did you mean `{found}`?")),
        );
        cx.report.add(error);
        return None;
    };
    if !row.places.intersects(place) {
        return cx.report.fail(Code::InvalidLayout, span, format!("`{name}` cannot be given to {what}"));
    }
    // OpenGL's one descriptor set may be named.
    let is_first_set = row.name == "set"
        && matches!(&id.value, Some(ast::Expr { kind: ast::ExprKind::Number(text), .. }) if text == "0");
    if !is_first_set {
        cx.report.require(row.gate, span, format_args!("`{name}` on {what}"));
    }
    let value = match (row.range, &id.value) {
        (None, None) => None,
        (None, Some(value)) => {
            return cx.report.fail(Code::InvalidLayout, value.span, format!("`{name}` takes no value"));
        }
        (Some(_), None) => {
            return cx.report.fail(
                Code::InvalidLayout,
                span,
                format!("`{name}` needs a value, as in `{name} = 1`"),
            );
        }
        (Some((least, most)), Some(value)) => {
            let most = row.meaning.device_limit(cx.dialect.stage).unwrap_or(most);
            let number = layout_value(cx, value)?;
            if !(i64::from(least)..=i64::from(most)).contains(&number) {
                return cx.report.fail(
                    Code::InvalidLayout,
                    value.span,
                    format!("`{name}` must be from {least} to {most}, and this is {number}"),
                );
            }
            if matches!(row.meaning, Meaning::Align | Meaning::ReferenceAlign) && number.count_ones() != 1 {
                return cx.report.fail(
                    Code::InvalidLayout,
                    value.span,
                    format!("`{name}` must be a power of two, and this is {number}"),
                );
            }
            Some(number as u32)
        }
    };
    row.gate.fits_stage(cx.dialect).then_some(Setting { name: row.name, meaning: row.meaning, value, span })
}

impl Meaning {
    /// The built-in constant that bounds its value.
    fn device_limit(self, stage: Stage) -> Option<u32> {
        match self {
            Meaning::LocalSize(axis) => Some(constants::limit("gl_MaxComputeWorkGroupSize", axis)),
            Meaning::Mode(ExecutionMode::OutputVertices, _) if stage == Stage::Geometry => {
                Some(constants::limit("gl_MaxGeometryOutputVertices", 0))
            }
            Meaning::Mode(ExecutionMode::OutputVertices, _) if stage == Stage::Mesh => {
                Some(constants::limit("gl_MaxMeshOutputVerticesNV", 0))
            }
            Meaning::Mode(ExecutionMode::OutputPrimitivesEXT, _) => {
                Some(constants::limit("gl_MaxMeshOutputPrimitivesNV", 0))
            }
            _ => None,
        }
    }
}
