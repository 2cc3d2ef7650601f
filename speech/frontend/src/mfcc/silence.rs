//! Digital silence, which looks like nothing that a microphone records.

use super::kernel::Kernel;
use super::{Mfcc, MfccOptions};
use crate::OptionsError;
use primitives::Matrix;
use primitives::blocks::{LANES, Lane};
use primitives::hash::scramble_u32;

/// The standard deviation of the loudest noise that is digital silence: a little over the dither or, with none, well
/// below the rounding noise of 16-bit audio (0.29). It is not zero because lossy codecs and resamplers leave a residue.
pub(super) fn deviation(options: &MfccOptions) -> f32 {
    (1.3 * options.dither).clamp(0.1, 32768.0)
}

/// The mean c0 of white noise with that [`deviation`].
pub(super) fn threshold(options: &MfccOptions) -> Result<f32, OptionsError> {
    let kernel = Kernel::new(&MfccOptions { dither: deviation(options), ..options.clone() })?;
    let (mut scratch, mut rows) = (vec![Lane::default(); kernel.scratch_len()], vec![0.0; LANES * options.num_ceps]);
    let mut spectrum = vec![Lane::default(); kernel.spectrum_len()];
    kernel.mel_energies(primitives::simd::level(), &[], 0, &mut scratch, &mut spectrum);
    kernel.cepstra(primitives::simd::level(), &mut spectrum, &mut scratch, &mut rows);
    // The margin keeps frames at the energy floor on the silent side of rounding.
    Ok(rows.iter().step_by(options.num_ceps).sum::<f32>() / LANES as f32 + 1e-3)
}

impl Mfcc {
    /// Replaces the frames that are wholly or mostly digital zeros with a varied choice of the quietest real frames,
    /// so that an edited or gated pause looks like any other. Returns the frames that it replaced.
    ///
    /// `features` are as this front end made them, before any normalisation. If none is real, none changes.
    pub fn fill_digital_silence(&self, features: &mut Matrix<f32>) -> Vec<usize> {
        let silent = |row: &[f32]| row.first().is_some_and(|&c0| c0 <= self.silence_c0);
        if !features.iter_rows().any(silent) {
            return Vec::new();
        }
        // A frame this close to a silent one has its centre in the zeros.
        let reach = self.options().window_samples() / 2 / self.options().shift_samples();
        let near = |t: usize| t.saturating_sub(reach)..(t + reach + 1).min(features.rows());
        let (gaps, mut real): (Vec<usize>, Vec<usize>) =
            (0..features.rows()).partition(|&t| near(t).any(|u| silent(features.row(u))));
        if real.is_empty() {
            return Vec::new();
        }
        // A twentieth is still pause or closure in nearly all speech.
        let kept = (real.len() / 20).max(3).min(real.len());
        let by_level = |a: &usize, b: &usize| features[(*a, 0)].total_cmp(&features[(*b, 0)]).then(a.cmp(b));
        real.select_nth_unstable_by(kept - 1, by_level);
        real.truncate(kept);
        real.sort_unstable_by(by_level);
        let dim = features.cols();
        for &t in &gaps {
            let source = real[scramble_u32(t as u32) as usize % real.len()];
            features.as_mut_slice().copy_within(source * dim..(source + 1) * dim, t * dim);
        }
        gaps
    }
}
