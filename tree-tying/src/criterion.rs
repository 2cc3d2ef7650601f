//! The likelihood of a set of frames under one Gaussian, from their moments alone.

use crate::error::check_shape;
use crate::{ContextStats, Moments, TreeError};
use primitives::simd::{Simd, SimdBase, SimdFloat, dispatch, fearless::f64x4, level};
use primitives::{Matrix, linalg, packed};
use std::f64::consts::TAU;

/// The default floor, as a share of each dimension's variance over all the data.
const RELATIVE_FLOOR: f64 = 0.01;
/// Below this share of the squared mean, a variance is the rounding error of the sums.
const RESOLUTION: f64 = 1e-13;

/// The objective that trees and questions maximise.
///
/// Frames of total weight n and sample covariance S have, under a Gaussian with their own mean and covariance Σ,
///
/// > L = −½ n (D ln 2π + ln|Σ| + tr Σ⁻¹S).
///
/// With Σ = S the trace is D, which gives the closed form of Young, Odell and Woodland (1994). Here Σ is the most
/// likely covariance that is no smaller than the diagonal matrix F of floors, so the true trace is kept. If r are
/// the eigenvalues of F^−½ S F^−½ (with diagonal statistics, the variances over their floors),
///
/// > L = −½ n (D ln 2π + ln|F| + ln ∏ max(r, 1) + Σ min(r, 1)).
///
/// Since L is a maximum over one fixed family of Gaussians, no split loses and no merge gains.
#[derive(Clone, Debug)]
pub struct Criterion {
    per_floor: Vec<f64>,
    /// D ln 2π + ln|F|.
    constant: f64,
}

impl Criterion {
    /// Takes a positive variance floor for each dimension.
    pub fn new(variance_floor: &[f64]) -> Result<Self, TreeError> {
        if variance_floor.is_empty() || !variance_floor.iter().all(|floor| floor.is_normal() && *floor > 0.0) {
            return Err(TreeError::Option { name: "variance_floor", rule: "positive and finite" });
        }
        Ok(Self {
            per_floor: variance_floor.iter().map(|floor| floor.recip()).collect(),
            constant: variance_floor.iter().map(|floor| TAU.ln() + floor.ln()).sum(),
        })
    }

    /// As [`new`](Self::new), but one floor serves every dimension, and none means floors relative to the data.
    pub(crate) fn for_stats(stats: &ContextStats, variance_floor: &[f64]) -> Result<Self, TreeError> {
        match *variance_floor {
            [] => {
                let total = stats.total();
                let floors = total.variance().into_iter().zip(total.mean()).map(|(variance, mean)| {
                    let floor = (RELATIVE_FLOOR * variance).max(RESOLUTION * mean * mean);
                    if floor.is_normal() { floor } else { 1.0 }
                });
                Self::new(&floors.collect::<Vec<_>>())
            }
            [floor] => Self::new(&vec![floor; stats.dim()]),
            _ => {
                check_shape("the number of variance floors", stats.dim(), variance_floor.len())?;
                Self::new(variance_floor)
            }
        }
    }

    /// L for diagonal or full moments; 0 if they are empty.
    pub fn log_likelihood(&self, moments: &Moments) -> Result<f64, TreeError> {
        check_shape("the number of variance floors", moments.dim(), self.per_floor.len())?;
        Ok(self.of(moments.values()))
    }

    /// L for sums laid out as [`Moments::values`].
    pub(crate) fn of(&self, sums: &[f64]) -> f64 {
        dispatch!(level(), simd => self.of_with(simd, sums))
    }

    #[inline(always)]
    pub(crate) fn of_with<S: Simd>(&self, simd: S, sums: &[f64]) -> f64 {
        let count = sums[0];
        let dim = self.per_floor.len();
        if count < f64::MIN_POSITIVE {
            return 0.0;
        }
        let (first, second) = sums[1..].split_at(dim);
        let cost = if second.len() == dim {
            self.diagonal_cost(simd, count.recip(), first, second)
        } else {
            self.full_cost(count.recip(), first, second)
        };
        -0.5 * count * (self.constant + cost)
    }

    #[inline(always)]
    fn ratio(&self, per_count: f64, first: &[f64], second: &[f64], d: usize) -> f64 {
        let mean = first[d] * per_count;
        (second[d] * per_count - mean * mean) * self.per_floor[d]
    }

    /// ln ∏ max(r, 1) + Σ min(r, 1), with a single logarithm.
    #[inline(always)]
    fn diagonal_cost<S: Simd>(&self, simd: S, per_count: f64, first: &[f64], second: &[f64]) -> f64 {
        let mut product = f64x4::splat(simd, 1.0);
        let mut trace = f64x4::splat(simd, 0.0);
        let fours = first.as_chunks().0.iter().zip(second.as_chunks().0).zip(self.per_floor.as_chunks().0);
        for ((first, second), per_floor) in fours {
            let mean = f64x4::load_array_ref(simd, first) * per_count;
            let variance = f64x4::load_array_ref(simd, second).mul_sub(per_count, mean * mean);
            let ratio = variance * f64x4::load_array_ref(simd, per_floor);
            product *= ratio.max(1.0);
            trace += ratio.min(1.0).max(0.0);
        }
        let mut product = product.reduce_product();
        let mut trace = trace.reduce_sum();
        for d in first.len() / 4 * 4..first.len() {
            let ratio = self.ratio(per_count, first, second, d);
            product *= ratio.max(1.0);
            trace += ratio.clamp(0.0, 1.0);
        }
        if product.is_finite() {
            product.ln() + trace
        } else {
            (0..first.len()).map(|d| cost_of_ratio(self.ratio(per_count, first, second, d))).sum()
        }
    }

    fn full_cost(&self, per_count: f64, first: &[f64], second: &[f64]) -> f64 {
        let dim = first.len();
        let scale: Vec<f64> = self.per_floor.iter().map(|per_floor| per_floor.sqrt()).collect();
        let ratios = Matrix::from_fn(dim, dim, |row, col| {
            let i = row.max(col);
            let j = row.min(col);
            (second[packed(i, j)] - first[i] * first[j] * per_count) * per_count * scale[i] * scale[j]
        });
        // If R − I is positive definite nothing is floored, and two factorisations are far cheaper than eigenvalues.
        let excess = Matrix::from_fn(dim, dim, |i, j| ratios[(i, j)] - f64::from(i == j));
        match linalg::cholesky(&excess).and_then(|_| linalg::cholesky(&ratios)) {
            Some(factor) => (0..dim).map(|d| 2.0 * factor[(d, d)].ln() + 1.0).sum(),
            None => linalg::symmetric_eigen(&ratios)
                .map_or(f64::NAN, |(values, _)| values.into_iter().map(cost_of_ratio).sum()),
        }
    }
}

fn cost_of_ratio(ratio: f64) -> f64 {
    ratio.max(1.0).ln() + ratio.clamp(0.0, 1.0)
}
