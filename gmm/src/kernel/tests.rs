//! Every kernel, at every instruction set that this CPU has, against the textbook in `f64`.

use super::Kernel;
use super::sums::{Batch, SumBuffers};
use super::{products::add_full, squares::add_diagonal};
use crate::{DiagGmm, FullGmm};
use primitives::blocks::{LANES, Lane, pack_all};
use primitives::simd::{Level, levels};
use primitives::{Matrix, Moments, linalg};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

const SHAPES: [(usize, usize); 13] =
    [(1, 1), (1, 40), (2, 2), (3, 3), (4, 4), (5, 13), (7, 39), (10, 6), (21, 5), (9, 21), (8, 57), (8, 29), (6, 67)];

fn random(rng: &mut Xoshiro256PlusPlus, rows: usize, cols: usize, low: f32, high: f32) -> Matrix<f32> {
    Matrix::from_fn(rows, cols, |_, _| rng.random_range(low..high))
}

fn log_joint(gmm: &FullGmm, frames: &Matrix<f32>) -> Matrix<f64> {
    let covariances: Vec<_> = gmm.covariances().iter().map(|covariance| covariance.map(f64::from)).collect();
    let factors: Vec<_> = covariances.iter().map(|c| (linalg::inverse(c).unwrap(), linalg::log_abs_det(c))).collect();
    Matrix::from_fn(frames.rows(), gmm.len(), |t, k| {
        let (precision, log_det) = &factors[k];
        let dim = gmm.dim();
        let z = |d| f64::from(frames[(t, d)]) - f64::from(gmm.means()[(k, d)]);
        let distance: f64 = (0..dim * dim).map(|at| z(at / dim) * precision.as_slice()[at] * z(at % dim)).sum();
        f64::from(gmm.weights()[k]).ln() - 0.5 * (dim as f64 * std::f64::consts::TAU.ln() + log_det + distance)
    })
}

#[track_caller]
fn check_scores(
    reference: &FullGmm,
    frames: &Matrix<f32>,
    kernel: &dyn Kernel,
    score_block: impl Fn(Level, &[Lane]) -> Lane,
    one_frame: impl Fn(Level, &[f32], &mut [f32]) -> f32,
) {
    let components = reference.len();
    let joint = log_joint(reference, frames);
    let block = pack_all(frames.view());
    let weights = Lane(std::array::from_fn(|t| if t < frames.rows() { 0.25 * t as f32 } else { 0.0 }));
    for (name, level) in levels() {
        let scores = score_block(level, &block);
        let mut lanes = vec![Lane::default(); components];
        let total = kernel.posteriors(level, &block, &[weights], &mut lanes);
        let mut expected_total = 0.0;
        for (t, joint) in joint.iter_rows().enumerate() {
            let expected = joint.iter().map(|score| score.exp()).sum::<f64>().ln();
            let mut posteriors = vec![0.0; components];
            for found in [scores.0[t], one_frame(level, frames.row(t), &mut posteriors)] {
                assert!(
                    (f64::from(found) - expected).abs() < 2e-6 * (5.0 + expected.abs()),
                    "{name}: {found} {expected}"
                );
            }
            for (k, score) in joint.iter().enumerate() {
                let posterior = (score - expected).exp() as f32;
                assert!((posteriors[k] - posterior).abs() < 5e-5, "{name}");
                assert!((lanes[k].0[t] - posterior * weights.0[t]).abs() < 2e-4, "{name}");
            }
            expected_total += expected * f64::from(weights.0[t]);
        }
        assert!((total / expected_total - 1.0).abs() < 2e-6, "{name}");
        assert!(lanes.iter().all(|lane| lane.0[LANES - 1] == 0.0), "{name}: the padding has weight");
    }
}

