//! Forward-backward in plain `f32`, with a proof, frame by frame, that its range was enough.
//!
//! α and β are scaled to sum to 1 at each step, and b to have a maximum of 1. Every sum and product starts
//! from ε = [`FLOOR`] instead of 0, so nothing is ever subnormal and nothing underflows: the recursions are
//! those of a model with a little more mass than the real one. Of all the paths' mass, the share that was
//! added at step t is at most about ε / z_t, where z_t = Σ_ij α_t−1(i) a_ij b_t(j) β_t(j) is computed anyway.
//! If any z_t is too small for that share to be negligible, the work is done again by [`wide`](super::wide).

use super::arcs::{Arcs, TILE, Tiles, narrow};
use super::trellis::{Halt, Lanes, Totals, Trellis, add_live, flush, tiled};
use crate::CHUNK_BLOCKS;
use primitives::Matrix;
use primitives::blocks::Lane;
use primitives::simd::*;
use std::ops::Range;

/// ε: small, yet its product with a probability of 1e-6 is still a normal number.
pub const FLOOR: f32 = 1e-32;
/// The least z_t: the mass that was added is then under 1e-15 of the whole.
const MIN_OVERLAP: f32 = 1e-17;
/// Raising smaller scores to this adds less than the floor does.
const MIN_LOG_SCORE: f32 = -80.0;

#[inline(always)]
pub fn from_logs<S: Simd>(simd: S, scores: &mut [Lane], top: f32x16<S>) {
    for score in scores {
        score.store(exp((score.load(simd) - top).max(MIN_LOG_SCORE)));
    }
}

/// `out` = ε + `matrix` · `vector`.
#[inline(always)]
fn multiply<S: Simd, const FEW: usize>(simd: S, matrix: &Tiles, vector: &[Lane], out: &mut [Lane]) {
    matrix.multiply::<S, FEW>(
        vector,
        out,
        f32x16::splat(simd, FLOOR),
        #[inline(always)]
        |sum, x, weight| x.mul_add(weight, sum),
    );
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[Lane], right: &[Lane]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, FLOOR);
    for (a, b) in left.iter().zip(right) {
        sum = a.load(simd).mul_add(b.load(simd), sum);
    }
    sum
}

/// One step of the forward recursion, for every lane.
pub struct Step<'a> {
    pub matrix: &'a Tiles,
    pub scores: &'a [Lane],
    /// At step 0, which lanes start a sequence, and π.
    pub start: Option<(&'a Lanes, &'a [f64])>,
}

impl Step<'_> {
    /// Writes the α that follows `previous`, unscaled, and returns its sum.
    #[inline(always)]
    pub fn take<S: Simd, const FEW: usize>(&self, simd: S, previous: &[Lane], alpha: &mut [Lane]) -> f32x16<S> {
        multiply::<S, FEW>(simd, self.matrix, previous, alpha);
        if let Some((lanes, start)) = self.start {
            lanes.start(simd, alpha, start.iter().map(|&start| narrow(start)));
        }
        let mut sum = f32x16::splat(simd, 0.0);
        for (alpha, score) in alpha.iter_mut().zip(self.scores) {
            let product = alpha.load(simd).mul_add(score.load(simd), FLOOR);
            alpha.store(product);
            sum += product;
        }
        sum
    }
}

#[inline(always)]
pub fn forward<S: Simd, const FEW: usize>(simd: S, trellis: &mut Trellis, arcs: &Arcs, totals: &mut Totals) {
    let states = trellis.states::<FEW>();
    let matrix = &arcs.scaled().into;
    for step in 0..trellis.steps {
        let (previous, alpha) = trellis.alphas.values[step * states..][..2 * states].split_at_mut(states);
        let scores = &trellis.scores.values[step * states..][..states];
        let start = (step == 0).then_some((&trellis.lanes, arcs.chain.start()));
        let sum = Step { matrix, scores, start }.take::<S, FEW>(simd, previous, alpha);
        let scale = sum.recip();
        for alpha in alpha {
            alpha.store(alpha.load(simd) * scale);
        }
        add_live(totals, trellis.lanes.live(simd, step), ln(sum), 1.0);
    }
}

