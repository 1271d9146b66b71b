//! Types, as full debug information describes them.

use lanescope_ir::{Constant, Decoration, Scalar, ScalarKind, StructType, Type, public_name};
use rspirv::spirv::NonsemanticShaderDebuginfo100Op as Debug;
use rustc_hash::FxHashMap;

use super::declarations::Declarations;
use crate::words::Id;

/// The flags of whatever anyone may use.
pub(super) const PUBLIC: u32 = 3;
/// The tag of a composite.
const STRUCTURE: u32 = 1;

pub(super) struct DebugTypes {
    /// The `DebugCompilationUnit`.
    pub unit: Id,
    /// The IR does not know where a type is declared, so each is at the start of this `DebugSource`.
    source: Id,
    known: FxHashMap<Type, Id>,
}

impl DebugTypes {
    pub(super) fn new(unit: Id, source: Id) -> Self {
        DebugTypes { unit, source, known: FxHashMap::default() }
    }

    pub(super) fn of(&mut self, module: &mut Declarations, ty: &Type) -> Id {
        if let Some(&id) = self.known.get(ty) {
            return id;
        }
        let (op, operands) = match *ty {
            Type::Void => return module.ty(ty),
            Type::Pointer(ref to) => return self.of(module, &to.pointee),
            Type::Scalar(scalar) => {
                let (name, encoding) = basic(scalar);
                let bits = if scalar.is_bool() { 32 } else { scalar.bits.into() };
                (
                    Debug::DebugTypeBasic,
                    vec![module.string(&name), module.uint(bits), module.uint(encoding), module.uint(0)],
                )
            }
            Type::Vector(scalar, count) => (
                Debug::DebugTypeVector,
                vec![self.of(module, &Type::Scalar(scalar)), module.uint(count.into())],
            ),
            Type::Matrix { scalar, columns, rows } => {
                let (column, by_columns) = (
                    self.of(module, &Type::Vector(scalar, rows)),
                    module.constant(&Constant::bool(true), false),
                );
                (Debug::DebugTypeMatrix, vec![column, module.uint(columns.into()), by_columns])
            }
            Type::Array(ref array) => {
                let length = array.length.default_value();
                (
                    Debug::DebugTypeArray,
                    vec![self.of(module, &array.element), module.uint(length.unwrap_or(0))],
                )
            }
            Type::Struct(ref structure) => (Debug::DebugTypeComposite, self.structure(module, structure)),
            Type::Image(_) => (Debug::DebugTypeComposite, self.opaque(module, "image")),
            Type::Sampler { .. } => (Debug::DebugTypeComposite, self.opaque(module, "sampler")),
            Type::SampledImage(_) => (Debug::DebugTypeComposite, self.opaque(module, "sampled_image")),
            Type::Opaque(_) => (Debug::DebugTypeComposite, self.opaque(module, "opaque")),
        };
        let id = module.describe(op, &operands);
        self.known.insert(ty.clone(), id);
        id
    }

    fn composite(&self, module: &mut Declarations, name: &str, linkage_name: &str, size: Id) -> Vec<Id> {
        let [tag, line, column, flags] = [STRUCTURE, 1, 0, PUBLIC].map(|number| module.uint(number));
        vec![
            module.string(name),
            tag,
            self.source,
            line,
            column,
            self.unit,
            module.string(linkage_name),
            size,
            flags,
        ]
    }

    fn structure(&mut self, module: &mut Declarations, structure: &StructType) -> Vec<Id> {
        let ([line, zero, flags], name) =
            ([1, 0, PUBLIC].map(|number| module.uint(number)), public_name(&structure.name));
        let mut operands = self.composite(module, name, name, zero);
        for member in &structure.members {
            let bits = member.decorations.get(Decoration::Offset).unwrap_or(0).saturating_mul(8);
            let (name, ty, offset) =
                (module.string(&member.name), self.of(module, &member.ty), module.uint(bits));
            operands.push(
                module.describe(
                    Debug::DebugTypeMember,
                    &[name, ty, self.source, line, zero, offset, zero, flags],
                ),
            );
        }
        operands
    }

    /// The set's convention is a linkage name with `@`, and no size.
    fn opaque(&self, module: &mut Declarations, name: &str) -> Vec<Id> {
        let none = module.describe(Debug::DebugInfoNone, &[]);
        self.composite(module, name, &format!("@{name}"), none)
    }
}

/// A scalar's name in GLSL, and its Base Type Attribute Encoding.
fn basic(scalar: Scalar) -> (String, u32) {
    let (stem, encoding) = match scalar.kind {
        ScalarKind::Bool => return ("bool".into(), 2),
        ScalarKind::Float if scalar.bits == 64 => return ("double".into(), 3),
        ScalarKind::Float => ("float", 3),
        ScalarKind::SignedInt => ("int", 4),
        // The set has no encoding for the small floats, so a debugger shows their bits.
        ScalarKind::Int | ScalarKind::Address | ScalarKind::Minifloat(_) => ("uint", 6),
    };
    (if scalar.bits == 32 { stem.into() } else { format!("{stem}{}_t", scalar.bits) }, encoding)
}
