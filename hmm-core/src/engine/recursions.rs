//! The recursions over one bundle, in whichever arithmetic is asked for.

use super::arcs::{Arcs, TILE, dispatch_states};
use super::layout::Bundle;
use super::trellis::{Arithmetic, Edges, Halt, Lanes, Table, Totals, Trellis, add_live, grow};
use super::{Sink, Source, exponent, scaled, viterbi, wide};
use crate::{CHUNK_BLOCKS, Counts, distribution::log_sum};
use primitives::blocks::{LANES, Lane};
use primitives::simd::*;
use std::ops::Range;

/// Where the results of a backward pass go.
pub struct Outputs<'a> {
    pub bundle: Bundle<'a>,
    pub sink: &'a mut dyn Sink,
    pub counts: Option<&'a mut Counts>,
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
            Arithmetic::Wide => exponent::split(log - total),
            Arithmetic::Viterbi => (log as f32, 0.0),
        };
        let (value, exponent) = convert(0.0, (states as f64).ln());
        self.values[..states].fill(Lane::splat(value));
        for lane in self.exponents.iter_mut().take(states) {
            *lane = Lane::splat(exponent);
        }
        for (lane, logs) in edges.iter().enumerate() {
            let Some(logs) = logs else { continue };
            let total = log_sum(logs.iter().copied());
            for (state, &log) in logs.iter().enumerate() {
                let (value, exponent) = convert(log, total);
                self.values[state].0[lane] = value;
                if let Some(exponents) = self.exponents.get_mut(state) {
                    exponents.0[lane] = exponent;
                }
            }
        }
    }

    fn export(&self, cells: Range<usize>, lane: usize, arithmetic: Arithmetic) -> Vec<f64> {
        let log = |cell: usize| match arithmetic {
            Arithmetic::Scaled => f64::from(self.values[cell].0[lane]).ln(),
            Arithmetic::Wide => exponent::join(self.values[cell].0[lane], self.exponents[cell].0[lane]),
            Arithmetic::Viterbi => self.values[cell].0[lane].into(),
        };
        cells.map(log).collect()
    }
}

impl Trellis {
    /// Scores some chunks of a bundle, unless it holds just those. The first of their steps becomes step 0.
    pub fn load(
        &mut self,
        source: &dyn Source,
        bundle: Bundle,
        chunks: Range<usize>,
        arithmetic: Arithmetic,
    ) -> Result<(), Halt> {
        let wanted = Some((bundle.index, chunks.clone(), arithmetic));
        if self.loaded == wanted {
            return Ok(());
        }
        self.loaded = None;
        let states = source.num_states();
        let first = chunks.start * CHUNK_BLOCKS;
        self.states = states;
        self.arithmetic = arithmetic;
        self.steps = bundle.chunk_steps(chunks.end - 1).end - first;
        self.lanes = Lanes::default();
        self.offsets = Totals::default();
        for (lane, segment) in bundle.segments.iter().enumerate() {
            self.lanes.lens.0[lane] = segment.len.saturating_sub(first).min(self.steps) as f32;
            self.lanes.rows[lane] = segment.row + first;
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
            dispatch_states!(states, simd, FEW => self.normalise_scores::<_, FEW>(simd, steps))?;
        }
        self.loaded = wanted;
        Ok(())
    }

