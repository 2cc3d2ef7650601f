//! Forced alignment: where in the audio each word and phone of a transcript is.
//!
//! Utterances are [segmented](crate::segment), and each voice is normalised and adapted to. Every segment is then aligned
//! on trust, and where its words fit worse than the rest of it gives reason to expect, that stretch is searched again with
//! the freedom to pass over words and over speech.

mod asides;
mod confidence;
mod joined;
mod pauses;
mod repair;
mod review;
mod timed;
mod windows;

pub(crate) use timed::{Timed, unplaced};

use crate::other_language;
use crate::progress::proceed;
use crate::search::{Background, Calibration, Fit, Observations, Pass, StateAligner, widening};
use crate::segment::{self, Segment, Segmenter};
use crate::speaker::Speaker;
use crate::transcript::entries;
use crate::{
    Adaptation, AlignedUtterance, Error, Guesser, Progress, Result, Sample, SpeakerResults, Speech, Status, Transcript,
    TranscriptWord, Transcripts,
};
use frontend::Mfcc;
use gmm::DiagGmm;
use rayon::prelude::*;
use senone_model::{Densities, Model};
use speech_graph::{Lexicon, TransitionId, Word};
use std::sync::{Mutex, PoisonError};
use timed::{Clock, Describer};

/// Adaptation is harmed only by errors that are this many times plainer than those which the last pass looks into.
const FIRST_PASS_PATIENCE: f32 = 4.0;
/// Phones that do not know their places in words fit a little worse, so it takes this many times the doubt to look into them.
const PHONES_PATIENCE: f32 = 3.0;
/// A minute of each speaker is enough to adapt on.
const ADAPTATION_FRAMES: usize = 6_000;

/// How to align.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// The first beam, in units of ten nats. A search that fails is tried again with wider ones. Default: the
    /// model's [`Settings::alignment_beam`](senone_model::Settings::alignment_beam).
    pub beam: Option<f32>,
    /// Whether to keep each utterance's [transition-ids](AlignedUtterance::transition_ids).
    pub transition_ids: bool,
    /// Whether to take every transcript on trust: plain forced alignment, in which every word is heard and all else is pause.
    pub strict: bool,
    /// Whether transcripts are strings of the model's phones, with spaces between them. Each phone is then a word.
    pub text_is_phones: bool,
}

/// Finds the times of words and phones. Build it once; any number of threads can then share it.
pub struct Aligner {
    model: Model,
    options: Options,
    mfcc: Option<Mfcc>,
    guesser: Guesser,
    /// Stands in for the model's lexicon if transcripts are phones.
    phone_lexicon: Option<Lexicon>,
    states: StateAligner,
    /// For the features of the last pass.
    background: Background,
    /// For those of the first, if the model is speaker-adapted.
    first_background: Option<Background>,
}

impl Aligner {
    /// An aligner with the default options. It shares the model's parts, and does not copy them.
    pub fn new(model: &Model) -> Self {
        let background = |mixtures: &[DiagGmm]| {
            Background::new(mixtures, &model.transition_model).with_lenience(model.settings().lenience)
        };
        let (first_background, background) =
            rayon::join(|| model.unadapted.as_deref().map(background), || background(&model.mixtures));
        Self {
            model: model.clone(),
            options: Options::default(),
            mfcc: model.front.mfcc().expect("a model's front end has been checked"),
            guesser: Guesser::of(model),
            phone_lexicon: None,
            states: StateAligner::new(model, model.scales).with_settings(model.settings()),
            background,
            first_background,
        }
    }

    /// The aligner with other options. Fails if one is out of range.
    pub fn with_options(self, options: Options) -> Result<Self> {
        if options.beam.is_some_and(|beam| beam.is_nan() || beam <= 0.0) {
            return Err(Error::Options("the beam must be a positive number".into()));
        }
        let of_phones = || Lexicon::of_phones(self.model.transition_model.phones(), self.model.lexicon.pauses());
        Ok(Self { phone_lexicon: options.text_is_phones.then(of_phones), options, ..self })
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
        let lexicon = self.phone_lexicon.as_ref().unwrap_or(&self.model.lexicon);
        Transcripts::read(texts, lexicon, self.model.transition_model.phones(), guesser)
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
        let segmenter = Segmenter { pass: self.first_pass(), strict: self.options.strict, progress };
        let cut = |(speech, words): &(Speech<'_>, &[TranscriptWord<'_>])| segmenter.segments(speech, &entries(words));
        let segments = segment::concatenate(utterances.par_iter().map(cut).collect());
        let words_of = |segment: &Segment| &utterances[segment.utterance].1[segment.words.clone()];

