//! Memory, as allocations of bytes in one 64-bit address space.
//!
//! An address is an allocation's number above an offset, so pointers convert to integers and back,
//! and every access is checked against its allocation. A variable that each invocation has a copy of
//! is at the same address in all of them.

use std::ops::Range;
use std::rc::Rc;

use lanescope_ir::layout::{Kind, Layout, MatrixLayout, little_endian};
use lanescope_ir::{Name, Value};
use lanescope_resources::Binding;
use rustc_hash::FxHashMap;

use crate::frame::{Taint, Word};

const OFFSET_BITS: u32 = 40;

/// The default is null, which lies in an empty allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    /// Allocations are numbered from 0 with no gaps, and all exist before the first step.
    pub fn allocation(self) -> usize {
        (self.0 >> OFFSET_BITS) as usize
    }

    pub fn offset(self) -> u64 {
        self.0 & ((1 << OFFSET_BITS) - 1)
    }

    /// Where its allocation begins.
    pub fn start(self) -> Address {
        Address(self.0 - self.offset())
    }

    pub(crate) fn plus(self, bytes: u64) -> Address {
        Address(self.0.wrapping_add(bytes))
    }

    /// That many bytes on, unless that would name another allocation.
    pub fn within(self, bytes: u64) -> Option<Address> {
        self.0.checked_add(bytes).map(Address).filter(|moved| moved.allocation() == self.allocation())
    }
}

/// What a pointer holds. As a value it is two words, of which memory and integers keep the address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pointer {
    pub address: Address,
    pub matrix: MatrixLayout,
}

impl Pointer {
    pub fn to(address: Address) -> Pointer {
        Pointer { address, matrix: MatrixLayout::default() }
    }

    pub fn from_words([address, matrix]: [u64; 2]) -> Pointer {
        let matrix = MatrixLayout { stride: matrix as u32, is_row_major: matrix >> 32 != 0 };
        Pointer { address: Address(address), matrix }
    }

    pub fn words(self) -> [u64; 2] {
        [self.address.0, u64::from(self.matrix.stride) | u64::from(self.matrix.is_row_major) << 32]
    }

    /// Points to one component, column, element or member of the pointee, if there is such a part.
    pub fn part(self, pointee: &Layout, index: u64) -> Option<Pointer> {
        let (offset, matrix) = pointee.part(self.matrix, index)?;
        Some(Pointer { address: self.address.within(offset)?, matrix })
    }

    /// Visits the address and the size of each word of the pointee, in order.
    pub fn each_word(self, pointee: &Layout, mut visit: impl FnMut(Address, usize)) {
        if let Kind::Scalars { bytes, columns: 1, rows: 1 } = pointee.kind {
            return visit(self.address.within(0).unwrap_or_default(), bytes as usize);
        }
        pointee.each_offset(self.matrix, |offset, size| {
            visit(self.address.within(offset).unwrap_or_default(), size)
        });
    }
}

/// Who has an allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    /// Each invocation has a copy.
    Invocation,
    Workgroup,
    #[default]
    Application,
}

/// What an allocation holds, by which a report can name it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Null,
    /// A kernel's argument has a binding too.
    Buffer(Binding),
    Image(Binding),
    PushConstants,
    Stream(Name),
    /// The handles or addresses of a binding's descriptors.
    Descriptors(Binding),
    Global(Name),
    /// All shared blocks, which overlay each other.
    SharedBlocks,
    /// The local memory of a kernel's argument.
    LocalArgument(u32),
    Variable {
        function: Name,
        pointer: Value,
    },
}

#[derive(Clone, Default)]
struct Allocation {
    origin: Origin,
    owner: Owner,
    /// Of one copy.
    size: usize,
    /// Clones of a machine share these until one writes.
    bytes: Rc<Vec<u8>>,
    /// The scalars that hold undefined values, by where they start among the bytes.
    taints: FxHashMap<usize, Taint>,
    /// For each byte, if anyone asks.
    is_unwritten: Option<Rc<Vec<bool>>>,
}

impl Allocation {
    fn copy_of(&self, lane: usize) -> Range<usize> {
        let start = if self.owner == Owner::Invocation { lane * self.size } else { 0 };
        start..start + self.size
    }

    fn set_unwritten(&mut self, range: Range<usize>, is_unwritten: bool) {
        if let Some(flags) =
            self.is_unwritten.as_mut().filter(|flags| flags[range.clone()].contains(&!is_unwritten))
        {
            Rc::make_mut(flags)[range].fill(is_unwritten);
        }
    }

    fn range(&self, lane: usize, address: Address, size: usize) -> Option<Range<usize>> {
        let copy = self.copy_of(lane);
        let start = copy.start.checked_add(address.offset().try_into().ok()?)?;
        (start + size <= copy.end).then_some(start..start + size)
    }
}

#[derive(Clone)]
pub struct Memory(Vec<Allocation>);

impl Default for Memory {
    fn default() -> Self {
        Memory(vec![Allocation::default()])
    }
}

impl Memory {
    fn add(&mut self, allocation: Allocation) -> Address {
        self.0.push(allocation);
        Address((self.0.len() as u64 - 1) << OFFSET_BITS)
    }

    /// A copy of the application's bytes.
    pub(crate) fn copy_in(&mut self, origin: Origin, bytes: &[u8]) -> Address {
        self.add(Allocation {
            origin,
            size: bytes.len(),
            bytes: Rc::new(bytes.into()),
            ..Allocation::default()
        })
    }

