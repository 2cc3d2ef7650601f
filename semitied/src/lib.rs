//! Linear transforms that let diagonal Gaussians model correlated data.

mod classes;
mod covariances;
mod error;
mod fmllr;
#[cfg(feature = "kaldi")]
pub mod kaldi;
mod lda;
mod products;
mod rows;
mod stc;

pub use classes::{Classes, cluster_classes, estimate_classes};
pub use covariances::rotation;
pub use error::TransformError;
pub use fmllr::{Fmllr, FmllrOptions, FmllrStats};
pub use lda::{Lda, LdaStats};
pub use primitives::{Matrix, MatrixView, Moments};
pub use stc::{Stc, StcOptions, estimate_transform, refine_transform};
