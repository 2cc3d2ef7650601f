//! How far a speaker's sounds lie from the means of the Gaussians, as a smooth function of where those means are.
//!
//! Two minutes of speech reach a tenth of a model's Gaussians, with a few frames each. But Gaussians that lie close
//! together are off in much the same way. So the shifts are taken for a Gaussian process over the means, with the
//! covariance `strength · exp(−distance² / reach)`, and found by regression on that kernel at some *anchors* (the subset of
//! regressors). Each fit explains some of what those before it have left.
//!
//! Several sets of frames are fitted at once, each to shifts of its own. They share the anchors, and so the kernels.

use primitives::linalg::{self, Factor, add_product_f32};
use primitives::simd::{self, SimdBase, dispatch, f32x16, level};
use primitives::{Matrix, MatrixView};
use rayon::prelude::*;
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

/// The means of some Gaussians, in standard deviations. After each come half its squared length and a one, so that one
/// matrix product gives distances.
pub(super) struct Places(Matrix<f32>);

impl Places {
    pub fn new(means: MatrixView<'_, f32>) -> Self {
        let mut places = Matrix::zeros(means.rows(), means.cols() + 2);
        for (place, mean) in places.iter_rows_mut().zip(means.iter_rows()) {
            let (first, last) = place.split_at_mut(mean.len());
            first.copy_from_slice(mean);
            last.copy_from_slice(&[0.5 * mean.iter().map(|value| value * value).sum::<f32>(), 1.0]);
        }
        Self(places)
    }

    pub fn len(&self) -> usize {
        self.0.rows()
    }

    pub fn dim(&self) -> usize {
        self.0.cols() - 2
    }

    fn pick(&self, gaussians: &[usize]) -> Self {
        let mut picked = Matrix::zeros(gaussians.len(), self.0.cols());
        picked.iter_rows_mut().zip(gaussians).for_each(|(to, &from)| to.copy_from_slice(self.0.row(from)));
        Self(picked)
    }
}

/// A column for each anchor, whose product with a place is −distance² / reach.
struct Anchors(Matrix<f32>);

impl Anchors {
    fn new(places: &Places, reach: f32) -> Self {
        let dim = places.dim();
        let scale = 2.0 / (reach * dim as f32);
        Self(Matrix::from_fn(dim + 2, places.len(), |row, anchor| match places.0.row(anchor) {
            place if row < dim => scale * place[row],
            place if row == dim => -scale * place[dim + 1],
            place => -scale * place[dim],
        }))
    }

    /// exp(−distance² / reach), with a row for each of `places` and a column for each anchor.
    fn closeness(&self, places: MatrixView<'_, f32>) -> Matrix<f32> {
        let mut out = Matrix::zeros(places.rows(), self.0.cols());
        add_product_f32(out.as_mut_slice(), Factor::Plain(places), Factor::Plain(self.0.view()));
        let (blocks, rest) = out.as_mut_slice().as_chunks_mut::<16>();
        dispatch!(level(), simd => for block in blocks {
            simd::exp(f32x16::from_slice(simd, block).max(LEAST_EXPONENT)).store_slice(block);
        });
        rest.iter_mut().for_each(|cell| *cell = cell.max(LEAST_EXPONENT).exp());
        out
    }
}

/// What one set of frames says, with a row for each Gaussian.
pub(super) struct Evidence {
    /// Its frames.
    pub counts: Vec<f32>,
    /// Their sum, less its mean for each.
    pub sums: Matrix<f32>,
}

impl Evidence {
    /// No frames yet, for the Gaussians at some `places`.
    pub fn none(places: &Places) -> Self {
        Self { counts: vec![0.0; places.len()], sums: Matrix::zeros(places.len(), places.dim()) }
    }

    /// Gives a `gaussian` of some `mean` its `share` of a `frame`.
    pub fn add(&mut self, gaussian: usize, mean: &[f32], frame: &[f32], share: f32) {
        self.counts[gaussian] += share;
        for (sum, (value, mean)) in self.sums.row_mut(gaussian).iter_mut().zip(frame.iter().zip(mean)) {
            *sum += share * (value - mean);
        }
    }
}

/// The shifts of all the Gaussians, for each of some sets of frames.
pub(super) struct Shifts<'a> {
    places: &'a Places,
    sets: Vec<Evidence>,
    /// A row for each Gaussian, with the sets side by side.
    shifts: Matrix<f32>,
}

impl<'a> Shifts<'a> {
    /// No shifts yet.
    pub fn new(places: &'a Places, sets: Vec<Evidence>) -> Self {
        Self { shifts: Matrix::zeros(places.len(), sets.len() * places.dim()), places, sets }
    }

    fn shift(&self, set: usize, gaussian: usize) -> &[f32] {
        &self.shifts.row(gaussian)[set * self.places.dim()..][..self.places.dim()]
    }

