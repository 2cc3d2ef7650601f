//! What aligning and recognising find: words and phones with times, confidences and flags.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A phone and its place in the recording, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedPhone {
    /// As the lexicon spells it.
    pub phone: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// From 0 to 1, as [a word's](AlignedWord::confidence) in an alignment.
    pub confidence: f32,
}

/// Where a word's pronunciation came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The lexicon, which has it or the words that it is read as.
    Known,
    /// Its spelling.
    Guessed,
    /// Nowhere: it is aligned as spoken noise, as a note is.
    Unknown,
}

/// Where a word stands in its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextSpan {
    /// In bytes of UTF-8, as Rust's strings count.
    pub bytes: Range<usize>,
    /// In Unicode code points, as Python's do.
    pub chars: Range<usize>,
}

impl TextSpan {
    /// The span of a `word` that follows this one, with some text `between` them.
    pub(crate) fn next(&self, between: &str, word: &str) -> Self {
        let first_byte = self.bytes.end + between.len();
        let first_char = self.chars.end + between.chars().count();
        Self { bytes: first_byte..first_byte + word.len(), chars: first_char..first_char + word.chars().count() }
    }
}

/// A word and its place in the recording, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlignedWord {
    /// As the transcript spells it.
    pub word: String,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// From 0 to 1. In an alignment: how well its states explain its frames, and how usual its phones' lengths are. That
    /// ranks words by how likely they are to be right and in the right place, and is not a probability. Of a word that was
    /// recognised: the probability that it is right.
    pub confidence: f32,
    /// Where its pronunciation came from.
    pub status: Status,
    /// Where it stands in the transcript or, if it was recognised, in the utterance's words with a space between each two.
    pub span: TextSpan,
    /// Its phones. There is a gap between two only where it is read as several words, and the speaker paused.
    pub phones: Vec<AlignedPhone>,
}

/// How audio and transcript disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagKind {
    /// A word of the transcript was not said, or something else was.
    Unheard,
    /// There is speech that the transcript lacks.
    Untranscribed,
    /// A word is far too long or too short to be where it was put.
    OddDuration,
}

/// A stretch of the recording, in seconds, where audio and transcript disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    /// How they disagree.
    pub kind: FlagKind,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The words concerned, if any.
    pub words: String,
}

/// One utterance. Every word of its transcript is there, in order, and a note that was not said is one word. Times count
/// from the start of the recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlignedUtterance {
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The mean of its words' confidences.
    pub confidence: f32,
    /// Its words. The gaps between them are pauses, unless they are flagged.
    pub words: Vec<AlignedWord>,
    /// Where audio and transcript disagree.
    pub flags: Vec<Flag>,
    /// Whether much of the audio is noisy, distorted, or unlike what the model was trained on. Times are then less exact,
    /// and the transcript is trusted further.
    pub poor_audio: bool,
    /// By frame, in Kaldi's order, if [`Options::transition_ids`](crate::align::Options::transition_ids) asked for them.
    #[serde(skip)]
    pub transition_ids: Vec<i32>,
}

/// The confidence that has some `log_odds`, to four decimals.
pub(crate) fn confidence_of(log_odds: f32) -> f32 {
    (1e4 / (1.0 + (-log_odds).exp())).round() / 1e4
}

pub(crate) fn mean_confidence<'w>(words: impl Iterator<Item = &'w AlignedWord> + Clone) -> Option<f32> {
    let count = words.clone().count();
    let sum: f64 = words.map(|word| f64::from(word.confidence)).sum();
    (count > 0).then(|| ((1e4 * sum / count as f64).round() / 1e4) as f32)
}

impl AlignedUtterance {
    /// Gives words that have no transcript their places in the text that they make.
    pub(crate) fn with_own_text(mut self) -> Self {
        let mut span = TextSpan::default();
        for (index, word) in self.words.iter_mut().enumerate() {
            span = span.next(if index == 0 { "" } else { " " }, &word.word);
            word.span = span.clone();
        }
        self
    }

    /// Moves the edges of a pause to those of the digital silence in it, if they are near: an edit or a gate is exact.
    pub(crate) fn snap_to(&mut self, zeros: Range<f64>) {
        const NEAR: f64 = 0.06;
        const LEAST_PHONE: f64 = 0.01;
        let [start, end] = [zeros.start, zeros.end].map(|time| (time * 1e4).round() / 1e4);
        let next = self.words.partition_point(|word| word.end < start.midpoint(end));
        let (before, after) = self.words.split_at_mut(next);
        if end - start < NEAR || after.first().is_some_and(|word| word.start < start.midpoint(end)) {
            return;
        }
        if let Some(word) = before.last_mut().filter(|word| (word.end - start).abs() <= NEAR)
            && let Some(phone) = word.phones.last_mut().filter(|phone| phone.start + LEAST_PHONE <= start)
        {
            (word.end, phone.end) = (start, start);
        }
        if let Some(word) = after.first_mut().filter(|word| (word.start - end).abs() <= NEAR)
            && let Some(phone) = word.phones.first_mut().filter(|phone| end + LEAST_PHONE <= phone.end)
        {
            (word.start, phone.start) = (end, end);
        }
    }
}
