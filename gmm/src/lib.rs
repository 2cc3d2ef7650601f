//! Gaussian mixtures: fitting by EM, densities, clustering and sampling, on all lanes of all cores.
//!
//! ```
//! use gmm::{CovarianceKind, FitOptions, Mixture};
//!
//! let points = [[1.0, 2.1], [1.2, 1.8], [0.9, 2.0], [8.0, 9.5], [8.4, 9.0], [7.7, 9.1]];
//! let options = FitOptions { covariance: CovarianceKind::Diagonal, ..FitOptions::default() };
//! let fit = Mixture::fit(&points, 2, &options)?;
//! assert!(fit.converged && fit.notes.is_empty());
//!
//! let labels = fit.model.predict(&points)?;
//! assert!(labels[0] == labels[2] && labels[0] != labels[3]);
//! let densities = fit.model.log_densities(&[[1.0, 2.0], [5.0, 5.0]])?;
//! assert!(densities[0] > 0.0 && densities[1] < -100.0);
//! # Ok::<(), gmm::GmmError>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Fit, score, cluster or sample any data | [`Mixture`], with [`FitOptions`] and [`Frames`] |
//! | Cluster by distance alone | [`KMeans`] |
//! | Fit data that come in batches | [`MixtureStats`] |
//! | Train a hidden Markov model | `GaussianEmission`, with the `hmm` feature |
//! | Run thousands of small mixtures in your own loops | [`DiagGmm`], [`DiagStats`], [`reestimate`], [`allocate`] |
//! | The same with full covariances | [`FullGmm`], [`FullStats`], [`reestimate_full`] |
//! | Adapt those to a little new data | [`DiagGmm::adapted`], [`FullGmm::adapted`] |
//! | Exchange those with Kaldi | `TryFrom`, both ways, with the `kaldi` feature |
//!
//! # The method
//!
//! The E step shares each frame x, of weight v, among the components as γₖ = v wₖN(x; μₖ, Σₖ) / p(x). The M step sets
//! wₖ ∝ Σγₖ, μₖ = Σγₖx / Σγₖ and Σₖ = Σγₖ(x − μₖ)(x − μₖ)ᵀ / Σγₖ, restricted to the [`CovarianceKind`] and floored.
//!
//! Frames are standardised in `f64`, scored in `f32`, and summed in `f64` about each component's own mean. Floors are
//! shares of the data's variances. So the unit and the origin of the data change no decision, and results agree with
//! `f64` arithmetic to about 1e-6, times the distance between the components in standard deviations.

mod adapt;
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
#[cfg(feature = "kaldi")]
mod kaldi;
mod kernel;
mod kmeans;
mod mixture;
mod options;
mod sampler;
mod space;
mod split;
mod stats;
mod summary;
mod update;

pub use adapt::MapOptions;
#[cfg(feature = "hmm")]
pub use bank::Chunk;
pub use diag::DiagGmm;
#[cfg(feature = "hmm")]
pub use emission::{EmissionOptions, EmissionStats, GaussianEmission};
pub use error::GmmError;
pub use fit::{Constraint, Fit, MixtureStats};
pub use frames::{Float, Frames};
pub use full::FullGmm;
/// The crate whose models take these emissions.
#[cfg(feature = "hmm")]
pub use hmm_core;
/// The crate whose Kaldi objects convert.
#[cfg(feature = "kaldi")]
pub use io_formats;
pub use kernel::Scratch;
pub use kmeans::{KMeans, KMeansOptions};
pub use mixture::{Covariances, Mixture};
pub use options::{CovarianceKind, FitOptions, Fixed, Init, Note, UpdateOptions};
pub use primitives::{self, IntoRows, Matrix, MatrixView, Moments, ShapeError, blocks};
pub use split::{allocate, allocate_from};
pub use stats::{DiagStats, FullStats, Stats};
pub use update::{MleOptions, MleReport, Prior, reestimate, reestimate_full};

/// The most Gaussians, or clusters, that are fitted at once.
const MAX_GAUSSIANS: usize = 65_536;
/// Standardised values are clamped to this, so that their squared distances are finite in `f32`.
const MAX_STANDARDISED: f64 = 1e8;
/// ln 2π.
const LN_TAU: f64 = 1.837_877_066_409_345_3;

/// Whole rows of `cols` values, as a matrix.
fn rows_of<T>(cols: usize, values: Vec<T>) -> Matrix<T> {
    Matrix::new(values.len() / cols, cols, values).expect("the rows are whole")
}

#[cfg(all(doctest, feature = "hmm"))]
#[doc = include_str!("../README.md")]
struct Readme;
