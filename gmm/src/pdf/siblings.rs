//! Mixtures that learn from each other: those of neighbouring leaves of a tree.
//!
//! *Siblings* have equally many components, and component k is the same kind of sound in all of them. Its mean in
//! sibling j is expected to be mₖ + dⱼ, a mean that all share plus an offset for the sibling, and its variances vₖ·sⱼ,
//! shared variances times a scale for the sibling. Those have many frames each. A component departs from them only as
//! far as its own frames outweigh the [`SiblingPriors`], so a tree can have far more leaves than it could otherwise.

use super::update::{floors, unchanged};
use crate::estimates::{Estimates, NO_DATA};
use crate::{DiagGmm, DiagStats, MleOptions, MleReport};
use primitives::Matrix;

/// Shared means and offsets are fitted in turn. Siblings use their components much alike, so that settles at once.
const SWEEPS: usize = 3;

/// How many frames each expectation of [`reestimate_siblings`] is worth. All must be positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiblingPriors {
    /// That a mean is mₖ + dⱼ.
    pub mean: f64,
    /// That an offset dⱼ is 0.
    pub offset: f64,
    /// That a variance is vₖ·sⱼ.
    pub variance: f64,
    /// That a scale sⱼ is 1.
    pub scale: f64,
    /// That a mixture's weights are those of all the siblings together.
    pub weights: f64,
}

impl Default for SiblingPriors {
    /// For speech at 100 frames a second.
    fn default() -> Self {
        Self { mean: 30.0, offset: 10.0, variance: 200.0, scale: 100.0, weights: 20.0 }
    }
}

/// The estimates of all the siblings, one sibling after another.
struct Table {
    components: usize,
    estimates: Estimates,
}

impl Table {
    fn siblings(&self) -> usize {
        self.estimates.counts.len() / self.components
    }

    /// For each of `groups` groups of rows, the weighted mean of `values` and of `prior` frames at `expected`.
    fn averages(
        &self,
        (groups, group_of): (usize, impl Fn(usize) -> usize),
        weights: &[f64],
        values: &Matrix<f64>,
        (prior, expected): (f64, &[f64]),
    ) -> Matrix<f64> {
        let mut sums = Matrix::from_fn(groups, values.cols(), |_, d| prior * expected[d]);
        let mut totals = vec![prior; groups];
        for (row, (values, weight)) in values.iter_rows().zip(weights).enumerate() {
            totals[group_of(row)] += weight;
            sums.row_mut(group_of(row)).iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
        for (sums, total) in sums.iter_rows_mut().zip(totals) {
            let share = total.recip();
            sums.iter_mut().for_each(|sum| *sum *= share);
        }
        sums
    }

    fn by_component(&self, weights: &[f64], values: &Matrix<f64>, prior: (f64, &[f64])) -> Matrix<f64> {
        self.averages((self.components, |row| row % self.components), weights, values, prior)
    }

    fn by_sibling(&self, weights: &[f64], values: &Matrix<f64>, prior: (f64, &[f64])) -> Matrix<f64> {
        self.averages((self.siblings(), |row| row / self.components), weights, values, prior)
    }

    /// Moves each mean toward mₖ + dⱼ. The variances stay those of the frames about the means.
    fn smooth_means(&mut self, priors: &SiblingPriors) {
        let components = self.components;
        let Estimates { counts, means, .. } = &self.estimates;
        // However many frames a component has, it is only one witness of what the others are like.
        let weights: Vec<_> = counts.iter().map(|count| count * priors.mean / (count + priors.mean)).collect();
        let zeros = vec![0.0; means.cols()];
        let mut shared = Matrix::zeros(components, means.cols());
        let mut offsets = Matrix::zeros(self.siblings(), means.cols());
        for _ in 0..SWEEPS {
            let less_offsets = combined(means, |row| offsets.row(row / components), |mean, offset| mean - offset);
            shared = self.by_component(&weights, &less_offsets, (0.0, &zeros));
            let less_shared = combined(means, |row| shared.row(row % components), |mean, shared| mean - shared);
            offsets = self.by_sibling(&weights, &less_shared, (priors.offset, &zeros));
        }
        let Estimates { counts, means, covars } = &mut self.estimates;
        for (row, (means, variances)) in means.iter_rows_mut().zip(covars.iter_rows_mut()).enumerate() {
            let pull = priors.mean / (counts[row] + priors.mean);
            let expected = shared.row(row % components).iter().zip(offsets.row(row / components));
            for ((mean, variance), (shared, offset)) in means.iter_mut().zip(variances).zip(expected) {
                let step = pull * (shared + offset - *mean);
                *mean += step;
                *variance = variance.max(0.0) + step * step;
            }
        }
    }

    /// Moves each variance toward vₖ·sⱼ. `smoothing` frames hold the vₖ near their own average.
    fn smooth_variances(&mut self, priors: &SiblingPriors, smoothing: f64, floors: &[f64]) {
        let components = self.components;
        let Estimates { counts, covars, .. } = &self.estimates;
        let pooled = self.estimates.pooled(0..counts.len());
        let shared = combined(&self.by_component(counts, covars, (smoothing, &pooled)), |_| floors, f64::max);
        let ratios = combined(covars, |row| shared.row(row % components), |own, shared| own / shared);
        let scales = self.by_sibling(counts, &ratios, (priors.scale, &vec![1.0; floors.len()]));
        let Estimates { counts, covars, .. } = &mut self.estimates;
        for (row, variances) in covars.iter_rows_mut().enumerate() {
            let pull = priors.variance / (counts[row] + priors.variance);
            let expected = shared.row(row % components).iter().zip(scales.row(row / components));
            for (variance, (shared, scale)) in variances.iter_mut().zip(expected) {
                *variance += pull * (shared * scale - *variance);
            }
        }
    }

    fn weights(&self, sibling: usize, prior: f64) -> Vec<f32> {
        let counts = &self.estimates.counts;
        let own = &counts[sibling * self.components..][..self.components];
        let (all, own_total): (f64, f64) = (counts.iter().sum(), own.iter().sum());
        let shared = |k: usize| counts[k..].iter().step_by(self.components).sum::<f64>() / all;
        own.iter().enumerate().map(|(k, count)| ((count + prior * shared(k)) / (own_total + prior)) as f32).collect()
    }
}

/// `matrix`, with each row combined with an `other` one, value by value.
fn combined<'a>(matrix: &Matrix<f64>, other: impl Fn(usize) -> &'a [f64], op: impl Fn(f64, f64) -> f64) -> Matrix<f64> {
    let mut result = matrix.clone();
    for (row, values) in result.iter_rows_mut().enumerate() {
        values.iter_mut().zip(other(row)).for_each(|(value, &other)| *value = op(*value, other));
    }
    result
}

