//! Many short lists in one allocation. Interning a state's list of arcs is what minimises the graph as it is built.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

/// Lists, numbered from 0.
pub(super) struct ListPool<T> {
    items: Vec<T>,
    starts: Vec<usize>,
    /// A list whose hash is taken has the next free one.
    by_hash: FxHashMap<u32, u32>,
}

impl<T> Default for ListPool<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: vec![0], by_hash: FxHashMap::default() }
    }
}

impl<T: Copy + Hash + PartialEq> ListPool<T> {
    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.starts[id as usize]..self.starts[id as usize + 1]]
    }

    /// Adds a list that [`intern`](Self::intern) will not find.
    pub fn push(&mut self, list: &[T]) -> u32 {
        self.items.extend_from_slice(list);
        self.starts.push(self.items.len());
        self.len() as u32 - 1
    }

    /// The number of an equal list, which is added if need be.
    pub fn intern(&mut self, list: &[T]) -> u32 {
        let mut hash = FxBuildHasher.hash_one(list) as u32;
        let next_id = self.len() as u32;
        loop {
            let known = match self.by_hash.entry(hash) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(slot) => {
                    slot.insert(next_id);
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
