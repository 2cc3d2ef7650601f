//! The options of training, and its report.

use crate::distribution::{add_prior_counts, check_prior_counts, check_pseudo_count};
use crate::{Chain, Counts, Fixed, HmmError};
use primitives::NonExhaustive;
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

/// A [`start_floor`](FitOptions::start_floor) for models that will meet new data. After one sequence it leaves the
/// first frame of the next about as free as a sticky chain leaves any other, and it costs about 0.1 nat.
pub const START_FLOOR: f64 = 0.15;

/// In nats.
const NOTABLE_COLLAPSE: f64 = 2.0;

/// Akaike's criterion, 2k − 2 ln L, of a model with k parameters. Lower is better.
pub fn aic(log_likelihood: f64, parameters: usize) -> f64 {
    2.0 * (parameters as f64 - log_likelihood)
}

/// The Bayesian criterion, k ln n − 2 ln L, of a model with k parameters and n frames. Lower is better.
pub fn bic(log_likelihood: f64, parameters: usize, frames: usize) -> f64 {
    parameters as f64 * (frames as f64).ln() - 2.0 * log_likelihood
}

/// What training counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// All paths, each by its posterior.
    #[default]
    BaumWelch,
    /// The best path alone.
    Viterbi,
}

/// How to train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FitOptions {
    /// Default: Baum-Welch.
    pub method: Method,
    /// The most updates to make. Default: 200.
    pub max_iterations: usize,
    /// Stop when an update changes the objective by less than this many nats a frame. With 0, never stop early.
    /// Default: 1e-6.
    pub tolerance: f64,
    /// What not to train. Default: nothing.
    pub fixed: Fixed,
    /// Added to the count of each start and transition that is possible. Default: 0, maximum likelihood.
    pub pseudo_count: f64,
    /// Added to the count of each start as well: a Dirichlet prior's parameters, less one. Default: none.
    pub start_counts: Vec<f64>,
    /// The same for each transition, row after row. Default: none.
    pub transition_counts: Vec<f64>,
    /// Keeps a few sequences from ruling out a start: none is lowered below this many sequences' worth, shared among
    /// the states. Default: 0, maximum likelihood. See [`START_FLOOR`].
    pub start_floor: f64,
    /// Makes the model a plain mixture: each state is drawn afresh from the start probabilities, which are its
    /// weights and every row of its transitions. Default: no.
    pub independent: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: NonExhaustive,
}

impl Default for FitOptions {
    fn default() -> Self {
        let method = Method::default();
        let fixed = Fixed::default();
        Self {
            method,
            max_iterations: 200,
            tolerance: 1e-6,
            fixed,
            pseudo_count: 0.0,
            start_counts: Vec::new(),
            transition_counts: Vec::new(),
            start_floor: 0.0,
            independent: false,
            non_exhaustive: NonExhaustive::default(),
        }
    }
}

impl FitOptions {
    pub(crate) fn check(&self, states: usize) -> Result<(), HmmError> {
        check_pseudo_count(self.pseudo_count)?;
        check_prior_counts("prior counts of starts", &self.start_counts, states)?;
        check_prior_counts("prior counts of transitions", &self.transition_counts, states * states)?;
        if self.tolerance.is_nan() || self.tolerance < 0.0 {
            return Err(HmmError::Option("the tolerance must be 0 or more"));
        }
        if !(0.0..=1.0).contains(&self.start_floor) {
            return Err(HmmError::Option("the floor of the start probabilities must be from 0 to 1"));
        }
        Ok(())
    }

    /// The M-step of the chain.
    pub(crate) fn reestimate(&self, chain: &Chain, mut counts: Counts) -> Chain {
        let sequences: f64 = counts.start.iter().sum();
        if self.independent {
            counts.start = counts.occupancy();
        }
        add_prior_counts(&mut counts.start, &self.start_counts);
        add_prior_counts(counts.transitions.as_mut_slice(), &self.transition_counts);
        if self.independent {
            return chain.reestimate(&counts, self.held(), self.pseudo_count).forgetful();
        }
        let floor = self.start_floor / (sequences * chain.num_states() as f64);
        chain.reestimate(&counts, self.fixed, self.pseudo_count).with_start_floored(chain.start(), floor)
    }

