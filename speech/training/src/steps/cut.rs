//! Cuts long recordings into segments, with the present model.

use crate::data::Data;
use crate::error::Result;
use crate::segment::{Omission, Segment};
use crate::state::Local;
use rayon::prelude::*;
use senone_inference::search::{Background, Pass, StateAligner};
use senone_inference::segment::Segmenter;
use senone_model::{Densities, Parts};

const UNMATCHED: &str = "the audio does not match the transcript here";

/// Cuts each long utterance anew, from the whole of it, since a better model may match more.
pub(crate) fn cut_long_recordings(data: &Data<'_>, model: &Parts, local: &mut Local) -> Result<()> {
    let background = Background::new(&model.mixtures, &model.transition_model);
    let states = StateAligner::new(model, model.scales);
    let pass = Pass::new(model, &states, Densities::diagonal(&model.mixtures), &background);
    let segmenter = Segmenter { pass, strict: false, progress: data.job.progress };
    let cut_one = |whole: Segment| {
        if !whole.is_long() || data.cancellation.is_requested() {
            return vec![Ok(whole)];
        }
        let words = model.lexicon.words(data.words(&whole));
        let mut stretches = Vec::new();
        for found in segmenter.segments(&data.speech(whole.utterance), &words) {
            stretches.push(match found.is_matched && found.doubtful.is_empty() {
                true => Ok(whole.slice(found.frames, found.words)),
                false => Err(Omission { utterance: whole.utterance, frames: found.frames, reason: UNMATCHED.into() }),
            });
        }
        if stretches.iter().any(Result::is_ok) { stretches } else { vec![Ok(whole)] }
    };
    let stretches: Vec<_> = data.whole_utterances().into_par_iter().with_max_len(1).flat_map_iter(cut_one).collect();
    local.speakers.truncate(data.corpus.speakers.len());
    local.segments.clear();
    local.omissions.clear();
    for stretch in stretches {
        match stretch {
            Ok(segment) => local.segments.push(segment),
            Err(omission) => local.omissions.push(omission),
        }
    }
    data.cancellation.check()
}
