//! A model's parameters as plain lists, and the parts of a model from them.

use crate::{ColumnEmission, Design, Distribution, Error, Result, Topology};
use gmm::{CovarianceKind, Covariances, GaussianEmission, Mixture};
use hmm_core::{Chain, Discrete, HmmError};
use primitives::Matrix;

/// The parameters of a model of N states, K Gaussians in each, D columns and S symbols, each list row after row.
/// Training starts what is not given from the data.
///
/// Set the fields that you need and end with `..Default::default()`, since later versions may add more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    /// N.
    pub start: Option<Vec<f64>>,
    /// N × N.
    pub transitions: Option<Vec<f64>>,
    /// N × K. One Gaussian needs none.
    pub weights: Option<Vec<f64>>,
    /// N × K × D.
    pub means: Option<Vec<f64>>,
    /// If diagonal, N × K × D; if spherical, N × K; if tied, D × D, or with mixtures N × D × D; else N × K × D × D.
    pub covariances: Option<Vec<f64>>,
    /// N × S, of discrete and multinomial models.
    pub probabilities: Option<Vec<f64>>,
    /// N × D, of Poisson models.
    pub rates: Option<Vec<f64>>,
}

fn needed<'a>(values: &'a Option<Vec<f64>>, what: &str) -> Result<&'a [f64]> {
    values.as_deref().ok_or_else(|| Error::Options(format!("the {what} are not given")))
}

/// `values` as so many rows, of `cols` or else of any one length.
fn shaped(values: &[f64], rows: usize, cols: Option<usize>, what: &'static str) -> Result<Matrix<f64>> {
    let cols = cols.unwrap_or(values.len() / rows.max(1)).max(1);
    let misfit = HmmError::Shape { what, expected: rows.saturating_mul(cols), found: values.len() };
    Ok(Matrix::new(rows, cols, values.to_vec()).map_err(|_| misfit)?)
}

/// The chain that a design starts from.
pub(crate) fn new_chain(design: &Design) -> Result<Chain> {
    Ok(match design.topology {
        Topology::LeftToRight(jump) => Chain::left_to_right(design.states, jump)?,
        Topology::Ergodic | Topology::Mixture => Chain::ergodic(design.states)?,
    })
}

impl Parameters {
    /// The chain, with the parts of `usual` for those that are not given.
    pub(crate) fn chain_or(&self, usual: &Chain) -> Result<Chain> {
        let states = usual.num_states();
        let start = shaped(self.start.as_deref().unwrap_or(usual.start()), 1, Some(states), "start probabilities")?;
        let transitions = self.transitions.as_deref().unwrap_or(usual.transitions().as_slice());
        Ok(Chain::new(start.into_vec(), shaped(transitions, states, Some(states), "transition probabilities")?)?)
    }

    pub(crate) fn chain(&self, design: &Design) -> Result<Chain> {
        let start = needed(&self.start, "start probabilities")?;
        if design.topology == Topology::Mixture {
            return Ok(Chain::independent(start.to_vec())?);
        }
        needed(&self.transitions, "transition probabilities")?;
        self.chain_or(&new_chain(design)?)
    }

    pub(crate) fn discrete(&self, states: usize, symbols: Option<usize>) -> Result<Discrete> {
        let what = "emission probabilities";
        Ok(Discrete::new(shaped(needed(&self.probabilities, what)?, states, symbols, what)?)?)
    }

    pub(crate) fn poisson(&self, states: usize) -> Result<ColumnEmission> {
        let rates = shaped(needed(&self.rates, "rates")?, states, None, "rates")?;
        let state = |rates: &[f64]| rates.iter().copied().map(Distribution::Poisson).collect();
        Ok(ColumnEmission::new(rates.iter_rows().map(state).collect())?)
    }

    pub(crate) fn gaussians(&self, design: &Design) -> Result<GaussianEmission> {
        let Design { states, mixtures, covariance, .. } = *design;
        let means = shaped(needed(&self.means, "means")?, design.num_gaussians(), None, "cells of the means")?;
        let dim = means.cols();
        let weights = match self.weights {
            None if mixtures == 1 => Matrix::from_fn(states, 1, |_, _| 1.0),
            _ => shaped(needed(&self.weights, "weights")?, states, Some(mixtures), "weights")?,
        };
        let covariances = needed(&self.covariances, "covariances")?;
        let covariances =
            shaped(covariances, design.num_covariances(), Some(covariance.len(dim)), "cells of the covariances")?;
        let square = |k: usize| Matrix::from_fn(dim, dim, |i, j| covariances[(k / design.num_sharing(), i * dim + j)]);
        let mixture = |state: usize| {
            let own = state * mixtures..(state + 1) * mixtures;
            let rows = |all: &Matrix<f64>| all.view().slice_rows(own.clone()).to_matrix();
            let covariances = match covariance.kind() {
                CovarianceKind::Diagonal => Covariances::Diagonal(rows(&covariances)),
                CovarianceKind::Spherical => Covariances::Spherical(rows(&covariances).into_vec()),
                CovarianceKind::Tied => Covariances::Tied(square(own.start)),
                CovarianceKind::Full => Covariances::Full(own.clone().map(square).collect()),
            };
            Mixture::new(weights.row(state).to_vec(), rows(&means), covariances)
                .map_err(|error| HmmError::Emission(format!("state {state}: {error}")))
        };
        Ok(GaussianEmission::new(&(0..states).map(mixture).collect::<Result<Vec<_>, _>>()?)?)
    }

    pub(crate) fn of_gaussians(emission: &GaussianEmission) -> Self {
        let states = emission.states();
        let is_shared = emission.kind() == CovarianceKind::Tied && emission.components() == 1;
        let cells = |state: &Mixture| match state.covariances() {
            Covariances::Diagonal(cells) | Covariances::Tied(cells) => cells.into_vec(),
            Covariances::Spherical(variances) => variances,
            Covariances::Full(matrices) => matrices.into_iter().flat_map(Matrix::into_vec).collect(),
        };
        Self {
            weights: Some(states.iter().flat_map(Mixture::weights).copied().collect()),
            means: Some(states.iter().flat_map(|state| state.means().as_slice()).copied().collect()),
            covariances: Some(states[..if is_shared { 1 } else { states.len() }].iter().flat_map(cells).collect()),
            ..Self::default()
        }
    }

    /// Whether anything is given that tells one state from another.
    pub(crate) fn names_states(&self) -> bool {
        *self != Self::default()
    }

    /// Whether it is given where the states lie, so that there is one place to start from.
    pub(crate) fn places_states(&self) -> bool {
        self.means.is_some() || self.probabilities.is_some() || self.rates.is_some()
    }
}
