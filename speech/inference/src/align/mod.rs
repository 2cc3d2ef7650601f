//! Forced alignment: where in the audio each word and phone of a transcript is.
//!
//! A transcript is first taken on trust. If that fails, or leaves a stretch that a model of any sound at all
//! explains much better, it is aligned again with the freedom to pass over words and over speech. Long
//! recordings get that freedom from the start, and are then cut into segments (`long`).

mod long;
mod refine;
mod timed;

use crate::progress::proceed;
use crate::search::{LONG, MISMATCH, ScoredFrames, StateAligner, widening};
use crate::segment::{self, Segment};
use crate::speaker::Speaker;
use crate::transcript::entries;
use crate::{
    Adaptation, AlignedUtterance, Error, Guesser, Progress, Result, Sample, SpeakerResults, Speech, Transcript,
    TranscriptWord, Transcripts,
};
use frontend::Mfcc;
use gmm::DiagGmm;
use rayon::prelude::*;
use senone_model::{Densities, Frames, Model, sample_mixture};
use speech_graph::{Alignment, TransitionId, Word};
use std::ops::Range;

/// A minute of each speaker is enough to adapt on.
const ADAPTATION_FRAMES: usize = 6_000;
/// The Gaussians of the background.
pub const BACKGROUND_COMPONENTS: usize = 24;

/// How to align.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The first beam, in units of ten nats. A search that fails is tried again with wider ones. Default: the
    /// model's [`Settings::alignment_beam`](senone_model::Settings::alignment_beam).
    pub beam: Option<f32>,
    /// Whether to keep each utterance's [transition-ids](AlignedUtterance::transition_ids).
    pub transition_ids: bool,
}

/// Finds the times of words and phones. Build it once; any number of threads can then share it.
pub struct Aligner {
    model: Model,
    options: Options,
    mfcc: Option<Mfcc>,
    guesser: Guesser,
    states: StateAligner,
    /// For the features of the last pass.
    background: DiagGmm,
    /// For those of the first, if the model is speaker-adapted.
    first_background: Option<DiagGmm>,
}

/// The most that any stretch of frames loses to the background, in nats.
fn worst_loss(ratios: &[f32]) -> f32 {
    ratios
        .iter()
        .fold((0.0f32, 0.0f32), |(worst, running), ratio| (worst.max(running - ratio), (running - ratio).max(0.0)))
        .0
}

/// An alignment of `words` and its [log-likelihood ratios](ScoredFrames::log_likelihood_ratios).
fn best_alignment(
    scored: &mut ScoredFrames<'_>,
    words: &[&Word],
    frames: usize,
    is_whole: bool,
    beam: f32,
) -> Result<(Alignment, Vec<f32>)> {
    let beams = widening(beam);
    let mut trusting = None;
    if frames <= LONG {
        match scored.align(words, &beams[..2]).map(|alignment| (alignment, scored.log_likelihood_ratios())) {
            Ok(found) if worst_loss(&found.1) < MISMATCH => return Ok(found),
            // Part of a long recording may have words that were never said, and must not fail the rest of it.
            Err(failure @ Error::TooShort { .. }) if is_whole => return Err(failure),
            other => trusting = other.ok(),
        }
    }
    let tolerant = scored.align_tolerantly(words).map(|alignment| (alignment, scored.log_likelihood_ratios()));
    tolerant.or_else(|failure| trusting.ok_or(failure))
}

impl Aligner {
    /// An aligner with the default options. It shares the model's parts, and does not copy them.
    pub fn new(model: &Model) -> Self {
        let background =
            |mixtures: &[DiagGmm]| sample_mixture(mixtures, &model.transition_model, BACKGROUND_COMPONENTS);
        let (first_background, background) =
            rayon::join(|| model.unadapted.as_deref().map(background), || background(&model.mixtures));
        Self {
            model: model.clone(),
            options: Options::default(),
            mfcc: model.front.mfcc().expect("a model's front end has been checked"),
            guesser: Guesser::default(),
            states: StateAligner::new(model, model.scales),
            background,
            first_background,
        }
    }

    /// The aligner with other options. Fails if one is out of range.
    pub fn with_options(self, options: Options) -> Result<Self> {
        if options.beam.is_some_and(|beam| beam.is_nan() || beam <= 0.0) {
            return Err(Error::Options("the beam must be a positive number".into()));
        }
        Ok(Self { options, ..self })
    }

    /// The model that it aligns with.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Aligns one channel of `samples`, at any `rate`, to the `text` that was spoken.
    pub fn align(&self, samples: &[impl Sample], rate: u32, text: &str) -> Result<AlignedUtterance> {
        self.align_speaker(&[(self.speech(samples, rate)?, &self.transcript(text))], None, &())?.only()
    }

