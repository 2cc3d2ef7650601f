//! Matrices: float (`FM`), double (`DM`), compressed or text, whole or in part, owned or borrowed.

use super::quantise::{Packing, Quantised, Scale};
use super::{Codec, Decoder, Encoder, Real};
use crate::decoder::{not_negative, unexpected};
use crate::error::ensure;
use crate::range::Range;
use crate::real;
use crate::{Matrix, MatrixView, Result};

/// A binary matrix where it lies in its file.
pub(crate) struct Stored<'a> {
    pub rows: usize,
    pub cols: usize,
    pub cells: Cells,
    pub data: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cells {
    /// Floats of this many bytes.
    Floats(usize),
    Compressed(Packing, Scale),
}

impl<'a> Stored<'a> {
    /// Takes constant time.
    pub fn decode(input: &mut Decoder<'a>) -> Result<Self> {
        let token = input.token("a matrix")?;
        let (cells, rows, cols) = match (token, Packing::of_token(token)) {
            (b"FM", _) => (Cells::Floats(4), input.index()?, input.index()?),
            (b"DM", _) => (Cells::Floats(8), input.index()?, input.index()?),
            (_, None) => return Err(unexpected("a matrix", token)),
            (_, Some(packing)) => {
                let [min, range, rows, cols]: [[u8; 4]; 4] = bytemuck::cast(input.array::<16>()?);
                let scale = Scale { min: f32::from_le_bytes(min), range: f32::from_le_bytes(range) };
                let [rows, cols] = [rows, cols].map(|size| not_negative(i32::from_le_bytes(size)));
                (Cells::Compressed(packing, scale), rows?, cols?)
            }
        };
        ensure!((rows == 0) == (cols == 0), "a matrix cannot have {rows} rows and {cols} columns");
        let length = match cells {
            Cells::Floats(width) => (u64::from(rows) * u64::from(cols)).saturating_mul(width as u64),
            // Kaldi writes four bytes too many after an empty compressed matrix.
            Cells::Compressed(..) if rows == 0 && input.ahead(4) == [0; 4] => 4,
            Cells::Compressed(packing, _) => packing.data_length(rows.into(), cols.into()),
        };
        let data = input.take(length)?;
        Ok(Self { rows: rows as usize, cols: cols as usize, cells, data: if rows == 0 { &[] } else { data } })
    }

    /// Replaces `out` with the given rows and columns.
    pub fn unpack<T: Real>(&self, [rows, cols]: [std::ops::Range<usize>; 2], out: &mut Vec<T>) {
        let width = match self.cells {
            Cells::Floats(width) => width,
            Cells::Compressed(packing, scale) => {
                let quantised = Quantised { packing, scale, rows: self.rows, cols: self.cols, data: self.data };
                return quantised.unpack(rows, cols, out);
            }
        };
        out.clear();
        let bytes = |row: usize, col: usize| (row * self.cols + col) * width;
        if cols.len() == self.cols {
            real::extend(out, &self.data[bytes(rows.start, 0)..bytes(rows.end, 0)], width);
        } else {
            for row in rows {
                real::extend(out, &self.data[bytes(row, cols.start)..bytes(row, cols.end)], width);
            }
        }
    }
}

/// Appends the rows between brackets, and gives their count. `check` sees each row's index and length.
pub(super) fn text_rows<T: Real>(
    input: &mut Decoder,
    values: &mut Vec<T>,
    mut check: impl FnMut(usize, usize) -> Result<()>,
) -> Result<usize> {
    input.punctuation(b'[')?;
    let mut rows = 0;
    let mut row_start = values.len();
    loop {
        let Some(end @ (b']' | b'\n' | b';')) = input.next_on_line() else {
            values.push(input.real()?);
            continue;
        };
        input.position += 1;
        if values.len() > row_start {
            check(rows, values.len() - row_start)?;
            rows += 1;
            row_start = values.len();
        }
        if end == b']' {
            return Ok(rows);
        }
    }
}

