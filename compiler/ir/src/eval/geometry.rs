//! The values of the vector and matrix opcodes.

use smallvec::{SmallVec, smallvec};

use crate::constant::Constant;
use crate::types::Type;

/// Components, by columns.
pub(crate) type Floats = SmallVec<[f64; 16]>;

/// A matrix, or a vector or scalar as one column.
pub(crate) struct Matrix {
    cells: Floats,
    rows: usize,
}

impl Matrix {
    pub(super) fn of(constant: &Constant) -> Option<Matrix> {
        let scalar = constant.ty().scalar()?;
        let cells: Floats = constant.components()?.iter().map(|&bits| scalar.decode_float(bits)).collect();
        let rows =
            if let Type::Matrix { rows, .. } = constant.ty() { usize::from(*rows) } else { cells.len() };
        Some(Matrix { cells, rows })
    }

    fn columns(&self) -> usize {
        self.cells.len() / self.rows
    }

    fn at(&self, column: usize, row: usize) -> f64 {
        self.cells[column * self.rows + row]
    }

    fn dot(&self, other: &Matrix) -> f64 {
        self.zip(other, |a, b| a * b).iter().sum()
    }

    fn zip(&self, other: &Matrix, combine: impl Fn(f64, f64) -> f64) -> Floats {
        self.cells.iter().zip(&other.cells).map(|(&a, &b)| combine(a, b)).collect()
    }

    fn scaled(&self, factor: f64) -> Floats {
        self.cells.iter().map(|cell| cell * factor).collect()
    }

    fn cofactor(&self, column: usize, row: usize) -> f64 {
        let skip = |index: usize, skipped: usize| index + usize::from(index >= skipped);
        let rows = self.rows - 1;
        let minor =
            Matrix { cells: tabulate(rows, rows, |c, r| self.at(skip(c, column), skip(r, row))), rows };
        if (column + row).is_multiple_of(2) { minor.determinant() } else { -minor.determinant() }
    }

    fn determinant(&self) -> f64 {
        match self.rows {
            1 => self.cells[0],
            rows => (0..rows).map(|row| self.at(0, row) * self.cofactor(0, row)).sum(),
        }
    }
}

fn tabulate(columns: usize, rows: usize, cell: impl Fn(usize, usize) -> f64) -> Floats {
    (0..columns * rows).map(|n| cell(n / rows, n % rows)).collect()
}

pub(crate) fn dot(args: &[Matrix]) -> Floats {
    smallvec![args[0].dot(&args[1])]
}

pub(crate) fn length(args: &[Matrix]) -> Floats {
    smallvec![args[0].dot(&args[0]).sqrt()]
}

pub(crate) fn distance(args: &[Matrix]) -> Floats {
    smallvec![args[0].zip(&args[1], |a, b| (a - b) * (a - b)).iter().sum::<f64>().sqrt()]
}

pub(crate) fn normalize(args: &[Matrix]) -> Floats {
    let length = length(args)[0];
    args[0].cells.iter().map(|cell| cell / length).collect()
}

pub(crate) fn cross(args: &[Matrix]) -> Floats {
    let term = |first: usize, second: usize| args[0].cells[first % 3] * args[1].cells[second % 3];
    (0..3).map(|n| term(n + 1, n + 2) - term(n + 2, n + 1)).collect()
}

pub(crate) fn face_forward(args: &[Matrix]) -> Floats {
    args[0].scaled(if args[2].dot(&args[1]) < 0.0 { 1.0 } else { -1.0 })
}

pub(crate) fn reflect(args: &[Matrix]) -> Floats {
    let twice = 2.0 * args[1].dot(&args[0]);
    args[0].zip(&args[1], |incident, normal| incident - twice * normal)
}

pub(crate) fn refract(args: &[Matrix]) -> Floats {
    let (cosine, eta) = (args[1].dot(&args[0]), args[2].cells[0]);
    let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
    args[0].zip(
        &args[1],
        |incident, normal| if k < 0.0 { 0.0 } else { eta * incident - (eta * cosine + k.sqrt()) * normal },
    )
}

pub(crate) fn product(args: &[Matrix]) -> Floats {
    let (left, right) = (&args[0], &args[1]);
    // A vector on the left is one row.
    let rows = if left.columns() == 1 { 1 } else { left.rows };
    tabulate(right.columns(), rows, |column, row| {
        (0..right.rows).map(|n| left.cells[n * rows + row] * right.at(column, n)).sum()
    })
}

pub(crate) fn outer_product(args: &[Matrix]) -> Floats {
    tabulate(args[1].rows, args[0].rows, |column, row| args[0].cells[row] * args[1].cells[column])
}

pub(crate) fn transpose(args: &[Matrix]) -> Floats {
    tabulate(args[0].rows, args[0].columns(), |column, row| args[0].at(row, column))
}

pub(crate) fn determinant(args: &[Matrix]) -> Floats {
    smallvec![args[0].determinant()]
}

pub(crate) fn inverse(args: &[Matrix]) -> Floats {
    let (matrix, determinant) = (&args[0], args[0].determinant());
    tabulate(matrix.rows, matrix.rows, |column, row| matrix.cofactor(row, column) / determinant)
}
