//! Mel-frequency cepstral coefficients.

mod conf;
mod fft;
mod floor;
mod kernel;
mod options;
mod pasting;
mod silence;
mod streaming;

pub use conf::MfccConf;
pub use options::{MfccOptions, Window};
pub use streaming::AudioFeatures;

use crate::{OptionsError, Pitch};
use floor::Floor;
use kernel::Kernel;
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, level};
use rayon::prelude::*;
use std::cell::RefCell;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Default)]
struct Scratch {
    lanes: Vec<Lane>,
    /// Those of one section.
    spectra: Vec<Lane>,
    /// Samples mirrored about an end of the signal.
    edge: Vec<f32>,
}

/// Frames are computed in sections of about ten seconds, each a parallel task with a [`Floor`] of its own.
const SECTION_FRAMES: usize = 64 * LANES;

/// `rows` of `dim` values in sections. The last is from a half to one and a half times as long as the others.
fn sections(mut rows: &mut [f32], dim: usize) -> Vec<&mut [f32]> {
    let mut sections = Vec::new();
    while rows.len() >= (SECTION_FRAMES + SECTION_FRAMES / 2) * dim {
        sections.extend(rows.split_off_mut(..SECTION_FRAMES * dim));
    }
    sections.push(rows);
    sections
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
    floor: Option<Floor>,
    pitch: Option<Pitch>,
}

impl Mfcc {
    /// Checks the options and builds the tables.
    pub fn new(options: &MfccOptions) -> Result<Self, OptionsError> {
        Ok(Self {
            kernel: Kernel::new(options)?,
            level: level(),
            silence_c0: silence::threshold(options)?,
            floor: None,
            pitch: None,
        })
    }

    /// Floors the mel energies at white noise far below the level of the surrounding seconds, so that the holes which a
    /// lossy codec leaves in the spectrum do not dominate the features. Kaldi has no such floor.
    pub fn with_spectral_floor(self) -> Self {
        Self { floor: Some(Floor::new(&self.kernel)), ..self }
    }

    /// Uses another of [`primitives::simd::levels`], to compare them.
    pub fn with_level(self, level: Level) -> Self {
        Self { level, pitch: self.pitch.map(|pitch| pitch.with_level(level)), ..self }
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
        let mut rows = vec![0.0; self.options().num_frames(samples.len()) * self.options().num_ceps];
        self.frames(Tail { skipped: 0, samples }, 0, &mut rows);
        self.paste(rows, |pitch| pitch.track(samples))
    }

    /// Fills `rows` with the frames from `first_frame` on, where a section starts.
    fn frames(&self, signal: Tail<'_>, first_frame: usize, rows: &mut [f32]) {
        let mut sections = sections(rows, self.options().num_ceps);
        if let [only] = &mut sections[..] {
            return self.section(signal, first_frame, only);
        }
        let tasks = sections.into_par_iter().enumerate();
        tasks.for_each(|(index, rows)| self.section(signal, first_frame + index * SECTION_FRAMES, rows));
    }

    fn section(&self, signal: Tail<'_>, first_frame: usize, rows: &mut [f32]) {
        let options = self.options();
        let (length, shift, dim) = (options.window_samples(), options.shift_samples(), options.num_ceps);
        SCRATCH.with_borrow_mut(|Scratch { lanes, spectra, edge }| {
            let spectrum_len = self.kernel.spectrum_len();
            spectra.resize(rows.len().div_ceil(LANES * dim) * spectrum_len, Lane::default());
            lanes.resize(self.kernel.scratch_len(), Lane::default());
            for (index, (rows, spectrum)) in
                rows.chunks(LANES * dim).zip(spectra.chunks_exact_mut(spectrum_len)).enumerate()
            {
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
                self.kernel.mel_energies(self.level, &frames, first, lanes, spectrum);
            }
            if let Some(floor) = &self.floor {
                floor.apply(self.level, spectra);
            }
            for (rows, spectrum) in rows.chunks_mut(LANES * dim).zip(spectra.chunks_exact_mut(spectrum_len)) {
                self.kernel.cepstra(self.level, spectrum, lanes, rows);
            }
        });
    }
}
