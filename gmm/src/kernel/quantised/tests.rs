//! Scores in eight bits, at every instruction set that this CPU has, against the textbook in `f64`.

use super::*;
use crate::DiagGmm;
use primitives::Matrix;
use primitives::blocks::pack_all;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng};

fn textbook(gmm: &DiagGmm, frame: &[f32]) -> f64 {
    let log_joint = |k: usize| {
        let term = |d: usize| {
            let variance = f64::from(gmm.variances()[(k, d)]);
            let offset = f64::from(frame[d]) - f64::from(gmm.means()[(k, d)]);
            offset * offset / variance + (std::f64::consts::TAU * variance).ln()
        };
        f64::from(gmm.weights()[k]).ln() - 0.5 * (0..gmm.dim()).map(term).sum::<f64>()
    };
    let best = (0..gmm.len()).map(log_joint).fold(f64::MIN, f64::max);
    best + (0..gmm.len()).map(|k| (log_joint(k) - best).exp()).sum::<f64>().ln()
}

/// Dimensions differ in their units and origins, as cepstra, deltas and pitch do.
fn unit(d: usize) -> f32 {
    [1.0, 30.0, 1e-4][d % 3]
}

fn random_mixture(rng: &mut Rng, components: usize, dim: usize) -> DiagGmm {
    let mut weights: Vec<_> = (0..components).map(|_| rng.random_range(0.1..1.0)).collect();
    if components > 4 {
        weights[0] = 0.0;
    }
    let means = Matrix::from_fn(components, dim, |_, d| unit(d) * (100.0 + rng.random_range(-2.0..2.0)));
    let variances = Matrix::from_fn(components, dim, |_, d| unit(d).powi(2) * rng.random_range(0.4..2.0));
    DiagGmm::new(&weights, means.view(), variances.view()).unwrap()
}

/// Each within so many standard `deviations` of one of the means, in every dimension.
fn frames_near(rng: &mut Rng, gmm: &DiagGmm, deviations: f32) -> Matrix<f32> {
    Matrix::from_fn(LANES, gmm.dim(), |t, d| {
        let at = (t % gmm.len(), d);
        gmm.means()[at] + deviations * rng.random_range(-1.0..1.0) * gmm.variances()[at].sqrt()
    })
}

fn score(level: Level, quantiser: &Quantiser, gmm: &DiagGmm, frames: &Matrix<f32>) -> Option<Lane> {
    let mut block = vec![Lane::default(); quantiser.lanes()];
    quantiser.quantise_at(level, &pack_all(frames.view()), &mut block);
    QuantisedKernel::new(level, quantiser, gmm.weights(), gmm.means(), gmm.variances()).score_block(level, &block)
}

#[test]
fn dot_products_are_the_plain_ones_up_to_the_largest_bytes() {
    let rng = &mut Rng::seed_from_u64(0);
    for case in 0..200 {
        let mut pair = || {
            let first: i32 = rng.random_range(1..=127);
            let sign = [1, -1][case % 2];
            [sign * first, sign * [1, -1][case / 2 % 2] * (128 - first)].map(|value| value as i8)
        };
        let coefficients: [i8; 4] = bytemuck::cast([pair(), pair()]);
        let mut terms: [[u8; 4]; LANES] = rng.random();
        terms[..2].copy_from_slice(&[[0; 4], [255; 4]]);
        let product = |(&term, coefficient): (&u8, i8)| (i32::from(term) - BYTE_SHIFT as i32) * i32::from(coefficient);
        let expected = terms.map(|terms| 7 + terms.iter().zip(coefficients).map(product).sum::<i32>());
        let stored = terms.map(|terms| i32::from_le_bytes(terms.map(|term| term.wrapping_sub(BYTE_SHIFT as u8))));
        let word = i32::from_le_bytes(coefficients.map(|value| value as u8));
        for (name, level) in levels() {
            let found = dispatch!(level, simd => {
                add_dot_products(i32x16::splat(simd, 7), i32x16::load_array(simd, stored), word).to_array()
            });
            assert_eq!(found, expected, "{name}");
        }
    }
}

