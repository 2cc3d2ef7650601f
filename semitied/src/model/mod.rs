//! Whole semi-tied models, trained straight from frames.
//!
//! The E step of a semi-tied model needs each component's full covariance, so these are `gmm`'s full-covariance
//! models with another M step. Scoring, sampling, floors and missing cells are all `gmm`'s.

#[cfg(feature = "hmm")]
mod emission;
mod mixture;
mod parameters;
mod training;

#[cfg(feature = "hmm")]
pub use emission::SemiTiedEmission;
pub use mixture::{SemiTiedFit, SemiTiedMixture};
pub use parameters::{SemiTiedCovariances, Sharing, Structure};
