//! From anchors to segments.

use super::Segment;
use super::segmenter::{Search, Segmenter};
use crate::activity::overlapping;
use crate::anchor::{Anchor, Gap};
use crate::search::Doubtful;
use crate::{NonSpeech, Speech};
use speech_graph::Word;
use std::ops::Range;

/// A matched segment keeps this many frames of a gap that is not, since a first pass's word edges are rough.
const MARGIN: usize = 40;
/// Segments are cut in a pause of this many frames once they have [`ENOUGH_FRAMES`].
const LEAST_PAUSE: usize = 12;
const ENOUGH_FRAMES: usize = 600;
/// Past this many frames they are cut between any two words, at the cost of those words' contexts.
const TOO_MANY_FRAMES: usize = 3_000;

/// The segments so far, and where the next starts.
struct Carver<'a> {
    search: &'a Search<'a>,
    anchors: &'a [Anchor],
    segments: Vec<Segment>,
    frame: usize,
    word: usize,
    /// The gaps since then that have more speech than words.
    doubtful: Vec<Doubtful>,
    /// All the long gaps so far that have sound and no words. To the words beside them they are as good as non-speech.
    other_sounds: Vec<NonSpeech>,
}

impl Carver<'_> {
    fn voice_at(&self, frame: usize) -> usize {
        let chunks = &self.search.chunks;
        chunks[chunks.partition_point(|chunk| chunk.frames.end <= frame).min(chunks.len() - 1)].voice
    }

    fn anchors_in(&self, frames: &Range<usize>) -> &[Anchor] {
        let [first, end] =
            [frames.start, frames.end].map(|edge| self.anchors.partition_point(|it| it.frames.start < edge));
        &self.anchors[first..end]
    }

    /// Ends a segment before a frame and a word, unless it would be empty.
    fn cut(&mut self, frame: usize, word: usize, is_matched: bool) {
        let mut segment = Segment::new(self.search.speech, self.frame..frame, self.word..word);
        (self.frame, self.word) = (frame, word);
        let own = self.anchors_in(&segment.frames);
        let middle = match own {
            [first, .., last] => first.frames.start.midpoint(last.frames.end),
            _ => segment.frames.start.midpoint(frame),
        };
        segment.voice = self.voice_at(middle);
        segment.is_matched = is_matched;
        segment.doubtful = std::mem::take(&mut self.doubtful);
        // A word may reach into a stretch whose edge is rough, or hold a note through it. Several words make it speech.
        segment.non_speech.retain(|it| self.anchors_in(&(it.frames.start + MARGIN..it.frames.end - MARGIN)).len() < 2);
        for other in overlapping(&self.other_sounds, &segment.frames).iter().filter(|_| is_matched) {
            segment.non_speech.retain(|it| it.frames.end <= other.frames.start || other.frames.end <= it.frames.start);
            segment.non_speech.push(other.clone());
        }
        segment.non_speech.sort_by_key(|it| it.frames.start);
        if !(segment.frames.is_empty() && segment.words.is_empty()) {
            self.segments.push(segment);
        }
    }

    /// Whether to cut in the `gap` before the anchor at `index`. Two words on either side must be anchors.
    fn should_cut(&self, index: usize, gap: &Gap) -> bool {
        let Some([first, .., last]) = index.checked_sub(2).and_then(|from| self.anchors.get(from..index + 2)) else {
            return false;
        };
        let frames = gap.frames.start - self.frame.min(gap.frames.start);
        let is_pause = gap.frames.len() >= LEAST_PAUSE;
        let voice_changes = self.voice_at(gap.frames.start.saturating_sub(1)) != self.voice_at(gap.frames.end);
        last.word - first.word == 3
            && (voice_changes || frames >= if is_pause { ENOUGH_FRAMES } else { TOO_MANY_FRAMES })
    }
}

impl Segmenter<'_> {
    /// The segments of `speech`, whose transcript has `words`.
    pub fn segments(&self, speech: &Speech<'_>, words: &[&Word]) -> Vec<Segment> {
        let mut search = Search::new(*self, speech, words);
        let whole = Gap { frames: 0..speech.num_frames(), words: 0..words.len() };
        let is_silent = speech.activity().is_silent;
        if is_silent || search.is_ordinary(&whole) {
            return vec![Segment { is_matched: !is_silent, ..Segment::new(speech, whole.frames, whole.words) }];
        }
        let anchors = search.anchors(&whole);
        carve(&search, &whole, &anchors)
    }
}

/// The segments of the `whole` of an utterance.
fn carve(search: &Search<'_>, whole: &Gap, anchors: &[Anchor]) -> Vec<Segment> {
    let mut carver = Carver {
        search,
        anchors,
        segments: Vec::new(),
        frame: 0,
        word: 0,
        doubtful: Vec::new(),
        other_sounds: Vec::new(),
    };
    if anchors.is_empty() {
        carver
            .doubtful
            .extend(search.is_too_slow(whole).then(|| Doubtful { frames: whole.frames.clone(), remote: 0..0 }));
        carver.cut(whole.frames.end, whole.words.end, search.is_worth_a_search(whole));
        if search.is_too_fast(whole) {
            carver.segments[0].non_speech.clear();
        }
        return carver.segments;
    }
    for index in 0..=anchors.len() {
        let (before, after) = (anchors[..index].last(), anchors.get(index));
        let gap = whole.between(before, after);
        let Range { start, end } = gap.frames;
        let is_ordinary = search.is_ordinary(&gap);
        if !is_ordinary && search.is_worth_a_search(&gap) {
            let reach = search.longest(&gap) + 2 * MARGIN;
            let first = end.min(start + before.map_or(0, |_| reach));
            let remote = first..first.max(end.saturating_sub(after.map_or(0, |_| reach)));
            let is_too_slow = search.is_too_slow(&gap);
            carver.doubtful.extend(is_too_slow.then_some(Doubtful { frames: gap.frames, remote }));
        } else if !is_ordinary {
            if gap.words.is_empty() && search.is_too_slow(&gap) {
                carver.other_sounds.push(NonSpeech { frames: start..end, is_quiet: false, is_steady: false });
            }
            let margin = MARGIN.min(gap.frames.len() / 2);
            carver.cut(start + before.map_or(0, |_| margin), gap.words.start, true);
            carver.cut(end - after.map_or(0, |_| margin), gap.words.end, false);
        } else if carver.should_cut(index, &gap) {
            carver.cut(start.midpoint(end), gap.words.end, true);
        }
    }
    carver.cut(whole.frames.end, whole.words.end, true);
    carver.segments
}
