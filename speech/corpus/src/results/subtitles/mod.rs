//! A recording's alignments as subtitles: its own cues with new times, or else cues that are made from its text.

mod compose;
mod timing;

use super::Done;
use crate::Recording;
use crate::cues::Cues;
use io_formats::subtitles::{Cue, Subtitles};
use senone_inference::AlignedWord;

fn retimed(cues: &Cues, done: &Done<'_>) -> Subtitles {
    let words = &done.aligned.words;
    let words_before = |offset: usize| words.partition_point(|word| word.span.bytes.start < offset);
    let own: Vec<&[AlignedWord]> =
        cues.ranges.iter().map(|it| &words[words_before(it.start)..words_before(it.end)]).collect();
    let mut subtitles = cues.subtitles.clone();
    timing::place(&mut subtitles.cues, &own, done.aligned.start..done.aligned.end);
    subtitles
}

fn composed(utterances: &[Done<'_>]) -> Subtitles {
    let has_several_speakers = utterances.iter().any(|done| done.utterance.tier != utterances[0].utterance.tier);
    let mut all = Vec::new();
    for Done { utterance, aligned } in utterances {
        let voice = if has_several_speakers { utterance.tier.as_str() } else { "" };
        let drafts = compose::divide(&utterance.text, &aligned.words);
        let mut cues: Vec<_> = drafts.iter().map(|draft| Cue::new(0.0, 0.0, voice, &draft.lines)).collect();
        let words: Vec<_> = drafts.iter().map(|draft| draft.words).collect();
        timing::place(&mut cues, &words, aligned.start..aligned.end);
        all.extend(cues);
    }
    all.sort_by(|a, b| a.start.total_cmp(&b.start));
    Subtitles { cues: all, ..Subtitles::default() }
}

/// The subtitles of a recording that lasts `duration` seconds.
pub(super) fn subtitles(recording: &Recording, duration: f64, utterances: &[Done<'_>]) -> Subtitles {
    let mut subtitles = match (&recording.cues, utterances) {
        (Some(cues), [whole]) => retimed(cues, whole),
        _ => composed(utterances),
    };
    timing::linger(&mut subtitles.cues, duration);
    subtitles
}
