//! Loads, stores and atomics at addresses that are known to be valid.

use std::cell::LazyCell;

use cranelift_codegen::ir::{self, AtomicRmwOp, MemFlagsData, types};
use lanescope_ir::{AtomicOp, Op, Scalar};

use super::shuffle::quad_type;
use super::value::{Chunks, scalar_type};
use super::{Gang, Val};

pub(super) const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// One scalar of a value in memory.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub ty: Scalar,
    pub offset: i32,
}

/// In memory, where a boolean is a 32-bit integer.
pub(crate) fn bytes_of(ty: Scalar) -> i32 {
    if ty.is_bool() { 4 } else { i32::from(ty.bits / 8) }
}

fn held(ty: Scalar) -> Scalar {
    if ty.is_bool() { Scalar::I32 } else { ty }
}

fn to_held(value: Val<'_>) -> Val<'_> {
    if value.ty().is_bool() { value.gang.i32(1).when(value, 0) } else { value }
}

fn from_held(ty: Scalar, value: Val<'_>) -> Val<'_> {
    if ty.is_bool() { value.differs(0) } else { value }
}

/// Whether lanes at these offsets lie as they do in a vector.
fn is_packed(ty: Scalar, offsets: &[i32]) -> bool {
    bytes_of(ty) >= 4 && offsets.windows(2).all(|pair| pair[1] - pair[0] == bytes_of(ty))
}

/// The first of four words, if they lie as they would in one vector.
fn as_row(words: &[Word]) -> Option<Word> {
    let first = *words.first().filter(|first| words.len() == 4 && first.ty.bits == 32)?;
    (0..)
        .zip(words)
        .all(|(n, word)| word.ty == first.ty && word.offset == first.offset + 4 * n)
        .then_some(first)
}

impl Gang {
    fn load_scalar(&self, ty: Scalar, address: ir::Value, offset: i32) -> ir::Value {
        match ty.bits {
            8 => emit!(self, uload8(types::I32, FLAGS, address, offset)),
            16 => emit!(self, uload16(types::I32, FLAGS, address, offset)),
            _ => emit!(self, load(scalar_type(held(ty)), FLAGS, address, offset)),
        }
    }

    fn store_scalar(&self, ty: Scalar, value: ir::Value, address: ir::Value, offset: i32) {
        match ty.bits {
            8 => emit!(self, istore8(FLAGS, value, address, offset)),
            16 => emit!(self, istore16(FLAGS, value, address, offset)),
            _ => emit!(self, store(FLAGS, value, address, offset)),
        };
    }

    /// Loads four words for each lane of a vector, and gives a vector of each word.
    fn columns(&self, ty: Scalar, row: impl Fn(usize) -> (ir::Value, i32)) -> [ir::Value; 4] {
        let load = |(address, offset)| emit!(self, load(quad_type(ty), FLAGS, address, offset));
        self.transposed(ty, [0, 1, 2, 3].map(|n| self.of_quads(ty, |first| load(row(first + n)))))
    }

    /// Loads words of 32 bits once for each quad, at the offset that its lanes share.
    fn gather_by_quads(&self, base: ir::Value, words: &[Word], offsets: ir::Value) -> Vec<ir::Value> {
        let address = |first| {
            let offset = emit!(self, uextend(types::I64, emit!(self, extractlane(offsets, first as u8))));
            emit!(self, iadd(base, offset))
        };
        let addresses: Vec<_> = (0..self.words_per_chunk()).step_by(4).map(address).collect();
        let load = |words: &[Word]| match as_row(words) {
            Some(Word { ty, offset }) => {
                let rows = self.of_quads(ty, |first| {
                    emit!(self, load(quad_type(ty), FLAGS, addresses[first / 4], offset))
                });
                (0..4).map(|word| self.shuffle(ty, [rows; 2], |n| n / 4 * 4 + word)).collect()
            }
            None => Vec::from_iter(words.iter().map(|&Word { ty, offset }| {
                let scalar = |first: usize| self.load_scalar(ty, addresses[first / 4], offset);
                self.of_quads(ty, |first| emit!(self, splat(quad_type(ty), scalar(first))))
            })),
        };
        words.chunks(4).flat_map(load).collect()
    }

    /// The address of each lane of a vector of offsets.
    fn addresses(&self, base: ir::Value, offsets: ir::Value) -> Vec<ir::Value> {
        // Loads are cheaper than the shuffles that would take a wide vector apart.
        let room = self.features.has_wide_vectors.then(|| self.address_of(self.offsets).scalar());
        room.inspect(|&room| _ = emit!(self, store(FLAGS, offsets, room, 0)));
        let offset = |n: usize| match room {
            Some(room) => emit!(self, load(types::I32, FLAGS, room, 4 * n as i32)),
            None => emit!(self, extractlane(offsets, n as u8)),
        };
        (0..self.words_per_chunk())
            .map(|n| emit!(self, iadd(base, emit!(self, uextend(types::I64, offset(n))))))
            .collect()
    }

    pub(crate) fn fence(&self) {
        emit!(self, fence());
    }
}

/// These are of a uniform address.
impl<'g> Val<'g> {
    pub(crate) fn load(self, ty: Scalar, offset: i32) -> Val<'g> {
        from_held(ty, self.gang.uniform(held(ty), self.gang.load_scalar(ty, self.scalar(), offset)))
    }

    /// Stores a uniform value.
    pub(crate) fn store(self, offset: i32, value: Val<'g>) {
        self.gang.store_scalar(value.ty(), to_held(value).scalar(), self.scalar(), offset);
    }

    /// Loads a word in each lane, at that lane's offset.
    pub(crate) fn load_lanes(self, Word { ty, offset }: Word, lanes: &[i32]) -> Val<'g> {
        let (g, address, vector) = (self.gang, self.scalar(), self.gang.vector_type(held(ty)));
        let at_once = |vector, lanes: &[i32]| match lanes {
            _ if is_packed(ty, lanes) => Some(emit!(g, load(vector, FLAGS, address, offset + lanes[0]))),
            [first, rest @ ..] if rest.iter().all(|at| at == first) => {
                Some(emit!(g, splat(vector, g.load_scalar(ty, address, offset + first))))
            }
            _ => None,
        };
        let quad = |lanes: &[i32]| {
            let lanes = &lanes[..quad_type(ty).lane_count() as usize];
            at_once(quad_type(held(ty)), lanes)
                .unwrap_or_else(|| g.quad_of(held(ty), |n| g.load_scalar(ty, address, offset + lanes[n])))
        };
        let chunk = |lanes: &[i32]| {
            at_once(vector, lanes).unwrap_or_else(|| g.of_quads(held(ty), |first| quad(&lanes[first..])))
        };
        from_held(ty, g.varying(held(ty), lanes.chunks(g.lanes_per_chunk(ty)).map(chunk)))
    }

    /// Stores every lane, from the lowest.
    pub(crate) fn store_lanes(self, offset: i32, lanes: &[i32], value: Val<'g>) {
        let (g, address, ty) = (self.gang, self.scalar(), value.ty());
        for (lanes, chunk) in lanes.chunks(g.lanes_per_chunk(ty)).zip(to_held(value).chunks()) {
            if is_packed(ty, lanes) {
                emit!(g, store(FLAGS, chunk, address, offset + lanes[0]));
                continue;
            }
            for (lanes, quad) in
                lanes.chunks(quad_type(ty).lane_count() as usize).zip(g.quads(held(ty), chunk))
            {
                if is_packed(ty, lanes) {
                    emit!(g, store(FLAGS, quad, address, offset + lanes[0]));
                    continue;
                }
                for (n, at) in (0u8..).zip(lanes) {
                    g.store_scalar(ty, emit!(g, extractlane(quad, n)), address, offset + at);
                }
            }
        }
    }

    /// As [`Val::load_lanes`] for each word. Four that lie together are loaded at once.
    pub(crate) fn load_rows(self, words: &[Word], lanes: &[i32]) -> Vec<Val<'g>> {
        let (g, address) = (self.gang, self.scalar());
        let load = |words: &[Word]| -> Vec<_> {
            let Some(Word { ty, offset }) = as_row(words).filter(|_| lanes[0] != lanes[1]) else {
                return words.iter().map(|&word| self.load_lanes(word, lanes)).collect();
            };
            let columns = |lanes: &[i32]| g.columns(ty, |n| (address, offset + lanes[n]));
            let chunks: Vec<_> = lanes.chunks(g.words_per_chunk()).map(columns).collect();
            (0..4).map(|word| g.varying(ty, chunks.iter().map(|columns| columns[word]))).collect()
        };
        words.chunks(4).flat_map(load).collect()
    }

    /// As [`Val::store_lanes`] for each word. Four that lie together are stored at once, if no two lanes overlap.
    pub(crate) fn store_rows(self, words: &[Word], lanes: &[i32], values: &[Val<'g>]) {
        let (g, address, is_apart) =
            (self.gang, self.scalar(), lanes.windows(2).all(|pair| pair[1] - pair[0] >= 16));
        for (words, values) in words.chunks(4).zip(values.chunks(4)) {
            let Some(Word { ty, offset }) = as_row(words).filter(|_| is_apart) else {
                words
                    .iter()
                    .zip(values)
                    .for_each(|(word, &value)| self.store_lanes(word.offset, lanes, value));
                continue;
            };
            let columns = [0, 1, 2, 3].map(|word| values[word].cast(ty).chunks());
            for (chunk, lanes) in lanes.chunks(g.words_per_chunk()).enumerate() {
                let rows =
                    g.transposed(ty, columns.each_ref().map(|it| it[chunk])).map(|row| g.quads(ty, row));
                for (n, at) in lanes.iter().enumerate() {
                    emit!(g, store(FLAGS, rows[n % 4][n / 4], address, offset + at));
                }
            }
        }
    }

    /// Loads some words in each lane, at that lane's offset, which is below 2^31.
    pub(crate) fn gather(self, words: &[Word], offsets: Val<'g>) -> Vec<Val<'g>> {
        let (g, base) = (self.gang, self.scalar());
        let mut results = vec![Chunks::new(); words.len()];
        for chunk in offsets.chunks() {
            if offsets.is_quad_uniform() && words.iter().all(|word| bytes_of(word.ty) == 4) {
                let loaded = g.gather_by_quads(base, words, chunk);
                results.iter_mut().zip(loaded).for_each(|(result, vector)| result.push(vector));
                continue;
            }
            let addresses = LazyCell::new(|| g.addresses(base, chunk));
            for (words, results) in words.chunks(4).zip(results.chunks_mut(4)) {
                if let Some(Word { ty, offset }) = as_row(words) {
                    let columns = g.columns(ty, |n| (addresses[n], offset));
                    results.iter_mut().zip(columns).for_each(|(result, column)| result.push(column));
                    continue;
                }
                for (&Word { ty, offset }, result) in words.iter().zip(results) {
                    if g.features.has_wide_vectors && bytes_of(ty) == 4 {
                        result.push(emit!(
                            g,
                            load(g.vector_type(ty), FLAGS, emit!(g, iadd(base, chunk)), offset)
                        ));
                        continue;
                    }
                    let vector =
                        |lanes: &[ir::Value]| g.vector_of(held(ty), |n| g.load_scalar(ty, lanes[n], offset));
                    result.extend(addresses.chunks(g.lanes_per_chunk(ty)).map(vector));
                }
            }
        }
        words
            .iter()
            .zip(results)
            .map(|(word, chunks)| from_held(word.ty, g.varying(held(word.ty), chunks)))
            .collect()
    }

    /// With uniform operands. Gives what was there before.
    pub(crate) fn atomic(
        self,
        op: AtomicOp,
        ty: Scalar,
        operands: &[Val<'g>],
        is_contended: bool,
    ) -> Val<'g> {
        let g = self.gang;
        let updated = |old: Val<'g>| match op {
            AtomicOp::Load => old,
            AtomicOp::Store | AtomicOp::Exchange => operands[0],
            AtomicOp::CompareExchange => operands[1].when(old.to_bits().equals(operands[0].to_bits()), old),
            AtomicOp::Update(op) => old.with(op, operands[0]),
        };
        if !is_contended {
            let old = self.load(ty, 0);
            self.store(0, updated(old));
            return old;
        }
        let (bits, address) = (Scalar::int(ty.bits), self.scalar());
        let unit = ir::Type::int(ty.bits.into()).expect("an atomic has whole bytes");
        let give = |value: Val<'g>| {
            let value = value.to_bits().scalar();
            if ty.bits < 32 { emit!(g, ireduce(unit, value)) } else { value }
        };
        let take =
            |value| g.uniform(bits, if ty.bits < 32 { emit!(g, uextend(types::I32, value)) } else { value });
        let direct = match op {
            AtomicOp::Load => return take(emit!(g, atomic_load(unit, FLAGS, address))).cast(ty),
            AtomicOp::Store | AtomicOp::Exchange => Some(AtomicRmwOp::Xchg),
            AtomicOp::Update(Op::IAdd) => Some(AtomicRmwOp::Add),
            _ => None,
        };
        if let Some(direct) = direct {
            return take(emit!(g, atomic_rmw(unit, FLAGS, direct, address, give(operands[0])))).cast(ty);
        }
        let mut result = self.load(bits, 0);
        g.repeat([result], |[expected]| {
            let (old, new) = (give(expected), give(updated(expected.cast(ty))));
            result = take(emit!(g, atomic_cas(FLAGS, address, old, new)));
            (result.differs(expected), [result])
        });
        result.cast(ty)
    }
}
