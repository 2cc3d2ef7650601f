//! Watching a run, and stopping it.

use crate::{Error, Result};

/// Watches a run. It is called from many threads.
pub trait Progress: Sync {
    /// A task of `total` units of work begins, and the one before it has ended.
    fn begin(&self, _task: &str, _total: u64) {}
    /// The task has reached a new step.
    fn step(&self, _name: &str) {}
    /// More units are done. In aligning and recognising, a unit is a frame.
    fn advance(&self, _units: u64) {}
    /// Whether the run should stop. It is asked between searches, and the run then ends with an error.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Progress for () {}

/// Cancels the run once it is set.
impl Progress for std::sync::atomic::AtomicBool {
    fn is_cancelled(&self) -> bool {
        self.load(std::sync::atomic::Ordering::Relaxed)
    }
}

/// Fails if the run should stop.
pub(crate) fn proceed(progress: &dyn Progress) -> Result<()> {
    if progress.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
