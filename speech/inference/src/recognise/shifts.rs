//! How far a speaker's sounds lie from the means of the Gaussians, as a smooth function of where those means are.
//!
//! Two minutes of speech reach a tenth of a model's Gaussians, with a few frames each. But Gaussians that lie close
//! together are off in much the same way. So the shifts are taken for a Gaussian process over the means, with the
//! covariance `strength · exp(−distance² / reach)`, and found by regression on that kernel at some *anchors* (the subset of
//! regressors). Each fit explains some of what those before it have left.

use primitives::linalg::{self, Factor, add_product_f32};
use primitives::simd::{self, SimdBase, dispatch, f32x16, level};
use primitives::{Matrix, MatrixView};
use std::ops::Range;

/// A Gaussian with less of a frame than this was not heard.
const HEARD: f32 = 0.3;
/// Kernels are computed for so many Gaussians at a time, to stay in the cache.
const BATCH: usize = 256;
/// Smaller exponents would change no sum, and their products would be subnormal numbers, which are slow.
const LEAST_EXPONENT: f32 = -25.0;
/// Added to the diagonal of the normal equations, since anchors may all but coincide.
const RIDGE: f64 = 0.02;

/// One Gaussian process. Its units are the Gaussians' own variances.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    /// The variance of the shifts that it explains.
    pub strength: f32,
    /// The variance of those that it leaves to later fits. However often a Gaussian is heard, it is uncertain by this much.
    pub rest: f32,
    /// A squared distance, for each dimension.
    pub reach: f32,
    /// At most so many Gaussians are anchors.
    pub anchors: usize,
}

/// A row for each of some Gaussians.
pub(super) struct Shifts<'a> {
    /// Its mean, in standard deviations.
    places: MatrixView<'a, f32>,
    /// Its frames.
    counts: Vec<f32>,
    /// Their sum, less its mean for each.
    sums: Matrix<f32>,
    shifts: Matrix<f32>,
}

fn rows_at(matrix: MatrixView<'_, f32>, rows: impl Iterator<Item = usize> + Clone) -> Matrix<f32> {
    let mut picked = Matrix::zeros(rows.clone().count(), matrix.cols());
    picked.iter_rows_mut().zip(rows).for_each(|(to, from)| to.copy_from_slice(matrix.row(from)));
    picked
}

fn squared_length(place: &[f32]) -> f32 {
    place.iter().map(|value| value * value).sum()
}

/// exp(−distance² / `reach`), with a row for each of `places` and a column for each of `anchors`.
fn closeness(places: MatrixView<'_, f32>, anchors: &Matrix<f32>, reach: f32) -> Matrix<f32> {
    let mut out = Matrix::zeros(places.rows(), anchors.rows());
    let halves: Vec<_> = anchors.iter_rows().map(|anchor| 0.5 * squared_length(anchor)).collect();
    for (row, place) in out.iter_rows_mut().zip(places.iter_rows()) {
        let own = 0.5 * squared_length(place);
        row.iter_mut().zip(&halves).for_each(|(cell, other)| *cell = -(own + other));
    }
    add_product_f32(out.as_mut_slice(), Factor::Plain(places), Factor::Transposed(anchors.view()));
    let (blocks, rest) = out.as_mut_slice().as_chunks_mut::<16>();
    dispatch!(level(), simd => for block in blocks {
        let exponents = f32x16::from_slice(simd, block) * (2.0 / reach);
        simd::exp(exponents.max(LEAST_EXPONENT)).store_slice(block);
    });
    rest.iter_mut().for_each(|cell| *cell = (*cell * (2.0 / reach)).max(LEAST_EXPONENT).exp());
    out
}

impl<'a> Shifts<'a> {
    /// No shifts yet, for Gaussians at `places` that have `counts` frames, which lie `sums` away from them in all.
    pub fn new(places: MatrixView<'a, f32>, counts: Vec<f32>, sums: Matrix<f32>) -> Self {
        Self { shifts: Matrix::zeros(sums.rows(), sums.cols()), places, counts, sums }
    }

