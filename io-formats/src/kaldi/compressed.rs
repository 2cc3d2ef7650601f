//! Kaldi's lossy matrices, decoded to the same bits as Kaldi and encoded to the same bytes.
//!
//! Every form has one scale for the whole matrix, on which a code *v* of at most *m* means min + *v* · range / *m*.
//! `CM2` and `CM3` store such codes row by row. `CM` stores each column's 0th, 25th, 75th and 100th percentile as
//! 16-bit codes, and then, column by column, a byte for each cell: bytes 0, 64, 192 and 255 mean those four knots,
//! and the others lie evenly between them.

use super::matrix::{Cells, Stored};
use super::{Codec, Decoder, Encoder, Real, checked_serde};
use crate::error::ensure;
use crate::{Matrix, MatrixView, Result};
use primitives::simd::{dispatch, level};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How the cells of a compressed matrix are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    /// `CM`: a byte, on a scale fitted to its column.
    Percentiles,
    /// `CM2`: two bytes.
    TwoBytes,
    /// `CM3`: one byte.
    OneByte,
}

impl Packing {
    /// The token that opens the matrix.
    pub fn token(self) -> &'static str {
        match self {
            Self::Percentiles => "CM",
            Self::TwoBytes => "CM2",
            Self::OneByte => "CM3",
        }
    }

    pub(crate) fn of_token(token: &[u8]) -> Option<Self> {
        [Self::Percentiles, Self::TwoBytes, Self::OneByte].into_iter().find(|it| it.token().as_bytes() == token)
    }

    pub(super) fn data_length(self, rows: u64, cols: u64) -> u64 {
        cols.saturating_mul(match self {
            Self::Percentiles => rows + 8,
            Self::TwoBytes => 2 * rows,
            Self::OneByte => rows,
        })
    }
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Scale {
    pub min: f32,
    pub range: f32,
}

impl Scale {
    fn code(self, value: f32, most: u16) -> u16 {
        (f64::from(((value - self.min) / self.range).clamp(0.0, 1.0) * f32::from(most)) + 0.499) as u16
    }

    fn step(self, most: u16) -> f32 {
        (f64::from(self.range) * (1.0 / f64::from(most))) as f32
    }