    /// Zeros: `copies` times `size` of them.
    pub(crate) fn allocate(&mut self, origin: Origin, owner: Owner, size: usize, copies: usize) -> Address {
        self.add(Allocation {
            origin,
            owner,
            size,
            bytes: Rc::new(vec![0; size * copies]),
            ..Allocation::default()
        })
    }

    /// Makes an allocation unwritten after each reset, so that reads from it are undefined.
    pub(crate) fn track_writes(&mut self, address: Address) {
        let allocation = &mut self.0[address.allocation()];
        allocation.is_unwritten = Some(Rc::new(vec![true; allocation.bytes.len()]));
    }

    /// The bytes that this memory does not share with another.
    pub fn bytes_apart_from(&self, other: &Memory) -> usize {
        let own = self.0.iter().zip(&other.0).filter(|(one, other)| !Rc::ptr_eq(&one.bytes, &other.bytes));
        own.map(|(one, _)| one.bytes.len() + one.is_unwritten.as_ref().map_or(0, |flags| flags.len())).sum()
    }

    /// Shares the contents of each allocation of a memory that this one began as a copy of.
    pub(crate) fn borrow_all_of(&mut self, other: &Memory) {
        self.0[..other.0.len()].clone_from_slice(&other.0);
    }

    /// Empties those allocations, so that the other's next write need not copy one.
    pub(crate) fn release_all_of(&mut self, other: &Memory) {
        self.0[..other.0.len()].fill(Allocation::default());
    }

    pub(crate) fn allocations(&self) -> impl Iterator<Item = (&Origin, &[u8])> {
        self.0.iter().map(|allocation| (&allocation.origin, &allocation.bytes[..]))
    }

    pub fn origin(&self, address: Address) -> &Origin {
        &self.0.get(address.allocation()).unwrap_or(&self.0[0]).origin
    }

    pub fn owner(&self, address: Address) -> Owner {
        self.0.get(address.allocation()).map_or(Owner::Application, |allocation| allocation.owner)
    }

    /// How many bytes its allocation has from there on.
    pub fn remaining(&self, address: Address) -> u64 {
        let size = self.0.get(address.allocation()).map_or(0, |allocation| allocation.size);
        (size as u64).saturating_sub(address.offset())
    }

    /// Fills a lane's copy of a whole allocation with these bytes, and zeros after them.
    pub(crate) fn reset(&mut self, lane: usize, address: Address, initial: &[u8]) {
        let allocation = &mut self.0[address.allocation()];
        let copy = allocation.copy_of(lane);
        allocation.taints.retain(|at, _| !copy.contains(at));
        allocation.set_unwritten(copy.clone(), true);
        let (start, rest) = Rc::make_mut(&mut allocation.bytes)[copy].split_at_mut(initial.len());
        start.copy_from_slice(initial);
        rest.fill(0);
    }

    /// Whether nothing has written any of the bytes, in a checked run.
    pub fn is_unwritten(&self, lane: usize, address: Address, size: usize) -> bool {
        let flags = |it: &Allocation| {
            Some(!it.is_unwritten.as_ref()?[it.range(lane, address, size)?].contains(&false))
        };
        self.0.get(address.allocation()).and_then(flags).unwrap_or(false)
    }

    /// `None` if any of the bytes is out of range.
    pub fn bytes(&self, lane: usize, address: Address, size: usize) -> Option<&[u8]> {
        let allocation = self.0.get(address.allocation())?;
        Some(&allocation.bytes[allocation.range(lane, address, size)?])
    }

    /// Up to 16, or zero out of range.
    pub(crate) fn low_bytes(&self, lane: usize, address: Address, size: usize) -> u128 {
        let bytes = self.bytes(lane, address, size.min(16)).unwrap_or_default();
        bytes.iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte))
    }

    pub(crate) fn bytes_mut(&mut self, lane: usize, address: Address, size: usize) -> Option<&mut [u8]> {
        let allocation = self.0.get_mut(address.allocation())?;
        let range = allocation.range(lane, address, size)?;
        allocation.set_unwritten(range.clone(), false);
        Some(&mut Rc::make_mut(&mut allocation.bytes)[range])
    }

    /// A scalar of up to 8 bytes.
    pub(crate) fn read(&self, lane: usize, address: Address, size: usize) -> Option<Word> {
        let allocation = self.0.get(address.allocation())?;
        let range = allocation.range(lane, address, size)?;
        let taint = match &allocation.is_unwritten {
            Some(flags) if flags[range.clone()].contains(&true) => Taint::UNWRITTEN,
            _ => allocation.taints.get(&range.start).copied().unwrap_or_default(),
        };
        Some(Word { bits: little_endian(&allocation.bytes[range]), taint })
    }

    pub(crate) fn write(&mut self, lane: usize, address: Address, size: usize, word: Word) -> Option<()> {
        let allocation = self.0.get_mut(address.allocation())?;
        let (range, Word { bits, taint }) = (allocation.range(lane, address, size)?, word);
        if taint != Taint::NONE && allocation.owner != Owner::Application {
            allocation.taints.insert(range.start, taint);
        } else if !allocation.taints.is_empty() && size > 0 {
            allocation.taints.remove(&range.start);
        }
        allocation.set_unwritten(range.clone(), false);
        Rc::make_mut(&mut allocation.bytes)[range].copy_from_slice(&bits.to_le_bytes()[..size]);
        Some(())
    }
}
