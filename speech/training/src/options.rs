//! What to train.

use primitives::NonExhaustive;
use senone_model::Model;
use serde::{Deserialize, Serialize};

/// The stages of training, each of which starts from the alignments of the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// The stage that made `model`.
    pub(crate) fn of(model: &Model) -> Self {
        let name = model.summary().stage;
        [Self::Mono, Self::Tri, Self::LdaMllt].into_iter().find(|stage| stage.name() == name).unwrap_or(Self::Sat)
    }

    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mono => "mono",
            Self::Tri => "tri",
            Self::LdaMllt => "lda_mllt",
            Self::Sat => "sat",
        }
    }
}

/// How frames are shared among states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Each frame belongs to the state on the best path.
    #[default]
    Viterbi,
    /// By posterior, from pruned forward-backward.
    BaumWelch,
}

/// Which states share a semi-tied transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Classes {
    /// Those of one phone.
    ByPhone,
    /// Those with similar covariances, in at most this many clusters.
    Clustered(usize),
}

/// The form of the Gaussians' covariances. Only the diagonal one can be exported to Kaldi.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

/// What to train. More fields may come, so end a literal with `..Default::default()`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    /// Whether pitch and voicing are added to the MFCCs, as tone languages want.
    pub pitch: bool,
    /// How many copies of the corpus to train on as well: in noise, music and rooms, through telephones and codecs, and
    /// at other speeds. [`Options::USUAL_COPIES`] has one of each kind. Default: none.
    pub augment: usize,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Options {
    /// The copies that give every utterance each kind of condition.
    pub const USUAL_COPIES: usize = frontend::augment::Kind::ALL.len();
    /// The most copies. More would only repeat what the model has heard.
    pub const MOST_COPIES: usize = 50;
}
