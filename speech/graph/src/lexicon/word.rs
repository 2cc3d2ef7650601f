//! A word, its pronunciations, and the probabilities of pauses around them.

use crate::PhoneSet;
use primitives::PhoneId;
use serde::{Deserialize, Serialize};

/// Far beyond any real log-weight, and small enough that sums along a path stay finite.
const MAX_LOG_WEIGHT: f32 = 1e6;

/// One way to say a word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pronunciation {
    /// Its phones, with their word positions. Never empty.
    pub phones: Vec<PhoneId>,
    /// Added to a path that uses it; 0 for the likeliest.
    pub log_weight: f32,
    /// The probability that a pause follows, if it is not [`Pauses::between`].
    pub pause_after: Option<f32>,
    /// Added when it follows a pause. May be positive.
    pub after_pause: f32,
    /// Added when it follows a word directly. May be positive.
    pub after_word: f32,
}

impl Pronunciation {
    /// A pronunciation with no preferences of its own.
    pub fn new(phones: Vec<PhoneId>) -> Self {
        Self { phones, log_weight: 0.0, pause_after: None, after_pause: 0.0, after_word: 0.0 }
    }

    fn is_valid(&self) -> bool {
        !self.phones.is_empty()
            && self.pause_after.is_none_or(is_probability)
            && [self.log_weight, self.after_pause, self.after_word].into_iter().all(is_log_weight)
    }
}

/// A word of a lexicon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    /// As the lexicon spells it.
    pub spelling: String,
    /// Never empty.
    pub pronunciations: Vec<Pronunciation>,
}

impl Word {
    /// A word with one pronunciation, if there are `bases` and `phones` has them all.
    pub fn from_bases(spelling: String, bases: &[impl AsRef<str>], phones: &PhoneSet) -> Option<Self> {
        let phones = phones.in_word(bases).filter(|phones| !phones.is_empty())?;
        Some(Self { spelling, pronunciations: vec![Pronunciation::new(phones)] })
    }

    pub(super) fn is_valid(&self) -> bool {
        !self.pronunciations.is_empty() && self.pronunciations.iter().all(Pronunciation::is_valid)
    }
}

/// How likely pauses (optional silences) are where no pronunciation says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pauses {
    /// The probability of a pause before the first word.
    pub initial: f32,
    /// The probability of a pause after a word.
    pub between: f32,
    /// Added to a path that ends with a pause.
    pub end_after_pause: f32,
    /// Added to a path that ends with a word.
    pub end_after_word: f32,
}

impl Default for Pauses {
    fn default() -> Self {
        Self { initial: 0.5, between: 0.5, end_after_pause: 0.0, end_after_word: 0.0 }
    }
}

impl Pauses {
    /// The nearest probability of a pause that a lexicon can have: it can make one neither certain nor impossible.
    pub fn uncertain(probability: f32) -> f32 {
        probability.clamp(f32::MIN_POSITIVE, 0.999_999)
    }

    /// The log-probabilities of a pause, and of none, before the first word.
    pub fn log_initial(&self) -> (f32, f32) {
        log_either(self.initial)
    }

    /// The probability of a pause after a pronunciation.
    pub fn after(&self, pronunciation: &Pronunciation) -> f32 {
        pronunciation.pause_after.unwrap_or(self.between)
    }

    /// The log-probabilities of a pause, and of none, after a pronunciation.
    pub fn log_after(&self, pronunciation: &Pronunciation) -> (f32, f32) {
        log_either(self.after(pronunciation))
    }

    pub(super) fn is_valid(&self) -> bool {
        [self.initial, self.between].into_iter().all(is_probability)
            && [self.end_after_pause, self.end_after_word].into_iter().all(is_log_weight)
    }
}

fn log_either(probability: f32) -> (f32, f32) {
    (probability.ln(), (1.0 - probability).ln())
}

/// Neither outcome may be certain, since the other's logarithm must be finite.
fn is_probability(value: f32) -> bool {
    value > 0.0 && value < 1.0
}

fn is_log_weight(value: f32) -> bool {
    value.abs() < MAX_LOG_WEIGHT
}
