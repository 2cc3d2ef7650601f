//! Of the paths in a list that enter the same state, only the best lives on.

use super::path::Token;
use primitives::StateId;
use primitives::memory::{prefetch, use_huge_pages};
use std::hint::select_unpredictable;

/// Finds the paths of one list at a time that meet, with no branch.
#[derive(Debug, Default)]
pub(super) struct Recombination {
    /// By state, the number of the best path into it. Paths are numbered on from list to list, so it is seldom cleared.
    best: Vec<u32>,
    /// The numbers of the present list start and end here.
    first_number: u32,
    end_number: u32,
}

impl Recombination {
    pub fn reserve(&mut self, states: usize) {
        if self.best.len() < states {
            self.best.resize(states, 0);
            use_huge_pages(&self.best);
        }
    }

    /// Starts a list of at most so many paths.
    #[inline(always)]
    pub fn start(&mut self, paths: usize) {
        if self.end_number == 0 || self.end_number >= 1 << 31 {
            self.best.fill(0);
            self.end_number = 1;
        }
        self.first_number = self.end_number;
        self.end_number += paths as u32;
    }

    #[inline(always)]
    pub fn prefetch(&self, state: StateId) {
        prefetch(&self.best, state.index());
    }

    /// Enters `tokens[index]` in its state, after all those before it. Returns whether it met another there, and if so the
    /// index of the one that lost. The earlier wins a tie.
    #[inline(always)]
    pub fn enter(&mut self, tokens: &[Token], index: usize) -> (bool, usize) {
        let best = &mut self.best[tokens[index].state.index()];
        // A number from an earlier list wraps around to more than any index.
        let rival = index.min(best.wrapping_sub(self.first_number) as usize);
        let winner = select_unpredictable(tokens[index].score > tokens[rival].score, index, rival);
        *best = self.first_number + winner as u32;
        (rival != index, index + rival - winner)
    }

    /// Whether the path at `index` is the best of those that have entered its `state`.
    #[inline(always)]
    pub fn is_best(&self, state: StateId, index: usize) -> bool {
        self.best[state.index()] == self.first_number + index as u32
    }
}
