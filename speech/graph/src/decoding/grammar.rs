//! A back-off n-gram model as an automaton with a state for each history: G, in the usual notation.

use super::arcs::{Arc, EPSILON};
use io_formats::arpa::Arpa;
use primitives::Buckets;
use rustc_hash::FxHashMap;
use std::f32::consts::LN_10;

/// The ARPA format's stand-in for the logarithm of zero.
const LOG10_ZERO: f32 = -99.0;

/// The state of the empty history, which has no back-off arc.
pub(super) const UNIGRAM_STATE: u32 = 0;

/// What a word of the language model is to the graph.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symbol {
    Start,
    End,
    /// Counted from 1.
    Word(u32),
    Missing,
}

pub(super) struct Grammar {
    pub start: Arc,
    /// By state. The arc without a word ends the sentence.
    pub arcs: Buckets<Arc>,
    /// By state, the arc to a shorter history.
    pub backoffs: Vec<Arc>,
}

/// The histories so far, as a trie with back-off arcs.
struct Histories {
    /// By a history's state and one more word.
    longer: FxHashMap<(u32, u32), u32>,
    backoffs: Vec<Arc>,
}

impl Histories {
    fn find(&self, words: &[u32]) -> Option<u32> {
        words.iter().try_fold(UNIGRAM_STATE, |state, &word| self.longer.get(&(state, word)).copied())
    }

    /// The state of the longest history that is a proper suffix of `state`'s followed by `word`.
    fn longest_suffix(&self, mut state: u32, word: u32) -> u32 {
        while state != UNIGRAM_STATE {
            state = self.backoffs[state as usize].to;
            if let Some(&found) = self.longer.get(&(state, word)) {
                return found;
            }
        }
        UNIGRAM_STATE
    }

    fn add(&mut self, from: u32, word: u32, backoff: Arc) -> u32 {
        let state = self.backoffs.len() as u32;
        self.backoffs.push(backoff);
        self.longer.insert((from, word), state);
        state
    }
}

impl Grammar {
    /// `symbols` go with the words of `arpa`. An n-gram whose history is not itself an n-gram cannot be reached.
    pub fn new(arpa: &Arpa, symbols: &[Symbol]) -> Self {
        let mut histories = Histories { longer: FxHashMap::default(), backoffs: vec![Arc::default()] };
        let mut arcs = Vec::new();
        let mut start = UNIGRAM_STATE;
        for order in 1..=arpa.orders.len() {
            for ngram in arpa.ngrams(order) {
                let word = ngram.words[order - 1];
                let symbol = symbols[word as usize];
                if symbol == Symbol::Missing {
                    continue;
                }
                let Some(from) = histories.find(&ngram.words[..order - 1]) else { continue };
                let mut to = histories.longest_suffix(from, word);
                if order < arpa.orders.len() && symbol != Symbol::End {
                    let log_backoff = LN_10 * ngram.log10_backoff.clamp(LOG10_ZERO, -LOG10_ZERO);
                    to = histories.add(from, word, Arc::epsilon(to, log_backoff));
                }
                let is_possible = ngram.log10_prob > LOG10_ZERO;
                let log_weight = LN_10 * ngram.log10_prob.min(-LOG10_ZERO);
                match symbol {
                    Symbol::Start if order == 1 => start = to,
                    Symbol::Word(word) if is_possible => arcs.push((from, Arc { to, log_weight, word })),
                    Symbol::End if is_possible => arcs.push((from, Arc::epsilon(UNIGRAM_STATE, log_weight))),
                    _ => {}
                }
            }
        }
        // A model without `</s>` may end anywhere.
        if arcs.iter().all(|(_, arc)| arc.word != EPSILON) {
            arcs.push((UNIGRAM_STATE, Arc::default()));
        }
        Self::without_empty_states(start, &arcs, histories.backoffs)
    }

    /// Leads each arc past a history that has nothing but its back-off arc. `arcs` come with their source states.
    fn without_empty_states(start: u32, arcs: &[(u32, Arc)], mut backoffs: Vec<Arc>) -> Self {
        let mut is_kept = vec![false; backoffs.len()];
        is_kept[UNIGRAM_STATE as usize] = true;
        for &(from, _) in arcs {
            is_kept[from as usize] = true;
        }
        let bypass = |arc: Arc, backoffs: &[Arc]| {
            if is_kept[arc.to as usize] { arc } else { arc.then(backoffs[arc.to as usize]) }
        };
        // Shorter histories come first, so one step is enough.
        for state in 1..backoffs.len() {
            backoffs[state] = bypass(backoffs[state], &backoffs);
        }
        let arcs = Buckets::new(backoffs.len(), arcs.iter().map(|&(from, arc)| (from, bypass(arc, &backoffs))));
        Self { start: bypass(Arc::epsilon(start, 0.0), &backoffs), arcs, backoffs }
    }
}
