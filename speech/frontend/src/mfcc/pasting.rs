//! Pitch features as more columns after the MFCCs.

use super::Mfcc;
use crate::error::check_range;
use crate::{OptionsError, Pitch, PitchFrame, PitchOptions};
use primitives::Matrix;

/// Both kinds of frame are whole samples apart, so at a rate such as 22.05 kHz their shifts differ by up to this share.
const SHIFT_TOLERANCE: f64 = 0.02;

impl Mfcc {
    /// Appends pitch features to each frame, as Kaldi's `paste-feats` does. The few frames at the end of a signal that
    /// only one kind has are left out.
    pub fn with_pitch(self, options: &PitchOptions) -> Result<Self, OptionsError> {
        let pitch = Pitch::new(options, self.options().sample_rate)?.with_level(self.level);
        let own = 1000.0 * self.options().frame_shift();
        let slack = own * SHIFT_TOLERANCE;
        check_range("the frame-shift of the pitch", 1000.0 * options.frame_shift(), own - slack, own + slack)?;
        Ok(Self { pitch: Some(pitch), ..self })
    }

    /// The columns of the features: the coefficients, and then those of any pitch.
    pub fn dim(&self) -> usize {
        self.options().num_ceps + self.pitch.as_ref().map_or(0, |pitch| pitch.options().dim())
    }

    /// The features of a signal with these `rows` of coefficients and, if there is pitch, the track that `track` gives.
    pub(super) fn paste(&self, mut rows: Vec<f32>, track: impl FnOnce(&Pitch) -> Vec<PitchFrame>) -> Matrix<f32> {
        let ceps = self.options().num_ceps;
        let dim = self.dim();
        if let Some(pitch) = &self.pitch {
            let features = pitch.features(&track(pitch));
            // Frames are paired by time, so that a difference in their shifts does not add up.
            let ratio = self.options().frame_shift() / pitch.options().frame_shift();
            let partner = |t: usize| (t as f64 * ratio + 0.5) as usize;
            let frames = (0..rows.len() / ceps).rfind(|&t| partner(t) < features.rows()).map_or(0, |last| last + 1);
            // Spreading the rows in place spares a second copy of a long recording's.
            rows.reserve_exact((frames * dim).saturating_sub(rows.len()));
            rows.resize(frames * dim, 0.0);
            for t in (0..frames).rev() {
                rows.copy_within(t * ceps..(t + 1) * ceps, t * dim);
                rows[t * dim + ceps..(t + 1) * dim].copy_from_slice(features.row(partner(t)));
            }
        }
        rows.shrink_to_fit();
        Matrix::new(rows.len() / dim, dim, rows).expect("only whole rows are made")
    }
}
