//! Across lanes: votes, permutations, and code that takes one lane at a time.

use cranelift_codegen::ir::{self, types};
use lanescope_ir::{Op, Scalar};
use smallvec::SmallVec;

use super::memory::FLAGS;
use super::value::{Chunks, lane_type, scalar_type};
use super::{Gang, Val};

/// The bytes of a lane in a vector.
fn lane_bytes(ty: Scalar) -> usize {
    lane_type(ty).bytes() as usize
}

impl Gang {
    /// Computes each lane in scalar registers, without branches. No value is a boolean.
    pub(super) fn map_lanes<'g>(
        &'g self,
        args: &[Val<'g>],
        compute: impl Fn(&[Val<'g>]) -> Val<'g>,
    ) -> Val<'g> {
        let spread =
            |&arg: &Val<'g>| if arg.is_uniform() { arg } else { self.varying(arg.ty(), arg.chunks()) };
        let args: SmallVec<[_; 3]> = args.iter().map(spread).collect();
        let of_lane = |lane| compute(&args.iter().map(|arg| arg.lane(lane)).collect::<SmallVec<[_; 3]>>());
        let first = of_lane(0);
        let (ty, count) = (first.ty(), self.lanes_per_chunk(first.ty()));
        let lane = |n| if n == 0 { first } else { of_lane(n) }.scalar();
        self.varying(ty, (0..self.width).step_by(count).map(|at| self.vector_of(ty, |n| lane(at + n))))
    }

    /// Room for a value in the spill slot, after the `used` bytes.
    fn spill_room(&self, used: &mut usize, bytes: usize) -> i32 {
        let at = *used;
        *used += bytes;
        let size = &mut self.func.borrow_mut().sized_stack_slots[self.spill].size;
        *size = (*size).max(*used as u32);
        at as i32
    }

    fn spill_vectors(&self, value: Val<'_>, used: &mut usize) -> i32 {
        let at = self.spill_room(used, self.width * lane_bytes(value.ty()));
        for (at, chunk) in (at..).step_by(self.chunk_bytes()).zip(value.chunks()) {
            emit!(self, store(FLAGS, chunk, self.address_of(self.spill).scalar(), at));
        }
        at
    }

    fn spilled_lane(&self, ty: Scalar, lane: Val<'_>) -> ir::Value {
        (self.address_of(self.spill) + lane.to(Scalar::I64) * lane_bytes(ty) as i64).scalar()
    }

    fn reload_lane(&self, ty: Scalar, at: i32, lane: Val<'_>) -> Val<'_> {
        let held = if ty.is_bool() { Scalar::I32 } else { ty };
        let value =
            self.uniform(held, emit!(self, load(scalar_type(held), FLAGS, self.spilled_lane(ty, lane), at)));
        if ty.is_bool() { value.differs(0) } else { value }
    }

    /// Runs `body` for each lane of a mask, which has at least one, from the lowest. It gets that
    /// lane's inputs as uniform values. In the other lanes its results are arbitrary.
    pub(crate) fn each_lane<'g>(
        &'g self,
        mask: Val<'g>,
        inputs: &[Val<'g>],
        body: impl FnOnce(&[Val<'g>]) -> Vec<Val<'g>>,
    ) -> Vec<Val<'g>> {
        let (mut used, mut outputs) = (0, Vec::new());
        let spill = |&input: &Val<'g>| input.as_linear().ok_or_else(|| self.spill_vectors(input, &mut used));
        let sources: Vec<_> = inputs.iter().map(spill).collect();
        self.repeat([mask.ballot()], |[left]| {
            let lane = self.native(Op::FindLsb, &[left]);
            let of_lane = |(input, source): (&Val<'g>, &Result<(Val<'g>, i64), i32>)| match *source {
                Ok((first, 0)) => first,
                Ok((first, step)) => (first + lane.to(first.ty()) * step).at_most(input.bound()),
                Err(at) => self.reload_lane(input.ty(), at, lane).at_most(input.bound()),
            };
            for output in body(&inputs.iter().zip(&sources).map(of_lane).collect::<Vec<_>>()) {
                let (ty, at) =
                    (output.ty(), self.spill_room(&mut used, self.width * lane_bytes(output.ty())));
                let held = if ty.is_bool() { self.i32(u32::MAX).when(output, 0) } else { output };
                emit!(self, store(FLAGS, held.scalar(), self.spilled_lane(ty, lane), at));
                outputs.push((ty, at));
            }
            let left = left & (left - 1);
            (left.differs(0), [left])
        });
        let collect = |(ty, at): (Scalar, i32)| {
            let chunk =
                |at| emit!(self, load(self.vector_type(ty), FLAGS, self.address_of(self.spill).scalar(), at));
            self.varying(
                ty,
                (at..).step_by(self.chunk_bytes()).take(self.width / self.lanes_per_chunk(ty)).map(chunk),
            )
        };
        outputs.into_iter().map(collect).collect()
    }

    /// As [`Gang::each_lane`], for a body without effects: if the inputs are uniform, it runs once.
    pub(crate) fn for_lanes<'g>(
        &'g self,
        mask: Val<'g>,
        inputs: &[Val<'g>],
        body: impl FnOnce(&[Val<'g>]) -> Vec<Val<'g>>,
    ) -> Vec<Val<'g>> {
        if inputs.iter().all(|input| input.is_uniform()) {
            body(inputs)
        } else {
            self.each_lane(mask, inputs, body)
        }
    }
}

impl<'g> Val<'g> {
    /// Lane 0's value, if each lane adds the same to the one before.
    fn as_linear(self) -> Option<(Val<'g>, i64)> {
        let (first, Some(steps)) = self.as_affine()? else { return Some((self, 0)) };
        steps.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == steps[1]).then(|| (first, steps[1]))
    }

    pub(crate) fn any(self) -> Val<'g> {
        self.vote(true)
    }

    pub(crate) fn all(self) -> Val<'g> {
        self.vote(false)
    }

