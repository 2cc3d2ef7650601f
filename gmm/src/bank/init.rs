//! A first model, from a sample of the frames.

use super::chunk::cell;
use super::{Bank, Parameters};
use crate::covariance::diagonal_matrix;
use crate::error::{GmmError, check_setting};
use crate::kmeans::{Clustering, Points};
use crate::space::Space;
use crate::{CovarianceKind, Frames, Init, Scratch, UpdateOptions, rows_of};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane, pack_all};
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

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
        check_setting("the number of Gaussians", gaussians, gaussians <= 65_536.0, "at most 65536")?;
        let cells = gaussians * (dim as f64).powi(if self.kind.has_matrices() { 2 } else { 1 });
        let allowed = "at most 100000000; use fewer components, or diagonal covariances";
        check_setting("the number of covariance cells", cells, cells <= 1e8, allowed)
    }
}

/// Standardised frames, with the mean in place of missing cells.
struct Sample {
    /// Which frames they are.
    frames: Vec<usize>,
    rows: Matrix<f32>,
    weights: Vec<f64>,
}

impl Sample {
    /// All the frames that have weight or, of too many, one from each of `size` stretches of equal weight.
    fn draw(frames: Frames<'_>, space: &Space, size: usize, rng: &mut dyn Rng) -> Self {
        let (step, heaviest) = (frames.total_weight() / size as f64, frames.heaviest());
        let mut chosen: Vec<(usize, f64)> = Vec::new();
        let (mut passed, mut stretch, mut next) = (0.0, 0.0, step * rng.random::<f64>());
        for frame in 0..frames.len() {
            let mut weight = frames.weight(frame) / heaviest;
            if frames.len() > size {
                (passed, weight) = (passed + frames.weight(frame), 0.0);
                while next < passed && stretch < size as f64 {
                    (weight, stretch) = (weight + 1.0, stretch + 1.0);
                    next = step * (stretch + rng.random::<f64>());
                }
            }
            if weight > 0.0 {
                chosen.push((frame, weight));
            }
        }
        // Filled-in cells make clusters that are not there, so use only whole frames if a fair share are.
        let missing = |frame: usize| frames.cells(frame..frame + 1).iter().filter(|cell| cell.is_nan()).count();
        let whole = chosen.iter().filter(|&&(frame, _)| missing(frame) == 0).count();
        let most = if 4 * whole >= chosen.len() { 0 } else { frames.dim() - 1 };
        if chosen.iter().any(|&(frame, _)| missing(frame) <= most) {
            chosen.retain(|&(frame, _)| missing(frame) <= most);
        }
        let mut rows = Vec::with_capacity(chosen.len() * frames.dim());
        for &(frame, _) in &chosen {
            let cells = frames.cells(frame..frame + 1);
            let standard = cells.iter().enumerate().map(|(d, &x)| space.standardise(d, x).clamp(-1e8, 1e8));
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
        states.iter().enumerate().for_each(|(row, &state)| members[state].push(row));
        let (mut centres, mut labels) = (Vec::new(), vec![0; states.len()]);
        for (state, rows) in members.iter().enumerate() {
            if rows.is_empty() {
                (0..shape.components).for_each(|_| centres.extend(self.rows.row(rng.random_range(0..states.len()))));
                continue;
            }
            let (own_centres, own_labels) = self.cluster(rows, metric, shape.components, init, rng);
            centres.extend(own_centres.into_vec());
            rows.iter().zip(own_labels).for_each(|(&row, k)| labels[row] = state * shape.components + k);
        }
        (rows_of(metric.len(), centres), labels)
    }

    /// The Gaussians of a partition, and the mean log-density of the rows under them all.
    fn estimate(
        &self,
        shape: Shape,
        space: &Space,
        centres: &Matrix<f32>,
        labels: &[usize],
    ) -> Result<(Bank, f64), GmmError> {
        let (all, dim) = (centres.rows(), centres.cols());
        let variances: Vec<_> = space.unit.iter().map(|unit| unit * unit).collect();
        let spread = match shape.kind {
            CovarianceKind::Diagonal => variances,
            CovarianceKind::Spherical => vec![variances.iter().sum::<f64>() / dim as f64; dim],
            CovarianceKind::Full | CovarianceKind::Tied => diagonal_matrix(&variances).into_vec(),
        };
        let broad = Bank::new(Parameters {
            kind: shape.kind,
            states: shape.states,
            weights: vec![1.0 / shape.components as f64; all],
            means: Matrix::from_fn(all, dim, |k, d| space.origin[d] + space.unit[d] * f64::from(centres[(k, d)])),
            spreads: rows_of(spread.len(), spread.repeat(all)),
        })?
        .in_space(space.clone());

        let (mut stats, mut scratch, blocks) = (broad.new_stats(), Scratch::default(), pack_all(self.rows.view()));
        let (size, mut posteriors) = (all / broad.kernels.len(), Vec::new());
        let rows = || labels.chunks(8 * LANES).zip(self.weights.chunks(8 * LANES));
        for (blocks, (labels, weights)) in blocks.chunks(8 * dim).zip(rows()) {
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
        let options = UpdateOptions { variance_floor: 1e-6, variance_smoothing, ..UpdateOptions::default() };
        let (bank, _) = broad.reestimate(&stats, space, &options);

        let mut shares = vec![0.0; all];
        labels.iter().zip(&self.weights).for_each(|(&k, weight)| shares[k] += weight / total);
        let parameters = Parameters { states: 1, weights: shares, ..bank.parameters.clone() };
        let (mixture, mut score) = (bank.with(parameters)?, 0.0);
        for (block, weights) in blocks.chunks_exact(dim).zip(self.weights.chunks(LANES)) {
            let scores = mixture.kernels[0].score_block(primitives::simd::level(), block);
            score += weights.iter().zip(scores.0).map(|(weight, score)| weight / total * f64::from(score)).sum::<f64>();
        }
        Ok((bank, score))
    }
}

/// A model in `space`, that of the frames. Each frame's state is given by `states`, or else found by clustering.
pub(crate) fn initialise(
    frames: Frames<'_>,
    space: &Space,
    shape: Shape,
    states: Option<&[usize]>,
    (init, seed): (Init, u64),
) -> Result<Bank, GmmError> {
    shape.check(frames.dim())?;
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let sample = Sample::draw(frames, space, (32 * shape.states * shape.components).max(4096), rng);
    if sample.frames.is_empty() {
        return Err(GmmError::Empty("frames with any weight"));
    }
    // Standardising drowns the one column that separates clusters among those that do not. Leaving the columns as
    // they are drowns those with small units. Only the likelihood can tell which is the case.
    let widest = space.unit.iter().copied().fold(0.0, f64::max);
    let mut metrics = vec![space.unit.iter().map(|unit| (unit / widest).max(1e-9) as f32).collect::<Vec<_>>()];
    if metrics[0].iter().any(|&scale| scale < 0.7) && (states.is_none() || shape.components > 1) {
        metrics.push(vec![1.0; frames.dim()]);
    }
    let mut best: Option<(Bank, f64)> = None;
    for metric in metrics {
        let rows: Vec<_> = (0..sample.frames.len()).collect();
        let states = match states {
            Some(states) => sample.frames.iter().map(|&frame| states[frame]).collect(),
            None => sample.cluster(&rows, &metric, shape.states, init, rng).1,
        };
        let (centres, labels) = sample.partition(shape, &states, &metric, init, rng);
        let (bank, score) = sample.estimate(shape, space, &centres, &labels)?;
        if best.as_ref().is_none_or(|(_, best)| score > best + 1e-3) {
            best = Some((bank, score));
        }
    }
    Ok(best.expect("there is always a metric").0)
}
