//! Conversions to and from faer's matrices.

use super::{IntoRows, Layout, Rows};
use crate::{Matrix, MatrixView};
use faer::{Mat, MatRef};

impl<'a, T: Copy> IntoRows<'a> for MatRef<'a, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        Rows(Layout::Faer(self))
    }
}

impl<'a, T: Copy> IntoRows<'a> for &'a Mat<T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        self.as_ref().into_rows()
    }
}

impl<T: Copy> From<MatRef<'_, T>> for Matrix<T> {
    fn from(matrix: MatRef<'_, T>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |row, col| matrix[(row, col)])
    }
}

impl<'a, T> From<MatrixView<'a, T>> for MatRef<'a, T> {
    fn from(matrix: MatrixView<'a, T>) -> Self {
        Self::from_row_major_slice(matrix.as_slice(), matrix.rows(), matrix.cols())
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{ARRAYS, check};
    use super::*;

    #[test]
    fn a_row_is_a_row_whatever_the_memory_order() {
        check(&Mat::from_fn(3, 2, |row, col| ARRAYS[row][col]), false);
        check(Mat::from_fn(2, 3, |row, col| ARRAYS[col][row]).transpose(), false);
        check(MatRef::from(Matrix::from(ARRAYS).view()), false);
    }
}
