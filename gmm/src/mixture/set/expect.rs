//! The E step of a [`MixtureSet`].

use super::chunk::{ExactFrames, cell};
use super::exact::normalise;
use super::{Chunk, MixtureSet};
use crate::estimates::Estimates;
use crate::{DiagStats, FullStats, Scratch, Stats};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use serde::{Deserialize, Serialize};

/// The statistics of each group of components, in the set's standardised space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SetStats {
    Diagonal(Vec<DiagStats>),
    Full(Vec<FullStats>),
}

/// Evaluates `$body` with the groups of either variant.
macro_rules! with_groups {
    ($stats:expr, $groups:ident => $body:expr) => {
        match $stats {
            SetStats::Diagonal($groups) => $body,
            SetStats::Full($groups) => $body,
        }
    };
}

impl SetStats {
    /// Adds statistics of the same set.
    pub(crate) fn merge(&mut self, other: &Self) {
        match (self, other) {
            (Self::Diagonal(mine), Self::Diagonal(theirs)) => mine.iter_mut().zip(theirs).for_each(|(a, b)| a.merge(b)),
            (Self::Full(mine), Self::Full(theirs)) => mine.iter_mut().zip(theirs).for_each(|(a, b)| a.merge(b)),
            _ => panic!("the statistics are of different models"),
        }
    }

    /// Whether both have one shape and the same centres.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.centres() == other.centres()
    }

    fn centres(&self) -> Vec<&Matrix<f32>> {
        with_groups!(self, groups => groups.iter().map(Stats::centres).collect())
    }

    /// Multiplies the weight of every frame.
    pub(crate) fn scale(&mut self, factor: f64) {
        with_groups!(self, groups => groups.iter_mut().flat_map(Stats::values_mut).for_each(|sum| *sum *= factor));
    }

    pub(crate) fn occupancy(&self) -> f64 {
        with_groups!(self, groups => groups.iter().map(Stats::occupancy).sum())
    }

    pub(crate) fn occupancies(&self) -> Vec<f64> {
        with_groups!(self, groups => groups.iter().flat_map(Stats::occupancies).collect())
    }

    pub(super) fn estimates(&self) -> Estimates {
        with_groups!(self, groups => Estimates::of(groups))
    }

    /// Adds frames with given posteriors to one group.
    pub(super) fn add(&mut self, group: usize, blocks: &[Lane], posteriors: &[Lane], scratch: &mut Scratch) {
        with_groups!(self, groups => groups[group].add(blocks, posteriors, scratch));
    }
}

/// Working memory of [`MixtureSet::accumulate`].
#[derive(Debug, Default)]
pub(crate) struct SetScratch {
    scratch: Scratch,
    posteriors: Vec<Lane>,
    blocks: Vec<Lane>,
    weights: Vec<Lane>,
}

impl MixtureSet {
    pub(crate) fn new_stats(&self) -> SetStats {
        let centres = self.parameters.groups().map(|group| self.centres.view().slice_rows(group));
        if self.parameters.kind.has_matrices() {
            SetStats::Full(centres.map(Stats::around).collect())
        } else {
            SetStats::Diagonal(centres.map(Stats::around).collect())
        }
    }

    /// The log-likelihood of the complete frames that a set of one state has accumulated.
    pub(crate) fn log_likelihood(&self, stats: &SetStats) -> f64 {
        with_groups!(stats, groups => groups[0].log_likelihood()) + stats.occupancy() * self.log_jacobian
    }

    /// Adds a chunk's frames, which have the weights `posteriors[block * states + state]`.
    pub(crate) fn accumulate(&self, chunk: &Chunk, posteriors: &[Lane], stats: &mut SetStats, work: &mut SetScratch) {
        let states = self.parameters.states;
        let dim = self.parameters.dim();
        for exact in &chunk.exact {
            self.accumulate_exact(exact, posteriors, stats);
        }
        let mut posteriors = posteriors;
        if chunk.skipped().next().is_some() {
            posteriors.clone_into(&mut work.posteriors);
            for position in chunk.skipped() {
                for state in 0..states {
                    *cell(&mut work.posteriors, states, position, state) = 0.0;
                }
            }
            posteriors = &work.posteriors;
        }
        if self.parameters.has_single_gaussians() {
            return stats.add(0, &chunk.blocks, posteriors, &mut work.scratch);
        }
        let has_weight = |lane: &&Lane| lane.0.iter().fold(false, |any, &weight| any | (weight > 0.0));
        for (state, kernel) in self.kernels.iter().enumerate() {
            let own = || posteriors[state..].iter().step_by(states);
            work.weights.clear();
            work.weights.extend(own().filter(has_weight));
            let mut blocks = &chunk.blocks;
            if work.weights.len() * dim < blocks.len() {
                work.blocks.clear();
                for (block, _) in blocks.chunks_exact(dim).zip(own()).filter(|(_, weights)| has_weight(weights)) {
                    work.blocks.extend_from_slice(block);
                }
                blocks = &work.blocks;
            }
            let weights = &work.weights;
            let scratch = &mut work.scratch;
            with_groups!(stats, groups => groups[state].accumulate_with(&**kernel, blocks, weights, scratch));
        }
    }

    fn accumulate_exact(&self, exact: &ExactFrames, posteriors: &[Lane], stats: &mut SetStats) {
        let parameters = &self.parameters;
        let marginal = self.marginal(exact.first());
        let mut weighted = Matrix::zeros(exact.frames().len(), parameters.weights.len());
        let mut log_likelihood = 0.0;
        for ((position, frame), weighted) in exact.frames().zip(weighted.iter_rows_mut()) {
            if !parameters.has_single_gaussians() {
                marginal.log_joint(parameters, frame, weighted);
            }
            let lanes = &posteriors[position / LANES * parameters.states..];
            for (weighted, lane) in weighted.chunks_exact_mut(parameters.components()).zip(lanes) {
                let weight = f64::from(lane.0[position % LANES]);
                log_likelihood += weight * (normalise(weighted) - self.log_jacobian);
                for posterior in weighted.iter_mut() {
                    *posterior *= weight;
                }
            }
        }
        with_groups!(stats, groups => groups[0].values_mut()[0] += log_likelihood);
        for (index, group) in parameters.groups().enumerate() {
            for k in group.clone().filter(|&k| weighted.iter_rows().any(|weighted| weighted[k] > 0.0)) {
                let frames =
                    exact.frames().zip(weighted.iter_rows()).map(|((_, frame), weighted)| (frame, weighted[k]));
                let sums = self.expected_sums(&marginal, k, frames.filter(|&(_, weight)| weight > 0.0));
                with_groups!(stats, groups => groups[index].add_centred(k - group.start, sums.values()));
            }
        }
    }
}
