//! The recursions over one bundle, in whichever arithmetic is asked for.

use super::arcs::{Arcs, TILE};
use super::layout::Bundle;
use super::{Sink, Source, best, scaled, wide};
use crate::{CHUNK_BLOCKS, Counts, distribution::log_sum};
use primitives::blocks::{LANES, Lane};
use primitives::simd::{fearless::mask32x16, *};
use std::ops::Range;

/// Smaller posteriors become 0: they are within the error of the recursions, and would slow emission
/// models down with subnormal products.
const LEAST_POSTERIOR: f32 = 1e-12;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Arithmetic {
    /// Sums of products in plain `f32`.
    #[default]
    Scaled,
    /// Sums of products with a separate exponent.
    Wide,
    /// Maxima of sums of logarithms.
    Best,
}

/// Why a recursion gave up.
#[derive(Clone, Copy)]
pub enum Halt {
    /// [`Arithmetic::Scaled`] cannot vouch for its result.
    Range,
    /// No path survives this row of the frames, or a score there is NaN or +∞.
    Row(usize),
}

/// The logarithm of α just before each lane's piece, or of β at its last frame. `None` where the sequence ends.
pub type Edges<'a> = [Option<&'a [f64]>; LANES];

/// A lane per state, for one step or many. Only [`Arithmetic::Wide`] uses the exponents.
#[derive(Default)]
pub struct Table {
    pub values: Vec<Lane>,
    pub exponents: Vec<Lane>,
}

fn grow(lanes: &mut Vec<Lane>, len: usize) {
    if lanes.len() < len {
        *lanes = vec![Lane::default(); len];
    }
}

impl Table {
    fn reserve(&mut self, len: usize, arithmetic: Arithmetic) {
        grow(&mut self.values, len);
        grow(&mut self.exponents, if arithmetic == Arithmetic::Wide { len } else { 0 });
    }

    /// Fills the first row from logarithms, scaled to sum to 1. A lane without any is uniform.
    fn import(&mut self, edges: &Edges, states: usize, arithmetic: Arithmetic) {
        let convert = |log: f64, total: f64| match arithmetic {
            Arithmetic::Scaled => (((log - total).exp() as f32).max(scaled::FLOOR), 0.0),
            Arithmetic::Wide => wide::split(log - total),
            Arithmetic::Best => (log as f32, 0.0),
        };
        let (value, exponent) = convert(0.0, (states as f64).ln());
        self.values[..states].fill(Lane::splat(value));
        self.exponents.iter_mut().take(states).for_each(|lane| *lane = Lane::splat(exponent));
        for (lane, logs) in edges.iter().enumerate() {
            let Some(logs) = logs else { continue };
            let total = log_sum(logs.iter().copied());
            for (state, &log) in logs.iter().enumerate() {
                let (value, exponent) = convert(log, total);
                self.values[state].0[lane] = value;
                self.exponents.get_mut(state).into_iter().for_each(|exponents| exponents.0[lane] = exponent);
            }
        }
    }

    fn export(&self, cells: Range<usize>, lane: usize, arithmetic: Arithmetic) -> Vec<f64> {
        let log = |cell: usize| match arithmetic {
            Arithmetic::Scaled => f64::from(self.values[cell].0[lane]).ln(),
            Arithmetic::Wide => wide::join(self.values[cell].0[lane], self.exponents[cell].0[lane]),
            Arithmetic::Best => self.values[cell].0[lane].into(),
        };
        cells.map(log).collect()
    }
}

/// Which lanes hold what.
#[derive(Clone, Copy, Default)]
pub struct Lanes {
    /// The loaded steps that each lane has frames for.
    lens: Lane,
    /// 1 where step 0 starts a sequence.
    starts: Lane,
    /// The row of each lane's step 0.
    rows: [usize; LANES],
}

impl Lanes {
    /// The lanes that have a frame at `step`.
    #[inline(always)]
    pub fn live<S: Simd>(&self, simd: S, step: usize) -> mask32x16<S> {
        self.lens.load(simd).simd_gt(step as f32)
    }

    /// The lanes whose step 0 starts a sequence.
    #[inline(always)]
    pub fn starting<S: Simd>(&self, simd: S) -> mask32x16<S> {
        self.starts.load(simd).simd_gt(0.0)
    }

    /// Puts `values`, one for each state, in the lanes that start a sequence.
    #[inline(always)]
    pub fn start<S: Simd>(&self, simd: S, row: &mut [Lane], values: impl Iterator<Item = f32>) {
        for (lane, value) in row.iter_mut().zip(values) {
            lane.store(self.starting(simd).select(f32x16::splat(simd, value), lane.load(simd)));
        }
    }

