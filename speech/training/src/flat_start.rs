//! Labels for the first round, when there is no model. Quiet stretches are pauses.
//!
//! The rest is shared equally among the states of the transcript. Sharing all frames equally
//! would teach the first and last phones of each utterance to be silence, and training never quite unlearns that.

use primitives::{MatrixView, PhoneId, WordId};
use senone_model::Parts;
use speech_graph::{Alignment, TransitionId};

/// Whether each row, of `step` frames, is speech, going by the first feature: the energy, or c0.
pub(crate) fn loud_rows(statics: MatrixView<'_, f32>, step: usize) -> Vec<bool> {
    /// Shorter quiet stretches are closures; shorter loud ones are clicks.
    const LEAST_PAUSE: usize = 15;
    const LEAST_SPEECH: usize = 4;
    let mut levels: Vec<_> = statics.iter_rows().map(|frame| frame[0]).collect();
    levels.sort_by(f32::total_cmp);
    let (quiet, loud) = (levels[levels.len() / 20], levels[levels.len() - 1 - levels.len() / 20]);
    let threshold = quiet + 0.35 * (loud - quiet);
    let mut is_loud: Vec<_> = statics.iter_rows().map(|frame| frame[0] >= threshold).collect();
    is_loud
        .chunk_by_mut(|a, b| a == b)
        .filter(|run| run[0] && run.len() < LEAST_SPEECH / step)
        .for_each(|run| run.fill(false));
    let runs = is_loud.chunk_by(|a, b| a == b).count();
    for run in is_loud.chunk_by_mut(|a, b| a == b).take(runs - 1).skip(1) {
        if run.len() < LEAST_PAUSE / step {
            run.fill(true);
        }
    }
    is_loud
}

/// Gives each frame some transition out of its state. They need not form a path, and there are no phones.
pub(crate) fn labels(model: &Parts, words: &[WordId], statics: MatrixView<'_, f32>) -> Alignment {
    let transition_model = &model.transition_model;
    let states_of = |phone: PhoneId| {
        let states = (0..transition_model.topology().hmm(phone).len() as u32)
            .map(move |state| transition_model.state_in_context([phone; 3], state));
        states.flat_map(|state| transition_model.transitions(state).next()).map(|(transition, _)| transition)
    };
    // Stepping through the variants lets a phone that only a second pronunciation has get frames too.
    let pronunciations = words.iter().enumerate().map(|(at, &word)| {
        let variants = &model.lexicon.word(word).pronunciations;
        &variants[(at + statics.rows()) % variants.len()].phones
    });
    let speech: Vec<_> = pronunciations.flatten().flat_map(|&phone| states_of(phone)).collect();
    let pause: Vec<_> = states_of(transition_model.phones().pause()).collect();
    let mut is_loud = loud_rows(statics, 1);
    if speech.is_empty() || is_loud.iter().filter(|&&loud| loud).count() < speech.len() / 2 {
        is_loud.fill(!speech.is_empty());
    }
    let mut transitions = Vec::<TransitionId>::new();
    for run in is_loud.chunk_by(|a, b| a == b) {
        transitions.extend((0..run.len()).map(|frame| pause[frame * pause.len() / run.len()]));
    }
    let spoken: Vec<_> = (0..is_loud.len()).filter(|&frame| is_loud[frame]).collect();
    spoken.iter().enumerate().for_each(|(at, &frame)| transitions[frame] = speech[at * speech.len() / spoken.len()]);
    Alignment { transitions, phones: Vec::new() }
}
