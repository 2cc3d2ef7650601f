//! The acoustic model: everything that aligning or recognising needs, in one value and one file.
//!
//! A [`Model`] holds a [`FrontEnd`], a transition model, a lexicon, a mixture for each pdf, and the [`Settings`] with
//! which it is searched. A [`Scorer`] gives a search the log-likelihoods of [`Frames`]. Nothing here knows of corpora
//! or of searching.

mod background;
mod densities;
mod error;
mod file;
mod frames;
mod front_end;
mod history;
mod language;
mod missing_phone;
mod model;
mod quantisers;
mod scorer;
mod settings;
mod summary;
#[cfg(test)]
mod testing;

pub use background::{fit_mixture, sample_mixture};
pub use densities::{Densities, Mixture};
pub use error::{Error, FileError, Result};
pub use file::Envelope;
pub use frames::Frames;
pub use front_end::{FrontEnd, Normalisation, compose};
pub use history::TrainingRecord;
pub use language::Language;
pub use missing_phone::MissingPhone;
pub use model::{Class, Model, Parts, Refinement};
pub use quantisers::{PassQuantisers, Quantisers};
pub use scorer::{ScoreCache, Scorer};
pub use settings::{AdaptationStyle, Pruning, Settings};
pub use summary::Summary;

pub use frontend::{Cmvn, Expansion, Mfcc, MfccOptions, OptionsError, PitchOptions, Window};
pub use gmm::{DiagGmm, DiagStats, FullGmm, MapOptions};
pub use hmm_core::sparse::FrameScores;
pub use io_formats::Error as FormatError;
pub use primitives::blocks::Lane;
pub use primitives::{Matrix, MatrixView, Moments, PdfId};
pub use speech_graph::{self as graph, Entry, Lexicon, PhoneSet, Scales, Topology, TransitionModel, Units};
