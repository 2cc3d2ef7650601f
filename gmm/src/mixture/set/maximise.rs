//! The M step of a [`MixtureSet`].
//!
//! A component with occupancy n, mean m and covariance S gets the weight n/Σn and the mean m. If its mean μ is held
//! fixed, S gains (m − μ)(m − μ)ᵀ. Tied covariances are the S averaged by occupancy, and a spherical variance is the
//! mean of the diagonal of S. Flooring gives the most likely covariance above the floor, so the likelihood still
//! never falls.

use super::{MixtureSet, Parameters, SetStats};
use crate::covariance::floor_covariance;
use crate::estimates::{Estimates, NO_DATA, add_variances};
use crate::mixture::standardise::Standardiser;
use crate::{Constraint, CovarianceKind, Covariances, GaussianPrior, GmmError, Note, Resolution, UpdateOptions};

/// About the square of the rounding error of a standardised frame in `f32`.
const MIN_VARIANCE_FLOOR: f64 = 1e-14;

/// Floors one row of `covars`, and returns how many variances or directions rose.
fn floor(kind: CovarianceKind, covar: &mut [f64], floors: &[f64]) -> usize {
    let mean = |values: &[f64]| values.iter().map(|value| value / values.len() as f64).sum::<f64>();
    match kind {
        CovarianceKind::Full | CovarianceKind::Tied => floor_covariance(covar, floors),
        CovarianceKind::Diagonal => {
            let mut raised = 0;
            for (variance, &floor) in covar.iter_mut().zip(floors) {
                if *variance < floor {
                    *variance = floor;
                    raised += 1;
                }
            }
            raised
        }
        CovarianceKind::Spherical => {
            let variance = mean(covar);
            let floor = mean(floors);
            covar.fill(variance.max(floor));
            if variance < floor { floors.len() } else { 0 }
        }
    }
}

impl MixtureSet {
    /// The moments of each component's frames in the user's units.
    fn estimates(&self, stats: &SetStats) -> Estimates {
        let mut estimates = stats.estimates();
        let Standardiser { origin, unit, .. } = &self.standardiser;
        for mean in estimates.means.iter_rows_mut() {
            for (mean, (origin, unit)) in mean.iter_mut().zip(origin.iter().zip(unit)) {
                *mean = origin + unit * *mean;
            }
        }
        let units: Vec<_> = if self.parameters.kind.has_matrices() {
            unit.iter().flat_map(|a| unit.iter().map(move |b| a * b)).collect()
        } else {
            unit.iter().map(|a| a * a).collect()
        };
        for covar in estimates.covars.iter_rows_mut() {
            for (cell, unit) in covar.iter_mut().zip(&units) {
                *cell *= unit;
            }
        }
        estimates
    }

    /// The set that fits `stats` best, with floors relative to the variances of `data`. It keeps this one's
    /// standardiser.
    pub(crate) fn reestimate(
        &self,
        stats: &SetStats,
        data: &Standardiser,
        options: &UpdateOptions,
    ) -> (Self, Vec<Note>) {
        self.reestimate_regularised(stats, data, options, &GaussianPrior::default(), &[])
    }

    /// As [`reestimate`](Self::reestimate), with a prior, and with floors at the columns' `resolutions` if there are any.
    pub(crate) fn reestimate_regularised(
        &self,
        stats: &SetStats,
        data: &Standardiser,
        options: &UpdateOptions,
        prior: &GaussianPrior,
        resolutions: &[Resolution],
    ) -> (Self, Vec<Note>) {
        let mut new = self.parameters.clone();
        let mut estimates = self.estimates(stats);
        let fixed = options.fixed;
        let counts = estimates.counts.clone();
        let least = NO_DATA * stats.occupancy().min(1.0);
        let (occupied, starved): (Vec<_>, Vec<_>) = (0..counts.len()).partition(|&k| counts[k] > least);

        for components in (0..new.states).map(|state| self.parameters.of_state(state)) {
            let total: f64 = components.clone().map(|k| prior.weight_count(k, counts[k])).sum();
            if total > least && !fixed.weights {
                for k in components {
                    new.weights[k] = prior.weight_count(k, counts[k]) / total;
                }
            }
        }
        for &k in &occupied {
            prior.apply(k, &mut estimates, fixed.means.then(|| new.means.row(k)));
            new.means.row_mut(k).copy_from_slice(estimates.means.row(k));
        }

        let mut floored = Vec::new();
        if !fixed.covariances {
            estimates.smooth(options.variance_smoothing);
            let added = vec![options.added_variance; new.dim()];
            let relative_floors: Vec<_> =
                data.unit.iter().map(|unit| options.variance_floor.max(MIN_VARIANCE_FLOOR) * unit * unit).collect();
            let sharing: Vec<_> = match new.kind {
                CovarianceKind::Tied => new.groups().filter(|group| group.clone().any(|k| counts[k] > least)).collect(),
                _ => occupied.iter().map(|&k| k..k + 1).collect(),
            };
            for components in sharing {
                let mut covar = estimates.pooled(components.clone());
                add_variances(&mut covar, 1.0, &added);
                let mut floors = relative_floors.clone();
                for (d, (floor, resolution)) in floors.iter_mut().zip(resolutions).enumerate() {
                    let least = components.clone().map(|k| resolution.least_variance(new.means[(k, d)]));
                    *floor = least.fold(f64::INFINITY, f64::min).max(*floor);
                }
                if floor(new.kind, &mut covar, &floors) > data.constant.len() {
                    floored.extend(components.clone());
                }
                for k in components {
                    new.covars.row_mut(k).copy_from_slice(&covar);
                }
            }
        }

        // Only statistics that overflowed can give parameters that fail their checks.
        let Ok(set) = self.with(new) else { return (self.clone(), vec![Note::Starved((0..counts.len()).collect())]) };
        let mut notes = Vec::new();
        if !data.constant.is_empty() {
            notes.push(Note::ConstantColumns(data.constant.clone()));
        }
        if !floored.is_empty() {
            notes.push(Note::Floored(floored));
        }
        if !starved.is_empty() {
            notes.push(Note::Starved(starved));
        }
        (set, notes)
    }

    /// The set with the full covariances that `constrain` makes of this one's.
    pub(crate) fn constrained(&self, stats: &SetStats, constrain: &mut Constraint<'_>) -> Result<Self, GmmError> {
        let old = &self.parameters;
        let dim = self.parameters.dim();
        let mut covariances: Vec<_> = (0..old.weights.len()).map(|k| old.covariance(k)).collect();
        constrain(&stats.occupancies(), &mut covariances);
        let (kind, covars) = Covariances::Full(covariances).into_rows(old.weights.len(), dim)?;
        self.with(Parameters {
            kind,
            covars,
            states: old.states,
            weights: old.weights.clone(),
            means: old.means.clone(),
        })
    }
}
