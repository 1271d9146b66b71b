//! Interface blocks: uniform and storage buffers, push constants, and groups of inputs or outputs.

use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Member, Name, Space, Stage, StructType, Type};
use lanescope_source::Code;

use rustc_hash::FxHashMap;

use super::block_layout::pack_block;
use super::built_in_blocks::{is_built_in_block, redeclare_block};
use super::context::Context;
use super::interface::{
    check_component, check_feedback_offset, check_interface_type, inherit_output_defaults,
    interface_qualifiers, is_per_vertex, passed_qualifiers, per_vertex_array, with_views,
};
use super::layout::{Layout, Meaning, Place, check_layout};
use super::legacy::{legacy_variable, redeclare_legacy};
use super::packing::Packing;
use super::qualifiers::{allow_words, decorations, keywords_of, storage_of};
use super::references::{declares_reference, name_reference};
use super::reporter::Reporter;
use super::scopes::Scopes;
use super::symbols::Symbol;
use super::type_specs::{check_member, check_member_names, member_type, with_dimensions, within_limits};
use super::uniforms::check_binding;
use super::variables::{Shared, define_variable};
use crate::builtins::legacy;
use crate::extension::Extension::*;
use crate::gate::{NEVER, Stages, since, with};
use crate::hir::{Binding, Referent, Storage, Variable};
use crate::special;
use crate::syntax::ast::{Block, Ident, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_unsized_array};

/// A member as it is declared.
pub(super) struct BlockMember<'a> {
    pub name: &'a Ident,
    /// With its own keywords as decorations.
    pub member: Member,
    /// Its own and the block's.
    pub words: Words,
    pub layout: Layout,
}

pub(super) fn is_below_a_byte(ty: &Type) -> bool {
    special::number_type(ty).is_some_and(|scalar| scalar.bits < 8 && !scalar.is_bool())
}

const DEFAULT_REFERENCE_ALIGN: u32 = 16;
const LOCATION: Meaning = Meaning::Decorate(Decoration::Location);

pub(super) fn interface_block(cx: &mut Context<'_>, qualifiers: &[Qualifier], block: &Block) {
    let words = keywords_of(cx, qualifiers);
    let (storage, _) = storage_of(cx.dialect, words);
    cx.recorder.note_members(&block.members, None);
    if let Some(inline) = block.inline.first() {
        cx.report.error(Code::InvalidDeclaration, inline.span, "only a heap can have a block within it");
    }
    if declares_reference(qualifiers) {
        name_reference(cx, &block.name, true);
        let referent = reference_block(cx, qualifiers, words, block);
        let symbol = referent
            .map_or(Symbol::Invalid, |referent| Symbol::Reference(Some(referent.into()), block.name.span));
        cx.insert(&block.name.text, symbol);
        // With an instance name, it is an ordinary buffer as well.
        match &block.instance {
            Some(instance) if qualifiers.iter().any(|it| it.has_layout("buffer_type")) => {
                return cx.report.error(
                    Code::InvalidDeclaration,
                    instance.name.span,
                    "a `buffer_type` has no instance",
                );
            }
            Some(_) => {}
            None => return,
        }
    }
    let is_built_in = is_built_in_block(&block.name.text);
    if !declares_reference(qualifiers) {
        name_block(cx, &block.name, storage, is_built_in);
    }
    let variables = block_variables(cx, qualifiers, words, block, is_built_in);
    let names: Vec<_> = match &block.instance {
        Some(instance) => vec![&instance.name],
        None => {
            block.members.iter().flat_map(|group| &group.declarators).map(|member| &member.name).collect()
        }
    };
    let mut variables: FxHashMap<_, _> =
        variables.into_iter().flatten().map(|found| (found.span, found)).collect();
    for name in names {
        let symbol = variables
            .remove(&name.span)
            .map_or(Symbol::Invalid, |variable| Symbol::Variable(variable.into()));
        // Members have had their names checked, and one block may have two of a name.
        if is_built_in || (block.instance.is_none() && symbol == Symbol::Invalid) {
            cx.insert(&name.text, symbol);
        } else {
            define_variable(cx, name, symbol);
        }
    }
}

