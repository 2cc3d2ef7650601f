//! From frames and states to words and phones with times and confidences.

use super::Aligner;
use super::refine::{refined, unrefined};
use crate::result::mean_confidence;
use crate::search::widening;
use crate::{AlignedPhone, AlignedUtterance, AlignedWord, Flag, FlagKind, TranscriptWord};
use senone_model::{Frames, FrontEnd};
use speech_graph::{Alignment, PhoneSpan, Role, Word};
use std::ops::Range;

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

/// A confidence from the ratios of some frames.
fn confidence(ratios: &[f32]) -> f32 {
    // Imaginary frames without a margin keep a short word from being sure either way.
    let mean = ratios.iter().sum::<f32>() / (ratios.len() as f32 + 2.0);
    (1e4 / (1.0 + (-0.5 * mean).exp())).round() / 1e4
}

fn extent(spans: &[PhoneSpan]) -> Range<usize> {
    spans[0].range().start..spans[spans.len() - 1].range().end
}

impl Aligner {
    /// Where each of `spans` starts and the last ends, in frames.
    fn edges(&self, frames: Frames<'_>, spans: &[PhoneSpan]) -> Vec<f64> {
        let front = &self.model.front;
        match front.mfcc.as_ref().filter(|_| front.refine_boundaries) {
            Some(options) => refined(options, frames.statics().view(), spans),
            None => unrefined(spans),
        }
    }

    /// The phones and the confidence of a word that was heard. `times` has one more entry than `spans`.
    fn phones(&self, spans: &[PhoneSpan], times: &[f64], ratios: &[f32]) -> (Vec<AlignedPhone>, f32) {
        let phones = spans.iter().zip(times.windows(2)).map(|(span, times)| AlignedPhone {
            phone: self.model.transition_model.phones().base(span.phone).into(),
            start: times[0],
            end: times[1],
            confidence: confidence(&ratios[span.range()]),
        });
        (phones.collect(), confidence(&ratios[extent(spans)]))
    }

    /// The phones of a word that was not heard: forced into its place if they fit, else spread evenly over it.
    fn unheard_phones(
        &self,
        clock: &Clock<'_>,
        frames: Frames<'_>,
        word: &Word,
        place: Range<usize>,
    ) -> (Vec<AlignedPhone>, f32) {
        let forced = self.last_pass(frames.slice(place.clone()), |session| {
            let alignment = session.align(&[word], &widening(f32::INFINITY)[..1]).ok()?;
            let spans: Vec<_> = alignment.phones.iter().filter(|span| span.role != Role::Pause).cloned().collect();
            let times: Vec<_> = unrefined(&spans).iter().map(|edge| clock.time(place.start as f64 + edge)).collect();
            Some(self.phones(&spans, &times, &session.log_likelihood_ratios()))
        });
        forced.unwrap_or_else(|| {
            let phones = &word.pronunciations[0].phones;
            let edge = |at: usize| clock.time(place.start as f64 + (at * place.len()) as f64 / phones.len() as f64);
            let spread = phones.iter().enumerate().map(|(at, &phone)| AlignedPhone {
                phone: self.model.transition_model.phones().base(phone).into(),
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
        words: &[TranscriptWord<'_>],
        alignment: &Alignment,
        ratios: &[f32],
    ) -> AlignedUtterance {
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
                let is_loud =
                    || frames.slice(place.clone()).statics().iter_rows().filter(|frame| frame[0] > 0.0).count() >= 3;
                if role == Role::Untranscribed && is_loud() {
                    flag(FlagKind::Untranscribed, "");
                }
                continue;
            };
            let (phones, confidence) = if matches!(role, Role::Unheard(_)) {
                flag(FlagKind::Unheard, words[index].text);
                self.unheard_phones(clock, frames, &words[index].entry, place)
            } else {
                self.phones(spans, times, ratios)
            };
            let TranscriptWord { text, status, .. } = words[index];
            let (start, end) = (phones[0].start, phones[phones.len() - 1].end);
            utterance.words.push(AlignedWord { word: text.into(), start, end, confidence, status, phones });
        }
        utterance.confidence = mean_confidence(&utterance.words).unwrap_or_else(|| confidence(ratios));
        utterance
    }
}
