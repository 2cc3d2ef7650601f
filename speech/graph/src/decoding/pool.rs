//! Many short lists in one allocation. Interning a state's list of arcs is what minimises the graph as it is built.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};

/// Numbered lists. The first of them may be those of a `base`, which other pools share.
pub(super) struct ListPool<'a, T> {
    base: Option<&'a Self>,
    /// The number of its first own list.
    first_id: u32,
    items: Vec<T>,
    starts: Vec<u32>,
    /// A list whose hash is taken has the next free one.
    by_hash: FxHashMap<u32, u32>,
}

impl<'a, T: Copy + Hash + PartialEq> ListPool<'a, T> {
    pub fn new(base: Option<&'a Self>) -> Self {
        let first_id = base.map_or(0, Self::next_id);
        Self { base, first_id, items: Vec::new(), starts: vec![0], by_hash: FxHashMap::default() }
    }

    pub fn first_id(&self) -> u32 {
        self.first_id
    }

    pub fn next_id(&self) -> u32 {
        self.first_id + self.starts.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[T] {
        let owner = self.base.filter(|_| id < self.first_id).unwrap_or(self);
        let index = (id - owner.first_id) as usize;
        &owner.items[owner.starts[index] as usize..owner.starts[index + 1] as usize]
    }

    /// Its own lists, in order.
    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        self.starts.windows(2).map(|range| &self.items[range[0] as usize..range[1] as usize])
    }

    /// Adds a list that [`intern`](Self::intern) need not find.
    #[inline]
    pub fn push(&mut self, list: &[T]) -> u32 {
        self.items.extend(list.iter().copied());
        self.starts.push(self.items.len() as u32);
        self.next_id() - 1
    }

    /// The number of an equal list, which is added if need be. `newest` is the last of the lists that it refers to, and must
    /// be the same for equal lists.
    ///
    /// A list is younger than any that it refers to, and most come straight after one. Those need no hash table.
    #[inline]
    pub fn intern(&mut self, list: &[T], newest: Option<u32>) -> u32 {
        match newest.map(|newest| newest + 1) {
            Some(next) if next == self.next_id() => self.push(list),
            Some(next) if self.get(next) == list => next,
            _ => self.intern_by_hash(list, newest.is_none_or(|newest| newest < self.first_id)),
        }
    }

    fn intern_by_hash(&mut self, list: &[T], may_be_in_base: bool) -> u32 {
        let hash = FxBuildHasher.hash_one(list) as u32;
        if let Some(Ok(known)) = self.base.filter(|_| may_be_in_base).map(|base| base.find(list, hash)) {
            return known;
        }
        self.find(list, hash).unwrap_or_else(|free| {
            self.by_hash.insert(free, self.next_id());
            self.push(list)
        })
    }

    /// The number of an equal list in its own hash table, or else the hash to give it.
    fn find(&self, list: &[T], mut hash: u32) -> Result<u32, u32> {
        while let Some(&known) = self.by_hash.get(&hash) {
            if self.get(known) == list {
                return Ok(known);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }
}
