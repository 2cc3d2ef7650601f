//! Conversions to and from Kaldi's mixtures and accumulators, which hold precisions and uncentred sums.

use crate::error::{GmmError, check_count};
use crate::{DiagGmm, DiagStats, FullGmm, LN_TAU, covariance::dot, rows_of};
use io_formats::kaldi::{self, Packed, PdfAccs};
use primitives::{Matrix, Moments, linalg};

/// Kaldi's flags for statistics of means, variances, weights and transitions.
const ALL_PARAMETERS: u16 = 15;

fn check_shape<T>(what: &'static str, matrix: &Matrix<T>, rows: usize, cols: usize) -> Result<(), GmmError> {
    check_count(what, rows, matrix.rows())?;
    check_count("dimensions", cols, matrix.cols())
}

impl TryFrom<&kaldi::DiagGmm> for DiagGmm {
    type Error = GmmError;

    fn try_from(gmm: &kaldi::DiagGmm) -> Result<Self, GmmError> {
        check_shape("means", &gmm.means_invvars, gmm.inv_vars.rows(), gmm.dim())?;
        Self::from_parts(gmm.weights.clone(), gmm.means(), gmm.variances())
    }
}

/// Fails only if μ/σ² overflows `f32`.
impl TryFrom<&DiagGmm> for kaldi::DiagGmm {
    type Error = io_formats::Error;

    fn try_from(gmm: &DiagGmm) -> Result<Self, io_formats::Error> {
        Self::new(gmm.weights(), gmm.means(), gmm.variances())
    }
}

impl TryFrom<&kaldi::FullGmm> for FullGmm {
    type Error = GmmError;

    fn try_from(gmm: &kaldi::FullGmm) -> Result<Self, GmmError> {
        let scaled_means = gmm.means_invcovars.map(f64::from);
        let dim = gmm.means_invcovars.cols();
        check_count("covariance matrices", scaled_means.rows(), gmm.inv_covars.len())?;
        let mut means = Matrix::zeros(scaled_means.rows(), dim);
        let mut covariances = Vec::new();
        for (component, (precision, mean)) in gmm.inv_covars.iter().zip(means.iter_rows_mut()).enumerate() {
            check_count("rows in a covariance matrix", dim, precision.size())?;
            let precision = precision.to_matrix().map(f64::from);
            let covariance = linalg::spd_inverse(&precision).ok_or(GmmError::Covariance { component })?;
            for (mean, row) in mean.iter_mut().zip(covariance.iter_rows()) {
                *mean = dot(row, scaled_means.row(component)) as f32;
            }
            covariances.push(covariance.map(|cell| cell as f32));
        }
        Self::new(&gmm.weights, means.view(), covariances)
    }
}

/// Fails only if a covariance is too nearly singular to invert.
impl TryFrom<&FullGmm> for kaldi::FullGmm {
    type Error = GmmError;

    fn try_from(gmm: &FullGmm) -> Result<Self, GmmError> {
        let dim = gmm.dim();
        let means = gmm.means().map(f64::from);
        let mut gconsts = Vec::new();
        let mut scaled_means = Vec::new();
        let mut inv_covars = Vec::new();
        for (component, (covariance, mean)) in gmm.covariances().iter().zip(means.iter_rows()).enumerate() {
            let covariance = covariance.map(f64::from);
            let precision = linalg::spd_inverse(&covariance).ok_or(GmmError::Covariance { component })?;
            let scaled: Vec<_> = precision.iter_rows().map(|row| dot(row, mean)).collect();
            let exponent = dim as f64 * LN_TAU + linalg::log_abs_det(&covariance) + dot(&scaled, mean);
            gconsts.push((f64::from(gmm.weights()[component]).ln() - 0.5 * exponent) as f32);
            scaled_means.extend(scaled.iter().map(|&cell| cell as f32));
            inv_covars.push(Packed::from_fn(dim, |i, j| precision[(i, j)] as f32));
        }
        Ok(Self { gconsts, weights: gmm.weights().to_vec(), means_invcovars: rows_of(dim, scaled_means), inv_covars })
    }
}

/// Needs the sums for both means and variances. Kaldi keeps no log-likelihood for a single mixture, so that is zero.
impl TryFrom<&PdfAccs> for DiagStats {
    type Error = GmmError;

    fn try_from(PdfAccs { dim, occupancy, sums, squares, .. }: &PdfAccs) -> Result<Self, GmmError> {
        let components = occupancy.len();
        let dim = *dim as usize;
        check_shape("rows of sums for the means", sums, components, dim)?;
        check_shape("rows of sums for the variances", squares, components, dim)?;
        let mean = |k: usize, d| if occupancy[k].is_normal() { sums[(k, d)] / occupancy[k] } else { 0.0 };
        let mut stats = Self::checked_around(Matrix::from_fn(components, dim, mean), occupancy)?;
        for k in 0..components {
            let values = [&occupancy[k..=k], sums.row(k), squares.row(k)].concat().into_iter().map(f64::from).collect();
            stats.add_moments(k, &Moments::from_values(dim, false, values).expect("the shapes have been checked"));
        }
        Ok(stats)
    }
}

impl From<&DiagStats> for PdfAccs {
    fn from(stats: &DiagStats) -> Self {
        let moments = stats.moments();
        let rows = |part: fn(&Moments) -> &[f64]| {
            Matrix::from_fn(stats.len(), stats.dim(), |k, d| part(&moments[k])[d] as f32)
        };
        let occupancy = stats.occupancies().map(|occupancy| occupancy as f32).collect();
        let sums = rows(Moments::sum);
        let squares = rows(Moments::second);
        Self { dim: stats.dim() as u32, flags: ALL_PARAMETERS, occupancy, sums, squares }
    }
}