#[test]
fn scores_are_near_the_textbook_ones_without_bias_and_alike_at_every_level() {
    let rng = &mut Rng::seed_from_u64(1);
    for (components, dim) in [(1, 1), (1, 40), (2, 2), (3, 3), (4, 16), (5, 13), (7, 39), (21, 43), (40, 40), (8, 57)] {
        let mixtures: Vec<_> = (0..20).map(|_| random_mixture(rng, components, dim)).collect();
        let quantiser = Quantiser::new(mixtures.iter()).unwrap();
        let mut errors = Vec::new();
        for gmm in &mixtures {
            let frames = frames_near(rng, gmm, 1.8);
            let first = score(level(), &quantiser, gmm, &frames).unwrap();
            errors.extend(frames.iter_rows().zip(first.0).map(|(x, found)| f64::from(found) - textbook(gmm, x)));
            for (name, level) in levels() {
                let found = score(level, &quantiser, gmm, &frames).unwrap();
                // SSE has no fused multiplication, so now and then it rounds a byte the other way.
                let tolerance = if name.starts_with("sse") { 0.2 } else { 0.0 };
                assert!(found.0.iter().zip(first.0).all(|(a, b)| (a - b).abs() <= tolerance), "{name}");
            }
        }
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let deviation = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
        assert!(mean.abs() < 0.05 && deviation < 0.04 * (dim as f64).sqrt(), "{components}, {dim}: {mean} {deviation}");
    }
}

#[test]
fn an_outlier_or_a_narrow_gaussian_is_scored_well_or_not_at_all() {
    let rng = &mut Rng::seed_from_u64(2);
    let mixtures: Vec<_> = (0..20).map(|_| random_mixture(rng, 6, 40)).collect();
    let quantiser = Quantiser::new(mixtures.iter()).unwrap();
    let mut refused = 0;
    let mut scored = 0;
    for (variance_factor, gmm) in [1e-20, 1e-6, 1e-2, 0.1, 0.3, 1.0, 10.0, 1e6, 1e20].into_iter().zip(&mixtures) {
        let variances = gmm.variances().map(|variance| variance * variance_factor);
        let other = DiagGmm::new(gmm.weights(), gmm.means(), variances.view()).unwrap();
        for deviations in [1e-3, 1.0, 3.0, 8.0, 30.0, 1e4, 1e18, 1e35] {
            let frames = frames_near(rng, gmm, deviations);
            for (name, level) in levels() {
                let Some(scores) = score(level, &quantiser, &other, &frames) else {
                    refused += 1;
                    continue;
                };
                scored += 1;
                for (frame, found) in frames.iter_rows().zip(scores.0) {
                    let expected = textbook(&other, frame);
                    let error = (f64::from(found) - expected).abs();
                    assert!(error < 3.0 + 0.05 * expected.abs(), "{name}, {variance_factor}: {found} {expected}");
                }
            }
        }
    }
    assert!(refused > scored / 4 && scored > refused / 4, "{refused} {scored}");
}

#[test]
fn a_score_does_not_depend_on_the_quantiser_that_came_first() {
    let rng = &mut Rng::seed_from_u64(3);
    let mixtures = [(); 2].map(|()| random_mixture(rng, 9, 5));
    let frames = frames_near(rng, &mixtures[0], 1.0);
    for source in &mixtures {
        let quantiser = Quantiser::new([source].into_iter()).unwrap();
        let mut block = vec![Lane::default(); quantiser.lanes()];
        quantiser.quantise(&pack_all(frames.view()), &mut block);
        assert_eq!(mixtures[0].score_quantised(&quantiser, &block), score(level(), &quantiser, &mixtures[0], &frames));
    }
}

#[test]
fn there_is_no_quantiser_without_gaussians_or_beyond_the_range_of_f32() {
    assert!(Quantiser::new([].into_iter()).is_none());
    let gmm = DiagGmm::new(&[0.5; 2], Matrix::zeros(2, 1).view(), Matrix::from([[3e38]; 2]).view()).unwrap();
    assert!(Quantiser::new([&gmm].into_iter()).is_none());
}
