//! A back-off n-gram model as an automaton with a state for each history.

use super::ways::Way;
use io_formats::arpa::Arpa;
use primitives::Buckets;
use rustc_hash::FxHashMap;
use std::f32::consts::LN_10;

/// The ARPA format's stand-in for the logarithm of zero.
const NEVER: f32 = -99.0;

/// What a word of the language model is to the graph.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symbol {
    Start,
    End,
    /// Counted from 1.
    Word(u32),
    Missing,
}

/// State 0 is the empty history.
pub(super) struct Grammar {
    pub start: Way,
    /// By state. The way without a word ends the sentence.
    pub ways: Buckets<Way>,
    /// By state, the way to a shorter history; that of state 0 is unused.
    pub backoffs: Vec<Way>,
}

impl Grammar {
    /// `symbols` go with the words of `arpa`. An n-gram whose history is not itself an n-gram cannot be reached.
    pub fn new(arpa: &Arpa, symbols: &[Symbol]) -> Self {
        let mut longer = FxHashMap::<(u32, u32), u32>::default();
        let (mut backoffs, mut ways, mut start) = (vec![Way::default()], Vec::new(), 0);
        for order in 1..=arpa.orders.len() {
            for ngram in arpa.ngrams(order) {
                let (word, history) = (ngram.words[order - 1], &ngram.words[..order - 1]);
                let symbol = symbols[word as usize];
                let from = history.iter().try_fold(0, |state, &word| longer.get(&(state, word)).copied());
                let Some(from) = from.filter(|_| symbol != Symbol::Missing) else { continue };
                let shorter = |&state: &u32| (state != 0).then(|| backoffs[state as usize].to);
                let mut suffixes = std::iter::successors(shorter(&from), shorter);
                let mut to = suffixes.find_map(|state| longer.get(&(state, word)).copied()).unwrap_or(0);
                if order < arpa.orders.len() && symbol != Symbol::End {
                    backoffs.push(Way::new(to, LN_10 * ngram.log10_backoff.clamp(NEVER, -NEVER)));
                    to = backoffs.len() as u32 - 1;
                    longer.insert((from, word), to);
                }
                let log_weight = LN_10 * ngram.log10_prob.min(-NEVER);
                match symbol {
                    Symbol::Start if order == 1 => start = to,
                    Symbol::Word(word) if ngram.log10_prob > NEVER => ways.push((from, Way { to, log_weight, word })),
                    Symbol::End if ngram.log10_prob > NEVER => ways.push((from, Way::new(0, log_weight))),
                    _ => {}
                }
            }
        }
        if ways.iter().all(|(_, way)| way.word != 0) {
            ways.push((0, Way::default()));
        }
        let mut is_used = vec![false; backoffs.len()];
        ways.iter().for_each(|&(from, _)| is_used[from as usize] = true);
        // A history that predicts nothing by itself is passed over. Shorter ones come first, so one step is enough.
        let skip = |way: Way, backoffs: &[Way]| {
            if way.to == 0 || is_used[way.to as usize] { way } else { way.then(backoffs[way.to as usize]) }
        };
        for state in 1..backoffs.len() {
            backoffs[state] = skip(backoffs[state], &backoffs);
        }
        let ways = Buckets::new(backoffs.len(), ways.iter().map(|&(from, way)| (from, skip(way, &backoffs))));
        Self { start: skip(Way::new(start, 0.0), &backoffs), ways, backoffs }
    }
}
