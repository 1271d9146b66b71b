//! Loads, stores and atomics at addresses that are known to be valid.

use cranelift_codegen::ir::{self, AtomicRmwOp, MemFlagsData, types};
use lanescope_ir::{AtomicOp, Op, Scalar};

use super::value::{Chunks, lanes_per_chunk, scalar_type, vector_type};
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

    fn transposed(&self, ty: ir::Type, [a, b, c, d]: [ir::Value; 4]) -> [ir::Value; 4] {
        let [low, high] = [[0, 4, 1, 5], [2, 6, 3, 7]]
            .map(|words| [[a, b], [c, d]].map(|pair| self.shuffle(ty, pair, words)));
        let [first, second] = [[0, 1, 4, 5], [2, 3, 6, 7]];
        [(low, first), (low, second), (high, first), (high, second)]
            .map(|(pair, words)| self.shuffle(ty, pair, words))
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
        let (g, address, vector) = (self.gang, self.scalar(), vector_type(held(ty)));
        let chunk = |lanes: &[i32]| match lanes {
            _ if is_packed(ty, lanes) => emit!(g, load(vector, FLAGS, address, offset + lanes[0])),
            [first, rest @ ..] if rest.iter().all(|at| at == first) => {
                emit!(g, splat(vector, g.load_scalar(ty, address, offset + first)))
            }
            _ => g.vector_of(held(ty), |n| g.load_scalar(ty, address, offset + lanes[n])),
        };
        from_held(ty, g.varying(held(ty), lanes.chunks(lanes_per_chunk(ty)).map(chunk)))
    }

    /// Stores every lane, from the lowest.
    pub(crate) fn store_lanes(self, offset: i32, lanes: &[i32], value: Val<'g>) {
        let (g, address, ty) = (self.gang, self.scalar(), value.ty());
        for (lanes, chunk) in lanes.chunks(lanes_per_chunk(ty)).zip(to_held(value).chunks()) {
            if is_packed(ty, lanes) {
                emit!(g, store(FLAGS, chunk, address, offset + lanes[0]));
                continue;
            }
            for (n, at) in (0u8..).zip(lanes) {
                g.store_scalar(ty, emit!(g, extractlane(chunk, n)), address, offset + at);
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
            let rows = |lanes: &[i32; 4]| {
                lanes.map(|at| emit!(g, load(vector_type(ty), FLAGS, address, offset + at)))
            };
            let chunks: Vec<_> =
                lanes.as_chunks().0.iter().map(|it| g.transposed(vector_type(ty), rows(it))).collect();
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
            for (chunk, lanes) in lanes.chunks(4).enumerate() {
                for (row, at) in g
                    .transposed(vector_type(ty), columns.each_ref().map(|it| it[chunk]))
                    .into_iter()
                    .zip(lanes)
                {
                    emit!(g, store(FLAGS, row, address, offset + at));
                }
            }
        }
    }

    /// Loads some words in each lane, at that lane's unsigned 32-bit offset.
    pub(crate) fn gather(self, words: &[Word], offsets: Val<'g>) -> Vec<Val<'g>> {
        let (g, base) = (self.gang, self.scalar());
        let mut results = vec![Chunks::new(); words.len()];
        for chunk in offsets.chunks() {
            let addresses = [0u8, 1, 2, 3].map(|n| {
                emit!(g, iadd(base, emit!(g, uextend(types::I64, emit!(g, extractlane(chunk, n))))))
            });
            for (words, results) in words.chunks(4).zip(results.chunks_mut(4)) {
                if let Some(Word { ty, offset }) = as_row(words) {
                    let rows =
                        addresses.map(|address| emit!(g, load(vector_type(ty), FLAGS, address, offset)));
                    let columns = g.transposed(vector_type(ty), rows);
                    results.iter_mut().zip(columns).for_each(|(result, column)| result.push(column));
                    continue;
                }
                for (&Word { ty, offset }, result) in words.iter().zip(results) {
                    let vector =
                        |lanes: &[ir::Value]| g.vector_of(held(ty), |n| g.load_scalar(ty, lanes[n], offset));
                    result.extend(addresses.chunks(lanes_per_chunk(ty)).map(vector));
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
