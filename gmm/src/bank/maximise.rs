//! The M step of a [`Bank`].
//!
//! A component with occupancy n, mean m and covariance S gets the weight n/Σn and the mean m. If its mean μ is held
//! fixed, S gains (m − μ)(m − μ)ᵀ. Tied covariances are the S averaged by occupancy, and a spherical variance is the
//! mean of the diagonal of S. Flooring gives the most likely covariance above the floor, so the likelihood still
//! never falls.

use super::{Bank, BankStats, Parameters};
use crate::covariance::floor_covariance;
use crate::estimates::{Estimates, add_outer};
use crate::space::Space;
use crate::update::NO_DATA;
use crate::{Constraint, CovarianceKind, Covariances, GmmError, Note, UpdateOptions};

/// About the square of the rounding error of a standardised frame in `f32`.
const LEAST_FLOOR: f64 = 1e-14;

/// Floors one row of spreads, and returns how many variances or directions rose.
fn floor(kind: CovarianceKind, spread: &mut [f64], floors: &[f64]) -> usize {
    let mean = |values: &[f64]| values.iter().map(|value| value / values.len() as f64).sum::<f64>();
    match kind {
        CovarianceKind::Full | CovarianceKind::Tied => floor_covariance(spread, floors),
        CovarianceKind::Diagonal => {
            let low = spread.iter_mut().zip(floors).filter(|(variance, floor)| **variance < **floor);
            low.map(|(variance, floor)| *variance = *floor).count()
        }
        CovarianceKind::Spherical => {
            let (variance, floor) = (mean(spread), mean(floors));
            spread.fill(variance.max(floor));
            if variance < floor { floors.len() } else { 0 }
        }
    }
}

impl Bank {
    /// The moments of each component's frames in the user's units.
    fn estimates(&self, stats: &BankStats) -> Estimates {
        let (mut estimates, Space { origin, unit, .. }) = (stats.estimates(), &self.space);
        for mean in estimates.means.iter_rows_mut() {
            mean.iter_mut()
                .zip(origin.iter().zip(unit))
                .for_each(|(mean, (origin, unit))| *mean = origin + unit * *mean);
        }
        let units: Vec<_> = match self.parameters.kind.has_matrices() {
            true => unit.iter().flat_map(|a| unit.iter().map(move |b| a * b)).collect(),
            false => unit.iter().map(|a| a * a).collect(),
        };
        for spread in estimates.spreads.iter_rows_mut() {
            spread.iter_mut().zip(&units).for_each(|(cell, unit)| *cell *= unit);
        }
        estimates
    }

    /// The bank that fits `stats` best, with floors relative to the variances of `data`. It is in this one's space.
    pub(crate) fn reestimate(&self, stats: &BankStats, data: &Space, options: &UpdateOptions) -> (Self, Vec<Note>) {
        let (mut new, mut estimates, fixed) = (self.parameters.clone(), self.estimates(stats), options.fixed);
        let (counts, least) = (estimates.counts.clone(), NO_DATA * stats.occupancy().min(1.0));
        let (fed, starved): (Vec<_>, Vec<_>) = (0..counts.len()).partition(|&k| counts[k] > least);

        for components in (0..new.states).map(|state| self.parameters.of_state(state)) {
            let total: f64 = counts[components.clone()].iter().sum();
            if total > least && !fixed.weights {
                components.for_each(|k| new.weights[k] = counts[k] / total);
            }
        }
        for &k in &fed {
            match fixed.means {
                true => add_outer(estimates.spreads.row_mut(k), 1.0, estimates.means.row(k), new.means.row(k)),
                false => new.means.row_mut(k).copy_from_slice(estimates.means.row(k)),
            }
        }

        let mut floored = Vec::new();
        if !fixed.covariances {
            estimates.smooth(options.variance_smoothing);
            let floors: Vec<_> =
                data.unit.iter().map(|unit| options.variance_floor.max(LEAST_FLOOR) * unit * unit).collect();
            let sharing: Vec<_> = match new.kind {
                CovarianceKind::Tied => new.groups().filter(|group| group.clone().any(|k| counts[k] > least)).collect(),
                _ => fed.iter().map(|&k| k..k + 1).collect(),
            };
            for components in sharing {
                let mut spread = estimates.pooled(components.clone());
                if floor(new.kind, &mut spread, &floors) > data.constant.len() {
                    floored.extend(components.clone());
                }
                components.for_each(|k| new.spreads.row_mut(k).copy_from_slice(&spread));
            }
        }

        // Only statistics that overflowed can give parameters that fail their checks.
        let Ok(bank) = self.with(new) else { return (self.clone(), vec![Note::Starved((0..counts.len()).collect())]) };
        let lists = [data.constant.clone(), floored, starved];
        let notes = [Note::ConstantColumns, Note::Floored, Note::Starved].into_iter().zip(lists);
        (bank, notes.filter(|(_, list)| !list.is_empty()).map(|(note, list)| note(list)).collect())
    }

    /// The bank with the full covariances that `constrain` makes of this one's.
    pub(crate) fn constrained(&self, stats: &BankStats, constrain: &mut Constraint<'_>) -> Result<Self, GmmError> {
        let (old, dim) = (&self.parameters, self.parameters.dim());
        let mut covariances: Vec<_> = (0..old.weights.len()).map(|k| old.covariance(k)).collect();
        constrain(&stats.occupancies(), &mut covariances);
        let (kind, spreads) = Covariances::Full(covariances).into_rows(old.weights.len(), dim)?;
        self.with(Parameters {
            kind,
            spreads,
            states: old.states,
            weights: old.weights.clone(),
            means: old.means.clone(),
        })
    }
}
