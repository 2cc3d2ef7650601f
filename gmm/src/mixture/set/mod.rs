//! The machinery under both [`Mixture`](crate::Mixture) and the HMM emissions: a mixture for each of some states,
//! with parameters in `f64` and the user's units, and `f32` kernels for frames that have been through a
//! [`Standardiser`].

mod chunk;
mod exact;
mod expect;
mod init;
mod maximise;

pub use chunk::Chunk;
pub(crate) use expect::{SetScratch, SetStats};
pub(crate) use init::{Shape, initialise};

use crate::covariance::{InverseCholesky, diagonal_matrix};
use crate::error::{GmmError, check_components};
use crate::estimates::variances;
use crate::kernel::{Kernel, diag::DiagKernel, full::FullKernel, tied::TiedKernel};
use crate::mixture::MAX_STANDARDISED;
use crate::mixture::frames::MAX_VALUE;
use crate::mixture::standardise::{ColumnMoments, Standardiser};
use crate::sampler::WeightedSampler;
use crate::{CovarianceKind, Fixed, rows_of};
use exact::Marginal;
use primitives::Matrix;
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// Loose enough for thirds written with three decimals.
const WEIGHT_SUM_TOLERANCE: f64 = 2e-3;
/// A mean of the largest frames may pass them by rounding.
const MAX_MEAN: f64 = 10.0 * MAX_VALUE;
/// The variances whose reciprocals, and sums, `f64` can hold.
const VARIANCES: Range<f64> = 1e-300..1e305;
/// Limits that keep the standardised kernels finite in `f32`. They only bind on a start that is nowhere near the data.
const MIN_KERNEL_VARIANCE: f64 = 1e-20;
const MAX_KERNEL_VARIANCE: f64 = 1e30;
const MAX_WHITENER: f64 = 1e10;
/// Makes a component count as too far for `f32` before it is so narrow that [`MAX_WHITENER`] would widen it.
const NARROWNESS_AS_DISTANCE: f64 = 1e-4;
/// Whitening frames is a full matrix product, which costs as much as two triangular kernels.
const MIN_TIED_COMPONENTS: usize = 3;
/// With a mean this many of its standard deviations from the origin, rounding frames to `f32` moves them by a few
/// thousandths of one. Beyond it, a model is scored in `f64`.
const MAX_F32_DISTANCE: f64 = 4e4;

/// The components of all states, state after state.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameters {
    pub(crate) kind: CovarianceKind,
    pub(crate) states: usize,
    pub(crate) weights: Vec<f64>,
    pub(crate) means: Matrix<f64>,
    /// A row for each component, tied or not: its whole covariance if the kind has matrices, else its variances.
    pub(crate) covars: Matrix<f64>,
}

impl Parameters {
    pub(crate) fn dim(&self) -> usize {
        self.means.cols()
    }

    /// Components in each state.
    pub(crate) fn components(&self) -> usize {
        self.weights.len() / self.states
    }

    pub(crate) fn of_state(&self, state: usize) -> Range<usize> {
        state * self.components()..(state + 1) * self.components()
    }

    /// Whether each of several states is a single Gaussian.
    fn has_single_gaussians(&self) -> bool {
        self.states > 1 && self.components() == 1
    }

    /// The components that share a kernel, statistics and a tied covariance: each state's, or all if each state has
    /// one.
    fn groups(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let size = if self.has_single_gaussians() { self.states } else { self.components() };
        (0..self.weights.len() / size).map(move |group| group * size..(group + 1) * size)
    }

    pub(crate) fn covariance(&self, k: usize) -> Matrix<f64> {
        let covar = self.covars.row(k);
        if self.kind.has_matrices() { rows_of(self.dim(), covar.to_vec()) } else { diagonal_matrix(covar) }
    }

    pub(crate) fn num_free(&self, fixed: Fixed) -> usize {
        let all = self.weights.len();
        let dim = self.dim();
        let covariances = match self.kind {
            CovarianceKind::Diagonal => all * dim,
            CovarianceKind::Full => all * dim * (dim + 1) / 2,
            CovarianceKind::Tied => self.groups().len() * dim * (dim + 1) / 2,
            CovarianceKind::Spherical => all,
        };
        let counts = [(fixed.weights, all - self.states), (fixed.means, all * dim), (fixed.covariances, covariances)];
        counts.into_iter().filter(|(fixed, _)| !fixed).map(|(_, count)| count).sum()
    }

