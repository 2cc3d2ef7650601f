//! What training tells its caller.

use gmm::MleReport;
use senone_corpus::Skipped;
use senone_inference::UnknownWord;
use serde::{Deserialize, Serialize};

/// What training did with its input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Utterances that the last round trained on, whole or in part.
    pub utterances: usize,
    /// Their speakers.
    pub speakers: usize,
    /// The audio that it trained on.
    pub hours: f64,
    /// The mean log-likelihood of a frame in the last pass.
    pub log_likelihood: f64,
    /// Each round, in order.
    pub rounds: Vec<RoundReport>,
    /// What could not be done as asked, and why: stages that were skipped, transforms that stayed the identity, and
    /// parts of the model that had too little data.
    pub notes: Vec<String>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
    /// Inputs of which nothing was used.
    pub skipped: Vec<Skipped>,
    /// All the audio that was read and not trained on: that of `skipped`, and parts of other utterances.
    pub left_out: Vec<LeftOut>,
}

/// An utterance, or part of one, that was not trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The utterance.
    pub id: String,
    /// Its file.
    pub file: String,
    /// In seconds from the start of the recording.
    pub start: f64,
    /// The same.
    pub end: f64,
    /// Why.
    pub reason: String,
}

/// One alignment of a subset of the corpus, and the model that came of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoundReport {
    /// The stage that it is part of.
    pub stage: String,
    /// The frames that it aligned.
    pub frames: f64,
    /// Their mean log-likelihood in its last pass; 0 for the flat start. Stages with different features do not compare.
    pub log_likelihood: f64,
    /// Utterances, or segments of long ones, that it could not align.
    pub unaligned_segments: usize,
    /// Speakers for whom it could estimate no fMLLR transform.
    pub unadapted_speakers: usize,
    /// Variances that its last pass raised to the floor.
    pub floored_variances: usize,
    /// Gaussians that it dropped for too few frames.
    pub dropped_gaussians: usize,
    /// Gaussians that its last pass left as they were, for want of frames.
    pub unchanged_gaussians: usize,
}

impl RoundReport {
    /// Takes in an update of all the mixtures, which supersedes those before it.
    pub(crate) fn record(&mut self, update: &MleReport) {
        self.log_likelihood = update.log_likelihood / update.occupancy.max(1.0);
        self.floored_variances = update.floored;
        self.dropped_gaussians += update.dropped;
        self.unchanged_gaussians = update.unchanged;
    }
}

/// The first few of `names`, for a message.
pub(crate) fn examples(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    let rest = if names.len() > SHOWN { ", …" } else { "" };
    format!("{}{rest}", shown.join(", "))
}

impl Report {
    /// Whether any input, or any part of one, was not trained on.
    pub fn left_anything_out(&self) -> bool {
        !(self.skipped.is_empty() && self.left_out.is_empty())
    }
}
