//! Feature-space maximum-likelihood linear regression.

use crate::TransformError;
use crate::covariances::{packed, triangle};
use crate::error::{check_finite, check_shape};
use crate::products::{Run, add_scaled, dot};
use crate::rows::{RowTerm, quadratic_form, solve};
use gmm::DiagGmm;
use primitives::simd::{dispatch, level};
use primitives::{Matrix, linalg};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Frames whose products are summed in `f32`: few enough to stay in the first-level cache.
const RUN: usize = 128;
/// A posterior below this changes no `f32` sum.
const NEGLIGIBLE: f32 = 1e-7;
/// A dimension that the others predict to within this share of its mean square is collinear, to `f32` precision.
const COLLINEAR: f64 = 2e-6;

/// How [`FmllrStats::estimate`] works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FmllrOptions {
    /// The weight, in frames, of a prior at the identity. With it a speaker of little data gets a mild transform
    /// rather than a wild one or none. 0 is maximum likelihood. Default 200.
    pub prior_frames: f64,
    /// The most sweeps over the rows. Default 100.
    pub max_iterations: usize,
    /// Stop when a sweep gains fewer nats a frame. Default 0.0005.
    pub tolerance: f64,
}

impl Default for FmllrOptions {
    fn default() -> Self {
        Self { prior_frames: 200.0, max_iterations: 100, tolerance: 5e-4 }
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

/// Frames that wait for a whole run.
#[derive(Clone, Debug)]
struct Pending {
    len: usize,
    /// The frames with a 1 appended, a dimension to a row.
    columns: Matrix<f32>,
    /// For each frame Σₘ γₘ/σ²ₘ and Σₘ γₘμₘ/σ²ₘ.
    precisions: Run,
    pulls: Run,
}

impl Pending {
    fn new(dim: usize) -> Self {
        // Rows a power of two apart would all fall in the same few cache sets.
        let columns = Matrix::from_fn(dim + 1, RUN + 16, |_, _| 1.0);
        Self { len: 0, columns, precisions: Run::new(RUN, dim), pulls: Run::new(RUN, dim) }
    }

    /// Adds the waiting frames to sums laid out as [`FmllrStats::values`].
    #[inline(always)]
    fn add_to(&self, values: &mut [f64]) {
        let (size, level) = (self.columns.rows(), level());
        let (dim, column) = (size - 1, |j: usize| &self.columns.row(j.min(size - 1))[..self.len]);
        let (k, g) = values[1..].split_at_mut(size * dim);
        for (pair, sums) in k.chunks_mut(2 * dim.max(1)).enumerate() {
            self.pulls.add_weighted(level, [column(2 * pair), column(2 * pair + 1)], sums.split_at_mut(dim).into());
        }
        let (mut positions, mut products) = (triangle(0..size), [[0.0; RUN]; 2]);
        for sums in g.chunks_mut(2 * dim.max(1)) {
            for (products, (j, k)) in products.iter_mut().zip(&mut positions) {
                products.iter_mut().zip(column(j)).zip(column(k)).for_each(|((product, x), y)| *product = x * y);
            }
            self.precisions.add_weighted(
                level,
                [&products[0][..self.len], &products[1]],
                sums.split_at_mut(dim).into(),
            );
        }
    }
}

/// One speaker's statistics for the affine transform of frames that best fits them to diagonal Gaussians.
///
/// With ξ = (x, 1), posteriors γ, and wᵢ the rows of (A b), the objective is
///
/// > β ln|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢGᵢwᵢᵀ), where β = Σγ, kᵢ = Σ (γ μᵢ/σ²ᵢ) ξ and Gᵢ = Σ (γ/σ²ᵢ) ξξᵀ
///
/// (Gales 1998). The offsets b are eliminated in closed form, and A is found row by row. Products are taken in
/// `f32`, so frames whose mean is over a hundred times their spread should be centred first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct FmllrStats {
    dim: usize,
    values: Vec<f64>,
    pending: Pending,
    posteriors: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    dim: usize,
    values: Vec<f64>,
}

impl From<FmllrStats> for Stored {
    fn from(stats: FmllrStats) -> Self {
        Self { dim: stats.dim, values: stats.values().into_owned() }
    }
}

impl TryFrom<Stored> for FmllrStats {
    type Error = TransformError;

