//! The public API against known models and textbook formulas.

mod data;
mod fmllr;
mod hmm;
mod kaldi;
mod lda;
mod models;
mod stc;
mod surface;
