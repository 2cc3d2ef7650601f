//! The public API against known models and textbook formulas.

mod data;
mod fmllr;
mod lda;
mod stc;
