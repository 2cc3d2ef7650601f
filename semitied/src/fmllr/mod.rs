//! Feature-space maximum-likelihood linear regression: the statistics.

mod directions;
mod row;
mod solve;

pub use directions::Directions;
pub use solve::{Fmllr, FmllrOptions};

use crate::TransformError;
use crate::covariances::triangle;
use crate::error::{check_finite, check_shape};
use crate::products::{Run, add_scaled};
use gmm::DiagGmm;
use primitives::simd::{dispatch, level};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Frames whose products are summed in `f32`: few enough to stay in the first-level cache.
const RUN: usize = 128;
/// A posterior below this changes no `f32` sum.
const MIN_POSTERIOR: f32 = 1e-7;
/// The length of a row of buffered values. Rows a power of two apart would all fall in the same few cache sets.
const STRIDE: usize = RUN + 16;

/// Frames that wait for a whole run.
#[derive(Clone, Debug)]
struct Pending {
    len: usize,
    /// ξ, a dimension to a row.
    columns: Vec<[f32; STRIDE]>,
    /// For each frame Σₘ γₘ(μₘ − x)/σ²ₘ and Σₘ γₘ/σ²ₘ.
    residuals: Run,
    precisions: Run,
}

impl Pending {
    fn new(dim: usize) -> Self {
        let run = Run::new(RUN, dim);
        Self { len: 0, columns: vec![[1.0; STRIDE]; dim + 1], residuals: run.clone(), precisions: run }
    }

    /// Adds Σ factors · ξⱼξₖ to `sums`, for each (j, k) of `positions`.
    fn add_products(&self, factors: &Run, sums: &mut [f64], mut positions: impl Iterator<Item = (usize, usize)>) {
        let dim = self.columns.len() - 1;
        let level = level();
        let mut products = [[0.0; RUN]; 2];
        for sums in sums.chunks_mut(2 * dim.max(1)) {
            dispatch!(level, _ => for (products, (j, k)) in products.iter_mut().zip(&mut positions) {
                let pairs = self.columns[j].iter().zip(&self.columns[k]);
                products.iter_mut().zip(pairs).for_each(|(product, (x, y))| *product = x * y);
            });
            factors.add_weighted(level, [&products[0][..self.len], &products[1]], sums.split_at_mut(dim).into());
        }
    }

    /// Adds the waiting frames to sums laid out as [`FmllrStats::values`].
    fn add_to(&self, values: &mut [f64]) {
        let dim = self.columns.len() - 1;
        let (r, g) = values[1..].split_at_mut((dim + 1) * dim);
        self.add_products(&self.residuals, r, (0..=dim).map(|j| (j, dim)));
        self.add_products(&self.precisions, g, triangle(0..dim + 1));
    }
}

/// One speaker's statistics for the affine transform of frames that best fits them to diagonal Gaussians.
///
/// With ξ = (x, 1), posteriors γ, and wᵢ the rows of (A b), the objective is
///
/// > β ln|det A| + Σᵢ (wᵢ·kᵢ − ½ wᵢGᵢwᵢᵀ), where β = Σγ, kᵢ = Σ (γ μᵢ/σ²ᵢ) ξ and Gᵢ = Σ (γ/σ²ᵢ) ξξᵀ
///
/// (Gales 1998). In place of kᵢ the sums hold the gradient at the identity, rᵢ = Σ γ (μᵢ − xᵢ)/σ²ᵢ ξ, so that kᵢ is
/// rᵢ plus row i of Gᵢ. The offsets b are eliminated in closed form, and A is found row by row. Products are taken
/// in `f32`, so frames whose mean is over a hundred times their spread should be centred first.
///
/// A frame costs D³/2 multiplications. Neighbouring frames of speech are so alike that a long recording gives nearly
/// the same transform from every second or fourth frame, each with that much weight.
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

    /// β; then each element of r; then each element of G's lower triangle by rows. An element is D sums, one for each
    /// i. It is a copy while some frames are still buffered.
    pub fn values(&self) -> Cow<'_, [f64]> {
        let mut values = Cow::Borrowed(&self.values[..]);
        if self.pending.len > 0 {
            self.pending.add_to(values.to_mut());
        }
        values
    }

    /// As [`values`](Self::values), for reductions.
    pub fn values_mut(&mut self) -> &mut [f64] {
        if self.pending.len > 0 {
            self.pending.add_to(&mut self.values);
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
        let Pending { len, columns, residuals, precisions } = &mut self.pending;
        let residual = residuals.frame_mut(*len);
        let precision = precisions.frame_mut(*len);
        residual.fill(0.0);
        precision.fill(0.0);
        let means = gmm.means();
        let variances = gmm.variances();
        dispatch!(level(), _ => {
            for (m, &posterior) in posteriors.iter().enumerate().filter(|(_, posterior)| **posterior > MIN_POSTERIOR) {
                self.values[0] += f64::from(weight * posterior);
                add_component(precision, residual, weight * posterior, frame, means.row(m), variances.row(m));
            }
        });
        columns.iter_mut().zip(frame).for_each(|(column, &x)| column[*len] = x);
        *len += 1;
        if *len == RUN {
            self.values_mut();
        }
    }
}

#[inline(always)]
fn add_component(precision: &mut [f32], residual: &mut [f32], weight: f32, x: &[f32], mean: &[f32], variance: &[f32]) {
    let terms = x.iter().zip(mean).zip(variance);
    for ((precision, residual), ((x, mean), variance)) in precision.iter_mut().zip(residual).zip(terms) {
        let share = weight / variance;
        *precision += share;
        *residual += share * (mean - x);
    }
}
