//! The schedule: which rounds to run, on how much of the corpus, and how large a model each makes.
//!
//! Every stage but the last exists only to align for the next, so it gets a small model and a bounded
//! share of the corpus. The time of a large corpus goes into the last stage.

use crate::segments::CorpusSize;
use crate::{Options, Stage};
use senone_model::Parts;

/// Where a round's labels come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Labels {
    /// Loudness and equal shares, with no model.
    Flat,
    /// A search with this beam.
    Search(f32),
}

/// One alignment of the corpus and all that is estimated from it, in the order of the fields.
#[derive(Clone, Debug)]
pub(crate) struct Round {
    pub stage: Stage,
    /// First cut long recordings into segments, with the present model.
    pub cut: bool,
    /// How many frames to take, at least.
    pub frames: usize,
    pub labels: Labels,
    /// Share frames by posterior, whatever the method asked for.
    pub soft: bool,
    pub lda: bool,
    /// Estimate each speaker's transform, from at most so many frames.
    pub adapt: Option<usize>,
    /// Grow a new tree with at most this many leaves.
    pub leaves: Option<usize>,
    pub learn_lexicon: bool,
    pub mllt: bool,
    pub gaussians: usize,
    /// Fewer are made if the mixtures would have more than this many on average.
    pub most_per_pdf: usize,
    /// The splits by which to reach that many, and the EM passes after each.
    pub growth: (usize, usize),
    /// EM passes at the end.
    pub passes: usize,
    /// A mixture gets a sample of its frames if it has more than this many for each Gaussian.
    pub frames_per_gaussian: f64,
    /// Finish the model: the first-pass mixtures and the covariances.
    pub last: bool,
}

impl Round {
    /// A round that only aligns, splits once and re-estimates.
    fn plain(stage: Stage, frames: usize, gaussians: usize) -> Self {
        Self {
            stage,
            cut: false,
            frames,
            labels: Labels::Search(5.0),
            soft: false,
            lda: false,
            adapt: None,
            leaves: None,
            learn_lexicon: false,
            mllt: false,
            gaussians,
            most_per_pdf: usize::MAX,
            growth: (1, 1),
            passes: 0,
            frames_per_gaussian: 200.0,
            last: false,
        }
    }

    /// The units of progress that the round reports: one for each frame that it labels, and one for each that it fits.
    pub fn work(&self, corpus_frames: usize) -> u64 {
        2 * self.frames.min(corpus_frames) as u64
    }
}

/// All the frames there are.
pub(crate) const ALL: usize = usize::MAX;

/// The most leaves and Gaussians that a model may have.
#[derive(Clone, Copy)]
struct Size {
    leaves: usize,
    gaussians: usize,
}

impl Size {
    /// The default for so many frames.
    fn for_frames(frames: usize) -> Self {
        let hours = frames as f64 / 360_000.0;
        let gaussians = (frames as f64 / 70.0).min(10_000.0 * hours.sqrt()).min(200_000.0);
        let leaves = (1_450.0 * hours.cbrt()).min(gaussians / 3.0).min(10_000.0);
        Self { leaves: leaves as usize, gaussians: gaussians as usize }
    }
}

/// The last stage that the corpus has enough frames for, and a note if that is not the one asked for.
fn last_stage(corpus_size: &CorpusSize, first: Stage, model: &Parts, wanted: Stage) -> (Stage, Option<String>) {
    // With fewer frames no context has enough to be split off, or a projection of spliced frames fits noise.
    for (stage, needed, fallback) in [(Stage::Tri, 1_000, Stage::Mono), (Stage::LdaMllt, 6_000, Stage::Tri)] {
        if wanted >= stage && corpus_size.frames < needed && first <= fallback {
            let [has, needed] = [corpus_size.frames, needed].map(|frames| frames as f64 * model.front.frame_shift());
            let name = stage.name();
            return (
                fallback,
                Some(format!(
                    "skipped {name} and what follows: it needs {needed:.0} s of audio, and the corpus has {has:.1} s"
                )),
            );
        }
    }
    (wanted, None)
}

