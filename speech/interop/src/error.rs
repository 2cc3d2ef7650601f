//! Why a model of Kaldi's or MFA's cannot be read or written.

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
    /// A model uses something that Senone lacks.
    #[error("{}: it uses {what}, which Senone does not support", path.display())]
    Unsupported {
        /// The model, or its file that shows it.
        path: PathBuf,
        /// Such as a neural network.
        what: String,
    },
    /// A model cannot be used without [`OpenOptions::lexicon`](crate::OpenOptions::lexicon).
    #[error("{}: {problem}; give the lexicon that it was trained with", path.display())]
    NeedsLexicon {
        /// The model, or its file of words.
        path: PathBuf,
        /// Why.
        problem: String,
    },
    /// A Kaldi model cannot be used without another [`OpenOptions::lang`](crate::OpenOptions::lang).
    #[error("{}: {problem}; name the model's own, often data/lang", path.display())]
    NeedsLang {
        /// The lang directory that was tried.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A Kaldi model can be used only with [`OpenOptions::ready_features`](crate::OpenOptions::ready_features).
    #[error("{}: {problem}; or else use Kaldi's feats.scp", path.display())]
    NeedsReadyFeatures {
        /// The MFCC settings.
        path: PathBuf,
        /// Why they will not do.
        problem: String,
    },
    /// Options for a Kaldi model were given with another kind.
    #[error("{}: is not a Kaldi model directory, so it takes no lang directory or MFCC settings", path.display())]
    NotKaldi {
        /// The model.
        path: PathBuf,
    },
    /// A model cannot be exported because of its covariances.
    #[error(
        "Kaldi and MFA cannot express this model's {covariance} covariances; train with diagonal ones, which are the \
         default and include LDA and MLLT"
    )]
    NotDiagonal {
        /// As [`Summary::covariance`](senone_model::Summary::covariance).
        covariance: &'static str,
    },
    /// A model cannot be exported because of its features.
    #[error("{program} cannot make this model's features: {reason}")]
    Features {
        /// Kaldi, MFA or both.
        program: &'static str,
        /// Why, and what to do.
        reason: &'static str,
    },
    /// A model file, or a lexicon for a model.
    #[error(transparent)]
    Model(#[from] senone_model::Error),
    /// A mixture cannot be put in Kaldi's form.
    #[error(transparent)]
    Gmm(#[from] gmm::GmmError),
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl Into<String>) -> Self {
        io_formats::Error::unsuitable(path, problem).into()
    }

    pub(crate) fn unsupported(path: &Path, what: impl Into<String>) -> Self {
        Self::Unsupported { path: path.into(), what: what.into() }
    }

    /// For `map_err` on a constructor that was given values from `path`.
    pub(crate) fn within<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |error| Self::input(path, error.to_string())
    }

    /// For `map_err`.
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| io_formats::Error::from(source).in_file(path.display()).into()
    }
}
