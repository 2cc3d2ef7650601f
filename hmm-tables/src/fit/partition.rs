//! Varied guesses at the state of each frame.
//!
//! Clusters of the values alone all lead EM to the same optimum. But states may also differ in their slow level, in how
//! much they move, in what comes next, or only in when they occur, so frames are clustered on each of these in turn.

use crate::{EmissionKind, Result};
use gmm::{Init, KMeans, KMeansOptions};
use hmm_core::rand::{Rng, RngExt};
use primitives::{Matrix, MatrixView};

/// Symbols beyond this many share the columns that mark them.
const MAX_INDICATORS: usize = 16;
/// A moving average reaches up to two to this power frames to each side.
const MAX_REACH_POWER: u32 = 4;
/// From hardly more than random centres to nearly converged clusters.
const KMEANS_ITERATIONS: [usize; 3] = [1, 3, 10];
/// Half of the guesses give this share of the frames a random state, so that the states begin broad and overlapping.
const BLUR: f64 = 0.3;
/// Spells that each state gets, on average, where states are guessed by time alone.
const SPELLS: f64 = 3.0;

/// What frames are clustered on.
#[derive(Clone, Copy)]
pub enum View {
    Values,
    /// Moving averages of the values.
    Level,
    /// Moving averages of the values and of the size of their steps.
    Activity,
    /// The values of a frame and its neighbour.
    Pairs,
    /// Nothing: states take turns, for random spells.
    Time,
}

pub const VIEWS: [View; 5] = [View::Values, View::Activity, View::Pairs, View::Level, View::Time];

/// Frames as columns of mean 0 and variance 1 in which distance means something, with 0 for what is missing.
pub struct Features(Vec<Vec<f64>>);

/// The sum of `term` of each value, in several chains that need not wait for each other.
fn sum_of(column: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (groups, rest) = column.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        for (sum, &value) in sums.iter_mut().zip(group) {
            *sum += term(value);
        }
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

fn standardised(mut column: Vec<f64>) -> Vec<f64> {
    let or_zero = |value: f64| if value.abs() < f64::INFINITY { value } else { 0.0 };
    let share = sum_of(&column, |value| f64::from(!value.is_nan())).recip();
    let mean = sum_of(&column, or_zero) * share;
    let scale = sum_of(&column, |value| or_zero(value - mean).powi(2) * share).sqrt().recip();
    for value in &mut column {
        *value = or_zero((*value - mean) * scale);
    }
    column
}

fn moving_average(column: &[f64], reach: usize) -> Vec<f64> {
    let mut sum = 0.0;
    let mut sums_before = vec![0.0; column.len() + 1];
    for (before, value) in sums_before[1..].iter_mut().zip(column) {
        sum += value;
        *before = sum;
    }
    let average = |frame: usize| {
        let near = frame.saturating_sub(reach)..column.len().min(frame + reach + 1);
        (sums_before[near.end] - sums_before[near.start]) / near.len() as i64 as f64
    };
    standardised((0..column.len()).map(average).collect())
}

/// A column for each symbol, which is 1 where it occurs.
fn indicators(symbols: &[f64]) -> Vec<Vec<f64>> {
    let count = MAX_INDICATORS.min(symbols.iter().copied().fold(0.0, f64::max) as usize + 1);
    // Zeros, with NaN where the symbol is missing.
    let mut columns = vec![symbols.iter().map(|symbol| symbol * 0.0).collect::<Vec<_>>(); count];
    for (frame, &symbol) in symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_nan()) {
        columns[symbol as usize % MAX_INDICATORS][frame] = 1.0;
    }
    columns
}

fn step_sizes(column: &[f64]) -> Vec<f64> {
    (0..column.len()).map(|frame| (column[frame] - column[frame.saturating_sub(1)]).abs()).collect()
}

fn k_means(columns: &[Vec<f64>], states: usize, options: &KMeansOptions) -> Result<Vec<usize>> {
    let mut points = Matrix::zeros(columns[0].len(), columns.len());
    for (index, column) in columns.iter().enumerate() {
        points.iter_rows_mut().zip(column).for_each(|(point, &value)| point[index] = value as f32);
    }
    Ok(KMeans::fit(&points, states, options)?.labels)
}

