//! The pieces that alignment and recognition search one by one: utterances, and parts of long ones.

use crate::align::AlignedUtterance;
use crate::corpus::Skipped;
use crate::statics::Statics;
use crate::{Corpus, FrontEnd};
use rayon::prelude::*;
use std::ops::Range;

/// An utterance, or part of a long one.
#[derive(Clone)]
pub(crate) struct Piece {
    pub utterance: usize,
    pub frames: Range<usize>,
    /// Its share of the transcript, if there is one.
    pub words: Range<usize>,
    /// One of the corpus's speakers or, numbered after them, a voice found in a long utterance.
    pub speaker: usize,
}

/// Where a piece lies in its recording, in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub start: f64,
    pub end: f64,
    /// Whether it is a whole utterance.
    pub is_whole: bool,
}

/// All the pieces of a corpus.
pub(crate) struct Pieces<'a> {
    corpus: &'a Corpus,
    pub all: Vec<Piece>,
    /// It has an entry for each piece.
    pub statics: Statics,
}

impl<'a> Pieces<'a> {
    /// `all` must cover every utterance of `statics`, in order. One without features is an empty piece.
    pub fn new(corpus: &'a Corpus, mut statics: Statics, all: Vec<Piece>) -> Self {
        statics.divide(all.iter().map(|piece| (piece.utterance, piece.frames.clone())));
        Self { corpus, all, statics }
    }

    pub fn frames(&self) -> u64 {
        self.all.iter().map(|piece| piece.frames.len() as u64).sum()
    }

    pub fn place(&self, index: usize, front: &FrontEnd) -> Place {
        let Piece { utterance, frames, .. } = &self.all[index];
        let is_last = self.all.get(index + 1).is_none_or(|next| next.utterance != *utterance);
        let utterance = &self.corpus.utterances[*utterance];
        let (start, end) = utterance.times(self.statics.durations[utterance.recording]);
        let time = |frame: usize| start + frame as f64 * front.frame_shift();
        let end = if is_last { end } else { time(frames.end) };
        Place { start: time(frames.start), end, is_whole: is_last && frames.start == 0 }
    }

    /// A result for each piece. `prepare` sees all of a speaker's pieces before `task` sees any, and what it makes
    /// is dropped after the last of them, so that memory does not grow with the number of speakers.
    pub fn by_speaker<S: Sync, R: Send>(
        &self,
        prepare: impl Fn(&[usize]) -> S + Sync,
        task: impl Fn(usize, &S) -> R + Sync,
    ) -> Vec<R> {
        let mut order: Vec<_> = (0..self.all.len()).collect();
        order.sort_by_key(|&index| self.all[index].speaker);
        let speakers: Vec<_> = order.chunk_by(|&a, &b| self.all[a].speaker == self.all[b].speaker).collect();
        let all_of = |own: &[usize]| {
            let speaker = prepare(own);
            own.par_iter().with_max_len(1).map(|&index| (index, task(index, &speaker))).collect::<Vec<_>>()
        };
        let mut results: Vec<_> = speakers.into_par_iter().with_max_len(1).flat_map_iter(all_of).collect();
        results.sort_by_cached_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }

    /// The pieces' results as their utterances'. An utterance fails with the first of its pieces that does.
    pub fn join<'t>(
        &self,
        results: impl IntoIterator<Item = Result<AlignedUtterance<'t>, String>>,
    ) -> Vec<Result<AlignedUtterance<'t>, Skipped>> {
        let mut results = results.into_iter();
        let join = |own: &[Piece]| {
            let own_results: Vec<_> = results.by_ref().take(own.len()).collect();
            let joined = own_results.into_iter().collect::<Result<_, _>>().map(AlignedUtterance::joined);
            joined.map_err(|reason| self.corpus.skip(own[0].utterance, reason))
        };
        self.all.chunk_by(|a, b| a.utterance == b.utterance).map(join).collect()
    }
}
