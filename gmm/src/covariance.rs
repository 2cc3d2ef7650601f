//! Factoring and flooring covariance matrices.

use crate::rows_of;
use primitives::{Matrix, linalg};

/// Mirrored correlations may differ by this much, as they do in a matrix that was computed in `f32`.
const SYMMETRY_TOLERANCE: f64 = 1e-5;
/// No direction keeps less than this share of the variance of the dimensions that it mixes. Products summed in `f32`
/// cannot tell a smaller share from zero.
const MIN_EIGENVALUE_SHARE: f64 = 2e-6;

/// L⁻¹ and ln|Σ|, where Σ = LLᵀ.
#[derive(Clone, Debug)]
pub(crate) struct InverseCholesky {
    pub(crate) whitener: Matrix<f64>,
    pub(crate) log_det: f64,
}

impl InverseCholesky {
    /// `None` unless the matrix is finite, symmetric within rounding, and positive definite.
    pub(crate) fn new(covariance: &Matrix<f64>) -> Option<Self> {
        let dim = covariance.rows();
        let symmetric = |i: usize, j: usize| {
            let size = covariance[(i, i)].sqrt() * covariance[(j, j)].sqrt();
            (covariance[(i, j)] - covariance[(j, i)]).abs() <= SYMMETRY_TOLERANCE * size
        };
        if !(0..dim).all(|i| (0..=i).all(|j| symmetric(i, j))) {
            return None;
        }
        let lower = linalg::cholesky(covariance)?;
        let mut whitener = Matrix::<f64>::identity(dim);
        for i in 0..dim {
            let (above, row) = whitener.as_mut_slice().split_at_mut(i * dim);
            for (j, above) in above.chunks_exact(dim).enumerate() {
                let factor = lower[(i, j)];
                for (value, above) in row.iter_mut().zip(&above[..=j]) {
                    *value -= factor * above;
                }
            }
            for value in row[..=i].iter_mut() {
                *value /= lower[(i, i)];
            }
        }
        let log_det = (0..dim).map(|i| 2.0 * lower[(i, i)].ln()).sum::<f64>();
        (log_det.is_finite() && whitener.as_slice().iter().all(|value| value.is_finite()))
            .then_some(Self { whitener, log_det })
    }

    /// L⁻¹z, element by element.
    pub(crate) fn whiten(&self, z: &[f64]) -> impl Iterator<Item = f64> {
        self.whitener.iter_rows().enumerate().map(move |(i, row)| dot(&row[..=i], z))
    }

    /// Replaces z with Lz.
    pub(crate) fn colour(&self, z: &mut [f64]) {
        for (i, row) in self.whitener.iter_rows().enumerate() {
            z[i] = (z[i] - dot(&row[..i], z)) / row[i];
        }
    }
}

/// Raises `covariance` until it is at least diag(`floor`) in every direction, and returns how many directions rose.
///
/// Eigenvalues are floored in the space where the floor is the identity, which gives the most likely covariance of
/// all that satisfy it.
pub(crate) fn floor_covariance(covariance: &mut [f64], floor: &[f64]) -> usize {
    let raised = raise_eigenvalues(covariance, floor);
    // Sums about a far-off centre can be so indefinite that the floor is lost in the rounding of the correction.
    if raised > 0 && linalg::cholesky(&rows_of(floor.len(), covariance.to_vec())).is_none() {
        raise_eigenvalues(covariance, floor);
    }
    raised
}

fn raise_eigenvalues(covariance: &mut [f64], floor: &[f64]) -> usize {
    let dim = floor.len();
    let units: Vec<_> = (0..dim).map(|i| floor[i].max(MIN_EIGENVALUE_SHARE * covariance[i * dim + i]).sqrt()).collect();
    let excess = Matrix::from_fn(dim, dim, |i, j| covariance[i * dim + j] / (units[i] * units[j]) - f64::from(i == j));
    if linalg::cholesky(&excess).is_some() {
        return 0;
    }
    let Some((values, vectors)) = linalg::symmetric_eigen(&excess) else { return 0 };
    let lacking = || values.iter().zip(vectors.iter_rows()).filter(|(value, _)| **value < 0.0);
    for (value, vector) in lacking() {
        let direction: Vec<_> = vector.iter().zip(&units).map(|(x, unit)| x * unit).collect();
        for (row, a) in covariance.chunks_exact_mut(dim).zip(&direction) {
            for (cell, b) in row.iter_mut().zip(&direction) {
                *cell -= value * (a * b);
            }
        }
    }
    lacking().count()
}

/// The square matrix with `values` on its diagonal.
pub(crate) fn diagonal_matrix<T: Copy + Default>(values: &[T]) -> Matrix<T> {
    Matrix::from_fn(values.len(), values.len(), |i, j| if i == j { values[i] } else { T::default() })
}

/// The inner product, over the shorter length.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
