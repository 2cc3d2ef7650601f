//! The schedule: which rounds to run, on how much of the corpus, and how large a model each makes.
//!
//! Every stage but the last exists only to align for the next, so it gets a small model and a bounded
//! share of the corpus. The time of a large corpus goes into the last stage.

use super::segments::Census;
use super::{Options, Stage};
use crate::model::Parts;
use crate::tune;

/// Where a round's labels come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Labels {
    /// Loudness and equal shares, with no model.
    Flat,
    /// A search with this beam.
    Search(f32),
}

/// One alignment of the corpus and all that is estimated from it, in the order of the fields.
#[derive(Clone, Debug)]
pub(super) struct Round {
    pub stage: Stage,
    /// First cut long recordings into segments, with the present model.
    pub cut: bool,
    /// Use only the start of each long recording, this many frames of it, with an open end.
    pub prefix: Option<usize>,
    /// How many frames to take, at least.
    pub frames: usize,
    pub labels: Labels,
    pub lda: bool,
    /// Estimate each speaker's transform, from at most so many frames.
    pub adapt: Option<usize>,
    /// Grow a new tree with at most this many leaves.
    pub leaves: Option<usize>,
    pub learn_lexicon: bool,
    pub mllt: bool,
    pub gaussians: usize,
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
    /// The units of progress that the round reports: one for each frame that it labels, and one for each that it fits.
    pub fn work(&self, corpus_frames: usize) -> u64 {
        2 * self.frames.min(corpus_frames) as u64
    }
}

/// The default numbers of leaves and Gaussians for so many frames.
fn default_size(frames: usize) -> (usize, usize) {
    let hours = frames as f64 / 360_000.0;
    let gaussians = (frames as f64 / tune("fpg", 90.0)).min(10_000.0 * hours.sqrt()).min(200_000.0);
    let leaves = (tune("lscale", 1300.0) * hours.powf(0.33)).min(gaussians / 3.0).min(10_000.0);
    (leaves as usize, gaussians as usize)
}

/// With fewer frames than this, a projection of the spliced features fits noise.
const LDA_FRAMES: usize = 6_000;
/// With fewer than this, no context has enough to be split off.
const TREE_FRAMES: usize = 1_000;

