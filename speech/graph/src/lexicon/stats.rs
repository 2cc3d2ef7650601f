//! Pronunciation and pause probabilities from alignments.
//!
//! The model is that of Chen, Xu, Wu, Povey and Khudanpur (2015). A pronunciation has a probability
//! relative to its word's likeliest, a probability of being followed by a pause, and two factors that
//! correct what the word before it predicts: pauses seen before it over pauses expected, and the same for none.

use super::word::Pauses;
use super::{Lexicon, MIN_PRONUNCIATION_PROBABILITY};
use crate::{Alignment, Role};
use primitives::WordId;

/// In smoothing, how many uses the prior counts as.
const PRIOR_USES: f64 = 2.0;
/// The prior probability of a pause.
const EVEN_ODDS: f64 = 0.5;
/// The probability of a pause after a word stays within these, so that both outcomes stay within a beam.
const PAUSE_PROBABILITY_RANGE: (f64, f64) = (0.01, 0.99);
/// A corpus in which every file starts and ends with a pause must not forbid tightly cut ones later. So the
/// probability of the first pause stays within these,
const INITIAL_PROBABILITY_RANGE: (f64, f64) = (0.1, 0.9);
/// and the weights of the last within so many nats of 0.
const MAX_END_LOG_WEIGHT: f32 = 2.0;
/// Pronunciation log-probabilities count only this much, since the counts are the model's own choices, and other
/// speakers will choose otherwise.
const PRONUNCIATION_SCALE: f32 = 0.5;

// The counts of one pronunciation. They lie in an array so that processes can add theirs as plain numbers.
type Counts = [f64; 4];
const USES: usize = 0;
const PAUSES_AFTER: usize = 1;
const PAUSES_BEFORE: usize = 2;
/// What the words before it predicted.
const EXPECTED_PAUSES_BEFORE: usize = 3;

/// The row of the edge of the utterance, which is counted as if it were a word.
const EDGE: usize = 0;

/// Counts of how often each pronunciation of a lexicon was used, and of the pauses around it.
#[derive(Clone, Debug, PartialEq)]
pub struct PronunciationStats {
    /// By word, the row of its first pronunciation.
    first_row: Vec<usize>,
    counts: Vec<Counts>,
}

impl PronunciationStats {
    /// No uses yet.
    pub fn new(lexicon: &Lexicon) -> Self {
        let mut first_row = Vec::with_capacity(lexicon.num_words());
        let mut rows = EDGE + 1;
        for (_, word) in lexicon.iter() {
            first_row.push(rows);
            rows += word.pronunciations.len();
        }
        Self { first_row, counts: vec![Counts::default(); rows] }
    }

    /// Counts the alignment of one transcript.
    pub fn add(&mut self, lexicon: &Lexicon, words: &[WordId], alignment: &Alignment) {
        let pauses = lexicon.pauses();
        let mut previous = EDGE;
        let mut pause_probability = pauses.initial;
        let mut paused = false;
        for spans in alignment.phones.chunk_by(|a, b| a.role == b.role) {
            let Role::Word { index, pronunciation } = spans[0].role else {
                paused = true;
                continue;
            };
            let word = words[index as usize];
            let row = self.first_row[word.index() - 1] + pronunciation as usize;
            self.add_pair(previous, row, paused, pause_probability);
            previous = row;
            pause_probability = pauses.after(&lexicon.word(word).pronunciations[pronunciation as usize]);
            paused = false;
        }
        self.add_pair(previous, EDGE, paused, pause_probability);
    }

    /// Counts two rows in succession, with a pause between them or not.
    fn add_pair(&mut self, first: usize, second: usize, paused: bool, pause_probability: f32) {
        self.counts[first][PAUSES_AFTER] += f64::from(paused);
        self.counts[second][USES] += 1.0;
        self.counts[second][PAUSES_BEFORE] += f64::from(paused);
        self.counts[second][EXPECTED_PAUSES_BEFORE] += f64::from(pause_probability);
    }

    /// All the counts, for adding those of other processes.
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.counts.as_flattened_mut()
    }

    /// Writes the estimates into the lexicon that was counted. Words that were never used keep what they had.
    pub fn apply(&self, lexicon: &mut Lexicon) {
        let total = |field: usize| self.counts[EDGE + 1..].iter().map(|counts| counts[field]).sum::<f64>();
        let between = pause_probability(total(PAUSES_AFTER), total(USES), EVEN_ODDS);
        for (word, &first) in lexicon.words_mut().iter_mut().zip(&self.first_row) {
            let rows = &self.counts[first..first + word.pronunciations.len()];
            let most_uses = rows.iter().map(|counts| counts[USES]).fold(0.0, f64::max);
            if most_uses == 0.0 {
                continue;
            }
            for (pronunciation, counts) in word.pronunciations.iter_mut().zip(rows) {
                let probability = ((counts[USES] + 1.0) / (most_uses + 1.0)).max(MIN_PRONUNCIATION_PROBABILITY.into());
                pronunciation.log_weight = PRONUNCIATION_SCALE * probability.ln() as f32;
                pronunciation.pause_after = Some(pause_probability(counts[PAUSES_AFTER], counts[USES], between) as f32);
                pronunciation.after_pause = log_correction_after_pause(counts);
                pronunciation.after_word = log_correction_after_word(counts);
            }
        }
        let edge = &self.counts[EDGE];
        let (least, most) = INITIAL_PROBABILITY_RANGE;
        lexicon.pauses = Pauses {
            initial: pause_probability(edge[PAUSES_AFTER], edge[USES], EVEN_ODDS).clamp(least, most) as f32,
            between: between as f32,
            end_after_pause: log_correction_after_pause(edge).clamp(-MAX_END_LOG_WEIGHT, MAX_END_LOG_WEIGHT),
            end_after_word: log_correction_after_word(edge).clamp(-MAX_END_LOG_WEIGHT, MAX_END_LOG_WEIGHT),
        };
    }
}

fn pause_probability(pauses: f64, uses: f64, prior: f64) -> f64 {
    let (least, most) = PAUSE_PROBABILITY_RANGE;
    ((pauses + PRIOR_USES * prior) / (uses + PRIOR_USES)).clamp(least, most)
}

fn log_correction(seen: f64, expected: f64) -> f32 {
    ((seen + PRIOR_USES) / (expected + PRIOR_USES)).ln() as f32
}

fn log_correction_after_pause(counts: &Counts) -> f32 {
    log_correction(counts[PAUSES_BEFORE], counts[EXPECTED_PAUSES_BEFORE])
}

fn log_correction_after_word(counts: &Counts) -> f32 {
    log_correction(counts[USES] - counts[PAUSES_BEFORE], counts[USES] - counts[EXPECTED_PAUSES_BEFORE])
}
