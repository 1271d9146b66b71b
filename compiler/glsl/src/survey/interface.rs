//! Clashes among a unit's globals: locations, transform feedback offsets and push constants.

use std::ops::Range;

use lanescope_ir::interface::for_one_vertex;
use lanescope_ir::{Decoration, Decorations, Global, Scalar, Space, Stage, TargetEnv, Type};
use lanescope_source::{Code, Span};
use rustc_hash::FxHashMap;

use super::Survey;
use crate::check::layout::Meaning;
use crate::check::packing::Packing;
use crate::check::symbols::Symbol;
use crate::dialect::Dialect;

/// No device has nearly so many locations, so a variable is not followed past this one.
const LOCATIONS_CHECKED: u32 = 4096;

/// What the variables that share a location must agree on: their numbers, and their interpolation.
type Sharing = (Option<Scalar>, [bool; 4]);

/// What has each component, by space, index and location.
type Taken = FxHashMap<(Space, u32, u32), [Option<(Span, Sharing)>; 4]>;

/// What a global in a space is called, if a shader can have only one.
fn sole_kind(space: Space) -> Option<&'static str> {
    Some(match space {
        Space::PushConstant => "block of push constants",
        Space::ShaderRecord => "shader record",
        Space::TaskPayload => "task payload",
        Space::IncomingRayPayload => "incoming ray payload",
        Space::IncomingCallableData => "variable of incoming callable data",
        _ => return None,
    })
}

/// A variable, and each member if it is a block, with their decorations.
fn parts<'a>(
    ty: &'a Type,
    decorations: &'a Decorations,
) -> impl Iterator<Item = (&'a Type, &'a Decorations)> {
    let members = ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
    std::iter::once((ty, decorations)).chain(members.map(|member| (&member.ty, &member.decorations)))
}

/// The components that a type takes in its `nth` location.
fn components(ty: &Type, first: u32, nth: u32) -> Range<u32> {
    let Some((scalar, count)) = ty.without_arrays().as_vector() else { return 0..4 };
    match u32::from(count) * u32::from(scalar.bits.div_ceil(32)) {
        words if words <= 4 => first..first + words,
        words => 0..if nth.is_multiple_of(2) { 4 } else { words - 4 },
    }
}

impl Survey {
    pub(super) fn check_interface(&mut self, dialect: &Dialect) {
        let mut taken = FxHashMap::default();
        let mut captured = Vec::new();
        let mut sole = FxHashMap::default();
        for (declared, variable) in self.globals.clone() {
            let global = self.adjustments.apply(&declared);
            // OpenGL lets vertex inputs alias.
            let may_alias = dialect.env == Some(TargetEnv::OpenGl)
                && !dialect.is_es()
                && (dialect.stage, global.space) == (Stage::Vertex, Space::Input);
            match global.space {
                Space::Input | Space::Output if !may_alias => {
                    self.take_locations(&global, dialect.stage, variable.span, &mut taken)
                }
                Space::RayPayload | Space::CallableData => {
                    let location = global.decorations.get(Decoration::Location);
                    if let Some(first) =
                        location.and_then(|_| sole.insert((global.space, location), variable.span))
                    {
                        self.error(
                            Code::InvalidLayout,
                            variable.span,
                            "this location is taken".into(),
                            first,
                            "by this",
                        );
                    }
                }
                space if let Some(what) = sole_kind(space) => {
                    if let Some(first) = sole.insert(
                        (space, global.decorations.get(Decoration::BankNV).filter(|&bank| bank != 0)),
                        variable.span,
                    ) {
                        self.error(
                            Code::InvalidLayout,
                            variable.span,
                            format!("a shader can have only one {what}"),
                            first,
                            "the other one",
                        );
                    }
                }
                _ => {}
            }
            if let Some(buffer) = global.decorations.get(Decoration::XfbBuffer) {
                if let Some(stride) = declared.decorations.get(Decoration::XfbStride) {
                    self.declare_stride(buffer, stride, variable.span);
                }
                self.capture(&global, buffer, variable.span, &mut captured);
            }
        }
        self.settle_strides(&captured);
    }

