//! The forms in which callers hold their frames, behind one type.

#[cfg(feature = "linalg")]
mod with_faer;
#[cfg(feature = "ndarray")]
mod with_ndarray;

use crate::matrix::{Matrix, MatrixView, ShapeError, common_length};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
enum Layout<'a, T> {
    RowMajor(MatrixView<'a, T>),
    Vecs(&'a [Vec<T>]),
    Slices(&'a [&'a [T]]),
    #[cfg(feature = "linalg")]
    Faer(faer::MatRef<'a, T>),
    #[cfg(feature = "ndarray")]
    Ndarray(ndarray::ArrayView2<'a, T>),
}

/// Borrowed rows in any memory layout. Nested ones may differ in length until [`check`](Self::check) has passed.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a, T>(Layout<'a, T>);

impl<'a, T: Copy> Rows<'a, T> {
    /// The number of rows.
    pub fn rows(self) -> usize {
        match self.0 {
            Layout::RowMajor(matrix) => matrix.rows(),
            Layout::Vecs(rows) => rows.len(),
            Layout::Slices(rows) => rows.len(),
            #[cfg(feature = "linalg")]
            Layout::Faer(matrix) => matrix.nrows(),
            #[cfg(feature = "ndarray")]
            Layout::Ndarray(array) => array.nrows(),
        }
    }

    /// The number of columns; for nested rows, the length of the first.
    pub fn cols(self) -> usize {
        match self.0 {
            Layout::RowMajor(matrix) => matrix.cols(),
            Layout::Vecs(rows) => rows.first().map_or(0, Vec::len),
            Layout::Slices(rows) => rows.first().map_or(0, |row| row.len()),
            #[cfg(feature = "linalg")]
            Layout::Faer(matrix) => matrix.ncols(),
            #[cfg(feature = "ndarray")]
            Layout::Ndarray(array) => array.ncols(),
        }
    }

    /// Fails if the rows differ in length.
    pub fn check(self) -> Result<(), ShapeError> {
        match self.0 {
            Layout::Vecs(rows) => common_length(rows).map(drop),
            Layout::Slices(rows) => common_length(rows).map(drop),
            _ => Ok(()),
        }
    }

    /// The values of some rows, end to end. They are copied only if they do not lie so already.
    ///
    /// # Panics
    /// If there are no such rows.
    pub fn values(self, range: Range<usize>) -> Cow<'a, [T]> {
        match self.0 {
            Layout::RowMajor(matrix) => matrix.slice_rows(range).as_slice().into(),
            Layout::Vecs(rows) => rows[range].concat().into(),
            Layout::Slices(rows) => rows[range].concat().into(),
            #[cfg(feature = "linalg")]
            Layout::Faer(matrix) => Matrix::from(matrix.subrows(range.start, range.len())).into_vec().into(),
            #[cfg(feature = "ndarray")]
            Layout::Ndarray(array) => with_ndarray::values(array, range),
        }
    }

    /// Copies the values. Fails if the rows differ in length.
    pub fn to_matrix(self) -> Result<Matrix<T>, ShapeError> {
        self.check()?;
        Matrix::new(self.rows(), self.cols(), self.values(0..self.rows()).into_owned())
    }
}

/// Anything that holds a frame in each row:
///
/// - a `&`[`Matrix`] or a [`MatrixView`];
/// - a borrowed slice, array or `Vec` of [`Row`]s: `&Vec<Vec<f64>>`, `&[[f32; 3]]` or, for one column, `&[f64]`;
/// - faer's `MatRef` and `&Mat`, with the `linalg` feature;
/// - ndarray's views and borrowed arrays of two axes, or of one as a column, with the `ndarray` feature.
pub trait IntoRows<'a> {
    /// What a cell holds.
    type Value: Copy + 'a;

    /// Borrows the rows where they lie.
    fn into_rows(self) -> Rows<'a, Self::Value>;
}

impl<'a, T: Copy> IntoRows<'a> for Rows<'a, T> {
    type Value = T;

    fn into_rows(self) -> Self {
        self
    }
}

impl<'a, T: Copy> IntoRows<'a> for MatrixView<'a, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        Rows(Layout::RowMajor(self))
    }
}

