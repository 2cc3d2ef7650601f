//! The pieces of the corpus that training aligns: utterances, or parts of long ones.

use crate::Data;
use primitives::hash::{fraction, scramble};
use senone_corpus::Skipped;
use senone_inference::search::LONG;
use serde::{Deserialize, Serialize};
use speech_graph::{Alignment, Stretch, TransitionId};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub utterance: usize,
    pub frames: Range<usize>,
    pub words: Range<usize>,
    /// The same number for the utterance however the corpus is divided, for sampling.
    seed: u64,
}

impl Segment {
    /// Long ones are cut at pauses, so that they can be sampled and shared among threads.
    pub fn is_long(&self) -> bool {
        self.frames.len() > LONG
    }

    /// A number from 0 up to 1 for each `purpose`, the same in every run.
    pub fn chance(&self, purpose: u64) -> f64 {
        fraction(self.seed.wrapping_add(((self.frames.start as u64) << 32) + purpose))
    }
}

/// A segment for each utterance that has features, and a reason for each that has none.
pub(crate) fn whole_utterances(data: &Data<'_>) -> (Vec<Segment>, Vec<Skipped>) {
    let (mut segments, mut skipped) = (Vec::new(), Vec::new());
    for (utterance, words) in data.words.iter().enumerate() {
        let seed = scramble(crc32fast::hash(data.corpus.utterances[utterance].id.as_bytes()).into());
        match data.features.statics(utterance) {
            Ok(statics) => segments.push(Segment { utterance, frames: 0..statics.rows(), words: 0..words.len(), seed }),
            Err(reason) => skipped.push(data.corpus.skip(utterance, reason)),
        }
    }
    (segments, skipped)
}

/// The size of the whole corpus, over all processes.
pub(crate) struct CorpusSize {
    pub frames: usize,
    pub has_long: bool,
    /// Whether there is too little in short utterances to start from.
    pub needs_first_cut: bool,
}

impl CorpusSize {
    pub fn take(data: &Data<'_>, segments: &[Segment]) -> Self {
        let mut frames = [0.0; 2];
        segments.iter().for_each(|segment| frames[usize::from(segment.is_long())] += segment.frames.len() as f64);
        data.job.cluster.sum(&mut frames);
        let [short, long] = frames.map(|frames| frames as usize);
        Self { frames: short + long, has_long: long > 0, needs_first_cut: long > short && short < 20_000 }
    }
}

/// Segments with at least `frames` in all, over all processes. A larger sample contains a smaller one.
pub(crate) fn sample(data: &Data<'_>, segments: &[Segment], frames: usize, prefer_short: bool) -> Vec<Segment> {
    let rank = |it: &Segment| if prefer_short { (it.chance(0) + 0.5) * it.frames.len() as f64 } else { it.chance(0) };
    let mut all =
        data.job.cluster.share(segments.iter().map(|it| (rank(it), it.frames.len())).collect::<Vec<_>>()).concat();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut taken = 0;
    let is_last = |(_, len): &&(f64, usize)| {
        taken += len;
        taken >= frames
    };
    let limit = all.iter().find(is_last).map_or(f64::INFINITY, |last| last.0);
    segments.iter().filter(|segment| rank(segment) <= limit).cloned().collect()
}

/// Cuts a long segment along its alignment. Stretches that mostly do not match are dropped.
pub(crate) fn cut(whole: &Segment, alignment: &Alignment) -> Vec<Segment> {
    let matches = |stretch: &Stretch| {
        let unexplained = alignment.transitions[stretch.frames.clone()].iter().filter(|&&id| id == TransitionId::NONE);
        4 * unexplained.count() < stretch.frames.len()
    };
    let kept = alignment.stretches().into_iter().filter(matches);
    let segments: Vec<_> = kept.map(|Stretch { frames, words }| Segment { frames, words, ..whole.clone() }).collect();
    if segments.is_empty() { vec![whole.clone()] } else { segments }
}