    fn take_locations(&mut self, global: &Global, stage: Stage, span: Span, taken: &mut Taken) {
        let index = global.decorations.get(Decoration::Index).unwrap_or(0);
        for (ty, decorations) in parts(for_one_vertex(global, stage), &global.decorations) {
            let Some(first) = decorations.get(Decoration::Location) else { continue };
            let ty = ty
                .as_array()
                .filter(|_| decorations.has(Decoration::PerViewNV))
                .map_or(ty, |views| &views.element);
            let manners =
                [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];
            let kind = (
                ty.without_arrays().scalar().map(Scalar::signless),
                manners.map(|kind| decorations.has(kind)),
            );
            for location in (first..LOCATIONS_CHECKED).take(ty.locations() as usize) {
                let slots = taken.entry((global.space, index, location)).or_default();
                let wanted =
                    components(ty, decorations.get(Decoration::Component).unwrap_or(0), location - first);
                let clashes = |(component, slot): (u32, &Option<(Span, Sharing)>)| {
                    slot.as_ref()
                        .filter(|(_, other)| wanted.contains(&component) || *other != kind)
                        .map(|(span, _)| *span)
                };
                if let Some(other) = (0..).zip(&*slots).find_map(clashes) {
                    return self.error(
                        Code::InvalidLayout,
                        span,
                        format!("location {location} is taken"),
                        other,
                        "by this",
                    );
                }
                slots
                    .iter_mut()
                    .take(wanted.end as usize)
                    .skip(wanted.start as usize)
                    .for_each(|slot| *slot = Some((span, kind)));
            }
        }
    }

    fn capture(&mut self, global: &Global, buffer: u32, span: Span, captured: &mut Vec<Capture>) {
        for (ty, decorations) in parts(&global.ty, &global.decorations) {
            let Some(offset) = decorations.get(Decoration::Offset).map(u64::from) else { continue };
            let packed = Packing::Scalar.pack(ty, false);
            let bytes = offset..offset + packed.size;
            let overlaps = |other: &&Capture| {
                other.buffer == buffer && other.bytes.start < bytes.end && bytes.start < other.bytes.end
            };
            if let Some(other) = captured.iter().find(overlaps) {
                return self.error(
                    Code::InvalidLayout,
                    span,
                    format!("offset {offset} of transform feedback buffer {buffer} overlaps another output"),
                    other.span,
                    "this one",
                );
            }
            captured.push(Capture { buffer, bytes, align: packed.align.max(2), span });
        }
    }

    pub(super) fn declare_stride(&mut self, buffer: u32, stride: u32, span: Span) {
        if let Some(other) = self.adjustments.strides.insert(buffer, stride).filter(|&other| other != stride)
        {
            self.error(
                Code::InvalidLayout,
                span,
                format!("transform feedback buffer {buffer} has the stride {other} already"),
                Span::NONE,
                "",
            );
        }
    }

    /// A `layout(xfb_buffer = ..., xfb_stride = ...) out;` sets the current buffer, and its stride.
    pub(super) fn note_feedback_defaults(&mut self, symbol: &Symbol, current: &mut u32) {
        let Symbol::Defaults(_, layout) = symbol else { return };
        let setting = |kind| {
            layout.get(Meaning::Decorate(kind)).and_then(|setting| Some((setting.value?, setting.span)))
        };
        *current = setting(Decoration::XfbBuffer).map_or(*current, |(buffer, _)| buffer);
        if let Some((stride, span)) = setting(Decoration::XfbStride) {
            self.declare_stride(*current, stride, span);
        }
    }

    /// A buffer with no declared stride gets the least that holds its outputs.
    fn settle_strides(&mut self, captured: &[Capture]) {
        let declared = self.adjustments.strides.clone();
        for Capture { buffer, bytes, align, span } in captured {
            match declared.get(buffer).copied().map(u64::from) {
                Some(stride) if stride < bytes.end || stride % align != 0 => {
                    let message = format!(
                        "the `xfb_stride` {stride} must be a multiple of {align}, and at least {} to hold this",
                        bytes.end
                    );
                    self.error(Code::InvalidLayout, *span, message, Span::NONE, "");
                }
                Some(_) => {}
                None => {
                    let widest = captured
                        .iter()
                        .filter(|other| other.buffer == *buffer)
                        .map(|other| other.align)
                        .max()
                        .unwrap_or(4);
                    let stride = self.adjustments.strides.entry(*buffer).or_default();
                    *stride = (*stride).max(bytes.end.next_multiple_of(widest) as u32);
                }
            }
        }
    }
}

/// An output's place in a transform feedback buffer.
struct Capture {
    buffer: u32,
    bytes: Range<u64>,
    align: u64,
    span: Span,
}
