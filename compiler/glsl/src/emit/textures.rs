//! Texture and image functions: from GLSL's argument order and packed coordinates to the IR's operands.

use lanescope_ir::{
    Builder, Constant, Decorations, Dim, ImageOperands, ImageType, Imm, InstFlags, Member, Op, Scalar,
    StructType, Type, Value, Values,
};
use smallvec::SmallVec;

use super::Operand;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ImageAccess {
    pub op: Op,
    /// One for each argument after the image.
    pub roles: SmallVec<[Role; 6]>,
    pub is_projective: bool,
    /// Outside fragment shaders, a lookup with no level reads the first.
    pub reads_base_level: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Coordinate,
    /// The value to store.
    Texel,
    /// Where a sparse lookup puts what it read.
    SparseTexel,
    Optional(ImageOperands),
}

pub(super) fn access(
    b: &mut Builder<'_>,
    access: &ImageAccess,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let image = args[0].ty.as_image()?;
    let mut operands = Values::from_slice(&[handle(b, access.op, args[0].value)]);
    let mut optional = SmallVec::<[(ImageOperands, Value); 4]>::new();
    let mut sparse_texel = None;
    if image.dim == Dim::Subpass {
        operands.push(b.constant(Constant::zero(&Type::Vector(Scalar::I32, 2))));
    }
    for (role, arg) in access.roles.iter().zip(&args[1..]) {
        match *role {
            Role::Coordinate if access.op == Op::TexSample => {
                let (coordinate, reference) = unpack_coordinate(b, image, access.is_projective, arg.value);
                operands.push(coordinate);
                optional.extend(reference.map(|reference| (ImageOperands::COMPARE, reference)));
            }
            Role::Coordinate | Role::Texel => operands.push(arg.value),
            Role::SparseTexel => sparse_texel = Some(*arg),
            Role::Optional(operand) => optional.push((operand, arg.value)),
        }
    }
    let mut present: ImageOperands = optional.iter().map(|(operand, _)| *operand).collect();
    if access.reads_base_level && image.dim == Dim::Rect {
        // SPIR-V gives a rectangle no level, so gradients of zero stand for the first.
        let zero = b.constant(Constant::zero(&Type::Vector(Scalar::F32, 2)));
        present |= ImageOperands::GRADIENTS;
        optional.extend([(ImageOperands::GRADIENTS, zero); 2]);
    } else if access.reads_base_level {
        present |= ImageOperands::LOD;
        optional.push((ImageOperands::LOD, b.constant(Constant::zero(&Type::F32))));
    }
    if access.op == Op::TexGather && !present.intersects(ImageOperands::COMPARE | ImageOperands::COMPONENT) {
        present |= ImageOperands::COMPONENT;
        optional.push((ImageOperands::COMPONENT, b.i32(0)));
    }
    optional.sort_by_key(|(operand, _)| operand.bits());
    operands.extend(optional.iter().map(|(_, value)| *value));
    present.set(ImageOperands::PROJECTIVE, access.is_projective);
    present.set(ImageOperands::SPARSE, sparse_texel.is_some());

    let imm = Imm::Image(present);
    if let Some(texel) = sparse_texel {
        let both = b.typed(access.op, imm, &operands, &sparse_result(texel.ty));
        let value = b.extract(both, 1);
        b.store(texel.value, value);
        Some(b.extract(both, 0))
    } else if access.op == Op::ImageStore {
        b.inst(access.op, imm, &operands);
        None
    } else if access.op == Op::TexSample && image.depth {
        // The old `shadow2D` family gives the comparison in each of four components.
        let comparison = b.typed(access.op, imm, &operands, &Type::F32);
        Some(b.splat(comparison, result.components()))
    } else {
        Some(b.typed(access.op, imm, &operands, result))
    }
}

/// The image as the opcode takes it, with or without its sampler.
pub(super) fn handle(b: &mut Builder<'_>, op: Op, image: Value) -> Value {
    if matches!(op, Op::TexSample | Op::TexGather | Op::TexQueryLod) || matches!(b.ty(image), Type::Image(_))
    {
        return image;
    }
    derive(b, Op::ImageOf, &[image])
}

/// An instruction whose result is as non-uniform as the descriptor that is its first operand.
fn derive(b: &mut Builder<'_>, op: Op, args: &[Value]) -> Value {
    let outer = b.flags;
    b.flags |=
        b.func.producer(args[0]).map_or(InstFlags::empty(), |inst| inst.flags & InstFlags::NON_UNIFORM);
    let derived = b.op(op, args);
    b.flags = outer;
    derived
}

/// GLSL packs the depth reference into the coordinate, third at the earliest, and a divisor last.
fn unpack_coordinate(
    b: &mut Builder<'_>,
    image: ImageType,
    is_projective: bool,
    packed: Value,
) -> (Value, Option<Value>) {
    let needed = u32::from(image.dim.coordinates()) + u32::from(image.arrayed);
    let given = b.ty(packed).components() as u32;
    let components: SmallVec<[u32; 4]> = (0..needed).chain(is_projective.then_some(given - 1)).collect();
    let reference = (image.depth && needed < given).then(|| b.extract(packed, needed.max(2)));
    (b.swizzle(packed, &components), reference)
}

fn sparse_result(texel: &Type) -> Type {
    let member = |name: &str, ty: &Type| Member {
        name: name.into(),
        ty: ty.clone(),
        decorations: Decorations::default(),
    };
    let members = vec![member("code", &Type::S32), member("texel", texel)];
    Type::Struct(StructType { name: "SparseTexel".into(), members, is_block: false }.into())
}

/// The operands of an image atomic: a pointer to the texel, then the values.
pub(super) fn texel_operands(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Values {
    let has_sample = args[0].ty.as_image().is_some_and(|image| image.multisampled);
    let sample = if has_sample { args[2].value } else { b.i32(0) };
    let texel = derive(b, Op::DerefTexel, &[args[0].value, args[1].value, sample]);
    std::iter::once(texel).chain(args[2 + usize::from(has_sample)..].iter().map(|arg| arg.value)).collect()
}
