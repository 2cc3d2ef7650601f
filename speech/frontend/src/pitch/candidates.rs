//! The pitches among which the search chooses, and the correlation at their lags, which are not whole numbers.

use super::lowpass::windowed_sinc;
use super::options::PitchOptions;
use super::viterbi::IMPOSSIBLE;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Simd, SimdBase, SimdFloat, f32x16};
use std::ops::Range;

/// Sixteen consecutive candidates.
#[derive(Clone, Debug)]
struct Group {
    /// The column of the correlations at which the weights start.
    first: usize,
    weights: Vec<Lane>,
    /// A candidate's cost is its correlation times this...
    cost_factor: Lane,
    /// ...plus this, which rules out the lanes past the last candidate.
    cost_offset: Lane,
}

impl Group {
    /// Their correlations, from a frame's at the whole lags.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, correlations: &[f32]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (weights, &correlation) in self.weights.iter().zip(&correlations[self.first..]) {
            sum = weights.load(simd).mul_add(correlation, sum);
        }
        sum
    }
}

/// Evenly spaced in log pitch, from the highest.
#[derive(Clone, Debug)]
pub(super) struct Candidates {
    /// In Hz.
    pub pitches: Vec<f32>,
    groups: Vec<Group>,
}

impl Candidates {
    /// `lags` are the whole ones at which the correlation is measured.
    pub fn new(options: &PitchOptions, lags: Range<usize>) -> Self {
        let ratio = 1.0 + f64::from(options.delta_pitch);
        let falling = std::iter::successors(Some(f64::from(options.max_f0)), |pitch| Some(pitch / ratio));
        let pitches: Vec<f64> = falling.take_while(|&pitch| pitch >= f64::from(options.min_f0)).collect();
        let zeros = options.upsample_filter_width;
        let group = |pitches: &[f64]| {
            let lane = |spare: f32, value: &dyn Fn(f64) -> f64| {
                Lane(std::array::from_fn(|index| pitches.get(index).map_or(spare, |&pitch| value(pitch) as f32)))
            };
            let column = |pitch: f64| options.rate() / pitch - lags.start as f64;
            let first = (column(pitches[0]) - zeros as f64).ceil() as usize;
            let end = ((column(pitches[pitches.len() - 1]) + zeros as f64).ceil() as usize).min(lags.len());
            let weights = |whole: usize| lane(0.0, &|pitch| windowed_sinc(column(pitch) - whole as f64, zeros));
            Group {
                first,
                weights: (first..end).map(weights).collect(),
                // The paper's cost is 1 more, which changes no path and would take the low bits of a quiet frame's.
                cost_factor: lane(0.0, &|pitch| f64::from(options.soft_min_f0) / pitch - 1.0),
                cost_offset: lane(IMPOSSIBLE, &|_| 0.0),
            }
        };
        let groups = pitches.chunks(LANES).map(group).collect();
        Self { pitches: pitches.into_iter().map(|pitch| pitch as f32).collect(), groups }
    }

    /// The lanes that hold a value for each candidate.
    pub fn num_groups(&self) -> usize {
        self.groups.len()
    }

    /// The cost of each candidate in a frame that has these `correlations` at the whole lags.
    #[inline(always)]
    pub fn costs<S: Simd>(&self, simd: S, correlations: &[f32], costs: &mut [Lane]) {
        for (group, costs) in self.groups.iter().zip(costs) {
            let interpolated = group.interpolate(simd, correlations);
            costs.store(interpolated.mul_add(group.cost_factor.load(simd), group.cost_offset.load(simd)));
        }
    }

    /// The correlation at one candidate's lag.
    #[inline(always)]
    pub fn correlation<S: Simd>(&self, simd: S, correlations: &[f32], candidate: usize) -> f32 {
        self.groups[candidate / LANES].interpolate(simd, correlations).to_array()[candidate % LANES]
    }
}
