//! A floor under the mel energies, relative to the level of the speech.
//!
//! A lossy codec leaves out whatever cannot be heard, so its quiet bands flicker between the signal and nothing at all.
//! The logarithm would make those holes the largest events in the features. The floor is white noise so far below the
//! level of the surrounding seconds that a microphone's own noise nearly always lies above it.

use super::kernel::Kernel;
use super::silence;
use primitives::blocks::{LANES, Lane};
use primitives::simd::{Level, Select, SimdBase, dispatch, f32x16};

/// The floor's energy over the section's mean, or over the frame's own if that is more: 60 dB. From 40 to 60 dB, low-rate
/// MP3 aligns equally well, and the deepest leaves other audio nearest to Kaldi's features.
const DEPTH: f32 = 1e-6;

#[derive(Clone, Debug)]
pub(super) struct Floor {
    /// By band, the share of white noise's mel energy that falls in it.
    shares: Vec<f32>,
    /// A frame with less mel energy is digital silence. It is left as it is, so that it can be told later.
    silence: f32,
}

impl Floor {
    pub fn new(kernel: &Kernel) -> Self {
        let noise = kernel.white_noise();
        let total: f32 = noise.iter().sum();
        let silence = total * silence::deviation(&kernel.options).powi(2);
        Self { shares: noise.iter().map(|energy| energy / total).collect(), silence }
    }

    /// Raises the `spectra` of one section, each of [`Kernel::spectrum_len`] lanes, to the floor.
    pub fn apply(&self, level: Level, spectra: &mut [Lane]) {
        let bands = self.shares.len();
        dispatch!(level, simd => {
            let zero = f32x16::splat(simd, 0.0);
            let energy = |spectrum: &[Lane]| spectrum[..bands].iter().fold(zero, |sum, band| sum + band.load(simd));
            let total = spectra.chunks_exact(bands + 1).fold(zero, |sum, spectrum| sum + energy(spectrum));
            let mean = total.to_array().iter().sum::<f32>() / (LANES * spectra.len() / (bands + 1)) as f32;
            for spectrum in spectra.chunks_exact_mut(bands + 1) {
                let own = energy(spectrum);
                let floor = own.simd_gt(self.silence).select(own.max(mean) * DEPTH, zero);
                for (band, &share) in spectrum.iter_mut().zip(&self.shares) {
                    band.store(band.load(simd).max(floor * share));
                }
            }
        });
    }
}
