//! Pointers, which stay symbolic until an access, and the checked accesses through them.
//!
//! An access takes the best of four ways: scalar, where all lanes agree; one range check and vector
//! instructions, where the lanes' distances are known or prove to be as guessed; a gather; or a loop over the active lanes.
//! Out of range, a load gives zeros and a store is dropped.

use lanescope_ir::layout::MatrixLayout;
use lanescope_ir::{Op, Scalar};
use smallvec::SmallVec;

use super::Words;
use crate::interface::{MAX_BUFFER_BYTES, REGION_SHIFT, field};
use crate::simd::{Val, Word, bytes_of};

/// What a pointer's base is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Root<'g> {
    /// The address of a buffer's descriptor.
    Buffer,
    /// The address of memory that no other thread writes, and that is as large as its type.
    Own,
    /// The same, where the lanes' copies of each scalar lie side by side.
    Interleaved,
    /// A region's number and an offset. The regions are that many buffer descriptors.
    Region { table: Val<'g>, count: Val<'g> },
    /// An address that the host vouches for.
    Raw,
    /// The address of a slot that holds an array of descriptors of that size.
    Descriptors(u64),
    /// The address of an image's or a sampler's descriptor.
    Handle,
}

/// An unsigned 32-bit index, which has to be below a count.
#[derive(Clone, Copy)]
pub(super) struct Step<'g> {
    pub index: Val<'g>,
    pub stride: u64,
    pub count: Val<'g>,
}

#[derive(Clone)]
pub(super) struct Pointer<'g> {
    pub root: Root<'g>,
    pub base: Val<'g>,
    pub offset: u64,
    pub steps: SmallVec<[Step<'g>; 2]>,
    pub matrix: MatrixLayout,
}

/// Where the lanes of an access are, if one check covers them all.
pub(super) struct Place<'g> {
    pub is_valid: Val<'g>,
    pub address: Val<'g>,
    /// From the address.
    lanes: Vec<i32>,
}

pub(super) fn span_of(words: &[Word]) -> u64 {
    words.iter().map(|word| (word.offset + bytes_of(word.ty)) as u64).max().unwrap_or(0)
}

/// The lowest lane of a pattern, and how far each is above that.
fn above_lowest<'g>(value: Val<'g>) -> Option<(Val<'g>, Vec<u64>)> {
    let (base, Some(steps)) = value.as_affine()? else { return Some((value, Vec::new())) };
    let lowest = *steps.iter().min()?;
    Some((base + lowest, steps.iter().map(|step| step.wrapping_sub(lowest) as u64).collect()))
}

