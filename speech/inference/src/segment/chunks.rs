//! Cuts an utterance where it is quietest, and at the ends of long non-speech, with no model and no transcript.

use super::{LONG, voices};
use crate::Speech;
use primitives::MatrixView;
use std::ops::Range;

/// The frames on either side of a cut whose loudness counts.
const REACH: usize = 20;
/// Chunks are about as long as a sentence that is read aloud, and long enough to tell a voice by.
const SHORTEST: usize = 500;
const LONGEST: usize = 1_500;
/// Non-speech of this many frames gets chunks of its own.
const LONG_NON_SPEECH: usize = 300;
/// The chunk beside such a stretch keeps this much of it, since its edges are only roughly known.
const MARGIN: usize = 40;

pub(super) struct Chunk {
    pub frames: Range<usize>,
    pub is_speech: bool,
    /// 0 if the utterance has one voice, and otherwise counted from 1.
    pub voice: usize,
}

/// Ranges of at most [`LONGEST`] frames that cover `range` of `statics`, whose first column is taken for loudness.
fn cut(statics: MatrixView<'_, f32>, Range { mut start, end }: Range<usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    while end - start > LONGEST {
        let (first, last) = (start + SHORTEST, (start + LONGEST).min(end - SHORTEST));
        let mut loudness: f32 = (first - REACH..first + REACH).map(|frame| statics[(frame, 0)]).sum();
        let (mut least, mut quietest) = (loudness, first);
        for place in first + 1..=last {
            loudness += statics[(place + REACH - 1, 0)] - statics[(place - REACH - 1, 0)];
            if loudness < least {
                (least, quietest) = (loudness, place);
            }
        }
        ranges.push(start..quietest);
        start = quietest;
    }
    ranges.extend((start < end).then_some(start..end));
    ranges
}

/// Chunks that cover the utterance. Only those of a long recording are sorted by voice.
pub(super) fn chunks(speech: &Speech<'_>) -> Vec<Chunk> {
    let (statics, len) = (speech.statics(), speech.num_frames());
    let mut chunks = Vec::new();
    let mut add = |range, is_speech| {
        chunks.extend(cut(statics, range).into_iter().map(|frames| Chunk { frames, is_speech, voice: 0 }))
    };
    let mut done = 0;
    for stretch in speech.activity().non_speech.iter().filter(|stretch| stretch.frames.len() >= LONG_NON_SPEECH) {
        let start = if stretch.frames.start == 0 { 0 } else { stretch.frames.start + MARGIN };
        let end = if stretch.frames.end == len { len } else { stretch.frames.end - MARGIN };
        add(done..start, true);
        add(start..end, false);
        done = end;
    }
    add(done..len, true);
    if len > LONG {
        let spoken: Vec<_> = chunks.iter().filter(|chunk| chunk.is_speech).map(|chunk| chunk.frames.clone()).collect();
        let mut voices = voices::tell_apart(speech, &spoken).into_iter().peekable();
        let mut voice = voices.peek().copied().unwrap_or(0);
        for chunk in &mut chunks {
            voice = voices.next_if(|_| chunk.is_speech).unwrap_or(voice);
            chunk.voice = voice;
        }
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::Matrix;

    #[test]
    fn cuts_fall_in_the_middle_of_pauses() {
        let is_pause =
            |frame| [100, 1000, 2300].iter().any(|&middle: &usize| (middle - REACH..middle + REACH).contains(&frame));
        let statics = Matrix::from_fn(3000, 2, |frame, _| if is_pause(frame) { -5.0 } else { 1.0 });
        assert_eq!(cut(statics.view(), 0..3000), [0..1000, 1000..2300, 2300..3000]);
        assert_eq!(cut(statics.view(), 0..LONGEST).len(), 1);
    }
}