#[test]
fn scores_and_posteriors_are_the_textbook_ones() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    for (components, dim) in SHAPES {
        let mut weights = random(rng, 1, components, 0.1, 1.0);
        let means = random(rng, components, dim, -1.0, 1.0);
        if components > 4 {
            weights[(0, 0)] = 0.0;
        }
        let frames = random(rng, LANES - 1, dim, -2.0, 2.0);
        let diag = DiagGmm::new(weights.row(0), means.view(), random(rng, components, dim, 0.3, 3.0).view()).unwrap();
        let kernel = diag.kernel();
        let one_frame = |level, frame: &[f32], out: &mut [f32]| kernel.frame_posteriors(level, frame, out);
        check_scores(&FullGmm::from_diag(&diag), &frames, kernel, |l, block| kernel.score_block(l, block), one_frame);

        let covariances = (0..components).map(|_| {
            let root = random(rng, dim, 2 * dim + 2, -1.0, 1.0).map(f64::from);
            linalg::product(&root, &root.transposed()).map(|value| (value / dim as f64) as f32)
        });
        let full = FullGmm::new(weights.row(0), means.view(), covariances.collect()).unwrap();
        let kernel = &full.kernel;
        let one_frame = |level, frame: &[f32], out: &mut [f32]| kernel.frame_posteriors(level, frame, out);
        check_scores(&full, &frames, kernel, |level, block| kernel.score_block(level, block), one_frame);
    }
}

#[test]
fn sums_are_the_textbook_ones_for_dense_and_sparse_posteriors() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(2);
    let mut work = SumBuffers::default();
    let cases = SHAPES.into_iter().zip([1100, 3, 16, 0, 1200, 500, 400, 77, 130, 300, 70, 33, 1100]);
    for (((components, dim), count), thinning) in cases.flat_map(|case| [(case, 1.0), (case, 0.15)]) {
        let frames = random(rng, count, dim, 998.0, 1002.0);
        let centres = random(rng, components, dim, 999.0, 1001.0);
        let density = |k: usize| thinning * [0.9, 0.3, 0.03, 0.6][k % 4];
        let posteriors = Matrix::from_fn(count, components, |_, k| (1.0 - rng.random::<f32>() / density(k)).max(0.0));
        let blocks = pack_all(frames.view());
        let lanes = pack_all(posteriors.view());
        for full in [false, true] {
            let mut expected = Vec::<f64>::new();
            for (k, centre) in centres.iter_rows().enumerate() {
                let mut moments = if full { Moments::full(dim) } else { Moments::diagonal(dim) };
                for (t, frame) in frames.iter_rows().enumerate() {
                    let z: Vec<_> = frame.iter().zip(centre).map(|(&x, &c)| f64::from(x) - f64::from(c)).collect();
                    moments.add(&z, posteriors[(t, k)].into());
                }
                expected.extend(moments.values());
            }
            for (name, level) in levels() {
                let mut found = vec![0.0; expected.len()];
                let add = if full { add_full } else { add_diagonal };
                add(
                    level,
                    Batch { blocks: &blocks, posteriors: &lanes, centres: centres.view() },
                    &mut found,
                    &mut work,
                );
                for (found, expected) in found.iter().zip(&expected) {
                    assert!((found - expected).abs() <= 5e-7 * count as f64, "{name}, {dim}: {found} {expected}");
                }
            }
        }
    }
}

#[test]
fn frames_beyond_the_range_of_f32_squares_score_lowest_and_not_nan() {
    let diag =
        DiagGmm::new(&[0.5, 0.5], Matrix::zeros(2, 2).view(), Matrix::from_fn(2, 2, |_, _| 1e-6).view()).unwrap();
    let full = FullGmm::from_diag(&diag);
    let block = [Lane::splat(3e38); 2];
    for (_, level) in levels() {
        assert_eq!(diag.kernel().score_block(level, &block), Lane::splat(super::MIN_LOG_DENSITY));
        assert_eq!(full.kernel.score_block(level, &block), Lane::splat(super::MIN_LOG_DENSITY));
        let mut out = [0.0; 2];
        assert_eq!(
            (diag.kernel().frame_posteriors(level, &[3e38; 2], &mut out), out),
            (super::MIN_LOG_DENSITY, [0.5; 2])
        );
    }
}
