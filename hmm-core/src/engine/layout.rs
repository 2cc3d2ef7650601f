//! Which frame goes in which SIMD lane and to which task. It depends on the data and the model, never on the machine.

use super::arcs::can_forget;
use crate::{CHUNK_BLOCKS, Chain};
use primitives::blocks::LANES;
use std::cmp::Reverse;
use std::ops::Range;

/// Not a power of two, so that the lanes of one sequence do not compete for the same cache sets.
const LONGEST_SEGMENT: usize = 33 * CHUNK_BLOCKS;
/// A guess at a cut takes one chunk, so anything shorter would be all guessing.
const SHORTEST_SEGMENT: usize = 2 * CHUNK_BLOCKS;
/// Steps times states in one trellis, which makes each of its tables 16 MiB at most.
const TRELLIS_CELLS: usize = 1 << 18;
/// Sequences are cut shorter until there are this many bundles to share among threads.
const WANTED_BUNDLES: usize = 16;
/// In segments shorter than this the work beside the cuts rivals the rest, so they are made only for the first few
/// bundles.
const EFFICIENT_SEGMENT: usize = 16 * CHUNK_BLOCKS;
const NEEDED_BUNDLES: usize = 4;
/// Enough tasks for a large machine, and few enough that merging their sums costs little.
const MAX_SHARDS: usize = 128;
/// Sums held by all shards together, unless that would leave fewer than two.
const MAX_SUMS: usize = 1 << 26;

/// Bridging cuts costs a forward pass for each state. With more states than this, guessing is cheaper.
pub const MAX_BRIDGED_STATES: usize = 10;

/// How α and β at the cuts are first sought.
#[derive(Clone, Copy, PartialEq)]
pub enum Crossing {
    /// All segments lie in one bundle, and [`bridge`](super::bridge) joins them.
    Bridge,
    /// From the frames beside each cut.
    Guess,
    /// From segment to segment, since the chain cannot forget.
    Relay,
}

/// About the shortest segments that leave all sequences in one bundle, if it can be bridged.
fn bridged_length(bounds: &[usize], states: usize, forgets: bool) -> Option<usize> {
    let lengths = bounds.windows(2).map(|pair| pair[1] - pair[0]).filter(|&len| len > 0);
    let lengths: Vec<usize> = lengths.take(LANES + 1).collect();
    let fits = |longest: &usize| lengths.iter().map(|len| len.div_ceil(*longest)).sum::<usize>() <= LANES;
    // Guesses let several threads share long data, and a relay does not.
    let most = if forgets { LONGEST_SEGMENT } else { TRELLIS_CELLS / states };
    if states > MAX_BRIDGED_STATES || !fits(&most) {
        return None;
    }
    let least = bounds[bounds.len() - 1].div_ceil(LANES).max(1);
    std::iter::successors(Some(least), |length| Some(most.min(length + length.div_ceil(CHUNK_BLOCKS)))).find(fits)
}

/// The longest segment of sequences that take many bundles.
fn shared_length(frames: usize, states: usize, crossing: Crossing) -> usize {
    let each = |bundles: usize| frames / (LANES * bundles);
    let shared = each(WANTED_BUNDLES).clamp(each(NEEDED_BUNDLES).min(EFFICIENT_SEGMENT), LONGEST_SEGMENT);
    // A relay is dear, so then cuts are made only to fill lanes or to bound memory.
    let wanted = if crossing == Crossing::Relay { each(1) } else { shared };
    wanted.clamp(SHORTEST_SEGMENT, TRELLIS_CELLS / states).next_multiple_of(CHUNK_BLOCKS)
}

/// A run of frames of one sequence, which fills one lane.
#[derive(Clone, Copy)]
pub struct Segment {
    pub sequence: usize,
    /// Its first row among all the frames.
    pub row: usize,
    pub len: usize,
    /// The cuts at its ends, unless the sequence ends there too.
    pub before: Option<usize>,
    pub after: Option<usize>,
}

/// Up to [`LANES`] segments, longest first, that are worked on side by side.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    pub index: usize,
    pub segments: &'a [Segment],
}

