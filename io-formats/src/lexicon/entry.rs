//! A line of a lexicon, owned or borrowed.

use serde::{Deserialize, Serialize};

/// One pronunciation, with the spelling and letter case of the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Without any `(2)`.
    pub word: String,
    /// At least one.
    pub phones: Vec<String>,
    /// Of this pronunciation, from 0 to 1, if the line gives one.
    pub probability: Option<f32>,
    /// The probability that silence follows.
    pub silence_after: Option<f32>,
    /// A factor on the probability of this word after silence.
    pub silence_before_correction: Option<f32>,
    /// A factor on the probability of this word straight after another.
    pub nonsilence_before_correction: Option<f32>,
    /// The line's number, from 1.
    pub line: usize,
}

/// The numbers of an entry; see the fields of [`Entry`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "they are those of `Entry`")]
pub struct Figures {
    pub probability: Option<f32>,
    pub silence_after: Option<f32>,
    pub silence_before_correction: Option<f32>,
    pub nonsilence_before_correction: Option<f32>,
}

/// An entry that borrows from the text of its file. An [`Entry`] takes an allocation for every phone.
#[derive(Clone, Copy, Debug)]
pub struct EntryRef<'a> {
    pub(super) word: &'a str,
    /// With white space between them.
    pub(super) phones: &'a str,
    pub(super) figures: Figures,
    pub(super) line: usize,
}

/// Either kind of entry.
pub trait AsEntry: Sync {
    /// Its spelling.
    fn word(&self) -> &str;
    /// Its phones.
    fn phones(&self) -> impl Iterator<Item = &str>;
    /// Its numbers.
    fn figures(&self) -> Figures;
    /// The line's number, from 1.
    fn line(&self) -> usize;
}

impl AsEntry for Entry {
    fn word(&self) -> &str {
        &self.word
    }

    fn phones(&self) -> impl Iterator<Item = &str> {
        self.phones.iter().map(String::as_str)
    }

    fn figures(&self) -> Figures {
        let Self { probability, silence_after, silence_before_correction, nonsilence_before_correction, .. } = *self;
        Figures { probability, silence_after, silence_before_correction, nonsilence_before_correction }
    }

    fn line(&self) -> usize {
        self.line
    }
}

impl AsEntry for EntryRef<'_> {
    fn word(&self) -> &str {
        self.word
    }

    fn phones(&self) -> impl Iterator<Item = &str> {
        self.phones.split_whitespace()
    }

    fn figures(&self) -> Figures {
        self.figures
    }

    fn line(&self) -> usize {
        self.line
    }
}

impl From<EntryRef<'_>> for Entry {
    fn from(entry: EntryRef<'_>) -> Self {
        Self {
            word: entry.word.into(),
            phones: entry.phones().map(String::from).collect(),
            probability: entry.figures.probability,
            silence_after: entry.figures.silence_after,
            silence_before_correction: entry.figures.silence_before_correction,
            nonsilence_before_correction: entry.figures.nonsilence_before_correction,
            line: entry.line,
        }
    }
}