/// As [`reestimate`](crate::reestimate), for the mixtures of some siblings together. No component is dropped. Without
/// usable data they stay as they are.
///
/// # Panics
/// If there are none, or they and their statistics are not all of one shape.
pub fn reestimate_siblings(
    mixtures: &mut [DiagGmm],
    stats: &[DiagStats],
    options: &MleOptions,
    priors: &SiblingPriors,
) -> MleReport {
    let (components, dim) = (mixtures[0].len(), mixtures[0].dim());
    let shapes = mixtures.iter().map(|it| (it.len(), it.dim())).chain(stats.iter().map(|it| (it.len(), it.dim())));
    assert!(mixtures.len() == stats.len() && shapes.into_iter().all(|shape| shape == (components, dim)));
    let occupancy: f64 = stats.iter().map(DiagStats::occupancy).sum();
    if occupancy <= NO_DATA {
        return unchanged(mixtures.len() * components);
    }
    let mut estimates = Estimates::of(stats);
    estimates.counts.iter_mut().for_each(|count| *count = count.max(NO_DATA));
    if let Some(prior) = options.prior.as_ref().filter(|prior| prior.count > 0.0) {
        estimates.add_prior(prior);
    }
    let floors = floors(options, mixtures[0].variances().row(0).iter().copied());
    let mut table = Table { components, estimates };
    table.smooth_means(priors);
    table.smooth_variances(priors, options.variance_smoothing, &floors);

    let Estimates { means, covars, .. } = &table.estimates;
    let floored = covars.iter_rows().flat_map(|row| row.iter().zip(&floors)).filter(|(own, floor)| own < floor).count();
    let variances = combined(covars, |_| &floors, f64::max);
    let log_likelihood = stats.iter().map(DiagStats::log_likelihood).sum();
    let mut report = MleReport { occupancy, log_likelihood, floored, ..MleReport::default() };
    for (sibling, mixture) in mixtures.iter_mut().enumerate() {
        let own = |all: &Matrix<f64>| {
            all.view().slice_rows(sibling * components..(sibling + 1) * components).map(|value| value as f32)
        };
        match DiagGmm::from_parts(table.weights(sibling, priors.weights), own(means), own(&variances)) {
            Ok(new) => *mixture = new,
            Err(_) => report.unchanged += components,
        }
    }
    report
}

/// As [`DiagGmm::split`], for siblings that have so many frames each. The same components are split in all: those that
/// are heaviest in all together.
///
/// # Panics
/// If there are none, or their sizes differ.
pub fn split_siblings(mixtures: &mut [DiagGmm], occupancies: &[f64], target: usize) {
    let mut heaviness = vec![0.0; mixtures[0].len()];
    for (mixture, &occupancy) in mixtures.iter().zip(occupancies) {
        assert_eq!(mixture.len(), heaviness.len());
        let frames = occupancy.max(1.0) as f32;
        heaviness.iter_mut().zip(mixture.weights()).for_each(|(sum, weight)| *sum += frames * weight);
    }
    for mixture in mixtures {
        *mixture = mixture.split_heaviest(heaviness.clone(), target);
    }
}
