//! A first model, from a sample of the frames.

use super::chunk::cell;
use super::{MixtureSet, Parameters};
use crate::covariance::diagonal_matrix;
use crate::error::{GmmError, check_setting};
use crate::mixture::kmeans::{Clustering, Points};
use crate::mixture::standardise::Standardiser;
use crate::mixture::{MAX_GAUSSIANS, MAX_STANDARDISED};
use crate::{CovarianceKind, Frames, Init, Scratch, UpdateOptions, rows_of};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane, pack_all};
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// 800 MB of parameters, of which EM holds several copies.
const MAX_COVARIANCE_CELLS: f64 = 1e8;
/// A start needs only rough clusters, so it looks at this many frames for each Gaussian.
const FRAMES_PER_GAUSSIAN: usize = 32;
/// With few Gaussians more frames cost little, and show the small clusters.
const MIN_SUBSAMPLE: usize = 4096;
/// If this share of the frames has no missing cell, those are enough to start from.
const MIN_COMPLETE_SHARE: f64 = 0.25;
/// Blocks that are summed at a time: few, so that a pass can skip the states that have no frame in it.
const PASS_BLOCKS: usize = 8;
/// The variance floor of a start, as a share of the data's. It is above training's, which can narrow it further.
const START_FLOOR: f64 = 1e-6;
/// No column is scaled further down than this, so that its squares stay normal in `f32`.
const MIN_COLUMN_SCALE: f64 = 1e-9;
/// Columns whose deviations are all within this ratio of the widest cluster alike, standardised or not.
const ALIKE_COLUMN_SCALE: f32 = 0.7;
/// The second metric must gain this many nats a frame, so that rounding does not choose.
const METRIC_MARGIN: f64 = 1e-3;
/// EM carries on from where k-means stops, so it need not converge.
const KMEANS_ITERATIONS: usize = 12;

/// The size of a model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) states: usize,
    pub(crate) components: usize,
    pub(crate) kind: CovarianceKind,
}

impl Shape {
    fn check(self, dim: usize) -> Result<(), GmmError> {
        if self.states == 0 || self.components == 0 {
            return Err(GmmError::Empty(if self.states == 0 { "states" } else { "components" }));
        }
        let gaussians = self.states as f64 * self.components as f64;
        check_setting("the number of Gaussians", gaussians, gaussians <= MAX_GAUSSIANS as f64, "at most 65536")?;
        let cells = gaussians * (dim as f64).powi(if self.kind.has_matrices() { 2 } else { 1 });
        let allowed = "at most 100000000; use fewer components, or diagonal covariances";
        check_setting("the number of covariance cells", cells, cells <= MAX_COVARIANCE_CELLS, allowed)
    }
}

/// Standardised frames, with the mean in place of missing cells.
struct Subsample {
    /// Which frames they are.
    frames: Vec<usize>,
    rows: Matrix<f32>,
    weights: Vec<f64>,
}

impl Subsample {
    /// All the frames that have weight or, of too many, one from each of `size` strata of equal weight.
    fn draw(frames: Frames<'_>, standardiser: &Standardiser, size: usize, rng: &mut dyn Rng) -> Self {
        let step = frames.total_weight() / size as f64;
        let max_weight = frames.max_weight();
        let mut chosen: Vec<(usize, f64)> = Vec::new();
        let mut passed = 0.0;
        let mut stratum = 0.0;
        let mut next = step * rng.random::<f64>();
        for frame in 0..frames.len() {
            let mut weight = frames.weight(frame) / max_weight;
            if frames.len() > size {
                passed += frames.weight(frame);
                weight = 0.0;
                while next < passed && stratum < size as f64 {
                    weight += 1.0;
                    stratum += 1.0;
                    next = step * (stratum + rng.random::<f64>());
                }
            }
            if weight > 0.0 {
                chosen.push((frame, weight));
            }
        }
        // Filled-in cells make clusters that are not there, so use only whole frames if a fair share are.
        let missing = |frame: usize| frames.cells(frame..frame + 1).iter().filter(|cell| cell.is_nan()).count();
        let whole = chosen.iter().filter(|&&(frame, _)| missing(frame) == 0).count();
        let most = if whole as f64 >= MIN_COMPLETE_SHARE * chosen.len() as f64 { 0 } else { frames.dim() - 1 };
        if chosen.iter().any(|&(frame, _)| missing(frame) <= most) {
            chosen.retain(|&(frame, _)| missing(frame) <= most);
        }
        let mut rows = Vec::with_capacity(chosen.len() * frames.dim());
        for &(frame, _) in &chosen {
            let cells = frames.cells(frame..frame + 1);
            let standard = cells
                .iter()
                .enumerate()
                .map(|(d, &x)| standardiser.standardise(d, x).clamp(-MAX_STANDARDISED, MAX_STANDARDISED));
            rows.extend(standard.map(|x| if x.is_nan() { 0.0 } else { x as f32 }));
        }
        let (chosen, weights) = chosen.into_iter().unzip();
        Self { frames: chosen, rows: rows_of(frames.dim(), rows), weights }
    }

