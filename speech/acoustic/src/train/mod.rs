//! Training: from audio, transcripts and a lexicon to a [`Model`].
//!
//! Training is a list of *rounds* (`plan`). Every round aligns some of the corpus with the present model,
//! may estimate transforms or grow a tree, groups the frames by pdf, and runs EM on each pdf's mixture.
//! A round needs nothing of the one before but the model and the speakers' transforms, which is all that a
//! checkpoint holds. Sums are taken in a fixed order, within a process and then over the [`Cluster`](crate::Cluster).

mod chain;
mod checkpoint;
mod covariance;
mod first_cut;
mod flat_start;
mod given;
mod groups;
mod labels;
mod mixtures;
mod options;
mod plan;
mod round;
mod segments;
mod transforms;
mod tree;

pub use checkpoint::remove_checkpoint;
pub use options::{Classes, Covariance, Method, Options, Stage, Start};
pub(crate) use tree::roots;

use crate::corpus::Skipped;
use crate::model::Parts;
use crate::statics::Statics;
use crate::store::Workspace;
use crate::transcripts::Transcripts;
use crate::{Corpus, Error, Job, Model, Result, UnknownWord};
use checkpoint::Checkpoints;
use primitives::{Matrix, MatrixView, WordId};
use segments::Segment;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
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
    statics: Statics,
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
        self.statics.get(segment.utterance).expect("segments are made only of utterances that have features")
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
    let (workspace, mut lexicon) = (Workspace::new(job), Cow::Owned(model.lexicon));
    // Every process guesses the words of the whole corpus, so that all have one lexicon.
    let read_words = || {
        let mut read = |corpus| Transcripts::read(corpus, &mut lexicon, model.transition_model.phones(), true);
        let Transcripts { words, unknown, .. } = read(whole);
        (shard.as_ref().map_or(words, |own| read(own).words), unknown)
    };
    let ((words, unknown), statics) =
        rayon::join(read_words, || Statics::compute(corpus, &model.front, &workspace, job.progress));
    let statics = statics?;
    model.lexicon = lexicon.into_owned();
    let given = alignments.map(|mut all| corpus.utterances.iter().map(|utterance| all.remove(&utterance.id)).collect());
    let data = Data { corpus, statics, words, given, options, job, workspace };
    let (segments, mut skipped) = segments::whole_utterances(&data);
    skipped.extend(corpus.skipped.iter().cloned());
    let census = segments::Census::take(&data, &segments);
    if census.frames == 0 {
        return Err(nothing_to_train_on(corpus, job.cluster.share(skipped).concat()));
    }

    let (rounds, mut notes) = plan::plan(&census, first_stage, &model, options);
    notes.extend(given::check(&data, &model.transition_model)?);
    let local = Local { speakers: vec![None; corpus.speakers.len()], segments };
    let (shared, mut local) = checkpoints.resume(&data, (Shared { done: Vec::new(), model, notes }, local));
    if census.needs_first_cut && first_stage == Stage::Mono && shared.done.is_empty() && data.given.is_none() {
        job.progress.begin("cutting long recordings", 1);
        local.segments = first_cut::segments(&data, &shared.model, &local.segments)?;
        job.progress.advance(1);
    }
    let mut trainer = round::Trainer::new(&data, shared, local);
    let first = trainer.shared.done.len();
    let task = if first == 0 { "training" } else { "training, resumed from a checkpoint" };
    job.progress.begin(
        task,
        rounds[first..].iter().map(|round| round.work(census.frames)).sum::<u64>() / job.cluster.size() as u64,
    );
    let mut outcome = round::Outcome::default();
    for (index, round) in rounds.iter().enumerate().skip(first) {
        job.progress.step(round.stage.name());
        outcome = trainer.run(round)?;
        let round::Outcome { frames, log_likelihood, .. } = outcome;
        trainer.shared.done.push(RoundReport { stage: round.stage.name().into(), frames, log_likelihood });
        let was_long = round.work(census.frames) >= checkpoint::WORTH_SAVING;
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
