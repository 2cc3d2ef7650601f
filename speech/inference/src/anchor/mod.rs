//! Anchors: words of a transcript whose place in the audio is beyond doubt (Moreno and others, 1998).
//!
//! A search that must take the words in order can be lured ahead by a phrase that is said twice, and never come back. So
//! the audio is first recognised with a bigram model of the transcript (`spotting`), which has no place to lose. Runs of
//! words that agree with the transcript and fit the audio are then put in order (`matching`). Where it is known
//! roughly what some seconds hold, it is far cheaper to align them to the best stretch of those words (`excerpt`).

mod excerpt;
mod matching;
mod spotting;

pub(crate) use excerpt::in_excerpt;
pub(crate) use spotting::{Spotted, Spotter};

use crate::search::{Calibration, WRONG_RATIO};
use matching::{NO_WORD, Run};
use std::ops::Range;

/// A run of recognised words is no anchor unless it has this many, or all that are left.
pub(crate) const LEAST_RUN: usize = 3;
/// It must also have these log-odds of being right.
pub(crate) const LEAST_ODDS: f32 = 5.0;
/// That is for the frames times the words of one sentence. More of them give chance that many more tries.
const SENTENCE_PLACES: f32 = 3_000.0;

/// Words with this many frames between them do not vouch for each other.
pub(crate) const PHRASE_BREAK: usize = 100;
/// The log-odds that each such phrase of a run must have by itself.
const PHRASE_ODDS: f32 = 2.0;

/// A word of the transcript, and where it was said.
#[derive(Clone, Debug)]
pub(crate) struct Anchor {
    pub word: usize,
    pub frames: Range<usize>,
    /// As that of a [`Spotted`] word.
    pub gain: f32,
}

/// The frames and the words between two anchors, or an anchor and an end.
#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub frames: Range<usize>,
    pub words: Range<usize>,
}

impl Gap {
    /// Its part between two of its anchors.
    pub fn between(&self, before: Option<&Anchor>, after: Option<&Anchor>) -> Self {
        let start = before.map_or(self.frames.start, |anchor| anchor.frames.end);
        Self {
            frames: start..after.map_or(self.frames.end, |anchor| anchor.frames.start).max(start),
            words: before.map_or(self.words.start, |anchor| anchor.word + 1)
                ..after.map_or(self.words.end, |anchor| anchor.word),
        }
    }
}

/// What the frames of `anchors` gain on average.
pub(crate) fn mean_ratio(anchors: &[Anchor]) -> f32 {
    anchors.iter().map(|anchor| anchor.gain).sum::<f32>()
        / anchors.iter().map(|anchor| anchor.frames.len()).sum::<usize>() as f32
}

impl Spotter<'_> {
    /// The [`sure_runs`] among the words that it has `spotted`.
    pub fn anchors(&self, spotted: &[Spotted], first_word: usize, expected: f32) -> Vec<Vec<Anchor>> {
        sure_runs(&self.symbols, spotted, first_word, expected)
    }
}

/// The runs of anchors among the words that were `spotted`. The `written` words count from `first_word`.
/// Right words are taken to gain at least `expected` a frame.
fn sure_runs(written: &[u32], spotted: &[Spotted], first_word: usize, expected: f32) -> Vec<Vec<Anchor>> {
    let anchors = |run: &Run| -> Vec<_> {
        let words = spotted[run.recognised..][..run.len].iter().zip(first_word + run.written..);
        words.map(|(it, word)| Anchor { word, frames: it.frames.clone(), gain: it.gain }).collect()
    };
    let longest = written.split(|&symbol| symbol == NO_WORD).map(<[u32]>::len).max().unwrap_or(0);
    let least = LEAST_RUN.min(longest).max(1);
    let symbols: Vec<_> = spotted.iter().map(|word| word.symbol).collect();
    let mut runs = matching::runs(&symbols, written, least);
    // The run that is likeliest to be right shows what right words gain here.
    let gain_over =
        |run: &Run, ratio: f32| anchors(run).iter().map(|it| it.gain - ratio * it.frames.len() as f32).sum::<f32>();
    let best = runs.iter().map(|run| (gain_over(run, WRONG_RATIO / 2.0), run)).max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, best)) = best else { return Vec::new() };
    let calibration = Calibration::new(mean_ratio(&anchors(best)).max(expected));
    let places = spotted.iter().map(|word| word.frames.len()).sum::<usize>() as f32 * written.len() as f32;
    let least_odds = LEAST_ODDS + (places / SENTENCE_PLACES).ln().max(0.0);
    let is_sure =
        |run: &Run| run.len >= least && gain_over(run, calibration.midpoint()) >= calibration.nats(least_odds);
    runs.retain(is_sure);
    let weight = |word: &Spotted| (word.gain - calibration.midpoint() * word.frames.len() as f32).max(1.0);
    let in_order = matching::in_order(&runs, &spotted.iter().map(weight).collect::<Vec<_>>());
    let trimmed = |run: &Run| -> Vec<_> {
        let anchors = anchors(run);
        let phrases = anchors.chunk_by(|a, b| b.frames.start < a.frames.end + PHRASE_BREAK);
        phrases.flat_map(|phrase| without_weak_ends(phrase, calibration)).cloned().collect()
    };
    in_order.iter().filter(|run| is_sure(run)).map(trimmed).filter(|run| !run.is_empty()).collect()
}

/// The part of a `phrase` that has the most evidence for it, if that is enough. The language model draws the words on
/// either side of a right run into whatever sound is there.
fn without_weak_ends(phrase: &[Anchor], calibration: Calibration) -> &[Anchor] {
    let (mut start, mut evidence, mut best) = (0, 0.0, (calibration.nats(PHRASE_ODDS), 0..0));
    for (index, anchor) in phrase.iter().enumerate() {
        if evidence <= 0.0 {
            (start, evidence) = (index, 0.0);
        }
        evidence += anchor.gain - calibration.midpoint() * anchor.frames.len() as f32;
        if evidence > best.0 {
            best = (evidence, start..index + 1);
        }
    }
    &phrase[best.1]
}
