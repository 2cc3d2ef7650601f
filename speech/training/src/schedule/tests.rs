//! The schedule against the manual's tables, and against what each step needs of those before it.

use super::*;
use crate::options::Classes;

const MINUTE: usize = 6_000;
const STAGES: [Stage; 4] = [Stage::Mono, Stage::Tri, Stage::LdaMllt, Stage::Sat];

fn recipe(options: &Options, frames: usize) -> Recipe<'_> {
    Recipe {
        options,
        corpus: CorpusSize { in_short_segments: frames, in_long_segments: 0 },
        first_stage: Stage::Mono,
        has_alignments: false,
        initial_pdfs: 127,
        frame_shift: 0.01,
    }
}

fn steps(rounds: &[Round]) -> impl DoubleEndedIterator<Item = Step> {
    rounds.iter().flat_map(|round| round.steps.iter().copied())
}

/// The largest tree and the largest budget that any step has.
fn largest(rounds: &[Round]) -> ModelSize {
    let mut size = ModelSize { leaves: 0, gaussians: 0 };
    for step in steps(rounds) {
        match step {
            Step::BuildTree { max_leaves } => size.leaves = size.leaves.max(max_leaves),
            Step::GroupFrames(budget) => size.gaussians = size.gaussians.max(budget.gaussians),
            _ => {}
        }
    }
    size
}

#[test]
fn sizes_are_those_worked_out_from_the_manual() {
    let options = Options::default();
    let cases = [
        (7, 400, 1_200),
        (60, 3_200, 10_285),
        (20 * 60, 8_686, 67_860),
        (100 * 60, 10_000, 116_039),
        (60_000, 10_000, 200_000),
    ];
    for (minutes, leaves, gaussians) in cases {
        let size = largest(&recipe(&options, minutes * MINUTE).schedule().rounds);
        assert!(size.leaves.abs_diff(leaves) <= 1 && size.gaussians == gaussians, "{minutes} min: {size:?}");
    }
    let options = Options { leaves: Some(300), gaussians: Some(900), ..Options::default() };
    assert_eq!(largest(&recipe(&options, 600 * MINUTE).schedule().rounds), ModelSize { leaves: 300, gaussians: 900 });
}

#[test]
fn only_the_last_stage_grows_with_the_corpus() {
    let options = Options::default();
    let earlier_work = |frames| {
        let rounds = recipe(&options, frames).schedule().rounds;
        rounds.iter().filter(|round| round.stage != Stage::Sat).map(|round| round.work(frames)).sum::<u64>()
    };
    assert_eq!(earlier_work(100 * MINUTE), earlier_work(60_000 * MINUTE));
}

#[test]
fn a_small_corpus_stops_early_and_says_so() {
    let options = Options::default();
    for (frames, stage) in [(999, Stage::Mono), (1_000, Stage::Tri), (5_999, Stage::Tri), (6_000, Stage::Sat)] {
        let Schedule { rounds, notes } = recipe(&options, frames).schedule();
        assert_eq!(rounds[rounds.len() - 1].stage, stage);
        assert_eq!(notes.is_empty(), stage == Stage::Sat);
    }
    let mono = Options { until: Stage::Mono, ..Options::default() };
    assert!(recipe(&mono, 500).schedule().notes.is_empty());
}

