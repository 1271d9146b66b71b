//! Where the members of a block lie in memory.

use lanescope_ir::{Length, Space, StructType, Type};
use lanescope_source::Code;

use super::blocks::BlockMember;
use super::context::Context;
use super::layout::{Layout, Meaning};
use super::names::default_settings;
use super::packing::{Packed, Packing, Room, StructPacker};
use super::reporter::Reporter;
use super::variables::Shared;
use crate::dialect::Dialect;
use crate::extension::Extension::EXT_scalar_block_layout;
use crate::gate::{NEVER, since, with};
use crate::hir::Storage;
use crate::syntax::ast::Ident;
use crate::types::{is_unsized_array, with_length};

/// A block as it is stored, and where its last member ends.
pub(super) struct PackedBlock {
    pub ty: Type,
    pub end: u64,
    /// What each member needs, if the offsets have to wait for the size of an array.
    pub rooms: Option<Vec<Room>>,
}

fn packing_of(layout: &Layout) -> Option<Packing> {
    layout.find(|meaning| if let Meaning::Packing(packing) = meaning { Some(packing) } else { None })
}

pub(super) fn is_row_major(layout: &Layout) -> bool {
    layout.find(|meaning| if let Meaning::RowMajor(by_rows) = meaning { Some(by_rows) } else { None })
        == Some(true)
}

pub(super) fn pack_block(
    cx: &mut Context<'_>,
    shared: &Shared,
    space: Space,
    declared: &StructType,
    members: &[BlockMember<'_>],
) -> Option<PackedBlock> {
    let inherited = shared.layout.over(default_settings(&mut cx.scopes, shared.storage));
    let packing = block_packing(&mut cx.report, shared, space, &inherited);
    let is_open = check_open_arrays(&mut cx.report, shared, space, members)?;
    let (mut packer, mut rooms) = (StructPacker::new(packing), Vec::new());
    let mut taken: Vec<(u64, u64, &Ident)> = Vec::new();
    let mut is_in_order = true;
    for BlockMember { name, member, layout, .. } in members {
        let layout = layout.over(inherited.settings().iter().copied());
        let (row_major, align) = (is_row_major(&layout), layout.value(Meaning::Align).unwrap_or(1).into());
        let mut packed = packing.pack(&member.ty, row_major);
        if is_open {
            if is_unsized_array(&member.ty) {
                packed.size = packing.pack(&with_length(&member.ty, Length::Fixed(1)), row_major).size;
            }
            rooms.push(Room { size: packed.size, align: packed.align.max(align) });
        }
        let explicit =
            layout.get(Meaning::Offset).and_then(|setting| Some((u64::from(setting.value?), setting.span)));
        let natural = explicit.map_or(packer.end.next_multiple_of(packed.align), |(offset, _)| offset);
        let (offset, span) = (natural.next_multiple_of(align), explicit.map_or(name.span, |(_, span)| span));
        // OpenGL wants the members in order, and Vulkan only clear of each other.
        let clashes = |(start, end, _): &&(u64, u64, _)| {
            offset < *end && (*start < offset + packed.size.max(1) || !cx.dialect.is_vulkan())
        };
        is_in_order &= explicit.is_none();
        if !is_aligned(cx.dialect, natural, &member.ty, &packed) {
            cx.report.error(
                Code::InvalidLayout,
                span,
                format!("the offset of `{}` must be a multiple of {}", name.text, packed.align),
            );
        } else if let Some((.., other)) = taken.iter().take_while(|_| !is_in_order).find(clashes) {
            cx.report.error(
                Code::InvalidLayout,
                span,
                format!("at offset {offset}, `{}` is not clear of `{}`", name.text, other.text),
            );
        }
        if offset + packed.size > u32::MAX.into() {
            return cx.report.fail(Code::Limit, name.span, "this block is larger than the limit of 4 GiB");
        }
        taken.push((offset, offset + packed.size, name));
        packer.place(member, packed, offset, row_major);
    }
    Some(PackedBlock { end: packer.end, ty: packer.finish(declared).ty, rooms: is_open.then_some(rooms) })
}

fn block_packing(report: &mut Reporter<'_>, shared: &Shared, space: Space, inherited: &Layout) -> Packing {
    if let Some(setting) =
        shared.layout.get(Meaning::Packing(Packing::Std430)).filter(|_| space == Space::Uniform)
    {
        report.require(with(&[EXT_scalar_block_layout]), setting.span, "`std430` on a uniform block");
    }
    match space {
        Space::Uniform => packing_of(inherited).unwrap_or(Packing::Std140),
        Space::Storage if !report.dialect.is_vulkan() => packing_of(inherited).unwrap_or(Packing::Std140),
        Space::Storage | Space::Physical | Space::Shared => packing_of(inherited).unwrap_or(Packing::Std430),
        _ => packing_of(&shared.layout).unwrap_or(Packing::Std430),
    }
}

/// Vulkan lets a vector start wherever its components can, if it crosses no 16-byte line.
fn is_aligned(dialect: &Dialect, offset: u64, ty: &Type, packed: &Packed) -> bool {
    let is_relaxed = dialect.is_vulkan() && ty.as_vector().is_some() && offset % 16 + packed.size <= 16;
    offset.is_multiple_of(if is_relaxed { Packing::Scalar.pack(ty, false).align } else { packed.align })
}

/// Whether a member before the last is an array with no size, which its largest index then gives.
fn check_open_arrays(
    report: &mut Reporter<'_>,
    shared: &Shared,
    space: Space,
    members: &[BlockMember<'_>],
) -> Option<bool> {
    let can_be_open = !report.dialect.is_es()
        && matches!(space, Space::Uniform | Space::Storage | Space::PushConstant | Space::ShaderRecord);
    let mut open = None;
    for (index, BlockMember { name, member, .. }) in members.iter().enumerate() {
        let is_inner = is_unsized_array(&member.ty) && index + 1 < members.len();
        if member.ty.element().is_some_and(|inner| inner.contains(&is_unsized_array))
            || (is_inner && !can_be_open)
        {
            return report.fail(
                Code::InvalidDeclaration,
                name.span,
                "only the first dimension of a block's last member can be left without a size",
            );
        }
        if is_unsized_array(&member.ty) && shared.storage != Storage::Buffer {
            report.require(since(110, NEVER), name.span, "an array with no size in a uniform block");
        }
        open = open.or(is_inner.then_some(name));
    }
    match open.filter(|_| members.iter().any(|member| member.layout.get(Meaning::Offset).is_some())) {
        Some(name) => report.fail(
            Code::InvalidDeclaration,
            name.span,
            format!("`{}` needs a size, as its block has explicit offsets", name.text),
        ),
        None => Some(open.is_some()),
    }
}
