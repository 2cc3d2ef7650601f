//! The few things that several Senone crates would otherwise each write: id newtypes, a row-major [`Matrix`] and the
//! other forms that [`Rows`] come in, weighted [`Moments`], frames laid out for SIMD ([`blocks`]), vector `exp` and
//! `ln` ([`simd`]), hints to the [`memory`] system, [`edit_distance`], a [`hash`] for repeatable choices and, with the
//! `linalg` feature, dense linear algebra.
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

mod bit_packed;
pub mod blocks;
mod buckets;
pub mod edit_distance;
pub mod hash;
mod ids;
#[cfg(feature = "linalg")]
pub mod linalg;
mod matrix;
pub mod memory;
mod moments;
mod rows;
pub mod simd;

pub use bit_packed::{PackedInts, PackedRanges};
pub use buckets::Buckets;
pub use edit_distance::Edits;
/// The version of `faer` whose matrices convert.
#[cfg(feature = "linalg")]
pub use faer;
pub use ids::{PdfId, PhoneId, StateId, WordId};
pub use matrix::{Matrix, MatrixView, ShapeError};
pub use moments::{Moments, packed};
/// The version of `ndarray` whose arrays convert.
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use rows::{IntoRows, Row, Rows, Widen};

/// The type of a hidden last field in a struct of options, which makes callers end the struct with
/// `..Default::default()`, so that a new option breaks none of them. `#[non_exhaustive]` would forbid that syntax too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NonExhaustive(());

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
