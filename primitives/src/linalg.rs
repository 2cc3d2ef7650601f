//! Dense linear algebra on [`Matrix`], done by faer on the calling thread.
//!
//! The functions are not generic, so faer's code is compiled once, here, and not again in each crate.

use crate::{Matrix, MatrixView};
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

fn own_finite(matrix: &Mat<f64>) -> Option<Matrix<f64>> {
    Some(Matrix::from(matrix.as_ref())).filter(|matrix| matrix.as_slice().iter().all(|value| value.is_finite()))
}

/// A factor of a product.
#[derive(Clone, Copy, Debug)]
pub enum Factor<'a, T> {
    /// The matrix as it is.
    Plain(MatrixView<'a, T>),
    /// Its transpose.
    Transposed(MatrixView<'a, T>),
}

impl<'a, T> Factor<'a, T> {
    fn borrow(self) -> MatRef<'a, T> {
        match self {
            Self::Plain(matrix) => MatRef::from(matrix),
            Self::Transposed(matrix) => MatRef::from(matrix).transpose(),
        }
    }
}

macro_rules! add_product {
    ($name:ident, $float:ty) => {
        /// `sum += left · right`, with `sum` row by row.
        ///
        /// # Panics
        /// If the shapes do not fit.
        pub fn $name(sum: &mut [$float], left: Factor<'_, $float>, right: Factor<'_, $float>) {
            let left = left.borrow();
            let right = right.borrow();
            let sum = MatMut::from_row_major_slice_mut(sum, left.nrows(), right.ncols());
            faer::linalg::matmul::matmul(sum, Accum::Add, left, right, 1.0, Par::Seq);
        }
    };
}

add_product!(add_product_f32, f32);
add_product!(add_product_f64, f64);

/// `left · right`.
pub fn product(left: &Matrix<f64>, right: &Matrix<f64>) -> Matrix<f64> {
    let mut out = Matrix::zeros(left.rows(), right.cols());
    add_product_f64(out.as_mut_slice(), Factor::Plain(left.view()), Factor::Plain(right.view()));
    out
}

/// The inverse of a square matrix, or `None` if it is singular.
pub fn inverse(matrix: &Matrix<f64>) -> Option<Matrix<f64>> {
    own_finite(&MatRef::from(matrix.view()).partial_piv_lu().inverse())
}

/// ln |det| of a square matrix; not finite if it is singular.
pub fn log_abs_det(matrix: &Matrix<f64>) -> f64 {
    let factors = MatRef::from(matrix.view()).partial_piv_lu();
    (0..matrix.rows()).map(|i| factors.U()[(i, i)].abs().ln()).sum()
}

/// The lower-triangular L with LLᵀ = `matrix`, or `None` if that is not positive definite.
pub fn cholesky(matrix: &Matrix<f64>) -> Option<Matrix<f64>> {
    MatRef::from(matrix.view()).llt(Side::Lower).ok().map(|factors| Matrix::from(factors.L()))
}

/// The inverse of a symmetric matrix, or `None` if it is not positive definite.
pub fn spd_inverse(matrix: &Matrix<f64>) -> Option<Matrix<f64>> {
    own_finite(&MatRef::from(matrix.view()).llt(Side::Lower).ok()?.inverse())
}

/// The X with `matrix` · X = `right`, or `None` if the symmetric `matrix` is not positive definite.
pub fn spd_solve(matrix: &Matrix<f64>, right: &Matrix<f64>) -> Option<Matrix<f64>> {
    own_finite(&MatRef::from(matrix.view()).llt(Side::Lower).ok()?.solve(MatRef::from(right.view())))
}

/// The eigenvalues of a symmetric matrix, largest first, and the unit eigenvectors as rows, each with
/// its largest element positive so that the result does not depend on the CPU. `None` if the matrix is not finite.
pub fn symmetric_eigen(matrix: &Matrix<f64>) -> Option<(Vec<f64>, Matrix<f64>)> {
    if !matrix.as_slice().iter().all(|value| value.is_finite()) {
        return None;
    }
    let eigen = MatRef::from(matrix.view()).self_adjoint_eigen(Side::Lower).ok()?;
    let values = (0..matrix.rows()).rev().map(|i| eigen.S()[i]).collect();
    let mut vectors = Matrix::from(eigen.U().transpose().reverse_rows());
    for vector in vectors.iter_rows_mut() {
        let largest = vector.iter().fold(0.0f64, |best, &value| if value.abs() > best.abs() { value } else { best });
        for value in vector.iter_mut() {
            *value *= largest.signum();
        }
    }
    Some((values, vectors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_close(found: &Matrix<f64>, expected: &Matrix<f64>) {
        assert!(found.as_slice().iter().zip(expected.as_slice()).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
    }

    #[test]
    fn factorisations_multiply_back() {
        let matrix = Matrix::from_rows(&[[5.0, 2.0], [2.0, 2.0]]).unwrap();
        assert_close(&product(&inverse(&matrix).unwrap(), &matrix), &Matrix::identity(2));
        assert_close(&product(&spd_inverse(&matrix).unwrap(), &matrix), &Matrix::identity(2));
        let lower = cholesky(&matrix).unwrap();
        assert_close(&product(&lower, &lower.transposed()), &matrix);
        assert!((log_abs_det(&matrix) - 6f64.ln()).abs() < 1e-12);
        let (values, vectors) = symmetric_eigen(&matrix).unwrap();
        assert!((values[0] - 6.0).abs() + (values[1] - 1.0).abs() < 1e-12);
        assert_close(&vectors, &Matrix::from_rows(&[[2.0, 1.0], [-1.0, 2.0]]).unwrap().map(|x| x / 5f64.sqrt()));
    }

    #[test]
    fn singular_matrices_are_refused() {
        let matrix = Matrix::from_rows(&[[1.0, 2.0], [2.0, 4.0]]).unwrap();
        assert!(inverse(&matrix).is_none() && cholesky(&matrix).is_none() && spd_inverse(&matrix).is_none());
    }
}
