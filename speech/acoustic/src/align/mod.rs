//! Forced alignment: where in the audio each word and phone of a transcript is.
//!
//! A transcript is first taken on trust. If that fails, or leaves a stretch that a model of any sound at all
//! explains much better, it is aligned again with the freedom to pass over words and over speech. Long
//! recordings get that freedom from the start, and are then cut into pieces (`long`).

mod boundary_errors;
mod durations;
mod html;
mod long;
mod output;
mod refine;
mod textgrid;
mod timed;

pub use boundary_errors::BoundaryErrors;
pub use durations::Hop;
pub(crate) use output::BESIDE_INPUT;
pub use output::{Entry, Format, Output, Report};
pub use timed::{AlignedPhone, AlignedUtterance, AlignedWord, Flag, FlagKind, Status};

use crate::adapt::Speaker;
use crate::corpus::Skipped;
use crate::densities::{Densities, background};
use crate::features::Frames;
use crate::matcher::{Failure, LONG, MISMATCH, Matcher, Session, widening};
use crate::model::Origin;
use crate::pieces::{Piece, Place};
use crate::statics::Statics;
use crate::store::Workspace;
use crate::transcripts::Transcripts;
use crate::{Corpus, Error, Job, Model, Result, UnknownWord};
use gmm::DiagGmm;
use primitives::WordId;
use speech_graph::{Alignment, Lexicon, Token};
use std::borrow::Cow;

/// The first pass has only to be good enough to adapt on, and a minute of each speaker is enough for that.
const FIRST_BEAM: f32 = 4.0;
const ADAPTATION_FRAMES: usize = 6_000;

/// How to align.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The first beam, in units of ten nats. A search that fails is tried again with wider ones. Default 5, and
    /// for a model of Kaldi's or MFA's their own 10, in both passes.
    pub beam: Option<f32>,
    /// Whether to keep each utterance's transition-ids, which [`Format::Ali`] needs.
    pub transition_ids: bool,
}

impl Options {
    fn beam(&self, model: &Model) -> f32 {
        self.beam.unwrap_or(if model.origin() == Origin::Senone { 5.0 } else { 10.0 })
    }
}

/// The alignment of a corpus.
#[derive(Debug)]
pub struct Aligned<'a> {
    /// What was aligned.
    pub corpus: &'a Corpus,
    /// For each of its utterances, the result or the reason why there is none.
    pub utterances: Vec<Result<AlignedUtterance<'a>, Skipped>>,
    /// For each of its recordings, the length in seconds.
    pub durations: Vec<f64>,
    /// Words that the lexicon lacks, most frequent first.
    pub unknown_words: Vec<UnknownWord>,
}

/// The most that any stretch of frames loses to the background, in nats.
fn worst_loss(margins: &[f32]) -> f32 {
    margins
        .iter()
        .fold((0.0f32, 0.0f32), |(worst, running), margin| (worst.max(running - margin), (running - margin).max(0.0)))
        .0
}

/// An alignment of `words` and its [margins](Session::margins).
fn best_alignment(
    session: &mut Session<'_>,
    words: &[WordId],
    frames: usize,
    is_whole: bool,
    beam: f32,
) -> Result<(Alignment, Vec<f32>), Failure> {
    let beams = widening(beam);
    let mut trusting = None;
    if frames <= LONG {
        match session.align(words, &beams[..2]).map(|alignment| (alignment, session.margins())) {
            Ok(found) if worst_loss(&found.1) < MISMATCH => return Ok(found),
            // Part of a long recording may have words that were never said, and must not fail the rest of it.
            Err(failure @ Failure::TooShort { .. }) if is_whole => return Err(failure),
            other => trusting = other.ok(),
        }
    }
    let tolerant = session.align_tolerantly(words).map(|alignment| (alignment, session.margins()));
    tolerant.or_else(|failure| trusting.ok_or(failure))
}

/// Aligns one utterance after another with the model's last pass.
pub(crate) struct Timer<'a, 'm> {
    model: &'a Model,
    pub lexicon: &'m Lexicon,
    matcher: Matcher<'m>,
    options: &'m Options,
}

