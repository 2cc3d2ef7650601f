//! Accounts for a finished run: what became of every utterance, and what in the model is poorly estimated.

use crate::data::Data;
use crate::error::Error;
use crate::report::{LeftOut, RoundReport, examples};
use crate::segment::{Omission, Segment};
use gmm::DiagGmm;
use senone_corpus::Skipped;
use senone_model::Parts;
use std::collections::BTreeSet;

/// Speech has next to no variances at the floor. Above this share of them, the user should look at the audio.
const NOTABLE_FLOORED_SHARE: f64 = 0.01;
/// The inputs that an error lists.
const EXAMPLES: usize = 5;

/// What became of the corpus, over all processes.
pub(crate) struct Account {
    pub utterances: usize,
    pub speakers: usize,
    pub skipped: Vec<Skipped>,
    pub left_out: Vec<LeftOut>,
}

/// `omissions` in the order of time, with neighbours that have the same reason joined.
fn joined(mut omissions: Vec<Omission>) -> Vec<Omission> {
    omissions.sort_by_key(|omission| (omission.utterance, omission.frames.start));
    omissions.dedup_by(|next, last| {
        let joins = next.utterance == last.utterance && next.frames.start == last.frames.end;
        let joins = joins && next.reason == last.reason;
        if joins {
            last.frames.end = next.frames.end;
        }
        joins
    });
    omissions
}

impl Account {
    /// `trained` and `omissions` together cover the utterances that have features.
    pub fn new(data: &Data<'_>, model: &Parts, trained: &[&Segment], omissions: Vec<Omission>) -> Self {
        let corpus = data.corpus;
        let cluster = data.job.cluster;
        let used: BTreeSet<_> = trained.iter().map(|segment| segment.utterance).collect();
        let speakers: BTreeSet<_> = trained.iter().map(|segment| segment.speaker).collect();

        let mut skipped = corpus.skipped.clone();
        for utterance in 0..corpus.utterances.len() {
            if let Err(reason) = data.features.statics(utterance) {
                skipped.push(corpus.skip(utterance, reason));
            }
        }
        let mut left_out = Vec::new();
        for own in joined(omissions).chunk_by(|a, b| a.utterance == b.utterance) {
            let utterance = own[0].utterance;
            for omission in own {
                let Skipped { id, file, reason } = corpus.skip(utterance, &omission.reason);
                let seconds = data.speech(utterance).seconds_of(&omission.frames, &model.front);
                left_out.push(LeftOut { id, file, start: seconds.start, end: seconds.end, reason });
            }
            if !used.contains(&utterance) {
                let longest = own.iter().max_by_key(|omission| omission.frames.len()).unwrap_or(&own[0]);
                skipped.push(corpus.skip(utterance, &longest.reason));
            }
        }

        let mut skipped = cluster.share(skipped).concat();
        skipped.sort();
        let mut left_out = cluster.share(left_out).concat();
        left_out.sort_by(|a, b| a.id.cmp(&b.id));
        Self { utterances: cluster.total(used.len()), speakers: cluster.total(speakers.len()), skipped, left_out }
    }

    /// The error for a corpus of which nothing was used.
    pub fn nothing_to_train_on(&self, data: &Data<'_>) -> Error {
        let line = |it: &Skipped| format!("\n  {} ({}): {}", it.id, it.file, it.reason);
        let lines: String = self.skipped.iter().take(EXAMPLES).map(line).collect();
        let count = self.skipped.len();
        Error::input(
            &data.corpus.path,
            format!("nothing to train on: all {count} inputs were left out, such as{lines}"),
        )
    }
}

/// A note if the last update floored many variances.
pub(crate) fn floored_note(model: &Parts, last_round: &RoundReport) -> Option<String> {
    let variances = model.mixtures.iter().map(DiagGmm::len).sum::<usize>() * model.front.dim();
    let share = last_round.floored_variances as f64 / variances as f64;
    (share > NOTABLE_FLOORED_SHARE).then(|| {
        format!(
            "{:.0}% of the variances were raised to the floor, so many frames are nearly the same; check for audio \
             that is constant or repeated",
            100.0 * share
        )
    })
}

/// A note if some phones of speech have no frame in any of their pdfs.
pub(crate) fn unheard_phones_note(model: &Parts, occupancies: &[f64]) -> Option<String> {
    let phones = model.transition_model.phones();
    let speech_states = || model.transition_model.states().iter().filter(|state| !phones.is_silence(state.phone));
    let mut unheard: BTreeSet<_> = speech_states().map(|state| phones.base(state.phone)).collect();
    for state in speech_states().filter(|state| occupancies[state.pdf.index()] > 0.0) {
        unheard.remove(phones.base(state.phone));
    }
    let unheard = Vec::from_iter(unheard);
    (!unheard.is_empty())
        .then(|| format!("{} of the phones never occurred, and are untrained: {}", unheard.len(), examples(&unheard)))
}

/// A note if `trained`, over all processes, lacks some of the words of its utterances.
pub(crate) fn unused_words_note(data: &Data<'_>, trained: &[&Segment]) -> Option<String> {
    let by_utterance = trained.chunk_by(|a, b| a.utterance == b.utterance);
    let written = data.job.cluster.total(by_utterance.map(|own| data.transcripts[own[0].utterance].len()).sum());
    let used = data.job.cluster.total(trained.iter().map(|segment| segment.words.len()).sum());
    (used < written).then(|| {
        format!(
            "{} of the {written} words were not found in the audio, or lie in parts that were left out",
            written - used
        )
    })
}

/// A note if some speakers have no transform.
pub(crate) fn unadapted_note(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| {
        format!(
            "skipped fMLLR for {} of the speakers, whose speech defines no transform: {}",
            names.len(),
            examples(names)
        )
    })
}
