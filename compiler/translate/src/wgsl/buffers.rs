//! Gives each buffer a type whose layout in WGSL is the one that the source declares.
//!
//! naga writes no offsets or strides. So gaps become members, a matrix that is stored by rows becomes its transpose,
//! and vectors that WGSL would align further become arrays.

use std::sync::Arc;

use lanescope_ir::{
    ArrayType, Builder, Decoration, Decorations, Global, Length, Member, Module, Op, Rewrite, Scalar, Space,
    StructType, Type, Value, Values,
};

use crate::globals::{self, is_wholly, step};

/// The widest gap that is filled, in bytes.
const MAX_GAP: u32 = 4096;

/// How the parts of a declared type are found in the type that stands for it.
#[derive(Clone, PartialEq)]
enum Shape {
    Same,
    /// An array, a vector or a matrix as an array.
    Elements(Box<Shape>),
    /// The first member of a structure.
    Padded(Box<Shape>),
    /// Each member's new index.
    Members(Vec<(u32, Shape)>),
    /// A matrix as its transpose.
    Transposed(Box<Shape>),
}

struct Stored {
    ty: Type,
    shape: Shape,
    size: u32,
    alignment: u32,
    /// Of the matrix that it is, or is an array of.
    matrix_stride: Option<u32>,
}

#[derive(Clone, Copy)]
struct Rules {
    is_uniform: bool,
    has_vectors: bool,
}

fn transposed(matrix: &Type) -> Type {
    let &Type::Matrix { scalar, columns, rows } = matrix else { return matrix.clone() };
    Type::Matrix { scalar, columns: rows, rows: columns }
}

/// A structure that is being laid out.
#[derive(Default)]
struct Members {
    members: Vec<Member>,
    end: u32,
    alignment: u32,
}

impl Members {
    fn push(&mut self, name: &str, stored: &Stored, offset: u32) {
        let mut decorations = Decorations::from_iter([(Decoration::Offset, Some(offset))]);
        if let Some(stride) = stored.matrix_stride {
            decorations.extend([(Decoration::MatrixStride, Some(stride)), (Decoration::ColMajor, None)]);
        }
        self.members.push(Member { name: name.into(), ty: stored.ty.clone(), decorations });
        (self.end, self.alignment) =
            (offset.saturating_add(stored.size), self.alignment.max(stored.alignment));
    }

    /// Makes `offset` the place of whatever comes next with this alignment.
    fn pad_to(&mut self, offset: u32, alignment: u32) -> Option<()> {
        let word = Stored { ty: Type::I32, shape: Shape::Same, size: 4, alignment: 4, matrix_stride: None };
        while self.end.next_multiple_of(alignment) < offset && offset - self.end <= MAX_GAP {
            self.push(&format!("padding{}", self.members.len()), &word, self.end.next_multiple_of(4));
        }
        (self.end.next_multiple_of(alignment) == offset).then_some(())
    }

    fn finish(self, name: &str, is_block: bool, shape: Shape) -> Stored {
        let Members { members, end, alignment } = self;
        let ty = Type::Struct(StructType { name: name.into(), members, is_block }.into());
        Stored {
            ty,
            shape,
            size: end.next_multiple_of(alignment.max(1)),
            alignment: alignment.max(1),
            matrix_stride: None,
        }
    }
}

