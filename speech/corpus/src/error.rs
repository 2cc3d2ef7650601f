//! Why a corpus cannot be read, or its results written. A fault in one utterance is not among these: it is reported, and reading goes on.

use std::path::Path;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Display` names the file, the place and the remedy where they are known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written, or is not what the job needs.
    #[error(transparent)]
    Format(#[from] io_formats::Error),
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
        io_formats::Error::unsuitable(path, problem).into()
    }

    /// For `map_err`.
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| io_formats::Error::from(source).in_file(path.display()).into()
    }
}