        let align_voice = |own: &Vec<usize>| {
            let known = adaptation.filter(|_| segments[own[0]].voice == 0);
            let mut speaker = Speaker::new(model, &speech, &segments, own, known);
            if known.is_none() {
                self.adapt(&mut speaker, &segments, utterances, progress);
            }
            let mut results = segment::map(own, |index| {
                proceed(progress)?;
                let segment = &segments[index];
                let timed =
                    self.time(&speaker, speech[segment.utterance], segment, words_of(segment), self.options.strict);
                progress.advance(segment.frames.len() as u64);
                timed
            });
            // One phone is too short to be tried against rivals.
            if !self.options.text_is_phones
                && review::is_careless(results.iter().filter_map(|(_, timed)| timed.as_ref().ok()))
            {
                let rivals = review::rivals(utterances.iter().flat_map(|(_, words)| entries(words)));
                results.par_iter_mut().with_max_len(1).for_each(|(index, timed)| {
                    let segment = &segments[*index];
                    if let Ok(timed) = timed
                        && segment.is_matched
                        && timed.poor_frames == 0
                        && !progress.is_cancelled()
                    {
                        self.review(
                            &speaker,
                            speech[segment.utterance],
                            segment,
                            &entries(words_of(segment)),
                            &rivals,
                            timed,
                        );
                    }
                });
            }
            (results, speaker.into_adaptation())
        };
        let voices = segment::by_voice(&segments);
        let (results, adaptations): (Vec<_>, Vec<_>) = voices.par_iter().with_max_len(1).map(align_voice).unzip();
        proceed(progress)?;

