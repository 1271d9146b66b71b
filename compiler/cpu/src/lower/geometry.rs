//! The vector and matrix opcodes, in scalars.

use lanescope_ir::Op;

use super::Words;
use crate::simd::Val;

/// The components by columns, and how many rows there are. A vector is one column.
type Matrix<'a, 'g> = (&'a [Val<'g>], usize);

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    /// Products and sums are not fused.
    pub is_precise: bool,
}

fn tabulate<'g>(columns: usize, rows: usize, cell: impl Fn(usize, usize) -> Val<'g>) -> Words<'g> {
    (0..columns * rows).map(|n| cell(n / rows, n % rows)).collect()
}

fn zip<'g>(a: &[Val<'g>], b: &[Val<'g>], combine: impl Fn(Val<'g>, Val<'g>) -> Val<'g>) -> Words<'g> {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}

impl Geometry {
    fn sum<'g>(self, mut products: impl Iterator<Item = (Val<'g>, Val<'g>)>) -> Val<'g> {
        let first = products.next().map(|(a, b)| a * b).expect("there is a term");
        products.fold(first, |sum, (a, b)| if self.is_precise { sum + a * b } else { a.mad(b, sum) })
    }

    fn dot<'g>(self, a: &[Val<'g>], b: &[Val<'g>]) -> Val<'g> {
        self.sum(a.iter().copied().zip(b.iter().copied()))
    }

    fn length<'g>(self, a: &[Val<'g>]) -> Val<'g> {
        if let [only] = a { only.apply(Op::FAbs) } else { self.dot(a, a).apply(Op::FSqrt) }
    }

    fn cofactor<'g>(self, (cells, rows): Matrix<'_, 'g>, column: usize, row: usize) -> Val<'g> {
        let skip = |index: usize, skipped: usize| index + usize::from(index >= skipped);
        let minor = tabulate(rows - 1, rows - 1, |c, r| cells[skip(c, column) * rows + skip(r, row)]);
        let determinant = self.determinant((&minor, rows - 1));
        if (column + row).is_multiple_of(2) { determinant } else { -determinant }
    }

    fn determinant<'g>(self, matrix: Matrix<'_, 'g>) -> Val<'g> {
        match matrix {
            (cells, 1) => cells[0],
            (cells, rows) => self.sum((0..rows).map(|row| (cells[row], self.cofactor(matrix, 0, row)))),
        }
    }

    /// `None` for an opcode of another kind.
    pub(super) fn compute<'g>(self, op: Op, args: &[Matrix<'_, 'g>]) -> Option<Words<'g>> {
        let [(a, rows), (b, inner), (c, _)] = [0, 1, 2].map(|n| args[n.min(args.len() - 1)]);
        Some(match op {
            Op::FDot => vec![self.dot(a, b)],
            Op::FLength => vec![self.length(a)],
            Op::FDistance => vec![self.length(&zip(a, b, |a, b| a - b))],
            Op::FNormalize => {
                let length = self.length(a);
                a.iter().map(|&own| own / length).collect()
            }
            Op::FCross => {
                let term = |first: usize, second: usize| a[first % 3] * b[second % 3];
                (0..3).map(|n| term(n + 1, n + 2) - term(n + 2, n + 1)).collect()
            }
            Op::FFaceForward => {
                let is_facing = self.dot(c, b).below(0.0);
                a.iter().map(|&own| own.when(is_facing, -own)).collect()
            }
            Op::FReflect => {
                let twice = self.dot(b, a) * 2.0;
                zip(a, b, |incident, normal| incident - twice * normal)
            }
            Op::FRefract => {
                let (cosine, eta, one) = (self.dot(b, a), c[0], a[0].like(1.0));
                let k = one - eta * eta * (one - cosine * cosine);
                let (along, is_total) = (eta * cosine + k.apply(Op::FSqrt), k.below(0.0));
                zip(a, b, |incident, normal| (eta * incident - along * normal).unless(is_total, 0.0))
            }
            Op::MatMul => {
                // A vector on the left is one row.
                let rows = if a.len() == rows { 1 } else { rows };
                let cell =
                    |column, row| self.sum((0..inner).map(|n| (a[n * rows + row], b[column * inner + n])));
                tabulate(b.len() / inner, rows, cell)
            }
            Op::OuterProduct => tabulate(inner, rows, |column, row| a[row] * b[column]),
            Op::Transpose => tabulate(rows, a.len() / rows, |column, row| a[row * rows + column]),
            Op::Determinant => vec![self.determinant(args[0])],
            Op::Inverse => {
                let adjugate = tabulate(rows, rows, |column, row| self.cofactor(args[0], row, column));
                let determinant = self.sum((0..rows).map(|row| (a[row], adjugate[row * rows])));
                adjugate.iter().map(|&cell| cell / determinant).collect()
            }
            _ => return None,
        })
    }
}
