//! `resourceheap` and `samplerheap` blocks, which lay data and descriptors out in a descriptor heap.

use std::sync::Arc;

use lanescope_ir::{BuiltIn, Constant, Decoration, Dim, Global, ImageType, Member, Space, StructType, Type};
use lanescope_source::{Code, Span};

use super::block_layout::is_row_major;
use super::blocks::{interface_block, is_below_a_byte, name_block};
use super::context::Context;
use super::expressions::{check_value, coerce};
use super::layout::{Layout, Meaning, Place, check_layout};
use super::qualifiers::{allow_words, keywords_of};
use super::symbols::Symbol;
use super::type_specs::{check_member, check_member_names, member_type, within_limits};
use super::uniforms::image_format;
use super::variables::Shared;
use crate::hir::{Binding, Expr, ExprKind, HeapBlock, Statement, StatementKind, Storage, Variable};
use crate::special;
use crate::syntax::ast::{self, Block, DeclarationKind, Ident, MemberGroup, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array};

pub(crate) fn is_in_heap(expr: &Expr) -> bool {
    expr.root().is_some_and(|root| matches!(root.binding, Binding::Heap(..)))
}

/// Adds to `out` the assignment that reads an offset which is not constant.
pub(super) fn heap_block(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    block: &Block,
    out: &mut Vec<Statement>,
) {
    for inline in &block.inline {
        if let DeclarationKind::Block(referent) = &inline.kind {
            interface_block(cx, &inline.qualifiers, referent);
        }
    }
    name_block(cx, &block.name, Storage::Uniform, false);
    let heap = check_heap(cx, qualifiers, block, out);
    let members = (0..).zip(block.members.iter().flat_map(|group| &group.declarators));
    let names: Vec<_> = match &block.instance {
        Some(instance) => vec![(None, &instance.name)],
        None => members.map(|(index, member)| (Some(index), &member.name)).collect(),
    };
    for (member, name) in names {
        let variable = heap.as_ref().and_then(|heap| {
            let ty = member.map_or(Some(heap.ty.clone()), |index| heap.ty.part(index))?;
            Some(read_only(name, ty, Binding::Heap(heap.clone(), member)))
        });
        cx.define(name, variable.map_or(Symbol::Invalid, Symbol::Variable));
    }
}

fn read_only(name: &Ident, ty: Type, binding: Binding) -> Arc<Variable> {
    let (storage, words) = (Storage::Uniform, Words::empty());
    Arc::new(Variable { name: name.text.clone(), ty, span: name.span, storage, words, binding })
}

fn check_heap(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    block: &Block,
    out: &mut Vec<Statement>,
) -> Option<Arc<HeapBlock>> {
    let is_of_samplers = keywords_of(cx, qualifiers).contains(Words::SAMPLER_HEAP);
    allow_words(&mut cx.report, qualifiers, Words::HEAP, "a heap");
    let layout = check_layout(cx, qualifiers, Place::HEAP, "a heap")?;
    if let Some(dimension) = block.instance.as_ref().and_then(|instance| instance.dimensions.first()) {
        return cx.report.fail(Code::InvalidDeclaration, dimension.span, "a heap cannot be an array");
    }
    let start = heap_offset(cx, qualifiers, &block.name, out);
    let groups: Vec<_> =
        block.members.iter().map(|group| heap_members(cx, group, &layout, is_of_samplers)).collect();
    check_member_names(&mut cx.report, &block.members);
    let members = groups.into_iter().collect::<Option<Vec<_>>>()?.concat();
    let is_open = |(index, member): (usize, &Member)| match member.ty.as_array() {
        Some(array) if index + 1 == members.len() => array.element.contains(&is_unsized_array),
        _ => member.ty.contains(&is_unsized_array),
    };
    if members.iter().enumerate().any(is_open) {
        let message = "only the first dimension of a heap's last member can be left without a size";
        return cx.report.fail(Code::InvalidDeclaration, block.name.span, message);
    }
    let declared = Arc::new(StructType { name: block.name.text.clone(), members, is_block: true });
    cx.recorder.note_members(&block.members, Some(&declared));
    let ty = within_limits(&mut cx.report, Type::Struct(declared), block.name.span)?;
    let heap = if is_of_samplers { BuiltIn::SamplerHeapEXT } else { BuiltIn::ResourceHeapEXT };
    Some(Arc::new(HeapBlock { heap, ty, start: start? }))
}

