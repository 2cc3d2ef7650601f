//! Why a corpus cannot be read, or its results written. A fault in one utterance is not among these: it is reported, and reading goes on.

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
    /// A program's record cannot be part of a corpus.
    #[error("the record {id:?}: {problem}")]
    Record {
        /// Its id.
        id: String,
        /// What is wrong.
        problem: &'static str,
    },
    /// Kaldi alignments were asked for, of results that were made without their transition-ids.
    #[error("Kaldi alignments need the option transition_ids")]
    NoTransitionIds,
    /// The caller asked for the run to stop.
    #[error("cancelled")]
    Cancelled,
    /// The front end's settings.
    #[error(transparent)]
    FrontEnd(#[from] frontend::OptionsError),
}

impl Error {
    pub(crate) fn input(path: &Path, problem: impl Into<String>) -> Self {
        Self::Input { path: path.into(), problem: problem.into() }
    }

    /// For `map_err`.
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}
