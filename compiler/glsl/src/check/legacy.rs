//! Uses and redeclarations of OpenGL's own variables, which become ordinary ones.

use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Length, Name, Space, Type};
use lanescope_source::{Code, Span};

use super::context::Checker;
use super::qualifiers::decorations;
use super::redeclare::matches_built_in;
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

impl Checker<'_> {
    pub(super) fn legacy_variable(&mut self, row: &Legacy, span: Span) -> Option<Variable> {
        if !row.gate.is_open(self.dialect) {
            return self.fail(
                Code::Unavailable,
                span,
                format!("`{}` {}", row.name, row.gate.explain(self.dialect)),
            );
        }
        Some(variable(global(row.name, row.ty(), row.role), Span::NONE))
    }

    /// `flat out vec4 gl_FrontColor;` or `varying vec4 gl_TexCoord[2];`, alone or in a block.
    pub(super) fn redeclare_legacy(
        &mut self,
        row: &Legacy,
        name: &Ident,
        ty: Type,
        words: Words,
    ) -> Option<Variable> {
        let original = self.legacy_variable(row, name.span)?;
        let is_varying = legacy::per_vertex(row.name).is_some() || matches!(row.role, Role::In(16..));
        if !is_varying {
            return self.fail(Code::Redeclared, name.span, format!("`{}` cannot be redeclared", row.name));
        }
        if !matches_built_in(&ty, &original.ty) || self.storage(words).0 != original.storage {
            let direction = if original.storage == Storage::In { "in" } else { "out" };
            let declared = format!("{direction} {}", Spelled(&original.ty));
            return self.fail(
                Code::Redeclared,
                name.span,
                format!("`{}` is `{declared}`, and a redeclaration cannot change that", row.name),
            );
        }
        if let Some(Symbol::Variable(earlier)) = self.lookup(&name.text)
            && earlier.ty.part_count().is_some()
            && earlier.ty != ty
        {
            self.already_declared(name, earlier.span);
        }
        self.check_built_in_size(name, &ty);
        // The size is a claim, so that the code before this and the code after it share one variable.
        let mut redeclared = global(row.name, original.ty.clone(), row.role);
        redeclared.decorations.merge(&decorations(words));
        let redeclared = Variable { ty, ..variable(redeclared, name.span) };
        self.claim_size(&redeclared);
        Some(redeclared)
    }

    /// `gl_in[i].gl_FrontColor`. A block cannot mix built-ins with other members, so each such
    /// member is an array of its own.
    pub(super) fn legacy_member(&mut self, vertex: Expr, name: &Ident, span: Span) -> Option<Expr> {
        let (row, location) = legacy::per_vertex(&name.text)?;
        let ExprKind::Index(vertices, index) = vertex.kind else { return self.fail_quietly() };
        self.legacy_variable(row, name.span)?;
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
    pub(super) fn fixed_transform(&mut self, span: Span) -> Option<Expr> {
        let position = self.name(&Name::new_static("gl_Vertex"), span)?;
        let matrix = self.name(&Name::new_static("gl_ModelViewProjectionMatrix"), span)?;
        self.binary(TokenKind::Star, matrix, position, span)
    }
}
