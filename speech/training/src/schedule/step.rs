//! Rounds, and the steps that they are made of.

use crate::allocation::Budget;
use crate::mixtures::MixUp;
use crate::options::{Method, Stage};
use crate::segment::Selection;

/// One thing to do. A round changes its segments, selects a subset, labels it, changes the features or the tree,
/// groups the frames, and trains the mixtures, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// Finds segments in long recordings without a model, for a flat start.
    Bootstrap,
    /// Cuts long recordings into segments, and what no word accounts for out of any utterance, with the present model.
    Resegment,
    /// Adds the copies of the segments, which must not change after that.
    AddCopies,
    /// Takes the subset that the following steps work on.
    Select(Selection),
    /// Labels it by loudness and equal shares, without a model.
    AlignEqually,
    /// Labels it with the alignments that were given.
    ReadAlignments,
    /// Labels it by a search.
    Align {
        method: Method,
        beam: f32,
    },
    /// Leaves out the segments whose transcripts are wrong, or fails if most are. The subset must hold them all.
    CheckTranscripts {
        beam: f32,
    },
    /// Replaces the features with a projection of spliced frames. The mixtures no longer fit until a tree is built.
    EstimateLda,
    /// Estimates each speaker's transform, from about so many frames.
    EstimateFmllr {
        max_frames: usize,
    },
    /// Ties the states anew, with one Gaussian in each leaf.
    BuildTree {
        max_leaves: usize,
    },
    UpdateTransitions,
    /// Learns the probabilities of pronunciations and pauses.
    UpdateLexicon,
    /// Shares the Gaussians among the pdfs, and groups the frames by pdf for the following steps.
    GroupFrames(Budget),
    /// Gives each pdf the Gaussian of its frames.
    InitialiseMixtures,
    EstimateMllt,
    /// Splits the Gaussians, and runs EM.
    TrainMixtures(MixUp),
    /// Lets the unknown-word phone take any word, if the corpus had too few to train it.
    FillGarbageModel,
    /// Makes the mixtures for unadapted features, with which a new speaker is first aligned.
    TrainFirstPassModel,
    /// Fits the covariances that the options ask for. The groups are unfit for use afterwards.
    TrainCovariances,
    /// Moves the first pass's mixtures toward the frames.
    AdaptFirstPassModel,
    /// Does the same for all the others. The groups are unfit for use afterwards.
    AdaptMixtures,
}

/// One labelling of a subset of the corpus, and all that is estimated from it. Checkpoints lie between rounds.
#[derive(Clone, Debug)]
pub(crate) struct Round {
    pub stage: Stage,
    pub steps: Vec<Step>,
}

impl Round {
    /// The units of progress that it reports: one for each frame that it labels, and one for each that it fits. Copies
    /// do not count.
    pub fn work(&self, corpus_frames: usize) -> u64 {
        let mut selected = self.steps.iter().filter_map(|step| match step {
            Step::Select(selection) => Some(selection.frames().min(corpus_frames) as u64),
            _ => None,
        });
        selected.clone().sum::<u64>() + selected.next_back().unwrap_or(0)
    }
}
