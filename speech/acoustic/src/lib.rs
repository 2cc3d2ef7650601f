//! The acoustic model, the corpus, and the pipelines that train, align and decode.
//!
//! ```no_run
//! use acoustic::{Corpus, Job, Language, align, train};
//!
//! let corpus = Corpus::read("corpus".as_ref(), &Default::default())?;
//! let language = Language::read("lexicon.txt".as_ref())?;
//! let trained = train::train(&corpus, train::Start::Flat(language), &Default::default(), &Job::default())?;
//! trained.model.save("speech.senone".as_ref())?;
//! let aligned = align::align(&corpus, &trained.model, &Default::default(), &Job::default())?;
//! aligned.write(&align::Output::new("out".as_ref()), &[align::Format::TextGrid])?;
//! # Ok::<(), acoustic::Error>(())
//! ```
//!
//! The work runs on rayon's current pool, and gives the same bytes with any number of threads.

mod adapt;
pub mod align;
mod cluster;
pub mod corpus;
pub mod decode;
mod densities;
mod error;
mod extract;
mod features;
mod job;
pub mod kaldi;
mod language;
mod matcher;
pub mod mfa;
pub mod model;
#[cfg(feature = "mpi")]
pub mod mpi;
mod parallel;
mod pieces;
mod scorer;
mod statics;
mod store;
pub mod train;
mod transcripts;
pub mod wer;

pub use cluster::{Alone, Cluster};
pub use corpus::Corpus;
pub use error::{Error, Result};
pub use extract::{Features, Written};
pub use features::{FrontEnd, Normalisation};
pub use job::{Job, Progress};
pub use language::Language;
pub use model::Model;
pub use speech_graph::Units;
pub use transcripts::UnknownWord;