impl<'a, T: Copy> IntoRows<'a> for &'a Matrix<T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        self.view().into_rows()
    }
}

impl<'a, R: Row> IntoRows<'a> for &'a [R] {
    type Value = R::Value;

    fn into_rows(self) -> Rows<'a, R::Value> {
        R::rows_of(self)
    }
}

impl<'a, R: Row, const ROWS: usize> IntoRows<'a> for &'a [R; ROWS] {
    type Value = R::Value;

    fn into_rows(self) -> Rows<'a, R::Value> {
        R::rows_of(self)
    }
}

impl<'a, R: Row> IntoRows<'a> for &'a Vec<R> {
    type Value = R::Value;

    fn into_rows(self) -> Rows<'a, R::Value> {
        R::rows_of(self)
    }
}

/// One frame in a list of frames: an array, a `Vec`, a slice, or a single number.
pub trait Row: Sized {
    /// What a cell holds.
    type Value: Copy;

    /// Borrows a list of frames.
    fn rows_of(list: &[Self]) -> Rows<'_, Self::Value>;
}

impl<T: Copy, const COLS: usize> Row for [T; COLS] {
    type Value = T;

    fn rows_of(list: &[Self]) -> Rows<'_, T> {
        MatrixView::new(list.len(), COLS, list.as_flattened()).expect("arrays have one length").into_rows()
    }
}

impl<T: Copy> Row for Vec<T> {
    type Value = T;

    fn rows_of(list: &[Self]) -> Rows<'_, T> {
        Rows(Layout::Vecs(list))
    }
}

impl<T: Copy> Row for &[T] {
    type Value = T;

    fn rows_of(list: &[Self]) -> Rows<'_, T> {
        Rows(Layout::Slices(list))
    }
}

macro_rules! single_number_is_a_row {
    ($($number:ty),*) => {$(
        impl Row for $number {
            type Value = Self;

            fn rows_of(list: &[Self]) -> Rows<'_, Self> {
                MatrixView::column(list).into_rows()
            }
        }
    )*};
}

single_number_is_a_row!(f32, f64, u32);

/// Values that can stand for `T` with nothing lost: `T` itself, and `f32` for `f64`.
pub trait Widen<T: Copy>: Copy {
    /// The values as `T`, copied only if they are of another type.
    fn widen(values: Cow<'_, [Self]>) -> Cow<'_, [T]>;
}

impl<T: Copy> Widen<T> for T {
    fn widen(values: Cow<'_, [T]>) -> Cow<'_, [T]> {
        values
    }
}

impl Widen<f64> for f32 {
    fn widen(values: Cow<'_, [f32]>) -> Cow<'_, [f64]> {
        values.iter().map(|&value| f64::from(value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) const ARRAYS: [[f64; 2]; 3] = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];

    /// The rows are those of [`ARRAYS`], and are read in place if and only if `in_place`.
    #[track_caller]
    pub(super) fn check<'a>(rows: impl IntoRows<'a, Value = f64>, in_place: bool) {
        let rows = rows.into_rows();
        assert_eq!(rows.to_matrix(), Ok(Matrix::from(ARRAYS)));
        assert_eq!(*rows.values(1..3), [3.0, 4.0, 5.0, 6.0]);
        assert_eq!(matches!(rows.values(1..3), Cow::Borrowed(_)), in_place);
        assert!(rows.values(3..3).is_empty());
    }

    #[test]
    fn every_form_gives_the_same_rows() {
        check(&ARRAYS, true);
        check(&ARRAYS.to_vec(), true);
        check(&Matrix::from(ARRAYS), true);
        check(&ARRAYS.map(Vec::from).to_vec(), false);
        check(&ARRAYS.iter().map(|row| &row[..]).collect::<Vec<_>>()[..], false);
        assert_eq!([7u32, 8].into_rows().to_matrix(), Ok(Matrix::from([[7], [8]])));
    }

    #[test]
    fn ragged_rows_are_refused_even_if_their_values_would_fill_a_matrix() {
        let rows = vec![vec![1, 2], vec![3], vec![4, 5, 6]];
        assert_eq!(rows.into_rows().to_matrix(), Err(ShapeError::Ragged { row: 1, expected: 2, found: 1 }));
    }
}
