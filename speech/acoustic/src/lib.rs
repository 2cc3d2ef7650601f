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

pub mod align;
mod compact;
pub mod decode;
mod error;
mod extract;
pub mod lm;
mod model_output;
mod open;
mod speakers;

pub use compact::export_compact;
pub use error::{Error, Result};
pub use extract::{Extraction, Features, Written};
pub use model_output::{ModelOutput, Saved};
pub use open::{Opened, open, open_model, read_corpus};
pub use senone_corpus::{self as corpus, Corpus, eval, guard, wer};
pub use senone_english as english;
pub use senone_inference::{self as inference, Adaptation, Aligner, Progress, Recogniser, Sample, Speech, UnknownWord};
pub use senone_interop::{self as interop, kaldi, mfa};
pub use senone_model::{self as model, FrontEnd, Language, Model, Normalisation};
#[cfg(feature = "mpi")]
pub use senone_training::mpi;
pub use senone_training::{self as train, Alone, Cluster, Job};
pub use speech_graph::Units;
