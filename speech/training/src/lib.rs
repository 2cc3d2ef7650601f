//! Training: from audio, transcripts and a lexicon to a [`Model`].
//!
//! Training is a list of *rounds* (`plan`). Every round aligns some of the corpus with the present model,
//! may estimate transforms or grow a tree, groups the frames by pdf, and runs EM on each pdf's mixture.
//! A round needs nothing of the one before but the model and the speakers' transforms, which is all that a
//! checkpoint holds. Sums are taken in a fixed order, within a process and then over the [`Cluster`].

mod chain;
mod checkpoint;
mod cluster;
mod covariance;
mod error;
mod first_cut;
mod flat_start;
mod given;
mod groups;
mod job;
mod labels;
mod mixtures;
#[cfg(feature = "mpi")]
pub mod mpi;
mod options;
mod plan;
mod round;
mod segments;
mod transforms;
mod tree;

pub use checkpoint::remove_checkpoint;
pub use cluster::{Alone, Cluster};
pub use error::{Error, Result};
pub use job::Job;
pub use options::{Alignments, Classes, Covariance, Method, Options, Stage, Start, front_end_for};

use checkpoint::Checkpoints;
use frontend::{Cmvn, Expansion};
use primitives::{Matrix, MatrixView, WordId};
use segments::Segment;
use senone_corpus::store::Workspace;
use senone_corpus::{Corpus, FeatureStore, Skipped};
use senone_inference::{Guesser, Transcripts, UnknownWord};
use senone_model::{Frames, Model, Parts};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What training did with its input.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Utterances that the last round trained on.
    pub utterances: usize,
    /// Their speakers.
    pub speakers: usize,
    /// Their length.
    pub hours: f64,
    /// The mean log-likelihood of a frame in the last pass.
    pub log_likelihood: f64,
    /// Each round, in order.
    pub rounds: Vec<RoundReport>,
    /// Stages that were shrunk or skipped, and why.
    pub notes: Vec<String>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
    /// Inputs that were left out.
    pub skipped: Vec<Skipped>,
}

/// One alignment of some of the corpus, and the model that came of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoundReport {
    /// The stage that it is part of.
    pub stage: String,
    /// The frames that it aligned.
    pub frames: f64,
    /// Their mean log-likelihood in its last pass; 0 for the flat start. Stages with different features do not compare.
    pub log_likelihood: f64,
}

/// A model and its report.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model.
    pub model: Model,
    /// What went into it.
    pub report: Report,
}

/// What stays the same throughout: this process's part of the corpus, and the means to work on it.
struct Data<'a> {
    corpus: &'a Corpus,
    features: FeatureStore,
    /// By speaker.
    cmvn: Vec<Cmvn>,
    words: Vec<Vec<WordId>>,
    /// By utterance, alignments to use in the first round in place of a search.
    given: Option<Vec<Option<Vec<i32>>>>,
    options: &'a Options,
    job: &'a Job<'a>,
    workspace: Workspace,
}

impl Data<'_> {
    /// The static features of the whole utterance that a segment is part of.
    fn statics(&self, segment: &Segment) -> MatrixView<'_, f32> {
        self.features.statics(segment.utterance).expect("segments are made only of utterances that have features")
    }

    fn speaker(&self, segment: &Segment) -> usize {
        self.corpus.utterances[segment.utterance].speaker
    }

    /// The frames of the whole utterance that a segment is part of, normalised, expanded, and times `matrix`.
    fn frames<'s>(&'s self, segment: &Segment, expansion: Expansion, matrix: Option<&'s Matrix<f32>>) -> Frames<'s> {
        Frames::new(self.statics(segment), &self.cmvn[self.speaker(segment)], expansion, matrix.map(Matrix::view))
    }
}

/// What one round hands to the next, and is the same in every process.
#[derive(Serialize, Deserialize)]
struct Shared {
    done: Vec<RoundReport>,
    model: Parts,
    notes: Vec<String>,
}

/// What one round hands to the next about this process's own speakers.
#[derive(Clone, Serialize, Deserialize)]
struct Local {
    speakers: Vec<Option<Matrix<f32>>>,
    segments: Vec<Segment>,
}

