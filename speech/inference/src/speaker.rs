//! One speaker's segments, and what the passes so far have learnt of that speaker.

use crate::fmllr::{Estimator, LabelledFrames};
use crate::search::{Background, Calibration, Observations, pause_floor};
use crate::segment::Segment;
use crate::{Error, Result, Speech};
use frontend::Cmvn;
use primitives::hash::scramble;
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use semitied::Directions;
use senone_model::{AdaptationStyle, Frames, FrontEnd, Model};
use speech_graph::TransitionId;
use std::borrow::Cow;

/// Past ten minutes a transform hardly improves.
const MAX_FRAMES: usize = 60_000;
/// Kaldi takes all of a speaker. An hour gives the same transform as more would, and bounds the memory.
const SINGLE_PASS_FRAMES: usize = 360_000;

/// What has been learnt of one person at one microphone, under one model. Passing it to a later call spares that call
/// its first pass, and serves an utterance that is too short to learn from.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Adaptation {
    /// Of the static features.
    moments: Moments,
    /// fMLLR, if the model is speaker-adapted.
    transform: Option<Matrix<f32>>,
    /// What right words usually gained in the first pass of an alignment.
    calibration: Option<Calibration>,
}

impl Adaptation {
    pub(crate) fn check(&self, model: &Model) -> Result<()> {
        let rows = self.transform.as_ref().map(Matrix::rows);
        let expected = model.unadapted.as_ref().map(|_| model.front.dim());
        let fits = self.moments.dim() == model.front.static_dim && rows == expected;
        if fits { Ok(()) } else { Err(Error::OtherAdaptation) }
    }
}

/// The results for several utterances of one person.
#[derive(Debug)]
pub struct SpeakerResults<T> {
    /// For each utterance, its result or the reason why it has none.
    pub utterances: Vec<Result<T>>,
    /// What was learnt of the person; of the first, if long utterances held several voices. `None` without utterances.
    pub adaptation: Option<Adaptation>,
}

impl<T> SpeakerResults<T> {
    /// The result of a call with one utterance.
    pub(crate) fn only(self) -> Result<T> {
        self.utterances.into_iter().next().expect("there is a result for each utterance")
    }
}

/// The moments of the speech in some segments' static features. What is doubtful counts only if all is.
fn moments<'s>(front: &FrontEnd, speech: &[&Speech<'_>], segments: impl Iterator<Item = &'s Segment>) -> Moments {
    let segments: Vec<_> = segments.filter(|segment| segment.is_matched).collect();
    let sum = |of: fn(&Segment, &Speech<'_>) -> Moments| {
        let each: Vec<_> = segments.par_iter().map(|it| of(it, speech[it.utterance])).collect();
        let mut all = Moments::diagonal(front.static_dim);
        each.iter().for_each(|moments| all.merge(moments));
        all
    };
    let sure = sum(Segment::moments);
    if sure.count() > 0.0 { sure } else { sum(|it, speech| speech.moments(it.frames.clone(), &it.non_speech)) }
}

/// A segment's index, and its static features.
type Statics<'a> = (usize, MatrixView<'a, f32>);

pub(crate) struct Speaker<'a> {
    model: &'a Model,
    /// Shuffled, so that the first few are a fair sample.
    segments: Vec<Statics<'a>>,
    /// For each of those, its frames that are not in long non-speech.
    speech_frames: Vec<usize>,
    adaptation: Adaptation,
    cmvn: Cmvn,
    /// The model's projection, followed by the speaker's transform once there is one.
    matrix: Option<Cow<'a, Matrix<f32>>>,
    /// For the first few segments, their frames' transitions.
    labels: Vec<Vec<TransitionId>>,
}

impl<'a> Speaker<'a> {
    /// The speaker of the segments at `indices`, before any pass.
    pub fn new(
        model: &'a Model,
        speech: &[&'a Speech<'_>],
        segments: &[Segment],
        indices: &[usize],
        known: Option<&Adaptation>,
    ) -> Self {
        let adaptation = known.cloned().unwrap_or_else(|| Adaptation {
            moments: moments(&model.front, speech, indices.iter().map(|&index| &segments[index])),
            transform: None,
            calibration: None,
        });
        let mut shuffled: Vec<_> =
            (0..).map(scramble).zip(indices.iter().filter(|&&index| segments[index].is_matched)).collect();
        shuffled.sort_unstable();
        let statics = |segment: &Segment| speech[segment.utterance].statics().slice_rows(segment.frames.clone());
        Self {
            model,
            segments: shuffled.iter().map(|&(_, &index)| (index, statics(&segments[index]))).collect(),
            speech_frames: shuffled.iter().map(|&(_, &index)| segments[index].speech_frames()).collect(),
            cmvn: model.front.cmvn(&adaptation.moments),
            matrix: model.front.matrix(adaptation.transform.as_ref()),
            adaptation,
            labels: Vec::new(),
        }
    }

