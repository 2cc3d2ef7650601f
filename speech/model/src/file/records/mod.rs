//! What the sections of a model file hold.
//!
//! Postcard does not describe its own layout, so **these types are frozen**: no field is ever added, removed, moved or
//! given another type. They use nothing from outside this module, which leaves the library's own types free to change.
//! Something new goes into a new section or a named option. Format version 1 is made of the same records.
//!
//! Each has a `new` from the library's type, and a `build` that returns to it through its checking constructor.

mod compact;
mod densities;
mod features;
mod guesser;
mod history;
mod hmms;
mod lexicon;
mod matrix;
mod packed_ints;

pub(super) use compact::{CompactGmms, Deflated};
pub(super) use densities::{DiagGmms, Refinement};
pub(super) use features::{Expansion, Features, Mfcc};
pub(super) use guesser::{Guesser, PackedGuesser};
pub(super) use history::TrainingRecord;
pub(super) use hmms::{Hmms, Scales, TransitionModel};
pub(super) use lexicon::{Lexicon, PackedLexicon};
pub(super) use matrix::Matrix;
