//! Linear transforms that let diagonal Gaussians model correlated data, estimated from Gaussian statistics.
//!
//! A diagonal covariance is cheap and needs little data, but ignores correlation; a full one has D²/2 parameters for
//! each Gaussian. *Semi-tied* covariances (Gales 1999) lie between: every Gaussian has its own variances, along axes
//! that a whole class of Gaussians shares.
//!
//! | From | To | Use |
//! | --- | --- | --- |
//! | frames | a semi-tied mixture | [`SemiTiedMixture::fit`] |
//! | sequences | a semi-tied HMM | `SemiTiedEmission`, with the `hmm` feature |
//! | components' moments | one transform (MLLT), full or block-diagonal | [`estimate_transform`] |
//! | states' moments | classes and their transforms | [`estimate_classes`], [`cluster_classes`] |
//! | the same, and their classes | a transform for each class | [`estimate_given_classes`] |
//! | one state's moments | its state-specific rotation | [`rotation`] |
//! | labelled frames | their classes' moments | [`class_moments`] |
//! | labelled frames | a discriminant projection | [`LdaStats`] |
//! | a speaker's frames and a model | an adapting transform (fMLLR) | [`FmllrStats`] |
//!
//! ```
//! use semitied::{Moments, StcOptions, estimate_transform};
//!
//! // Two sources, mixed as (u + v, v). One component is wide in u, and the other in v.
//! let component = |u_size: f64, v_size: f64| {
//!     let mut moments = Moments::full(2);
//!     for (u, v) in [(u_size, v_size), (u_size, -v_size), (-u_size, v_size), (-u_size, -v_size)] {
//!         moments.add(&[u + v, v], 25.0);
//!     }
//!     moments
//! };
//! let options = StcOptions { tolerance: 1e-9, ..StcOptions::default() };
//! let stc = estimate_transform(&[&component(3.0, 1.0), &component(1.0, 3.0)], &options)?;
//! // The rows undo the mixing: the first is a multiple of (1, −1), and the second of (0, 1).
//! let a = &stc.transform;
//! assert!((a[(0, 0)] + a[(0, 1)]).abs() < 1e-3 && a[(1, 0)].abs() < 1e-3);
//! # Ok::<(), semitied::TransformError>(())
//! ```
//!
//! Transforms act on column vectors, y = Ax. Results do not depend on the number of threads.

mod classes;
mod covariances;
mod error;
mod fmllr;
#[cfg(feature = "kaldi")]
pub mod kaldi;
mod labelled;
mod lda;
mod model;
mod products;
mod rows;
mod stc;

pub use classes::{Classes, cluster_classes, estimate_classes, estimate_given_classes, within};
pub use covariances::rotation;
pub use error::TransformError;
pub use fmllr::{Directions, Fmllr, FmllrOptions, FmllrStats};
pub use gmm;
/// The crate whose models take these emissions.
#[cfg(feature = "hmm")]
pub use hmm_core;
/// The crate whose Kaldi objects convert.
#[cfg(feature = "kaldi")]
pub use io_formats;
pub use labelled::class_moments;
pub use lda::{Lda, LdaStats};
#[cfg(feature = "hmm")]
pub use model::SemiTiedEmission;
pub use model::{SemiTiedCovariances, SemiTiedFit, SemiTiedMixture, Sharing, Structure};
pub use primitives::{self, Matrix, MatrixView, Moments, ShapeError};
pub use stc::{Stc, StcOptions, estimate_transform, refine_transform};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
