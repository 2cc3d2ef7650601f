//! Pronunciation and pause probabilities from alignments.
//!
//! The model is that of Chen, Xu, Wu, Povey and Khudanpur (2015). A pronunciation has a probability
//! relative to its word's likeliest, a probability of being followed by a pause, and two factors that
//! correct what the word before it predicts: pauses seen before it over pauses expected, and the same for none.

use super::{Lexicon, Pauses};
use crate::{Alignment, Role};
use primitives::WordId;

/// Per pronunciation: uses, pauses after, pauses before, and pauses that the words before it predicted.
const FIELDS: usize = 4;

/// Counts of how a lexicon was used. Row 0 is the edge of the utterance, as if it were a word.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    first_row: Vec<usize>,
    counts: Vec<[f64; FIELDS]>,
}

impl Usage {
    /// No uses yet.
    pub fn new(lexicon: &Lexicon) -> Self {
        let mut rows = 1;
        let first_row = lexicon.iter().map(|(_, word)| (rows, rows += word.pronunciations.len()).0).collect();
        Self { first_row, counts: vec![[0.0; FIELDS]; rows] }
    }

    /// Counts the alignment of one transcript.
    pub fn add(&mut self, lexicon: &Lexicon, words: &[WordId], alignment: &Alignment) {
        let (mut before, mut predicted, mut paused) = (0, lexicon.pauses().initial, false);
        let spans = alignment.phones.chunk_by(|a, b| a.role == b.role).map(|spans| Some(spans[0].role));
        for role in spans.chain([None]) {
            let (row, chance) = match role {
                Some(Role::Word { index, pronunciation }) => {
                    let word = words[index as usize];
                    let way = &lexicon.word(word).pronunciations[pronunciation as usize];
                    (self.first_row[word.index() - 1] + pronunciation as usize, lexicon.log_pause_after(way).0.exp())
                }
                Some(_) => {
                    paused = true;
                    continue;
                }
                None => (0, 0.0),
            };
            let pause = f64::from(u8::from(std::mem::take(&mut paused)));
            self.counts[before][1] += pause;
            let [uses, _, pauses_before, expected] = &mut self.counts[row];
            (*uses, *pauses_before, *expected) =
                (*uses + 1.0, *pauses_before + pause, *expected + f64::from(predicted));
            (before, predicted) = (row, chance);
        }
    }

    /// All the counts, for adding those of other processes.
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.counts.as_flattened_mut()
    }

    /// Writes the estimates into the lexicon that was counted. Words that were never used keep what they had.
    pub fn apply(&self, lexicon: &mut Lexicon) {
        const PRIOR_USES: f64 = 2.0;
        let chance =
            |hits: f64, tries: f64, prior: f64| ((hits + PRIOR_USES * prior) / (tries + PRIOR_USES)).clamp(0.01, 0.99);
        let factor = |seen: f64, expected: f64| ((seen + PRIOR_USES) / (expected + PRIOR_USES)).ln() as f32;
        let factors =
            |[uses, _, seen, expected]: [f64; FIELDS]| (factor(seen, expected), factor(uses - seen, uses - expected));
        let total = |field: usize| self.counts[1..].iter().map(|row| row[field]).sum::<f64>();
        let between = chance(total(1), total(0), 0.5);
        for (word, &first) in lexicon.stored.words.iter_mut().zip(&self.first_row) {
            let rows = &self.counts[first..first + word.pronunciations.len()];
            let most = rows.iter().map(|row| row[0]).fold(0.0, f64::max);
            for (way, &row) in word.pronunciations.iter_mut().zip(rows).filter(|_| most > 0.0) {
                // Halved, since the counts are the model's own choices, and other speakers will choose otherwise.
                way.log_weight = 0.5 * ((row[0] + 1.0) / (most + 1.0)).max(0.01).ln() as f32;
                way.pause_after = Some(chance(row[1], row[0], between) as f32);
                (way.after_pause, way.after_word) = factors(row);
            }
        }
        let edge = self.counts[0];
        let (end_after_pause, end_after_word) = factors(edge);
        // A corpus in which every file starts and ends with a pause must not forbid tightly cut ones later.
        let initial = chance(edge[1], edge[0], 0.5).clamp(0.1, 0.9) as f32;
        let [end_after_pause, end_after_word] = [end_after_pause, end_after_word].map(|weight| weight.clamp(-2.0, 2.0));
        lexicon.stored.pauses = Pauses { initial, between: between as f32, end_after_pause, end_after_word };
    }
}
