//! The texture and image functions. There are thousands of overloads, so each function has a form,
//! and the form with the image's type gives the parameters.

use bitflags::bitflags;
use lanescope_ir::{AtomicOp, Dim, ImageOperands, ImageType, Length, Op, Scalar, Stage, Type};
use smallvec::{SmallVec, smallvec};

use super::memory::{HALF_VECTORS, SCOPED};
use super::overload::{Overload, Param, Passing};
use crate::dialect::Dialect;
use crate::emit::builtins::{Lowering, Update};
use crate::emit::textures::{ImageAccess, Role};
use crate::extension::Extension::*;
use crate::gate::{Gate, NEVER, Stages, since, with};
use crate::syntax::keywords::Words;

pub(super) struct Form {
    pub kind: Kind,
    pub extras: Extras,
    pub gate: Gate,
}

pub(super) enum Kind {
    Sample,
    /// Sampling by a name that says the sampler's type.
    Old(Dim),
    Gather,
    Fetch,
    /// The size, levels, samples or level of detail of a texture.
    Query(Op),
    /// A load, a store or a query of a storage image.
    Storage(Op),
    /// With the dialects that have it for floats.
    Atomic(Lowering, Gate),
    Subpass,
}

bitflags! {
    #[derive(Clone, Copy)]
    pub(super) struct Extras: u16 {
        const PROJ = 1 << 0;
        const LOD = 1 << 1;
        const GRAD = 1 << 2;
        const OFFSET = 1 << 3;
        const OFFSETS = 1 << 4;
        const CLAMP = 1 << 5;
        const SPARSE = 1 << 6;
        const ARRAY = 1 << 7;
        const SHADOW = 1 << 8;
    }
}

pub(super) const SHADER_5: Gate = since(400, 320).or(&[ARB_gpu_shader5, EXT_gpu_shader5]);
const SHADOW_LOD: Gate = with(&[EXT_texture_shadow_lod]);
pub(super) const GATHER_LOD: Gate = with(&[AMD_texture_gather_bias_lod]);
const SAMPLERLESS: Gate = with(&[EXT_samplerless_texture_functions]);

/// An overload in the making.
#[derive(Clone)]
struct Draft {
    params: SmallVec<[Param; 4]>,
    access: ImageAccess,
    result: Type,
    gate: Gate,
}

impl Draft {
    fn push(&mut self, role: Role, ty: Type, passing: Passing) {
        self.params.push(Param::new(ty, passing));
        self.access.roles.push(role);
    }

    fn optional(&mut self, operand: ImageOperands, ty: Type) {
        self.push(Role::Optional(operand), ty, Passing::In);
    }

    /// Turns the result into an `out` parameter, and gives the residency code instead.
    fn make_sparse(&mut self) {
        let texel = std::mem::replace(&mut self.result, Type::S32);
        self.push(Role::SparseTexel, texel, Passing::Out);
    }

    fn finish(self) -> Overload {
        Overload {
            params: self.params,
            result: self.result,
            lowering: Lowering::Image(self.access),
            gate: self.gate,
        }
    }
}

fn floats(count: u8) -> Type {
    Type::vector(Scalar::F32, count)
}

fn ints(count: u8) -> Type {
    Type::vector(Scalar::S32, count)
}

/// With the layer.
fn coordinates(image: ImageType) -> u8 {
    image.dim.coordinates() + u8::from(image.arrayed)
}

fn offset_passing(dialect: &Dialect) -> Passing {
    if dialect.has(EXT_texture_offset_non_const) { Passing::In } else { Passing::Constant }
}

fn has_levels(image: ImageType) -> bool {
    !matches!(image.dim, Dim::Rect | Dim::Buffer) && !image.multisampled && !image.storage
}