    /// The components of one state as rounded text.
    pub(crate) fn summary(&self, state: usize) -> String {
        let dim = self.dim();
        let full = self.kind.has_matrices();
        let component = |(index, k)| {
            let cell = |i, j| self.covars[(k, if full { i * dim + j } else { i })];
            crate::summary::component(index, self.weights[k], self.means.row(k), full, cell)
        };
        self.of_state(state).enumerate().map(component).collect()
    }

    /// The standardiser of frames drawn from the model.
    fn own_standardiser(&self) -> Standardiser {
        let mut columns = vec![ColumnMoments::default(); self.dim()];
        for (k, &weight) in self.weights.iter().enumerate() {
            let cells = self.means.row(k).iter().zip(variances(self.covars.row(k), self.dim()));
            for (column, (&mean, variance)) in columns.iter_mut().zip(cells) {
                column.merge(&ColumnMoments { weight, mean, variance });
            }
        }
        Standardiser::new(&columns)
    }

    fn check(&self) -> Result<(), GmmError> {
        check_components(&self.weights, self.means.view())?;
        for state in 0..self.states {
            let sum: f64 = self.weights[self.of_state(state)].iter().sum();
            if (sum - 1.0).abs() > WEIGHT_SUM_TOLERANCE {
                return Err(GmmError::WeightSum(sum));
            }
        }
        for (component, (means, covar)) in self.means.iter_rows().zip(self.covars.iter_rows()).enumerate() {
            for (dimension, (&mean, value)) in means.iter().zip(variances(covar, self.dim())).enumerate() {
                if mean.abs() > MAX_MEAN {
                    return Err(GmmError::Mean { component, dimension, value: mean });
                } else if !VARIANCES.contains(&value) {
                    return Err(GmmError::Variance { component, dimension, value });
                }
            }
        }
        Ok(())
    }
}

/// A mixture for each of some states: checked parameters, ready to score.
#[derive(Clone, Debug)]
pub(crate) struct MixtureSet {
    pub(crate) parameters: Parameters,
    pub(crate) standardiser: Standardiser,
    pub(crate) log_jacobian: f64,
    whole: Arc<Marginal>,
    /// The standardised means.
    centres: Matrix<f32>,
    /// One for each group.
    kernels: Vec<Arc<dyn Kernel>>,
    /// Whether the components are too narrow, for how far apart they are, to be scored in `f32`.
    needs_f64: bool,
}

impl PartialEq for MixtureSet {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters
    }
}

impl MixtureSet {
    /// A set to apply to any frames.
    pub(crate) fn new(parameters: Parameters) -> Result<Self, GmmError> {
        parameters.check()?;
        let whole = Arc::new(Marginal::whole(&parameters)?);
        let standardiser = parameters.own_standardiser();
        Ok(Self::assemble(parameters, whole, standardiser).with_precision())
    }

    fn with_precision(self) -> Self {
        Self { needs_f64: (0..self.centres.rows()).any(|k| self.distance_from_origin(k) > MAX_F32_DISTANCE), ..self }
    }

    /// The same densities, to train on frames that `standardiser` suits.
    pub(crate) fn with_standardiser(&self, standardiser: Standardiser) -> Self {
        Self::assemble(self.parameters.clone(), self.whole.clone(), standardiser).with_precision()
    }

    /// Other parameters with the same standardiser.
    fn with(&self, parameters: Parameters) -> Result<Self, GmmError> {
        parameters.check()?;
        let whole = Arc::new(Marginal::whole(&parameters)?);
        Ok(Self::assemble(parameters, whole, self.standardiser.clone()))
    }

