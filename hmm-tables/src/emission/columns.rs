//! Rows whose columns are independent within a state, each with a distribution of its own kind.

use super::distribution::{Cells, Distribution, LogDensity};
use super::groups::{GROUP, StateLanes};
use crate::EmissionKind;
use gmm::{ColumnDensity, Resolution, Spread, UpdateOptions};
use hmm_core::{Emission, HmmError, Lane, MIN_ESTIMATE, Sample};
use primitives::MatrixView;
use primitives::simd::{fearless::f64x8, *};
use std::sync::Arc;

/// The least floor, as a share of a column's variance: below it a variance is rounding error.
const MIN_VARIANCE_FLOOR: f64 = 1e-14;
/// A state with less weight in a column keeps its distribution.
const NO_DATA: f64 = 1e-10;

/// A gamma prior on a Poisson rate: so many events in so many frames.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RatePrior {
    pub events: f64,
    pub exposure: f64,
}

/// How narrow a column's densities may become.
#[derive(Debug)]
struct Floor {
    variance: f64,
    resolution: Resolution,
}

/// A [`Distribution`] for each column in each state. A NaN is a missing cell, and the rest of its row still counts.
#[derive(Clone, Debug)]
pub struct ColumnEmission {
    dim: usize,
    /// State after state.
    distributions: Vec<Distribution>,
    log_densities: Vec<LogDensity>,
    update: UpdateOptions,
    pseudo_count: f64,
    /// For each distribution, or empty.
    rate_priors: Arc<[RatePrior]>,
    /// For each column of the frames that it was prepared for.
    floors: Arc<[Floor]>,
    collapse: f64,
}

impl PartialEq for ColumnEmission {
    fn eq(&self, other: &Self) -> bool {
        (self.dim, &self.distributions) == (other.dim, &other.distributions)
    }
}

impl ColumnEmission {
    /// Takes each state's distributions. A column must be of one kind, with one number of symbols, in all states.
    pub fn new(mut states: Vec<Vec<Distribution>>) -> Result<Self, HmmError> {
        let shape = |state: &[Distribution]| state.iter().map(|own| (own.kind(), own.new_sums().len())).collect();
        let first: Vec<_> = states.first().map(|state| shape(state)).unwrap_or_default();
        if first.is_empty() {
            return Err(HmmError::Emission("a model needs a state and a column".into()));
        }
        for (index, state) in states.iter_mut().enumerate() {
            let refuse = |problem| HmmError::Emission(format!("state {index}: {problem}"));
            if shape(state) != first {
                return Err(refuse("its columns differ from those of state 0 in kind, number or symbols".into()));
            }
            state.iter_mut().try_for_each(Distribution::validate).map_err(|error| refuse(error.to_string()))?;
        }
        let distributions = states.concat();
        Ok(Self {
            dim: first.len(),
            log_densities: distributions.iter().map(Distribution::log_density).collect(),
            distributions,
            update: UpdateOptions::default(),
            pseudo_count: 0.0,
            rate_priors: Arc::default(),
            floors: Arc::default(),
            collapse: 0.0,
        })
    }

    /// The same distributions, to be trained with the floors of `update`, and with priors.
    pub(crate) fn with_training(self, update: UpdateOptions, pseudo_count: f64, rate_priors: Vec<RatePrior>) -> Self {
        Self { update, pseudo_count, rate_priors: rate_priors.into(), ..self }
    }

