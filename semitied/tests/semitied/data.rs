//! Seeded data from known models, and plain formulas.

use primitives::linalg;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rand_distr::StandardNormal;
use semitied::{Matrix, Moments};

pub struct Random(pub Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// The identity plus noise of this size.
    pub fn mixing(&mut self, dim: usize, size: f64) -> Matrix<f64> {
        Matrix::from_fn(dim, dim, |i, j| f64::from(i == j) + size * self.normal())
    }

    pub fn gaussian(&mut self, mixing: &Matrix<f64>, mean_spread: f64) -> Gaussian {
        Gaussian {
            mean: (0..mixing.rows()).map(|_| mean_spread * self.normal()).collect(),
            deviations: (0..mixing.rows()).map(|_| self.0.random_range(-1.0..1.0f64).exp()).collect(),
            mixing: mixing.clone(),
        }
    }

    pub fn frames(&mut self, gaussian: &Gaussian, count: usize) -> Vec<Vec<f64>> {
        let frame = |_| {
            let sources: Vec<f64> = gaussian.deviations.iter().map(|deviation| deviation * self.normal()).collect();
            apply(&gaussian.mixing, &sources).iter().zip(&gaussian.mean).map(|(x, mean)| x + mean).collect()
        };
        (0..count).map(frame).collect()
    }
}

/// mean + mixing · (independent normals of these deviations).
pub struct Gaussian {
    pub mean: Vec<f64>,
    pub deviations: Vec<f64>,
    pub mixing: Matrix<f64>,
}

/// Ax, or Ax + b if the matrix has one more column.
pub fn apply(matrix: &Matrix<f64>, x: &[f64]) -> Vec<f64> {
    matrix.iter_rows().map(|row| row.iter().zip(x.iter().chain(&[1.0])).map(|(a, x)| a * x).sum()).collect()
}

pub fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// A line for each row, to three decimals.
pub fn rounded(matrix: &Matrix<f64>) -> String {
    matrix.iter_rows().map(|row| format!("{row:6.3?}")).collect::<Vec<_>>().join("\n")
}

pub fn moments(frames: &[Vec<f64>]) -> Moments {
    let mut moments = Moments::full(frames[0].len());
    frames.iter().for_each(|frame| moments.add(frame, 1.0));
    moments
}

pub fn log_normal(x: &[f64], mean: &[f64], variances: &[f64]) -> f64 {
    let term = |d: usize| (std::f64::consts::TAU * variances[d]).ln() + (x[d] - mean[d]).powi(2) / variances[d];
    -0.5 * (0..x.len()).map(term).sum::<f64>()
}

/// The log-likelihood a frame of `test` under the Gaussian that is diagonal after `transform` and fits `train`.
pub fn semitied_score(transform: &Matrix<f64>, train: &[Vec<f64>], test: &[Vec<f64>]) -> f64 {
    let fitted = moments(&train.iter().map(|x| apply(transform, x)).collect::<Vec<_>>());
    let (mean, variances) = (fitted.mean(), fitted.variance());
    let total: f64 = test.iter().map(|x| log_normal(&apply(transform, x), &mean, &variances)).sum();
    total / test.len() as f64 + linalg::log_abs_det(transform)
}

/// 0 if `transform` undoes `mixing` up to the order and scale of its rows; else the largest leak of another source.
pub fn leak(transform: &Matrix<f64>, mixing: &Matrix<f64>) -> f64 {
    let product = linalg::product(transform, mixing).map(f64::abs);
    let second_over_first = |row: &[f64]| {
        let mut row = row.to_vec();
        row.sort_by(|a, b| b.total_cmp(a));
        row[1] / row[0]
    };
    product.iter_rows().map(second_over_first).fold(0.0, f64::max)
}

/// AΣAᵀ.
pub fn sandwich(transform: &Matrix<f64>, covariance: &Matrix<f64>) -> Matrix<f64> {
    linalg::product(&linalg::product(transform, covariance), &transform.transposed())
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "{index}: {found} is not {expected}");
    }
}

#[track_caller]
pub fn assert_never_falls(history: &[f64]) {
    assert!(history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-6 * pair[0].abs()), "{history:?}");
}

pub fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}
