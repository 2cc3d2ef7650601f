//! What the recursions ask of an emission model.

use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};

/// The most blocks of [`LANES`] frames in one [`Emission::Chunk`].
pub const CHUNK_BLOCKS: usize = 32;

/// The densities b_j(o) of all the states of a model, scored and trained a chunk of frames at a time.
///
/// This is the trait for speed. To write one density for one frame and have the rest done for you,
/// implement [`Density`](crate::Density) instead.
///
/// A chunk holds frames from many places in the data, in no order that means anything. Scores and
/// posteriors are laid out like its frames: `lanes[block * states + state].0[i]` belongs to frame
/// `block * LANES + i`. The methods run inside rayon tasks, on chunks that do not depend on the number of threads.
///
/// A missing frame is marginalised by scoring it 0 in every state and leaving it out of the statistics.
pub trait Emission: Clone + Send + Sync {
    /// A frame is a row of these: `f64` for real vectors, `u32` for symbols.
    type Value: Copy + Send + Sync;
    /// Frames in the form that is quickest to score.
    type Chunk: Send + Sync;
    /// Sums over frames from which new parameters are estimated. Scratch space may live here too.
    type Stats: Send;

    /// The number of states.
    fn num_states(&self) -> usize;

    /// The values in a frame.
    fn dim(&self) -> usize;

    /// The free parameters that [`reestimate`](Self::reestimate) sets, for AIC and BIC.
    fn num_parameters(&self) -> usize;

    /// The parameters as rounded lines of text, for [`Hmm::summary`](crate::Hmm::summary). By default, their number.
    fn summary(&self) -> String {
        format!("{} emission parameters\n", self.num_parameters())
    }

    /// Says what is wrong with a frame of [`dim`](Self::dim) values. No other method sees a frame that fails.
    fn check(&self, _frame: &[Self::Value]) -> Result<(), String> {
        Ok(())
    }

    /// ln b_j(frame) for each state j, plainly and in full precision: −∞ is allowed, NaN and +∞ are not.
    fn log_likelihoods(&self, frame: &[Self::Value], out: &mut [f64]);

    /// The same densities, made ready to train on `frames`: the place to take a centre, a scale or a
    /// floor from the data. Training calls it once, before it packs anything.
    fn prepare(&self, _frames: MatrixView<'_, Self::Value>) -> Self {
        self.clone()
    }

    /// [`prepare`](Self::prepare), for one of several starts. It may borrow what the `first` took from the same frames.
    fn prepare_like(&self, _first: &Self, frames: MatrixView<'_, Self::Value>) -> Self {
        self.prepare(frames)
    }

    /// Packs a whole number of blocks, from 1 to [`CHUNK_BLOCKS`]. Some frames may be repeats that fill a
    /// block; their posteriors will be 0.
    ///
    /// Training packs once, so the chunk must also suit every model that [`reestimate`](Self::reestimate)
    /// derives from this one, and other starts of the same shape that were prepared on the same frames.
    fn pack(&self, frames: &[&[Self::Value]]) -> Self::Chunk;

    /// Writes [`log_likelihoods`](Self::log_likelihoods) of every frame of the chunk to `out`.
    ///
    /// A term that is the same for all states of a frame, such as the Jacobian of a scaling, may be left out,
    /// so that it costs no `f32` precision, and be given by [`offset`](Self::offset).
    fn score(&self, chunk: &Self::Chunk, out: &mut [Lane]);

    /// What [`score`](Self::score) leaves out of each frame of one block of the chunk.
    fn offset(&self, _chunk: &Self::Chunk, _block: usize) -> [f64; LANES] {
        [0.0; LANES]
    }

    /// Statistics of no frames.
    fn new_stats(&self) -> Self::Stats;

    /// Adds the chunk's frames, weighted by their state posteriors. Each is exactly 0 or above 1e-13, and
    /// with many states most are 0.
    fn accumulate(&self, chunk: &Self::Chunk, posteriors: &[Lane], stats: &mut Self::Stats);

    /// Adds `other` to `stats`. Training merges in a fixed order.
    fn merge(&self, stats: &mut Self::Stats, other: &Self::Stats);

    /// The M-step. It cannot fail: a state without data keeps its parameters. Whatever was floored,
    /// regularised or dropped is told in `notes`, a sentence each.
    fn reestimate(&self, stats: &Self::Stats, notes: &mut Vec<String>) -> Self;

    /// The nats that densities gain by having shrunk onto a few or repeated frames, as of the M-step that made this
    /// model. Such a gain has no bound and no worth, so starts are compared without it.
    fn collapse(&self) -> f64 {
        0.0
    }
}

/// An emission model that can draw frames.
pub trait Sample: Emission {
    /// Appends one frame, drawn from the density of `state`, to `out`.
    fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<Self::Value>);
}
