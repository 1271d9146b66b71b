//! The bytes of a buffer, read by the members that its block declares.

use std::ops::ControlFlow;

use lanescope_ir::layout::{Kind, Layout, Layouts, MatrixLayout, little_endian};
use lanescope_ir::{Scalar, ScalarKind, Type};

use crate::show::show_number;

/// The first scalar, vector or matrix that two buffers disagree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Such as `lights[3].colour`.
    pub member: String,
    pub values: [String; 2],
}

/// A line for each scalar, vector and matrix that the bytes hold in full.
pub fn print_block(block: &Type, bytes: &[u8]) -> String {
    let mut text = String::new();
    _ = each_leaf(block, bytes.len(), &mut |leaf| {
        text.extend([leaf.path, " = ", &leaf.show(bytes), "\n"]);
        ControlFlow::<()>::Continue(())
    });
    text
}

/// Whether two floats differ by at most `tolerance`, which beyond 1 is relative. Any two NaNs do.
pub fn are_near([a, b]: [f64; 2], tolerance: f64) -> bool {
    a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= tolerance * a.abs().min(b.abs()).max(1.0)
}

/// Padding is not compared. With a `tolerance` above 0, floats only have to be [near](are_near).
pub fn first_difference(block: &Type, buffers: [&[u8]; 2], tolerance: f64) -> Option<Difference> {
    let agree = |leaf: &Leaf<'_>| {
        let [one, other] = buffers.map(|bytes| leaf.words(bytes));
        let float = leaf.ty.scalar().filter(|scalar| scalar.is_float() && tolerance > 0.0);
        let is_near =
            |a, b| float.is_some_and(|it| are_near([a, b].map(|bits| it.decode_float(bits)), tolerance));
        one.into_iter().zip(other).all(|(a, b)| a == b || is_near(a, b))
    };
    let compare = &mut |leaf: Leaf<'_>| match agree(&leaf) {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(Difference {
            member: leaf.path.into(),
            values: buffers.map(|bytes| leaf.show(bytes)),
        }),
    };
    each_leaf(block, buffers[0].len().min(buffers[1].len()), compare).break_value()
}

struct Leaf<'a> {
    path: &'a str,
    ty: &'a Type,
    /// The offset and the size of each scalar.
    places: &'a [(usize, usize)],
}

impl Leaf<'_> {
    fn words(&self, bytes: &[u8]) -> Vec<u64> {
        self.places.iter().map(|&(offset, size)| little_endian(&bytes[offset..][..size])).collect()
    }

    fn show(&self, bytes: &[u8]) -> String {
        let list = |parts: Vec<String>| {
            if let [only] = &parts[..] { only.clone() } else { format!("({})", parts.join(", ")) }
        };
        let (words, rows) = (self.words(bytes), self.ty.element().filter(|_| self.ty.as_vector().is_none()));
        let Some(scalar) = self.ty.scalar() else { return format!("{:#x}", words[0]) };
        let columns = words.chunks(rows.map_or(words.len(), |column| column.components()));
        list(
            columns
                .map(|column| list(column.iter().map(|&bits| show_scalar(scalar, bits)).collect()))
                .collect(),
        )
    }
}

fn show_scalar(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Float | ScalarKind::SignedInt => show_number(scalar, bits),
        _ => bits.to_string(),
    }
}

type Visitor<'a, T> = &'a mut dyn FnMut(Leaf<'_>) -> ControlFlow<T>;

fn each_leaf<T>(block: &Type, size: usize, visit: Visitor<'_, T>) -> ControlFlow<T> {
    let mut walk = Walk { size: size as u64, path: String::new(), places: Vec::new(), visit };
    walk.part(block, &Layouts::default().of(block), (0, MatrixLayout::default()))
}

struct Walk<'a, T> {
    size: u64,
    path: String,
    places: Vec<(usize, usize)>,
    visit: Visitor<'a, T>,
}

impl<T> Walk<'_, T> {
    fn part(&mut self, ty: &Type, layout: &Layout, (start, matrix): (u64, MatrixLayout)) -> ControlFlow<T> {
        let (outer, size) = (self.path.len(), self.size);
        let part_at = |index| {
            let (offset, matrix) = layout.part(matrix, index)?;
            Some((start.checked_add(offset).filter(|&at| at < size)?, matrix))
        };
        match (ty, &layout.kind) {
            (Type::Struct(structure), Kind::Struct(fields)) => {
                for (index, (member, field)) in (0..).zip(structure.members.iter().zip(fields)) {
                    let Some(at) = part_at(index) else { continue };
                    self.path.extend([if outer == 0 { "" } else { "." }, &member.name]);
                    self.part(&member.ty, &field.layout, at)?;
                    self.path.truncate(outer);
                }
            }
            (Type::Array(array), Kind::Array { element, .. }) => {
                for (index, at) in (0..size).map_while(|index| Some((index, part_at(index)?))) {
                    self.path.push_str(&format!("[{index}]"));
                    self.part(&array.element, element, at)?;
                    self.path.truncate(outer);
                }
            }
            _ => {
                self.places.clear();
                layout.each_offset(matrix, |offset, size| {
                    self.places.push((start.saturating_add(offset) as usize, size))
                });
                if !self.places.is_empty()
                    && self.places.iter().all(|(offset, bytes)| offset.saturating_add(*bytes) as u64 <= size)
                {
                    (self.visit)(Leaf { path: &self.path, ty, places: &self.places })?;
                }
            }
        }
        ControlFlow::Continue(())
    }
}