    /// The features of one channel of `samples`, at any `rate`.
    pub fn speech(&self, samples: &[impl Sample], rate: u32) -> Result<Speech<'static>> {
        Speech::from_samples(&self.model.front, self.mfcc.as_ref().ok_or(Error::NeedsFeatures)?, samples, rate)
    }

    /// The words of `text`.
    pub fn transcript<'a>(&'a self, text: &'a str) -> Transcript<'a> {
        self.transcripts(&[text]).each.swap_remove(0)
    }

    /// The words of many texts, and a list of those that the lexicon lacks.
    pub fn transcripts<'a>(&'a self, texts: &[&'a str]) -> Transcripts<'a> {
        let guesser = self.model.settings().guess_pronunciations.then_some(&self.guesser);
        Transcripts::read(texts, &self.model.lexicon, self.model.transition_model.phones(), guesser)
    }

    /// Aligns several utterances of one person, which are normalised and adapted together unless an earlier call's
    /// `adaptation` is given. One that cannot be aligned does not stop the others.
    pub fn align_speaker(
        &self,
        utterances: &[(Speech<'_>, &[TranscriptWord<'_>])],
        adaptation: Option<&Adaptation>,
        progress: &dyn Progress,
    ) -> Result<SpeakerResults<AlignedUtterance>> {
        let model = &self.model;
        adaptation.map_or(Ok(()), |adaptation| adaptation.check(model))?;
        let speech: Vec<_> = utterances.iter().map(|(speech, _)| speech).collect();
        speech.iter().try_for_each(|speech| speech.check_dim(&model.front))?;
        let segments = self.segments(utterances);
        let words_of = |segment: &Segment| &utterances[segment.utterance].1[segment.words.clone()];

        let align_voice = |own: &Vec<usize>| {
            let known = adaptation.filter(|_| segments[own[0]].voice == 0);
            let mut speaker = Speaker::new(model, &speech, &segments, own, known);
            if known.is_none() {
                speaker.adapt(ADAPTATION_FRAMES, |index, frames| match progress.is_cancelled() {
                    true => Vec::new(),
                    false => self.first_labels(frames, &entries(words_of(&segments[index]))),
                });
            }
            let results = segment::map(own, |index| {
                proceed(progress)?;
                let segment = &segments[index];
                let speech = speech[segment.utterance];
                let frames = speaker.frames(speech.statics().slice_rows(segment.frames.clone()));
                let seconds = speech.seconds_of(&segment.frames, &model.front);
                let timed = self.time(frames, words_of(segment), seconds, frames.len() == speech.num_frames());
                progress.advance(frames.len() as u64);
                timed
            });
            (results, speaker.into_adaptation())
        };
        let voices = segment::by_voice(&segments);
        let (results, adaptations): (Vec<_>, Vec<_>) = voices.par_iter().with_max_len(1).map(align_voice).unzip();
        proceed(progress)?;

        let join = |(parts, speech): (Result<Vec<_>>, &Speech<'_>)| {
            let mut whole = AlignedUtterance::joined(parts?);
            for zeros in speech.digital_silence() {
                let time = |frame: usize| whole.start + frame as f64 * model.front.frame_shift();
                whole.snap_to(time(zeros.start)..time(zeros.end));
            }
            Ok(whole)
        };
        let results = segment::by_utterance(&segments, results.into_iter().flatten().collect());
        let utterances = results.into_iter().zip(speech.iter().copied()).map(join).collect();
        Ok(SpeakerResults { utterances, adaptation: adaptations.into_iter().next() })
    }

    fn beam(&self) -> f32 {
        self.options.beam.unwrap_or(self.model.settings().alignment_beam)
    }

    /// Runs `task` on frames that are not adapted to the speaker.
    fn first_pass<R>(&self, frames: Frames<'_>, task: impl FnOnce(&mut ScoredFrames<'_>) -> R) -> R {
        let mixtures = self.model.unadapted.as_ref().unwrap_or(&self.model.mixtures);
        let background = self.first_background.as_ref().or(Some(&self.background));
        self.states.with_frames(&self.model, Densities { background, ..Densities::diagonal(mixtures) }, frames, task)
    }

    /// Runs `task` on frames that are adapted, if the model expects that.
    fn last_pass<R>(&self, frames: Frames<'_>, task: impl FnOnce(&mut ScoredFrames<'_>) -> R) -> R {
        let densities = Densities { background: Some(&self.background), ..Densities::last_pass(&self.model) };
        self.states.with_frames(&self.model, densities, frames, task)
    }

    /// The transitions to adapt on; none if the words cannot be aligned.
    fn first_labels(&self, frames: Frames<'_>, words: &[&Word]) -> Vec<TransitionId> {
        let beams = widening(self.model.settings().first_alignment_beam.unwrap_or(self.beam()));
        let found = self.first_pass(frames, |scored| {
            let trusting = (frames.len() <= LONG).then(|| scored.align(words, &beams[..2]).ok());
            trusting.flatten().or_else(|| scored.align_tolerantly(words).ok())
        });
        found.map_or(Vec::new(), |alignment| alignment.transitions)
    }

    /// The times of `words` in adapted `frames`, which lie at `seconds` and are a whole utterance if `is_whole`.
    pub(crate) fn time(
        &self,
        frames: Frames<'_>,
        words: &[TranscriptWord<'_>],
        seconds: Range<f64>,
        is_whole: bool,
    ) -> Result<AlignedUtterance> {
        let transition_model = &self.model.transition_model;
        let entries = entries(words);
        let (alignment, ratios, transition_ids) = self.last_pass(frames, |scored| -> Result<_> {
            let (alignment, ratios) = best_alignment(scored, &entries, frames.len(), is_whole, self.beam())?;
            // Kaldi has no id for a frame outside the transcript, so its alignments must take the words on trust.
            let transition_ids = match self.options.transition_ids {
                false => Vec::new(),
                true if alignment.is_whole() => alignment.to_kaldi(transition_model),
                true => scored.align(&entries, &widening(self.beam()))?.to_kaldi(transition_model),
            };
            Ok((alignment, ratios, transition_ids))
        })?;
        let clock =
            timed::Clock { front: &self.model.front, start: seconds.start, end: seconds.end, frames: frames.len() };
        Ok(AlignedUtterance { transition_ids, ..self.describe(&clock, frames, words, &alignment, &ratios) })
    }
}
