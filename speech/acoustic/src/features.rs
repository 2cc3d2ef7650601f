//! From static features to the frames that a model scores. Deltas, splicing, projection and a speaker's transform are
//! applied to a block of frames when it is needed.

use crate::{Error, Result};
use frontend::{Expansion, Mfcc, MfccOptions};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView, linalg};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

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
    /// The dimension of the static features.
    pub static_dim: usize,
    /// Whether digital silence is replaced with the recording's own quiet.
    pub fill_digital_silence: bool,
    /// Applied to the static features.
    pub normalisation: Normalisation,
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
    /// Raw MFCCs as a Kaldi `mfcc.conf` asks for them.
    pub fn from_conf(path: &Path) -> Result<Self> {
        let mfcc = MfccOptions::from_conf(&io_formats::text::read(path)?);
        let mfcc = mfcc.map_err(|error| Error::input(path, error.to_string()))?;
        Ok(Self::plain(mfcc.num_ceps, Some(mfcc)))
    }

    /// Static features with nothing done to them, and times as Kaldi and MFA give them.
    pub(crate) fn plain(static_dim: usize, mfcc: Option<MfccOptions>) -> Self {
        Self {
            mfcc,
            static_dim,
            fill_digital_silence: false,
            normalisation: Normalisation::None,
            expansion: Expansion::None,
            projection: None,
            time_offset: 0.0,
            refine_boundaries: false,
        }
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

    pub(crate) fn check(&self) -> Result<()> {
        self.expansion.check()?;
        if let Some(options) = &self.mfcc {
            Mfcc::new(options)?;
        }
        let wide = self.expansion.output_dim(self.static_dim.min(1 << 16));
        let fits = |matrix: &Matrix<f32>| {
            matrix.rows() > 0
                && (wide..=wide + 1).contains(&matrix.cols())
                && matrix.as_slice().iter().all(|x| x.is_finite())
        };
        let is_sound = (1..=4096).contains(&self.static_dim)
            && self.mfcc.as_ref().is_none_or(|options| options.num_ceps == self.static_dim)
            && self.projection.as_ref().is_none_or(fits)
            && self.time_offset.abs() < 1.0;
        if is_sound {
            Ok(())
        } else {
            Err(Error::Model(format!("its transform does not fit its {wide}-dimensional features")))
        }
    }

    /// The projection, followed by a speaker's transform if there is one.
    pub(crate) fn matrix(&self, speaker: Option<&Matrix<f32>>) -> Option<Cow<'_, Matrix<f32>>> {
        match (speaker, &self.projection) {
            (None, projection) => projection.as_ref().map(Cow::Borrowed),
            (Some(speaker), None) => Some(Cow::Owned(speaker.clone())),
            (Some(speaker), Some(projection)) => {
                Some(Cow::Owned(compose(speaker, projection, self.expansion.output_dim(self.static_dim))))
            }
        }
    }

    /// The frames of `statics` under a [`matrix`](Self::matrix).
    pub(crate) fn frames<'a>(&self, statics: MatrixView<'a, f32>, matrix: Option<&'a Matrix<f32>>) -> Frames<'a> {
        Frames { expansion: self.expansion, matrix: matrix.map(Matrix::view), ..Frames::ready(statics) }
    }
}

/// `first` and then `second` as one transform of `input_dim` values. Either may have an offset column.
pub(crate) fn compose(second: &Matrix<f32>, first: &Matrix<f32>, input_dim: usize) -> Matrix<f32> {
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

/// Some of an utterance's frames, computed when they are asked for.
#[derive(Clone, Copy)]
pub(crate) struct Frames<'a> {
    statics: MatrixView<'a, f32>,
    first: usize,
    len: usize,
    expansion: Expansion,
    matrix: Option<MatrixView<'a, f32>>,
}

impl<'a> Frames<'a> {
    /// Frames that need no more work.
    pub fn ready(rows: MatrixView<'a, f32>) -> Self {
        Self { statics: rows, first: 0, len: rows.rows(), expansion: Expansion::None, matrix: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn dim(&self) -> usize {
        self.matrix.map_or(self.expansion.output_dim(self.statics.cols()), MatrixView::rows)
    }

    /// What the frames are made from.
    pub fn statics(&self) -> MatrixView<'a, f32> {
        self.statics.slice_rows(self.first..self.first + self.len)
    }

    /// Some of the frames, which still see their neighbours.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { first: self.first + range.start, len: range.len(), ..self }
    }

    /// A function that computes the block of a given number.
    fn computer(self) -> impl FnMut(usize, &mut [Lane]) {
        let mut wide = vec![Lane::default(); self.matrix.map_or(0, |_| self.expansion.output_dim(self.statics.cols()))];
        move |index, block| match self.matrix {
            None => self.expansion.block(self.statics, self.first + index * LANES, block),
            Some(matrix) => {
                self.expansion.block(self.statics, self.first + index * LANES, &mut wide);
                blocks::transform(matrix, &wide, block);
            }
        }
    }

    /// All the frames as blocks. What lies past the last frame is finite, and otherwise arbitrary.
    pub fn to_blocks(self, out: &mut Vec<Lane>) {
        out.resize(self.len.div_ceil(LANES) * self.dim(), Lane::default());
        let mut compute = self.computer();
        out.chunks_exact_mut(self.dim()).enumerate().for_each(|(index, block)| compute(index, block));
    }

    /// Fills `rows`, which has room for exactly these frames.
    pub fn write_rows(self, rows: &mut [f32]) {
        let (mut compute, mut block) = (self.computer(), vec![Lane::default(); self.dim()]);
        for (index, rows) in rows.chunks_mut(LANES * self.dim()).enumerate() {
            compute(index, &mut block);
            blocks::unpack(&block, rows);
        }
    }

    pub fn to_matrix(self) -> Matrix<f32> {
        let mut matrix = Matrix::zeros(self.len, self.dim());
        self.write_rows(matrix.as_mut_slice());
        matrix
    }
}