impl Form {
    pub(super) fn overloads(&self, ty: &Type, dialect: &Dialect) -> Vec<Overload> {
        let Some(image) = ty.as_image() else { return Vec::new() };
        let has_sampler = matches!(ty, Type::SampledImage(_));
        let is_filtered = has_sampler && image.dim != Dim::Buffer && !image.multisampled;
        let is_storage = image.storage && image.dim != Dim::Subpass;
        let draft = |op: Op| Draft {
            params: smallvec![Param { ty: ty.clone(), passing: Passing::In, words: memory_words(op) }],
            access: ImageAccess {
                op,
                roles: SmallVec::new(),
                is_projective: self.has(Extras::PROJ),
                reads_base_level: false,
            },
            result: Type::Vector(image.scalar, 4),
            gate: if has_sampler || image.storage || image.dim == Dim::Buffer {
                self.gate
            } else {
                SAMPLERLESS
            },
        };
        let drafts = match self.kind {
            _ if !self.fits(image) => Vec::new(),
            Kind::Sample if is_filtered => self.sample(draft(Op::TexSample), image, dialect),
            Kind::Old(dim) if is_filtered && self.is_named_for(image, dim) => {
                self.old(draft(Op::TexSample), image, dialect)
            }
            Kind::Gather if is_filtered => self.gather(draft(Op::TexGather), image, dialect),
            Kind::Fetch if !image.storage && !image.depth && image.dim != Dim::Cube => {
                vec![self.fetch(draft(Op::TexFetch), image, dialect)]
            }
            Kind::Query(op) if !image.storage && (has_sampler || op != Op::TexQueryLod) => {
                Vec::from_iter(query(draft(op), image))
            }
            Kind::Storage(op @ (Op::ImageLoad | Op::ImageStore)) if is_storage => {
                vec![self.load_or_store(draft(op), image)]
            }
            Kind::Storage(op) if is_storage => Vec::from_iter(query(draft(op), image)),
            Kind::Subpass if image.dim == Dim::Subpass => {
                vec![self.load_or_store(draft(Op::ImageLoad), image)]
            }
            Kind::Atomic(ref lowering, for_floats) if is_storage => {
                return self.atomic(draft(Op::Atomic), image, lowering, for_floats);
            }
            _ => Vec::new(),
        };
        drafts.into_iter().map(Draft::finish).collect()
    }

    fn has(&self, extras: Extras) -> bool {
        self.extras.intersects(extras)
    }

    fn fits(&self, image: ImageType) -> bool {
        let is_cube = image.dim == Dim::Cube;
        let rules = [
            (Extras::PROJ, !is_cube && !image.arrayed),
            (Extras::LOD, has_levels(ImageType { storage: false, ..image })),
            (Extras::GRAD, !(image.depth && coordinates(image) > 3)),
            (Extras::OFFSET | Extras::OFFSETS, !is_cube && image.dim != Dim::Buffer && !image.multisampled),
            (Extras::CLAMP, has_levels(image)),
            (Extras::SPARSE, !matches!(image.dim, Dim::D1 | Dim::Buffer)),
        ];
        rules.iter().all(|&(extras, holds)| holds || !self.has(extras))
    }

