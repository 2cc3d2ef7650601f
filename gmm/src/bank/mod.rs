//! The machinery under both [`Mixture`](crate::Mixture) and the HMM emissions: a mixture for each of some states,
//! with parameters in `f64` and the user's units, and `f32` kernels in a standardised [`Space`].

mod chunk;
mod exact;
mod expect;
mod init;
mod maximise;

pub use chunk::Chunk;
pub(crate) use expect::{BankStats, Workspace};
pub(crate) use init::{Shape, initialise};

use crate::covariance::{Factor, diagonal_matrix};
use crate::error::{GmmError, check_components};
use crate::estimates::variances;
use crate::kernel::{Densities, diag::DiagKernel, full::FullKernel, tied::TiedKernel};
use crate::sampler::WeightedSampler;
use crate::space::{Column, Space};
use crate::{CovarianceKind, Fixed, rows_of};
use exact::Marginal;
use primitives::Matrix;
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// With a mean this many of its standard deviations from the origin, rounding frames to `f32` moves them by a few
/// thousandths of one. Beyond it, a model is scored in `f64`.
const FARTHEST: f64 = 4e4;

/// The components of all states, state after state.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameters {
    pub(crate) kind: CovarianceKind,
    pub(crate) states: usize,
    pub(crate) weights: Vec<f64>,
    pub(crate) means: Matrix<f64>,
    /// A row for each component, tied or not: its whole covariance if the kind has matrices, else its variances.
    pub(crate) spreads: Matrix<f64>,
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
    fn is_flat(&self) -> bool {
        self.states > 1 && self.components() == 1
    }

    /// The components that share a kernel, statistics and a tied covariance: each state's, or all if they are flat.
    fn groups(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let size = if self.is_flat() { self.states } else { self.components() };
        (0..self.weights.len() / size).map(move |group| group * size..(group + 1) * size)
    }

    pub(crate) fn covariance(&self, k: usize) -> Matrix<f64> {
        let spread = self.spreads.row(k);
        if self.kind.has_matrices() { rows_of(self.dim(), spread.to_vec()) } else { diagonal_matrix(spread) }
    }

    pub(crate) fn num_free(&self, fixed: Fixed) -> usize {
        let (all, dim) = (self.weights.len(), self.dim());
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
        let (dim, full) = (self.dim(), self.kind.has_matrices());
        let component = |(index, k)| {
            let cell = |i, j| self.spreads[(k, if full { i * dim + j } else { i })];
            crate::summary::component(index, self.weights[k], self.means.row(k), full, cell)
        };
        self.of_state(state).enumerate().map(component).collect()
    }

    /// The space in which frames drawn from the model are standard.
    fn own_space(&self) -> Space {
        let mut columns = vec![Column::default(); self.dim()];
        for (k, &weight) in self.weights.iter().enumerate() {
            let cells = self.means.row(k).iter().zip(variances(self.spreads.row(k), self.dim()));
            for (column, (&mean, variance)) in columns.iter_mut().zip(cells) {
                column.merge(&Column { weight, mean, variance });
            }
        }
        Space::new(&columns)
    }

    fn check(&self) -> Result<(), GmmError> {
        check_components(&self.weights, self.means.view())?;
        for state in 0..self.states {
            let sum: f64 = self.weights[self.of_state(state)].iter().sum();
            // Loose enough for thirds written with three decimals.
            if (sum - 1.0).abs() > 2e-3 {
                return Err(GmmError::WeightSum(sum));
            }
        }
        for (component, (means, spread)) in self.means.iter_rows().zip(self.spreads.iter_rows()).enumerate() {
            for (dimension, (&mean, value)) in means.iter().zip(variances(spread, self.dim())).enumerate() {
                if mean.abs() > 10.0 * crate::frames::LARGEST {
                    return Err(GmmError::Mean { component, dimension, value: mean });
                } else if !(1e-300..1e305).contains(&value) {
                    return Err(GmmError::Variance { component, dimension, value });
                }
            }
        }
        Ok(())
    }
}

/// Checked parameters, ready to score.
#[derive(Clone, Debug)]
pub(crate) struct Bank {
    pub(crate) parameters: Parameters,
    pub(crate) space: Space,
    pub(crate) log_jacobian: f64,
    whole: Arc<Marginal>,
    /// The standardised means.
    centres: Matrix<f32>,
    /// One for each group.
    kernels: Vec<Arc<dyn Densities>>,
    /// Whether the components are too narrow, for how far apart they are, to be scored in `f32`.
    needs_f64: bool,
}

impl PartialEq for Bank {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters
    }
}

impl Bank {
    /// A bank to apply to any frames.
    pub(crate) fn new(parameters: Parameters) -> Result<Self, GmmError> {
        parameters.check()?;
        let (whole, space) = (Arc::new(Marginal::whole(&parameters)?), parameters.own_space());
        Ok(Self::assemble(parameters, whole, space).with_precision())
    }

