//! What a telephone line or a lossy codec does to speech.

use super::Dice;
use super::room::PLANNER;
use crate::{AudioError, resample};
use std::f32::consts::{FRAC_1_SQRT_2, PI, TAU};

const TELEPHONE_HZ: u32 = 8_000;
/// G.711's µ, and the steps on either side of zero.
const MU: f32 = 255.0;
const MU_LAW_STEPS: f32 = 127.0;
const FULL_SCALE: f32 = 32_768.0;

/// The seconds in a codec's frame, and the bins that share a step size.
const CODEC_FRAME: f32 = 0.032;
const BAND_BINS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Channel {
    Telephone {
        low_hz: f32,
        high_hz: f32,
    },
    Codec {
        /// The share of the spectrum that is kept.
        bandwidth: f32,
        /// The quantiser's step, over the geometric mean of a band's amplitude and its frame's.
        coarseness: f32,
    },
}

/// A second-order Butterworth filter, by the bilinear transform. `corner` is over the sample rate.
fn filter(samples: &mut [f32], corner: f32, passes_high: bool) {
    let (sin, cos) = (TAU * corner).sin_cos();
    let damping = sin * FRAC_1_SQRT_2;
    let middle = if passes_high { -1.0 - cos } else { 1.0 - cos };
    let [outer, middle, back_1, back_2] =
        [middle.abs() / 2.0, middle, -2.0 * cos, 1.0 - damping].map(|value| value / (1.0 + damping));
    let (mut state_1, mut state_2) = (0.0, 0.0);
    for sample in samples {
        // The offset keeps the states from becoming slow subnormals in digital silence.
        let input = *sample + 1e-10;
        *sample = outer * input + state_1;
        state_1 = middle * input - back_1 * *sample + state_2;
        state_2 = outer * input - back_2 * *sample;
    }
}

fn mu_law(sample: f32) -> f32 {
    let steps = MU_LAW_STEPS / MU.ln_1p();
    let code = ((1.0 + MU / FULL_SCALE * sample.abs()).ln() * steps).round();
    (((code / steps).exp() - 1.0) * FULL_SCALE / MU).copysign(sample)
}

/// Rounds the short-time spectrum, in sine windows that overlap by half. Weak bands round to nothing.
fn quantised(samples: &[f32], rate: u32, bandwidth: f32, coarseness: f32) -> Vec<f32> {
    const FITS: &str = "the buffers have the plan's lengths";
    let size = ((CODEC_FRAME * rate as f32) as usize).next_power_of_two();
    let hop = size / 2;
    let (forward, inverse) =
        PLANNER.with_borrow_mut(|planner| (planner.plan_fft_forward(size), planner.plan_fft_inverse(size)));
    let window: Vec<_> = (0..size).map(|index| (PI * (index as f32 + 0.5) / size as f32).sin()).collect();
    let padded = [&vec![0.0; hop], samples, &vec![0.0; size]].concat();
    let mut output = vec![0.0; padded.len()];
    let (mut frame, mut spectrum) = (vec![0.0; size], forward.make_output_vec());
    let kept = (bandwidth * hop as f32) as usize;
    for (index, input) in padded.windows(size).step_by(hop).enumerate() {
        frame.iter_mut().zip(input).zip(&window).for_each(|((sample, input), weight)| *sample = input * weight);
        forward.process(&mut frame, &mut spectrum).expect(FITS);
        let amplitude = |bins: &[realfft::num_complex::Complex32]| {
            (bins.iter().map(|bin| bin.norm_sqr()).sum::<f32>() / bins.len() as f32).sqrt()
        };
        let overall = amplitude(&spectrum);
        spectrum[kept..].fill(0.0.into());
        for band in spectrum[..kept].chunks_mut(BAND_BINS) {
            let step = coarseness * (amplitude(band) * overall).sqrt() + f32::EPSILON;
            for bin in band {
                (bin.re, bin.im) = ((bin.re / step).round() * step, (bin.im / step).round() * step);
            }
        }
        inverse.process(&mut spectrum, &mut frame).expect(FITS);
        for ((sum, sample), weight) in output[index * hop..].iter_mut().zip(&frame).zip(&window) {
            *sum += sample * weight / size as f32;
        }
    }
    output[hop..][..samples.len()].to_vec()
}

impl Channel {
    pub fn telephone(dice: &mut Dice) -> Self {
        Self::Telephone { low_hz: dice.within(100.0..400.0), high_hz: dice.within(3_200.0..3_800.0) }
    }

    pub fn codec(dice: &mut Dice) -> Self {
        Self::Codec { bandwidth: dice.within(0.6..1.0), coarseness: dice.within(0.1..0.6) }
    }

    pub fn apply(&self, mut samples: Vec<f32>, rate: u32) -> Result<Vec<f32>, AudioError> {
        match *self {
            Self::Telephone { low_hz, high_hz } => {
                let mut narrow = resample(&samples, rate, TELEPHONE_HZ)?;
                filter(&mut narrow, low_hz / TELEPHONE_HZ as f32, true);
                filter(&mut narrow, high_hz / TELEPHONE_HZ as f32, false);
                narrow.iter_mut().for_each(|sample| *sample = mu_law(*sample));
                samples.iter_mut().zip(resample(&narrow, TELEPHONE_HZ, rate)?).for_each(|(old, new)| *old = new);
                Ok(samples)
            }
            Self::Codec { bandwidth, coarseness } => Ok(quantised(&samples, rate, bandwidth, coarseness)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::power;
    use super::*;

    fn tone(cycles_a_sample: f32) -> Vec<f32> {
        (0..8_000).map(|index| (TAU * cycles_a_sample * index as f32).sin()).collect()
    }

    #[test]
    fn a_filter_halves_the_power_at_its_corner_and_passes_its_own_side() {
        for (passes_high, passed) in [(true, 0.4), (false, 0.01)] {
            for (frequency, share) in [(0.1, 0.5), (passed, 1.0)] {
                let mut samples = tone(frequency);
                filter(&mut samples, 0.1, passes_high);
                assert!((2.0 * power(&samples) - share).abs() < 0.01);
            }
        }
    }

    #[test]
    fn a_fine_codec_gives_its_input_back() {
        let input = tone(0.03);
        let output = quantised(&input, 16_000, 0.99, 1e-4);
        assert!(input.iter().zip(&output).skip(100).take(7_800).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