    /// Clusters some rows, with each column multiplied by its `metric`. The centres are standardised again.
    fn cluster(
        &self,
        rows: &[usize],
        metric: &[f32],
        clusters: usize,
        init: Init,
        rng: &mut dyn Rng,
    ) -> (Matrix<f32>, Vec<usize>) {
        let points = Matrix::from_fn(rows.len(), metric.len(), |i, d| self.rows[(rows[i], d)] * metric[d]);
        let weights: Vec<_> = rows.iter().map(|&row| self.weights[row]).collect();
        let Clustering { centres, labels } =
            Points::new(points, &weights).cluster(clusters, init, KMEANS_ITERATIONS, rng);
        (Matrix::from_fn(clusters, metric.len(), |k, d| centres[(k, d)] / metric[d]), labels)
    }

    /// The centre of every Gaussian, and each row's Gaussian. A state without rows is placed on them all.
    fn partition(
        &self,
        shape: Shape,
        states: &[usize],
        metric: &[f32],
        init: Init,
        rng: &mut dyn Rng,
    ) -> (Matrix<f32>, Vec<usize>) {
        let mut members = vec![Vec::new(); shape.states];
        for (row, &state) in states.iter().enumerate() {
            members[state].push(row);
        }
        let mut centres = Vec::new();
        let mut labels = vec![0; states.len()];
        for (state, rows) in members.iter().enumerate() {
            if rows.is_empty() {
                for _ in 0..shape.components {
                    centres.extend(self.rows.row(rng.random_range(0..states.len())));
                }
                continue;
            }
            let (own_centres, own_labels) = self.cluster(rows, metric, shape.components, init, rng);
            centres.extend(own_centres.into_vec());
            for (&row, k) in rows.iter().zip(own_labels) {
                labels[row] = state * shape.components + k;
            }
        }
        (rows_of(metric.len(), centres), labels)
    }

