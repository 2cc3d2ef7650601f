//! Frames that the `f32` kernels cannot take, one at a time in `f64`: those with missing cells, far outliers, and
//! all frames of a model whose components are very narrow.
//!
//! A frame's observed cells o have the marginal density N(xₒ; μₒ, Σₒₒ). In the E step its missing cells m count with
//! their conditional mean μₘ + ΣₘₒΣₒₒ⁻¹(xₒ − μₒ) and covariance Σₘₘ − ΣₘₒΣₒₒ⁻¹Σₒₘ, which keeps EM exact
//! (Ghahramani and Jordan, 1994).

use super::{MixtureSet, Parameters};
use crate::covariance::{InverseCholesky, diagonal_matrix, dot};
use crate::{GmmError, LN_TAU};
use primitives::{Matrix, Moments, packed};
use std::sync::Arc;

/// Every component's density over some of the columns.
#[derive(Debug)]
pub(super) struct Marginal {
    observed: Vec<usize>,
    /// ln w − ½ ln|2πΣₒₒ|.
    constants: Vec<f64>,
    /// Of Σₒₒ; none if the covariances are diagonal.
    pub(super) factors: Vec<InverseCholesky>,
}

/// Turns scores into posteriors, and returns ln Σ eˢ.
pub(super) fn normalise(scores: &mut [f64]) -> f64 {
    let best = scores.iter().copied().fold(f64::MIN, f64::max);
    if let [only] = scores {
        *only = 1.0;
        return best;
    }
    for score in scores.iter_mut() {
        *score = (*score - best).exp();
    }
    let sum: f64 = scores.iter().sum();
    for posterior in scores.iter_mut() {
        *posterior /= sum;
    }
    best + sum.ln()
}

fn constant(weight: f64, log_det: f64, dim: usize) -> f64 {
    weight.ln() - 0.5 * (log_det + dim as f64 * LN_TAU)
}

impl Marginal {
    fn from_factors(parameters: &Parameters, observed: Vec<usize>, factors: Vec<InverseCholesky>) -> Self {
        let pairs = parameters.weights.iter().zip(&factors);
        let constants = pairs.map(|(&weight, factor)| constant(weight, factor.log_det, observed.len())).collect();
        Self { observed, constants, factors }
    }

    pub(super) fn whole(parameters: &Parameters) -> Result<Self, GmmError> {
        let Parameters { weights, covars, .. } = parameters;
        let dim = parameters.dim();
        if !parameters.kind.has_matrices() {
            let log_det = |k| covars.row(k).iter().map(|variance: &f64| variance.ln()).sum();
            let constants = weights.iter().enumerate().map(|(k, &weight)| constant(weight, log_det(k), dim)).collect();
            return Ok(Self { observed: (0..dim).collect(), constants, factors: Vec::new() });
        }
        let mut factors: Vec<InverseCholesky> = Vec::with_capacity(weights.len());
        for component in 0..weights.len() {
            let tied = factors.last().filter(|_| covars.row(component) == covars.row(component - 1)).cloned();
            let factor = tied.or_else(|| InverseCholesky::new(&parameters.covariance(component)));
            factors.push(factor.ok_or(GmmError::Covariance { component })?);
        }
        Ok(Self::from_factors(parameters, (0..dim).collect(), factors))
    }

    fn gaps(&self, frame: &[f64], mean: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.extend(self.observed.iter().map(|&d| frame[d] - mean[d]));
    }

    /// Writes ln(wₖ N(xₒ)) for every component.
    pub(super) fn log_joint(&self, parameters: &Parameters, frame: &[f64], out: &mut [f64]) {
        let mut gaps = Vec::new();
        for (k, (out, mean)) in out.iter_mut().zip(parameters.means.iter_rows()).enumerate() {
            let distance: f64 = if let Some(factor) = self.factors.get(k) {
                self.gaps(frame, mean, &mut gaps);
                factor.whiten(&gaps).map(|white| white * white).sum()
            } else {
                let variances = parameters.covars.row(k);
                self.observed.iter().map(|&d| (frame[d] - mean[d]).powi(2) / variances[d]).sum()
            };
            *out = (self.constants[k] - 0.5 * distance).max(f64::MIN);
        }
    }
}

impl MixtureSet {
    /// ln|Σ| of component `k`.
    #[cfg(feature = "hmm")]
    pub(crate) fn log_det(&self, k: usize) -> f64 {
        let of_variances = || self.parameters.covars.row(k).iter().map(|variance| variance.ln()).sum();
        self.whole.factors.get(k).map_or_else(of_variances, |factor| factor.log_det)
    }