    /// The lanes that come to `step` by a transition.
    #[inline(always)]
    pub fn moving<S: Simd>(&self, simd: S, step: usize) -> mask32x16<S> {
        if step == 0 { self.live(simd, 0) & !self.starting(simd) } else { self.live(simd, step) }
    }

    /// Halts at the first live lane of `failed`.
    #[inline(always)]
    pub fn check<S: Simd>(&self, simd: S, step: usize, failed: mask32x16<S>) -> Result<(), Halt> {
        match (failed & self.live(simd, step)).to_bitmask() {
            0 => Ok(()),
            bits => Err(Halt::Row(self.rows[bits.trailing_zeros() as usize] + step)),
        }
    }
}

/// A sum for each lane.
pub type Totals = [f64; LANES];

#[inline(always)]
pub fn add_live<S: Simd>(totals: &mut Totals, live: mask32x16<S>, terms: f32x16<S>, scale: f64) {
    let terms = live.select(terms, f32x16::splat(terms.simd, 0.0)).to_array();
    for lane in 0..LANES {
        totals[lane] += scale * f64::from(terms[lane]);
    }
}

#[inline(always)]
pub fn flush<S: Simd>(posterior: f32x16<S>) -> f32x16<S> {
    posterior.simd_gt(LEAST_POSTERIOR).select(posterior, f32x16::splat(posterior.simd, 0.0))
}

/// Where a state's value for a step of the chunk lies in [`Trellis::arrivals`]: a tile's values lie together.
#[inline(always)]
pub fn tiled(state: usize, step: usize) -> usize {
    (state / TILE * CHUNK_BLOCKS + step) * TILE + state % TILE
}

/// Where the results of a backward pass go.
pub struct Harvest<'a> {
    pub bundle: Bundle<'a>,
    pub sink: &'a mut dyn Sink,
    pub counts: Option<&'a mut Counts>,
}

/// The working memory of one task, kept from bundle to bundle.
#[derive(Default)]
pub struct Trellis {
    pub states: usize,
    pub steps: usize,
    pub lanes: Lanes,
    arithmetic: Arithmetic,
    /// b_t(j), relative to the frame's best state. Lanes without a frame hold 1.
    pub scores: Table,
    /// What the scores were divided by, as a logarithm summed over steps.
    offsets: Totals,
    /// Row 0 is α before step 0, and row t + 1 is α_t.
    pub alphas: Table,
    /// β at the step in hand.
    pub beta: Table,
    /// b_t(j) β_t(j) at the step in hand.
    pub scored_beta: Table,
    /// For each step of a chunk, the w_t(j) with ξ_t(i, j) = α_t−1(i) a_ij w_t(j).
    pub arrivals: Table,
    /// One chunk of α, state by state.
    pub departures: Vec<Lane>,
    /// One chunk of γ.
    pub posteriors: Vec<Lane>,
    /// The best state at each step of a chunk, after the best state at the step before it.
    pub path: Vec<[u32; LANES]>,
}

