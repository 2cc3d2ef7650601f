//! A whole run: read the corpus, make the schedule, run its rounds, and account for the result.

use crate::account::{self, Account};
use crate::checkpoint::{self, Checkpoints};
use crate::copies;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::history::History;
use crate::job::Job;
use crate::lenience;
use crate::options::{Options, Stage};
use crate::report::Report;
use crate::schedule::{self, Recipe, Round, Schedule};
use crate::segment::CorpusSize;
use crate::siblings::Siblings;
use crate::start::{Initial, Start};
use crate::state::{Local, Shared};
use crate::steps::{fmllr, given};
use crate::trainer::Trainer;
use gmm::DiagGmm;
use senone_corpus::Corpus;
use senone_inference::Guesser;
use senone_model::{Model, Parts, Settings};

/// Weights of language models are customary for an even chance of a pause, and learnt pauses make each word cheaper. In
/// fluent speech, where they save most, a long word also splits into short ones most easily. So the word penalty is this
/// many times the saving, up to so many nats.
const PENALTY_FOR_SAVING: f32 = 3.0;
const MOST_PENALTY: f32 = 1.0;
const SECONDS_PER_HOUR: f64 = 3_600.0;
/// Training from a model says so if the new one will be this many times smaller,
const NOTABLE_SHRINKING: usize = 2;
/// and refuses if it will be this many.
const REFUSED_SHRINKING: usize = 10;

/// Under a model that has heard noise, a wrong path can lead for longer, so its alignments need a wider beam.
const AUGMENTED_BEAM: f32 = 10.0;

/// A model and its report.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model.
    pub model: Model,
    /// What went into it.
    pub report: Report,
}

/// What a run has made.
struct Finished {
    model: Parts,
    report: Report,
    /// Of a model that has heard copies in noise; else 0.
    lenience: f32,
    /// It has learnt from the lexicon already if the corpus had unknown words.
    guesser: Guesser,
}

/// Trains a model. On a cluster every process calls this with the whole corpus, and gets the same result.
///
/// A checkpoint, if the job asks for them, outlives the call: [`remove_checkpoint`](crate::remove_checkpoint) once the
/// model is stored. If the job's progress cancels the run in any process, it ends in all of them with
/// [`Error::Cancelled`](crate::Error::Cancelled), and can be resumed from that checkpoint.
pub fn train(corpus: &Corpus, start: Start, options: &Options, job: &Job<'_>) -> Result<Trained> {
    let channel = start.channel();
    let history = History::begin(&start, options);
    let initial = start.into_initial(corpus, options)?;
    copies::check(options, &initial.model.front)?;
    let first_stage = initial.stage;
    let plan = |data: &Data<'_>, model: &Parts, size: CorpusSize| {
        let recipe = Recipe {
            options,
            corpus: size,
            first_stage,
            has_alignments: data.given_alignments.is_some(),
            initial_pdfs: model.transition_model.num_pdfs(),
            frame_shift: model.front.frame_shift(),
        };
        let mut schedule = recipe.schedule();
        schedule.notes.extend(check_size(corpus, model, &recipe)?);
        schedule.notes.extend(given::check(data, &model.transition_model)?);
        Ok(schedule)
    };
    let Finished { model, report, lenience, guesser } = run(corpus, initial, channel, options, job, plan)?;
    let mut settings = Settings::senone();
    settings.lenience = lenience;
    settings.word_penalty = (PENALTY_FOR_SAVING * model.lexicon.pauses().saving()).min(MOST_PENALTY);
    if options.augment > 0 {
        settings.alignment_beam = AUGMENTED_BEAM;
    }
    let model = guesser.store_in(Model::new(model)?.with_settings(settings)?);
    Ok(Trained { model: model.with_history(history.finish(&report)), report })
}

/// Moves a model of any kind toward a corpus. Only the values of its Gaussians change, and its history gets a line.
///
/// Wrong transcripts, long recordings, clusters, checkpoints and cancelling are as in [`train`].
pub fn adapt(corpus: &Corpus, model: &Model, job: &Job<'_>) -> Result<Trained> {
    let stage = Stage::of(model);
    let initial = Initial { model: Parts::clone(model), stage, alignments: None, is_adapting: true };
    let plan = |_: &Data<'_>, _: &Parts, _| Ok(schedule::adaptation(stage));
    let Finished { model: parts, report, .. } =
        run(corpus, initial, model.settings().channel, &Options::default(), job, plan)?;
    let history = History::begin_adaptation(model).finish(&report);
    Ok(Trained { model: model.clone().with_parts(parts)?.with_history(history), report })
}

/// Somebody who starts from a large model with a small corpus, and asks for no size, most likely means to adapt it.
fn check_size(corpus: &Corpus, start: &Parts, recipe: &Recipe<'_>) -> Result<Option<String>> {
    let from = start.mixtures.iter().map(DiagGmm::len).sum();
    let gaussians = recipe.gaussians();
    let has_size = recipe.options.gaussians.is_some() || recipe.options.leaves.is_some();
    if recipe.first_stage == Stage::Mono || has_size || NOTABLE_SHRINKING * gaussians >= from {
        return Ok(None);
    }
    if REFUSED_SHRINKING * gaussians < from && !recipe.has_alignments {
        return Err(Error::WouldShrink { path: corpus.path.clone(), gaussians, from });
    }
    Ok(Some(format!("the model that it started from has {from} Gaussians; adapting that one would keep them all")))
}