    fn try_from(Stored { dim, values }: Stored) -> Result<Self, TransformError> {
        check_shape("the number of sums", Self::len_for(dim), values.len())?;
        check_finite(&values).map(|()| Self { values, ..Self::new(dim) })
    }
}

impl FmllrStats {
    /// Empty statistics for frames of `dim` values.
    pub fn new(dim: usize) -> Self {
        Self { dim, values: vec![0.0; Self::len_for(dim)], pending: Pending::new(dim), posteriors: Vec::new() }
    }

    fn len_for(dim: usize) -> usize {
        (dim.saturating_add(1).saturating_mul(dim.saturating_add(4)) / 2).saturating_mul(dim).saturating_add(1)
    }

    /// Values in a frame.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// β, the weight of the frames.
    pub fn count(&self) -> f64 {
        self.values[0]
    }

    /// Forgets all frames and keeps the memory, for the next speaker.
    pub fn clear(&mut self) {
        self.values.fill(0.0);
        self.pending.len = 0;
    }

    /// β; then each element of k; then each element of G's lower triangle by rows. An element is D sums, one for each i.
    /// It is a copy while some frames are still buffered.
    pub fn values(&self) -> Cow<'_, [f64]> {
        let mut values = Cow::Borrowed(&self.values[..]);
        if self.pending.len > 0 {
            let values = values.to_mut();
            dispatch!(level(), _ => self.pending.add_to(values));
        }
        values
    }

    /// As [`values`](Self::values), for reductions.
    pub fn values_mut(&mut self) -> &mut [f64] {
        if self.pending.len > 0 {
            dispatch!(level(), _ => self.pending.add_to(&mut self.values));
            self.pending.len = 0;
        }
        &mut self.values
    }

    /// Adds the frames that `other` has seen.
    ///
    /// # Panics
    /// If the dimensions differ.
    pub fn merge(&mut self, other: &Self) {
        assert_eq!(self.dim, other.dim);
        add_scaled(&mut self.values, &other.values(), 1.0);
    }

    /// Adds a frame that `gmm` should explain. A weight that is not positive adds nothing.
    ///
    /// # Panics
    /// If the dimensions differ.
    pub fn add(&mut self, gmm: &DiagGmm, frame: &[f32], weight: f32) {
        self.add_from(gmm, gmm, frame, frame, weight);
    }

    /// As [`add`](Self::add), with the components' posteriors taken from another model or another form of the
    /// frame: a speaker-independent model, or the frame under the speaker's previous transform.
    ///
    /// # Panics
    /// If the dimensions or the numbers of components differ.
    pub fn add_from(
        &mut self,
        posteriors_of: &DiagGmm,
        gmm: &DiagGmm,
        posterior_frame: &[f32],
        frame: &[f32],
        weight: f32,
    ) {
        if weight > 0.0 {
            let mut posteriors = std::mem::take(&mut self.posteriors);
            posteriors.resize(posteriors_of.len(), 1.0);
            match &mut posteriors[..] {
                [only] => *only = 1.0,
                all => _ = posteriors_of.posteriors(posterior_frame, all),
            }
            self.add_posteriors(gmm, &posteriors, frame, weight);
            self.posteriors = posteriors;
        }
    }

    /// As [`add`](Self::add), with given posteriors of the components.
    ///
    /// # Panics
    /// If the dimensions or the numbers of components differ.
    pub fn add_posteriors(&mut self, gmm: &DiagGmm, posteriors: &[f32], frame: &[f32], weight: f32) {
        assert_eq!((gmm.dim(), frame.len(), posteriors.len()), (self.dim, self.dim, gmm.len()));
        if weight.is_nan() || weight <= 0.0 {
            return;
        }
        let Pending { len, columns, precisions, pulls } = &mut self.pending;
        let (precision, pull) = (precisions.frame_mut(*len), pulls.frame_mut(*len));
        precision.fill(0.0);
        pull.fill(0.0);
        let (means, variances) = (gmm.means(), gmm.variances());
        dispatch!(level(), _ => {
            for (m, &posterior) in posteriors.iter().enumerate().filter(|(_, posterior)| **posterior > NEGLIGIBLE) {
                self.values[0] += f64::from(weight * posterior);
                add_component(precision, pull, weight * posterior, means.row(m), variances.row(m));
            }
        });
        columns.iter_rows_mut().zip(frame).for_each(|(column, &x)| column[*len] = x);
        *len += 1;
        if *len == RUN {
            self.values_mut();
        }
    }