    #[inline(always)]
    fn normalise_scores<S: Simd, const FEW: usize>(&mut self, simd: S, steps: Range<usize>) -> Result<(), Halt> {
        let states = self.states::<FEW>();
        let zero = f32x16::splat(simd, 0.0);
        for step in steps {
            let live = self.lanes.live(simd, step);
            let row = &mut self.scores.values[step * states..][..states];
            let mut top = f32x16::splat(simd, f32::NEG_INFINITY);
            let mut sound = live;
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
                Arithmetic::Wide => wide::from_logs(simd, row, &mut self.scores.exponents[step * states..], top),
                Arithmetic::Viterbi => viterbi::from_logs(simd, row, top),
            }
        }
        Ok(())
    }

    /// Sets α before step 0.
    pub fn set_alpha(&mut self, entries: &Edges) {
        self.lanes.starts = Lane(entries.map(|entry| f32::from(entry.is_none())));
        self.alphas.import(entries, self.states, self.arithmetic);
    }

    /// Sets β at the last step.
    pub fn set_beta(&mut self, exits: &Edges) {
        self.beta.import(exits, self.states, self.arithmetic);
    }

    /// Fills in α, and returns each lane's log-likelihood, or the log-probability of its best path.
    pub fn forward(&mut self, arcs: &Arcs) -> Result<Totals, Halt> {
        let mut totals = self.offsets;
        match self.arithmetic {
            Arithmetic::Scaled => {
                dispatch_states!(self.states, simd, FEW => scaled::forward::<_, FEW>(simd, self, arcs, &mut totals))
            }
            Arithmetic::Wide => dispatch!(level(), simd => wide::forward(simd, self, arcs, &mut totals))?,
            Arithmetic::Viterbi => {
                dispatch_states!(self.states, simd, FEW => viterbi::forward::<_, FEW>(simd, self, arcs, &mut totals))?
            }
        }
        Ok(totals)
    }

    /// Carries β back to before step 0. [`forward`](Self::forward) must come first if there are outputs,
    /// and in [`Arithmetic::Viterbi`], where β is the cost of joining the path found so far.
    pub fn backward(&mut self, arcs: &Arcs, mut outputs: Option<Outputs>) -> Result<(), Halt> {
        let full = outputs.is_some();
        for first in (0..self.steps).step_by(CHUNK_BLOCKS).rev() {
            let steps = first..self.steps.min(first + CHUNK_BLOCKS);
            let within = steps.clone();
            match self.arithmetic {
                Arithmetic::Scaled => {
                    dispatch_states!(self.states, simd, FEW => scaled::backward::<_, FEW>(simd, self, arcs, within, full))?
                }
                Arithmetic::Wide => dispatch!(level(), simd => wide::backward(simd, self, arcs, within, full))?,
                Arithmetic::Viterbi => {
                    dispatch_states!(self.states, simd, FEW => viterbi::backward::<_, FEW>(simd, self, arcs, within))
                }
            }
            if let Some(outputs) = &mut outputs {
                self.emit(arcs, steps, outputs);
            }
        }
        Ok(())
    }

    fn emit(&mut self, arcs: &Arcs, steps: Range<usize>, outputs: &mut Outputs) {
        let chunk = steps.start / CHUNK_BLOCKS;
        let cells = steps.len() * self.states;
        if self.arithmetic == Arithmetic::Viterbi {
            outputs.sink.path(outputs.bundle, chunk, &self.path[1..=steps.len()]);
        }
        if let Some(counts) = &mut outputs.counts {
            let sums = &mut counts.transitions;
            match self.arithmetic {
                Arithmetic::Scaled => dispatch!(level(), simd => scaled::count(simd, self, arcs, steps, sums)),
                Arithmetic::Wide => dispatch!(level(), simd => wide::count(simd, self, arcs, steps, sums)),
                Arithmetic::Viterbi => dispatch!(level(), simd => viterbi::count(simd, self, steps, sums)),
            }
            if chunk == 0 {
                for (sum, posteriors) in counts.start.iter_mut().zip(&self.posteriors) {
                    let lanes = posteriors.0.iter().zip(self.lanes.starts.0);
                    *sum += lanes.map(|(posterior, starts)| f64::from(posterior * starts)).sum::<f64>();
                }
            }
        }
        if self.arithmetic != Arithmetic::Viterbi || outputs.counts.is_some() {
            outputs.sink.posteriors(outputs.bundle, chunk, &self.posteriors[..cells]);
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
