//! `gl_PerVertex` and its kind: as they are built in, and as a shader redeclares them.

use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Length, Member, Space, StructType, Type};
use lanescope_source::{Code, Span};

use super::blocks::{BlockMember, capture_members};
use super::context::Context;
use super::interface::{fixed_vertex_count, per_vertex_array};
use super::names::built_in_decorations;
use super::redeclare::{check_built_in_size, matches_built_in};
use super::reporter::Reporter;
use super::symbols::Symbol;
use super::type_specs::with_dimensions;
use super::variables::Shared;
use crate::builtins::variables::{self, BLOCKS, Block};
use crate::dialect::Dialect;
use crate::hir::{Binding, Storage};
use crate::item::unit_dialect;
use crate::syntax::ast;
use crate::syntax::keywords::Words;
use crate::types::Spelled;

pub(super) fn is_built_in_block(name: &str) -> bool {
    name == "gl_PerFragment" || BLOCKS.iter().any(|block| block.name == name)
}

/// A member that is named by itself, which only a block with no instance name allows.
pub(super) fn built_in_member(
    cx: &mut Context<'_>,
    row: &variables::Variable,
    span: Span,
) -> Option<Binding> {
    let is_its_own = |block: &&Block| {
        block.members == row.kind && block.storage == Storage::Out && block.gate.is_open(cx.dialect)
    };
    let (name, Some(block)) = (row.name, BLOCKS.iter().find(is_its_own)) else {
        return cx.report.fail(
            Code::Unavailable,
            span,
            format!("`{}` needs `#extension GL_EXT_mesh_shader : require`", row.name),
        );
    };
    if let Some(instance) = block.instance {
        return cx.report.fail(
            Code::Undeclared,
            span,
            format!("a {} shader writes `{instance}[...].{name}`", cx.dialect.stage.describe()),
        );
    }
    if cx.scopes.all(&block.name.into()).any(|symbol| matches!(symbol, Symbol::Block(Storage::Out, _))) {
        return cx.report.fail(
            Code::Undeclared,
            span,
            format!("`{name}` was left out when `{}` was redeclared", block.name),
        );
    }
    let members = built_in_members(cx, block);
    let index = members.iter().position(|member| member.name == name)?;
    Some(Binding::Member(built_in_block(cx.dialect, block, members), index as u32))
}

/// The members of a block that is not redeclared.
pub(super) fn built_in_members(cx: &Context<'_>, block: &Block) -> Vec<Member> {
    // An extension that is switched on halfway must not change the block, so the last word counts.
    let is_present = |row: &&variables::Variable| {
        row.kind == block.members
            && !(block.storage == Storage::In && row.name.contains("Mask"))
            && (!row.name.ends_with(['T', 'V']) && !row.name.ends_with("Mask")
                || row.gate.is_open(unit_dialect(cx.db, cx.item.unit(cx.db))))
    };
    let member = |row: &variables::Variable| Member {
        name: row.name.into(),
        ty: row.ty(),
        decorations: built_in_decorations(row),
    };
    variables::ALL.iter().filter(is_present).map(member).collect()
}

pub(super) fn built_in_block(dialect: &Dialect, block: &Block, members: Vec<Member>) -> Arc<Global> {
    let mut ty = Type::Struct(StructType { name: block.name.into(), members, is_block: true }.into());
    if block.instance.is_some() {
        ty = Type::array(
            ty,
            fixed_vertex_count(dialect, block.storage).map_or(Length::Runtime, Length::Fixed),
        );
    }
    Arc::new(Global {
        name: block.instance.unwrap_or(block.name).into(),
        is_anonymous: block.instance.is_none(),
        space: if block.storage == Storage::In { Space::Input } else { Space::Output },
        ty,
        decorations: Decorations::default(),
        initializer: None,
    })
}

/// `out gl_PerVertex { ... };`, which picks some of the built-in members.
pub(super) fn redeclare_block(
    cx: &mut Context<'_>,
    shared: &Shared,
    declared: &ast::Block,
    members: &mut [BlockMember<'_>],
) -> Option<(Arc<Global>, Type)> {
    let (name, span, instance) = (&declared.name.text, declared.name.span, declared.instance.as_ref());
    let is_it = |block: &&Block| {
        block.name == name && block.storage == shared.storage && block.gate.is_open(cx.dialect)
    };
    let Some(block) = BLOCKS.iter().find(is_it) else {
        return cx.report.fail(
            Code::Redeclared,
            span,
            format!("this {} shader has no such `{name}` to redeclare", cx.dialect.stage.describe()),
        );
    };
    if instance.map(|instance| (instance.name.text.as_str(), instance.dimensions.len()))
        != block.instance.map(|name| (name, 1))
    {
        let ending =
            block.instance.map_or("no instance name".into(), |name| format!("the instance name `{name}[]`"));
        return cx.report.fail(Code::Redeclared, span, format!("this `{name}` must have {ending}"));
    }
    let built_in = built_in_members(cx, block);
    // `GL_EXT_mesh_shader` lists the shading rate in its block, though only another extension brings it.
    let is_dormant = |member: &BlockMember<'_>| {
        block.name == "gl_MeshPerPrimitiveEXT"
            && member.name.text == "gl_PrimitiveShadingRateEXT"
            && built_in.iter().all(|original| original.name != member.name.text)
    };
    for member in members.iter_mut().filter(|member| !is_dormant(member)) {
        redeclare_member(&mut cx.report, shared, name, &built_in, member)?;
    }
    let mut decorations = shared.layout.decorations();
    if shared.storage == Storage::Out {
        capture_members(cx, members, &mut decorations);
    }
    // A block of none but the compatibility profile's members still needs one.
    let kept: Vec<_> =
        members.iter().filter(|member| !is_dormant(member)).map(|member| member.member.clone()).collect();
    let members = if kept.is_empty() { built_in } else { kept };
    let global = built_in_block(cx.dialect, block, members);
    let mut ty = global.ty.clone();
    if let Some(instance) = instance {
        let array = with_dimensions(cx, ty.element(), &instance.dimensions)?;
        ty = per_vertex_array(&mut cx.report, shared.storage, shared.words, array, &instance.name)?.0;
    }
    Some((Global { ty: ty.clone(), decorations, ..(*global).clone() }.into(), ty))
}

fn redeclare_member(
    report: &mut Reporter<'_>,
    shared: &Shared,
    block: &str,
    built_in: &[Member],
    member: &mut BlockMember<'_>,
) -> Option<()> {
    let BlockMember { name, member, layout, words } = member;
    let is_available =
        variables::find(&name.text, report.dialect).is_some_and(|row| row.gate.is_open(report.dialect));
    let Some(original) = built_in.iter().find(|original| original.name == name.text).filter(|_| is_available)
    else {
        return report.fail(
            Code::Redeclared,
            name.span,
            format!("`{block}` has no member `{}` in this GLSL", name.text),
        );
    };
    let is_per_view =
        words.contains(Words::PER_VIEW) && member.ty.without_arrays() == original.ty.without_arrays();
    if !is_per_view && !matches_built_in(&member.ty, &original.ty) {
        let message = format!(
            "`{}` is a `{}`, and a redeclaration cannot change that",
            name.text,
            Spelled(&original.ty)
        );
        return report.fail(Code::Redeclared, name.span, message);
    }
    if layout.decorations().has(Decoration::Location) || shared.layout.decorations().has(Decoration::Location)
    {
        return report.fail(Code::InvalidLayout, name.span, "a built-in variable cannot have a location");
    }
    check_built_in_size(report, name, &member.ty);
    member.decorations.extend(original.decorations.iter());
    Some(())
}