    fn assemble(parameters: Parameters, whole: Arc<Marginal>, standardiser: Standardiser) -> Self {
        let all = parameters.weights.len();
        let dim = parameters.dim();
        let centres = Matrix::from_fn(all, dim, |k, d| {
            standardiser.standardise(d, parameters.means[(k, d)]).clamp(-MAX_STANDARDISED, MAX_STANDARDISED) as f32
        });
        let log_jacobian = standardiser.log_jacobian(0..dim);
        let mut set =
            Self { parameters, standardiser, log_jacobian, whole, centres, kernels: Vec::new(), needs_f64: false };
        set.kernels = set.parameters.groups().map(|group| set.kernel(group)).collect();
        set
    }

    fn kernel(&self, group: Range<usize>) -> Arc<dyn Kernel> {
        let Parameters { kind, weights, covars, .. } = &self.parameters;
        let unit = &self.standardiser.unit;
        let weights: Vec<_> = weights[group.clone()].iter().map(|&weight| weight as f32).collect();
        let centres = self.centres.view().slice_rows(group.clone());
        let dim = unit.len();
        if !kind.has_matrices() {
            let variance = |k, d| {
                (covars[(group.start + k, d)] / (unit[d] * unit[d])).clamp(MIN_KERNEL_VARIANCE, MAX_KERNEL_VARIANCE)
                    as f32
            };
            return Arc::new(DiagKernel::new(&weights, centres, Matrix::from_fn(group.len(), dim, variance).view()));
        }
        let factor = |k: usize| {
            let InverseCholesky { whitener, log_det } = &self.whole.factors[group.start + k];
            let whitener =
                Matrix::from_fn(dim, dim, |i, j| (whitener[(i, j)] * unit[j]).clamp(-MAX_WHITENER, MAX_WHITENER));
            InverseCholesky { whitener, log_det: log_det + 2.0 * self.log_jacobian }
        };
        if group.len() >= MIN_TIED_COMPONENTS && group.clone().all(|k| covars.row(k) == covars.row(group.start)) {
            return Arc::new(TiedKernel::new(&weights, centres, &factor(0)));
        }
        let mut kernel = FullKernel::with_dim(dim);
        for (k, &weight) in weights.iter().enumerate() {
            kernel.push(weight, centres.row(k), &factor(k));
        }
        Arc::new(kernel)
    }

    /// How many of its own standard deviations component `k` is from the origin, at worst.
    fn distance_from_origin(&self, k: usize) -> f64 {
        let gaps = || {
            self.parameters
                .means
                .row(k)
                .iter()
                .zip(&self.standardiser.origin)
                .map(|(mean, origin)| (mean - origin).abs())
        };
        let covar = self.parameters.covars.row(k);
        let narrowest = variances(covar, self.standardiser.unit.len())
            .zip(&self.standardiser.unit)
            .map(|(v, unit)| unit / v.sqrt());
        let farthest = match self.whole.factors.get(k) {
            Some(InverseCholesky { whitener, .. }) => whitener
                .iter_rows()
                .map(|row| row.iter().zip(gaps()).map(|(w, gap)| w.abs() * gap).sum())
                .fold(0.0, f64::max),
            None => gaps().zip(covar).map(|(gap, variance)| gap / variance.sqrt()).fold(0.0, f64::max),
        };
        // A very narrow component at the origin itself is fine in `f32`, unless the kernels' limits would widen it.
        farthest.max(narrowest.fold(0.0, f64::max) * NARROWNESS_AS_DISTANCE)
    }

    /// Appends a frame drawn from `state` to `out`, and returns which of its components that came from.
    pub(crate) fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<f64>) -> usize {
        let parameters = &self.parameters;
        let start = out.len();
        let components = parameters.of_state(state);
        let k =
            components.start + WeightedSampler::new(parameters.weights[components.clone()].iter().copied()).draw(rng);
        out.extend((0..parameters.dim()).map(|_| rng.sample::<f64, _>(rand_distr::StandardNormal)));
        let frame = &mut out[start..];
        match self.whole.factors.get(k) {
            Some(factor) => factor.colour(frame),
            None => frame.iter_mut().zip(parameters.covars.row(k)).for_each(|(x, variance)| *x *= variance.sqrt()),
        }
        for (x, mean) in frame.iter_mut().zip(parameters.means.row(k)) {
            *x += mean;
        }
        k - components.start
    }
}
