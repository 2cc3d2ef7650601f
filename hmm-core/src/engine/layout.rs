//! Which frame goes in which SIMD lane and to which task. It depends on the data and the model, never on the machine.

use crate::CHUNK_BLOCKS;
use primitives::blocks::LANES;
use std::cmp::Reverse;
use std::ops::Range;

/// Not a power of two, so that the lanes of one sequence do not compete for the same cache sets.
const LONGEST_PIECE: usize = 33 * CHUNK_BLOCKS;
const SHORTEST_PIECE: usize = 2 * CHUNK_BLOCKS;
/// Steps times states in one trellis, which makes each of its tables 16 MiB at most.
const TRELLIS_CELLS: usize = 1 << 18;
/// Sequences are cut shorter until there are this many bundles to share among threads.
const WANTED_BUNDLES: usize = 16;
/// In pieces shorter than this the work beside the cuts rivals the rest, so they are made only for the first few bundles.
const THRIFTY_PIECE: usize = 16 * CHUNK_BLOCKS;
const NEEDED_BUNDLES: usize = 4;
const MOST_SHARDS: usize = 128;
/// Sums held by all shards together, unless that would leave fewer than two.
const MOST_SUMS: usize = 1 << 26;

/// A run of frames of one sequence, which fills one lane.
#[derive(Clone, Copy)]
pub struct Piece {
    pub sequence: usize,
    /// Its first row among all the frames.
    pub row: usize,
    pub len: usize,
    /// The cuts at its ends, unless the sequence ends there too.
    pub before: Option<usize>,
    pub after: Option<usize>,
}

/// Up to [`LANES`] pieces, longest first, that are worked on side by side.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    pub index: usize,
    pub pieces: &'a [Piece],
}

impl Bundle<'_> {
    pub fn steps(self) -> usize {
        self.pieces[0].len
    }

    pub fn num_chunks(self) -> usize {
        self.steps().div_ceil(CHUNK_BLOCKS)
    }

    pub fn chunk_steps(self, chunk: usize) -> Range<usize> {
        chunk * CHUNK_BLOCKS..self.steps().min((chunk + 1) * CHUNK_BLOCKS)
    }

    /// The row in each lane of each block of a chunk. A lane with no frame repeats one from elsewhere.
    pub fn rows(self, chunk: usize) -> impl Iterator<Item = [usize; LANES]> {
        let pieces: [Piece; LANES] = std::array::from_fn(|lane| self.pieces[lane.min(self.pieces.len() - 1)]);
        let (first, last) = (pieces.map(|piece| piece.row), pieces.map(|piece| piece.row + piece.len - 1));
        self.chunk_steps(chunk).map(move |step| std::array::from_fn(|lane| (first[lane] + step).min(last[lane])))
    }
}

pub struct Layout {
    /// A sequence's pieces are in order of time.
    pieces: Vec<Piece>,
    /// Runs of bundles. Each is one task, with sums of its own.
    pub shards: Vec<Range<usize>>,
    pub cuts: usize,
    pub forgets: bool,
    pub sequences: usize,
}

impl Layout {
    /// `bounds` are the rows where sequences start, and the end of the last.
    pub fn new(bounds: &[usize], states: usize, emission_sums: usize, forgets: bool) -> Self {
        let (frames, most) = (bounds[bounds.len() - 1], TRELLIS_CELLS / states);
        // Cuts are dear if the chain cannot forget, so then they are made only to fill lanes or to bound memory.
        let each = |bundles: usize| frames / (LANES * bundles);
        let shared = each(WANTED_BUNDLES).clamp(each(NEEDED_BUNDLES).min(THRIFTY_PIECE), LONGEST_PIECE);
        let wanted = if forgets { shared } else { each(1) };
        let longest = wanted.clamp(SHORTEST_PIECE, most).next_multiple_of(CHUNK_BLOCKS);

        let (mut pieces, mut cuts) = (Vec::with_capacity(bounds.len()), 0);
        for (sequence, pair) in bounds.windows(2).enumerate() {
            for row in (pair[0]..pair[1]).step_by(longest) {
                let len = longest.min(pair[1] - row);
                let (before, after) = ((row > pair[0]).then(|| cuts - 1), (row + len < pair[1]).then_some(cuts));
                cuts += usize::from(after.is_some());
                pieces.push(Piece { sequence, row, len, before, after });
            }
        }
        // Different sequences share a bundle where they can, since their lanes need not wait for each other.
        pieces.sort_by_key(|piece| (Reverse(piece.len), piece.row - bounds[piece.sequence]));

        let steps: Vec<usize> = pieces.iter().step_by(LANES).map(|piece| piece.len).collect();
        let share = steps.iter().sum::<usize>() / (MOST_SUMS / (states * states + emission_sums)).clamp(2, MOST_SHARDS);
        let (mut shards, mut first, mut load) = (Vec::new(), 0, 0);
        for (bundle, bundle_steps) in steps.iter().enumerate() {
            load += bundle_steps;
            if load >= share.max(SHORTEST_PIECE) || bundle + 1 == steps.len() {
                shards.push(first..bundle + 1);
                (first, load) = (bundle + 1, 0);
            }
        }
        Self { pieces, shards, cuts, forgets, sequences: bounds.len() - 1 }
    }

    pub fn num_bundles(&self) -> usize {
        self.pieces.len().div_ceil(LANES)
    }

    pub fn bundle(&self, index: usize) -> Bundle<'_> {
        Bundle { index, pieces: &self.pieces[index * LANES..self.pieces.len().min((index + 1) * LANES)] }
    }

    pub fn bundles(&self, shard: usize) -> impl DoubleEndedIterator<Item = Bundle<'_>> {
        self.shards[shard].clone().map(|index| self.bundle(index))
    }

    pub fn pieces(&self, shard: usize) -> &[Piece] {
        let bundles = &self.shards[shard];
        &self.pieces[bundles.start * LANES..self.pieces.len().min(bundles.end * LANES)]
    }

    /// Deals `output`, which has `width` values for each row, to the pieces of each shard.
    pub fn deal<'a, T>(&self, mut output: &'a mut [T], width: usize) -> Vec<Vec<&'a mut [T]>> {
        let mut by_row: Vec<usize> = (0..self.pieces.len()).collect();
        by_row.sort_by_key(|&piece| self.pieces[piece].row);
        let mut slices: Vec<&mut [T]> = by_row.iter().map(|_| Default::default()).collect();
        for piece in by_row {
            (slices[piece], output) = output.split_at_mut(self.pieces[piece].len * width);
        }
        let mut slices = slices.into_iter();
        (0..self.shards.len()).map(|shard| slices.by_ref().take(self.pieces(shard).len()).collect()).collect()
    }
}
