//! Recognition: the likeliest words for each utterance, with their times.
//!
//! A speaker-adapted model first recognises some of each speaker's speech with a narrow beam, and adapts to that.
//! The words of the last pass get their times and confidences by being aligned like a transcript.

mod graph;
mod output;
mod pieces;

pub use graph::Graph;
pub use output::{Entry, Report};

use crate::adapt::{Effort, adapt_speakers};
use crate::align::{self, Aligned, AlignedUtterance, AlignedWord, Status, Timer};
use crate::features::Frames;
use crate::matcher::Matcher;
use crate::parallel::Pool;
use crate::scorer::{Cache, Densities, Scorer, background};
use crate::statics::Statics;
use crate::store::Workspace;
use crate::{Corpus, Error, Job, Model, Result};
use hmm_core::sparse::{Beam, Path, Search, SearchError};
use rayon::prelude::*;
use speech_graph::{Hmms, Lexicon, Token, TransitionId};

/// The beam and the cap of the passes that adaptation learns from, before and after a speaker has a transform. They have
/// only to find about the right states, which a narrow search does.
const NARROW: [(f32, usize); 2] = [(7.0, 500), (8.0, 800)];

/// Recognition goes on gaining from more speech well after alignment has stopped, and each pass has fewer errors to learn from.
const ADAPTATION: Effort = Effort { max_frames: 60_000, passes: 3 };

/// How to search.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many times as much the graph's log-probabilities count as those of the frames. Default 15.
    pub lm_weight: f32,
    /// Paths this far behind the best, in the graph's nats, are dropped. Default 12.
    pub beam: f32,
    /// At most about this many states live on from each frame. Default 4000.
    pub max_active: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { lm_weight: 15.0, beam: 12.0, max_active: 4000 }
    }
}

/// The usual cost of a word. A Senone model has learnt where pauses go, and so no longer pays the ln 2 at each word that
/// an even chance of a pause costs; this puts some back. Other models get none, as in their own decoders.
pub fn word_penalty(model: &Model) -> f32 {
    if model.origin() == crate::model::Origin::Senone { 0.3 } else { 0.0 }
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

/// How the search of an utterance ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ending {
    /// The score of the best path, in the graph's nats. If a wider beam raises it, the narrower made a search error.
    pub score: f64,
    /// Whether the path stopped short of the end of a sentence.
    pub cut_off: bool,
}

/// What was recognised in a corpus.
#[derive(Debug)]
pub struct Decoded<'a> {
    /// The words of each utterance, with their times.
    pub aligned: Aligned<'a>,
    /// For each utterance.
    pub endings: Vec<Ending>,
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
            let mut scorer = Scorer::new(densities, frames, self.acoustic_scale, cache);
            // A beam can be narrower than the price of every way on.
            let widest = Beam { width: f32::INFINITY, ..beam };
            search
                .best_path(self.graph, &mut scorer, beam)
                .or_else(|_| search.best_path(self.graph, &mut scorer, widest))
        })
    }
}

