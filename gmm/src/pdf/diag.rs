//! The mixture of diagonal Gaussians that speech models are made of.

use crate::error::{GmmError, check_components, check_count, first_failure};
use crate::kernel::{Kernel, diag::DiagKernel, quantised::QuantisedKernel};
use primitives::blocks::Lane;
use primitives::simd::level;
use primitives::{Matrix, MatrixView};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// A mixture of Gaussians with diagonal covariances, in `f32`, for frames that are already in
/// [blocks](primitives::blocks). Its methods run on the calling thread and do not check that frames are finite.
/// To fit a mixture to some data, use [`Mixture`](crate::Mixture).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct DiagGmm {
    weights: Vec<f32>,
    means: Matrix<f32>,
    variances: Matrix<f32>,
    #[serde(skip)]
    pub(super) kernels: Kernels,
}

/// The forms in which a mixture is scored. Each is made when it is first needed, since most runs need few of a model's
/// mixtures, and those in one form. They are no part of its value: a copy starts without them.
#[derive(Debug, Default)]
pub(super) struct Kernels {
    exact: OnceLock<DiagKernel>,
    pub quantised: OnceLock<QuantisedKernel>,
}

impl Clone for Kernels {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Kernels {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Deserialize)]
struct Unchecked {
    weights: Vec<f32>,
    means: Matrix<f32>,
    variances: Matrix<f32>,
}

impl TryFrom<Unchecked> for DiagGmm {
    type Error = GmmError;

    fn try_from(raw: Unchecked) -> Result<Self, GmmError> {
        Self::from_parts(raw.weights, raw.means, raw.variances)
    }
}

#[expect(clippy::len_without_is_empty, reason = "a mixture is never empty")]
impl DiagGmm {
    /// A mixture with one row of `means` and of `variances` for each weight.
    ///
    /// The weights are used as they are. They need not sum to one, so that a state can be boosted.
    pub fn new(weights: &[f32], means: MatrixView<'_, f32>, variances: MatrixView<'_, f32>) -> Result<Self, GmmError> {
        Self::from_parts(weights.to_vec(), means.to_matrix(), variances.to_matrix())
    }

    /// As [`new`](Self::new), but it keeps what it is given and makes no copy.
    pub fn from_parts(weights: Vec<f32>, means: Matrix<f32>, variances: Matrix<f32>) -> Result<Self, GmmError> {
        check_components(&weights, means.view())?;
        check_count("rows of variances", means.rows(), variances.rows())?;
        check_count("variances in a row", means.cols(), variances.cols())?;
        let usable = |(&variance, mean): (&f32, &f32)| {
            (f32::MIN_POSITIVE..=f32::MAX).contains(&variance) & (mean * mean / variance <= f32::MAX)
        };
        if let Some(at) = first_failure(variances.as_slice().iter().zip(means.as_slice()).map(usable)) {
            let component = at / means.cols();
            let dimension = at % means.cols();
            return Err(GmmError::Variance { component, dimension, value: variances.as_slice()[at].into() });
        }
        Ok(Self { weights, means, variances, kernels: Kernels::default() })
    }

    /// The same variances with other weights and means, which must be sound.
    pub(crate) fn with_means(&self, weights: Vec<f32>, means: Matrix<f32>) -> Self {
        Self { weights, means, variances: self.variances.clone(), kernels: Kernels::default() }
    }

    #[inline]
    pub(crate) fn kernel(&self) -> &DiagKernel {
        self.kernels.exact.get_or_init(|| DiagKernel::new(&self.weights, self.means(), self.variances()))
    }

    /// The number of components.
    pub fn len(&self) -> usize {
        self.weights.len()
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

    /// The variances, a row for each component.
    pub fn variances(&self) -> MatrixView<'_, f32> {
        self.variances.view()
    }

    /// The log-likelihoods of a block's sixteen frames, never below −1e30.
    ///
    /// # Panics
    /// If the block is not [`dim`](Self::dim) lanes long.
    #[inline]
    pub fn score_block(&self, block: &[Lane]) -> Lane {
        self.kernel().score_block(level(), block)
    }

    /// Writes each component's posterior given one frame, and returns the frame's log-likelihood.
    /// A posterior under 1e-7 of the largest is exactly zero.
    ///
    /// # Panics
    /// If `frame` is not [`dim`](Self::dim) long or `out` is not [`len`](Self::len) long.
    #[inline]
    pub fn posteriors(&self, frame: &[f32], out: &mut [f32]) -> f32 {
        self.kernel().frame_posteriors(level(), frame, out)
    }

    /// Makes `out[block * len() + k]` the posteriors of component `k` times the frames' weights, and returns the
    /// weighted log-likelihood.
    ///
    /// # Panics
    /// If there is not one lane of weights for each block.
    pub fn component_posteriors(&self, blocks: &[Lane], weights: &[Lane], out: &mut Vec<Lane>) -> f64 {
        self.kernel().posteriors_into(blocks, weights, out)
    }

    /// Splits the heaviest component in two, again and again, until there are `target`.
    /// The mixture keeps its mean and variances. With no fewer than `target` already, it is only copied.
    pub fn split(&self, target: usize) -> Self {
        self.split_heaviest(self.weights.clone(), target)
    }

    /// The same, with `heaviness` in place of the weights for choosing the components.
    pub(crate) fn split_heaviest(&self, mut heaviness: Vec<f32>, target: usize) -> Self {
        let dim = self.dim();
        let mut weights = self.weights.clone();
        let mut means = self.means.as_slice().to_vec();
        let mut variances = self.variances.as_slice().to_vec();
        while weights.len() < target {
            let old = crate::pdf::split::halve_heaviest(&mut heaviness);
            weights[old] /= 2.0;
            weights.push(weights[old]);
            let new = weights.len() - 1;
            for (d, step) in crate::pdf::split::steps(dim, new).enumerate() {
                let mean = means[old * dim + d];
                let variance = variances[old * dim + d];
                let shift = step * variance.sqrt();
                let narrower = variance * (1.0 - step * step);
                means[old * dim + d] = mean - shift;
                variances[old * dim + d] = narrower;
                means.push(mean + shift);
                variances.push(narrower);
            }
        }
        let means = crate::rows_of(dim, means);
        let variances = crate::rows_of(dim, variances);
        Self::from_parts(weights, means, variances).unwrap_or_else(|_| self.clone())
    }

    /// The parameters as rounded text, for people and for snapshot tests.
    pub fn summary(&self) -> String {
        let means = self.means.map(f64::from);
        let mut text = format!("diagonal mixture: {} components, {} dimensions\n", self.len(), self.dim());
        for (k, &weight) in self.weights.iter().enumerate() {
            text +=
                &crate::summary::component(k, weight.into(), means.row(k), false, |i, _| self.variances[(k, i)].into());
        }
        text
    }
}
