//! Maximum a posteriori adaptation of means and weights (Gauvain and Lee 1994).
//!
//! A component of mean μ and weight w that gets n of the N new frames, with the sum s, moves to
//!
//! μ' = (s + τμ) / (n + τ) and w' = (n·Σw + νw) / (N + ν),
//!
//! where τ and ν are the [`MapOptions`]. Covariances stay, so nothing is factorised again.

use crate::error::{GmmError, check_components, check_count};
use crate::{DiagGmm, DiagStats, FullGmm};
use primitives::{Matrix, MatrixView};

/// How many frames the old parameters are worth, in [`DiagGmm::adapted`] and [`FullGmm::adapted`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapOptions {
    /// For each mean.
    pub mean_prior: f32,
    /// For all the weights together.
    pub weight_prior: f32,
}

/// New weights and means.
fn adapt(
    weights: &[f32],
    means: MatrixView<'_, f32>,
    stats: &DiagStats,
    MapOptions { mean_prior, weight_prior }: MapOptions,
) -> Result<(Vec<f32>, Matrix<f32>), GmmError> {
    check_count("components in the statistics", weights.len(), stats.len())?;
    check_count("dimensions in the statistics", means.cols(), stats.dim())?;
    // Statistics that are a difference of others can be a rounding error below zero.
    let counts = || stats.occupancies().map(|count| count.max(0.0) as f32);
    let all = counts().sum::<f32>();
    let mass = weights.iter().sum::<f32>();
    let weight = |(count, old): (f32, &f32)| {
        if all > 0.0 { (count * mass + weight_prior * old) / (all + weight_prior) } else { *old }
    };
    let weights = counts().zip(weights).map(weight).collect::<Vec<_>>();
    let mut means = means.to_matrix();
    for (k, (mean, count)) in means.iter_rows_mut().zip(counts()).enumerate() {
        let (centre, sums) = stats.component(k);
        let share = (count + mean_prior).max(f32::MIN_POSITIVE).recip();
        for (mean, (centre, &sum)) in mean.iter_mut().zip(centre.iter().zip(&sums[1..])) {
            *mean += share * (sum as f32 + count * (centre - *mean));
        }
    }
    check_components(&weights, means.view()).map(|()| (weights, means))
}

impl DiagGmm {
    /// The mixture with its means and weights moved toward the frames that `stats` have seen: far where those are
    /// many, and not at all where there are none. Fails if the shapes differ or the result is not finite.
    pub fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        adapt(self.weights(), self.means(), stats, options).map(|(weights, means)| self.with_means(weights, means))
    }
}

impl FullGmm {
    /// As [`DiagGmm::adapted`].
    pub fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        adapt(self.weights(), self.means(), stats, options).map(|(weights, means)| self.with_means(weights, means))
    }
}
