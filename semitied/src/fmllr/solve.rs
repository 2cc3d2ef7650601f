//! From a speaker's statistics to the transform.

use super::row::Row;
use super::{Directions, FmllrStats};
use crate::error::check_finite;
use crate::products::dot;
use crate::rows::solve;
use primitives::{Matrix, NonExhaustive, linalg};
use serde::{Deserialize, Serialize};

/// The prior's frames have this many times the variance of the model's components. Frames that one Gaussian
/// could have drawn fit as well after any rotation, and would not hold the transform.
const PRIOR_VARIANCE_RATIO: f64 = 2.0;
/// Speakers differ more in their offsets than in any other column, so those get only this share of the prior's frames.
const OFFSET_PRIOR_SHARE: f64 = 0.1;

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
        self.estimate_along(None, options)
    }

    /// The same, with the prior centred on the best transform along any `directions`, and not on the identity.
    pub fn estimate_along(&self, directions: Option<&Directions>, options: &FmllrOptions) -> Fmllr {
        solve_speaker(self.dim(), &self.values(), directions, options).unwrap_or_else(|| Fmllr {
            transform: Matrix::from_fn(self.dim, self.dim + 1, |i, j| f64::from(i == j)),
            log_det: 0.0,
            gain: 0.0,
            iterations: 0,
        })
    }
}

fn solve_speaker(dim: usize, values: &[f64], directions: Option<&Directions>, options: &FmllrOptions) -> Option<Fmllr> {
    if dim == 0 || values[0] <= 0.0 || options.max_iterations == 0 || check_finite(values).is_err() {
        return None;
    }
    let weight_of = |frames: f64| 1.0 - values[0] / (values[0] + frames.max(0.0));
    let (prior, offset_prior) = (weight_of(options.prior_frames), weight_of(OFFSET_PRIOR_SHARE * options.prior_frames));
    let rows = (0..dim).map(|i| Row::new(dim, values, i)).collect::<Vec<_>>();
    let identity = Matrix::identity(dim);
    let centre =
        directions.and_then(|directions| directions.best(&rows, values[0])).unwrap_or_else(|| identity.clone());
    let pulls = linalg::inverse(&centre)?.transposed();
    let variances: Vec<f64> = rows.iter().map(|row| PRIOR_VARIANCE_RATIO / row.precision).collect();
    let terms = rows.iter().enumerate().map(|(i, row)| row.term(prior, &variances, centre.row(i), pulls.row(i)));
    let solution = solve(&mut terms.collect::<Option<Vec<_>>>()?, &centre, options.max_iterations, options.tolerance)?;
    let log_det = linalg::log_abs_det(&solution.transform);
    let mut transform = Matrix::zeros(dim, dim + 1);
    let mut gain = log_det;
    for (i, (row, a)) in rows.iter().zip(solution.transform.iter_rows()).enumerate() {
        let b = (1.0 - offset_prior) * row.target + offset_prior * row.mean[i] - dot(a, &row.mean);
        gain += row.objective(a, b) - row.objective(identity.row(i), 0.0);
        transform.row_mut(i)[..dim].copy_from_slice(a);
        transform[(i, dim)] = b;
    }
    gain.is_finite().then_some(Fmllr { transform, log_det, gain, iterations: solution.sweeps })
}
