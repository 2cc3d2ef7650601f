//! What can go wrong.

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table or a model could not be used. `Display` names the file, the place and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or what it holds does not suit the job.
    #[error(transparent)]
    File(#[from] io_formats::Error),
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

/// A fault in what a file holds.
pub(crate) fn fault(message: impl ToString) -> io_formats::Error {
    io_formats::Error::malformed(message.to_string())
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
