//! What can go wrong.

use crate::notes::Setting;

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table or a model could not be used. `Display` names the file, the place and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or what it holds does not suit the job.
    #[error(transparent)]
    File(#[from] io_formats::Error),
    /// What a file holds does not suit the job, as the options stand.
    #[error("{fault}")]
    Unsettled {
        /// What is wrong, and where.
        fault: io_formats::Error,
        /// The option that could mend it.
        setting: Setting,
    },
    /// The options contradict each other or the data, or pass a limit.
    #[error("{0}")]
    Options(String),
    /// The chain or a discrete emission model is not valid.
    #[error(transparent)]
    Hmm(#[from] hmm_core::HmmError),
    /// The Gaussians are not valid.
    #[error(transparent)]
    Gaussians(#[from] gmm::GmmError),
    /// The semi-tied covariances are not valid.
    #[error(transparent)]
    Transforms(#[from] semitied::TransformError),
}

impl Error {
    /// The option that could mend this, if one could.
    pub fn setting(&self) -> Option<Setting> {
        match self {
            Self::Unsettled { setting, .. } => Some(*setting),
            _ => None,
        }
    }

    pub(crate) fn settled_by(self, setting: Setting) -> Self {
        match self {
            Self::File(fault) => Self::Unsettled { fault, setting },
            other => other,
        }
    }

    fn placed(self, place: impl FnOnce(io_formats::Error) -> io_formats::Error) -> Self {
        match self {
            Self::File(fault) => Self::File(place(fault)),
            Self::Unsettled { fault, setting } => Self::Unsettled { fault: place(fault), setting },
            other => other,
        }
    }

    pub(crate) fn in_file(self, file: impl std::fmt::Display) -> Self {
        self.placed(|fault| fault.in_file(file))
    }

    pub(crate) fn for_key(self, key: &str) -> Self {
        self.placed(|fault| fault.for_key(key))
    }

    pub(crate) fn at_line(self, line: usize) -> Self {
        self.placed(|fault| fault.at_line(line))
    }
}

/// A fault in what a file holds.
pub(crate) fn fault(message: impl ToString) -> Error {
    io_formats::Error::malformed(message.to_string()).into()
}

/// Refuses a product of sizes above `limit`.
pub(crate) fn check_size(sizes: &[usize], limit: usize, what: &str, remedy: &str) -> Result<()> {
    let size = sizes.iter().fold(1usize, |product, &size| product.saturating_mul(size));
    if size <= limit {
        Ok(())
    } else {
        Err(Error::Options(format!("that makes {size} {what}, and the limit is {limit}; {remedy}")))
    }
}
