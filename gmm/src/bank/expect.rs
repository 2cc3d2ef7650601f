//! The E step of a [`Bank`].

use super::chunk::{Aside, cell};
use super::exact::normalise;
use super::{Bank, Chunk};
use crate::estimates::Estimates;
use crate::{DiagStats, FullStats, Scratch, Stats};
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use serde::{Deserialize, Serialize};

/// The statistics of each group of components, in the bank's standardised space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum BankStats {
    Diagonal(Vec<DiagStats>),
    Full(Vec<FullStats>),
}

/// Evaluates `$body` with the groups of either variant.
macro_rules! with_groups {
    ($stats:expr, $groups:ident => $body:expr) => {
        match $stats {
            BankStats::Diagonal($groups) => $body,
            BankStats::Full($groups) => $body,
        }
    };
}

impl BankStats {
    /// Adds statistics of the same bank.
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

    pub(super) fn occupancies(&self) -> Vec<f64> {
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

/// Working memory of [`Bank::accumulate`].
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    scratch: Scratch,
    posteriors: Vec<Lane>,
    blocks: Vec<Lane>,
    weights: Vec<Lane>,
}

impl Bank {
    pub(crate) fn new_stats(&self) -> BankStats {
        let centres = self.parameters.groups().map(|group| self.centres.view().slice_rows(group));
        match self.parameters.kind.has_matrices() {
            true => BankStats::Full(centres.map(Stats::around).collect()),
            false => BankStats::Diagonal(centres.map(Stats::around).collect()),
        }
    }

    /// The log-likelihood of the complete frames that a bank of one state has accumulated.
    pub(crate) fn log_likelihood(&self, stats: &BankStats) -> f64 {
        with_groups!(stats, groups => groups[0].log_likelihood()) + stats.occupancy() * self.log_jacobian
    }

    /// Adds a chunk's frames, which have the weights `posteriors[block * states + state]`.
    pub(crate) fn accumulate(&self, chunk: &Chunk, posteriors: &[Lane], stats: &mut BankStats, work: &mut Workspace) {
        let (states, dim) = (self.parameters.states, self.parameters.dim());
        chunk.aside.iter().for_each(|aside| self.accumulate_aside(aside, posteriors, stats));
        let mut posteriors = posteriors;
        if chunk.skipped().next().is_some() {
            posteriors.clone_into(&mut work.posteriors);
            for place in chunk.skipped() {
                (0..states).for_each(|state| *cell(&mut work.posteriors, states, place, state) = 0.0);
            }
            posteriors = &work.posteriors;
        }
        if self.parameters.is_flat() {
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
            with_groups!(stats, groups => groups[state].accumulate_with(&**kernel, blocks, &work.weights, &mut work.scratch));
        }
    }

    fn accumulate_aside(&self, aside: &Aside, posteriors: &[Lane], stats: &mut BankStats) {
        let (parameters, marginal) = (&self.parameters, self.marginal(aside.first()));
        let (mut shares, mut log_likelihood) = (Matrix::zeros(aside.frames().len(), parameters.weights.len()), 0.0);
        for ((place, frame), shares) in aside.frames().zip(shares.iter_rows_mut()) {
            if !parameters.is_flat() {
                marginal.log_joint(parameters, frame, shares);
            }
            let lanes = &posteriors[place / LANES * parameters.states..];
            for (shares, lane) in shares.chunks_exact_mut(parameters.components()).zip(lanes) {
                let weight = f64::from(lane.0[place % LANES]);
                log_likelihood += weight * (normalise(shares) - self.log_jacobian);
                shares.iter_mut().for_each(|share| *share *= weight);
            }
        }
        with_groups!(stats, groups => groups[0].values_mut()[0] += log_likelihood);
        for (index, group) in parameters.groups().enumerate() {
            for k in group.clone().filter(|&k| shares.iter_rows().any(|shares| shares[k] > 0.0)) {
                let frames = aside.frames().zip(shares.iter_rows()).map(|((_, frame), shares)| (frame, shares[k]));
                let sums = self.expected_sums(&marginal, k, frames.filter(|&(_, weight)| weight > 0.0));
                with_groups!(stats, groups => groups[index].add_centred(k - group.start, sums.values()));
            }
        }
    }
}
