//! Hidden Markov model inference and training over any source of log-likelihoods.

mod emission;
pub mod sparse;

pub use emission::{CHUNK_BLOCKS, Emission, Sample};
