//! The texture and image functions. There are thousands of overloads, so each function has a form,
//! and the form with the image's type gives the parameters.

use bitflags::bitflags;
use lanescope_ir::{Dim, ImageOperands, ImageType, Length, Op, Scalar, Stage, Type};
use smallvec::{SmallVec, smallvec};

use super::functions::{
    ATOMIC_ADD, ATOMIC_AND, ATOMIC_COMPARE, ATOMIC_EXCHANGE, ATOMIC_MAX, ATOMIC_MIN, ATOMIC_OR, ATOMIC_XOR,
};
use super::overload::{Overload, Param, Passing};
use super::{Function, Overloads};
use crate::dialect::Dialect;
use crate::emit::builtins::Lowering;
use crate::emit::textures::{ImageAccess, Role};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};
use crate::syntax::keywords::Words;

pub(super) struct Form {
    kind: Kind,
    extras: Extras,
    pub gate: Gate,
}

enum Kind {
    Sample,
    Gather,
    Fetch,
    /// The size, levels, samples or level of detail of a texture.
    Query(Op),
    /// A load, a store or a query of a storage image.
    Storage(Op),
    /// With its number of values, and the dialects that have it for floats.
    Atomic(Lowering, usize, Gate),
    Subpass,
}

bitflags! {
    #[derive(Clone, Copy)]
    struct Extras: u8 {
        const PROJ = 1 << 0;
        const LOD = 1 << 1;
        const GRAD = 1 << 2;
        const OFFSET = 1 << 3;
        const OFFSETS = 1 << 4;
        const CLAMP = 1 << 5;
        const SPARSE = 1 << 6;
    }
}

macro_rules! image_functions {
    ($($name:literal $description:literal $kind:expr, [$($extra:ident)*], $gate:expr;)*) => {
        pub(super) const NAMES: &[&str] = &[$($name,)*];

        pub(super) fn find(name: &str) -> Option<Function> {
            use Kind::*;
            match name {
                $($name => {
                    static FORM: Form = Form { kind: $kind, extras: Extras::empty()$(.union(Extras::$extra))*, gate: $gate };
                    Some(Function { description: $description, overloads: Overloads::OfImage(&FORM) })
                })*
                _ => None,
            }
        }
    };
}

const V130: Gate = since(130, 300);
const GATHER: Gate = since(400, 310).or(&[ARB_texture_gather, ARB_gpu_shader5]);
const SHADER_5: Gate = since(400, 320).or(&[ARB_gpu_shader5, EXT_gpu_shader5]);
const SAMPLES: Gate = since(450, NEVER).or(&[ARB_shader_texture_image_samples]);
const IMAGES: Gate = since(420, 310).or(&[ARB_shader_image_load_store]);
const IMAGE_ATOMICS: Gate = since(420, 320).or(&[ARB_shader_image_load_store, OES_shader_image_atomic]);
const FLOAT_ADD: Gate = with(&[EXT_shader_atomic_float]);
const FLOAT_EXTREMES: Gate = with(&[EXT_shader_atomic_float2]);
const NO_FLOATS: Gate = with(&[]);
const SPARSE: Gate = with(&[ARB_sparse_texture2]);
const CLAMP: Gate = with(&[ARB_sparse_texture_clamp]);
const SAMPLERLESS: Gate = with(&[EXT_samplerless_texture_functions]);

