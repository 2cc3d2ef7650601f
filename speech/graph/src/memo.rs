//! Answers that were given before, for threads to share without a lock.

use primitives::hash::scramble;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A megabyte, which has room for the states of the triphones that make up most of any text.
const SLOTS: usize = 1 << 17;
/// So many consecutive keys share a cache line.
const NEIGHBOURS: u64 = 4;
/// A slot has its key plus one, and below that the answer in so many bits.
const ANSWER_BITS: u32 = 24;

/// Some of the values of a function. It is no part of its owner's value: a copy starts empty.
#[derive(Default)]
pub(crate) struct Memo(OnceLock<Box<[AtomicU64]>>);

impl Memo {
    /// What `compute` gives, which must depend on `key` alone.
    #[inline]
    pub fn get_or(&self, key: u64, compute: impl FnOnce() -> u32) -> u32 {
        let slots = self.0.get_or_init(|| (0..SLOTS).map(|_| AtomicU64::new(0)).collect());
        let place = scramble(key / NEIGHBOURS).wrapping_mul(NEIGHBOURS) + key % NEIGHBOURS;
        let slot = &slots[place as usize % SLOTS];
        let (tag, kept) = (key.saturating_add(1), slot.load(Relaxed));
        if kept >> ANSWER_BITS == tag {
            return kept as u32 % (1 << ANSWER_BITS);
        }
        let answer = compute();
        if tag.leading_zeros() >= ANSWER_BITS && answer >> ANSWER_BITS == 0 {
            slot.store(tag << ANSWER_BITS | u64::from(answer), Relaxed);
        }
        answer
    }
}

impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Memo {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Memo")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_answer_is_right_whether_it_fits_a_slot_or_not() {
        let memo = Memo::default();
        let answer = |key: u64| (scramble(key) >> (32 + key % 16)) as u32;
        let keys = || (0..3 * SLOTS as u64).map(|index| scramble(index) >> (index % 64)).chain([0, u64::MAX]);
        assert!(keys().chain(keys()).all(|key| memo.get_or(key, || answer(key)) == answer(key)));
        memo.get_or(1 << 30, || 7);
        assert_eq!(memo.get_or(1 << 30, || unreachable!("it is known")), 7);
    }
}
