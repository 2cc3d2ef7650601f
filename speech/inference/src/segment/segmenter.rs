//! Finds enough anchors in an utterance to cut it by.

use super::chunks::{Chunk, chunks};
use super::{LONG, local};
use crate::anchor::{Anchor, Gap, LEAST_ODDS, LEAST_RUN, PHRASE_BREAK, Spotted, Spotter, mean_ratio};
use crate::search::{Calibration, Fit, Observations, Pass, Unit, WRONG_RATIO, widening};
use crate::{NonSpeech, Progress, Speech, activity};
use rayon::prelude::*;
use senone_model::Frames;
use speech_graph::Word;
use std::ops::Range;

/// Frames of speech for each phone: with fewer, some words cannot have been said, and with more, something else was.
const FASTEST: usize = 4;
const SLOWEST: usize = 16;
/// What breaths, clicks and pauses may add to that.
const SLACK: usize = 200;
/// From an anchor, the transcript is followed into a gap over so many frames and words at a time.
const FOLLOW_FRAMES: usize = 600;
const FOLLOW_WORDS: usize = 20;
/// Anchors are the words that fit best, so no more than this is expected of the words beside them.
const FOLLOW_RATIO: f32 = 6.0;
/// In nats.
const FOLLOW_BEAM: f32 = 150.0;
/// Five minutes: the most that is aligned on trust where not one anchor could be found.
const MOST_ON_TRUST: usize = 30_000;
/// Its beam is twice the usual, since nothing here will pull a lost path back.
const BEAM_ON_TRUST: f32 = 10.0;
/// A sentence or two. More words than this have an anchor among them, if they can be aligned at all.
const MOST_PLACED_WORDS: usize = 60;
/// The search for their place squeezes them, by up to this many frames at either end.
const PLACED_MARGIN: usize = 30;
/// Gaps inside gaps are searched to this depth, which bounds the time.
const MAX_DEPTH: usize = 6;

/// Cuts utterances that have transcripts. Within one utterance it works on all of rayon's threads.
#[derive(Clone, Copy)]
pub struct Segmenter<'a> {
    /// For frames that are not adapted to a speaker.
    pub pass: Pass<'a>,
    /// Whether the transcript is taken on trust, so that every segment is matched.
    pub strict: bool,
    /// Once this is cancelled, the segments are valid but of no use.
    pub progress: &'a dyn Progress,
}

/// The search for one utterance's anchors.
pub(super) struct Search<'a> {
    pub segmenter: Segmenter<'a>,
    pub speech: &'a Speech<'a>,
    pub words: &'a [&'a Word],
    /// By word, the fewest and the most phones before it; one more entry closes the last.
    phones_before: Vec<(usize, usize)>,
    pub chunks: Vec<Chunk>,
}

