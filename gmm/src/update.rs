//! The M step for [`DiagGmm`] and [`FullGmm`].
//!
//! A component with occupancy n, mean m and covariance S gets the weight n/Σn, the mean m and
//!
//! Σ = (nS + τP) / (n + τ),
//!
//! where P is the diagonal of the components' covariances averaged by occupancy, and τ is
//! [`variance_smoothing`](MleOptions::variance_smoothing). Then Σ is floored. A [`Prior`] adds its frames first,
//! shared among the components by weight.

use crate::covariance::floor_covariance;
use crate::{DiagGmm, DiagStats, FullGmm, FullStats, Stats, rows_of};
use primitives::Matrix;
use serde::{Deserialize, Serialize};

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

/// Settings of [`reestimate`] and [`reestimate_full`]. The default is plain maximum likelihood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MleOptions {
    /// The least variance of each dimension. Where it is missing or not positive, a millionth of the old variance.
    pub variance_floor: Vec<f64>,
    /// A component with less occupancy is dropped, unless it is the heaviest. Zero keeps all.
    pub min_occupancy: f64,
    /// How many frames' worth of the mixture's pooled variances each component's covariance is mixed with.
    pub variance_smoothing: f64,
    /// Frames to add to the mixture's own, if it has any.
    pub prior: Option<Prior>,
}

/// What an update did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MleReport {
    /// The weight of all frames.
    pub occupancy: f64,
    /// Their log-likelihood under the old model.
    pub log_likelihood: f64,
    /// Variances, or directions of a covariance, that were raised to the floor.
    pub floored: usize,
    /// Components dropped for too little occupancy.
    pub dropped: usize,
    /// Components that kept their parameters, for want of usable data.
    pub unchanged: usize,
}

impl MleReport {
    /// Adds the report of another mixture.
    pub fn merge(&mut self, other: &Self) {
        self.occupancy += other.occupancy;
        self.log_likelihood += other.log_likelihood;
        self.floored += other.floored;
        self.dropped += other.dropped;
        self.unchanged += other.unchanged;
    }
}

impl MleOptions {
    fn floor(&self, dimension: usize, old_variance: f32) -> f64 {
        let given = self.variance_floor.get(dimension).copied().filter(|&floor| floor > 0.0);
        given.unwrap_or(1e-6 * f64::from(old_variance)).max(1e-20)
    }
}

/// What the two updates share: which components stay, their weights, and their smoothed moments.
struct Update<'a, const FULL: bool> {
    stats: &'a Stats<FULL>,
    options: &'a MleOptions,
    kept: Vec<usize>,
    weights: Vec<f32>,
    /// The prior's frames for each real frame.
    prior_ratio: f64,
    pooled: Vec<f64>,
    report: MleReport,
}

impl<'a, const FULL: bool> Update<'a, FULL> {
    /// `None` if there are no data.
    fn new(stats: &'a Stats<FULL>, options: &'a MleOptions) -> Option<Self> {
        let (occupancy, count) = (stats.occupancy(), |k| stats.component(k).1[0]);
        if !(occupancy > NO_DATA && stats.values().iter().all(|value| value.is_finite())) {
            return None;
        }
        let heaviest = (0..stats.len()).fold(0, |best, k| if count(k) > count(best) { k } else { best });
        let kept: Vec<_> = (0..stats.len()).filter(|&k| k == heaviest || count(k) >= options.min_occupancy).collect();
        let kept_occupancy: f64 = kept.iter().map(|&k| count(k).max(NO_DATA)).sum();
        let weights = kept.iter().map(|&k| (count(k).max(NO_DATA) / kept_occupancy) as f32).collect();
        let prior_ratio = options.prior.as_ref().map_or(0.0, |prior| prior.count.max(0.0) / occupancy);
        let (log_likelihood, dropped) = (stats.log_likelihood(), stats.len() - kept.len());
        let report = MleReport { occupancy, log_likelihood, dropped, ..MleReport::default() };
        let mut update = Self { stats, options, kept, weights, prior_ratio, pooled: vec![0.0; stats.dim()], report };
        if options.variance_smoothing > 0.0 {
            for component in (0..stats.len()).filter_map(|k| Component::new(stats, k, options, prior_ratio)) {
                let share = component.count / occupancy;
                update.pooled.iter_mut().enumerate().for_each(|(d, sum)| *sum += share * component.covariance(d, d));
            }
        }
        Some(update)
    }

    fn component(&self, k: usize) -> Option<Component<'a, FULL>> {
        Component::new(self.stats, k, self.options, self.prior_ratio)
    }

    /// The smoothed covariance of a component, cell by cell.
    fn covariance(&self, component: &Component<'a, FULL>) -> impl Fn(usize, usize) -> f64 {
        let tau = self.options.variance_smoothing.max(0.0);
        let pull = tau / (component.count + tau);
        move |i, j| (1.0 - pull) * component.covariance(i, j) + if i == j { pull * self.pooled[i] } else { 0.0 }
    }
}

