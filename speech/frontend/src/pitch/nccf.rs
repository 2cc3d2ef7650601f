//! The normalised cross-correlation function (NCCF) at whole lags, for sixteen frames at a time.

use super::options::PitchOptions;
use primitives::blocks::{self, LANES, Lane};
use primitives::simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f32x16};
use std::ops::Range;

/// Lags whose sums are kept in registers together: enough to hide the latency of a multiply-add, and few enough for
/// AVX2.
const TILE: usize = 6;

#[derive(Default)]
pub(super) struct Scratch {
    samples: Vec<Lane>,
    /// By lag.
    energies: Vec<Lane>,
    plain: Vec<Lane>,
    ballasted: Vec<Lane>,
}

#[derive(Clone, Debug)]
pub(super) struct Correlator {
    /// Those that interpolation needs, for every pitch in range.
    pub lags: Range<usize>,
    window: usize,
    shift: usize,
    ballast: f32,
}

impl Correlator {
    pub fn new(options: &PitchOptions) -> Self {
        let margin = options.upsample_filter_width as f64 / 2.0;
        let first = (options.rate() / f64::from(options.max_f0) - margin).ceil() as usize;
        let last = (options.rate() / f64::from(options.min_f0) + margin).floor() as usize;
        let window = options.window_samples();
        let ballast = options.nccf_ballast * (window * window) as f32;
        Self { lags: first..last + 1, window, shift: options.shift_samples(), ballast }
    }

    /// The samples that a frame looks at: its window, and the longest lag.
    pub fn frame_samples(&self) -> usize {
        self.window + self.lags.end - 1
    }

    /// The samples that [`correlate`](Self::correlate) takes.
    pub fn block_samples(&self) -> usize {
        (LANES - 1) * self.shift + self.frame_samples() + TILE
    }

    /// Fills `plain` and `ballasted` with a row for each of up to sixteen frames, and a column for each lag. The first
    /// frame starts `signal`, which is part of one with a variance of 1.
    pub fn correlate(
        &self,
        level: Level,
        signal: &[f32],
        scratch: &mut Scratch,
        plain: &mut [f32],
        ballasted: &mut [f32],
    ) {
        scratch.samples.resize(self.frame_samples() + TILE, Lane::default());
        scratch.energies.resize(self.lags.end, Lane::default());
        scratch.plain.resize(self.lags.len(), Lane::default());
        scratch.ballasted.resize(self.lags.len(), Lane::default());
        let frames: [&[f32]; LANES] = std::array::from_fn(|frame| &signal[frame * self.shift..]);
        blocks::pack(&frames, &mut scratch.samples);
        dispatch!(level, simd => {
            self.centre(simd, &mut scratch.samples);
            self.energies(simd, &scratch.samples, &mut scratch.energies);
            self.products(simd, &scratch.samples, &mut scratch.plain);
            self.normalise(simd, scratch);
        });
        blocks::unpack(&scratch.plain, plain);
        blocks::unpack(&scratch.ballasted, ballasted);
    }

    /// Removes the mean of the window from all the samples.
    #[inline(always)]
    fn centre<S: Simd>(&self, simd: S, samples: &mut [Lane]) {
        let mut sum = f32x16::splat(simd, 0.0);
        for sample in &samples[..self.window] {
            sum += sample.load(simd);
        }
        let mean = sum / self.window as f32;
        for sample in samples {
            sample.store(sample.load(simd) - mean);
        }
    }

    /// The energy of the window at each lag from 0. It is the sum of the parts before and after a multiple of the
    /// window's length. A sliding sum would subtract, and lose a quiet window to the rounding of a loud one before it.
    #[inline(always)]
    fn energies<S: Simd>(&self, simd: S, samples: &[Lane], energies: &mut [Lane]) {
        for (index, energies) in energies.chunks_mut(self.window).enumerate() {
            let (before, after) = samples[index * self.window..].split_at(self.window);
            let mut sum = f32x16::splat(simd, 0.0);
            for (lag, sample) in before.iter().enumerate().rev() {
                sum = sample.load(simd).mul_add(sample.load(simd), sum);
                if let Some(energy) = energies.get_mut(lag) {
                    energy.store(sum);
                }
            }
            sum = f32x16::splat(simd, 0.0);
            for (energy, sample) in energies[1..].iter_mut().zip(after) {
                sum = sample.load(simd).mul_add(sample.load(simd), sum);
                energy.store(energy.load(simd) + sum);
            }
        }
    }

    /// The inner product of the window with that at each lag.
    #[inline(always)]
    fn products<S: Simd>(&self, simd: S, samples: &[Lane], products: &mut [Lane]) {
        for (products, first_lag) in products.chunks_mut(TILE).zip(self.lags.clone().step_by(TILE)) {
            let mut sums = [f32x16::splat(simd, 0.0); TILE];
            for (sample, later) in samples[..self.window].iter().zip(samples[first_lag..].windows(TILE)) {
                let sample = sample.load(simd);
                for lag in 0..TILE {
                    sums[lag] = later[lag].load(simd).mul_add(sample, sums[lag]);
                }
            }
            for (product, sum) in products.iter_mut().zip(sums) {
                product.store(sum);
            }
        }
    }

    /// From the products, which `plain` holds, to both kinds of correlation.
    #[inline(always)]
    fn normalise<S: Simd>(&self, simd: S, Scratch { energies, plain, ballasted, .. }: &mut Scratch) {
        let own_energy = energies[0].load(simd);
        for ((plain, ballasted), energy) in plain.iter_mut().zip(ballasted).zip(&energies[self.lags.start..]) {
            let product = plain.load(simd);
            // Digital silence then correlates with nothing.
            let norm = (own_energy * energy.load(simd)).max(f32::MIN_POSITIVE);
            plain.store(product / norm.sqrt());
            ballasted.store(product / (norm + self.ballast).sqrt());
        }
    }
}
