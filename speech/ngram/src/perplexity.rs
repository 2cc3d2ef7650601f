//! How well a model predicts a text.

use crate::text::{END, UNKNOWN};
use crate::{Error, Text};
use io_formats::arpa::{Arpa, NGram};
use rustc_hash::FxHashMap;
use senone_text::fold;

/// Stands for a word that the model lacks, if it lacks `<unk>` too.
const ABSENT: u32 = u32::MAX;

/// A model's fit to a text. Words that the model lacks are not predicted, and are `<unk>` in the histories of others.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Perplexity {
    /// Those of the text.
    pub sentences: usize,
    /// Those of the text, with every repetition.
    pub words: usize,
    /// How many of them the model lacks.
    pub unknown_words: usize,
    /// Of the other words, and of the ends of the sentences.
    pub log10_probability: f64,
    /// The inverse of their probabilities' geometric mean.
    pub perplexity: f64,
}

/// By word of `text`, the model's word of that spelling or else of one that differs only in letter case or typography.
fn model_words(model: &Arpa, text: &Text) -> Vec<u32> {
    let exact: FxHashMap<_, _> = model.words.iter().zip(0..).collect();
    let folded: FxHashMap<_, _> = model.words.iter().map(|word| fold(word)).zip(0..).collect();
    let find = |word: &String| exact.get(word).or_else(|| folded.get(&fold(word))).copied();
    let unknown = find(&text.words[UNKNOWN as usize]).unwrap_or(ABSENT);
    text.words.iter().map(|word| find(word).unwrap_or(unknown)).collect()
}

impl Perplexity {
    /// Measures any back-off model. It takes memory in proportion to the text, and one pass over the model.
    pub fn of(model: &Arpa, text: &Text) -> Result<Self, Error> {
        model.check().map_err(|error| Error::Model(error.to_string()))?;
        let ids = model_words(model, text);
        let tokens: Vec<_> = text.tokens.iter().map(|&token| ids[token as usize]).collect();
        let orders = 1..=model.orders.len();
        let mut wanted: FxHashMap<&[u32], Option<NGram<'_>>> = FxHashMap::default();
        orders.clone().flat_map(|order| tokens.windows(order)).for_each(|words| _ = wanted.insert(words, None));
        for ngram in orders.flat_map(|order| model.ngrams(order)) {
            wanted.get_mut(ngram.words).into_iter().for_each(|place| *place = Some(ngram));
        }
        let find = |words: &[u32]| wanted.get(words).copied().flatten();

        let mut log10_probability = 0.0;
        let mut predicted = 0;
        let mut unknown_words = 0;
        let mut start = 0;
        for sentence in text.tokens.split_inclusive(|&token| token == END) {
            for last in start + 1..start + sentence.len() {
                let mut log10_backoff = 0.0;
                let firsts = start.max((last + 1).saturating_sub(model.orders.len()))..=last;
                let longest = firsts.into_iter().find_map(|first| {
                    let found = find(&tokens[first..=last]).map(|ngram| log10_backoff + ngram.log10_prob);
                    log10_backoff += find(&tokens[first..last]).map_or(0.0, |history| history.log10_backoff);
                    found
                });
                match longest.filter(|_| tokens[last] != ids[UNKNOWN as usize]) {
                    Some(log10_prob) => {
                        log10_probability += f64::from(log10_prob);
                        predicted += 1;
                    }
                    None => unknown_words += usize::from(text.tokens[last] != END),
                }
            }
            start += sentence.len();
        }
        let perplexity = 10f64.powf(-log10_probability / predicted.max(1usize) as f64);
        Ok(Self {
            sentences: text.num_sentences(),
            words: text.num_words(),
            unknown_words,
            log10_probability,
            perplexity,
        })
    }
}
