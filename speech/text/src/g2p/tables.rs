//! A learnt model as plain numbers, for storing.

/// All that a [`G2p`](super::G2p) has learnt. Most of the numbers are 0 or 1, so they compress well.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tables {
    /// Each graphone's letter, phones and cost, in order. The boundary of a word comes before them all, and is not listed.
    pub graphones: Vec<(char, Vec<u32>, u32)>,
    /// The n-grams form a trie, in breadth-first order. This is how many children each node has, but for the deepest.
    pub children: Vec<u32>,
    /// For each node but the root, which child it would be without its oldest graphone; a unigram has its graphone here.
    pub ranks: Vec<u32>,
    /// For each of those, its count.
    pub counts: Vec<u32>,
}
