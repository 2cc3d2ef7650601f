//! Speech corpora and results on disk.
//!
//! A [`Corpus`] is light records: recordings, the utterances in them, and who speaks. A [`FeatureStore`] holds all that
//! is kept of its audio. [`wer`] and [`BoundaryErrors`] score results against references.

mod boundary_errors;
mod data_dir;
mod error;
mod features;
mod folder;
mod read;
mod records;
pub mod store;
pub mod wer;

pub use boundary_errors::BoundaryErrors;
pub use error::{Error, Result};
pub use features::FeatureStore;
pub use folder::BESIDE_INPUT;
pub use records::{Corpus, ReadOptions, Recording, Skipped, Source, Utterance};