impl<'g> Pointer<'g> {
    pub(super) fn new(root: Root<'g>, base: Val<'g>) -> Pointer<'g> {
        Pointer { root, base, offset: 0, steps: SmallVec::new(), matrix: MatrixLayout::default() }
    }

    /// To one of `count` elements, by an unsigned index of any width.
    pub(super) fn element(mut self, index: Val<'g>, stride: u64, count: u64) -> Pointer<'g> {
        let (g, count) = (index.gang, count.min(MAX_BUFFER_BYTES / stride.max(1)));
        match index.as_constant() {
            _ if matches!(self.root, Root::Region { .. } | Root::Raw) => {
                self.base = self.base + index.to(Scalar::I64) * stride as i64
            }
            Some(index) if index < count => self.offset += index * stride,
            _ => {
                let index = if index.ty().bits == 64 { index.with(Op::UMin, 0xffff_ffff) } else { index };
                self.steps.push(Step { index: index.to(Scalar::I32), stride, count: g.i32(count as u32) });
            }
        }
        self
    }

    /// All that may differ among lanes.
    fn operands(&self) -> Words<'g> {
        [self.base].into_iter().chain(self.steps.iter().flat_map(|step| [step.index, step.count])).collect()
    }

    /// Runs `body` in each lane of a mask, with that lane's place and inputs.
    pub(super) fn each_lane(
        &self,
        mask: Val<'g>,
        span: u64,
        inputs: &[Val<'g>],
        body: impl FnOnce(Place<'g>, &[Val<'g>]) -> Words<'g>,
    ) -> Words<'g> {
        mask.gang.each_lane(mask, &[&self.operands(), inputs].concat(), |all| {
            let (own, inputs) = all.split_at(1 + 2 * self.steps.len());
            let steps = self.steps.iter().zip(own[1..].chunks(2));
            let steps = steps.map(|(step, own)| Step { index: own[0], count: own[1], ..*step }).collect();
            let place = Pointer { base: own[0], steps, ..*self }.place(span);
            body(place.expect("one lane has a place"), inputs)
        })
    }

    fn is_uniform(&self) -> bool {
        self.operands().iter().all(|operand| operand.is_uniform())
    }

    /// For `span` bytes in each lane.
    fn place(&self, span: u64) -> Option<Place<'g>> {
        let g = self.base.gang;
        let (base, mut lanes) = above_lowest(self.base)?;
        if !lanes.is_empty() && !matches!(self.root, Root::Region { .. } | Root::Raw) {
            return None;
        }
        lanes.resize(g.width, 0);
        let (mut is_valid, mut offset) = (g.bool(true), g.i64(self.offset));
        for step in &self.steps {
            let index = if step.index.as_affine().is_some() { step.index } else { step.index.guess()? };
            if index != step.index {
                is_valid = is_valid & index.equals(step.index).all();
            }
            let (lowest, above) = above_lowest(index).filter(|_| step.count.is_uniform())?;
            let (lowest, highest) = (lowest.to(Scalar::I64), above.iter().copied().max().unwrap_or(0));
            // The size of a buffer is the only limit of its run-time array.
            let is_open = self.root == Root::Buffer
                && step.stride > 0
                && step.count.as_constant() == Some(MAX_BUFFER_BYTES / step.stride);
            if !is_open && step.count.as_constant().is_none_or(|count| step.index.bound() >= count) {
                is_valid = is_valid & (lowest + highest as i64).below(step.count.to(Scalar::I64));
            }
            offset = offset + lowest * step.stride as i64;
            lanes
                .iter_mut()
                .zip(above)
                .for_each(|(lane, above)| *lane = lane.saturating_add(above * step.stride));
        }
        let farthest = lanes.iter().copied().max().filter(|&farthest| farthest < MAX_BUFFER_BYTES / 2)?;
        let descriptor = match self.root {
            Root::Buffer => Some(base),
            Root::Region { table, count } => {
                let (address, region) = (base + offset, (base + offset) >> REGION_SHIFT);
                offset = address & ((1 << REGION_SHIFT) - 1);
                Some(table + region.when(region.below(count), 0) * field::BUFFER_BYTES as i64)
            }
            _ => None,
        };
        let data = descriptor.map_or(base, |descriptor| {
            is_valid = is_valid
                & descriptor.load(Scalar::I64, field::SIZE).at_least(offset + (farthest + span) as i64);
            descriptor.load(Scalar::I64, field::DATA)
        });
        Some(Place {
            is_valid,
            address: data + offset,
            lanes: lanes.into_iter().map(|at| at as i32).collect(),
        })
    }

    /// Interleaved memory as plain memory, for each run of words of one size.
    fn runs(&self, words: &[Word]) -> Vec<(Pointer<'g>, Vec<Word>)> {
        let g = self.base.gang;
        let spread = |run: &[Word]| {
            let mut pointer =
                Pointer { root: Root::Own, offset: self.offset * g.width as u64, ..self.clone() };
            pointer.steps.iter_mut().for_each(|step| step.stride *= g.width as u64);
            let pointer = pointer.element(g.lane_index(), bytes_of(run[0].ty) as u64, g.width as u64);
            (pointer, run.iter().map(|word| Word { offset: word.offset * g.width as i32, ..*word }).collect())
        };
        words.chunk_by(|a, b| bytes_of(a.ty) == bytes_of(b.ty)).map(spread).collect()
    }

    pub(super) fn load(&self, mask: Val<'g>, words: &[Word]) -> Words<'g> {
        let (g, span) = (mask.gang, span_of(words));
        if self.root == Root::Interleaved {
            return self.runs(words).iter().flat_map(|(pointer, words)| pointer.load(mask, words)).collect();
        }
        let zeros = || words.iter().map(|word| g.constant(word.ty, 0)).collect();
        let scalar = |place: Place<'g>, _: &[Val<'g>]| {
            let load = || words.iter().map(|word| place.address.load(word.ty, word.offset)).collect();
            g.usually(place.is_valid, load, zeros)
        };
        let by_lane = || self.each_lane(mask, span, &[], scalar);
        let scattered = || match self.root {
            Root::Buffer | Root::Own if self.base.is_uniform() => self.gather(words, zeros),
            _ => by_lane(),
        };
        match self.place(span) {
            Some(place) if self.is_uniform() => scalar(place, &[]),
            Some(Place { is_valid, address, lanes }) => {
                // Nothing vouches for the address of a lane that is not active.
                let is_valid = if self.root == Root::Raw { mask.all() } else { is_valid };
                let is_guessed = self.steps.iter().any(|step| step.index.as_affine().is_none());
                let otherwise = || if is_guessed { scattered() } else { by_lane() };
                g.usually(is_valid, || address.load_rows(words, &lanes), otherwise)
            }
            None => scattered(),
        }
    }

    /// A lane that is out of range reads the start of the memory, and then has zeros.
    fn gather(&self, words: &[Word], zeros: impl FnOnce() -> Words<'g>) -> Words<'g> {
        let g = self.base.gang;
        let (mut is_valid, mut offsets) = (g.bool(true), g.i32(self.offset as u32));
        for step in &self.steps {
            is_valid = is_valid & step.index.below(step.count);
            offsets = offsets + step.index * step.stride as i64;
        }
        let (mut data, mut has_room) = (self.base, g.bool(true));
        if self.root == Root::Buffer {
            let size = self.base.load(Scalar::I64, field::SIZE).with(Op::UMin, MAX_BUFFER_BYTES as i64);
            let (size, span) = (size.to(Scalar::I32), span_of(words) as i64);
            (data, has_room) = (self.base.load(Scalar::I64, field::DATA), size.at_least(span));
            is_valid = is_valid & (size - span).at_least(offsets);
        }
        let is_quad_uniform = self.operands().iter().all(|operand| operand.is_quad_uniform());
        let read = |offsets: Val<'g>| data.gather(words, offsets.quad_uniform_if(is_quad_uniform));
        let loaded = g.usually(
            has_room,
            || read(offsets.when(is_valid, 0)).iter().map(|word| word.when(is_valid, 0)).collect(),
            zeros,
        );
        loaded.into_iter().map(|word| word.quad_uniform_if(is_quad_uniform)).collect()
    }

    /// Of two lanes that store to one place, the higher wins.
    pub(super) fn store(&self, mask: Val<'g>, words: &[Word], mut values: &[Val<'g>]) {
        let (g, span) = (mask.gang, span_of(words));
        if self.root == Root::Interleaved {
            for (pointer, words) in self.runs(words) {
                pointer.store(mask, &words, values.split_off(..words.len()).unwrap_or_default());
            }
            return;
        }
        let scalar = |place: Place<'g>, values: &[Val<'g>]| {
            let store = || {
                words.iter().zip(values).for_each(|(word, &value)| place.address.store(word.offset, value));
                Vec::new()
            };
            g.usually(place.is_valid, store, Vec::new)
        };
        let by_lane = || self.each_lane(mask, span, values, scalar);
        match self.place(span) {
            Some(place) if self.is_uniform() && values.iter().all(|value| value.is_uniform()) => {
                scalar(place, values)
            }
            Some(Place { is_valid, address, lanes }) if !self.is_uniform() => {
                // In memory of its own, a gang can write back what its inactive lanes found.
                let is_apart = lanes.windows(2).all(|pair| pair[0] < pair[1]);
                let blends = self.root == Root::Own && is_apart && mask.as_constant().is_none();
                let store = || {
                    if !blends {
                        address.store_rows(words, &lanes, values);
                    }
                    for (&word, &value) in words.iter().zip(values).filter(|_| blends) {
                        address.store_lanes(
                            word.offset,
                            &lanes,
                            mask.select(value, address.load_lanes(word, &lanes)),
                        );
                    }
                    Vec::new()
                };
                g.usually(if blends { is_valid } else { is_valid & mask.all() }, store, by_lane)
            }
            _ => by_lane(),
        };
    }
}
