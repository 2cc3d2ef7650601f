//! Why a model cannot be made, read or used.

use crate::missing_phone::MissingPhone;
use std::fmt;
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
    /// A model file cannot be used.
    #[error("{}unusable model: {fault}", path.as_ref().map_or(String::new(), |path| format!("{}: ", path.display())))]
    File {
        /// The file, unless its bytes were given.
        path: Option<PathBuf>,
        /// What is wrong with it.
        fault: FileError,
    },
    /// A setting is out of range.
    #[error("the setting {name} must be {allowed}")]
    Setting {
        /// The field of [`Settings`](crate::Settings).
        name: &'static str,
        /// Its range.
        allowed: &'static str,
    },
    /// Most entries of a lexicon have a phone that the model lacks. This is the first such phone.
    #[error("the lexicon is for another phone set than the model's ({0}); use the one that it was trained with")]
    OtherPhoneSet(MissingPhone),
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
        io_formats::Error::unsuitable(path, problem).into()
    }
}

/// Why the bytes of a model, a saved graph or a checkpoint cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// It does not start with the right magic.
    #[error("it is not a Senone model")]
    Foreign,
    /// It is from a later release, and has something that this one does not know.
    #[error("it is from a newer release, and has {0}; upgrade Senone")]
    Newer(String),
    /// It has a format that is no longer read. A model never has.
    #[error("it has format version {version}, which is no longer read; make it again")]
    Obsolete {
        /// The file's.
        version: u32,
    },
    /// It fails a checksum.
    #[error("its {bytes} bytes fail their checksum, so it is cut off or damaged; copy it again")]
    Damaged {
        /// The file's length.
        bytes: usize,
    },
    /// It is whole, but Senone would not have written it.
    #[error("its content is invalid: {0}")]
    Invalid(String),
}

/// For `map_err` on a constructor that was given values from a file.
pub(crate) fn invalid(error: impl fmt::Display) -> FileError {
    FileError::Invalid(error.to_string())
}
