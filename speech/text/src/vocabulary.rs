//! What reading a text needs to know of a lexicon.

use crate::fold;
use primitives::WordId;

/// The spellings of a lexicon. Letter case and typography make no difference to them.
pub trait Vocabulary {
    /// The entry of a spelling, if there is one.
    fn find(&self, spelling: &str) -> Option<WordId>;

    /// Whether some entry starts with `prefix`.
    fn has_prefix(&self, prefix: &str) -> bool;

    /// The number of entries.
    fn num_words(&self) -> usize;
}

/// A short list of spellings.
impl Vocabulary for [&str] {
    fn find(&self, spelling: &str) -> Option<WordId> {
        let folded = fold(spelling);
        self.iter().position(|word| fold(word) == folded).map(WordId::from_index)
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        let folded = fold(prefix);
        self.iter().any(|word| fold(word).starts_with(&folded))
    }

    fn num_words(&self) -> usize {
        self.len()
    }
}
