//! Forward-backward on numbers that cannot underflow.
//!
//! Each probability is m · 2^e, with a positive mantissa m of moderate size and a whole exponent e, both `f32`.
//! That has the range of logarithms, but keeps 24 bits of precision down to e = −2²⁴ and adds with a shift
//! instead of an `exp`. Zero is any number whose exponent is near [`ZERO_EXPONENT`].

use super::arcs::{Arcs, WideArc};
use super::exponent::{MIN_EXPONENT, ZERO_EXPONENT, split};
use super::trellis::{Halt, Table, Totals, Trellis, add_live, flush, tiled};
use primitives::Matrix;
use primitives::blocks::Lane;
use primitives::simd::{fearless::i32x16, *};
use std::f64::consts::LN_2;
use std::ops::Range;

/// The least power of two that is computed: nothing beside a leading term, and large enough to keep products normal.
const MIN_POWER: f32 = -90.0;

#[derive(Clone, Copy)]
struct Wide<S: Simd> {
    mantissa: f32x16<S>,
    exponent: f32x16<S>,
}

/// 2^e for a whole e ≤ 127. It stops at [`MIN_POWER`].
#[inline(always)]
fn power_of_two<S: Simd>(exponent: f32x16<S>) -> f32x16<S> {
    ((exponent.max(MIN_POWER).to_int::<i32x16<S>>() + 127) << 23).bitcast()
}

impl<S: Simd> Wide<S> {
    #[inline(always)]
    fn splat(simd: S, mantissa: f32, exponent: f32) -> Self {
        Self { mantissa: f32x16::splat(simd, mantissa), exponent: f32x16::splat(simd, exponent) }
    }

    #[inline(always)]
    fn load(simd: S, table: &Table, cell: usize) -> Self {
        Self { mantissa: table.values[cell].load(simd), exponent: table.exponents[cell].load(simd) }
    }

    #[inline(always)]
    fn store(self, table: &mut Table, cell: usize) {
        table.values[cell].store(self.mantissa);
        table.exponents[cell].store(self.exponent);
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self { mantissa: self.mantissa * other.mantissa, exponent: self.exponent + other.exponent }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let mine = self.mantissa * power_of_two(self.exponent - exponent);
        Self { mantissa: other.mantissa.mul_add(power_of_two(other.exponent - exponent), mine), exponent }
    }

    #[inline(always)]
    fn reciprocal(self) -> Self {
        Self { mantissa: self.mantissa.recip(), exponent: -self.exponent }
    }

    /// The same number with a mantissa in [1, 2), and zero with an exponent that cannot drift.
    #[inline(always)]
    fn normalised(self) -> Self {
        let bits: i32x16<S> = self.mantissa.bitcast();
        let excess = (bits >> 23) - 127;
        let exponent = self.exponent + excess.to_float::<f32x16<S>>();
        let zero = f32x16::splat(exponent.simd, ZERO_EXPONENT);
        Self {
            mantissa: (bits - (excess << 23)).bitcast(),
            exponent: exponent.simd_lt(MIN_EXPONENT).select(zero, exponent),
        }
    }

    /// The value of a probability.
    #[inline(always)]
    fn narrow(self) -> f32x16<S> {
        (self.mantissa * power_of_two(self.exponent.min(64.0))).min(1.0)
    }
}

#[inline(always)]
pub fn from_logs<S: Simd>(simd: S, scores: &mut [Lane], exponents: &mut [Lane], top: f32x16<S>) {
    const LN_2_LOW: f32 = (LN_2 - std::f32::consts::LN_2 as f64) as f32;
    for (score, out) in scores.iter_mut().zip(exponents) {
        let log = (score.load(simd) - top).max(ZERO_EXPONENT);
        let exponent = (log * std::f32::consts::LOG2_E).round_ties_even();
        let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-std::f32::consts::LN_2, log));
        score.store(exp(rest.max(-1.0).min(1.0)));
        out.store(exponent);
    }
}

/// Σ arc · `table[first + arc.state]`.
#[inline(always)]
fn sum_arcs<S: Simd>(simd: S, arcs: &[WideArc], table: &Table, first: usize) -> Wide<S> {
    let mut sum = Wide::splat(simd, 1e-30, ZERO_EXPONENT);
    for arc in arcs {
        sum.exponent = sum.exponent.max(table.exponents[first + arc.state as usize].load(simd) + arc.exponent);
    }
    for arc in arcs {
        let term = Wide::load(simd, table, first + arc.state as usize);
        let term = term.times(Wide::splat(simd, arc.mantissa, arc.exponent));
        sum.mantissa = term.mantissa.mul_add(power_of_two(term.exponent - sum.exponent), sum.mantissa);
    }
    sum
}

/// Makes some cells sum to 1, and returns what they summed to.
#[inline(always)]
fn normalise<S: Simd>(simd: S, table: &mut Table, cells: Range<usize>) -> Wide<S> {
    let mut sum = Wide::splat(simd, 1.0, ZERO_EXPONENT);
    for cell in cells.clone() {
        sum = sum.plus(Wide::load(simd, table, cell));
    }
    let scale = sum.reciprocal();
    for cell in cells {
        Wide::load(simd, table, cell).times(scale).normalised().store(table, cell);
    }
    sum
}

