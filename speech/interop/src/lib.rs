//! Kaldi's and the Montreal Forced Aligner's models, both ways.
//!
//! [`open`] reads a model of any kind. [`kaldi::export`] and [`mfa::export`] write one for those programs.

mod error;
mod inputs;
pub mod kaldi;
pub mod mfa;
mod open;
mod options;

pub use error::{Error, Result};
pub use open::{Origin, open};
pub use options::OpenOptions;