/// The rounds, and a note on each stage that the corpus is too small for.
pub(super) fn plan(census: &Census, first: Stage, model: &Parts, options: &Options) -> (Vec<Round>, Vec<String>) {
    let mut notes = Vec::new();
    let mut until = options.until;
    for (stage, needed, fallback) in [(Stage::Tri, TREE_FRAMES, Stage::Mono), (Stage::LdaMllt, LDA_FRAMES, Stage::Tri)]
    {
        if until >= stage && census.frames < needed && first <= fallback {
            let [has, needed] = [census.frames, needed].map(|frames| frames as f64 * model.front.frame_shift());
            notes.push(format!(
                "skipped {} and what follows: it needs {needed:.0} s of audio, and the corpus has {has:.1} s",
                stage.name()
            ));
            until = fallback;
        }
    }
    let (default_leaves, default_gaussians) = default_size(census.frames);
    let gaussians = options.gaussians.unwrap_or(default_gaussians.max(options.leaves.unwrap_or(0)));
    let leaves = options.leaves.unwrap_or(default_leaves.min(gaussians));

    let mut rounds = Vec::new();
    let base = |stage, frames, gaussians| Round {
        stage,
        cut: false,
        prefix: None,
        frames,
        labels: Labels::Search(tune("beam", 5.0) as f32),
        lda: false,
        adapt: None,
        leaves: None,
        learn_lexicon: false,
        mllt: false,
        gaussians,
        growth: (1, 1),
        passes: 0,
        frames_per_gaussian: tune("cap", 200.0),
        last: false,
    };
    // A stage that is not the last takes a part of the corpus, and a share of the default size for that part.
    let small = |frames: f64, scale: f64| {
        let frames = (frames as usize).min(census.frames);
        let (small_leaves, small_gaussians) = default_size(frames);
        (
            frames,
            leaves.min((small_leaves as f64 * scale.sqrt()) as usize),
            gaussians.min((small_gaussians as f64 * scale) as usize),
        )
    };
    if first == Stage::Mono {
        let (pdfs, count) = (model.hmms.num_pdfs(), tune("mono", 10.0) as usize);
        let most = (tune("monog", 5.0) * pdfs as f64) as usize;
        let least_frames = (tune("monof", 250.0) * pdfs as f64) as usize;
        rounds.push(Round {
            labels: Labels::Flat,
            prefix: census.needs_prefixes.then_some(60_000),
            ..base(Stage::Mono, least_frames, pdfs)
        });
        if census.needs_prefixes {
            let lengths = (0..).map(|step: i32| {
                (tune("p0", 4000.0) * tune("pgrow", 1.2).powi((step - tune("prep", 3.0) as i32).max(0))) as usize
            });
            let lengths = lengths.take_while(|&length| length < tune("pmax", 30_000.0) as usize);
            rounds.extend(lengths.map(|length| Round {
                prefix: Some(length),
                labels: Labels::Search(tune("pbeam", 20.0) as f32),
                ..base(Stage::Mono, 4 * least_frames, pdfs)
            }));
        }
        for step in 0..count {
            let progress = step as f64 / (count - 1) as f64;
            let frames = (least_frames as f64 * tune("monox", 2.5).powf(progress)) as usize;
            let gaussians = (pdfs as f64 * (most as f64 / pdfs as f64).powf((1.5 * progress - 0.5).max(0.0))) as usize;
            let cut = step == 0 && census.needs_prefixes;
            rounds.push(Round {
                cut,
                labels: Labels::Search(tune("mbeam", 6.0) as f32),
                ..base(Stage::Mono, frames, gaussians)
            });
        }
    }
    let stages = [Stage::Tri, Stage::LdaMllt, Stage::Sat].into_iter().filter(|stage| (first..=until).contains(stage));
    for stage in stages {
        let (frames, leaves, gaussians) = match stage {
            _ if stage == until => (usize::MAX, leaves, gaussians),
            Stage::Tri => small(tune("trif", 200_000.0), tune("tris", 0.5)),
            _ => small(tune("ldaf", 500_000.0), tune("ldas", 0.5)),
        };
        let adapt = |frames: f64| (stage == Stage::Sat).then_some(frames as usize);
        let finish = stage == until;
        rounds.push(Round {
            cut: census.has_long,
            lda: stage == Stage::LdaMllt,
            adapt: adapt(tune("ad1", 6000.0)),
            leaves: Some(leaves),
            learn_lexicon: stage > Stage::Tri && tune("lex", 1.0) > 0.0,
            mllt: stage == Stage::LdaMllt || (stage == Stage::Sat && tune("satmllt", 1.0) > 0.0),
            growth: (2, 2),
            ..base(stage, frames, if finish { (gaussians as f64 * tune("g1", 0.4)) as usize } else { gaussians })
        });
        for step in 0..if finish {
            tune("fin", 2.0)
        } else if stage == Stage::Tri {
            tune("trir", 1.0)
        } else {
            tune("ldar", 0.0)
        } as usize
        {
            rounds.push(Round {
                adapt: adapt(tune("ad2", 12000.0)).filter(|_| step == 0 || tune("ad3", 0.0) > 0.0),
                leaves: Some(leaves).filter(|_| finish && step == 0 && tune("retree", 0.0) > 0.0),
                growth: if step == 0 && finish { (tune("gs", 2.0) as usize, tune("gp", 2.0) as usize) } else { (1, 1) },
                passes: if finish { tune("passes", 2.0) as usize } else { 1 },
                ..base(stage, frames, gaussians)
            });
        }
    }
    if until == Stage::Mono {
        let gaussians = gaussians.min(options.gaussians.unwrap_or(20 * model.hmms.num_pdfs()));
        let round = Round { cut: census.has_long, growth: (2, 2), ..base(Stage::Mono, usize::MAX, gaussians) };
        rounds.extend([round.clone(), Round { cut: false, growth: (1, 3), ..round }]);
    }
    if let Some(round) = rounds.last_mut() {
        round.last = true;
        round.learn_lexicon = tune("lex", 1.0) > 0.0;
        round.frames_per_gaussian *= 2.0;
    }
    (rounds, notes)
}
