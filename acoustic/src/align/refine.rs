//! Moves each boundary, between frames, to where the sound is halfway from one phone's to the next one's.
//!
//! A model's states settle on their share of each transition by themselves, and spliced frames let a phone
//! claim some of the pause beside it, so the frame at which the path changes phones is a biased estimate. The
//! halfway point is symmetric in time, and needs nothing but the recording's own static features.

use frontend::MfccOptions;
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{self, Simd, SimdBase, SimdFloat, dispatch, f32x16};
use speech_graph::{PhoneSpan, Role};
use std::f32::consts::PI;

/// How far a boundary may move, in frames: the reach of the splicing and the window together.
const REACH: usize = 6;

/// Band powers are compared after raising them to this power. With logarithms, a loud sound would spread to
/// the far end of every window that touches it; with powers, only its loudest part would count.
const COMPRESSION: f32 = 0.12;

/// Turns cepstra back into a compressed spectrum, with a band in each lane.
pub(crate) struct Refiner {
    /// By coefficient, its contribution to each band's exponent.
    basis: Vec<Lane>,
}

impl Refiner {
    pub fn new(options: &MfccOptions) -> Self {
        let (lifter, bins) = (options.cepstral_lifter, options.num_mel_bins as f32);
        let row = |k: usize| {
            let lift = if lifter == 0.0 { 1.0 } else { 1.0 + 0.5 * lifter * (PI * k as f32 / lifter).sin() };
            let scale =
                crate::tune("comp", COMPRESSION.into()) as f32 * (if k == 0 { 1.0 } else { 2.0 } / bins).sqrt() / lift;
            Lane(std::array::from_fn(|band| scale * (PI * k as f32 * (band as f32 + 0.5) / LANES as f32).cos()))
        };
        Self { basis: (0..options.num_ceps.min(LANES)).map(row).collect() }
    }

    /// Where each of `spans` starts and where the last ends, in frames. Every span keeps some length.
    pub fn edges(&self, statics: MatrixView<'_, f32>, spans: &[PhoneSpan]) -> Vec<f64> {
        let mut edges = unrefined(spans);
        let reach = crate::tune("reach", REACH as f64) as usize;
        dispatch!(simd::level(), simd => {
            for (pair, edge) in spans.windows(2).zip(&mut edges[1..]) {
                if pair.iter().all(|span| matches!(span.role, Role::Word { .. } | Role::Pause)) {
                    *edge = self.halfway(simd, statics, &pair[0], &pair[1], reach).unwrap_or(*edge);
                }
            }
        });
        edges
    }

    #[inline(always)]
    fn spectrum<S: Simd>(&self, simd: S, cepstrum: &[f32]) -> f32x16<S> {
        let mut exponent = f32x16::splat(simd, 0.0);
        for (row, &coefficient) in self.basis.iter().zip(cepstrum) {
            exponent = row.load(simd).mul_add(coefficient, exponent);
        }
        simd::exp(exponent.min(20.0))
    }

    #[inline(always)]
    fn halfway<S: Simd>(
        &self,
        simd: S,
        statics: MatrixView<'_, f32>,
        left: &PhoneSpan,
        right: &PhoneSpan,
        reach: usize,
    ) -> Option<f64> {
        let (left, right) = (left.range(), right.range());
        let first = left.start.midpoint(left.end).max(left.end.saturating_sub(reach));
        let end = (right.start + right.end).div_ceil(2).min(right.start + reach);
        let from = (self.spectrum(simd, statics.row(first.saturating_sub(1).max(left.start)))
            + self.spectrum(simd, statics.row(first)))
            * 0.5;
        let way = (self.spectrum(simd, statics.row(end - 1))
            + self.spectrum(simd, statics.row(end.min(right.end - 1))))
            * 0.5
            - from;
        let length = (way * way).reduce_sum();
        let mut arrived = 0.0;
        for frame in first..end {
            let progress = ((self.spectrum(simd, statics.row(frame)) - from) * way).reduce_sum() / length;
            // The first and last quarters of the way are the phones' own variation.
            arrived += (2.0 * progress - 0.5).clamp(0.0, 1.0);
        }
        // Each phone keeps a quarter of a frame on either side of its middle.
        let middle = |span: &std::ops::Range<usize>| (span.start + span.end) as f64 / 2.0;
        (length > 1e-6).then(|| (end as f64 - f64::from(arrived)).clamp(middle(&left) + 0.25, middle(&right) - 0.25))
    }
}

/// Where each of `spans` starts and where the last ends, in whole frames.
pub(super) fn unrefined(spans: &[PhoneSpan]) -> Vec<f64> {
    spans.iter().map(|span| span.frames.start).chain(spans.last().map(|span| span.frames.end)).map(f64::from).collect()
}
