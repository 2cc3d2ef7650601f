//! Many covariance matrices as rows of packed lower triangles, so that work on all of them is a matrix product.

use crate::TransformError;
use crate::error::{check_finite, check_shape};
use crate::products::add_scaled;
use primitives::linalg::{self, Factor};
use primitives::{Matrix, MatrixView, Moments, packed};
use rayon::prelude::*;
use std::ops::Range;

/// The least eigenvalue that a correlation matrix may keep: a little above the rounding error of `f32` products.
const MIN_CORRELATION_EIGENVALUE: f64 = 1e-6;
/// A variance below this share of the mean square is rounding error, and its dimension is constant.
const RESOLUTION: f64 = 1e-13;
/// Fewer covariances are not worth waking a thread for.
const COMPONENTS_PER_TASK: usize = 64;

/// The positions of a lower triangle, in packed order.
pub(crate) fn triangle(range: Range<usize>) -> impl Iterator<Item = (usize, usize)> + Clone {
    range.clone().flat_map(move |i| (range.start..=i).map(move |j| (i, j)))
}

pub(crate) fn unpack(dim: usize, values: &[f64]) -> Matrix<f64> {
    let mut matrix = Matrix::zeros(dim, dim);
    let cells = matrix.as_mut_slice();
    for i in 0..dim {
        let row = &values[packed(i, 0)..=packed(i, i)];
        cells[i * dim..][..=i].copy_from_slice(row);
        for (j, &value) in row.iter().enumerate() {
            cells[j * dim + i] = value;
        }
    }
    matrix
}

