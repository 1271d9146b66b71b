//! Gathers each function's statements and variables from `NonSemantic.Shader.DebugInfo` and `OpLine`.
//!
//! These instructions mean nothing to the program, so one that is malformed or unknown is passed over.
//! Places count the instructions that a piece keeps, as its spans do.

use std::collections::BTreeMap;
use std::ops::Range;

use lanescope_ir::{Decorations, Length, Member, Name, Scalar, StructType, Type};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op as Spv};
use rustc_hash::FxHashMap;

use crate::words::{Id, decode_string};

pub(super) const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.";

/// A debug type that is made of more types than this, counting repeats, is left out.
const MAX_TYPE_PARTS: u32 = 256;

/// What the debug instructions say of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FunctionDebug {
    /// The runs of instructions that came from one place in the source.
    pub statements: Vec<Range<u32>>,
    pub variables: Vec<DebugVariable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DebugVariable {
    pub name: Name,
    pub ty: Option<Type>,
    pub scope: Range<u32>,
    /// The pointer that it is declared at, or the value that it is given.
    pub holder: Id,
}

/// A `DebugLocalVariable`.
struct Declared {
    name: Name,
    ty: Option<Type>,
    /// The number of its lexical scope.
    scope: usize,
}

/// A `DebugDeclare` or a `DebugValue`.
struct Binding {
    variable: Id,
    holder: Id,
    /// From there to the end of its block.
    places: Range<u32>,
    is_value: bool,
}

#[derive(Default)]
pub(super) struct DebugReader {
    set: Option<Id>,
    strings: FxHashMap<Id, Name>,
    numbers: FxHashMap<Id, u32>,
    /// With the count of their parts.
    types: FxHashMap<Id, (Type, u32)>,
    members: FxHashMap<Id, (Member, u32)>,
    /// Lexical scopes are numbered in order, so one comes after its parent.
    scopes: FxHashMap<Id, usize>,
    parents: Vec<Option<usize>>,
    declared: FxHashMap<Id, Declared>,
    function: OpenFunction,
}

#[derive(Default)]
struct OpenFunction {
    statements: Vec<Range<u32>>,
    /// The operands of the line that holds now, and whether an instruction has come under it.
    line: Option<(Vec<u32>, bool)>,
    scope: Option<usize>,
    /// The first and the last place that is directly in each scope.
    extents: BTreeMap<usize, Range<u32>>,
    bindings: Vec<Binding>,
    /// How many bindings came before the present block.
    closed: usize,
}

impl DebugReader {
    /// Takes note of an instruction that comes before the place `next`, or is at it.
    pub(super) fn note(&mut self, op: Spv, operands: &[u32], next: u32) {
        match (op, operands) {
            (Spv::ExtInstImport, [id, name @ ..]) if decode_string(name).0.starts_with(DEBUG_SET) => {
                self.set = Some(*id)
            }
            (Spv::Line, _) => self.function.set_line(operands),
            (Spv::NoLine, _) => self.function.line = None,
            _ if self.set.is_none() => {}
            (Spv::String, [id, text @ ..]) => _ = self.strings.insert(*id, decode_string(text).0.into()),
            (Spv::Constant, &[_, id, value]) => _ = self.numbers.insert(id, value),
            (Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR, &[_, id, set, op, ref operands @ ..])
                if Some(set) == self.set =>
            {
                Debug::from_u32(op).and_then(|op| self.extended(op, id, operands, next));
            }
            _ => {}
        }
    }

    fn extended(&mut self, op: Debug, id: Id, operands: &[u32], next: u32) -> Option<()> {
        let function = &mut self.function;
        match (op, operands) {
            (Debug::DebugLine, _) => function.set_line(operands),
            (Debug::DebugNoLine, _) => function.line = None,
            (Debug::DebugScope, [scope, ..]) => function.scope = self.scopes.get(scope).copied(),
            (Debug::DebugNoScope, _) => function.scope = None,
            (Debug::DebugFunction, _) => self.add_scope(id, None),
            (Debug::DebugLexicalBlock, [_, _, _, parent, ..]) => {
                self.add_scope(id, self.scopes.get(parent).copied())
            }
            (Debug::DebugLocalVariable, [name, ty, _, _, _, parent, ..]) => {
                let (name, ty) = (self.strings.get(name)?.clone(), self.types.get(ty).map(|it| it.0.clone()));
                self.declared.insert(id, Declared { name, ty, scope: *self.scopes.get(parent)? });
            }
            // With further operands, it is about a part of the variable.
            (Debug::DebugDeclare | Debug::DebugValue, &[variable, holder, _]) => {
                let is_value = op == Debug::DebugValue;
                function.bindings.push(Binding { variable, holder, places: next..next, is_value });
            }
            (Debug::DebugTypeMember, [name, ty, ..]) => {
                let (name, (ty, parts)) = (self.strings.get(name)?.clone(), self.types.get(ty)?.clone());
                self.members.insert(id, (Member { name, ty, decorations: Decorations::NONE }, parts));
            }
            _ => {
                _ = self.types.insert(id, self.debug_type(op, operands).filter(|it| it.1 <= MAX_TYPE_PARTS)?)
            }
        }
        Some(())
    }

    fn add_scope(&mut self, id: Id, parent: Option<usize>) {
        self.scopes.insert(id, self.parents.len());
        self.parents.push(parent);
    }