impl<'a: 'm, 'm> Timer<'a, 'm> {
    pub fn new(model: &'a Model, lexicon: &'m Lexicon, background: &'m DiagGmm, options: &'m Options) -> Self {
        let densities = Densities { background: Some(background), ..Densities::last_pass(model) };
        Self {
            model,
            lexicon,
            matcher: Matcher::new(&model.transition_model, lexicon, densities, model.scales),
            options,
        }
    }

    /// The times of `tokens`, whose ids are `words`, in the piece at `place`.
    pub fn time(
        &self,
        frames: Frames<'_>,
        tokens: &[Token<'a>],
        words: &[WordId],
        Place { start, end, is_whole }: Place,
    ) -> Result<AlignedUtterance<'a>, Failure> {
        let (alignment, margins, transition_ids) = self.matcher.with_frames(frames, |session| {
            let (alignment, margins) =
                best_alignment(session, words, frames.len(), is_whole, self.options.beam(self.model))?;
            // Kaldi has no id for a frame outside the transcript, so its alignments must take the words on trust.
            let transition_ids = match self.options.transition_ids {
                false => Vec::new(),
                true if alignment.is_whole() => alignment.to_kaldi(&self.model.transition_model),
                true => session
                    .align(words, &widening(self.options.beam(self.model)))?
                    .to_kaldi(&self.model.transition_model),
            };
            Ok((alignment, margins, transition_ids))
        })?;
        let clock = timed::Clock { front: &self.model.front, start, end, frames: frames.len() };
        Ok(AlignedUtterance { transition_ids, ..self.describe(&clock, frames, tokens, words, &alignment, &margins) })
    }
}

/// Aligns a corpus. An utterance that cannot be aligned does not stop the others.
pub fn align<'a>(corpus: &'a Corpus, model: &'a Model, options: &Options, job: &Job<'_>) -> Result<Aligned<'a>> {
    if options.beam.is_some_and(|beam| beam.is_nan() || beam <= 0.0) {
        return Err(Error::Options("the beam must be a positive number".into()));
    }
    let workspace = Workspace::new(job);
    let mut lexicon = Cow::Borrowed(&model.lexicon);
    // A lang directory says what an unknown word is, and Kaldi's programs expect that word in an alignment.
    let may_guess = model.origin() != Origin::Kaldi;
    let backgrounds = || {
        let first = || model.unadapted.as_ref().map(|mixtures| background(mixtures, &model.transition_model));
        rayon::join(first, || background(&model.mixtures, &model.transition_model))
    };
    let (statics, (Transcripts { tokens, words, unknown }, (first_background, last_background))) = rayon::join(
        || Statics::compute(corpus, &model.front, &workspace, job.progress),
        || {
            rayon::join(
                || Transcripts::read(corpus, &mut lexicon, model.transition_model.phones(), may_guess),
                backgrounds,
            )
        },
    );

    let unadapted = Densities::diagonal(model.unadapted.as_ref().unwrap_or(&model.mixtures));
    let first = Matcher::new(
        &model.transition_model,
        &lexicon,
        Densities { background: first_background.as_ref().or(Some(&last_background)), ..unadapted },
        model.scales,
    );
    let pieces = long::divide(model, corpus, statics?, &words, &first);
    let words_of = |piece: &Piece| &words[piece.utterance][piece.words.clone()];
    let first_beam = if model.origin() == Origin::Senone { FIRST_BEAM } else { options.beam(model) };
    let first_pass = |index: usize, frames: Frames<'_>| {
        let words = words_of(&pieces.all[index]);
        let found = first.with_frames(frames, |session| {
            let trusting = (frames.len() <= LONG).then(|| session.align(words, &widening(first_beam)[..2]).ok());
            trusting.flatten().or_else(|| session.align_tolerantly(words).ok())
        });
        found.map_or(Vec::new(), |alignment| alignment.transitions)
    };

    let timer = Timer::new(model, &lexicon, &last_background, options);
    job.progress.begin("aligning", pieces.frames());
    let adapt = |own: &[usize]| {
        let mut speaker = Speaker::new(model, own, &pieces.statics);
        speaker.adapt(ADAPTATION_FRAMES, first_pass);
        speaker
    };
    let timed = pieces.by_speaker(adapt, |index, speaker| {
        let (piece, frames) = (&pieces.all[index], speaker.frames(pieces.statics.get(index)?));
        let tokens = &tokens[piece.utterance][piece.words.clone()];
        let timed = timer.time(frames, tokens, words_of(piece), pieces.place(index, &model.front));
        job.progress.advance(frames.len() as u64);
        timed.map_err(|failure| failure.to_string())
    });
    let mut utterances = pieces.join(timed);
    for (utterance, zeros) in utterances.iter_mut().zip(&pieces.statics.zeros) {
        let Ok(utterance) = utterance else { continue };
        for zeros in zeros {
            let [start, end] =
                [zeros.start, zeros.end].map(|frame| utterance.start + frame as f64 * model.front.frame_shift());
            utterance.snap_to(start..end);
        }
    }
    Ok(Aligned { corpus, utterances, durations: pieces.statics.durations, unknown_words: unknown })
}
