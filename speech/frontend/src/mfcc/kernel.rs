//! From a block of raw frames to a block of cepstra.

use super::{MfccOptions, fft::Fft};
use crate::{OptionsError, noise};
use primitives::Matrix;
use primitives::blocks::{self, Lane};
use primitives::simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f32x16, ln};
use std::f64::consts::PI;

/// One triangle: its weights on consecutive FFT bins.
#[derive(Clone, Debug)]
struct Filter {
    first_bin: usize,
    weights: Vec<f32>,
}

fn mel_filters(options: &MfccOptions, fft_size: usize) -> Result<Vec<Filter>, OptionsError> {
    let mel = |hertz: f64| 1127.0 * (hertz / 700.0).ln_1p();
    let low = mel(options.low_freq.into());
    let step = (mel(options.top_freq()) - low) / (options.num_mel_bins + 1) as f64;
    let bin_width = f64::from(options.sample_rate) / fft_size as f64;
    // In these units filter m rises from m to m + 1 and falls to m + 2.
    let places: Vec<f64> = (0..fft_size / 2).map(|bin| (mel(bin as f64 * bin_width) - low) / step).collect();
    let filter = |m: usize| {
        let first_bin = places.partition_point(|&place| place <= m as f64);
        let heights = places[first_bin..].iter().map(|place| 1.0 - (place - (m + 1) as f64).abs());
        // The quarter undoes the FFT's factor of four.
        let weights: Vec<f32> = heights.take_while(|&height| height > 0.0).map(|height| height as f32 / 4.0).collect();
        if weights.is_empty() {
            let allowed = "so few that each filter covers a bin of the spectrum".to_owned();
            return Err(OptionsError::OutOfRange {
                option: "num-mel-bins",
                value: options.num_mel_bins as f64,
                allowed,
            });
        }
        Ok(Filter { first_bin, weights })
    };
    (0..options.num_mel_bins).map(filter).collect()
}

fn liftered_dct(options: &MfccOptions) -> Matrix<f32> {
    let (bins, q) = (options.num_mel_bins as f64, f64::from(options.cepstral_lifter));
    Matrix::from_fn(options.num_ceps, options.num_mel_bins, |k, m| {
        let norm = (if k == 0 { 1.0 } else { 2.0 } / bins).sqrt();
        let lifter = if q > 0.0 { 1.0 + 0.5 * q * (PI * k as f64 / q).sin() } else { 1.0 };
        (lifter * norm * (PI * k as f64 * (m as f64 + 0.5) / bins).cos()) as f32
    })
}

/// Adds noise that depends only on the frame's number and the place in it.
#[inline(always)]
fn add_dither(samples: &mut [Lane], first_frame: usize, deviation: f32) {
    let seeds: [u32; blocks::LANES] = std::array::from_fn(|lane| noise::frame_seed(first_frame + lane));
    for (i, lane) in samples.iter_mut().enumerate() {
        for (sample, seed) in lane.0.iter_mut().zip(seeds) {
            *sample += noise::sample(seed.wrapping_add(i as u32), deviation);
        }
    }
}

/// Σ (x − centre), or the sum of its squares. Four running sums hide the latency of addition.
#[inline(always)]
fn total<S: Simd, const SQUARES: bool>(simd: S, samples: &[Lane], centre: f32x16<S>) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    let (fours, rest) = samples.as_chunks::<4>();
    for four in fours {
        for (sum, lane) in sums.iter_mut().zip(four) {
            let x = lane.load(simd) - centre;
            *sum = if SQUARES { x.mul_add(x, *sum) } else { *sum + x };
        }
    }
    let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for lane in rest {
        let x = lane.load(simd) - centre;
        sum += if SQUARES { x * x } else { x };
    }
    sum
}

/// The tables that a set of options comes to.
#[derive(Clone, Debug)]
pub(super) struct Kernel {
    pub options: MfccOptions,
    window: Vec<f32>,
    fft: Fft,
    filters: Vec<Filter>,
    dct: Matrix<f32>,
}

impl Kernel {
    pub fn new(options: &MfccOptions) -> Result<Self, OptionsError> {
        options.check()?;
        let window = options.window.weights(options.window_samples());
        let size = window.len().next_power_of_two();
        let (fft, filters) = (Fft::new(size), mel_filters(options, size)?);
        Ok(Self { options: options.clone(), window, fft, filters, dct: liftered_dct(options) })
    }

