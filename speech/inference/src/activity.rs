//! Where an utterance is not speech, told without any model.
//!
//! Speech changes the level and the broad shape of its spectrum with every syllable. Hiss, hum and silence do not change
//! at all, and most music changes far less. So the measure is the *change*: the distance, in decibels, between the smoothed
//! spectra 120 ms apart. A two-state Viterbi search splits the utterance where that is above and below a threshold, which
//! follows the utterance's own liveliest seconds, since noise and reverberation damp the change of speech too.
//!
//! This is a first opinion. Lively music passes for speech, and a held note or dulled speech beside such music does not.
//! Where there is a transcript, the search for its words has the last word.

use frontend::MfccOptions;
use primitives::MatrixView;
use std::f32::consts::{LN_10, PI};
use std::ops::Range;

/// Frames in a step of the analysis.
const STEP: usize = 4;
/// The cepstral coefficients that give the level and the broad shape.
const COEFFICIENTS: usize = 5;
/// Steps in a second, at the usual frame rate.
const SECOND: usize = 25;
/// Steady noise changes by about 0.8 dB, and speech that is barely above noise by 2 dB or more.
const STEADY_DB: f32 = 1.25;
/// Steady noise never changes by this much, and the faintest syllable does.
const EVENT_DB: f32 = 3.0;
/// Clean speech changes by 13 dB, and by 8 dB or more in all but a twentieth of its seconds.
const LIVELY_DB: f32 = 8.0;
/// Between those, the threshold is this share of the change in the liveliest second.
const SHARE_OF_LIVELIEST: f32 = 0.5;
/// What it costs to pass between speech and non-speech, in steps of no change at all. A monosyllable pays for two.
const SWITCH_COST: f32 = 6.0;
/// No step counts for more than this, so that one drumbeat is not speech.
const MOST_EVIDENCE: f32 = 2.0;
/// A shorter stretch is an ordinary pause.
const LEAST_FRAMES: usize = 100;
/// So much of a pause belongs with the speech next to it. That keeps the means of ordinary utterances those of all
/// their frames, which are what Kaldi computes for an exported model.
pub(crate) const PAUSE_FRAMES: usize = 100;
/// The last chord of some music changes as much as speech does, and may pass for it for so many frames.
pub(crate) const FADING_FRAMES: usize = 80;
/// Longer quiet than this has sounds of its own.
const LONGEST_PAUSE: usize = 300;
/// Non-speech this far below the mean level of the speech, in decibels, is quiet.
const QUIET_DB: f32 = 10.0;

/// A stretch that is not speech.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NonSpeech {
    /// Its frames.
    pub frames: Range<usize>,
    /// Whether it is a long pause, and not a sound such as music.
    pub is_quiet: bool,
    /// Whether it hardly changes at all, as hiss, hum or a held note.
    pub is_steady: bool,
}

impl NonSpeech {
    /// The stretch with all the frames that its sound may reach, if it has any.
    pub(crate) fn with_edges(&self) -> Self {
        let edge = if self.is_quiet { 0 } else { FADING_FRAMES };
        Self { frames: self.frames.start.saturating_sub(edge)..self.frames.end + edge, ..*self }
    }

    /// Whether it is quiet, and short enough for the pause that a model knows.
    pub(crate) fn is_pause(&self) -> bool {
        self.is_quiet && self.frames.len() < LONGEST_PAUSE
    }
}

/// What an utterance holds besides speech.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// The stretches of frames that were digital zeros, and have been filled in.
    pub digital_silence: Vec<Range<usize>>,
    /// Stretches of a second or more, in order.
    pub non_speech: Vec<NonSpeech>,
    /// Whether nothing at all happens in it. All its frames are then one stretch of non-speech.
    pub is_silent: bool,
}

type Spectrum = [f32; COEFFICIENTS];

/// By step, the mean of the first coefficients, scaled so that their distances are in decibels, averaged over the bands.
fn spectra(options: &MfccOptions, statics: MatrixView<'_, f32>) -> Vec<Spectrum> {
    let lifter = options.cepstral_lifter;
    let scale: Spectrum = std::array::from_fn(|k| {
        let lift = if lifter == 0.0 { 1.0 } else { 1.0 + 0.5 * lifter * (PI * k as f32 / lifter).sin() };
        let bands = if k == 0 && options.use_energy { 1.0 } else { options.num_mel_bins as f32 };
        10.0 / LN_10 / (lift * bands.sqrt() * STEP as f32)
    });
    let mean = |frames: &[f32]| {
        let mut sum = Spectrum::default();
        for frame in frames.chunks_exact(statics.cols()) {
            sum.iter_mut().zip(frame).for_each(|(sum, value)| *sum += value);
        }
        std::array::from_fn(|k| sum[k] * scale[k])
    };
    statics.as_slice().chunks_exact(STEP * statics.cols()).map(mean).collect()
}

/// By step, the distance between the two steps before it and the two after.
fn changes(spectra: &[Spectrum]) -> Vec<f32> {
    let at = |step: usize, offset: isize| spectra[step.saturating_add_signed(offset).min(spectra.len() - 1)];
    let change = |step: usize| {
        let [a, b, c, d] = [-2, -1, 1, 2].map(|offset| at(step, offset));
        (0..COEFFICIENTS).map(|k| (0.5 * (c[k] + d[k] - a[k] - b[k])).powi(2)).sum::<f32>().sqrt()
    };
    (0..spectra.len()).map(change).collect()
}