/// Plays a schedule through, keeping only what is valid at each step.
fn check_order(recipe: &Recipe<'_>) {
    let rounds = recipe.schedule().rounds;
    let mut mixtures_fit = recipe.first_stage > Stage::Mono;
    for round in &rounds {
        let [mut selected, mut labelled, mut has_words, mut grouped] = [false; 4];
        for step in &round.steps {
            let needs = match step {
                Step::Bootstrap => !selected,
                Step::Resegment => !selected && mixtures_fit,
                Step::Select(_) | Step::AddCopies => true,
                Step::AlignEqually | Step::ReadAlignments => selected,
                Step::Align { .. } => selected && mixtures_fit,
                Step::CheckTranscripts { .. } => {
                    labelled && mixtures_fit && round.steps.contains(&Step::Select(Selection::All))
                }
                Step::EstimateFmllr { .. } => labelled && mixtures_fit,
                Step::EstimateLda | Step::BuildTree { .. } | Step::UpdateTransitions | Step::GroupFrames(_) => labelled,
                Step::UpdateLexicon => has_words,
                Step::InitialiseMixtures => grouped,
                Step::EstimateMllt
                | Step::TrainMixtures(_)
                | Step::FillGarbageModel
                | Step::TrainFirstPassModel
                | Step::AdaptFirstPassModel
                | Step::AdaptMixtures
                | Step::TrainCovariances => grouped && mixtures_fit,
            };
            assert!(needs, "{step:?} comes too soon or too late in {round:?}");
            match step {
                Step::Select(_) => [selected, labelled, has_words, grouped] = [true, false, false, false],
                Step::AddCopies => [selected, labelled, has_words, grouped] = [false; 4],
                Step::AlignEqually | Step::ReadAlignments => labelled = true,
                Step::Align { .. } => [labelled, has_words] = [true; 2],
                Step::EstimateLda => [mixtures_fit, grouped] = [false; 2],
                Step::EstimateFmllr { .. } | Step::TrainCovariances => grouped = false,
                Step::BuildTree { .. } => [mixtures_fit, grouped] = [true, false],
                Step::GroupFrames(_) => grouped = true,
                Step::InitialiseMixtures => mixtures_fit = true,
                _ => {}
            }
        }
        assert!(mixtures_fit, "a checkpoint after {round:?} would be of no use");
    }
    assert!(rounds.is_sorted_by_key(|round| round.stage));
    let last = &rounds[rounds.len() - 1];
    assert!(last.steps.contains(&Step::Select(Selection::All)));
    let has = |wanted: Step| steps(&rounds).any(|step| step == wanted);
    let adapts = steps(&rounds).any(|step| matches!(step, Step::EstimateFmllr { .. }));
    assert_eq!([adapts, has(Step::TrainFirstPassModel)], [last.stage == Stage::Sat; 2]);
    assert_eq!(has(Step::EstimateLda), last.stage >= Stage::LdaMllt);
    let mut after_adapting = steps(&rounds).skip_while(|step| !matches!(step, Step::EstimateFmllr { .. }));
    assert!(!after_adapting.any(|step| step == Step::Resegment));
    // A cut starts again from whole utterances, and would bring back what the check has left out.
    let is_cut_or_check = |step: &Step| matches!(step, Step::Resegment | Step::CheckTranscripts { .. });
    assert!(matches!(steps(&rounds).rfind(is_cut_or_check), Some(Step::CheckTranscripts { .. })));
    // A copy knows its original by its place among all the segments.
    let mut after_copying = steps(&rounds).skip_while(|&step| step != Step::AddCopies);
    assert_eq!(after_copying.next().is_some(), recipe.options.augment > 0);
    let moves_segments = |step| is_cut_or_check(&step) || matches!(step, Step::Select(some) if some != Selection::All);
    assert!(!after_copying.any(moves_segments));
    assert_eq!(has(Step::ReadAlignments), recipe.has_alignments);
    assert_eq!(has(Step::TrainCovariances), recipe.options.covariance != Covariance::Diagonal);
}

#[test]
fn every_step_has_what_it_needs_in_every_schedule() {
    let starts = [(Stage::Mono, false), (Stage::Tri, false), (Stage::Tri, true), (Stage::LdaMllt, true)];
    for until in STAGES {
        for (covariance, augment) in
            [(Covariance::Diagonal, 0), (Covariance::SemiTied(Classes::ByPhone), 0), (Covariance::Diagonal, 2)]
        {
            let options = Options { until, covariance, augment, ..Options::default() };
            for (first_stage, has_alignments) in starts.into_iter().filter(|start| start.0 <= until) {
                for [short, long] in [[300, 0], [3_000, 0], [0, 5_000], [0, 60 * MINUTE], [600 * MINUTE, MINUTE]] {
                    let corpus = CorpusSize { in_short_segments: short, in_long_segments: long };
                    check_order(&Recipe { corpus, first_stage, has_alignments, ..recipe(&options, 0) });
                }
            }
        }
    }
}