fn heap_members(
    cx: &mut Context<'_>,
    group: &MemberGroup,
    inherited: &Layout,
    is_of_samplers: bool,
) -> Option<Vec<Member>> {
    let mut words = keywords_of(cx, &group.qualifiers);
    let allowed = Words::PRECISION | Words::MEMORY | Words::BUFFER | Words::UNIFORM;
    allow_words(&mut cx.report, &group.qualifiers, allowed, "a member of a heap");
    let layout = check_layout(cx, &group.qualifiers, Place::HEAP_MEMBER, "a member of a heap");
    let mut ty = member_type(cx, group, &mut words)?;
    let is_misplaced = |part: &Type| match part {
        Type::Sampler { .. } => !is_of_samplers,
        Type::SampledImage(image) if image.dim != Dim::Buffer => true,
        _ if part.is_handle() || special::buffer_space(part).is_some() => is_of_samplers,
        _ => special::is_invocation_only(part) || special::is_counter(part) || is_below_a_byte(part),
    };
    if ty.contains(&is_misplaced) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            group.ty.span,
            format!("this heap cannot hold a `{}`", Spelled(&ty)),
        );
    }
    let shared = Shared {
        words,
        storage: Storage::Uniform,
        layout: layout?.over(inherited.settings().iter().copied()),
    };
    if let Type::Image(image @ ImageType { storage: true, .. }) = *ty.without_arrays() {
        let format = image_format(&mut cx.report, &shared, image, &group.declarators.first()?.name);
        ty = ty.with_element(Type::Image(ImageType { format, ..image }));
    }
    let placed = [(Decoration::Offset, Meaning::Offset), (Decoration::ArrayStride, Meaning::DescriptorSize)];
    let placed = placed.map(|(kind, meaning)| shared.layout.value(meaning).map(|bytes| (kind, Some(bytes))));
    let by_rows = is_row_major(&shared.layout).then_some((Decoration::RowMajor, None));
    let member = |declarator| {
        let mut member = check_member(cx, Some(ty.clone()), declarator, words)?;
        member.decorations.extend(placed.into_iter().chain([by_rows]).flatten());
        Some(member)
    };
    group.declarators.iter().map(member).collect()
}

fn heap_offset(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    block: &Ident,
    out: &mut Vec<Statement>,
) -> Option<Arc<Variable>> {
    let name = Ident { text: format!("{}.offset", block.text).into(), span: Span::NONE };
    let ids =
        qualifiers.iter().flat_map(|it| if let Qualifier::Layout(ids, _) = it { &ids[..] } else { &[] });
    let value = match ids.rev().find(|id| id.name.text == "heap_offset") {
        None => return Some(read_only(&name, Type::I32, Binding::Constant(Constant::i32(0)))),
        Some(ast::LayoutId { value: Some(value), .. }) => check_value(cx, value)?,
        Some(id) => return cx.report.fail(Code::InvalidLayout, id.name.span, "`heap_offset` needs a value"),
    };
    let value = coerce(&mut cx.report, value, &Type::I32, "a heap's offset")?;
    if let Some(constant) = value.as_constant() {
        return Some(read_only(&name, Type::I32, Binding::Constant(constant.clone())));
    }
    let can_change = |part: &Expr| match &part.kind {
        ExprKind::Variable(variable) => {
            !matches!(variable.storage, Storage::Const | Storage::In | Storage::Uniform | Storage::Buffer)
        }
        other => matches!(other, ExprKind::Call(_)),
    };
    let is_writable = value.storage() == Some(Storage::Buffer)
        && !super::access::memory_words(&value).contains(Words::READONLY);
    if is_writable || value.contains(&can_change) {
        return cx.report.fail(
            Code::InvalidLayout,
            value.span,
            "a heap's offset must be a constant, or a read-only variable",
        );
    }
    let (decorations, initializer) = Default::default();
    let global = Global {
        name: name.text.clone(),
        is_anonymous: false,
        space: Space::Private,
        ty: Type::I32,
        decorations,
        initializer,
    };
    let (variable, span) = (read_only(&name, Type::I32, Binding::Global(global.into())), value.span);
    let target = Expr::new(Type::I32, ExprKind::Variable(variable.clone()), span);
    let assignment = Expr::new(Type::I32, ExprKind::Assign(target.into(), value.into()), span);
    out.push(Statement { kind: StatementKind::Expr(assignment), span });
    Some(variable)
}
