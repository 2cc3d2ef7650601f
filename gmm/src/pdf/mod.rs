//! The densities (pdfs) of an acoustic model: small `f32` mixtures for loops of your own.
//!
//! Model, statistics and update are separate, so that thousands of [`DiagGmm`]s or [`FullGmm`]s can be trained on any
//! threads or machines. Frames come packed in [`blocks`](crate::blocks), and are neither checked nor standardised. To
//! fit one mixture to some data, see [`mixture`](crate::mixture).
//!
//! ```
//! use gmm::{DiagGmm, DiagStats, Matrix, MleOptions, Scratch, blocks, reestimate};
//!
//! let frames = blocks::pack_all(Matrix::from([[-5.0], [-3.0], [3.0], [5.0]]).view());
//! let weights = blocks::pack_all(Matrix::from([[1.0]; 4]).view());
//! let mut pdf = DiagGmm::new(&[1.0], Matrix::from([[0.0]]).view(), Matrix::from([[17.0]]).view())?.split(2);
//! let mut scratch = Scratch::default();
//! for _iteration in 0..10 {
//!     let mut stats = DiagStats::new(&pdf);
//!     stats.accumulate(&pdf, &frames, &weights, &mut scratch);
//!     (pdf, _) = reestimate(&pdf, &stats, &MleOptions::default());
//! }
//! assert!(pdf.means().as_slice().iter().all(|mean| (mean.abs() - 4.0).abs() < 1e-3));
//! # Ok::<(), gmm::GmmError>(())
//! ```

mod accumulate;
mod adapt;
mod diag;
mod full;
#[cfg(feature = "kaldi")]
mod kaldi;
mod quantised;
mod siblings;
mod split;
mod update;

pub use crate::kernel::quantised::Quantiser;
pub use adapt::MapOptions;
pub use diag::DiagGmm;
pub use full::FullGmm;
pub use siblings::{SiblingPriors, reestimate_siblings, split_siblings};
pub use split::{allocate, allocate_from};
pub use update::{MleOptions, MleReport, reestimate, reestimate_full};
