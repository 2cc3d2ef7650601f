//! Conjugate priors on the Gaussians of an emission model.

use crate::estimates::{Estimates, add_outer};

/// Imaginary frames for each Gaussian, state after state. With occupancy n, and frames of mean m and scatter S about
/// the new mean μ, the M step gives
///
/// - the weight ∝ n + `weights`,
/// - μ = (n m + λ μ₀) / (n + λ), where μ₀ is `means` and λ is `mean_frames`,
/// - Σ = (S + λ (μ − μ₀)(μ − μ₀)ᵀ + `scatter`) / (n + `scatter_frames`). Tied Gaussians sum both over all that share.
///
/// An empty list counts as zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GaussianPrior {
    /// One for each Gaussian: a Dirichlet prior's parameters, less one.
    pub weights: Vec<f64>,
    /// A row for each Gaussian.
    pub means: Vec<f64>,
    /// One for each Gaussian.
    pub mean_frames: Vec<f64>,
    /// For each Gaussian, a matrix if the covariances are full or tied, and else a value for each column.
    pub scatter: Vec<f64>,
    /// One for each Gaussian.
    pub scatter_frames: Vec<f64>,
}

fn or_zero(values: &[f64], index: usize) -> f64 {
    values.get(index).copied().unwrap_or(0.0)
}

impl GaussianPrior {
    /// For so many Gaussians, with so many cells in a mean and in a row of scatter.
    #[cfg(feature = "hmm")]
    pub(crate) fn check(&self, gaussians: usize, dim: usize, cells: usize) -> Result<(), crate::GmmError> {
        use crate::error::{check_count, check_setting};
        for (what, values, len) in [
            ("prior counts of weights", &self.weights, gaussians),
            ("prior means", &self.means, gaussians * dim),
            ("weights of prior means", &self.mean_frames, gaussians),
            ("cells of prior scatter", &self.scatter, gaussians * cells),
            ("weights of prior scatter", &self.scatter_frames, gaussians),
        ] {
            if !values.is_empty() {
                check_count(what, len, values.len())?;
            }
            values
                .iter()
                .try_for_each(|&value| check_setting("a prior's value", value, value.is_finite(), "finite"))?;
        }
        let check_frames =
            |&frames: &f64| check_setting("the weight of a prior mean", frames, frames >= 0.0, "0 or more");
        self.mean_frames.iter().try_for_each(check_frames)
    }

    pub(crate) fn weight_count(&self, k: usize, occupancy: f64) -> f64 {
        (occupancy + or_zero(&self.weights, k)).max(0.0)
    }

    /// Moves the estimates of Gaussian `k`, which has frames, to the mode of the posterior. Its count becomes the
    /// divisor of its covariance. If its mean is `held`, the covariance is taken about that.
    pub(crate) fn apply(&self, k: usize, estimates: &mut Estimates, held: Option<&[f64]>) {
        let count = estimates.counts[k];
        let mean = estimates.means.row_mut(k);
        let covar = estimates.covars.row_mut(k);
        if let Some(held) = held {
            add_outer(covar, 1.0, mean, held);
            mean.copy_from_slice(held);
        }
        let mean_frames = or_zero(&self.mean_frames, k);
        if mean_frames > 0.0 {
            let share = mean_frames / (mean_frames + count);
            let prior: Vec<f64> = (0..mean.len()).map(|d| or_zero(&self.means, k * mean.len() + d)).collect();
            if held.is_some() {
                add_outer(covar, mean_frames / count, mean, &prior);
            } else {
                add_outer(covar, share, mean, &prior);
                for (mean, prior) in mean.iter_mut().zip(prior) {
                    *mean += share * (prior - *mean);
                }
            }
        }
        let divisor = Some(count + or_zero(&self.scatter_frames, k)).filter(|&divisor| divisor > 0.0).unwrap_or(count);
        let first = k * covar.len();
        for (index, cell) in covar.iter_mut().enumerate() {
            *cell = *cell * (count / divisor) + or_zero(&self.scatter, first + index) / divisor;
        }
        estimates.counts[k] = divisor;
    }
}
