//! The segments that training aligns one by one: utterances, and parts of long ones.

use primitives::hash::{fraction, scramble};
use senone_corpus::Cluster;
use senone_inference::NonSpeech;
use senone_inference::segment::LONG;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Non-speech of fewer frames is a pause, which the model should learn.
const LONG_NON_SPEECH: usize = 300;
/// Speech keeps this much of the non-speech beside it, whose edge is only roughly known.
const MARGIN: usize = 50;
/// Short segments are chosen among about this many frames, four hours. The shortest minutes of a far larger corpus would
/// be nothing but "yes" and "no", and teach few phones.
const POOL_FRAMES: usize = 1_500_000;

pub(crate) const NOT_SPEECH: &str = "it is music, noise or silence";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub utterance: usize,
    /// Its frames of the utterance, in order. Long non-speech lies between two parts, and training joins them.
    pub parts: Vec<Range<usize>>,
    /// Its share of the utterance's transcript.
    pub words: Range<usize>,
    /// An index into the state's speakers.
    pub speaker: usize,
    /// A hash of the utterance's id, so the same however the corpus is divided among processes.
    pub seed: u64,
    /// If it is from one of the [copies](crate::copies) of the corpus.
    pub copy_of: Option<CopyOf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CopyOf {
    /// The original, as an index into the state's segments.
    pub segment: usize,
    /// Which copy of the corpus.
    pub number: usize,
}

/// What a random number is for. Draws for different purposes are independent.
#[derive(Clone, Copy)]
pub(crate) enum Draw {
    /// Whether the segment is in a round's subset.
    Subset,
    /// Whether it is among those of which the shortest are taken.
    Pool,
    /// Whether it goes into the LDA statistics.
    Lda,
    /// Whether this frame of it goes into a mixture's statistics.
    Frame(u32),
}

impl Segment {
    pub fn seed_of(utterance_id: &str) -> u64 {
        scramble(crc32fast::hash(utterance_id.as_bytes()).into())
    }

    /// Adds `frames` of the utterance to its parts, but for the long stretches of `non_speech`, which are `omitted`.
    pub fn add_speech(&mut self, frames: Range<usize>, non_speech: &[NonSpeech], omitted: &mut Vec<Omission>) {
        let mut start = frames.start;
        for stretch in non_speech.iter().map(|it| &it.frames).filter(|stretch| stretch.len() >= LONG_NON_SPEECH) {
            let first = if stretch.start > frames.start { stretch.start + MARGIN } else { frames.start };
            let end = if stretch.end < frames.end { stretch.end - MARGIN } else { frames.end };
            // An end that has only a margin of the stretch keeps it.
            if first + MARGIN < end {
                self.parts.push(start..first);
                omitted.push(Omission { utterance: self.utterance, frames: first..end, reason: NOT_SPEECH.into() });
                start = end;
            }
        }
        self.parts.push(start..frames.end);
        self.parts.retain(|part| !part.is_empty());
    }

    pub fn num_frames(&self) -> usize {
        self.parts.iter().map(Range::len).sum()
    }

    /// Each part, and where it lies among the segment's own frames.
    pub fn placed_parts(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let mut end = 0;
        self.parts.iter().map(move |part| {
            end += part.len();
            (part.clone(), end - part.len()..end)
        })
    }

    /// Some of its own frames, with some words of the utterance.
    pub fn slice(&self, frames: Range<usize>, words: Range<usize>) -> Self {
        let mut parts = Vec::new();
        for (part, own) in self.placed_parts() {
            let shared = own.start.max(frames.start)..own.end.min(frames.end);
            if !shared.is_empty() {
                let start = part.start + shared.start - own.start;
                parts.push(start..start + shared.len());
            }
        }
        Self { parts, words, ..*self }
    }

    /// Long ones are cut at pauses, so that they can be sampled and shared among threads.
    pub fn is_long(&self) -> bool {
        self.num_frames() > LONG
    }

    /// A number from 0 up to 1, the same in every run.
    pub fn draw(&self, purpose: Draw) -> f64 {
        let counter = match purpose {
            Draw::Subset => 0,
            Draw::Lda => 1,
            Draw::Frame(frame) => 2 + u64::from(frame),
            Draw::Pool => u32::MAX.into(),
        };
        let position = (self.parts.first().map_or(0, |part| part.start) as u64) << 32;
        fraction(self.seed.wrapping_add(position + counter))
    }
}

/// Frames of an utterance that are not trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Omission {
    pub utterance: usize,
    pub frames: Range<usize>,
    pub reason: String,
}

impl Omission {
    /// One for each part of `segment`.
    pub fn of(segment: &Segment, reason: &str) -> impl Iterator<Item = Self> {
        segment.parts.iter().map(|part| Self {
            utterance: segment.utterance,
            frames: part.clone(),
            reason: reason.into(),
        })
    }
}

/// Which segments a round takes. A subset of more frames contains one of fewer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    /// Mostly the shortest, until they have so many frames, and no long one. A poor model aligns those best.
    Short(usize),
    /// At random, until they have so many frames.
    Random(usize),
    All,
}