image_functions! {
    "texture" "Samples a texture." Sample, [], V130;
    "textureOffset" "Samples, shifted by whole texels." Sample, [OFFSET], V130;
    "textureLod" "Samples at a given level of detail." Sample, [LOD], V130;
    "textureLodOffset" "Samples at a given level, shifted by whole texels." Sample, [LOD OFFSET], V130;
    "textureGrad" "Samples with given derivatives." Sample, [GRAD], V130;
    "textureGradOffset" "Samples with given derivatives, shifted by whole texels." Sample, [GRAD OFFSET], V130;
    "textureProj" "Samples, after dividing the coordinate by its last component." Sample, [PROJ], V130;
    "textureProjOffset" "`textureProj`, shifted by whole texels." Sample, [PROJ OFFSET], V130;
    "textureProjLod" "`textureProj` at a given level of detail." Sample, [PROJ LOD], V130;
    "textureProjLodOffset" "`textureProjLod`, shifted by whole texels." Sample, [PROJ LOD OFFSET], V130;
    "textureProjGrad" "`textureProj` with given derivatives." Sample, [PROJ GRAD], V130;
    "textureProjGradOffset" "`textureProjGrad`, shifted by whole texels." Sample, [PROJ GRAD OFFSET], V130;
    "texelFetch" "Reads one texel, unfiltered, at whole coordinates." Fetch, [], V130;
    "texelFetchOffset" "`texelFetch`, shifted by whole texels." Fetch, [OFFSET], V130;
    "textureGather" "One component of each of the four texels that filtering would read." Gather, [], GATHER;
    "textureGatherOffset" "`textureGather`, shifted by whole texels." Gather, [OFFSET], GATHER;
    "textureGatherOffsets" "`textureGather`, with an offset for each texel." Gather, [OFFSETS], SHADER_5;
    "textureSize" "The size of one level, in texels, and the number of layers." Query(Op::ImageSize), [], V130;
    "textureSamples" "The samples in each texel." Query(Op::ImageSamples), [], SAMPLES;
    "textureQueryLevels" "The number of mip levels." Query(Op::ImageLevels), [], since(430, NEVER).or(&[ARB_texture_query_levels]);
    "textureQueryLod" "The level that sampling would read, and the one that it computes."
        Query(Op::TexQueryLod), [], since(400, NEVER).or(&[ARB_texture_query_lod]).only(Stages::FRAGMENT);
    "textureQueryLOD" "The older spelling of `textureQueryLod`."
        Query(Op::TexQueryLod), [], with(&[ARB_texture_query_lod]).only(Stages::FRAGMENT);

    "imageLoad" "Reads one texel of a storage image." Storage(Op::ImageLoad), [], IMAGES;
    "imageStore" "Writes one texel of a storage image." Storage(Op::ImageStore), [], IMAGES;
    "imageSize" "The size in texels, and the number of layers." Storage(Op::ImageSize), [], since(420, 310).or(&[ARB_shader_image_size]);
    "imageSamples" "The samples in each texel." Storage(Op::ImageSamples), [], SAMPLES;
    "imageAtomicAdd" "`atomicAdd` on a texel." Atomic(ATOMIC_ADD, 1, FLOAT_ADD), [], IMAGE_ATOMICS;
    "imageAtomicMin" "`atomicMin` on a texel." Atomic(ATOMIC_MIN, 1, FLOAT_EXTREMES), [], IMAGE_ATOMICS;
    "imageAtomicMax" "`atomicMax` on a texel." Atomic(ATOMIC_MAX, 1, FLOAT_EXTREMES), [], IMAGE_ATOMICS;
    "imageAtomicAnd" "`atomicAnd` on a texel." Atomic(ATOMIC_AND, 1, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicOr" "`atomicOr` on a texel." Atomic(ATOMIC_OR, 1, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicXor" "`atomicXor` on a texel." Atomic(ATOMIC_XOR, 1, NO_FLOATS), [], IMAGE_ATOMICS;
    "imageAtomicExchange" "`atomicExchange` on a texel." Atomic(ATOMIC_EXCHANGE, 1, IMAGE_ATOMICS), [], IMAGE_ATOMICS;
    "imageAtomicCompSwap" "`atomicCompSwap` on a texel." Atomic(ATOMIC_COMPARE, 2, NO_FLOATS), [], IMAGE_ATOMICS;
    "subpassLoad" "Reads an input attachment at this fragment." Subpass, [], ALWAYS.vulkan().only(Stages::FRAGMENT);

    "sparseTextureARB" "`texture`, giving a residency code." Sample, [SPARSE], SPARSE;
    "sparseTextureOffsetARB" "`textureOffset`, giving a residency code." Sample, [SPARSE OFFSET], SPARSE;
    "sparseTextureLodARB" "`textureLod`, giving a residency code." Sample, [SPARSE LOD], SPARSE;
    "sparseTextureLodOffsetARB" "`textureLodOffset`, giving a residency code." Sample, [SPARSE LOD OFFSET], SPARSE;
    "sparseTextureGradARB" "`textureGrad`, giving a residency code." Sample, [SPARSE GRAD], SPARSE;
    "sparseTextureGradOffsetARB" "`textureGradOffset`, giving a residency code." Sample, [SPARSE GRAD OFFSET], SPARSE;
    "sparseTexelFetchARB" "`texelFetch`, giving a residency code." Fetch, [SPARSE], SPARSE;
    "sparseTexelFetchOffsetARB" "`texelFetchOffset`, giving a residency code." Fetch, [SPARSE OFFSET], SPARSE;
    "sparseTextureGatherARB" "`textureGather`, giving a residency code." Gather, [SPARSE], SPARSE;
    "sparseTextureGatherOffsetARB" "`textureGatherOffset`, giving a residency code." Gather, [SPARSE OFFSET], SPARSE;
    "sparseTextureGatherOffsetsARB" "`textureGatherOffsets`, giving a residency code." Gather, [SPARSE OFFSETS], SPARSE;
    "sparseImageLoadARB" "`imageLoad`, giving a residency code." Storage(Op::ImageLoad), [SPARSE], SPARSE;
    "textureClampARB" "`texture`, with a least level of detail." Sample, [CLAMP], CLAMP;
    "textureOffsetClampARB" "`textureOffset`, with a least level of detail." Sample, [OFFSET CLAMP], CLAMP;
    "textureGradClampARB" "`textureGrad`, with a least level of detail." Sample, [GRAD CLAMP], CLAMP;
    "textureGradOffsetClampARB" "`textureGradOffset`, with a least level of detail." Sample, [GRAD OFFSET CLAMP], CLAMP;
    "sparseTextureClampARB" "`textureClampARB`, giving a residency code." Sample, [SPARSE CLAMP], CLAMP;
    "sparseTextureOffsetClampARB" "`textureOffsetClampARB`, giving a residency code." Sample, [SPARSE OFFSET CLAMP], CLAMP;
    "sparseTextureGradClampARB" "`textureGradClampARB`, giving a residency code." Sample, [SPARSE GRAD CLAMP], CLAMP;
    "sparseTextureGradOffsetClampARB" "`textureGradOffsetClampARB`, giving a residency code." Sample, [SPARSE GRAD OFFSET CLAMP], CLAMP;
}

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
            Kind::Gather if is_filtered => self.gather(draft(Op::TexGather), image, dialect),
            Kind::Fetch if !image.storage && !image.depth && image.dim != Dim::Cube => {
                vec![self.fetch(draft(Op::TexFetch), image)]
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
            Kind::Atomic(ref lowering, values, for_floats) if is_storage => {
                let mut params = self.load_or_store(draft(Op::Atomic), image).params;
                params[0].passing = Passing::Atomic;
                let result = Type::Scalar(image.scalar);
                params.extend(std::iter::repeat_n(Param::new(result.clone(), Passing::In), values));
                let gate = if image.scalar.is_float() { for_floats } else { self.gate };
                return vec![Overload { params, result, lowering: lowering.clone(), gate }];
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
            (Extras::LOD, has_levels(image) && !(image.depth && coordinates(image) > 2)),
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
        if self.has(Extras::GRAD) {
            draft.optional(ImageOperands::GRADIENTS, floats(axes));
            draft.optional(ImageOperands::GRADIENTS, floats(axes));
        }
        if self.has(Extras::OFFSET) {
            draft.push(Role::Optional(ImageOperands::OFFSET), ints(axes), Passing::Constant);
        }
        if self.has(Extras::CLAMP) {
            draft.optional(ImageOperands::MIN_LOD, Type::F32);
            draft.gate = draft.gate.only(if is_implicit { Stages::FRAGMENT } else { Stages::ALL });
        }
        if self.has(Extras::SPARSE) {
            draft.make_sparse();
        }
        let takes_bias = is_implicit && has_levels(image) && !(image.depth && image.arrayed && needed > 2);
        let mut drafts = Vec::new();
        for &size in sizes {
            draft.params[1].ty = floats(size);
            drafts.push(draft.clone());
            if takes_bias {
                let mut biased = Draft { gate: draft.gate.only(Stages::FRAGMENT), ..draft.clone() };
                biased.optional(ImageOperands::BIAS, Type::F32);
                drafts.push(biased);
            }
        }
        drafts
    }

    fn gather(&self, mut draft: Draft, image: ImageType, dialect: &Dialect) -> Vec<Draft> {
        if !matches!(image.dim, Dim::D2 | Dim::Cube | Dim::Rect) {
            return Vec::new();
        }
        draft.push(Role::Coordinate, floats(coordinates(image)), Passing::In);
        if image.depth {
            draft.optional(ImageOperands::COMPARE, Type::F32);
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
        vec![draft, with_component]
    }

    fn fetch(&self, mut draft: Draft, image: ImageType) -> Draft {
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
                Passing::Constant,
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
