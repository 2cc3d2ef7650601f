//! A learnt model as plain numbers, for storing.

use primitives::PackedInts;

/// Graphones in the longest n-grams: about a word.
pub(super) const ORDER: usize = 7;
/// The node of the empty n-gram. Any other is one more than its place in the tables.
pub(super) const ROOT: u32 = 0;

/// All that a [`G2p`](super::G2p) has learnt, in the form in which it is used. Most of the numbers are 0 or 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tables {
    /// Each graphone's letter, phones and cost, in order. The boundary of a word comes before them all, and is not listed.
    pub graphones: Vec<(char, Vec<u32>, u32)>,
    /// The n-grams form a trie, in breadth-first order. This is how many children each node has, but for the deepest.
    pub children: PackedInts,
    /// For each node but the root, which child it would be without its oldest graphone; a unigram has its graphone here.
    pub ranks: PackedInts,
    /// For each of those, its count less one.
    pub repeats: PackedInts,
}
