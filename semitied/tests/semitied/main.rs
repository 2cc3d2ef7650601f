//! The public API against known models and textbook formulas.

mod data;
mod fmllr;
#[cfg(feature = "hmm")]
mod hmm;
#[cfg(feature = "kaldi")]
mod kaldi;
mod lda;
mod models;
mod stc;
mod surface;
