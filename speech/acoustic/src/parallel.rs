//! Parallel work whose result does not depend on the number of threads.

use std::sync::Mutex;

/// Scratch values that are lent to one task at a time.
#[derive(Default)]
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn with<R>(&self, task: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut scratch = idle().pop().unwrap_or_default();
        let result = task(&mut scratch);
        idle().push(scratch);
        result
    }
}

/// Adds up `leaf` over runs of at most `run` items, merging along a tree that only the length decides.
pub(crate) fn sum_runs<T: Sync, S: Send>(
    items: &[T],
    run: usize,
    leaf: &(impl Fn(&[T]) -> S + Sync),
    merge: &(impl Fn(&mut S, &S) + Sync),
) -> S {
    if items.len() <= run.max(1) {
        return leaf(items);
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (mut sum, other) = rayon::join(|| sum_runs(left, run, leaf, merge), || sum_runs(right, run, leaf, merge));
    merge(&mut sum, &other);
    sum
}

/// A well-mixed function of a number (SplitMix64's), for choices that must be the same in every process.
pub(crate) fn scramble(seed: u64) -> u64 {
    let x = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// [`scramble`] as a fraction from 0 up to 1.
pub(crate) fn fraction(seed: u64) -> f64 {
    (scramble(seed) >> 11) as f64 / (1u64 << 53) as f64
}