    /// The parts that are not estimated. A plain mixture's transitions only repeat its weights.
    pub(crate) fn held(&self) -> Fixed {
        let Fixed { start, transitions, emission } = self.fixed;
        if self.independent { Fixed { start: start || transitions, transitions: true, emission } } else { self.fixed }
    }
}

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The last update changed the objective by less than the tolerance.
    Converged,
    /// The most updates allowed were made.
    IterationLimit,
}

/// A trained model, and how training went.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit<M> {
    /// The model after the last update.
    pub model: M,
    /// ln P(frames) under `model`, whatever the method.
    pub log_likelihood: f64,
    /// The part of it that is [owed to collapsed densities](crate::Emission::collapse), and should not count when fits
    /// are compared. For a sound fit, 0.
    pub collapse: f64,
    /// The objective before the first update and after each one.
    pub history: Vec<f64>,
    /// Why training ended.
    pub stop: Stop,
    /// The frames spent in each state, as last counted.
    pub occupancy: Vec<f64>,
    /// The states that got less than one frame. Their parameters say little about the data.
    pub starved: Vec<usize>,
    /// What the emission model floored, regularised or dropped in the last update.
    pub notes: Vec<String>,
    /// The parameters that training was free to choose.
    pub parameters: usize,
    /// The frames trained on.
    pub frames: usize,
}

impl<M> Fit<M> {
    /// The updates made.
    pub fn iterations(&self) -> usize {
        self.history.len() - 1
    }

    /// Akaike's criterion, 2k − 2 ln L. Lower is better.
    pub fn aic(&self) -> f64 {
        aic(self.log_likelihood, self.parameters)
    }

    /// The Bayesian criterion, k ln n − 2 ln L, with n the number of frames. Lower is better.
    pub fn bic(&self) -> f64 {
        bic(self.log_likelihood, self.parameters, self.frames)
    }

    /// The log-likelihood without what [collapse](Self::collapse) gave it.
    pub fn sound_log_likelihood(&self) -> f64 {
        self.log_likelihood - self.collapse
    }

    /// The [BIC](Self::bic) of that.
    pub fn sound_bic(&self) -> f64 {
        bic(self.sound_log_likelihood(), self.parameters, self.frames)
    }

    /// Whether collapse gave it enough to sway a comparison: about what one more parameter must earn.
    pub fn has_collapsed(&self) -> bool {
        self.collapse > NOTABLE_COLLAPSE
    }

    /// The same report about another form of the model.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Fit<N> {
        let Self { model, log_likelihood, collapse, history, stop, occupancy, starved, notes, parameters, frames } =
            self;
        Fit {
            model: convert(model),
            log_likelihood,
            collapse,
            history,
            stop,
            occupancy,
            starved,
            notes,
            parameters,
            frames,
        }
    }

    /// A few rounded lines on how training went.
    pub fn summary(&self) -> String {
        let ending = match self.stop {
            Stop::Converged => "converged",
            Stop::IterationLimit => "stopped at the limit",
        };
        let iterations = self.iterations();
        let per_frame = self.log_likelihood / self.frames as f64;
        let mut text = format!("{ending} after {iterations} iteration{}\n", if iterations == 1 { "" } else { "s" });
        text +=
            &format!("log-likelihood {:.2} ({per_frame:.4} a frame, {} frames)\n", self.log_likelihood, self.frames);
        text += &format!("{} parameters, AIC {:.1}, BIC {:.1}\n", self.parameters, self.aic(), self.bic());
        for &state in &self.starved {
            text += &format!("state {state} starved: it got {:.2} frames\n", self.occupancy[state]);
        }
        self.notes.iter().fold(text, |text, note| text + note + "\n")
    }
}

/// Calls `fit` `restarts` times, each with its own random numbers drawn from `seed`, and keeps the likeliest result.
///
/// EM finds a local optimum, so `fit` should draw a starting model and train it. It is called at least once.
/// [`Hmm::fit_best`](crate::Hmm::fit_best) tries many starts for less work.
pub fn best_of<M, Error>(
    restarts: usize,
    seed: u64,
    mut fit: impl FnMut(&mut dyn Rng) -> Result<Fit<M>, Error>,
) -> Result<Fit<M>, Error> {
    let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut attempt = || fit(&mut Xoshiro256PlusPlus::from_rng(&mut seeds));
    let mut best = attempt()?;
    for _ in 1..restarts {
        let other = attempt()?;
        if other.sound_log_likelihood() > best.sound_log_likelihood() {
            best = other;
        }
    }
    Ok(best)
}
