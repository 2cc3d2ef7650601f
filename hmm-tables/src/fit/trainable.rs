//! What training asks of each emission model, beyond the E and M steps.

use crate::recipe::spread;
use crate::{ColumnEmission, Error, Multinomial, Recipe, Result};
use gmm::{Fixed, GaussianEmission, Mixture};
use hmm_core::{Discrete, Emission};
use primitives::Matrix;
use semitied::{SemiTiedCovariances, SemiTiedEmission, Sharing};

pub trait Trainable: Emission {
    /// The same densities, to be trained by `recipe`.
    fn with_recipe(self, recipe: &Recipe) -> Result<Self>;

    /// What states are sorted by: the mean of each one's first column.
    fn levels(&self) -> Vec<f64>;

    /// The model whose state i is this one's state `order[i]`.
    fn reordered(&self, order: &[usize]) -> Result<Self>;
}

fn picked<T: Clone>(all: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&index| all[index].clone()).collect()
}

fn picked_rows(all: &Matrix<f64>, order: &[usize]) -> Matrix<f64> {
    Matrix::from_fn(order.len(), all.cols(), |row, column| all[(order[row], column)])
}

impl Trainable for Discrete {
    fn with_recipe(self, recipe: &Recipe) -> Result<Self> {
        let counts =
            spread(&recipe.priors.probabilities, self.probabilities().as_slice().len(), "prior counts of symbols")?;
        Ok(self.with_pseudo_count(recipe.training.pseudo_count)?.with_prior_counts(counts)?)
    }

    fn levels(&self) -> Vec<f64> {
        let mean = |chances: &[f64]| chances.iter().enumerate().map(|(symbol, chance)| symbol as f64 * chance).sum();
        self.probabilities().iter_rows().map(mean).collect()
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        Ok(Self::new(picked_rows(self.probabilities(), order))?)
    }
}

impl Trainable for Multinomial {
    fn with_recipe(self, recipe: &Recipe) -> Result<Self> {
        Ok(Self::new(self.outcomes().clone().with_recipe(recipe)?, self.trials()))
    }

    fn levels(&self) -> Vec<f64> {
        self.outcomes().probabilities().iter_rows().map(|chances| chances[0]).collect()
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        Ok(Self::new(self.outcomes().reordered(order)?, self.trials()))
    }
}

impl Trainable for ColumnEmission {
    fn with_recipe(self, recipe: &Recipe) -> Result<Self> {
        recipe.gaussians.check()?;
        if recipe.gaussians.fixed != Fixed::default() {
            let problem =
                "only a Gaussian model can hold its means, covariances or weights fixed; hold all its emissions";
            return Err(Error::Options(problem.into()));
        }
        let priors = recipe.priors.of_rates(self.num_states() * self.dim())?;
        Ok(self.with_training(recipe.gaussians, recipe.training.pseudo_count, priors))
    }

    fn levels(&self) -> Vec<f64> {
        self.states().map(|state| state[0].mean()).collect()
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        Ok(Self::new(picked(&self.states().map(<[_]>::to_vec).collect::<Vec<_>>(), order))?)
    }
}

impl Trainable for GaussianEmission {
    fn with_recipe(self, recipe: &Recipe) -> Result<Self> {
        let prior = recipe.priors.of_gaussians(&self)?;
        Ok(self.with_update(recipe.gaussians)?.with_prior(prior)?)
    }

    fn levels(&self) -> Vec<f64> {
        let mean =
            |state: &Mixture| state.weights().iter().zip(state.means().iter_rows()).map(|(w, mean)| w * mean[0]).sum();
        self.states().iter().map(mean).collect()
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        Ok(Self::new(&picked(&self.states(), order))?)
    }
}

impl Trainable for SemiTiedEmission {
    fn with_recipe(self, recipe: &Recipe) -> Result<Self> {
        let prior = recipe.priors.of_gaussians(self.gaussians())?;
        Ok(self.with_update(recipe.gaussians)?.with_prior(prior)?)
    }

    fn levels(&self) -> Vec<f64> {
        self.gaussians().levels()
    }

    fn reordered(&self, order: &[usize]) -> Result<Self> {
        let each = self.gaussians().components();
        let gaussians: Vec<usize> = order.iter().flat_map(|state| state * each..(state + 1) * each).collect();
        let old = self.covariances();
        let (transforms, class_of) = match self.structure().sharing {
            Sharing::Rotation => (picked(old.transforms(), order), old.class_of().to_vec()),
            _ => (old.transforms().to_vec(), picked(old.class_of(), &gaussians)),
        };
        let covariances = SemiTiedCovariances::new(transforms, class_of, picked_rows(old.variances(), &gaussians))?;
        let states = picked(&self.gaussians().states(), order);
        let states = states.iter().map(|state| (state.weights().to_vec(), state.means().clone())).collect();
        Ok(Self::new(states, covariances, self.structure().clone())?)
    }
}