/// The mean and covariance of one component's frames, with its share of a prior's.
pub(crate) struct Component<'a, const FULL: bool> {
    pub(crate) count: f64,
    per_count: f64,
    centre: &'a [f32],
    first: &'a [f64],
    second: &'a [f64],
    /// The prior, and its share of all the frames.
    prior: Option<(&'a Prior, f64)>,
}

impl<'a, const FULL: bool> Component<'a, FULL> {
    /// `None` if it has no data.
    pub(crate) fn of(stats: &'a Stats<FULL>, k: usize) -> Option<Self> {
        let (centre, sums) = stats.component(k);
        let (count, (first, second)) = (sums[0], sums[1..].split_at(centre.len()));
        (count >= NO_DATA).then(|| Self { count, per_count: count.recip(), centre, first, second, prior: None })
    }

    fn new(stats: &'a Stats<FULL>, k: usize, options: &'a MleOptions, prior_ratio: f64) -> Option<Self> {
        let prior = options.prior.as_ref().map(|prior| (prior, prior_ratio / (1.0 + prior_ratio)));
        Some(Self { prior, ..Self::of(stats, k)? })
    }

    #[inline]
    fn own_mean(&self, d: usize) -> f64 {
        f64::from(self.centre[d]) + self.first[d] * self.per_count
    }

    #[inline]
    pub(crate) fn mean(&self, d: usize) -> f64 {
        let own = self.own_mean(d);
        self.prior.map_or(own, |(prior, share)| own + share * (prior.mean[d] - own))
    }

    /// Without full statistics, `i` must equal `j`.
    #[inline]
    pub(crate) fn covariance(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (i.max(j), i.min(j));
        let product = self.second[if FULL { i * (i + 1) / 2 + j } else { i }];
        let own = (product - self.first[i] * self.first[j] * self.per_count) * self.per_count;
        let Some((prior, share)) = self.prior else { return own };
        let between = (prior.mean[i] - self.own_mean(i)) * (prior.mean[j] - self.own_mean(j));
        (1.0 - share) * (own + share * between) + if i == j { share * prior.variance[i] } else { 0.0 }
    }
}

/// The report of an update that changed nothing.
fn unchanged<const FULL: bool>(stats: &Stats<FULL>) -> MleReport {
    MleReport { unchanged: stats.len(), ..MleReport::default() }
}

/// The mixture that fits `stats` best. Without usable data, that is `old`.
///
/// # Panics
/// If the statistics or the prior have another shape than `old`.
pub fn reestimate(old: &DiagGmm, stats: &DiagStats, options: &MleOptions) -> (DiagGmm, MleReport) {
    assert_eq!((old.len(), old.dim()), (stats.len(), stats.dim()));
    let Some(update) = Update::new(stats, options) else { return (old.clone(), unchanged(stats)) };
    let (dim, mut report) = (old.dim(), update.report);
    let (mut means, mut variances) = (Vec::with_capacity(old.len() * dim), Vec::with_capacity(old.len() * dim));
    for &k in &update.kept {
        let Some(component) = update.component(k) else {
            means.extend(old.means().row(k));
            variances.extend(old.variances().row(k));
            report.unchanged += 1;
            continue;
        };
        let covariance = update.covariance(&component);
        means.extend((0..dim).map(|d| component.mean(d) as f32));
        variances.extend(old.variances().row(k).iter().enumerate().map(|(d, &before)| {
            let (variance, floor) = (covariance(d, d), options.floor(d, before));
            report.floored += usize::from(variance < floor);
            variance.max(floor) as f32
        }));
    }
    DiagGmm::from_parts(update.weights, rows_of(dim, means), rows_of(dim, variances))
        .map_or_else(|_| (old.clone(), unchanged(stats)), |new| (new, report))
}

/// As [`reestimate`], for full covariances. Smoothing pulls them toward the pooled diagonal, so a component with
/// few frames is nearly diagonal; the floor holds in every direction.
///
/// # Panics
/// If the statistics or the prior have another shape than `old`.
pub fn reestimate_full(old: &FullGmm, stats: &FullStats, options: &MleOptions) -> (FullGmm, MleReport) {
    assert_eq!((old.len(), old.dim()), (stats.len(), stats.dim()));
    let Some(update) = Update::new(stats, options) else { return (old.clone(), unchanged(stats)) };
    let (dim, mut report) = (old.dim(), update.report);
    let (mut means, mut covariances) = (Vec::new(), Vec::new());
    for &k in &update.kept {
        let before = &old.covariances()[k];
        let Some(component) = update.component(k) else {
            means.extend(old.means().row(k));
            covariances.push(before.clone());
            report.unchanged += 1;
            continue;
        };
        let mut covariance = Matrix::from_fn(dim, dim, update.covariance(&component));
        report.floored += floor_covariance(&mut covariance, |d| options.floor(d, before[(d, d)]));
        means.extend((0..dim).map(|d| component.mean(d) as f32));
        covariances.push(covariance.map(|value| value as f32));
    }
    FullGmm::new(&update.weights, rows_of(dim, means).view(), covariances)
        .map_or_else(|_| (old.clone(), unchanged(stats)), |new| (new, report))
}
