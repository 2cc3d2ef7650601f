//! Why there is no model.

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is empty, or nothing but marks and notes.
    #[error("the text has no words")]
    NoWords,
    /// The text has more words and ends of sentences than 32 bits can count.
    #[error("the text has over four thousand million words; take a sample of it")]
    TooLong,
    /// An option is out of range.
    #[error("{0}")]
    Options(String),
    /// A model that was put together from values is not sound.
    #[error("unusable language model: {0}")]
    Model(String),
}
