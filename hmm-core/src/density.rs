//! The easy way to an emission model of one's own: one state's density, one frame at a time.

use crate::Emission;
use primitives::blocks::{LANES, Lane};
use serde::{Deserialize, Serialize};

/// The density of one state, trained from sums of numbers. [`PerState`] makes an [`Emission`] of several.
///
/// ```
/// use hmm_core::{Chain, Density, FitOptions, Hmm, PerState, Sequences};
///
/// /// Waiting times, with this mean.
/// #[derive(Clone)]
/// struct Exponential(f64);
///
/// impl Density for Exponential {
///     type Value = f64;
///     fn num_parameters(&self) -> usize { 1 }
///     fn log_density(&self, wait: &[f64]) -> f64 { -wait[0] / self.0 - self.0.ln() }
///     fn add(&self, wait: &[f64], weight: f64, sums: &mut [f64]) { sums[0] += weight * wait[0] }
///     fn reestimate(&self, weight: f64, sums: &[f64]) -> Self { Self(sums[0] / weight) }
/// }
///
/// let waits = [0.1, 0.3, 0.2, 0.2, 0.1, 0.3, 40.0, 60.0, 55.0, 45.0];
/// let start = Hmm::new(Chain::ergodic(2)?, PerState(vec![Exponential(1.0), Exponential(10.0)]))?;
/// let fit = start.fit(&Sequences::of_values(&waits), &FitOptions::default())?;
/// assert_eq!(fit.model.emission().0[1].0.round(), 50.0);
/// # Ok::<(), hmm_core::HmmError>(())
/// ```
pub trait Density: Clone + Send + Sync {
    /// A frame is a row of these.
    type Value: Copy + Send + Sync;

    /// The values in a frame.
    fn dim(&self) -> usize {
        1
    }

    /// The free parameters.
    fn num_parameters(&self) -> usize;

    /// How many sums [`add`](Self::add) keeps. By default, one for each parameter.
    fn num_sums(&self) -> usize {
        self.num_parameters()
    }

    /// The parameters on one rounded line, for [`Hmm::summary`](crate::Hmm::summary). By default, their number.
    fn summary(&self) -> String {
        format!("{} parameters", self.num_parameters())
    }

    /// Whether the frame was not observed. The other methods never see such a frame.
    fn is_missing(_frame: &[Self::Value]) -> bool {
        false
    }

    /// ln p(frame).
    fn log_density(&self, frame: &[Self::Value]) -> f64;

    /// Adds a weighted frame to the sufficient statistics, which start at 0.
    fn add(&self, frame: &[Self::Value], weight: f64, sums: &mut [f64]);

    /// The density that best fits frames of this total weight, which is positive, and these sums.
    fn reestimate(&self, weight: f64, sums: &[f64]) -> Self;
}

/// A [`Density`] for each state, all of one [`dim`](Density::dim).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PerState<D>(pub Vec<D>);

impl<D: Density> PerState<D> {
    /// The observed frames of a chunk, each with the first cell of its block and its lane.
    fn observed<'a>(&self, chunk: &'a [D::Value]) -> impl Iterator<Item = (usize, usize, &'a [D::Value])> {
        let states = self.0.len();
        let frames = chunk.chunks_exact(self.dim().max(1)).enumerate();
        frames.filter(|(_, frame)| !D::is_missing(frame)).map(move |(i, frame)| (i / LANES * states, i % LANES, frame))
    }
}

impl<D: Density> Emission for PerState<D> {
    type Value = D::Value;
    type Chunk = Vec<D::Value>;
    /// For each state, the weight and then the sums.
    type Stats = Vec<Vec<f64>>;

    fn num_states(&self) -> usize {
        self.0.len()
    }

    fn dim(&self) -> usize {
        self.0.first().map_or(0, D::dim)
    }

    fn num_parameters(&self) -> usize {
        self.0.iter().map(D::num_parameters).sum()
    }

    fn summary(&self) -> String {
        self.0.iter().enumerate().map(|(state, density)| format!("state {state:<4} {}\n", density.summary())).collect()
    }

    fn log_likelihoods(&self, frame: &[D::Value], out: &mut [f64]) {
        for (out, density) in out.iter_mut().zip(&self.0) {
            *out = if D::is_missing(frame) { 0.0 } else { density.log_density(frame) };
        }
    }

    fn pack(&self, frames: &[&[D::Value]]) -> Self::Chunk {
        frames.concat()
    }

    fn score(&self, chunk: &Self::Chunk, out: &mut [Lane]) {
        out.fill(Lane::default());
        for (first, lane, frame) in self.observed(chunk) {
            for (out, density) in out[first..].iter_mut().zip(&self.0) {
                out.0[lane] = density.log_density(frame) as f32;
            }
        }
    }

    fn new_stats(&self) -> Self::Stats {
        self.0.iter().map(|density| vec![0.0; 1 + density.num_sums()]).collect()
    }

    fn accumulate(&self, chunk: &Self::Chunk, posteriors: &[Lane], stats: &mut Self::Stats) {
        for (first, lane, frame) in self.observed(chunk) {
            for ((density, sums), posteriors) in self.0.iter().zip(&mut *stats).zip(&posteriors[first..]) {
                let weight = f64::from(posteriors.0[lane]);
                if weight > 0.0 {
                    sums[0] += weight;
                    density.add(frame, weight, &mut sums[1..]);
                }
            }
        }
    }

    fn merge(&self, stats: &mut Self::Stats, other: &Self::Stats) {
        for (sum, term) in stats.iter_mut().flatten().zip(other.iter().flatten()) {
            *sum += term;
        }
    }

    fn reestimate(&self, stats: &Self::Stats, _notes: &mut Vec<String>) -> Self {
        let update = |(density, sums): (&D, &Vec<f64>)| {
            if sums[0] > 0.0 { density.reestimate(sums[0], &sums[1..]) } else { density.clone() }
        };
        Self(self.0.iter().zip(stats).map(update).collect())
    }
}
