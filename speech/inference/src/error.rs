//! Why speech could not be aligned or recognised.

use hmm_core::sparse::SearchError;
use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Display` says what to do about it. "It" is the utterance.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is less audio than one frame takes.
    #[error("it is too short for a single frame")]
    NoFrames,
    /// A feature is NaN, infinite or huge.
    #[error("its features are not finite")]
    NotFinite,
    /// The transcript has more phones than the audio has room for.
    #[error("its phones need {needed} frames, but the audio has {frames}; check that the transcript belongs to it")]
    TooShort {
        /// The fewest frames that the transcript takes.
        needed: usize,
        /// The audio's.
        frames: usize,
    },
    /// Nothing happens in the audio.
    #[error("its audio is silent, or steady noise; check the file, and which channel has the speech")]
    Silent,
    /// The audio has other speech than the transcript's.
    #[error("only {heard} of its {words} words were heard; check that the transcript belongs to this audio")]
    Mismatch {
        /// The words that were heard.
        heard: usize,
        /// The transcript's.
        words: usize,
    },
    /// The model is of one language, and the transcript or the speech plainly is not.
    #[error(
        "it is not in {0}, the model's language; `senone train` makes a model of any other from half an hour of its \
         transcribed speech, even with no lexicon"
    )]
    OtherLanguage(String),
    /// A transcript of phones has a symbol that is not one.
    #[error("the model has no phone {0:?}; write the model's own phones, with spaces between them")]
    UnknownPhone(String),
    /// No path got through the widest beam.
    #[error("no alignment was found ({0}); check the transcript, or cut the recording into parts")]
    Search(#[from] SearchError),
    /// Samples were given to a model that has no front end for them.
    #[error("the model was trained on ready-made features, and cannot take audio")]
    NeedsFeatures,
    /// An [`Adaptation`](crate::Adaptation) was given that does not fit the model.
    #[error("the adaptation is another model's; adapt again with this one")]
    OtherAdaptation,
    /// The caller asked for the run to stop.
    #[error("cancelled")]
    Cancelled,
    /// An option is out of range.
    #[error("{0}")]
    Options(String),
    /// The samples or their rate.
    #[error(transparent)]
    Audio(#[from] frontend::AudioError),
    /// The model, or features that do not fit it.
    #[error(transparent)]
    Model(#[from] senone_model::Error),
    /// A graph's file could not be parsed or written.
    #[error(transparent)]
    Format(#[from] io_formats::Error),
    /// A graph's file or folder is not what the job needs.
    #[error("{}: {problem}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl ToString) -> Self {
        Self::Input { path: path.into(), problem: problem.to_string() }
    }
}
