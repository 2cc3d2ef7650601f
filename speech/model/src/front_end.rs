//! From static features to the frames that a model scores. Deltas, splicing, projection and a speaker's transform are
//! applied to a block of frames when it is needed.

use crate::frames::Frames;
use crate::{Error, Result};
use frontend::{Cmvn, Expansion, Mfcc, MfccOptions, PitchOptions};
use primitives::{Matrix, MatrixView, Moments, linalg};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;

/// What is removed from each speaker's static features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Normalisation {
    /// Nothing.
    None,
    /// Their mean.
    Mean,
    /// Their mean and their scale.
    MeanAndVariance,
}

/// How a model's features are made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// `None` for a model that was trained on ready-made features, and can only be given more of them.
    pub mfcc: Option<MfccOptions>,
    /// Pitch features, which follow the MFCCs in each frame.
    pub pitch: Option<PitchOptions>,
    /// The dimension of the static features, pitch included.
    pub static_dim: usize,
    /// Whether the MFCCs are made [with a spectral floor](Mfcc::with_spectral_floor).
    pub spectral_floor: bool,
    /// Whether digital silence is replaced with the recording's own quiet.
    pub fill_digital_silence: bool,
    /// Applied to the static features.
    pub normalisation: Normalisation,
    /// How many of the last static features the normalisation leaves alone. Those of pitch need none.
    pub unnormalised_dims: usize,
    /// Applied next.
    pub expansion: Expansion,
    /// Applied last: LDA times MLLT, perhaps with an offset as one more column.
    pub projection: Option<Matrix<f32>>,
    /// Seconds to add to a frame's number times the shift, to get the time at which it starts.
    pub time_offset: f64,
    /// Whether alignment moves each boundary, between frames, to where the MFCCs are halfway between its phones'.
    pub refine_boundaries: bool,
}

impl FrontEnd {
    /// Static features with nothing done to them, and times as Kaldi and MFA give them.
    pub fn plain(static_dim: usize, mfcc: Option<MfccOptions>) -> Self {
        Self {
            mfcc,
            pitch: None,
            static_dim,
            spectral_floor: false,
            fill_digital_silence: false,
            normalisation: Normalisation::None,
            unnormalised_dims: 0,
            expansion: Expansion::None,
            projection: None,
            time_offset: 0.0,
            refine_boundaries: false,
        }
    }

    /// The same with `pitch` after the MFCCs, and not normalised. There must be no pitch and no projection yet.
    pub fn with_pitch(self, pitch: PitchOptions) -> Self {
        Self { static_dim: self.static_dim + pitch.dim(), unnormalised_dims: pitch.dim(), pitch: Some(pitch), ..self }
    }

    /// Only the static features, before normalisation.
    pub fn raw(self) -> Self {
        Self { normalisation: Normalisation::None, expansion: Expansion::None, projection: None, ..self }
    }

    /// The dimension of the frames that the model scores.
    pub fn dim(&self) -> usize {
        self.projection.as_ref().map_or(self.expansion.output_dim(self.static_dim), Matrix::rows)
    }

    /// Seconds from one frame to the next.
    pub fn frame_shift(&self) -> f64 {
        self.mfcc.as_ref().map_or(0.01, MfccOptions::frame_shift)
    }

    /// What computes the static features, pitch included, unless they are ready-made.
    pub fn mfcc(&self) -> Result<Option<Mfcc>, frontend::OptionsError> {
        let Some(options) = &self.mfcc else { return Ok(None) };
        let mut mfcc = Mfcc::new(options)?;
        if self.spectral_floor {
            mfcc = mfcc.with_spectral_floor();
        }
        if let Some(pitch) = &self.pitch {
            mfcc = mfcc.with_pitch(pitch)?;
        }
        Ok(Some(mfcc))
    }

    /// Does to an utterance's MFCCs what needs all of them. Returns the stretches of frames that were digital silence.
    pub fn finish_statics(&self, mfcc: &Mfcc, features: &mut Matrix<f32>) -> Vec<Range<usize>> {
        let filled = if self.fill_digital_silence { mfcc.fill_digital_silence(features) } else { Vec::new() };
        filled.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    }

    /// Fails if the settings are out of range or do not fit each other.
    pub fn check(&self) -> Result<()> {
        self.expansion.check()?;
        let mfcc = self.mfcc()?;
        let wide = self.expansion.output_dim(self.static_dim.min(1 << 16));
        let fits = |matrix: &Matrix<f32>| {
            matrix.rows() > 0
                && (wide..=wide + 1).contains(&matrix.cols())
                && matrix.as_slice().iter().all(|x| x.is_finite())
        };
        let is_sound = (1..=4096).contains(&self.static_dim)
            && mfcc.map_or(self.pitch.is_none(), |mfcc| mfcc.dim() == self.static_dim)
            && self.unnormalised_dims <= self.static_dim
            && self.projection.as_ref().is_none_or(fits)
            && self.time_offset.abs() < 1.0;
        if is_sound {
            Ok(())
        } else {
            Err(Error::Unusable(format!("its transform does not fit its {wide}-dimensional features")))
        }
    }

    /// The projection, followed by a speaker's transform if there is one.
    pub fn matrix(&self, speaker: Option<&Matrix<f32>>) -> Option<Cow<'_, Matrix<f32>>> {
        match (speaker, &self.projection) {
            (None, projection) => projection.as_ref().map(Cow::Borrowed),
            (Some(speaker), None) => Some(Cow::Owned(speaker.clone())),
            (Some(speaker), Some(projection)) => {
                Some(Cow::Owned(compose(speaker, projection, self.expansion.output_dim(self.static_dim))))
            }
        }
    }

    /// What removes from a speaker's static features what this front end wants removed, given their `moments`.
    pub fn cmvn(&self, moments: &Moments) -> Cmvn {
        let cmvn = match self.normalisation {
            Normalisation::None => Cmvn::from_moments(&Moments::diagonal(self.static_dim), false),
            Normalisation::Mean => Cmvn::from_moments(moments, false),
            Normalisation::MeanAndVariance => Cmvn::from_moments(moments, true),
        };
        cmvn.sparing_last(self.unnormalised_dims)
    }

    /// The frames of `statics` under a speaker's [`cmvn`](Self::cmvn) and [`matrix`](Self::matrix).
    pub fn frames<'a>(
        &self,
        statics: MatrixView<'a, f32>,
        cmvn: &'a Cmvn,
        matrix: Option<&'a Matrix<f32>>,
    ) -> Frames<'a> {
        Frames::new(statics, cmvn, self.expansion, matrix.map(Matrix::view))
    }
}

/// `first` and then `second` as one transform of `input_dim` values. Either may have an offset column.
pub fn compose(second: &Matrix<f32>, first: &Matrix<f32>, input_dim: usize) -> Matrix<f32> {
    let has_offset = second.cols() > first.rows() || first.cols() > input_dim;
    let first =
        Matrix::from_fn(second.cols(), input_dim + usize::from(has_offset), |row, col| match row < first.rows() {
            true => first.row(row).get(col).copied().unwrap_or(0.0),
            false => f32::from(col == input_dim),
        });
    let mut both = Matrix::zeros(second.rows(), first.cols());
    linalg::add_product_f32(
        both.as_mut_slice(),
        linalg::Factor::Plain(second.view()),
        linalg::Factor::Plain(first.view()),
    );
    both
}
