//! The two steps that estimating classes alternates: each class's transform, and each state's class.

use super::labels::argmin;
use crate::covariances::{PackedCovariances, check_components, dot_rows, variance_probes};
use crate::stc::{block_of, log_product, optimise_blocks};
use crate::{Stc, StcOptions, TransformError};
use primitives::{Matrix, Moments, linalg};
use rayon::prelude::*;
use std::ops::Range;

/// The components of some states, block by block.
pub(crate) struct Components<'a> {
    options: &'a StcOptions,
    blocks: Vec<(Range<usize>, PackedCovariances)>,
    /// For each component, its state and its frames.
    state_of: Vec<usize>,
    counts: Vec<f64>,
    state_counts: Vec<f64>,
}

impl<'a> Components<'a> {
    pub fn new(states: &[&[Moments]], options: &'a StcOptions) -> Result<Self, TransformError> {
        let components: Vec<&Moments> = states.iter().copied().flatten().collect();
        let mut blocks = Vec::new();
        for range in options.ranges(check_components(&components)?)? {
            blocks.push((range.clone(), options.covariances(&components, range)?));
        }
        let counts = blocks[0].1.counts.clone();
        let state_of = states.iter().enumerate().flat_map(|(s, state)| std::iter::repeat_n(s, state.len())).collect();
        let state_counts = states.iter().map(|state| state.iter().map(Moments::count).sum()).collect();
        Ok(Self { options, blocks, state_of, counts, state_counts })
    }

    pub fn dim(&self) -> usize {
        self.blocks.iter().map(|(range, _)| range.len()).sum()
    }

    /// The frames of each class.
    pub fn class_counts(&self, labels: &[usize], classes: usize) -> Vec<f64> {
        let mut counts = vec![0.0; classes];
        for (&label, count) in labels.iter().zip(&self.state_counts) {
            counts[label] += count;
        }
        counts
    }

    /// Improves the transform of each class that has enough frames; `None` for a class without any.
    pub fn refine(&self, labels: &[usize], starts: &[Matrix<f64>]) -> Result<Vec<Option<Stc>>, TransformError> {
        let class_counts = self.class_counts(labels, starts.len());
        let held = StcOptions { max_iterations: 0, ..self.options.clone() };
        let refine = |(class, start): (usize, &Matrix<f64>)| {
            let is_member = |&m: &usize| labels[self.state_of[m]] == class && self.counts[m] > 0.0;
            let members: Vec<usize> = (0..self.counts.len()).filter(is_member).collect();
            if members.is_empty() {
                return Ok(None);
            }
            let blocks: Vec<_> = self.blocks.iter().map(|(range, all)| (range.clone(), all.select(&members))).collect();
            let options = if class_counts[class] < self.options.min_class_frames { &held } else { self.options };
            optimise_blocks(&blocks, start, options).map(Some)
        };
        starts.par_iter().enumerate().with_max_len(1).map(refine).collect()
    }

    /// For each state, minus its log-likelihood under a transform with the best variances.
    fn costs(&self, transform: &Matrix<f64>) -> Vec<f64> {
        let mut costs = vec![0.0; self.state_counts.len()];
        for (range, all) in &self.blocks {
            let block = block_of(transform, range);
            let constant = 0.5 * range.len() as f64 * (std::f64::consts::TAU.ln() + 1.0) - linalg::log_abs_det(&block);
            for (m, variances) in dot_rows(all.rows.view(), variance_probes(&block).view()).iter_rows().enumerate() {
                costs[self.state_of[m]] += self.counts[m] * (constant + 0.5 * log_product(variances));
            }
        }
        costs
    }

    /// Moves each state to the transform that suits it best, unless that would leave its class too few frames.
    /// Returns the log-likelihood a frame.
    pub fn reassign(&self, labels: &mut [usize], transforms: &[Matrix<f64>]) -> f64 {
        let costs: Vec<_> = transforms.par_iter().map(|transform| self.costs(transform)).collect();
        let mut class_counts = self.class_counts(labels, transforms.len());
        let enough = self.options.min_class_frames;
        let mut total = 0.0;
        for (state, label) in labels.iter_mut().enumerate() {
            let best = argmin(costs.iter().map(|costs| costs[state]));
            let remaining = (class_counts[*label] - self.state_counts[state]).max(0.0);
            let would_starve = class_counts[*label] >= enough && remaining < enough;
            if costs[best][state] < costs[*label][state] && !would_starve {
                class_counts[*label] = remaining;
                class_counts[best] += self.state_counts[state];
                *label = best;
            }
            total -= costs[*label][state];
        }
        total / self.counts.iter().sum::<f64>()
    }
}
