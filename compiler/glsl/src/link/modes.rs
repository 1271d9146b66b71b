//! An entry point's execution modes.

use std::sync::Arc;

use lanescope_ir::{BuiltIn, Decoration, ExecutionMode, Global, Mode, Name, Stage, TargetEnv};

use crate::check::layout::{Group, Meaning, Setting};
use crate::dialect::{Dialect, Pragmas};
use crate::extension::Extension;

/// A group of modes that a stage needs, with its default or else an example of how to give it.
type Need = (Group, ExecutionMode, Result<&'static [u32], &'static str>);

pub(super) fn blend_equations(settings: &[Setting]) -> Vec<Name> {
    let equation = |setting: &Setting| match setting.meaning {
        Meaning::Blend(equation) => Some(equation.into()),
        _ => None,
    };
    settings.iter().filter_map(equation).collect()
}

/// The modes that layouts give, with the defaults of those that may be left out.
pub(super) fn declared_modes(settings: &[Setting], dialect: &Dialect) -> Result<Vec<Mode>, String> {
    use ExecutionMode as M;
    let mode = |setting: &Setting| match setting.meaning {
        Meaning::Mode(kind, _) => Some(Mode { kind, literals: Vec::from_iter(setting.value) }),
        _ => None,
    };
    let mut modes: Vec<_> = settings.iter().filter_map(mode).collect();
    let rate = |axis| {
        settings.iter().find(|setting| setting.meaning == Meaning::TileRate(axis)).and_then(|it| it.value)
    };
    if (0..3).any(|axis| rate(axis).is_some()) {
        modes.push(Mode {
            kind: M::TileShadingRateQCOM,
            literals: (0..3).map(|axis| rate(axis).unwrap_or(1)).collect(),
        });
    }
    let lacks = |group: Group, like: M| {
        !settings.iter().any(|setting| matches!(setting.meaning, Meaning::Mode(kind, of) if of == group && (group != Group::Alone || kind == like)))
    };
    let needs: &[Need] = match dialect.stage {
        Stage::TessControl => &[(Group::Alone, M::OutputVertices, Err("layout(vertices = 3) out;"))],
        Stage::TessEvaluation => &[
            (Group::InputPrimitive, M::Triangles, Err("layout(triangles) in;")),
            (Group::Spacing, M::SpacingEqual, Ok(&[])),
            (Group::Winding, M::VertexOrderCcw, Ok(&[])),
        ],
        // It gives the primitive that it is given.
        Stage::Geometry if dialect.has(Extension::NV_geometry_shader_passthrough) => {
            let takes = |kind| modes.iter().any(|mode| mode.kind == kind);
            let (kind, count): (_, &[u32]) =
                match (takes(M::InputPoints), takes(M::InputLines) || takes(M::InputLinesAdjacency)) {
                    (true, _) => (M::OutputPoints, &[1]),
                    (_, true) => (M::OutputLineStrip, &[2]),
                    _ => (M::OutputTriangleStrip, &[3]),
                };
            &[
                (Group::InputPrimitive, M::Triangles, Err("layout(triangles) in;")),
                (Group::OutputPrimitive, kind, Ok(&[])),
                (Group::Alone, M::OutputVertices, Ok(count)),
                (Group::Alone, M::Invocations, Ok(&[1])),
            ]
        }
        Stage::Geometry => &[
            (Group::InputPrimitive, M::Triangles, Err("layout(triangles) in;")),
            (Group::OutputPrimitive, M::OutputTriangleStrip, Err("layout(triangle_strip) out;")),
            (Group::Alone, M::OutputVertices, Err("layout(max_vertices = 3) out;")),
            (Group::Alone, M::Invocations, Ok(&[1])),
        ],
        Stage::Mesh => &[
            (Group::OutputPrimitive, M::OutputTrianglesEXT, Err("layout(triangles) out;")),
            (Group::Alone, M::OutputVertices, Err("layout(max_vertices = 64) out;")),
            (Group::Alone, M::OutputPrimitivesEXT, Err("layout(max_primitives = 124) out;")),
        ],
        _ => &[],
    };
    for &(_, kind, default) in needs.iter().filter(|(group, kind, _)| lacks(*group, *kind)) {
        let literals = default.map_err(|example| {
            format!("a {} shader needs a line such as `{example}`", dialect.stage.describe())
        })?;
        modes.push(Mode { kind, literals: literals.to_vec() });
    }
    // SPIR-V wants room for at least one vertex.
    modes
        .iter_mut()
        .filter(|mode| {
            matches!(mode.kind, M::OutputVertices | M::OutputPrimitivesEXT) && !mode.literals.is_empty()
        })
        .for_each(|mode| mode.literals[0] = mode.literals[0].max(1));
    Ok(modes)
}

/// The modes that follow from the stage, and from the outputs that are declared and used.
pub(super) fn implied_modes(
    interface: &[Arc<Global>],
    used: &[Arc<Global>],
    dialect: &Dialect,
    modes: &[Mode],
    is_interlocked: bool,
) -> Vec<ExecutionMode> {
    use ExecutionMode as M;
    let has = |kind| modes.iter().any(|mode| mode.kind == kind);
    let uses = |built_in| used.iter().any(|global| global.decorations.built_in() == Some(built_in));
    let is_fragment = dialect.stage == Stage::Fragment;
    let is_upside_down = dialect.env == Some(TargetEnv::OpenGl) && !has(M::OriginUpperLeft);
    let has_interlock = modes
        .iter()
        .any(|mode| (M::PixelInterlockOrderedEXT..=M::ShadingRateInterlockUnorderedEXT).contains(&mode.kind));
    let rules = [
        (is_fragment, if is_upside_down { M::OriginLowerLeft } else { M::OriginUpperLeft }),
        (uses(BuiltIn::FragDepth), M::DepthReplacing),
        (uses(BuiltIn::FragStencilRefEXT), M::StencilRefReplacingEXT),
        (is_interlocked && !has_interlock, M::PixelInterlockOrderedEXT),
        (dialect.pragmas.contains(Pragmas::WIDE_ADDRESSES), M::Shader64BitIndexingEXT),
        (has(M::PostDepthCoverage), M::EarlyFragmentTests),
        (interface.iter().any(|global| global.decorations.has(Decoration::XfbBuffer)), M::Xfb),
    ];
    rules.into_iter().filter_map(|(holds, mode)| holds.then_some(mode)).collect()
}
