//! From sums to means and covariances: the part of the M step that every kind of model shares.

use crate::{Stats, rows_of};
use primitives::{Matrix, packed};
use serde::{Deserialize, Serialize};

/// Squares are summed in `f32`, so a variance is uncertain by about this share of the squared distance from the
/// centre to the mean. Adding it keeps a component that has just moved far from collapsing by rounding.
const ROUNDING: f64 = 1e-7;

/// A component with less occupancy has no usable mean or variance, and keeps the old ones.
pub(crate) const NO_DATA: f64 = 1e-10;

/// Imaginary frames that hold a mixture with little data near a known Gaussian.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// Their mean.
    pub mean: Vec<f64>,
    /// Their variances.
    pub variance: Vec<f64>,
    /// How many there are for the whole mixture.
    pub count: f64,
}

/// The occupancy, mean and covariance of each component's frames. One without frames has zeros.
pub(crate) struct Estimates {
    pub(crate) counts: Vec<f64>,
    pub(crate) means: Matrix<f64>,
    /// A row for each component: its variances, or its whole covariance matrix.
    pub(crate) covars: Matrix<f64>,
}

/// The variances in a row of [`Estimates::covars`].
pub(crate) fn variances(covar: &[f64], dim: usize) -> impl Iterator<Item = f64> {
    covar.iter().step_by(if covar.len() == dim { 1 } else { dim + 1 }).copied()
}

/// Adds `scale` times `values` to the variances in a row of `covars`.
pub(crate) fn add_variances(covar: &mut [f64], scale: f64, values: &[f64]) {
    let add = |(variance, value): (&mut f64, &f64)| *variance += scale * value;
    if covar.len() == values.len() {
        covar.iter_mut().zip(values).for_each(add);
    } else {
        covar.iter_mut().step_by(values.len() + 1).zip(values).for_each(add);
    }
}

/// Adds `scale` times (a − b)(a − b)ᵀ to a row of `covars`.
pub(crate) fn add_outer(covar: &mut [f64], scale: f64, a: &[f64], b: &[f64]) {
    let gaps = || a.iter().zip(b).map(|(a, b)| a - b);
    if covar.len() == a.len() {
        return covar.iter_mut().zip(gaps()).for_each(|(variance, gap)| *variance += scale * gap * gap);
    }
    for (row, first) in covar.chunks_exact_mut(a.len()).zip(gaps()) {
        for (cell, second) in row.iter_mut().zip(gaps()) {
            *cell += scale * (first * second);
        }
    }
}

impl Estimates {
    /// The components of all `groups`, in order.
    pub(crate) fn of<const FULL: bool>(groups: &[Stats<FULL>]) -> Self {
        let total = groups.iter().map(Stats::len).sum();
        let dim = groups[0].dim();
        let width = if FULL { dim * dim } else { dim };
        let mut counts = Vec::with_capacity(total);
        let mut means = Vec::with_capacity(total * dim);
        let mut covars = Vec::with_capacity(total * width);
        for (centre, sums) in groups.iter().flat_map(|stats| (0..stats.len()).map(|k| stats.component(k))) {
            let count = sums[0];
            let (first, second) = sums[1..].split_at(dim);
            let per_count = if count.is_normal() { count.recip() } else { 0.0 };
            counts.push(count);
            means.extend(centre.iter().zip(first).map(|(&centre, sum)| f64::from(centre) + sum * per_count));
            let covariance =
                move |product: f64, a: f64, b: f64, kept: f64| (product - kept * a * (b * per_count)) * per_count;
            if !FULL {
                covars.extend(second.iter().zip(first).map(|(&square, &a)| covariance(square, a, a, 1.0 - ROUNDING)));
                continue;
            }
            for row in 0..dim {
                covars.extend((0..dim).map(|col| {
                    let i = row.max(col);
                    let j = row.min(col);
                    covariance(second[packed(i, j)], first[i], first[j], if i == j { 1.0 - ROUNDING } else { 1.0 })
                }));
            }
        }
        Self { counts, means: rows_of(dim, means), covars: rows_of(width, covars) }
    }

    /// Adds the prior's frames, shared among the components in proportion to their own. The counts stay.
    pub(crate) fn add_prior(&mut self, prior: &Prior) {
        assert_eq!((prior.mean.len(), prior.variance.len()), (self.means.cols(), self.means.cols()));
        let share = prior.count / (prior.count + self.counts.iter().sum::<f64>());
        for (mean, covar) in self.means.iter_rows_mut().zip(self.covars.iter_rows_mut()) {
            add_outer(covar, share, mean, &prior.mean);
            for cell in covar.iter_mut() {
                *cell *= 1.0 - share;
            }
            add_variances(covar, share, &prior.variance);
            for (mean, prior) in mean.iter_mut().zip(&prior.mean) {
                *mean += share * (prior - *mean);
            }
        }
    }

    /// The covariances of some components, averaged by occupancy.
    pub(crate) fn pooled(&self, components: std::ops::Range<usize>) -> Vec<f64> {
        let total = self.counts[components.clone()].iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut pooled = vec![0.0; self.covars.cols()];
        for k in components {
            let share = self.counts[k] / total;
            for (sum, cell) in pooled.iter_mut().zip(self.covars.row(k)) {
                *sum += share * cell;
            }
        }
        pooled
    }

    /// Mixes each covariance with `frames` frames' worth of the pooled variances.
    pub(crate) fn smooth(&mut self, frames: f64) {
        if frames > 0.0 {
            let pooled: Vec<_> = variances(&self.pooled(0..self.counts.len()), self.means.cols()).collect();
            for (covar, count) in self.covars.iter_rows_mut().zip(&self.counts) {
                let own = count / (count + frames);
                for cell in covar.iter_mut() {
                    *cell *= own;
                }
                add_variances(covar, 1.0 - own, &pooled);
            }
        }
    }
}
