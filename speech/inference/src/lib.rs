//! Aligning and recognising speech in memory.
//!
//! An [`Aligner`] or a [`Recogniser`] is built once and then shared by any number of threads. Samples and text go in,
//! and owned results come out.
//!
//! ```no_run
//! use senone_inference::{Aligner, Model};
//!
//! # let samples = vec![0i16; 16_000];
//! let aligner = Aligner::new(&Model::load("speech.senone".as_ref())?);
//! for word in aligner.align(&samples, 16_000, "the text that was spoken")?.words {
//!     println!("{} {:.2} {:.2}", word.word, word.start, word.end);
//! }
//! # Ok::<(), senone_inference::Error>(())
//! ```
//!
//! [`Aligner::align_speaker`] and [`Recogniser::recognise_speaker`] take several utterances of one person, which is more
//! accurate. They report [`Progress`], can be cancelled through it, and return an [`Adaptation`] to keep for that
//! person's next utterances. The work runs on rayon's current pool, and gives the same result with any number of threads.

mod activity;
pub mod align;
mod anchor;
mod durations;
mod error;
pub mod fmllr;
mod other_language;
pub mod parallel;
mod progress;
mod pronounce;
pub mod recognise;
pub mod refine;
mod result;
pub mod search;
pub mod segment;
mod speaker;
mod speech;
mod transcript;

pub use activity::{Activity, NonSpeech};
pub use align::Aligner;
pub use durations::Hop;
pub use error::{Error, Result};
pub use progress::Progress;
pub use pronounce::{Pronounced, pronounce};
pub use recognise::{Graph, PhraseOptions, Recogniser};
pub use result::{AlignedPhone, AlignedUtterance, AlignedWord, Flag, FlagKind, Status, TextSpan};
pub use senone_model::Model;
pub use speaker::{Adaptation, SpeakerResults};
pub use speech::{Sample, Speech};
pub use transcript::{Guesser, Transcript, TranscriptWord, Transcripts, UnknownWord, WordEntry};
