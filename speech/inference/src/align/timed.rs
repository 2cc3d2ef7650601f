//! From one segment's frames and states to words and phones with times and confidences.

use super::confidence::confidence;
use crate::refine::{refined, unrefined};
use crate::search::{Calibration, Fit, Observations, Pass, Unit, is_spoken_noise, widening};
use crate::segment::Segment;
use crate::transcript::entries;
use crate::{AlignedPhone, AlignedWord, Speech, TranscriptWord, activity};
use senone_model::FrontEnd;
use speech_graph::{PhoneSet, Role};
use std::ops::Range;

/// Untranscribed speech has at least this many loud frames.
const LEAST_LOUD_FRAMES: usize = 5;
/// Unheard words are forced into other speech if that leaves a phone at most this many frames.
const MOST_FRAMES_A_PHONE: usize = 30;
/// Wrong words need a wide beam.
const FORCING_BEAM: f32 = 20.0;
/// Other speech of more frames than this is flagged as untranscribed even then.
const MOST_FRAMES_REPLACED: usize = 150;
/// No phone, however well it fits, lasts more frames than the longest or fewer, over a word, than the shortest.
const LONGEST_PHONE: usize = 400;
const SHORTEST_PHONE: usize = 2;
/// Outside these lengths a phone is odd if its word also has these log-odds against it.
const USUAL_PHONE: Range<usize> = 4..60;
const ODD_LOG_ODDS: f32 = 5.0;

/// What became of a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Heard,
    OddDuration,
    /// It has been forced into the place of other speech.
    Replaced,
    /// It has no times yet.
    Unplaced,
    /// The same, but it need not have been said.
    Omitted,
}

impl Verdict {
    pub fn is_heard(self) -> bool {
        matches!(self, Self::Heard | Self::OddDuration)
    }

    pub fn has_times(self) -> bool {
        !matches!(self, Self::Unplaced | Self::Omitted)
    }
}

/// The result of one segment.
#[derive(Default)]
pub(crate) struct Timed {
    pub words: Vec<(AlignedWord, Verdict)>,
    /// In seconds.
    pub untranscribed: Vec<Range<f64>>,
    /// Frames that were searched, and those of them whose audio is poor.
    pub frames: usize,
    pub poor_frames: usize,
    pub transition_ids: Vec<i32>,
}

/// The times of a segment's frames.
pub(crate) struct Clock<'a> {
    front: &'a FrontEnd,
    seconds: Range<f64>,
    frames: usize,
}

impl<'a> Clock<'a> {
    pub fn new(front: &'a FrontEnd, speech: &Speech<'_>, frames: &Range<usize>) -> Self {
        Self { front, seconds: speech.seconds_of(frames, front), frames: frames.len() }
    }

    /// When a frame starts, to a tenth of a millisecond. The first and the last reach to the ends of the segment.
    pub fn time(&self, frame: f64) -> f64 {
        let Range { start, end } = self.seconds;
        if frame <= 0.0 || frame >= self.frames as f64 {
            return if frame <= 0.0 { start } else { end };
        }
        let start_of = |frame: f64| start + self.front.time_offset + frame * self.front.frame_shift();
        // The last frame may be longer or shorter than the others.
        let last = self.frames as f64 - 1.0;
        let time =
            if frame <= last { start_of(frame) } else { start_of(last) + (frame - last) * (end - start_of(last)) };
        ((time * 1e4).round() / 1e4).max(start).min(end)
    }
}

/// A word that has no times yet, with the phones of its first pronunciation.
pub(crate) fn unplaced(word: &TranscriptWord<'_>, phones: &PhoneSet) -> (AlignedWord, Verdict) {
    let phone = |&phone| AlignedPhone { phone: phones.base(phone).into(), start: 0.0, end: 0.0, confidence: 0.0 };
    let phones = word.entry.pronunciations[0].phones.iter().map(phone).collect();
    let verdict = if word.is_optional { Verdict::Omitted } else { Verdict::Unplaced };
    let word = AlignedWord {
        word: word.text.into(),
        start: 0.0,
        end: 0.0,
        confidence: 0.0,
        status: word.status,
        span: word.span.clone(),
        phones,
    };
    (word, verdict)
}