    /// The distributions of each state.
    pub fn states(&self) -> std::slice::ChunksExact<'_, Distribution> {
        self.distributions.chunks_exact(self.dim)
    }

    /// The kind of each column.
    pub fn kinds(&self) -> Vec<EmissionKind> {
        self.distributions[..self.dim].iter().map(Distribution::kind).collect()
    }

    fn column(&self, column: usize) -> impl Iterator<Item = &Distribution> {
        self.distributions[column..].iter().step_by(self.dim)
    }

    fn floor(&self, frames: MatrixView<'_, f64>, column: usize) -> Floor {
        let mut floor = Floor { variance: 0.0, resolution: Resolution::default() };
        if self.distributions[column].width().is_none() {
            return floor;
        }
        let values = || frames.iter_rows().map(|row| row[column]).filter(|value| !value.is_nan());
        let count = values().count() as f64;
        let origin = values().next().unwrap_or(0.0);
        let shift = values().map(|value| value - origin).sum::<f64>() / count;
        let variance = values().map(|value| (value - origin - shift).powi(2) / count).sum::<f64>();
        let share = self.update.variance_floor.max(MIN_VARIANCE_FLOOR);
        floor.variance = if (share * variance).is_normal() { share * variance } else { share };
        if self.update.resolution_floor {
            floor.resolution = Resolution::of(frames, column);
        }
        floor
    }

    /// The new distribution at `index`, and whether a floor held it up.
    fn reestimate_one(&self, index: usize, sums: &[f64]) -> (Distribution, bool) {
        let old = &self.distributions[index];
        if sums[0] < NO_DATA {
            return (old.clone(), false);
        }
        let mut sums = sums.to_vec();
        if let (Distribution::Poisson(_), Some(prior)) = (old, self.rate_priors.get(index)) {
            sums[0] += prior.exposure;
            sums[1] += prior.events;
        }
        let floor = self.floors.get(index % self.dim);
        let least =
            |mean| floor.map_or(MIN_VARIANCE_FLOOR, |own| own.variance.max(own.resolution.least_variance(mean)));
        old.reestimate(&sums, self.pseudo_count, least)
    }

    /// The log-densities of a group of frames in one state.
    #[inline(always)]
    fn score_group<S: Simd>(&self, simd: S, state: usize, columns: &[Cells]) -> f64x8<S> {
        let mut total = f64x8::splat(simd, 0.0);
        for (log_density, cells) in self.log_densities[state * self.dim..].iter().zip(columns) {
            total += log_density.of(simd, cells);
        }
        total
    }
}

/// The cells of some frames: all the columns of one group, and then of the next.
#[derive(Debug)]
pub struct Chunk(Vec<Cells>);

impl Emission for ColumnEmission {
    type Value = f64;
    type Chunk = Chunk;
    /// The sums of each distribution.
    type Stats = Vec<Vec<f64>>;

