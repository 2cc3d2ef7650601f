//! Recognition: the likeliest words for each utterance, with their times.
//!
//! A speaker-adapted model first recognises more and more of a speaker's speech with a narrow beam. From that it
//! learns a transform of the features, and then means and weights of the speaker's own (`map`).
//! The last pass keeps a lattice. Its best words get their times by being aligned like a transcript, and their
//! confidences from both.

mod alternatives;
mod confidence;
mod graph;
mod language;
mod map;
mod passes;
mod shifts;
mod vocabulary;

pub use alternatives::Alternative;
pub use graph::{Graph, PhraseOptions};
pub use io_formats::lattice::Lattice;
pub use io_formats::symbols::SymbolTable;

use crate::align::{Timed, unplaced};
use crate::progress::proceed;
use crate::search::StateAligner;
use crate::segment::{self, Segment};
use crate::speaker::Speaker;
use crate::{Adaptation, AlignedUtterance, Aligner, Error, Progress, Result, Sample, SpeakerResults, Speech};
use hmm_core::sparse::{Beam, WordLattice};
use language::Gains;
use rayon::prelude::*;
use semitied::Directions;
use senone_model::{Densities, Model};
use speech_graph::{LatticeWords, Scales, TransitionId};

/// How to search. What is `None` comes from the model's [`Settings`](senone_model::Settings).
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// How many times as much the graph's log-probabilities count as those of the frames. Default 15.
    pub lm_weight: f32,
    /// Paths this far behind the best, in the graph's nats, are dropped.
    pub beam: Option<f32>,
    /// At most about this many states live on from each frame.
    pub max_active: Option<usize>,
    /// The cost of each word, in the graph's nats. More gives fewer words.
    pub word_penalty: Option<f32>,
    /// Whether to keep each utterance's [lattice](Recognised::lattice).
    pub lattices: bool,
    /// How many [alternatives](Recognised::alternatives) to list for each utterance. Default 0; at most 10,000.
    pub nbest: usize,
    /// Whether to give words even for speech that is plainly not in the model's [language](senone_model::Settings::language).
    pub any_language: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lm_weight: 15.0,
            beam: None,
            max_active: None,
            word_penalty: None,
            lattices: false,
            nbest: 0,
            any_language: false,
        }
    }
}

