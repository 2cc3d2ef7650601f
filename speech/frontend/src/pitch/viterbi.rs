//! The Viterbi search over candidates, where a move from j to i costs k·(i − j)².
//!
//! Trying every pair would be most of the tracker's time. But that cost is convex, so the best predecessor never falls
//! as i rises. A step therefore first finds where the predecessors of every sixteenth state lie, and each group of
//! sixteen states then looks only between its neighbour's and its own. Both parts are branch-free SIMD, and the result
//! is exact. No back pointers are kept: the way back needs one predecessor in each frame, and finds it again.

use primitives::blocks::{LANES, Lane};
use primitives::simd::{Select, Simd, SimdBase, SimdFloat, f32x16};

/// The cost of a lane that is not a state. Sums of a few stay finite.
pub(super) const IMPOSSIBLE: f32 = 1e30;
/// Predecessors are tried in runs of this many.
const RUN: usize = 8;

type Run = [f32; RUN];

#[derive(Default)]
pub(super) struct Scratch {
    /// The previous frame's costs, less their least, and with k·r² added at place r of each run.
    runs: Vec<Run>,
    /// By group, the run that holds the best predecessor of its last state.
    last_runs: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Viterbi {
    /// k.
    pub penalty: f32,
}

#[inline(always)]
fn lane_numbers<S: Simd>(simd: S) -> f32x16<S> {
    f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32))
}

impl Viterbi {
    /// The least cost of coming from `run` to states that lie `distance` past its first. With r for the place in the
    /// run, (d − r)² = d² − 2dr + r², and only the middle term need be computed for each pair.
    #[inline(always)]
    fn arrive<S: Simd>(self, run: &Run, distance: f32x16<S>) -> f32x16<S> {
        let scaled = distance * self.penalty;
        let mut least = f32x16::splat(distance.simd, run[0]);
        for (place, &cost) in run.iter().enumerate().skip(1) {
            least = least.min(scaled.mul_add(-2.0 * place as f32, cost));
        }
        scaled.mul_add(distance, least)
    }

    #[inline(always)]
    fn fill_runs<S: Simd>(self, simd: S, previous: &[Lane], runs: &mut Vec<Run>) {
        let mut least = f32x16::splat(simd, IMPOSSIBLE);
        for costs in previous {
            least = least.min(costs.load(simd));
        }
        let squares = f32x16::load_array(simd, std::array::from_fn(|lane| (lane % RUN).pow(2) as f32));
        let offsets = squares * self.penalty - least.reduce_min();
        runs.resize(previous.len() * LANES / RUN, Run::default());
        for (costs, runs) in previous.iter().zip(runs.as_flattened_mut().as_chunks_mut::<LANES>().0) {
            (costs.load(simd) + offsets).store_array(runs);
        }
    }

    #[inline(always)]
    fn find_last_runs<S: Simd>(self, simd: S, groups: usize, Scratch { runs, last_runs }: &mut Scratch) {
        last_runs.clear();
        while last_runs.len() < groups {
            let first_run = last_runs.last().copied().unwrap_or(0);
            let last_states = (lane_numbers(simd) + (last_runs.len() + 1) as f32) * LANES as f32 - 1.0;
            let mut number = f32x16::splat(simd, first_run as f32);
            let mut least = f32x16::splat(simd, f32::MAX);
            let mut best = number;
            for run in &runs[first_run..] {
                let cost = self.arrive(run, number.mul_add(-(RUN as f32), last_states));
                best = cost.simd_lt(least).select(number, best);
                least = least.min(cost);
                number += 1.0;
            }
            last_runs.extend(best.to_array().map(|run| run as u16 as usize));
        }
    }

    /// Adds to each state's own cost in a frame that of the best path to it, given the totals of the `previous` frame.
    /// A constant is taken off them all, which keeps them small.
    #[inline(always)]
    pub fn step<S: Simd>(self, simd: S, previous: &[Lane], costs: &mut [Lane], scratch: &mut Scratch) {
        self.fill_runs(simd, previous, &mut scratch.runs);
        self.find_last_runs(simd, costs.len(), scratch);
        let mut states = lane_numbers(simd);
        let mut first_run = 0;
        for (costs, &last_run) in costs.iter_mut().zip(&scratch.last_runs) {
            // Rounding can put two predecessors of nearly equal cost out of order.
            let runs = first_run.min(last_run)..first_run.max(last_run) + 1;
            let mut distance = states - (runs.start * RUN) as u16 as f32;
            let mut least = f32x16::splat(simd, f32::MAX);
            for run in &scratch.runs[runs] {
                least = least.min(self.arrive(run, distance));
                distance -= RUN as f32;
            }
            costs.store(costs.load(simd) + least);
            states += LANES as f32;
            first_run = last_run;
        }
    }

    /// The state of the best path in a frame with these `totals`, given its state in the next frame if there is one.
    /// Of equals it is the first.
    #[inline(always)]
    pub fn best_state<S: Simd>(self, simd: S, totals: &[Lane], next: Option<usize>) -> usize {
        let penalty = if next.is_some() { self.penalty } else { 0.0 };
        let next = next.unwrap_or(0) as f32;
        let mut states = lane_numbers(simd);
        let mut least = f32x16::splat(simd, f32::MAX);
        let mut best = states;
        for totals in totals {
            let distance = states - next;
            let cost = (distance * penalty).mul_add(distance, totals.load(simd));
            best = cost.simd_lt(least).select(states, best);
            least = least.min(cost);
            states += LANES as f32;
        }
        least.simd_eq(least.reduce_min()).select(best, states).reduce_min() as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::hash::fraction;
    use primitives::simd::{dispatch, levels};

    #[test]
    fn a_step_and_the_way_back_match_trying_every_pair_at_every_level() {
        let cases = [(1, 1e-3), (16, 0.1), (17, 0.0), (417, 2.5e-6), (417, 1e-3), (556, 2.5e-6), (556, 1e-9)];
        for (seed, (states, penalty)) in (0..).zip(cases.repeat(4)) {
            let (period, noise) = (3.0 + 40.0 * fraction(seed), fraction(100 + seed).powi(6));
            let total = |j: usize| (0.01 * (j as f64 / period).sin() + noise * fraction(1000 * seed + j as u64)) as f32;
            let lane = |first: usize| {
                Lane(std::array::from_fn(|j| if first + j < states { total(first + j) } else { IMPOSSIBLE }))
            };
            let previous: Vec<_> = (0..states).step_by(LANES).map(lane).collect();
            let through = |j: usize, i: usize| total(j) + penalty * (i.abs_diff(j).pow(2) as f32);
            let constant = (0..states).map(total).fold(f32::MAX, f32::min);
            for (name, level) in levels() {
                let viterbi = Viterbi { penalty };
                let mut costs = vec![Lane::default(); previous.len()];
                dispatch!(level, simd => viterbi.step(simd, &previous, &mut costs, &mut Scratch::default()));
                for i in 0..states {
                    let expected = (0..states).map(|j| through(j, i)).fold(f32::MAX, f32::min);
                    let is_close = |cost: f32| (cost - expected).abs() < 1e-6 + 1e-5 * penalty * 64.0;
                    assert!(is_close(costs[i / LANES].0[i % LANES] + constant), "{name}: case {seed}, state {i}");
                    let from = dispatch!(level, simd => viterbi.best_state(simd, &previous, Some(i)));
                    assert!(is_close(through(from, i)), "{name}: case {seed}, state {i}");
                }
                assert_eq!(total(dispatch!(level, simd => viterbi.best_state(simd, &previous, None))), constant);
            }
        }
    }
}
