//! Labels for the first round, when there is no model. Quiet stretches are pauses.
//!
//! In a short utterance the rest is shared equally among the states of the transcript. Sharing all frames equally
//! would teach the first and last phones of each utterance to be silence, and training never quite unlearns that.
//!
//! In a long recording equal shares are off by many words, so time is no guide. There the loudest frames are dealt
//! out among the vowels and the others among the consonants, and the first searches go by that pattern alone.

use crate::model::Parts;
use primitives::{MatrixView, PhoneId, WordId};
use speech_graph::{Alignment, TransitionId};
use std::collections::BTreeMap;

/// Whether each frame is speech, going by the first feature: the energy, or c0.
fn loud_frames(statics: MatrixView<'_, f32>) -> Vec<bool> {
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

/// Which phones of a text are vowels, by Sukhotin's algorithm: vowels and consonants tend to alternate, so the phone
/// with the most consonants beside it is a vowel, and so on while any has more consonants than vowels beside it.
fn vowels<K: Ord + Copy>(words: &[Vec<K>]) -> Vec<K> {
    let pairs = words.iter().flat_map(|word| word.windows(2)).filter(|pair| pair[0] != pair[1]);
    let (mut neighbours, mut vowels) = (BTreeMap::<(K, K), i64>::new(), Vec::new());
    pairs
        .flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])])
        .for_each(|pair| *neighbours.entry(pair).or_default() += 1);
    let mut excess = BTreeMap::<K, i64>::new();
    neighbours.iter().for_each(|((phone, _), count)| *excess.entry(*phone).or_default() += count);
    while let Some((&vowel, _)) = excess.iter().filter(|(_, excess)| **excess > 0).max_by_key(|(_, excess)| **excess) {
        excess.remove(&vowel);
        excess.iter_mut().for_each(|(&phone, excess)| *excess -= 2 * neighbours.get(&(phone, vowel)).unwrap_or(&0));
        vowels.push(vowel);
    }
    vowels
}

/// Gives each frame some transition out of its state. They need not form a path, and there are no phones.
pub(super) fn labels(model: &Parts, words: &[WordId], statics: MatrixView<'_, f32>, is_long: bool) -> Alignment {
    let hmms = &model.hmms;
    let states_of = |phone: PhoneId| {
        let states =
            (0..hmms.topology().hmm(phone).len() as u32).map(move |state| hmms.state_in_context([phone; 3], state));
        states.flat_map(|state| hmms.transitions(state).next()).map(|(transition, _)| transition)
    };
    // Stepping through the variants lets a phone that only a second pronunciation has get frames too.
    let pronunciations = words.iter().enumerate().map(|(at, &word)| {
        let variants = &model.lexicon.word(word).pronunciations;
        &variants[(at + statics.rows()) % variants.len()].phones
    });
    let speech: Vec<_> = pronunciations.clone().flatten().flat_map(|&phone| states_of(phone)).collect();
    let pause: Vec<_> = states_of(hmms.phones().pause()).collect();
    let mut is_loud = loud_frames(statics);
    if speech.is_empty() || is_loud.iter().filter(|&&loud| loud).count() < speech.len() / 2 {
        is_loud.fill(!speech.is_empty());
    }
    let mut transitions = Vec::<TransitionId>::new();
    for run in is_loud.chunk_by(|a, b| a == b) {
        transitions.extend((0..run.len()).map(|frame| pause[frame * pause.len() / run.len()]));
    }
    let mut spoken: Vec<_> = (0..is_loud.len()).filter(|&frame| is_loud[frame]).collect();
    let mut share = |frames: &[usize], states: &[TransitionId]| {
        frames
            .iter()
            .enumerate()
            .for_each(|(at, &frame)| transitions[frame] = states[at * states.len() / frames.len()]);
    };
    if is_long {
        let sound = |phone: PhoneId| hmms.pdf([phone; 3], 0);
        let vowels = vowels(
            &pronunciations.map(|phones| phones.iter().map(|&phone| sound(phone)).collect()).collect::<Vec<_>>(),
        );
        let (open, closed): (Vec<_>, Vec<_>) =
            speech.iter().partition(|&&id| vowels.contains(&sound(hmms.source(id).phone)));
        // Adding some of c1 weighs the low bands, where vowels are strong and fricatives weak.
        let loudness =
            |frame: usize| statics.row(frame).iter().zip([1.0, 0.5]).map(|(value, weight)| value * weight).sum::<f32>();
        spoken.sort_by(|&a, &b| loudness(a).total_cmp(&loudness(b)));
        let consonants = spoken.len() * closed.len() / speech.len().max(1);
        let (soft, loud) = spoken.split_at_mut(consonants);
        for (frames, states) in [(soft, closed), (loud, open)] {
            frames.sort_by_key(|&frame| crate::parallel::scramble(frame as u64));
            share(frames, &states);
        }
    } else {
        share(&spoken, &speech);
    }
    Alignment { transitions, phones: Vec::new() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn vowels_are_found_by_their_alternation() {
        let words: Vec<Vec<_>> =
            "banana tomato potato lemon melon pepino".split(' ').map(|word| word.chars().collect()).collect();
        let mut vowels = super::vowels(&words);
        vowels.sort_unstable();
        assert_eq!(vowels, ['a', 'e', 'i', 'o']);
    }
}