/// The times of recognised words. Where the lexicon's phones for them do not fit, they share the time evenly.
fn time<'a>(
    timer: &Timer<'a, '_>,
    frames: Frames<'_>,
    words: &[&'a str],
    start: f64,
    end: f64,
) -> AlignedUtterance<'a> {
    let tokens: Vec<_> = words.iter().map(|&text| Token { text, word: timer.lexicon.find(text) }).collect();
    let ids: Vec<_> = tokens.iter().map(|token| token.word.unwrap_or(Lexicon::UNKNOWN)).collect();
    let edge = |at: usize| start + (end - start) * at as f64 / words.len() as f64;
    let even = |(at, &word)| AlignedWord {
        word,
        start: edge(at),
        end: edge(at + 1),
        confidence: 0.0,
        status: Status::Unknown,
        phones: Vec::new(),
    };
    timer.time(frames, &tokens, &ids, (start, end)).unwrap_or_else(|_| AlignedUtterance {
        start,
        end,
        words: words.iter().enumerate().map(even).collect(),
        ..Default::default()
    })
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
    let mut statics = statics?;
    let cut = |index| pieces::cut(statics.get(index).ok()).into_iter().map(move |frames| (index, frames));
    let pieces: Vec<_> = (0..corpus.utterances.len()).flat_map(cut).collect();
    statics.divide(pieces.iter().cloned());
    let recogniser =
        Recogniser { graph: graph.graph(), acoustic_scale: options.lm_weight.recip(), pool: Pool::default() };
    let beam = Beam { width: options.beam, max_active: options.max_active, allow_partial: true, ..Beam::default() };

    let transitions = transition_of_pdf(&model.hmms);
    let unadapted = Densities::diagonal(model.unadapted.as_ref().unwrap_or(&model.mixtures));
    let first_pass = |_, frames: Frames<'_>, is_adapted| {
        let densities = if is_adapted { Densities::diagonal(&model.mixtures) } else { unadapted };
        let (width, max_active) = NARROW[usize::from(is_adapted)];
        let narrow = Beam { width: beam.width.min(width), max_active: beam.max_active.min(max_active), ..beam };
        let path = recogniser.best_path(densities, frames, narrow);
        let pdfs = path.iter().flat_map(|path| &path.arcs).filter_map(|&arc| graph.graph().arc(arc).pdf());
        pdfs.map(|pdf| transitions[pdf.index()]).collect()
    };
    let speakers = pieces.iter().map(|&(utterance, _)| corpus.utterances[utterance].speaker);
    let speakers = adapt_speakers(model, speakers, &statics, ADAPTATION, job.progress, first_pass);

    let densities = Densities { background: Some(&background), ..Densities::last_pass(model) };
    let matcher = Matcher::new(&model.hmms, &model.lexicon, densities, model.scales);
    let timer = Timer { model, lexicon: &model.lexicon, matcher, options: &align::Options::default() };
    job.progress.begin("recognising", pieces.iter().map(|(_, frames)| frames.len() as u64).sum());
    let one = |index: usize| {
        let (utterance, range) = (&corpus.utterances[pieces[index].0], &pieces[index].1);
        let matrix = model.front.matrix(speakers[utterance.speaker].as_ref());
        let frames = model.front.frames(statics.get(index)?, matrix.as_deref());
        let path = recogniser.best_path(densities, frames, beam).map_err(|error| error.to_string())?;
        let (start, end) = utterance.times(statics.durations[utterance.recording]);
        let clock = |frame| start + frame as f64 * model.front.frame_shift();
        let is_last = pieces.get(index + 1).is_none_or(|next| next.0 != pieces[index].0);
        let end = if is_last { end } else { clock(range.end) };
        let timed = time(&timer, frames, &graph.words(&path), clock(range.start), end);
        job.progress.advance(frames.len() as u64);
        Ok::<_, String>((timed, Ending { score: path.score, cut_off: !path.complete }))
    };
    let mut found = (0..pieces.len()).into_par_iter().with_max_len(1).map(one).collect::<Vec<_>>().into_iter();
    let join = |own: &[(usize, _)]| {
        let results: Vec<_> = found.by_ref().take(own.len()).collect();
        let endings = results.iter().flatten().map(|&(_, ending)| ending);
        let ending = endings.reduce(|before, last| Ending { score: before.score + last.score, ..last });
        let timed = results.into_iter().map(|result| Ok(result?.0)).collect::<Result<_, String>>();
        let timed = timed.map(AlignedUtterance::joined).map(Option::unwrap_or_default);
        (timed.map_err(|reason| corpus.skip(own[0].0, reason)), ending.unwrap_or_default())
    };
    let (utterances, endings) = pieces.chunk_by(|a, b| a.0 == b.0).map(join).unzip();
    let aligned = Aligned { corpus, utterances, durations: statics.durations, unknown_words: Vec::new() };
    Ok(Decoded { aligned, endings, graph })
}
