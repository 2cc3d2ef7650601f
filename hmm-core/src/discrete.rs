//! Emission of symbols from a finite alphabet. The M-step is b_j(k) = Σ_{t: o_t = k} γ_t(j) / Σ_t γ_t(j).

use crate::chain::check_states;
use crate::look_up::{FEW_ROWS, look_up};
use crate::{Emission, HmmError, Sample, distribution};
use primitives::Matrix;
use primitives::blocks::{self, LANES, Lane};
use primitives::simd::{fearless::u32x16, *};
use serde::{Deserialize, Serialize};

/// A table of symbol probabilities for each state. A frame is one symbol, counted from 0, or
/// [`MISSING`](Self::MISSING).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parameters", into = "Parameters")]
pub struct Discrete {
    parameters: Parameters,
    /// ln b_j(k) in row k, and a last row of zeros for a missing symbol.
    logs: Matrix<f32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parameters {
    probabilities: Matrix<f64>,
    #[serde(default)]
    pseudo_count: f64,
    /// For each state and symbol, or empty.
    #[serde(skip)]
    prior_counts: Vec<f64>,
}

impl TryFrom<Parameters> for Discrete {
    type Error = HmmError;

    fn try_from(raw: Parameters) -> Result<Self, HmmError> {
        Self::new(raw.probabilities)?.with_pseudo_count(raw.pseudo_count)
    }
}

impl From<Discrete> for Parameters {
    fn from(discrete: Discrete) -> Self {
        discrete.parameters
    }
}

/// The expected count of each symbol in each state.
#[derive(Clone, Debug)]
pub struct SymbolCounts(Matrix<f64>);

impl SymbolCounts {
    /// Goes through the blocks once for each symbol and state. The last row, of missing symbols, is left alone.
    #[inline(always)]
    fn add_by_symbol<S: Simd>(&mut self, simd: S, blocks: &[[u32; LANES]], posteriors: &[Lane]) {
        let states = self.0.cols();
        for symbol in 0..self.0.rows() - 1 {
            for (state, count) in self.0.row_mut(symbol).iter_mut().enumerate() {
                let mut sum = f32x16::splat(simd, 0.0);
                for (symbols, posteriors) in blocks.iter().zip(posteriors.chunks_exact(states)) {
                    let is_symbol = u32x16::load_array_ref(simd, symbols).simd_eq(symbol as u32);
                    sum = is_symbol.select(sum + posteriors[state].load(simd), sum);
                }
                *count += f64::from(sum.reduce_sum());
            }
        }
    }
}

impl Discrete {
    /// The symbol of a frame that was not observed.
    pub const MISSING: u32 = u32::MAX;

    /// Takes a row for each state and a column for each symbol. Sums within 0.01 of 1 are renormalised.
    pub fn new(mut probabilities: Matrix<f64>) -> Result<Self, HmmError> {
        check_states(probabilities.rows())?;
        for state in 0..probabilities.rows() {
            distribution::validate(probabilities.row_mut(state), || format!("the emissions of state {state}"))?;
        }
        Ok(Self::of(Parameters { probabilities, pseudo_count: 0.0, prior_counts: Vec::new() }))
    }

    fn of(parameters: Parameters) -> Self {
        let table = &parameters.probabilities;
        let cell = |symbol, state| if symbol < table.cols() { table[(state, symbol)].ln() as f32 } else { 0.0 };
        Self { logs: Matrix::from_fn(table.cols() + 1, table.rows(), cell), parameters }
    }

    /// A start for training: in each state, the symbols' `frequencies` (or counts), each scaled at random.
    pub fn random(states: usize, frequencies: &[f64], rng: &mut dyn rand::Rng) -> Result<Self, HmmError> {
        check_states(states)?;
        let mut table = Matrix::from_fn(states, frequencies.len(), |_, symbol| frequencies[symbol]);
        table.iter_rows_mut().for_each(|row| distribution::perturb(row, rng));
        Self::new(table)
    }

    /// Makes training add `pseudo_count` to the count of each symbol that a state can emit.
    pub fn with_pseudo_count(mut self, pseudo_count: f64) -> Result<Self, HmmError> {
        self.parameters.pseudo_count = distribution::check_pseudo_count(pseudo_count)?;
        Ok(self)
    }

    /// Makes training add a count of its own to each symbol in each state, state after state: a Dirichlet prior's
    /// parameters, less one. They are not serialised.
    pub fn with_prior_counts(mut self, counts: Vec<f64>) -> Result<Self, HmmError> {
        distribution::check_prior_counts("prior counts of symbols", &counts, self.probabilities().as_slice().len())?;
        self.parameters.prior_counts = counts;
        Ok(self)
    }

