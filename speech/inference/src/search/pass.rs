//! One pass's densities, and the searches that they serve: forced, tolerant, and with no transcript at all.

use super::{Background, Calibration, Fit, ScoredFrames, StateAligner, Unit, WRONG_RATIO};
use crate::Result;
use hmm_core::sparse::{Beam, FrameScores};
use primitives::blocks::LANES;
use primitives::{Matrix, MatrixView};
use senone_model::{Densities, Frames, Parts};
use speech_graph::{Lexicon, PhoneSet, Word};
use std::ops::Range;

/// A model with the densities of one of its passes.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub(crate) model: &'a Parts,
    pub(crate) states: &'a StateAligner,
    pub(crate) densities: Densities<'a>,
    pub(crate) background: &'a Background,
}

/// The frames of a segment, and what else a search knows of each.
#[derive(Clone, Copy)]
pub(crate) struct Observations<'a> {
    pub frames: Frames<'a>,
    /// What they were made from, before normalisation.
    statics: MatrixView<'a, f32>,
    /// A frame whose first static feature is above this is loud.
    mean_level: f32,
    /// See [`pause_floor`](super::pause_floor).
    pause_floor: &'a [f32],
    /// Whether any frame is clear of that. If none is, nothing is known of where the speech is.
    has_speech: bool,
}

impl<'a> Observations<'a> {
    pub fn new(frames: Frames<'a>, statics: MatrixView<'a, f32>, pause_floor: &'a [f32]) -> Self {
        let has_speech = pause_floor.is_empty() || pause_floor.iter().any(|&gain| gain <= 0.0);
        let mut all = Self { frames, statics, mean_level: 0.0, pause_floor, has_speech };
        let (mut sum, mut count) = (0.0, 0);
        for frame in (0..frames.len()).filter(|&frame| !all.is_non_speech(frame)) {
            sum += f64::from(statics[(frame, 0)]);
            count += 1;
        }
        all.mean_level = (sum / f64::from(count.max(1))) as f32;
        all
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        Self {
            frames: self.frames.slice(range.clone()),
            statics: self.statics.slice_rows(range.clone()),
            pause_floor: self.pause_floor.get(range).unwrap_or_default(),
            ..self
        }
    }

    pub fn is_non_speech(&self, frame: usize) -> bool {
        self.has_speech && self.pause_floor.get(frame).is_some_and(|&gain| gain > 0.0)
    }

    /// Whether a frame is louder than the speech's average, and may be speech. A breath or a click is quieter.
    pub fn is_loud(&self, frame: usize) -> bool {
        self.statics[(frame, 0)] > self.mean_level && !self.is_non_speech(frame)
    }

    pub fn count_loud(&self, frames: Range<usize>) -> usize {
        frames.filter(|&frame| self.is_loud(frame)).count()
    }
}

/// Whether a word has no pronunciation of its own, so that its fit says nothing about it.
pub(crate) fn is_spoken_noise(word: &Word, phones: &PhoneSet) -> bool {
    word.pronunciations[0].phones.iter().all(|&phone| phones.is_silence(phone))
}

impl<'a> Pass<'a> {
    /// `states` were made for `model`, and `background` for the mixtures of `densities`.
    pub fn new(
        model: &'a Parts,
        states: &'a StateAligner,
        densities: Densities<'a>,
        background: &'a Background,
    ) -> Self {
        Self { model, states, densities: Densities { background: Some(&background.coarse), ..densities }, background }
    }

