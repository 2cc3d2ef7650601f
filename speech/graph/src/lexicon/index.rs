//! Finds a lexicon's words by their spellings, whatever the letter case and the typography.

use primitives::WordId;
use senone_text::fold;

/// Appends a spelling without case or typography. `I` is the capital of `i`, but in Turkish of `ı`, so those two are one here.
fn push_key(spelling: &str, keys: &mut String) {
    // Most spellings have no typography, and a lexicon makes the keys of all its own as it loads.
    if spelling.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        let start = keys.len();
        keys.push_str(spelling);
        keys[start..].make_ascii_lowercase();
    } else {
        keys.push_str(&fold(spelling).replace('ı', "i"));
    }
}

fn key_of(spelling: &str) -> String {
    let mut key = String::with_capacity(spelling.len());
    push_key(spelling, &mut key);
    key
}

#[derive(Clone, Debug)]
pub(super) struct Index {
    /// Those of the words, end to end.
    keys: String,
    /// By word id, where its key ends; and 0 before the first.
    ends: Vec<usize>,
    /// By key, and then by id.
    sorted: Vec<WordId>,
}

impl Default for Index {
    fn default() -> Self {
        Self { keys: String::new(), ends: vec![0], sorted: Vec::new() }
    }
}

impl Index {
    pub fn new<'a>(spellings: impl Iterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        index.extend(spellings);
        index
    }

    #[inline]
    fn key(&self, id: WordId) -> &[u8] {
        &self.keys.as_bytes()[self.ends[id.index() - 1]..self.ends[id.index()]]
    }

    /// Takes in the next words.
    pub fn extend<'a>(&mut self, spellings: impl Iterator<Item = &'a str>) {
        let first = self.ends.len();
        self.ends.reserve(spellings.size_hint().0);
        for spelling in spellings {
            push_key(spelling, &mut self.keys);
            self.ends.push(self.keys.len());
        }
        let mut sorted = std::mem::take(&mut self.sorted);
        sorted.extend((first..self.ends.len()).map(WordId::from_index));
        // Lexicons are made in this order, and a stable sort takes one pass over such a run.
        sorted.sort_by_key(|&id| self.key(id));
        self.sorted = sorted;
    }

    pub fn truncate(&mut self, num_words: usize) {
        self.ends.truncate(num_words + 1);
        self.keys.truncate(self.ends[self.ends.len() - 1]);
        self.sorted.retain(|id| id.index() <= num_words);
    }

    /// The words from the first whose key is not before `key`.
    fn starting_at(&self, key: &str) -> &[WordId] {
        &self.sorted[self.sorted.partition_point(|&id| self.key(id) < key.as_bytes())..]
    }

    /// The words that have the same key as `spelling`.
    pub fn alike(&self, spelling: &str) -> &[WordId] {
        let key = key_of(spelling);
        let rest = self.starting_at(&key);
        &rest[..rest.iter().take_while(|&&id| self.key(id) == key.as_bytes()).count()]
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        let key = key_of(prefix);
        self.starting_at(&key).first().is_some_and(|&id| self.key(id).starts_with(key.as_bytes()))
    }
}
