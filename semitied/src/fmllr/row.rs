//! One row of the fMLLR objective, with its offset set apart.

use crate::covariances::unpack;
use crate::products::{add_scaled, dot};
use crate::rows::{RowTerm, quadratic_form};
use primitives::{Matrix, packed};

/// A dimension that the others predict to within this share of its mean square is collinear, to `f32` precision.
const COLLINEAR: f64 = 2e-6;

/// Row i's share of the objective a frame, about the weighted mean of x. With y = a·x + b and e = a·mean + b, it is
/// `a·linear − ½ a scatter aᵀ − ½ precision (e − target)²` and a constant.
pub(super) struct Row {
    pub precision: f64,
    pub mean: Vec<f64>,
    pub target: f64,
    pub linear: Vec<f64>,
    pub scatter: Matrix<f64>,
}

impl Row {
    pub fn new(dim: usize, values: &[f64], i: usize) -> Self {
        let per_frame = values[0].recip();
        let sums: Vec<f64> = values[1..].chunks_exact(dim).map(|element| element[i] * per_frame).collect();
        let (residual, g) = sums.split_at(dim + 1);
        let k = |j: usize| residual[j] + g[packed(i, j)];
        let precision = g[packed(dim, dim)];
        let mean: Vec<f64> = (0..dim).map(|j| g[packed(dim, j)] / precision).collect();
        let mut scatter = unpack(dim, g);
        for (row, mean_j) in scatter.iter_rows_mut().zip(&mean) {
            add_scaled(row, &mean, -precision * mean_j);
        }
        let linear = (0..dim).map(|j| k(j) - k(dim) * mean[j]).collect();
        Self { precision, target: k(dim) / precision, linear, scatter, mean }
    }

    pub fn objective(&self, a: &[f64], b: f64) -> f64 {
        let offset_error = dot(a, &self.mean) + b - self.target;
        dot(a, &self.linear) - 0.5 * (quadratic_form(&self.scatter, a) + self.precision * offset_error * offset_error)
    }

    /// Mixes in, with weight `prior`, imagined frames for which the row `start` is best. They are uncorrelated, and have
    /// the speaker's mean and these `variances`. `pull` is the gradient of ln|det| in that row.
    pub fn term(&self, prior: f64, variances: &[f64], start: &[f64], pull: &[f64]) -> Option<RowTerm> {
        let mut g = self.scatter.map(|value| (1.0 - prior) * value);
        let mut linear: Vec<f64> = self.linear.iter().map(|value| (1.0 - prior) * value).collect();
        for j in 0..start.len() {
            let scatter = self.precision * variances[j];
            g[(j, j)] += prior * scatter;
            linear[j] += prior * (scatter * start[j] - pull[j]);
        }
        let term = RowTerm::new(&g, Some(&linear), start)?;
        let mean_square = |j: usize| g[(j, j)] + (1.0 - prior) * self.precision * self.mean[j] * self.mean[j];
        (0..start.len()).all(|j| term.inverse_diagonal(j) * mean_square(j) * COLLINEAR < 1.0).then_some(term)
    }
}