fn reference_block(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    block: &Block,
) -> Option<Referent> {
    let (shared, member_words, member_place) = block_qualifiers(cx, qualifiers, words, &block.name)?;
    let space = match (shared.layout.get(Meaning::BufferType), shared.storage) {
        (None, _) => Space::Physical,
        (_, Storage::Uniform) => Space::Uniform,
        _ => Space::Storage,
    };
    let implied = if space == Space::Uniform { Words::READONLY } else { Words::empty() };
    let members = block_members(cx, block, words | implied, member_words, member_place)?;
    check_member_names(&mut cx.report, &block.members);
    let declared = Arc::new(declared_type(block, &members));
    cx.recorder.note_members(&block.members, Some(&declared));
    let ty = within_limits(&mut cx.report, Type::Struct(declared.clone()), block.name.span)?;
    let packed = pack_block(cx, &shared, space, &declared, &members)?;
    let align = shared.layout.value(Meaning::ReferenceAlign).unwrap_or(DEFAULT_REFERENCE_ALIGN);
    let stride = (!ty.contains(&is_unsized_array)).then(|| packed.end.next_multiple_of(align.into()));
    Some(Referent { space, ty, stored: packed.ty, align, stride })
}

/// Blocks of different kinds may share a name, which nothing else may have.
pub(super) fn name_block(cx: &mut Context<'_>, name: &Ident, storage: Storage, is_built_in: bool) {
    if !is_built_in {
        cx.report.check_new_name(name);
    }
    let clashes = |symbol: &&Symbol| {
        !matches!(symbol, Symbol::Invalid) && !matches!(symbol, Symbol::Block(other, _) if *other != storage)
    };
    let previous = cx.scopes.all(&name.text).find(clashes).map(Symbol::span);
    match previous {
        Some(previous) => cx.report.already_declared(name, previous),
        None => cx.insert(&name.text, Symbol::Block(storage, name.span)),
    }
}

/// The instance, or else each member.
fn block_variables(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    block: &Block,
    is_built_in: bool,
) -> Option<Vec<Variable>> {
    let (shared, member_words, member_place) = block_qualifiers(cx, qualifiers, words, &block.name)?;
    let mut members = block_members(cx, block, words, member_words, member_place)?;
    let mut apart = Vec::new();
    for member in
        members.extract_if(.., |member| is_built_in && legacy::find(&member.name.text, None).is_some())
    {
        let row = legacy::find(&member.name.text, Some(cx.dialect))?;
        match block.instance {
            Some(_) => _ = legacy_variable(&mut cx.report, row, member.name.span)?,
            None => apart.push(redeclare_legacy(cx, row, member.name, member.member.ty, member.words)?),
        }
    }
    if members.is_empty() && block.instance.is_none() {
        return Some(apart);
    }
    let (global, ty) = if is_built_in {
        redeclare_block(cx, &shared, block, &mut members)?
    } else {
        let errors = cx.report.count();
        check_member_names(&mut cx.report, &block.members);
        user_block(cx, &shared, block, &mut members)
            .filter(|_| cx.report.count() == errors || block.instance.is_some())?
    };
    let variable = |name: &Ident, ty, words, binding| Variable {
        name: name.text.clone(),
        ty,
        span: name.span,
        storage: shared.storage,
        words,
        binding,
    };
    Some(match &block.instance {
        Some(instance) => vec![variable(&instance.name, ty, words, Binding::Global(global))],
        // A member is not an array for each vertex, whatever the stage.
        None => (0..)
            .zip(members)
            .map(|(n, member)| {
                variable(
                    member.name,
                    member.member.ty,
                    member.words | Words::PATCH,
                    Binding::Member(global.clone(), n),
                )
            })
            .chain(apart)
            .collect(),
    })
}

