//! The type rule of each opcode, which the builder infers with and the validator checks against.

use crate::hint::Hint;
use crate::immediate::{AtomicOp, Imm};
use crate::op::Op;
use crate::types::{Dim, ImageType, Length, PointerType, Scalar, Space, Type};

/// A family of scalar and vector types.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    Float,
    /// Floats and minifloats.
    Fractional,
    Integer,
    Boolean,
    /// Integers and booleans.
    Bits,
}

impl Class {
    fn holds(self, ty: &Type) -> bool {
        ty.as_vector().is_some_and(|(scalar, _)| match self {
            Class::Float => scalar.is_float(),
            Class::Fractional => scalar.is_fractional(),
            Class::Integer => scalar.is_int(),
            Class::Boolean => scalar.is_bool(),
            Class::Bits => scalar.is_int() || scalar.is_bool(),
        })
    }
}

/// How an opcode's operands and result relate. [`Op::result_type`] spells each one out.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// That many operands, of the result's type.
    Same(usize, Class),
    /// That many operands of one type, giving a boolean for each component.
    Test(usize, Class),
    /// That many operands of one type, giving one scalar.
    Fold(usize, Class),
    /// A value, and an integer of any width for each of its components.
    ByInteger(Class),
    Fixed(&'static [(Scalar, u8)], (Scalar, u8)),
    CountBits,
    /// That many operands of the result's type, then an offset and a count.
    Bitfield(usize),
    Convert(Class, Class),
    Reinterpret,
    Compose,
    Part,
    WithPart,
    Permute,
    Component,
    WithComponent,
    Select,
    Scale,
    Cross,
    Refract,
    Product,
    Outer,
    Flip,
    Square {
        to_scalar: bool,
    },
    Allocate,
    MemberPointer,
    ElementPointer,
    TexelPointer,
    Qualify,
    FromAddress,
    ToAddress,
    TestAddress,
    Load,
    Store,
    BlockLength,
    Atomically,
    Synchronize,
    SystemValue,
    Combine,
    Separate,
    Texture {
        sampled: bool,
        fixed: usize,
    },
    SamplerState,
    /// A texel of a sampled image: four 32-bit floats, or four of its own integers.
    Tap,
    Interpolate(Option<(Scalar, u8)>),
    /// No result, and at most that many 32-bit integers.
    Action {
        operands: usize,
    },
    VoteEqual(Class),
    Move {
        indexed: bool,
        clustered: bool,
    },
    Combining {
        clustered: bool,
    },
    MoveIf,
    LaneMask,
    CountLanes,
    /// Typed by something outside the instruction.
    Free,
    /// Typed by the tree around the instruction.
    Control,
}

impl Op {
    /// Whether the immediate is of the kind that this opcode has.
    pub(crate) fn takes(self, imm: &Imm) -> bool {
        match (self, self.shape()) {
            (Op::If, _) => *imm == Imm::hinting(imm.hints().of_branch()),
            (Op::Loop, _) => matches!(imm, Imm::None | Imm::Hints(_)),
            (Op::Switch, _) => {
                matches!(imm, Imm::Cases(_, hint) if !hint.is_some_and(Hint::is_only_for_loops))
            }
            (Op::Break | Op::Continue | Op::Repeat | Op::Fallthrough, _) => matches!(imm, Imm::Target(_)),
            (Op::Call, _) => matches!(imm, Imm::Callee(_)),
            (Op::Opaque | Op::OpaqueExit, _) => matches!(imm, Imm::Opaque(_)),
            (_, Shape::Part | Shape::WithPart | Shape::Permute | Shape::MemberPointer) => {
                matches!(imm, Imm::Indices(_))
            }
            (_, Shape::Qualify) => matches!(imm, Imm::Access(_)),
            (_, Shape::TestAddress) => matches!(imm, Imm::Space(_)),
            (_, Shape::Atomically) => matches!(imm, Imm::Atomic(..)),
            (_, Shape::Synchronize) => matches!(imm, Imm::Barrier { .. }),
            (_, Shape::SystemValue) => matches!(imm, Imm::SystemValue(_)),
            (_, Shape::Texture { .. }) => matches!(imm, Imm::Image(_)),
            (_, Shape::Combining { .. }) => matches!(imm, Imm::Reduction(_)),
            _ => *imm == Imm::None,
        }
    }

