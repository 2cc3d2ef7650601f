//! Matrices.

use crate::error::{FileError, invalid};
use primitives::MatrixView;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Matrix {
    rows: usize,
    cols: usize,
    /// Row by row.
    values: Vec<f32>,
}

impl Matrix {
    pub fn new(matrix: MatrixView<'_, f32>) -> Self {
        Self { rows: matrix.rows(), cols: matrix.cols(), values: matrix.as_slice().to_vec() }
    }

    pub fn build(self) -> Result<primitives::Matrix<f32>, FileError> {
        primitives::Matrix::new(self.rows, self.cols, self.values).map_err(invalid)
    }
}
