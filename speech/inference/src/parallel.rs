//! Parallel work whose result does not depend on the number of threads.

use std::sync::Mutex;

/// Scratch values that are lent to one task at a time.
#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    /// Runs `task` with a value that nobody else is using.
    pub fn with<R>(&self, task: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut scratch = idle().pop().unwrap_or_default();
        let result = task(&mut scratch);
        idle().push(scratch);
        result
    }
}

/// Adds up `leaf` over runs of at most `run` items, merging along a tree that only the length decides.
pub fn sum_runs<T: Sync, S: Send>(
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
