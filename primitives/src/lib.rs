//! The few things that several Senone crates would otherwise each write: id newtypes, a row-major
//! [`Matrix`], weighted [`Moments`], frames laid out for SIMD ([`blocks`]), vector `exp` and `ln`
//! ([`simd`]) and, with the `linalg` feature, dense linear algebra.
//!
//! ```
//! use primitives::{Matrix, Moments};
//!
//! let frames = Matrix::from_rows(&[[1.0f32, 10.0], [3.0, 30.0]])?;
//! let mut moments = Moments::diagonal(2);
//! frames.iter_rows().for_each(|frame| moments.add(frame, 1.0));
//! assert_eq!(moments.mean(), [2.0, 20.0]);
//! assert_eq!(moments.variance(), [1.0, 100.0]);
//! # Ok::<(), primitives::ShapeError>(())
//! ```

pub mod blocks;
mod buckets;
mod ids;
#[cfg(feature = "linalg")]
pub mod linalg;
mod matrix;
mod moments;
pub mod simd;

pub use buckets::Buckets;
pub use ids::{PdfId, PhoneId, StateId, WordId};
pub use matrix::{Matrix, MatrixView, ShapeError};
pub use moments::{Moments, packed};
