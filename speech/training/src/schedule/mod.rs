//! The schedule: which rounds to run, on how much of the corpus, and how large a model each makes.
//!
//! Every stage but the last exists only to align for the next, so it gets a small model and a bounded
//! share of the corpus. The time of a large corpus goes into the last stage.

mod adaptation;
mod size;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use adaptation::adaptation;
pub(crate) use step::{Round, Step};

use crate::allocation::Budget;
use crate::mixtures::MixUp;
use crate::options::{Covariance, Method, Options, Stage};
use crate::segment::{CorpusSize, Selection};
use size::ModelSize;

/// With fewer frames no context has enough to be split off.
const LEAST_TRI_FRAMES: usize = 1_000;
/// With fewer frames a projection of spliced frames fits noise.
const LEAST_LDA_FRAMES: usize = 6_000;
/// With fewer frames in short utterances, and more in long ones, a flat start needs pieces of the long ones too.
const LEAST_FLAT_START_FRAMES: usize = 20_000;

/// The rounds from a flat start to monophones.
const MONO_ROUNDS: usize = 10;
/// The first of them has this many frames for each pdf, and the last `MONO_FRAME_GROWTH` times as many.
const MONO_FRAMES_PER_PDF: usize = 250;
const MONO_FRAME_GROWTH: f64 = 2.5;
/// Monophones grow to this many Gaussians each, once a third of their rounds have found the phones with one.
const MONO_GAUSSIANS_PER_PDF: f64 = 5.0;
/// The frames of the stages that only align for the next: 33 and 83 minutes.
const TRI_FRAMES: usize = 200_000;
const LDA_MLLT_FRAMES: usize = 500_000;

/// Beams at the model's acoustic scale. A segment that fails is tried with wider ones, so they can be narrow.
const MONO_BEAM: f32 = 6.0;
const BEAM: f32 = 5.0;
/// A speaker's first transform need only improve the alignments, and takes a minute of speech. Later ones take four.
const FIRST_FMLLR_FRAMES: usize = 6_000;
const FMLLR_FRAMES: usize = 24_000;
/// A Gaussian hardly improves with more frames than this. The round whose Gaussians are kept takes twice as many.
const FRAMES_PER_GAUSSIAN: f64 = 200.0;
/// Much speech of few words has few contexts. Larger mixtures than this for those would cost time and gain nothing.
const DEFAULT_GAUSSIANS_PER_PDF: usize = 20;

/// For a new tree, whose mixtures start from one Gaussian.
const GROW: MixUp = MixUp { splits: 2, passes_per_split: 2, final_passes: 0 };
/// For mixtures that are near their size already.
const TOP_UP: MixUp = MixUp { splits: 1, passes_per_split: 1, final_passes: 0 };
/// The EM passes that end each round of the last stage but its first.
const FINAL_PASSES: usize = 2;

/// What a schedule depends on.
#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub options: &'a Options,
    pub corpus: CorpusSize,
    /// The stage of the first round.
    pub first_stage: Stage,
    /// Whether that round has alignments given to it.
    pub has_alignments: bool,
    /// The pdfs of the model that it starts from.
    pub initial_pdfs: usize,
    /// In seconds.
    pub frame_shift: f64,
}

pub(crate) struct Schedule {
    pub rounds: Vec<Round>,
    /// What the user should know, such as that the corpus is too small for some stages.
    pub notes: Vec<String>,
}