impl Selection {
    /// The frames that it asks for, over all processes.
    pub fn frames(self) -> usize {
        match self {
            Self::Short(frames) | Self::Random(frames) => frames,
            Self::All => usize::MAX,
        }
    }

    /// Segments of lower rank are taken first, and those without one never. `pool_share` of the short ones have one.
    fn rank(self, segment: &Segment, pool_share: f64) -> Option<f64> {
        let draw = segment.draw(Draw::Subset);
        match self {
            Self::Short(_) if segment.is_long() || segment.draw(Draw::Pool) >= pool_share => None,
            // Lengths are blurred by half either way, since the very shortest utterances tend to say the same few words.
            Self::Short(_) => Some((draw + 0.5) * segment.num_frames() as f64),
            Self::Random(_) | Self::All => Some(draw),
        }
    }

    /// This process's share of the subset, in the order of `segments`.
    pub fn apply(self, segments: &[Segment], cluster: &dyn Cluster) -> Vec<Segment> {
        let pool_share = POOL_FRAMES as f64 / CorpusSize::of(segments, cluster).in_short_segments as f64;
        let rank = |segment: &Segment| self.rank(segment, pool_share);
        let own: Vec<_> = segments.iter().filter_map(|it| Some((rank(it)?, it.num_frames()))).collect();
        let mut all = cluster.share(own).concat();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut taken = 0;
        let mut last_rank = f64::INFINITY;
        for (rank, frames) in all {
            taken += frames;
            if taken >= self.frames() {
                last_rank = rank;
                break;
            }
        }
        segments.iter().filter(|it| rank(it).is_some_and(|rank| rank <= last_rank)).cloned().collect()
    }
}

/// The frames of the whole corpus, over all processes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CorpusSize {
    pub in_short_segments: usize,
    pub in_long_segments: usize,
}

impl CorpusSize {
    pub fn of(segments: &[Segment], cluster: &dyn Cluster) -> Self {
        let frames = |long: bool| segments.iter().filter(|it| it.is_long() == long).map(|it| it.num_frames()).sum();
        Self { in_short_segments: cluster.total(frames(false)), in_long_segments: cluster.total(frames(true)) }
    }

    pub fn frames(self) -> usize {
        self.in_short_segments + self.in_long_segments
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use senone_corpus::Alone;

    fn segments() -> Vec<Segment> {
        let segment = |utterance: usize| Segment {
            utterance,
            parts: vec![0..50, 900..950 + 25 * utterance],
            words: 0..1,
            speaker: 0,
            seed: Segment::seed_of(&format!("utterance {utterance}")),
            copy_of: None,
        };
        (0..200).map(segment).collect()
    }

    fn frames(segments: &[Segment]) -> usize {
        segments.iter().map(|segment| segment.num_frames()).sum()
    }

    #[test]
    fn a_slice_has_the_frames_that_the_joined_parts_have_there() {
        let joined = |segment: &Segment| segment.parts.iter().cloned().flatten().collect::<Vec<_>>();
        let segment = &segments()[1];
        for range in [0..125, 10..50, 49..51, 50..60, 70..70] {
            assert_eq!(joined(&segment.slice(range.clone(), 0..0)), joined(segment)[range]);
        }
    }

    #[test]
    fn subsets_are_just_large_enough_and_nested() {
        let all = segments();
        for selection in [Selection::Short, Selection::Random] {
            let small = selection(20_000).apply(&all, &Alone);
            let large = selection(90_000).apply(&all, &Alone);
            let longest = small.iter().map(|segment| segment.num_frames()).max().unwrap();
            assert!((20_000..20_000 + longest).contains(&frames(&small)));
            assert!(small.iter().all(|segment| large.contains(segment)));
        }
        assert_eq!(Selection::All.apply(&all, &Alone), all);
    }

    #[test]
    fn a_subset_of_short_segments_has_short_ones_and_never_a_long_one() {
        let all = segments();
        let short = Selection::Short(20_000).apply(&all, &Alone);
        assert!(frames(&short) / short.len() < frames(&all) / all.len() / 3);
        let expected: Vec<_> = all.iter().filter(|segment| !segment.is_long()).cloned().collect();
        assert!(expected.len() < all.len());
        assert_eq!(Selection::Short(frames(&all)).apply(&all, &Alone), expected);
    }

    #[test]
    fn short_subsets_of_a_large_corpus_are_not_all_of_its_single_words() {
        const WORD_FRAMES: usize = 60;
        // One utterance in a hundred is a single word, and those alone would fill the subset.
        let segment = |utterance: usize| Segment {
            utterance,
            parts: vec![0..30, 30..if utterance.is_multiple_of(100) { WORD_FRAMES } else { 400 }],
            words: 0..1,
            speaker: 0,
            seed: Segment::seed_of(&format!("utterance {utterance}")),
            copy_of: None,
        };
        let all: Vec<_> = (0..100_000).map(segment).collect();
        let short = Selection::Short(30_000).apply(&all, &Alone);
        let in_single_words = WORD_FRAMES * short.iter().filter(|it| it.num_frames() == WORD_FRAMES).count();
        assert!(frames(&short) >= 30_000);
        assert!(in_single_words < frames(&short) / 4, "{in_single_words}");
    }
}
