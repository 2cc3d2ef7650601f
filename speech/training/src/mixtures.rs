//! EM and splitting for all the mixtures of a model: accumulate, sum over the cluster, update.

use crate::allocation::Allocation;
use crate::data::Data;
use crate::error::Result;
use crate::groups::{Group, Groups, Scratch};
use crate::report::RoundReport;
use crate::siblings::Siblings;
use gmm::{DiagGmm, DiagStats, FullStats, MleOptions, MleReport, Prior, SiblingPriors, Stats};
use primitives::blocks::{self, Lane};
use primitives::linalg::{Factor, add_product_f32};
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use senone_inference::parallel::sum_runs;

/// The least variance, as a share of the variance of all the data.
const VARIANCE_FLOOR: f64 = 0.003;
/// A constant feature is given this variance, or this share of the other features' if that is more.
const CONSTANT_FEATURE_VARIANCE: f64 = 1e-4;
/// Each Gaussian's variances are mixed with this many frames' worth of its mixture's.
const VARIANCE_SMOOTHING: f64 = 50.0;
/// A Gaussian with fewer frames is dropped, since its mean would be little more than those frames.
const MIN_OCCUPANCY: f64 = 8.0;
/// Each mixture gets this many frames' worth of all the data, so that one with none of its own is broad.
const PRIOR_FRAMES: f64 = 1.0;
/// Pooling a pdf's statistics is so quick that a task needs many.
const POOLED_PER_TASK: usize = 64;

/// How to update mixtures, given the moments of all their data.
pub(crate) fn update_options(all: &Moments) -> MleOptions {
    let variance = all.variance();
    let relative = CONSTANT_FEATURE_VARIANCE * variance.iter().sum::<f64>() / variance.len() as f64;
    let least = relative.max(CONSTANT_FEATURE_VARIANCE);
    let variance: Vec<_> = variance.iter().map(|variance| variance.max(least)).collect();
    MleOptions {
        variance_floor: variance.iter().map(|variance| VARIANCE_FLOOR * variance).collect(),
        min_occupancy: MIN_OCCUPANCY,
        variance_smoothing: VARIANCE_SMOOTHING,
        prior: Some(Prior { mean: all.mean(), variance, count: PRIOR_FRAMES }),
        ..MleOptions::default()
    }
}

/// One Gaussian for `own`, or for all the data where there is none of its own.
pub(crate) fn single_gaussian(own: &Moments, options: &MleOptions) -> DiagGmm {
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
    let pool = |stats: &[DiagStats]| {
        let mut sum = Moments::diagonal(stats[0].dim());
        for moments in stats.iter().flat_map(DiagStats::moments) {
            sum.merge(&moments);
        }
        sum
    };
    sum_runs(stats, POOLED_PER_TASK, &pool, &Moments::merge)
}

/// How to update mixtures from `stats` so that they keep all their Gaussians.
pub(crate) fn keeping_all(stats: &[DiagStats]) -> MleOptions {
    MleOptions { min_occupancy: 0.0, ..update_options(&pooled(stats)) }
}

/// How mixtures reach their size, and how long EM runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MixUp {
    /// Each grows a mixture by the same factor.
    pub splits: usize,
    pub passes_per_split: usize,
    pub final_passes: usize,
}

impl MixUp {
    /// EM alone.
    pub const fn none(passes: usize) -> Self {
        Self { splits: 0, passes_per_split: 0, final_passes: passes }
    }
}

/// Estimates mixtures from grouped frames.
#[derive(Clone, Copy)]
pub(crate) struct Fitter<'a> {
    pub data: &'a Data<'a>,
    pub groups: &'a Groups,
    pub siblings: &'a Siblings,
}