/// A matrix that has been decoded, with its values left in the input or put in a scratch vector.
pub(crate) struct DecodedMatrix {
    rows: usize,
    cols: usize,
    /// How far before the end of the matrix its values start, if they can be used where they lie.
    in_place: Option<usize>,
}

impl DecodedMatrix {
    /// With `borrow`, aligned floats of the right width stay where they are.
    fn new<T: Real>(input: &mut Decoder, range: Option<&Range>, borrow: bool, scratch: &mut Vec<T>) -> Result<Self> {
        let range = range.unwrap_or(&Range { rows: None, cols: None });
        if !input.binary {
            let mut width = 0;
            scratch.clear();
            let height = text_rows(input, scratch, |row, length| {
                ensure!(row == 0 || length == width, "row {} has length {length}, and row 1 has {width}", row + 1);
                width = length;
                Ok(())
            })?;
            let [rows, cols] = range.resolve(height, width)?;
            if rows.len() * cols.len() < scratch.len() {
                *scratch = rows.clone().flat_map(|row| &scratch[row * width..][cols.clone()]).copied().collect();
            }
            return Ok(Self { rows: rows.len(), cols: cols.len(), in_place: None });
        }
        let stored = Stored::decode(input)?;
        let [rows, cols] = range.resolve(stored.rows, stored.cols)?;
        let usable = cfg!(target_endian = "little")
            && stored.cells == Cells::Floats(size_of::<T>())
            && stored.data.as_ptr().cast::<T>().is_aligned()
            && cols.len() == stored.cols
            && stored.rows > 0;
        let in_place = (borrow && usable).then(|| (stored.rows - rows.start) * stored.cols * size_of::<T>());
        let matrix = Self { rows: rows.len(), cols: cols.len(), in_place };
        if in_place.is_none() {
            stored.unpack([rows, cols], scratch);
        }
        Ok(matrix)
    }

    /// Reads a header and a matrix.
    pub fn decode(input: &mut Decoder, range: Option<&Range>, borrow: bool, scratch: &mut Vec<f32>) -> Result<Self> {
        input.header()?;
        Self::new(input, range, borrow, scratch)
    }

    /// `bytes` are those that were decoded, up to the end of the matrix.
    pub fn view<'a>(&self, bytes: &'a [u8], scratch: &'a [f32]) -> MatrixView<'a, f32> {
        let in_place = |back: usize| bytemuck::cast_slice(&bytes[bytes.len() - back..][..4 * self.rows * self.cols]);
        MatrixView::new(self.rows, self.cols, self.in_place.map_or(scratch, in_place)).expect("the shape was checked")
    }
}

impl<T: Real> Codec for Matrix<T> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        Self::decode_range(input, &Range::default())
    }

    fn decode_range(input: &mut Decoder, range: &Range) -> Result<Self> {
        let mut values = Vec::new();
        let DecodedMatrix { rows, cols, .. } = DecodedMatrix::new(input, Some(range), false, &mut values)?;
        Ok(Self::new(rows, cols, values).expect("the shape was checked"))
    }

    fn skip(input: &mut Decoder) -> Result<()> {
        if input.binary { Stored::decode(input).map(drop) } else { Self::decode(input).map(drop) }
    }

    fn encode(&self, out: &mut Encoder) {
        encode_view(self.view(), out);
    }
}

/// What stands before the values of a binary matrix.
pub(crate) fn encode_shape<T: Real>(rows: usize, cols: usize, out: &mut Encoder) -> &mut Encoder {
    out.raw(T::LETTER).token("M").count(rows).count(cols)
}

/// A matrix with no values is written as 0 by 0, the only empty shape that Kaldi has.
pub(crate) fn encode_view<T: Real>(matrix: MatrixView<T>, out: &mut Encoder) {
    let (rows, cols) = if matrix.as_slice().is_empty() { (0, 0) } else { (matrix.rows(), matrix.cols()) };
    if out.binary {
        encode_shape::<T>(rows, cols, out).reals(matrix.as_slice());
        return;
    }
    out.layout(if rows == 0 { " [ " } else { " [" });
    for row in matrix.iter_rows().take(rows) {
        out.layout("\n  ").reals(row);
    }
    out.layout("]\n");
}