    fn with_precision(self) -> Self {
        Self { needs_f64: (0..self.centres.rows()).any(|k| self.remoteness(k) > FARTHEST), ..self }
    }

    /// The same densities, to train on frames that are standard in `space`.
    pub(crate) fn in_space(&self, space: Space) -> Self {
        Self::assemble(self.parameters.clone(), self.whole.clone(), space).with_precision()
    }

    /// Other parameters in the same space.
    fn with(&self, parameters: Parameters) -> Result<Self, GmmError> {
        parameters.check()?;
        let whole = Arc::new(Marginal::whole(&parameters)?);
        Ok(Self::assemble(parameters, whole, self.space.clone()))
    }

    fn assemble(parameters: Parameters, whole: Arc<Marginal>, space: Space) -> Self {
        let (all, dim) = (parameters.weights.len(), parameters.dim());
        // The limits here and on the variances only bind on a start that is nowhere near the data.
        let centres =
            Matrix::from_fn(all, dim, |k, d| space.standardise(d, parameters.means[(k, d)]).clamp(-1e8, 1e8) as f32);
        let log_jacobian = space.log_jacobian(0..dim);
        let mut bank = Self { parameters, space, log_jacobian, whole, centres, kernels: Vec::new(), needs_f64: false };
        bank.kernels = bank.parameters.groups().map(|group| bank.kernel(group)).collect();
        bank
    }

    fn kernel(&self, group: Range<usize>) -> Arc<dyn Densities> {
        let (Parameters { kind, weights, spreads, .. }, unit) = (&self.parameters, &self.space.unit);
        let weights: Vec<_> = weights[group.clone()].iter().map(|&weight| weight as f32).collect();
        let (centres, dim) = (self.centres.view().slice_rows(group.clone()), unit.len());
        if !kind.has_matrices() {
            let variance = |k, d| (spreads[(group.start + k, d)] / (unit[d] * unit[d])).clamp(1e-20, 1e30) as f32;
            return Arc::new(DiagKernel::new(&weights, centres, Matrix::from_fn(group.len(), dim, variance).view()));
        }
        let factor = |k: usize| {
            let Factor { whitener, log_det } = &self.whole.factors[group.start + k];
            let whitener = Matrix::from_fn(dim, dim, |i, j| (whitener[(i, j)] * unit[j]).clamp(-1e10, 1e10));
            Factor { whitener, log_det: log_det + 2.0 * self.log_jacobian }
        };
        if group.len() > 2 && group.clone().all(|k| spreads.row(k) == spreads.row(group.start)) {
            return Arc::new(TiedKernel::new(&weights, centres, &factor(0)));
        }
        let mut kernel = FullKernel::with_dim(dim);
        (0..group.len()).for_each(|k| kernel.push(weights[k], centres.row(k), &factor(k)));
        Arc::new(kernel)
    }

    /// How many of its own standard deviations component `k` is from the origin, at worst.
    fn remoteness(&self, k: usize) -> f64 {
        let gaps =
            || self.parameters.means.row(k).iter().zip(&self.space.origin).map(|(mean, origin)| (mean - origin).abs());
        let spread = self.parameters.spreads.row(k);
        let narrowest = variances(spread, self.space.unit.len()).zip(&self.space.unit).map(|(v, unit)| unit / v.sqrt());
        let remotest = match self.whole.factors.get(k) {
            Some(Factor { whitener, .. }) => whitener
                .iter_rows()
                .map(|row| row.iter().zip(gaps()).map(|(w, gap)| w.abs() * gap).sum())
                .fold(0.0, f64::max),
            None => gaps().zip(spread).map(|(gap, variance)| gap / variance.sqrt()).fold(0.0, f64::max),
        };
        // A needle at the origin itself is fine in `f32`, unless the kernels' limits would widen it.
        remotest.max(narrowest.fold(0.0, f64::max) * 1e-4)
    }

    /// Appends a frame drawn from `state` to `out`, and returns which of its components that came from.
    pub(crate) fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<f64>) -> usize {
        let (parameters, start) = (&self.parameters, out.len());
        let components = parameters.of_state(state);
        let k =
            components.start + WeightedSampler::new(parameters.weights[components.clone()].iter().copied()).draw(rng);
        out.extend((0..parameters.dim()).map(|_| rng.sample::<f64, _>(rand_distr::StandardNormal)));
        let frame = &mut out[start..];
        match self.whole.factors.get(k) {
            Some(factor) => factor.colour(frame),
            None => frame.iter_mut().zip(parameters.spreads.row(k)).for_each(|(x, variance)| *x *= variance.sqrt()),
        }
        frame.iter_mut().zip(parameters.means.row(k)).for_each(|(x, mean)| *x += mean);
        k - components.start
    }
}