        let finish = |(segments, (speech, words)): (Result<Vec<Timed>>, &(Speech<'_>, &[TranscriptWord<'_>]))| {
            if let Some(symbol) =
                words.iter().find(|word| self.options.text_is_phones && word.status == Status::Unknown)
            {
                return Err(Error::UnknownPhone(symbol.text.into()));
            }
            let mut whole = Timed::concatenated(segments?);
            whole.settle_asides(words, speech, &model.front);
            whole.check_transcript()?;
            Ok(whole.finish(speech, &model.front))
        };
        let results = segment::by_utterance(&segments, results.into_iter().flatten().collect());
        let mut results: Vec<_> = results.into_iter().zip(utterances).map(finish).collect();
        if let Some(language) = model.settings().language.as_ref().filter(|_| !self.options.strict) {
            other_language::refuse(language, utterances.iter().map(|(_, words)| *words), &mut results);
        }
        Ok(SpeakerResults { utterances: results, adaptation: adaptations.into_iter().next() })
    }

    fn beam(&self) -> f32 {
        self.options.beam.unwrap_or(self.model.settings().alignment_beam)
    }

    /// For frames that are not adapted to the speaker.
    pub(crate) fn first_pass(&self) -> Pass<'_> {
        let densities = Densities::diagonal(self.model.first_pass_mixtures());
        Pass::new(&self.model, &self.states, densities, self.first_background.as_ref().unwrap_or(&self.background))
    }

    /// For frames that are adapted, if the model expects that.
    pub(crate) fn last_pass(&self) -> Pass<'_> {
        Pass::new(&self.model, &self.states, Densities::last_pass(&self.model), &self.background)
    }

    /// The first pass: gives `speaker` a transform and a calibration, if the model is speaker-adapted.
    fn adapt(
        &self,
        speaker: &mut Speaker<'_>,
        segments: &[Segment],
        utterances: &[(Speech<'_>, &[TranscriptWord<'_>])],
        progress: &dyn Progress,
    ) {
        let calibrations = Mutex::new(Vec::new());
        speaker.adapt(ADAPTATION_FRAMES, None, |speaker, index, frames| {
            let segment = &segments[index];
            let (speech, words) = &utterances[segment.utterance];
            let labels = |observations: Observations<'_>| {
                proceed(progress)?;
                self.labels(observations, &entries(&words[segment.words.clone()]))
            };
            let (transitions, calibration) = speaker
                .observe(speech, segment, Some(frames), self.first_pass().background, labels)
                .unwrap_or_default();
            calibrations.lock().unwrap_or_else(PoisonError::into_inner).extend(calibration);
            transitions
        });
        speaker.set_calibration(Calibration::median(calibrations.into_inner().unwrap_or_else(PoisonError::into_inner)));
    }

    /// The transitions of a segment's unadapted frames, to adapt on, and the calibration by which they were verified.
    fn labels(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
    ) -> Result<(Vec<TransitionId>, Option<Calibration>)> {
        let pass = self.first_pass();
        let beam = self.model.settings().first_alignment_beam.unwrap_or(self.beam());
        let (mut transitions, calibration) = if self.options.strict {
            (pass.forced(observations, words, &widening(beam))?.alignment.transitions, None)
        } else {
            let verified = pass.verified(observations, words, beam, FIRST_PASS_PATIENCE, None)?;
            (verified.best().alignment.transitions.clone(), Some(verified.calibration))
        };
        // A held note would outweigh the rest of the speech.
        for (frame, transition) in transitions.iter_mut().enumerate() {
            if observations.is_non_speech(frame) {
                *transition = TransitionId::NONE;
            }
        }
        Ok((transitions, calibration))
    }

    /// The times of the `words` of one segment of `speech`, which are taken on trust if `strict`.
    pub(crate) fn time(
        &self,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        segment: &Segment,
        words: &[TranscriptWord<'_>],
        strict: bool,
    ) -> Result<Timed> {
        self.time_and_inspect(speaker, speech, segment, words, strict, |_, _, _| ())
    }

    /// The same. If there is an alignment on trust, `inspect` gets to see it.
    pub(crate) fn time_and_inspect(
        &self,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        segment: &Segment,
        words: &[TranscriptWord<'_>],
        strict: bool,
        inspect: impl FnOnce(Observations<'_>, &[&Word], &Fit),
    ) -> Result<Timed> {
        if speech.activity().is_silent && !words.is_empty() {
            return Err(Error::Silent);
        }
        let pass = self.last_pass();
        let clock = Clock::new(&self.model.front, speech, &segment.frames);
        // A short utterance that has no room for its words is tried on trust, for the error that says so.
        let is_overfull =
            segment.frames.len() == speech.num_frames() && segment.frames.len() <= segment::LONG && !words.is_empty();
        if !segment.is_matched && !is_overfull && !self.options.transition_ids {
            return Ok(Timed::unmatched(&clock, segment, words, pass.phones()));
        }
        let entries = entries(words);
        speaker.observe(speech, segment, None, pass.background, |observations| {
            let on_trust = || pass.forced(observations, &entries, &widening(self.beam()));
            let describe = |fit: &Fit, calibration| {
                Describer { pass, clock: &clock, observations, words, calibration }.describe(fit)
            };
            let (mut timed, forced) = if !segment.is_matched {
                (Timed::unmatched(&clock, segment, words, pass.phones()), Some(on_trust()?))
            } else if strict {
                let fit = on_trust()?;
                (describe(&fit, pass.calibrate(observations, &entries, Some(&fit))), Some(fit))
            } else {
                let patience = if self.options.text_is_phones { PHONES_PATIENCE } else { 1.0 };
                let verified = pass.verified(observations, &entries, self.beam(), patience, speaker.calibration())?;
                (describe(verified.best(), verified.calibration), verified.forced)
            };
            if let Some(fit) = &forced {
                inspect(observations, &entries, fit);
            }
            for doubtful in segment.doubtful.iter().filter(|_| !strict) {
                timed.add_untranscribed(&clock, segment, doubtful.frames.clone());
            }
            // Kaldi has no id for a frame outside the transcript, so its alignments must take the words on trust.
            if self.options.transition_ids {
                timed.transition_ids =
                    forced.map_or_else(on_trust, Ok)?.alignment.to_kaldi(&self.model.transition_model);
            }
            Ok(timed)
        })
    }

    /// Takes a [second look](review) at one segment's result.
    fn review(
        &self,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        segment: &Segment,
        words: &[&Word],
        rivals: &[&Word],
        timed: &mut Timed,
    ) {
        let pass = self.last_pass();
        let clock = Clock::new(&self.model.front, speech, &segment.frames);
        speaker.observe(speech, segment, None, pass.background, |observations| {
            timed.review(pass, observations, &clock, words, rivals)
        });
    }
}