impl Options {
    /// Fails if a value is out of range.
    pub fn check(&self) -> Result<()> {
        let fault = if !(0.01..=1000.0).contains(&self.lm_weight) {
            "the language model's weight must be from 0.01 to 1000"
        } else if self.beam.is_some_and(|beam| beam.is_nan() || beam <= 0.0) {
            "the beam must be a positive number"
        } else if self.max_active == Some(0) {
            "at least one state must stay active"
        } else if self.word_penalty.is_some_and(|penalty| !(-100.0..=100.0).contains(&penalty)) {
            "the word penalty must be from -100 to 100"
        } else if self.nbest > 10_000 {
            "at most 10,000 alternatives can be listed; a lattice holds more"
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

/// What was recognised in one utterance.
#[derive(Clone, Debug, PartialEq)]
pub struct Recognised {
    /// The words, with their times.
    pub aligned: AlignedUtterance,
    /// How the search ended.
    pub ending: Ending,
    /// The best distinct sequences of words that its lattice has, as many as [`Options::nbest`]. The first is the result.
    pub alternatives: Vec<Alternative>,
    /// If [`Options::lattices`] asked for it. Its words are those of [`Recogniser::lattice_words`], and its graph costs
    /// include the word penalty. With acoustic costs divided by [`Options::lm_weight`], its best path is the result.
    pub lattice: Option<Lattice>,
}

/// What was recognised in one segment.
#[derive(Default)]
struct Heard {
    timed: Timed,
    ending: Ending,
    lattice: WordLattice,
    /// If its language is judged.
    gains: Gains,
}

impl Recognised {
    /// The words, with spaces between them.
    pub fn text(&self) -> String {
        self.aligned.words.iter().map(|word| word.word.as_str()).collect::<Vec<_>>().join(" ")
    }
}

/// Finds the words that were spoken. Build it once; any number of threads can then share it.
///
/// ```no_run
/// use senone_inference::{Graph, Model, Recogniser};
///
/// # let samples = vec![0.0f32; 44_100];
/// let model = Model::load("speech.senone".as_ref())?;
/// let graph = Graph::build(&model, "words.arpa".as_ref())?;
/// let recogniser = Recogniser::new(&model, graph, &Default::default())?;
/// println!("{}", recogniser.recognise(&samples, 44_100)?.text());
/// # Ok::<(), senone_inference::Error>(())
/// ```
pub struct Recogniser {
    aligner: Aligner,
    graph: Graph,
    /// One over the language model's weight.
    acoustic_scale: f32,
    /// At that scale.
    states: StateAligner,
    beam: Beam,
    directions: Option<Directions>,
    nbest: usize,
    /// The model's, if speech in any other is to be refused.
    language: Option<String>,
    /// If lattices are kept.
    lattice_words: Option<LatticeWords>,
    /// For each pdf, one of the transitions that it scores. Adaptation asks no more of a transition than its pdf
    /// and whether that is a silence's.
    transition_of_pdf: Vec<TransitionId>,
}

impl Recogniser {
    /// Fails if an option is out of range, or the graph is another model's.
    pub fn new(model: &Model, graph: Graph, options: &Options) -> Result<Self> {
        options.check()?;
        graph.check(model)?;
        let transition_model = &model.transition_model;
        let mut transition_of_pdf = vec![TransitionId::NONE; transition_model.num_pdfs()];
        for id in (1..transition_model.log_probs().len() as u32).map(TransitionId) {
            transition_of_pdf[transition_model.source(id).pdf.index()] = id;
        }
        let settings = model.settings();
        let pruning = graph.pruning(settings.recognition);
        let beam = Beam {
            width: options.beam.unwrap_or(pruning.beam),
            look_ahead: settings.look_ahead,
            max_active: options.max_active.unwrap_or(pruning.max_active),
            allow_partial: !graph.is_of_phrases(),
            ..Beam::default()
        };
        let acoustic_scale = options.lm_weight.recip();
        graph.graph().use_huge_pages();
        let word_penalty = options.word_penalty.unwrap_or(settings.word_penalty);
        // A bad fit speaks of the language only if the search was free to find a good one.
        let is_free = !graph.is_of_phrases()
            && graph.vocabulary().len() >= language::LEAST_VOCABULARY
            && options.lm_weight <= Options::default().lm_weight
            && word_penalty <= settings.word_penalty
            && beam.width >= settings.recognition.beam
            && beam.max_active >= settings.recognition.max_active;
        Ok(Self {
            aligner: Aligner::new(model),
            directions: passes::directions(model),
            nbest: options.nbest,
            language: settings.language.clone().filter(|_| is_free && !options.any_language),
            lattice_words: options.lattices.then(|| graph.words_of_lattices()).transpose()?,
            graph: graph.with_word_penalty(word_penalty),
            acoustic_scale,
            states: StateAligner::new(model, Scales { acoustic: acoustic_scale, ..model.scales })
                .with_settings(settings),
            beam,
            transition_of_pdf,
        })
    }

    /// The model that it recognises with.
    pub fn model(&self) -> &Model {
        self.aligner.model()
    }

    /// The graph that it searches, with the word penalty in it.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The `words.txt` of its lattices, if it keeps any.
    pub fn lattice_words(&self) -> Option<&SymbolTable> {
        self.lattice_words.as_ref().map(LatticeWords::table)
    }

    /// The most alternatives that it lists for an utterance.
    pub fn nbest(&self) -> usize {
        self.nbest
    }

    /// The units of [`Progress`] that each frame makes when no adaptation is given.
    pub fn units_per_frame(&self) -> u64 {
        1 + u64::from(self.model().unadapted.is_some())
    }

    /// Recognises one channel of `samples`, at any `rate`.
    pub fn recognise(&self, samples: &[impl Sample], rate: u32) -> Result<Recognised> {
        self.recognise_speaker(&[self.speech(samples, rate)?], None, &())?.only()
    }

    /// The features of one channel of `samples`, at any `rate`.
    pub fn speech(&self, samples: &[impl Sample], rate: u32) -> Result<Speech<'static>> {
        self.aligner.speech(samples, rate)
    }

    /// Recognises several utterances of one person, which are normalised and adapted together unless an earlier call's
    /// `adaptation` is given. One that cannot be recognised does not stop the others.
    pub fn recognise_speaker(
        &self,
        utterances: &[Speech<'_>],
        adaptation: Option<&Adaptation>,
        progress: &dyn Progress,
    ) -> Result<SpeakerResults<Recognised>> {
        let model = self.model();
        adaptation.map_or(Ok(()), |adaptation| adaptation.check(model))?;
        utterances.iter().try_for_each(|speech| speech.check_dim(&model.front))?;
        let speech: Vec<_> = utterances.iter().collect();
        let segments = segment::concatenate(utterances.par_iter().map(segment::without_transcript).collect());
        let recognise_voice = |own: &Vec<usize>| {
            let known = adaptation.filter(|_| segments[own[0]].voice == 0);
            let mut speaker = Speaker::new(model, &speech, &segments, own, known);
            let mixtures = self.adapt(&mut speaker, &speech, &segments, progress);
            let results = mixtures.map(own, |index, densities| {
                proceed(progress)?;
                let (segment, speech) = (&segments[index], speech[segments[index].utterance]);
                if speech.activity().is_silent {
                    return Ok(Heard::default());
                }
                let heard = self.last_pass(densities, &speaker, speech, segment)?;
                progress.advance(segment.frames.len() as u64);
                Ok(heard)
            });
            (results, speaker.into_adaptation())
        };
        let voices = segment::by_voice(&segments);
        let (results, adaptations): (Vec<_>, Vec<_>) = voices.par_iter().with_max_len(1).map(recognise_voice).unzip();
        proceed(progress)?;

        let finish = |(segments, speech): (Result<Vec<Heard>>, &Speech<'_>)| Ok(self.join(segments?, speech));
        let results = segment::by_utterance(&segments, results.into_iter().flatten().collect());
        let gains: Vec<Gains> = results.iter().map(|own| own.iter().flatten().map(|it| it.gains).sum()).collect();
        let mut utterances: Vec<_> = results.into_par_iter().zip(utterances).map(finish).collect();
        if let Some(language) = &self.language {
            language::refuse(language, &gains, &mut utterances);
        }
        Ok(SpeakerResults { utterances, adaptation: adaptations.into_iter().next() })
    }

    /// Finds the words of one segment of `speech`.
    fn last_pass(
        &self,
        densities: Densities<'_>,
        speaker: &Speaker<'_>,
        speech: &Speech<'_>,
        segment: &Segment,
    ) -> Result<Heard> {
        let graph = self.graph.graph();
        let width = confidence::LATTICE_WIDTH.max(if self.keeps_alternatives() { self.beam.width } else { 0.0 });
        let lattice = self.search(densities, speaker, speech, segment, None, |scored| {
            scored.lattice(graph, &passes::beams(self.beam), width)
        })?;
        let path = lattice.best();
        let (mut timed, gains) = self.time(speaker, speech, segment, &self.graph.words(path));
        confidence::judge(&mut timed, &lattice, graph, self.model().front.frame_shift());
        let ending = Ending { score: path.score, cut_off: !path.complete };
        Ok(Heard { timed, ending, lattice: self.word_lattice(&lattice), gains })
    }

    /// The result of an utterance, from those of its `segments`.
    fn join(&self, segments: Vec<Heard>, speech: &Speech<'_>) -> Recognised {
        let mut timed = Vec::new();
        let mut ending = Ending::default();
        let mut lattice = WordLattice::default();
        for segment in segments {
            timed.push(segment.timed);
            ending = Ending { score: ending.score + segment.ending.score, ..segment.ending };
            lattice.append(segment.lattice);
        }
        Recognised {
            aligned: Timed::concatenated(timed).finish(speech, &self.model().front).with_own_text(),
            ending,
            alternatives: self.alternatives(&lattice),
            lattice: self.kaldi_lattice(&lattice),
        }
    }

    /// The times of recognised words, and the gains by which their language is judged. Where the lexicon's phones
    /// for them do not fit, they are placed like unheard ones.
    fn time(&self, speaker: &Speaker<'_>, speech: &Speech<'_>, segment: &Segment, words: &[&str]) -> (Timed, Gains) {
        let model = self.model();
        let words: Vec<_> = words.iter().map(|text| self.graph.word(model, text)).collect();
        let mut gains = Gains::default();
        let timed =
            self.aligner.time_and_inspect(speaker, speech, segment, &words, true, |observations, words, fit| {
                if self.language.is_some() {
                    gains = Gains::new(self.aligner.last_pass(), observations, words, fit);
                }
            });
        let timed = timed.unwrap_or_else(|_| Timed {
            words: words.iter().map(|word| unplaced(word, model.transition_model.phones())).collect(),
            ..Timed::default()
        });
        (timed, gains)
    }
}