impl Bundle<'_> {
    pub fn steps(self) -> usize {
        self.segments[0].len
    }

    pub fn num_chunks(self) -> usize {
        self.steps().div_ceil(CHUNK_BLOCKS)
    }

    pub fn chunk_steps(self, chunk: usize) -> Range<usize> {
        chunk * CHUNK_BLOCKS..self.steps().min((chunk + 1) * CHUNK_BLOCKS)
    }

    /// The row in each lane of each block of a chunk. A lane with no frame repeats one from elsewhere.
    pub fn rows(self, chunk: usize) -> impl Iterator<Item = [usize; LANES]> {
        let segments: [Segment; LANES] = std::array::from_fn(|lane| self.segments[lane.min(self.segments.len() - 1)]);
        let first = segments.map(|segment| segment.row);
        let last = segments.map(|segment| segment.row + segment.len - 1);
        self.chunk_steps(chunk).map(move |step| std::array::from_fn(|lane| (first[lane] + step).min(last[lane])))
    }
}

pub struct Layout {
    /// A sequence's segments are in order of time.
    segments: Vec<Segment>,
    /// Runs of bundles. Each is one task, with sums of its own.
    pub shards: Vec<Range<usize>>,
    pub cuts: usize,
    pub crossing: Crossing,
    pub sequences: usize,
}

impl Layout {
    /// For a chain and all that training can make of it. `bounds` are the rows where sequences start, and the end of
    /// the last. A layout for `viterbi` serves the sum over all paths too.
    pub fn new(bounds: &[usize], chain: &Chain, emission_sums: usize, viterbi: bool) -> Self {
        let states = chain.num_states();
        let forgets = can_forget(chain);
        let (crossing, longest) = match bridged_length(bounds, states, forgets).filter(|_| !viterbi) {
            Some(longest) => (Crossing::Bridge, longest),
            None => {
                let crossing = if forgets { Crossing::Guess } else { Crossing::Relay };
                (crossing, shared_length(bounds[bounds.len() - 1], states, crossing))
            }
        };
        let mut segments = Vec::with_capacity(bounds.len());
        let mut cuts = 0;
        for (sequence, pair) in bounds.windows(2).enumerate() {
            for row in (pair[0]..pair[1]).step_by(longest) {
                let len = longest.min(pair[1] - row);
                let before = (row > pair[0]).then(|| cuts - 1);
                let after = (row + len < pair[1]).then_some(cuts);
                cuts += usize::from(after.is_some());
                segments.push(Segment { sequence, row, len, before, after });
            }
        }
        // Different sequences share a bundle where they can, since their lanes need not wait for each other.
        segments.sort_by_key(|segment| (Reverse(segment.len), segment.row - bounds[segment.sequence]));

        let steps: Vec<usize> = segments.iter().step_by(LANES).map(|segment| segment.len).collect();
        let share = steps.iter().sum::<usize>() / (MAX_SUMS / (states * states + emission_sums)).clamp(2, MAX_SHARDS);
        let mut shards = Vec::new();
        let mut first = 0;
        let mut load = 0;
        for (bundle, bundle_steps) in steps.iter().enumerate() {
            load += bundle_steps;
            if load >= share.max(SHORTEST_SEGMENT) || bundle + 1 == steps.len() {
                shards.push(first..bundle + 1);
                first = bundle + 1;
                load = 0;
            }
        }
        Self { segments, shards, cuts, crossing, sequences: bounds.len() - 1 }
    }

    pub fn num_bundles(&self) -> usize {
        self.segments.len().div_ceil(LANES)
    }

    pub fn bundle(&self, index: usize) -> Bundle<'_> {
        Bundle { index, segments: &self.segments[index * LANES..self.segments.len().min((index + 1) * LANES)] }
    }

    pub fn bundles(&self, shard: usize) -> impl DoubleEndedIterator<Item = Bundle<'_>> {
        self.shards[shard].clone().map(|index| self.bundle(index))
    }

    pub fn segments(&self, shard: usize) -> &[Segment] {
        let bundles = &self.shards[shard];
        &self.segments[bundles.start * LANES..self.segments.len().min(bundles.end * LANES)]
    }

    /// Divides `output`, which has `width` values for each row, among the segments of each shard.
    pub fn divide<'a, T>(&self, mut output: &'a mut [T], width: usize) -> Vec<Vec<&'a mut [T]>> {
        let mut by_row: Vec<usize> = (0..self.segments.len()).collect();
        by_row.sort_by_key(|&segment| self.segments[segment].row);
        let mut slices: Vec<&mut [T]> = by_row.iter().map(|_| Default::default()).collect();
        for segment in by_row {
            (slices[segment], output) = output.split_at_mut(self.segments[segment].len * width);
        }
        let mut slices = slices.into_iter();
        (0..self.shards.len()).map(|shard| slices.by_ref().take(self.segments(shard).len()).collect()).collect()
    }
}
