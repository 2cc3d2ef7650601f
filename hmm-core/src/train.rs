//! Baum-Welch and Viterbi training.
//!
//! Each iteration finds the posteriors under the present model (or its best paths, as posteriors of 0 and 1),
//! sums them over fixed shards of the data, merges the sums in a fixed order, and maximises. The objective,
//! ln P(O) or ln P(best path, O), cannot fall unless the emission model regularises or a pseudo-count is added.

use crate::adapters::{Accumulator, Frames, Scorer, as_sinks, pack_all};
use crate::distribution::check_pseudo_count;
use crate::engine::{Engine, Goal};
use crate::hmm::ALL_PATHS;
use crate::{Counts, Emission, Fixed, Hmm, HmmError, Sequences};
use primitives::NonExhaustive;
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::{Deserialize, Serialize};

/// A state with fewer frames than this is reported as starved: one, less the rounding of its posteriors.
const STARVED_BELOW: f64 = 1.0 - 1e-4;

/// An objective that falls by more nats a frame than this is being moved by a pseudo-count or a floor, and has not
/// settled.
const ROUNDING: f64 = 1e-5;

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
            non_exhaustive: NonExhaustive::default(),
        }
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
        2.0 * (self.parameters as f64 - self.log_likelihood)
    }

    /// The Bayesian criterion, k ln n − 2 ln L, with n the number of frames. Lower is better.
    pub fn bic(&self) -> f64 {
        self.parameters as f64 * (self.frames as f64).ln() - 2.0 * self.log_likelihood
    }

    /// The same report about another form of the model.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Fit<N> {
        let Self { model, log_likelihood, history, stop, occupancy, starved, notes, parameters, frames } = self;
        Fit { model: convert(model), log_likelihood, history, stop, occupancy, starved, notes, parameters, frames }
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
        if other.log_likelihood > best.log_likelihood {
            best = other;
        }
    }
    Ok(best)
}

/// The result of an E step.
struct Expectation<S> {
    objective: f64,
    counts: Counts,
    /// Of the emission model, if they were asked for.
    stats: Option<S>,
}

impl<E: Emission> Hmm<E> {
    /// The parameters that training is free to choose.
    pub fn num_parameters(&self, fixed: Fixed) -> usize {
        self.chain.num_parameters(fixed) + usize::from(!fixed.emission) * self.emission.num_parameters()
    }

    /// Trains a copy of this model.
    pub fn fit(&self, sequences: &Sequences<E::Value>, options: &FitOptions) -> Result<Fit<Self>, HmmError> {
        self.fit_watched(sequences, options, &mut |_| {})
    }

    /// As [`fit`](Self::fit), calling `watch` with the [`history`](Fit::history) each time it grows.
    pub fn fit_watched(
        &self,
        sequences: &Sequences<E::Value>,
        options: &FitOptions,
        watch: &mut dyn FnMut(&[f64]),
    ) -> Result<Fit<Self>, HmmError> {
        check_pseudo_count(options.pseudo_count)?;
        if options.tolerance.is_nan() || options.tolerance < 0.0 {
            return Err(HmmError::Option("the tolerance must be 0 or more"));
        }
        let layout = self.lay_out(sequences)?;
        let frames = sequences.frames().rows();
        if frames == 0 {
            return Err(HmmError::NoFrames);
        }
        let mut model = Self { chain: self.chain.clone(), emission: self.emission.prepare(sequences.frames()) };
        let chunks = pack_all(&model.emission, sequences.frames(), &layout);
        let mut engine = Engine::new(&layout);
        let mut expect = |model: &Self, goal, accumulate: bool| {
            let emission = &model.emission;
            let scorer = Scorer { emission, frames: Frames::Packed(&chunks) };
            let accumulator = |_| Accumulator { emission, chunks: accumulate.then_some(&chunks), stats: None };
            let mut shards: Vec<_> = layout.shards.iter().map(accumulator).collect();
            let outcome = engine.run(&model.chain, &scorer, goal, &mut as_sinks(&mut shards));
            let outcome = outcome.map_err(|row| model.diagnose(sequences, row))?;
            let stats = shards.into_iter().filter_map(|shard| shard.stats).reduce(|mut sum, stats| {
                emission.merge(&mut sum, &stats);
                sum
            });
            Ok::<_, HmmError>(Expectation { objective: outcome.totals.iter().sum(), counts: outcome.counts, stats })
        };

        let mut history = Vec::new();
        let mut notes = Vec::new();
        let goal = Goal { viterbi: options.method == Method::Viterbi, counts: true };
        let (stop, occupancy) = loop {
            let last = history.len() == options.max_iterations;
            let Expectation { objective, counts, stats } = expect(&model, goal, !last && !options.fixed.emission)?;
            let gain = history.last().map_or(f64::INFINITY, |previous| (objective - previous) / frames as f64);
            history.push(objective);
            watch(&history);
            if options.tolerance > 0.0 && (-options.tolerance.max(ROUNDING)..options.tolerance).contains(&gain) {
                break (Stop::Converged, counts.occupancy());
            } else if last {
                break (Stop::IterationLimit, counts.occupancy());
            }
            model.chain = model.chain.reestimate(&counts, options.fixed, options.pseudo_count);
            if let Some(stats) = stats {
                notes.clear();
                model.emission = model.emission.reestimate(&stats, &mut notes);
            }
        };
        let log_likelihood =
            if goal.viterbi { expect(&model, ALL_PATHS, false)?.objective } else { history[history.len() - 1] };
        let starved = (0..occupancy.len()).filter(|&state| occupancy[state] < STARVED_BELOW).collect();
        let parameters = model.num_parameters(options.fixed);
        Ok(Fit { model, log_likelihood, history, stop, occupancy, starved, notes, parameters, frames })
    }
}