    /// The type that this opcode gives for these operands, or `None` if they do not fit it. Void
    /// stands for no result. Where the operands leave the result open, `declared` settles it.
    pub fn result_type(self, imm: &Imm, args: &[&Type], declared: Option<&Type>) -> Option<Type> {
        let alike = |count: usize, class: Class| {
            (args.len() >= count && class.holds(args[0]) && args[..count].iter().all(|ty| *ty == args[0]))
                .then(|| args[0])
        };
        let exactly = |count: usize, class: Class| alike(count, class).filter(|_| args.len() == count);
        let declared_if = |fits: &dyn Fn(&Type) -> bool| declared.filter(|ty| fits(ty)).cloned();
        match (self.shape(), args) {
            (Shape::Same(count, class), _) => exactly(count, class).cloned(),
            (Shape::Test(count, class), _) => Some(exactly(count, class)?.with_scalar(Scalar::BOOL)),
            (Shape::Fold(count, class), _) => {
                let takes_scalars = matches!(self, Op::FLength | Op::FDistance);
                exactly(count, class)
                    .filter(|ty| takes_scalars || ty.components() > 1)?
                    .scalar()
                    .map(Type::Scalar)
            }
            (Shape::ByInteger(class), [value, amount]) => {
                let fits = class.holds(value) && Class::Integer.holds(amount);
                (fits && value.components() == amount.components()).then(|| (*value).clone())
            }
            (Shape::Fixed(operands, (scalar, count)), _) => args
                .iter()
                .map(|ty| ty.as_vector())
                .eq(operands.iter().copied().map(Some))
                .then(|| Type::vector(scalar, count)),
            (Shape::CountBits, _) => Some(exactly(1, Class::Integer)?.with_scalar(Scalar::I32)),
            (Shape::Bitfield(count), _) => {
                alike(count, Class::Integer).filter(|_| args[count..] == [&Type::I32, &Type::I32]).cloned()
            }
            (Shape::Convert(from, to), [value]) => declared_if(&|ty| {
                from.holds(value) && to.holds(ty) && ty.components() == value.components() && ty != *value
            }),
            (Shape::Reinterpret, [value]) => declared_if(&|ty| {
                ty != *value && size_in_bits(ty).is_some() && size_in_bits(ty) == size_in_bits(value)
            }),
            (Shape::Compose, _) => declared_if(&|ty| composes(ty, args)),
            (Shape::Part, [whole]) => part_at(whole, imm),
            (Shape::WithPart, [whole, part]) => (part_at(whole, imm)? == **part).then(|| (*whole).clone()),
            (Shape::Permute, [Type::Vector(scalar, _), rest @ ..]) => {
                let available: usize = args.iter().map(|ty| ty.components()).sum();
                let second_fits =
                    matches!(rest, []) || matches!(rest, [Type::Vector(other, _)] if other == scalar);
                let picks = imm.indices();
                (second_fits
                    && (2..=16).contains(&picks.len())
                    && picks.iter().all(|&n| (n as usize) < available))
                .then_some(Type::Vector(*scalar, picks.len() as u8))
            }
            (Shape::Component, [Type::Vector(scalar, _), index]) => {
                is_index(index).then_some(Type::Scalar(*scalar))
            }
            (Shape::WithComponent, [vector @ Type::Vector(scalar, _), Type::Scalar(part), index]) => {
                (scalar == part && is_index(index)).then(|| (*vector).clone())
            }
            (Shape::Select, [condition, yes, no]) => {
                let by_component = yes.as_vector().is_some() && **condition == yes.with_scalar(Scalar::BOOL);
                let is_data = !yes.is_handle() && yes.as_pointer().is_none();
                (yes == no && is_data && (**condition == Type::BOOL || by_component)).then(|| (*yes).clone())
            }
            (Shape::Scale, [value, Type::Scalar(factor)]) => {
                (factor.is_float() && value.scalar() == Some(*factor) && value.components() > 1)
                    .then(|| (*value).clone())
            }
            (Shape::Cross, _) => exactly(2, Class::Float).filter(|ty| ty.components() == 3).cloned(),
            (Shape::Refract, [_, _, Type::Scalar(eta)]) => {
                alike(2, Class::Float).filter(|ty| ty.scalar() == Some(*eta)).cloned()
            }
            (Shape::Product, [left, right]) => product(left, right),
            (Shape::Outer, [Type::Vector(scalar, rows), Type::Vector(other, columns)]) => (scalar == other
                && scalar.is_float())
            .then_some(Type::Matrix { scalar: *scalar, columns: *columns, rows: *rows }),
            (Shape::Flip, &[&Type::Matrix { scalar, columns, rows }]) => {
                Some(Type::Matrix { scalar, columns: rows, rows: columns })
            }
            (Shape::Square { to_scalar }, [matrix @ Type::Matrix { scalar, columns, rows }])
                if columns == rows =>
            {
                Some(if to_scalar { Type::Scalar(*scalar) } else { (*matrix).clone() })
            }
            (Shape::Allocate, []) => {
                declared_if(&|ty| ty.as_pointer().is_some_and(|to| to.space == Space::Function))
            }
            (Shape::Qualify, &[pointer @ Type::Pointer(_)]) => Some(pointer.clone()),
            (Shape::FromAddress, [address]) => {
                declared_if(&|ty| ty.as_pointer().is_some_and(|to| is_address_in(to.space, address)))
            }
            (Shape::ToAddress, [Type::Pointer(to)]) => declared_if(&|ty| is_address_in(to.space, ty)),
            (Shape::TestAddress, [address]) => is_address_in(Space::Generic, address).then_some(Type::BOOL),
            (Shape::Synchronize, []) => matches!(imm, Imm::Barrier { .. }).then_some(Type::Void),
            (Shape::SystemValue, []) => {
                declared_if(&|ty| matches!(imm, Imm::SystemValue(_)) && ty.scalar().is_some())
            }
            (Shape::Combine, [Type::Image(image), Type::Sampler { .. }]) => declared_if(
                &|ty| matches!(ty, Type::SampledImage(combined) if *image == ImageType { depth: image.depth, ..*combined }),
            ),
            (Shape::Separate, [Type::SampledImage(image)]) => Some(Type::Image(*image)),
            (Shape::Texture { sampled, fixed }, [image, ..]) => {
                let Imm::Image(optional) = imm else { return None };
                let fits = image.as_image().is_some() && matches!(image, Type::SampledImage(_)) == sampled;
                let result = if self == Op::ImageStore {
                    Some(Type::Void)
                } else {
                    declared_if(&|ty| *ty != Type::Void)
                };
                result.filter(|_| fits && args.len() == fixed + optional.value_count())
            }
            (Shape::SamplerState, [Type::SampledImage(_)]) => Some(Type::I32),
            (Shape::Tap, [Type::SampledImage(image), coordinate]) => {
                let axes = if image.dim == Dim::Cube { 3 } else { image.size_components() };
                let scalar = if image.scalar.is_float() { Scalar::F32 } else { image.scalar.signless() };
                let fits =
                    [1, axes].iter().any(|&count| coordinate.as_vector() == Some((Scalar::I32, count)));
                fits.then_some(Type::Vector(scalar, 4))
            }
            (Shape::Action { operands }, _) => {
                (args.len() <= operands && args.iter().all(|ty| **ty == Type::I32)).then_some(Type::Void)
            }
            (Shape::VoteEqual(class), _) => exactly(1, class).map(|_| Type::BOOL),
            (Shape::Move { indexed, clustered }, [value, rest @ ..]) => {
                moved(value, rest, indexed.into(), clustered)
            }
            (Shape::Combining { clustered }, [value, rest @ ..]) => {
                let Imm::Reduction(operator) = imm else { return None };
                operator.reduction_identity(value.scalar()?)?;
                operator.result_type(&Imm::None, &[value, value], None)?;
                moved(value, rest, 0, clustered)
            }
            (Shape::MoveIf, &[value, &Type::BOOL]) => moved(value, &[], 0, false),
            (Shape::LaneMask, &[&Type::BOOL]) => declared_if(&is_lane_mask),
            (Shape::CountLanes, [mask @ Type::Scalar(_)]) => is_lane_mask(mask).then_some(Type::I32),
            (Shape::Free | Shape::Control, _) => Some(declared.cloned().unwrap_or(Type::Void)),
            (shape, [Type::Pointer(pointer), rest @ ..]) => through_pointer(shape, imm, pointer, rest),
            _ => None,
        }
    }

