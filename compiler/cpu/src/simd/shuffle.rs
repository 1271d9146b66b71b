//! Rearranging the 32-bit words of vectors. A *quad* is 128 bits: a whole vector, or half of a wide one.

use cranelift_codegen::ir::{self, types};
use lanescope_ir::Scalar;

use super::Gang;
use super::value::{Chunks, lane_type};

const QUAD_BYTES: usize = 16;

pub(super) fn quad_type(ty: Scalar) -> ir::Type {
    lane_type(ty).by(QUAD_BYTES as u32 / lane_type(ty).bytes()).expect("Cranelift has such a type")
}

impl Gang {
    pub(super) fn words_per_chunk(&self) -> usize {
        self.chunk_bytes() / 4
    }

    /// Gives the result of an instruction the type that it has with wide vectors, where Cranelift's is fixed.
    pub(super) fn retyped(&self, ty: Scalar, result: ir::Value) -> ir::Value {
        match self.features.has_wide_vectors {
            true => self.func.borrow_mut().dfg.replace_result(result, self.vector_type(ty)),
            false => self.recast(self.vector_type(ty), result),
        }
    }

    /// Picks each word from among those of two vectors, end to end.
    pub(super) fn shuffle(
        &self,
        ty: Scalar,
        pair: [ir::Value; 2],
        pick: impl Fn(usize) -> usize,
    ) -> ir::Value {
        let words = (0..self.words_per_chunk()).map(pick);
        let (picks, [a, b]) = match self.features.has_wide_vectors {
            true => (words.map(|word| word as u8).collect(), pair),
            false => (
                words.flat_map(|word| (0..4).map(move |byte| (word * 4 + byte) as u8)).collect(),
                pair.map(|vector| self.recast(types::I8X16, vector)),
            ),
        };
        let picks = self.func.borrow_mut().dfg.immediates.push(picks);
        self.retyped(ty, emit!(self, shuffle(a, b, picks)))
    }

    /// The low 32 bits of each 64-bit lane.
    pub(super) fn low_halves(&self, wide: &[ir::Value]) -> Chunks {
        wide.as_chunks().0.iter().map(|&pair| self.shuffle(Scalar::I32, pair, |word| 2 * word)).collect()
    }

    /// Has the high half of a vector in both halves.
    pub(super) fn high_half(&self, ty: Scalar, vector: ir::Value) -> ir::Value {
        let half = self.words_per_chunk() / 2;
        self.shuffle(ty, [vector; 2], |word| half + word % half)
    }

    /// `quad` is given the number of its first lane.
    pub(super) fn of_quads(&self, ty: Scalar, mut quad: impl FnMut(usize) -> ir::Value) -> ir::Value {
        let low = quad(0);
        if !self.features.has_wide_vectors {
            return low;
        }
        self.retyped(ty, emit!(self, iconcat(low, quad(self.lanes_per_chunk(ty) / 2))))
    }

    pub(super) fn quads(&self, ty: Scalar, vector: ir::Value) -> Chunks {
        if !self.features.has_wide_vectors {
            return Chunks::from_slice(&[vector]);
        }
        [vector, self.high_half(ty, vector)]
            .map(|half| emit!(self, ireduce(quad_type(ty), half)))
            .into_iter()
            .collect()
    }

    pub(super) fn quad_of(&self, ty: Scalar, mut lane: impl FnMut(usize) -> ir::Value) -> ir::Value {
        let first = emit!(self, scalar_to_vector(quad_type(ty), lane(0)));
        (1..quad_type(ty).lane_count() as u8)
            .fold(first, |quad, n| emit!(self, insertlane(quad, lane(n.into()), n)))
    }

    pub(super) fn vector_of(&self, ty: Scalar, mut lane: impl FnMut(usize) -> ir::Value) -> ir::Value {
        self.of_quads(ty, |first| self.quad_of(ty, |n| lane(first + n)))
    }

    /// Four quads are a matrix, and this transposes each that four vectors have.
    pub(super) fn transposed(&self, ty: Scalar, [a, b, c, d]: [ir::Value; 4]) -> [ir::Value; 4] {
        let in_quads = |pair, picks: [usize; 4]| {
            self.shuffle(ty, pair, |n| {
                picks[n % 4] / 4 * self.words_per_chunk() + n / 4 * 4 + picks[n % 4] % 4
            })
        };
        let [low, high] =
            [[0, 4, 1, 5], [2, 6, 3, 7]].map(|picks| [[a, b], [c, d]].map(|pair| in_quads(pair, picks)));
        let [first, second] = [[0, 1, 4, 5], [2, 3, 6, 7]];
        [(low, first), (low, second), (high, first), (high, second)]
            .map(|(pair, picks)| in_quads(pair, picks))
    }
}