    fn debug_type(&self, op: Debug, operands: &[u32]) -> Option<(Type, u32)> {
        let number = |id| self.numbers.get(id).copied();
        let width = |id| number(id).and_then(|count| u8::try_from(count).ok());
        Some(match (op, operands) {
            (Debug::DebugTypeBasic, [_, bits, encoding, ..]) => {
                (Type::Scalar(scalar(number(encoding)?, width(bits)?)?), 1)
            }
            (Debug::DebugTypedef, [_, base, ..])
            | (Debug::DebugTypeQualifier | Debug::DebugTypePointer, [base, ..]) => {
                self.types.get(base)?.clone()
            }
            (Debug::DebugTypeVector, [base, count]) => {
                (Type::vector(self.types.get(base)?.0.scalar()?, width(count)?), 1)
            }
            (Debug::DebugTypeMatrix, [column, count, ..]) => {
                let (scalar, rows) = self.types.get(column)?.0.as_vector()?;
                (Type::Matrix { scalar, columns: width(count)?, rows }, 1)
            }
            (Debug::DebugTypeArray, [base, lengths @ ..]) if lengths.len() < MAX_TYPE_PARTS as usize => {
                lengths.iter().rev().try_fold(self.types.get(base)?.clone(), |(element, parts), length| {
                    Some((Type::array(element, Length::Fixed(number(length)?)), parts + 1))
                })?
            }
            (Debug::DebugTypeComposite, [name, _, _, _, _, _, _, _, _, members @ ..]) => {
                // Its methods are listed too.
                let members = || members.iter().filter_map(|member| self.members.get(member));
                let structure = StructType {
                    name: self.strings.get(name)?.clone(),
                    members: members().map(|member| member.0.clone()).collect(),
                    is_block: false,
                };
                (Type::Struct(structure.into()), 1 + members().map(|member| member.1).sum::<u32>())
            }
            _ => return None,
        })
    }

    /// Takes note that the function's piece has an instruction at this place.
    pub(super) fn note_place(&mut self, place: u32, ends_block: bool) {
        let function = &mut self.function;
        if let Some((_, has_begun)) = &mut function.line {
            match (std::mem::replace(has_begun, true), function.statements.last_mut()) {
                (true, Some(statement)) => statement.end = place + 1,
                _ => function.statements.push(place..place + 1),
            }
        }
        if let Some(scope) = function.scope {
            function.extents.entry(scope).or_insert(place..place).end = place + 1;
        }
        if ends_block {
            function.bindings[function.closed..]
                .iter_mut()
                .for_each(|binding| binding.places.end = place + 1);
            (function.closed, function.line, function.scope) = (function.bindings.len(), None, None);
        }
    }

    /// What has been said since the last function. `renumber` gives an id as the piece has it.
    pub(super) fn finish_function(&mut self, renumber: impl Fn(Id) -> Option<Id>) -> FunctionDebug {
        let OpenFunction { statements, extents: mut pending, bindings, .. } =
            std::mem::take(&mut self.function);
        let mut extents = FxHashMap::default();
        while let Some((scope, extent)) = pending.pop_last() {
            if let Some(parent) = self.parents[scope] {
                let outer = pending.entry(parent).or_insert(extent.clone());
                *outer = outer.start.min(extent.start)..outer.end.max(extent.end);
            }
            extents.insert(scope, extent);
        }
        let mut counts = FxHashMap::<Id, u32>::default();
        bindings.iter().for_each(|binding| *counts.entry(binding.variable).or_default() += 1);
        let describe = |binding: &Binding| {
            let Declared { name, ty, scope } = self.declared.get(&binding.variable)?;
            // Past its block, another of a variable's values may be the one that holds.
            let may_change = binding.is_value && counts[&binding.variable] > 1;
            let end = if may_change { binding.places.end } else { extents.get(scope)?.end };
            let (scope, holder) = (binding.places.start..end, renumber(binding.holder)?);
            Some(DebugVariable { name: name.clone(), ty: ty.clone(), scope, holder })
        };
        FunctionDebug { statements, variables: bindings.iter().filter_map(describe).collect() }
    }
}

impl OpenFunction {
    fn set_line(&mut self, operands: &[u32]) {
        if self.line.as_ref().is_none_or(|(line, _)| line != operands) {
            self.line = Some((operands.to_vec(), false));
        }
    }
}

/// `encoding` is a Base Type Attribute Encoding of the debug set.
fn scalar(encoding: u32, bits: u8) -> Option<Scalar> {
    match encoding {
        2 => Some(Scalar::BOOL),
        3 => Some(Scalar::float(bits)),
        4 | 5 => Some(Scalar::signed(bits)),
        6 | 7 => Some(Scalar::int(bits)),
        _ => None,
    }
}

/// Whether a debug type can describe what is stored as another. Only signs and names may differ.
pub(super) fn describes(debug: &Type, stored: &Type) -> bool {
    match (debug, stored) {
        (Type::Array(debug), Type::Array(stored)) => {
            debug.length == stored.length && describes(&debug.element, &stored.element)
        }
        (Type::Struct(debug), Type::Struct(stored)) => {
            debug.members.len() == stored.members.len()
                && debug.members.iter().zip(&stored.members).all(|(one, other)| describes(&one.ty, &other.ty))
        }
        _ => debug.signless() == stored.signless(),
    }
}