    /// The frames of speech that the speaker has.
    pub fn num_frames(&self) -> usize {
        self.speech_frames.iter().sum()
    }

    /// Whether there is a transform yet.
    pub fn is_adapted(&self) -> bool {
        self.adaptation.transform.is_some()
    }

    pub fn calibration(&self) -> Option<Calibration> {
        self.adaptation.calibration
    }

    pub fn set_calibration(&mut self, calibration: Option<Calibration>) {
        self.adaptation.calibration = calibration;
    }

    pub fn into_adaptation(self) -> Adaptation {
        self.adaptation
    }

    /// The frames of `statics` under the transform so far.
    pub fn frames<'s>(&'s self, statics: MatrixView<'s, f32>) -> Frames<'s> {
        self.model.front.frames(statics, &self.cmvn, self.matrix.as_deref())
    }

    /// Runs `task` on a segment of `speech` under the transform so far. Its frames are `computed`, if that has been done.
    pub fn observe<R>(
        &self,
        speech: &Speech<'_>,
        segment: &Segment,
        computed: Option<Frames<'_>>,
        background: &Background,
        task: impl FnOnce(Observations<'_>) -> R,
    ) -> R {
        let whole = self.frames(speech.statics());
        let floor = pause_floor(whole, &segment.frames, &segment.non_speech, &segment.doubtful, background);
        let frames = computed.unwrap_or(whole.slice(segment.frames.clone()));
        task(Observations::new(frames, speech.statics().slice_rows(segment.frames.clone()), &floor))
    }

    /// The segments that the last pass labelled, with their frames and those frames' transitions.
    pub fn labelled(&self) -> impl IndexedParallelIterator<Item = (usize, Frames<'_>, &[TransitionId])> {
        let pairs = self.segments.par_iter().zip(&self.labels);
        pairs.map(|(&(index, statics), labels)| (index, self.frames(statics), &labels[..]))
    }

    /// The first segments, until they have `wanted` frames.
    fn sample(&self, wanted: usize) -> &[Statics<'a>] {
        let mut frames = 0;
        for (count, speech_frames) in self.speech_frames.iter().enumerate() {
            if frames >= wanted {
                return &self.segments[..count];
            }
            frames += speech_frames;
        }
        &self.segments
    }

    /// Labels segments until they have `wanted` frames of speech, and estimates a new transform from them. `label` gives
    /// the transitions of a segment's frames. It does nothing unless the model is speaker-adapted.
    pub fn adapt(
        &mut self,
        wanted: usize,
        directions: Option<&Directions>,
        label: impl Fn(&Self, usize, Frames<'_>) -> Vec<TransitionId> + Sync,
    ) {
        let model = self.model;
        let Some(first_pass) = &model.unadapted else { return };
        let style = model.settings().adaptation;
        let (sample, max_frames) = match style {
            AdaptationStyle::SinglePass => (self.sample(SINGLE_PASS_FRAMES), SINGLE_PASS_FRAMES),
            AdaptationStyle::Incremental => (self.sample(wanted), MAX_FRAMES),
        };
        let label = |&(index, statics): &Statics<'_>| {
            let frames = self.frames(statics).to_matrix();
            (label(self, index, Frames::ready(frames.view())), frames)
        };
        let (labels, seen): (Vec<_>, Vec<_>) = sample.par_iter().with_max_len(1).map(label).unzip();
        let mut speech = Vec::new();
        for ((transitions, seen), &(_, statics)) in labels.iter().zip(&seen).zip(sample) {
            let seen = Frames::ready(seen.view());
            let unadapted = model.front.frames(statics, &self.cmvn, model.front.projection.as_ref());
            speech.push(match self.is_adapted() {
                true => LabelledFrames { unadapted, adapted: Some(seen), transitions },
                false => LabelledFrames { unadapted: seen, adapted: None, transitions },
            });
        }
        let estimator = Estimator {
            transition_model: &model.transition_model,
            aligned_with: if self.is_adapted() { &model.mixtures } else { first_pass },
            target: &model.mixtures,
            max_frames,
            style,
            directions,
        };
        let transform = estimator.estimate(&speech);
        self.matrix = model.front.matrix(Some(&transform));
        self.adaptation.transform = Some(transform);
        self.labels = labels;
    }
}
