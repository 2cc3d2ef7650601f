//! Training: from audio, transcripts and a lexicon to a [`Model`](senone_model::Model). [`adapt`] moves a model that
//! exists toward a corpus, by a schedule of its own.
//!
//! The *schedule* lists *rounds*, and each round lists its *steps*: align a subset of the corpus, estimate a transform,
//! build a tree, run EM on the mixtures. A round needs nothing of the one before but the model, the segments and the
//! speakers' transforms, which is all that a checkpoint holds. Sums are taken in a fixed order, within a process and
//! then over the [`Cluster`].
//!
//! To add a step, write it under `steps`, name it in `schedule::Step`, call it from `Trainer::run_step`, and list it in
//! the rounds that need it.

mod account;
mod allocation;
mod checkpoint;
mod copies;
mod data;
mod error;
mod groups;
mod history;
mod job;
mod labels;
mod lenience;
mod mixtures;
#[cfg(feature = "mpi")]
pub mod mpi;
mod options;
mod report;
mod run;
mod schedule;
mod segment;
mod siblings;
mod start;
mod state;
mod steps;
mod subset;
mod trainer;

pub use checkpoint::remove_checkpoint;
pub use error::{Error, Result};
pub use job::Job;
pub use options::{Classes, Covariance, Method, Options, Stage};
pub use report::{LeftOut, Report, RoundReport};
pub use run::{Trained, adapt, train};
pub use senone_corpus::{Alone, Cluster};
pub use start::{Alignments, Start, front_end_for};
