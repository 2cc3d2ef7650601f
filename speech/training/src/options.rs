//! What to train, and from what.

use crate::{Error, Result};
use frontend::{Expansion, MfccOptions};
use gmm::DiagGmm;
use io_formats::script::Commands;
use primitives::Matrix;
use senone_corpus::{Corpus, Source};
use senone_model::{FrontEnd, Language, Model, Normalisation, Parts};
use serde::Serialize;
use speech_graph::{Scales, TransitionModel, tree_roots};
use std::collections::BTreeMap;
use tree_tying::Tree;

/// Kaldi's transition-ids, by utterance id.
pub type Alignments = BTreeMap<String, Vec<i32>>;

/// The stages of training, each of which starts from the alignments of the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Stage {
    /// Phones without context, on deltas.
    Mono,
    /// Tied triphone states, on deltas.
    Tri,
    /// Triphones on spliced frames, projected by LDA and decorrelated by MLLT.
    LdaMllt,
    /// The same, trained and used with an fMLLR transform for each speaker.
    #[default]
    Sat,
}

impl Stage {
    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        ["mono", "tri", "lda_mllt", "sat"][self as usize]
    }
}

/// How frames are shared among states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Method {
    /// Each frame belongs to the state on the best path.
    #[default]
    Viterbi,
    /// By posterior, from pruned forward-backward.
    BaumWelch,
}

/// Which states share a semi-tied transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Classes {
    /// Those of one phone.
    ByPhone,
    /// Those with similar covariances, in at most this many clusters.
    Clustered(usize),
}

/// The form of the Gaussians' covariances. Only the diagonal one can be exported to Kaldi.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Covariance {
    /// Diagonal.
    #[default]
    Diagonal,
    /// Diagonal along the eigenvectors of each state's covariance.
    Rotation,
    /// Diagonal after a transform that a class of states shares.
    SemiTied(Classes),
    /// Full, smoothed toward the diagonal.
    Full,
}

/// What to train.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    /// The last stage.
    pub until: Stage,
    /// The most tied states. Default: from the amount of speech.
    pub leaves: Option<usize>,
    /// The most Gaussians. Default: from the amount of speech.
    pub gaussians: Option<usize>,
    /// How frames are shared among states, in every stage.
    pub method: Method,
    /// The form of the last stage's covariances.
    pub covariance: Covariance,
}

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

/// 16 kHz, unless most of the audio has less: empty bands would only add noise to the features.
fn sample_rate(corpus: &Corpus) -> u32 {
    let some = corpus.recordings.iter().step_by(corpus.recordings.len().div_ceil(15).max(1));
    let audio = some.filter_map(|recording| recording.source.audio().ok());
    let mut rates: Vec<_> = audio.filter_map(|audio| Some(frontend::probe(&audio).ok()?.rate)).collect();
    rates.sort_unstable();
    if rates.get(rates.len() / 2).is_some_and(|&rate| rate < 12_000) { 8_000 } else { 16_000 }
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
        fill_digital_silence: mfcc.is_some(),
        mfcc,
        normalisation: Normalisation::Mean,
        expansion: Expansion::Deltas { order: 2, window: 2 },
        projection: None,
        time_offset: 0.0,
        refine_boundaries: true,
    }
}

impl Start {
    /// The model that the first round gets, the stage of that round, and any alignments for it.
    pub(crate) fn into_model(self, corpus: &Corpus, options: &Options) -> Result<(Parts, Stage, Option<Alignments>)> {
        match self {
            Self::Flat(Language { phones, topology, lexicon }) => {
                let (front, tree) = (front_end_for(corpus), Tree::monophone(&tree_roots(&phones, &topology))?);
                let ones = Matrix::from_fn(1, front.dim(), |_, _| 1.0);
                let mixtures =
                    vec![DiagGmm::new(&[1.0], Matrix::zeros(1, front.dim()).view(), ones.view())?; tree.num_pdfs()];
                let transition_model = TransitionModel::new(phones, topology, tree)?;
                let parts = Parts {
                    front,
                    transition_model,
                    lexicon,
                    scales: Scales::default(),
                    mixtures,
                    unadapted: None,
                    refinement: None,
                };
                Ok((parts, Stage::Mono, None))
            }
            Self::Model { model, alignments } => {
                let mut parts = Parts { refinement: None, ..model.into_parts() };
                parts.mixtures = parts.unadapted.take().unwrap_or(parts.mixtures);
                let first = if parts.front.projection.is_some() { Stage::LdaMllt } else { Stage::Tri };
                if options.until < first {
                    let (first, until) = (first.name(), options.until.name());
                    return Err(Error::Options(format!(
                        "training from this model starts at {first}, so it cannot stop at {until}"
                    )));
                }
                Ok((parts, first, alignments))
            }
        }
    }
}