impl Fitter<'_> {
    /// Each pdf's statistics, taken around its `means` and summed over the cluster.
    pub fn accumulate<M: Sync, const FULL: bool>(
        self,
        mixtures: &[M],
        means: fn(&M) -> MatrixView<'_, f32>,
        other: Option<MatrixView<'_, f32>>,
        add: impl Fn(&mut Stats<FULL>, usize, Group<'_>, &mut Scratch) + Sync,
    ) -> Result<Vec<Stats<FULL>>> {
        let mut stats: Vec<_> = mixtures.par_iter().map(|mixture| Stats::around(means(mixture))).collect();
        self.groups.accumulate(&self.data.cancellation, &mut stats, other, add)?;
        self.data.job.cluster.sum_all(stats.iter_mut().map(Stats::values_mut));
        Ok(stats)
    }

    pub fn diagonal_stats(self, mixtures: &[DiagGmm]) -> Result<Vec<DiagStats>> {
        self.accumulate(mixtures, DiagGmm::means, None, |stats: &mut DiagStats, pdf, group, scratch| {
            stats.accumulate(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
        })
    }

    pub fn full_stats(self, mixtures: &[DiagGmm]) -> Result<Vec<FullStats>> {
        self.accumulate(mixtures, DiagGmm::means, None, |stats: &mut FullStats, pdf, group, scratch| {
            stats.accumulate_diag(&mixtures[pdf], group.blocks, group.weights, &mut scratch.kernels);
        })
    }

    /// Makes each of `mixtures`, which have one Gaussian each, the Gaussian of its frames.
    pub fn initialise(self, mixtures: &mut [DiagGmm]) -> Result<()> {
        let stats = self.diagonal_stats(mixtures)?;
        let options = update_options(&pooled(&stats));
        mixtures.par_iter_mut().zip(stats).for_each(|(gmm, stats)| {
            *gmm = single_gaussian(&stats.moments()[0], &options);
        });
        Ok(())
    }

    /// The M step. The reports are summed in a fixed order.
    pub fn update(self, mixtures: &mut Vec<DiagGmm>, stats: Vec<DiagStats>, options: &MleOptions) -> MleReport {
        let update_set = |(mixtures, stats): (&mut Vec<DiagGmm>, Vec<DiagStats>)| match &mut mixtures[..] {
            [alone] => {
                let report;
                (*alone, report) = gmm::reestimate(alone, &stats[0], options);
                report
            }
            siblings => gmm::reestimate_siblings(siblings, &stats, options, &SiblingPriors::default()),
        };
        let mut sets = self.siblings.gather(std::mem::take(mixtures));
        let reports: Vec<_> = sets.par_iter_mut().zip(self.siblings.gather(stats)).map(update_set).collect();
        *mixtures = self.siblings.scatter(sets);
        let mut total = MleReport::default();
        reports.iter().for_each(|report| total.merge(report));
        total
    }

    /// Takes the first of `splits` equal steps toward the sizes of `allocation`.
    fn split(self, mixtures: &mut Vec<DiagGmm>, allocation: &Allocation, splits: usize) {
        let mut sets = self.siblings.gather(std::mem::take(mixtures));
        sets.par_iter_mut().zip(self.siblings.sets()).for_each(|(mixtures, pdfs)| {
            let (size, target) = (mixtures[0].len() as f64, allocation.targets[pdfs[0]] as f64);
            if size < target {
                let occupancies: Vec<_> = pdfs.iter().map(|&pdf| allocation.occupancies[pdf]).collect();
                let factor = (target / size).powf(1.0 / splits as f64);
                gmm::split_siblings(mixtures, &occupancies, (size * factor).round() as usize);
            }
        });
        *mixtures = self.siblings.scatter(sets);
    }

    /// Splits the mixtures toward the sizes of `allocation`, and runs EM.
    pub fn train(
        self,
        mixtures: &mut Vec<DiagGmm>,
        allocation: &Allocation,
        mix_up: MixUp,
        report: &mut RoundReport,
    ) -> Result<()> {
        // The frames, and so the floors, are the same in every pass.
        let mut options = None;
        let mut run_em = |mixtures: &mut Vec<DiagGmm>, passes: usize| -> Result<()> {
            for _ in 0..passes {
                let stats = self.diagonal_stats(mixtures)?;
                let options = &*options.get_or_insert_with(|| update_options(&pooled(&stats)));
                report.record(&self.update(mixtures, stats, options));
            }
            Ok(())
        };
        for splits_left in (1..=mix_up.splits).rev() {
            self.split(mixtures, allocation, splits_left);
            run_em(mixtures, mix_up.passes_per_split)?;
        }
        run_em(mixtures, mix_up.final_passes)
    }

    /// Single-pass retraining: the same Gaussians for other features of the same frames. Those are `rows` if given,
    /// and times each pdf's `matrix` if it has one. No Gaussian is dropped.
    pub fn retrain<'m>(
        self,
        mixtures: &[DiagGmm],
        rows: Option<MatrixView<'_, f32>>,
        matrix: impl Fn(usize) -> Option<&'m Matrix<f32>> + Sync,
    ) -> Result<Vec<DiagGmm>> {
        let first_guess = |(pdf, gmm): (usize, &DiagGmm)| {
            matrix(pdf).and_then(|matrix| transformed(gmm, matrix)).unwrap_or_else(|| gmm.clone())
        };
        let mut retrained: Vec<_> = mixtures.par_iter().enumerate().map(first_guess).collect();
        let stats =
            self.accumulate(&retrained, DiagGmm::means, rows, |stats: &mut DiagStats, pdf, group, scratch| {
                mixtures[pdf].component_posteriors(group.blocks, group.weights, &mut scratch.posteriors);
                let mut frames = if rows.is_some() { group.other } else { group.blocks };
                if let Some(matrix) = matrix(pdf) {
                    scratch.blocks.resize(frames.len(), Lane::default());
                    let outputs = scratch.blocks.chunks_exact_mut(matrix.rows());
                    for (block, output) in frames.chunks_exact(matrix.cols()).zip(outputs) {
                        blocks::transform(matrix.view(), block, output);
                    }
                    frames = &scratch.blocks;
                }
                stats.add(frames, &scratch.posteriors, &mut scratch.kernels);
            })?;
        let options = keeping_all(&stats);
        self.update(&mut retrained, stats, &options);
        Ok(retrained)
    }
}

/// The mixture of Ax, with the correlations that A brings about dropped.
fn transformed(gmm: &DiagGmm, matrix: &Matrix<f32>) -> Option<DiagGmm> {
    let apply = |rows: MatrixView<'_, f32>, matrix: &Matrix<f32>| {
        let mut out = Matrix::zeros(rows.rows(), matrix.rows());
        add_product_f32(out.as_mut_slice(), Factor::Plain(rows), Factor::Transposed(matrix.view()));
        out
    };
    let means = apply(gmm.means(), matrix);
    let variances = apply(gmm.variances(), &matrix.map(|a| a * a));
    DiagGmm::new(gmm.weights(), means.view(), variances.view()).ok()
}
