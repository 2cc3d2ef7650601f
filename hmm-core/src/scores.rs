//! Log-likelihoods that were computed elsewhere.

use crate::{Chain, Emission, Hmm};
use primitives::blocks::{LANES, Lane};
use serde::{Deserialize, Serialize};

/// The emission model whose frames are their own log-likelihoods, one column for each state: the output of
/// a neural network, say. A row of zeros is a missing frame. Training changes only the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scores {
    states: usize,
}

impl Hmm<Scores> {
    /// A model that takes log-likelihoods for frames.
    pub fn over_scores(chain: Chain) -> Self {
        Self { emission: Scores { states: chain.num_states() }, chain }
    }
}

/// Blocks of scores, each frame less its best, and those bests.
pub struct ScoreChunk {
    relative: Vec<Lane>,
    best: Vec<[f64; LANES]>,
}

impl Emission for Scores {
    type Value = f64;
    type Chunk = ScoreChunk;
    type Stats = ();

    fn num_states(&self) -> usize {
        self.states
    }

    fn dim(&self) -> usize {
        self.states
    }

    fn num_parameters(&self) -> usize {
        0
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        out.copy_from_slice(frame);
    }

    fn pack(&self, frames: &[&[f64]]) -> ScoreChunk {
        let mut chunk =
            ScoreChunk { relative: Vec::with_capacity(frames.len() / LANES * self.states), best: Vec::new() };
        for block in frames.as_chunks::<LANES>().0 {
            let best = block.map(|frame| frame.iter().copied().fold(f64::MIN, f64::max));
            let lane = |state: usize| Lane(std::array::from_fn(|i| (block[i][state] - best[i]) as f32));
            chunk.relative.extend((0..self.states).map(lane));
            chunk.best.push(best);
        }
        chunk
    }

    fn score(&self, chunk: &ScoreChunk, out: &mut [Lane]) {
        out.copy_from_slice(&chunk.relative);
    }

    fn offset(&self, chunk: &ScoreChunk, block: usize) -> [f64; LANES] {
        chunk.best[block]
    }

    fn new_stats(&self) {}

    fn accumulate(&self, _: &ScoreChunk, _: &[Lane], _: &mut ()) {}

    fn merge(&self, _: &mut (), _: &()) {}

    fn reestimate(&self, _: &(), _: &mut Vec<String>) -> Self {
        *self
    }
}
