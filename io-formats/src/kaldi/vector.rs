//! Float vectors (`FV`, `DV`) and packed symmetric matrices (`FP`, `DP`).

use super::{Codec, Decoder, Encoder, Real, matrix};
use crate::decoder::unexpected;
use crate::error::ensure;
use crate::range::Range;
use crate::real;
use crate::{Error, Matrix, Result};
use serde::{Deserialize, Serialize};

/// Reads a binary token that ends in `letter`, a size, and as many floats as `count` makes of the size.
fn binary<T: Real>(input: &mut Decoder, letter: u8, what: &str, count: fn(u64) -> u64) -> Result<Vec<T>> {
    let width = match input.token(what)? {
        &[b'F', last] if last == letter => 4,
        &[b'D', last] if last == letter => 8,
        other => return Err(unexpected(what, other)),
    };
    let size = input.index()?;
    let mut values = Vec::new();
    real::extend(&mut values, input.take(count(size.into()).saturating_mul(width as u64))?, width);
    Ok(values)
}

impl<T: Real> Codec for Vec<T> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        if input.binary {
            return binary(input, b'V', "a vector", |size| size);
        }
        input.punctuation(b'[')?;
        let mut values = Vec::new();
        while input.next_on_line() != Some(b']') {
            ensure!(input.next_on_line() != Some(b'\n'), "a vector must be on one line; is this a matrix?");
            values.push(input.real()?);
        }
        input.punctuation(b']').map(|()| values)
    }

    fn decode_range(input: &mut Decoder, range: &Range) -> Result<Self> {
        let values = Self::decode(input)?;
        let [rows, _] = range.resolve(values.len(), 1)?;
        Ok(values[rows].to_vec())
    }

    fn encode(&self, out: &mut Encoder) {
        if out.binary {
            out.raw(T::LETTER).token("V").count(self.len());
        }
        out.layout(" [ ").reals(self).layout("]\n");
    }
}

/// A symmetric matrix, stored as its lower triangle row by row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<T>", into = "Vec<T>")]
pub struct Packed<T: Clone> {
    size: usize,
    values: Vec<T>,
}

impl<T: Clone> TryFrom<Vec<T>> for Packed<T> {
    type Error = Error;

    /// Takes the lower triangle row by row.
    fn try_from(values: Vec<T>) -> Result<Self> {
        let size = (2 * values.len()).isqrt();
        ensure!(size * (size + 1) / 2 == values.len(), "{} values do not make a triangle", values.len());
        Ok(Self { size, values })
    }
}

impl<T: Clone> From<Packed<T>> for Vec<T> {
    fn from(packed: Packed<T>) -> Self {
        packed.values
    }
}

impl<T: Copy> Packed<T> {
    /// Fills each cell of the lower triangle from its row and column.
    pub fn from_fn(size: usize, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        let cells = (0..size).flat_map(|row| (0..=row).map(move |col| (row, col)));
        Self { size, values: cells.map(|(row, col)| cell(row, col)).collect() }
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The lower triangle, row by row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// A cell on either side of the diagonal.
    pub fn get(&self, row: usize, col: usize) -> T {
        let (row, col) = (row.max(col), row.min(col));
        self.values[row * (row + 1) / 2 + col]
    }

    /// Both triangles.
    pub fn to_matrix(&self) -> Matrix<T> {
        Matrix::from_fn(self.size, self.size, |row, col| self.get(row, col))
    }
}

impl<T: Real> Codec for Packed<T> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let mut values = Vec::new();
        if input.binary {
            values = binary(input, b'P', "a packed matrix", |size| size * (size + 1) / 2)?;
        } else {
            matrix::text_rows(input, &mut values, |row, length| {
                ensure!(length == row + 1, "row {} of a packed matrix has {length} values", row + 1);
                Ok(())
            })?;
        }
        values.try_into()
    }

    fn encode(&self, out: &mut Encoder) {
        if out.binary {
            out.raw(T::LETTER).token("P").count(self.size);
        }
        out.layout(if self.size == 0 { "[ " } else { "[" });
        for row in 0..self.size {
            out.newline().reals(&self.values[row * (row + 1) / 2..][..=row]);
        }
        out.layout("]\n");
    }
}
