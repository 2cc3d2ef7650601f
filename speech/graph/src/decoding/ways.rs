//! Weighted, labelled pointers, and a store that keeps each distinct list of them once.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash, Hasher};

/// An arc without a source.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Way {
    pub to: u32,
    pub log_weight: f32,
    /// A word, counted from 1, or 0.
    pub word: u32,
}

impl Hash for Way {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.to, self.log_weight.to_bits(), self.word).hash(hasher);
    }
}

impl Way {
    pub fn new(to: u32, log_weight: f32) -> Self {
        Self { to, log_weight, word: 0 }
    }

    /// This way and then `next`. At most one of them has a word.
    pub fn then(self, next: Self) -> Self {
        debug_assert!(self.word == 0 || next.word == 0);
        Self { to: next.to, log_weight: self.log_weight + next.log_weight, word: self.word | next.word }
    }
}

/// Takes out of some alternatives what can be paid or said before choosing among them: the best weight, and
/// the word if all have the same. That lets a beam see weights early, and makes more lists equal.
pub(super) fn factor<T>(items: &mut [T], way: impl Fn(&mut T) -> &mut Way) -> Way {
    let each = items.iter_mut().map(|item| *way(item));
    let common = each.reduce(|a, b| Way {
        to: 0,
        log_weight: a.log_weight.max(b.log_weight),
        word: if a.word == b.word { a.word } else { 0 },
    });
    let common = common.unwrap_or_default();
    for way in items.iter_mut().map(way) {
        way.log_weight -= common.log_weight;
        way.word -= common.word;
    }
    common
}

/// Lists, numbered from 0.
pub(super) struct Lists<T> {
    items: Vec<T>,
    starts: Vec<usize>,
    by_hash: FxHashMap<u32, u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: vec![0], by_hash: FxHashMap::default() }
    }
}

impl<T: Copy + Hash + PartialEq> Lists<T> {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.starts[id as usize]..self.starts[id as usize + 1]]
    }

    /// Adds a list that [`share`](Self::share) will not find.
    pub fn push(&mut self, list: &[T]) -> u32 {
        self.items.extend_from_slice(list);
        self.starts.push(self.items.len());
        self.len() as u32 - 1
    }

    /// The number of an equal list, which is added if need be.
    pub fn share(&mut self, list: &[T]) -> u32 {
        let (mut hash, new) = (FxBuildHasher.hash_one(list) as u32, self.len() as u32);
        loop {
            let known = match self.by_hash.entry(hash) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => {
                    place.insert(new);
                    return self.push(list);
                }
            };
            if self.get(known) == list {
                return known;
            }
            hash = hash.wrapping_add(1);
        }
    }
}
