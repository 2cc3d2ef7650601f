//! Moves each boundary, between frames, to where the sound is halfway from one phone's to the next one's.
//!
//! A model's states settle on their share of each transition by themselves, and spliced frames let a phone
//! claim some of the pause beside it, so the frame at which the path changes phones is a biased estimate. The
//! halfway point is symmetric in time, and needs nothing but the recording's own static features.
//!
//! Around a boundary b, the spectra l and r of the two phones are averages near their middles, or near b ∓ [`REACH`]
//! if they are long. A frame x between them has come p = (x − l)·(r − l)/|r − l|² of the way, and the new boundary
//! leaves Σp frames after it. All of this is continuous in b, so a frame's jitter in the path changes little.

use frontend::MfccOptions;
use primitives::MatrixView;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{self, Simd, SimdBase, SimdFloat, dispatch, f32x16};
use speech_graph::{PhoneSpan, Role};
use std::f32::consts::PI;

/// In frames: as far as the splicing and the window together let a frame see.
const REACH: f32 = 6.0;

/// Band powers are compared after raising them to this power. With logarithms, a loud sound would spread to
/// the far end of every window that touches it; with powers, only its loudest part would count.
const COMPRESSION: f32 = 0.12;

/// How much two frames of one phone differ, squared and relative to their size. Between phones that differ no
/// more than this the halfway point is noise, and the boundary stays nearer to the model's.
const NOISE: f32 = 0.06;

/// Where each of `spans` starts and where the last ends, in whole frames.
pub(super) fn unrefined(spans: &[PhoneSpan]) -> Vec<f64> {
    spans.iter().map(|span| span.frames.start).chain(spans.last().map(|span| span.frames.end)).map(f64::from).collect()
}

/// As [`unrefined`], but between frames. Every span keeps at least a frame.
pub(super) fn refined(options: &MfccOptions, statics: MatrixView<'_, f32>, spans: &[PhoneSpan]) -> Vec<f64> {
    let (basis, mut edges) = (basis(options), unrefined(spans));
    let is_heard = |span: &PhoneSpan| matches!(span.role, Role::Word { .. } | Role::Pause);
    let mut spectra = vec![Lane::default(); statics.rows()];
    dispatch!(simd::level(), simd => {
        for (cepstrum, spectrum) in statics.iter_rows().zip(&mut spectra) {
            let mut exponent = f32x16::splat(simd, 0.0);
            for (row, &coefficient) in basis.iter().zip(cepstrum) {
                exponent = row.load(simd).mul_add(coefficient, exponent);
            }
            spectrum.store(simd::exp(exponent.clamp(-15.0, 15.0)));
        }
        for _ in 0..2 {
            let before = edges.clone();
            for ((pair, around), edge) in spans.windows(2).zip(before.windows(3)).zip(&mut edges[1..]) {
                if pair.iter().all(is_heard) {
                    *edge += f64::from(shift(simd, &spectra, around));
                }
            }
        }
    });
    edges
}

/// By cepstral coefficient, its part in the exponent of each of sixteen bands: the inverse of the lifter and the DCT.
fn basis(options: &MfccOptions) -> Vec<Lane> {
    let (lifter, bins) = (options.cepstral_lifter, options.num_mel_bins as f32);
    let row = |k: usize| {
        let lift = if lifter == 0.0 { 1.0 } else { 1.0 + 0.5 * lifter * (PI * k as f32 / lifter).sin() };
        let scale = COMPRESSION * (if k == 0 { 1.0 } else { 2.0 } / bins).sqrt() / lift;
        Lane(std::array::from_fn(|band| scale * (PI * k as f32 * (band as f32 + 0.5) / LANES as f32).cos()))
    };
    (0..options.num_ceps.min(LANES)).map(row).collect()
}

/// The frames whose centres lie within `radius` of `time`, each with its centre's distance from it.
#[inline(always)]
fn near(spectra: &[Lane], time: f64, radius: f32) -> impl Iterator<Item = (&Lane, f32)> {
    let [first, end] = [-radius, radius].map(|side| ((time + f64::from(side) + 0.5) as usize).min(spectra.len()));
    let distance = (first as f64 + 0.5 - time) as f32;
    spectra[first..end].iter().zip(0u8..).map(move |(spectrum, step)| (spectrum, distance + f32::from(step)))
}

/// The mean spectrum under a triangular window.
#[inline(always)]
fn average<S: Simd>(simd: S, spectra: &[Lane], time: f64, radius: f32) -> f32x16<S> {
    let (mut sum, mut total) = (f32x16::splat(simd, 0.0), 1e-9);
    for (spectrum, distance) in near(spectra, time, radius) {
        let weight = (radius - distance.abs()).max(0.0);
        sum = spectrum.load(simd).mul_add(weight, sum);
        total += weight;
    }
    sum * total.recip()
}

/// How far to move the middle one of three edges. It stops half a frame short of either phone's middle.
#[inline(always)]
fn shift<S: Simd>(simd: S, spectra: &[Lane], edges: &[f64]) -> f32 {
    let [back, on] = [edges[1] - edges[0], edges[2] - edges[1]].map(|length| (length as f32 / 2.0).min(REACH));
    let from = average(simd, spectra, edges[1] - f64::from(back), back.max(1.0));
    let to = average(simd, spectra, edges[1] + f64::from(on), on.max(1.0));
    let (way, middle) = (to - from, (from + to) * 0.5);
    let length = (way * way).reduce_sum() + 1e-30;
    let mut arrived = 0.0;
    for (spectrum, distance) in near(spectra, edges[1], back.max(on) + 0.5) {
        let inside = ((distance + 0.5).min(on) - (distance - 0.5).max(-back)).max(0.0);
        // The first and last quarters of the way are the phones' own variation.
        arrived += inside * (0.5 + 2.0 * ((spectrum.load(simd) - middle) * way).reduce_sum() / length).clamp(0.0, 1.0);
    }
    let [room_back, room_on] =
        [edges[1] - edges[0], edges[2] - edges[1]].map(|length| (length as f32 / 2.0 - 0.5).max(0.0));
    let trust = length / (length + NOISE * (middle * middle).reduce_sum());
    (trust * (on - arrived)).clamp(-room_back, room_on)
}

#[cfg(test)]
mod tests {
    use super::*;
    use primitives::{Matrix, PhoneId};

    #[test]
    fn a_boundary_moves_to_an_abrupt_change_from_either_side() {
        let statics = Matrix::from_fn(60, 13, |frame, k| if k == 0 && frame >= 30 { 60.0 } else { 0.0 });
        for guess in [27, 30, 33] {
            let spans = [0..guess, guess..60].map(|frames| PhoneSpan { phone: PhoneId(1), frames, role: Role::Pause });
            let edges = refined(&MfccOptions::default(), statics.view(), &spans);
            assert!(edges[0] == 0.0 && (edges[1] - 30.0).abs() < 0.1 && edges[2] == 60.0, "{edges:?}");
        }
    }
}