    /// The Gaussians of a partition, and the mean log-density of the rows under them all.
    fn estimate(
        &self,
        shape: Shape,
        standardiser: &Standardiser,
        centres: &Matrix<f32>,
        labels: &[usize],
    ) -> Result<(MixtureSet, f64), GmmError> {
        let all = centres.rows();
        let dim = centres.cols();
        let variances: Vec<_> = standardiser.unit.iter().map(|unit| unit * unit).collect();
        let covar = match shape.kind {
            CovarianceKind::Diagonal => variances,
            CovarianceKind::Spherical => vec![variances.iter().sum::<f64>() / dim as f64; dim],
            CovarianceKind::Full | CovarianceKind::Tied => diagonal_matrix(&variances).into_vec(),
        };
        let broad = MixtureSet::new(Parameters {
            kind: shape.kind,
            states: shape.states,
            weights: vec![1.0 / shape.components as f64; all],
            means: Matrix::from_fn(all, dim, |k, d| {
                standardiser.origin[d] + standardiser.unit[d] * f64::from(centres[(k, d)])
            }),
            covars: rows_of(covar.len(), covar.repeat(all)),
        })?
        .with_standardiser(standardiser.clone());

        let mut stats = broad.new_stats();
        let mut scratch = Scratch::default();
        let blocks = pack_all(self.rows.view());
        let size = all / broad.kernels.len();
        let mut posteriors = Vec::new();
        let rows = || labels.chunks(PASS_BLOCKS * LANES).zip(self.weights.chunks(PASS_BLOCKS * LANES));
        for (blocks, (labels, weights)) in blocks.chunks(PASS_BLOCKS * dim).zip(rows()) {
            for group in (0..all / size).filter(|&group| labels.iter().any(|k| k / size == group)) {
                posteriors.clear();
                posteriors.resize(blocks.len() / dim * size, Lane::default());
                for (row, k) in labels.iter().enumerate().filter(|(_, k)| *k / size == group) {
                    *cell(&mut posteriors, size, row, k % size) = weights[row] as f32;
                }
                stats.add(group, blocks, &posteriors, &mut scratch);
            }
        }
        // A cluster of a few points must not start as a spike, which EM would never widen.
        let total: f64 = self.weights.iter().sum();
        let variance_smoothing =
            total / labels.len() as f64 * if shape.kind == CovarianceKind::Full { dim as f64 } else { 1.0 };
        let options = UpdateOptions { variance_floor: START_FLOOR, variance_smoothing, ..UpdateOptions::default() };
        let (set, _) = broad.reestimate(&stats, standardiser, &options);

        let mut weights_of_all = vec![0.0; all];
        for (&k, weight) in labels.iter().zip(&self.weights) {
            weights_of_all[k] += weight / total;
        }
        let parameters = Parameters { states: 1, weights: weights_of_all, ..set.parameters.clone() };
        let mixture = set.with(parameters)?;
        let mut score = 0.0;
        for (block, weights) in blocks.chunks_exact(dim).zip(self.weights.chunks(LANES)) {
            let scores = mixture.kernels[0].score_block(primitives::simd::level(), block);
            score += weights.iter().zip(scores.0).map(|(weight, score)| weight / total * f64::from(score)).sum::<f64>();
        }
        Ok((set, score))
    }
}

/// A model with the frames' own `standardiser`. Each frame's state is given by `states`, or else found by clustering.
pub(crate) fn initialise(
    frames: Frames<'_>,
    standardiser: &Standardiser,
    shape: Shape,
    states: Option<&[usize]>,
    init: Init,
    seed: u64,
) -> Result<MixtureSet, GmmError> {
    shape.check(frames.dim())?;
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let sample = Subsample::draw(
        frames,
        standardiser,
        (FRAMES_PER_GAUSSIAN * shape.states * shape.components).max(MIN_SUBSAMPLE),
        rng,
    );
    if sample.frames.is_empty() {
        return Err(GmmError::Empty("frames with any weight"));
    }
    // Standardising drowns the one column that separates clusters among those that do not. Leaving the columns as
    // they are drowns those with small units. Only the likelihood can tell which is the case.
    let widest = standardiser.unit.iter().copied().fold(0.0, f64::max);
    let mut metrics =
        vec![standardiser.unit.iter().map(|unit| (unit / widest).max(MIN_COLUMN_SCALE) as f32).collect::<Vec<_>>()];
    if metrics[0].iter().any(|&scale| scale < ALIKE_COLUMN_SCALE) && (states.is_none() || shape.components > 1) {
        metrics.push(vec![1.0; frames.dim()]);
    }
    let mut best: Option<(MixtureSet, f64)> = None;
    for metric in metrics {
        let rows: Vec<_> = (0..sample.frames.len()).collect();
        let states = match states {
            Some(states) => sample.frames.iter().map(|&frame| states[frame]).collect(),
            None => sample.cluster(&rows, &metric, shape.states, init, rng).1,
        };
        let (centres, labels) = sample.partition(shape, &states, &metric, init, rng);
        let (set, score) = sample.estimate(shape, standardiser, &centres, &labels)?;
        if best.as_ref().is_none_or(|(_, best)| score > best + METRIC_MARGIN) {
            best = Some((set, score));
        }
    }
    Ok(best.expect("there is always a metric").0)
}
