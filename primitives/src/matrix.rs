//! Row-major matrices. When one holds frames, a row is a frame and time runs down the rows.

use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::{Index, IndexMut, Range};

/// Values do not make a matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// The number of values does not fit the shape.
    #[error("a matrix of {rows} rows and {cols} columns cannot hold {values} values")]
    Size {
        /// Rows asked for.
        rows: usize,
        /// Columns asked for.
        cols: usize,
        /// Values given.
        values: usize,
    },
    /// The rows differ in length.
    #[error("row {row} (from 0) has length {found}, where {expected} was expected; all rows must have one length")]
    Ragged {
        /// The first row whose length is not the commonest.
        row: usize,
        /// The commonest length.
        expected: usize,
        /// That row's length.
        found: usize,
    },
}

fn check_shape(rows: usize, cols: usize, values: usize) -> Result<(), ShapeError> {
    if rows.checked_mul(cols) == Some(values) { Ok(()) } else { Err(ShapeError::Size { rows, cols, values }) }
}

/// The length that all the rows have; 0 if there are none.
pub(crate) fn common_length<T>(rows: &[impl AsRef<[T]>]) -> Result<usize, ShapeError> {
    let lengths = || rows.iter().map(|row| row.as_ref().len());
    let first = lengths().next().unwrap_or(0);
    if lengths().all(|length| length == first) {
        return Ok(first);
    }
    // The first row may itself be the odd one.
    let mut counts = HashMap::<usize, usize>::new();
    for length in lengths() {
        *counts.entry(length).or_default() += 1;
    }
    let expected = lengths().min_by_key(|length| Reverse(counts[length])).expect("there are rows");
    let (row, found) = lengths().enumerate().find(|&(_, length)| length != expected).expect("the lengths differ");
    Err(ShapeError::Ragged { row, expected, found })
}

/// An owned row-major matrix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>")]
pub struct Matrix<T> {
    rows: usize,
    cols: usize,
    data: Vec<T>,
}

#[derive(Deserialize)]
struct Unchecked<T> {
    rows: usize,
    cols: usize,
    data: Vec<T>,
}

impl<T> TryFrom<Unchecked<T>> for Matrix<T> {
    type Error = ShapeError;

    fn try_from(raw: Unchecked<T>) -> Result<Self, ShapeError> {
        Self::new(raw.rows, raw.cols, raw.data)
    }
}

impl<T> Matrix<T> {
    /// Takes `data` row by row.
    pub fn new(rows: usize, cols: usize, data: Vec<T>) -> Result<Self, ShapeError> {
        check_shape(rows, cols, data.len()).map(|()| Self { rows, cols, data })
    }

    /// Fills each cell from its row and column.
    pub fn from_fn(rows: usize, cols: usize, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        let mut data = Vec::with_capacity(rows * cols);
        for row in 0..rows {
            data.extend((0..cols).map(|col| cell(row, col)));
        }
        Self { rows, cols, data }
    }

    /// Borrows the whole matrix.
    #[inline]
    pub fn view(&self) -> MatrixView<'_, T> {
        MatrixView { rows: self.rows, cols: self.cols, data: &self.data }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }

    /// One row, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.data[row * self.cols..][..self.cols]
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        self.view().iter_rows()
    }

    /// The rows in order, to change. Yields nothing if there are no columns.
    pub fn iter_rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, T> {
        self.data.chunks_exact_mut(self.cols.max(1))
    }

    /// All values, row by row.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// All values, row by row, to change.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// Gives up the values, row by row.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }
}

impl<T: Copy> Matrix<T> {
    /// Copies rows, which must all have one length.
    pub fn from_rows(rows: &[impl AsRef<[T]>]) -> Result<Self, ShapeError> {
        let cols = common_length(rows)?;
        let mut data = Vec::with_capacity(rows.len() * cols);
        for row in rows {
            data.extend_from_slice(row.as_ref());
        }
        Self::new(rows.len(), cols, data)
    }

    /// A matrix of `T::default()`.
    pub fn zeros(rows: usize, cols: usize) -> Self
    where
        T: Default,
    {
        Self { rows, cols, data: vec![T::default(); rows * cols] }
    }

    /// The identity.
    pub fn identity(size: usize) -> Self
    where
        T: From<u8>,
    {
        Self::from_fn(size, size, |row, col| T::from(u8::from(row == col)))
    }

    /// Applies `f` to every value.
    pub fn map<U>(&self, f: impl FnMut(T) -> U) -> Matrix<U> {
        self.view().map(f)
    }

    /// Swaps rows and columns.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self[(col, row)])
    }
}

impl<T: Copy> TryFrom<Vec<Vec<T>>> for Matrix<T> {
    type Error = ShapeError;

    fn try_from(rows: Vec<Vec<T>>) -> Result<Self, ShapeError> {
        Self::from_rows(&rows)
    }
}

