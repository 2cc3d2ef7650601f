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
//! # Which model?
//!
//! There are two layers over one set of kernels and statistics. Start with [`mixture`].
//!
//! | | [`mixture`] | [`pdf`] |
//! | --- | --- | --- |
//! | For | One model of any data | The thousands of small densities (pdfs) of an acoustic model |
//! | Models | [`Mixture`], [`KMeans`] and, with the `hmm` feature, `GaussianEmission` | [`DiagGmm`], [`FullGmm`] |
//! | Frames | Any [`Frames`], in any units; checked | `f32` [`blocks`] that you have normalised and packed; unchecked |
//! | Parameters | `f64`; weights sum to one | `f32`; weights as given |
//! | EM | [`Mixture::fit`], or [`MixtureStats`] for batches | Your loop over [`DiagStats`] and [`reestimate`] |
//! | Threads | All of rayon's | The caller's; a mixture allocates only when it is first scored |
//! | Also | Restarts, BIC, sampling, tied and spherical covariances | Mixing up, MAP adaptation, scores in eight bits, and Kaldi's formats with the `kaldi` feature |
//!
//! # The method
//!
//! The E step shares each frame x, of weight v, among the components as γₖ = v wₖN(x; μₖ, Σₖ) / p(x). The M step sets
//! wₖ ∝ Σγₖ, μₖ = Σγₖx / Σγₖ and Σₖ = Σγₖ(x − μₖ)(x − μₖ)ᵀ / Σγₖ, restricted to the [`CovarianceKind`] and floored.
//!
//! A [`Mixture`]'s frames are standardised in `f64`, scored in `f32`, and summed in `f64` about each component's
//! own mean. Floors are shares of the data's variances. So the unit and the origin of the data change no decision, and
//! results agree with `f64` arithmetic to about 1e-6, times the distance between the components in standard deviations.

mod covariance;
mod error;
mod estimates;
mod kernel;
pub mod mixture;
pub mod pdf;
mod sampler;
mod stats;
mod summary;

pub use error::GmmError;
pub use estimates::Prior;
/// The crate whose models take these emissions.
#[cfg(feature = "hmm")]
pub use hmm_core;
/// The crate whose Kaldi objects convert.
#[cfg(feature = "kaldi")]
pub use io_formats;
pub use kernel::Scratch;
#[cfg(feature = "hmm")]
#[doc(no_inline)]
pub use mixture::{Chunk, EmissionOptions, EmissionStats, GaussianEmission};
#[doc(no_inline)]
pub use mixture::{
    ColumnDensity, Constraint, CovarianceKind, Covariances, Fit, FitOptions, Fixed, Float, Frames, GaussianPrior, Init,
    KMeans, KMeansOptions, Mixture, MixtureStats, Note, Resolution, Spread, UpdateOptions,
};
#[doc(no_inline)]
pub use pdf::{
    DiagGmm, FullGmm, MapOptions, MleOptions, MleReport, Quantiser, SiblingPriors, allocate, allocate_from, reestimate,
    reestimate_full, reestimate_siblings, split_siblings,
};
pub use primitives::{self, IntoRows, Matrix, MatrixView, Moments, ShapeError, blocks};
pub use stats::{DiagStats, FullStats, Stats};

/// ln 2π.
const LN_TAU: f64 = 1.837_877_066_409_345_3;

/// Whole rows of `cols` values, as a matrix.
fn rows_of<T>(cols: usize, values: Vec<T>) -> Matrix<T> {
    Matrix::new(values.len() / cols, cols, values).expect("the rows are whole")
}

#[cfg(all(doctest, feature = "hmm"))]
#[doc = include_str!("../README.md")]
struct Readme;
