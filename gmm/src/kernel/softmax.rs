//! From log-densities to log-likelihoods and posteriors.

use super::LOWEST;
use primitives::blocks::{LANES, Lane};
use primitives::simd::fearless::f64x8;
use primitives::simd::*;

/// A posterior this many nats below the frame's best is 2e-9 of it, far under the rounding of `f32`. Making it
/// exactly zero lets accumulation skip it, and keeps subnormal numbers, which are slow, out of the sums.
const NEGLIGIBLE: f32 = -20.0;

/// Frames of less weight are left out, for the same reasons.
const LIGHTEST: f32 = 1e-20;

/// ln Σ eˢ over scores that arrive a few at a time.
pub(super) struct LogSum<S: Simd> {
    best: f32x16<S>,
    sum: f32x16<S>,
    terms: usize,
}

impl<S: Simd> LogSum<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self { best: f32x16::splat(simd, LOWEST), sum: f32x16::splat(simd, 0.0), terms: 0 }
    }

    #[inline(always)]
    pub(super) fn add<const N: usize>(&mut self, scores: [f32x16<S>; N]) {
        let before = self.best;
        for score in scores {
            self.best = self.best.max(score);
        }
        if self.terms > 0 {
            self.sum *= exp(before - self.best);
        }
        for score in scores {
            self.sum += exp(score - self.best);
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
    let mut best = f32x16::splat(simd, LOWEST);
    for score in scores {
        best = best.max(score.load(simd));
    }
    best
}

/// Turns one block's scores into weighted posteriors, and returns its log-likelihoods.
#[inline(always)]
fn normalise_block<S: Simd>(simd: S, weight: f32x16<S>, scores: &mut [Lane]) -> f32x16<S> {
    let zero = f32x16::splat(simd, 0.0);
    let weight = weight.simd_gt(LIGHTEST).select(weight, zero);
    let best = best_of(simd, scores);
    if let [only] = scores {
        only.store(weight);
        return best;
    }
    let mut sum = zero;
    for score in &mut *scores {
        let gap = score.load(simd) - best;
        let share = gap.simd_gt(NEGLIGIBLE).select(exp(gap.max(NEGLIGIBLE)), zero);
        score.store(share);
        sum += share;
    }
    let scale = weight / sum;
    for share in scores {
        share.store(share.load(simd) * scale);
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
    let best = scores.iter().fold(LOWEST, |best, &score| if score > best { score } else { best });
    let mut sum = 0.0;
    for scores in scores.chunks_mut(LANES) {
        let mut padded = [LOWEST; LANES];
        padded[..scores.len()].copy_from_slice(scores);
        let shares = exp((f32x16::load_array(simd, padded) - best).max(2.0 * NEGLIGIBLE)).to_array();
        for (score, share) in scores.iter_mut().zip(shares) {
            *score = if *score - best > NEGLIGIBLE { share } else { 0.0 };
            sum += *score;
        }
    }
    let scale = 1.0 / sum;
    scores.iter_mut().for_each(|share| *share *= scale);
    best + f32::ln(sum)
}
