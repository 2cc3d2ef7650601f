//! Cuts utterances into segments with the present model, and makes each voice of a long recording a speaker.

use crate::data::Data;
use crate::error::Result;
use crate::segment::{NOT_SPEECH, Omission, Segment};
use crate::state::Local;
use rayon::prelude::*;
use senone_inference::search::{Background, Pass, StateAligner};
use senone_inference::segment::{self as segmenter, Segmenter};
use senone_model::{Densities, Parts};

const UNMATCHED: &str = "the audio does not match the transcript here";

fn is_usable(found: &segmenter::Segment) -> bool {
    found.is_matched && found.doubtful.is_empty()
}

/// Whether to take what the segmenter has `found` in `whole`. A short utterance may lose audio, but no word: the
/// check of the transcripts judges it whole, and would be misled by a part that was picked for matching.
fn is_accepted(whole: &Segment, found: &[segmenter::Segment]) -> bool {
    whole.is_long() || found.iter().all(|segment| is_usable(segment) != segment.words.is_empty())
}

/// Adds the segments and the omissions of one utterance to `local`.
fn add_utterance(data: &Data<'_>, model: &Parts, local: &mut Local, whole: &Segment, found: &[segmenter::Segment]) {
    let utterance = whole.utterance;
    let mut segments = Vec::new();
    for it in found.iter().filter(|it| !it.frames.is_empty()) {
        if is_usable(it) {
            let mut segment = Segment { parts: Vec::new(), words: it.words.clone(), ..*whole };
            segment.add_speech(it.frames.clone(), &it.non_speech, &mut local.omissions);
            if !segment.parts.is_empty() {
                segments.push((it.voice, segment));
            }
        } else {
            let reason = if 2 * it.speech_frames() < it.frames.len() { NOT_SPEECH } else { UNMATCHED };
            local.omissions.push(Omission { utterance, frames: it.frames.clone(), reason: reason.into() });
        }
    }
    // Voice 0 is the speaker whom the corpus names.
    for voice in 1..=found.iter().map(|it| it.voice).max().unwrap_or(0) {
        let name = format!("{} (voice {voice})", data.corpus.utterances[utterance].id);
        let own = segments.iter_mut().filter(|(own, _)| *own == voice).map(|(_, segment)| segment);
        local.add_speaker(data, &model.front, name, own);
    }
    local.segments.extend(segments.into_iter().map(|(_, segment)| segment));
}

/// Cuts each utterance anew, from the whole of it, since a better model may match more. The segmenter returns an
/// ordinary utterance at once. No speaker may have a transform yet.
pub(crate) fn resegment(data: &Data<'_>, model: &Parts, local: &mut Local) -> Result<()> {
    let background = Background::new(model.first_pass_mixtures(), &model.transition_model);
    let states = StateAligner::new(model, model.scales);
    let pass = Pass::new(model, &states, Densities::diagonal(model.first_pass_mixtures()), &background);
    let segmenter = Segmenter { pass, strict: false, progress: data.job.progress };
    let cut = |whole: &Segment| {
        if data.cancellation.is_requested() {
            return None;
        }
        let found = segmenter.segments(&data.speech(whole.utterance), &model.lexicon.words(data.words(whole)));
        is_accepted(whole, &found).then_some(found)
    };
    let (wholes, mut omissions) = data.whole_utterances();
    let cuts: Vec<_> = wholes.par_iter().with_max_len(1).map(cut).collect();
    data.cancellation.check()?;

    let mut is_cut = vec![false; data.corpus.utterances.len()];
    local.speakers.truncate(data.corpus.speakers.len());
    local.segments.clear();
    local.omissions.clear();
    for (whole, found) in wholes.into_iter().zip(cuts) {
        is_cut[whole.utterance] = found.is_some();
        match found {
            Some(found) => add_utterance(data, model, local, &whole, &found),
            None => local.segments.push(whole),
        }
    }
    omissions.retain(|omission| !is_cut[omission.utterance]);
    local.omissions.append(&mut omissions);
    Ok(())
}