    pub(crate) fn phones(&self) -> &'a PhoneSet {
        self.model.transition_model.phones()
    }

    /// Runs `task` on `observations`. `filler_gains` are what any speech scores over the background, by frame, if
    /// there are any.
    pub(crate) fn with<R>(
        &self,
        observations: Observations<'_>,
        filler_gains: &[f32],
        task: impl FnOnce(&mut ScoredFrames<'_>) -> R,
    ) -> R {
        self.states.with_frames(self.model, self.densities, observations.frames, |scored| {
            let (scale, background) = (self.states.acoustic_scale, scored.scorer.background());
            let lenience = self.background.lenience;
            scored.lenience = lenience;
            let mut score =
                |frame: usize, gain: f32| scored.scorer.log_likelihood(frame, background) + scale * (gain + lenience);
            scored.floors.pause =
                observations.pause_floor.iter().enumerate().map(|(frame, &gain)| score(frame, gain)).collect();
            scored.floors.any_speech =
                filler_gains.iter().enumerate().map(|(frame, &gain)| score(frame, gain)).collect();
            task(scored)
        })
    }

    /// The best alignment that has every word, and nothing else but pauses. There are at least two `beams`.
    pub(crate) fn forced(&self, observations: Observations<'_>, words: &[&Word], beams: &[Beam]) -> Result<Fit> {
        // An unlikely pause is at the edge of a narrow beam, and a path that misses one here is caught inside a word.
        let beams = if observations.pause_floor.is_empty() { super::beams_for(words, beams) } else { &beams[1..] };
        self.with(observations, &[], |scored| scored.fit_words(words, beams))
    }

    /// The best alignment that may pass over words and over speech. Besides what its departures have cost it, a path may
    /// be `beam` nats behind.
    pub(crate) fn tolerant(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        calibration: Calibration,
        beam: f32,
    ) -> Result<Fit> {
        let scale = self.states.acoustic_scale;
        let penalties = calibration.departures(scale);
        let dearest = penalties.untranscribed + penalties.replaced + penalties.next_unheard * words.len() as f32;
        let fine = self.background.fine_gains(self.densities.mixtures, observations.frames);
        let filler_gains: Vec<_> = fine.into_iter().map(|fine| calibration.filler_gain(fine)).collect();
        self.with(observations, &filler_gains, |scored| {
            scored.fit(&scored.compiler.compile(words, Some(penalties)), &super::widening(scale * beam + dearest))
        })
    }

    /// The best alignment to any stretch of `words`, which may start and end inside one.
    pub(crate) fn excerpt(&self, observations: Observations<'_>, words: &[&Word], beam: Beam) -> Result<Fit> {
        let beams = [Beam { allow_partial: true, ..beam }];
        self.with(observations, &[], |scored| scored.fit(&scored.compiler.compile_for_excerpt(words), &beams))
    }

    /// The frames in which `words`, said in one go, fit best, if any other sound may come before and after them.
    pub(crate) fn place(&self, observations: Observations<'_>, words: &[&Word]) -> Option<Range<usize>> {
        /// Nats a frame over the fine background. Words must lose even where some state fits a sound well, or they would
        /// stretch over it. Anything from 2 to 4 finds the same places.
        const FILLER_LEAD: f32 = 3.0;
        let other = self.model.lexicon.word(Lexicon::UNKNOWN);
        let framed = [&[other], words, &[other]].concat();
        let fine = self.background.fine_gains(self.densities.mixtures, observations.frames);
        let filler_gains: Vec<_> = fine.into_iter().map(|fine| fine + FILLER_LEAD).collect();
        let fit = self.with(observations, &filler_gains, |scored| {
            scored.fit_words(&framed, &super::widening(f32::INFINITY)[..1])
        });
        // A note or a label that was not said has no unit.
        let is_own = |unit: &Unit| unit.role.word().is_some_and(|index| (1..=words.len()).contains(&index));
        let spoken: Vec<_> = fit.ok()?.units().into_iter().filter(is_own).collect();
        Some(spoken.first()?.frames.start..spoken.last()?.frames.end)
    }

    pub(crate) fn is_judged(&self, unit: &Unit, words: &[&Word]) -> bool {
        unit.role.word().is_some_and(|index| !is_spoken_noise(words[index], self.phones()))
    }

    /// The ratio of the word that has the median frame, which a few wrong words do not move.
    /// A held note may be most of the frames and says nothing of the rest, so only speech counts.
    pub(crate) fn median_ratio(&self, observations: Observations<'_>, fit: &Fit, words: &[&Word]) -> Option<f32> {
        let mean = |word: Unit| {
            let spoken = word.frames.filter(|&frame| !observations.is_non_speech(frame));
            let frames = spoken.clone().count();
            (frames > 0).then(|| (spoken.map(|frame| fit.ratios[frame]).sum::<f32>() / frames as f32, frames))
        };
        let judged = fit.units().into_iter().filter(|unit| self.is_judged(unit, words));
        let mut means: Vec<_> = judged.filter_map(mean).collect();
        means.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = means.iter().map(|(_, frames)| frames).sum::<usize>() / 2;
        for (mean, frames) in means {
            if left < frames {
                return Some(mean);
            }
            left -= frames;
        }
        None
    }

    /// How much better than usual the wrong words fit: `words` in reverse order, in `frames` that were made from `statics`.
    /// `None` if they cannot be aligned there.
    pub fn lenience(&self, frames: Frames<'_>, statics: MatrixView<'_, f32>, words: &[&Word]) -> Option<f32> {
        /// Wrong words need a wide beam.
        const BEAM: f32 = 15.0;
        let reversed: Vec<_> = words.iter().rev().copied().collect();
        let observations = Observations::new(frames, statics, &[]);
        let fit = self.forced(observations, &reversed, &super::widening(BEAM)).ok()?;
        Some(self.median_ratio(observations, &fit, &reversed)? - WRONG_RATIO)
    }

    /// What the fine background gains, on average, in a sample of the loud frames. It says how well the model could fit
    /// this audio, whatever was said.
    pub(crate) fn fine_ratio(&self, observations: Observations<'_>) -> f32 {
        /// Its error is then about half a nat.
        const SAMPLE: usize = 4 * LANES;
        let loud: Vec<_> = (0..observations.len()).filter(|&frame| observations.is_loud(frame)).collect();
        if loud.is_empty() {
            return 0.0;
        }
        let mut sample = Matrix::zeros(SAMPLE, observations.frames.dim());
        for (index, row) in sample.iter_rows_mut().enumerate() {
            let frame = loud[(2 * index + 1) * loud.len() / (2 * SAMPLE)];
            observations.frames.slice(frame..frame + 1).write_rows(row);
        }
        self.background.fine_gains(self.densities.mixtures, Frames::ready(sample.view())).iter().sum::<f32>()
            / SAMPLE as f32
    }
}
