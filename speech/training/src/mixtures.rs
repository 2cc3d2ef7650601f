//! EM and splitting for all the mixtures of a model: accumulate, sum over the cluster, update.

use crate::Cluster;
use crate::groups::{Group, Groups, Scratch};
use gmm::{DiagGmm, DiagStats, FullStats, MleOptions, Prior, Stats};
use primitives::blocks::{self, Lane};
use primitives::linalg::{Factor, add_product_f32};
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use senone_inference::parallel::sum_runs;

/// The least variance, as a share of the variance of all the data.
const VARIANCE_FLOOR: f64 = 0.003;

/// Each Gaussian's variances are mixed with this many frames' worth of its mixture's.
const VARIANCE_SMOOTHING: f64 = 50.0;

/// How to update mixtures, given the moments of all their data.
pub(crate) fn update_options(all: &Moments) -> MleOptions {
    let variance = all.variance();
    // A constant feature gets a small variance of its own.
    let least = (1e-4 * variance.iter().sum::<f64>() / variance.len() as f64).max(1e-4);
    let variance: Vec<_> = variance.iter().map(|variance| variance.max(least)).collect();
    let variance_floor = variance.iter().map(|variance| VARIANCE_FLOOR * variance).collect();
    let prior = Some(Prior { mean: all.mean(), variance, count: 1.0 });
    MleOptions {
        variance_floor,
        min_occupancy: 8.0,
        variance_smoothing: VARIANCE_SMOOTHING,
        prior,
        ..MleOptions::default()
    }
}

/// One Gaussian for `own`, or for all the data where there is none of its own.
pub(crate) fn single(own: &Moments, options: &MleOptions) -> DiagGmm {
    let prior = options.prior.as_ref().expect("update_options sets a prior");
    let row = |values: &[f64]| Matrix::from_fn(1, values.len(), |_, d| values[d] as f32);
    let broad = DiagGmm::new(&[1.0], row(&prior.mean).view(), row(&prior.variance).view())
        .expect("features are finite, and floors positive");
    let mut stats = DiagStats::new(&broad);
    stats.add_moments(0, own);
    gmm::reestimate(&broad, &stats, options).0
}

/// The moments of all the frames that `stats` have seen.
fn pooled(stats: &[DiagStats]) -> Moments {
    let leaf = |stats: &[DiagStats]| {
        let mut sum = Moments::diagonal(stats[0].dim());
        stats.iter().flat_map(DiagStats::moments).for_each(|moments| sum.merge(&moments));
        sum
    };
    sum_runs(stats, 64, &leaf, &Moments::merge)
}

/// Estimates mixtures from grouped frames.
#[derive(Clone, Copy)]
pub(crate) struct Fitter<'a> {
    pub groups: &'a Groups,
    pub cluster: &'a dyn Cluster,
}

