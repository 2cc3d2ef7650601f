//! Mixtures of any data, fitted in one call: [`Mixture`], [`KMeans`] and, with the `hmm` feature, `GaussianEmission`.
//!
//! These check their input, standardise it, and use all of rayon's threads. For many small mixtures inside a loop of
//! your own, see [`pdf`](crate::pdf).

mod covariances;
#[cfg(feature = "hmm")]
mod emission;
mod fit;
mod frames;
mod kmeans;
mod model;
mod note;
mod options;
mod prior;
mod resolution;
mod set;
mod standardise;

pub use covariances::{Constraint, CovarianceKind, Covariances};
#[cfg(feature = "hmm")]
pub use emission::{EmissionOptions, EmissionStats, GaussianEmission};
pub use fit::{Fit, MixtureStats, Watch};
pub use frames::{Float, Frames};
pub use kmeans::{KMeans, KMeansOptions};
pub use model::Mixture;
pub use note::Note;
pub use options::{FitOptions, Fixed, Init, UpdateOptions};
pub use prior::GaussianPrior;
pub use resolution::{ColumnDensity, Resolution, Spread};
#[cfg(feature = "hmm")]
pub use set::Chunk;

/// The most Gaussians, or clusters, that are fitted at once.
const MAX_GAUSSIANS: usize = 65_536;
/// Standardised values are clamped to this, so that their squared distances are finite in `f32`.
const MAX_STANDARDISED: f64 = 1e8;