impl Timed {
    /// A segment that is not matched: none of its words was heard, and all its speech is untranscribed.
    pub fn unmatched(clock: &Clock<'_>, segment: &Segment, words: &[TranscriptWord<'_>], phones: &PhoneSet) -> Self {
        let mut timed = Self { words: words.iter().map(|word| unplaced(word, phones)).collect(), ..Self::default() };
        timed.add_untranscribed(clock, segment, segment.frames.clone());
        timed
    }

    /// Marks as untranscribed the speech in some `frames` of the segment, but for that of the words which were heard.
    pub fn add_untranscribed(&mut self, clock: &Clock<'_>, segment: &Segment, frames: Range<usize>) {
        /// In seconds. Less is only the rough edge of non-speech, or a pause between words.
        const LEAST_SPEECH: f64 = 0.5;
        let time = |frame: usize| clock.time((frame - segment.frames.start) as f64);
        for part in activity::outside(&segment.non_speech, frames, 0) {
            let (mut start, end) = (time(part.start), time(part.end));
            let heard =
                self.words.iter().filter(|(_, verdict)| verdict.is_heard()).map(|(word, _)| word.start..word.end);
            for word in heard.chain(std::iter::once(end..end)) {
                if word.start.min(end) - start >= LEAST_SPEECH {
                    self.untranscribed.push(start..word.start.min(end));
                }
                start = start.max(word.end);
            }
        }
        self.untranscribed.sort_by(|a, b| a.start.total_cmp(&b.start));
    }
}

/// What it takes to describe the fit of one segment.
pub(crate) struct Describer<'a> {
    pub pass: Pass<'a>,
    pub clock: &'a Clock<'a>,
    pub observations: Observations<'a>,
    pub words: &'a [TranscriptWord<'a>],
    pub calibration: Calibration,
}

