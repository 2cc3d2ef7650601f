//! The surroundings of a run: who watches it, where it may put files, and who shares the work.

use crate::{Alone, Cluster};
use senone_corpus::store::Workspace;
use senone_inference::Progress;
use std::path::PathBuf;

/// The surroundings of a run. None of them changes its result, but for the size of the cluster.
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
}

impl Default for Job<'_> {
    fn default() -> Self {
        Self {
            progress: &(),
            cluster: &Alone,
            spill_folder: std::env::temp_dir(),
            memory: 768 << 20,
            checkpoint_folder: None,
        }
    }
}

impl Job<'_> {
    /// Room for the run's features.
    pub fn workspace(&self) -> Workspace {
        Workspace::new(&self.spill_folder, self.memory)
    }
}
