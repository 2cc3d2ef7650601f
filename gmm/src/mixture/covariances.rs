//! The forms that covariances may take.

use crate::error::{GmmError, check_count};
use crate::rows_of;
use primitives::Matrix;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The form of the covariance matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CovarianceKind {
    /// A variance for each component and dimension.
    Diagonal,
    /// A matrix for each component.
    #[default]
    Full,
    /// One matrix for all components.
    Tied,
    /// One variance for each component.
    Spherical,
}

impl CovarianceKind {
    pub(crate) fn has_matrices(self) -> bool {
        matches!(self, Self::Full | Self::Tied)
    }
}

impl fmt::Display for CovarianceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The covariances of a mixture's components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Covariances {
    /// A row of variances for each component.
    Diagonal(Matrix<f64>),
    /// A matrix for each component.
    Full(Vec<Matrix<f64>>),
    /// One matrix for all.
    Tied(Matrix<f64>),
    /// One variance for each component.
    Spherical(Vec<f64>),
}

impl Covariances {
    /// Their kind, and a row for each component.
    pub(crate) fn into_rows(self, components: usize, dim: usize) -> Result<(CovarianceKind, Matrix<f64>), GmmError> {
        let cells = |matrix: Matrix<f64>| {
            check_count("rows in a covariance matrix", dim, matrix.rows())?;
            check_count("columns in a covariance matrix", dim, matrix.cols()).map(|()| matrix.into_vec())
        };
        let (kind, rows) = match self {
            Self::Diagonal(rows) => {
                check_count("variances in a row", dim, rows.cols()).map(|()| (CovarianceKind::Diagonal, rows))?
            }
            Self::Full(matrices) => {
                let matrices = matrices.into_iter().map(cells).collect::<Result<Vec<_>, _>>()?;
                (CovarianceKind::Full, rows_of(dim * dim, matrices.concat()))
            }
            Self::Tied(matrix) => (CovarianceKind::Tied, rows_of(dim * dim, cells(matrix)?.repeat(components))),
            Self::Spherical(values) => {
                (CovarianceKind::Spherical, Matrix::from_fn(values.len(), dim, |k, _| values[k]))
            }
        };
        check_count("covariances", components, rows.rows()).map(|()| (kind, rows))
    }
}

/// A step of your own after each M step, for covariances of a structured family, such as semi-tied ones.
///
/// It is given each component's occupancy and its estimated, floored covariance, in the units of the data, and
/// replaces the covariances. The model should have full covariances to begin with, and has them afterwards.
pub type Constraint<'a> = dyn FnMut(&[f64], &mut [Matrix<f64>]) + 'a;
