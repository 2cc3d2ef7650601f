//! What stops a whole run. A fault in one utterance does not: it is reported, and the run goes on.

use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Display` names the file, the place and the remedy where they are known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written, or is not what the job needs.
    #[error(transparent)]
    Format(#[from] io_formats::Error),
    /// The options ask for what cannot be done.
    #[error("{0}")]
    Options(String),
    /// Ready-made features were asked for, and the corpus has none.
    #[error("{}: has no feats.scp", corpus.display())]
    NoFeatures {
        /// The corpus.
        corpus: PathBuf,
    },
    /// A Kaldi model was given audio, and does not say how its features are made.
    #[error(
        "{}: has no mfcc.conf; give a data directory with a feats.scp, or name the recipe's, often conf/mfcc.conf",
        model.display()
    )]
    NoMfccConf {
        /// The model's directory.
        model: PathBuf,
    },
    /// Files that go with a Kaldi model were given without one.
    #[error("a lang directory or an mfcc.conf goes with a Kaldi model; name that too")]
    NoKaldiModel,
    /// A model that was trained on ready-made features was given audio.
    #[error(
        "{}: was trained on ready-made features, and cannot take audio; give a data directory with a feats.scp",
        model.display()
    )]
    TakesNoAudio {
        /// The model.
        model: PathBuf,
    },
    /// The model.
    #[error(transparent)]
    Model(#[from] senone_model::Error),
    /// Aligning or recognising.
    #[error(transparent)]
    Inference(#[from] senone_inference::Error),
    /// The corpus, or the room for its features.
    #[error(transparent)]
    Corpus(#[from] senone_corpus::Error),
    /// Estimating a language model.
    #[error(transparent)]
    LanguageModel(#[from] senone_ngram::Error),
    /// Training.
    #[error(transparent)]
    Training(#[from] senone_training::Error),
    /// A model of Kaldi's or MFA's.
    #[error(transparent)]
    Interop(#[from] senone_interop::Error),
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl Into<String>) -> Self {
        io_formats::Error::unsuitable(path, problem).into()
    }
}
