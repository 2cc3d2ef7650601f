//! Why training stopped. A fault in one utterance does not stop it.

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
    /// Most of the transcripts are not those of their audio.
    #[error(
        "{}: the text and the audio do not match, since most utterances fit their own transcripts no better than \
         they fit others; check that each transcript is paired with its audio, and that the lexicon is for this language",
        path.display()
    )]
    Mismatch {
        /// The corpus.
        path: PathBuf,
    },
    /// Training from a model would keep only a small part of it.
    #[error(
        "{}: has speech for only {gaussians} Gaussians, and the model to start from has {from}; training builds a new \
         model, so adapt this one to keep what it knows",
        path.display()
    )]
    WouldShrink {
        /// The corpus.
        path: PathBuf,
        /// The most that the new model would have.
        gaussians: usize,
        /// Those of the model to start from.
        from: usize,
    },
    /// The options ask for what cannot be done.
    #[error("{0}")]
    Options(String),
    /// The caller asked for the run to stop.
    #[error("cancelled")]
    Cancelled,
    /// The corpus, or the room for its features.
    #[error(transparent)]
    Corpus(#[from] senone_corpus::Error),
    /// The model.
    #[error(transparent)]
    Model(#[from] senone_model::Error),
    /// The phones, topology or lexicon.
    #[error(transparent)]
    Graph(#[from] speech_graph::Error),
    /// A mixture's parameters.
    #[error(transparent)]
    Gmm(#[from] gmm::GmmError),
    /// A tree or its statistics.
    #[error(transparent)]
    Tree(#[from] tree_tying::TreeError),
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
