//! Models as the Montreal Forced Aligner (MFA) keeps them: Kaldi's objects and some metadata, in a zip or a folder.
//!
//! [`export`] writes an archive. [`open`](crate::open) reads those of any version.

mod export;
mod import;
mod members;
mod meta;
mod phones;
mod pitch;

pub use export::export;
pub(crate) use import::import;
pub(crate) use members::holds_model;

/// Frames on each side of the one that MFA projects, whatever an archive's metadata says.
const SPLICE: usize = 3;
/// What MFA takes where there is no projection.
const DELTAS: frontend::Expansion = frontend::Expansion::Deltas { order: 2, window: 2 };
/// In Hz. MFA resamples all audio to it.
const SAMPLE_RATE: u32 = 16_000;
