//! Recognition: the likeliest words for each utterance, with their times.
//!
//! A speaker-adapted model first recognises some of each speaker's speech with a narrow beam, and adapts to that.
//! The words of the last pass get their times and confidences by being aligned like a transcript.

mod graph;
mod output;

pub use graph::Graph;
pub use output::{Entry, Report};

use crate::adapt::adapt_speakers;
use crate::align::{self, Aligned, Timer};
use crate::features::{Frames, Statics};
use crate::matcher::Matcher;
use crate::parallel::Pool;
use crate::scorer::{Cache, Densities, Scorer, background};
use crate::store::Workspace;
use crate::{Corpus, Error, Job, Model, Result};
use hmm_core::sparse::{Beam, Path, Search, SearchError};
use rayon::prelude::*;
use speech_graph::{Hmms, Lexicon, Token, TransitionId};

/// How to search.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many times as much the graph's log-probabilities count as those of the frames. Default 14.
    pub lm_weight: f32,
    /// Paths this far behind the best, in the graph's nats, are dropped. Default 11.
    pub beam: f32,
    /// At most about this many states live on from each frame. Default 3000.
    pub max_active: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { lm_weight: 14.0, beam: 11.0, max_active: 3000 }
    }
}

impl Options {
    /// Fails if a value is out of range.
    pub fn check(&self) -> Result<()> {
        let fault = if !(0.01..=1000.0).contains(&self.lm_weight) {
            "the language model's weight must be from 0.01 to 1000"
        } else if self.beam.is_nan() || self.beam <= 0.0 {
            "the beam must be a positive number"
        } else if self.max_active == 0 {
            "at least one state must stay active"
        } else {
            return Ok(());
        };
        Err(Error::Options(fault.into()))
    }
}

/// What was recognised in a corpus.
#[derive(Debug)]
pub struct Decoded<'a> {
    /// The words of each utterance, with their times.
    pub aligned: Aligned<'a>,
    /// For each utterance, whether the best path stopped short of the end of a sentence.
    pub cut_off: Vec<bool>,
    graph: &'a Graph,
}

/// Searches of one graph.
struct Recogniser<'a> {
    graph: &'a hmm_core::sparse::Graph,
    acoustic_scale: f32,
    pool: Pool<(Search, Cache)>,
}

impl Recogniser<'_> {
    fn best_path(&self, densities: Densities<'_>, frames: Frames<'_>, beam: Beam) -> Result<Path, SearchError> {
        self.pool.with(|(search, cache)| {
            search.best_path(self.graph, &mut Scorer::new(densities, frames, self.acoustic_scale, cache), beam)
        })
    }
}

/// For each pdf, one of the transitions that it scores. Adaptation asks no more of a transition than its pdf
/// and whether that is a silence's.
fn transition_of_pdf(hmms: &Hmms) -> Vec<TransitionId> {
    let mut transitions = vec![TransitionId::NONE; hmms.num_pdfs()];
    for id in (1..hmms.log_probs().len() as u32).map(TransitionId) {
        transitions[hmms.source(id).pdf.index()] = id;
    }
    transitions
}

/// Recognises a corpus. An utterance that cannot be recognised does not stop the others.
pub fn decode<'a>(
    corpus: &'a Corpus,
    model: &'a Model,
    graph: &'a Graph,
    options: &Options,
    job: &Job<'_>,
) -> Result<Decoded<'a>> {
    options.check()?;
    graph.check(model)?;
    let workspace = Workspace::new(job);
    let (statics, background) = rayon::join(
        || Statics::compute(corpus, &model.front, &workspace, job.progress),
        || background(&model.mixtures, &model.hmms),
    );
    let statics = statics?;
    let recogniser =
        Recogniser { graph: graph.graph(), acoustic_scale: options.lm_weight.recip(), pool: Pool::default() };
    let beam = Beam { width: options.beam, max_active: options.max_active, allow_partial: true, ..Beam::default() };

    let adaptation_frames = crate::tune("dframes", 12000.0) as usize;
    let transitions = transition_of_pdf(&model.hmms);
    let unadapted = Densities::diagonal(model.unadapted.as_ref().unwrap_or(&model.mixtures));
    let narrow = Beam {
        width: crate::tune("dbeam", 0.75) as f32 * beam.width,
        max_active: beam.max_active.div_ceil(crate::tune("dactive", 4.0) as usize),
        ..beam
    };
    let first_pass = |_, frames: Frames<'_>| {
        let path = recogniser.best_path(unadapted, frames.slice(0..frames.len().min(adaptation_frames)), narrow);
        let pdfs = path.iter().flat_map(|path| &path.arcs).filter_map(|&arc| graph.graph().arc(arc).pdf());
        pdfs.map(|pdf| transitions[pdf.index()]).collect()
    };
    let speakers = adapt_speakers(
        model,
        corpus.utterances.iter().map(|utterance| utterance.speaker),
        &statics,
        adaptation_frames,
        job.progress,
        first_pass,
    );

    let densities = Densities { background: Some(&background), ..Densities::last_pass(model) };
    let matcher = Matcher::new(&model.hmms, &model.lexicon, densities, model.scales);
    let timer = Timer { model, lexicon: &model.lexicon, matcher, options: &align::Options::default() };
    let indices = 0..corpus.utterances.len();
    let length = |index| statics.get(index).map_or(0, |rows| rows.rows() as u64);
    job.progress.begin("recognising", indices.clone().map(length).sum());
    let one = |index: usize| {
        let (utterance, rows) = (&corpus.utterances[index], statics.get(index)?);
        let matrix = model.front.matrix(speakers[utterance.speaker].as_ref());
        let frames = model.front.frames(rows, matrix.as_deref());
        let path = recogniser.best_path(densities, frames, beam).map_err(|error| error.to_string())?;
        let token = |text| Token { text, word: model.lexicon.find(text) };
        let tokens: Vec<_> = graph.words(&path).into_iter().map(token).collect();
        let words: Vec<_> = tokens.iter().map(|token| token.word.unwrap_or(Lexicon::UNKNOWN)).collect();
        let timed = timer.time(frames, &tokens, &words, utterance.times(statics.durations[utterance.recording]));
        Ok::<_, String>((timed.map_err(|failure| failure.to_string())?, !path.complete))
    };
    let accounted = |index: usize| {
        let result = one(index).map_err(|reason| corpus.skip(index, reason));
        job.progress.advance(length(index));
        let cut_off = matches!(result, Ok((_, true)));
        (result.map(|(timed, _)| timed), cut_off)
    };
    let (utterances, cut_off) = indices.into_par_iter().with_max_len(1).map(accounted).unzip();
    let aligned = Aligned { corpus, utterances, durations: statics.durations, unknown_words: Vec::new() };
    Ok(Decoded { aligned, cut_off, graph })
}