    fn vote(self, is_any: bool) -> Val<'g> {
        let g = self.gang;
        if self.is_uniform() {
            return self;
        }
        let join = |a, b| if is_any { emit!(g, bor(a, b)) } else { emit!(g, band(a, b)) };
        let joined = self.chunks().into_iter().reduce(join).expect("a gang has lanes");
        if g.features.is_x86 {
            let signs = g.uniform(Scalar::I32, emit!(g, vhigh_bits(types::I32, joined)));
            return if is_any { signs.differs(0) } else { signs.equals((1 << g.words_per_chunk()) - 1) };
        }
        g.uniform(
            Scalar::BOOL,
            if is_any { emit!(g, vany_true(joined)) } else { emit!(g, vall_true(joined)) },
        )
    }

    /// A uniform 64-bit word with a bit for each lane where a boolean holds.
    pub(crate) fn ballot(self) -> Val<'g> {
        let g = self.gang;
        if self.is_uniform() {
            return g.i64(u64::MAX >> (64 - g.width)).when(self, 0);
        }
        let signs = |chunk| g.uniform(Scalar::I64, emit!(g, vhigh_bits(types::I64, chunk)));
        (0..)
            .zip(self.chunks())
            .fold(g.i64(0), |word, (n, chunk)| word | (signs(chunk) << (g.words_per_chunk() as i64 * n)))
    }

    pub(crate) fn lane(self, lane: usize) -> Val<'g> {
        let (g, ty) = (self.gang, self.ty());
        if let Some((base, steps)) = self.as_affine() {
            return steps.map_or(base, |steps| base + steps[lane]);
        }
        let count = g.lanes_per_chunk(ty);
        let value = emit!(g, extractlane(self.chunks()[lane / count], (lane % count) as u8));
        if ty.is_bool() { g.uniform(Scalar::I32, value).differs(0) } else { g.uniform(ty, value) }
    }

    /// Gives each lane the value of the one that an index names, modulo the width.
    pub(crate) fn read_lane(self, index: Val<'g>) -> Val<'g> {
        let (g, ty) = (self.gang, self.ty());
        let known = index.as_affine().and_then(|(base, steps)| Some((base.as_constant()? as usize, steps)));
        match known {
            _ if self.is_uniform() => self,
            Some((lane, None)) => self.lane(lane % g.width),
            Some((base, Some(steps))) => {
                self.permute(|lane| base.wrapping_add(steps[lane] as usize) % g.width)
            }
            None if ty.is_bool() => self.cast(Scalar::I32).read_lane(index).differs(0),
            None if g.features.has_wide_vectors
                && g.lanes_per_chunk(ty) == g.width
                && !index.is_uniform() =>
            {
                let picks = index.to(Scalar::I32).chunks()[0];
                g.varying(ty, [g.retyped(ty, emit!(g, swizzle(self.chunks()[0], picks)))])
            }
            None => {
                let (at, index) = (g.spill_vectors(self, &mut 0), index & (g.width as i64 - 1));
                let read = |lane: &[Val<'g>]| g.reload_lane(ty, at, lane[0]);
                if index.is_uniform() { read(&[index]) } else { g.map_lanes(&[index], read) }
            }
        }
    }

    /// Gives each lane the value of a known one.
    pub(crate) fn permute(self, source: impl Fn(usize) -> usize) -> Val<'g> {
        let (g, ty) = (self.gang, self.ty());
        if self.is_uniform() {
            return self;
        }
        let (chunks, count): (Chunks, _) = (self.chunks(), g.lanes_per_chunk(ty));
        let (words, lane_words) = (g.words_per_chunk(), lane_bytes(ty) / 4);
        let chunk = |first: usize| {
            // The chunk and the lane in it, for each lane of the result.
            let pick = |n| (chunks[source(first + n) / count], source(first + n) % count);
            let picks: SmallVec<[_; 8]> = (0..count).map(pick).collect();
            let one = picks[0].0;
            let other = picks.iter().map(|pick| pick.0).find(|&chunk| chunk != one).unwrap_or(one);
            if picks.iter().any(|pick| pick.0 != one && pick.0 != other) {
                return g.vector_of(ty, |n| emit!(g, extractlane(picks[n].0, picks[n].1 as u8)));
            }
            let pick_word = |word: usize| {
                let (chunk, lane) = picks[word / lane_words];
                usize::from(chunk != one) * words + lane * lane_words + word % lane_words
            };
            if (0..words).all(|word| pick_word(word) == word) {
                one
            } else {
                g.shuffle(ty, [one, other], pick_word)
            }
        };
        let is_quad_uniform = (0..g.width).all(|lane| source(lane) == source(lane & !3));
        g.varying(ty, (0..g.width).step_by(count).map(chunk)).quad_uniform_if(is_quad_uniform)
    }

    /// A boolean that is known for each lane.
    pub(crate) fn lanes_where(g: &'g Gang, holds: impl Fn(usize) -> bool) -> Val<'g> {
        let chunk = |first| g.vector_constant(Scalar::BOOL, |n| u64::from(holds(first + n)).wrapping_neg());
        g.varying(Scalar::BOOL, (0..g.width).step_by(g.words_per_chunk()).map(chunk))
    }
}
