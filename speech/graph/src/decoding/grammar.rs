//! A back-off n-gram model, or a list of phrases, as an automaton with a state for each history: G, in the usual notation.

use super::arcs::{Arc, EPSILON};
use io_formats::arpa::{Arpa, LOG10_ZERO};
use primitives::Buckets;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::f32::consts::LN_10;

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

/// A word that stands for any one sound.
#[derive(Clone, Copy)]
pub(super) struct OtherSpeech {
    pub word: u32,
    /// Added once to a path of such words.
    pub log_start: f32,
    /// Added for each.
    pub log_word: f32,
}

pub(super) struct Grammar {
    pub start: Arc,
    /// By state. The arc without a word ends the sentence.
    pub arcs: Buckets<Arc>,
    /// By state, the arc to a shorter history, whose state comes earlier.
    pub backoffs: Vec<Option<Arc>>,
}

/// The histories so far, as a trie with back-off arcs.
struct Histories {
    /// By word, the history of that word alone. These are asked for most.
    of_word: Vec<Option<u32>>,
    /// By any other history's state and one more word.
    longer: FxHashMap<(u32, u32), u32>,
    backoffs: Vec<Arc>,
}

impl Histories {
    fn with_room_for(arpa: &Arpa) -> Self {
        let longer = (2..arpa.orders.len()).map(|order| arpa.ngrams(order).len()).sum();
        Self {
            of_word: vec![None; arpa.words.len()],
            longer: FxHashMap::with_capacity_and_hasher(longer, FxBuildHasher),
            backoffs: vec![Arc::default()],
        }
    }

    fn after(&self, state: u32, word: u32) -> Option<u32> {
        if state == UNIGRAM_STATE { self.of_word[word as usize] } else { self.longer.get(&(state, word)).copied() }
    }

    fn find(&self, words: &[u32]) -> Option<u32> {
        words.iter().try_fold(UNIGRAM_STATE, |state, &word| self.after(state, word))
    }

    /// The state of the longest history that is a proper suffix of `state`'s followed by `word`.
    fn longest_suffix(&self, mut state: u32, word: u32) -> u32 {
        while state != UNIGRAM_STATE {
            state = self.backoffs[state as usize].to;
            if let Some(found) = self.after(state, word) {
                return found;
            }
        }
        UNIGRAM_STATE
    }

    fn add(&mut self, from: u32, word: u32, backoff: Arc) -> u32 {
        let state = self.backoffs.len() as u32;
        self.backoffs.push(backoff);
        if from == UNIGRAM_STATE {
            self.of_word[word as usize] = Some(state);
        } else {
            self.longer.insert((from, word), state);
        }
        state
    }
}

impl Grammar {
    /// `symbols` go with the words of `arpa`. An n-gram whose history is not itself an n-gram cannot be reached.
    pub fn of_ngrams(arpa: &Arpa, symbols: &[Symbol]) -> Self {
        let mut histories = Histories::with_room_for(arpa);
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
        let start = bypass(Arc::epsilon(start, 0.0), &backoffs);
        let backoffs = [None].into_iter().chain(backoffs.into_iter().skip(1).map(Some)).collect();
        Self { start, arcs, backoffs }
    }

    /// A tree of `phrases`, which are equally likely. With `other_speech` a path may instead be empty, or back off at its
    /// start to any number of that word.
    pub fn of_phrases(phrases: &[Vec<u32>], other_speech: Option<OtherSpeech>) -> Self {
        const START: u32 = UNIGRAM_STATE + 1;
        let end = Arc::default();
        let mut longer = FxHashMap::default();
        let mut arcs = Vec::new();
        let mut backoffs = vec![None; 2];
        let mut ends = Vec::new();
        for phrase in phrases {
            let mut from = START;
            for &word in phrase {
                from = *longer.entry((from, word)).or_insert_with(|| {
                    let to = backoffs.len() as u32;
                    backoffs.push(None);
                    arcs.push((from, Arc { to, log_weight: 0.0, word }));
                    to
                });
            }
            ends.push(from);
        }
        if let Some(OtherSpeech { word, log_start, log_word }) = other_speech {
            backoffs[START as usize] = Some(Arc::epsilon(UNIGRAM_STATE, log_start));
            arcs.push((UNIGRAM_STATE, Arc { to: UNIGRAM_STATE, log_weight: log_word, word }));
            ends.extend([START, UNIGRAM_STATE]);
        }
        ends.sort_unstable();
        ends.dedup();
        arcs.extend(ends.into_iter().map(|state| (state, end)));
        Self { start: Arc::epsilon(START, 0.0), arcs: Buckets::new(backoffs.len(), arcs.into_iter()), backoffs }
    }

    pub fn num_states(&self) -> usize {
        self.backoffs.len()
    }

    /// By state, the arcs with words that enter it, each with its source in the place of its destination.
    pub fn reversed(&self) -> Buckets<Arc> {
        let of_state = |from: u32| {
            let with_words = self.arcs.get(from as usize).iter().filter(|arc| arc.word != EPSILON);
            with_words.map(move |arc| (arc.to, Arc { to: from, ..*arc }))
        };
        Buckets::new(self.num_states(), (0..self.num_states() as u32).flat_map(of_state))
    }
}