    fn knots(self, codes: [u16; 4]) -> [f32; 4] {
        codes.map(|code| self.min + self.range * (1.0 / 65535.0) * f32::from(code))
    }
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
            Compression::Automatic if matrix.rows() <= 8 => (Packing::TwoBytes, fitted),
            Compression::Automatic | Compression::Percentiles => (Packing::Percentiles, fitted),
            Compression::TwoBytes => (Packing::TwoBytes, fitted),
            Compression::TwoByteIntegers => (Packing::TwoBytes, Scale { min: -32768.0, range: 65535.0 }),
            Compression::OneByte => (Packing::OneByte, fitted),
            Compression::OneByteIntegers => (Packing::OneByte, Scale { min: 0.0, range: 255.0 }),
            Compression::OneByteFractions => (Packing::OneByte, Scale { min: 0.0, range: 1.0 }),
        };
        let data = match packing {
            Packing::Percentiles => pack_columns(matrix, scale),
            Packing::TwoBytes => values.iter().flat_map(|&value| scale.code(value, 65535).to_le_bytes()).collect(),
            Packing::OneByte => values.iter().map(|&value| scale.code(value, 255) as u8).collect(),
        };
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
        let (rows, cols, mut values) = (self.rows(), self.cols(), Vec::new());
        let stored = Stored { rows, cols, cells: Cells::Compressed(self.packing, self.scale), data: &self.data };
        stored.unpack([0..rows, 0..cols], &mut values);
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

    fn decode_range(input: &mut Decoder, range: &crate::script::Range) -> Result<Self> {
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

/// The first byte, and the number of steps, of the three stretches between a column's knots.
const STRETCHES: [(u8, u8); 3] = [(0, 64), (64, 128), (192, 63)];

fn pack_columns(matrix: MatrixView<f32>, scale: Scale) -> Vec<u8> {
    let rows = matrix.rows();
    let ranks = if rows < 5 { [0, 1, 2, 3] } else { [0, rows / 4, 3 * (rows / 4), rows - 1] };
    let (mut data, mut column) = (vec![0; 8 * matrix.cols()], Vec::new());
    for col in 0..matrix.cols() {
        let values = matrix.iter_rows().map(|row| row[col]);
        column.clear();
        column.extend(values.clone());
        let (mut codes, mut least, mut placed) = ([0; 4], 0, 0);
        for (knot, rank) in ranks.into_iter().enumerate() {
            let mut code = 0;
            if rank < rows {
                code = scale.code(*column[placed..].select_nth_unstable_by(rank - placed, f32::total_cmp).1, 65535);
                placed = rank;
            }
            codes[knot] = code.clamp(least, 65532 + knot as u16);
            least = codes[knot].saturating_add(1);
        }
        data[8 * col..][..8].copy_from_slice(codes.map(u16::to_le_bytes).as_flattened());
        let knots = scale.knots(codes);
        data.extend(values.map(|value| {
            let stretch = usize::from(value >= knots[1]) + usize::from(value >= knots[2]);
            let (first, steps) = STRETCHES[stretch];
            let fraction = (value - knots[stretch]) / (knots[stretch + 1] - knots[stretch]);
            first + ((f64::from(fraction * f32::from(steps)) + 0.5) as u8).min(steps)
        }));
    }
    data
}

/// Replaces `out` with some rows and columns of a compressed matrix.
pub(super) fn unpack<T: Real>(
    stored: &Stored,
    packing: Packing,
    scale: Scale,
    [rows, cols]: [Range<usize>; 2],
    out: &mut Vec<T>,
) {
    if packing == Packing::Percentiles {
        out.resize(rows.len() * cols.len(), T::default());
        return dispatch!(level(), _simd => unpack_columns(stored, scale, [rows, cols], out));
    }
    out.clear();
    for cells in rows.map(|row| row * stored.cols + cols.start..row * stored.cols + cols.end) {
        if packing == Packing::TwoBytes {
            let (step, codes) = (scale.step(65535), &stored.data.as_chunks().0[cells]);
            out.extend(codes.iter().map(|&code| T::from_f32(scale.min + f32::from(u16::from_le_bytes(code)) * step)));
        } else {
            let (step, codes) = (scale.step(255), &stored.data[cells]);
            out.extend(codes.iter().map(|&code| T::from_f32(scale.min + f32::from(code) * step)));
        }
    }
}

/// Decodes a tile of each column in SIMD lanes and spreads it over rows that stay in the cache.
#[inline(always)]
fn unpack_columns<T: Real>(stored: &Stored, scale: Scale, [rows, cols]: [Range<usize>; 2], out: &mut [T]) {
    const TILE: usize = 128;
    let (headers, bytes) = stored.data.split_at(8 * stored.cols);
    // Tiles hop between columns, which defeats the prefetcher, so one quick pass in order fills the cache first.
    let lines = cols.clone().flat_map(|col| bytes[col * stored.rows..][rows.clone()].iter().step_by(64));
    std::hint::black_box(lines.fold(0, |seen, byte| seen | byte));
    let mut tile = [0.0; TILE];
    for (first, out) in rows.step_by(TILE).zip(out.chunks_mut((TILE * cols.len()).max(1))) {
        let count = out.len() / cols.len();
        for (place, col) in cols.clone().enumerate() {
            let codes: [[u8; 2]; 4] = bytemuck::cast(headers.as_chunks::<8>().0[col]);
            let knots = scale.knots(codes.map(u16::from_le_bytes));
            for (value, &byte) in tile.iter_mut().zip(&bytes[col * stored.rows + first..][..count]) {
                *value = between(knots, f32::from(byte));
            }
            for (row, &value) in out.chunks_exact_mut(cols.len()).zip(&tile) {
                row[place] = T::from_f32(value);
            }
        }
    }
}

/// The value of a byte. Kaldi finishes in `f64`, which changes a bit only in the top stretch: the others divide by a
/// power of two.
#[inline(always)]
fn between([p0, p25, p75, p100]: [f32; 4], byte: f32) -> f32 {
    let low = p0 + (p25 - p0) * byte * (1.0 / 64.0);
    let middle = p25 + (p75 - p25) * (byte - 64.0) * (1.0 / 128.0);
    let high = (f64::from(p75) + f64::from((p100 - p75) * (byte - 192.0)) * (1.0 / 63.0)) as f32;
    let rest = std::hint::select_unpredictable(byte <= 64.0, low, middle);
    std::hint::select_unpredictable(byte <= 192.0, rest, high)
}