    /// The bits of the value that this operator leaves every other unchanged with, if subgroups can
    /// reduce by it.
    pub fn reduction_identity(self, scalar: Scalar) -> Option<u64> {
        Some(match self {
            Op::IAdd | Op::IOr | Op::IXor | Op::UMax | Op::FAdd => 0,
            Op::IMul => 1,
            Op::IAnd | Op::UMin => scalar.mask(),
            Op::IMin => scalar.mask() >> 1,
            Op::IMax => 1 << (scalar.bits - 1),
            Op::FMul => scalar.encode_float(1.0),
            Op::FMin => scalar.encode_float(f64::INFINITY),
            Op::FMax => scalar.encode_float(f64::NEG_INFINITY),
            _ => return None,
        })
    }
}

/// The rules whose first operand is a pointer.
fn through_pointer(shape: Shape, imm: &Imm, pointer: &PointerType, rest: &[&Type]) -> Option<Type> {
    let PointerType { space, pointee } = pointer;
    match (shape, rest) {
        (Shape::MemberPointer, []) => {
            let &[index] = imm.indices() else { return None };
            Some(Type::pointer(*space, pointee.as_struct()?.members.get(index as usize)?.ty.clone()))
        }
        (Shape::ElementPointer, [index]) if is_index(index) => {
            Some(Type::pointer(*space, pointee.element()?))
        }
        (Shape::TexelPointer, [coordinate, sample])
            if Class::Integer.holds(coordinate) && is_index(sample) =>
        {
            Some(Type::pointer(
                Space::Texel,
                Type::Scalar(pointee.as_image().filter(|image| image.storage)?.scalar),
            ))
        }
        (Shape::Load, []) => Some(pointee.signless()),
        (Shape::Store, [value]) => {
            (pointee.signless() == **value && !space.is_read_only()).then_some(Type::Void)
        }
        (Shape::BlockLength, []) => (pointee.as_struct()?.members.last()?.ty.as_array()?.length
            == Length::Runtime)
            .then_some(Type::I32),
        (Shape::Atomically, _) => {
            let Imm::Atomic(op, _) = imm else { return None };
            let ty = pointee.signless();
            let count = match op {
                AtomicOp::Load => 0,
                AtomicOp::CompareExchange => 2,
                _ => 1,
            };
            (matches!(ty, Type::Scalar(_)) && rest.len() == count && rest.iter().all(|value| **value == ty))
                .then(|| if *op == AtomicOp::Store { Type::Void } else { ty.clone() })
        }
        (Shape::Interpolate(operand), _) => {
            let fits = rest.iter().map(|ty| ty.as_vector()).eq(operand.map(Some));
            (fits && *space == Space::Input && Class::Float.holds(pointee)).then(|| pointee.clone())
        }
        _ => None,
    }
}

