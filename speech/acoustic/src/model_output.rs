//! Where training puts its model, its report and its checkpoints.

use crate::corpus::Skipped;
use crate::guard::{self, BESIDE, Changes, Guard};
use crate::train::{self, Trained};
use crate::{Corpus, Job, Result};
use io_formats::folder_of;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The files of a model that is to be trained: `MODEL`, `MODEL.report.json`, and the folder `MODEL.work`.
#[derive(Debug)]
pub struct ModelOutput<'a> {
    path: &'a Path,
    corpus: &'a Corpus,
    guard: Guard,
}

/// What was written beside a model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Saved {
    /// The report, if there is one.
    pub report: Option<PathBuf>,
    /// What became of a file that had the report's name.
    pub changes: Changes,
}

#[derive(Serialize)]
struct ReportFile<'a> {
    #[serde(flatten)]
    report: &'a train::Report,
    unused: &'a [Skipped],
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

impl<'a> ModelOutput<'a> {
    /// Creates the model's folder. Fails, before any work, if the model would replace an input or cannot be written.
    pub fn prepare(path: &'a Path, corpus: &'a Corpus, guard: &Guard) -> Result<Self> {
        let guard = guard.and_sparing(&corpus.inputs);
        if !path.exists() {
            guard::create_folder(folder_of(path))?;
        }
        guard.check_file(path)?;
        Ok(Self { path, corpus, guard })
    }

    /// `job`, with checkpoints, and with the features that do not fit in memory in the model's folder.
    pub fn job<'j>(&self, job: Job<'j>) -> Job<'j> {
        let checkpoint_folder = Some(with_ending(self.path, ".work"));
        Job { checkpoint_folder, spill_folder: folder_of(self.path).into(), ..job }
    }

    /// Stores the model, with a report if anything was left out, and removes the job's checkpoint. Of a cluster, only
    /// the first process writes.
    pub fn write(&self, trained: &Trained, job: &Job<'_>) -> Result<Saved> {
        if job.cluster.rank() != 0 {
            return Ok(Saved::default());
        }
        trained.model.save(self.path)?;
        let folder = self.guard.folder(folder_of(self.path));
        let name = with_ending(self.path.file_name().unwrap_or_default().as_ref(), ".report.json");
        let mut report = None;
        // A report that is there already would otherwise be taken for this model's.
        let is_there = folder.was_written(&name) || folder_of(self.path).join(&name).exists();
        if is_there || trained.report.left_anything_out() {
            let content = ReportFile { report: &trained.report, unused: &self.corpus.unused };
            let json = serde_json::to_vec_pretty(&content).expect("a report is plain data");
            report = Some(folder.write(&name, BESIDE, None, &json)?);
        }
        let changes = folder.finish()?;
        train::remove_checkpoint(job);
        Ok(Saved { report, changes })
    }
}
