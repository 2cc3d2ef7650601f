//! The public API against slow oracles that work on frames, not on moments.

mod growing;
#[cfg(feature = "kaldi")]
mod kaldi;
mod oracle;
mod surface;