/// A value that crosses lanes, followed by `indices` integers and perhaps a cluster size.
fn moved(value: &Type, rest: &[&Type], indices: usize, clustered: bool) -> Option<Type> {
    let counts = indices..=indices + usize::from(clustered);
    (value.as_vector().is_some() && counts.contains(&rest.len()) && rest.iter().all(|ty| **ty == Type::I32))
        .then(|| value.clone())
}

fn is_address_in(space: Space, ty: &Type) -> bool {
    match space {
        Space::Physical => *ty == Type::ADDRESS,
        Space::Function | Space::Shared | Space::Global | Space::Constant | Space::Generic => {
            *ty == Type::I64
        }
        _ => false,
    }
}

fn is_lane_mask(ty: &Type) -> bool {
    matches!(ty.as_vector(), Some((Scalar::I32, 1 | 2 | 4) | (Scalar::I64, 1 | 2)))
}

fn is_index(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.is_int())
}

fn size_in_bits(ty: &Type) -> Option<u32> {
    ty.as_vector()
        .filter(|(scalar, _)| !scalar.is_bool())
        .map(|(scalar, count)| u32::from(scalar.bits) * u32::from(count))
}

fn part_at(whole: &Type, imm: &Imm) -> Option<Type> {
    let (first, rest) = imm.indices().split_first()?;
    Some(rest.iter().try_fold(whole.part(*first)?, |ty, &index| ty.part(index))?.signless())
}

fn composes(ty: &Type, parts: &[&Type]) -> bool {
    if let Type::Vector(scalar, count) = ty {
        let of_scalar = parts.iter().all(|part| part.as_vector().is_some_and(|(other, _)| other == *scalar));
        return parts.len() > 1
            && of_scalar
            && parts.iter().map(|part| part.components()).sum::<usize>() == usize::from(*count);
    }
    let count = ty.part_count().or_else(|| ty.as_array()?.length.default_value());
    count == Some(parts.len() as u32)
        && (0..).zip(parts).all(|(n, part)| ty.part(n).is_some_and(|ty| ty.signless() == **part))
}

fn product(left: &Type, right: &Type) -> Option<Type> {
    let scalar = left.scalar().filter(|&scalar| right.scalar() == Some(scalar))?;
    match (left, right) {
        (&Type::Matrix { columns: inner, rows, .. }, &Type::Matrix { columns, rows: other, .. }) => {
            (inner == other).then_some(Type::Matrix { scalar, columns, rows })
        }
        (&Type::Matrix { columns, rows, .. }, &Type::Vector(_, count)) => {
            (columns == count).then_some(Type::Vector(scalar, rows))
        }
        (&Type::Vector(_, count), &Type::Matrix { columns, rows, .. }) => {
            (rows == count).then_some(Type::Vector(scalar, columns))
        }
        _ => None,
    }
}
