//! From frames and states to words and phones with times and confidences.

use super::Timer;
use super::refine::{refined, unrefined};
use crate::FrontEnd;
use crate::features::Frames;
use crate::matcher::widening;
use primitives::WordId;
use serde::{Deserialize, Serialize};
use speech_graph::{Alignment, Lexicon, PhoneSpan, Role, Token};
use std::ops::Range;

/// A phone and its place in the recording, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AlignedPhone<'a> {
    /// As the lexicon spells it.
    pub phone: &'a str,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// From 0 to 1; see [`AlignedWord::confidence`].
    pub confidence: f32,
}

/// Where a word's pronunciation came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The lexicon.
    Known,
    /// Its spelling.
    Guessed,
    /// Nowhere: it is aligned as spoken noise.
    Unknown,
}

/// A word and its place in the recording, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AlignedWord<'a> {
    /// As the transcript spells it.
    pub word: &'a str,
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// From 0 to 1: how much better its states explain its frames than a model of any sound does. At 0.5 they do as
    /// well. It ranks words by how likely they are to be right, and is not a probability.
    pub confidence: f32,
    /// Where its pronunciation came from.
    pub status: Status,
    /// Its phones, with no gaps between them.
    pub phones: Vec<AlignedPhone<'a>>,
}

/// How audio and transcript disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagKind {
    /// A word of the transcript was not said, or something else was.
    Unheard,
    /// There is speech that the transcript lacks.
    Untranscribed,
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
    /// The unheard words, if any.
    pub words: String,
}

/// One utterance. Every word of its transcript is there, in order. Times count from the start of the recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AlignedUtterance<'a> {
    /// When it starts.
    pub start: f64,
    /// When it ends.
    pub end: f64,
    /// The mean of its words' confidences.
    pub confidence: f32,
    /// Its words. The gaps between them are pauses, unless they are flagged.
    pub words: Vec<AlignedWord<'a>>,
    /// Where audio and transcript disagree.
    pub flags: Vec<Flag>,
    /// By frame, in Kaldi's order, if [`Options::transition_ids`](super::Options::transition_ids) asked for them.
    #[serde(skip)]
    pub transition_ids: Vec<i32>,
}

/// The times of an utterance's frames.
pub(super) struct Clock<'a> {
    pub front: &'a FrontEnd,
    pub start: f64,
    pub end: f64,
    pub frames: usize,
}

impl Clock<'_> {
    /// When a frame starts, to a tenth of a millisecond. The first and the last reach to the ends of the utterance.
    fn time(&self, frame: f64) -> f64 {
        if frame <= 0.0 || frame >= self.frames as f64 {
            return if frame <= 0.0 { self.start } else { self.end };
        }
        let start_of = |frame: f64| self.start + self.front.time_offset + frame * self.front.frame_shift();
        // The last frame may be longer or shorter than the others.
        let last = self.frames as f64 - 1.0;
        let time =
            if frame <= last { start_of(frame) } else { start_of(last) + (frame - last) * (self.end - start_of(last)) };
        ((time * 1e4).round() / 1e4).max(self.start).min(self.end)
    }
}

/// A confidence from the margins of some frames.
fn confidence(margins: &[f32]) -> f32 {
    // Imaginary frames without a margin keep a short word from being sure either way.
    let mean = margins.iter().sum::<f32>() / (margins.len() as f32 + 2.0);
    (1e4 / (1.0 + (-0.5 * mean).exp())).round() / 1e4
}