impl Rules {
    /// `member` has the decorations that say how a matrix lies. `None` if WGSL has no such layout.
    fn store(self, ty: &Type, member: &Decorations) -> Option<Stored> {
        let bytes = ty.scalar().map_or(0, |scalar| u32::from(scalar.bits / 8).max(1));
        let same = |size, alignment| Stored {
            ty: ty.clone(),
            shape: Shape::Same,
            size,
            alignment,
            matrix_stride: None,
        };
        match ty {
            Type::Scalar(_) => Some(same(bytes, bytes)),
            &Type::Vector(_, count) if self.has_vectors => {
                Some(same(bytes * u32::from(count), bytes * u32::from(count).next_power_of_two()))
            }
            &Type::Vector(scalar, count) => {
                self.array(self.store(&Type::Scalar(scalar), member)?, Length::Fixed(count.into()), bytes)
            }
            Type::Matrix { .. } if member.has(Decoration::RowMajor) => {
                let rows = self.store(&transposed(ty), &member.filtered(|it| it != Decoration::RowMajor))?;
                Some(Stored { shape: Shape::Transposed(rows.shape.into()), ..rows })
            }
            &Type::Matrix { columns, .. } => {
                let (column, stride) =
                    (self.store(&ty.element()?, member)?, member.get(Decoration::MatrixStride)?);
                match self.has_vectors && stride == column.alignment {
                    true => Some(Stored {
                        matrix_stride: Some(stride),
                        ..same(stride * u32::from(columns), stride)
                    }),
                    false => self.array(column, Length::Fixed(columns.into()), stride),
                }
            }
            Type::Array(array) => {
                let stored =
                    self.array(self.store(&array.element, member)?, array.length.clone(), array.stride?)?;
                Some(if stored.ty == *ty && stored.shape == Shape::Elements(Shape::Same.into()) {
                    Stored { shape: Shape::Same, ..stored }
                } else {
                    stored
                })
            }
            Type::Struct(structure) => self.structure(structure, structure.is_block),
            _ => None,
        }
    }

    fn array(self, mut element: Stored, length: Length, stride: u32) -> Option<Stored> {
        if element.size.next_multiple_of(element.alignment) != stride {
            let mut padded = Members::default();
            padded.push("value", &element, 0);
            padded.pad_to(stride, element.alignment)?;
            element = padded.finish("Padded", false, Shape::Padded(element.shape.into()));
        }
        let size = stride.checked_mul(length.default_value().unwrap_or(0))?;
        let ty = Type::Array(ArrayType { element: element.ty, length, stride: Some(stride) }.into());
        Some(Stored { ty, shape: Shape::Elements(element.shape.into()), size, ..element })
    }

    /// Among uniforms a structure fills a multiple of 16 bytes, unless it is the last thing in the buffer.
    fn structure(self, declared: &StructType, is_last: bool) -> Option<Stored> {
        let (mut new, mut shapes) = (Members::default(), vec![(0, Shape::Same); declared.members.len()]);
        let mut in_order = Vec::from_iter(declared.members.iter().enumerate());
        in_order.sort_by_key(|(_, member)| member.decorations.get(Decoration::Offset));
        for (position, (index, member)) in (1..).zip(in_order) {
            let stored = match &member.ty {
                Type::Struct(inner) => {
                    self.structure(inner, is_last && position == declared.members.len())?
                }
                other => self.store(other, &member.decorations)?,
            };
            let offset = member.decorations.get(Decoration::Offset)?;
            new.pad_to(offset, stored.alignment)?;
            shapes[index] = (new.members.len() as u32, stored.shape.clone());
            new.push(&member.name, &stored, offset);
        }
        if self.is_uniform && !is_last {
            new.pad_to(new.end.next_multiple_of(new.alignment.max(16)), new.alignment.max(1))?;
        }
        let stored = new.finish(&declared.name, declared.is_block, Shape::Members(shapes));
        Some(if stored.ty.as_struct() == Some(declared) && stored.shape.is_identity() {
            Stored { shape: Shape::Same, ..stored }
        } else {
            stored
        })
    }
}

impl Shape {
    fn is_identity(&self) -> bool {
        matches!(self, Shape::Members(members) if members.iter().all(|(_, shape)| *shape == Shape::Same))
    }
}

/// Something of a declared type, where it is stored.
#[derive(Clone)]
struct Place<'a> {
    pointer: Value,
    ty: Type,
    shape: &'a Shape,
    /// It is this column of the transposed matrix that `pointer` is to.
    column: Option<(Value, Type)>,
}

