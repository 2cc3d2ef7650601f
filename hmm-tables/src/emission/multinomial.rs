//! Rows of counts: how often each outcome came up in a frame's trials.
//!
//! ln b_j(x) = ln(n! / Π x_k!) + Σ x_k ln p_jk, where n = Σ x_k may differ from frame to frame.

use super::columns::narrow;
use super::distribution::check_count;
use super::special::log_factorial;
use hmm_core::rand::{Rng, RngExt};
use hmm_core::{Discrete, Emission, LANES, Lane, Sample};
use primitives::Matrix;
use rand_distr::Binomial;

/// A multinomial distribution for each state. A row with a missing cell is missing as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Multinomial {
    outcomes: Discrete,
    logs: Matrix<f64>,
    trials: u64,
}

/// Rows of counts, with zeros for those that are missing, and the logarithm of each one's number of orders.
#[derive(Debug)]
pub struct Chunk {
    counts: Vec<f64>,
    log_orders: Vec<f64>,
}

impl Multinomial {
    /// Takes the distribution of one trial in each state, and the trials in a frame that is drawn.
    pub fn new(outcomes: Discrete, trials: u64) -> Self {
        Self { logs: outcomes.probabilities().map(f64::ln), outcomes, trials }
    }

    /// The distribution of one trial in each state.
    pub fn outcomes(&self) -> &Discrete {
        &self.outcomes
    }

    /// The trials in a frame that is drawn.
    pub fn trials(&self) -> u64 {
        self.trials
    }

    /// Calls `visit` with each frame, each state, and the log-density.
    fn score_each(&self, chunk: &Chunk, mut visit: impl FnMut(usize, usize, f64)) {
        for (frame, (counts, log_orders)) in chunk.counts.chunks_exact(self.dim()).zip(&chunk.log_orders).enumerate() {
            for (state, logs) in self.logs.iter_rows().enumerate() {
                let terms = counts.iter().zip(logs).map(|(&count, log)| if count > 0.0 { count * log } else { 0.0 });
                visit(frame, state, log_orders + terms.sum::<f64>());
            }
        }
    }
}

impl Emission for Multinomial {
    type Value = f64;
    type Chunk = Chunk;
    /// The expected count of each outcome in each state.
    type Stats = Matrix<f64>;

    fn num_states(&self) -> usize {
        self.logs.rows()
    }

    fn dim(&self) -> usize {
        self.logs.cols()
    }

    fn num_parameters(&self) -> usize {
        self.outcomes.num_parameters()
    }

    fn summary(&self) -> String {
        self.outcomes.summary()
    }

    fn check(&self, frame: &[f64]) -> Result<(), String> {
        frame.iter().copied().try_for_each(check_count)
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        self.score_each(&self.pack(&[frame]), |_, state, log_density| out[state] = log_density);
    }

    fn pack(&self, frames: &[&[f64]]) -> Chunk {
        let mut counts = frames.concat();
        let log_orders = |row: &mut [f64]| {
            if row.iter().any(|count| count.is_nan()) {
                row.fill(0.0);
            }
            log_factorial(row.iter().sum()) - row.iter().copied().map(log_factorial).sum::<f64>()
        };
        let log_orders = counts.chunks_exact_mut(self.dim()).map(log_orders).collect();
        Chunk { counts, log_orders }
    }

    fn score(&self, chunk: &Chunk, out: &mut [Lane]) {
        let states = self.num_states();
        self.score_each(chunk, |frame, state, log| out[frame / LANES * states + state].0[frame % LANES] = narrow(log));
    }

    fn new_stats(&self) -> Matrix<f64> {
        Matrix::zeros(self.num_states(), self.dim())
    }

    fn accumulate(&self, chunk: &Chunk, posteriors: &[Lane], stats: &mut Matrix<f64>) {
        for (frame, counts) in chunk.counts.chunks_exact(self.dim()).enumerate() {
            for (sums, lane) in stats.iter_rows_mut().zip(&posteriors[frame / LANES * self.num_states()..]) {
                let weight = f64::from(lane.0[frame % LANES]);
                for (sum, count) in sums.iter_mut().zip(counts) {
                    *sum += weight * count;
                }
            }
        }
    }

    fn merge(&self, stats: &mut Matrix<f64>, other: &Matrix<f64>) {
        stats.as_mut_slice().iter_mut().zip(other.as_slice()).for_each(|(sum, count)| *sum += count);
    }

    fn reestimate(&self, stats: &Matrix<f64>, _notes: &mut Vec<String>) -> Self {
        Self::new(self.outcomes.reestimate_from(stats.clone()), self.trials)
    }
}

impl Sample for Multinomial {
    fn sample(&self, state: usize, rng: &mut dyn Rng, out: &mut Vec<f64>) {
        let chances = self.outcomes.probabilities().row(state);
        let mut left = self.trials;
        for (outcome, chance) in chances.iter().enumerate() {
            let share = chance / chances[outcome..].iter().sum::<f64>();
            let count = Binomial::new(left, share).map_or(0, |binomial| rng.sample(binomial));
            left -= count;
            out.push(count as f64);
        }
    }
}