/// Trains a model. On a cluster every process calls this with the whole corpus, and gets the same result.
///
/// A checkpoint, if the job asks for them, outlives the call: [`remove_checkpoint`] once the model is stored.
pub fn train(corpus: &Corpus, start: Start, options: &Options, job: &Job<'_>) -> Result<Trained> {
    let mut checkpoints = Checkpoints::open(job)?;
    let (mut model, first_stage, alignments) = start.into_model(corpus, options)?;
    let own_words = model.lexicon.num_words();
    let shard = (job.cluster.size() > 1).then(|| corpus.shard(job.cluster.rank(), job.cluster.size()));
    let (whole, corpus) = (corpus, shard.as_ref().unwrap_or(corpus));
    let workspace = job.workspace();
    // Every process guesses the words of the whole corpus, so that all have one lexicon.
    let read_words = || {
        let texts: Vec<_> = whole.utterances.iter().map(|utterance| utterance.text.as_str()).collect();
        Transcripts::read(&texts, &model.lexicon, model.transition_model.phones(), Some(&Guesser::default()))
    };
    let (transcripts, features) =
        rayon::join(read_words, || FeatureStore::compute(corpus, &model.front, &workspace, job.progress));
    let features = features?;
    let cmvn = features.cmvn_by_speaker(corpus, &model.front);
    let Transcripts { each, guessed, unknown } = transcripts;
    let by_id: BTreeMap<_, _> = whole.utterances.iter().map(|utterance| &utterance.id).zip(each).collect();
    let words = corpus.utterances.iter().map(|it| by_id[&it.id].iter().map(|word| word.id).collect()).collect();
    model.lexicon.extend(guessed);
    let given = alignments.map(|mut all| corpus.utterances.iter().map(|utterance| all.remove(&utterance.id)).collect());
    let data = Data { corpus, features, cmvn, words, given, options, job, workspace };
    let (segments, mut skipped) = segments::whole_utterances(&data);
    skipped.extend(corpus.skipped.iter().cloned());
    let corpus_size = segments::CorpusSize::take(&data, &segments);
    if corpus_size.frames == 0 {
        return Err(nothing_to_train_on(corpus, job.cluster.share(skipped).concat()));
    }

    let (rounds, mut notes) = plan::plan(&corpus_size, first_stage, &model, options);
    notes.extend(given::check(&data, &model.transition_model)?);
    let local = Local { speakers: vec![None; corpus.speakers.len()], segments };
    let (shared, mut local) = checkpoints.resume(&data, (Shared { done: Vec::new(), model, notes }, local));
    if corpus_size.needs_first_cut && first_stage == Stage::Mono && shared.done.is_empty() && data.given.is_none() {
        job.progress.begin("cutting long recordings", 1);
        local.segments = first_cut::segments(&data, &shared.model, &local.segments)?;
        job.progress.advance(1);
    }
    let mut trainer = round::Trainer::new(&data, shared, local);
    let first = trainer.shared.done.len();
    let task = if first == 0 { "training" } else { "training, resumed from a checkpoint" };
    job.progress.begin(
        task,
        rounds[first..].iter().map(|round| round.work(corpus_size.frames)).sum::<u64>() / job.cluster.size() as u64,
    );
    let mut outcome = round::Outcome::default();
    for (index, round) in rounds.iter().enumerate().skip(first) {
        if job.cluster.share(job.progress.is_cancelled()).contains(&true) {
            return Err(Error::Cancelled);
        }
        job.progress.step(round.stage.name());
        outcome = trainer.run(round)?;
        let round::Outcome { frames, log_likelihood, .. } = outcome;
        trainer.shared.done.push(RoundReport { stage: round.stage.name().into(), frames, log_likelihood });
        let was_long = round.work(corpus_size.frames) >= checkpoint::WORTH_SAVING;
        if rounds.get(index + 1).is_some_and(|next| next.stage != round.stage || was_long) {
            checkpoints.save(&trainer.shared, &trainer.local)?;
        }
    }

    let Shared { mut model, notes, done } = trainer.shared;
    model.lexicon.truncate(own_words);
    let failed: BTreeMap<_, _> =
        outcome.failures.into_iter().filter(|(utterance, _)| !outcome.used.contains(utterance)).collect();
    skipped.extend(failed.into_iter().map(|(utterance, reason)| corpus.skip(utterance, reason)));
    let mut skipped = job.cluster.share(skipped).concat();
    skipped.sort();
    let speakers: BTreeSet<_> = outcome.used.iter().map(|&index| corpus.utterances[index].speaker).collect();
    let mut totals = [outcome.used.len() as f64, speakers.len() as f64];
    job.cluster.sum(&mut totals);
    if totals[0] == 0.0 {
        return Err(nothing_to_train_on(corpus, skipped));
    }
    let report = Report {
        utterances: totals[0] as usize,
        speakers: totals[1] as usize,
        hours: outcome.frames * model.front.frame_shift() / 3600.0,
        log_likelihood: outcome.log_likelihood,
        rounds: done,
        notes,
        unknown_words: unknown,
        skipped,
    };
    Ok(Trained { model: Model::new(model)?, report })
}

fn nothing_to_train_on(corpus: &Corpus, skipped: Vec<Skipped>) -> Error {
    let examples: String =
        skipped.iter().take(5).map(|it| format!("\n  {} ({}): {}", it.id, it.file, it.reason)).collect();
    Error::input(
        &corpus.path,
        format!("nothing to train on: all {} inputs were left out, such as{examples}", skipped.len()),
    )
}
