//! Kaldi's lossy matrices as objects: the choice of form and scale, and the layout in a file.
//!
//! The format is Kaldi's, and the choices here are those of its `CompressedMatrix`. The arithmetic of the cells, with
//! its source, is in [`quantise`](super::quantise).

use super::matrix::{Cells, Stored};
use super::quantise::{self, Packing, Quantised, Scale};
use super::{Codec, Decoder, Encoder, checked_serde};
use crate::error::ensure;
use crate::{Matrix, MatrixView, Result};
use serde::{Deserialize, Serialize};

/// Up to this many rows, two bytes a cell take no more room than one byte and each column's eight for its knots.
const MAX_ROWS_OF_TWO_BYTES: usize = 8;

/// The values of Kaldi's `--compression-method`, from 1 to 7.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// `CM` above eight rows, else `CM2`.
    #[default]
    Automatic,
    /// `CM`.
    Percentiles,
    /// `CM2`.
    TwoBytes,
    /// `CM2`, exact for whole numbers from −32768 to 32767.
    TwoByteIntegers,
    /// `CM3`.
    OneByte,
    /// `CM3`, exact for whole numbers from 0 to 255.
    OneByteIntegers,
    /// `CM3`, from 0 to 1.
    OneByteFractions,
}

/// A matrix that is kept compressed. Reading an ordinary matrix as this compresses it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct CompressedMatrix {
    packing: Packing,
    scale: Scale,
    rows: u32,
    cols: u32,
    data: Vec<u8>,
}
checked_serde!(CompressedMatrix);

impl CompressedMatrix {
    /// Compresses a matrix, whose values must be finite.
    pub fn new(matrix: MatrixView<f32>, method: Compression) -> Result<Self> {
        let values = matrix.as_slice();
        if values.is_empty() {
            return Ok(Self { packing: Packing::OneByte, scale: Scale::default(), rows: 0, cols: 0, data: Vec::new() });
        }
        let (min, max) = values.iter().fold((f32::MAX, f32::MIN), |(min, max), &x| (min.min(x), max.max(x)));
        let max = if max == min { (f64::from(min) + 1.0 + f64::from(min.abs())) as f32 } else { max };
        let fitted = Scale { min, range: max - min };
        let finite = fitted.range.is_finite() && !values.iter().any(|value| value.is_nan());
        ensure!(finite, "a matrix that holds NaN, infinity or values near it cannot be compressed");
        let (packing, scale) = match method {
            Compression::Automatic if matrix.rows() <= MAX_ROWS_OF_TWO_BYTES => (Packing::TwoBytes, fitted),
            Compression::Automatic | Compression::Percentiles => (Packing::Percentiles, fitted),
            Compression::TwoBytes => (Packing::TwoBytes, fitted),
            Compression::TwoByteIntegers => (Packing::TwoBytes, Scale { min: i16::MIN.into(), range: u16::MAX.into() }),
            Compression::OneByte => (Packing::OneByte, fitted),
            Compression::OneByteIntegers => (Packing::OneByte, Scale { min: 0.0, range: u8::MAX.into() }),
            Compression::OneByteFractions => (Packing::OneByte, Scale { min: 0.0, range: 1.0 }),
        };
        let data = quantise::pack(matrix, packing, scale);
        Ok(Self { packing, scale, rows: matrix.rows() as u32, cols: matrix.cols() as u32, data })
    }

    /// How the cells are stored.
    pub fn packing(&self) -> Packing {
        self.packing
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows as usize
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols as usize
    }

    /// The values.
    pub fn to_matrix(&self) -> Matrix<f32> {
        let rows = self.rows();
        let cols = self.cols();
        let mut values = Vec::new();
        Quantised { packing: self.packing, scale: self.scale, rows, cols, data: &self.data }.unpack(
            0..rows,
            0..cols,
            &mut values,
        );
        Matrix::new(rows, cols, values).expect("the shape was checked")
    }
}

impl Codec for CompressedMatrix {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let start = input.position;
        if input.binary
            && let Stored { rows, cols, cells: Cells::Compressed(packing, scale), data } = Stored::decode(input)?
        {
            return Ok(Self { packing, scale, rows: rows as u32, cols: cols as u32, data: data.to_vec() });
        }
        input.position = start;
        Self::new(Matrix::decode(input)?.view(), Compression::Automatic)
    }

    fn decode_range(input: &mut Decoder, range: &crate::range::Range) -> Result<Self> {
        Self::new(Matrix::decode_range(input, range)?.view(), Compression::Automatic)
    }

    fn skip(input: &mut Decoder) -> Result<()> {
        Matrix::<f32>::skip(input)
    }

    /// An empty matrix is written uncompressed, since Kaldi misreads its own empty compressed ones.
    fn encode(&self, out: &mut Encoder) {
        if !out.binary || self.rows == 0 {
            return self.to_matrix().encode(out);
        }
        out.token(self.packing.token()).reals(&[self.scale.min, self.scale.range]);
        out.raw(&self.rows.to_le_bytes()).raw(&self.cols.to_le_bytes()).raw(&self.data);
    }

    fn check(&self) -> Result<()> {
        let Self { rows, cols, .. } = *self;
        let fits = self.packing.data_length(rows.into(), cols.into()) == self.data.len() as u64;
        ensure!(fits && (rows == 0) == (cols == 0), "the data does not make a {rows} by {cols} compressed matrix");
        Ok(())
    }
}
