//! From log-densities to log-likelihoods and posteriors.

use super::MIN_LOG_DENSITY;
use primitives::blocks::{LANES, Lane};
use primitives::simd::fearless::{f64x8, i32x16};
use primitives::simd::*;
use std::f32::consts::{LN_2, LOG2_E};

/// A posterior under this share of the frame's best is lost in the rounding of `f32`. Making it
/// exactly zero lets accumulation skip it, and keeps subnormal numbers, which are slow, out of the sums.
const MIN_POSTERIOR: f32 = 1e-7;

/// Frames of less weight are left out, for the same reasons.
const MIN_FRAME_WEIGHT: f32 = 1e-20;

/// e⁻³⁰ is far below [`MIN_POSTERIOR`], so nothing smaller need be told apart.
const MIN_GAP: f32 = -30.0;

/// eˣ within 4e-7, for x ≤ 0; from −30 down it stays at e⁻³⁰. That small range needs no careful reduction, which
/// matters because exponentials are a fifth of scoring.
#[inline(always)]
fn exp_of_gap<S: Simd>(gap: f32x16<S>) -> f32x16<S> {
    // Adding 1.5·2²³ rounds to an integer n, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The minimax polynomial for 2ᶠ on ±½ that is exact at 0.
    const C: [f32; 6] = [1.0, LN_2 - 1.8e-7, 0.240_222_42, 0.055_507_336, 0.009_671_518, 0.001_326_474_2];
    let gap = gap.max(MIN_GAP);
    let rounded = gap.mul_add(LOG2_E, ROUNDER);
    let f = gap.mul_sub(LOG2_E, rounded - ROUNDER);
    let square = f * f;
    let high = square.mul_add(f.mul_add(C[5], C[4]), f.mul_add(C[3], C[2]));
    let power = square.mul_add(high, f.mul_add(C[1], C[0]));
    (power.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << 23)).bitcast()
}

/// ln Σ eˢ over scores that arrive a few at a time.
pub(super) struct LogSum<S: Simd> {
    best: f32x16<S>,
    sum: f32x16<S>,
    terms: usize,
}

impl<S: Simd> LogSum<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self { best: f32x16::splat(simd, MIN_LOG_DENSITY), sum: f32x16::splat(simd, 0.0), terms: 0 }
    }

    #[inline(always)]
    pub(super) fn add<const N: usize>(&mut self, scores: [f32x16<S>; N]) {
        let before = self.best;
        for score in scores {
            self.best = self.best.max(score);
        }
        if self.terms > 0 {
            self.sum *= exp_of_gap(before - self.best);
        }
        for score in scores {
            self.sum += exp_of_gap(score - self.best);
        }
        self.terms += N;
    }

    #[inline(always)]
    pub(super) fn finish(self) -> Lane {
        Lane((self.best + ln(self.sum)).to_array())
    }
}

#[inline(always)]
fn best_of<S: Simd>(simd: S, scores: &[Lane]) -> f32x16<S> {
    let mut best = f32x16::splat(simd, MIN_LOG_DENSITY);
    for score in scores {
        best = best.max(score.load(simd));
    }
    best
}

/// Turns one block's scores into weighted posteriors, and returns its log-likelihoods.
#[inline(always)]
fn normalise_block<S: Simd>(simd: S, weight: f32x16<S>, scores: &mut [Lane]) -> f32x16<S> {
    let zero = f32x16::splat(simd, 0.0);
    let weight = weight.simd_gt(MIN_FRAME_WEIGHT).select(weight, zero);
    let best = best_of(simd, scores);
    if let [only] = scores {
        only.store(weight);
        return best;
    }
    let mut sum = zero;
    for score in &mut *scores {
        let ratio = exp_of_gap(score.load(simd) - best);
        let ratio = ratio.simd_gt(MIN_POSTERIOR).select(ratio, zero);
        score.store(ratio);
        sum += ratio;
    }
    let scale = weight / sum;
    for ratio in scores {
        ratio.store(ratio.load(simd) * scale);
    }
    best + ln(sum)
}

/// Turns `components` scores for each block into weighted posteriors, and returns the weighted log-likelihood.
pub(crate) fn normalise(level: Level, components: usize, weights: &[Lane], scores: &mut [Lane]) -> f64 {
    dispatch!(level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        for (scores, weight) in scores.chunks_exact_mut(components).zip(weights) {
            let weight = weight.load(simd);
            let (low, high) = (normalise_block(simd, weight, scores) * weight).widen();
            total += low + high;
        }
        total.reduce_sum()
    })
}

/// Turns one frame's scores into posteriors, and returns its log-likelihood.
#[inline(always)]
pub(super) fn normalise_frame<S: Simd>(simd: S, scores: &mut [f32]) -> f32 {
    let best = scores.iter().fold(MIN_LOG_DENSITY, |best, &score| if score > best { score } else { best });
    let mut sum = 0.0;
    for scores in scores.chunks_mut(LANES) {
        let mut padded = [MIN_LOG_DENSITY; LANES];
        padded[..scores.len()].copy_from_slice(scores);
        let ratios = exp_of_gap(f32x16::load_array(simd, padded) - best);
        for (score, ratio) in scores.iter_mut().zip(ratios.to_array()) {
            *score = if ratio > MIN_POSTERIOR { ratio } else { 0.0 };
            sum += *score;
        }
    }
    let scale = 1.0 / sum;
    scores.iter_mut().for_each(|ratio| *ratio *= scale);
    best + f32::ln(sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_become_exponentials_at_every_level() {
        for ((name, level), step) in levels().into_iter().flat_map(|level| (0..200).map(move |step| (level, step))) {
            let gaps: [f32; LANES] = std::array::from_fn(|lane| (step * LANES + lane) as f32 / -97.0);
            let ratios = dispatch!(level, simd => exp_of_gap(f32x16::load_array(simd, gaps)).to_array());
            for (gap, ratio) in gaps.map(f64::from).into_iter().zip(ratios.map(f64::from)) {
                let error = ratio - gap.max(-30.0).exp();
                assert!(error.abs() < 4e-7 && (error / ratio).abs() < 3e-6, "{name}: exp({gap}) = {ratio}");
            }
        }
    }
}
