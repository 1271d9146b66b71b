//! Uses and redeclarations of OpenGL's own variables, which become ordinary ones.

use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Length, Name, Space, Type};
use lanescope_source::{Code, Span};

use super::context::Context;
use super::names::name_expression;
use super::operators::binary_expression;
use super::qualifiers::{decorations, storage_of};
use super::redeclare::{check_built_in_size, matches_built_in, note_size};
use super::reporter::Reporter;
use super::symbols::Symbol;
use crate::builtins::legacy::{self, Legacy, Role};
use crate::hir::{Binding, Expr, ExprKind, Storage, Variable};
use crate::syntax::ast::Ident;
use crate::syntax::keywords::Words;
use crate::token::TokenKind;
use crate::types::{Spelled, is_unsized_array, with_length};

/// The size of `gl_FragData` if it has a variable index, and of `gl_TexCoord` in `gl_in` and `gl_out`.
pub(super) const UNITS: u32 = 8;

pub(crate) fn global(name: &str, ty: Type, role: Role) -> Global {
    let (space, location) = match role {
        Role::Uniform => (Space::Handle, None),
        Role::Hint => (Space::Private, None),
        Role::In(location) => (Space::Input, Some(location)),
        Role::Out(location) => (Space::Output, Some(location)),
    };
    let decorations: Decorations =
        location.map(|location| (Decoration::Location, Some(location))).into_iter().collect();
    Global { name: name.into(), is_anonymous: false, space, ty, decorations, initializer: None }
}

fn variable(global: Global, span: Span) -> Variable {
    let storage = match global.space {
        Space::Input => Storage::In,
        Space::Output => Storage::Out,
        Space::Private => Storage::Plain,
        _ => Storage::Uniform,
    };
    let (name, ty) = (global.name.clone(), global.ty.clone());
    Variable { name, ty, span, storage, words: Words::empty(), binding: Binding::Global(global.into()) }
}

pub(super) fn legacy_variable(report: &mut Reporter<'_>, row: &Legacy, span: Span) -> Option<Variable> {
    if !row.gate.is_open(report.dialect) {
        return report.fail(
            Code::Unavailable,
            span,
            format!("`{}` {}", row.name, row.gate.explain(report.dialect)),
        );
    }
    Some(variable(global(row.name, row.ty(), row.role), Span::NONE))
}

/// `flat out vec4 gl_FrontColor;` or `varying vec4 gl_TexCoord[2];`, alone or in a block.
pub(super) fn redeclare_legacy(
    cx: &mut Context<'_>,
    row: &Legacy,
    name: &Ident,
    ty: Type,
    words: Words,
) -> Option<Variable> {
    let original = legacy_variable(&mut cx.report, row, name.span)?;
    let is_varying = legacy::per_vertex(row.name).is_some() || matches!(row.role, Role::In(16..));
    if !is_varying {
        return cx.report.fail(Code::Redeclared, name.span, format!("`{}` cannot be redeclared", row.name));
    }
    if !matches_built_in(&ty, &original.ty) || storage_of(cx.dialect, words).0 != original.storage {
        let direction = if original.storage == Storage::In { "in" } else { "out" };
        let declared = format!("{direction} {}", Spelled(&original.ty));
        return cx.report.fail(
            Code::Redeclared,
            name.span,
            format!("`{}` is `{declared}`, and a redeclaration cannot change that", row.name),
        );
    }
    if let Some(Symbol::Variable(earlier)) = cx.scopes.lookup(&name.text)
        && earlier.ty.part_count().is_some()
        && earlier.ty != ty
    {
        cx.report.already_declared(name, earlier.span);
    }
    check_built_in_size(&mut cx.report, name, &ty);
    // The size is a claim, so that the code before this and the code after it share one variable.
    let mut redeclared = global(row.name, original.ty.clone(), row.role);
    redeclared.decorations.merge(&decorations(words));
    let redeclared = Variable { ty, ..variable(redeclared, name.span) };
    note_size(cx, &redeclared);
    Some(redeclared)
}

/// `gl_in[i].gl_FrontColor`. A block cannot mix built-ins with other members, so each such
/// member is an array of its own.
pub(super) fn legacy_member(
    report: &mut Reporter<'_>,
    vertex: Expr,
    name: &Ident,
    span: Span,
) -> Option<Expr> {
    let (row, location) = legacy::per_vertex(&name.text)?;
    let ExprKind::Index(vertices, index) = vertex.kind else { return report.fail_quietly() };
    legacy_variable(report, row, name.span)?;
    let (root, length) = (vertices.root()?, vertices.ty.as_array()?.length.clone());
    let ty =
        if is_unsized_array(&row.ty()) { with_length(&row.ty(), Length::Fixed(UNITS)) } else { row.ty() };
    let role = if root.storage == Storage::In { Role::In(location) } else { Role::Out(location) };
    let declared = root.global()?.ty.as_array()?.length.clone();
    let all = global(&format!("{}.{}", row.name, root.name), Type::array(ty.clone(), declared), role);
    let all = Arc::new(Variable { name: root.name.clone(), ..variable(all, Span::NONE) });
    let array = Expr::new(Type::array(ty.clone(), length), ExprKind::Variable(all), vertices.span);
    Some(Expr::new(ty, ExprKind::Index(array.into(), index), span))
}

/// `ftransform()`
pub(super) fn fixed_transform(cx: &mut Context<'_>, span: Span) -> Option<Expr> {
    let position = name_expression(cx, &Name::new_static("gl_Vertex"), span)?;
    let matrix = name_expression(cx, &Name::new_static("gl_ModelViewProjectionMatrix"), span)?;
    binary_expression(cx, TokenKind::Star, matrix, position, span)
}
