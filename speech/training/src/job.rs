//! The surroundings of a run: who watches it, where it may put files, and who shares the work.

use crate::error::{Error, Result};
use primitives::NonExhaustive;
use senone_corpus::store::Workspace;
use senone_corpus::{Alone, Cluster};
use senone_inference::Progress;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The surroundings of a run. None of them changes its result, but for the size of the cluster.
///
/// More fields may come, so end a literal with `..Job::default()`.
#[derive(Clone)]
pub struct Job<'a> {
    /// Default: nobody.
    pub progress: &'a dyn Progress,
    /// Default: this process [`Alone`].
    pub cluster: &'a dyn Cluster,
    /// An existing folder for features that do not fit in `memory`. Their files have no names, so they
    /// vanish however the process ends. Default: the system's temporary folder.
    pub spill_folder: PathBuf,
    /// Bytes of features to hold in memory. Default 768 MiB.
    pub memory: usize,
    /// A folder to create for training's [checkpoint](crate::remove_checkpoint). Default: no checkpoints.
    pub checkpoint_folder: Option<PathBuf>,
    #[doc(hidden)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for Job<'_> {
    fn default() -> Self {
        Self {
            progress: &(),
            cluster: &Alone,
            spill_folder: std::env::temp_dir(),
            memory: 768 << 20,
            checkpoint_folder: None,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl Job<'_> {
    /// Room for the run's features.
    pub fn workspace(&self) -> Workspace {
        Workspace::new(&self.spill_folder, self.memory)
    }
}

/// Stops a run when its [`Progress`] asks for that.
///
/// A process that returned by itself would leave the others waiting. So a long loop skips its remaining items once
/// [`is_requested`](Self::is_requested), and [`check`](Self::check) follows before anything reads what the loop made.
pub(crate) struct Cancellation<'a> {
    job: &'a Job<'a>,
    /// Stays set, since work has been skipped.
    requested: AtomicBool,
}

impl<'a> Cancellation<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, requested: AtomicBool::new(false) }
    }

    /// Whether this process has been asked to stop. Any thread may call it.
    pub fn is_requested(&self) -> bool {
        if self.job.progress.is_cancelled() {
            self.requested.store(true, Relaxed);
        }
        self.requested.load(Relaxed)
    }

    /// Fails in every process if any has been asked to stop. It is a collective operation.
    pub fn check(&self) -> Result<()> {
        let requests = self.job.cluster.share(self.is_requested());
        if requests.contains(&true) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