/// The block's qualifiers, and the keywords and layout place of its members.
fn block_qualifiers(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    name: &Ident,
) -> Option<(Shared, Words, Place)> {
    let (storage, word) = storage_of(cx.dialect, words);
    let (allowed, place, member_place, what) = match storage {
        Storage::Uniform => {
            cx.report.require(since(140, 300).or(&[ARB_uniform_buffer_object]), name.span, "a uniform block");
            // The specification keeps memory qualifiers for buffers, but working shaders say them here.
            (word | Words::MEMORY, Place::UNIFORM_BLOCK, Place::PACKED_MEMBER, "a uniform block")
        }
        Storage::Buffer => (word | Words::MEMORY, Place::BUFFER_BLOCK, Place::PACKED_MEMBER, "a buffer"),
        Storage::In | Storage::Out if Words::DIRECTION.contains(word) => {
            if matches!(
                (cx.dialect.stage, storage),
                (Stage::Vertex, Storage::In) | (Stage::Fragment, Storage::Out)
            ) {
                return cx.report.fail(
                    Code::InvalidDeclaration,
                    name.span,
                    format!(
                        "a {} shader cannot have an `{}` block",
                        cx.dialect.stage.describe(),
                        word.text()
                    ),
                );
            }
            cx.report.require(
                since(150, 320).or(&[EXT_shader_io_blocks, ARB_separate_shader_objects]),
                name.span,
                "an input or output block",
            );
            let (allowed, ..) = interface_qualifiers(&mut cx.report, storage, word, name.span)?;
            if allowed.contains(Words::PER_TASK) {
                if !words.contains(Words::PER_TASK) {
                    return cx.report.fail(
                        Code::InvalidDeclaration,
                        name.span,
                        "this block can only be a task's data, which is `taskNV`",
                    );
                }
                let layout = check_layout(cx, qualifiers, Place::SHARED_BLOCK, "a task's data")?;
                return Some((
                    Shared { words, storage, layout },
                    allowed | Words::PRECISION,
                    Place::PACKED_MEMBER,
                ));
            }
            match storage {
                Storage::In => (allowed, Place::IN_BLOCK, Place::IN_MEMBER, "an input block"),
                _ => (allowed, Place::OUT_BLOCK, Place::OUT_MEMBER, "an output block"),
            }
        }
        Storage::Shared => {
            cx.report.require(
                with(&[EXT_shared_memory_block]).only(Stages::WORKGROUP),
                name.span,
                "a `shared` block",
            );
            (word | Words::MEMORY, Place::SHARED_BLOCK, Place::PACKED_MEMBER, "a shared block")
        }
        Storage::Passed(space) => {
            let (place, what) = passed_qualifiers(&mut cx.report, space, word, name.span);
            (word, place, Place::empty(), what)
        }
        _ => {
            return cx.report.fail(
                Code::InvalidDeclaration,
                name.span,
                "a block must be `in`, `out`, `uniform` or `buffer`",
            );
        }
    };
    let only_on_members =
        (Words::INTERPOLATION - Words::PER_VERTEX) | Words::CENTROID | Words::SAMPLE | Words::INVARIANT;
    let may_vary = if storage == Storage::In { Words::NON_UNIFORM } else { Words::empty() };
    allow_words(&mut cx.report, qualifiers, (allowed - only_on_members) | Words::PRECISE | may_vary, what);
    let layout = check_layout(cx, qualifiers, place, what)?;
    let only_on_block = match storage {
        Storage::Uniform if !cx.dialect.is_vulkan() => {
            (Words::COHERENCE - Words::NON_PRIVATE) | Words::VOLATILE | Words::WRITEONLY
        }
        _ => Words::empty(),
    };
    let member_words = (allowed - only_on_block) | Words::PRECISION | Words::PRECISE;
    Some((Shared { words, storage, layout }, member_words, member_place))
}

fn block_members<'a>(
    cx: &mut Context<'_>,
    block: &'a Block,
    block_words: Words,
    allowed: Words,
    place: Place,
) -> Option<Vec<BlockMember<'a>>> {
    let mut members = Vec::new();
    for group in &block.members {
        let mut own = keywords_of(cx, &group.qualifiers);
        cx.facts.has_precise_members |= own.contains(Words::PRECISE);
        let mut base = member_type(cx, group, &mut own);
        let has_handle = base.as_ref().is_some_and(contains_handle);
        let is_bindless = has_handle && cx.allows_bindless(group.ty.span);
        allow_words(
            &mut cx.report,
            &group.qualifiers,
            if is_bindless { allowed | Words::MEMORY } else { allowed },
            "a member of this block",
        );
        let layout = check_layout(
            cx,
            &group.qualifiers,
            if is_bindless { place | Place::IMAGE } else { place },
            "a member of this block",
        );
        if let Some(ty) = base.as_ref().filter(|ty| {
            (has_handle && !is_bindless)
                || ty.contains(&special::is_invocation_only)
                || ty.contains(&is_below_a_byte)
        }) {
            base = cx.report.fail(
                Code::InvalidDeclaration,
                group.ty.span,
                format!("a block cannot hold a `{}`", Spelled(ty)),
            );
        }
        for declarator in &group.declarators {
            let words = own | block_words;
            let member = check_member(cx, base.clone(), declarator, words).zip(layout.clone());
            members.push(member.map(|(mut member, layout)| {
                member.decorations.merge(&layout.decorations());
                if words.contains(Words::PER_VIEW) {
                    member.ty = with_views(&member.ty, 0);
                }
                BlockMember { name: &declarator.name, member, words, layout }
            }));
        }
    }
    members
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .filter(|members| !members.is_empty())
        .or_else(|| cx.report.fail_quietly())
}

