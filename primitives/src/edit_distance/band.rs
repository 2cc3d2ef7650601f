//! The dynamic programme, over a band of diagonals. Rows are the reference, and columns the hypothesis.
//!
//! It maximises a score H in which only pairing two items counts: H(i, j) = max(H(i−1, j−1) + s, H(i−1, j), H(i, j−1)).
//! H needs 64 bits, but the differences between neighbours fit in 32 (Suzuki and Kasahara, 2018). With u the
//! difference down the cell to the left, and v the difference across the cell above, z = max(s, u, v) gives the
//! cell's own as z − v and z − u. The cells of an anti-diagonal are independent, so they fill the SIMD lanes.
//!
//! Outside the band u or v is still 0, and passing over a cell is the same as forbidding its pair.

use super::Edits;
use crate::simd::{dispatch, level};

/// Rows that are swept together. Their four arrays of 4 KiB stay in the first-level cache.
const STRIP_ROWS: usize = 1024;

/// A match scores 2K and a substitution K − 1, where K exceeds any number of substitutions. M matches and S
/// substitutions then score K(2M + S) − S, and 2M + S is the sum of the lengths less the number of edits.
#[derive(Clone, Copy)]
pub(super) struct Scoring {
    k: u32,
}

impl Scoring {
    pub(super) fn new(most_substitutions: usize) -> Self {
        assert!(most_substitutions <= 1 << 30, "a sequence may have up to 2³⁰ items");
        Self { k: most_substitutions as u32 + 2 }
    }

    /// The edits of an alignment of `rows` and `cols` items that has this score.
    pub(super) fn edits(self, score: u64, rows: usize, cols: usize) -> Edits {
        let k = u64::from(self.k);
        let substitutions = (score.next_multiple_of(k) - score) as usize;
        let matches = (score.div_ceil(k) as usize - substitutions) / 2;
        let paired = matches + substitutions;
        Edits { substitutions, deletions: rows - paired, insertions: cols - paired }
    }
}

/// The cells whose column is from `left` before their row to `right` after it.
#[derive(Clone, Copy)]
pub(super) struct Band {
    left: usize,
    right: usize,
}

impl Band {
    /// The diagonals from one corner's to the other's, and `slack` more on each side.
    pub(super) fn new(rows: usize, cols: usize, slack: usize) -> Self {
        Self { left: rows.saturating_sub(cols) + slack, right: cols.saturating_sub(rows) + slack }
    }

    /// The slack that holds every alignment of at most `distance` edits: each diagonal further costs two.
    pub(super) fn slack_for(rows: usize, cols: usize, distance: usize) -> usize {
        (distance - rows.abs_diff(cols)) / 2
    }
}

/// The best score of all of `reference` against each prefix of `hypothesis`, the empty one first.
pub(super) fn last_row(reference: &[u32], hypothesis: &[u32], band: Band, scoring: Scoring) -> Vec<u64> {
    let mut across = vec![0; hypothesis.len()];
    for (index, strip) in reference.chunks(STRIP_ROWS).enumerate() {
        let top = index * STRIP_ROWS;
        let cols = top.saturating_sub(band.left)..hypothesis.len().min(top + strip.len() + band.right);
        dispatch!(level(), _ => sweep(strip, &hypothesis[cols.clone()], &mut across[cols], scoring));
    }
    let mut scores = Vec::with_capacity(across.len() + 1);
    let mut score = 0;
    scores.push(score);
    for difference in across {
        score += u64::from(difference);
        scores.push(score);
    }
    scores
}

/// A value for each row of a strip, from the last, so that along an anti-diagonal all arrays run the same way.
/// Starting on a cache line saves a quarter of the time with AVX-512.
#[repr(align(64))]
struct Upward([u32; STRIP_ROWS]);

/// Carries the differences `across` from the top of a strip to its bottom.
#[inline(always)]
fn sweep(strip: &[u32], hypothesis: &[u32], across: &mut [u32], scoring: Scoring) {
    let rows = strip.len();
    let mut down = Upward([0; STRIP_ROWS]);
    let mut reference = Upward([0; STRIP_ROWS]);
    reference.0[..rows].copy_from_slice(strip);
    reference.0[..rows].reverse();
    for diagonal in 1..rows + hypothesis.len() {
        let row = rows.saturating_sub(diagonal);
        let col = diagonal.saturating_sub(rows);
        update_cells(&reference.0[row..rows], &hypothesis[col..], &mut down.0[row..rows], &mut across[col..], scoring);
    }
}

#[inline(always)]
fn update_cells(reference: &[u32], hypothesis: &[u32], down: &mut [u32], across: &mut [u32], scoring: Scoring) {
    let symbols = reference.iter().zip(hypothesis);
    for ((down, across), (said, heard)) in down.iter_mut().zip(across).zip(symbols) {
        let paired = if said == heard { 2 * scoring.k } else { scoring.k - 1 };
        let best = paired.max(*down).max(*across);
        (*down, *across) = (best - *across, best - *down);
    }
}
