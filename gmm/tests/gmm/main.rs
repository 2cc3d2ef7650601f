//! Drives the public API, and checks it against a textbook mixture in `f64`.

mod degenerate;
#[cfg(feature = "hmm")]
mod emission;
mod fitting;
mod inputs;
#[cfg(feature = "kaldi")]
mod kaldi;
mod kmeans;
mod siblings;
mod speech;
mod text;
mod textbook;
