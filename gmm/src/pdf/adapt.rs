//! Maximum a posteriori adaptation of means and weights (Gauvain and Lee 1994).
//!
//! A component of mean μ and weight w that gets n of the N new frames, with the sum s, moves to
//!
//! μ' = (s + τμ) / (n + τ) and w' = (n·Σw + νw) / (N + ν),
//!
//! where τ and ν are the [`MapOptions`]. In `adapted` the covariances stay, so nothing is factorised again. In
//! `fully_adapted` a variance σ² becomes that of the new frames together with τ frames from the old Gaussian,
//!
//! σ'² = (Σ(x − μ')² + τ(σ² + (μ − μ')²)) / (n + τ),
//!
//! so a component that moves far also widens, and still covers what it did. A full covariance keeps its correlations.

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

/// New weights and means, for components that have `counts` frames, which lie `offsets` from their means in all. The
/// new means take the place of the offsets.
fn adapt(
    weights: &[f32],
    means: MatrixView<'_, f32>,
    (counts, mut offsets): (&[f32], Matrix<f32>),
    MapOptions { mean_prior, weight_prior }: MapOptions,
) -> Result<(Vec<f32>, Matrix<f32>), GmmError> {
    check_count("counts", weights.len(), counts.len())?;
    check_count("rows of offsets", weights.len(), offsets.rows())?;
    check_count("offsets in a row", means.cols(), offsets.cols())?;
    let all = counts.iter().sum::<f32>();
    let mass = weights.iter().sum::<f32>();
    let weight = |(count, old): (&f32, &f32)| {
        if all > 0.0 { (count * mass + weight_prior * old) / (all + weight_prior) } else { *old }
    };
    let weights = counts.iter().zip(weights).map(weight).collect::<Vec<_>>();
    for ((offsets, mean), count) in offsets.iter_rows_mut().zip(means.iter_rows()).zip(counts) {
        let share = (count + mean_prior).max(f32::MIN_POSITIVE).recip();
        offsets.iter_mut().zip(mean).for_each(|(offset, mean)| *offset = mean + share * *offset);
    }
    check_components(&weights, offsets.view()).map(|()| (weights, offsets))
}

/// The same for the frames that `stats` have seen.
fn adapt_to(
    weights: &[f32],
    means: MatrixView<'_, f32>,
    stats: &DiagStats,
    options: MapOptions,
) -> Result<(Vec<f32>, Matrix<f32>), GmmError> {
    check_count("components in the statistics", weights.len(), stats.len())?;
    check_count("dimensions in the statistics", means.cols(), stats.dim())?;
    // Statistics that are a difference of others can be a rounding error below zero.
    let counts: Vec<_> = stats.occupancies().map(|count| count.max(0.0) as f32).collect();
    let offsets = Matrix::from_fn(means.rows(), means.cols(), |k, d| {
        let (centre, sums) = stats.component(k);
        sums[1 + d] as f32 + counts[k] * (centre[d] - means[(k, d)])
    });
    adapt(weights, means, (&counts, offsets), options)
}

/// By component and dimension, the new variance over the `old` one, when the means move `from` some `to` others.
fn variance_ratios(
    from: MatrixView<'_, f32>,
    to: MatrixView<'_, f32>,
    old: impl Fn(usize, usize) -> f32,
    stats: &DiagStats,
    prior: f32,
) -> Matrix<f32> {
    let prior = f64::from(prior);
    Matrix::from_fn(from.rows(), from.cols(), |k, d| {
        let (centre, sums) = stats.component(k);
        let count = sums[0];
        if count <= 0.0 {
            return 1.0;
        }
        let offset = f64::from(to[(k, d)] - centre[d]);
        let scatter = sums[1 + centre.len() + d] - 2.0 * offset * sums[1 + d] + count * offset * offset;
        let variance = f64::from(old(k, d));
        let prior_scatter = prior * (variance + f64::from(to[(k, d)] - from[(k, d)]).powi(2));
        ((scatter.max(0.0) + prior_scatter) / (count + prior) / variance) as f32
    })
}

impl DiagGmm {
    /// The mixture with its means and weights moved toward the frames that `stats` have seen: far where those are
    /// many, and not at all where there are none. Fails if the shapes differ or the result is not finite.
    pub fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        adapt_to(self.weights(), self.means(), stats, options).map(|(weights, means)| self.with_means(weights, means))
    }

    /// The same for components that have `counts` frames, which lie `offsets` from their means in all.
    pub fn moved(&self, counts: &[f32], offsets: Matrix<f32>, options: MapOptions) -> Result<Self, GmmError> {
        let (weights, means) = adapt(self.weights(), self.means(), (counts, offsets), options)?;
        Ok(self.with_means(weights, means))
    }

    /// As [`adapted`](Self::adapted), and the variances move too. The old ones are worth as many frames as the old means.
    pub fn fully_adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        let (weights, means) = adapt_to(self.weights(), self.means(), stats, options)?;
        let old = |k, d| self.variances()[(k, d)];
        let ratios = variance_ratios(self.means(), means.view(), old, stats, options.mean_prior);
        Self::from_parts(weights, means, Matrix::from_fn(self.len(), self.dim(), |k, d| old(k, d) * ratios[(k, d)]))
    }
}

impl FullGmm {
    /// As [`DiagGmm::adapted`].
    pub fn adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        adapt_to(self.weights(), self.means(), stats, options).map(|(weights, means)| self.with_means(weights, means))
    }

    /// As [`DiagGmm::moved`].
    pub fn moved(&self, counts: &[f32], offsets: Matrix<f32>, options: MapOptions) -> Result<Self, GmmError> {
        let (weights, means) = adapt(self.weights(), self.means(), (counts, offsets), options)?;
        Ok(self.with_means(weights, means))
    }

    /// As [`DiagGmm::fully_adapted`]. The correlations stay.
    pub fn fully_adapted(&self, stats: &DiagStats, options: MapOptions) -> Result<Self, GmmError> {
        let (weights, means) = adapt_to(self.weights(), self.means(), stats, options)?;
        let old = self.covariances();
        let ratios = variance_ratios(self.means(), means.view(), |k, d| old[k][(d, d)], stats, options.mean_prior);
        let rescaled = |(old, ratios): (&Matrix<f32>, &[f32])| {
            Matrix::from_fn(self.dim(), self.dim(), |i, j| old[(i, j)] * (ratios[i] * ratios[j]).sqrt())
        };
        Self::new(&weights, means.view(), old.iter().zip(ratios.iter_rows()).map(rescaled).collect())
    }
}
