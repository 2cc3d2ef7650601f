//! What `senone train` and `senone adapt` share: storing the model, and the summary.

use crate::outcome::Result;
use crate::speech::{self, GuardArgs};
use crate::summary::{Account, count, duration};
use acoustic::train::{self, Trained};
use acoustic::{Cluster, Corpus, Job, ModelOutput};
use std::collections::HashSet;
use std::path::Path;

fn describe(done: &str, Trained { model, report }: &Trained, path: &Path) -> String {
    let summary = model.summary();
    let mut text = format!(
        "{done} {} on {} ({}, {}): stage {}, {}, {}.\n",
        path.display(),
        duration(report.hours * 3600.0),
        count(report.utterances, "utterance"),
        count(report.speakers, "speaker"),
        summary.stage,
        count(summary.pdfs, "pdf"),
        count(summary.gaussians, "Gaussian"),
    );
    text.extend(report.notes.iter().map(|note| format!("Note: {note}.\n")));
    text
}

/// Lines on how much audio was not trained on, with the longest stretches of the utterances that were used in part.
fn unused_audio(report: &train::Report, full_list: &Path) -> String {
    const SHOWN: usize = 3;
    if report.left_out.is_empty() {
        return String::new();
    }
    let length = |it: &train::LeftOut| it.end - it.start;
    let total = duration(report.left_out.iter().map(length).sum());
    let mut text = format!("Not trained on: {total} of audio, which {} lists.\n", full_list.display());
    let skipped: HashSet<_> = report.skipped.iter().map(|it| &it.id).collect();
    let mut parts: Vec<_> = report.left_out.iter().filter(|it| !skipped.contains(&it.id)).collect();
    parts.sort_by(|a, b| length(b).total_cmp(&length(a)));
    for part in parts.into_iter().take(SHOWN) {
        text += &format!("  {}, from {:.1} to {:.1} s: {}\n", part.id, part.start, part.end, part.reason);
    }
    text
}

/// Where a model is to go.
pub struct Destination<'a> {
    pub path: &'a Path,
    pub guard: &'a GuardArgs,
    pub cluster: &'a dyn Cluster,
}

impl Destination<'_> {
    /// Stores the model that `work` makes of a `channel` of `corpus`. The summary starts with what was `done`.
    pub fn make(
        &self,
        done: &str,
        corpus: &Corpus,
        channel: Option<usize>,
        work: impl FnOnce(&Job<'_>) -> train::Result<Trained>,
    ) -> Result {
        let output = ModelOutput::prepare(self.path, corpus, &self.guard.guard())?;
        let (trained, saved) = speech::with_job(self.cluster, |job| -> Result<_> {
            let job = output.job(job);
            let trained = work(&job)?;
            let saved = output.write(&trained, &job)?;
            Ok((trained, saved))
        })?;

        let mut json = serde_json::to_value(&trained.report)?;
        json["model"] = serde_json::to_value(trained.model.summary())?;
        let account = Account {
            unknown_words: &trained.report.unknown_words,
            changes: saved.changes,
            report: saved.report.as_deref(),
            ..Account::new(corpus, channel, &trained.report.skipped)
        };
        let text = describe(done, &trained, self.path) + &unused_audio(&trained.report, account.full_list());
        Ok(account.after(text, json))
    }
}