impl Trellis {
    /// Scores some chunks of a bundle. The first of their steps becomes step 0.
    pub fn load(
        &mut self,
        source: &dyn Source,
        bundle: Bundle,
        chunks: Range<usize>,
        arithmetic: Arithmetic,
    ) -> Result<(), Halt> {
        let (states, first) = (source.num_states(), chunks.start * CHUNK_BLOCKS);
        (self.states, self.arithmetic) = (states, arithmetic);
        self.steps = bundle.chunk_steps(chunks.end - 1).end - first;
        (self.lanes, self.offsets) = Default::default();
        for (lane, piece) in bundle.pieces.iter().enumerate() {
            self.lanes.lens.0[lane] = piece.len.saturating_sub(first).min(self.steps) as f32;
            self.lanes.rows[lane] = piece.row + first;
        }
        self.scores.reserve(self.steps * states, arithmetic);
        self.alphas.reserve((self.steps + 1) * states, arithmetic);
        self.beta.reserve(states, arithmetic);
        self.scored_beta.reserve(states, arithmetic);
        self.arrivals.reserve(CHUNK_BLOCKS * states.next_multiple_of(TILE), arithmetic);
        grow(&mut self.departures, CHUNK_BLOCKS * states);
        grow(&mut self.posteriors, CHUNK_BLOCKS * states);
        self.path.resize(CHUNK_BLOCKS + 1, [0; LANES]);
        for chunk in chunks {
            let steps = bundle.chunk_steps(chunk);
            let steps = steps.start - first..steps.end - first;
            let out = &mut self.scores.values[steps.start * states..steps.end * states];
            source.score(bundle, chunk, out, &mut self.offsets);
            dispatch!(level(), simd => self.normalise_scores(simd, steps))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn normalise_scores<S: Simd>(&mut self, simd: S, steps: Range<usize>) -> Result<(), Halt> {
        let zero = f32x16::splat(simd, 0.0);
        for step in steps {
            let (cells, live) = (step * self.states..(step + 1) * self.states, self.lanes.live(simd, step));
            let row = &mut self.scores.values[cells.clone()];
            let (mut top, mut sound) = (f32x16::splat(simd, f32::NEG_INFINITY), live);
            for score in row.iter() {
                top = top.max(score.load(simd));
                sound &= score.load(simd).simd_lt(f32::INFINITY);
            }
            self.lanes.check(simd, step, !(sound & top.simd_gt(f32::NEG_INFINITY)))?;
            add_live(&mut self.offsets, live, top, 1.0);
            if !live.all_true() {
                top = live.select(top, zero);
                for score in row.iter_mut() {
                    score.store(live.select(score.load(simd), zero));
                }
            }
            match self.arithmetic {
                Arithmetic::Scaled => scaled::from_logs(simd, row, top),
                Arithmetic::Wide => wide::from_logs(simd, row, &mut self.scores.exponents[cells], top),
                Arithmetic::Best => best::from_logs(simd, row, top),
            }
        }
        Ok(())
    }

    /// Fills in α, and returns each lane's log-likelihood, or the log-probability of its best path.
    pub fn forward(&mut self, arcs: &Arcs, entries: &Edges) -> Result<Totals, Halt> {
        self.lanes.starts = Lane(entries.map(|entry| f32::from(entry.is_none())));
        self.alphas.import(entries, self.states, self.arithmetic);
        let mut totals = self.offsets;
        match self.arithmetic {
            Arithmetic::Scaled => dispatch!(level(), simd => scaled::forward(simd, self, arcs, &mut totals)),
            Arithmetic::Wide => dispatch!(level(), simd => wide::forward(simd, self, arcs, &mut totals))?,
            Arithmetic::Best => dispatch!(level(), simd => best::forward(simd, self, arcs, &mut totals))?,
        }
        Ok(totals)
    }

    /// Carries β back to before step 0. [`forward`](Self::forward) must come first if there is a harvest,
    /// and in [`Arithmetic::Best`], where β is the cost of joining the path found so far.
    pub fn backward(&mut self, arcs: &Arcs, exits: &Edges, mut harvest: Option<Harvest>) -> Result<(), Halt> {
        self.beta.import(exits, self.states, self.arithmetic);
        let full = harvest.is_some();
        for first in (0..self.steps).step_by(CHUNK_BLOCKS).rev() {
            let steps = first..self.steps.min(first + CHUNK_BLOCKS);
            let within = steps.clone();
            match self.arithmetic {
                Arithmetic::Scaled => dispatch!(level(), simd => scaled::backward(simd, self, arcs, within, full))?,
                Arithmetic::Wide => dispatch!(level(), simd => wide::backward(simd, self, arcs, within, full))?,
                Arithmetic::Best => dispatch!(level(), simd => best::backward(simd, self, arcs, within)),
            }
            if let Some(harvest) = &mut harvest {
                self.gather(arcs, steps, harvest);
            }
        }
        Ok(())
    }

    fn gather(&mut self, arcs: &Arcs, steps: Range<usize>, harvest: &mut Harvest) {
        let (chunk, cells) = (steps.start / CHUNK_BLOCKS, steps.len() * self.states);
        if self.arithmetic == Arithmetic::Best {
            harvest.sink.path(harvest.bundle, chunk, &self.path[1..=steps.len()]);
        }
        if let Some(counts) = &mut harvest.counts {
            let sums = &mut counts.transitions;
            match self.arithmetic {
                Arithmetic::Scaled => dispatch!(level(), simd => scaled::count(simd, self, arcs, steps, sums)),
                Arithmetic::Wide => dispatch!(level(), simd => wide::count(simd, self, arcs, steps, sums)),
                Arithmetic::Best => dispatch!(level(), simd => best::count(simd, self, steps, sums)),
            }
            for (sum, posteriors) in counts.start.iter_mut().zip(&self.posteriors).filter(|_| chunk == 0) {
                *sum +=
                    posteriors.0.iter().zip(self.lanes.starts.0).map(|(p, start)| f64::from(p * start)).sum::<f64>();
            }
        }
        if self.arithmetic != Arithmetic::Best || harvest.counts.is_some() {
            harvest.sink.posteriors(harvest.bundle, chunk, &self.posteriors[..cells]);
        }
    }

    /// ln α at the last step, after [`forward`](Self::forward).
    pub fn last_alpha(&self, lane: usize) -> Vec<f64> {
        self.alphas.export(self.steps * self.states..(self.steps + 1) * self.states, lane, self.arithmetic)
    }

    /// ln β before step 0, after [`backward`](Self::backward).
    pub fn first_beta(&self, lane: usize) -> Vec<f64> {
        self.beta.export(0..self.states, lane, self.arithmetic)
    }
}
