//! Alignments that were given to start from.

use crate::data::Data;
use crate::error::{Error, Result};
use crate::subset::Subset;
use rayon::prelude::*;
use speech_graph::{Alignment, TransitionModel};

enum Unusable {
    Missing,
    Misfit,
}

fn alignment(data: &Data<'_>, transition_model: &TransitionModel, utterance: usize) -> Result<Alignment, Unusable> {
    let ids = data.given_alignments.as_ref().and_then(|all| all[utterance].as_ref()).ok_or(Unusable::Missing)?;
    let statics = data.features.statics(utterance).map_err(|_| Unusable::Missing)?;
    if ids.len() != statics.rows() {
        return Err(Unusable::Misfit);
    }
    Alignment::from_kaldi(ids, transition_model).ok_or(Unusable::Misfit)
}

/// Fails if the alignments are for other utterances, features or HMMs. Returns a note if only some are of use.
pub(crate) fn check(data: &Data<'_>, transition_model: &TransitionModel) -> Result<Option<String>> {
    let Some(given) = &data.given_alignments else { return Ok(None) };
    let fits = |utterance| match alignment(data, transition_model, utterance) {
        Ok(_) => Some(true),
        Err(Unusable::Misfit) => Some(false),
        Err(Unusable::Missing) => None,
    };
    let verdicts: Vec<_> = (0..given.len()).into_par_iter().filter_map(fits).collect();
    let all = data.job.cluster.total(given.len());
    let present = data.job.cluster.total(verdicts.len());
    let fitting = data.job.cluster.total(verdicts.iter().filter(|&&fits| fits).count());
    if present == 0 {
        Err(Error::input(&data.corpus.path, "none of its utterance ids is among the alignments; give its own"))
    } else if 2 * fitting < present {
        Err(Error::Options(format!(
            "only {fitting} of {present} alignments have the right number of frames and valid transition-ids; \
             start from the model and the features that made them"
        )))
    } else {
        let note = format!("{fitting} of {all} utterances had a usable alignment; the others joined in later rounds");
        Ok((fitting < all).then_some(note))
    }
}

/// Labels a subset with its share of the given alignments.
pub(crate) fn read(data: &Data<'_>, transition_model: &TransitionModel, subset: &mut Subset) -> Result<()> {
    subset.label(data, |subset, index| {
        let segment = &subset.segments[index];
        match alignment(data, transition_model, segment.utterance) {
            Ok(alignment) if alignment.transitions.len() == segment.num_frames() => Ok(alignment.into()),
            Ok(_) => Err("its alignment covers non-speech that is left out".into()),
            Err(Unusable::Missing) => Err("there is no alignment for it".into()),
            Err(Unusable::Misfit) => Err("its alignment does not fit the model or its features".into()),
        }
    })
}