    /// The densities of the columns in which `frame` is not NaN.
    pub(super) fn marginal(&self, frame: &[f64]) -> Arc<Marginal> {
        if !frame.iter().any(|cell| cell.is_nan()) {
            return self.whole.clone();
        }
        let Parameters { kind, covars, .. } = &self.parameters;
        let dim = frame.len();
        let (missing, observed): (Vec<_>, Vec<_>) = (0..dim).partition(|&d| frame[d].is_nan());
        if !kind.has_matrices() || observed.is_empty() {
            let left_out = |covar: &[f64]| missing.iter().map(|&d| 0.5 * (covar[d].ln() + LN_TAU)).sum::<f64>();
            let constants = if observed.is_empty() {
                self.parameters.weights.iter().map(|weight| weight.ln()).collect()
            } else {
                self.whole.constants.iter().zip(covars.iter_rows()).map(|(c, s)| c + left_out(s)).collect()
            };
            return Arc::new(Marginal { observed, constants, factors: Vec::new() });
        }
        let factor = |covar: &[f64]| {
            let part = Matrix::from_fn(observed.len(), observed.len(), |i, j| covar[observed[i] * dim + observed[j]]);
            // Part of a positive definite matrix is so too, unless rounding has the last word.
            let variances = || observed.iter().map(|&d| covar[d * dim + d]).collect::<Vec<_>>();
            InverseCholesky::new(&part)
                .or_else(|| InverseCholesky::new(&diagonal_matrix(&variances())))
                .expect("variances are positive")
        };
        let factors = covars.iter_rows().map(factor).collect();
        Arc::new(Marginal::from_factors(&self.parameters, observed, factors))
    }

    /// The log-density of one frame in each state.
    #[cfg(feature = "hmm")]
    pub(crate) fn exact_log_densities(&self, frame: &[f64], out: &mut [f64]) {
        let mut joint = vec![0.0; self.parameters.weights.len()];
        self.marginal(frame).log_joint(&self.parameters, frame, &mut joint);
        let states = joint.chunks_exact_mut(self.parameters.components());
        for (out, joint) in out.iter_mut().zip(states) {
            *out = normalise(joint);
        }
    }

    /// The expected sums, standardised and about its centre, that weighted frames with the missing cells of
    /// `marginal` give component `k`.
    pub(super) fn expected_sums<'a>(
        &self,
        marginal: &Marginal,
        k: usize,
        frames: impl Iterator<Item = (&'a [f64], f64)>,
    ) -> Moments {
        let mean = self.parameters.means.row(k);
        let covar = self.parameters.covars.row(k);
        let dim = self.parameters.dim();
        let factor = marginal.factors.get(k);
        let unit = &self.standardiser.unit;
        let missing: Vec<_> = (0..dim).filter(|d| marginal.observed.binary_search(d).is_err()).collect();
        // Row m is ΣₘₒL⁻ᵀ, which takes the whitened observed cells to the conditional mean.
        let gain = |&m: &usize| {
            let Some(factor) = factor else { return Vec::new() };
            factor.whiten(&marginal.observed.iter().map(|&o| covar[m * dim + o]).collect::<Vec<_>>()).collect()
        };
        let gains: Vec<Vec<f64>> = missing.iter().map(gain).collect();

        let mut sums = if factor.is_some() { Moments::full(dim) } else { Moments::diagonal(dim) };
        let mut gaps = Vec::new();
        let mut white = Vec::new();
        let mut z = vec![0.0; dim];
        for (frame, weight) in frames {
            if let Some(factor) = factor.filter(|_| !missing.is_empty()) {
                marginal.gaps(frame, mean, &mut gaps);
                white.clear();
                white.extend(factor.whiten(&gaps));
            }
            z.copy_from_slice(frame);
            for (&m, gain) in missing.iter().zip(&gains) {
                z[m] = mean[m] + dot(gain, &white);
            }
            for (d, (z, &centre)) in z.iter_mut().zip(self.centres.row(k)).enumerate() {
                *z = self.standardiser.standardise(d, *z) - f64::from(centre);
            }
            sums.add(&z, weight);
        }

        let count = sums.count();
        let second = &mut sums.values_mut()[1 + dim..];
        for (a, &i) in missing.iter().enumerate() {
            if factor.is_none() {
                second[i] += count * covar[i] / (unit[i] * unit[i]);
                continue;
            }
            for (b, &j) in missing[..=a].iter().enumerate() {
                second[packed(i, j)] += count * (covar[i * dim + j] - dot(&gains[a], &gains[b])) / (unit[i] * unit[j]);
            }
        }
        sums
    }
}
