//! numpy's arrays as the libraries' vectors and matrices, and back.
//!
//! Input is copied, so that the work owns it: other threads may then change the array, and Ctrl-C may leave the work
//! behind. Output is handed over.

use crate::errors::raise;
use numpy::{Element, IntoPyArray, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use primitives::{Matrix, MatrixView};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Below this many values a copy takes less time than another thread may keep the GIL once it has it.
const COPIED_WITH_THE_GIL: usize = 1 << 20;

fn values<'a, T: Element>(array: &'a PyReadonlyArrayDyn<'_, T>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("expected an array in row-major order"));
    }
    Ok(array.as_slice()?)
}

/// An array of two dimensions, for work on the calling thread.
pub fn view<'a, T: Element>(array: &'a PyReadonlyArrayDyn<'_, T>) -> PyResult<MatrixView<'a, T>> {
    let &[rows, cols] = array.shape() else { return Err(PyValueError::new_err("expected two dimensions")) };
    MatrixView::new(rows, cols, values(array)?).map_err(raise)
}

fn copy<T: Element + Copy>(py: Python<'_>, values: &[T]) -> Vec<T> {
    if values.len() < COPIED_WITH_THE_GIL { values.to_vec() } else { py.detach(|| values.to_vec()) }
}

/// The values of an array of any shape, row by row.
#[derive(Clone)]
pub struct Flat<T>(pub Vec<T>);

impl<T: Element + Copy> FromPyObject<'_, '_> for Flat<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(copy(object.py(), values(&object.extract()?)?)))
    }
}

impl<'py, T: Element> IntoPyObject<'py> for Flat<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(self.0.into_pyarray(py).into_any())
    }
}

/// An array of two dimensions.
pub struct Rows<T>(pub Matrix<T>);

impl<T: Element + Copy> FromPyObject<'_, '_> for Rows<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let array = object.extract()?;
        let matrix = view(&array)?;
        Matrix::new(matrix.rows(), matrix.cols(), copy(object.py(), matrix.as_slice())).map(Self).map_err(raise)
    }
}

impl<'py, T: Element> IntoPyObject<'py> for Rows<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let shape = [self.0.rows(), self.0.cols()];
        Ok(self.0.into_vec().into_pyarray(py).reshape(shape)?.into_any())
    }
}

/// States or labels as numpy's usual integers.
pub fn indices<T: TryInto<i64>>(values: Vec<T>) -> Flat<i64> {
    Flat(values.into_iter().map(|value| value.try_into().unwrap_or(i64::MAX)).collect())
}

/// Rows of probabilities that sum to one in double precision, as `numpy.random.choice` demands.
pub fn distributions(mut rows: Matrix<f64>) -> Rows<f64> {
    for row in rows.iter_rows_mut() {
        let scale = row.iter().sum::<f64>().recip();
        row.iter_mut().for_each(|probability| *probability *= scale);
    }
    Rows(rows)
}
