//! Speech corpora and results on disk.
//!
//! A [`Corpus`] is light records: recordings, the utterances in them, and who speaks. It is [read](Corpus::read) from a
//! folder, a manifest or a Kaldi data directory, or [built](Corpus::from_records) from a program's own records:
//!
//! ```
//! use senone_corpus::{Corpus, Record, Source};
//!
//! let samples = vec![0i16; 16_000];
//! let corpus = Corpus::from_records([
//!     Record::new("ann-1", Source::File("clips/1.flac".into()), "good morning").spoken_by("Ann"),
//!     Record::new("ann-2", Source::samples(&samples, 16_000), "good night").spoken_by("Ann"),
//!     Record::new("bo-1", Source::File("talk.wav".into()), "hello").spoken_by("Bo").within("talk", 4.8..6.1),
//! ])?;
//! assert_eq!(corpus.speakers, ["Ann", "Bo"]);
//! # Ok::<(), senone_corpus::Error>(())
//! ```
//!
//! A [`FeatureStore`] holds all that is kept of its audio. [`results`] are written through a [`guard`], which loses no
//! file. [`wer`] and [`eval`] score them against references.

mod augmented;
mod builder;
mod choices;
mod cluster;
mod cues;
mod data_dir;
mod error;
pub mod eval;
mod features;
mod folder;
mod json;
mod manifest;
mod names;
mod options;
mod read;
mod records;
pub mod results;
mod shard;
mod source;
pub mod store;
mod text_set;
pub mod wer;
mod whisper;

pub use builder::Record;
pub use choices::Choices;
pub use cluster::{Alone, Cluster};
pub use error::{Error, Result};
pub use eval::BoundaryErrors;
pub use features::FeatureStore;
pub use frontend::Span;
pub use io_formats::guard;
pub use options::{Channel, ReadOptions};
pub use records::{Corpus, Recording, Skipped, Utterance};
pub use shard::Shard;
pub use source::Source;
pub use text_set::TextSet;
