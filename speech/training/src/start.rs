//! What training starts from: a language and no model, or a model to align with.

use crate::error::{Error, Result};
use crate::options::{Options, Stage};
use frontend::{Expansion, MfccOptions};
use gmm::DiagGmm;
use io_formats::script::Commands;
use primitives::Matrix;
use senone_corpus::{Corpus, Source};
use senone_model::{FrontEnd, Language, Model, Normalisation, Parts};
use speech_graph::{Scales, TransitionModel, tree_roots};
use std::collections::BTreeMap;
use tree_tying::Tree;

/// The recordings, spread over the corpus, whose median sample rate decides the model's.
const PROBED_RECORDINGS: usize = 15;
/// Audio at a lower rate gets a narrowband model, since empty bands would only add noise to the features.
const LEAST_WIDEBAND_HZ: u32 = 12_000;
const NARROWBAND_HZ: u32 = 8_000;
const WIDEBAND_HZ: u32 = 16_000;

/// Kaldi's transition-ids, by utterance id.
pub type Alignments = BTreeMap<String, Vec<i32>>;

/// Where training starts.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "made once in a run")]
pub enum Start {
    /// From nothing but phones and words.
    Flat(Language),
    /// From a model, whose front end, phones and lexicon are kept, and which makes the first alignments.
    Model {
        /// The model.
        model: Model,
        /// By utterance id, the model's own transition-ids, to use in place of those alignments.
        alignments: Option<Alignments>,
    },
}

/// What the first round gets.
pub(crate) struct Initial {
    pub model: Parts,
    pub stage: Stage,
    pub alignments: Option<Alignments>,
    pub is_adapting: bool,
}

fn sample_rate(corpus: &Corpus) -> u32 {
    let stride = corpus.recordings.len().div_ceil(PROBED_RECORDINGS).max(1);
    let probed = corpus.recordings.iter().step_by(stride);
    let audio = probed.filter_map(|recording| recording.source.audio().ok());
    let mut rates: Vec<_> = audio.filter_map(|audio| Some(frontend::probe(&audio).ok()?.rate)).collect();
    rates.sort_unstable();
    match rates.get(rates.len() / 2) {
        Some(&median) if median < LEAST_WIDEBAND_HZ => NARROWBAND_HZ,
        _ => WIDEBAND_HZ,
    }
}

/// The front end that training on `corpus` starts with.
pub fn front_end_for(corpus: &Corpus) -> FrontEnd {
    let dim = |source: &Source| match source {
        Source::Features(entry) => {
            entry.load::<Matrix<f32>>(Commands::Allow).ok().map(|it| it.cols()).filter(|&cols| cols > 0)
        }
        _ => None,
    };
    let ready_made = corpus.recordings.iter().find_map(|recording| dim(&recording.source));
    let mfcc = ready_made.is_none().then(|| MfccOptions {
        sample_rate: sample_rate(corpus),
        // Shorter than the usual 25 ms, for sharper boundaries; it recognises no worse.
        frame_length_ms: 20.0,
        ..MfccOptions::default()
    });
    FrontEnd {
        static_dim: ready_made.or(mfcc.as_ref().map(|options| options.num_ceps)).unwrap_or_default(),
        spectral_floor: mfcc.is_some(),
        fill_digital_silence: mfcc.is_some(),
        mfcc,
        pitch: None,
        normalisation: Normalisation::Mean,
        unnormalised_dims: 0,
        expansion: Expansion::Deltas { order: 2, window: 2 },
        projection: None,
        time_offset: 0.0,
        refine_boundaries: true,
    }
}

/// `front` with the pitch that training adds.
fn with_pitch(front: FrontEnd) -> Result<FrontEnd> {
    match front.mfcc.as_ref().map(MfccOptions::pitch_options) {
        Some(pitch) => Ok(front.with_pitch(pitch)),
        None => Err(Error::Options("pitch is computed from audio, and cannot be added to ready-made features".into())),
    }
}

/// Monophones whose every state is a standard normal, for the flat start to replace.
fn untrained_monophones(Language { phones, topology, lexicon, .. }: Language, front: FrontEnd) -> Result<Parts> {
    let tree = Tree::monophone(&tree_roots(&phones, &topology))?;
    let mean = Matrix::zeros(1, front.dim());
    let variance = Matrix::from_fn(1, front.dim(), |_, _| 1.0);
    let mixtures = vec![DiagGmm::new(&[1.0], mean.view(), variance.view())?; tree.num_pdfs()];
    let transition_model = TransitionModel::new(phones, topology, tree)?;
    let scales = Scales::default();
    Ok(Parts { front, transition_model, lexicon, scales, mixtures, unadapted: None, refinement: None })
}

impl Start {
    /// The channel that the model to start from asks for, if any.
    pub fn channel(&self) -> Option<usize> {
        match self {
            Self::Flat(_) => None,
            Self::Model { model, .. } => model.settings().channel,
        }
    }

    pub(crate) fn into_initial(self, corpus: &Corpus, options: &Options) -> Result<Initial> {
        match self {
            Self::Flat(language) => {
                let front = front_end_for(corpus);
                let model = untrained_monophones(language, if options.pitch { with_pitch(front)? } else { front })?;
                Ok(Initial { model, stage: Stage::Mono, alignments: None, is_adapting: false })
            }
            Self::Model { model, alignments } => {
                if options.pitch && model.front.pitch.is_none() {
                    let problem = "training from a model keeps its features, and this one's have no pitch";
                    return Err(Error::Options(format!("{problem}; start from a lexicon")));
                }
                let mut model = Parts { refinement: None, ..model.into_parts() };
                // No speaker has a transform yet.
                model.mixtures = model.unadapted.take().unwrap_or(model.mixtures);
                let stage = if model.front.projection.is_some() { Stage::LdaMllt } else { Stage::Tri };
                if options.until < stage {
                    return Err(Error::Options(format!(
                        "training from this model starts at {}, so it cannot stop at {}",
                        stage.name(),
                        options.until.name()
                    )));
                }
                Ok(Initial { model, stage, alignments, is_adapting: false })
            }
        }
    }
}
