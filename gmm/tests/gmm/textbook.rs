//! Slow, plain mixtures that share no code with the crate, and seeded inputs.

use gmm::{CovarianceKind, Covariances, FitOptions, Matrix, Mixture};
use primitives::linalg;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub const KINDS: [CovarianceKind; 4] =
    [CovarianceKind::Diagonal, CovarianceKind::Full, CovarianceKind::Tied, CovarianceKind::Spherical];

pub fn options(covariance: CovarianceKind) -> FitOptions {
    FitOptions { covariance, ..FitOptions::default() }
}

/// Exactly so many EM steps.
pub fn steps(max_iterations: usize) -> FitOptions {
    FitOptions { max_iterations, tolerance: 0.0, ..FitOptions::default() }
}

pub fn uniform(seed: u64, rows: usize, cols: usize, low: f64, high: f64) -> Matrix<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    Matrix::from_fn(rows, cols, |_, _| rng.random_range(low..high))
}

/// Components about one wide, with means within `reach` of zero.
pub fn random_mixture(seed: u64, kind: CovarianceKind, components: usize, dim: usize, reach: f64) -> Mixture {
    let weights = uniform(seed, 1, components, 1.0, 2.0).into_vec();
    let matrix = |k: usize| {
        let root = uniform(100 * seed + k as u64, dim, 3 * dim, -1.0, 1.0);
        linalg::product(&root, &root.transposed()).map(|cell| cell / dim as f64)
    };
    let covariances = match kind {
        CovarianceKind::Diagonal => Covariances::Diagonal(uniform(seed + 1, components, dim, 0.5, 1.5)),
        CovarianceKind::Full => Covariances::Full((0..components).map(matrix).collect()),
        CovarianceKind::Tied => Covariances::Tied(matrix(0)),
        CovarianceKind::Spherical => Covariances::Spherical(uniform(seed + 1, components, 1, 0.5, 1.5).into_vec()),
    };
    let (total, means) = (weights.iter().sum::<f64>(), uniform(seed + 2, components, dim, -reach, reach));
    Mixture::new(weights.iter().map(|weight| weight / total).collect(), means, covariances).unwrap()
}

/// ln N(x; μ, Σ) over the cells of x that are not NaN.
pub fn log_normal(x: &[f64], mean: &[f64], covariance: &Matrix<f64>) -> f64 {
    let seen: Vec<_> = (0..x.len()).filter(|&d| !x[d].is_nan()).collect();
    if seen.is_empty() {
        return 0.0;
    }
    let covariance = Matrix::from_fn(seen.len(), seen.len(), |i, j| covariance[(seen[i], seen[j])]);
    let (precision, z) = (linalg::inverse(&covariance).unwrap(), |i: usize| x[seen[i]] - mean[seen[i]]);
    let terms = Matrix::from_fn(seen.len(), seen.len(), |i, j| z(i) * precision[(i, j)] * z(j));
    let distance: f64 = terms.as_slice().iter().sum();
    -0.5 * (seen.len() as f64 * std::f64::consts::TAU.ln() + linalg::log_abs_det(&covariance) + distance)
}

/// A frame's log-density and posteriors.
pub fn posteriors(mixture: &Mixture, x: &[f64]) -> (f64, Vec<f64>) {
    let joint = |k: usize| mixture.weights()[k].ln() + log_normal(x, mixture.means().row(k), &mixture.covariance(k));
    let joint: Vec<_> = (0..mixture.len()).map(joint).collect();
    let best = joint.iter().copied().fold(f64::MIN, f64::max);
    let density = best + joint.iter().map(|score| (score - best).exp()).sum::<f64>().ln();
    (density, joint.iter().map(|score| (score - density).exp()).collect())
}

/// The weight, mean and covariance of weighted frames, in two passes.
pub fn moments(frames: &Matrix<f64>, weights: &[f64]) -> (f64, Vec<f64>, Matrix<f64>) {
    let (count, dim) = (weights.iter().sum::<f64>(), frames.cols());
    let average =
        |f: &dyn Fn(&[f64]) -> f64| frames.iter_rows().zip(weights).map(|(x, w)| w * f(x)).sum::<f64>() / count;
    let mean: Vec<_> = (0..dim).map(|d| average(&|x| x[d])).collect();
    let covariance = Matrix::from_fn(dim, dim, |i, j| average(&|x| (x[i] - mean[i]) * (x[j] - mean[j])));
    (count, mean, covariance)
}

/// The moments of each component's share of the frames.
pub fn component_moments(
    mixture: &Mixture,
    frames: &Matrix<f64>,
    weights: &[f64],
) -> Vec<(f64, Vec<f64>, Matrix<f64>)> {
    let shares: Vec<_> = frames.iter_rows().map(|x| posteriors(mixture, x).1).collect();
    let of = |k: usize| moments(frames, &shares.iter().zip(weights).map(|(s, w)| s[k] * w).collect::<Vec<_>>());
    (0..mixture.len()).map(of).collect()
}

pub fn em_step(mixture: &Mixture, frames: &Matrix<f64>, weights: &[f64]) -> Mixture {
    let (parts, dim) = (component_moments(mixture, frames, weights), frames.cols());
    let shares: Vec<_> = parts.iter().map(|part| part.0 / weights.iter().sum::<f64>()).collect();
    let covariances = match mixture.kind() {
        CovarianceKind::Diagonal => Covariances::Diagonal(Matrix::from_fn(parts.len(), dim, |k, d| parts[k].2[(d, d)])),
        CovarianceKind::Full => Covariances::Full(parts.iter().map(|part| part.2.clone()).collect()),
        CovarianceKind::Tied => Covariances::Tied(Matrix::from_fn(dim, dim, |i, j| {
            parts.iter().zip(&shares).map(|(part, share)| share * part.2[(i, j)]).sum()
        })),
        CovarianceKind::Spherical => Covariances::Spherical(
            parts.iter().map(|part| (0..dim).map(|d| part.2[(d, d)] / dim as f64).sum()).collect(),
        ),
    };
    Mixture::new(shares, Matrix::from_fn(parts.len(), dim, |k, d| parts[k].1[d]), covariances).unwrap()
}

/// Within `tolerance`, relative for values above one.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().map(|&found| found.into()).zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "at {at}: {found}, not {expected}");
    }
}

#[track_caller]
pub fn assert_same(found: &Mixture, expected: &Mixture, tolerance: f64) {
    assert_eq!(found.kind(), expected.kind());
    assert_close(found.weights(), expected.weights(), tolerance);
    assert_close(found.means().as_slice(), expected.means().as_slice(), tolerance);
    for k in 0..expected.len() {
        assert_close(found.covariance(k).as_slice(), expected.covariance(k).as_slice(), tolerance);
    }
}

#[track_caller]
pub fn assert_never_falls(history: &[f64]) {
    assert!(history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-6 * pair[0].abs()), "{history:?}");
}
