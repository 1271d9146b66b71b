//! Where the scalars of a type are: among the words of a value, and among the bytes of memory.
//!
//! A value has a word for each scalar, in order. In memory a type has the offsets and strides that it
//! declares, and otherwise those of C, with a vector of three as large as one of four and a boolean as
//! large as a 32-bit integer. Every engine and back end takes its offsets from here.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::constant::{Constant, ConstantData};
use crate::types::{Scalar, StructType, Type};
use crate::{Decoration, Decorations};

#[derive(Debug, Default)]
pub struct Layout {
    /// This and the size saturate.
    pub words: usize,
    /// In bytes, with a run-time array taken as empty.
    pub size: u64,
    pub alignment: u64,
    pub kind: Kind,
}

#[derive(Debug, Default)]
pub enum Kind {
    #[default]
    Empty,
    /// A scalar, a vector or a matrix, with the size of each scalar. A handle is a vector of numbers.
    Scalars {
        bytes: u64,
        columns: u64,
        rows: u64,
    },
    /// An address and a [`MatrixLayout`]. Memory keeps only the address.
    Pointer,
    Array {
        element: Rc<Layout>,
        stride: u64,
        length: Option<u32>,
    },
    Struct(Vec<Field>),
}

#[derive(Debug)]
pub struct Field {
    pub layout: Rc<Layout>,
    pub offset: u64,
    pub first_word: usize,
    pub matrix: MatrixLayout,
}

impl Field {
    pub fn occupied(&self) -> u64 {
        self.layout.occupied(self.matrix)
    }

    /// Where the bytes that it occupies end.
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.occupied())
    }
}

/// How the matrices within a member lie, which their type does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixLayout {
    /// 0 if none is declared.
    pub stride: u32,
    pub is_row_major: bool,
}

impl MatrixLayout {
    fn of(member: &Decorations) -> MatrixLayout {
        let stride = member.get(Decoration::MatrixStride).unwrap_or(0);
        MatrixLayout { stride, is_row_major: stride != 0 && member.has(Decoration::RowMajor) }
    }

    /// The bytes from one column to the next, and from one row to the next.
    pub fn steps(self, bytes: u64, rows: u64) -> (u64, u64) {
        match self {
            MatrixLayout { stride: 0, .. } => (bytes * rows.next_power_of_two(), bytes),
            MatrixLayout { stride, is_row_major: true } => (bytes, stride.into()),
            MatrixLayout { stride, .. } => (stride.into(), bytes),
        }
    }
}

impl Layout {
    /// How many components, columns or elements it has, and the bytes from each to the next.
    pub fn elements(&self, matrix: MatrixLayout) -> Option<(u64, u64)> {
        match self.kind {
            Kind::Array { stride, length, .. } => Some((length.map_or(u64::MAX, u64::from), stride)),
            Kind::Scalars { bytes, columns: 1, rows } => Some((rows, matrix.steps(bytes, rows).1)),
            Kind::Scalars { bytes, columns, rows } => Some((columns, matrix.steps(bytes, rows).0)),
            Kind::Empty | Kind::Pointer | Kind::Struct(_) => None,
        }
    }

    pub fn without_arrays(&self) -> &Layout {
        if let Kind::Array { element, .. } = &self.kind { element.without_arrays() } else { self }
    }

    /// Empty unless it is a structure.
    pub fn fields(&self) -> &[Field] {
        if let Kind::Struct(fields) = &self.kind { fields } else { &[] }
    }

    /// Where the last scalar of a value ends, with a run-time array taken as empty.
    pub fn extent(&self, matrix: MatrixLayout) -> u64 {
        match self.kind {
            Kind::Scalars { bytes, columns, rows } => {
                let (column_step, row_step) = matrix.steps(bytes, rows);
                (columns - 1) * column_step + (rows - 1) * row_step + bytes
            }
            Kind::Array { ref element, stride, length: Some(length @ 1..) } => {
                stride.saturating_mul((length - 1).into()).saturating_add(element.extent(matrix))
            }
            Kind::Struct(ref fields) => {
                let last =
                    fields.iter().filter(|field| field.layout.words > 0).max_by_key(|field| field.offset);
                last.map_or(0, |last| last.offset.saturating_add(last.layout.extent(last.matrix)))
            }
            _ => self.size,
        }
    }