impl<'a> Place<'a> {
    fn new(b: &mut Builder<'_>, pointer: Value, ty: Type, shape: &'a Shape) -> Place<'a> {
        match shape {
            Shape::Padded(inner) => {
                let pointer = b.deref_part(pointer, 0);
                Place::new(b, pointer, ty, inner)
            }
            _ => Place { pointer, ty, shape, column: None },
        }
    }

    fn part(&self, b: &mut Builder<'_>, mut index: Value) -> Place<'a> {
        let member = b.func.as_uint(index).unwrap_or(0) as u32;
        let ty = self.ty.element().or_else(|| self.ty.part(member)).expect("only a composite is indexed");
        let shape = match (self.shape, self.column.clone()) {
            (Shape::Transposed(_), None) => {
                return Place { ty, column: Some((index, transposed(&self.ty))), ..self.clone() };
            }
            (Shape::Transposed(rows), Some((column, ty))) => {
                return Place::new(b, self.pointer, ty, rows).part(b, index).part(b, column);
            }
            (Shape::Members(members), _) => {
                index = b.i32(members[member as usize].0);
                &members[member as usize].1
            }
            (Shape::Elements(element), _) => element,
            (same, _) => same,
        };
        let pointer = step(b, self.pointer, index);
        Place::new(b, pointer, ty, shape)
    }

    fn nth(&self, b: &mut Builder<'_>, index: u32) -> Place<'a> {
        let index = b.i32(index);
        self.part(b, index)
    }

    fn load(&self, b: &mut Builder<'_>) -> Value {
        match self.shape {
            Shape::Same => b.load(self.pointer),
            Shape::Transposed(rows) if self.column.is_none() => {
                let rows = Place::new(b, self.pointer, transposed(&self.ty), rows).load(b);
                b.op(Op::Transpose, &[rows])
            }
            _ => {
                let parts: Values =
                    (0..self.ty.part_count().unwrap_or(0)).map(|index| self.nth(b, index).load(b)).collect();
                b.construct(&self.ty, &parts)
            }
        }
    }

    fn store(&self, b: &mut Builder<'_>, value: Value) {
        if *self.shape == Shape::Same {
            return b.store(self.pointer, value);
        }
        for index in 0..self.ty.part_count().unwrap_or(0) {
            let part = b.extract(value, index);
            self.nth(b, index).store(b, part);
        }
    }
}

pub(super) fn lay_out(module: &mut Module, old: &Global) -> Result<(), String> {
    if old.ty.as_array().is_some() {
        return Err(format!("`{}` is an array of buffers", old.name));
    }
    if old.ty.contains(&|ty| ty.scalar() == Some(Scalar::ADDRESS)) {
        return Err("it has no buffer addresses".into());
    }
    let is_uniform = old.space == Space::Uniform;
    let stored = [true, false]
        .into_iter()
        .find_map(|has_vectors| Rules { is_uniform, has_vectors }.store(&old.ty, &Decorations::NONE));
    let stored = stored.ok_or_else(|| format!("no type there has the layout of `{}`", old.name))?;
    // A buffer there can always be read, and is coherent within a workgroup.
    let mut decorations =
        old.decorations.filtered(|it| matches!(it, Decoration::DescriptorSet | Decoration::Binding));
    decorations.extend(
        (old.space == Space::Storage && is_wholly(old, Decoration::NonWritable))
            .then_some((Decoration::NonWritable, None)),
    );
    let new = Arc::new(Global {
        name: format!("{}.0", old.name).into(),
        ty: stored.ty,
        decorations,
        ..old.clone()
    });
    globals::redirect(module, old, &|b, inst, path| {
        let root = b.func.global(&new);
        let whole = Place::new(b, root, old.ty.clone(), &stored.shape);
        let place = path.iter().fold(whole, |place, &index| place.part(b, index));
        match b.func[inst].op {
            Op::LoadDeref => Rewrite::Replace(place.load(b)),
            Op::StoreDeref => {
                place.store(b, b.func[inst].args[1]);
                Rewrite::Remove
            }
            _ => {
                b.func[inst].args[0] = place.pointer;
                Rewrite::Changed
            }
        }
    });
    globals::edit(module, &new, |global| global.name = old.name.clone());
    Ok(())
}
