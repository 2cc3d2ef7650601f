//! Recognition: the likeliest words for each utterance, with their times.
//!
//! A speaker-adapted model first recognises more and more of a speaker's speech with a narrow beam. From that it
//! learns a transform of the features, and then means and weights of the speaker's own (`voice`).
//! The words of the last pass get their times and confidences by being aligned like a transcript.

mod cuts;
mod graph;
mod output;
mod recogniser;
mod voice;

pub use graph::Graph;
pub use output::{Entry, Report, check_output};

use crate::adapt::Speaker;
use crate::align::{self, Aligned, AlignedUtterance, AlignedWord, Status, Timer};
use crate::densities::background;
use crate::features::Frames;
use crate::model::Origin;
use crate::pieces::{Piece, Pieces, Place};
use crate::statics::Statics;
use crate::store::Workspace;
use crate::{Corpus, Error, Job, Model, Result};
use recogniser::Recogniser;
use speech_graph::{Lexicon, Token};

/// How to search.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many times as much the graph's log-probabilities count as those of the frames. Default 15.
    pub lm_weight: f32,
    /// Paths this far behind the best, in the graph's nats, are dropped. Default 14.
    pub beam: f32,
    /// At most about this many states live on from each frame. Default 1200, and 7000 for a model of Kaldi's or MFA's.
    pub max_active: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { lm_weight: 15.0, beam: 14.0, max_active: None }
    }
}

/// The usual cost of a word. A Senone model has learnt where pauses go, and so no longer pays the ln 2 at each word that
/// an even chance of a pause costs; this puts some back. Other models get none, as in their own decoders.
pub fn word_penalty(model: &Model) -> f32 {
    if model.origin() == Origin::Senone { 0.3 } else { 0.0 }
}

impl Options {
    /// Fails if a value is out of range.
    pub fn check(&self) -> Result<()> {
        let fault = if !(0.01..=1000.0).contains(&self.lm_weight) {
            "the language model's weight must be from 0.01 to 1000"
        } else if self.beam.is_nan() || self.beam <= 0.0 {
            "the beam must be a positive number"
        } else if self.max_active == Some(0) {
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

/// The times of recognised words. Where the lexicon's phones for them do not fit, they share the time evenly.
fn time<'a>(timer: &Timer<'a, '_>, frames: Frames<'_>, words: &[&'a str], place: Place) -> AlignedUtterance<'a> {
    let Place { start, end, .. } = place;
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
    // Every piece was recognised as a sentence of its own, so none has words that belong to its neighbours.
    timer.time(frames, &tokens, &ids, Place { is_whole: true, ..place }).unwrap_or_else(|_| AlignedUtterance {
        start,
        end,
        words: words.iter().enumerate().map(even).collect(),
        ..Default::default()
    })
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
        || background(&model.mixtures, &model.transition_model),
    );
    let statics = statics?;
    let cut = |utterance: usize| {
        let (speaker, cuts) = (corpus.utterances[utterance].speaker, cuts::cut(statics.get(utterance).ok()));
        cuts.into_iter().map(move |frames| Piece { utterance, frames, words: 0..0, speaker })
    };
    let pieces = (0..corpus.utterances.len()).flat_map(cut).collect();
    let pieces = Pieces::new(corpus, statics, pieces);

    let recogniser = Recogniser::new(model, graph.graph(), options);
    let timing = align::Options::default();
    let timer = Timer::new(model, &model.lexicon, &background, &timing);
    job.progress.begin("recognising", pieces.frames() * (1 + recogniser.work()));
    let adapt = |own: &[usize]| {
        let mut speaker = Speaker::new(model, own, &pieces.statics);
        (recogniser.adapt(&mut speaker, job.progress), speaker)
    };
    let found = pieces.by_speaker(adapt, |index, (voice, speaker)| {
        let frames = speaker.frames(pieces.statics.get(index)?);
        let path = recogniser.best_path(voice, index, frames).map_err(|error| error.to_string())?;
        let timed = time(&timer, frames, &graph.words(&path), pieces.place(index, &model.front));
        job.progress.advance(frames.len() as u64);
        Ok::<_, String>((timed, Ending { score: path.score, cut_off: !path.complete }))
    });

    let mut endings = vec![Ending::default(); corpus.utterances.len()];
    for (piece, (_, last)) in pieces.all.iter().zip(&found).filter_map(|(piece, it)| Some((piece, it.as_ref().ok()?))) {
        endings[piece.utterance] = Ending { score: endings[piece.utterance].score + last.score, ..*last };
    }
    let utterances = pieces.join(found.into_iter().map(|result| Ok(result?.0)));
    let aligned = Aligned { corpus, utterances, durations: pieces.statics.durations, unknown_words: Vec::new() };
    Ok(Decoded { aligned, endings, graph })
}
