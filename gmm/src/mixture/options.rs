//! Settings of fitting.

use crate::CovarianceKind;
use crate::error::{GmmError, check_setting};
use primitives::NonExhaustive;
use serde::{Deserialize, Serialize};

/// How the first components are placed. For a mixture, all work on a sample of a few thousand frames, try the
/// columns as they are and standardised, and keep the more likely start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Init {
    /// Greedy k-means++ (Arthur and Vassilvitskii, 2007), then k-means.
    #[default]
    KMeansPlusPlus,
    /// From one cluster, split those with the most distortion, with k-means between (Linde, Buzo and Gray, 1980).
    Split,
    /// Frames drawn evenly are the centres, as in scikit-learn's `random_from_data`. A mixture takes one step of k-means.
    RandomFrames,
    /// The centres are the means of clusters that the frames are dealt to at random. A mixture takes one step.
    RandomPartition,
}

/// Parameters that re-estimation leaves as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fixed {
    /// The mixture weights.
    pub weights: bool,
    /// The means. Covariances are then estimated about them.
    pub means: bool,
    /// The covariances.
    pub covariances: bool,
}

/// Settings of the M step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UpdateOptions {
    /// The least variance, as a share of that column's variance in the data: 1e-8. Less than 1e-14 counts as that.
    /// A covariance matrix also keeps 2e-6 of its own variances in every direction.
    pub variance_floor: f64,
    /// Whether an emission model's variances are also floored at the data's [`Resolution`](crate::Resolution): yes.
    pub resolution_floor: bool,
    /// Added to every variance, in the units of the data, like scikit-learn's `reg_covar`: 0.
    pub added_variance: f64,
    /// How many frames' worth of the components' pooled variances each covariance is mixed with: 0, for maximum
    /// likelihood. A few times the dimension steadies full covariances that have little data.
    pub variance_smoothing: f64,
    /// What is not re-estimated: nothing.
    pub fixed: Fixed,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for UpdateOptions {
    fn default() -> Self {
        Self {
            variance_floor: 1e-8,
            resolution_floor: true,
            added_variance: 0.0,
            variance_smoothing: 0.0,
            fixed: Fixed::default(),
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl UpdateOptions {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<(), GmmError> {
        let Self { variance_floor: floor, variance_smoothing: smoothing, .. } = *self;
        check_setting("variance_floor", floor, (0.0..=1.0).contains(&floor), "from 0 to 1")?;
        for (name, value) in [("variance_smoothing", smoothing), ("added_variance", self.added_variance)] {
            check_setting(name, value, (0.0..f64::INFINITY).contains(&value), "finite and not negative")?;
        }
        Ok(())
    }
}

/// Settings of [`Mixture::fit`](crate::Mixture::fit). Each field's text ends with its default.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitOptions {
    /// The form of the covariances: full.
    pub covariance: CovarianceKind,
    /// How to start: k-means++.
    pub init: Init,
    /// How many starts to try, keeping the most likely result: 1.
    pub restarts: usize,
    /// The seed of the first start: 0.
    pub seed: u64,
    /// The most EM steps: 200.
    pub max_iterations: usize,
    /// Stop when a step changes the log-likelihood by less, in nats per frame; 0 takes every step: 1e-4.
    pub tolerance: f64,
    /// Floors, smoothing and fixed parameters.
    pub update: UpdateOptions,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for FitOptions {
    fn default() -> Self {
        let (covariance, init, update) = Default::default();
        Self {
            covariance,
            init,
            restarts: 1,
            seed: 0,
            max_iterations: 200,
            tolerance: 1e-4,
            update,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl FitOptions {
    pub(crate) fn check(&self) -> Result<(), GmmError> {
        check_setting("restarts", self.restarts as f64, self.restarts > 0, "at least 1")?;
        check_setting("tolerance", self.tolerance, self.tolerance >= 0.0, "0 or more")?;
        self.update.check()
    }
}