/// The labels, true for speech, with the most `evidence` for speech at the steps so labelled, less the cost of switching.
fn best_labels(evidence: &[f32]) -> Vec<bool> {
    // By how much the best path that ends in speech leads the best that does not.
    let mut lead = 0.0f32;
    let mut leads = Vec::with_capacity(evidence.len());
    for value in evidence {
        lead = lead.clamp(-SWITCH_COST, SWITCH_COST) + value;
        leads.push(lead);
    }
    let mut is_speech = lead >= 0.0;
    let mut labels = vec![false; evidence.len()];
    for (label, lead) in labels.iter_mut().zip(leads).rev() {
        if lead.abs() > SWITCH_COST {
            is_speech = lead > 0.0;
        }
        *label = is_speech;
    }
    labels
}

impl Activity {
    /// Of `statics` that were made with `options`, and in which `digital_silence` has been filled in.
    pub(crate) fn detect(
        options: &MfccOptions,
        statics: MatrixView<'_, f32>,
        digital_silence: Vec<Range<usize>>,
    ) -> Self {
        let mut activity = Self { digital_silence, ..Self::default() };
        let spectra = spectra(options, statics);
        if spectra.len() < SECOND / 2 {
            return activity;
        }
        let changes = changes(&spectra);
        // The mirrored frames at the ends differ from the others even in steady noise.
        if changes[3..changes.len() - 3].iter().all(|&change| change < EVENT_DB) {
            activity.non_speech.push(NonSpeech { frames: 0..statics.rows(), is_quiet: true, is_steady: true });
            return Self { is_silent: true, ..activity };
        }
        let mean = |second: &[f32]| second.iter().sum::<f32>() / second.len() as f32;
        let liveliest = changes.windows(SECOND.min(changes.len())).step_by(SECOND / 5).map(mean).fold(0.0, f32::max);
        let threshold = (SHARE_OF_LIVELIEST * liveliest).clamp(STEADY_DB, LIVELY_DB);
        let evidence: Vec<_> = changes.iter().map(|change| (change / threshold - 1.0).min(MOST_EVIDENCE)).collect();
        let labels = best_labels(&evidence);
        let levels: Vec<_> =
            spectra.iter().zip(&labels).filter(|(_, is_speech)| **is_speech).map(|(it, _)| it[0]).collect();
        if levels.is_empty() {
            return activity;
        }
        let speech_level = mean(&levels);
        let mut start = 0;
        for run in labels.chunk_by(|a, b| a == b) {
            let steps = start..start + run.len();
            start = steps.end;
            if !run[0] && steps.len() * STEP >= LEAST_FRAMES {
                let level = spectra[steps.clone()].iter().map(|spectrum| spectrum[0]).sum::<f32>() / steps.len() as f32;
                let end = if steps.end == labels.len() { statics.rows() } else { steps.end * STEP };
                let is_steady = mean(&changes[steps.clone()]) < STEADY_DB;
                let is_quiet = level < speech_level - QUIET_DB;
                activity.non_speech.push(NonSpeech { frames: steps.start * STEP..end, is_quiet, is_steady });
            }
        }
        activity
    }
}

/// Those of `stretches` that have some of `frames`.
pub(crate) fn overlapping<'a>(stretches: &'a [NonSpeech], frames: &Range<usize>) -> &'a [NonSpeech] {
    let first = stretches.partition_point(|it| it.frames.end <= frames.start);
    let end = stretches.partition_point(|it| it.frames.start < frames.end);
    &stretches[first..end.max(first)]
}

/// The parts of `frames` outside `stretches`. The `reach` frames at either end of a quiet one count as outside it, where
/// some of `frames` lie beyond that end.
pub(crate) fn outside(stretches: &[NonSpeech], frames: Range<usize>, reach: usize) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), frames.start);
    for stretch in overlapping(stretches, &frames) {
        let reach = |is_inner: bool| if stretch.is_quiet && is_inner { reach } else { 0 };
        let first = stretch.frames.start + reach(stretch.frames.start > frames.start);
        let end = stretch.frames.end.saturating_sub(reach(stretch.frames.end < frames.end));
        if first < end {
            parts.push(start..first.min(frames.end));
            start = start.max(end);
        }
    }
    parts.push(start..frames.end);
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::hash::fraction;

    #[test]
    fn the_labels_score_as_well_as_the_best_of_all() {
        for seed in 0..50 {
            let evidence: Vec<_> = (0..10).map(|step| 16.0 * (fraction(10 * seed + step) as f32 - 0.5)).collect();
            let score = |labels: &[bool]| {
                let switches = labels.windows(2).filter(|pair| pair[0] != pair[1]).count();
                let gain: f32 = evidence.iter().zip(labels).filter(|(_, label)| **label).map(|(value, _)| value).sum();
                gain - SWITCH_COST * switches as f32
            };
            let all = (0..1u32 << 10).map(|bits| score(&std::array::from_fn::<_, 10, _>(|step| bits >> step & 1 == 1)));
            assert!((all.fold(f32::MIN, f32::max) - score(&best_labels(&evidence))).abs() < 1e-4);
        }
    }

    #[test]
    fn only_quiet_that_lies_next_to_speech_stays_with_it() {
        let stretch = |frames, is_quiet| NonSpeech { frames, is_quiet, is_steady: false };
        let stretches =
            [stretch(0..300, true), stretch(400..550, true), stretch(600..900, false), stretch(950..1400, true)];
        assert_eq!(outside(&stretches, 0..1500, 100), [200..600, 900..1050, 1300..1500]);
        assert_eq!(outside(&stretches, 350..1000, 0), [350..400, 550..600, 900..950]);
        assert_eq!(outside(&stretches, 650..700, 100), []);
    }
}