impl<T: Copy> TryFrom<&[Vec<T>]> for Matrix<T> {
    type Error = ShapeError;

    fn try_from(rows: &[Vec<T>]) -> Result<Self, ShapeError> {
        Self::from_rows(rows)
    }
}

impl<T, const ROWS: usize, const COLS: usize> From<[[T; COLS]; ROWS]> for Matrix<T> {
    fn from(rows: [[T; COLS]; ROWS]) -> Self {
        Self { rows: ROWS, cols: COLS, data: rows.into_iter().flatten().collect() }
    }
}

impl<T: Copy> From<Matrix<T>> for Vec<Vec<T>> {
    fn from(matrix: Matrix<T>) -> Self {
        matrix.iter_rows().map(<[T]>::to_vec).collect()
    }
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        &self.row(row)[col]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        &mut self.row_mut(row)[col]
    }
}

/// A borrowed row-major matrix, so that owned and mapped data take one code path.
#[derive(Debug, PartialEq)]
pub struct MatrixView<'a, T> {
    rows: usize,
    cols: usize,
    data: &'a [T],
}

impl<T> Clone for MatrixView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MatrixView<'_, T> {}

impl<'a, T> From<&'a Matrix<T>> for MatrixView<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.view()
    }
}

impl<'a, T> MatrixView<'a, T> {
    /// Reads `data` row by row.
    pub fn new(rows: usize, cols: usize, data: &'a [T]) -> Result<Self, ShapeError> {
        check_shape(rows, cols, data.len()).map(|()| Self { rows, cols, data })
    }

    /// A matrix of one column.
    pub fn column(values: &'a [T]) -> Self {
        Self { rows: values.len(), cols: 1, data: values }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(self) -> usize {
        self.cols
    }

    /// One row.
    #[inline]
    pub fn row(self, row: usize) -> &'a [T] {
        &self.data[row * self.cols..][..self.cols]
    }

    /// Some consecutive rows.
    #[inline]
    pub fn slice_rows(self, rows: Range<usize>) -> Self {
        Self { rows: rows.len(), cols: self.cols, data: &self.data[rows.start * self.cols..rows.end * self.cols] }
    }

    /// The rows in order.
    pub fn iter_rows(self) -> impl DoubleEndedIterator<Item = &'a [T]> + ExactSizeIterator + Clone {
        (0..self.rows).map(move |row| self.row(row))
    }

    /// All values, row by row.
    #[inline]
    pub fn as_slice(self) -> &'a [T] {
        self.data
    }
}

impl<T: Copy> MatrixView<'_, T> {
    /// Applies `f` to every value.
    pub fn map<U>(self, f: impl FnMut(T) -> U) -> Matrix<U> {
        Matrix { rows: self.rows, cols: self.cols, data: self.data.iter().copied().map(f).collect() }
    }

    /// Copies the values.
    pub fn to_matrix(self) -> Matrix<T> {
        self.map(|value| value)
    }
}

impl<T> Index<(usize, usize)> for MatrixView<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        &self.row(row)[col]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_door_checks_the_shape() {
        assert!(Matrix::new(2, 2, vec![0.0; 3]).is_err());
        assert!(Matrix::<f32>::new(usize::MAX, 2, vec![]).is_err());
        assert!(Matrix::from_rows(&[vec![1, 2], vec![3], vec![4, 5, 6]]).is_err());
        assert!(serde_json::from_str::<Matrix<f32>>(r#"{"rows":2,"cols":1,"data":[1]}"#).is_err());
    }

    #[test]
    fn the_odd_row_is_named_wherever_it_stands() {
        for row in 0..3 {
            let mut rows = vec![vec![1.0, 2.0]; 3];
            rows[row].pop();
            assert_eq!(Matrix::try_from(rows), Err(ShapeError::Ragged { row, expected: 2, found: 1 }));
        }
        let all_unlike = Matrix::from_rows(&[vec![1, 2], vec![3], vec![4, 5, 6]]);
        assert_eq!(all_unlike, Err(ShapeError::Ragged { row: 1, expected: 2, found: 1 }));
    }

    #[test]
    fn nested_rows_convert_both_ways() {
        let rows = vec![vec![1, 2, 3], vec![4, 5, 6]];
        let matrix = Matrix::try_from(&rows[..]).unwrap();
        assert_eq!(matrix, Matrix::from([[1, 2, 3], [4, 5, 6]]));
        assert_eq!(Vec::from(matrix), rows);
    }

    #[test]
    fn values_run_row_by_row() {
        let matrix = Matrix::from_fn(3, 2, |row, col| 10 * row + col);
        assert_eq!(matrix.view().slice_rows(1..3).as_slice(), [10, 11, 20, 21]);
        assert_eq!(matrix.transposed().row(1), [1, 11, 21]);
    }
}
