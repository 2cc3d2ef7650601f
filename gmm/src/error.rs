//! What can be wrong with a model, with frames or with settings.

/// Why a model could not be built, fitted or applied. Indices count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GmmError {
    /// There is nothing of something that is needed.
    #[error("there are no {0}; at least one is needed")]
    Empty(&'static str),
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The count that would fit.
        expected: usize,
        /// The count given.
        found: usize,
    },
    /// A mixture weight is negative or not finite.
    #[error("the weight of component {component} is {value}; it must be finite and not negative")]
    Weight {
        /// The component.
        component: usize,
        /// Its weight.
        value: f64,
    },
    /// The weights of a mixture do not sum to what they must.
    #[error("the weights of a mixture sum to {0}; divide them by their sum")]
    WeightSum(f64),
    /// A mean is not finite.
    #[error("the mean of component {component} is {value} in dimension {dimension}; it must be finite")]
    Mean {
        /// The component.
        component: usize,
        /// The dimension.
        dimension: usize,
        /// The mean.
        value: f64,
    },
    /// A variance is not positive and finite, or too small beside its mean to be scored.
    #[error(
        "the variance of component {component} is {value:?} in dimension {dimension}; \
         it must be finite, positive and not vanishingly small"
    )]
    Variance {
        /// The component.
        component: usize,
        /// The dimension.
        dimension: usize,
        /// The variance.
        value: f64,
    },
    /// A covariance matrix is not symmetric and positive definite.
    #[error("the covariance of component {component} is not symmetric and positive definite")]
    Covariance {
        /// The component.
        component: usize,
    },
    /// A cell of the data is not a usable number.
    #[error("frame {frame} has {value:?} in column {column}; values must be finite and within ±1e150")]
    Cell {
        /// The row.
        frame: usize,
        /// The column.
        column: usize,
        /// The value there.
        value: f64,
    },
    /// A frame's weight is negative or not finite.
    #[error("the weight of frame {frame} is {value}; it must be finite and not negative")]
    FrameWeight {
        /// The row.
        frame: usize,
        /// Its weight.
        value: f64,
    },
    /// A setting or a size is out of range.
    #[error("{name} is {value}; it must be {allowed}")]
    Setting {
        /// What was set.
        name: &'static str,
        /// Its value.
        value: f64,
        /// What it may be.
        allowed: &'static str,
    },
    /// The caller stopped the fit.
    #[error("fitting was cancelled")]
    Cancelled,
    /// Statistics do not belong to the model that they came with.
    #[error("the statistics were gathered with another model")]
    OtherModel,
    /// A state of an HMM differs from the first in its kind of covariance, or in size.
    #[error("state {state} differs from state 0 in its kind of covariance, components or dimensions; make them alike")]
    UnlikeStates {
        /// The state.
        state: usize,
    },
    /// Some values do not make a matrix.
    #[error(transparent)]
    Matrix(#[from] primitives::ShapeError),
    /// A hidden Markov model could not be built, fitted or applied.
    #[cfg(feature = "hmm")]
    #[error(transparent)]
    Hmm(#[from] hmm_core::HmmError),
}

#[cfg(feature = "hmm")]
impl From<GmmError> for hmm_core::HmmError {
    fn from(error: GmmError) -> Self {
        match error {
            GmmError::Hmm(error) => error,
            GmmError::Matrix(error) => error.into(),
            other => Self::Emission(other.to_string()),
        }
    }
}

pub(crate) fn check_setting(
    name: &'static str,
    value: f64,
    valid: bool,
    allowed: &'static str,
) -> Result<(), GmmError> {
    if valid { Ok(()) } else { Err(GmmError::Setting { name, value, allowed }) }
}

pub(crate) fn check_count(what: &'static str, expected: usize, found: usize) -> Result<(), GmmError> {
    if expected == found { Ok(()) } else { Err(GmmError::Shape { what, expected, found }) }
}

/// Where the first `false` is. The usual case, none, is found without a branch for each, so that it vectorises.
#[inline(always)]
pub(crate) fn first_failure(mut checks: impl Iterator<Item = bool> + Clone) -> Option<usize> {
    if checks.clone().fold(true, |all, passed| all & passed) { None } else { checks.position(|passed| !passed) }
}

/// Checks what every kind of mixture has: weights and means.
pub(crate) fn check_components<T: Copy + Into<f64>>(
    weights: &[T],
    means: primitives::MatrixView<'_, T>,
) -> Result<(), GmmError> {
    if weights.is_empty() || means.cols() == 0 {
        return Err(GmmError::Empty(if weights.is_empty() { "components" } else { "dimensions" }));
    }
    check_count("means", weights.len(), means.rows())?;
    if let Some(component) = weights.iter().position(|&weight| !(0.0..f64::INFINITY).contains(&weight.into())) {
        return Err(GmmError::Weight { component, value: weights[component].into() });
    }
    if weights.iter().all(|&weight| weight.into() == 0.0) {
        return Err(GmmError::WeightSum(0.0));
    }
    match first_failure(means.as_slice().iter().map(|&mean| mean.into().is_finite())) {
        Some(at) => Err(GmmError::Mean {
            component: at / means.cols(),
            dimension: at % means.cols(),
            value: means.as_slice()[at].into(),
        }),
        None => Ok(()),
    }
}