impl Describer<'_> {
    /// When each phone of a `fit` of some `frames` starts, and when the last ends.
    fn times(&self, fit: &Fit, frames: Range<usize>) -> Vec<f64> {
        let front = self.clock.front;
        let edges = match front.mfcc.as_ref().filter(|_| front.refine_boundaries) {
            Some(options) => refined(
                options,
                self.observations.frames.slice(frames.clone()).statics().view(),
                &fit.alignment,
                &self.pass.model.transition_model,
            ),
            None => unrefined(&fit.alignment),
        };
        edges.into_iter().map(|edge| self.clock.time(frames.start as f64 + edge)).collect()
    }

    /// The phones of a word's `unit`, without the pauses between the words that it is read as.
    fn own_phones(&self, word: &TranscriptWord<'_>, fit: &Fit, unit: &Unit) -> Vec<usize> {
        let is_inside = |index: usize| index > unit.phones.start && word.entry.has_readings();
        let is_pause = |index: usize| fit.alignment.phones[index].phone == self.pass.phones().pause();
        unit.phones.clone().filter(|&index| !(is_inside(index) && is_pause(index))).collect()
    }

    fn word(&self, word: &TranscriptWord<'_>, fit: &Fit, unit: &Unit, times: &[f64]) -> AlignedWord {
        let own = self.own_phones(word, fit, unit);
        let spans: Vec<_> = own.iter().map(|&index| fit.alignment.phones[index].clone()).collect();
        let phone = |index: usize| {
            let span = &fit.alignment.phones[index];
            let phone = self.pass.phones().base(span.phone).into();
            AlignedPhone {
                phone,
                start: times[index],
                end: times[index + 1],
                confidence: confidence(std::slice::from_ref(span), &fit.ratios),
            }
        };
        AlignedWord {
            word: word.text.into(),
            start: times[unit.phones.start],
            end: times[unit.phones.end],
            confidence: confidence(&spans, &fit.ratios),
            status: word.status,
            span: word.span.clone(),
            phones: own.into_iter().map(phone).collect(),
        }
    }

    fn has_odd_duration(&self, word: &TranscriptWord<'_>, fit: &Fit, unit: &Unit) -> bool {
        let lengths =
            self.own_phones(word, fit, unit).into_iter().map(|index| fit.alignment.phones[index].frames.len());
        let longest = lengths.max().unwrap_or(0);
        let against = self.calibration.midpoint() * unit.frames.len() as f32 - fit.gain(&unit.frames);
        let fits_badly =
            against > self.calibration.nats(ODD_LOG_ODDS) && !is_spoken_noise(&word.entry, self.pass.phones());
        let is_impossible = longest > LONGEST_PHONE || unit.frames.len() < SHORTEST_PHONE * unit.phones.len();
        is_impossible || (fits_badly && !USUAL_PHONE.contains(&longest))
    }

    /// `words` forced into `frames` of other speech, if they fit there.
    fn replaced(&self, words: &[TranscriptWord<'_>], frames: Range<usize>) -> Option<Vec<(AlignedWord, Verdict)>> {
        let phones: usize = words.iter().map(|word| word.entry.pronunciations[0].phones.len()).sum();
        if frames.len() > MOST_FRAMES_A_PHONE * (phones + 1) {
            return None;
        }
        let beams = widening(FORCING_BEAM);
        let fit = self.pass.forced(self.observations.slice(frames.clone()), &entries(words), &beams).ok()?;
        let times = self.times(&fit, frames);
        let mut placed: Vec<_> = words.iter().map(|word| unplaced(word, self.pass.phones())).collect();
        for unit in fit.units() {
            if let Some(index) = unit.role.word() {
                placed[index] = (self.word(&words[index], &fit, &unit, &times), Verdict::Replaced);
            }
        }
        Some(placed)
    }

    /// Adds to `timed` what lies between two heard words: some `units`, and the `unheard` words.
    fn between(&self, units: &[Unit], unheard: &[TranscriptWord<'_>], times: &[f64], timed: &mut Timed) {
        let is_missed = unheard.iter().any(|word| !word.is_optional);
        let is_speech = |unit: &&Unit| {
            let is_audible = self.observations.count_loud(unit.frames.clone()) >= LEAST_LOUD_FRAMES;
            // The frames in which music gives way to speech are like neither.
            let around = unit.frames.start.saturating_sub(1)..self.observations.len().min(unit.frames.end + 1);
            let is_transition = unit.frames.len() < MOST_FRAMES_A_PHONE
                && around.into_iter().any(|frame| self.observations.is_non_speech(frame));
            unit.role == Role::Untranscribed && (is_missed || (is_audible && !is_transition))
        };
        let mut replaced = None;
        if let Some((first, last)) = units.iter().find(is_speech).zip(units.iter().rfind(is_speech)) {
            let frames = first.frames.start..last.frames.end;
            replaced = if is_missed { self.replaced(unheard, frames.clone()) } else { None };
            if replaced.is_none() || frames.len() > MOST_FRAMES_REPLACED {
                timed.untranscribed.push(times[first.phones.start]..times[last.phones.end]);
            }
        }
        match replaced {
            Some(words) => timed.words.extend(words),
            None => timed.words.extend(unheard.iter().map(|word| unplaced(word, self.pass.phones()))),
        }
    }

    pub fn describe(&self, fit: &Fit) -> Timed {
        let frames = self.observations.len();
        let mut timed =
            Timed { frames, poor_frames: if self.calibration.is_poor() { frames } else { 0 }, ..Timed::default() };
        let (units, times) = (fit.units(), self.times(fit, 0..frames));
        let mut first = 0;
        for (at, unit) in units.iter().enumerate() {
            let Some(index) = unit.role.word() else { continue };
            self.between(&units[first..at], &self.words[timed.words.len()..index], &times, &mut timed);
            let word = &self.words[index];
            let verdict = if self.has_odd_duration(word, fit, unit) { Verdict::OddDuration } else { Verdict::Heard };
            timed.words.push((self.word(word, fit, unit, &times), verdict));
            first = at + 1;
        }
        self.between(&units[first..], &self.words[timed.words.len()..], &times, &mut timed);
        timed
    }
}
