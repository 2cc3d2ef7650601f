//! From a speaker's statistics to the transform.

use super::FmllrStats;
use crate::covariances::unpack;
use crate::error::check_finite;
use crate::products::{add_scaled, dot};
use crate::rows::{RowTerm, quadratic_form, solve};
use primitives::{Matrix, NonExhaustive, linalg, packed};
use serde::{Deserialize, Serialize};

/// A dimension that the others predict to within this share of its mean square is collinear, to `f32` precision.
const COLLINEAR: f64 = 2e-6;
/// The prior's frames have at least this many times the variance of the model's components. Frames that one Gaussian
/// could have drawn fit as well after any rotation, and would not hold the transform.
const PRIOR_VARIANCE_RATIO: f64 = 2.0;

/// How [`FmllrStats::estimate`] works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FmllrOptions {
    /// The weight, in frames, of a prior at the identity. With it a speaker of little data gets a mild transform
    /// rather than a wild one or none. 0 is maximum likelihood. Default 1000, which is best on unseen speech at
    /// 100 frames a second; independent frames want less.
    pub prior_frames: f64,
    /// The most sweeps over the rows. Default 100.
    pub max_iterations: usize,
    /// Stop when a sweep gains fewer nats a frame. Default 0.0005.
    pub tolerance: f64,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for FmllrOptions {
    fn default() -> Self {
        Self { prior_frames: 1000.0, max_iterations: 100, tolerance: 5e-4, non_exhaustive: NonExhaustive::default() }
    }
}

/// A speaker's transform, y = Ax + b.
#[derive(Clone, Debug, PartialEq)]
pub struct Fmllr {
    /// D rows and D + 1 columns: A, then b.
    pub transform: Matrix<f64>,
    /// ln|det A|, which belongs in the log-likelihood of every frame.
    pub log_det: f64,
    /// Nats a frame gained over the identity, on the data alone.
    pub gain: f64,
    /// Sweeps made; 0 if the statistics were unusable and the transform is the identity.
    pub iterations: usize,
}

impl FmllrStats {
    /// The best transform. It never fails: statistics that are empty, not finite, or singular without a prior
    /// give the identity.
    pub fn estimate(&self, options: &FmllrOptions) -> Fmllr {
        solve_speaker(self.dim(), &self.values(), options).unwrap_or_else(|| Fmllr {
            transform: Matrix::from_fn(self.dim, self.dim + 1, |i, j| f64::from(i == j)),
            log_det: 0.0,
            gain: 0.0,
            iterations: 0,
        })
    }
}

/// Row i's share of the objective a frame, about the weighted mean of x. With y = a·x + b and e = a·mean + b, it is
/// `a·linear − ½ a scatter aᵀ − ½ precision (e − target)²` and a constant.
struct Row {
    precision: f64,
    mean: Vec<f64>,
    target: f64,
    linear: Vec<f64>,
    scatter: Matrix<f64>,
}

impl Row {
    fn new(dim: usize, values: &[f64], i: usize) -> Self {
        let per_frame = values[0].recip();
        let sums: Vec<f64> = values[1..].chunks_exact(dim).map(|element| element[i] * per_frame).collect();
        let (residual, g) = sums.split_at(dim + 1);
        let k = |j: usize| residual[j] + g[packed(i, j)];
        let precision = g[packed(dim, dim)];
        let mean: Vec<f64> = (0..dim).map(|j| g[packed(dim, j)] / precision).collect();
        let mut scatter = unpack(dim, g);
        for (row, mean_j) in scatter.iter_rows_mut().zip(&mean) {
            add_scaled(row, &mean, -precision * mean_j);
        }
        let linear = (0..dim).map(|j| k(j) - k(dim) * mean[j]).collect();
        Self { precision, target: k(dim) / precision, linear, scatter, mean }
    }

    fn objective(&self, a: &[f64], b: f64) -> f64 {
        let offset_error = dot(a, &self.mean) + b - self.target;
        dot(a, &self.linear) - 0.5 * (quadratic_form(&self.scatter, a) + self.precision * offset_error * offset_error)
    }

    /// Mixes in, with weight `prior`, imagined frames for which the identity is best. They are uncorrelated, and
    /// have the speaker's mean and variance, but at least `least_variances`.
    fn term(&self, i: usize, prior: f64, least_variances: &[f64], start: &[f64]) -> Option<RowTerm> {
        let mut g = self.scatter.map(|value| (1.0 - prior) * value);
        let mut linear: Vec<f64> = self.linear.iter().map(|value| (1.0 - prior) * value).collect();
        let prior_scatter = |j: usize| self.scatter[(j, j)].max(self.precision * least_variances[j]);
        for j in 0..start.len() {
            g[(j, j)] += prior * prior_scatter(j);
        }
        linear[i] += prior * (prior_scatter(i) - 1.0);
        let term = RowTerm::new(&g, Some(&linear), start)?;
        let mean_square = |j: usize| g[(j, j)] + (1.0 - prior) * self.precision * self.mean[j] * self.mean[j];
        (0..start.len()).all(|j| term.inverse_diagonal(j) * mean_square(j) * COLLINEAR < 1.0).then_some(term)
    }
}

fn solve_speaker(dim: usize, values: &[f64], options: &FmllrOptions) -> Option<Fmllr> {
    if dim == 0 || values[0] <= 0.0 || options.max_iterations == 0 || check_finite(values).is_err() {
        return None;
    }
    let prior = 1.0 - values[0] / (values[0] + options.prior_frames.max(0.0));
    let rows = (0..dim).map(|i| Row::new(dim, values, i)).collect::<Vec<_>>();
    let identity = Matrix::identity(dim);
    let least_variances: Vec<f64> = rows.iter().map(|row| PRIOR_VARIANCE_RATIO / row.precision).collect();
    let terms = rows.iter().enumerate().map(|(i, row)| row.term(i, prior, &least_variances, identity.row(i)));
    let solution =
        solve(&mut terms.collect::<Option<Vec<_>>>()?, &identity, options.max_iterations, options.tolerance)?;
    let log_det = linalg::log_abs_det(&solution.transform);
    let mut transform = Matrix::zeros(dim, dim + 1);
    let mut gain = log_det;
    for (i, (row, a)) in rows.iter().zip(solution.transform.iter_rows()).enumerate() {
        let b = (1.0 - prior) * row.target + prior * row.mean[i] - dot(a, &row.mean);
        gain += row.objective(a, b) - row.objective(identity.row(i), 0.0);
        transform.row_mut(i)[..dim].copy_from_slice(a);
        transform[(i, dim)] = b;
    }
    gain.is_finite().then_some(Fmllr { transform, log_det, gain, iterations: solution.sweeps })
}