impl<'a> Search<'a> {
    pub fn new(segmenter: Segmenter<'a>, speech: &'a Speech<'a>, words: &'a [&'a Word]) -> Self {
        let mut phones_before = vec![(0, 0)];
        for phones in Word::phone_counts(words) {
            let (fewest, most) = phones_before[phones_before.len() - 1];
            phones_before.push((fewest + phones.start(), most + phones.end()));
        }
        Self { segmenter, speech, words, phones_before, chunks: Vec::new() }
    }

    /// Cuts the `whole` utterance into chunks, and finds its anchors.
    pub fn anchors(&mut self, whole: &Gap) -> Vec<Anchor> {
        self.chunks = chunks(self.speech);
        let probed = if whole.frames.len() > LONG { self.probe(whole) } else { Vec::new() };
        self.fill(whole, probed, 0)
    }

    fn fewest_phones(&self, gap: &Gap) -> usize {
        self.phones_before[gap.words.end].0 - self.phones_before[gap.words.start].0
    }

    fn most_phones(&self, gap: &Gap) -> usize {
        self.phones_before[gap.words.end].1 - self.phones_before[gap.words.start].1
    }

    fn speech_frames(&self, gap: &Gap) -> usize {
        activity::outside(&self.speech.activity().non_speech, gap.frames.clone(), 0).iter().map(Range::len).sum()
    }

    /// The word of a `gap` that is said at one of its frames, if the pace is even.
    pub fn word_due_at(&self, gap: &Gap, frame: usize) -> usize {
        let before = Gap { frames: gap.frames.start..frame, ..gap.clone() };
        let share = self.speech_frames(&before) as f64 / self.speech_frames(gap).max(1) as f64;
        let phones = self.phones_before[gap.words.start].0 + (share * self.fewest_phones(gap) as f64) as usize;
        gap.words.start + self.phones_before[gap.words.clone()].partition_point(|&(fewest, _)| fewest < phones)
    }

    /// The frames that may be speech: all but pauses and steady sounds. Noise dulls speech until it passes for music.
    fn sounding_frames(&self, gap: &Gap) -> usize {
        let stretches = activity::overlapping(&self.speech.activity().non_speech, &gap.frames).iter();
        let shared = |it: &NonSpeech| it.frames.end.min(gap.frames.end) - it.frames.start.max(gap.frames.start);
        gap.frames.len() - stretches.filter(|it| it.is_pause() || it.is_steady).map(shared).sum::<usize>()
    }

    /// Whether the speech has no time for the words.
    pub fn is_too_fast(&self, gap: &Gap) -> bool {
        // Between two anchors a word or two more are a slip, which the last pass will find.
        self.speech_frames(gap) + SLACK / 4 < FASTEST * self.fewest_phones(gap)
    }

    /// Whether a gap that is not ordinary is left to the last pass, whose adapted features may yet find its words.
    pub fn is_worth_a_search(&self, gap: &Gap) -> bool {
        let has_room = 2 * gap.frames.len() >= FASTEST * self.fewest_phones(gap);
        self.segmenter.strict || (!gap.words.is_empty() && has_room && gap.frames.len() <= LONG)
    }

    /// Whether there is more sound than the words account for.
    pub fn is_too_slow(&self, gap: &Gap) -> bool {
        self.sounding_frames(gap) > self.longest(gap) + SLACK
    }

    /// The most frames that its words take at a usual pace.
    pub fn longest(&self, gap: &Gap) -> usize {
        SLOWEST * self.most_phones(gap)
    }

    pub fn is_well_paced(&self, gap: &Gap) -> bool {
        !self.is_too_fast(gap) && !self.is_too_slow(gap)
    }

    /// Whether forced alignment can be left to find the words.
    pub fn is_ordinary(&self, gap: &Gap) -> bool {
        gap.frames.len() <= LONG && self.is_well_paced(gap)
    }

    /// Runs `task` on locally normalised `frames`.
    pub fn with_local<R>(&self, frames: Range<usize>, task: impl FnOnce(Observations<'_>) -> R) -> R {
        let matrix = local::frames(&self.segmenter.pass.model.front, self.speech, frames.clone());
        task(Observations::new(Frames::ready(matrix.view()), self.speech.statics().slice_rows(frames), &[]))
    }

    /// The runs of anchors that recognising some `windows` of a gap finds, where right words gain at least `expected`.
    pub fn recognise(&self, gap: &Gap, windows: &[Range<usize>], expected: f32) -> Vec<Vec<Anchor>> {
        let Segmenter { pass, progress, .. } = self.segmenter;
        if windows.is_empty() || progress.is_cancelled() {
            return Vec::new();
        }
        let Some(spotter) = Spotter::new(pass, &self.words[gap.words.clone()]) else { return Vec::new() };
        let spot = |window: &Range<usize>| match progress.is_cancelled() {
            true => Vec::new(),
            false => self.with_local(window.clone(), |observations| spotter.spot(observations, window.start)),
        };
        let each: Vec<_> = windows.par_iter().with_max_len(1).map(spot).collect();
        let mut spotted = Vec::new();
        for (index, words) in each.into_iter().enumerate() {
            if index > 0 && (words.is_empty() || windows[index - 1].end < windows[index].start) {
                spotted.push(Spotted::OTHER);
            }
            spotted.extend(words);
        }
        spotter.anchors(&spotted, gap.words.start, expected)
    }

    /// What right words are taken to gain at least, `beside` some anchors.
    pub fn expected_ratio(beside: &[Anchor]) -> f32 {
        if beside.is_empty() { WRONG_RATIO } else { mean_ratio(beside).min(FOLLOW_RATIO) }
    }

    /// The `known` anchors of `gap`, and those that can be found between them.
    fn fill(&self, gap: &Gap, known: Vec<Anchor>, depth: usize) -> Vec<Anchor> {
        let inside = |index: usize| {
            let (before, after) = known.split_at(index);
            let mut found = self.search(gap.between(before.last(), after.first()), before, after, depth);
            found.extend(after.first().cloned());
            found
        };
        (0..=known.len()).into_par_iter().flat_map_iter(inside).collect()
    }

    /// The anchors in one `gap`, which lies between the anchors `before` and `after`.
    fn search(&self, mut gap: Gap, before: &[Anchor], after: &[Anchor], depth: usize) -> Vec<Anchor> {
        let is_done = |gap: &Gap| gap.words.is_empty() || gap.frames.is_empty() || self.is_ordinary(gap);
        if is_done(&gap) {
            return Vec::new();
        }
        let (mut first, mut last) = (Vec::new(), Vec::new());
        let (before, after) = (&before[before.len().saturating_sub(LEAST_RUN)..], &after[..after.len().min(LEAST_RUN)]);
        let beside = [before, after].concat();
        if !self.is_well_paced(&gap) {
            first = self.follow(&gap, before, true);
            gap = gap.between(first.last(), None);
            last = self.follow(&gap, after, false);
            gap = gap.between(None, last.first());
        }
        // A word or two are said in any long speech, and are far likelier to be next to the others.
        let can_be_told = beside.is_empty() || gap.words.len() >= LEAST_RUN;
        if !is_done(&gap) && can_be_told && depth < MAX_DEPTH {
            let expected = Self::expected_ratio(&beside);
            let windows = |is_speech: bool| -> Vec<_> {
                let from = self.chunks.partition_point(|chunk| chunk.frames.end <= gap.frames.start);
                let inside = self.chunks[from..].iter().take_while(|chunk| chunk.frames.start < gap.frames.end);
                let clipped =
                    |chunk: &Chunk| chunk.frames.start.max(gap.frames.start)..chunk.frames.end.min(gap.frames.end);
                inside.filter(|chunk| chunk.is_speech == is_speech).map(clipped).collect()
            };
            // What was taken for non-speech may be song, or speech that noise has dulled.
            let found = [true, false]
                .into_iter()
                .map(|is_speech| self.recognise(&gap, &windows(is_speech), expected))
                .find(|runs| !runs.is_empty());
            first.extend(match found {
                Some(runs) => self.fill(&gap, runs.concat(), depth + 1),
                None if beside.is_empty() && self.is_too_slow(&gap) => self.on_trust(&self.likeliest_place(&gap)),
                None => self.on_trust(&gap),
            });
        }
        first.extend(last);
        first
    }

    /// The words of a `fit` that starts at the start of `window`, as anchors.
    fn anchors_of(fit: &Fit, window: &Gap) -> Vec<Anchor> {
        let anchor = |unit: &Unit| {
            Some(Anchor {
                word: window.words.start + unit.role.word()?,
                gain: fit.credible_gain(unit),
                frames: window.frames.start + unit.frames.start..window.frames.start + unit.frames.end,
            })
        };
        fit.units().iter().filter_map(anchor).collect()
    }

    /// Follows the transcript into `gap` from the anchors `next_to` it, at its start if `forward`, until the audio departs.
    fn follow(&self, gap: &Gap, next_to: &[Anchor], forward: bool) -> Vec<Anchor> {
        let (mut gap, mut found) = (gap.clone(), Vec::<Anchor>::new());
        if next_to.is_empty() {
            return found;
        }
        let calibration = Calibration::new(Self::expected_ratio(next_to));
        let near = |all: &Range<usize>, most: usize| match forward {
            true => all.start..all.end.min(all.start + most),
            false => all.start.max(all.end.saturating_sub(most))..all.end,
        };
        while !gap.words.is_empty() && !gap.frames.is_empty() && !self.segmenter.progress.is_cancelled() {
            let window = Gap { frames: near(&gap.frames, FOLLOW_FRAMES), words: near(&gap.words, FOLLOW_WORDS) };
            let words = &self.words[window.words.clone()];
            let fit = self.with_local(window.frames.clone(), |it| {
                self.segmenter.pass.tolerant(it, words, calibration, FOLLOW_BEAM)
            });
            let mut heard = fit.map_or(Vec::new(), |fit| Self::anchors_of(&fit, &window));
            if !forward {
                heard.reverse();
            }
            // The words are kept up to where the evidence for them is greatest. The last may be cut off by the window.
            let (mut rest, mut evidence, mut best) = (window.clone(), 0.0, (0.0, 0));
            for (index, anchor) in heard.iter().enumerate() {
                let (passed, beyond) = (rest.between(None, Some(anchor)), rest.between(Some(anchor), None));
                let (passed, beyond) = if forward { (passed, beyond) } else { (beyond, passed) };
                let is_cut_off = window.frames.len() < gap.frames.len() && beyond.frames.len() < PHRASE_BREAK / 2;
                let misses_words = self.fewest_phones(&passed) > 0;
                if is_cut_off || (misses_words && passed.words.len() > LEAST_RUN) {
                    break;
                }
                let departs = misses_words || self.sounding_frames(&passed) > PHRASE_BREAK;
                evidence += anchor.gain - calibration.midpoint() * anchor.frames.len() as f32;
                evidence -= if departs { calibration.nats(LEAST_ODDS) } else { 0.0 };
                best = if evidence > best.0 { (evidence, index + 1) } else { best };
                rest = beyond;
            }
            heard.truncate(best.1);
            let Some(farthest) = heard.last() else { break };
            gap = if forward { gap.between(Some(farthest), None) } else { gap.between(None, Some(farthest)) };
            found.extend(heard);
        }
        if !forward {
            found.reverse();
        }
        found
    }

    /// The part of a `gap` in which its words, said in one go, fit best. It is all of it if they are too many to try.
    fn likeliest_place(&self, gap: &Gap) -> Gap {
        if gap.words.len() > MOST_PLACED_WORDS
            || gap.frames.len() > MOST_ON_TRUST
            || self.segmenter.progress.is_cancelled()
        {
            return gap.clone();
        }
        let words = &self.words[gap.words.clone()];
        let found = self.with_local(gap.frames.clone(), |observations| self.segmenter.pass.place(observations, words));
        let widened = |frames: Range<usize>| {
            gap.frames.start + frames.start.saturating_sub(PLACED_MARGIN)
                ..gap.frames.end.min(gap.frames.start + frames.end + PLACED_MARGIN)
        };
        Gap { frames: found.map_or(gap.frames.clone(), widened), words: gap.words.clone() }
    }

    /// Where audio is too poor to recognise but as long as its words, anchors by forced alignment. The last pass judges them.
    fn on_trust(&self, gap: &Gap) -> Vec<Anchor> {
        if gap.frames.len() > MOST_ON_TRUST || !self.is_well_paced(gap) || self.segmenter.progress.is_cancelled() {
            return Vec::new();
        }
        let words = &self.words[gap.words.clone()];
        let Segmenter { pass, strict, .. } = self.segmenter;
        self.with_local(gap.frames.clone(), |observations| {
            // In good audio, words that were said would have been recognised.
            if !strict && !Calibration::at_least(f32::MIN, pass.fine_ratio(observations)).is_poor() {
                return Vec::new();
            }
            let fit = pass.forced(observations, words, &widening(BEAM_ON_TRUST)[..2]);
            fit.map_or(Vec::new(), |fit| Self::anchors_of(&fit, gap))
        })
    }
}