/// Σ_i α(i) β(i), for the row of α that starts at `first`.
#[inline(always)]
fn overlap<S: Simd>(simd: S, trellis: &Trellis, first: usize) -> Wide<S> {
    let mut sum = Wide::splat(simd, 1.0, ZERO_EXPONENT);
    for state in 0..trellis.states {
        sum = sum.plus(Wide::load(simd, &trellis.alphas, first + state).times(Wide::load(simd, &trellis.beta, state)));
    }
    sum
}

#[inline(always)]
pub fn forward<S: Simd>(simd: S, trellis: &mut Trellis, arcs: &Arcs, totals: &mut Totals) -> Result<(), Halt> {
    let states = trellis.states;
    let into = &arcs.wide().into;
    for step in 0..trellis.steps {
        let previous = step * states;
        let row = (step + 1) * states;
        for (state, incoming) in into.iter().enumerate() {
            let mut predicted = sum_arcs(simd, incoming, &trellis.alphas, previous);
            if step == 0 {
                let (mantissa, exponent) = split(arcs.chain.start()[state].ln());
                let start = Wide::splat(simd, mantissa, exponent);
                let starting = trellis.lanes.starting(simd);
                predicted.mantissa = starting.select(start.mantissa, predicted.mantissa);
                predicted.exponent = starting.select(start.exponent, predicted.exponent);
            }
            let alpha = predicted.times(Wide::load(simd, &trellis.scores, previous + state));
            alpha.normalised().store(&mut trellis.alphas, row + state);
        }
        let sum = normalise(simd, &mut trellis.alphas, row..row + states);
        trellis.lanes.check(simd, step, sum.exponent.simd_lt(MIN_EXPONENT))?;
        add_live(totals, trellis.lanes.live(simd, step), ln(sum.mantissa), 1.0);
        add_live(totals, trellis.lanes.live(simd, step), sum.exponent, LN_2);
    }
    Ok(())
}

#[inline(always)]
pub fn backward<S: Simd>(
    simd: S,
    trellis: &mut Trellis,
    arcs: &Arcs,
    steps: Range<usize>,
    full: bool,
) -> Result<(), Halt> {
    let states = trellis.states;
    let from = &arcs.wide().from;
    let zero = f32x16::splat(simd, 0.0);
    for step in steps.clone().rev() {
        let previous = step * states;
        let row = (step + 1) * states;
        let within = step - steps.start;
        let live = trellis.lanes.live(simd, step);
        if full {
            let total = overlap(simd, trellis, row);
            trellis.lanes.check(simd, step, total.exponent.simd_lt(MIN_EXPONENT))?;
            let scale = total.reciprocal();
            for state in 0..states {
                let joint =
                    Wide::load(simd, &trellis.alphas, row + state).times(Wide::load(simd, &trellis.beta, state));
                trellis.posteriors[within * states + state]
                    .store(live.select(flush(joint.times(scale).narrow()), zero));
            }
        }
        for state in 0..states {
            let score = Wide::load(simd, &trellis.scores, previous + state);
            score.times(Wide::load(simd, &trellis.beta, state)).store(&mut trellis.scored_beta, state);
        }
        for (state, outgoing) in from.iter().enumerate() {
            let mut beta = sum_arcs(simd, outgoing, &trellis.scored_beta, 0).normalised();
            beta.mantissa = live.select(beta.mantissa, zero + 1.0);
            beta.exponent = live.select(beta.exponent, zero);
            beta.store(&mut trellis.beta, state);
        }
        if full {
            let mut scale = overlap(simd, trellis, previous).reciprocal();
            scale.mantissa = trellis.lanes.moving(simd, step).select(scale.mantissa, zero);
            for state in 0..states {
                let arrival = Wide::load(simd, &trellis.scored_beta, state).times(scale);
                arrival.store(&mut trellis.arrivals, tiled(state, within));
            }
        }
        normalise(simd, &mut trellis.beta, 0..states);
    }
    Ok(())
}

#[inline(always)]
pub fn count<S: Simd>(simd: S, trellis: &Trellis, arcs: &Arcs, steps: Range<usize>, counts: &mut Matrix<f64>) {
    for (from, outgoing) in arcs.wide().from.iter().enumerate() {
        for arc in outgoing {
            let to = arc.state as usize;
            let weight = Wide::splat(simd, arc.mantissa, arc.exponent);
            let mut sum = f32x16::splat(simd, 0.0);
            for (within, step) in steps.clone().enumerate() {
                let alpha = Wide::load(simd, &trellis.alphas, step * trellis.states + from);
                sum += alpha.times(Wide::load(simd, &trellis.arrivals, tiled(to, within))).times(weight).narrow();
            }
            counts[(from, to)] += f64::from(sum.reduce_sum());
        }
    }
}