impl Recipe<'_> {
    pub fn schedule(&self) -> Schedule {
        let (last_stage, note) = self.last_stage();
        let mut rounds = Vec::new();
        if self.first_stage == Stage::Mono {
            rounds.extend(self.first_monophones());
        }
        for stage in [Stage::Tri, Stage::LdaMllt] {
            if (self.first_stage..last_stage).contains(&stage) {
                rounds.extend(self.passing_stage(stage));
            }
        }
        rounds.extend(self.final_stage(last_stage));
        if self.has_alignments {
            use_given_alignments(&mut rounds[0]);
        }
        Schedule { rounds, notes: Vec::from_iter(note) }
    }

    /// The last stage that the corpus has enough frames for, and a note if that is not the one asked for.
    fn last_stage(&self) -> (Stage, Option<String>) {
        let (fallback, skipped, needed) = match self.corpus.frames() {
            ..LEAST_TRI_FRAMES if self.first_stage == Stage::Mono => (Stage::Mono, Stage::Tri, LEAST_TRI_FRAMES),
            ..LEAST_LDA_FRAMES if self.first_stage <= Stage::Tri => (Stage::Tri, Stage::LdaMllt, LEAST_LDA_FRAMES),
            _ => return (self.options.until, None),
        };
        if self.options.until < skipped {
            return (self.options.until, None);
        }
        let note = format!(
            "skipped {} and what follows: it needs {:.0} s of audio, and the corpus has {:.1} s",
            skipped.name(),
            needed as f64 * self.frame_shift,
            self.corpus.frames() as f64 * self.frame_shift,
        );
        (fallback, Some(note))
    }

    /// The most Gaussians that the corpus supports.
    pub fn gaussians(&self) -> usize {
        ModelSize::for_frames(self.corpus.frames()).gaussians
    }

    /// The size of the model that is kept.
    fn size(&self) -> ModelSize {
        ModelSize::for_frames(self.corpus.frames()).with_options(self.options)
    }

    fn budget(&self, gaussians: usize) -> Budget {
        let gaussians_per_pdf = if self.options.gaussians.is_some() { usize::MAX } else { DEFAULT_GAUSSIANS_PER_PDF };
        Budget { gaussians, gaussians_per_pdf, frames_per_gaussian: FRAMES_PER_GAUSSIAN }
    }

    fn align(&self) -> Step {
        Step::Align { method: self.options.method, beam: BEAM }
    }

    /// From a flat start to monophones of a few Gaussians, on a growing subset. These rounds are always Baum-Welch:
    /// early hard decisions leave a bias in the boundaries that later stages inherit.
    fn first_monophones(&self) -> Vec<Round> {
        let CorpusSize { in_short_segments: short, in_long_segments: long } = self.corpus;
        let first_frames = MONO_FRAMES_PER_PDF * self.initial_pdfs;
        let mut flat_start = vec![
            Step::Select(Selection::Short(first_frames)),
            Step::AlignEqually,
            Step::GroupFrames(self.budget(self.initial_pdfs)),
            Step::InitialiseMixtures,
        ];
        if long > short && short < LEAST_FLAT_START_FRAMES {
            flat_start.insert(0, Step::Bootstrap);
        }
        let mut rounds = vec![Round { stage: Stage::Mono, steps: flat_start }];
        for index in 0..MONO_ROUNDS {
            let progress = index as f64 / (MONO_ROUNDS - 1) as f64;
            let frames = first_frames as f64 * MONO_FRAME_GROWTH.powf(progress);
            // From 0 after a third of the rounds, to 1 at the last.
            let mixing_progress = (1.5 * progress - 0.5).max(0.0);
            let gaussians = self.initial_pdfs as f64 * MONO_GAUSSIANS_PER_PDF.powf(mixing_progress);
            let steps = vec![
                Step::Select(Selection::Short(frames as usize)),
                Step::Align { method: Method::BaumWelch, beam: MONO_BEAM },
                Step::UpdateTransitions,
                Step::GroupFrames(self.budget(self.size().gaussians.min(gaussians as usize))),
                Step::TrainMixtures(TOP_UP),
            ];
            rounds.push(Round { stage: Stage::Mono, steps });
        }
        rounds
    }

    /// The steps that label a stage's share of the corpus.
    fn first_labels(&self, selection: Selection) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.corpus.in_long_segments > 0 || selection == Selection::All {
            steps.push(Step::Resegment);
        }
        steps.extend([Step::Select(selection), self.align()]);
        // This is the first alignment of the whole corpus, and nothing that was trained before it is kept.
        if selection == Selection::All {
            steps.push(Step::CheckTranscripts { beam: BEAM });
        }
        steps
    }

    /// The round that, after some `steps` which label the frames, gives a stage its transforms and its tree.
    fn opening_round(&self, stage: Stage, mut steps: Vec<Step>, size: ModelSize) -> Round {
        let tree = Step::BuildTree { max_leaves: size.leaves };
        let group = Step::GroupFrames(self.budget(size.gaussians));
        match stage {
            Stage::Mono => steps.extend([Step::UpdateTransitions, group]),
            Stage::Tri => steps.extend([tree, Step::UpdateTransitions, group]),
            Stage::LdaMllt | Stage::Sat => {
                let fmllr = Step::EstimateFmllr { max_frames: FIRST_FMLLR_FRAMES };
                let transform = if stage == Stage::Sat { fmllr } else { Step::EstimateLda };
                steps.extend([
                    transform,
                    tree,
                    Step::UpdateTransitions,
                    Step::UpdateLexicon,
                    group,
                    Step::EstimateMllt,
                ]);
            }
        }
        // Classes start from the transform that they would all share, so trees and mixtures grow in nearly their spaces.
        let is_semi_tied = matches!(self.options.covariance, Covariance::SemiTied(_));
        if is_semi_tied && stage < Stage::LdaMllt && stage == self.last_stage().0 {
            steps.push(Step::EstimateMllt);
        }
        steps.push(Step::TrainMixtures(GROW));
        Round { stage, steps }
    }

    /// A stage that only aligns for the next: part of the corpus, and a reduced model for that part.
    fn passing_stage(&self, stage: Stage) -> Vec<Round> {
        let frames = self.corpus.frames().min(if stage == Stage::Tri { TRI_FRAMES } else { LDA_MLLT_FRAMES });
        let selection = Selection::Random(frames);
        let size = ModelSize::for_frames(frames).reduced().at_most(self.size());
        let mut rounds = vec![self.opening_round(stage, self.first_labels(selection), size)];
        // LDA's classes should come from an alignment by triphones that were themselves aligned as triphones.
        if stage == Stage::Tri {
            let steps = vec![
                Step::Select(selection),
                self.align(),
                Step::UpdateTransitions,
                Step::GroupFrames(self.budget(size.gaussians)),
                Step::TrainMixtures(MixUp { final_passes: 1, ..TOP_UP }),
            ];
            rounds.push(Round { stage, steps });
        }
        rounds
    }

    /// The stage whose model is kept, on the whole corpus.
    fn final_stage(&self, stage: Stage) -> Vec<Round> {
        let size = self.size();
        let budget = self.budget(size.gaussians);
        let fmllr = Step::EstimateFmllr { max_frames: FMLLR_FRAMES };
        let group = Step::GroupFrames(budget);
        let top_up = Step::TrainMixtures(MixUp { final_passes: FINAL_PASSES, ..TOP_UP });
        let realign = [Step::Select(Selection::All), self.align()];
        let realigned = |steps: Vec<Step>| Round { stage, steps: [&realign[..], &steps].concat() };

        // The first tree is built again once the features have settled, so its mixtures can be small.
        let first_size = ModelSize { gaussians: size.gaussians * 2 / 5, ..size };
        let mut rounds = Vec::new();
        let mut labels = self.first_labels(Selection::All);
        if self.options.augment > 0 {
            labels.extend([&[Step::AddCopies], &realign[..]].concat());
            // The projection is fitted again, to the copies too, before any speaker has a transform.
            if stage == Stage::Sat {
                rounds.push(self.opening_round(Stage::LdaMllt, labels, first_size));
                labels = realign.into();
            }
        }
        rounds.push(self.opening_round(stage, labels, first_size));

        let mut retie = Vec::new();
        if stage == Stage::Sat {
            retie.push(fmllr);
        }
        if stage > Stage::Mono {
            retie.push(Step::BuildTree { max_leaves: size.leaves });
        }
        let grow = Step::TrainMixtures(MixUp { final_passes: FINAL_PASSES, ..GROW });
        retie.extend([Step::UpdateTransitions, group, grow]);
        rounds.push(realigned(retie));

        if stage == Stage::Sat {
            rounds.push(realigned(vec![fmllr, Step::UpdateTransitions, group, top_up]));
        }

        let mut finish = vec![
            Step::UpdateTransitions,
            Step::UpdateLexicon,
            Step::GroupFrames(Budget { frames_per_gaussian: 2.0 * FRAMES_PER_GAUSSIAN, ..budget }),
            top_up,
            Step::FillGarbageModel,
        ];
        if stage == Stage::Sat {
            finish.push(Step::TrainFirstPassModel);
        }
        if self.options.covariance != Covariance::Diagonal {
            finish.push(Step::TrainCovariances);
        }
        rounds.push(realigned(finish));
        // The richer covariances align once themselves, and are fitted to that.
        if self.options.covariance != Covariance::Diagonal {
            rounds.push(realigned(vec![Step::UpdateTransitions, group, Step::TrainCovariances]));
        }
        rounds
    }
}

/// Given alignments are of whole utterances, and say nothing of words.
fn use_given_alignments(round: &mut Round) {
    round.steps.retain(|step| !matches!(step, Step::Resegment | Step::UpdateLexicon));
    for step in &mut round.steps {
        if matches!(step, Step::Align { .. }) {
            *step = Step::ReadAlignments;
        }
    }
}
