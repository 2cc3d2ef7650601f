//! A second look at a transcript that has turned out to be careless.
//!
//! The filler cannot tell "of" from "a", or hear a "the" that was left out: against it, a short wrong word does nearly as
//! well as a short right one. The word that was really said does far better, and is usually a common one. So where slips
//! have been found to be frequent, the audio is recognised with the transcript and the commonest words as its rivals, and
//! what then differs is flagged. No times change. In a careful transcript most such flags would fall on slurred words.

use super::timed::{Clock, Timed, Verdict};
use crate::anchor::{Spotted, Spotter};
use crate::search::{Observations, Pass, is_spoken_noise};
use speech_graph::Word;
use std::collections::BTreeMap;
use std::ops::Range;

/// A transcript is careless if it has at least so many slips, and so many for each word. Right transcripts of read speech
/// show a tenth of that.
const LEAST_SLIPS: usize = 3;
const SLIP_RATE: f64 = 0.012;
/// A slip is at most so many words that were not heard, or so many seconds of speech that was not written.
const SLIP_WORDS: usize = 2;
const SLIP_SECONDS: f64 = 1.0;
/// So many of the commonest words are half of all that is said.
const RIVALS: usize = 100;

/// Whether the transcripts of some `segments` have many slips.
pub(super) fn is_careless<'t>(segments: impl Iterator<Item = &'t Timed>) -> bool {
    let (mut slips, mut words) = (0, 0);
    for timed in segments.filter(|timed| timed.poor_frames == 0) {
        let unheard = timed.words.split(|(_, verdict)| verdict.is_heard());
        let missed = unheard.map(|run| run.iter().filter(|(_, verdict)| *verdict != Verdict::Omitted).count());
        slips += missed.filter(|words| (1..=SLIP_WORDS).contains(words)).count();
        slips += timed.untranscribed.iter().filter(|seconds| seconds.end - seconds.start < SLIP_SECONDS).count();
        words += timed.words.iter().filter(|(_, verdict)| verdict.is_heard()).count();
    }
    slips >= LEAST_SLIPS && slips as f64 >= SLIP_RATE * words as f64
}

/// The commonest of `words`.
pub(super) fn rivals<'w>(words: impl Iterator<Item = &'w Word>) -> Vec<&'w Word> {
    let mut counts = BTreeMap::new();
    for word in words {
        counts.entry(&word.spelling).or_insert((word, 0usize)).1 += 1;
    }
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.into_iter().take(RIVALS).map(|(word, _)| word).collect()
}

fn overlap(a: &Range<f64>, b: &Range<f64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Timed {
    /// Flags the heard `words` that recognition with `rivals` does not find in their places, and the words that it finds besides.
    pub(super) fn review(
        &mut self,
        pass: Pass<'_>,
        observations: Observations<'_>,
        clock: &Clock<'_>,
        words: &[&Word],
        rivals: &[&Word],
    ) {
        let heard: Vec<_> = (0..words.len()).filter(|&index| self.words[index].1.is_heard()).collect();
        let own: Vec<_> = heard.iter().map(|&index| words[index]).collect();
        let Some(spotter) = Spotter::with_rivals(pass, &own, rivals) else { return };
        let mut spotted = spotter.spot(observations, 0);
        spotted.retain(|word| word.is_word());
        if spotted.is_empty() {
            return;
        }
        let seconds = |frames: &Range<usize>| clock.time(frames.start as f64)..clock.time(frames.end as f64);
        for (&index, &symbol) in heard.iter().zip(&spotter.symbols) {
            let (word, verdict) = &mut self.words[index];
            let is_it = |it: &Spotted| it.symbol == symbol && overlap(&seconds(&it.frames), &(word.start..word.end));
            match spotted.iter().position(is_it) {
                Some(at) => drop(spotted.remove(at)),
                // The spotter knows only some of a word's readings.
                None if is_spoken_noise(words[index], pass.phones()) || words[index].has_readings() => {
                    spotted.retain(|it| !overlap(&seconds(&it.frames), &(word.start..word.end)))
                }
                None => *verdict = Verdict::Replaced,
            }
        }
        let replaced = self
            .words
            .iter()
            .filter(|(_, verdict)| *verdict == Verdict::Replaced)
            .map(|(word, _)| word.start..word.end);
        let flagged: Vec<_> = replaced.chain(self.untranscribed.iter().cloned()).collect();
        let besides = spotted.iter().map(|word| seconds(&word.frames));
        self.untranscribed.extend(besides.filter(|word| !flagged.iter().any(|flag| overlap(flag, word))));
        self.untranscribed.sort_by(|a, b| a.start.total_cmp(&b.start));
    }
}
