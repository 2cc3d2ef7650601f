//! Running a corpus speaker by speaker, so that memory does not grow with the number of speakers.

use crate::Result;
use rayon::prelude::*;
use senone_corpus::{Corpus, FeatureStore, Skipped};
use senone_inference::{SpeakerResults, Speech};

/// A result for each utterance, or the reason why there is none. `task` gets the indices and the features of those of a
/// speaker's utterances that have any.
pub(crate) fn by_speaker<'f, T: Send>(
    corpus: &Corpus,
    features: &'f FeatureStore,
    task: impl Fn(&[usize], Vec<Speech<'f>>) -> senone_inference::Result<SpeakerResults<T>> + Sync,
) -> Result<Vec<Result<T, Skipped>>> {
    let run = |own: Vec<usize>| {
        let (mut usable, mut speech, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for index in own {
            match features.get(index) {
                Ok(found) => {
                    usable.push(index);
                    speech.push(found);
                }
                Err(reason) => results.push((index, Err(corpus.skip(index, reason)))),
            }
        }
        for (result, &index) in task(&usable, speech)?.utterances.into_iter().zip(&usable) {
            results.push((index, result.map_err(|reason| corpus.skip(index, reason))));
        }
        Ok(results)
    };
    let speakers: Vec<_> = corpus.by_speaker().into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    let mut results: Vec<_> = speakers.into_iter().flatten().collect();
    results.sort_by_cached_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
