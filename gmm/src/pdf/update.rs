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
use crate::estimates::{Estimates, NO_DATA};
use crate::{DiagGmm, DiagStats, FullGmm, FullStats, Prior, Stats, rows_of};
use primitives::NonExhaustive;
use serde::{Deserialize, Serialize};

/// Where no floor is given, this share of the old variance keeps a component from collapsing in one step.
const DEFAULT_FLOOR_SHARE: f64 = 1e-6;
/// The least floor, so that precisions times squared values stay within `f32`.
const MIN_FLOOR: f64 = 1e-20;

/// Settings of [`reestimate`] and [`reestimate_full`]. The default is plain maximum likelihood.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MleOptions {
    /// The least variance of each dimension. Where it is missing or not positive, a millionth of the first
    /// component's old variance.
    pub variance_floor: Vec<f64>,
    /// A component with less occupancy is dropped, unless it is the heaviest. Zero keeps all.
    pub min_occupancy: f64,
    /// How many frames' worth of the mixture's pooled variances each component's covariance is mixed with.
    pub variance_smoothing: f64,
    /// Frames to add to the mixture's own, if it has any.
    pub prior: Option<Prior>,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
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

/// The floor of each dimension.
pub(super) fn floors(options: &MleOptions, old_variances: impl Iterator<Item = f32>) -> Vec<f64> {
    let given = |d: usize| options.variance_floor.get(d).copied().filter(|&floor| floor > 0.0);
    old_variances
        .enumerate()
        .map(|(d, old)| given(d).unwrap_or(DEFAULT_FLOOR_SHARE * f64::from(old)).max(MIN_FLOOR))
        .collect()
}

/// What the two updates share: which components stay, their weights, and their smoothed moments.
struct Update {
    kept: Vec<usize>,
    weights: Vec<f32>,
    estimates: Estimates,
    report: MleReport,
}

impl Update {
    /// `None` if there are no usable data.
    fn new<const FULL: bool>(stats: &Stats<FULL>, options: &MleOptions) -> Option<Self> {
        let occupancy = stats.occupancy();
        if !(occupancy > NO_DATA && stats.values().iter().fold(true, |finite, value| finite & value.is_finite())) {
            return None;
        }
        let mut estimates = Estimates::of(std::slice::from_ref(stats));
        if let Some(prior) = options.prior.as_ref().filter(|prior| prior.count > 0.0) {
            estimates.add_prior(prior);
        }
        estimates.smooth(options.variance_smoothing);
        let count = |k: usize| estimates.counts[k].max(NO_DATA);
        let heaviest = (0..stats.len()).fold(0, |best, k| if count(k) > count(best) { k } else { best });
        let kept: Vec<_> = (0..stats.len()).filter(|&k| k == heaviest || count(k) >= options.min_occupancy).collect();
        let kept_occupancy: f64 = kept.iter().map(|&k| count(k)).sum();
        let weights = kept.iter().map(|&k| (count(k) / kept_occupancy) as f32).collect();
        let unchanged = kept.iter().filter(|&&k| count(k) == NO_DATA).count();
        let log_likelihood = stats.log_likelihood();
        let dropped = stats.len() - kept.len();
        let report = MleReport { occupancy, log_likelihood, floored: 0, dropped, unchanged };
        Some(Self { kept, weights, estimates, report })
    }
}

/// The report of an update that changed nothing.
pub(super) fn unchanged(components: usize) -> MleReport {
    MleReport { unchanged: components, ..MleReport::default() }
}

/// The mixture that fits `stats` best. Without usable data, that is `old`.
///
/// # Panics
/// If the statistics or the prior have another shape than `old`.
pub fn reestimate(old: &DiagGmm, stats: &DiagStats, options: &MleOptions) -> (DiagGmm, MleReport) {
    assert_eq!((old.len(), old.dim()), (stats.len(), stats.dim()));
    let Some(Update { kept, weights, estimates, mut report }) = Update::new(stats, options) else {
        return (old.clone(), unchanged(old.len()));
    };
    let dim = old.dim();
    let floors = floors(options, old.variances().row(0).iter().copied());
    let mut means = Vec::with_capacity(kept.len() * dim);
    let mut variances = Vec::with_capacity(kept.len() * dim);
    for k in kept {
        if estimates.counts[k] <= NO_DATA {
            means.extend(old.means().row(k));
            variances.extend(old.variances().row(k));
            continue;
        }
        let pairs = || estimates.covars.row(k).iter().zip(&floors);
        report.floored += pairs().filter(|(variance, floor)| variance < floor).count();
        means.extend(estimates.means.row(k).iter().map(|&mean| mean as f32));
        variances.extend(pairs().map(|(&variance, &floor)| (if variance > floor { variance } else { floor }) as f32));
    }
    DiagGmm::from_parts(weights, rows_of(dim, means), rows_of(dim, variances))
        .map_or_else(|_| (old.clone(), unchanged(old.len())), |new| (new, report))
}

/// As [`reestimate`], for full covariances. Smoothing pulls them toward the pooled diagonal, so a component with
/// few frames is nearly diagonal; the floor holds in every direction.
///
/// # Panics
/// If the statistics or the prior have another shape than `old`.
pub fn reestimate_full(old: &FullGmm, stats: &FullStats, options: &MleOptions) -> (FullGmm, MleReport) {
    assert_eq!((old.len(), old.dim()), (stats.len(), stats.dim()));
    let Some(Update { kept, weights, mut estimates, mut report }) = Update::new(stats, options) else {
        return (old.clone(), unchanged(old.len()));
    };
    let dim = old.dim();
    let floors = floors(options, (0..old.dim()).map(|d| old.covariances()[0][(d, d)]));
    let mut means = Vec::new();
    let mut covariances = Vec::new();
    for k in kept {
        if estimates.counts[k] <= NO_DATA {
            means.extend(old.means().row(k));
            covariances.push(old.covariances()[k].clone());
            continue;
        }
        report.floored += floor_covariance(estimates.covars.row_mut(k), &floors);
        means.extend(estimates.means.row(k).iter().map(|&mean| mean as f32));
        covariances.push(rows_of(dim, estimates.covars.row(k).iter().map(|&cell| cell as f32).collect()));
    }
    FullGmm::new(&weights, rows_of(dim, means).view(), covariances)
        .map_or_else(|_| (old.clone(), unchanged(old.len())), |new| (new, report))
}
