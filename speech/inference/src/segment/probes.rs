//! The first anchors of a long recording, from a few seconds around enough of the cuts between its chunks.
//!
//! While the transcript keeps step with the audio, the pace tells to within some dozens of words what a probe will hear.
//! So the search strides in from both ends, and aligns each probe to the best stretch of only those words, which costs little.
//! What that leaves is recognised with a model of all its words, and the probes then do not depend on each other.

use super::LONG;
use super::segmenter::Search;
use crate::anchor::{Anchor, Gap, LEAST_RUN, in_excerpt};
use crate::search::WRONG_RATIO;
use speech_graph::Word;
use std::ops::Range;

/// Where all goes well, a probe in every so many frames is enough to cut by.
const PROBE_SPACING: usize = 4_000;
/// A probe takes in this many frames on either side of a cut between chunks: some four words, after half a pause.
const PROBE_REACH: usize = 160;
/// A mistake of more words than this between two probes shows in the pace.
const NEARBY_WORDS: usize = 150;
/// Over a stride, the pace seldom differs from the recording's by more than one part in this many.
const PACE_PARTS: usize = 4;
/// A stride listens for so many more words on either side: those of the probe itself, and a few slips.
const SPARE_WORDS: usize = 10;
/// Two minutes. After so many frames without an anchor the transcript is taken to be out of step.
const LONGEST_STRIDE: usize = 12_000;

/// A place between two chunks, at least one of which is speech.
struct Cut {
    frame: usize,
    /// Those of both chunks.
    chunks: Range<usize>,
    /// What a probe takes in.
    window: Range<usize>,
    /// Whether the voice changes, or speech starts or ends.
    is_change: bool,
}

impl Cut {
    fn window_in(&self, frames: &Range<usize>) -> Option<Range<usize>> {
        Some(self.window.start.max(frames.start)..self.window.end.min(frames.end)).filter(|window| !window.is_empty())
    }
}

