//! Labels for the first round, when there is no model: quiet stretches are pauses, and the rest is
//! shared equally among the states of the transcript.
//!
//! Sharing all frames equally would teach the first and last phones of each utterance to be silence, and
//! Viterbi training never quite unlearns that.

use crate::model::Parts;
use primitives::{MatrixView, PhoneId, WordId};
use speech_graph::{Alignment, TransitionId};

/// Whether each frame is speech, going by the first feature: the energy, or c0.
fn loud_frames(statics: MatrixView<'_, f32>) -> Vec<bool> {
    /// Shorter quiet stretches are closures; shorter loud ones are clicks.
    const LEAST_PAUSE: usize = 15;
    const LEAST_SPEECH: usize = 4;
    let mut levels: Vec<_> = statics.iter_rows().map(|frame| frame[0]).collect();
    levels.sort_by(f32::total_cmp);
    let (quiet, loud) = (levels[levels.len() / 20], levels[levels.len() - 1 - levels.len() / 20]);
    let threshold = quiet + crate::tune("vad", 0.35) as f32 * (loud - quiet);
    let mut is_loud: Vec<_> = statics.iter_rows().map(|frame| frame[0] >= threshold).collect();
    is_loud
        .chunk_by_mut(|a, b| a == b)
        .filter(|run| run[0] && run.len() < LEAST_SPEECH)
        .for_each(|run| run.fill(false));
    let runs = is_loud.chunk_by(|a, b| a == b).count();
    for run in is_loud.chunk_by_mut(|a, b| a == b).take(runs - 1).skip(1) {
        if run.len() < LEAST_PAUSE {
            run.fill(true);
        }
    }
    is_loud
}

/// Gives each frame some transition out of its state. They need not form a path, and there are no phones.
pub(super) fn labels(model: &Parts, words: &[WordId], statics: MatrixView<'_, f32>) -> Alignment {
    let hmms = &model.hmms;
    let states_of = |phone: PhoneId| {
        let states =
            (0..hmms.topology().hmm(phone).len() as u32).map(move |state| hmms.state_in_context([phone; 3], state));
        states.flat_map(|state| hmms.transitions(state).next()).map(|(transition, _)| transition)
    };
    // Stepping through the variants lets a phone that only a second pronunciation has get frames too.
    let pronunciations = words.iter().enumerate().map(|(at, &word)| {
        let variants = &model.lexicon.word(word).pronunciations;
        &variants[(at + statics.rows()) % variants.len()]
    });
    let speech: Vec<_> = pronunciations.flat_map(|way| &way.phones).flat_map(|&phone| states_of(phone)).collect();
    let pause: Vec<_> = states_of(hmms.phones().pause()).collect();
    let mut is_loud = loud_frames(statics);
    if speech.is_empty() || is_loud.iter().filter(|&&loud| loud).count() < speech.len() / 2 {
        is_loud.fill(!speech.is_empty());
    }
    let total = is_loud.iter().filter(|&&loud| loud).count();
    let (mut transitions, mut spoken) = (Vec::<TransitionId>::new(), 0);
    for run in is_loud.chunk_by(|a, b| a == b) {
        if run[0] {
            transitions.extend((spoken..spoken + run.len()).map(|frame| speech[frame * speech.len() / total]));
            spoken += run.len();
        } else {
            transitions.extend((0..run.len()).map(|frame| pause[frame * pause.len() / run.len()]));
        }
    }
    Alignment { transitions, phones: Vec::new() }
}
