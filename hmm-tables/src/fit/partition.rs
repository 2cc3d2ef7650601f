//! Varied guesses at the state of each frame.
//!
//! Clusters of the values alone all lead EM to the same optimum. But states may also differ in their slow level, in how
//! much they move, in what comes next, or only in when they occur, so frames are clustered on each of these in turn.

use crate::{EmissionKind, Result};
use gmm::{KMeans, KMeansOptions};
use hmm_core::rand::{Rng, RngExt, seq::index};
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

fn standardised(mut column: Vec<f64>) -> Vec<f64> {
    let observed = || column.iter().filter(|value| !value.is_nan());
    let count = observed().count() as f64;
    let mean = observed().sum::<f64>() / count;
    let deviation = observed().map(|value| (value - mean).powi(2) / count).sum::<f64>().sqrt();
    for value in &mut column {
        *value = Some((*value - mean) / deviation).filter(|value| value.is_finite()).unwrap_or(0.0);
    }
    column
}

fn moving_average(column: &[f64], reach: usize) -> Vec<f64> {
    let window = |frame: usize| &column[frame.saturating_sub(reach)..column.len().min(frame + reach + 1)];
    standardised((0..column.len()).map(window).map(|near| near.iter().sum::<f64>() / near.len() as f64).collect())
}

fn step_sizes(column: &[f64]) -> Vec<f64> {
    (0..column.len()).map(|frame| (column[frame] - column[frame.saturating_sub(1)]).abs()).collect()
}

fn cluster(columns: &[Vec<f64>], states: usize, rng: &mut dyn Rng) -> Result<Vec<usize>> {
    let frames = columns[0].len();
    let points = Matrix::from_fn(frames, columns.len(), |frame, column| columns[column][frame]);
    // Frames drawn evenly, where k-means++ would seek out the outliers every time.
    let chosen = index::sample(rng, frames, states.min(frames)).into_vec();
    let centres = Matrix::from_fn(chosen.len(), columns.len(), |state, column| points[(chosen[state], column)]);
    let max_iterations = KMEANS_ITERATIONS[rng.random_range(0..KMEANS_ITERATIONS.len())];
    Ok(KMeans::refine(&points, &centres, &KMeansOptions { max_iterations, ..KMeansOptions::default() })?.labels)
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
            let values = || frames.iter_rows().map(|row| row[column]);
            let mut add = |feature: &dyn Fn(f64) -> f64| {
                columns.push(standardised(
                    values().map(|value| if value.is_nan() { value } else { feature(value) }).collect(),
                ));
            };
            match kind {
                EmissionKind::Gaussian | EmissionKind::Bernoulli => add(&|value| value),
                // The root makes the spread of counts and sizes about the same at every level.
                EmissionKind::Poisson | EmissionKind::Gamma | EmissionKind::Multinomial => add(&f64::sqrt),
                EmissionKind::VonMises => [f64::cos, f64::sin].iter().for_each(|part| add(part)),
                EmissionKind::Discrete => {
                    for mark in 0..MAX_INDICATORS.min(values().fold(0.0, f64::max) as usize + 1) {
                        add(&|symbol| f64::from(symbol as usize % MAX_INDICATORS == mark));
                    }
                }
            }
        }
        Self(columns)
    }

    /// Plain clusters of the values.
    pub fn clusters(&self, states: usize, seed: u64) -> Result<Vec<usize>> {
        let points = Matrix::from_fn(self.0[0].len(), self.0.len(), |frame, column| self.0[column][frame] as f32);
        let options = KMeansOptions { seed, max_iterations: KMEANS_ITERATIONS[1], ..KMeansOptions::default() };
        Ok(KMeans::fit(&points, states, &options)?.labels)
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
