//! Speaker adaptation: one affine transform of the features (fMLLR) for each speaker.

use crate::parallel::sum_runs;
use gmm::DiagGmm;
use primitives::Matrix;
use semitied::{Directions, FmllrOptions, FmllrStats};
use senone_model::{AdaptationStyle, Frames};
use speech_graph::{TransitionId, TransitionModel};

/// Some of a speaker's frames, with their states.
#[derive(Clone, Copy)]
pub struct LabelledFrames<'a> {
    /// Before any adaptation.
    pub unadapted: Frames<'a>,
    /// The same frames as the aligning model saw them, if that was after an earlier transform.
    pub adapted: Option<Frames<'a>>,
    /// By frame; it may be shorter than the frames.
    pub transitions: &'a [TransitionId],
}

/// Frames are sampled in runs of this many, which are computed together.
const RUN_FRAMES: usize = 256;
/// One task accumulates this many runs.
const RUNS_PER_TASK: usize = 24;
/// Kaldi's recipes make no transform from fewer frames than this.
const SINGLE_PASS_LEAST_FRAMES: f64 = 500.0;
/// They run this many iterations of the row update.
const SINGLE_PASS_ITERATIONS: usize = 40;

/// Estimates a speaker's transform.
pub struct Estimator<'a> {
    /// What the transitions belong to.
    pub transition_model: &'a TransitionModel,
    /// The mixtures that the frames were aligned with. They share each frame among the Gaussians.
    pub aligned_with: &'a [DiagGmm],
    /// The mixtures to adapt to.
    pub target: &'a [DiagGmm],
    /// About how many frames to use.
    pub max_frames: usize,
    /// Whether there is a prior.
    pub style: AdaptationStyle,
    /// Where the prior expects speakers to differ. They help with seconds of speech, and cost a millisecond.
    pub directions: Option<&'a Directions>,
}

impl Estimator<'_> {
    /// The speaker's transform, with an offset as its last column. With little speech it stays near the identity.
    pub fn estimate(&self, speech: &[LabelledFrames<'_>]) -> Matrix<f32> {
        self.try_estimate(speech).unwrap_or_else(|| Matrix::identity(self.target[0].dim()))
    }

    /// The same, or `None` if the speech defines no transform.
    pub fn try_estimate(&self, speech: &[LabelledFrames<'_>]) -> Option<Matrix<f32>> {
        let mut runs = Vec::new();
        for whole in speech {
            for (index, transitions) in whole.transitions.chunks(RUN_FRAMES).enumerate() {
                let range = index * RUN_FRAMES..index * RUN_FRAMES + transitions.len();
                let adapted = whole.adapted.map(|all| all.slice(range.clone()));
                runs.push(LabelledFrames { unadapted: whole.unadapted.slice(range), adapted, transitions });
            }
        }
        let frames: usize = speech.iter().map(|whole| whole.transitions.len()).sum();
        let wanted = runs.len().min((runs.len() * self.max_frames.min(frames)).div_ceil(frames.max(1)));
        let sample: Vec<_> = (0..wanted).map(|index| runs[index * runs.len() / wanted]).collect();
        let stats = sum_runs(&sample, RUNS_PER_TASK, &|runs| self.accumulate(runs), &FmllrStats::merge);
        let mut options = FmllrOptions::default();
        if self.style == AdaptationStyle::SinglePass {
            if stats.count() <= SINGLE_PASS_LEAST_FRAMES {
                return None;
            }
            options = FmllrOptions {
                prior_frames: 0.0,
                max_iterations: SINGLE_PASS_ITERATIONS,
                tolerance: 0.0,
                ..FmllrOptions::default()
            };
        }
        let fmllr = stats.estimate_along(self.directions, &options);
        (fmllr.iterations > 0).then(|| fmllr.transform.map(|value| value as f32))
    }

    fn accumulate(&self, runs: &[LabelledFrames<'_>]) -> FmllrStats {
        // Neighbouring frames overlap so much that every other one says nearly all that they say together.
        let stride = if self.style == AdaptationStyle::SinglePass { 1 } else { 2 };
        let mut stats = FmllrStats::new(self.target[0].dim());
        for run in runs {
            let unadapted = run.unadapted.to_matrix();
            let adapted = run.adapted.map(Frames::to_matrix);
            let seen = adapted.as_ref().unwrap_or(&unadapted);
            for (frame, &transition) in run.transitions.iter().enumerate().step_by(stride) {
                let Some(pdf) = speech_pdf(self.transition_model, transition) else { continue };
                let target = &self.target[pdf];
                // Somebody else's first-pass model need not have the same Gaussians.
                let aligned_with = Some(&self.aligned_with[pdf]).filter(|gmm| gmm.len() == target.len());
                let aligned_with = aligned_with.unwrap_or(target);
                stats.add_from(aligned_with, target, seen.row(frame), unadapted.row(frame), stride as f32);
            }
        }
        stats
    }
}

/// The pdf of a frame that is speech: neither silence nor outside the transcript.
pub(crate) fn speech_pdf(transition_model: &TransitionModel, transition: TransitionId) -> Option<usize> {
    let state = (transition != TransitionId::NONE).then(|| transition_model.source(transition))?;
    (!transition_model.phones().is_silence(state.phone)).then(|| state.pdf.index())
}

#[cfg(test)]
mod tests;