/// Reads the corpus, and runs the schedule that `plan` makes for it.
fn run(
    corpus: &Corpus,
    Initial { mut model, alignments, is_adapting, .. }: Initial,
    channel: Option<usize>,
    options: &Options,
    job: &Job<'_>,
    plan: impl FnOnce(&Data<'_>, &Parts, CorpusSize) -> Result<Schedule>,
) -> Result<Finished> {
    let mut checkpoints = Checkpoints::open(job)?;
    let words_before_guessing = model.lexicon.num_words();
    let shard = (job.cluster.size() > 1).then(|| corpus.shard(job.cluster.rank(), job.cluster.size()));
    let data = Data::read(corpus, shard.as_ref().unwrap_or(corpus), &mut model, channel, alignments, options, job)?;
    let data = Data { is_adapting, ..data };
    let local = Local::new(&data, &model.front);
    let corpus_size = CorpusSize::of(&local.segments, job.cluster);
    if corpus_size.frames() == 0 {
        return Err(Account::new(&data, &model, &[], local.omissions).nothing_to_train_on(&data));
    }

    let Schedule { rounds, notes } = plan(&data, &model, corpus_size)?;
    let fresh = Shared { siblings: Siblings::alone(model.mixtures.len()), model, rounds: Vec::new(), notes };
    let (shared, local) = checkpoints.resume(&data, &fresh).unwrap_or((fresh, local));
    let mut trainer = Trainer::new(&data, shared, local);
    let outcome = run_rounds(&mut trainer, &rounds, corpus_size.frames(), job, &checkpoints);
    if let Err(Error::Mismatch { .. }) = outcome {
        // The same input would fail again, and other input could not use the checkpoint.
        checkpoints.discard();
    }
    outcome?;

    let mut finished = finish(&data, trainer)?;
    finished.model.lexicon.truncate(words_before_guessing);
    Ok(Finished { guesser: data.guesser, ..finished })
}

/// Runs the rounds that are not done yet, with a checkpoint after each stage and each long round.
fn run_rounds(
    trainer: &mut Trainer<'_>,
    rounds: &[Round],
    corpus_frames: usize,
    job: &Job<'_>,
    checkpoints: &Checkpoints<'_>,
) -> Result<()> {
    let done = trainer.shared.rounds.len();
    let task = if trainer.data.is_adapting { "adapting" } else { "training" };
    let task = if done == 0 { task.into() } else { format!("{task}, resumed from a checkpoint") };
    let work: u64 = rounds[done..].iter().map(|round| round.work(corpus_frames)).sum();
    job.progress.begin(&task, work / job.cluster.size() as u64);
    for (index, round) in rounds.iter().enumerate().skip(done) {
        trainer.run(round)?;
        let was_long = round.work(corpus_frames) >= checkpoint::WORTH_SAVING;
        if rounds.get(index + 1).is_some_and(|next| next.stage != round.stage || was_long) {
            checkpoints.save(&trainer.shared, &trainer.local)?;
        }
    }
    Ok(())
}

/// The model and its report, after the last round, which took all the segments.
fn finish(data: &Data<'_>, trainer: Trainer<'_>) -> Result<Finished> {
    let Trainer { shared: Shared { model, rounds, mut notes, .. }, local, subset, allocation, .. } = trainer;
    let trained: Vec<_> = subset.labelled().map(|(segment, _)| segment).collect();
    let account = Account::new(data, &model, &trained, [&local.omissions[..], &subset.failures].concat());
    if account.utterances == 0 {
        return Err(account.nothing_to_train_on(data));
    }
    let last_round = rounds.last().expect("a schedule has rounds");
    if model.unadapted.is_some() {
        notes.extend(account::unadapted_note(&fmllr::unadapted_speakers(data, &local, &subset)));
    }
    notes.extend(account::unused_words_note(data, &trained));
    if !data.is_adapting {
        notes.extend(account::unheard_phones_note(&model, &allocation.occupancies));
    }
    notes.extend(account::floored_note(&model, last_round));
    let frames = data.job.cluster.total(trained.iter().map(|segment| segment.num_frames()).sum());
    let report = Report {
        utterances: account.utterances,
        speakers: account.speakers,
        hours: frames as f64 * model.front.frame_shift() / SECONDS_PER_HOUR,
        log_likelihood: last_round.log_likelihood,
        rounds,
        notes,
        unknown_words: data.unknown_words.clone(),
        skipped: account.skipped,
        left_out: account.left_out,
    };
    let lenience = if data.options.augment > 0 { lenience::measure(data, &model, &local, &trained) } else { 0.0 };
    Ok(Finished { model, report, lenience, guesser: Guesser::default() })
}
