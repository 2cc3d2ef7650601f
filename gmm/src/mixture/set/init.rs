//! A first model, from a sample of the frames.

use super::{MixtureSet, Parameters};
use crate::covariance::diagonal_matrix;
use crate::error::{GmmError, check_setting};
use crate::mixture::kmeans::{Clustering, Points, memberships};
use crate::mixture::standardise::Standardiser;
use crate::mixture::{MAX_GAUSSIANS, MAX_STANDARDISED};
use crate::{CovarianceKind, Frames, Init, Scratch, UpdateOptions, rows_of};
use primitives::blocks::{LANES, Lane, pack_all};
use primitives::{Matrix, MatrixView};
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
const PASS_BLOCKS: usize = 16;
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
    weights: Vec<f32>,
    /// The same two, packed.
    blocks: Vec<Lane>,
    lane_weights: Vec<Lane>,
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
        let dim = frames.dim();
        let scales: Vec<f64> = standardiser.unit.iter().map(|unit| unit.recip()).collect();
        let mut rows = Matrix::zeros(chosen.len(), dim);
        let mut missing = vec![0; chosen.len()];
        for ((&(frame, _), row), missing) in chosen.iter().zip(rows.iter_rows_mut()).zip(&mut missing) {
            let cells = frames.cells(frame..frame + 1);
            for (((out, x), origin), scale) in row.iter_mut().zip(&*cells).zip(&standardiser.origin).zip(&scales) {
                let standard = ((x - origin) * scale).clamp(-MAX_STANDARDISED, MAX_STANDARDISED) as f32;
                *out = if x.is_nan() { 0.0 } else { standard };
                *missing += usize::from(x.is_nan());
            }
        }
        // Filled-in cells make clusters that are not there, so use only whole frames if a fair share are.
        let whole = missing.iter().filter(|&&missing| missing == 0).count();
        let most = if whole as f64 >= MIN_COMPLETE_SHARE * chosen.len() as f64 { 0 } else { dim - 1 };
        let kept: Vec<usize> = (0..chosen.len()).filter(|&row| missing[row] <= most).collect();
        if (1..chosen.len()).contains(&kept.len()) {
            rows = Matrix::from_fn(kept.len(), dim, |row, d| rows[(kept[row], d)]);
            chosen = kept.iter().map(|&row| chosen[row]).collect();
        }
        let (frames, weights): (_, Vec<f32>) = chosen.into_iter().map(|(frame, weight)| (frame, weight as f32)).unzip();
        Self {
            frames,
            blocks: pack_all(rows.view()),
            rows,
            lane_weights: pack_all(MatrixView::column(&weights)),
            weights,
        }
    }

    /// Clusters some rows, with each column multiplied by its `metric`. The centres are standardised again.
    fn cluster(
        &self,
        rows: &[usize],
        metric: &[f32],
        clusters: usize,
        init: Init,
        rng: &mut dyn Rng,
    ) -> (Matrix<f32>, Vec<u32>) {
        let mut points = Matrix::zeros(rows.len(), metric.len());
        for (point, &row) in points.iter_rows_mut().zip(rows) {
            for ((out, x), scale) in point.iter_mut().zip(self.rows.row(row)).zip(metric) {
                *out = x * scale;
            }
        }
        let iterations = if matches!(init, Init::RandomFrames | Init::RandomPartition) { 1 } else { KMEANS_ITERATIONS };
        let weights: Vec<_> = rows.iter().map(|&row| self.weights[row]).collect();
        let Clustering { centres, labels } = Points::new(points, &weights).cluster(clusters, init, iterations, rng);
        (Matrix::from_fn(clusters, metric.len(), |k, d| centres[(k, d)] / metric[d]), labels)
    }

    /// The centre of every Gaussian, and each row's Gaussian. A state without rows is placed on them all.
    fn partition(
        &self,
        shape: Shape,
        states: &[u32],
        metric: &[f32],
        init: Init,
        rng: &mut dyn Rng,
    ) -> (Matrix<f32>, Vec<u32>) {
        let mut members = vec![Vec::new(); shape.states];
        for (row, &state) in states.iter().enumerate() {
            members[state as usize].push(row);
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
                labels[row] = (state * shape.components) as u32 + k;
            }
        }
        (rows_of(metric.len(), centres), labels)
    }

    /// The Gaussians of a partition.
    fn estimate(
        &self,
        shape: Shape,
        standardiser: &Standardiser,
        centres: &Matrix<f32>,
        labels: &[u32],
    ) -> Result<MixtureSet, GmmError> {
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
        let mut posteriors = Vec::new();
        let passes = labels.chunks(PASS_BLOCKS * LANES).zip(self.lane_weights.chunks(PASS_BLOCKS));
        for (blocks, (labels, weights)) in self.blocks.chunks(PASS_BLOCKS * dim).zip(passes) {
            for (group, own) in broad.parameters.groups().enumerate() {
                if labels.iter().any(|&k| own.contains(&(k as usize))) {
                    memberships(labels, weights, own, &mut posteriors);
                    stats.add(group, blocks, &posteriors, &mut scratch);
                }
            }
        }
        // A cluster of a few points must not start as a spike, which EM would never widen.
        let variance_smoothing =
            stats.occupancy() / labels.len() as f64 * if shape.kind == CovarianceKind::Full { dim as f64 } else { 1.0 };
        let options = UpdateOptions { variance_floor: START_FLOOR, variance_smoothing, ..UpdateOptions::default() };
        Ok(broad.reestimate(&stats, standardiser, &options).0)
    }

    /// The mean log-density of the rows under all the Gaussians of a partition.
    fn score(&self, set: &MixtureSet, labels: &[u32]) -> Result<f64, GmmError> {
        let total: f64 = self.weights.iter().copied().map(f64::from).sum();
        let mut weights = vec![0.0; set.parameters.weights.len()];
        for (&k, &weight) in labels.iter().zip(&self.weights) {
            weights[k as usize] += f64::from(weight) / total;
        }
        let mixture = set.with(Parameters { states: 1, weights, ..set.parameters.clone() })?;
        let mut score = 0.0;
        for (block, weights) in self.blocks.chunks_exact(self.rows.cols()).zip(&self.lane_weights) {
            let scores = mixture.kernels[0].score_block(primitives::simd::level(), block);
            score += weights.0.iter().zip(scores.0).map(|(&weight, score)| f64::from(weight * score)).sum::<f64>();
        }
        Ok(score / total)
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
    for metric in &metrics {
        let rows: Vec<_> = (0..sample.frames.len()).collect();
        let states = match states {
            Some(states) => sample.frames.iter().map(|&frame| states[frame] as u32).collect(),
            None => sample.cluster(&rows, metric, shape.states, init, rng).1,
        };
        let (centres, labels) = sample.partition(shape, &states, metric, init, rng);
        let set = sample.estimate(shape, standardiser, &centres, &labels)?;
        let score = if metrics.len() > 1 { sample.score(&set, &labels)? } else { 0.0 };
        if best.as_ref().is_none_or(|(_, best)| score > best + METRIC_MARGIN) {
            best = Some((set, score));
        }
    }
    Ok(best.expect("there is always a metric").0)
}
