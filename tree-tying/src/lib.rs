//! Decision-tree state tying by Gaussian likelihood.
//!
//! A model with one density for each phone in each context has too many densities for its data, and none for
//! contexts that it never saw. A tree fixes both: it asks questions such as "is the phone on the left a nasal?"
//! and all the contexts that reach one leaf share one density, a *pdf*. Nothing here is special to speech: a
//! "phone" is any symbol, a context is a window of symbols, and a *pdf-class* tells the states of one symbol apart.
//!
//! 1. Gather [`ContextStats`], with hard or soft counts, diagonal or full.
//! 2. Write questions (sets of phones), or let [`cluster_phones`] find them.
//! 3. [`grow`] a [`Tree`] from [`Root`]s, and [`lookup`](Tree::lookup) any context, seen or not.
//!
//! ```
//! use tree_tying::{ContextStats, GrowOptions, PhoneId, Root, grow};
//!
//! let [a, m, n, s] = [1, 2, 3, 4].map(PhoneId);
//! // Contexts of two phones, of which the second is the one being modelled; frames of one dimension.
//! let mut stats = ContextStats::new(2, 1, 1, false)?;
//! for t in 0..200 {
//!     let noise = (t as f32).sin();
//!     stats.add_frame(&[m, a], 0, &[5.0 + noise], 1.0)?;
//!     stats.add_frame(&[s, a], 0, &[noise], 1.0)?;
//! }
//! let nasals = vec![m, n];
//! let tree = grow(&stats, &[Root::new(vec![a], 1)], &[nasals], &GrowOptions::default())?.tree;
//! assert_eq!(tree.num_pdfs(), 2);
//! // "a" was never seen after "n", and is tied to "a" after the other nasal.
//! assert_eq!(tree.lookup(&[n, a], 0), tree.lookup(&[m, a], 0));
//! # Ok::<(), tree_tying::TreeError>(())
//! ```
//!
//! The objective is defined at [`Criterion`]. Results do not depend on the number of threads.

mod agglomerate;
mod criterion;
mod error;
mod grow;
#[cfg(feature = "kaldi")]
pub mod kaldi;
mod questions;
mod render;
mod roots;
mod split;
mod stats;
mod table;
mod tree;

pub use criterion::Criterion;
pub use error::TreeError;
pub use grow::{GrowOptions, Grown, Merge, grow};
/// The crate whose Kaldi objects convert.
#[cfg(feature = "kaldi")]
pub use io_formats;
pub use primitives::{self, Matrix, Moments, PdfId, PhoneId, ShapeError};
pub use questions::cluster_phones;
pub use roots::Root;
pub use stats::ContextStats;
pub use tree::{Key, Node, Tree};

/// The widest context, in phones.
pub const MAX_WIDTH: usize = 255;
/// The largest phone id, and the largest value that a question may hold.
pub const MAX_ID: u32 = 65_535;
/// The most pdf-classes that a root may have.
pub const MAX_PDF_CLASSES: u32 = 1024;
/// The most dimensions that statistics may have.
pub const MAX_DIM: usize = 4096;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
