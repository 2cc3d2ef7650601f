//! Augmentation: copies of the corpus under other conditions, which are trained on as further speakers.
//!
//! A copy is never searched. It takes the labels of its original, so that the model learns where a word really starts
//! and ends, and not where noise hides it or a room prolongs it.

use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::options::Options;
use crate::segment::{CopyOf, Segment};
use frontend::augment::{Condition, Kind};
use primitives::MatrixView;
use primitives::hash::scramble;
use senone_corpus::store::Workspace;
use senone_corpus::{Corpus, FeatureStore};
use senone_inference::{Progress, refine};
use senone_model::{FrontEnd, Parts};
use speech_graph::TransitionModel;

/// A speaker's utterances share a condition until they have this many frames: enough for a transform, and few enough
/// that a corpus of few speakers is heard under many conditions.
const SITTING_FRAMES: usize = 6_000;

/// One copy of this process's utterances.
struct CorpusCopy {
    /// By utterance.
    conditions: Vec<Condition>,
    features: FeatureStore,
}

#[derive(Default)]
pub(crate) struct Copies {
    /// By utterance, the first of those with which it shares its conditions.
    pub sittings: Vec<usize>,
    all: Vec<CorpusCopy>,
}

fn sittings(corpus: &Corpus, originals: &FeatureStore) -> Vec<usize> {
    let mut sittings = vec![0; corpus.utterances.len()];
    for own in corpus.by_speaker() {
        let (mut first, mut frames) = (0, SITTING_FRAMES);
        for utterance in own {
            if frames >= SITTING_FRAMES {
                (first, frames) = (utterance, 0);
            }
            sittings[utterance] = first;
            frames += originals.statics(utterance).map_or(0, MatrixView::rows);
        }
    }
    sittings
}

/// Fails unless the copies that `options` ask for can be made for `front`.
pub(crate) fn check(options: &Options, front: &FrontEnd) -> Result<()> {
    if options.augment > Options::MOST_COPIES {
        return Err(Error::Options(format!("augmentation makes at most {} copies", Options::MOST_COPIES)));
    }
    if options.augment > 0 && front.mfcc.is_none() {
        return Err(Error::Options("augmentation needs audio, and cannot work on ready-made features".into()));
    }
    Ok(())
}

impl Copies {
    /// Reads the audio of `corpus`, whose features are `originals`, again for each of `count` copies.
    pub fn read(
        corpus: &Corpus,
        originals: &FeatureStore,
        front: &FrontEnd,
        channel: Option<usize>,
        count: usize,
        workspace: &Workspace,
        progress: &dyn Progress,
    ) -> Result<Self> {
        if count == 0 {
            return Ok(Self::default());
        }
        progress.begin("making copies", (count * corpus.recordings.len()) as u64);
        let sittings = sittings(corpus, originals);
        let copy = |number: usize| {
            let condition = |&first: &usize| {
                let seed = Segment::seed_of(&corpus.utterances[first].id);
                let kind = (number + (seed % Kind::ALL.len() as u64) as usize) % Kind::ALL.len();
                Condition::new(Kind::ALL[kind], seed.wrapping_add(number as u64))
            };
            let conditions: Vec<_> = sittings.iter().map(condition).collect();
            let features = originals.augmented(corpus, front, channel, &conditions, workspace, progress);
            features.map(|features| CorpusCopy { conditions, features })
        };
        Ok(Self { all: (0..count).map(copy).collect::<Result<_, _>>()?, sittings })
    }

    /// The features of one copy.
    pub fn features(&self, number: usize) -> &FeatureStore {
        &self.all[number].features
    }

    /// The copy of the segment at `index`, unless it has no frames.
    pub fn segment(&self, number: usize, index: usize, original: &Segment) -> Option<Segment> {
        let CorpusCopy { conditions, features } = &self.all[number];
        let len = features.statics(original.utterance).ok()?.rows();
        let moved = |frame: usize| len.min((frame as f64 / conditions[original.utterance].speed()).round() as usize);
        let parts = original.parts.iter().map(|part| moved(part.start)..moved(part.end));
        let copy = Segment {
            parts: parts.filter(|part| !part.is_empty()).collect(),
            seed: scramble(original.seed.wrapping_add(number as u64)),
            copy_of: Some(CopyOf { segment: index, number }),
            ..original.clone()
        };
        (!copy.parts.is_empty()).then_some(copy)
    }
}

/// The labels of an `original`, stretched over the `frames` of its copy. They are empty if the original's are.
pub(crate) fn labels(original: &Labels, frames: usize, transition_model: &TransitionModel) -> Labels {
    let alignment = &original.alignment;
    let stretch = frames as f64 / alignment.transitions.len() as f64;
    let edges: Vec<_> = alignment.edges().map(|frame| f64::from(frame) * stretch).collect();
    alignment.retimed(&edges, transition_model).unwrap_or_default().into()
}

/// `labels` with the edges of their pauses [refined](senone_inference::refine). A search leaves the faint ends of a word
/// with the word. In a copy they are drowned, and would teach the word's states to take any noise.
pub(crate) fn with_refined_pauses(labels: Labels, statics: MatrixView<'_, f32>, model: &Parts) -> Labels {
    let Some(options) = model.front.mfcc.as_ref().filter(|_| model.front.refine_boundaries) else { return labels };
    let alignment = &labels.alignment;
    let mut edges = refine::unrefined(alignment);
    let refined = refine::refined(options, statics, alignment, &model.transition_model);
    for (index, pair) in alignment.phones.windows(2).enumerate() {
        if pair.iter().any(|span| model.transition_model.phones().is_silence(span.phone)) {
            // Neither phone gives up more than half of itself, so that its other edge can stay.
            let [least, most] = [index, index + 2].map(|other| edges[index + 1].midpoint(edges[other]));
            edges[index + 1] = refined[index + 1].clamp(least, most);
        }
    }
    alignment.retimed(&edges, &model.transition_model).map_or(labels, Labels::from)
}