    fn sample(&self, mut draft: Draft, image: ImageType, dialect: &Dialect) -> Vec<Draft> {
        let (needed, axes) = (coordinates(image), image.dim.coordinates());
        let sizes: &[u8] = match (self.has(Extras::PROJ), image.depth) {
            (false, false) => &[needed],
            (false, true) => &[(needed + 1).clamp(3, 4)],
            (true, false) if needed < 3 => &[needed + 1, 4],
            (true, _) => &[4],
        };
        let is_implicit = !self.has(Extras::LOD | Extras::GRAD);
        draft.access.reads_base_level = is_implicit && dialect.stage != Stage::Fragment;
        draft.push(Role::Coordinate, Type::Void, Passing::In);
        if image.depth {
            draft.result = Type::F32;
        }
        if image.depth && needed == 4 {
            draft.optional(ImageOperands::COMPARE, Type::F32);
        }
        if self.has(Extras::LOD) {
            draft.optional(ImageOperands::LOD, Type::F32);
        }
        let is_wide_shadow = image.depth && needed > 2;
        let is_plain_offset = self.has(Extras::OFFSET) && !self.has(Extras::GRAD);
        if is_wide_shadow && (self.has(Extras::LOD) || is_plain_offset && dialect.is_es()) {
            draft.gate = SHADOW_LOD;
        }
        if self.has(Extras::GRAD) {
            draft.optional(ImageOperands::GRADIENTS, floats(axes));
            draft.optional(ImageOperands::GRADIENTS, floats(axes));
        }
        if self.has(Extras::OFFSET) {
            draft.push(Role::Optional(ImageOperands::OFFSET), ints(axes), offset_passing(dialect));
        }
        if self.has(Extras::CLAMP) {
            draft.optional(ImageOperands::MIN_LOD, Type::F32);
            draft.gate = if is_implicit { draft.gate.where_derivatives_are() } else { draft.gate };
        }
        if self.has(Extras::SPARSE) {
            draft.make_sparse();
        }
        let takes_bias = is_implicit && has_levels(image);
        let bias_gate = if is_wide_shadow && image.arrayed { SHADOW_LOD } else { draft.gate };
        let mut drafts = Vec::new();
        for &size in sizes {
            draft.params[1].ty = floats(size);
            drafts.push(draft.clone());
            if takes_bias {
                let mut biased = Draft { gate: bias_gate.where_derivatives_are(), ..draft.clone() };
                biased.optional(ImageOperands::BIAS, Type::F32);
                drafts.push(biased);
            }
        }
        drafts
    }

    fn is_named_for(&self, image: ImageType, dim: Dim) -> bool {
        (image.dim, image.scalar, image.arrayed, image.depth)
            == (dim, Scalar::F32, self.has(Extras::ARRAY), self.has(Extras::SHADOW))
    }

    fn old(&self, mut draft: Draft, image: ImageType, dialect: &Dialect) -> Vec<Draft> {
        if self.has(Extras::LOD)
            && dialect.stage == Stage::Fragment
            && draft.gate.is_open(&dialect.without_extensions())
        {
            draft.gate = since(130, NEVER).or(&[ARB_shader_texture_lod]);
        }
        // Even a comparison gives four components.
        let drafts = self.sample(draft, image, dialect).into_iter();
        drafts.map(|draft| Draft { result: floats(4), ..draft }).collect()
    }

    fn gather(&self, mut draft: Draft, image: ImageType, dialect: &Dialect) -> Vec<Draft> {
        if !matches!(image.dim, Dim::D2 | Dim::Cube | Dim::Rect) {
            return Vec::new();
        }
        draft.push(Role::Coordinate, floats(coordinates(image)), Passing::In);
        if image.depth {
            draft.optional(ImageOperands::COMPARE, Type::F32);
        } else if self.has(Extras::LOD) {
            draft.optional(ImageOperands::LOD, Type::F32);
        }
        if self.has(Extras::OFFSET) {
            let passing = if SHADER_5.is_open(dialect) { Passing::In } else { Passing::Constant };
            draft.push(Role::Optional(ImageOperands::OFFSET), ints(2), passing);
        }
        if self.has(Extras::OFFSETS) {
            draft.push(
                Role::Optional(ImageOperands::OFFSETS),
                Type::array(ints(2), Length::Fixed(4)),
                Passing::Constant,
            );
        }
        if self.has(Extras::SPARSE) {
            draft.make_sparse();
        }
        if image.depth {
            return vec![draft];
        }
        let mut with_component = draft.clone();
        with_component.push(Role::Optional(ImageOperands::COMPONENT), Type::S32, Passing::Constant);
        let mut biased = Draft { gate: GATHER_LOD.only(Stages::FRAGMENT), ..with_component.clone() };
        biased.optional(ImageOperands::BIAS, Type::F32);
        [draft, with_component].into_iter().chain((!self.has(Extras::LOD)).then_some(biased)).collect()
    }

