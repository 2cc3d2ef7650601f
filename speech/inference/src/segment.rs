//! The segments that are searched one by one: utterances, and parts of long ones.

use crate::Result;
use rayon::prelude::*;
use std::ops::Range;

/// An utterance, or part of a long one.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub utterance: usize,
    pub frames: Range<usize>,
    /// Its share of the transcript, if there is one.
    pub words: Range<usize>,
    /// 0 is the speaker whom the caller named. Others are voices that were told apart in a long utterance.
    pub voice: usize,
}

/// The indices of each voice's segments.
pub(crate) fn by_voice(segments: &[Segment]) -> Vec<Vec<usize>> {
    let mut voices = vec![Vec::new(); segments.iter().map(|segment| segment.voice + 1).max().unwrap_or(0)];
    for (index, segment) in segments.iter().enumerate() {
        voices[segment.voice].push(index);
    }
    voices.retain(|own| !own.is_empty());
    voices
}

/// `task`'s result for each of `indices`, with the index, computed in parallel.
pub(crate) fn map<R: Send>(indices: &[usize], task: impl Fn(usize) -> R + Sync) -> Vec<(usize, R)> {
    indices.par_iter().with_max_len(1).map(|&index| (index, task(index))).collect()
}

/// The results of all the segments, gathered by utterance. An utterance fails with the first of its segments that does.
pub(crate) fn by_utterance<R>(segments: &[Segment], mut results: Vec<(usize, Result<R>)>) -> Vec<Result<Vec<R>>> {
    results.sort_by_cached_key(|(index, _)| *index);
    let mut results = results.into_iter().map(|(_, result)| result);
    let gather = |own: &[Segment]| results.by_ref().take(own.len()).collect::<Vec<_>>().into_iter().collect();
    segments.chunk_by(|a, b| a.utterance == b.utterance).map(gather).collect()
}
