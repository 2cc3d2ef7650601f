//! Labels for the first round, when there is no model. Quiet stretches are pauses.
//!
//! The rest is shared equally among the states of the transcript. Sharing all frames equally
//! would teach the first and last phones of each utterance to be silence, and training never quite unlearns that.

use crate::data::Data;
use crate::error::Result;
use crate::state::Local;
use crate::subset::Subset;
use frontend::Expansion;
use primitives::{MatrixView, PhoneId, WordId};
use senone_model::Parts;
use speech_graph::{Alignment, TransitionId, TransitionModel, Word};

/// In frames. Shorter quiet stretches are the closures of stops, and shorter loud ones are clicks.
const LEAST_PAUSE: usize = 15;
const LEAST_SPEECH: usize = 4;
/// The range of levels leaves out one frame in this many at either end, which may be a dropout or a click.
const TRIMMED_ONE_IN: usize = 20;
/// Speech lies above this share of the range. It is under a half, since weak fricatives are nearer to a pause than to a vowel.
const SPEECH_THRESHOLD: f32 = 0.35;

/// Whether each row, of `frames_per_row` frames, is speech, going by the first feature: the energy, or c0.
pub(crate) fn loud_rows(statics: MatrixView<'_, f32>, frames_per_row: usize) -> Vec<bool> {
    let mut levels: Vec<_> = statics.iter_rows().map(|frame| frame[0]).collect();
    levels.sort_by(f32::total_cmp);
    let trimmed = levels.len() / TRIMMED_ONE_IN;
    let quiet = levels[trimmed];
    let loud = levels[levels.len() - 1 - trimmed];
    let threshold = quiet + SPEECH_THRESHOLD * (loud - quiet);
    let mut is_loud: Vec<_> = statics.iter_rows().map(|frame| frame[0] >= threshold).collect();
    for run in is_loud.chunk_by_mut(|a, b| a == b) {
        if run.len() < LEAST_SPEECH / frames_per_row {
            run.fill(false);
        }
    }
    let runs = is_loud.chunk_by(|a, b| a == b).count();
    let inner_runs = is_loud.chunk_by_mut(|a, b| a == b).take(runs - 1).skip(1);
    for run in inner_runs {
        if run.len() < LEAST_PAUSE / frames_per_row {
            run.fill(true);
        }
    }
    is_loud
}

/// For each state of a phone, some transition out of it.
fn states_of(transition_model: &TransitionModel, phone: PhoneId) -> impl Iterator<Item = TransitionId> {
    (0..transition_model.topology().hmm(phone).len() as u32).filter_map(move |state| {
        let tied_state = transition_model.state_in_context([phone; 3], state);
        transition_model.transitions(tied_state).next().map(|(transition, _)| transition)
    })
}

/// Gives each frame some transition out of its state. They need not form a path, and there are no phones.
fn equal_alignment(model: &Parts, words: &[WordId], statics: MatrixView<'_, f32>) -> Alignment {
    let transition_model = &model.transition_model;
    let mut speech = Vec::new();
    for (index, word) in Word::probably_said(&model.lexicon.words(words)).into_iter().enumerate() {
        // Stepping through the variants lets a phone that only a second pronunciation has get frames too.
        let variants = if word.has_readings() { &word.pronunciations[..1] } else { &word.pronunciations };
        for &phone in &variants[(index + statics.rows()) % variants.len()].phones {
            speech.extend(states_of(transition_model, phone));
        }
    }
    let pause: Vec<_> = states_of(transition_model, transition_model.phones().pause()).collect();

    let mut is_loud = loud_rows(statics, 1);
    if speech.is_empty() {
        is_loud.fill(false);
    } else if is_loud.iter().filter(|&&loud| loud).count() < speech.len() / 2 {
        // Most states would get no frame, so loudness has not found the speech.
        is_loud.fill(true);
    }
    let mut transitions = Vec::new();
    for run in is_loud.chunk_by(|a, b| a == b) {
        transitions.extend((0..run.len()).map(|frame| pause[frame * pause.len() / run.len()]));
    }
    let spoken: Vec<_> = (0..is_loud.len()).filter(|&frame| is_loud[frame]).collect();
    for (index, &frame) in spoken.iter().enumerate() {
        transitions[frame] = speech[index * speech.len() / spoken.len()];
    }
    Alignment { transitions, phones: Vec::new() }
}

pub(crate) fn align_equally(data: &Data<'_>, model: &Parts, local: &Local, subset: &mut Subset) -> Result<()> {
    subset.label(data, |subset, index| {
        let segment = &subset.segments[index];
        let statics = local.expanded(data, segment, Expansion::None);
        Ok(equal_alignment(model, data.words(segment), statics.view()).into())
    })
}