    /// Adds to the shifts of some `gaussians` what the frames of all of them together suggest.
    pub fn fit(&mut self, gaussians: Range<usize>, kernel: Kernel) {
        let is_heard = |&gaussian: &usize| self.sets.iter().any(|set| set.counts[gaussian] > HEARD);
        let heard: Vec<_> = gaussians.clone().filter(is_heard).collect();
        let count = kernel.anchors.min(heard.len());
        if count == 0 {
            return;
        }
        let chosen: Vec<_> = (0..count).map(|anchor| heard[anchor * heard.len() / count]).collect();
        let chosen = self.places.pick(&chosen);
        let anchors = Anchors::new(&chosen, kernel.reach);
        let prior = anchors.closeness(chosen.0.view());
        let with_features = |batch| (batch, anchors.closeness(self.places.pick(batch).0.view()));
        let batches: Vec<_> = heard.par_chunks(BATCH).map(with_features).collect();
        let solve = |set| self.coefficients(set, &batches, &prior, kernel);
        let by_set: Vec<_> = (0..self.sets.len()).into_par_iter().map(solve).collect();
        let side_by_side = (0..count).flat_map(|anchor| by_set.iter().flat_map(move |own| own.row(anchor)));
        let width = self.shifts.cols();
        let coefficients = Matrix::new(count, width, side_by_side.copied().collect()).expect("a row for each anchor");

        let places = self.places.0.view().slice_rows(gaussians.clone());
        let shifts = &mut self.shifts.as_mut_slice()[gaussians.start * width..gaussians.end * width];
        shifts.par_chunks_mut(BATCH * width).enumerate().for_each(|(batch, shifts)| {
            let features = anchors.closeness(places.slice_rows(batch * BATCH..batch * BATCH + shifts.len() / width));
            add_product_f32(shifts, Factor::Plain(features.view()), Factor::Plain(coefficients.view()));
        });
    }

    /// What each anchor adds to the shifts of one set. `batches` are Gaussians with their closeness to the anchors, and
    /// `prior` is that of the anchors to each other.
    fn coefficients(
        &self,
        set: usize,
        batches: &[(&[usize], Matrix<f32>)],
        prior: &Matrix<f32>,
        kernel: Kernel,
    ) -> Matrix<f32> {
        let Evidence { counts, sums } = &self.sets[set];
        let (count, dim) = (prior.rows(), sums.cols());
        let mut normal = prior.map(|cell| cell / kernel.strength);
        let mut right = Matrix::zeros(count, dim);
        for (gaussians, closeness) in batches {
            let mut features = Vec::with_capacity(gaussians.len() * count);
            let mut targets = Vec::with_capacity(gaussians.len() * dim);
            for (&gaussian, closeness) in gaussians.iter().zip(closeness.iter_rows()) {
                if counts[gaussian] > HEARD {
                    let per_frame = counts[gaussian].recip();
                    let weight = (per_frame + kernel.rest).sqrt().recip();
                    features.extend(closeness.iter().map(|feature| weight * feature));
                    let pairs = sums.row(gaussian).iter().zip(self.shift(set, gaussian));
                    targets.extend(pairs.map(|(sum, shift)| weight * (sum * per_frame - shift)));
                }
            }
            let rows = targets.len() / dim;
            let features = MatrixView::new(rows, count, &features).expect("whole rows");
            let targets = MatrixView::new(rows, dim, &targets).expect("whole rows");
            add_product_f32(normal.as_mut_slice(), Factor::Transposed(features), Factor::Plain(features));
            add_product_f32(right.as_mut_slice(), Factor::Transposed(features), Factor::Plain(targets));
        }
        let mut normal = normal.map(f64::from);
        (0..count).for_each(|anchor| normal[(anchor, anchor)] += RIDGE);
        let solution = linalg::spd_solve(&normal, &right.map(f64::from));
        solution.map_or_else(|| Matrix::zeros(count, dim), |solution| solution.map(|value| value as f32))
    }

    /// One set's frames of some `gaussians`, and their sums together with those of `prior_frames` at each shifted mean.
    /// From those, MAP adaptation with that prior moves the shifted means toward the frames.
    pub fn with_prior(&self, set: usize, gaussians: Range<usize>, prior_frames: f32) -> (&[f32], Matrix<f32>) {
        let Evidence { counts, sums } = &self.sets[set];
        let mut sums = sums.view().slice_rows(gaussians.clone()).to_matrix();
        for (sums, gaussian) in sums.iter_rows_mut().zip(gaussians.clone()) {
            sums.iter_mut().zip(self.shift(set, gaussian)).for_each(|(sum, shift)| *sum += prior_frames * shift);
        }
        (&counts[gaussians], sums)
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
        let other = Evidence { counts: counts.iter().map(|count| 2.0 * count).collect(), sums: random(9_000) };
        let all_places = Places::new(places.view());
        let mut fitted = Shifts::new(&all_places, vec![other, Evidence { counts: counts.clone(), sums: sums.clone() }]);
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
        let pairs = (0..total).flat_map(|gaussian| fitted.shift(1, gaussian)).zip(expected.as_slice());
        assert!(pairs.map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max) < 0.02);
        assert!(expected.as_slice().iter().any(|&shift| shift > 0.5));
    }
}