/// The variable, and its type as GLSL sees it.
fn user_block(
    cx: &mut Context<'_>,
    shared: &Shared,
    block: &Block,
    members: &mut [BlockMember<'_>],
) -> Option<(Arc<Global>, Type)> {
    let name = block.instance.as_ref().map_or(&block.name, |instance| &instance.name);
    let mut decorations = decorations(shared.words & Words::MEMORY);
    decorations.merge(&shared.layout.decorations());
    let is_interface =
        matches!(shared.storage, Storage::In | Storage::Out) && !shared.words.contains(Words::PER_TASK);
    if is_interface {
        interface_members(cx, shared, &block.name, members, &mut decorations);
    }
    let declared = Arc::new(declared_type(block, members));
    cx.recorder.note_members(&block.members, Some(&declared));
    let element = within_limits(&mut cx.report, Type::Struct(declared.clone()), block.name.span);
    let mut ty =
        with_dimensions(cx, element, block.instance.as_ref().map_or(&[], |instance| &instance.dimensions))?;
    if let Some(initializer) = block.instance.as_ref().and_then(|instance| instance.initializer.as_ref()) {
        cx.report.error(Code::InvalidDeclaration, initializer.span, "a block cannot have an initialiser");
    }
    if ty.as_array().is_some_and(|array| is_unsized_array(&array.element)) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            name.span,
            "only the first dimension of an array can be left without a size",
        );
    }
    let mut rooms = None;
    let (space, stored) = if is_interface {
        let words = shared.words
            | members.iter().fold(Words::all(), |common, member| common & member.words) & Words::PATCH;
        let whole = Ident { text: name.text.clone(), span: block.name.span.to(name.span) };
        let element;
        (ty, element) = per_vertex_array(&mut cx.report, shared.storage, words, ty, &whole)?;
        if element.as_array().is_some() && members.iter().any(|member| member.layout.get(LOCATION).is_some())
        {
            cx.report.error(
                Code::InvalidLayout,
                whole.span,
                "the members of an array of blocks cannot have locations of their own",
            );
        }
        (if shared.storage == Storage::In { Space::Input } else { Space::Output }, ty.clone())
    } else if let Storage::Passed(space) = shared.storage {
        (space, ty.clone())
    } else {
        let space = resource_space(&mut cx.report, shared, name, &ty, &mut decorations);
        let packed = pack_block(cx, shared, space, &declared, members)?;
        rooms = packed.rooms;
        (space, ty.with_element(packed.ty))
    };
    if is_unsized_array(&ty) && !is_per_vertex(cx.dialect, shared.storage, shared.words) {
        cx.report.require(
            since(110, NEVER).or(&[EXT_nonuniform_qualifier, EXT_descriptor_heap]),
            name.span,
            "an array of blocks with no size",
        );
    }
    let is_anonymous = block.instance.is_none();
    let name = if is_anonymous { anonymous_name(&mut cx.scopes, &name.text) } else { name.text.clone() };
    cx.facts.open_blocks.extend(rooms.map(|rooms| (name.clone(), rooms)));
    Some((Arc::new(Global { name, is_anonymous, space, ty: stored, decorations, initializer: None }), ty))
}

/// A block with no instance goes by its own name, which an earlier one of another kind may have too.
fn anonymous_name(scopes: &mut Scopes<'_>, block: &Name) -> Name {
    match scopes.earlier(block).len() {
        0 => block.clone(),
        earlier => format!("{block}.{earlier}").into(),
    }
}

fn resource_space(
    report: &mut Reporter<'_>,
    shared: &Shared,
    name: &Ident,
    ty: &Type,
    decorations: &mut Decorations,
) -> Space {
    let (setting, space) = match (
        shared.storage,
        shared.layout.get(Meaning::PushConstant),
        shared.layout.get(Meaning::ShaderRecord),
    ) {
        (Storage::In, ..) => return Space::Input,
        (Storage::Out, ..) => return Space::Output,
        // All of a shader's shared blocks start at the same address.
        (Storage::Shared, ..) => {
            decorations.insert(Decoration::Aliased, None);
            return Space::Shared;
        }
        (_, Some(setting), _) => (setting, Space::PushConstant),
        (_, _, Some(setting)) => (setting, Space::ShaderRecord),
        _ => {
            if decorations.has(Decoration::BankNV) || decorations.has(Decoration::MemberOffsetNV) {
                report.error(
                    Code::InvalidLayout,
                    name.span,
                    "only push constants have a `bank` and a `member_offset`",
                );
            }
            check_binding(report, shared, name, ty, decorations);
            return if shared.storage == Storage::Buffer { Space::Storage } else { Space::Uniform };
        }
    };
    if decorations.has(Decoration::Binding) || decorations.has(Decoration::DescriptorSet) {
        report.error(
            Code::InvalidLayout,
            setting.span,
            format!("a `{}` block has no `binding` and no `set`", setting.name),
        );
    }
    if ty.as_array().is_some() {
        report.error(
            Code::InvalidDeclaration,
            name.span,
            format!("a `{}` block cannot be an array", setting.name),
        );
    }
    space
}