    /// The bytes that a variable needs, even if its matrices have wider strides than usual.
    pub fn capacity(&self) -> u64 {
        self.size.max(self.extent(MatrixLayout::default()))
    }

    /// Its size as a member whose matrices lie that way.
    pub fn size_as_member(&self, matrix: MatrixLayout) -> u64 {
        match self.kind {
            Kind::Scalars { columns: columns @ 2.., rows, .. } if matrix.stride != 0 => {
                u64::from(matrix.stride) * if matrix.is_row_major { rows } else { columns }
            }
            _ => self.size,
        }
    }

    /// The bytes that a block's member keeps from the next: whole strides, but no padding after a vector or a structure.
    pub fn occupied(&self, matrix: MatrixLayout) -> u64 {
        match &self.kind {
            Kind::Scalars { bytes, columns: 1, rows } => bytes * rows,
            Kind::Struct(fields) => fields.iter().max_by_key(|field| field.offset).map_or(0, Field::end),
            _ => self.size_as_member(matrix),
        }
    }

    /// The offset of one component, column, element or member, and how the matrices within it lie.
    pub fn part(&self, matrix: MatrixLayout, index: u64) -> Option<(u64, MatrixLayout)> {
        if let Kind::Struct(fields) = &self.kind {
            let field = fields.get(usize::try_from(index).ok()?)?;
            return Some((field.offset, field.matrix));
        }
        let (_, stride) = self.elements(matrix).filter(|&(count, _)| index < count)?;
        Some((index.checked_mul(stride)?, matrix))
    }

    /// The first word of the part of a value that a path leads to.
    pub fn word_at(&self, path: &[u32]) -> usize {
        let Some((&index, rest)) = path.split_first() else { return 0 };
        let index = index as usize;
        match &self.kind {
            Kind::Struct(fields) => fields[index].first_word + fields[index].layout.word_at(rest),
            Kind::Array { element, .. } => {
                index.saturating_mul(element.words).saturating_add(element.word_at(rest))
            }
            &Kind::Scalars { columns: 2.., rows, .. } => {
                index * rows as usize + rest.first().map_or(0, |&row| row as usize)
            }
            _ => index,
        }
    }

    /// Visits the offset and the size of each word of a value in memory, in order. Offsets saturate.
    pub fn each_offset(&self, matrix: MatrixLayout, mut visit: impl FnMut(u64, usize)) {
        self.each_offset_from(0, matrix, &mut visit);
    }

    fn each_offset_from(&self, start: u64, matrix: MatrixLayout, visit: &mut impl FnMut(u64, usize)) {
        match self.kind {
            Kind::Empty => {}
            Kind::Scalars { bytes, columns, rows } => {
                let (column_step, row_step) = matrix.steps(bytes, rows);
                for column in 0..columns {
                    for row in 0..rows {
                        visit(start.saturating_add(column * column_step + row * row_step), bytes as usize);
                    }
                }
            }
            Kind::Pointer => {
                visit(start, 8);
                visit(start, 0);
            }
            Kind::Array { ref element, stride, length } => {
                for index in 0..length.filter(|_| element.words > 0).unwrap_or(0) {
                    let offset = stride.saturating_mul(index.into());
                    element.each_offset_from(start.saturating_add(offset), matrix, visit);
                }
            }
            Kind::Struct(ref fields) => {
                for field in fields.iter().filter(|field| field.layout.words > 0) {
                    field.layout.each_offset_from(start.saturating_add(field.offset), field.matrix, visit);
                }
            }
        }
    }
}

/// Lays out each type once.
#[derive(Clone, Default)]
pub struct Layouts(FxHashMap<Type, Rc<Layout>>);

