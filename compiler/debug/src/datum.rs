//! A variable, a part of one or an expression's value, as one lane sees it.

use std::rc::Rc;

use lanescope_interpret::{Address, Component, Machine, MemoryAccess, Owner, Pointer, is_array_of_buffers};
use lanescope_ir::layout::{Layout, Layouts};
use lanescope_ir::{Constant, PointerType, Space, Type};
use lanescope_resources::show_value;

/// One that is in memory is read anew each time that it is shown.
#[derive(Clone, Debug)]
pub struct Datum {
    /// As the source declares it.
    pub ty: Type,
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    /// The pointee of `stored` has the layout, and integers for booleans.
    Memory {
        pointer: Pointer,
        stored: PointerType,
        lane: usize,
    },
    Scalars(Rc<[Component]>),
}

/// Some bytes of one lane's, one workgroup's or the application's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: Address,
    pub size: u64,
    pub lane: usize,
    pub workgroup: [u32; 3],
}

impl Region {
    pub(crate) fn is_touched_by(self, machine: &Machine, access: &MemoryAccess) -> bool {
        let overlaps = access.address.0 < self.start.0.saturating_add(self.size)
            && self.start.0 < access.address.0.saturating_add(access.size as u64);
        overlaps
            && access.is_in_range
            && match machine.memory().owner(self.start) {
                Owner::Invocation => (access.lane, machine.workgroup()) == (self.lane, self.workgroup),
                Owner::Workgroup => machine.workgroup() == self.workgroup,
                Owner::Application => true,
            }
    }
}

fn layout_of(ty: &Type) -> Rc<Layout> {
    Layouts::default().of(ty)
}

impl Datum {
    pub(crate) fn in_memory(ty: Type, pointer: Pointer, stored: &PointerType, lane: usize) -> Datum {
        Datum { ty, storage: Storage::Memory { pointer, stored: stored.clone(), lane } }
    }

    pub(crate) fn of_scalars(ty: Type, scalars: Vec<Component>) -> Datum {
        Datum { ty, storage: Storage::Scalars(scalars.into()) }
    }

    pub(crate) fn of_constant(ty: Type, constant: &Constant) -> Datum {
        let is_undefined = constant.is_undefined();
        let words = Layouts::default().words_of(constant).into_iter();
        Datum::of_scalars(ty, words.map(|bits| Component { bits, is_undefined }).collect())
    }

    /// How many components, columns, elements or members it has.
    pub fn count(&self, machine: &Machine) -> u64 {
        let Type::Array(declared) = &self.ty else { return self.ty.part_count().unwrap_or(0).into() };
        let Storage::Memory { pointer, stored, .. } = &self.storage else {
            return declared.length.default_value().unwrap_or(0).into();
        };
        let room = machine.memory().remaining(pointer.address);
        match layout_of(&stored.pointee).elements(pointer.matrix) {
            Some((count, _)) if holds_descriptors(stored) => count.min(room / 8),
            Some((u64::MAX, stride)) => room.checked_div(stride).unwrap_or(0),
            other => other.map_or(0, |(count, _)| count),
        }
    }

    /// Such as `colour`, `x` or `[3]`.
    pub fn name_of_part(&self, index: u32) -> String {
        match &self.ty {
            Type::Struct(structure) => structure.members[index as usize].name.to_string(),
            Type::Vector(_, ..=4) => "xyzw"[index as usize..][..1].into(),
            _ => format!("[{index}]"),
        }
    }

    pub fn part(&self, machine: &Machine, index: u32) -> Option<Datum> {
        let ty = self.ty.part(index)?;
        let storage = match &self.storage {
            Storage::Memory { pointer, stored, lane } => Storage::Memory {
                pointer: match holds_descriptors(stored) && stored.space != Space::Handle {
                    true => machine.buffer_in(*pointer, index.into())?,
                    false => pointer.part(&layout_of(&stored.pointee), index.into())?,
                },
                stored: PointerType { space: stored.space, pointee: stored.pointee.part(index)? },
                lane: *lane,
            },
            Storage::Scalars(scalars) => {
                let first = layout_of(&self.ty).word_at(&[index]);
                Storage::Scalars(scalars.get(first..)?.get(..layout_of(&ty).words)?.into())
            }
        };
        Some(Datum { ty, storage })
    }

    /// The bits of a scalar, unless they are undefined.
    pub(crate) fn bits(&self, machine: &Machine) -> Option<u64> {
        let first = match &self.storage {
            Storage::Memory { pointer, stored, lane } => {
                *machine.load_through(*pointer, &layout_of(&stored.pointee), *lane)?.first()?
            }
            Storage::Scalars(scalars) => *scalars.first()?,
        };
        (!first.is_undefined).then_some(first.bits)
    }

    /// As GLSL spells it, cut short at about `limit` bytes.
    pub fn show(&self, machine: &Machine, limit: usize) -> String {
        let last = self
            .ty
            .as_struct()
            .and_then(|block| self.part(machine, block.members.len().checked_sub(1)? as u32));
        let length = last.as_ref().unwrap_or(self).count(machine);
        show_value(&self.ty, length, limit, &mut |path| {
            path.iter().try_fold(self.clone(), |whole, &index| whole.part(machine, index))?.bits(machine)
        })
    }

    /// Its bytes, if it is in memory that the shader can write.
    pub fn region(&self, machine: &Machine) -> Option<Region> {
        let Storage::Memory { pointer, stored, lane } = &self.storage else { return None };
        let is_open = stored
            .pointee
            .contains(&|part| part.as_array().is_some_and(|it| it.length.default_value().is_none()));
        let size = match is_open {
            true => machine.memory().remaining(pointer.address),
            false => layout_of(&stored.pointee).extent(pointer.matrix),
        };
        let region = Region { start: pointer.address, size, lane: *lane, workgroup: machine.workgroup() };
        (!stored.space.is_read_only() && !holds_descriptors(stored)).then_some(region)
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory { .. })
    }
}

fn holds_descriptors(stored: &PointerType) -> bool {
    is_array_of_buffers(&Type::Pointer(stored.clone().into()))
        || stored.pointee.as_array().is_some_and(|array| array.element.is_handle())
}
