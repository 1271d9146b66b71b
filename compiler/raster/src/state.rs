//! The settings of the fixed-function stages. Each default is the one that changes least.

use lanescope_ir::Compare;

use crate::blend::Blend;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The whole framebuffer, by default.
    pub viewport: Option<Viewport>,
    /// Nothing is rasterised.
    pub discards_primitives: bool,
    pub polygon_mode: PolygonMode,
    pub culls_front: bool,
    pub culls_back: bool,
    pub is_front_clockwise: bool,
    pub line_width: f32,
    pub depth: DepthState,
    pub tests_stencil: bool,
    /// For front faces and for back faces.
    pub stencil: [Stencil; 2],
    pub alpha_to_coverage: bool,
    /// For every attachment.
    pub blend: Blend,
}

impl Default for State {
    fn default() -> State {
        State {
            viewport: None,
            discards_primitives: false,
            polygon_mode: PolygonMode::Fill,
            culls_front: false,
            culls_back: false,
            is_front_clockwise: false,
            line_width: 1.0,
            depth: DepthState::default(),
            tests_stencil: false,
            stencil: [Stencil::default(); 2],
            alpha_to_coverage: false,
            blend: Blend::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    /// A negative height turns the picture over.
    pub size: [f32; 2],
    pub depths: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthState {
    pub tests: bool,
    /// Only where it is tested.
    pub writes: bool,
    pub compare: Compare,
    /// Depths are clamped to the viewport's, and primitives are not clipped at the near and far planes.
    pub clamps: bool,
    /// A buffer of floats takes depths beyond 0 to 1.
    pub is_unrestricted: bool,
    pub tests_bounds: bool,
    pub bounds: [f32; 2],
    pub bias: DepthBias,
}

impl Default for DepthState {
    fn default() -> DepthState {
        DepthState {
            tests: false,
            writes: false,
            compare: Compare::Always,
            clamps: false,
            is_unrestricted: false,
            tests_bounds: false,
            bounds: [0.0; 2],
            bias: DepthBias::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub is_enabled: bool,
    pub constant: f32,
    pub slope: f32,
    /// 0 for none.
    pub clamp: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencil {
    pub compare: Compare,
    pub fail: StencilOp,
    pub depth_fail: StencilOp,
    pub pass: StencilOp,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

impl Default for Stencil {
    fn default() -> Stencil {
        Stencil {
            compare: Compare::Always,
            fail: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            pass: StencilOp::Keep,
            compare_mask: u8::MAX,
            write_mask: u8::MAX,
            reference: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

impl StencilOp {
    pub(crate) fn apply(self, old: u8, reference: u8) -> u8 {
        match self {
            StencilOp::Keep => old,
            StencilOp::Zero => 0,
            StencilOp::Replace => reference,
            StencilOp::IncrementAndClamp => old.saturating_add(1),
            StencilOp::DecrementAndClamp => old.saturating_sub(1),
            StencilOp::Invert => !old,
            StencilOp::IncrementAndWrap => old.wrapping_add(1),
            StencilOp::DecrementAndWrap => old.wrapping_sub(1),
        }
    }
}

/// As `clamp`, but NaN gives the least.
pub(crate) fn bounded(value: f32, least: f32, greatest: f32) -> f32 {
    if value > least { value.min(greatest) } else { least }
}
