//! Each column of each state on its own, whatever the family: what summaries, forecasts and pictures go by.

use crate::{AnyHmm, Distribution, Model};
use gmm::{GaussianEmission, Mixture};

/// The mean and the variance of a mixture, from the weight, the mean and the variance of each part.
pub fn pooled(parts: impl Iterator<Item = [f64; 3]> + Clone) -> (f64, f64) {
    let mean: f64 = parts.clone().map(|[weight, mean, _]| weight * mean).sum();
    (mean, parts.map(|[weight, own, variance]| weight * (variance + (own - mean).powi(2))).sum())
}

/// The variance of each column in each component of a mixture.
pub fn variances(mixture: &Mixture) -> Vec<Vec<f64>> {
    let diagonal = |matrix: &primitives::Matrix<f64>| (0..matrix.rows()).map(|d| matrix[(d, d)]).collect();
    match mixture.covariances() {
        gmm::Covariances::Diagonal(rows) => rows.iter_rows().map(<[f64]>::to_vec).collect(),
        gmm::Covariances::Spherical(all) => all.iter().map(|&variance| vec![variance; mixture.dim()]).collect(),
        gmm::Covariances::Full(matrices) => matrices.iter().map(diagonal).collect(),
        gmm::Covariances::Tied(matrix) => vec![diagonal(&matrix); mixture.len()],
    }
}

fn of_gaussians(emission: &GaussianEmission) -> Vec<Vec<Distribution>> {
    let state = |mixture: &Mixture| {
        let variances = variances(mixture);
        let column = |d| {
            let part = |k: usize| [mixture.weights()[k], mixture.means()[(k, d)], variances[k][d]];
            let (mean, variance) = pooled((0..mixture.len()).map(part));
            Distribution::Gaussian { mean, variance }
        };
        (0..mixture.dim()).map(column).collect()
    };
    emission.states().iter().map(state).collect()
}

impl Model {
    /// For each state, the distribution of each column. A mixture or a multinomial count is given as the Gaussian with
    /// its mean and variance.
    pub(crate) fn marginals(&self) -> Vec<Vec<Distribution>> {
        match &self.hmm {
            AnyHmm::Columns(hmm, _) => hmm.emission().states().map(<[_]>::to_vec).collect(),
            AnyHmm::Gaussian(hmm) => of_gaussians(hmm.emission()),
            AnyHmm::SemiTied(hmm) => of_gaussians(hmm.emission().gaussians()),
            AnyHmm::Discrete(hmm, _) => hmm
                .emission()
                .probabilities()
                .iter_rows()
                .map(|row| vec![Distribution::Discrete(row.to_vec())])
                .collect(),
            AnyHmm::Multinomial(hmm) => {
                let trials = hmm.emission().trials() as f64;
                let count = |&p: &f64| Distribution::Gaussian { mean: trials * p, variance: trials * p * (1.0 - p) };
                hmm.emission()
                    .outcomes()
                    .probabilities()
                    .iter_rows()
                    .map(|row| row.iter().map(count).collect())
                    .collect()
            }
        }
    }

    /// The name of each column, or else what `sample` calls it.
    pub(crate) fn column_names(&self) -> Vec<String> {
        match &self.hmm {
            _ if !self.columns.is_empty() => self.columns.clone(),
            AnyHmm::Discrete(..) => vec!["symbol".into()],
            _ => (1..=self.dim()).map(|column| format!("x{column}")).collect(),
        }
    }
}
