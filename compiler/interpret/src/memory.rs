//! Memory, as allocations of bytes in one 64-bit address space.
//!
//! An address is an allocation's number above an offset, so pointers convert to integers and back,
//! and every access is checked against its allocation. A variable that each invocation has a copy of
//! is at the same address in all of them.

use std::ops::Range;

use lanescope_ir::layout::{Layout, MatrixLayout, little_endian};
use rustc_hash::FxHashMap;

use crate::frame::{Doubt, Word};

const OFFSET_BITS: u32 = 40;

/// The default is null, which lies in an empty allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Address(pub u64);

impl Address {
    fn allocation(self) -> usize {
        (self.0 >> OFFSET_BITS) as usize
    }

    pub(super) fn offset(self) -> u64 {
        self.0 & ((1 << OFFSET_BITS) - 1)
    }

    pub(super) fn plus(self, bytes: u64) -> Address {
        Address(self.0.wrapping_add(bytes))
    }

    /// That many bytes on, unless that would name another allocation.
    pub(super) fn within(self, bytes: u64) -> Option<Address> {
        self.0.checked_add(bytes).map(Address).filter(|moved| moved.allocation() == self.allocation())
    }
}

/// What a pointer holds. As a value it is two words, of which memory and integers keep the address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pointer {
    pub address: Address,
    pub matrix: MatrixLayout,
}

impl Pointer {
    pub(super) fn to(address: Address) -> Pointer {
        Pointer { address, matrix: MatrixLayout::default() }
    }

    pub(super) fn from_words([address, matrix]: [u64; 2]) -> Pointer {
        let matrix = MatrixLayout { stride: matrix as u32, is_row_major: matrix >> 32 != 0 };
        Pointer { address: Address(address), matrix }
    }

    pub(super) fn words(self) -> [u64; 2] {
        [self.address.0, u64::from(self.matrix.stride) | u64::from(self.matrix.is_row_major) << 32]
    }

    /// Points to one component, column, element or member of the pointee, if there is such a part.
    pub(super) fn part(self, pointee: &Layout, index: u64) -> Option<Pointer> {
        let (offset, matrix) = pointee.part(self.matrix, index)?;
        Some(Pointer { address: self.address.within(offset)?, matrix })
    }

    /// Visits the address and the size of each word of the pointee, in order.
    pub(super) fn each_word(self, pointee: &Layout, mut visit: impl FnMut(Address, usize)) {
        pointee.each_offset(self.matrix, |offset, size| {
            visit(self.address.within(offset).unwrap_or_default(), size)
        });
    }
}

/// Who has an allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Owner {
    /// Each invocation has a copy.
    Invocation,
    Workgroup,
    #[default]
    Application,
}

#[derive(Default)]
struct Allocation {
    owner: Owner,
    /// Of one copy.
    size: usize,
    bytes: Vec<u8>,
    /// The scalars that hold undefined values, by where they start among the bytes.
    doubts: FxHashMap<usize, Doubt>,
}

impl Allocation {
    fn copy_of(&self, lane: usize) -> Range<usize> {
        let start = if self.owner == Owner::Invocation { lane * self.size } else { 0 };
        start..start + self.size
    }

    fn range(&self, lane: usize, address: Address, size: usize) -> Option<Range<usize>> {
        let copy = self.copy_of(lane);
        let start = copy.start.checked_add(address.offset().try_into().ok()?)?;
        (start + size <= copy.end).then_some(start..start + size)
    }
}

pub(super) struct Memory(Vec<Allocation>);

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

    /// Takes the application's bytes, until [`Memory::give_back`].
    pub(super) fn adopt(&mut self, bytes: Vec<u8>) -> Address {
        self.add(Allocation { size: bytes.len(), bytes, ..Allocation::default() })
    }

    pub(super) fn give_back(&mut self, address: Address) -> Vec<u8> {
        std::mem::take(&mut self.0[address.allocation()]).bytes
    }

    /// Zeros: `copies` times `size` of them.
    pub(super) fn allocate(&mut self, owner: Owner, size: usize, copies: usize) -> Address {
        self.add(Allocation { owner, size, bytes: vec![0; size * copies], ..Allocation::default() })
    }

    pub(super) fn owner(&self, address: Address) -> Owner {
        self.0.get(address.allocation()).map_or(Owner::Application, |allocation| allocation.owner)
    }

    /// How many bytes its allocation has from there on.
    pub(super) fn remaining(&self, address: Address) -> u64 {
        let size = self.0.get(address.allocation()).map_or(0, |allocation| allocation.size);
        (size as u64).saturating_sub(address.offset())
    }

    /// Zeroes a lane's copy of a whole allocation.
    pub(super) fn clear(&mut self, lane: usize, address: Address) {
        let allocation = &mut self.0[address.allocation()];
        let copy = allocation.copy_of(lane);
        allocation.doubts.retain(|at, _| !copy.contains(at));
        allocation.bytes[copy].fill(0);
    }

    /// `None` if any of the bytes is out of range.
    pub(super) fn bytes(&self, lane: usize, address: Address, size: usize) -> Option<&[u8]> {
        let allocation = self.0.get(address.allocation())?;
        Some(&allocation.bytes[allocation.range(lane, address, size)?])
    }

    pub(super) fn bytes_mut(&mut self, lane: usize, address: Address, size: usize) -> Option<&mut [u8]> {
        let allocation = self.0.get_mut(address.allocation())?;
        let range = allocation.range(lane, address, size)?;
        Some(&mut allocation.bytes[range])
    }

    /// A scalar of up to 8 bytes.
    pub(super) fn read(&self, lane: usize, address: Address, size: usize) -> Option<Word> {
        let allocation = self.0.get(address.allocation())?;
        let range = allocation.range(lane, address, size)?;
        let doubt = allocation.doubts.get(&range.start).copied().unwrap_or_default();
        Some(Word { bits: little_endian(&allocation.bytes[range]), doubt })
    }

    pub(super) fn write(&mut self, lane: usize, address: Address, size: usize, word: Word) -> Option<()> {
        let allocation = self.0.get_mut(address.allocation())?;
        let (range, Word { bits, doubt }) = (allocation.range(lane, address, size)?, word);
        if doubt != Doubt::NONE && allocation.owner != Owner::Application {
            allocation.doubts.insert(range.start, doubt);
        } else if !allocation.doubts.is_empty() && size > 0 {
            allocation.doubts.remove(&range.start);
        }
        allocation.bytes[range].copy_from_slice(&bits.to_le_bytes()[..size]);
        Some(())
    }
}
