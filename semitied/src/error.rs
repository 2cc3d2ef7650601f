//! Why a transform or a model could not be made.

/// Why an input was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TransformError {
    /// There is nothing to estimate from.
    #[error("there are no frames with a positive weight to estimate from")]
    NoData,
    /// Something has the wrong size.
    #[error("{what} is {found}, but must be {expected}")]
    Shape {
        /// What was measured.
        what: &'static str,
        /// Its right size.
        expected: usize,
        /// Its size.
        found: usize,
    },
    /// One of several like things is unusable.
    #[error("{what} {index} {problem}")]
    Item {
        /// A component, a frame, a class.
        what: &'static str,
        /// Which one, from 0.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// An option or argument is out of range.
    #[error("{name} must be {rule}")]
    Option {
        /// Its name.
        name: &'static str,
        /// What it may be.
        rule: &'static str,
    },
    /// Sums hold a NaN or an infinity.
    #[error("the statistics are not finite: look for NaN, infinite or enormous values in the frames")]
    NotFinite,
    /// The frames, the options or the Gaussians of a mixture are unusable.
    #[error(transparent)]
    Gmm(#[from] gmm::GmmError),
    /// Some values do not make a matrix.
    #[error(transparent)]
    Matrix(#[from] primitives::ShapeError),
    /// A hidden Markov model could not be built, fitted or applied.
    #[cfg(feature = "hmm")]
    #[error(transparent)]
    Hmm(#[from] hmm_core::HmmError),
}

#[cfg(feature = "hmm")]
impl From<TransformError> for hmm_core::HmmError {
    fn from(error: TransformError) -> Self {
        match error {
            TransformError::Hmm(error) => error,
            TransformError::Gmm(error) => error.into(),
            TransformError::Matrix(error) => error.into(),
            other => Self::Emission(other.to_string()),
        }
    }
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<(), TransformError> {
    if expected == found { Ok(()) } else { Err(TransformError::Shape { what, expected, found }) }
}

pub(crate) fn check_amount(name: &'static str, value: f64) -> Result<(), TransformError> {
    if is_amount(value) { Ok(()) } else { Err(TransformError::Option { name, rule: "finite, and zero or more" }) }
}

pub(crate) fn check_finite(values: &[f64]) -> Result<(), TransformError> {
    if values.iter().fold(true, |all, value| all & value.is_finite()) { Ok(()) } else { Err(TransformError::NotFinite) }
}

pub(crate) fn is_amount(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}