    /// The M-step, from the expected count of each symbol (a column) in each state (a row).
    ///
    /// # Panics
    /// If the counts have another shape than the probabilities.
    pub fn reestimate_from(&self, mut counts: Matrix<f64>) -> Self {
        assert_eq!((counts.rows(), counts.cols()), (self.num_states(), self.num_symbols()));
        let mut parameters = self.parameters.clone();
        distribution::add_prior_counts(counts.as_mut_slice(), &parameters.prior_counts);
        for (row, counts) in parameters.probabilities.iter_rows_mut().zip(counts.iter_rows()) {
            distribution::reestimate(row, counts, parameters.pseudo_count);
        }
        Self::of(parameters)
    }

    /// b_j(k), in row j and column k.
    #[inline]
    pub fn probabilities(&self) -> &Matrix<f64> {
        &self.parameters.probabilities
    }

    /// The size of the alphabet.
    #[inline]
    pub fn num_symbols(&self) -> usize {
        self.probabilities().cols()
    }

    /// The probabilities to four decimals, with a dot for a zero.
    pub fn summary(&self) -> String {
        let line = |(state, row)| format!("state {state:<4} {}\n", distribution::rounded(row));
        self.probabilities().iter_rows().enumerate().map(line).collect()
    }
}

impl Emission for Discrete {
    type Value = u32;
    /// Rows of the table of logarithms.
    type Chunk = Vec<u32>;
    type Stats = SymbolCounts;

    fn num_states(&self) -> usize {
        self.probabilities().rows()
    }

    fn dim(&self) -> usize {
        1
    }

    fn num_parameters(&self) -> usize {
        self.probabilities().iter_rows().map(distribution::free_parameters).sum()
    }

    fn summary(&self) -> String {
        Self::summary(self)
    }

    #[inline]
    fn check(&self, frame: &[u32]) -> Result<(), String> {
        if frame[0] == Self::MISSING || (frame[0] as usize) < self.num_symbols() {
            return Ok(());
        }
        Err(format!("symbol {} is not in the alphabet, which runs from 0 to {}", frame[0], self.num_symbols() - 1))
    }

    fn log_likelihoods(&self, frame: &[u32], out: &mut [f64]) {
        for (out, row) in out.iter_mut().zip(self.probabilities().iter_rows()) {
            *out = row.get(frame[0] as usize).map_or(0.0, |probability| probability.ln());
        }
    }

    fn pack(&self, frames: &[&[u32]]) -> Vec<u32> {
        let missing = self.num_symbols() as u32;
        frames.iter().map(|frame| frame[0].min(missing)).collect()
    }

    fn score(&self, chunk: &Vec<u32>, out: &mut [Lane]) {
        let blocks = chunk.as_chunks::<LANES>().0;
        dispatch!(level(), simd => for (symbols, out) in blocks.iter().zip(out.chunks_exact_mut(self.num_states())) {
            look_up(simd, self.logs.view(), symbols, out);
        });
    }

    fn new_stats(&self) -> SymbolCounts {
        SymbolCounts(Matrix::zeros(self.logs.rows(), self.logs.cols()))
    }

    fn accumulate(&self, chunk: &Vec<u32>, posteriors: &[Lane], stats: &mut SymbolCounts) {
        if self.logs.rows() <= FEW_ROWS {
            return dispatch!(level(), simd => stats.add_by_symbol(simd, chunk.as_chunks().0, posteriors));
        }
        let states = self.num_states();
        let mut rows = vec![0.0; LANES * states];
        for (symbols, block) in chunk.chunks_exact(LANES).zip(posteriors.chunks_exact(states)) {
            blocks::unpack(block, &mut rows);
            for (&symbol, row) in symbols.iter().zip(rows.chunks_exact(states)) {
                let counts = stats.0.row_mut(symbol as usize);
                counts.iter_mut().zip(row).for_each(|(count, &posterior)| *count += f64::from(posterior));
            }
        }
    }

    fn merge(&self, stats: &mut SymbolCounts, other: &SymbolCounts) {
        stats.0.as_mut_slice().iter_mut().zip(other.0.as_slice()).for_each(|(sum, count)| *sum += count);
    }

    fn reestimate(&self, stats: &SymbolCounts, _notes: &mut Vec<String>) -> Self {
        self.reestimate_from(stats.0.view().slice_rows(0..self.num_symbols()).to_matrix().transposed())
    }
}

impl Sample for Discrete {
    fn sample(&self, state: usize, rng: &mut dyn rand::Rng, out: &mut Vec<u32>) {
        out.push(distribution::draw(self.probabilities().row(state), rng) as u32);
    }
}
