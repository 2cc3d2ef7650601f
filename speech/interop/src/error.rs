//! Why a model of Kaldi's or MFA's cannot be read or written.

use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Display` names the file, the place and the remedy where they are known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be parsed or written.
    #[error(transparent)]
    Format(#[from] io_formats::Error),
    /// The file system refused.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A file or folder is not what the job needs.
    #[error("{}: {problem}", path.display())]
    Input {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The parts of a model do not fit together.
    #[error("unusable model: {0}")]
    Unusable(String),
    /// The options ask for what cannot be done.
    #[error("{0}")]
    Options(String),
    /// The model.
    #[error(transparent)]
    Model(#[from] senone_model::Error),
    /// The phones, topology or lexicon.
    #[error(transparent)]
    Graph(#[from] speech_graph::Error),
    /// The front end's settings.
    #[error(transparent)]
    FrontEnd(#[from] frontend::OptionsError),
    /// A mixture's parameters.
    #[error(transparent)]
    Gmm(#[from] gmm::GmmError),
    /// A tree or its statistics.
    #[error(transparent)]
    Tree(#[from] tree_tying::TreeError),
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl Into<String>) -> Self {
        Self::Input { path: path.into(), problem: problem.into() }
    }

    /// The same error under the name of `path`, unless it names a file already.
    pub(crate) fn within(self, path: &Path) -> Self {
        use senone_model::Error::{Format, Input};
        match self {
            Self::Format(_) | Self::Io { .. } | Self::Input { .. } | Self::Model(Format(_) | Input { .. }) => self,
            other => Self::input(path, other.to_string()),
        }
    }

    /// For `map_err`.
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}