/// Checks the members of an input or output block, and settles their locations and feedback offsets.
fn interface_members(
    cx: &mut Context<'_>,
    shared: &Shared,
    block: &Ident,
    members: &mut [BlockMember<'_>],
    decorations: &mut Decorations,
) {
    let mut next = shared.layout.value(LOCATION);
    let located = members.iter().filter(|member| member.layout.get(LOCATION).is_some()).count();
    if next.is_none() && located != members.len() && (located > 0 || cx.dialect.needs_locations()) {
        cx.report.error(
            Code::MissingLayout,
            block.span,
            format!("`{}` needs `layout(location = ...)`, on the block or on every member", block.text),
        );
    }
    for BlockMember { name, member, words, layout } in members.iter_mut() {
        check_interface_type(&mut cx.report, shared.storage, *words, &member.ty, name.span);
        check_component(&mut cx.report, layout, &member.ty, next.is_some() || located > 0);
        if member.ty.contains(&is_unsized_array) {
            cx.report.require(since(110, NEVER), name.span, "an array with no size in a block");
        }
        // SPIR-V wants locations on the variable or on all of its members.
        next = layout.value(LOCATION).or(next);
        if let Some(location) = next.filter(|_| located > 0) {
            member.decorations.insert(Decoration::Location, Some(location));
        }
        next = next.map(|location| location.saturating_add(member.locations()));
    }
    if located > 0 {
        *decorations = decorations.filtered(|kind| kind != Decoration::Location);
    }
    if members.iter().all(|member| member.words.contains(Words::PATCH)) {
        decorations.insert(Decoration::Patch, None);
    }
    decorations.extend(shared.words.contains(Words::PER_VERTEX).then_some((Decoration::PerVertexKHR, None)));
    if shared.storage == Storage::Out {
        capture_members(cx, members, decorations);
    }
}

/// A block's `xfb_offset` is that of its first member, and the others follow. Its buffer and
/// stream are those of every member.
pub(super) fn capture_members(
    cx: &mut Context<'_>,
    members: &mut [BlockMember<'_>],
    block: &mut Decorations,
) {
    let mut next = block.get(Decoration::Offset).map(u64::from);
    let is_captured = next.is_some()
        || members
            .iter()
            .any(|member| member.member.decorations.iter().any(|(kind, _)| is_about_feedback(kind)));
    *block = block.filtered(|kind| kind != Decoration::Offset);
    inherit_output_defaults(&mut cx.scopes, block, is_captured);
    for BlockMember { member, layout, .. } in members {
        check_feedback_offset(&mut cx.report, layout, &member.ty);
        for kind in [Decoration::XfbBuffer, Decoration::Stream] {
            if let Some(own) =
                layout.get(Meaning::Decorate(kind)).filter(|own| own.value != block.get(kind).or(Some(0)))
            {
                cx.report.error(
                    Code::InvalidLayout,
                    own.span,
                    format!("a member's `{}` must be that of its block", own.name),
                );
            }
        }
        block.extend(member.decorations.iter().filter(|(kind, _)| *kind == Decoration::XfbStride));
        member.decorations = member.decorations.filtered(|kind| {
            !matches!(kind, Decoration::XfbBuffer | Decoration::XfbStride | Decoration::Stream)
        });
        if let Some(end) = next {
            let packed = Packing::Scalar.pack(&member.ty, false);
            let offset = member
                .decorations
                .get(Decoration::Offset)
                .map_or(end.next_multiple_of(packed.align), u64::from);
            member.decorations.insert(Decoration::Offset, Some(offset as u32));
            next = Some(offset + packed.size);
        }
    }
}

fn declared_type(block: &Block, members: &[BlockMember<'_>]) -> StructType {
    let members = members.iter().map(|member| member.member.clone()).collect();
    StructType { name: block.name.text.clone(), members, is_block: true }
}

fn is_about_feedback(kind: Decoration) -> bool {
    matches!(kind, Decoration::Offset | Decoration::XfbBuffer | Decoration::XfbStride)
}