    fn num_states(&self) -> usize {
        self.distributions.len() / self.dim
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn num_parameters(&self) -> usize {
        // Where the data has no zeros, their mass is only kept from vanishing, and is no parameter.
        let has_zeros = |own: &Distribution| matches!(own, Distribution::Gamma { zero, .. } if *zero > MIN_ESTIMATE);
        let in_column = |column| {
            let mass = usize::from(self.column(column).any(has_zeros));
            let in_state = |own: &Distribution| match own {
                Distribution::Discrete(all) => all.iter().filter(|&&chance| chance > 0.0).count() - 1,
                Distribution::Poisson(_) | Distribution::Bernoulli(_) => 1,
                _ => 2 + mass,
            };
            self.column(column).map(in_state).sum::<usize>()
        };
        (0..self.dim).map(in_column).sum()
    }

    #[inline]
    fn check(&self, frame: &[f64]) -> Result<(), String> {
        for (column, (own, &value)) in self.distributions.iter().zip(frame).enumerate() {
            let place = |problem| {
                if self.dim == 1 { problem } else { format!("in modelled column {column} (from 0), {problem}") }
            };
            own.check(value).map_err(place)?;
        }
        Ok(())
    }

    fn log_likelihoods(&self, frame: &[f64], out: &mut [f64]) {
        let Chunk(cells) = self.pack(&[frame]);
        dispatch!(level(), simd => for (state, out) in out.iter_mut().enumerate() {
            *out = self.score_group(simd, state, &cells)[0];
        });
    }

    fn prepare(&self, frames: MatrixView<'_, f64>) -> Self {
        Self { floors: (0..self.dim).map(|column| self.floor(frames, column)).collect(), collapse: 0.0, ..self.clone() }
    }

    fn prepare_like(&self, first: &Self, frames: MatrixView<'_, f64>) -> Self {
        if self.update != first.update {
            return self.prepare(frames);
        }
        Self { floors: first.floors.clone(), collapse: 0.0, ..self.clone() }
    }

    fn pack(&self, frames: &[&[f64]]) -> Chunk {
        let mut cells = Vec::with_capacity(frames.len().div_ceil(GROUP) * self.dim);
        for group in frames.chunks(GROUP) {
            for (column, own) in self.distributions[..self.dim].iter().enumerate() {
                let values = std::array::from_fn(|i| group.get(i).map_or(f64::NAN, |frame| frame[column]));
                cells.push(Cells::new(own.kind(), values));
            }
        }
        Chunk(cells)
    }

    fn score(&self, Chunk(cells): &Chunk, out: &mut [Lane]) {
        let states = self.num_states();
        dispatch!(level(), simd => for state in 0..states {
            for (group, columns) in cells.chunks_exact(self.dim).enumerate() {
                StateLanes { state, states }.store(self.score_group(simd, state, columns), out, group);
            }
        });
    }

    fn new_stats(&self) -> Self::Stats {
        self.distributions.iter().map(Distribution::new_sums).collect()
    }

    fn accumulate(&self, Chunk(cells): &Chunk, posteriors: &[Lane], stats: &mut Self::Stats) {
        let states = self.num_states();
        dispatch!(level(), simd => for (index, (own, sums)) in self.distributions.iter().zip(stats).enumerate() {
            let groups = cells[index % self.dim..].iter().step_by(self.dim);
            own.accumulate(simd, groups, (posteriors, StateLanes { state: index / self.dim, states }), sums);
        });
    }

    fn merge(&self, stats: &mut Self::Stats, other: &Self::Stats) {
        for (sum, term) in stats.iter_mut().flatten().zip(other.iter().flatten()) {
            *sum += term;
        }
    }

    fn reestimate(&self, stats: &Self::Stats, notes: &mut Vec<String>) -> Self {
        let estimates = stats.iter().enumerate().map(|(index, sums)| self.reestimate_one(index, sums));
        let (distributions, floored): (Vec<Distribution>, Vec<bool>) = estimates.unzip();
        let spread = |index: usize| {
            let log_variance = distributions[index].width()?.ln();
            Some(Spread { frames: stats[index][0], log_variance, is_floored: floored[index] })
        };
        let density = |index: usize| {
            let own = &distributions[index];
            Some(ColumnDensity { frames: stats[index][0], mean: own.mean(), variance: own.width()? })
        };
        let collapse_in = |column| {
            let states = (column..stats.len()).step_by(self.dim);
            let on_heaps =
                self.floors.get(column).map(|own| own.resolution.gain_on_heaps(states.clone().filter_map(density)));
            Spread::collapse(&states.filter_map(spread).collect::<Vec<_>>(), 1) + on_heaps.unwrap_or(0.0)
        };
        for (state, _) in floored.chunks_exact(self.dim).enumerate().filter(|(_, own)| own.contains(&true)) {
            notes.push(format!("The variance floor holds up state {state}: too few or repeated points."));
        }
        Self {
            collapse: (0..self.dim).map(collapse_in).sum(),
            log_densities: distributions.iter().map(Distribution::log_density).collect(),
            distributions,
            rate_priors: self.rate_priors.clone(),
            floors: self.floors.clone(),
            ..*self
        }
    }

    fn collapse(&self) -> f64 {
        self.collapse
    }
}

impl Sample for ColumnEmission {
    fn sample(&self, state: usize, rng: &mut dyn hmm_core::rand::Rng, out: &mut Vec<f64>) {
        out.extend(self.distributions[state * self.dim..][..self.dim].iter().map(|own| own.sample(rng)));
    }
}
