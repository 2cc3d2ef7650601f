//! The low-pass filter and the change of rate that come before the correlation.
//!
//! The crate's resampler cannot serve here. This filter falls off slowly, which weights the low harmonics, and the
//! features depend on its exact shape.

use super::options::PitchOptions;
use crate::error::{OptionsError, check_range};
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, SimdBase, SimdFloat, dispatch, f32x16};
use std::f64::consts::PI;

/// The usual filter has 16 weights at 16 kHz, and at most three million at any rate.
const MAX_WEIGHTS: f64 = 4e6;

/// sin(πx)/(πx) under a Hann window that ends at the `zeros`th zero crossing on each side.
pub(super) fn windowed_sinc(x: f64, zeros: usize) -> f64 {
    if x.abs() >= zeros as f64 {
        return 0.0;
    }
    let sinc = if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    sinc * 0.5 * (1.0 + (PI * x / zeros as f64).cos())
}

/// One of the places between input samples at which an output can lie.
#[derive(Clone, Debug)]
struct Phase {
    weights: Vec<Lane>,
    /// How many input samples later the next output's weights start.
    advance: usize,
}

/// A polyphase filter.
#[derive(Clone, Debug)]
pub(super) struct Lowpass {
    /// The input samples that weights cover before that of their output.
    reach: usize,
    /// The phases of consecutive outputs, until they repeat.
    phases: Vec<Phase>,
}

/// A signal that is partly filtered.
#[derive(Clone, Default)]
pub(super) struct Filtering {
    /// Input from the first sample that the next output needs.
    waiting: Vec<f32>,
    phase: usize,
    has_begun: bool,
}

impl Lowpass {
    pub fn new(options: &PitchOptions, sample_rate: u32) -> Result<Self, OptionsError> {
        let from = u64::from(sample_rate);
        let to = options.rate() as u64;
        let zeros_per_sample = 2.0 * f64::from(options.lowpass_cutoff) / from as f64;
        let reach = (options.lowpass_filter_width as f64 / zeros_per_sample).ceil() as usize - 1;
        let taps = 2 * reach + 2;
        let phase = |output: u64| {
            let centre = reach as f64 + (output * from % to) as f64 / to as f64;
            let weight = |tap: usize| {
                let shape = windowed_sinc((tap as f64 - centre) * zeros_per_sample, options.lowpass_filter_width);
                (zeros_per_sample * shape) as f32
            };
            let lane = |first: usize| Lane(std::array::from_fn(|tap| weight(first + tap)));
            Phase {
                weights: (0..taps).step_by(LANES).map(lane).collect(),
                advance: ((output + 1) * from / to - output * from / to) as usize,
            }
        };
        let outputs = (0..).take_while(|output| *output == 0 || output * from % to != 0);
        let weights = outputs.clone().count() * taps;
        check_range("the number of weights in the pitch's low-pass filter", weights as f64, 1.0, MAX_WEIGHTS)?;
        Ok(Self { reach, phases: outputs.map(phase).collect() })
    }

    /// Appends to `out` what `input` completes; all the rest if the signal has `ended`. Beyond its ends it is zero.
    pub fn process(&self, level: Level, state: &mut Filtering, input: &[f32], ended: bool, out: &mut Vec<f32>) {
        if !std::mem::replace(&mut state.has_begun, true) {
            state.waiting.resize(self.reach, 0.0);
        }
        state.waiting.extend_from_slice(input);
        // An output is made only if the next one's place is there too, so that no input need ever be skipped.
        let needed = (self.phases[0].weights.len() * LANES).max(self.phases[0].advance + 1);
        if ended {
            // Just enough for the outputs that lie within the signal.
            state.waiting.resize(state.waiting.len() + needed - 1 - self.reach, 0.0);
        }
        let mut rest = &state.waiting[..];
        let mut index = state.phase;
        dispatch!(level, simd => {
            while rest.len() >= needed {
                let phase = &self.phases[index];
                let mut sum = f32x16::splat(simd, 0.0);
                for (weights, samples) in phase.weights.iter().zip(rest.as_chunks::<LANES>().0) {
                    sum = f32x16::load_array_ref(simd, samples).mul_add(weights.load(simd), sum);
                }
                out.push(sum.reduce_sum());
                rest = &rest[phase.advance..];
                index = if index + 1 == self.phases.len() { 0 } else { index + 1 };
            }
        });
        let spent = state.waiting.len() - rest.len();
        state.waiting.drain(..spent);
        state.phase = index;
    }
}
