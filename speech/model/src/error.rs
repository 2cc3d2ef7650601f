//! Why a model cannot be made, read or used.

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
    /// Frames were given that the model cannot score.
    #[error("the frames have {given} dimensions, and the model's have {expected}")]
    Dimension {
        /// The frames'.
        given: usize,
        /// The model's.
        expected: usize,
    },
    /// The phones, topology or lexicon.
    #[error(transparent)]
    Graph(#[from] speech_graph::Error),
    /// The front end's settings.
    #[error(transparent)]
    FrontEnd(#[from] frontend::OptionsError),
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl Into<String>) -> Self {
        Self::Input { path: path.into(), problem: problem.into() }
    }
}