    fn atomic(&self, draft: Draft, image: ImageType, lowering: &Lowering, for_floats: Gate) -> Vec<Overload> {
        let &Lowering::Atomic(update, _) = lowering else { return Vec::new() };
        let (texel, mut params) = (Type::Scalar(image.scalar), self.load_or_store(draft, image).params);
        params[0].passing = Passing::Atomic;
        params[0].words |= match update {
            Update::Other(AtomicOp::Load) => Words::READONLY,
            Update::Other(AtomicOp::Store) => Words::WRITEONLY,
            _ => Words::empty(),
        };
        params.extend(std::iter::repeat_n(Param::new(texel.clone(), Passing::In), update.value_count()));
        let result = if update == Update::Other(AtomicOp::Store) { Type::Void } else { texel };
        let overload = |gate: Gate, constants: usize| Overload {
            params: params
                .iter()
                .cloned()
                .chain(vec![Param::new(Type::S32, Passing::Constant); constants])
                .collect(),
            result: result.clone(),
            lowering: lowering.clone(),
            gate: if image.scalar.is_float() { for_floats } else { gate },
        };
        let scoped = overload(SCOPED, if update.value_count() == 2 { 5 } else { 3 });
        if self.gate == SCOPED {
            return vec![scoped];
        }
        let of_halves = [2, 4].map(|count| {
            let mut plain = Overload {
                gate: HALF_VECTORS,
                result: Type::Vector(Scalar::F16, count),
                ..overload(self.gate, 0)
            };
            plain.params.last_mut().into_iter().for_each(|value| value.ty = plain.result.clone());
            plain
        });
        let takes_halves = image.scalar.is_float() && for_floats != with(&[]);
        [overload(self.gate, 0), scoped]
            .into_iter()
            .chain(of_halves.into_iter().filter(|_| takes_halves))
            .collect()
    }

    fn fetch(&self, mut draft: Draft, image: ImageType, dialect: &Dialect) -> Draft {
        draft.push(Role::Coordinate, ints(coordinates(image)), Passing::In);
        if image.multisampled {
            draft.optional(ImageOperands::SAMPLE, Type::S32);
        } else if has_levels(image) {
            draft.optional(ImageOperands::LOD, Type::S32);
        }
        if self.has(Extras::OFFSET) {
            draft.push(
                Role::Optional(ImageOperands::OFFSET),
                ints(image.dim.coordinates()),
                offset_passing(dialect),
            );
        }
        if self.has(Extras::SPARSE) {
            draft.make_sparse();
        }
        draft
    }

    fn load_or_store(&self, mut draft: Draft, image: ImageType) -> Draft {
        if image.dim != Dim::Subpass {
            // The faces of a cube are layers.
            draft.push(Role::Coordinate, ints(coordinates(image).min(3)), Passing::In);
        }
        if image.multisampled {
            draft.optional(ImageOperands::SAMPLE, Type::S32);
        }
        if self.has(Extras::LOD) {
            draft.optional(ImageOperands::LOD, Type::S32);
        }
        if draft.access.op == Op::ImageStore {
            let texel = std::mem::replace(&mut draft.result, Type::Void);
            draft.push(Role::Texel, texel, Passing::In);
        }
        if self.has(Extras::SPARSE) {
            draft.make_sparse();
        }
        draft
    }
}

fn query(mut draft: Draft, image: ImageType) -> Option<Draft> {
    draft.result = match draft.access.op {
        Op::ImageSize if has_levels(image) => {
            draft.optional(ImageOperands::LOD, Type::S32);
            ints(image.size_components())
        }
        Op::ImageSize => ints(image.size_components()),
        Op::ImageLevels if has_levels(image) => Type::S32,
        Op::ImageSamples if image.multisampled => Type::S32,
        Op::TexQueryLod if has_levels(image) => {
            draft.push(Role::Coordinate, floats(image.dim.coordinates()), Passing::In);
            floats(2)
        }
        _ => return None,
    };
    Some(draft)
}

/// The memory qualifiers that an image may have and still be used so.
fn memory_words(op: Op) -> Words {
    Words::MEMORY
        - match op {
            Op::ImageLoad => Words::WRITEONLY,
            Op::ImageStore => Words::READONLY,
            Op::Atomic => Words::READONLY | Words::WRITEONLY,
            _ => Words::empty(),
        }
}