    /// How many lanes of working memory [`Self::mel_energies`] and [`Self::cepstra`] need.
    pub fn scratch_len(&self) -> usize {
        (self.window.len().next_power_of_two() * 3 / 2).max(self.dct.rows())
    }

    /// The lanes that the first half of the work hands to the second: the mel energies, and then the log energy.
    pub fn spectrum_len(&self) -> usize {
        self.filters.len() + 1
    }

    /// The mel energies that white noise of variance 1 has on average.
    pub fn white_noise(&self) -> Vec<f32> {
        let emphasis = f64::from(self.options.preemphasis);
        let step = 2.0 * PI / self.window.len().next_power_of_two() as f64;
        let gain = |bin: usize| (1.0 + emphasis * emphasis - 2.0 * emphasis * (step * bin as f64).cos()) as f32;
        // The four is the FFT's, which the filters undo.
        let power = 4.0 * self.window.iter().map(|weight| weight * weight).sum::<f32>();
        let energy =
            |filter: &Filter| filter.weights.iter().zip(filter.first_bin..).map(|(w, bin)| w * gain(bin)).sum();
        self.filters.iter().map(energy).map(|energy: f32| power * energy).collect()
    }

    /// Turns up to sixteen windows, numbered from `first_frame`, into a `spectrum`.
    pub fn mel_energies(
        &self,
        level: Level,
        frames: &[&[f32]],
        first_frame: usize,
        scratch: &mut [Lane],
        spectrum: &mut [Lane],
    ) {
        let (samples, rest) = scratch.split_at_mut(self.window.len().next_power_of_two());
        let power = &mut rest[..samples.len() / 2];
        let (window, padding) = samples.split_at_mut(self.window.len());
        blocks::pack(frames, window);
        padding.fill(Lane::default());
        spectrum[self.filters.len()] = dispatch!(level, simd => self.taper(simd, window, first_frame));
        dispatch!(level, simd => self.fft.power(simd, samples, power));
        dispatch!(level, simd => self.filter(simd, power, spectrum));
    }

    /// Turns a `spectrum`, which it spoils, into up to sixteen `rows`.
    pub fn cepstra(&self, level: Level, spectrum: &mut [Lane], scratch: &mut [Lane], rows: &mut [f32]) {
        let (bands, log_energy) = spectrum.split_at_mut(self.filters.len());
        dispatch!(level, simd => {
            for band in bands.iter_mut() {
                band.store(ln(band.load(simd).max(f32::EPSILON)));
            }
        });
        let cepstra = &mut scratch[..self.dct.rows()];
        blocks::transform(self.dct.view(), bands, cepstra);
        if self.options.use_energy {
            cepstra[0] = log_energy[0];
        }
        blocks::unpack(cepstra, rows);
    }

    /// Dither, DC removal, pre-emphasis and the window. Returns the log energy if it is wanted.
    #[inline(always)]
    fn taper<S: Simd>(&self, simd: S, samples: &mut [Lane], first_frame: usize) -> Lane {
        let (options, zero) = (&self.options, f32x16::splat(simd, 0.0));
        if options.dither > 0.0 {
            add_dither(samples, first_frame, options.dither);
        }
        let mut mean = zero;
        if options.remove_dc_offset {
            mean = total::<S, false>(simd, samples, zero) / samples.len() as f32;
        }
        let mut energy = zero;
        if options.use_energy && options.raw_energy {
            energy = total::<S, true>(simd, samples, mean);
        }
        let (mut previous, emphasis) = (samples[0].load(simd) - mean, -options.preemphasis);
        for (lane, &weight) in samples.iter_mut().zip(&self.window) {
            let x = lane.load(simd) - mean;
            lane.store(previous.mul_add(emphasis, x) * weight);
            previous = x;
        }
        if options.use_energy && !options.raw_energy {
            energy = total::<S, true>(simd, samples, zero);
        }
        Lane(ln(energy.max(options.energy_floor.max(f32::EPSILON))).to_array())
    }

    #[inline(always)]
    fn filter<S: Simd>(&self, simd: S, power: &[Lane], bands: &mut [Lane]) {
        for (filter, band) in self.filters.iter().zip(bands.iter_mut()) {
            let mut sum = f32x16::splat(simd, 0.0);
            for (bin, &weight) in power[filter.first_bin..].iter().zip(&filter.weights) {
                sum = bin.load(simd).mul_add(weight, sum);
            }
            band.store(sum);
        }
    }
}