impl Layouts {
    pub fn of(&mut self, ty: &Type) -> Rc<Layout> {
        if let Some(known) = self.0.get(ty) {
            return known.clone();
        }
        let layout = Rc::new(match *ty {
            Type::Opaque(ref opaque) if let Some((scalar, count)) = opaque.as_vector() => {
                let (element, count) = (self.of(&Type::Scalar(scalar)), count.default_value().as_uint());
                // Only a block's layout asks for its size: no engine has values of it.
                let size = element.size * count.unwrap_or(0);
                Layout { size, alignment: element.alignment, ..Layout::default() }
            }
            Type::Void | Type::Opaque(_) => Layout::default(),
            Type::Scalar(scalar) => scalars(scalar, 1, 1),
            Type::Vector(scalar, rows) => scalars(scalar, 1, rows),
            Type::Matrix { scalar, columns, rows } => scalars(scalar, columns, rows),
            Type::Image(_) | Type::Sampler { .. } => scalars(Scalar::I64, 1, 1),
            Type::SampledImage(_) => scalars(Scalar::I64, 1, 2),
            Type::Pointer(_) => Layout { words: 2, size: 8, alignment: 8, kind: Kind::Pointer },
            Type::Struct(ref structure) => self.structure(structure),
            Type::Array(ref array) => {
                let (element, length) = (self.of(&array.element), array.length.default_value());
                let (stride, count) = (array.stride.map_or(element.size, u64::from), length.unwrap_or(0));
                Layout {
                    words: element.words.saturating_mul(count as usize),
                    size: stride.saturating_mul(count.into()),
                    alignment: element.alignment,
                    kind: Kind::Array { element, stride, length },
                }
            }
        });
        self.0.insert(ty.clone(), layout.clone());
        layout
    }

    /// The words of a constant. What is undefined is zero.
    pub fn words_of(&mut self, constant: &Constant) -> Vec<u64> {
        match constant.default_value().data() {
            ConstantData::Components(components) => components.to_vec(),
            ConstantData::Parts(parts) => parts.iter().flat_map(|part| self.words_of(part)).collect(),
            _ => vec![0; self.of(constant.ty()).words],
        }
    }

    /// A constant as it lies in a variable of type `ty`.
    pub fn bytes_of(&mut self, ty: &Type, constant: &Constant) -> Vec<u8> {
        let (layout, mut words) = (self.of(ty), self.words_of(constant).into_iter());
        let mut bytes = vec![0; layout.capacity() as usize];
        layout.each_offset(MatrixLayout::default(), |offset, size| {
            let place = bytes.iter_mut().skip(offset as usize).take(size);
            place.zip(words.next().unwrap_or(0).to_le_bytes()).for_each(|(to, byte)| *to = byte);
        });
        bytes
    }

    pub fn structure(&mut self, structure: &StructType) -> Layout {
        let round_up = |size: u64, alignment| size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        let (mut words, mut end, mut alignment, mut fields) = (0usize, 0, 1, Vec::new());
        for member in &structure.members {
            let (layout, declared) = (self.of(&member.ty), member.decorations.get(Decoration::Offset));
            let offset = declared.map_or_else(|| round_up(end, layout.alignment.max(1)), u64::from);
            let (first_word, matrix) = (words, MatrixLayout::of(&member.decorations));
            words = words.saturating_add(layout.words);
            end = end.max(offset.saturating_add(layout.size_as_member(matrix)));
            alignment = alignment.max(layout.alignment);
            fields.push(Field { layout, offset, first_word, matrix });
        }
        Layout { words, size: round_up(end, alignment), alignment, kind: Kind::Struct(fields) }
    }
}

/// The bytes of a scalar in memory.
pub fn scalar_size(scalar: Scalar) -> u64 {
    if scalar.is_bool() { 4 } else { u64::from(scalar.bits / 8) }
}

/// A scalar of up to 8 bytes in memory, zero-extended.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

fn scalars(scalar: Scalar, columns: u8, rows: u8) -> Layout {
    let bytes = scalar_size(scalar);
    let (columns, rows) = (u64::from(columns), u64::from(rows));
    let alignment = bytes * rows.next_power_of_two();
    let kind = Kind::Scalars { bytes, columns, rows };
    Layout { words: (columns * rows) as usize, size: alignment * columns, alignment, kind }
}