fn mean_confidence(words: &[AlignedWord<'_>]) -> Option<f32> {
    let sum: f64 = words.iter().map(|word| f64::from(word.confidence)).sum();
    (!words.is_empty()).then(|| ((1e4 * sum / words.len() as f64).round() / 1e4) as f32)
}

impl AlignedUtterance<'_> {
    /// Moves the edges of a pause to those of the digital silence in it, if they are near: an edit or a gate is exact.
    pub(super) fn snap_to(&mut self, zeros: Range<f64>) {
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

    /// The utterance that consecutive `pieces` are parts of.
    pub(crate) fn joined(pieces: Vec<Self>) -> Self {
        let whole = pieces.into_iter().reduce(|mut whole, piece| {
            whole.end = piece.end;
            whole.words.extend(piece.words);
            whole.flags.extend(piece.flags);
            whole.transition_ids.extend(piece.transition_ids);
            whole
        });
        let whole = whole.unwrap_or_default();
        Self { confidence: mean_confidence(&whole.words).unwrap_or(whole.confidence), ..whole }
    }
}

fn extent(spans: &[PhoneSpan]) -> Range<usize> {
    spans[0].range().start..spans[spans.len() - 1].range().end
}

impl<'a> Timer<'a, '_> {
    /// Where each of `spans` starts and the last ends, in frames.
    fn edges(&self, frames: Frames<'_>, spans: &[PhoneSpan]) -> Vec<f64> {
        let front = &self.model.front;
        match front.mfcc.as_ref().filter(|_| front.refine_boundaries) {
            Some(options) => refined(options, frames.statics(), spans),
            None => unrefined(spans),
        }
    }

    /// The phones and the confidence of a word that was heard. `times` has one more entry than `spans`.
    fn phones(&self, spans: &[PhoneSpan], times: &[f64], margins: &[f32]) -> (Vec<AlignedPhone<'a>>, f32) {
        let phones = spans.iter().zip(times.windows(2)).map(|(span, times)| AlignedPhone {
            phone: self.model.transition_model.phones().base(span.phone),
            start: times[0],
            end: times[1],
            confidence: confidence(&margins[span.range()]),
        });
        (phones.collect(), confidence(&margins[extent(spans)]))
    }

    /// The phones of a word that was not heard: forced into its place if they fit, else spread evenly over it.
    fn unheard_phones(
        &self,
        clock: &Clock<'_>,
        frames: Frames<'_>,
        word: WordId,
        place: Range<usize>,
    ) -> (Vec<AlignedPhone<'a>>, f32) {
        let forced = self.matcher.with_frames(frames.slice(place.clone()), |session| {
            let alignment = session.align(&[word], &widening(f32::INFINITY)[..1]).ok()?;
            let spans: Vec<_> = alignment.phones.iter().filter(|span| span.role != Role::Pause).cloned().collect();
            let times: Vec<_> = unrefined(&spans).iter().map(|edge| clock.time(place.start as f64 + edge)).collect();
            Some(self.phones(&spans, &times, &session.margins()))
        });
        forced.unwrap_or_else(|| {
            let phones = &self.lexicon.word(word).pronunciations[0].phones;
            let edge = |at: usize| clock.time(place.start as f64 + (at * place.len()) as f64 / phones.len() as f64);
            let spread = phones.iter().enumerate().map(|(at, &phone)| AlignedPhone {
                phone: self.model.transition_model.phones().base(phone),
                start: edge(at),
                end: edge(at + 1),
                confidence: 0.0,
            });
            (spread.collect(), 0.0)
        })
    }

    pub(super) fn describe(
        &self,
        clock: &Clock<'_>,
        frames: Frames<'_>,
        tokens: &[Token<'a>],
        words: &[WordId],
        alignment: &Alignment,
        margins: &[f32],
    ) -> AlignedUtterance<'a> {
        let mut utterance = AlignedUtterance { start: clock.start, end: clock.end, ..AlignedUtterance::default() };
        let times: Vec<_> = self.edges(frames, &alignment.phones).into_iter().map(|edge| clock.time(edge)).collect();
        let mut next = 0;
        for spans in alignment.phones.chunk_by(|a, b| a.role == b.role) {
            let times = &times[next..=next + spans.len()];
            next += spans.len();
            let (role, place) = (spans[0].role, extent(spans));
            let mut flag = |kind, word: &str| {
                let (start, end) = (times[0], times[spans.len()]);
                let last_word = utterance.words.last().map_or(0.0, |word| word.end);
                let goes_on = |last: &&mut Flag| {
                    last.kind == kind
                        && if kind == FlagKind::Unheard { last.end == start } else { last.start >= last_word }
                };
                match utterance.flags.last_mut().filter(goes_on) {
                    Some(last) => {
                        last.end = end;
                        last.words.extend([" ", word].into_iter().filter(|_| !word.is_empty()));
                    }
                    None => utterance.flags.push(Flag { kind, start, end, words: word.into() }),
                }
            };
            let Some(index) = role.word() else {
                // A breath or a click that the pause's states fit badly is quieter than the speaker's average.
                let is_loud = || {
                    frames.statics().slice_rows(place.clone()).iter_rows().filter(|frame| frame[0] > 0.0).count() >= 3
                };
                if role == Role::Untranscribed && is_loud() {
                    flag(FlagKind::Untranscribed, "");
                }
                continue;
            };
            let (phones, confidence) = if matches!(role, Role::Unheard(_)) {
                flag(FlagKind::Unheard, tokens[index].text);
                self.unheard_phones(clock, frames, words[index], place)
            } else {
                self.phones(spans, times, margins)
            };
            let status = match tokens[index].word {
                Some(_) => Status::Known,
                None if words[index] == Lexicon::UNKNOWN => Status::Unknown,
                None => Status::Guessed,
            };
            let (start, end) = (phones[0].start, phones[phones.len() - 1].end);
            utterance.words.push(AlignedWord { word: tokens[index].text, start, end, confidence, status, phones });
        }
        utterance.confidence = mean_confidence(&utterance.words).unwrap_or_else(|| confidence(margins));
        utterance
    }
}