    /// Adds to the shifts of some `gaussians` what the frames of all of them together suggest.
    pub fn fit(&mut self, gaussians: Range<usize>, kernel: Kernel) {
        let heard: Vec<_> = gaussians.clone().filter(|&gaussian| self.counts[gaussian] > HEARD).collect();
        let (count, dim) = (kernel.anchors.min(heard.len()), self.places.cols());
        if count == 0 {
            return;
        }
        let anchors = rows_at(self.places, (0..count).map(|anchor| heard[anchor * heard.len() / count]));
        let reach = kernel.reach * dim as f32;

        let (mut normal, mut right) = (Matrix::zeros(count, count), Matrix::zeros(count, dim));
        for batch in heard.chunks(BATCH) {
            let mut features = closeness(rows_at(self.places, batch.iter().copied()).view(), &anchors, reach);
            let mut targets = rows_at(self.sums.view(), batch.iter().copied());
            for ((features, targets), &gaussian) in features.iter_rows_mut().zip(targets.iter_rows_mut()).zip(batch) {
                let per_frame = self.counts[gaussian].recip();
                let weight = (per_frame + kernel.rest).sqrt().recip();
                features.iter_mut().for_each(|feature| *feature *= weight);
                let pairs = targets.iter_mut().zip(self.shifts.row(gaussian));
                pairs.for_each(|(sum, shift)| *sum = weight * (*sum * per_frame - shift));
            }
            let transposed = Factor::Transposed(features.view());
            add_product_f32(normal.as_mut_slice(), transposed, Factor::Plain(features.view()));
            add_product_f32(right.as_mut_slice(), transposed, Factor::Plain(targets.view()));
        }
        let prior = closeness(anchors.view(), &anchors, reach);
        let cell = |i, j| f64::from(normal[(i, j)] + prior[(i, j)] / kernel.strength) + RIDGE * f64::from(i == j);
        let Some(inverse) = linalg::spd_inverse(&Matrix::from_fn(count, count, cell)) else { return };
        let coefficients = linalg::product(&inverse, &right.map(f64::from)).map(|value| value as f32);

        for start in gaussians.clone().step_by(BATCH) {
            let batch = start..gaussians.end.min(start + BATCH);
            let features = closeness(self.places.slice_rows(batch.clone()), &anchors, reach);
            let shifts = &mut self.shifts.as_mut_slice()[batch.start * dim..batch.end * dim];
            add_product_f32(shifts, Factor::Plain(features.view()), Factor::Plain(coefficients.view()));
        }
    }

    /// The frames of some `gaussians`, and their sums together with those of `prior_frames` at each shifted mean. From
    /// those, MAP adaptation with that prior moves the shifted means toward the frames.
    pub fn with_prior(&self, gaussians: Range<usize>, prior_frames: f32) -> (&[f32], Matrix<f32>) {
        let mut sums = self.sums.view().slice_rows(gaussians.clone()).to_matrix();
        let shifts = self.shifts.view().slice_rows(gaussians.clone()).as_slice();
        sums.as_mut_slice().iter_mut().zip(shifts).for_each(|(sum, shift)| *sum += prior_frames * shift);
        (&self.counts[gaussians], sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::hash::fraction;

    /// With every heard Gaussian an anchor, the shifts are the textbook's posterior mean, K*(K + noise)⁻¹y.
    #[test]
    fn the_shifts_are_the_mean_of_a_gaussian_process() {
        let (total, dim) = (300, 3);
        let random =
            |seed: usize| Matrix::from_fn(total, dim, |i, d| 8.0 * fraction((seed + dim * i + d) as u64) as f32);
        let (places, sums) = (random(0), random(5_000));
        let counts: Vec<_> = (0..total).map(|i| if i % 15 == 0 { 1.0 + (i % 4) as f32 } else { 0.0 }).collect();
        let kernel = Kernel { strength: 0.1, rest: 0.05, reach: 1.0, anchors: 64 };
        let mut fitted = Shifts::new(places.view(), counts.clone(), sums.clone());
        fitted.fit(0..total, kernel);

        let heard: Vec<_> = (0..total).step_by(15).collect();
        let covariance = |a: usize, b: usize| {
            let distance: f32 = places.row(a).iter().zip(places.row(b)).map(|(a, b)| (a - b).powi(2)).sum();
            f64::from(kernel.strength * (-distance / dim as f32).exp())
        };
        let noise = |i: usize, j: usize| f64::from(i == j) * f64::from(counts[heard[i]].recip() + kernel.rest);
        let seen = Matrix::from_fn(20, 20, |i, j| covariance(heard[i], heard[j]) + noise(i, j));
        let offsets = Matrix::from_fn(20, dim, |i, d| f64::from(sums[(heard[i], d)] / counts[heard[i]]));
        let weights = linalg::product(&linalg::inverse(&seen).unwrap(), &offsets);
        let expected = linalg::product(&Matrix::from_fn(total, 20, |i, j| covariance(i, heard[j])), &weights);
        let pairs = fitted.shifts.as_slice().iter().zip(expected.as_slice());
        assert!(pairs.map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max) < 0.02);
        assert!(expected.as_slice().iter().any(|&shift| shift > 0.5));
    }
}
