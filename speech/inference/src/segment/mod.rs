//! The one segmenter, which cuts utterances for aligning, recognising and training.
//!
//! An utterance of ordinary length, whose transcript has about as many phones as its speech has time for, is one segment.
//! Any other is cut into *chunks* at its quietest places (`chunks`), which are sorted by voice (`voices`). Recognition
//! needs no more. With a transcript, *anchors* are found next: first in a few seconds here and there (`probes`),
//! and then inside each gap that is left (`segmenter`), until all gaps are ordinary or hold nothing of the transcript.
//! The segments are then cut between anchors (`carving`).

mod carving;
mod chunks;
mod local;
mod probes;
mod segmenter;
mod voices;

pub use segmenter::Segmenter;
pub use voices::has_several_voices;

use crate::search::Doubtful;
use crate::{NonSpeech, Result, Speech, activity};
use primitives::Moments;
use rayon::prelude::*;
use std::ops::Range;

/// An utterance of more frames than this is a long recording.
pub const LONG: usize = 4_500;

/// An utterance, or part of one. The segments of an utterance cover its frames and its words, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Which of the caller's utterances it is from. The segmenter leaves this 0.
    pub utterance: usize,
    /// Its frames. Only a segment that is not matched may have none.
    pub frames: Range<usize>,
    /// Its share of the transcript, if there is one.
    pub words: Range<usize>,
    /// 0 is the speaker whom the caller named. Others are voices that were told apart in a long utterance.
    pub voice: usize,
    /// Whether its words are taken to be in its frames. If not, the words were not heard, and the frames hold non-speech
    /// or speech that the transcript lacks.
    pub is_matched: bool,
    /// The utterance's stretches of non-speech that reach into it, but for any in which words were heard.
    pub non_speech: Vec<NonSpeech>,
    /// In order. Training cannot use a segment that has any.
    pub doubtful: Vec<Doubtful>,
}

impl Segment {
    /// Some frames and words of `speech`, taken to match.
    fn new(speech: &Speech<'_>, frames: Range<usize>, words: Range<usize>) -> Self {
        let non_speech = activity::overlapping(&speech.activity().non_speech, &frames).to_vec();
        Self { utterance: 0, frames, words, voice: 0, is_matched: true, non_speech, doubtful: Vec::new() }
    }

    /// The moments by which to normalise it: those of its speech, but for what may be somebody else's, or music.
    pub fn moments(&self, speech: &Speech<'_>) -> Moments {
        let mut moments = Moments::diagonal(speech.statics().cols());
        let mut start = self.frames.start;
        for Doubtful { frames: gap, .. } in &self.doubtful {
            moments.merge(&speech.moments(start..gap.start, &self.non_speech));
            start = gap.end;
        }
        moments.merge(&speech.moments(start..self.frames.end, &self.non_speech));
        moments
    }

    /// How many of its frames are speech, or pauses of ordinary length.
    pub fn speech_frames(&self) -> usize {
        activity::outside(&self.non_speech, self.frames.clone(), activity::PAUSE_FRAMES).iter().map(Range::len).sum()
    }
}

/// The segments of an utterance that has no transcript. They are searched apart, which bounds a search's memory, lets one
/// recording use every core, and gives the language model the ends of sentences that it expects.
pub fn without_transcript(speech: &Speech<'_>) -> Vec<Segment> {
    if speech.num_frames() <= LONG {
        return vec![Segment::new(speech, 0..speech.num_frames(), 0..0)];
    }
    let segment = |chunk: chunks::Chunk| Segment { voice: chunk.voice, ..Segment::new(speech, chunk.frames, 0..0) };
    chunks::chunks(speech).into_iter().map(segment).collect()
}

/// The segments of several utterances as one list, in which no two utterances share a voice other than 0.
pub(crate) fn concatenate(each: Vec<Vec<Segment>>) -> Vec<Segment> {
    let (mut all, mut voices) = (Vec::new(), 0);
    for (utterance, segments) in each.into_iter().enumerate() {
        let before = voices;
        for segment in segments {
            let voice = if segment.voice == 0 { 0 } else { before + segment.voice };
            voices = voices.max(voice);
            all.push(Segment { utterance, voice, ..segment });
        }
    }
    all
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
