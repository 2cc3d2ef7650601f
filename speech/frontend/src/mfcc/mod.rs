//! Mel-frequency cepstral coefficients.

mod conf;
mod fft;
mod kernel;
mod options;
mod silence;
mod streaming;

pub use conf::MfccConf;
pub use options::{MfccOptions, Window};
pub use streaming::AudioFeatures;

use crate::OptionsError;
use kernel::Kernel;
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, level};
use std::cell::RefCell;

thread_local! {
    /// A thread's working lanes, and its mirrored edge frames.
    static SCRATCH: RefCell<(Vec<Lane>, Vec<f32>)> = RefCell::default();
}

/// The latest samples of a signal.
#[derive(Clone, Copy)]
struct Tail<'a> {
    /// How many came before.
    skipped: usize,
    samples: &'a [f32],
}

impl Tail<'_> {
    fn end(self) -> usize {
        self.skipped + self.samples.len()
    }

    /// Sample `index`, with the signal mirrored about both ends as often as it takes.
    fn mirrored(self, index: isize) -> f32 {
        let (end, period) = (self.end(), 2 * self.end());
        let index = if (0..end as isize).contains(&index) { index } else { index.rem_euclid(period as isize) } as usize;
        self.samples[index.min(period - 1 - index) - self.skipped]
    }
}

/// Computes MFCCs as Kaldi defines them, sixteen frames at a time. Threads can share one.
///
/// Each frame x is dithered, loses its mean, is pre-emphasised as x(i) − a·x(i − 1) with x(−1) = x(0), tapered, and
/// padded to a power of two. Its power spectrum goes through M triangles evenly spaced in mel = 1127·ln(1 + f/700),
/// giving energies e(m), floored at `f32::EPSILON`. Then, with the lifter l(k),
///
/// c(k) = l(k) · √((2 − δₖ₀)/M) · Σₘ ln e(m) · cos(πk(m + ½)/M).
///
/// A frame has a SIMD lane to itself, so its result does not depend on which frames were computed with it.
#[derive(Clone, Debug)]
pub struct Mfcc {
    kernel: Kernel,
    level: Level,
    /// The c0 at or below which a frame is digital silence.
    silence_c0: f32,
}

impl Mfcc {
    /// Checks the options and builds the tables.
    pub fn new(options: &MfccOptions) -> Result<Self, OptionsError> {
        Ok(Self { kernel: Kernel::new(options)?, level: level(), silence_c0: silence::threshold(options)? })
    }

    /// Uses another of [`primitives::simd::levels`], to compare them.
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &MfccOptions {
        &self.kernel.options
    }

    /// The features of `samples`, a row for each frame.
    ///
    /// The samples are finite, at the options' rate, and at 16-bit integer scale: multiply floats that run from −1 to
    /// 1 by 32768. Dither, the energy floor and the test for digital silence all depend on that scale.
    pub fn compute(&self, samples: &[f32]) -> Matrix<f32> {
        let mut features = Matrix::zeros(self.options().num_frames(samples.len()), self.options().num_ceps);
        self.frames(Tail { skipped: 0, samples }, 0, features.as_mut_slice());
        features
    }

    /// Fills `rows` with the frames from `first_frame` on.
    fn frames(&self, signal: Tail<'_>, first_frame: usize, rows: &mut [f32]) {
        let options = self.options();
        let (length, shift, dim) = (options.window_samples(), options.shift_samples(), options.num_ceps);
        SCRATCH.with_borrow_mut(|(lanes, edge)| {
            lanes.resize(self.kernel.scratch_len(), Lane::default());
            for (index, rows) in rows.chunks_mut(LANES * dim).enumerate() {
                let (first, count) = (first_frame + index * LANES, rows.len() / dim);
                let start = options.first_sample(first);
                let end = start + ((count - 1) * shift + length) as isize;
                let inside = start.max(0)..end.min(signal.end() as isize).max(start.max(0));
                let mut samples = &signal.samples[(inside.start as usize).min(signal.end()) - signal.skipped..];
                if inside != (start..end) {
                    edge.clear();
                    edge.extend((start..inside.start).map(|i| signal.mirrored(i)));
                    edge.extend_from_slice(&samples[..inside.len()]);
                    edge.extend((inside.end..end).map(|i| signal.mirrored(i)));
                    samples = edge;
                }
                // Spare lanes repeat the last frame, which packs faster than zeros do.
                let frames: [&[f32]; LANES] = std::array::from_fn(|i| &samples[i.min(count - 1) * shift..][..length]);
                self.kernel.block(self.level, &frames, first, lanes, rows);
            }
        });
    }
}
