//! The Levenshtein alignment of two sequences: the fewest edits that turn a reference into a hypothesis and, among
//! such alignments, one with the fewest substitutions, which is one with the most matches.
//!
//! ```
//! use primitives::edit_distance::{Edits, Pair, align};
//!
//! let (reference, hypothesis) = (["the", "cat", "sat"], ["cat", "sat", "down"]);
//! assert_eq!(Edits::between(&reference, &hypothesis), Edits { substitutions: 0, deletions: 1, insertions: 1 });
//! let pairs = align(&reference, &hypothesis);
//! assert_eq!(pairs[..2], [Pair::Deletion { reference: 0 }, Pair::Match { reference: 1, hypothesis: 0 }]);
//! ```
//!
//! The result is exact. Time grows as the length times the number of edits, because only a band of diagonals is
//! searched (Ukkonen, 1985), and memory as the length, because the alignment is found by halving (Hirschberg, 1975).
//! A sequence may have up to 2³⁰ items.

mod band;
#[cfg(test)]
mod tests;

use band::{Band, Scoring, last_row};
use serde::Serialize;
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// The fewest spare diagonals on each side of the first band. Most sentences need no second try.
const FIRST_SLACK: usize = 32;
/// Each band is this many times wider than the last, so that the failed tries cost a fraction of the final one.
const WIDENING: usize = 8;

/// The errors of a hypothesis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Edits {
    /// Items of the reference that the hypothesis has as others.
    pub substitutions: usize,
    /// Items of the reference that the hypothesis lacks.
    pub deletions: usize,
    /// Items of the hypothesis that the reference lacks.
    pub insertions: usize,
}

impl Edits {
    /// The edits of the best alignment. It takes about a third of the time of [`align`].
    pub fn between<T: Eq + Hash>(reference: &[T], hypothesis: &[T]) -> Self {
        Symbols::new(reference, hypothesis).edits()
    }

    /// The edit distance.
    pub fn total(&self) -> usize {
        self.substitutions + self.deletions + self.insertions
    }
}

impl std::ops::AddAssign for Edits {
    fn add_assign(&mut self, other: Self) {
        self.substitutions += other.substitutions;
        self.deletions += other.deletions;
        self.insertions += other.insertions;
    }
}

/// One step of an alignment, with the positions of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field is a position in the sequence that it names")]
pub enum Pair {
    /// Two equal items.
    Match { reference: usize, hypothesis: usize },
    /// Two items that differ.
    Substitution { reference: usize, hypothesis: usize },
    /// An item that the hypothesis lacks.
    Deletion { reference: usize },
    /// An item that the reference lacks.
    Insertion { hypothesis: usize },
}

/// The best alignment, in order. Every item of both sequences is in exactly one pair.
pub fn align<T: Eq + Hash>(reference: &[T], hypothesis: &[T]) -> Vec<Pair> {
    let symbols = Symbols::new(reference, hypothesis);
    let mut pairs = Vec::with_capacity(reference.len().max(hypothesis.len()));
    symbols.align(0..reference.len(), 0..hypothesis.len(), symbols.edits().total(), &mut pairs);
    pairs
}

/// Both sequences as numbers, which SIMD can compare.
struct Symbols {
    reference: Vec<u32>,
    hypothesis: Vec<u32>,
    scoring: Scoring,
}

impl Symbols {
    fn new<T: Eq + Hash>(reference: &[T], hypothesis: &[T]) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |item| {
            let next = numbers.len() as u32;
            *numbers.entry(item).or_insert(next)
        };
        Self {
            reference: reference.iter().map(&mut number).collect(),
            hypothesis: hypothesis.iter().map(&mut number).collect(),
            scoring: Scoring::new(reference.len().min(hypothesis.len())),
        }
    }

    /// Widens the band until no alignment that leaves it could be as good as the best within it.
    fn edits(&self) -> Edits {
        let rows = self.reference.len();
        let cols = self.hypothesis.len();
        let mut slack = FIRST_SLACK.max(rows.abs_diff(cols) / 2);
        loop {
            let scores = last_row(&self.reference, &self.hypothesis, Band::new(rows, cols, slack), self.scoring);
            let edits = self.scoring.edits(scores[cols], rows, cols);
            let enough = Band::slack_for(rows, cols, edits.total());
            if slack >= enough {
                return edits;
            }
            // A last try just short of the band that is sure to do would cost nearly as much as that band.
            slack = if enough <= WIDENING * WIDENING * slack { enough } else { WIDENING * slack };
        }
    }

    /// Appends the best alignment of two ranges, which is known to have `distance` edits.
    fn align(&self, rows: Range<usize>, cols: Range<usize>, distance: usize, pairs: &mut Vec<Pair>) {
        if distance == 0 {
            pairs.extend(rows.zip(cols).map(|(reference, hypothesis)| Pair::Match { reference, hypothesis }));
            return;
        }
        if rows.len() <= 1 || cols.is_empty() {
            return self.align_directly(rows, cols, pairs);
        }
        // The band looks the same from both corners, so it serves the reversed half too.
        let band = Band::new(rows.len(), cols.len(), Band::slack_for(rows.len(), cols.len(), distance));
        let middle = rows.start.midpoint(rows.end);
        let hypothesis = &self.hypothesis[cols.clone()];
        let forward = last_row(&self.reference[rows.start..middle], hypothesis, band, self.scoring);
        let backward =
            last_row(&reversed(&self.reference[middle..rows.end]), &reversed(hypothesis), band, self.scoring);
        let score_through = |&col: &usize| forward[col] + backward[cols.len() - col];
        let crossing = (0..=cols.len()).max_by_key(score_through).expect("there is a column");
        let first_distance = self.scoring.edits(forward[crossing], middle - rows.start, crossing).total();
        self.align(rows.start..middle, cols.start..cols.start + crossing, first_distance, pairs);
        self.align(middle..rows.end, cols.start + crossing..cols.end, distance - first_distance, pairs);
    }

    /// As [`align`](Self::align), where a range is empty or the reference's has one item.
    fn align_directly(&self, rows: Range<usize>, cols: Range<usize>, pairs: &mut Vec<Pair>) {
        if rows.is_empty() || cols.is_empty() {
            pairs.extend(rows.map(|reference| Pair::Deletion { reference }));
            pairs.extend(cols.map(|hypothesis| Pair::Insertion { hypothesis }));
            return;
        }
        let reference = rows.start;
        let equal = cols.clone().find(|&col| self.hypothesis[col] == self.reference[reference]);
        for hypothesis in cols.clone() {
            pairs.push(match equal {
                Some(col) if col == hypothesis => Pair::Match { reference, hypothesis },
                None if hypothesis == cols.start => Pair::Substitution { reference, hypothesis },
                _ => Pair::Insertion { hypothesis },
            });
        }
    }
}

fn reversed(symbols: &[u32]) -> Vec<u32> {
    symbols.iter().rev().copied().collect()
}
