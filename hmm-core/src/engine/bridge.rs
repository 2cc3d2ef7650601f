//! α and β at the cuts of a lone bundle, with no guessing.
//!
//! A segment takes the α before it to the α at its end by a *transfer matrix*, M = Π_t A·diag(b_t), and the β at its end
//! to the β before it by the same. All lanes find theirs at once, by running the forward recursion from each state. The
//! vectors at the cuts then take one small product for each lane. That costs a forward pass for each state, but lets
//! segments be as short as the data is, and does not care whether the chain forgets.
//!
//! The floor of [`scaled`] adds as much mass here as there, so its check of the range covers both.

use super::arcs::{Arcs, dispatch_states};
use super::layout::{Bundle, MAX_BRIDGED_STATES};
use super::scaled::{self, Step};
use super::trellis::{Trellis, grow};
use primitives::blocks::{LANES, Lane};
use primitives::simd::{fearless::i32x16, *};

/// What the exponent's field of an `f32` holds for 1, and the bits below that field.
const BIAS: i32 = 127;
const MANTISSA_BITS: u32 = 23;
/// A row of a transfer matrix counts as at least two to this power times the largest: far less than the floor adds.
const MIN_ROW_EXPONENT: f32 = -400.0;

type Vector = [f64; MAX_BRIDGED_STATES];

/// Rows are scaled by powers of two, whose logarithms need only be added up.
#[inline(always)]
fn find_transfers<S: Simd, const FEW: usize>(simd: S, trellis: &mut Trellis, arcs: &Arcs) {
    let states = trellis.states::<FEW>();
    let matrix = &arcs.scaled().into;
    let rows = grow(&mut trellis.transfers.values, states * states);
    let exponents = grow(&mut trellis.transfers.exponents, states);
    rows.fill(Lane::default());
    exponents.fill(Lane::default());
    for state in 0..states {
        rows[state * states + state] = Lane::splat(1.0);
    }
    let next = &mut [Lane::default(); MAX_BRIDGED_STATES][..states];
    for (step, scores) in trellis.scores.values.chunks_exact(states).take(trellis.steps).enumerate() {
        let start = (step == 0).then_some((&trellis.lanes, arcs.chain.start()));
        for (row, exponent) in rows.chunks_exact_mut(states).zip(&mut *exponents) {
            let sum = Step { matrix, scores, start }.take::<S, FEW>(simd, row, next);
            let excess = (sum.bitcast::<i32x16<S>>() >> MANTISSA_BITS) - BIAS;
            let scale: f32x16<S> = ((-excess + BIAS) << MANTISSA_BITS).bitcast();
            for (cell, next) in row.iter_mut().zip(&*next) {
                cell.store(next.load(simd) * scale);
            }
            exponent.store(exponent.load(simd) + excess.to_float::<f32x16<S>>());
        }
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1))
}

/// Makes `vector` sum to 1, within the floor.
#[inline(always)]
fn normalise(vector: &mut [f64]) {
    let scale = vector.iter().sum::<f64>().recip();
    for value in vector {
        *value = (*value * scale).max(scaled::FLOOR.into());
    }
}

/// Carries α along the lanes and β back. A sequence's segments lie in order of time.
#[inline(always)]
fn carry<const FEW: usize>(trellis: &mut Trellis, bundle: Bundle) {
    let states = trellis.states::<FEW>();
    let transfers = &trellis.transfers.values[..states * states];
    let exponents = &trellis.transfers.exponents[..states];
    let mut scales = [Vector::default(); LANES];
    for (lane, scales) in scales.iter_mut().enumerate() {
        let top = exponents.iter().fold(f32::MIN, |top, exponent| top.max(exponent.0[lane]));
        for (scale, exponent) in scales.iter_mut().zip(exponents) {
            *scale = power_of_two((exponent.0[lane] - top).max(MIN_ROW_EXPONENT) as i32);
        }
    }
    let cell =
        |lane: usize, from: usize, to: usize| scales[lane][from] * f64::from(transfers[from * states + to].0[lane]);
    let uniform: Vector = [(states as f64).recip(); _];

    let mut at_cuts = [uniform; LANES];
    for (lane, segment) in bundle.segments.iter().enumerate() {
        let alpha = segment.before.map_or(uniform, |cut| at_cuts[cut]);
        for (out, alpha) in trellis.alphas.values[..states].iter_mut().zip(alpha) {
            out.0[lane] = alpha as f32;
        }
        let Some(cut) = segment.after else { continue };
        for (to, out) in at_cuts[cut][..states].iter_mut().enumerate() {
            *out = (0..states).map(|from| alpha[from] * cell(lane, from, to)).sum();
        }
        normalise(&mut at_cuts[cut][..states]);
    }
    for (lane, segment) in bundle.segments.iter().enumerate().rev() {
        let beta = segment.after.map_or(uniform, |cut| at_cuts[cut]);
        for (out, beta) in trellis.beta.values[..states].iter_mut().zip(beta) {
            out.0[lane] = beta as f32;
        }
        let Some(cut) = segment.before else { continue };
        for (from, out) in at_cuts[cut][..states].iter_mut().enumerate() {
            *out = (0..states).map(|to| cell(lane, from, to) * beta[to]).sum();
        }
        normalise(&mut at_cuts[cut][..states]);
    }
}

impl Trellis {
    /// Sets α before step 0 and β at the last step, for a loaded bundle that holds whole sequences.
    pub fn bridge(&mut self, arcs: &Arcs, bundle: Bundle) {
        self.set_alpha(&[None; _]);
        self.set_beta(&[None; _]);
        for (starts, segment) in self.lanes.starts.0.iter_mut().zip(bundle.segments) {
            *starts = f32::from(segment.before.is_none());
        }
        dispatch_states!(self.states, simd, FEW => {
            find_transfers::<_, FEW>(simd, self, arcs);
            carry::<FEW>(self, bundle);
        });
    }
}