/// From a flat start to monophones of a few Gaussians, on a growing sample. These rounds are always soft: early hard
/// decisions leave a bias in the boundaries that later stages inherit.
fn first_monophones(pdfs: usize, size: Size) -> Vec<Round> {
    const ROUNDS: usize = 10;
    let least_frames = 250 * pdfs;
    let soft = |frames, gaussians| Round {
        labels: Labels::Search(6.0),
        soft: true,
        ..Round::plain(Stage::Mono, frames, gaussians)
    };
    let mut rounds = vec![Round { labels: Labels::Flat, ..soft(least_frames, pdfs) }];
    rounds.extend((0..ROUNDS).map(|step| {
        let progress = step as f64 / (ROUNDS - 1) as f64;
        let frames = least_frames as f64 * 2.5f64.powf(progress);
        let gaussians = pdfs as f64 * 5f64.powf((1.5 * progress - 0.5).max(0.0));
        soft(frames as usize, size.gaussians.min(gaussians as usize))
    }));
    rounds
}

/// The round that gives a stage its transforms and its tree.
fn opening(corpus_size: &CorpusSize, stage: Stage, frames: usize, size: Size) -> Round {
    Round {
        cut: corpus_size.has_long,
        lda: stage == Stage::LdaMllt,
        adapt: (stage == Stage::Sat).then_some(6_000),
        leaves: (stage > Stage::Mono).then_some(size.leaves),
        learn_lexicon: stage > Stage::Tri,
        mllt: stage > Stage::Tri,
        growth: (2, 2),
        ..Round::plain(stage, frames, size.gaussians)
    }
}

/// A stage that only aligns for the next: part of the corpus, and half the default model for that part.
fn passing_stage(corpus_size: &CorpusSize, stage: Stage, limit: Size) -> Vec<Round> {
    let frames = corpus_size.frames.min(if stage == Stage::Tri { 200_000 } else { 500_000 });
    let Size { leaves, gaussians } = Size::for_frames(frames);
    let size = Size { leaves: limit.leaves.min(leaves * 7 / 10), gaussians: limit.gaussians.min(gaussians / 2) };
    let again = Round { passes: 1, ..Round::plain(stage, frames, size.gaussians) };
    [opening(corpus_size, stage, frames, size)].into_iter().chain((stage == Stage::Tri).then_some(again)).collect()
}

/// The stage whose model is kept, on the whole corpus. Its tree is grown again once its features have settled.
fn final_stage(corpus_size: &CorpusSize, stage: Stage, size: Size) -> Vec<Round> {
    let first = opening(corpus_size, stage, ALL, Size { gaussians: size.gaussians * 2 / 5, ..size });
    let full = Round { passes: 2, ..Round::plain(stage, ALL, size.gaussians) };
    let adapt = (stage == Stage::Sat).then_some(24_000);
    let second = Round { adapt, leaves: first.leaves, growth: (2, 2), ..full.clone() };
    let third = adapt.map(|_| Round { adapt, ..full.clone() });
    let last = Round { learn_lexicon: true, frames_per_gaussian: 400.0, last: true, ..full };
    [first, second].into_iter().chain(third).chain([last]).collect()
}

/// The rounds, and a note if the corpus is too small for some stages.
pub(crate) fn plan(
    corpus_size: &CorpusSize,
    first: Stage,
    model: &Parts,
    options: &Options,
) -> (Vec<Round>, Vec<String>) {
    let (last, note) = last_stage(corpus_size, first, model, options.until);
    let (default, pdfs) = (Size::for_frames(corpus_size.frames), model.transition_model.num_pdfs());
    let gaussians = options.gaussians.unwrap_or(default.gaussians.max(options.leaves.unwrap_or(0)));
    let size = Size { leaves: options.leaves.unwrap_or(default.leaves).min(gaussians), gaussians };

    let mut rounds = if first == Stage::Mono { first_monophones(pdfs, size) } else { Vec::new() };
    for stage in [Stage::Tri, Stage::LdaMllt].into_iter().filter(|stage| (first..last).contains(stage)) {
        rounds.extend(passing_stage(corpus_size, stage, size));
    }
    rounds.extend(final_stage(corpus_size, last, size));
    if options.gaussians.is_none() {
        // Much speech of few words has few contexts. Ever larger mixtures for those would cost time and gain nothing.
        rounds.iter_mut().for_each(|round| round.most_per_pdf = 20);
    }
    (rounds, note.into_iter().collect())
}
