//! The formulas on matrices. Where a vector may stand for a matrix, it is one column.

use super::Term;
use super::geometry::sum_of_products;
use super::term::Terms;

fn columns(matrix: Term<'_>) -> Terms<'_> {
    if matrix.ty().as_vector().is_some() { Terms::from_elem(matrix, 1) } else { matrix.parts() }
}

/// The scalars, by column and then by row.
fn cells(matrix: Term<'_>) -> Vec<Terms<'_>> {
    columns(matrix).into_iter().map(Term::parts).collect()
}

pub(crate) fn scale<'a>(args: &[Term<'a>]) -> Term<'a> {
    Term::join(columns(args[0]).into_iter().map(|column| column * args[1]))
}

pub(crate) fn product<'a>(args: &[Term<'a>]) -> Term<'a> {
    // The parts of a vector on the left are the columns of a matrix with one row.
    let left = args[0].parts();
    Term::join(cells(args[1]).iter().map(|weights| Term::each(&left, |left| sum_of_products(left, weights))))
}

pub(crate) fn outer_product<'a>(args: &[Term<'a>]) -> Term<'a> {
    Term::join(args[1].parts().into_iter().map(|factor| args[0] * factor))
}

pub(crate) fn transpose<'a>(args: &[Term<'a>]) -> Term<'a> {
    let cells = cells(args[0]);
    Term::join((0..cells[0].len()).map(|row| Term::join(cells.iter().map(|column| column[row]))))
}

pub(crate) fn determinant<'a>(args: &[Term<'a>]) -> Term<'a> {
    laplace_expansion(&cells(args[0]))
}

/// The adjugate over the determinant, which shares its cofactors.
pub(crate) fn inverse<'a>(args: &[Term<'a>]) -> Term<'a> {
    let cells = cells(args[0]);
    let adjugate: Vec<Terms<'a>> = (0..cells.len())
        .map(|column| (0..cells.len()).map(|row| cofactor(&cells, row, column)).collect())
        .collect();
    let first_row: Terms<'a> = adjugate.iter().map(|column| column[0]).collect();
    let reciprocal = cells[0][0].like(1.0) / sum_of_products(&cells[0], &first_row);
    Term::join(adjugate.into_iter().map(|column| Term::join(column) * reciprocal))
}

/// The determinant, along the first column.
fn laplace_expansion<'a>(cells: &[Terms<'a>]) -> Term<'a> {
    match cells {
        [only] => only[0],
        _ => sum_of_products(
            &cells[0],
            &(0..cells.len()).map(|row| cofactor(cells, 0, row)).collect::<Terms<'a>>(),
        ),
    }
}

fn cofactor<'a>(cells: &[Terms<'a>], column: usize, row: usize) -> Term<'a> {
    let mut minor = cells.to_vec();
    minor.remove(column);
    minor.iter_mut().for_each(|cells| _ = cells.remove(row));
    let determinant = laplace_expansion(&minor);
    if (column + row).is_multiple_of(2) { determinant } else { -determinant }
}
