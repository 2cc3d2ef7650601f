//! Gaussian mixtures: SIMD scoring, mergeable statistics, EM and splitting.

mod covariance;
mod diag;
mod error;
mod full;
mod kernel;
mod split;
mod stats;
mod summary;
mod update;

pub use diag::DiagGmm;
pub use error::GmmError;
pub use full::FullGmm;
pub use kernel::Scratch;
pub use primitives::{Matrix, MatrixView, Moments, blocks};
pub use split::allocate;
pub use stats::{DiagStats, FullStats, Stats};
pub use update::{MleOptions, MleReport, Prior, reestimate, reestimate_full};

/// ln 2π.
const LN_TAU: f64 = 1.837_877_066_409_345_3;

/// Whole rows of `cols` values, as a matrix.
fn rows_of<T>(cols: usize, values: Vec<T>) -> Matrix<T> {
    Matrix::new(values.len() / cols, cols, values).expect("the rows are whole")
}