#[inline(always)]
pub fn backward<S: Simd, const FEW: usize>(
    simd: S,
    trellis: &mut Trellis,
    arcs: &Arcs,
    steps: Range<usize>,
    full: bool,
) -> Result<(), Halt> {
    let states = trellis.states::<FEW>();
    let matrix = &arcs.scaled().from;
    let zero = f32x16::splat(simd, 0.0);
    let beta = &mut trellis.beta.values[..states];
    let scored = &mut trellis.scored_beta.values[..states];
    let uniform = f32x16::splat(simd, (states as f32).recip());
    for step in steps.clone().rev() {
        let (previous, alpha) = trellis.alphas.values[step * states..][..2 * states].split_at(states);
        let live = trellis.lanes.live(simd, step);
        let within = step - steps.start;
        if full {
            let scale = live.select(dot(simd, alpha, beta).recip(), zero);
            let posteriors = &mut trellis.posteriors[within * states..][..states];
            for ((out, alpha), beta) in posteriors.iter_mut().zip(alpha).zip(&*beta) {
                out.store(flush(alpha.load(simd).mul_add(beta.load(simd) * scale, FLOOR)));
            }
        }
        let scores = &trellis.scores.values[step * states..][..states];
        for ((out, score), beta) in scored.iter_mut().zip(scores).zip(&*beta) {
            out.store(score.load(simd).mul_add(beta.load(simd), FLOOR));
        }
        multiply::<S, FEW>(simd, matrix, scored, beta);
        if full {
            let mut overlap = dot(simd, previous, beta);
            if step == 0 {
                let mut from_start = f32x16::splat(simd, FLOOR);
                for (scored, &start) in scored.iter().zip(arcs.chain.start()) {
                    from_start = scored.load(simd).mul_add(narrow(start), from_start);
                }
                overlap = trellis.lanes.starting(simd).select(from_start, overlap);
            }
            if (live & overlap.simd_lt(MIN_OVERLAP)).any_true() {
                return Err(Halt::Range);
            }
            let scale = trellis.lanes.moving(simd, step).select(overlap.recip(), zero);
            for (state, scored) in scored.iter().enumerate() {
                trellis.arrivals.values[tiled(state, within)].store(scored.load(simd) * scale);
            }
        }
        let mut sum = zero;
        for beta in &*beta {
            sum += beta.load(simd);
        }
        let scale = sum.recip();
        for beta in &mut *beta {
            beta.store(live.select(beta.load(simd) * scale, uniform));
        }
    }
    Ok(())
}

/// Σ_t ξ_t(i, j) = a_ij Σ_t α_t−1(i) w_t(j): one matrix product over the chunk.
#[inline(always)]
pub fn count<S: Simd>(simd: S, trellis: &mut Trellis, arcs: &Arcs, steps: Range<usize>, counts: &mut Matrix<f64>) {
    let states = trellis.states;
    for (within, step) in steps.clone().enumerate() {
        for (state, alpha) in trellis.alphas.values[step * states..][..states].iter().enumerate() {
            trellis.departures[state * CHUNK_BLOCKS + within] = *alpha;
        }
    }
    for (tile, columns) in arcs.scaled().into.tiles.iter().enumerate() {
        let (arrivals, _) = trellis.arrivals.values[tiled(tile * TILE, 0)..][..steps.len() * TILE].as_chunks::<TILE>();
        for column in columns {
            let from = column.index as usize;
            let mut sums = [f32x16::splat(simd, f32::MIN_POSITIVE); TILE];
            for (alpha, arrivals) in trellis.departures[from * CHUNK_BLOCKS..].iter().zip(arrivals) {
                for (sum, arrival) in sums.iter_mut().zip(arrivals) {
                    *sum = alpha.load(simd).mul_add(arrival.load(simd), *sum);
                }
            }
            let counts = &mut counts.row_mut(from)[tile * TILE..];
            for (row, sum) in sums.into_iter().enumerate() {
                if let Some(count) = counts.get_mut(row) {
                    *count += f64::from(sum.reduce_sum()) * f64::from(column.weights[row]);
                }
            }
        }
    }
}
