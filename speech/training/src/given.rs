//! Alignments that were given to start from.

use crate::Data;
use crate::{Error, Result};
use rayon::prelude::*;
use speech_graph::{Alignment, TransitionModel};

/// Fails if the alignments are for other utterances, features or HMMs. Returns a note if only some are of use.
pub(crate) fn check(data: &Data<'_>, transition_model: &TransitionModel) -> Result<Option<String>> {
    let Some(given) = &data.given else { return Ok(None) };
    let fits = |(utterance, ids): (usize, &Option<Vec<i32>>)| {
        let (ids, rows) = (ids.as_ref()?, data.features.statics(utterance).ok()?.rows());
        Some(ids.len() == rows && Alignment::from_kaldi(ids, transition_model).is_some())
    };
    let verdicts: Vec<_> = given.par_iter().enumerate().filter_map(fits).collect();
    let mut counts = [given.len(), verdicts.len(), verdicts.iter().filter(|&&fits| fits).count()].map(|it| it as f64);
    data.job.cluster.sum(&mut counts);
    let [all, present, fitting] = counts;
    if present == 0.0 {
        Err(Error::input(&data.corpus.path, "none of its utterance ids is among the alignments; give its own"))
    } else if 2.0 * fitting < present {
        Err(Error::Options(format!(
            "only {fitting} of {present} alignments have the right number of frames and valid transition-ids; \
             start from the model and the features that made them"
        )))
    } else {
        let note = format!("{fitting} of {all} utterances had a usable alignment; the others joined in later rounds");
        Ok((fitting < all).then_some(note))
    }
}
