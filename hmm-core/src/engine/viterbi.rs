//! Viterbi: δ_t(j) = max_i (δ_t−1(i) + ln a_ij) + ln b_t(j), shifted at each step so that its maximum is 0.
//!
//! No back-pointers are kept. Finding the best predecessor again, for the one state on the path, costs N
//! operations a frame where recording it for every state would cost N². Of equal paths the lowest state wins.

use super::arcs::Arcs;
use super::trellis::{Halt, Totals, Trellis, add_live};
use crate::look_up::look_up;
use primitives::blocks::Lane;
use primitives::simd::{fearless::u32x16, *};
use primitives::{Matrix, MatrixView};
use std::ops::Range;

#[inline(always)]
pub fn from_logs<S: Simd>(simd: S, scores: &mut [Lane], top: f32x16<S>) {
    for score in scores {
        score.store(score.load(simd) - top);
    }
}

#[inline(always)]
pub fn forward<S: Simd, const FEW: usize>(
    simd: S,
    trellis: &mut Trellis,
    arcs: &Arcs,
    totals: &mut Totals,
) -> Result<(), Halt> {
    let states = trellis.states::<FEW>();
    let matrix = &arcs.logs().into;
    let none = f32x16::splat(simd, f32::NEG_INFINITY);
    for step in 0..trellis.steps {
        let (previous, delta) = trellis.alphas.values[step * states..][..2 * states].split_at_mut(states);
        matrix.multiply::<S, FEW>(
            previous,
            delta,
            none,
            #[inline(always)]
            |best, x, weight| best.max(x + weight),
        );
        if step == 0 {
            trellis.lanes.start(simd, delta, arcs.chain.start().iter().map(|start| start.ln() as f32));
        }
        let mut top = none;
        for (delta, score) in delta.iter_mut().zip(&trellis.scores.values[step * states..][..states]) {
            let sum = delta.load(simd) + score.load(simd);
            delta.store(sum);
            top = top.max(sum);
        }
        trellis.lanes.check(simd, step, top.simd_eq(none))?;
        from_logs(simd, delta, top);
        add_live(totals, trellis.lanes.live(simd, step), top, 1.0);
    }
    Ok(())
}

#[inline(always)]
fn best_state<S: Simd>(simd: S, delta: &[Lane], beta: &[Lane]) -> u32x16<S> {
    let mut top = f32x16::splat(simd, f32::NEG_INFINITY);
    let mut best = u32x16::splat(simd, 0);
    for (state, (delta, beta)) in delta.iter().zip(beta).enumerate() {
        let sum = delta.load(simd) + beta.load(simd);
        best = sum.simd_gt(top).select(u32x16::splat(simd, state as u32), best);
        top = top.max(sum);
    }
    best
}

#[inline(always)]
pub fn backward<S: Simd, const FEW: usize>(simd: S, trellis: &mut Trellis, arcs: &Arcs, steps: Range<usize>) {
    let states = trellis.states::<FEW>();
    let columns = MatrixView::new(states + 1, states, &arcs.logs().columns).expect("a row more than there are states");
    let beta = &mut trellis.beta.values[..states];
    let nothing = u32x16::splat(simd, states as u32);
    for step in steps.clone().rev() {
        let best = best_state(simd, &trellis.alphas.values[(step + 1) * states..][..states], beta);
        trellis.path[step - steps.start + 1] = best.to_array();
        let next = trellis.lanes.live(simd, step).select(best, nothing).to_array();
        look_up(simd, columns, &next, beta);
    }
    trellis.path[0] = best_state(simd, &trellis.alphas.values[steps.start * states..], beta).to_array();
}

/// Counts the path's transitions, and writes it out as posteriors of 0 and 1.
#[inline(always)]
pub fn count<S: Simd>(simd: S, trellis: &mut Trellis, steps: Range<usize>, counts: &mut Matrix<f64>) {
    let states = trellis.states;
    trellis.posteriors[..steps.len() * states].fill(Lane::default());
    for (within, step) in steps.enumerate() {
        let live = trellis.lanes.live(simd, step).to_bitmask();
        let moving = trellis.lanes.moving(simd, step).to_bitmask();
        for lane in 0..live.count_ones() as usize {
            let from = trellis.path[within][lane] as usize;
            let to = trellis.path[within + 1][lane] as usize;
            trellis.posteriors[within * states + to].0[lane] = 1.0;
            counts[(from, to)] += (moving >> lane & 1) as f64;
        }
    }
}
