//! Blocks that start at any frame.

use primitives::blocks::{LANES, Lane};
use primitives::simd::*;

/// Any sixteen consecutive frames of an utterance, as a block.
#[derive(Default)]
pub(super) struct Window {
    /// The whole utterance, and one more block.
    utterance: Vec<Lane>,
    /// By lane: two consecutive blocks of the utterance, side by side,
    pair: Vec<[Lane; 2]>,
    /// and the number of the first.
    pair_index: Option<usize>,
    /// The sixteen frames,
    block: Vec<Lane>,
    /// and the first of them.
    first_frame: Option<usize>,
}

impl Window {
    /// Takes the utterance that `write` gives, in blocks of so many `lanes`.
    pub fn load(&mut self, lanes: usize, write: impl FnOnce(&mut Vec<Lane>)) {
        write(&mut self.utterance);
        self.utterance.resize(self.utterance.len() + lanes, Lane::default());
        self.pair.resize(lanes, Default::default());
        self.pair_index = None;
        self.block.resize(lanes, Lane::default());
        self.first_frame = None;
    }

    /// The utterance's own blocks.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = &[Lane]> {
        self.utterance[..self.utterance.len() - self.block.len()].chunks_exact(self.block.len())
    }

    /// The sixteen frames from `first`.
    #[inline]
    pub fn at(&mut self, first: usize) -> &[Lane] {
        if self.first_frame != Some(first) {
            self.move_to(first);
        }
        &self.block
    }

    fn move_to(&mut self, first: usize) {
        let index = first / LANES;
        let lanes = self.block.len();
        self.first_frame = Some(first);
        dispatch!(level(), simd => {
            if self.pair_index != Some(index) {
                self.pair_index = Some(index);
                let (early, late) = self.utterance[index * lanes..][..2 * lanes].split_at(lanes);
                for (pair, (&early, &late)) in self.pair.iter_mut().zip(early.iter().zip(late)) {
                    *pair = [early, late];
                }
            }
            for (lane, pair) in self.block.iter_mut().zip(&self.pair) {
                let both: &[f32; 2 * LANES] = bytemuck::cast_ref(pair);
                lane.store(f32x16::from_slice(simd, &both[first % LANES..][..LANES]));
            }
        });
    }
}