impl Fitter<'_> {
    /// Each pdf's statistics, taken around its `means` and summed over the cluster.
    pub fn accumulate<M: Sync, const FULL: bool>(
        self,
        mixtures: &[M],
        means: fn(&M) -> MatrixView<'_, f32>,
        other: Option<MatrixView<'_, f32>>,
        add: impl Fn(&mut Stats<FULL>, usize, Group<'_>, &mut Scratch) + Sync,
    ) -> Vec<Stats<FULL>> {
        let mut stats: Vec<_> = mixtures.par_iter().map(|mixture| Stats::around(means(mixture))).collect();
        self.groups.accumulate(&mut stats, other, add);
        self.cluster.sum_all(stats.iter_mut().map(Stats::values_mut));
        stats
    }

    pub fn diagonal_stats(self, mixtures: &[DiagGmm]) -> Vec<DiagStats> {
        self.accumulate(mixtures, DiagGmm::means, None, |stats: &mut DiagStats, pdf, group, scratch| {
            stats.accumulate(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
        })
    }

    pub fn full_stats(self, mixtures: &[DiagGmm]) -> Vec<FullStats> {
        self.accumulate(mixtures, DiagGmm::means, None, |stats: &mut FullStats, pdf, group, scratch| {
            stats.accumulate_diag(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
        })
    }

    /// The first mixtures of a flat start.
    pub fn start(self, mixtures: &mut [DiagGmm]) {
        let stats = self.diagonal_stats(mixtures);
        let options = update_options(&pooled(&stats));
        mixtures.par_iter_mut().zip(stats).for_each(|(gmm, stats)| *gmm = single(&stats.moments()[0], &options));
    }

    /// Splits toward `targets` in `steps`, with `passes_per_step` of EM after each and `passes` more at the end.
    /// Returns the mean log-likelihood of a frame in the last pass.
    pub fn grow(
        self,
        mixtures: &mut [DiagGmm],
        targets: &[usize],
        (steps, passes_per_step): (usize, usize),
        passes: usize,
    ) -> f64 {
        let (mut options, mut log_likelihood) = (None, 0.0);
        for pass in 0..steps * passes_per_step + passes {
            if pass % passes_per_step == 0 && pass < steps * passes_per_step {
                let share = 1.0 / (steps - pass / passes_per_step) as f64;
                mixtures.par_iter_mut().zip(targets).filter(|(gmm, target)| gmm.len() < **target).for_each(
                    |(gmm, &target)| {
                        let now = gmm.len() as f64;
                        *gmm = gmm.split((now * (target as f64 / now).powf(share)).round() as usize);
                    },
                );
            }
            let stats = self.diagonal_stats(mixtures);
            let total = |value: fn(&DiagStats) -> f64| stats.iter().map(value).sum::<f64>();
            log_likelihood = total(DiagStats::log_likelihood) / total(DiagStats::occupancy).max(1.0);
            let options = &*options.get_or_insert_with(|| update_options(&pooled(&stats)));
            mixtures.par_iter_mut().zip(stats).for_each(|(gmm, stats)| *gmm = gmm::reestimate(gmm, &stats, options).0);
        }
        log_likelihood
    }

    /// The same Gaussians for other features of the same frames: `rows` if given, and times each pdf's `matrix` if it has one.
    pub fn transfer<'m>(
        self,
        mixtures: &[DiagGmm],
        rows: Option<MatrixView<'_, f32>>,
        matrix: impl Fn(usize) -> Option<&'m Matrix<f32>> + Sync,
    ) -> Vec<DiagGmm> {
        let start = |(pdf, gmm): (usize, &DiagGmm)| {
            matrix(pdf).and_then(|matrix| moved(gmm, matrix)).unwrap_or_else(|| gmm.clone())
        };
        let starts: Vec<_> = mixtures.par_iter().enumerate().map(start).collect();
        let stats = self.accumulate(&starts, DiagGmm::means, rows, |stats: &mut DiagStats, pdf, group, scratch| {
            mixtures[pdf].component_posteriors(group.blocks, group.weights, &mut scratch.posteriors);
            let mut source = if rows.is_some() { group.other } else { group.blocks };
            if let Some(matrix) = matrix(pdf) {
                scratch.blocks.resize(source.len(), Lane::default());
                let pairs = source.chunks_exact(matrix.cols()).zip(scratch.blocks.chunks_exact_mut(matrix.rows()));
                pairs.for_each(|(block, out)| blocks::transform(matrix.view(), block, out));
                source = &scratch.blocks;
            }
            stats.add(source, &scratch.posteriors, &mut scratch.kernels);
        });
        let options = MleOptions { min_occupancy: 0.0, ..update_options(&pooled(&stats)) };
        starts.par_iter().zip(stats).map(|(gmm, stats)| gmm::reestimate(gmm, &stats, &options).0).collect()
    }
}

/// The mixture of Ax, with the correlations that A brings about dropped.
fn moved(gmm: &DiagGmm, matrix: &Matrix<f32>) -> Option<DiagGmm> {
    let apply = |rows: MatrixView<'_, f32>, matrix: &Matrix<f32>| {
        let mut out = Matrix::zeros(rows.rows(), matrix.rows());
        add_product_f32(out.as_mut_slice(), Factor::Plain(rows), Factor::Transposed(matrix.view()));
        out
    };
    DiagGmm::new(
        gmm.weights(),
        apply(gmm.means(), matrix).view(),
        apply(gmm.variances(), &matrix.map(|a| a * a)).view(),
    )
    .ok()
}
