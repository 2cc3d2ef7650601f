//! Cuts long recordings into segments, with the present model.

use crate::data::Data;
use crate::error::Result;
use crate::segment::{Omission, Segment};
use crate::state::Local;
use rayon::prelude::*;
use senone_inference::align::BACKGROUND_COMPONENTS;
use senone_inference::search::StateAligner;
use senone_model::{Densities, Parts, sample_mixture};
use speech_graph::{Alignment, Stretch, TransitionId};

/// A stretch does not match its words if the background takes this share of its frames.
const MOST_UNEXPLAINED: f64 = 0.25;
const UNMATCHED: &str = "the audio does not match the transcript here";

/// The stretches of a long segment's alignment, or why they are left out.
fn cut(whole: &Segment, alignment: &Alignment) -> Vec<Result<Segment, Omission>> {
    let judge = |Stretch { frames, words }| {
        let unexplained = alignment.transitions[frames.clone()].iter().filter(|&&id| id == TransitionId::NONE).count();
        let matches = (unexplained as f64) < MOST_UNEXPLAINED * frames.len() as f64;
        if matches {
            Ok(whole.slice(frames, words))
        } else {
            Err(Omission { utterance: whole.utterance, frames, reason: UNMATCHED.into() })
        }
    };
    alignment.stretches().into_iter().map(judge).collect()
}

/// Cuts each long utterance anew, from the whole of it, since a better model may match more.
pub(crate) fn cut_long_recordings(data: &Data<'_>, model: &Parts, local: &mut Local) -> Result<()> {
    let background = sample_mixture(&model.mixtures, &model.transition_model, BACKGROUND_COMPONENTS);
    let densities = Densities { background: Some(&background), ..Densities::diagonal(&model.mixtures) };
    let aligner = StateAligner::new(model, model.scales);
    let cut_one = |whole: Segment| {
        if !whole.is_long() || data.cancellation.is_requested() {
            return vec![Ok(whole)];
        }
        let cmvn = &local.speakers[whole.speaker].cmvn;
        let frames = model.front.frames(data.statics(whole.utterance), cmvn, model.front.projection.as_ref());
        let words = model.lexicon.words(data.words(&whole));
        let alignment = aligner.with_frames(model, densities, frames, |scored| scored.align_tolerantly(&words));
        let stretches = alignment.map(|alignment| cut(&whole, &alignment)).unwrap_or_default();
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
