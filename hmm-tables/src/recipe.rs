//! How to train: the options, and the priors.

use crate::emission::RatePrior;
use crate::{Error, Result};
use gmm::{CovarianceKind, GaussianEmission, GaussianPrior, UpdateOptions};
use hmm_core::{Emission, FitOptions, HmmError};

/// How to train.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// The method, when to stop and what to hold fixed. Its pseudo-count is added to symbols too.
    pub training: FitOptions,
    /// The floors of variances, and which parameters of Gaussians to hold fixed.
    pub gaussians: UpdateOptions,
    /// Default: none, for maximum likelihood.
    pub priors: Priors,
}

/// Conjugate priors, as imaginary data. Each list is empty for none, has one value for all, or has the shape of its
/// [parameter](crate::Parameters). [`GaussianPrior`] gives the formulas for Gaussians.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Priors {
    /// Added to the count of each start: a Dirichlet prior's parameters, less one.
    pub start: Vec<f64>,
    /// The same for transitions.
    pub transitions: Vec<f64>,
    /// The same for the symbols or outcomes of each state.
    pub probabilities: Vec<f64>,
    /// The same for the weights of Gaussians.
    pub weights: Vec<f64>,
    /// What the means are drawn towards.
    pub means: Vec<f64>,
    /// By how many frames, for each Gaussian.
    pub mean_frames: Vec<f64>,
    /// Added to the sums of squares and products behind each covariance.
    pub scatter: Vec<f64>,
    /// Added to their divisor, for each covariance.
    pub scatter_frames: Vec<f64>,
    /// Added to the sum of the counts behind each Poisson rate.
    pub events: Vec<f64>,
    /// Added to its divisor.
    pub exposure: Vec<f64>,
}

/// A prior's `len` values, or none.
pub(crate) fn spread(values: &[f64], len: usize, what: &'static str) -> Result<Vec<f64>> {
    match values {
        &[value] => Ok(vec![value; len]),
        _ if values.is_empty() || values.len() == len => Ok(values.to_vec()),
        _ => Err(HmmError::Shape { what, expected: len, found: values.len() }.into()),
    }
}

impl Priors {
    /// Whether they may favour one state over another.
    pub(crate) fn name_states(&self) -> bool {
        let Self {
            start,
            transitions,
            probabilities,
            weights,
            means,
            mean_frames,
            scatter,
            scatter_frames,
            events,
            exposure,
        } = self;
        let all =
            [start, transitions, probabilities, weights, means, mean_frames, scatter, scatter_frames, events, exposure];
        all.iter().any(|values| values.iter().any(|value| *value != values[0]))
    }

    pub(crate) fn of_gaussians(&self, emission: &GaussianEmission) -> Result<GaussianPrior> {
        let dim = emission.dim();
        let gaussians = emission.num_states() * emission.components();
        let (sharing, cells, repeats) = match (emission.kind(), emission.components()) {
            (CovarianceKind::Diagonal, _) => (1, dim, 1),
            (CovarianceKind::Spherical, _) => (1, 1, dim),
            (CovarianceKind::Full, _) => (1, dim * dim, 1),
            (CovarianceKind::Tied, 1) => (gaussians, dim * dim, 1),
            (CovarianceKind::Tied, components) => (components, dim * dim, 1),
        };
        // Each of the Gaussians that share a covariance brings its part of that one's prior.
        let shared = |values: &[f64], cells: usize, repeats: usize, what| {
            let whole = spread(values, gaussians / sharing * cells, what)?;
            let parts = whole.chunks_exact(cells).flat_map(|own| own.repeat(sharing * repeats));
            Ok::<_, Error>(parts.map(|value| value / sharing as f64).collect())
        };
        Ok(GaussianPrior {
            weights: spread(&self.weights, gaussians, "prior counts of weights")?,
            means: spread(&self.means, gaussians * dim, "prior means")?,
            mean_frames: spread(&self.mean_frames, gaussians, "weights of prior means")?,
            scatter: shared(&self.scatter, cells, repeats, "cells of prior scatter")?,
            scatter_frames: shared(&self.scatter_frames, 1, 1, "weights of prior scatter")?,
        })
    }

    pub(crate) fn of_rates(&self, rates: usize) -> Result<Vec<RatePrior>> {
        if !self.events.iter().chain(&self.exposure).all(|value| (0.0..f64::INFINITY).contains(value)) {
            return Err(Error::Options("the prior of a rate must be 0 or more".into()));
        }
        let mut priors = vec![RatePrior::default(); rates];
        for (prior, events) in priors.iter_mut().zip(spread(&self.events, rates, "prior events")?) {
            prior.events = events;
        }
        for (prior, exposure) in priors.iter_mut().zip(spread(&self.exposure, rates, "prior exposures")?) {
            prior.exposure = exposure;
        }
        Ok(priors)
    }
}

impl Recipe {
    /// The options of training, with the priors of a chain of so many states.
    pub(crate) fn options(&self, states: usize) -> Result<FitOptions> {
        let mut options = self.training.clone();
        if !self.priors.start.is_empty() {
            options.start_counts = spread(&self.priors.start, states, "prior counts of starts")?;
        }
        if !self.priors.transitions.is_empty() {
            options.transition_counts =
                spread(&self.priors.transitions, states * states, "prior counts of transitions")?;
        }
        Ok(options)
    }
}