impl Search<'_> {
    /// Anchors around enough of the cuts in the `whole` utterance, and around all at which the voice changes.
    pub(super) fn probe(&self, whole: &Gap) -> Vec<Anchor> {
        let cuts = self.cuts(whole);
        let (early, late) = cuts.split_at(cuts.len() / 2);
        let (mut first, mut last) = rayon::join(|| self.stride(whole, early, true), || self.stride(whole, late, false));
        if first.last().zip(last.first()).is_some_and(|(a, b)| a.word >= b.word || a.frames.end > b.frames.start) {
            first.clear();
            last.clear();
        }
        let middle = whole.between(first.last(), last.first());
        first.extend(self.stride(&middle, &self.cuts(&middle), true));
        let rest = whole.between(first.last(), last.first());
        if rest.frames.len() > LONG && !rest.words.is_empty() {
            first.extend(self.probe_at_once(&rest));
        }
        first.extend(last);
        first
    }

    /// Those inside a `gap`.
    fn cuts(&self, gap: &Gap) -> Vec<Cut> {
        let mut cuts = Vec::new();
        for (before, after) in self.chunks.iter().zip(&self.chunks[1..]) {
            let frame = after.frames.start;
            if (before.is_speech || after.is_speech) && gap.frames.contains(&frame) {
                let [back, on] = [before, after].map(|chunk| if chunk.is_speech { PROBE_REACH } else { 0 });
                cuts.push(Cut {
                    frame,
                    chunks: before.frames.start.max(gap.frames.start)..after.frames.end.min(gap.frames.end),
                    window: frame.saturating_sub(back)..frame + on,
                    is_change: before.voice != after.voice || before.is_speech != after.is_speech,
                });
            }
        }
        cuts
    }

    /// Whether much of a `run` is written again nearby. A probe hears too little to tell the two places apart.
    fn is_repeated_nearby(&self, run: &[Anchor]) -> bool {
        let (first, end) = (run[0].word, run[run.len() - 1].word + 1);
        let from = first.saturating_sub(NEARBY_WORDS);
        let nearby = &self.words[from..self.words.len().min(end + NEARBY_WORDS)];
        let is_same = |a: &[&Word], b: &[&Word]| a.iter().zip(b).all(|(a, b)| a.spelling == b.spelling);
        let is_repeated =
            |phrase: &&[&Word]| nearby.windows(LEAST_RUN).filter(|other| is_same(phrase, other)).count() > 1;
        let phrases = self.words[first..end].windows(LEAST_RUN);
        3 * phrases.clone().filter(is_repeated).count() >= phrases.len()
    }

    /// Probes some `cuts` of a `gap` one after another, from its start if `forward`, until the transcript is out of step.
    fn stride(&self, gap: &Gap, cuts: &[Cut], forward: bool) -> Vec<Anchor> {
        let mut rest = gap.clone();
        let mut runs = Vec::<Vec<Anchor>>::new();
        let mut passed = None;
        for step in 0..cuts.len() {
            let cut = &cuts[if forward { step } else { cuts.len() - 1 - step }];
            let (from, next) =
                if forward { (rest.frames.start, cut.chunks.end) } else { (rest.frames.end, cut.chunks.start) };
            let is_lost = cut.frame.abs_diff(from) > LONGEST_STRIDE || !self.is_well_paced(&rest);
            if is_lost || self.segmenter.progress.is_cancelled() {
                break;
            }
            let is_due = next.abs_diff(from) > PROBE_SPACING;
            if !is_due && !cut.is_change {
                passed = Some(cut);
                continue;
            }
            let expected = Self::expected_ratio(runs.last().map_or(&[], Vec::as_slice));
            // Where a probe fails, a shorter stride is better than a longer.
            let mut tries = [cut].into_iter().chain(passed.take().filter(|_| is_due));
            if let Some(run) = tries.find_map(|cut| self.probe_in_step(&rest, cut, forward, expected)) {
                rest = if forward { rest.between(run.last(), None) } else { rest.between(None, run.first()) };
                runs.push(run);
            }
        }
        if !forward {
            runs.reverse();
        }
        runs.concat()
    }

    /// A run of anchors around a `cut`, among the words that the pace of the `gap` puts there, counting from one end.
    fn probe_in_step(&self, gap: &Gap, cut: &Cut, forward: bool, expected: f32) -> Option<Vec<Anchor>> {
        let frames = cut.window_in(&gap.frames)?;
        let word = self.word_due_at(gap, cut.frame);
        let reach = SPARE_WORDS + word.abs_diff(if forward { gap.words.start } else { gap.words.end }) / PACE_PARTS;
        let words = word.saturating_sub(reach).max(gap.words.start)..gap.words.end.min(word + reach);
        let window = Gap { frames, words };
        let runs = self.with_local(window.frames.clone(), |observations| {
            in_excerpt(self.segmenter.pass, observations, &window, &self.words[window.words.clone()], expected)
        });
        // A segment is cut only between two pairs of anchors.
        let run = runs.into_iter().max_by_key(Vec::len).filter(|run| run.len() > LEAST_RUN)?;
        let sides = [gap.between(None, run.first()), gap.between(run.last(), None)];
        (sides.iter().all(|side| self.is_well_paced(side)) && !self.is_repeated_nearby(&run)).then_some(run)
    }

    /// Probes a `gap` for any of its words.
    fn probe_at_once(&self, gap: &Gap) -> Vec<Anchor> {
        let mut windows = Vec::<Range<usize>>::new();
        let mut last = gap.frames.start;
        for cut in self.cuts(gap) {
            if cut.is_change || cut.chunks.end - last > PROBE_SPACING {
                let start = windows.last().map_or(gap.frames.start, |window| window.end);
                windows.extend(cut.window_in(&(start..gap.frames.end)));
                last = cut.frame;
            }
        }
        let mut runs = self.recognise(gap, &windows, WRONG_RATIO);
        runs.retain(|run| !self.is_repeated_nearby(run));
        // A phrase may be said in another place than it is written. Then the pace is wrong on both sides of it.
        let is_in_step = |index: usize| {
            let before = index.checked_sub(1).and_then(|index| runs[index].last());
            self.is_well_paced(&gap.between(before, runs.get(index).and_then(|run| run.first())))
        };
        (0..runs.len())
            .filter(|&index| is_in_step(index) || is_in_step(index + 1))
            .flat_map(|index| runs[index].clone())
            .collect()
    }
}
