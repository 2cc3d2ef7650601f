//! The public API against known models and textbook formulas.

mod data;
mod fmllr;
#[cfg(feature = "kaldi")]
mod kaldi;
mod lda;
mod stc;
