//! Gaussian mixtures: SIMD scoring, mergeable statistics, EM and splitting.

mod bank;
mod covariance;
mod diag;
#[cfg(feature = "hmm")]
mod emission;
mod error;
mod estimates;
mod fit;
mod frames;
mod full;
mod kernel;
mod mixture;
mod options;
mod space;
mod split;
mod stats;
mod summary;
mod update;

pub use diag::DiagGmm;
#[cfg(feature = "hmm")]
pub use emission::{EmissionOptions, EmissionStats, GaussianEmission};
pub use error::GmmError;
pub use fit::{Fit, MixtureStats};
pub use frames::Frames;
pub use full::FullGmm;
pub use kernel::Scratch;
pub use mixture::{Covariances, Mixture};
pub use options::{CovarianceKind, FitOptions, Fixed, Init, Note, UpdateOptions};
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
