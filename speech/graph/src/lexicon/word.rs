//! A word, its pronunciations, and the probabilities of pauses around them.

use crate::PhoneSet;
use primitives::PhoneId;
use senone_text::{Aside, Readings, Said, enclosing};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// Far beyond any real log-weight, and small enough that sums along a path stay finite.
const MAX_LOG_WEIGHT: f32 = 1e6;

/// The most phones that a pronunciation may have in a decoding graph.
pub(crate) const MAX_WORD_PHONES: usize = 256;
/// So many of a word's readings stand for them all where it is recognised.
const SAMPLED_READINGS: usize = 12;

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
        !self.phones.is_empty() && self.has_valid_figures()
    }

    pub(super) fn has_valid_figures(&self) -> bool {
        self.pause_after.is_none_or(is_probability)
            && [self.log_weight, self.after_pause, self.after_word].into_iter().all(is_log_weight)
    }
}

/// What a word is in the graph of a transcript. A lexicon's own words are all plain, and a model file stores no others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// One of its pronunciations.
    #[default]
    Plain,
    /// Any of these runs of words, with optional pauses between them. Its pronunciations are a sample of those.
    Read(Box<Readings<Pronunciation>>),
    /// A way past the words that follow it, through spoken noise or through nothing.
    Aside(Box<Aside>),
}

/// A word of a lexicon, or of a transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    /// As the lexicon spells it.
    pub spelling: String,
    /// Never empty.
    pub pronunciations: Vec<Pronunciation>,
    /// What else there is to it.
    pub form: Form,
}

impl Word {
    /// A plain word.
    pub fn new(spelling: String, pronunciations: Vec<Pronunciation>) -> Self {
        Self { spelling, pronunciations, form: Form::Plain }
    }

    /// A word with one pronunciation, if there are `bases` and `phones` has them all.
    pub fn from_bases(spelling: String, bases: &[impl AsRef<str>], phones: &PhoneSet) -> Option<Self> {
        let phones = phones.in_word(bases).filter(|phones| !phones.is_empty())?;
        Some(Self::new(spelling, vec![Pronunciation::new(phones)]))
    }

    /// A word that is read as others, unless nothing is said in any of its `readings`.
    pub fn from_readings(spelling: String, readings: Readings<Pronunciation>) -> Option<Self> {
        let mut pronunciations = Vec::new();
        for reading in readings.sample(SAMPLED_READINGS) {
            let phones = reading.iter().flat_map(|word| &word.phones).copied().take(MAX_WORD_PHONES);
            let joined = Pronunciation::new(phones.collect());
            if !joined.phones.is_empty() && !pronunciations.contains(&joined) {
                pronunciations.push(joined);
            }
        }
        (!pronunciations.is_empty()).then(|| Self { spelling, pronunciations, form: Form::Read(readings.into()) })
    }

    /// The word that starts an aside. Its noise sounds as the `unknown` word does.
    pub fn from_aside(spelling: String, aside: Aside, unknown: &Self) -> Self {
        Self { spelling, pronunciations: unknown.pronunciations.clone(), form: Form::Aside(aside.into()) }
    }

    /// The aside that it starts, if it does.
    pub fn aside(&self) -> Option<Aside> {
        match &self.form {
            Form::Aside(aside) => Some(**aside),
            Form::Plain | Form::Read(_) => None,
        }
    }

    /// Whether it is read as other words.
    pub fn has_readings(&self) -> bool {
        matches!(self.form, Form::Read(_))
    }

    /// Whether it may be left unsaid, wherever it stands.
    pub fn is_optional(&self) -> bool {
        match &self.form {
            Form::Plain => false,
            Form::Read(readings) => readings.is_optional(),
            Form::Aside(_) => true,
        }
    }

    /// About the fewest and the most phones that each of a transcript's `words` takes.
    pub fn phone_counts<'w>(words: &'w [&Self]) -> impl Iterator<Item = RangeInclusive<usize>> + 'w {
        words.iter().zip(enclosing(words.iter().map(|word| word.aside()))).map(|(word, aside)| {
            let counted = if word.has_readings() { &word.pronunciations[..] } else { &word.pronunciations[..1] };
            let lengths = counted.iter().map(|pronunciation| pronunciation.phones.len());
            let fewest = lengths.clone().min().filter(|_| aside.is_none() && !word.is_optional());
            fewest.unwrap_or(0)..=lengths.max().unwrap_or(0)
        })
    }

    /// Those of a transcript's `words` that were probably said, for when there is no model yet to tell.
    pub fn probably_said<'w>(words: &[&'w Self]) -> Vec<&'w Self> {
        let is_said = |word: &Self, inside: Option<Said>| {
            let is_sound = word.aside().is_none_or(|aside| aside.is_noise && aside.said != Said::Often);
            is_sound && inside.is_none_or(|said| said == Said::Often)
        };
        let placed = words.iter().zip(enclosing(words.iter().map(|word| word.aside())));
        placed.filter(|&(word, inside)| is_said(word, inside)).map(|(&word, _)| word).collect()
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

    /// The nats that a word costs less, on average, than it would with an even chance of a pause after it.
    pub fn saving(&self) -> f32 {
        let (pause, none) = log_either(self.between);
        (std::f32::consts::LN_2 + self.between * pause + (1.0 - self.between) * none).max(0.0)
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
