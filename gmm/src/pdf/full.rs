//! The mixture of Gaussians with full covariances.

use crate::covariance::{InverseCholesky, diagonal_matrix};
use crate::error::{GmmError, check_components, check_count};
use crate::kernel::{Kernel, full::FullKernel};
use crate::{DiagGmm, rows_of};
use primitives::blocks::Lane;
use primitives::simd::level;
use primitives::{Matrix, MatrixView};
use serde::{Deserialize, Serialize, Serializer};
use std::sync::Arc;

/// As [`DiagGmm`], with a full covariance matrix for each component.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct FullGmm {
    weights: Vec<f32>,
    means: Matrix<f32>,
    /// Shared with the mixtures that are adapted from this one.
    #[serde(serialize_with = "as_list")]
    covariances: Arc<[Matrix<f32>]>,
    #[serde(skip)]
    pub(crate) kernel: FullKernel,
}

fn as_list<S: Serializer>(covariances: &[Matrix<f32>], serializer: S) -> Result<S::Ok, S::Error> {
    covariances.serialize(serializer)
}

#[derive(Deserialize)]
struct Unchecked {
    weights: Vec<f32>,
    means: Matrix<f32>,
    covariances: Vec<Matrix<f32>>,
}

impl TryFrom<Unchecked> for FullGmm {
    type Error = GmmError;

    fn try_from(raw: Unchecked) -> Result<Self, GmmError> {
        Self::new(&raw.weights, raw.means.view(), raw.covariances)
    }
}

#[expect(clippy::len_without_is_empty, reason = "a mixture is never empty")]
impl FullGmm {
    /// A mixture with one row of `means` and one covariance matrix for each weight. The weights are used as they are.
    pub fn new(weights: &[f32], means: MatrixView<'_, f32>, covariances: Vec<Matrix<f32>>) -> Result<Self, GmmError> {
        check_components(weights, means)?;
        check_count("covariance matrices", weights.len(), covariances.len())?;
        let mut kernel = FullKernel::with_dim(means.cols());
        for (component, covariance) in covariances.iter().enumerate() {
            check_count("rows in a covariance matrix", means.cols(), covariance.rows())?;
            check_count("columns in a covariance matrix", means.cols(), covariance.cols())?;
            let factor = InverseCholesky::new(&covariance.map(f64::from)).ok_or(GmmError::Covariance { component })?;
            kernel.push(weights[component], means.row(component), &factor);
        }
        Ok(Self { weights: weights.to_vec(), means: means.to_matrix(), covariances: covariances.into(), kernel })
    }

    /// As [`DiagGmm::with_means`]. A weight of zero must stay zero.
    pub(crate) fn with_means(&self, weights: Vec<f32>, means: Matrix<f32>) -> Self {
        let kernel = self.kernel.with_means(&self.weights, &weights, means.view());
        Self { weights, means, covariances: self.covariances.clone(), kernel }
    }

    /// The same distribution as a diagonal mixture.
    pub fn from_diag(diag: &DiagGmm) -> Self {
        let covariances = diag.variances().iter_rows().map(diagonal_matrix).collect();
        Self::new(diag.weights(), diag.means(), covariances).expect("positive variances make a covariance matrix")
    }

    /// The mixture without its correlations. Fails only if a variance is too small for `f32`.
    pub fn to_diag(&self) -> Result<DiagGmm, GmmError> {
        let variances = Matrix::from_fn(self.len(), self.dim(), |k, d| self.covariances[k][(d, d)]);
        DiagGmm::from_parts(self.weights.clone(), self.means.clone(), variances)
    }

    /// The number of components.
    pub fn len(&self) -> usize {
        self.covariances.len()
    }

    /// The length of a frame.
    pub fn dim(&self) -> usize {
        self.means.cols()
    }

    /// The weight of each component.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The means, a row for each component.
    pub fn means(&self) -> MatrixView<'_, f32> {
        self.means.view()
    }

    /// The covariance matrix of each component.
    pub fn covariances(&self) -> &[Matrix<f32>] {
        &self.covariances
    }

    /// As [`DiagGmm::score_block`].
    pub fn score_block(&self, block: &[Lane]) -> Lane {
        self.kernel.score_block(level(), block)
    }

    /// As [`DiagGmm::posteriors`].
    pub fn posteriors(&self, frame: &[f32], out: &mut [f32]) -> f32 {
        self.kernel.frame_posteriors(level(), frame, out)
    }

    /// As [`DiagGmm::component_posteriors`].
    pub fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64 {
        self.kernel.posteriors_into(blocks, weights, out)
    }

    /// As [`DiagGmm::split`], but the halves keep the covariance of the whole.
    pub fn split(&self, target: usize) -> Self {
        let dim = self.dim();
        let mut weights = self.weights.clone();
        let mut means = self.means.as_slice().to_vec();
        let mut covariances = self.covariances.to_vec();
        while weights.len() < target {
            let old = crate::pdf::split::halve_heaviest(&mut weights);
            let new = weights.len() - 1;
            let Some(lower) = primitives::linalg::cholesky(&covariances[old].map(f64::from)) else { break };
            for (d, row) in lower.iter_rows().enumerate() {
                let shift: f32 =
                    row.iter().zip(crate::pdf::split::steps(dim, new)).map(|(&l, step)| l as f32 * step).sum();
                means.push(means[old * dim + d] + shift);
                means[old * dim + d] -= shift;
            }
            covariances.push(covariances[old].clone());
        }
        Self::new(&weights, rows_of(dim, means).view(), covariances).unwrap_or_else(|_| self.clone())
    }

    /// The parameters as rounded text, for people and for snapshot tests.
    pub fn summary(&self) -> String {
        let means = self.means.map(f64::from);
        let mut text = format!("full mixture: {} components, {} dimensions\n", self.len(), self.dim());
        for (k, (&weight, covariance)) in self.weights.iter().zip(self.covariances()).enumerate() {
            text += &crate::summary::component(k, weight.into(), means.row(k), true, |i, j| covariance[(i, j)].into());
        }
        text
    }
}