/// A symmetric M packed so that its dot product with a packed W is tr MW.
pub(crate) fn pack_for_trace(dim: usize, element: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = f64> {
    triangle(0..dim).map(move |(i, j)| if i == j { element(i, j) } else { 2.0 * element(i, j) })
}

/// Each row of `left` dotted with each row of `right`.
pub(crate) fn dot_rows(left: MatrixView<'_, f64>, right: MatrixView<'_, f64>) -> Matrix<f64> {
    let mut out = Matrix::zeros(left.rows(), right.rows());
    linalg::add_product_f64(out.as_mut_slice(), Factor::Plain(left), Factor::Transposed(right));
    out
}

/// A covariance made safely positive definite, whatever the units of its dimensions.
pub(crate) struct Conditioned {
    /// T with TΣTᵀ = I.
    pub whitener: Matrix<f64>,
    /// What had to be added to the covariance, if anything.
    pub ridge: Option<Matrix<f64>>,
}

impl Conditioned {
    /// `mean_squares` are those of the data, and tell a constant dimension from one in small units.
    pub fn new(covariance: &Matrix<f64>, mean_squares: &[f64]) -> Result<Self, TransformError> {
        let dim = covariance.rows();
        let scale = |d: usize| {
            [covariance[(d, d)], mean_squares[d]]
                .into_iter()
                .find(|&variance| variance.is_normal() && variance > RESOLUTION * mean_squares[d])
        };
        let scales: Vec<f64> = (0..dim).map(|d| scale(d).unwrap_or(1.0).sqrt()).collect();
        let correlation = Matrix::from_fn(dim, dim, |i, j| covariance[(i, j)] / scales[i] / scales[j]);
        let (values, axes) = linalg::symmetric_eigen(&correlation).ok_or(TransformError::NotFinite)?;
        let whitener = Matrix::from_fn(dim, dim, |i, j| {
            axes[(i, j)] / values[i].max(MIN_CORRELATION_EIGENVALUE).sqrt() / scales[j]
        });
        let ridge = values.iter().any(|&value| value < MIN_CORRELATION_EIGENVALUE).then(|| {
            let lack = |k: usize| (MIN_CORRELATION_EIGENVALUE - values[k]).max(0.0).sqrt();
            let factor = Matrix::from_fn(dim, dim, |j, k| axes[(k, j)] * lack(k) * scales[j]);
            dot_rows(factor.view(), factor.view())
        });
        Ok(Self { whitener, ridge })
    }
}

/// The covariances of some components about their own means, smoothed so that all are positive definite.
#[derive(Clone)]
pub(crate) struct PackedCovariances {
    pub dim: usize,
    pub counts: Vec<f64>,
    pub rows: Matrix<f64>,
    /// Whether the pooled covariance was singular.
    pub regularised: bool,
}

/// The dimension of components that are all full, finite and alike, and have some data.
pub(crate) fn check_components(components: &[&Moments]) -> Result<usize, TransformError> {
    let dim = components.first().map_or(0, |moments| moments.dim());
    for (index, moments) in components.iter().enumerate() {
        let refuse = |problem| Err(TransformError::Item { what: "component", index, problem });
        check_shape("the dimension of every component", dim, moments.dim())?;
        if !moments.is_full() {
            return refuse("has diagonal moments, and full ones are needed");
        }
        if moments.count() < 0.0 || check_finite(moments.values()).is_err() {
            return refuse("has sums that are not finite, or a negative count");
        }
    }
    if dim > 0 && components.iter().any(|moments| moments.count().is_normal()) {
        Ok(dim)
    } else {
        Err(TransformError::NoData)
    }
}

impl PackedCovariances {
    /// Takes the dimensions `range` of checked components. With W̄ the pooled covariance, a component of n frames
    /// gets (nW + τW̄)/(n + τ) + `floor` · W̄, where τ is `prior_frames`.
    pub fn new(
        components: &[&Moments],
        range: Range<usize>,
        floor: f64,
        prior_frames: f64,
    ) -> Result<Self, TransformError> {
        let dim = range.len();
        let size = packed(range.len(), 0);
        let count = |moments: &&Moments| if moments.count().is_normal() { moments.count() } else { 0.0 };
        let counts: Vec<f64> = components.iter().map(count).collect();
        let mut rows = Matrix::zeros(components.len(), size);
        rows.as_mut_slice().par_chunks_mut(size).zip(components).with_min_len(COMPONENTS_PER_TASK).for_each(
            |(row, moments)| {
                if count(moments) == 0.0 {
                    return;
                }
                let mean = moments.mean();
                let per_count = moments.count().recip();
                for i in range.clone() {
                    let terms =
                        moments.second()[packed(i, range.start)..=packed(i, i)].iter().zip(&mean[range.start..]);
                    for (out, (product, mean_j)) in row[packed(i - range.start, 0)..].iter_mut().zip(terms) {
                        *out = product * per_count - mean[i] * mean_j;
                    }
                }
            },
        );
        let mut all = Self { dim, counts, rows, regularised: false };
        let mut pooled = all.pooled(0..components.len());
        let total = all.total();
        let mean_square = |d| components.iter().map(|moments| moments.second()[packed(d, d)]).sum::<f64>() / total;
        let ridge = Conditioned::new(&unpack(dim, &pooled), &range.map(mean_square).collect::<Vec<_>>())?.ridge;
        let ridge: Vec<f64> = triangle(0..dim).map(|at| ridge.as_ref().map_or(0.0, |ridge| ridge[at])).collect();
        all.regularised = ridge.iter().any(|&value| value != 0.0);
        add_scaled(&mut pooled, &ridge, 1.0);
        all.rows.as_mut_slice().par_chunks_mut(size).zip(&all.counts).with_min_len(COMPONENTS_PER_TASK).for_each(
            |(row, &count)| {
                let own = if count > 0.0 { count / (count + prior_frames) } else { 0.0 };
                for ((value, pooled), ridge) in row.iter_mut().zip(&pooled).zip(&ridge) {
                    *value = own * (*value + ridge) + (1.0 - own + floor) * pooled;
                }
            },
        );
        Ok(all)
    }

    pub fn total(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// The average covariance of some components, which must have some weight.
    pub fn pooled(&self, members: impl Iterator<Item = usize> + Clone) -> Vec<f64> {
        let total: f64 = members.clone().map(|m| self.counts[m]).sum();
        let mut pooled = vec![0.0; self.rows.cols()];
        for m in members {
            add_scaled(&mut pooled, self.rows.row(m), self.counts[m] / total);
        }
        pooled
    }

    /// A copy of some components.
    pub fn select(&self, members: &[usize]) -> Self {
        let mut rows = Matrix::zeros(members.len(), self.rows.cols());
        for (row, &m) in rows.iter_rows_mut().zip(members) {
            row.copy_from_slice(self.rows.row(m));
        }
        Self { counts: members.iter().map(|&m| self.counts[m]).collect(), rows, ..*self }
    }
}

/// Rows whose dot products with a packed covariance W are the diagonal of AWAᵀ.
pub(crate) fn variance_probes(transform: &Matrix<f64>) -> Matrix<f64> {
    let dim = transform.cols();
    let probes = transform.iter_rows().flat_map(|a| pack_for_trace(dim, move |i, j| a[i] * a[j]));
    Matrix::new(transform.rows(), packed(dim, 0), probes.collect()).expect("a triangle for each row")
}

/// The state-specific rotation of Ljolje (1994): Uᵀ, where Σ = UΛUᵀ is the covariance of one state's frames.
///
/// The rows are unit eigenvectors, largest variance first, so the rotated frames are uncorrelated and the
/// determinant is ±1. Moments that are empty or not finite give the identity.
pub fn rotation(moments: &Moments) -> Matrix<f64> {
    let eigen = (moments.count() > 0.0).then(|| linalg::symmetric_eigen(&moments.covariance())).flatten();
    eigen.map_or_else(|| Matrix::identity(moments.dim()), |(_, axes)| axes)
}
