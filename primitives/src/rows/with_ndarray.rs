//! Conversions to and from ndarray's arrays.

use super::{IntoRows, Layout, Rows};
use crate::{Matrix, MatrixView};
use ndarray::{Array2, ArrayBase, ArrayView1, ArrayView2, Axis, Data, Ix1, Ix2};
use std::borrow::Cow;
use std::ops::Range;

/// As [`Rows::values`].
pub(super) fn values<T: Copy>(array: ArrayView2<'_, T>, range: Range<usize>) -> Cow<'_, [T]> {
    let rows = array.slice_axis_move(Axis(0), range.into());
    match rows.to_slice() {
        Some(values) => values.into(),
        None => rows.iter().copied().collect(),
    }
}

impl<'a, T: Copy> IntoRows<'a> for ArrayView2<'a, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        Rows(Layout::Ndarray(self))
    }
}

impl<'a, T: Copy> IntoRows<'a> for ArrayView1<'a, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        self.insert_axis(Axis(1)).into_rows()
    }
}

impl<'a, T: Copy + 'a, S: Data<Elem = T>> IntoRows<'a> for &'a ArrayBase<S, Ix2, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        self.view().into_rows()
    }
}

impl<'a, T: Copy + 'a, S: Data<Elem = T>> IntoRows<'a> for &'a ArrayBase<S, Ix1, T> {
    type Value = T;

    fn into_rows(self) -> Rows<'a, T> {
        self.view().into_rows()
    }
}

impl<T: Copy> From<ArrayView2<'_, T>> for Matrix<T> {
    fn from(array: ArrayView2<'_, T>) -> Self {
        array.into_rows().to_matrix().expect("an array is never ragged")
    }
}

impl<T> From<Matrix<T>> for Array2<T> {
    fn from(matrix: Matrix<T>) -> Self {
        let shape = (matrix.rows(), matrix.cols());
        Self::from_shape_vec(shape, matrix.into_vec()).expect("a matrix fills its shape")
    }
}

impl<'a, T> From<MatrixView<'a, T>> for ArrayView2<'a, T> {
    fn from(matrix: MatrixView<'a, T>) -> Self {
        Self::from_shape((matrix.rows(), matrix.cols()), matrix.as_slice()).expect("a matrix fills its shape")
    }
}