    /// The best transform. It never fails: statistics that are empty, not finite, or singular without a prior
    /// give the identity.
    pub fn estimate(&self, options: &FmllrOptions) -> Fmllr {
        solve_speaker(self.dim, &self.values(), options).unwrap_or_else(|| Fmllr {
            transform: Matrix::from_fn(self.dim, self.dim + 1, |i, j| f64::from(i == j)),
            log_det: 0.0,
            gain: 0.0,
            iterations: 0,
        })
    }
}

#[inline(always)]
fn add_component(precision: &mut [f32], pull: &mut [f32], weight: f32, mean: &[f32], variance: &[f32]) {
    for (((precision, pull), mean), variance) in precision.iter_mut().zip(pull).zip(mean).zip(variance) {
        let share = weight / variance;
        *precision += share;
        *pull += share * mean;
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
        let sums: Vec<f64> = values[1 + i..].iter().step_by(dim).map(|sum| sum / values[0]).collect();
        let (k, g) = sums.split_at(dim + 1);
        let precision = g[packed(dim, dim)];
        let mean: Vec<f64> = (0..dim).map(|j| g[packed(dim, j)] / precision).collect();
        Self {
            precision,
            target: k[dim] / precision,
            linear: (0..dim).map(|j| k[j] - k[dim] * mean[j]).collect(),
            scatter: Matrix::from_fn(dim, dim, |j, l| g[packed(j, l)] - precision * mean[j] * mean[l]),
            mean,
        }
    }

    fn objective(&self, a: &[f64], b: f64) -> f64 {
        let miss = dot(a, &self.mean) + b - self.target;
        dot(a, &self.linear) - 0.5 * (quadratic_form(&self.scatter, a) + self.precision * miss * miss)
    }

    /// Mixes in, with weight `prior`, imagined frames for which the identity is best. They are uncorrelated, and
    /// have the speaker's mean and variance, but at least twice the variance of the model's components: frames
    /// that one Gaussian could have drawn fit as well after any rotation, and would not hold the transform.
    fn term(&self, i: usize, prior: f64, least_variances: &[f64], start: &[f64]) -> Option<RowTerm> {
        let mut g = self.scatter.map(|value| (1.0 - prior) * value);
        let mut linear: Vec<f64> = self.linear.iter().map(|value| (1.0 - prior) * value).collect();
        let imagined = |j: usize| self.scatter[(j, j)].max(self.precision * least_variances[j]);
        (0..start.len()).for_each(|j| g[(j, j)] += prior * imagined(j));
        linear[i] += prior * (imagined(i) - 1.0);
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
    let (rows, identity) = ((0..dim).map(|i| Row::new(dim, values, i)).collect::<Vec<_>>(), Matrix::identity(dim));
    let least_variances: Vec<f64> = rows.iter().map(|row| 2.0 / row.precision).collect();
    let terms = rows.iter().enumerate().map(|(i, row)| row.term(i, prior, &least_variances, identity.row(i)));
    let solution =
        solve(&mut terms.collect::<Option<Vec<_>>>()?, &identity, options.max_iterations, options.tolerance)?;
    let log_det = linalg::log_abs_det(&solution.transform);
    let (mut transform, mut gain) = (Matrix::zeros(dim, dim + 1), log_det);
    for (i, (row, a)) in rows.iter().zip(solution.transform.iter_rows()).enumerate() {
        let b = (1.0 - prior) * row.target + prior * row.mean[i] - dot(a, &row.mean);
        gain += row.objective(a, b) - row.objective(identity.row(i), 0.0);
        transform.row_mut(i)[..dim].copy_from_slice(a);
        transform[(i, dim)] = b;
    }
    gain.is_finite().then_some(Fmllr { transform, log_det, gain, iterations: solution.sweeps })
}
