//! Counting n-grams, by sorting.
//!
//! An n-gram is its history and its suffix, which are two of the (n − 1)-grams. So once every position of the text knows the
//! (n − 1)-gram that starts there, sorting pairs of neighbours counts the n-grams, and puts them in the order of their words.

use crate::Text;
use crate::text::END;
use rayon::prelude::*;

/// Where the sentence ends too soon for an n-gram to start.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct NGram {
    /// Among the n-grams that are one word shorter: this one without its last word, and without its first. 0 in a unigram.
    pub history: u32,
    pub suffix: u32,
    /// Its last word.
    pub word: u32,
    /// How often it occurs.
    pub count: u32,
}

#[derive(Clone, Copy)]
struct Occurrence {
    history: u32,
    suffix: u32,
    position: u32,
}

impl Occurrence {
    fn key(&self) -> u64 {
        u64::from(self.history) << u32::BITS | u64::from(self.suffix)
    }
}

/// The n-grams of each order up to `order`, or as long as any sentence. There is a unigram for every word, in their order.
pub(crate) fn count(text: &Text, order: usize) -> Vec<Vec<NGram>> {
    let unigram = |(count, word)| NGram { history: 0, suffix: 0, word, count };
    let mut orders: Vec<Vec<_>> = vec![text.word_counts().into_iter().zip(0..).map(unigram).collect()];
    let mut starting_at = text.tokens.clone();
    let mut occurrences = Vec::with_capacity(if order > 1 { text.tokens.len() } else { 0 });
    for length in 2..=order {
        occurrences.clear();
        for ((pair, &token), position) in starting_at.windows(2).zip(&text.tokens).zip(0..) {
            if token != END && !pair.contains(&NONE) {
                occurrences.push(Occurrence { history: pair[0], suffix: pair[1], position });
            }
        }
        if occurrences.is_empty() {
            break;
        }
        occurrences.par_sort_unstable_by_key(Occurrence::key);
        starting_at.fill(NONE);
        let shorter = &orders[length - 2];
        let mut ngrams = Vec::new();
        for alike in occurrences.chunk_by(|a, b| a.key() == b.key()) {
            if length < order {
                alike.iter().for_each(|it| starting_at[it.position as usize] = ngrams.len() as u32);
            }
            let Occurrence { history, suffix, .. } = alike[0];
            ngrams.push(NGram { history, suffix, word: shorter[suffix as usize].word, count: alike.len() as u32 });
        }
        orders.push(ngrams);
    }
    orders
}