fn cluster(columns: &[Vec<f64>], states: usize, rng: &mut dyn Rng) -> Result<Vec<usize>> {
    let max_iterations = KMEANS_ITERATIONS[rng.random_range(0..KMEANS_ITERATIONS.len())];
    // Frames drawn evenly, where k-means++ would seek out the outliers every time.
    let options =
        KMeansOptions { init: Init::RandomFrames, seed: rng.random(), max_iterations, ..KMeansOptions::default() };
    k_means(columns, states, &options)
}

fn spells(frames: usize, states: usize, rng: &mut dyn Rng) -> Vec<usize> {
    let change = (SPELLS * states as f64 / frames as f64).min(1.0);
    let mut state = 0;
    let next = |_| {
        state = (state + usize::from(rng.random_bool(change))) % states;
        state
    };
    (0..frames).map(next).collect()
}

impl Features {
    pub fn new(frames: MatrixView<'_, f64>, kinds: &[EmissionKind]) -> Self {
        let mut columns = Vec::new();
        for (column, kind) in kinds.iter().enumerate() {
            let values: Vec<f64> = frames.iter_rows().map(|row| row[column]).collect();
            match kind {
                EmissionKind::Gaussian | EmissionKind::Bernoulli => columns.push(values),
                // The root makes the spread of counts and sizes about the same at every level.
                EmissionKind::Poisson | EmissionKind::Gamma | EmissionKind::Multinomial => {
                    columns.push(values.into_iter().map(f64::sqrt).collect());
                }
                EmissionKind::VonMises => {
                    columns.extend([f64::cos, f64::sin].map(|part| values.iter().copied().map(part).collect()));
                }
                EmissionKind::Discrete => columns.extend(indicators(&values)),
            }
        }
        Self(columns.into_iter().map(standardised).collect())
    }

    /// Plain clusters of the values.
    pub fn clusters(&self, states: usize, seed: u64) -> Result<Vec<usize>> {
        k_means(
            &self.0,
            states,
            &KMeansOptions { seed, max_iterations: KMEANS_ITERATIONS[1], ..KMeansOptions::default() },
        )
    }

    /// A random guess from one view of the frames.
    pub fn guess(&self, view: View, states: usize, rng: &mut dyn Rng) -> Result<Vec<usize>> {
        let reach = 1 << rng.random_range(0..=MAX_REACH_POWER);
        let levels = || self.0.iter().map(|column| moving_average(column, reach));
        let mut labels = match view {
            View::Values => cluster(&self.0, states, rng)?,
            View::Level => cluster(&levels().collect::<Vec<_>>(), states, rng)?,
            View::Activity => {
                let activity = self.0.iter().map(|column| moving_average(&step_sizes(column), reach));
                cluster(&levels().chain(activity).collect::<Vec<_>>(), states, rng)?
            }
            View::Pairs => {
                let turn = if rng.random() { <[f64]>::rotate_left } else { <[f64]>::rotate_right };
                let mut neighbours = self.0.clone();
                neighbours.iter_mut().for_each(|column| turn(column, 1));
                cluster(&[&self.0[..], &neighbours].concat(), states, rng)?
            }
            View::Time => spells(self.0[0].len(), states, rng),
        };
        if rng.random() {
            for label in &mut labels {
                if rng.random_bool(BLUR) {
                    *label = rng.random_range(0..states);
                }
            }
        }
        Ok(labels)
    }
}

/// The state of each frame if each sequence passed through the states in order, giving each its share of the time.
pub fn parts(lengths: &[usize], shares: &[f64]) -> Vec<usize> {
    let mut ends = shares.to_vec();
    for state in 1..ends.len() {
        ends[state] += ends[state - 1];
    }
    let total = ends[ends.len() - 1];
    let state = |frame: usize, length: usize| ends.partition_point(|end| end * length as f64 <= frame as f64 * total);
    lengths.iter().flat_map(|&length| (0..length).map(move |frame| state(frame, length))).collect()
}
