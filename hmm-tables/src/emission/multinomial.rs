//! Rows of counts: how often each outcome came up in a frame's trials.
//!
//! ln b_j(x) = ln(n! / Π x_k!) + Σ x_k ln p_jk, where n = Σ x_k may differ from frame to frame.

use super::distribution::check_count;
use super::groups::{GROUP, StateLanes};
use super::special::log_factorial;
use hmm_core::rand::{Rng, RngExt};
use hmm_core::{CHUNK_BLOCKS, Discrete, Emission, Lane, Sample};
use primitives::Matrix;
use primitives::simd::{fearless::f64x8, *};
use rand_distr::Binomial;

/// A multinomial distribution for each state. A row with a missing cell is missing as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Multinomial {
    outcomes: Discrete,
    logs: Matrix<f64>,
    trials: u64,
}

/// For each group of frames, the counts of each outcome, with zeros for a row that is missing, and then the logarithm of
/// each row's number of orders.
#[derive(Debug)]
pub struct Chunk(Vec<[f64; GROUP]>);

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

    /// The log-densities of a group of frames in one state.
    #[inline(always)]
    fn score_group<S: Simd>(&self, simd: S, state: usize, group: &[[f64; GROUP]]) -> f64x8<S> {
        let mut total = f64x8::load_array_ref(simd, &group[self.dim()]);
        for (counts, &log) in group.iter().zip(self.logs.row(state)) {
            let counts = f64x8::load_array_ref(simd, counts);
            total = counts.simd_gt(0.0).select(counts.mul_add(log, total), total);
        }
        total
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

    #[inline]
    fn check(&self, frame: &[f64]) -> Result<(), String> {
        frame.iter().copied().try_for_each(check_count)
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        let Chunk(group) = self.pack(&[frame]);
        dispatch!(level(), simd => for (state, out) in out.iter_mut().enumerate() {
            *out = self.score_group(simd, state, &group)[0];
        });
    }

    fn pack(&self, frames: &[&[f64]]) -> Chunk {
        let dim = self.dim();
        let mut groups = vec![[0.0; GROUP]; frames.len().div_ceil(GROUP) * (dim + 1)];
        for (frames, group) in frames.chunks(GROUP).zip(groups.chunks_exact_mut(dim + 1)) {
            for (i, frame) in frames.iter().enumerate() {
                let trials: f64 = frame.iter().sum();
                if trials.is_nan() {
                    continue;
                }
                let mut log_orders = log_factorial(trials);
                for (counts, &count) in group.iter_mut().zip(*frame) {
                    counts[i] = count;
                    log_orders -= log_factorial(count);
                }
                group[dim][i] = log_orders;
            }
        }
        Chunk(groups)
    }

    fn score(&self, Chunk(groups): &Chunk, out: &mut [Lane]) {
        let states = self.num_states();
        dispatch!(level(), simd => for state in 0..states {
            for (index, group) in groups.chunks_exact(self.dim() + 1).enumerate() {
                StateLanes { state, states }.store(self.score_group(simd, state, group), out, index);
            }
        });
    }

    fn new_stats(&self) -> Matrix<f64> {
        Matrix::zeros(self.num_states(), self.dim())
    }

    fn accumulate(&self, Chunk(groups): &Chunk, posteriors: &[Lane], stats: &mut Matrix<f64>) {
        let states = self.num_states();
        let mut weights = [[0.0; GROUP]; 2 * CHUNK_BLOCKS];
        let weights = &mut weights[..groups.len() / (self.dim() + 1)];
        dispatch!(level(), simd => for (state, sums) in stats.iter_rows_mut().enumerate() {
            for (index, weights) in weights.iter_mut().enumerate() {
                StateLanes { state, states }.load(simd, posteriors, index).store_array(weights);
            }
            for (outcome, sum) in sums.iter_mut().enumerate() {
                let mut total = f64x8::splat(simd, 0.0);
                for (group, weights) in groups.chunks_exact(self.dim() + 1).zip(&*weights) {
                    total = f64x8::load_array_ref(simd, weights).mul_add(f64x8::load_array_ref(simd, &group[outcome]), total);
                }
                *sum += total.reduce_sum();
            }
        });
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
